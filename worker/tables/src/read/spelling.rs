//! Numbers and dates as people write them: `1.234,50`, `31/01/2027`. What could be read two ways
//! stays text.

use std::borrow::Cow;
use std::sync::Arc;

use jiff::civil::DateTime;
use jiff::fmt::strtime;
use polars::prelude::Int64Chunked;

use super::infer::Origin;
use super::plain::widen;
use super::{ReadOptions, plain_kind};
use crate::column::Source;
use crate::error::bail;
use crate::grid::GridBuilder;
use crate::kind::Kind;
use crate::{Column, Result, convert};

const DATE_FORMATS: [&str; 17] = [
    "%Y-%m-%d",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d.%m.%Y",
    "%d-%m-%Y",
    "%m-%d-%Y",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d %b %Y",
    "%d %B %Y",
    "%d-%b-%Y",
    "%b %d, %Y",
    "%B %d, %Y",
    "%b %d %Y",
    "%B %d %Y",
    "%d. %m. %Y",
    "%d/%b/%Y",
];
/// Which century, and often which part is the year, is anyone's guess.
const SHORT_YEAR_FORMATS: [&str; 5] = ["%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%d-%m-%y", "%d-%b-%y"];
const TIME_FORMATS: [&str; 5] = ["", " %H:%M", " %H:%M:%S%.f", " %I:%M %p", " %I:%M:%S %p"];
/// A file shows its decimal mark within this many rows, or not at all.
const EVIDENCE_ROWS: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
pub enum DecimalMark {
    Point,
    Comma,
}

impl DecimalMark {
    /// The mark that is given, or that the file's unambiguous columns agree on.
    pub fn of_file(
        columns: impl Iterator<Item = Column>,
        origin: &Origin,
        options: &ReadOptions,
    ) -> Result<Option<Self>> {
        match options.decimal {
            Some(b'.') => return Ok(Some(Self::Point)),
            Some(b',') => return Ok(Some(Self::Comma)),
            Some(_) => bail!("that is not a decimal mark; give `decimal` as \".\" or \",\""),
            None if matches!(origin, Origin::Typed(_)) => return Ok(None),
            None => {}
        }
        let mut seen = Vec::new();
        for column in columns.filter(|column| matches!(column.kind(), Kind::Text | Kind::Decimal(_))) {
            let sample = column.slice(0..column.len().min(EVIDENCE_ROWS));
            match (numbers(&sample, Self::Point, Numbers::Possible)?, numbers(&sample, Self::Comma, Numbers::Possible)?)
            {
                (Some(number), None) if number.kind() != Kind::Int => seen.push(Self::Point),
                (None, Some(number)) if number.kind() != Kind::Int => seen.push(Self::Comma),
                _ => {}
            }
        }
        Ok(seen.first().copied().filter(|first| seen.iter().all(|mark| mark == first)))
    }
}

/// How readily a column's text is taken for numbers.
#[derive(Clone, Copy, PartialEq)]
pub enum Numbers {
    Never,
    /// Unless they may as well be phone numbers.
    Possible,
    Expected,
}

/// The column with the type that its spelling shows.
pub fn settle(
    column: Column,
    (mark, readiness): (Option<DecimalMark>, Numbers),
    origin: &Origin,
    options: &ReadOptions,
) -> Result<Column> {
    let as_kind = |kind| match column.source() {
        Source::Written(grid, field) => Column::new(column.name(), kind, Source::Written(grid.clone(), *field)),
        Source::Series(_) => column.clone(),
    };
    if let Some(format) = &options.date_format
        && (!column.kind().is_time() || matches!(origin, Origin::Csv(_)))
        && let Some(dates) = dates(&column, &with_times(format))?
        && !(column.kind().is_time() && same(&dates, &column))
    {
        return Ok(dates);
    }
    // `1.234` is plain, but a thousand where commas are decimal marks, as they often are beside semicolons.
    let may_be_grouped = matches!(origin, Origin::Csv(delimiter) if mark == Some(DecimalMark::Comma) || (mark.is_none() && *delimiter == b';'));
    if column.kind() != Kind::Text && !(column.kind() == Kind::Decimal(3) && may_be_grouped) {
        return Ok(column);
    }
    let is_ruled_out = |other| options.decimal.is_some() && mark != Some(other);
    let numbers = |column, mark| if is_ruled_out(mark) { Ok(None) } else { numbers(column, mark, readiness) };
    let with_point =
        if column.kind() == Kind::Text { numbers(&column, DecimalMark::Point)? } else { Some(column.clone()) };
    // Without a sign of decimal commas, `192.168.100.200` is no number.
    let with_comma = numbers(&column, DecimalMark::Comma)?
        .filter(|number| may_be_grouped || options.decimal.is_some() || number.kind() != Kind::Int);
    Ok(match (with_point, with_comma, mark) {
        (Some(number), None, _) | (None, Some(number), _) => number,
        (Some(number), _, Some(DecimalMark::Point)) | (_, Some(number), Some(DecimalMark::Comma)) => number,
        (Some(point), Some(comma), None) if point.kind() == comma.kind() => point,
        (Some(_), Some(_), None) => as_kind(Kind::Unsettled),
        (None, None, _) => match readings(&column, &DATE_FORMATS)?.as_slice() {
            [] if readings(&column, &SHORT_YEAR_FORMATS)?.is_empty() => column,
            [first, others @ ..] if others.iter().all(|other| same(first, other)) && options.date_format.is_none() => {
                first.clone()
            }
            _ => as_kind(Kind::Unsettled),
        },
    })
}

