//! Delimited text with an index of its cells. A column stays this text until a step computes
//! with it, which makes plain exports both exact and fast.

mod build;
mod scan;

use std::borrow::Cow;
use std::ops::Range;

pub use build::{GridBuilder, push_cell};
pub use scan::{Dialect, Scanner, line_of};

pub struct Grid {
    pub text: String,
    pub dialect: Dialect,
    /// Where the rows begin in `text`.
    pub body: usize,
    pub has_quotes: bool,
    row_starts: Vec<usize>,
    /// For each row, where each of its cells ends, counted from the row's start.
    cell_ends: Vec<u32>,
}

impl Grid {
    pub fn height(&self) -> usize {
        self.row_starts.len()
    }

    /// The text of adjacent cells as it stands in the file, unless the row ends before them.
    #[inline]
    pub fn raw(&self, row: usize, fields: Range<usize>) -> &str {
        let (start, ends) = (self.row_starts[row], &self.cell_ends[row * self.dialect.width..]);
        let first = if fields.start == 0 { 0 } else { ends[fields.start - 1] + 1 };
        self.text.get(start + first as usize..start + ends[fields.end - 1] as usize).unwrap_or_default()
    }

    #[inline]
    pub fn cell(&self, row: usize, field: usize) -> Option<Cow<'_, str>> {
        unquote(self.raw(row, field..field + 1))
    }

    /// Whether the row has all its cells, and none of them starts with a byte that `matters`.
    #[inline]
    pub fn is_whole_without(&self, row: usize, matters: impl Fn(u8) -> bool) -> bool {
        let width = self.dialect.width;
        let (bytes, ends) = (&self.text.as_bytes()[self.row_starts[row]..], &self.cell_ends[row * width..][..width]);
        let mut start = 0;
        ends.iter().all(|&end| {
            let is_plain = start <= end && (start == end || !matters(bytes[start as usize]));
            start = end + 1;
            is_plain
        })
    }

    /// Touches the cells in one tight loop, where the processor overlaps their cache misses. Met
    /// one by one between other work, each would cost a full trip to memory.
    pub fn prefetch(&self, rows: &[u32], field: usize) {
        let last_byte = |row: &u32| {
            let end = self.row_starts.get(*row as usize)?
                + self.cell_ends[*row as usize * self.dialect.width + field] as usize;
            self.text.as_bytes().get(end.saturating_sub(1))
        };
        std::hint::black_box(rows.iter().filter_map(last_byte).fold(0, |all, byte| all ^ byte));
    }

    pub fn line(&self, row: usize) -> usize {
        line_of(&self.text, self.row_starts[row])
    }
}

/// Only an empty, unquoted cell is null.
#[inline]
pub fn unquote(raw: &str) -> Option<Cow<'_, str>> {
    if *raw.as_bytes().first()? != b'"' {
        return Some(raw.into());
    }
    let inner = &raw[1..raw.rfind('"').unwrap_or(1).max(1)];
    Some(if inner.contains('"') { inner.replace("\"\"", "\"").into() } else { inner.into() })
}
