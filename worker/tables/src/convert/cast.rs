//! Changes a series' kind. What does not fit becomes null; callers that must refuse it check.

use std::borrow::Cow;

use polars::prelude::*;

use super::{decimals, digits, format, micros, nulls, parse, parse_decimal, times};
use crate::Result;
use crate::error::bail;
use crate::kind::{Kind, MAX_DIGITS};

pub fn cast(series: &Series, to: Kind) -> Result<Series> {
    let from = Kind::of(series.dtype());
    let whole = |digits: Int128Chunked| digits.into_series().cast(&DataType::Int64);
    Ok(match (from, to) {
        _ if from == to => series.clone(),
        (Kind::Null, _) => nulls(to, series.len()),
        (_, Kind::Text | Kind::Unsettled) => format(series)?.into_series(),
        (Kind::Text, _) => parse(series.str()?.iter().map(|text| text.map(Cow::Borrowed)), to),
        (Kind::Int | Kind::Decimal(_), Kind::Decimal(scale)) => decimals(rescale(series, scale)?, scale),
        (Kind::Decimal(_), Kind::Int) => whole(rescale(series, 0)?)?,
        // By way of its shortest digits, so that 2.675 rounds as it is written.
        (Kind::Float, Kind::Decimal(scale)) => {
            decimals(series.f64()?.iter().map(|float| parse_decimal(&float?.to_string(), scale)).collect(), scale)
        }
        (Kind::Float, Kind::Int) => {
            series.f64()?.apply_values(f64::round_ties_even).into_series().cast(&DataType::Int64)?
        }
        (Kind::Int | Kind::Decimal(_), Kind::Float) | (Kind::Bool, Kind::Int) | (Kind::Int, Kind::Bool) => {
            series.cast(&to.dtype())?
        }
        _ if from.is_time() && to.is_time() => times(micros(series)?, to),
        _ => bail!("the type {} cannot become {}; convert it to text first", from.name(), to.name()),
    })
}

fn rescale(series: &Series, to: u8) -> Result<Int128Chunked> {
    let from = Kind::of(series.dtype()).scale();
    let unit = 10_i128.pow(from.abs_diff(to).into());
    let fits = |digits: &i128| digits.unsigned_abs() < 10_u128.pow(MAX_DIGITS as u32);
    let one =
        |digits: i128| if to >= from { digits.checked_mul(unit).filter(fits) } else { Some(round_exact(digits, unit)) };
    Ok(digits(series)?.iter().map(|digits| one(digits?)).collect())
}

/// `digits / unit`, with halves rounded away from zero.
pub fn round_exact(digits: i128, unit: i128) -> i128 {
    digits / unit + digits.signum() * i128::from((digits % unit).abs() >= unit - unit / 2)
}
