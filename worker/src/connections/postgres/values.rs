//! Values to PostgreSQL as text, and cells from it in its binary forms.

use std::fmt::Write;

use bytes::BytesMut;
use eddy_events::Value;
use eddy_tables::{Builder, Kind};
use jiff::SignedDuration;
use jiff::civil::DateTime;
use tokio_postgres::types::{self, Format, FromSql, IsNull, ToSql, Type};

type Error = Box<dyn std::error::Error + Sync + Send>;

const EPOCH: DateTime = DateTime::constant(2000, 1, 1, 0, 0, 0, 0);

/// The type that a literal would have. Text takes the type that its place asks for.
pub fn type_of(value: &Value) -> Type {
    match value {
        Value::Bool(_) => Type::BOOL,
        Value::Int(int) if i32::try_from(*int).is_ok() => Type::INT4,
        Value::Int(_) => Type::INT8,
        Value::Float(_) => Type::FLOAT8,
        Value::Decimal(_) => Type::NUMERIC,
        Value::Date(_) => Type::DATE,
        Value::DateTime(_) => Type::TIMESTAMP,
        Value::Instant(_) => Type::TIMESTAMPTZ,
        Value::Binary(_) => Type::BYTEA,
        _ => Type::UNKNOWN,
    }
}

#[derive(Debug)]
pub struct Parameter<'a>(pub &'a Value);

pub fn text_of(value: &Value, is_array: bool) -> String {
    match value {
        Value::Binary(bytes) => bytes.iter().fold("\\x".to_owned(), |text, byte| text + &format!("{byte:02x}")),
        Value::List(items) if is_array => {
            let item = |item: &Value| match item {
                Value::Null => "NULL".into(),
                Value::List(_) => text_of(item, true),
                _ => format!("\"{}\"", text_of(item, false).replace('\\', "\\\\").replace('"', "\\\"")),
            };
            format!("{{{}}}", Vec::from_iter(items.iter().map(item)).join(","))
        }
        other => other.to_string(),
    }
}

impl ToSql for Parameter<'_> {
    fn to_sql(&self, wanted: &Type, out: &mut BytesMut) -> Result<IsNull, Error> {
        out.extend_from_slice(text_of(self.0, matches!(wanted.kind(), types::Kind::Array(_))).as_bytes());
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    fn encode_format(&self, _: &Type) -> Format {
        Format::Text
    }

    types::to_sql_checked!();
}

pub struct Raw<'a>(pub &'a [u8]);

impl<'a> FromSql<'a> for Raw<'a> {
    fn from_sql(_: &Type, raw: &'a [u8]) -> Result<Self, Error> {
        Ok(Self(raw))
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}

/// The kind of a type that is read as it is, or else SQL that turns `{}` into one.
pub fn kind_of(own: &Type) -> Result<Kind, &'static str> {
    Ok(match *own {
        Type::BOOL => Kind::Bool,
        Type::INT2 | Type::INT4 | Type::INT8 => Kind::Int,
        Type::FLOAT4 | Type::FLOAT8 => Kind::Float,
        Type::NUMERIC => Kind::Decimal(0),
        Type::DATE => Kind::Date,
        Type::TIMESTAMP => Kind::DateTime,
        Type::TIMESTAMPTZ => Kind::Instant,
        Type::BYTEA => Kind::Binary,
        Type::JSON | Type::JSONB => Kind::Other,
        Type::TEXT | Type::VARCHAR | Type::BPCHAR | Type::NAME | Type::UNKNOWN | Type::UUID | Type::VOID => Kind::Text,
        Type::MONEY => return Err("{}::numeric"),
        _ => match own.kind() {
            types::Kind::Enum(_) => Kind::Text,
            types::Kind::Array(_) | types::Kind::Composite(_) => return Err("to_json({})"),
            _ => return Err("{}::text"),
        },
    })
}

/// `text` is scratch space.
#[inline]
pub fn push(table: &mut Builder, kind: Kind, own: &Type, raw: &[u8], text: &mut String) -> Result<(), Error> {
    let signed = || raw.iter().fold(-i64::from(raw.first() >= Some(&0x80)), |sum, byte| sum << 8 | i64::from(*byte));
    text.clear();
    match (kind, raw.len()) {
        (Kind::Text, 16) if *own == Type::UUID => write!(text, "{}", uuid::Uuid::from_slice(raw)?)?,
        (Kind::Text | Kind::Other, _) => {
            table.push(
                kind,
                std::str::from_utf8(raw.strip_prefix(b"\x01").filter(|_| *own == Type::JSONB).unwrap_or(raw))?,
            );
            return Ok(());
        }
        (Kind::Int, _) => text.push_str(itoa::Buffer::new().format(signed())),
        (Kind::Bool, _) => text.push_str(if raw == [0] { "false" } else { "true" }),
        (Kind::Float, 4) => write!(text, "{:?}", f32::from_be_bytes(raw.try_into()?))?,
        (Kind::Float, _) => write!(text, "{:?}", f64::from_be_bytes(raw.try_into()?))?,
        (Kind::Decimal(_), _) => numeric(raw, text)?,
        (Kind::Binary, _) => write!(text, "{}", Value::Binary(raw.into()))?,
        _ if matches!(raw, [0x7f, 0xff, 0xff, 0xff, ..]) => text.push_str("infinity"),
        _ if matches!(raw, [0x80, 0, 0, 0, ..]) => text.push_str("-infinity"),
        (Kind::Date, _) => write!(text, "{}", EPOCH.date().checked_add(SignedDuration::from_hours(24 * signed()))?)?,
        _ => {
            let time = EPOCH.checked_add(SignedDuration::from_micros(signed()))?;
            if kind == Kind::Instant {
                write!(text, "{time}Z")?
            } else {
                write!(text, "{} {}", time.date(), time.time())?
            }
        }
    }
    table.push(kind, text);
    Ok(())
}

/// The form is: how many groups of four digits, the first one's power of 10,000, the sign, the places, the groups.
fn numeric(raw: &[u8], text: &mut String) -> Result<(), Error> {
    let [_, weight, sign, places, groups @ ..] = raw.as_chunks::<2>().0 else {
        return Err("a number is cut short".into());
    };
    let (weight, places) = (i32::from(i16::from_be_bytes(*weight)), usize::from(u16::from_be_bytes(*places)));
    let group =
        |at: i32| usize::try_from(at).ok().and_then(|at| groups.get(at)).map_or(0, |group| u16::from_be_bytes(*group));
    let padded = |text: &mut String, at| {
        text.extend([1000, 100, 10, 1].map(|unit| char::from(b'0' + (group(at) / unit % 10) as u8)))
    };
    text.push_str(match sign[0] {
        0 => "",
        0x40 => "-",
        0xd0 => "Infinity",
        0xf0 => "-Infinity",
        _ => "NaN",
    });
    if sign[0] <= 0x40 {
        text.push_str(itoa::Buffer::new().format(if weight < 0 { 0 } else { group(0) }));
        (1..=weight).for_each(|at| padded(text, at));
        let end = text.len() + places + usize::from(places > 0);
        text.push('.');
        (1..=places.div_ceil(4) as i32).for_each(|at| padded(text, weight + at));
        text.truncate(end);
    }
    Ok(())
}
