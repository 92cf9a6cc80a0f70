//! Subqueries. One that reads the outer row runs once for each different value that it reads.

use std::cell::{Cell, RefCell};

use polars::prelude::BooleanChunked;
use sqlparser::ast::{Expr, Ident, Query};

use super::arithmetic::BY_ZERO;
use super::reuse::Memory;
use super::{Context, Relation, Scope, logic, query};
use crate::column::NO_ROW;
use crate::concat::stack;
use crate::error::bail;
use crate::groups::Groups;
use crate::{Column, Result, Table};

/// The row of an enclosing query that a subquery is running for.
pub(super) struct Outer<'a> {
    relation: &'a Relation,
    row: u32,
    /// The columns that the subquery has read so far.
    used: &'a RefCell<Vec<usize>>,
    reads: Cell<usize>,
    parent: Option<&'a Outer<'a>>,
}

impl Outer<'_> {
    /// How often this row, and those around it, have been read.
    pub fn reads(&self) -> usize {
        self.reads.get() + self.parent.map_or(0, Outer::reads)
    }

    pub fn resolve(&self, path: &[Ident]) -> Result<Option<Column>> {
        let Some(at) = self.relation.find(path)? else {
            return self.parent.map_or(Ok(None), |parent| parent.resolve(path));
        };
        self.reads.update(|reads| reads + 1);
        if !self.used.borrow().contains(&at) {
            self.used.borrow_mut().push(at);
        }
        Ok(Some(self.relation.usable(at)?.take(vec![self.row])))
    }
}

fn only_column(result: &Table) -> Result<Column> {
    match result.columns() {
        [only] => Ok(only.clone()),
        all => bail!("this subquery gives {} columns; select exactly one", all.len()),
    }
}

impl Scope<'_> {
    /// The subquery's `digest`ed result for each group of rows that it cannot tell apart.
    fn results<T>(&self, subquery: &Query, digest: impl Fn(Table) -> Result<T>) -> Result<(Groups, Vec<T>)> {
        let (used, own_memory, parent) = (RefCell::new(Vec::new()), Memory::default(), self.context.outer);
        let context = Context { memory: self.context.memory.or(Some(&own_memory)), ..self.context };
        'regroup: loop {
            let keys: Vec<Column> =
                used.borrow().iter().map(|at: &usize| self.relation.table.columns()[*at].clone()).collect();
            let groups = Groups::of(&keys, self.relation.height())?;
            let mut results = Vec::with_capacity(groups.len());
            // With no rows it still runs once, for its type and its errors.
            for &row in groups.first_rows.iter().chain((groups.len() == 0).then_some(&NO_ROW)) {
                let outer = Outer { relation: self.relation, row, used: &used, reads: Cell::new(0), parent };
                results.push(
                    match query::run(subquery, Context { outer: Some(&outer), ..context }).and_then(&digest) {
                        // No row asked for it, so its data cannot be at fault.
                        Err(error)
                            if row == NO_ROW
                                && (error.0 == BY_ZERO || error.0.contains("where one value is needed")) =>
                        {
                            digest(Table::new(vec![Column::of_values("", &[])]))?
                        }
                        result => result?,
                    },
                );
                if used.borrow().len() > keys.len() {
                    continue 'regroup;
                }
            }
            return Ok((groups, results));
        }
    }

    pub(super) fn exists(&self, subquery: &Query) -> Result<Column> {
        let (groups, has_rows) = self.results(subquery, |result| Ok(result.height() > 0))?;
        Ok(Column::computed(groups.of_row.iter().map(|group| has_rows[*group as usize]).collect::<BooleanChunked>()))
    }

    pub(super) fn scalar_subquery(&self, subquery: &Query) -> Result<Column> {
        let (groups, values) = self.results(subquery, |result| match result.height() {
            rows @ (0 | 1) => Ok(only_column(&result)?.take(vec![if rows == 0 { NO_ROW } else { 0 }])),
            rows => {
                bail!("this subquery gives {rows} rows where one value is needed; aggregate it, add LIMIT 1, or use IN")
            }
        })?;
        if let [only] = &values[..] {
            return Ok(only.clone());
        }
        let all = stack(vec![("", values.iter().map(Some).collect())], &vec![1; values.len()])?;
        Ok(all.columns()[0].take(groups.of_row))
    }

    pub(super) fn in_subquery(&self, value: &Expr, subquery: &Query) -> Result<Column> {
        let values = self.evaluate(value)?;
        let (groups, choices) = self.results(subquery, |result| only_column(&result))?;
        if let [only] = &choices[..] {
            return logic::is_in(&values, only);
        }
        let (values, (order, ranges)) = (values.spread(self.relation.height()), groups.arrange());
        let mut found = vec![None; values.len()];
        for (range, choices) in ranges.into_iter().zip(&choices) {
            let rows = order.clone().sliced(range);
            let truths = logic::booleans(&logic::is_in(&values.take(rows.clone()), choices)?)?;
            rows.iter().zip(truths.iter()).for_each(|(row, truth)| found[*row as usize] = truth);
        }
        Ok(Column::computed(found.into_iter().collect::<BooleanChunked>()))
    }
}
