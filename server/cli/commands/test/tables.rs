//! Compares rows with what a case expects of them.

use eddy_events::{Record, Value};
use indexmap::IndexSet;
use similar::{Algorithm, ChangeTag};

const LINES_SHOWN: usize = 40;

/// A case writes dates and numbers as YAML lets it, so values are compared as they read.
pub fn is_same(expected: &Value, found: &Value) -> bool {
    let number = |value: &Value| Value::plain_number(&value.to_string());
    let is_typed = |value: &Value| value.as_str().is_none();
    (expected.is_null() == found.is_null() && expected.to_string() == found.to_string())
        || ((is_typed(expected) || is_typed(found)) && expected.compare(found).is_some_and(|order| order.is_eq()))
        || (is_typed(found)
            && number(expected).and_then(|number| number.compare(found)).is_some_and(|order| order.is_eq()))
}

/// Nothing where they agree. `expected` is a count or a table, of which only the listed columns matter.
pub fn difference(expected: &Value, found: &[Record], noun: &str) -> Option<String> {
    let expected = match expected {
        Value::Int(count) => {
            return (*count != found.len() as i64).then(|| {
                format!("expected {}, found {}", crate::output::count(count.unsigned_abs(), noun), found.len())
            });
        }
        Value::List(rows) if rows.iter().all(|row| matches!(row, Value::Map(_))) => Vec::from_iter(
            rows.iter().filter_map(|row| if let Value::Map(row) = row { Some(Record::clone(row)) } else { None }),
        ),
        other => match eddy_worker::table_of(other) {
            Ok(table) => eddy_worker::records(&table),
            Err(error) => return Some(error),
        },
    };
    let columns: IndexSet<&String> = expected.iter().flat_map(Record::keys).collect();
    let cell = |row: &Record, name: &str| {
        eddy_spec::find_column(row.keys().map(String::as_str), name).map(|at| row[at].clone())
    };
    if let Some((row, name)) =
        found.first().zip(columns.iter().find(|name| found.iter().all(|row| cell(row, name).is_none())))
    {
        return Some(format!("there is no column `{name}`; {}", eddy_events::suggest(name, row.keys())));
    }
    let agree = |expected: &Record, found: &Record| {
        expected.iter().all(|(name, value)| is_same(value, &cell(found, name).unwrap_or_default()))
    };
    if expected.len() == found.len() && expected.iter().zip(found).all(|(expected, found)| agree(expected, found)) {
        return None;
    }
    let line = |row: &Record| match columns.is_empty() {
        true => Value::from(row.clone()).brief(),
        false => Vec::from_iter(columns.iter().map(|name| cell(row, name).unwrap_or_default().brief())).join(" | "),
    };
    let old = Vec::from_iter(expected.iter().map(line));
    let new = Vec::from_iter(
        found.iter().map(|row| line(expected.iter().take(1000).find(|expected| agree(expected, row)).unwrap_or(row))),
    );
    let changes = similar::capture_diff_slices(Algorithm::Myers, &old, &new);
    let lines = similar::group_diff_ops(changes, 2)
        .into_iter()
        .flatten()
        .flat_map(|change| Vec::from_iter(change.iter_changes(&old, &new)));
    let marked = lines.map(|line| {
        let mark = match line.tag() {
            ChangeTag::Equal => ' ',
            ChangeTag::Delete => '-',
            ChangeTag::Insert => '+',
        };
        format!("\n{mark} {}", line.value())
    });
    let header = Vec::from_iter(columns.iter().map(|name| name.as_str())).join(" | ");
    Some(format!("the {noun}s differ (- expected, + found)\n  {header}{}", String::from_iter(marked.take(LINES_SHOWN))))
}
