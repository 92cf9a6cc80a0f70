//! Answers `key = constant` from an index, which makes a loop over a column's values linear.

use polars_buffer::Buffer;
use sqlparser::ast::{BinaryOperator as Op, Expr};

use super::relation::{as_path, is_subquery, walk};
use super::typing::{Purpose, unify};
use super::{Relation, Scope};
use crate::kind::Kind;
use crate::lookup::Index;
use crate::{Column, Result};

/// An equality, of whose sides only the key reads the relation.
pub(super) struct Search<'a> {
    pub key: &'a Expr,
    value: &'a Expr,
    finds_nulls: bool,
}

fn is_constant(expr: &Expr, relation: &Relation) -> bool {
    let mut is_constant = relation.computed(expr).is_none();
    walk(expr, |part| {
        is_constant &= !is_subquery(part) && as_path(part).is_none_or(|path| matches!(relation.find(path), Ok(None)));
    });
    is_constant
}

impl<'a> Search<'a> {
    pub fn of(condition: &'a Expr, relation: &Relation) -> Option<Self> {
        let (Expr::BinaryOp { left, op: Op::Eq, right } | Expr::IsNotDistinctFrom(left, right)) = condition else {
            return None;
        };
        let (key, value) = match (is_constant(left, relation), is_constant(right, relation)) {
            (false, true) => (left, right),
            (true, false) => (right, left),
            _ => return None,
        };
        Some(Self { key, value, finds_nulls: matches!(condition, Expr::IsNotDistinctFrom(..)) })
    }

    /// The value, in the kind in which it is compared with `keys`. An index cannot find a float by its spelling.
    pub fn value(&self, scope: Scope, keys: &Column) -> Result<Option<Column>> {
        let Ok(value) = scope.evaluate(self.value) else { return Ok(None) };
        let (kind, mut both) = unify(&[keys.slice(0..0), value], Purpose::Equality)?;
        Ok(both.pop().filter(|value| value.len() == 1 && kind != Kind::Float).map(Column::computed))
    }

    /// `index` is of the kind that `value` has.
    pub fn rows(&self, index: &Index, value: &Column) -> Result<Buffer<u32>> {
        let value = value.series()?;
        if value.null_count() > 0 && !self.finds_nulls { Ok(Buffer::new()) } else { index.rows_with(&value) }
    }

    /// Where the key is a column that has an index of its own.
    pub fn in_column(&self, scope: Scope) -> Result<Option<Buffer<u32>>> {
        let Some(Ok(Some(at))) = as_path(self.key).map(|path| scope.relation.find(path)) else { return Ok(None) };
        let keys = scope.relation.usable(at)?;
        let Some(value) = self.value(scope, &keys)?.filter(|value| value.kind() == keys.kind()) else {
            return Ok(None);
        };
        keys.index(1)?.map(|index| self.rows(&index, &value)).transpose()
    }
}
