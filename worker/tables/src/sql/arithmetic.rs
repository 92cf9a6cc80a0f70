//! Exact arithmetic on ints and decimals: an overflow is an error, never a wrapped number.

use std::ops::Range;

use eddy_events::Value;
use polars::prelude::*;
use sqlparser::ast::BinaryOperator as Op;

use super::typing::{Purpose, as_number, at, expect, height, literal, strictly, unify};
use super::{functions, unsupported};
use crate::convert::{self, MICROS_A_DAY};
use crate::error::bail;
use crate::kind::{Kind, MAX_DIGITS};
use crate::{Column, Result, parallel};

pub(super) const BY_ZERO: &str = "division by zero; divide by NULLIF(x, 0) to get null there";
pub(super) const OVERFLOW: &str = "a number is too large to hold exactly; round it first, or use CAST(x AS DOUBLE)";

/// Applies `work` where neither side is null.
pub(super) fn pairwise<T: PolarsNumericType, R: PolarsNumericType>(
    a: &ChunkedArray<T>,
    b: &ChunkedArray<T>,
    work: impl Fn(T::Native, T::Native) -> std::result::Result<R::Native, &'static str>,
) -> Result<ChunkedArray<R>> {
    let rows = if a.len() == 1 { b.len() } else { a.len() };
    let (a, b) = (a.rechunk(), b.rechunk());
    let (a, b) = (a.downcast_as_array(), b.downcast_as_array());
    let mut results = PrimitiveChunkedBuilder::new(PlSmallStr::EMPTY, rows);
    for row in 0..rows {
        let result = a.get(at(a.len(), row)).zip(b.get(at(b.len(), row))).map(|(a, b)| work(a, b));
        results.append_option(result.transpose().map_err(String::from)?);
    }
    Ok(results.finish())
}

/// Whole numbers of the smallest unit as a column of `kind`.
pub(super) fn exact(digits: Int128Chunked, kind: Kind) -> Result<Column> {
    let limit = if kind == Kind::Int { i64::MAX as u128 } else { 10_u128.pow(MAX_DIGITS as u32) - 1 };
    if digits.iter().flatten().any(|digits| digits.unsigned_abs() > limit) {
        bail!("{OVERFLOW}");
    }
    Ok(Column::computed(match kind {
        Kind::Decimal(scale) => convert::decimals(digits, scale),
        _ => digits.into_series().cast(&Kind::Int.dtype())?,
    }))
}

pub(super) fn calculate(op: &Op, left: &Column, right: &Column) -> Result<Column> {
    if [left, right].iter().all(|side| side.kind() != Kind::Null) && (left.kind().is_time() || right.kind().is_time()) {
        return with_dates(op, left, right);
    }
    let operand = |side: &Column| if side.kind().is_time() { Ok(side.clone()) } else { as_number(side) };
    let (left, right) = (operand(left)?, operand(right)?);
    let kind = left.kind().widen(right.kind()).unwrap_or(Kind::Float);
    // A column without values may as well hold dates, and then so does the result.
    if kind == Kind::Null
        || (matches!(op, Op::Plus | Op::Minus) && [&left, &right].iter().any(|side| side.kind() == Kind::Null))
    {
        return Ok(Column::computed(convert::nulls(Kind::Null, height(&[&left, &right]))));
    }
    let rows = height(&[&left, &right]);
    if !parallel::is_long(rows) {
        return with_numbers(op, &left, &right, kind);
    }
    let (left, right) = (left.parsed()?, right.parsed()?);
    let part = |side: &Column, rows| if side.len() == 1 { side.clone() } else { side.slice(rows) };
    let in_chunk =
        |rows: Range<usize>| with_numbers(op, &part(&left, rows.clone()), &part(&right, rows), kind)?.series();
    Ok(Column::computed(parallel::series(rows, in_chunk)?))
}

