//! JSON and JSON Lines: one object a row. A nested value stays JSON text.

use std::borrow::Cow;
use std::ops::Range;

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
    // The first rows nearly always show all the names.
    let mut shown_by = &rows[..rows.len().min(SAMPLE_ROWS)];
    loop {
        let names = names_in(std::mem::replace(&mut shown_by, rows), &too_many)?;
        let (mut grid, mut all_text, mut has_all) = (GridBuilder::new(names.len()), vec![true; names.len()], true);
        let mut is_first = true;
        let add = |part: Option<(Grid, Vec<bool>)>| {
            has_all &= part.is_some();
            if let Some((part, is_text)) = part.filter(|_| has_all) {
                all_text.iter_mut().zip(is_text).for_each(|(all_text, is_text)| *all_text &= is_text);
                grid.append(part);
                if std::mem::take(&mut is_first) {
                    grid.expect(rows.len(), file_bytes);
                }
            }
            Ok(())
        };
        parallel::in_order(&parallel::chunks(rows.len()), |part| cells_of(&rows[part], &names), add)?;
        if has_all {
            return Ok(Cells { names, grid: grid.finish(), all_text });
        }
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

/// Also gives, for each column, whether all its values are text. Gives nothing where a row has another name.
fn cells_of(rows: &[&str], names: &Names) -> Result<Option<(Grid, Vec<bool>)>> {
    let (mut grid, mut fields) = (GridBuilder::new(names.len()), Vec::new());
    let (mut all_text, mut values) = (vec![true; names.len()], vec!["null"; names.len()]);
    for row in rows {
        read_fields(row, &mut fields)?;
        for (at, (name, value)) in fields.iter().enumerate() {
            let is_in_place = names.get_index(at).is_some_and(|known| known == name);
            let Some(at) = is_in_place.then_some(at).or_else(|| names.get_index_of(&**name)) else { return Ok(None) };
            values[at] = value.get();
        }
        for (value, all_text) in values.iter_mut().zip(&mut all_text) {
            let cell: Option<Cow<str>> = match std::mem::replace(value, "null") {
                "null" => None,
                quoted if quoted.starts_with('"') && quoted.contains('\\') => {
                    Some(serde_json::from_str::<Text>(quoted)?.0)
                }
                quoted if quoted.starts_with('"') => Some(quoted[1..quoted.len() - 1].into()),
                other => {
                    *all_text = false;
                    // JSON's `1e5` is certainly a number, which CSV's need not be.
                    let has_exponent = other.bytes().any(|byte| matches!(byte, b'e' | b'E'));
                    let float = has_exponent.then(|| other.parse::<f64>().ok()).flatten();
                    Some(float.map_or(other.into(), |float| float_text(float).into()))
                }
            };
            grid.push(cell.as_deref());
        }
    }
    Ok(Some((grid.finish(), all_text)))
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
