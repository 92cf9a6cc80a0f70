//! Values as JSON. Numbers keep their digits both ways: `10.10` never passes through a float.

use indexmap::IndexMap;
use rust_decimal::Decimal;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use serde_json::value::RawValue;

use crate::{Record, Value};

/// The deepest that lists and maps may nest in a value.
pub const MAX_NESTING: usize = 64;

/// Reads one JSON document.
pub fn parse_json(bytes: &[u8]) -> Result<Value, serde_json::Error> {
    serde_json::from_slice(bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes))
}

fn from_raw(raw: &RawValue, depth: usize) -> Result<Value, serde_json::Error> {
    let text = raw.get();
    Ok(match text.as_bytes()[0] {
        b'[' | b'{' if depth == MAX_NESTING => {
            return Err(de::Error::custom(format!("it nests more than {MAX_NESTING} levels deep")));
        }
        b'[' => {
            let items: Vec<&RawValue> = serde_json::from_str(text)?;
            let items = items.into_iter().map(|item| from_raw(item, depth + 1));
            Value::List(items.collect::<Result<_, _>>()?)
        }
        b'{' => {
            let fields: IndexMap<String, &RawValue> = serde_json::from_str(text)?;
            let fields = fields.into_iter().map(|(key, raw)| Ok((key, from_raw(raw, depth + 1)?)));
            fields.collect::<Result<Record, serde_json::Error>>()?.into()
        }
        b'"' => Value::Text(serde_json::from_str(text)?),
        b'n' => Value::Null,
        b't' => Value::Bool(true),
        b'f' => Value::Bool(false),
        _ => number(text)?,
    })
}

fn number(text: &str) -> Result<Value, serde_json::Error> {
    if let Ok(int) = text.parse() {
        return Ok(Value::Int(int));
    }
    if let Ok(decimal) = Decimal::from_str_exact(text) {
        return Ok(Value::Decimal(decimal));
    }
    match text.contains(['.', 'e', 'E']) {
        true => serde_json::from_str(text).map(Value::Float),
        // A whole number this long is an id, which a float would change.
        false => Ok(text.into()),
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if !serializer.is_human_readable() {
            return Value::serialize(self, serializer);
        }
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(value) => serializer.serialize_bool(*value),
            Self::Int(value) => serializer.serialize_i64(*value),
            Self::Float(value) if value.is_finite() => serializer.serialize_f64(*value),
            Self::Decimal(value) => {
                let digits = RawValue::from_string(value.to_string());
                digits.map_err(ser::Error::custom)?.serialize(serializer)
            }
            Self::Text(value) | Self::Path(value) => serializer.serialize_str(value),
            Self::DateTime(value) => serializer.collect_str(value),
            Self::List(items) => serializer.collect_seq(items),
            Self::Map(fields) => serializer.collect_map(fields.iter()),
            other => serializer.collect_str(other),
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if !deserializer.is_human_readable() {
            return Value::deserialize(deserializer);
        }
        from_raw(&Box::<RawValue>::deserialize(deserializer)?, 0).map_err(de::Error::custom)
    }
}

impl schemars::JsonSchema for Value {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Value".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({ "description": "Any JSON value." })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn numbers_keep_their_digits() {
        let text = r#"{"price":10.10,"id":12345678901234567890,"list":[1,-0.50,null,"x"]}"#;
        assert_eq!(parse_json(text.as_bytes()).unwrap().to_string(), text);
    }

    #[test]
    fn deep_nesting_is_refused() {
        let nested = |depth: usize| "[".repeat(depth) + &"]".repeat(depth);
        assert_eq!(parse_json(nested(MAX_NESTING).as_bytes()).unwrap().nesting(), MAX_NESTING);
        let error = parse_json(nested(100_000).as_bytes()).unwrap_err();
        assert!(error.to_string().contains("nests more than 64"), "{error}");
    }

    fn any_value() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![
            Just(Value::Null),
            any::<i64>().prop_map(Value::Int),
            (-1e300..1e300).prop_map(Value::Float),
            (any::<i64>(), 0..20u32).prop_map(|(n, scale)| Value::Decimal(Decimal::new(n, scale))),
            ".*".prop_map(Value::Text),
            ".*".prop_map(Value::Path),
            any::<Vec<u8>>().prop_map(Value::Binary),
            (1..9999i16).prop_map(|year| Value::Date(jiff::civil::date(year, 2, 28))),
        ];
        leaf.prop_recursive(3, 20, 4, |inner| prop::collection::vec(inner, 0..4).prop_map(Value::List))
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_stored_form_keeps_every_type(value in any_value()) {
            let back: Value = rmp_serde::from_slice(&rmp_serde::to_vec(&value).unwrap()).unwrap();
            prop_assert_eq!(back.to_string(), value.to_string());
            prop_assert_eq!(back, value);
        }
    }
}
