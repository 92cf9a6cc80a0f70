//! An automation: which events start which workflow.

use std::num::NonZeroU32;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Cron, Duration};
use crate::{Expression, Name, Template};

#[derive(Clone, Debug)]
pub struct Automation {
    pub name: String,
    pub description: Option<String>,
    pub trigger: Trigger,
    pub condition: Option<Expression>,
    pub workflow: Name,
    /// A parameter that is not listed takes the event's field of its name.
    pub with: IndexMap<Name, Template>,
    pub enabled: bool,
    /// A pattern is followed separately for each value of this.
    pub key: Option<Expression>,
}

#[derive(Clone, Debug)]
pub enum Trigger {
    Each(Name),
    /// One of each event, in any order.
    All {
        events: Vec<Name>,
        within: Option<Duration>,
    },
    Count {
        event: Name,
        count: NonZeroU32,
        within: Option<Duration>,
    },
    /// No such event since the previous deadline.
    MissingBy {
        event: Name,
        deadline: Box<Cron>,
    },
    MissingAfter {
        event: Name,
        after: Name,
        within: Duration,
    },
    /// The last event, once no other has come for this long.
    Debounce(Name, Duration),
    Throttle(Name, Throttle),
    Batch(Name, Batching),
}

/// Delays runs so that at most `limit` start in any `per`. It drops none.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
pub struct Throttle {
    /// How many runs may start.
    pub limit: NonZeroU32,
    /// The period.
    pub per: Duration,
}

/// One run for `size` events, or for those that came within `wait` of the first.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
pub struct Batching {
    /// Starts the run at this many events.
    pub size: Option<NonZeroU32>,
    /// Starts it this long after the first.
    pub wait: Option<Duration>,
}

impl Trigger {
    /// The events that it listens to. `event` in a template is the last of them.
    pub fn events(&self) -> Vec<&Name> {
        match self {
            Self::All { events, .. } => events.iter().collect(),
            Self::MissingAfter { event, after, .. } => vec![event, after],
            Self::Each(event)
            | Self::Count { event, .. }
            | Self::MissingBy { event, .. }
            | Self::Debounce(event, _)
            | Self::Throttle(event, _)
            | Self::Batch(event, _) => vec![event],
        }
    }

    /// Names the kind of pattern, so that state kept for one kind is never read as another's.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Each(_) => "each",
            Self::All { .. } => "all",
            Self::Count { .. } => "count",
            Self::MissingBy { .. } => "missing_by",
            Self::MissingAfter { .. } => "missing_after",
            Self::Debounce(..) => "debounce",
            Self::Throttle(..) => "throttle",
            Self::Batch(..) => "batch",
        }
    }
}