/// `kind` is the wider of the two sides'.
fn with_numbers(op: &Op, left: &Column, right: &Column, kind: Kind) -> Result<Column> {
    let places = left.kind().scale() + right.kind().scale();
    if kind == Kind::Float || *op == Op::Divide || (*op == Op::Multiply && usize::from(places) >= MAX_DIGITS) {
        let (a, b) = (left.as_kind(Kind::Float)?, right.as_kind(Kind::Float)?);
        let result: Float64Chunked = pairwise(a.f64()?, b.f64()?, |a, b| match op {
            Op::Plus => Ok(a + b),
            Op::Minus => Ok(a - b),
            Op::Multiply => Ok(a * b),
            _ if b == 0.0 => Err(BY_ZERO),
            Op::Divide => Ok(a / b),
            Op::Modulo => Ok(a % b),
            _ => Ok((a / b).trunc()),
        })?;
        return Ok(Column::computed(result));
    }
    // A product keeps all its places; the other operators need both sides in one unit.
    let digits = |side: &Column| {
        convert::digits(&strictly(
            side,
            if *op == Op::Multiply { side.kind().widen(Kind::Int).unwrap_or(kind) } else { kind },
        )?)
    };
    let result = pairwise(&digits(left)?, &digits(right)?, |a, b| match op {
        Op::Plus => a.checked_add(b).ok_or(OVERFLOW),
        Op::Minus => a.checked_sub(b).ok_or(OVERFLOW),
        Op::Multiply => a.checked_mul(b).ok_or(OVERFLOW),
        Op::Modulo => a.checked_rem(b).ok_or(BY_ZERO),
        _ => a.checked_div(b).ok_or(BY_ZERO),
    })?;
    match op {
        Op::Multiply if kind != Kind::Int => exact(result, Kind::Decimal(places)),
        Op::DuckIntegerDivide => exact(result, Kind::Int),
        _ => exact(result, kind),
    }
}

fn with_dates(op: &Op, left: &Column, right: &Column) -> Result<Column> {
    let micros = |side: &Column| convert::micros(&side.as_kind(Kind::DateTime)?);
    let is_days = |side: &Column| side.kind() == Kind::Int;
    match op {
        Op::Plus if is_days(left) && right.kind() == Kind::Date => with_dates(op, right, left),
        Op::Plus | Op::Minus if left.kind() == Kind::Date && is_days(right) => {
            let sign = if *op == Op::Plus { MICROS_A_DAY } else { -MICROS_A_DAY };
            let add = |date: i64, days: i64| {
                let moved = days.checked_mul(sign).and_then(|days| days.checked_add(date));
                moved
                    .filter(|micros| convert::micros_of(convert::time_of(*micros)) == *micros)
                    .ok_or("a date would lie beyond the year 9999; leave such rows out with CASE")
            };
            Ok(Column::computed(convert::times(
                pairwise(&micros(left)?, right.as_kind(Kind::Int)?.i64()?, add)?,
                Kind::Date,
            )))
        }
        Op::Minus if [left, right].iter().all(|side| !matches!(side.kind(), Kind::DateTime | Kind::Instant)) => {
            let (a, b) = (micros(&expect(left, Kind::Date)?)?, micros(&expect(right, Kind::Date)?)?);
            Ok(Column::computed(pairwise::<_, polars::prelude::Int64Type>(&a, &b, |a, b| Ok((a - b) / MICROS_A_DAY))?))
        }
        _ => unsupported(
            format!("{} {op} {}", left.kind().name(), right.kind().name()),
            "use DATE_DIFF('day', a, b), or add an INTERVAL",
        ),
    }
}

/// How far apart two columns of numbers are, and `tolerance`, in one type.
pub(crate) fn distance(a: &Column, b: &Column, tolerance: &Value) -> Result<(Series, Series)> {
    let gap = functions::absolute(&calculate(&Op::Minus, a, b)?)?;
    let (_, both) = unify(&[gap, literal(tolerance)], Purpose::Order)?;
    Ok((both[0].clone(), both[1].clone()))
}
