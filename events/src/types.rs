//! The declared types, and what fits each.

use std::fmt;
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use jiff::civil::Time;
use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;
use serde::{Deserialize, Serialize};

use crate::{Value, parse_json, suggest};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BaseType {
    String,
    Int,
    Float,
    Decimal,
    Bool,
    Date,
    DateTime,
    Binary,
    Path,
    Json,
}

/// Each type's name, and how an error describes a value of it.
const TYPES: [(BaseType, &str, &str); 10] = [
    (BaseType::String, "string", "text"),
    (BaseType::Int, "int", "a whole number"),
    (BaseType::Float, "float", "a number"),
    (BaseType::Decimal, "decimal", "a decimal number such as 10.50"),
    (BaseType::Bool, "bool", "true or false"),
    (BaseType::Date, "date", "a date such as 2027-01-31"),
    (BaseType::DateTime, "datetime", "a time such as 2027-01-31T09:30:00Z"),
    (BaseType::Binary, "binary", "binary data, as base64"),
    (BaseType::Path, "path", "a path"),
    (BaseType::Json, "json", "JSON"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Type {
    pub base: BaseType,
    pub nullable: bool,
}

/// How far a value may be converted to fit a type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Coercion {
    /// For JSON from outside: text stands only for what JSON cannot say, such as a date.
    Strict,
    /// For templates and YAML: `"5"` is also an int, and `5` also a string.
    Lenient,
}

impl BaseType {
    pub fn name(self) -> &'static str {
        TYPES[self as usize].1
    }

    pub fn expected(self) -> &'static str {
        TYPES[self as usize].2
    }

    fn read_text(self, text: &str, lenient: bool) -> Option<Value> {
        Some(match self {
            Self::String | Self::Json => text.into(),
            Self::Path => Value::Path(text.into()),
            Self::Decimal => Value::Decimal(Decimal::from_str_exact(text).ok()?),
            Self::Date if text.len() == 10 => Value::Date(text.parse().ok()?),
            Self::DateTime => Value::parse_time(text)?,
            Self::Binary => Value::Binary(BASE64.decode(text).ok()?),
            Self::Int if lenient => Value::Int(text.parse().ok()?),
            Self::Float if lenient => Value::Float(text.parse().ok().filter(|f: &f64| f.is_finite())?),
            Self::Bool if lenient => Value::Bool(text.to_ascii_lowercase().parse().ok()?),
            _ => return None,
        })
    }

    fn convert(self, value: &Value, lenient: bool) -> Option<Value> {
        Some(match (self, value) {
            (Self::Json, _)
            | (Self::Bool, Value::Bool(_))
            | (Self::Int, Value::Int(_))
            | (Self::Date, Value::Date(_))
            | (Self::DateTime, Value::DateTime(_) | Value::Instant(_))
            | (Self::Binary, Value::Binary(_)) => value.clone(),
            (_, Value::Text(text) | Value::Path(text)) => self.read_text(text, lenient)?,
            (_, Value::List(_) | Value::Map(_) | Value::Binary(_)) => return None,
            (Self::String, _) if lenient => value.to_string().into(),
            (Self::Path, _) if lenient => Value::Path(value.to_string()),
            (Self::Float, _) => Value::Float(value.as_float()?),
            (Self::Decimal | Self::Int, Value::Float(float)) => {
                self.convert(&Value::Decimal(float.to_string().parse().ok()?), lenient)?
            }
            (Self::Decimal, _) => Value::Decimal(value.as_decimal()?),
            (Self::Int, Value::Decimal(exact)) if exact.is_integer() => Value::Int(exact.to_i64()?),
            (Self::DateTime, Value::Date(date)) => Value::DateTime((*date).into()),
            (Self::Date, Value::DateTime(time)) if time.time() == Time::midnight() => Value::Date(time.date()),
            _ => return None,
        })
    }
}

impl Type {
    /// The value as this type, or what is wrong with it, worded to follow a name.
    pub fn coerce(self, value: &Value, coercion: Coercion) -> Result<Value, String> {
        if value.is_null() {
            return match self.nullable || self.base == BaseType::Json {
                true => Ok(Value::Null),
                false => Err(format!("is null; give a value, or declare it as `{self} | null`")),
            };
        }
        (self.base.convert(value, coercion == Coercion::Lenient))
            .ok_or_else(|| format!("must be {}, not {}", self.base.expected(), value.describe()))
    }

    /// Reads what a user typed: `null` is null where that is allowed, and `json` is parsed.
    pub fn parse_value(self, text: &str) -> Result<Value, String> {
        match self.base {
            _ if self.nullable && text == "null" => Ok(Value::Null),
            BaseType::Json => parse_json(text.as_bytes()).map_err(|e| format!("must be JSON: {e}")),
            _ => self.coerce(&text.into(), Coercion::Lenient),
        }
    }
}

impl FromStr for Type {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts: Vec<&str> = text.split('|').map(str::trim).collect();
        let (name, nullable) = match parts[..] {
            [name] => (name, false),
            [name, "null"] | ["null", name] => (name, true),
            _ => return Err(format!("`{text}` is not a type; write one type, or `TYPE | null`")),
        };
        match TYPES.iter().find(|known| known.1 == name) {
            Some(known) => Ok(Self { base: known.0, nullable }),
            None => Err(format!("unknown type `{name}`; {}", suggest(name, TYPES.map(|t| t.1)))),
        }
    }
}

impl schemars::JsonSchema for Type {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Type".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        let names = TYPES.iter().flat_map(|known| [known.1.to_owned(), format!("{} | null", known.1)]);
        schemars::json_schema!({ "type": "string", "format": "type", "examples": Vec::from_iter(names) })
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}", self.base.name(), if self.nullable { " | null" } else { "" })
    }
}

impl TryFrom<String> for Type {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Type> for String {
    fn from(declared: Type) -> Self {
        declared.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn coerce(declared: &str, json: &str, coercion: Coercion) -> Result<String, String> {
        let value = parse_json(json.as_bytes()).unwrap();
        Ok(declared.parse::<Type>()?.coerce(&value, coercion)?.describe())
    }

    #[test]
    fn outside_json_must_have_the_declared_type() {
        let strict = |declared, json| coerce(declared, json, Coercion::Strict);
        assert_eq!(strict("decimal", "10.10").unwrap(), "the number 10.10");
        assert_eq!(strict("date", r#""2027-01-31""#).unwrap(), "the date 2027-01-31");
        assert_eq!(strict("int | null", "null").unwrap(), "null");
        assert_eq!(strict("int", r#""5""#).unwrap_err(), r#"must be a whole number, not the text "5""#);
        assert!(strict("string", "5").is_err());
        assert!(strict("string", "null").unwrap_err().contains("string | null"));
    }

    #[test]
    fn no_conversion_drops_part_of_a_value() {
        let lenient = |declared, json| coerce(declared, json, Coercion::Lenient);
        assert_eq!(lenient("int", "2.0").unwrap(), "the number 2");
        assert!(lenient("int", "2.5").is_err());
        assert!(lenient("int", "12345678901234567890").is_err());
        assert!(lenient("date", r#""2027-01-31T09:30:00""#).is_err());
    }
}
