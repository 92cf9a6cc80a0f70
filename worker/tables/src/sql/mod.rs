//! SQL over tables: what PostgreSQL and DuckDB agree on, or a refusal.
//!
//! The parsed tree is evaluated a column at a time on polars' arrays. polars' own SQL front end
//! is not used: it has no bound values, costs a fraction of a millisecond however small the
//! table, and silently differs on outer joins, frames, decimals and `%`.

mod aggregate;
mod arithmetic;
mod expr;
mod from;
mod functions;
mod group;
mod join;
mod logic;
mod parse;
mod query;
mod relation;
mod reuse;
mod search;
mod select;
mod sort;
mod subquery;
mod totals;
mod typing;
mod window;

pub(crate) use arithmetic::distance;
use eddy_events::Value;
use eddy_spec::BoundSql;
pub use parse::{check_expression, check_query};
use relation::{Relation, Scope};
pub(crate) use typing::as_number;

use crate::{Column, Result, Table};

/// What a query can see besides its bound values.
pub trait Tables {
    /// `name` is `input`, a step's id, or `ID.OUTPUT`.
    fn table(&self, name: &str) -> std::result::Result<Table, String>;
    fn now(&self) -> jiff::ZonedDateTime;
    /// Asked between the parts of long work. An error ends the query.
    fn may_go_on(&self) -> std::result::Result<(), String>;
}

#[derive(Clone, Copy)]
struct Context<'a> {
    tables: &'a dyn Tables,
    values: &'a [Value],
    common_tables: &'a [(String, Table)],
    outer: Option<&'a subquery::Outer<'a>>,
    /// Present within a subquery, unless a table of its WITH differs between outer rows.
    memory: Option<&'a reuse::Memory>,
    /// The most that one join may compare.
    most_pairs: usize,
}

impl<'a> Context<'a> {
    fn new(sql: &'a BoundSql, tables: &'a dyn Tables) -> Self {
        Self { tables, values: &sql.values, common_tables: &[], outer: None, memory: None, most_pairs: usize::MAX }
    }
}

pub fn query(sql: &BoundSql, tables: &dyn Tables) -> Result<Table> {
    let result = query::run(&*parse::query(&sql.text)?, Context::new(sql, tables))?;
    let columns = result.columns().iter().zip(crate::read::distinct_names(result.names()));
    Ok(Table::with_height(columns.map(|(column, name)| column.clone().named(&name)).collect(), result.height()))
}

/// The expression's value for each row, as a column called `name`.
pub fn derive(table: &Table, name: &str, sql: &BoundSql, tables: &dyn Tables) -> Result<Column> {
    let (expression, context) = (parse::expression(&sql.text)?, Context::new(sql, tables));
    let relation = window::with_windows(Relation::of(table, Some("input")), &[&expression], &[], context)?;
    Ok(Scope::new(context, &relation).column(&expression)?.named(name))
}

/// For each row, whether the condition is true. Null is not.
pub fn holds(table: &Table, sql: &BoundSql, tables: &dyn Tables) -> Result<Vec<bool>> {
    logic::truths(&derive(table, "", sql, tables)?, table.height())
}

pub fn filter(table: &Table, sql: &BoundSql, tables: &dyn Tables) -> Result<Table> {
    let (condition, context) = (parse::expression(&sql.text)?, Context::new(sql, tables));
    let relation = window::with_windows(Relation::of(table, Some("input")), &[&condition], &[], context)?;
    let kept = from::filter(relation, &from::conjuncts(&condition), &[], context)?.table;
    Ok(kept.leading_columns(table.columns().len()))
}

/// The rows for which the condition is true, and all the others.
pub fn split(table: &Table, sql: &BoundSql, tables: &dyn Tables) -> Result<(Table, Table)> {
    let holds = holds(table, sql, tables)?;
    Ok((table.keep(|row| holds[row]), table.keep(|row| !holds[row])))
}

/// The first `most` rows in the order of a column, with nulls last.
pub fn first_by(table: &Table, column: &str, is_descending: bool, most: usize) -> Result<Table> {
    let order = sqlparser::ast::OrderByOptions { asc: Some(!is_descending), nulls_first: None };
    let column = table.column(column)?;
    let first = |rows: Column| Result::Ok(sort::sort(rows.len(), None, &[(rows, order)])?.into_iter().take(most));
    // A row that is among the first of all is among the first of its chunk.
    let chunks = crate::parallel::in_chunks(table.height(), |rows| {
        Result::Ok(Vec::from_iter(first(column.slice(rows.clone()))?.map(|row| row + rows.start as u32)))
    });
    let candidates = chunks.into_iter().collect::<Result<Vec<_>>>()?.concat();
    Ok(table.take(Vec::from_iter(first(column.take(candidates.clone()))?.map(|at| candidates[at as usize]))))
}

/// The refusal for valid SQL that Eddy does not run.
fn unsupported<T>(what: impl std::fmt::Display, rewrite: &str) -> Result<T> {
    let what: String = what.to_string().chars().take(80).collect();
    Err(format!("`{what}` is not supported; {rewrite}").into())
}
