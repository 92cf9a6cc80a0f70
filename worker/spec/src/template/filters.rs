//! Filters for totals, numbers and dates.

use eddy_events::{Decimal, RoundingStrategy, Value};
use jiff::Span;
use jiff::tz::TimeZone;
use minijinja::value::{Kwargs, Rest};
use minijinja::{Environment, Error, State, Value as Jinja, filters as jinja};

use super::bridge::{as_typed, defined, from_jinja, invalid, remembered, to_jinja};
use super::escape;
use super::operators::{calculate, compare};

/// The filters that a misspelt one is compared with.
pub(super) const COMMON: [&str; 29] = [
    "html_table",
    "safe",
    "default",
    "length",
    "upper",
    "lower",
    "title",
    "trim",
    "replace",
    "join",
    "first",
    "last",
    "map",
    "list",
    "sort",
    "unique",
    "int",
    "float",
    "round",
    "sum",
    "avg",
    "min",
    "max",
    "number",
    "date",
    "date_add",
    "add_days",
    "identifier",
    "tojson",
];

pub(super) fn register(environment: &mut Environment) {
    environment.add_filter("identifier", escape::identifier);
    environment.add_filter("string_or_null", |value: &Jinja| {
        Ok(if value.is_none() { value.clone() } else { from_jinja(value)?.to_string().into() })
    });
    environment.add_filter("string", |value: &Jinja| Ok(from_jinja(value)?.to_string()));
    type Total = fn(&[Jinja]) -> Result<Jinja, Error>;
    let totals: [(&str, Total); 4] =
        [("sum", sum), ("avg", average), ("min", |all| extreme("<", all)), ("max", |all| extreme(">", all))];
    for (name, total) in totals {
        environment.add_filter(name, move |list: &Jinja, options: Kwargs| {
            let attribute: Option<&str> = options.get("attribute")?;
            options.assert_all_used()?;
            remembered(list, (name, attribute.unwrap_or_default().into()), || total(&present(list, attribute)?))
        });
    }
    environment.add_filter("round", round);
    environment.add_filter("number", number);
    environment.add_filter("html_table", super::html_table::html_table);
    environment.add_filter("abs", |value: Jinja| match as_typed(&value) {
        Some(Value::Decimal(exact)) => Ok(to_jinja(&Value::Decimal(exact.abs()))),
        _ => jinja::abs(value),
    });
    environment.add_filter("int", |value: &Jinja| convert(value, true));
    environment.add_filter("float", |value: &Jinja| convert(value, false));
    environment.add_filter("format", |state: &mut State, arguments: Rest<Jinja>| {
        let float = |value: &Jinja| as_typed(value).and_then(Value::as_float).map_or(value.clone(), Jinja::from);
        state.apply_filter("(format)", &arguments.iter().map(float).collect::<Vec<_>>())
    });
    environment.add_filter("(format)", jinja::format);
    environment.add_filter("tojson", |value: &Jinja| {
        serde_json::to_string(&from_jinja(value)?).map_err(|error| invalid(error.to_string()))
    });
    environment.add_filter("date", format_date);
    environment.add_filter("date_add", date_add);
    environment.add_filter("add_days", |value: &Jinja, days: i64| shift(value, Span::new().try_days(days)));
    environment.add_filter("add_months", |value: &Jinja, months: i64| shift(value, Span::new().try_months(months)));
    environment.add_filter("start_of_month", |value: &Jinja| {
        Ok(to_jinja(&Value::Date(zoned(value)?.date().first_of_month())))
    });
    environment
        .add_filter("end_of_month", |value: &Jinja| Ok(to_jinja(&Value::Date(zoned(value)?.date().last_of_month()))));
}

/// A list's values, or each one's `attribute`, without nulls: totals skip them, as SQL's do.
fn present(list: &Jinja, attribute: Option<&str>) -> Result<Vec<Jinja>, Error> {
    let mut values = Vec::new();
    for item in defined(list)?.try_iter()? {
        let value = attribute.map_or(Ok(item.clone()), |name| item.get_attr(name))?;
        if let (Some(name), true) = (attribute, value.is_undefined()) {
            let known = item.try_iter().into_iter().flatten().filter_map(|key| key.to_str());
            return Err(invalid(format!("there is no `{name}`; {}", eddy_events::suggest(name, known))));
        }
        values.extend((!value.is_none()).then_some(value));
    }
    Ok(values)
}

fn sum(values: &[Jinja]) -> Result<Jinja, Error> {
    values.iter().try_fold(Jinja::from(0), |total, value| {
        if from_jinja(value)?.as_float().is_none() {
            return Err(invalid(format!("cannot add up {}", from_jinja(value)?.describe())));
        }
        calculate("+", &total, value)
    })
}

fn average(values: &[Jinja]) -> Result<Jinja, Error> {
    match values {
        [] => Ok(Jinja::from(())),
        values => calculate("/", &sum(values)?, &Jinja::from(values.len())),
    }
}

fn extreme(operator: &str, values: &[Jinja]) -> Result<Jinja, Error> {
    values.iter().cloned().try_fold(Jinja::from(()), |best, value| {
        Ok(if best.is_none() || compare(operator, &value, &best)? { value } else { best })
    })
}

