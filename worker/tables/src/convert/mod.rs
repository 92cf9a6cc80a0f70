//! Conversions between text, values and typed series.

mod cast;
mod format;
mod parse;
mod values;

pub use cast::{cast, round_exact};
pub use format::{date_of, format, time_of};
pub use parse::{micros_of, parse, parse_date, parse_decimal, parse_int};
pub use values::{kind_of, series_of, value_at};

use polars::prelude::*;

use crate::kind::{Kind, MAX_DIGITS};

pub const MICROS_A_DAY: i64 = 86_400_000_000;

pub fn decimals(digits: Int128Chunked, scale: u8) -> Series {
    digits.into_decimal_unchecked(MAX_DIGITS, scale.into()).into_series()
}

/// Microseconds since 1970 as a series of `kind`.
pub fn times(micros: Int64Chunked, kind: Kind) -> Series {
    match kind {
        Kind::Date => {
            let days = micros.iter().map(|micros| Some(micros?.div_euclid(MICROS_A_DAY) as i32));
            days.collect::<Int32Chunked>().into_date().into_series()
        }
        _ => {
            micros.into_datetime(TimeUnit::Microseconds, (kind == Kind::Instant).then_some(TimeZone::UTC)).into_series()
        }
    }
}

/// Dates or times as microseconds since 1970.
pub fn micros(series: &Series) -> crate::Result<Int64Chunked> {
    let physical = series.to_physical_repr().cast(&DataType::Int64)?.i64()?.clone();
    Ok(if series.dtype() == &DataType::Date { physical * MICROS_A_DAY } else { physical })
}

/// Ints or decimals as whole numbers of their smallest unit.
pub fn digits(series: &Series) -> crate::Result<Int128Chunked> {
    Ok(series.to_physical_repr().cast(&DataType::Int128)?.i128()?.clone())
}

pub fn nulls(kind: Kind, rows: usize) -> Series {
    Series::full_null(PlSmallStr::EMPTY, rows, &kind.dtype())
}
