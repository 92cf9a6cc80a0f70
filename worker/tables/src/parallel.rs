//! Spreads long passes over the cores, and keeps short ones on the calling thread.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use polars::prelude::{PlSmallStr, Series};
use polars::series::builder::SeriesBuilder;
use polars_arrow::array::builder::ShareStrategy;
use rayon::prelude::*;

use crate::Result;

pub const CHUNK_ROWS: usize = 32_768;
/// How many results `in_order` has each thread make at a time.
pub const WAVE_A_THREAD: usize = 8;

/// Whether so many rows repay the hand-over to other threads.
pub fn is_long(rows: usize) -> bool {
    rows > 2 * CHUNK_ROWS
}

pub fn chunks(rows: usize) -> Vec<Range<usize>> {
    (0..rows).step_by(CHUNK_ROWS).map(|start| start..rows.min(start + CHUNK_ROWS)).collect()
}

/// Runs `work` on consecutive ranges of `0..rows`, at least one, and gives the results in order.
pub fn in_chunks<T: Send>(rows: usize, work: impl Fn(Range<usize>) -> T + Sync) -> Vec<T> {
    if !is_long(rows) {
        return vec![work(0..rows)];
    }
    chunks(rows).into_par_iter().map(&work).collect()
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

/// Hands on, in order, what `work` makes of each range. Few results exist at once, so they take turns in the same memory.
pub fn in_order<T: Send>(
    ranges: &[Range<usize>],
    work: impl Fn(Range<usize>) -> Result<T> + Sync,
    mut sink: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    if let [only] = ranges {
        return sink(work(only.clone())?);
    }
    // While one wave is handed on, the other threads make the next.
    let mut ready = Vec::new();
    for wave in ranges.chunks(WAVE_A_THREAD * rayon::current_num_threads()) {
        let before = std::mem::take(&mut ready);
        rayon::in_place_scope(|threads| {
            threads.spawn(|_| wave.par_iter().cloned().map(&work).collect_into_vec(&mut ready));
            before.into_iter().try_for_each(|result| sink(result?))
        })?;
    }
    ready.into_iter().try_for_each(|result| sink(result?))
}

/// One series of the parts that `work` makes, which are all of one type.
pub fn series(rows: usize, work: impl Fn(Range<usize>) -> Result<Series> + Sync) -> Result<Series> {
    if !is_long(rows) {
        return work(0..rows);
    }
    let mut whole = SeriesBuilder::new(work(0..0)?.dtype().clone());
    whole.reserve(rows);
    in_order(&chunks(rows), work, |part| {
        whole.extend(&part, ShareStrategy::Always);
        Ok(())
    })?;
    Ok(whole.freeze(PlSmallStr::EMPTY))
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
