//! `sql`, `filter`, `derive`, `split` and `compare`.

use eddy_events::{Record, Value};
use eddy_spec::config::{Compare, Query, Split};
use eddy_spec::{MAIN, Name, Sql};
use eddy_tables::Table;
use eddy_tables::sql::{self, Tables};
use indexmap::IndexMap;

use super::{control, count};
use crate::context::{Context, Output};
use crate::halt::Result;

pub fn query(step: &Query, context: &Context) -> Result<Output> {
    let bound = step.query.as_ref().map(|query| query.bind(context)).transpose()?.unwrap_or_default();
    result(step, Some(sql::query(&bound, context)?), context)
}

/// A query's output, wherever it ran.
pub fn result(step: &Query, table: Option<Table>, context: &Context) -> Result<Output> {
    let (rows, columns) = table.as_ref().map_or((0, &[][..]), |table| (table.height(), table.columns()));
    let cell = if let ([column], 1) = (columns, rows) { Some(column.value(0)) } else { None };
    let output = match (&step.into, &cell) {
        (None, _) => Output::default(),
        (Some(param), Some(cell)) => control::set(Record::from([(param.text.clone(), cell.clone())]), context)?,
        (Some(param), None) => {
            let columns = columns.len();
            return Err(format!(
                "`into: {param}` takes exactly one cell, but the query gave {rows} rows of {columns} columns; \
                 aggregate, or add LIMIT 1"
            )
            .into());
        }
    };
    Ok(Output {
        value: cell.unwrap_or_default(),
        sets: output.sets,
        staged: output.staged,
        ..table.map(Output::table).unwrap_or_default()
    })
}

pub fn filter(condition: &Sql, context: &Context) -> Result<Output> {
    Ok(Output::table(sql::filter(&context.input()?, &condition.bind(context)?, context)?))
}

/// Each column can use those before it.
pub fn derive(columns: &IndexMap<Name, Sql>, context: &Context) -> Result<Output> {
    let mut table = context.input()?;
    for (name, expression) in columns {
        let column = sql::derive(&table, name, &expression.bind(context)?, context)
            .map_err(|error| format!("column `{name}`: {error}"))?;
        table = table.with_column(column);
    }
    Ok(Output::table(table))
}

pub fn split(step: &Split, context: &Context) -> Result<Output> {
    let table = context.input()?;
    let (chosen, rest) = match &step.condition {
        Some(condition) => sql::split(&table, &condition.bind(context)?, context)?,
        None => {
            let first = step.first.as_ref().map_or(Ok(0), |first| count("first", first, context))?;
            (table.slice(0..first), table.slice(first..table.height()))
        }
    };
    Ok(Output::tables(vec![(MAIN, chosen), ("rest", rest)]))
}

pub fn compare(step: &Compare, context: &Context) -> Result<Output> {
    let tolerance = step.tolerance.as_ref().map_or(Ok(Value::Null), |tolerance| tolerance.value(context))?;
    let tables = eddy_tables::compare(&context.input()?, &context.table(&step.against)?, &step.key, &tolerance)?;
    let counts: Vec<String> = tables.iter().skip(1).map(|(name, table)| format!("{} {name}", table.height())).collect();
    Ok(Output { note: Some(counts.join(", ")), ..Output::tables(tables) })
}
