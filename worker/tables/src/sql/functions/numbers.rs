//! Functions on numbers. Ints and decimals stay exact wherever the result can be.

use polars::prelude::{ChunkApply, Float64Chunked, Float64Type};
use sqlparser::ast::BinaryOperator as Op;

use super::{Call, Definition};
use crate::convert::{self, round_exact};
use crate::error::bail;
use crate::kind::Kind;
use crate::sql::arithmetic::{calculate, exact, pairwise};
use crate::sql::typing::{as_number, literal};
use crate::{Column, Result};

const OUT_OF_RANGE: &str =
    "a value lies outside what this function is defined for; leave such rows out with CASE or NULLIF";
const MAX_PLACES: i64 = 18;

pub(super) const FUNCTIONS: &[Definition] = &[
    (&["abs"], 1, 1, |call| absolute(&call.arguments[0])),
    (&["sign"], 1, 1, |call| {
        let signs = floats(call, 0)?.apply_values(|number| if number == 0.0 { 0.0 } else { number.signum() });
        Ok(Column::computed(Column::computed(signs).as_kind(Kind::Int)?))
    }),
    (&["round", "trunc", "truncate"], 1, 2, round),
    (&["floor", "ceil", "ceiling"], 1, 1, round),
    (&["mod"], 2, 2, |call| calculate(&Op::Modulo, &call.arguments[0], &call.arguments[1])),
    (&["div"], 2, 2, |call| calculate(&Op::DuckIntegerDivide, &call.arguments[0], &call.arguments[1])),
    (&["pi"], 0, 0, |_| Ok(literal(&eddy_events::Value::Float(std::f64::consts::PI)))),
    (&["pow", "power"], 2, 2, |call| real(call, f64::powf)),
    (&["atan2"], 2, 2, |call| real(call, f64::atan2)),
    (&["log"], 1, 2, |call| {
        if call.arguments.len() == 1 {
            real(call, |x, _| x.log10())
        } else {
            real(call, |base, x| x.log10() / base.log10())
        }
    }),
    (&["log10"], 1, 1, |call| real(call, |x, _| x.log10())),
    (&["log2"], 1, 1, |call| real(call, |x, _| x.log2())),
    (&["ln"], 1, 1, |call| real(call, |x, _| x.ln())),
    (&["exp"], 1, 1, |call| real(call, |x, _| x.exp())),
    (&["sqrt"], 1, 1, |call| real(call, |x, _| x.sqrt())),
    (&["cbrt"], 1, 1, |call| real(call, |x, _| x.cbrt())),
    (&["sin"], 1, 1, |call| real(call, |x, _| x.sin())),
    (&["cos"], 1, 1, |call| real(call, |x, _| x.cos())),
    (&["tan"], 1, 1, |call| real(call, |x, _| x.tan())),
    (&["asin"], 1, 1, |call| real(call, |x, _| x.asin())),
    (&["acos"], 1, 1, |call| real(call, |x, _| x.acos())),
    (&["atan"], 1, 1, |call| real(call, |x, _| x.atan())),
    (&["radians"], 1, 1, |call| real(call, |x, _| x.to_radians())),
    (&["degrees"], 1, 1, |call| real(call, |x, _| x.to_degrees())),
];

fn floats(call: &Call, position: usize) -> Result<Float64Chunked> {
    Ok(as_number(&call.arguments[position])?.as_kind(Kind::Float)?.f64()?.clone())
}

fn real(call: &Call, work: fn(f64, f64) -> f64) -> Result<Column> {
    let (first, last) = (floats(call, 0)?, floats(call, call.arguments.len() - 1)?);
    let result = pairwise::<_, Float64Type>(&first, &last, |a, b| {
        Some(work(a, b)).filter(|result| result.is_finite()).ok_or(OUT_OF_RANGE)
    });
    Ok(Column::computed(result.map_err(|error| format!("{}: {error}", call.name.to_uppercase()))?))
}

pub(in crate::sql) fn absolute(number: &Column) -> Result<Column> {
    let number = as_number(number)?;
    match number.kind() {
        Kind::Null => Ok(number),
        Kind::Float => Ok(Column::computed(number.series()?.f64()?.apply_values(f64::abs))),
        kind => exact(convert::digits(&number.series()?)?.apply_values(i128::abs), kind),
    }
}

/// Halves go away from zero. A float rounded to places becomes a decimal, as money should be.
fn round(call: &Call) -> Result<Column> {
    let mut number = as_number(&call.arguments[0])?;
    call.constant(1)?;
    let Some(places) = call.ints(1, 0)?(0).filter(|_| number.kind() != Kind::Null) else {
        return Ok(Column::computed(convert::nulls(Kind::Null, call.rows)));
    };
    if places.abs() > MAX_PLACES {
        bail!("{} cannot round to {places} places; use from -{MAX_PLACES} to {MAX_PLACES}", call.name.to_uppercase());
    }
    if number.kind() == Kind::Float {
        // ROUND goes to 15 digits first, which drops the noise that division leaves in the last place.
        let series = number.series()?;
        let floats = series.f64()?;
        let clean = || floats.apply_values(|float| format!("{float:.14e}").parse().unwrap_or(float));
        let clean = match call.name {
            "round" if places > 0 => Column::computed(clean()),
            "floor" => Column::computed(series.f64()?.apply_values(f64::floor)),
            "ceil" | "ceiling" => Column::computed(series.f64()?.apply_values(f64::ceil)),
            _ => number.clone(),
        };
        let decimals = clean.as_kind(Kind::Decimal(MAX_PLACES as u8))?;
        if decimals.null_count() > series.null_count() {
            return Ok(number);
        }
        number = Column::computed(decimals);
    }
    let scale = i64::from(number.kind().scale());
    let kept = if number.kind() == Kind::Int { 0 } else { places.max(0) };
    let (unit, refill) =
        (10_i128.pow((scale - places).clamp(0, 38) as u32), 10_i128.pow((kept - places.min(scale)) as u32));
    let digits = convert::digits(&number.series()?)?.apply_values(|digits| {
        let whole = match call.name {
            "round" => round_exact(digits, unit),
            "floor" => digits.div_euclid(unit),
            "ceil" | "ceiling" => -(-digits).div_euclid(unit),
            _ => digits / unit,
        };
        whole.saturating_mul(refill)
    });
    exact(digits, if number.kind() == Kind::Int { Kind::Int } else { Kind::Decimal(kept as u8) })
}
