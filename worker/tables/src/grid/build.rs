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

    /// The rows of grids that builders of this width have made, one after another.
    pub fn joined(width: usize, parts: Vec<Grid>) -> Grid {
        let mut whole = Self::new(width).grid;
        whole.text.reserve(parts.iter().map(|part| part.text.len()).sum());
        whole.index.reserve(parts.iter().map(Grid::height).sum());
        for mut part in parts {
            part.index.shift(whole.text.len());
            whole.index.append(part.index);
            whole.text.push_str(&part.text);
            whole.has_quotes |= part.has_quotes;
        }
        whole
    }

    pub fn finish(self) -> Grid {
        self.grid
    }
}
