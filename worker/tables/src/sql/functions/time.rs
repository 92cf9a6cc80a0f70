//! Functions on dates and times. An instant is read on a UTC clock.

use eddy_events::Value;
use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::strtime;
use jiff::{Span, ToSpan};
use polars::prelude::{Int64Chunked, IntoSeries, StringChunked};

use super::{Call, Definition, at};
use crate::convert::{self, MICROS_A_DAY, micros_of, time_of};
use crate::error::bail;
use crate::kind::Kind;
use crate::sql::arithmetic::pairwise;
use crate::sql::typing::{expect, literal, strictly};
use crate::{Column, Result};

const PARTS: &[&str] =
    &["year", "quarter", "month", "week", "day", "hour", "minute", "second", "dayofweek", "dayofyear"];

pub(super) const FUNCTIONS: &[Definition] = &[
    (&["current_date", "today"], 0, 0, |call| Ok(literal(&Value::Date(call.context.tables.now().date())))),
    (&["now", "current_timestamp"], 0, 0, |call| Ok(literal(&Value::Instant(call.context.tables.now().timestamp())))),
    (&["date"], 1, 1, |call| Ok(Column::computed(strictly(&call.arguments[0], Kind::Date)?))),
    (&["timestamp"], 1, 1, |call| Ok(Column::computed(strictly(&call.arguments[0], Kind::DateTime)?))),
    (PARTS, 1, 1, |call| part(call.name, &call.arguments[0])),
    (&["date_part", "datepart"], 2, 2, |call| part(&unit(call)?, &call.arguments[1])),
    (&["date_trunc", "datetrunc"], 2, 2, |call| {
        let unit = unit(call)?;
        moved(&call.arguments[1], call.arguments[1].kind(), |time| start_of(&unit, time))
    }),
    (&["last_day"], 1, 1, |call| moved(&call.arguments[0], Kind::Date, |time| Ok(time.last_of_month()))),
    (&["date_diff", "datediff"], 3, 3, difference),
    (&["make_date"], 3, 3, |call| {
        let (years, months, days) = (call.ints(0, 0)?, call.ints(1, 0)?, call.ints(2, 0)?);
        let dates = (0..call.rows).map(|row| {
            let Some(((year, month), day)) = years(row).zip(months(row)).zip(days(row)) else { return Ok(None) };
            let date = (|| Date::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?).ok())();
            Ok(Some(micros_of(
                date.ok_or_else(|| format!("there is no date {year}-{month}-{day}; check MAKE_DATE's arguments"))?
                    .into(),
            )))
        });
        Ok(Column::computed(convert::times(dates.collect::<Result<_>>()?, Kind::Date)))
    }),
    (&["strftime", "to_char"], 2, 2, |call| {
        let pattern = pattern(call)?;
        map::<_, StringChunked>(&call.arguments[0], |time| Ok(strtime::format(&pattern, time)?))
    }),
    (&["dayname", "monthname"], 1, 1, |call| {
        map::<_, StringChunked>(&call.arguments[0], |time| {
            Ok(strtime::format(if call.name == "dayname" { "%A" } else { "%B" }, time)?)
        })
    }),
    (&["strptime", "try_strptime", "to_date", "to_timestamp"], 2, 2, read),
];

fn clock(column: &Column) -> Result<Int64Chunked> {
    convert::micros(&expect(column, Kind::Date)?.as_kind(Kind::DateTime)?)
}

fn map<T, C: FromIterator<Option<T>> + IntoSeries>(
    column: &Column,
    work: impl Fn(DateTime) -> Result<T>,
) -> Result<Column> {
    Ok(Column::computed(
        clock(column)?.iter().map(|micros| micros.map(time_of).map(&work).transpose()).collect::<Result<C>>()?,
    ))
}

fn moved(column: &Column, kind: Kind, work: impl Fn(DateTime) -> Result<DateTime>) -> Result<Column> {
    let kind = if kind.is_time() {
        kind
    } else {
        expect(column, Kind::Date)?.kind().widen(Kind::Date).unwrap_or(Kind::DateTime)
    };
    let micros = map::<_, Int64Chunked>(column, |time| work(time).map(micros_of))?;
    Ok(Column::computed(convert::times(micros.series()?.i64()?.clone(), kind)))
}

/// A date moved by whole days stays a date.
pub(in crate::sql) fn shift(column: &Column, by: Span, times: &Column) -> Result<Column> {
    let (column, times) = (expect(column, Kind::Date)?, expect(times, Kind::Int)?);
    if !matches!(times.kind(), Kind::Int | Kind::Null | Kind::Decimal(0)) {
        bail!("an interval can be taken only a whole number of times; use a smaller unit, and CAST(… AS INT)");
    }
    let has_time = by.days(0).weeks(0).months(0).years(0).signum() != 0;
    let kind = column.kind().widen(if has_time { Kind::DateTime } else { Kind::Date }).unwrap_or(Kind::DateTime);
    let add = |micros, times| by.checked_mul(times).and_then(|by| time_of(micros).checked_add(by)).map(micros_of);
    let moved = pairwise(&clock(&column)?, times.as_kind(Kind::Int)?.i64()?, |micros, times| {
        add(micros, times).map_err(|_| "a date is out of range; check the interval")
    })?;
    Ok(Column::computed(convert::times(moved, kind)))
}

fn unit(call: &Call) -> Result<String> {
    Ok(call.constant(0)?.to_string().to_lowercase().trim_end_matches('s').into())
}

