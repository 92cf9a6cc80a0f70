//! Spreads long passes over the cores, and keeps short ones on the calling thread.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use polars::prelude::Series;
use rayon::prelude::*;

use crate::Result;

pub const CHUNK_ROWS: usize = 32_768;

/// Whether so many rows repay the hand-over to other threads.
pub fn is_long(rows: usize) -> bool {
    rows > 2 * CHUNK_ROWS
}

/// Runs `work` on consecutive ranges of `0..rows`, at least one, and gives the results in order.
pub fn in_chunks<T: Send>(rows: usize, work: impl Fn(Range<usize>) -> T + Sync) -> Vec<T> {
    if !is_long(rows) {
        return vec![work(0..rows)];
    }
    let range = |chunk: usize| chunk * CHUNK_ROWS..rows.min((chunk + 1) * CHUNK_ROWS);
    (0..rows.div_ceil(CHUNK_ROWS)).into_par_iter().map(|chunk| work(range(chunk))).collect()
}

/// Changes each of `items`, given its position.
pub fn update<T: Send>(items: &mut [T], change: impl Fn(usize, &mut T) + Sync) {
    let in_chunk = |(chunk, items): (usize, &mut [T])| {
        items.iter_mut().zip(chunk * CHUNK_ROWS..).for_each(|(item, row)| change(row, item));
    };
    if is_long(items.len()) {
        items.par_chunks_mut(CHUNK_ROWS).enumerate().for_each(in_chunk)
    } else {
        in_chunk((0, items))
    }
}

/// Does `own` on this thread. With many rows, the `jobs` run on others meanwhile.
pub fn beside(rows: usize, jobs: Vec<impl FnOnce() + Send>, own: impl FnOnce()) {
    if !is_long(rows) {
        jobs.into_iter().for_each(|job| job());
        return own();
    }
    rayon::in_place_scope(|threads| {
        jobs.into_iter().for_each(|job| threads.spawn(|_| job()));
        own();
    });
}

/// One series of the parts that `work` makes.
pub fn series(rows: usize, work: impl Fn(Range<usize>) -> Result<Series> + Sync) -> Result<Series> {
    let mut parts = in_chunks(rows, work);
    let mut whole = parts.remove(0)?;
    for part in parts {
        whole.append_owned(part?)?;
    }
    Ok(if whole.n_chunks() > 1 { whole.rechunk() } else { whole })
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
