//! Cells as the values that templates and payloads hold, and back.

use std::borrow::Cow;

use eddy_events::{Record, Value};
use polars::prelude::*;

use super::{date_of, format, parse, time_of};
use crate::kind::Kind;

pub fn value_at(series: &Series, row: usize) -> Value {
    series.get(row).map_or(Value::Null, value_of)
}

fn value_of(cell: AnyValue) -> Value {
    let exact = |digits: String| {
        Value::plain_number(&digits).or_else(|| digits.parse().ok().map(Value::Decimal)).unwrap_or(Value::Text(digits))
    };
    match cell.into_static() {
        AnyValue::Null => Value::Null,
        AnyValue::Boolean(value) => Value::Bool(value),
        AnyValue::Int64(value) => Value::Int(value),
        AnyValue::Float64(value) => Value::Float(value),
        AnyValue::Float32(value) => Value::Float(value.to_string().parse().unwrap_or(f64::NAN)),
        AnyValue::Decimal(digits, _, scale) => {
            let mut text = String::new();
            format::decimal(&mut text, digits, scale);
            exact(text)
        }
        AnyValue::Date(days) => Value::Date(date_of(days)),
        AnyValue::DatetimeOwned(ticks, unit, zone) => {
            let time = match unit {
                TimeUnit::Nanoseconds => time_of(0).saturating_add(jiff::SignedDuration::from_nanos(ticks)),
                TimeUnit::Microseconds => time_of(ticks),
                TimeUnit::Milliseconds => time_of(ticks.saturating_mul(1000)),
            };
            let instant = zone.and_then(|_| jiff::tz::Offset::UTC.to_timestamp(time).ok());
            instant.map_or(Value::DateTime(time), Value::Instant)
        }
        AnyValue::BinaryOwned(bytes) => Value::Binary(bytes),
        AnyValue::List(items) | AnyValue::Array(items, _) => {
            Value::List((0..items.len()).map(|at| value_at(&items, at)).collect())
        }
        AnyValue::StructOwned(parts) => {
            let (values, fields) = *parts;
            fields
                .iter()
                .map(|field| field.name().to_string())
                .zip(values.into_iter().map(value_of))
                .collect::<Record>()
                .into()
        }
        whole if whole.is_integer() => exact(whole.to_string()),
        other => other.str_value().into_owned().into(),
    }
}

pub fn kind_of(value: &Value) -> Kind {
    match value {
        Value::Null => Kind::Null,
        Value::Bool(_) => Kind::Bool,
        Value::Int(_) => Kind::Int,
        Value::Float(_) => Kind::Float,
        Value::Decimal(decimal) => Kind::Decimal(decimal.scale() as u8),
        Value::Date(_) => Kind::Date,
        Value::DateTime(_) => Kind::DateTime,
        Value::Instant(_) => Kind::Instant,
        Value::Binary(_) => Kind::Binary,
        Value::Text(_) | Value::Path(_) | Value::List(_) | Value::Map(_) => Kind::Text,
    }
}

/// Values of unlike types become text.
pub fn series_of(values: &[Value]) -> Series {
    let kind = values.iter().try_fold(Kind::Null, |kind, value| kind.widen(kind_of(value))).unwrap_or(Kind::Text);
    let texts = values.iter().map(|value| match value.as_str() {
        Some(text) => Some(Cow::Borrowed(text)),
        None => (!value.is_null()).then(|| value.to_string().into()),
    });
    parse(texts, kind)
}
