//! Counts, sums and means of groups and window frames.

use std::ops::Range;

use polars::prelude::{BooleanChunked, ChunkReverse, Float64Chunked, Int64Chunked, Int128Chunked, StaticArray};

use super::aggregate::Frames;
use super::arithmetic::{OVERFLOW, exact};
use crate::kind::Kind;
use crate::{Column, Result};

pub(super) fn count(truths: &BooleanChunked, frames: &Frames) -> Result<Column> {
    let truths = truths.rechunk();
    let truths = truths.downcast_as_array();
    let counts = exact_sums(frames, |row| (truths.get(row) == Some(true)).then_some(0))?;
    Ok(Column::computed(counts.into_iter().map(|(_, count)| Some(i64::from(count))).collect::<Int64Chunked>()))
}

/// The sum or the mean. Over no values it is null.
pub(super) fn total(values: &Column, is_mean: bool, frames: &Frames) -> Result<Column> {
    let (kind, series) = (values.kind(), values.series()?.rechunk());
    if matches!(kind, Kind::Float | Kind::Null) {
        let ordered = Column::computed(series).take(frames.order.clone()).as_kind(Kind::Float)?;
        let sums = fold(ordered.f64()?, frames.ranges, |(sum, count): (f64, f64), value| (sum + value, count + 1.0));
        let results =
            sums.into_iter().map(|(sum, count)| (count > 0.0).then(|| if is_mean { sum / count } else { sum }));
        return Ok(Column::computed(results.collect::<Float64Chunked>()));
    }
    let sums = if kind == Kind::Int {
        let ints = series.i64()?.downcast_as_array();
        exact_sums(frames, |row| ints.get(row).map(i128::from))?
    } else {
        let digits = series.decimal()?.physical().downcast_as_array();
        exact_sums(frames, |row| digits.get(row))?
    };
    let sums = sums.into_iter().map(|(sum, count)| (count > 0).then_some((sum, count)));
    if is_mean {
        let unit = 10_f64.powi(kind.scale().into());
        let means = sums.map(|sum| sum.map(|(sum, count)| sum as f64 / (unit * f64::from(count))));
        return Ok(Column::computed(means.collect::<Float64Chunked>()));
    }
    let sums: Int128Chunked = sums.map(|sum| Some(sum?.0)).collect();
    exact(sums.clone(), kind).or_else(|_| exact(sums, Kind::Decimal(kind.scale())))
}

/// For each frame, the sum of its rows' values, and how many of them have one.
fn exact_sums(frames: &Frames, value: impl Fn(usize) -> Option<i128>) -> Result<Vec<(i128, u32)>> {
    let mut overflows = false;
    let mut add = |(sum, count): &mut (i128, u32), row: usize, sign: i32| {
        if let Some(value) = value(row) {
            let (next, wrapped) = sum.overflowing_add(if sign < 0 { -value } else { value });
            (*sum, *count, overflows) = (next, count.wrapping_add_signed(sign), overflows | wrapped);
        }
    };
    let mut sums = vec![(0, 0); frames.ranges.len()];
    if let Some(groups) = frames.groups {
        groups.of_row.iter().enumerate().for_each(|(row, group)| add(&mut sums[*group as usize], row, 1));
    } else {
        // A frame is the one before it, less the rows that have left and with those that have come.
        let (mut running, mut held) = ((0, 0), 0..0);
        for (sum, range) in sums.iter_mut().zip(frames.ranges).filter(|(_, range)| !range.is_empty()) {
            if range.start >= held.end || range.start < held.start || range.end < held.end {
                (running, held) = ((0, 0), range.start..range.start);
            }
            (held.start..range.start).for_each(|at| add(&mut running, frames.order[at] as usize, -1));
            (held.end..range.end).for_each(|at| add(&mut running, frames.order[at] as usize, 1));
            (*sum, held) = (running, range.clone());
        }
    }
    if overflows { Err(OVERFLOW.to_owned().into()) } else { Ok(sums) }
}

/// Folds each range, carrying on from the one before where that started at the same row.
pub(super) fn fold<S: Copy + Default>(
    values: &Float64Chunked,
    ranges: &[Range<usize>],
    add: impl Fn(S, f64) -> S,
) -> Vec<S> {
    let (mut state, mut done) = (S::default(), 0..0);
    // Frames that shrink towards one end grow when they are taken from the back.
    if ranges.windows(2).filter(|pair| pair[0].end == pair[1].end && pair[0].start < pair[1].start).count()
        > ranges.len() / 2
    {
        let mirrored: Vec<_> =
            ranges.iter().rev().map(|range| values.len() - range.end..values.len() - range.start).collect();
        return fold(&values.reverse(), &mirrored, add).into_iter().rev().collect();
    }
    let states = ranges.iter().map(|range| {
        if range.start != done.start || range.end < done.end {
            (state, done) = (S::default(), range.start..range.start);
        }
        state = (done.end..range.end).filter_map(|row| values.get(row)).fold(state, &add);
        done.end = range.end;
        state
    });
    states.collect()
}
