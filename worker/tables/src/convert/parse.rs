//! Text to typed values. What does not parse becomes null; callers that must refuse it check.

use std::borrow::Cow;

use eddy_events::{BaseType, Coercion, Type, Value};
use jiff::civil::{Date, DateTime};
use polars::prelude::*;

use super::{decimals, nulls, times};
use crate::kind::{Kind, MAX_DIGITS};

pub fn parse<'a>(texts: impl ExactSizeIterator<Item = Option<Cow<'a, str>>>, kind: Kind) -> Series {
    match kind {
        Kind::Null => nulls(kind, texts.len()),
        Kind::Bool => texts.map(|text| parse_bool(text?.trim_ascii())).collect::<BooleanChunked>().into_series(),
        Kind::Int => texts.map(|text| parse_int(text?.trim_ascii())).collect::<Int64Chunked>().into_series(),
        Kind::Float => texts.map(|text| text?.trim_ascii().parse().ok()).collect::<Float64Chunked>().into_series(),
        Kind::Decimal(scale) => decimals(texts.map(|text| parse_decimal(text?.trim_ascii(), scale)).collect(), scale),
        Kind::Date | Kind::DateTime | Kind::Instant => {
            times(texts.map(|text| parse_time(text?.trim_ascii(), kind).map(micros_of)).collect(), kind)
        }
        Kind::Binary => texts.map(|text| parse_binary(&text?)).collect::<BinaryChunked>().into_series(),
        Kind::Text | Kind::Unsettled | Kind::Other => {
            let mut column = StringChunkedBuilder::new(PlSmallStr::EMPTY, texts.len());
            texts.for_each(|text| column.append_option(text));
            column.finish().into_series()
        }
    }
}

fn parse_bool(text: &str) -> Option<bool> {
    let is_any = |words: [&str; 5]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    let truth = is_any(["true", "t", "yes", "y", "1"]);
    (truth || is_any(["false", "f", "no", "n", "0"])).then_some(truth)
}

#[inline]
pub fn parse_int(text: &str) -> Option<i64> {
    text.parse().ok().or_else(|| text.trim_end_matches('0').strip_suffix('.')?.parse().ok())
}

/// In units of the last of `scale` places, rounded half away from zero.
pub fn parse_decimal(text: &str, scale: u8) -> Option<i128> {
    const LIMIT: u128 = 10_u128.pow(MAX_DIGITS as u32 - 1);
    let (mut digits, mut places, mut rounds_up) = (0_u128, None::<usize>, false);
    let mut shift = |digit: u8| (digits < LIMIT).then(|| digits = digits * 10 + u128::from(digit));
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    for byte in unsigned.bytes() {
        match (byte, &mut places) {
            (b'.', None) => places = Some(0),
            (b'0'..=b'9', None) => shift(byte - b'0')?,
            (b'0'..=b'9', Some(places)) => {
                if *places < usize::from(scale) {
                    shift(byte - b'0')?;
                }
                rounds_up |= *places == usize::from(scale) && byte >= b'5';
                *places += 1;
            }
            _ => return None,
        }
    }
    (places.unwrap_or(0)..scale.into()).try_for_each(|_| shift(0))?;
    let rounded = digits as i128 + i128::from(rounds_up);
    (!matches!(unsigned, "" | ".")).then_some(if text.starts_with('-') { -rounded } else { rounded })
}

/// Exactly `YYYY-MM-DD`.
#[inline(always)]
pub fn parse_date(text: &[u8]) -> Option<Date> {
    let &[y1, y2, y3, y4, b'-', m1, m2, b'-', d1, d2] = text else { return None };
    let pair = |tens: u8, ones: u8| {
        (tens.is_ascii_digit() && ones.is_ascii_digit()).then(|| ((tens - b'0') * 10 + ones - b'0') as i8)
    };
    Date::new(i16::from(pair(y1, y2)?) * 100 + i16::from(pair(y3, y4)?), pair(m1, m2)?, pair(d1, d2)?).ok()
}

/// Only an instant heeds an offset.
fn parse_time(text: &str, kind: Kind) -> Option<DateTime> {
    let date = parse_date(text.as_bytes().get(..10)?)?;
    match kind {
        _ if text.len() == 10 => Some(date.into()),
        Kind::Instant => Value::parse_time(text)?.as_utc(),
        _ => text.trim_end_matches('Z').parse().ok(),
    }
}

pub fn micros_of(time: DateTime) -> i64 {
    let since = time.duration_since(DateTime::constant(1970, 1, 1, 0, 0, 0, 0));
    since.as_secs() * 1_000_000 + i64::from(since.subsec_nanos().div_euclid(1000))
}

fn parse_binary(text: &str) -> Option<Vec<u8>> {
    match (Type { base: BaseType::Binary, nullable: false }).coerce(&text.into(), Coercion::Strict) {
        Ok(Value::Binary(bytes)) => Some(bytes),
        _ => None,
    }
}
