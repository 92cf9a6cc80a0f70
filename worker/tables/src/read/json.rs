//! JSON and JSON Lines: one object a row. A nested value stays JSON text.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use eddy_spec::config::Format;
use indexmap::IndexSet;
use rayon::prelude::*;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::plain::float_text;
use super::{ReadOptions, infer};
use crate::error::bail;
use crate::grid::{Grid, GridBuilder, line_chunks};
use crate::{Result, Table, parallel};

const SAMPLE_ROWS: usize = 1000;
const ANOTHER_NAME: &str = "a row has a name that those before it lack";

type Names = IndexSet<String, foldhash::fast::RandomState>;

/// The cells of all rows.
struct Cells {
    names: Names,
    grid: Grid,
    /// For each column, whether all its values are text.
    all_text: Vec<bool>,
}

pub fn read(text: &str, format: Format, options: &ReadOptions) -> Result<Table> {
    let text = text.trim_start_matches('\u{feff}');
    // Where each line is a row, one parse is enough. Finding the rows of any other file takes a parse of its own.
    let by_line = (format == Format::Jsonl).then(|| cells(&lines(text), text.len()).ok()).flatten();
    let Cells { names, grid, all_text } = by_line.map_or_else(|| cells(&rows(text, format)?, text.len()), Ok)?;
    if names.is_empty() {
        return Ok(Table::empty(&options.columns));
    }
    infer::table(grid, &Vec::from_iter(names), infer::Origin::Typed(all_text), options)
}

fn lines(text: &str) -> Vec<&str> {
    let is_blank = |line: &str| line.bytes().all(|byte| b" \t\r".contains(&byte));
    let in_chunk = |chunk: Range<usize>| text[chunk].split('\n').filter(|line| !is_blank(line));
    line_chunks(text, 0).into_par_iter().flat_map_iter(in_chunk).collect()
}

fn rows(text: &str, format: Format) -> Result<Vec<&str>> {
    let documents = documents(text)
        .map_err(|error| format!("line {}: this is not valid JSON: {error}; correct it there", error.line()))?;
    let rows: Vec<&RawValue> = match documents[..] {
        [] if format == Format::Json => bail!("it is empty; a JSON file with no rows still holds `[]`"),
        [only] => match list_in(only).filter(|_| format == Format::Json || only.get().starts_with('[')) {
            Some(list) => serde_json::from_str(list.get())?,
            None => documents,
        },
        _ => documents,
    };
    if let Some(row) = rows.iter().find(|row| !row.get().starts_with('{')) {
        let line = crate::grid::line_of(text, row.get().as_ptr() as usize - text.as_ptr() as usize);
        bail!("line {line}: this row is not an object; write each row as {{\"column\": value}}");
    }
    Ok(rows.into_iter().map(RawValue::get).collect())
}

fn cells(rows: &[&str], file_bytes: usize) -> Result<Cells> {
    let too_many = |names: &Names| names.len() * rows.len() > (1 << 24).max(file_bytes * 64);
    let with_names_of = |shown_by: &[&str]| {
        let names = names_in(shown_by, &too_many)?;
        let all_text = Vec::from_iter(names.iter().map(|_| AtomicBool::new(true)));
        let grid = GridBuilder::in_chunks(names.len(), rows.len(), |part| cells_of(&rows[part], &names, &all_text))?;
        Ok(Cells { names, grid, all_text: all_text.into_iter().map(AtomicBool::into_inner).collect() })
    };
    // The first rows nearly always show all the names.
    match with_names_of(&rows[..rows.len().min(SAMPLE_ROWS)]) {
        Err(crate::Error(error)) if error == ANOTHER_NAME => with_names_of(rows),
        result => result,
    }
}

fn documents(text: &str) -> serde_json::Result<Vec<&RawValue>> {
    let parse = |text| serde_json::Deserializer::from_str(text).into_iter().collect::<serde_json::Result<Vec<_>>>();
    // Where a document spans two chunks, the first of them fails.
    let chunks = line_chunks(text, 0);
    let parts = (chunks.len() > 1).then(|| chunks.into_par_iter().map(|chunk| parse(&text[chunk]).ok()).collect());
    parts.flatten().map_or_else(|| parse(text), |parts: Vec<Vec<_>>| Ok(parts.concat()))
}