fn exact(value: &Jinja) -> Result<Decimal, Error> {
    let value = from_jinja(value)?;
    let digits = value.as_float().filter(|_| matches!(value, Value::Float(_))).map(|float| float.to_string());
    let number = digits.unwrap_or_else(|| value.to_string()).trim().parse();
    number.map_err(|_| invalid(format!("{} is not a number", value.describe())))
}

/// Jinja's own `int` and `float` turn what they cannot read into 0.
fn convert(value: &Jinja, whole: bool) -> Result<Jinja, Error> {
    let number = match value.kind() {
        minijinja::value::ValueKind::Bool => Decimal::from(u8::from(value.is_true())),
        _ => exact(value)?,
    };
    Ok(match whole {
        true => Jinja::from(number.trunc().mantissa()),
        false => Jinja::from(Value::Decimal(number).as_float()),
    })
}

fn to_places(number: Decimal, places: u32, strategy: RoundingStrategy) -> Decimal {
    let mut rounded = number.round_dp_with_strategy(places, strategy);
    rounded.rescale(places);
    rounded
}

fn round(value: &Jinja, places: Option<u32>, method: Option<&str>) -> Result<Jinja, Error> {
    let strategy = match method {
        None | Some("common") => RoundingStrategy::MidpointAwayFromZero,
        Some("ceil") => RoundingStrategy::ToPositiveInfinity,
        Some("floor") => RoundingStrategy::ToNegativeInfinity,
        Some(other) => return Err(invalid(format!("cannot round by `{other}`; use common, ceil or floor"))),
    };
    if value.is_none() {
        return Ok(value.clone());
    }
    Ok(to_jinja(&Value::Decimal(to_places(exact(value)?, places.unwrap_or(0), strategy))))
}

/// `1234.5 | number(2)` is `1,234.50`.
fn number(value: &Jinja, places: Option<u32>, options: Kwargs) -> Result<String, Error> {
    let thousands = options.get::<Option<&str>>("thousands")?.unwrap_or(",");
    let point = options.get::<Option<&str>>("point")?.unwrap_or(".");
    options.assert_all_used()?;
    if value.is_none() {
        return Ok(String::new());
    }
    let number = exact(value)?;
    let number = places.map_or(number, |places| to_places(number, places, RoundingStrategy::MidpointAwayFromZero));
    Ok(grouped(&if number.is_zero() { number.abs() } else { number }.to_string(), thousands, point))
}

/// A plain number's digits, in threes.
pub(super) fn grouped(number: &str, thousands: &str, point: &str) -> String {
    let (sign, digits) = number.split_at(usize::from(number.starts_with('-')));
    let (whole, fraction) = digits.split_once('.').map_or((digits, None), |(a, b)| (a, Some(b)));
    let groups: Vec<_> = whole.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    format!("{sign}{}{}", groups.join(thousands), fraction.map(|f| format!("{point}{f}")).unwrap_or_default())
}

fn zoned(value: &Jinja) -> Result<jiff::ZonedDateTime, Error> {
    let value = from_jinja(value)?;
    let time = value.as_utc().and_then(|time| time.to_zoned_datetime(TimeZone::UTC).ok());
    time.ok_or_else(|| invalid(format!("{} is not a date; write one as 2027-01-31", value.describe())))
}

/// With a strftime pattern, text; without, the day alone.
fn format_date(value: &Jinja, pattern: Option<&str>, options: Kwargs) -> Result<Jinja, Error> {
    let zone: Option<&str> = options.get("timezone")?;
    options.assert_all_used()?;
    if value.is_none() {
        return Ok(value.clone());
    }
    let time = zoned(value)?;
    let result = zone.map_or(Ok(time.clone()), |zone| time.in_tz(zone)).and_then(|time| match pattern {
        Some(pattern) => jiff::fmt::strtime::format(pattern, &time).map(Jinja::from),
        None => Ok(to_jinja(&Value::Date(time.date()))),
    });
    result.map_err(|error| invalid(error.to_string()))
}

fn date_add(value: &Jinja, options: Kwargs) -> Result<Jinja, Error> {
    type Unit = fn(Span, i64) -> Result<Span, jiff::Error>;
    let units: [(&str, Unit); 7] = [
        ("years", Span::try_years),
        ("months", Span::try_months),
        ("weeks", Span::try_weeks),
        ("days", Span::try_days),
        ("hours", Span::try_hours),
        ("minutes", Span::try_minutes),
        ("seconds", Span::try_seconds),
    ];
    let mut value = value.clone();
    for (name, unit) in units {
        if let Some(amount) = options.get(name)? {
            value = shift(&value, unit(Span::new(), amount))?;
        }
    }
    options.assert_all_used()?;
    Ok(value)
}

fn shift(value: &Jinja, by: Result<Span, jiff::Error>) -> Result<Jinja, Error> {
    if value.is_none() {
        return Ok(value.clone());
    }
    let start = zoned(value)?;
    let by = by.map_err(|error| invalid(error.to_string()))?;
    let moved = start.checked_add(by).map_err(|error| invalid(error.to_string()))?;
    let whole_days = by.get_hours() == 0 && by.get_minutes() == 0 && by.get_seconds() == 0;
    Ok(to_jinja(&match from_jinja(value)? {
        Value::Instant(_) => Value::Instant(moved.timestamp()),
        Value::Date(_) if whole_days => Value::Date(moved.date()),
        Value::Text(text) if whole_days && text.len() == 10 => Value::Date(moved.date()),
        _ => Value::DateTime(moved.datetime()),
    }))
}
