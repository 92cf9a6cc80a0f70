//! Spreads long passes over the cores, and keeps short ones on the calling thread.

use std::ops::Range;

use rayon::prelude::*;

pub const CHUNK_ROWS: usize = 32_768;

/// Runs `work` on consecutive ranges of `0..rows`, at least one, and gives the results in order.
pub fn in_chunks<T: Send>(rows: usize, work: impl Fn(Range<usize>) -> T + Sync) -> Vec<T> {
    if rows <= 2 * CHUNK_ROWS {
        return vec![work(0..rows)];
    }
    let range = |chunk: usize| chunk * CHUNK_ROWS..rows.min((chunk + 1) * CHUNK_ROWS);
    (0..rows.div_ceil(CHUNK_ROWS)).into_par_iter().map(|chunk| work(range(chunk))).collect()
}
