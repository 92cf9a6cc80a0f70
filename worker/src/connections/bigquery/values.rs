//! Values as BigQuery's named parameters, and its rows as cells.

use eddy_events::{Record, Value, parse_json};
use eddy_tables::{Builder, Kind};
use jiff::Timestamp;
use serde_json::{Value as Json, json};

use crate::connections::database::kind_of;

fn type_of(value: &Value) -> Json {
    let name = match value {
        Value::Bool(_) => "BOOL",
        Value::Int(_) => "INT64",
        Value::Float(_) => "FLOAT64",
        Value::Decimal(decimal) if decimal.scale() > 9 => "BIGNUMERIC",
        Value::Decimal(_) => "NUMERIC",
        Value::Date(_) => "DATE",
        Value::DateTime(_) => "DATETIME",
        Value::Instant(_) => "TIMESTAMP",
        Value::Binary(_) => "BYTES",
        Value::Map(_) => "JSON",
        Value::List(items) => {
            let widest = items
                .iter()
                .filter(|item| !item.is_null())
                .max_by_key(|item| matches!(item, Value::Decimal(_) | Value::Float(_)));
            return json!({ "type": "ARRAY", "arrayType": type_of(widest.unwrap_or(&Value::Null)) });
        }
        Value::Null | Value::Text(_) | Value::Path(_) => "STRING",
    };
    json!({ "type": name })
}

fn value_of(value: &Value) -> Json {
    match value {
        Value::Null => json!({ "value": null }),
        Value::List(items) => json!({ "arrayValues": Vec::from_iter(items.iter().map(value_of)) }),
        Value::Instant(time) => json!({ "value": time.strftime("%F %T%.6f+00:00").to_string() }),
        Value::DateTime(time) => json!({ "value": time.strftime("%F %T%.6f").to_string() }),
        other => json!({ "value": other.to_string() }),
    }
}

pub fn parameter(name: &str, value: &Value) -> Json {
    json!({ "name": name, "parameterType": type_of(value), "parameterValue": value_of(value) })
}

fn list(json: &Json) -> &[Json] {
    json.as_array().map_or(&[], Vec::as_slice)
}

pub fn type_name(field: &Json) -> &str {
    if field["mode"] == "REPEATED" { "ARRAY" } else { field["type"].as_str().unwrap_or_default() }
}

fn kind(declared: &str) -> Kind {
    if declared == "TIMESTAMP" { Kind::Instant } else { kind_of(declared).unwrap_or(Kind::Text) }
}

pub fn builder(fields: &Json) -> Builder {
    Builder::new(list(fields).iter().map(|field| (field["name"].as_str().unwrap_or_default(), kind(type_name(field)))))
}

/// Every scalar arrives as text, and a timestamp as microseconds, or else as seconds with a fraction.
fn cell(field: &Json, raw: &Json) -> Value {
    let text = match raw {
        Json::Null => return Value::Null,
        Json::Array(items) => return Value::List(items.iter().map(|item| cell(field, &item["v"])).collect()),
        Json::Object(_) => {
            let members = list(&field["fields"]).iter().zip(list(&raw["f"]));
            return Record::from_iter(
                members.map(|(field, raw)| (field["name"].as_str().unwrap_or_default().into(), cell(field, &raw["v"]))),
            )
            .into();
        }
        Json::String(text) => text.clone(),
        other => other.to_string(),
    };
    let micros = || text.parse().ok().or_else(|| Some((text.parse::<f64>().ok()? * 1e6).round() as i64));
    let typed = match kind(field["type"].as_str().unwrap_or_default()) {
        Kind::Int | Kind::Decimal(_) => Value::plain_number(&text),
        Kind::Float => text.parse().ok().map(Value::Float),
        Kind::Bool => text.to_lowercase().parse().ok().map(Value::Bool),
        Kind::Instant => micros().and_then(|micros| Timestamp::from_microsecond(micros).ok()).map(Value::Instant),
        Kind::DateTime => Value::parse_time(&text),
        Kind::Other => parse_json(text.as_bytes()).ok(),
        _ => None,
    };
    typed.unwrap_or(Value::Text(text))
}

pub fn push_rows(table: &mut Builder, fields: &Json, rows: &Json) {
    for row in list(rows) {
        for (at, field) in list(fields).iter().enumerate() {
            let raw = &row["f"][at]["v"];
            match (kind(type_name(field)), raw.as_str()) {
                (kind @ (Kind::Decimal(_) | Kind::Date | Kind::Binary | Kind::Text | Kind::Other), Some(text)) => {
                    table.push(kind, text)
                }
                _ => table.push_value(&cell(field, raw)),
            }
        }
    }
}
