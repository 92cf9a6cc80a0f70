//! Gives a column a type only where every value in it has that type.

use std::borrow::Cow;
use std::sync::Arc;

use eddy_events::BaseType;

use super::plain::plain_kinds;
use super::spelling::{self, DecimalMark, Numbers};
use super::{ReadOptions, header};
use crate::column::Source;
use crate::grid::{Grid, GridBuilder, unquote};
use crate::kind::Kind;
use crate::{Column, Result, Table};

pub enum Origin {
    Csv(u8),
    /// A format with numbers of its own. For each column, whether all its values were text.
    Typed(Vec<bool>),
}

/// `read` takes each cell as it stands in the file.
pub fn rewrite(grid: &Grid, read: impl Fn(&str) -> Option<Cow<str>>) -> Grid {
    let mut rewritten = GridBuilder::new(grid.dialect.width);
    for row in 0..grid.height() {
        (0..grid.dialect.width).for_each(|field| rewritten.push(read(grid.raw(row, field..field + 1)).as_deref()));
    }
    rewritten.finish()
}

/// `""` is empty text, unless every value is quoted, which leaves no other way to write a missing one.
fn holds_empty_text(grid: &Grid, field: usize) -> bool {
    let cells = || (0..grid.height()).map(|row| grid.raw(row, field..field + 1));
    grid.has_quotes
        && cells().any(|cell| !cell.is_empty() && !cell.starts_with('"'))
        && cells().any(|cell| cell == "\"\"")
}

pub fn table(grid: Grid, header: &[String], origin: Origin, options: &ReadOptions) -> Result<Table> {
    let is_null = |cell: &str| options.nulls.iter().any(|null| null == cell);
    let grid = Arc::new(if options.nulls.is_empty() {
        grid
    } else {
        rewrite(&grid, |raw| unquote(raw).filter(|cell| !is_null(cell)))
    });
    let (names, kinds) = (header::names(header.iter().map(String::as_str)), plain_kinds(&grid));
    let written = |field: usize, kind| Column::new(&names[field], kind, Source::Written(grid.clone(), field));
    let declared = |field: usize| {
        let at = eddy_spec::find_column(options.columns.keys().map(String::as_str), &names[field])?;
        Some(options.columns[at].base)
    };
    let candidates = (0..names.len()).filter(|field| declared(*field) != Some(BaseType::String));
    let mark = DecimalMark::of_file(candidates.map(|field| written(field, kinds[field])), &origin, options)?;

    let mut columns = Vec::new();
    for (field, &kind) in kinds.iter().enumerate() {
        let has_text = || (0..grid.height()).any(|row| grid.cell(row, field).is_some());
        // What the format itself calls text is no number, unless the step says so.
        let is_declared_number = declared(field).is_some_and(|base| Kind::declared(base).is_number());
        let is_text = matches!(&origin, Origin::Typed(all_text) if all_text[field])
            && options.decimal.is_none()
            && !is_declared_number;
        let stays_text = (is_text && !kind.is_time() && kind != Kind::Text)
            || (kind != Kind::Text && declared(field).is_none() && holds_empty_text(&grid, field));
        let numbers = if is_text {
            Numbers::Never
        } else if is_declared_number || options.decimal.is_some() {
            Numbers::Expected
        } else {
            Numbers::Possible
        };
        columns.push(match kind {
            // Spreadsheets save empty columns beside a table.
            Kind::Null if header[field].trim().is_empty() && !has_text() => continue,
            Kind::Null if !has_text() => written(field, Kind::Null),
            _ if stays_text || kind == Kind::Null => written(field, Kind::Text),
            _ if declared(field).is_some_and(|base| Kind::declared(base) == Kind::Text) => written(field, Kind::Text),
            _ => spelling::settle(written(field, kind), (mark, numbers), &origin, options)?,
        });
    }
    Ok(Table::new(columns))
}
