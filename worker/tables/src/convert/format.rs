//! Typed values to the text that parses back to them.

use std::fmt::Write;

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime};
use polars::prelude::*;

use super::{MICROS_A_DAY, value_at};
use crate::Result;

pub fn format(series: &Series) -> Result<StringChunked> {
    Ok(match series.dtype() {
        DataType::String => series.str()?.clone(),
        DataType::Int64 => each(series.i64()?.iter(), |out, int| out.push_str(itoa::Buffer::new().format(int))),
        DataType::Float64 => each(series.f64()?.iter(), |out, float| _ = write!(out, "{float:?}")),
        DataType::Decimal(_, scale) => {
            each(series.decimal()?.physical().iter(), |out, digits| decimal(out, digits, *scale))
        }
        _ => {
            let values = (0..series.len()).map(|row| Some(value_at(series, row)).filter(|value| !value.is_null()));
            each(values, |out, value| _ = write!(out, "{value}"))
        }
    })
}

fn each<T>(values: impl Iterator<Item = Option<T>>, write: impl Fn(&mut String, T)) -> StringChunked {
    let mut column = StringChunkedBuilder::new(PlSmallStr::EMPTY, values.size_hint().0);
    let mut text = String::new();
    for value in values {
        text.clear();
        column.append_option(value.map(|value| write(&mut text, value)).map(|()| &text));
    }
    column.finish()
}

pub(super) fn decimal(out: &mut String, digits: i128, scale: usize) {
    let mut buffer = itoa::Buffer::new();
    let unsigned = buffer.format(digits.unsigned_abs());
    let (whole, fraction) = unsigned.split_at(unsigned.len().saturating_sub(scale));
    out.push_str(if digits < 0 { "-" } else { "" });
    out.push_str(if whole.is_empty() { "0" } else { whole });
    if scale > 0 {
        out.push('.');
        out.extend(std::iter::repeat_n('0', scale - fraction.len()));
        out.push_str(fraction);
    }
}

pub fn time_of(micros: i64) -> DateTime {
    DateTime::constant(1970, 1, 1, 0, 0, 0, 0).saturating_add(SignedDuration::from_micros(micros))
}

pub fn date_of(days: i32) -> Date {
    time_of(i64::from(days).saturating_mul(MICROS_A_DAY)).date()
}