fn names_in(rows: &[&str], too_many: &(impl Fn(&Names) -> bool + Sync)) -> Result<Names> {
    let gather = |names: &mut Names, name: &str| {
        if !names.contains(name) && names.insert(name.into()) && too_many(names) {
            let count = names.len();
            bail!("its objects have {count} or more different keys, so they are not rows of one table; restructure it");
        }
        Ok(())
    };
    let in_part = |part: Range<usize>| -> Result<Names> {
        let (mut names, mut fields) = (Names::default(), Vec::new());
        for row in &rows[part] {
            read_fields(row, &mut fields)?;
            fields.iter().try_for_each(|field| gather(&mut names, &field.0))?;
        }
        Ok(names)
    };
    let mut names = Names::default();
    for found in parallel::in_chunks(rows.len(), in_part) {
        found?.iter().try_for_each(|name| gather(&mut names, name))?;
    }
    Ok(names)
}

/// Clears `all_text` for each column that has a value of another type.
fn cells_of(rows: &[&str], names: &Names, all_text: &[AtomicBool]) -> Result<Grid> {
    let (mut grid, mut fields) = (GridBuilder::new(names.len()), Vec::new());
    let (mut is_text, mut values) = (vec![true; names.len()], vec!["null"; names.len()]);
    for row in rows {
        read_fields(row, &mut fields)?;
        for (at, (name, value)) in fields.iter().enumerate() {
            let is_in_place = names.get_index(at).is_some_and(|known| known == name);
            let Some(at) = is_in_place.then_some(at).or_else(|| names.get_index_of(&**name)) else {
                bail!("{ANOTHER_NAME}")
            };
            values[at] = value.get();
        }
        for (value, is_text) in values.iter_mut().zip(&mut is_text) {
            let cell: Option<Cow<str>> = match std::mem::replace(value, "null") {
                "null" => None,
                quoted if quoted.starts_with('"') && quoted.contains('\\') => {
                    Some(serde_json::from_str::<Text>(quoted)?.0)
                }
                quoted if quoted.starts_with('"') => Some(quoted[1..quoted.len() - 1].into()),
                other => {
                    *is_text = false;
                    // JSON's `1e5` is certainly a number, which CSV's need not be.
                    let has_exponent = other.bytes().any(|byte| matches!(byte, b'e' | b'E'));
                    let float = has_exponent.then(|| other.parse::<f64>().ok()).flatten();
                    Some(float.map_or(other.into(), |float| float_text(float).into()))
                }
            };
            grid.push(cell.as_deref());
        }
    }
    all_text.iter().zip(is_text).for_each(|(all, is_text)| _ = all.fetch_and(is_text, Ordering::Relaxed));
    Ok(grid.finish())
}

/// Copied only if it has escapes.
#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

type Field<'a> = (Cow<'a, str>, &'a RawValue);

/// Into a list that serves row after row.
fn read_fields<'a>(object: &'a str, fields: &mut Vec<Field<'a>>) -> Result<()> {
    struct Fields<'a, 'list>(&'list mut Vec<Field<'a>>);
    impl<'a> Visitor<'a> for Fields<'a, '_> {
        type Value = ();

        fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
            out.write_str("an object")
        }

        fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> std::result::Result<(), A::Error> {
            while let Some((Text(name), value)) = map.next_entry()? {
                self.0.push((name, value));
            }
            Ok(())
        }
    }
    fields.clear();
    let mut parser = serde_json::Deserializer::from_str(object);
    parser.deserialize_map(Fields(fields))?;
    Ok(parser.end()?)
}

/// The rows of a single document: itself if it is a list, or the list that is its one field.
fn list_in(document: &RawValue) -> Option<&RawValue> {
    if document.get().starts_with('[') {
        return Some(document);
    }
    let mut fields = Vec::new();
    read_fields(document.get(), &mut fields).ok()?;
    let is_rows =
        |list: &&RawValue| list.get().strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with(['{', ']']));
    fields.first().map(|field| field.1).filter(|_| fields.len() == 1).filter(is_rows)
}
