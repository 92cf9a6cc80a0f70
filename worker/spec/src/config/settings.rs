//! How runs and steps behave, and a project's limits.

use std::num::NonZeroU32;

use eddy_events::{MAX_NESTING, Record};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Duration;
use crate::Expression;

/// What a project takes on at most.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(extend("x-long" = true))]
pub struct Limits {
    /// Runs in one line of causes, none of which shrinks a snapshot, before the chain is parked.
    pub idle_hops: u64,
    /// Runs in one chain before it is parked.
    pub chain_runs: u64,
    /// The largest payload of an event, or parameters of a run, as JSON.
    pub payload_bytes: usize,
    /// Unfinished runs above which work from outside is turned away.
    pub open_runs: usize,
    /// Free disk space, in megabytes, below which work from outside is turned away.
    pub free_megabytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            idle_hops: 1_000,
            chain_runs: 1_000_000,
            payload_bytes: 512 << 10,
            open_runs: 100_000,
            free_megabytes: 200,
        }
    }
}

impl Limits {
    pub fn check_payload(&self, payload: &Record) -> Result<(), String> {
        let (bytes, limit) = (serde_json::to_vec(payload).map_or(0, |json| json.len()), self.payload_bytes);
        if bytes > limit {
            return Err(format!(
                "the payload has {bytes} bytes, and `limits.payload_bytes` is {limit}; pass large data in a snapshot \
                 or a file"
            ));
        }
        if payload.values().any(|value| value.nesting() >= MAX_NESTING) {
            return Err(format!("the payload nests more than {MAX_NESTING} levels deep; flatten it"));
        }
        Ok(())
    }
}

/// How much history a server keeps.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(extend("x-long" = true))]
pub struct Retention {
    /// How long a finished chain's runs, events and logs stay.
    pub history: Duration,
    /// The most runs that are kept, and likewise the most events and chains.
    pub runs: u64,
}

impl Default for Retention {
    fn default() -> Self {
        Self { history: Duration::seconds(30 * 86_400), runs: 2_000_000 }
    }
}

/// How many of a workflow's runs may be under way at once.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct Concurrency {
    /// How many runs may be under way at once, for each value of `key`.
    #[serde(default = "one")]
    pub limit: NonZeroU32,
    /// An expression over `params`.
    pub key: Option<Expression>,
    /// Whether a run that finds no room waits or is skipped.
    #[serde(default)]
    pub when_busy: WhenBusy,
}

fn one() -> NonZeroU32 {
    NonZeroU32::MIN
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WhenBusy {
    #[default]
    Queue,
    Skip,
}

/// Further attempts after a failure.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct Retry {
    /// The total, the first one included.
    pub attempts: NonZeroU32,
    /// The pause before the second attempt.
    #[serde(default)]
    pub delay: Duration,
    /// What the delay is multiplied by after each attempt.
    pub backoff: Option<f64>,
}

impl Retry {
    /// The pause after failed attempt number `attempt`, counting from 1.
    pub fn delay_after(&self, attempt: u32) -> Duration {
        let factor = self.backoff.unwrap_or(1.0).max(0.0).powf(f64::from(attempt - 1));
        let seconds = self.delay.0.as_secs_f64() * factor;
        Duration(jiff::SignedDuration::try_from_secs_f64(seconds).unwrap_or(self.delay.0))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnError {
    #[default]
    Fail,
    Continue,
}
