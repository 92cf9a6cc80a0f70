//! Writes cells as delimited text.

use super::{Dialect, Grid, Index};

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

    /// Adds the rows that another builder of this width has made.
    pub fn append(&mut self, mut part: Grid) {
        let whole = &mut self.grid;
        part.index.shift(whole.text.len());
        whole.index.append(part.index);
        whole.text.push_str(&part.text);
        whole.has_quotes |= part.has_quotes;
        self.start = whole.text.len();
    }

    /// Makes room for `rows` in all, like those so far, but for no more than `most_bytes` of them.
    pub fn expect(&mut self, rows: usize, most_bytes: usize) {
        let grid = &mut self.grid;
        let (more, row_bytes) = (rows - grid.height(), grid.text.len() / grid.height().max(1) + 1);
        grid.index.reserve(more);
        grid.text.reserve(most_bytes.min(more * row_bytes * 9 / 8));
    }

    pub fn finish(self) -> Grid {
        self.grid
    }
}
