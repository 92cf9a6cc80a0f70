//! When a workflow runs by itself.

use croner::parser::{CronParser, FixedTimeRule};
use eddy_events::Record;
use indexmap::IndexMap;
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Name;
use crate::yaml::Node;

const SECOND: SignedDuration = SignedDuration::from_secs(1);

/// When a workflow runs by itself.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct Schedule {
    /// Its times, as in `30 6 * * MON-FRI`.
    pub cron: Cron,
    /// By default, the project's.
    pub timezone: Option<Zone>,
    /// The first day or time.
    #[schemars(with = "Option<String>")]
    from: Option<Moment>,
    /// Inclusive: a date means the whole of that day.
    #[schemars(with = "Option<String>")]
    until: Option<Moment>,
    /// Days without runs: dates, or ranges such as `2027-12-24..2027-12-31`.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    except: Vec<Days>,
    /// `false` switches it off.
    pub enabled: Option<bool>,
    /// Which slots that were missed while the server was down still run.
    #[serde(default)]
    pub catchup: Catchup,
    /// The run's parameters.
    #[serde(default)]
    pub(crate) with: IndexMap<Name, Node>,
}

/// Which of the slots that were missed while the server was down still run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Catchup {
    #[default]
    Latest,
    All,
    None,
}

impl Schedule {
    pub fn is_enabled(&self) -> bool {
        self.enabled != Some(false)
    }

    pub fn zone(&self) -> TimeZone {
        self.timezone.as_ref().map_or(TimeZone::UTC, |zone| zone.0.clone())
    }

    pub fn params(&self) -> Record {
        self.with.iter().map(|(name, node)| (name.text.clone(), node.to_value())).collect()
    }

    /// Changes whenever an edit could add slots in the past.
    pub fn times(&self) -> String {
        format!("{} {} {:?}", self.cron.text, self.zone().iana_name().unwrap_or("UTC"), self.from.map(Moment::first))
    }

    /// `from` and `until`, as text.
    pub fn lifetime(&self) -> (Option<String>, Option<String>) {
        let text = |moment: Moment| {
            moment.1.map_or(moment.0.to_string(), |time| format!("{} {}", moment.0, time.strftime("%H:%M")))
        };
        (self.from.map(text), self.until.map(text))
    }

    pub(crate) fn end(&self) -> Option<Timestamp> {
        self.zone().to_timestamp(self.until?.last()).ok()
    }

    pub(crate) fn ends_before_it_starts(&self) -> bool {
        self.from.zip(self.until).is_some_and(|(from, until)| until.last() < from.first())
    }

    /// The first slot later than `after`, within the lifetime and outside the exceptions.
    pub fn next_after(&self, mut after: Timestamp) -> Option<Timestamp> {
        let zone = self.zone();
        if let Some(from) = self.from {
            after = after.max(zone.to_timestamp(from.first()).ok()?.checked_sub(SECOND).ok()?);
        }
        loop {
            let slot = self.cron.next_after(after, &zone)?;
            let local = zone.to_datetime(slot);
            if self.until.is_some_and(|until| local > until.last()) {
                return None;
            }
            match self.except.iter().find(|days| days.0.contains(&local.date())) {
                Some(days) => after = zone.to_timestamp(days.0.end().tomorrow().ok()?.into()).ok()? - SECOND,
                None => return Some(slot),
            }
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Cron {
    pub text: String,
    pattern: croner::Cron,
}

impl Cron {
    pub fn next_after(&self, after: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        let whole_second = Timestamp::from_second(after.as_second()).ok()?.to_zoned_datetime(zone.clone());
        Some(self.pattern.find_next_occurrence(&whole_second, false).ok()?.timestamp())
    }
}

impl TryFrom<String> for Cron {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        // `30 2,14 * * *` names fixed times too, and so runs once on the days that clocks change.
        let parser = CronParser::builder().fixed_time_rule(FixedTimeRule::NoWildcard).sloppy_ranges(true).build();
        let remedy = "write minute, hour, day, month and weekday, as in `30 5 * * MON-FRI`, or a preset such as @daily";
        let pattern =
            parser.parse(&text).map_err(|error| format!("`{text}` is not a cron pattern: {error}; {remedy}"))?;
        Ok(Self { text, pattern })
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Zone(pub TimeZone);

impl TryFrom<String> for Zone {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        TimeZone::get(&name).map(Self).map_err(|_| {
            let near = eddy_events::closest(&name, jiff::tz::db().available().map(|zone| zone.to_string()));
            let hint = near.map_or("use a name such as Europe/Paris".into(), |near| format!("did you mean `{near}`?"));
            format!("unknown time zone `{name}`; {hint}")
        })
    }
}

/// A day, or a time on it, in the schedule's zone.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
struct Moment(Date, Option<Time>);

impl Moment {
    fn first(self) -> DateTime {
        self.0.to_datetime(self.1.unwrap_or(Time::MIN))
    }

    fn last(self) -> DateTime {
        self.0.to_datetime(self.1.unwrap_or(Time::MAX))
    }
}

impl TryFrom<String> for Moment {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let time = text.parse::<DateTime>().ok().filter(|_| text.parse::<Timestamp>().is_err());
        let wrong = || format!("`{text}` is not a local date; write 2027-01-31 or 2027-01-31 09:30");
        time.map(|time| Self(time.date(), (text.len() > 10).then_some(time.time()))).ok_or_else(wrong)
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
struct Days(std::ops::RangeInclusive<Date>);

impl TryFrom<String> for Days {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (first, last) = text.split_once("..").unwrap_or((&text, &text));
        match (first.trim().parse(), last.trim().parse()) {
            (Ok(first), Ok(last)) if first <= last => Ok(Self(first..=last)),
            _ => Err(format!("`{text}` is not a date or a range; write 2027-12-25 or 2027-12-24..2027-12-31")),
        }
    }
}
