//! Writes cells as delimited text.

use super::{Dialect, Grid};

/// Adds one cell, quoted only where it must be. Empty text is `""`, which keeps it apart from null.
#[inline]
pub fn push_cell(out: &mut String, text: &str, delimiter: u8) {
    if !text.is_empty() && !text.bytes().any(|byte| byte == delimiter || matches!(byte, b'"' | b'\n' | b'\r')) {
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
pub struct GridBuilder(Grid);

impl GridBuilder {
    pub fn new(width: usize) -> Self {
        let dialect = Dialect::plain(width);
        Self(Grid {
            text: String::new(),
            dialect,
            body: 0,
            has_quotes: false,
            row_starts: Vec::new(),
            cell_ends: Vec::new(),
        })
    }

    pub fn push(&mut self, cell: Option<&str>) {
        let grid = &mut self.0;
        if grid.cell_ends.len() == grid.row_starts.len() * grid.dialect.width {
            grid.row_starts.push(grid.text.len());
        }
        if let Some(text) = cell {
            push_cell(&mut grid.text, text, b',');
            grid.has_quotes |= grid.text.ends_with('"');
        }
        grid.cell_ends.push((grid.text.len() - grid.row_starts[grid.row_starts.len() - 1]) as u32);
        let ends_row = grid.cell_ends.len() == grid.row_starts.len() * grid.dialect.width;
        grid.text.push(if ends_row { '\n' } else { ',' });
    }

    pub fn finish(self) -> Grid {
        self.0
    }
}
