//! The types that columns compute in.

use eddy_events::BaseType;
use polars::prelude::{DataType, TimeUnit, TimeZone};
use serde::{Deserialize, Serialize};

pub const MAX_DIGITS: usize = 38;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// No value has shown the type yet.
    Null,
    Bool,
    Int,
    /// With this many digits after the point.
    Decimal(u8),
    Float,
    Text,
    /// Text that is a date or a number in more than one way, as `03/04/2026` is.
    Unsettled,
    Date,
    DateTime,
    Instant,
    Binary,
    /// JSON from a database, or a Parquet type such as a list, that passes through but is not computed with.
    Other,
}

impl Kind {
    pub fn of(dtype: &DataType) -> Self {
        match dtype {
            DataType::Null => Self::Null,
            DataType::Boolean => Self::Bool,
            DataType::UInt64 | DataType::Int128 => Self::Decimal(0),
            DataType::Decimal(_, scale) => Self::Decimal(*scale as u8),
            DataType::String | DataType::Categorical(..) | DataType::Enum(..) => Self::Text,
            DataType::Date => Self::Date,
            DataType::Datetime(_, None) => Self::DateTime,
            DataType::Datetime(..) => Self::Instant,
            DataType::Binary => Self::Binary,
            whole if whole.is_integer() => Self::Int,
            float if float.is_float() => Self::Float,
            _ => Self::Other,
        }
    }

    pub fn declared(base: BaseType) -> Self {
        match base {
            BaseType::String | BaseType::Path | BaseType::Json => Self::Text,
            BaseType::Int => Self::Int,
            BaseType::Float => Self::Float,
            BaseType::Decimal => Self::Decimal(0),
            BaseType::Bool => Self::Bool,
            BaseType::Date => Self::Date,
            BaseType::DateTime => Self::DateTime,
            BaseType::Binary => Self::Binary,
        }
    }

    pub fn dtype(self) -> DataType {
        match self {
            Self::Null => DataType::Null,
            Self::Bool => DataType::Boolean,
            Self::Int => DataType::Int64,
            Self::Decimal(scale) => DataType::Decimal(MAX_DIGITS, scale.into()),
            Self::Float => DataType::Float64,
            Self::Text | Self::Unsettled | Self::Other => DataType::String,
            Self::Date => DataType::Date,
            Self::DateTime => DataType::Datetime(TimeUnit::Microseconds, None),
            Self::Instant => DataType::Datetime(TimeUnit::Microseconds, Some(TimeZone::UTC)),
            Self::Binary => DataType::Binary,
        }
    }

    /// The name that users declare it by.
    pub fn name(self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool => "bool",
            Self::Int => "int",
            Self::Decimal(_) => "decimal",
            Self::Float => "float",
            Self::Text | Self::Unsettled => "string",
            Self::Date => "date",
            Self::DateTime | Self::Instant => "datetime",
            Self::Binary => "binary",
            Self::Other => "json",
        }
    }

    pub fn is_text(self) -> bool {
        matches!(self, Self::Text | Self::Unsettled)
    }

    pub fn is_number(self) -> bool {
        matches!(self, Self::Int | Self::Decimal(_) | Self::Float)
    }

    pub fn is_time(self) -> bool {
        matches!(self, Self::Date | Self::DateTime | Self::Instant)
    }

    pub fn scale(self) -> u8 {
        if let Self::Decimal(scale) = self { scale } else { 0 }
    }

    /// The kind that holds the values of both, if they are of one family.
    pub fn widen(self, other: Self) -> Option<Self> {
        Some(match (self, other) {
            _ if self == other => self,
            (Self::Null, kind) | (kind, Self::Null) => kind,
            (Self::Float, kind) | (kind, Self::Float) if kind.is_number() => Self::Float,
            (Self::Instant, kind) | (kind, Self::Instant) if kind.is_time() => Self::Instant,
            _ if self.is_number() && other.is_number() => Self::Decimal(self.scale().max(other.scale())),
            _ if self.is_time() && other.is_time() => Self::DateTime,
            _ if self.is_text() && other.is_text() => Self::Text,
            _ => return None,
        })
    }
}
