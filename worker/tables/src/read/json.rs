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

pub fn read(text: &str, format: Format, options: &ReadOptions) -> Result<Table> {
    let text = text.trim_start_matches('\u{feff}');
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
    let object = |row: &RawValue| -> Result<()> {
        if !row.get().starts_with('{') {
            let line = crate::grid::line_of(text, row.get().as_ptr() as usize - text.as_ptr() as usize);
            bail!("line {line}: this row is not an object; write each row as {{\"column\": value}}");
        }
        Ok(())
    };
    rows.iter().try_for_each(|row| object(row))?;
    let too_many = |names: &Names| names.len() * rows.len() > (1 << 24).max(text.len() * 64);
    // The first rows nearly always show all the names.
    for shown_by in [&rows[..rows.len().min(SAMPLE_ROWS)], &rows] {
        let names = names_in(shown_by, &too_many)?;
        let parts = parallel::in_chunks(rows.len(), |part| cells_of(&rows[part], &names));
        let Some(parts) = parts.into_iter().collect::<Result<Option<Vec<_>>>>()?.filter(|_| !names.is_empty()) else {
            continue;
        };
        let all_text = Vec::from_iter((0..names.len()).map(|field| parts.iter().all(|part| part.1[field])));
        let grid = GridBuilder::joined(names.len(), parts.into_iter().map(|part| part.0).collect());
        return infer::table(grid, &Vec::from_iter(names), infer::Origin::Typed(all_text), options);
    }
    Ok(Table::empty(&options.columns))
}

fn documents(text: &str) -> serde_json::Result<Vec<&RawValue>> {
    let parse = |text| serde_json::Deserializer::from_str(text).into_iter().collect::<serde_json::Result<Vec<_>>>();
    // Where a document spans two chunks, the first of them fails.
    let chunks = line_chunks(text, 0);
    let parts = (chunks.len() > 1).then(|| chunks.into_par_iter().map(|chunk| parse(&text[chunk]).ok()).collect());
    parts.flatten().map_or_else(|| parse(text), |parts: Vec<Vec<_>>| Ok(parts.concat()))
}

fn names_in(rows: &[&RawValue], too_many: &(impl Fn(&Names) -> bool + Sync)) -> Result<Names> {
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
fn cells_of(rows: &[&RawValue], names: &Names) -> Result<Option<(Grid, Vec<bool>)>> {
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
fn read_fields<'a>(object: &'a RawValue, fields: &mut Vec<Field<'a>>) -> Result<()> {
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
    Ok(serde_json::Deserializer::from_str(object.get()).deserialize_map(Fields(fields))?)
}

/// The rows of a single document: itself if it is a list, or the list that is its one field.
fn list_in(document: &RawValue) -> Option<&RawValue> {
    if document.get().starts_with('[') {
        return Some(document);
    }
    let mut fields = Vec::new();
    read_fields(document, &mut fields).ok()?;
    let is_rows =
        |list: &&RawValue| list.get().strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with(['{', ']']));
    fields.first().map(|field| field.1).filter(|_| fields.len() == 1).filter(is_rows)
}
