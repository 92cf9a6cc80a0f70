//! The kinds of values that are written the one plain way.

use std::ops::Range;

use eddy_events::Value;
use wide::u8x16;

use crate::grid::Grid;
use crate::kind::Kind;
use crate::{convert, parallel};

/// Whole digits of an int, and of a decimal with this many places too, so that any column fits.
const MAX_WHOLE_DIGITS: usize = 19;

/// Plain is: no `+`, no leading zero, ISO dates.
#[inline]
pub fn plain_kind(text: &str) -> Kind {
    let bytes = text.as_bytes();
    let unsigned = bytes.strip_prefix(b"-").unwrap_or(bytes);
    let whole = unsigned.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let is_number = (1..=MAX_WHOLE_DIGITS).contains(&whole) && (whole == 1 || unsigned[0] != b'0');
    match &unsigned[whole..] {
        [] if bytes.is_empty() => Kind::Null,
        [] if is_number && bytes != b"-0" && (whole < MAX_WHOLE_DIGITS || text.parse::<i64>().is_ok()) => Kind::Int,
        [b'.', places @ ..] if is_number && !places.is_empty() && places.iter().all(u8::is_ascii_digit) => {
            if places.len() <= MAX_WHOLE_DIGITS { Kind::Decimal(places.len() as u8) } else { Kind::Float }
        }
        // `1E5` is more often a code than a number; `1.0E5` and `1e-05` are numbers.
        [b'.', ..] | [b'e' | b'E', b'+' | b'-', ..]
            if is_number && text.contains(['e', 'E']) && text.parse::<f64>().is_ok_and(f64::is_finite) =>
        {
            Kind::Float
        }
        [b'-', ..] if bytes.get(..10).and_then(convert::parse_date).is_some() => match bytes.get(10..14) {
            None if bytes.len() == 10 => Kind::Date,
            Some([b' ' | b'T', _, _, b':']) => match Value::parse_time(text) {
                Some(Value::Instant(_)) => Kind::Instant,
                Some(_) => Kind::DateTime,
                None => Kind::Text,
            },
            _ => Kind::Text,
        },
        _ if text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false") => Kind::Bool,
        _ => Kind::Text,
    }
}

/// A float in the spelling that `plain_kind` takes for one.
pub fn float_text(float: f64) -> String {
    let text = format!("{float:e}");
    if text.contains('.') { text } else { text.replace('e', ".0e") }
}

#[inline]
pub fn widen(known: Kind, next: Kind) -> Kind {
    // Times with and without a zone cannot be put in one order.
    let mixes_zones = known.is_time() && next.is_time() && (known == Kind::Instant) != (next == Kind::Instant);
    if known == next { known } else { known.widen(next).filter(|_| !mixes_zones).unwrap_or(Kind::Text) }
}

/// Whether the first `length` of these bytes are certainly empty or of the kind `known`, as nearly all cells are.
#[inline(always)]
fn confirms(known: Kind, bytes: &[u8; 16], length: usize) -> bool {
    let others = !(u8x16::from_array(*bytes) - u8x16::splat(b'0')).simd_lt(u8x16::splat(10)).to_bitmask();
    let sign = usize::from(bytes[0] == b'-');
    let others = others & ((1 << length) - 1) & !(sign as u32);
    let is_whole_until = |end: usize| (end > sign) & ((bytes[sign] != b'0') | (end == 1));
    (length == 0)
        | match known {
            Kind::Int => (others == 0) & is_whole_until(length),
            Kind::Decimal(places) => length.checked_sub(usize::from(places) + 1).is_some_and(|point| {
                places > 0 && (others == 1 << point) & (bytes[point] == b'.') & is_whole_until(point)
            }),
            Kind::Date => convert::parse_date(&bytes[..length]).is_some(),
            _ => false,
        }
}

fn widen_over(mut kind: Kind, grid: &Grid, field: usize, rows: Range<usize>) -> Kind {
    for row in rows {
        let span = grid.span(row, field..field + 1);
        let bytes = grid.text.as_bytes().get(span.start..).and_then(<[u8]>::first_chunk).filter(|_| span.len() <= 16);
        if !bytes.is_some_and(|bytes| confirms(kind, bytes, span.len())) {
            kind = widen(kind, grid.cell(row, field).map_or(Kind::Null, |text| plain_kind(&text)));
        }
    }
    kind
}

pub fn plain_kinds(grid: &Grid) -> Vec<Kind> {
    /// So many rows stay in the processor's cache while each of their columns is looked at.
    const BLOCK_ROWS: usize = 128;
    let parts = parallel::in_chunks(grid.height(), |rows| {
        let mut kinds = vec![Kind::Null; grid.dialect.width];
        for start in rows.clone().step_by(BLOCK_ROWS) {
            for (field, kind) in kinds.iter_mut().enumerate().filter(|(_, kind)| **kind != Kind::Text) {
                *kind = widen_over(*kind, grid, field, start..rows.end.min(start + BLOCK_ROWS));
            }
        }
        kinds
    });
    parts
        .into_iter()
        .reduce(|all, part| all.into_iter().zip(part).map(|(a, b)| widen(a, b)).collect())
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 4000, ..Default::default() })]

        #[test]
        fn the_quick_test_confirms_only_what_the_full_one_finds(
            text in "-?[019]{0,3}[.,e/:-]?[019]{0,3}|-?[1-9][0-9]{11}[.1][0-9]{2}|20[0-9]{2}-[01][0-3]-[0-3][019]",
            after in "[,1.]{16}",
        ) {
            let bytes = *format!("{text}{after}").as_bytes().first_chunk().unwrap();
            for known in [Kind::Null, Kind::Int, Kind::Decimal(0), Kind::Decimal(1), Kind::Decimal(2), Kind::Date] {
                prop_assert!(!confirms(known, &bytes, text.len()) || text.is_empty() || plain_kind(&text) == known);
            }
        }
    }
}
