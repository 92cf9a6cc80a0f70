//! Spreads long passes over the cores, and keeps short ones on the calling thread.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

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

/// A large file is read in parts, side by side.
pub fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    const PART_BYTES: usize = 4 << 20;
    let mut file = File::open(path)?;
    let (length, mut bytes) = (file.metadata()?.len() as usize, Vec::new());
    if length > 2 * PART_BYTES {
        bytes = vec![0; length];
        bytes
            .par_chunks_mut(PART_BYTES)
            .enumerate()
            .try_for_each(|(part, bytes)| file.read_exact_at(bytes, (part * PART_BYTES) as u64))?;
        file.seek(io::SeekFrom::Start(length as u64))?;
    }
    file.read_to_end(&mut bytes).map(|_| bytes)
}
