//! Gives a column a type only where every value in it has that type.

use std::borrow::Cow;
use std::sync::Arc;

use eddy_events::{BaseType, Value};

use super::spelling::{self, DecimalMark, Numbers};
use super::{ReadOptions, header};
use crate::column::Source;
use crate::grid::{Grid, GridBuilder, unquote};
use crate::kind::Kind;
use crate::{Column, Result, Table, convert, parallel};

/// Whole digits of an int, and of a decimal with this many places too, so that any column fits.
const MAX_WHOLE_DIGITS: usize = 19;

pub enum Origin {
    Csv(u8),
    /// A format with numbers of its own. For each column, whether all its values were text.
    Typed(Vec<bool>),
}

/// The kind of a value that is written the one plain way: no `+`, no leading zero, ISO dates.
#[inline]
pub fn plain_kind(text: &str) -> Kind {
    let bytes = text.as_bytes();
    let unsigned = bytes.strip_prefix(b"-").unwrap_or(bytes);
    let whole = unsigned.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let is_number = (1..=MAX_WHOLE_DIGITS).contains(&whole) && (whole == 1 || unsigned[0] != b'0');
    match &unsigned[whole..] {
        [] if bytes.is_empty() => Kind::Null,
        [] if is_number && bytes != b"-0" && (whole < MAX_WHOLE_DIGITS || text.parse::<i64>().is_ok()) => Kind::Int,
        [b'.', places @ ..] if is_number && !places.is_empty() && places.iter().all(u8::is_ascii_digit) => {
            if places.len() <= MAX_WHOLE_DIGITS { Kind::Decimal(places.len() as u8) } else { Kind::Float }
        }
        // `1E5` is more often a code than a number; `1.0E5` and `1e-05` are numbers.
        [b'.', ..] | [b'e' | b'E', b'+' | b'-', ..]
            if is_number && text.contains(['e', 'E']) && text.parse::<f64>().is_ok_and(f64::is_finite) =>
        {
            Kind::Float
        }
        [b'-', ..] if bytes.get(..10).and_then(convert::parse_date).is_some() => match bytes.get(10..14) {
            None if bytes.len() == 10 => Kind::Date,
            Some([b' ' | b'T', _, _, b':']) => match Value::parse_time(text) {
                Some(Value::Instant(_)) => Kind::Instant,
                Some(_) => Kind::DateTime,
                None => Kind::Text,
            },
            _ => Kind::Text,
        },
        _ if text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false") => Kind::Bool,
        _ => Kind::Text,
    }
}

/// A float in the spelling that `plain_kind` takes for one.
pub fn float_text(float: f64) -> String {
    let text = format!("{float:e}");
    if text.contains('.') { text } else { text.replace('e', ".0e") }
}

#[inline]
pub fn widen(known: Kind, next: Kind) -> Kind {
    // Times with and without a zone cannot be put in one order.
    let mixes_zones = known.is_time() && next.is_time() && (known == Kind::Instant) != (next == Kind::Instant);
    if known == next { known } else { known.widen(next).filter(|_| !mixes_zones).unwrap_or(Kind::Text) }
}

fn plain_kinds(grid: &Grid) -> Vec<Kind> {
    let parts = parallel::in_chunks(grid.height(), |rows| {
        let mut kinds = vec![Kind::Null; grid.dialect.width];
        for row in rows {
            for (field, kind) in kinds.iter_mut().enumerate().filter(|(_, kind)| **kind != Kind::Text) {
                *kind = widen(*kind, grid.cell(row, field).map_or(Kind::Null, |text| plain_kind(&text)));
            }
        }
        kinds
    });
    parts
        .into_iter()
        .reduce(|all, part| all.into_iter().zip(part).map(|(a, b)| widen(a, b)).collect())
        .unwrap_or_default()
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
