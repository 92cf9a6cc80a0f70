//! JSON and JSON Lines: one object a row. A nested value stays JSON text.

use std::borrow::Cow;

use eddy_spec::config::Format;
use indexmap::{IndexMap, IndexSet};
use serde_json::value::RawValue;

use super::{ReadOptions, infer};
use crate::error::bail;
use crate::grid::GridBuilder;
use crate::{Result, Table};

type Object<'a> = IndexMap<String, &'a RawValue>;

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
    let mut names: IndexSet<String> = IndexSet::new();
    for row in &rows {
        object(row)?;
        names.extend(serde_json::from_str::<Object>(row.get())?.into_keys());
        if names.len() * rows.len() > (1 << 24).max(text.len() * 64) {
            bail!(
                "its objects have {} or more different keys, so they are not rows of one table; restructure it",
                names.len()
            );
        }
    }
    if names.is_empty() {
        return Ok(Table::empty(&options.columns));
    }
    let (mut grid, mut all_text) = (GridBuilder::new(names.len()), vec![true; names.len()]);
    for row in rows {
        let row: Object = serde_json::from_str(row.get())?;
        for (name, all_text) in names.iter().zip(&mut all_text) {
            let cell: Option<Cow<str>> = match row.get(name).map(|raw| raw.get()) {
                None | Some("null") => None,
                Some(quoted) if quoted.starts_with('"') => Some(serde_json::from_str::<String>(quoted)?.into()),
                Some(other) => {
                    *all_text = false;
                    // JSON's `1e5` is certainly a number, which CSV's need not be.
                    let float = other.parse::<f64>().ok().filter(|_| other.contains(['e', 'E']));
                    Some(float.map_or(other.into(), |float| infer::float_text(float).into()))
                }
            };
            grid.push(cell.as_deref());
        }
    }
    infer::table(grid.finish(), &Vec::from_iter(names), infer::Origin::Typed(all_text), options)
}

/// The rows of a single document: itself if it is a list, or the list that is its one field.
fn list_in(document: &RawValue) -> Option<&RawValue> {
    if document.get().starts_with('[') {
        return Some(document);
    }
    let fields: Object = serde_json::from_str(document.get()).ok()?;
    let is_rows =
        |list: &&RawValue| list.get().strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with(['{', ']']));
    fields.values().copied().next().filter(|_| fields.len() == 1).filter(is_rows)
}
