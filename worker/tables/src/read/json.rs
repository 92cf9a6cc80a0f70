//! JSON and JSON Lines: one object a row. A nested value stays JSON text.

use std::borrow::Cow;
use std::ops::Range;

use eddy_spec::config::Format;
use indexmap::IndexSet;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::{ReadOptions, infer};
use crate::error::bail;
use crate::grid::{Grid, GridBuilder};
use crate::{Result, Table, parallel};

type Names = IndexSet<String, foldhash::fast::RandomState>;

pub fn read(text: &str, format: Format, options: &ReadOptions) -> Result<Table> {
    let text = text.trim_start_matches('\u{feff}');
    let documents =
        serde_json::Deserializer::from_str(text).into_iter().collect::<serde_json::Result<Vec<&RawValue>>>();
    let documents = documents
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
    let gather = |names: &mut Names, name: &str| {
        if !names.contains(name) {
            names.insert(name.into());
        }
        if names.len() * rows.len() > (1 << 24).max(text.len() * 64) {
            bail!(
                "its objects have {} or more different keys, so they are not rows of one table; restructure it",
                names.len()
            );
        }
        Ok(())
    };
    let names_in = |part: Range<usize>| -> Result<Names> {
        let mut names = Names::default();
        for row in &rows[part] {
            fields_of(row)?.iter().try_for_each(|field| gather(&mut names, &field.0))?;
        }
        Ok(names)
    };
    let mut names = Names::default();
    for found in parallel::in_chunks(rows.len(), names_in) {
        found?.iter().try_for_each(|name| gather(&mut names, name))?;
    }
    if names.is_empty() {
        return Ok(Table::empty(&options.columns));
    }
    let (mut grid, mut all_text) = (GridBuilder::new(names.len()), vec![true; names.len()]);
    for part in parallel::in_chunks(rows.len(), |part| cells_of(&rows[part], &names)) {
        let (part, are_text) = part?;
        grid.append(&part);
        all_text.iter_mut().zip(are_text).for_each(|(all, part)| *all &= part);
    }
    infer::table(grid.finish(), &Vec::from_iter(names), infer::Origin::Typed(all_text), options)
}

/// Also gives, for each column, whether all its values are text.
fn cells_of(rows: &[&RawValue], names: &Names) -> Result<(Grid, Vec<bool>)> {
    let (mut grid, mut all_text, mut values) =
        (GridBuilder::new(names.len()), vec![true; names.len()], vec!["null"; names.len()]);
    for row in rows {
        for (name, value) in fields_of(row)? {
            names.get_index_of(&*name).inspect(|at| values[*at] = value.get());
        }
        for (value, all_text) in values.iter_mut().zip(&mut all_text) {
            let cell: Option<Cow<str>> = match std::mem::replace(value, "null") {
                "null" => None,
                quoted if quoted.starts_with('"') => Some(serde_json::from_str::<Text>(quoted)?.0),
                other => {
                    *all_text = false;
                    // JSON's `1e5` is certainly a number, which CSV's need not be.
                    let float = other.contains(['e', 'E']).then(|| other.parse::<f64>().ok()).flatten();
                    Some(float.map_or(other.into(), |float| infer::float_text(float).into()))
                }
            };
            grid.push(cell.as_deref());
        }
    }
    Ok((grid.finish(), all_text))
}

/// Copied only if it has escapes.
#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

fn fields_of(object: &RawValue) -> Result<Vec<(Cow<'_, str>, &RawValue)>> {
    struct Fields;
    impl<'a> Visitor<'a> for Fields {
        type Value = Vec<(Cow<'a, str>, &'a RawValue)>;

        fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
            out.write_str("an object")
        }

        fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> std::result::Result<Self::Value, A::Error> {
            let mut fields = Vec::with_capacity(32);
            while let Some((Text(name), value)) = map.next_entry()? {
                fields.push((name, value));
            }
            Ok(fields)
        }
    }
    Ok(serde_json::Deserializer::from_str(object.get()).deserialize_map(Fields)?)
}

/// The rows of a single document: itself if it is a list, or the list that is its one field.
fn list_in(document: &RawValue) -> Option<&RawValue> {
    if document.get().starts_with('[') {
        return Some(document);
    }
    let fields = fields_of(document).ok()?;
    let is_rows =
        |list: &&RawValue| list.get().strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with(['{', ']']));
    fields.first().map(|field| field.1).filter(|_| fields.len() == 1).filter(is_rows)
}