fn part(name: &str, column: &Column) -> Result<Column> {
    let part: fn(DateTime) -> i64 = match name {
        "year" => |time| time.year().into(),
        "quarter" => |time| (i64::from(time.month()) + 2) / 3,
        "month" => |time| time.month().into(),
        "week" => |time| time.iso_week_date().week().into(),
        "isoyear" => |time| time.iso_week_date().year().into(),
        "day" => |time| time.day().into(),
        "hour" => |time| time.hour().into(),
        "minute" => |time| time.minute().into(),
        "second" => |time| time.second().into(),
        "dow" | "dayofweek" => |time| time.weekday().to_sunday_zero_offset().into(),
        "isodow" => |time| time.weekday().to_monday_one_offset().into(),
        "doy" | "dayofyear" => |time| time.day_of_year().into(),
        "epoch" => return map::<_, polars::prelude::Float64Chunked>(column, |time| Ok(micros_of(time) as f64 / 1e6)),
        _ => bail!("`{name}` is not a part of a date; {}", eddy_events::suggest(name, PARTS)),
    };
    map::<_, Int64Chunked>(column, |time| Ok(part(time)))
}

fn start_of(unit: &str, time: DateTime) -> Result<DateTime> {
    let day = time.date();
    Ok(match unit {
        "year" => day.first_of_year().into(),
        "quarter" => Date::new(day.year(), (day.month() - 1) / 3 * 3 + 1, 1)?.into(),
        "month" => day.first_of_month().into(),
        "week" => day.checked_sub(day.weekday().to_monday_zero_offset().days())?.into(),
        "day" => day.into(),
        "hour" => day.to_datetime(Time::new(time.hour(), 0, 0, 0)?),
        "minute" => day.to_datetime(Time::new(time.hour(), time.minute(), 0, 0)?),
        "second" => time.with().subsec_nanosecond(0).build()?,
        _ => bail!("`{unit}` is not a unit of time; {}", eddy_events::suggest(unit, &PARTS[..8])),
    })
}

/// How many boundaries of the unit lie between two times. Weeks are whole seven days.
fn difference(call: &Call) -> Result<Column> {
    let (unit, from, to) = (unit(call)?, clock(&call.arguments[1])?, clock(&call.arguments[2])?);
    start_of(&unit, DateTime::ZERO)?;
    let months = |micros: i64| i64::from(time_of(micros).year()) * 12 + i64::from(time_of(micros).month()) - 1;
    let count = |micros: i64| match unit.as_str() {
        "year" => months(micros).div_euclid(12),
        "quarter" => months(micros).div_euclid(3),
        "month" => months(micros),
        "week" | "day" => micros.div_euclid(MICROS_A_DAY),
        "hour" => micros.div_euclid(3_600_000_000),
        "minute" => micros.div_euclid(60_000_000),
        _ => micros.div_euclid(1_000_000),
    };
    let one = |row| {
        Some(
            (count(to.get(at(to.len(), row))?) - count(from.get(at(from.len(), row))?))
                / if unit == "week" { 7 } else { 1 },
        )
    };
    Ok(Column::computed((0..call.rows).map(one).collect::<Int64Chunked>()))
}

/// A strftime pattern. The `TO_` functions take PostgreSQL's common fields instead.
fn pattern(call: &Call) -> Result<String> {
    let written = call.constant(1)?.to_string();
    if !call.name.starts_with("to_") {
        return Ok(written);
    }
    let fields = [
        ("YYYY", "%Y"),
        ("YY", "%y"),
        ("MM", "%m"),
        ("Mon", "%b"),
        ("DD", "%d"),
        ("HH24", "%H"),
        ("MI", "%M"),
        ("SS", "%S"),
    ];
    if fields.iter().fold(written.clone(), |rest, (field, _)| rest.replace(field, "")).contains(char::is_alphanumeric) {
        bail!(
            "`{written}` has fields beyond YYYY, MM, Mon, DD, HH24, MI and SS; use STRFTIME or STRPTIME with a % \
             pattern"
        );
    }
    Ok(fields.iter().fold(written.replace('%', "%%"), |pattern, (field, code)| pattern.replace(field, code)))
}

/// A month alone stands for its first day, and a year for its first month.
fn with_first_day(mut parts: strtime::BrokenDownTime) -> std::result::Result<DateTime, jiff::Error> {
    if parts.offset().is_some() {
        return Ok(jiff::tz::Offset::UTC.to_datetime(parts.to_timestamp()?));
    }
    parts.to_datetime().or_else(|_| {
        parts.set_month(parts.month().or(Some(1)))?;
        parts.set_day(parts.day().or(Some(1)))?;
        parts.to_datetime()
    })
}

fn read(call: &Call) -> Result<Column> {
    let (pattern, texts) = (pattern(call)?, call.arguments[0].texts()?);
    let times = (0..call.rows).map(|row| {
        let Some(text) = texts.get(row) else { return Ok(None) };
        match strtime::parse(&pattern, &*text).and_then(with_first_day) {
            Err(_) if call.name != "try_strptime" => {
                bail!("{text:?} does not fit `{pattern}`; correct the pattern, or use TRY_STRPTIME")
            }
            time => Ok(time.ok().map(micros_of)),
        }
    });
    let kind = if call.name == "to_date" {
        Kind::Date
    } else if pattern.contains("%z") || pattern.contains("%:z") {
        Kind::Instant
    } else {
        Kind::DateTime
    };
    Ok(Column::computed(convert::times(times.collect::<Result<_>>()?, kind)))
}