fn same(a: &Column, b: &Column) -> bool {
    a.series().is_ok_and(|a| b.series().is_ok_and(|b| a.equals_missing(&b)))
}

/// The column rewritten plainly, if every value is a number with this decimal mark.
fn numbers(column: &Column, mark: DecimalMark, readiness: Numbers) -> Result<Option<Column>> {
    if readiness == Numbers::Never {
        return Ok(None);
    }
    let texts = column.texts()?;
    let (mut plain, mut kind) = (GridBuilder::new(1), Kind::Null);
    let (mut looks_like_phones, mut has_negatives) = (false, false);
    for row in 0..column.len() {
        let text = texts.get(row).unwrap_or_default();
        let text = text.trim();
        let Some(number) = plain_number(text, mark) else { return Ok(None) };
        kind = widen(kind, plain_kind(&number));
        if !kind.is_number() && kind != Kind::Null {
            return Ok(None);
        }
        looks_like_phones |= text.starts_with('+') || text.contains(' ');
        has_negatives |= number.starts_with('-');
        plain.push(Some(&*number).filter(|number| !number.is_empty()));
    }
    let is_number = kind.is_number()
        && !(readiness == Numbers::Possible && looks_like_phones && kind == Kind::Int && !has_negatives);
    Ok(is_number.then(|| Column::new(column.name(), kind, Source::Written(Arc::new(plain.finish()), 0))))
}

fn plain_number(text: &str, mark: DecimalMark) -> Option<Cow<'_, str>> {
    let (point, thousands) = if mark == DecimalMark::Point { ('.', ',') } else { (',', '.') };
    if text.is_empty() {
        return Some(text.into());
    }
    let negative = text.strip_prefix(['-', '−']).or_else(|| text.strip_suffix('-').filter(|rest| rest.contains(point)));
    let negative = negative.or_else(|| text.strip_prefix('(')?.strip_suffix(')').filter(|rest| rest.contains(point)));
    let unsigned = negative.unwrap_or_else(|| text.strip_prefix('+').unwrap_or(text));
    let (whole, fraction) =
        unsigned.split_once(point).map_or((unsigned, None), |(whole, fraction)| (whole, Some(fraction)));
    let groups: Vec<&str> = whole.split([thousands, ' ', '\u{a0}', '\u{202f}', '\'', '’']).collect();
    // Groups of three, or India's twos before the last three.
    let is_grouped = |size: usize| {
        groups[1..groups.len() - 1].iter().all(|group| group.len() == size) && (1..=size).contains(&groups[0].len())
    };
    if groups.len() > 1
        && !(groups[groups.len() - 1].len() == 3 && (is_grouped(3) || (thousands == ',' && is_grouped(2))))
    {
        return None;
    }
    let whole = if whole.is_empty() && fraction.is_some() { "0".into() } else { groups.concat() };
    let sign = if negative.is_some() { "-" } else { "" };
    Some(fraction.map_or_else(|| format!("{sign}{whole}"), |fraction| format!("{sign}{whole}.{fraction}")).into())
}

fn with_times(format: &str) -> [String; 5] {
    TIME_FORMATS.map(|time| format!("{format}{time}"))
}

/// The column as dates, once for each of `formats` that fits every value.
fn readings(column: &Column, formats: &[&str]) -> Result<Vec<Column>> {
    let texts = column.texts()?;
    let first = (0..column.len()).find_map(|row| texts.get(row).filter(|text| !text.trim().is_empty()));
    if first.is_none_or(|text| text.len() > 40 || text.bytes().filter(u8::is_ascii_digit).count() < 3) {
        return Ok(Vec::new());
    }
    formats.iter().filter_map(|format| dates(column, &with_times(format)).transpose()).collect()
}

/// The column as dates, if each value fits one of `formats`.
fn dates(column: &Column, formats: &[String]) -> Result<Option<Column>> {
    let texts = column.texts()?;
    let (mut kind, mut micros) = (Kind::Null, Vec::new());
    for row in 0..column.len() {
        let text = texts.get(row).unwrap_or_default();
        if text.trim().is_empty() {
            micros.push(None);
            continue;
        }
        let Some((time, found)) = formats.iter().find_map(|format| date(text.trim(), format)) else { return Ok(None) };
        kind = kind.widen(found).unwrap_or(found);
        micros.push(Some(convert::micros_of(time)));
    }
    let series = || convert::times(micros.into_iter().collect::<Int64Chunked>(), kind);
    Ok((kind != Kind::Null).then(|| Column::computed(series()).named(column.name())))
}

fn date(text: &str, format: &str) -> Option<(DateTime, Kind)> {
    let parts = strtime::parse(format, text).ok().filter(|parts| parts.year() >= Some(1000))?;
    Some(match (parts.offset(), parts.hour()) {
        (Some(_), _) => (jiff::tz::Offset::UTC.to_datetime(parts.to_timestamp().ok()?), Kind::Instant),
        (None, Some(_)) => (parts.to_datetime().ok()?, Kind::DateTime),
        (None, None) => (parts.to_date().ok()?.into(), Kind::Date),
    })
}
