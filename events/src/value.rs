//! The one value type of parameters, payloads and cells.

use std::cmp::Ordering;
use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use indexmap::IndexMap;
use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;
use serde::{Deserialize, Serialize};

pub type Record = IndexMap<String, Value>;

/// The derived form is the stored one, which keeps every type. JSON's is in `json.rs`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Decimal(Decimal),
    Text(String),
    Date(Date),
    /// A wall-clock time with no zone.
    DateTime(DateTime),
    Instant(Timestamp),
    Binary(Vec<u8>),
    /// Text that may hold path separators.
    Path(String),
    List(Vec<Value>),
    Map(Box<Record>),
}

impl Value {
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Text(text) | Self::Path(text) => Some(text),
            _ => None,
        }
    }

    /// The value as an exact number, unless it is a float or no number at all.
    pub fn as_decimal(&self) -> Option<Decimal> {
        match self {
            Self::Int(int) => Some(Decimal::from(*int)),
            Self::Decimal(decimal) => Some(*decimal),
            _ => None,
        }
    }

    pub fn as_float(&self) -> Option<f64> {
        match self {
            Self::Float(float) => Some(*float),
            other => other.as_decimal()?.to_f64(),
        }
    }

    /// A number, where writing it again gives the same text: `10.10` is one, and `007` is not.
    pub fn plain_number(text: &str) -> Option<Self> {
        let number = match text.contains('.') {
            true => Self::Decimal(Decimal::from_str_exact(text).ok()?),
            false => Self::Int(text.parse().ok()?),
        };
        (number.to_string() == text).then_some(number)
    }

    /// Orders values of one family: numbers, texts, or points in time (which ISO text can name).
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        if let (Some(a), Some(b)) = (self.as_decimal(), other.as_decimal()) {
            return Some(a.cmp(&b));
        }
        if let (Some(a), Some(b)) = (self.as_float(), other.as_float()) {
            return a.partial_cmp(&b);
        }
        if let (Some(a), Some(b)) = (self.as_str(), other.as_str()) {
            return Some(a.cmp(b));
        }
        Some(self.as_utc()?.cmp(&other.as_utc()?))
    }

    /// A date, a time or its ISO text as a clock reading; an instant reads as UTC.
    pub fn as_utc(&self) -> Option<DateTime> {
        match self {
            Self::Date(date) => Some((*date).into()),
            Self::DateTime(time) => Some(*time),
            Self::Instant(instant) => Some(jiff::tz::Offset::UTC.to_datetime(*instant)),
            Self::Text(text) => Self::parse_time(text)?.as_utc(),
            _ => None,
        }
    }

    /// Reads ISO 8601 text: an instant where it has an offset, a wall-clock time otherwise.
    pub fn parse_time(text: &str) -> Option<Self> {
        text.parse().map(Self::Instant).or_else(|_| text.parse().map(Self::DateTime)).ok()
    }

    /// The value cut short, for a message.
    pub fn brief(&self) -> String {
        let text = if self.is_null() { "null".into() } else { self.to_string() };
        match text.char_indices().nth(60) {
            Some((end, _)) => format!("{}…", &text[..end]),
            None => text,
        }
    }

    /// The value and its kind, for an error message.
    pub fn describe(&self) -> String {
        let short = self.brief();
        match self {
            Self::Null | Self::Bool(_) => short,
            Self::Int(_) | Self::Float(_) | Self::Decimal(_) => format!("the number {short}"),
            Self::Text(_) | Self::Path(_) => format!("the text {short:?}"),
            Self::Date(_) => format!("the date {short}"),
            Self::DateTime(_) | Self::Instant(_) => format!("the time {short}"),
            Self::Binary(_) => "binary data".into(),
            Self::List(_) => "a list".into(),
            Self::Map(_) => "a map".into(),
        }
    }

    /// How many lists and maps deep the value goes.
    pub fn nesting(&self) -> usize {
        match self {
            Self::List(items) => 1 + items.iter().map(Self::nesting).max().unwrap_or(0),
            Self::Map(fields) => 1 + fields.values().map(Self::nesting).max().unwrap_or(0),
            _ => 0,
        }
    }
}

/// The value as it reads in running text. Null is empty.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Null => Ok(()),
            Self::Bool(value) => value.fmt(f),
            Self::Int(value) => value.fmt(f),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::Decimal(value) => value.fmt(f),
            Self::Text(value) | Self::Path(value) => value.fmt(f),
            Self::Date(value) => value.fmt(f),
            Self::DateTime(value) => write!(f, "{} {}", value.date(), value.time()),
            Self::Instant(value) => value.fmt(f),
            Self::Binary(value) => BASE64.encode(value).fmt(f),
            Self::List(_) | Self::Map(_) => serde_json::to_string(self).map_err(|_| fmt::Error)?.fmt(f),
        }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<Record> for Value {
    fn from(record: Record) -> Self {
        Self::Map(Box::new(record))
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
