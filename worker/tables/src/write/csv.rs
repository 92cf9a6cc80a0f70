//! CSV, with cells as they were read.

use std::io::Write;

use eddy_spec::config::Formulas;

use super::{WriteOptions, in_order};
use crate::grid::{Grid, push_cell};
use crate::{Column, Result, Table};

pub fn write(table: &Table, delimiter: u8, options: WriteOptions, out: &mut dyn Write) -> Result<()> {
    let guards = options.formulas == Formulas::Escape;
    let mut header = String::from(if options.bom { "\u{feff}" } else { "" });
    // With one column, nothing but the quotes shows that a comma in its name separates nothing.
    let lone_separator =
        table.names().flat_map(str::bytes).find(|byte| table.columns().len() == 1 && b",;\t|".contains(byte));
    push_row(&mut header, table.names().map(Some), lone_separator.unwrap_or(delimiter), guards);
    out.write_all(header.as_bytes())?;
    csv_rows(table, delimiter, guards, &mut |text| Ok(out.write_all(text.as_bytes())?))
}

pub fn csv_rows(table: &Table, delimiter: u8, guards: bool, sink: &mut dyn FnMut(String) -> Result<()>) -> Result<()> {
    let format = |chunk: &Table, _| {
        let texts = chunk.columns().iter().map(Column::texts).collect::<Result<Vec<_>>>()?;
        let copyable = chunk.grid_rows().filter(|(grid, _)| grid.dialect.delimiter == delimiter);
        let row_bytes = copyable.map_or(8 * texts.len(), |(grid, _)| grid.text.len() / grid.height().max(1) + 4);
        let mut out = String::with_capacity(row_bytes * chunk.height());
        for row in 0..chunk.height() {
            match copyable.and_then(|(grid, rows)| as_it_stands(grid, rows.get(row)?, guards)) {
                Some(line) => {
                    out.push_str(line);
                    out.push('\n');
                }
                None => push_row(&mut out, texts.iter().map(|texts| texts.get(row)), delimiter, guards),
            }
        }
        Ok(out)
    };
    in_order(table, format, sink)
}

#[inline]
fn as_it_stands(grid: &Grid, row: usize, guards: bool) -> Option<&str> {
    let line = grid.raw(row, 0..grid.dialect.width);
    let is_plain = grid.is_whole_without(row, |first| guards && may_start_formula(first))
        && !(grid.has_quotes && line.contains('"'));
    is_plain.then_some(line)
}

fn push_row(out: &mut String, cells: impl Iterator<Item = Option<impl AsRef<str>>>, delimiter: u8, guards: bool) {
    for (at, cell) in cells.enumerate() {
        if at > 0 {
            out.push(delimiter.into());
        }
        match cell.as_ref().map(AsRef::as_ref) {
            Some(text) if guards && is_formula(text) => push_cell(out, &format!("'{text}"), delimiter),
            Some(text) => push_cell(out, text, delimiter),
            None => {}
        }
    }
    out.push('\n');
}

#[inline]
fn may_start_formula(first: u8) -> bool {
    matches!(first, b'=' | b'+' | b'-' | b'@' | b'\t' | b'\r')
}

/// Signed numbers and phone numbers call nothing, and are left alone.
fn is_formula(text: &str) -> bool {
    let is_figure = |rest: &str| {
        rest.bytes().all(|byte| byte.is_ascii_digit() || b" .,()-/:%".contains(&byte)) || rest.parse::<f64>().is_ok()
    };
    text.bytes().next().is_some_and(may_start_formula) && !text.strip_prefix(['+', '-']).is_some_and(is_figure)
}
