//! Delimited text with an index of its cells. A column stays this text until a step computes
//! with it, which makes plain exports both exact and fast.

mod build;
mod copy;
mod index;
mod scan;

use std::borrow::Cow;
use std::ops::Range;

pub use build::{GridBuilder, push_cell};
use index::Index;
pub use scan::{Dialect, Scanner, line_chunks, line_of};

pub struct Grid {
    pub text: String,
    pub dialect: Dialect,
    /// Where the rows begin in `text`.
    pub body: usize,
    pub has_quotes: bool,
    index: Index,
}

impl Grid {
    pub fn height(&self) -> usize {
        self.index.rows()
    }

    pub fn size(&self) -> usize {
        self.text.len() + self.index.size()
    }

    /// Where adjacent cells lie in `text`. The range is empty or reversed if the row ends before them.
    #[inline(always)]
    pub fn span(&self, row: usize, fields: Range<usize>) -> Range<usize> {
        let (index, start) = (&self.index, self.index.start(row));
        let first = if fields.start == 0 { 0 } else { index.end(row, fields.start - 1) + 1 };
        start + first..start + index.end(row, fields.end - 1)
    }

    /// The text of adjacent cells as it stands in the file.
    #[inline(always)]
    pub fn raw(&self, row: usize, fields: Range<usize>) -> &str {
        self.text.get(self.span(row, fields)).unwrap_or_default()
    }

    #[inline(always)]
    pub fn cell(&self, row: usize, field: usize) -> Option<Cow<'_, str>> {
        unquote(self.raw(row, field..field + 1))
    }

    /// Whether the row has all its cells, and none of them starts with a byte that `matters`.
    #[inline]
    pub fn is_whole_without(&self, row: usize, matters: impl Fn(u8) -> bool) -> bool {
        let (bytes, mut start) = (&self.text.as_bytes()[self.index.start(row)..], 0);
        // Without a branch for each cell.
        (0..self.dialect.width).map(|field| self.index.end(row, field)).fold(true, |so_far, end| {
            let is_plain = (start <= end) & ((start == end) | !bytes.get(start).is_some_and(|first| matters(*first)));
            start = end + 1;
            so_far & is_plain
        })
    }

    pub fn line(&self, row: usize) -> usize {
        line_of(&self.text, self.index.start(row))
    }
}

/// Only an empty, unquoted cell is null.
#[inline(always)]
pub fn unquote(raw: &str) -> Option<Cow<'_, str>> {
    Some(if *raw.as_bytes().first()? == b'"' { inside_quotes(raw) } else { raw.into() })
}

fn inside_quotes(raw: &str) -> Cow<'_, str> {
    let inner = &raw[1..raw.rfind('"').unwrap_or(1).max(1)];
    if inner.contains('"') { inner.replace("\"\"", "\"").into() } else { inner.into() }
}

/// As `String::from_utf8`, many times faster beyond ASCII.
#[allow(unsafe_code, reason = "simdutf8 has no call that keeps the allocation")]
pub fn from_utf8(bytes: Vec<u8>) -> Result<String, std::string::FromUtf8Error> {
    match simdutf8::basic::from_utf8(&bytes) {
        // SAFETY: just checked.
        Ok(_) => Ok(unsafe { String::from_utf8_unchecked(bytes) }),
        Err(_) => String::from_utf8(bytes),
    }
}
