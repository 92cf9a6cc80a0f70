//! Writes cells as delimited text.

use std::ops::Range;

use super::{Dialect, Grid, Index};
use crate::{Result, parallel};

/// Room is made for at most so many times the rows that there are.
const MOST_GROWTH: usize = 32;

/// Adds one cell, quoted only where it must be. Empty text is `""`, which keeps it apart from null.
#[inline]
pub fn push_cell(out: &mut String, text: &str, delimiter: u8) {
    if !text.is_empty()
        && !text.bytes().fold(false, |found, byte| found | (byte == delimiter) | matches!(byte, b'"' | b'\n' | b'\r'))
    {
        return out.push_str(text);
    }
    out.push('"');
    for part in text.split_inclusive('"') {
        out.push_str(part);
        out.push_str(if part.ends_with('"') { "\"" } else { "" });
    }
    out.push('"');
}

/// Makes a grid cell by cell, row after row.
pub struct GridBuilder {
    grid: Grid,
    /// Of the row that is being made: its start, and its cells' ends so far.
    start: usize,
    ends: Vec<u32>,
}

impl GridBuilder {
    pub fn new(width: usize) -> Self {
        let grid = Grid {
            text: String::new(),
            dialect: Dialect::plain(width),
            body: 0,
            has_quotes: false,
            index: Index::new(width),
        };
        Self { grid, start: 0, ends: Vec::new() }
    }

    #[inline]
    pub fn push(&mut self, cell: Option<&str>) {
        let grid = &mut self.grid;
        if let Some(text) = cell {
            push_cell(&mut grid.text, text, b',');
            grid.has_quotes |= grid.text.ends_with('"');
        }
        self.ends.push((grid.text.len() - self.start) as u32);
        if self.ends.len() < grid.dialect.width {
            return grid.text.push(',');
        }
        grid.text.push('\n');
        grid.index.push(std::mem::replace(&mut self.start, grid.text.len()), &self.ends);
        self.ends.clear();
    }

    /// One grid of those that `build` makes of consecutive ranges of `0..rows`.
    pub fn in_chunks(width: usize, rows: usize, build: impl Fn(Range<usize>) -> Result<Grid> + Sync) -> Result<Grid> {
        let mut whole = Self::new(width).grid;
        parallel::in_order(&parallel::chunks(rows), build, |mut part| {
            if whole.height() == 0 {
                whole = part;
                return Ok(());
            }
            let (done, needed) = (whole.height() + part.height(), whole.text.len() + part.text.len());
            if needed > whole.text.capacity() {
                // The rows so far suggest how much is to come, but may mislead.
                let rows_to_come = (rows - done).min(done * MOST_GROWTH);
                whole.text.reserve(part.text.len() + rows_to_come * (needed / done + 1) * 9 / 8);
                whole.index.reserve(rows - whole.height());
            }
            part.index.shift(whole.text.len());
            whole.index.append(part.index);
            whole.text.push_str(&part.text);
            whole.has_quotes |= part.has_quotes;
            Ok(())
        })?;
        Ok(whole)
    }

    pub fn finish(self) -> Grid {
        self.grid
    }
}
