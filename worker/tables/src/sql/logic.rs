//! Comparisons and SQL's three-valued logic.

use eddy_events::Value;
use polars::prelude::{BooleanChunked, ChunkCompareEq, ChunkCompareIneq, ChunkFillNullValue};
use sqlparser::ast::{BinaryOperator as Op, CaseWhen, Expr};

use super::Scope;
use super::typing::{Purpose, at, expect, height, literal, pick, unify};
use crate::column::NO_ROW;
use crate::groups::SharedGroups;
use crate::kind::Kind;
use crate::{Column, Result};

/// From this many constants on, a lookup is faster than a comparison with each.
const LONG_LIST: usize = 8;

pub(super) fn booleans(column: &Column) -> Result<BooleanChunked> {
    Ok(expect(column, Kind::Bool)?.as_kind(Kind::Bool)?.bool()?.clone())
}

/// For each of `rows`, whether the condition is true. Null is not.
pub(super) fn truths(condition: &Column, rows: usize) -> Result<Vec<bool>> {
    let known = booleans(condition)?.fill_null_with_values(false)?;
    let truths: Vec<bool> = known.rechunk().downcast_as_array().values().iter().collect();
    Ok(if truths.len() == rows { truths } else { vec![truths[0]; rows] })
}

pub(super) fn not(condition: &Column) -> Result<Column> {
    Ok(Column::computed(!&booleans(condition)?))
}

pub(super) fn is_null(column: &Column) -> Result<Column> {
    Ok(Column::computed(column.series()?.is_null()))
}

pub(super) fn combine(op: &Op, left: &Column, right: &Column) -> Result<Column> {
    let rows = height(&[left, right]);
    let (left, right) = (booleans(&left.clone().spread(rows))?, booleans(&right.clone().spread(rows))?);
    Ok(Column::computed(if *op == Op::And { &left & &right } else { &left | &right }))
}

pub(super) fn compare(op: &Op, left: &Column, right: &Column) -> Result<Column> {
    let purpose = if matches!(op, Op::Eq | Op::NotEq | Op::Spaceship) { Purpose::Equality } else { Purpose::Order };
    let (kind, operands) = unify(&[left.clone(), right.clone()], purpose)?;
    let (a, b) = (&operands[0], &operands[1]);
    let rows = height(&[left, right]);
    if kind == Kind::Null || rows == 0 {
        return Ok(Column::computed(
            (0..rows).map(|_| (*op == Op::Spaceship).then_some(true)).collect::<BooleanChunked>(),
        ));
    }
    Ok(Column::computed(match op {
        Op::Eq => a.equal(b)?,
        Op::NotEq => a.not_equal(b)?,
        Op::Lt => a.lt(b)?,
        Op::LtEq => a.lt_eq(b)?,
        Op::Gt => a.gt(b)?,
        Op::GtEq => a.gt_eq(b)?,
        _ => a.equal_missing(b)?,
    }))
}

/// `value IN (choices)`: null, not false, where a null on either side leaves it open.
pub(super) fn is_in(value: &Column, choices: &Column) -> Result<Column> {
    let (_, both) = unify(&[value.clone(), choices.narrowed_to(value)?], Purpose::Equality)?;
    let (is_null, has_null) = (both[0].is_null(), both[1].null_count() > 0);
    let groups = SharedGroups::of(&[Column::computed(both[0].clone())], &[Column::computed(both[1].clone())])?;
    let first_choice = groups.first_of(&groups.right);
    let found =
        groups.left.iter().zip(is_null.iter()).map(|(group, is_null)| match first_choice[*group as usize] != NO_ROW {
            _ if groups.right.is_empty() => Some(false),
            _ if is_null == Some(true) => None,
            found => (found || !has_null).then_some(found),
        });
    Ok(Column::computed(found.collect::<BooleanChunked>()))
}

impl Scope<'_> {
    /// Evaluates a branch. Only an error in a row where it `applies` counts, so that a guard such
    /// as `b <> 0 AND a / b > 1` works.
    pub(super) fn guarded(&self, expr: &Expr, applies: impl Fn(usize) -> bool) -> Result<Column> {
        self.evaluate(expr).or_else(|error| {
            let rows: Vec<u32> = (0..self.relation.height() as u32).filter(|row| applies(*row as usize)).collect();
            if rows.len() == self.relation.height() {
                return Err(error);
            }
            let mut positions = vec![NO_ROW; self.relation.height()];
            rows.iter().enumerate().for_each(|(position, row)| positions[*row as usize] = position as u32);
            match (Scope { relation: &self.relation.take(rows.clone()), ..*self }).column(expr) {
                // Constants alone can fail without any row, as `1 / {{ n }}` does.
                Err(error) if rows.is_empty() && error.0 == super::arithmetic::BY_ZERO => Ok(literal(&Value::Null)),
                values => Ok(values?.take(positions)),
            }
        })
    }

    pub(super) fn and_or(&self, left: &Expr, op: &Op, right: &Expr) -> Result<Column> {
        let left = self.evaluate(left)?;
        let known = booleans(&left)?;
        let right = self.guarded(right, |row| known.get(at(known.len(), row)) != Some(*op == Op::Or))?;
        combine(op, &left, &right)
    }

    pub(super) fn case(
        &self,
        operand: Option<&Expr>,
        conditions: &[CaseWhen],
        otherwise: Option<&Expr>,
    ) -> Result<Column> {
        let rows = self.relation.height();
        let operand = operand.map(|operand| self.evaluate(operand)?.parsed()).transpose()?;
        let (mut chosen, mut branches) = (vec![None; rows], Vec::new());
        for (branch, when) in conditions.iter().enumerate() {
            let test = self.guarded(&when.condition, |row| chosen[row].is_none())?;
            let test = operand.as_ref().map_or(Ok(test.clone()), |operand| compare(&Op::Eq, operand, &test))?;
            for (chosen, holds) in chosen.iter_mut().zip(truths(&test, rows)?) {
                *chosen = chosen.or(holds.then_some(branch));
            }
            branches.push(self.guarded(&when.result, |row| chosen[row] == Some(branch))?);
        }
        branches.extend(otherwise.map(|otherwise| self.guarded(otherwise, |row| chosen[row].is_none())).transpose()?);
        pick(&branches, rows, |row| chosen[row].or(otherwise.map(|_| conditions.len())))
    }

    pub(super) fn in_list(&self, value: &Expr, list: &[Expr]) -> Result<Column> {
        let value = self.evaluate(value)?.parsed()?;
        let (mut constants, mut others) = (Vec::new(), Vec::new());
        for mut item in list {
            while let Expr::Nested(inner) = item {
                item = inner;
            }
            match item {
                Expr::Value(constant) => match self.constant(&constant.value)? {
                    Value::List(items) => constants.extend(items),
                    single => constants.push(single),
                },
                _ => others.push(self.evaluate(item)?),
            }
        }
        let all = Column::of_values("", &constants);
        let mut found = literal(&Value::Bool(false));
        if constants.len() >= LONG_LIST && all.kind().widen(value.kind()).is_some() {
            found = is_in(&value, &all)?;
        } else {
            others.extend(constants.iter().map(literal));
        }
        others.iter().try_fold(found, |found, other| combine(&Op::Or, &found, &compare(&Op::Eq, &value, other)?))
    }
}
