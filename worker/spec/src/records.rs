//! Runs, chains and batches, as they are stored and as the API shows them.

use eddy_events::{Id, Record, Value};
use indexmap::IndexMap;
use jiff::Timestamp;
use jiff::civil::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

/// The numbers are part of the store's format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Queued = 1,
    Running = 2,
    Waiting = 3,
    Parked = 4,
    Succeeded = 5,
    Failed = 6,
    Cancelled = 7,
    Skipped = 8,
}

impl Status {
    pub const ALL: [Self; 8] = [
        Self::Queued,
        Self::Running,
        Self::Waiting,
        Self::Parked,
        Self::Succeeded,
        Self::Failed,
        Self::Cancelled,
        Self::Skipped,
    ];

    pub fn is_open(self) -> bool {
        matches!(self, Self::Queued | Self::Running | Self::Waiting | Self::Parked)
    }

    pub fn name(self) -> &'static str {
        ["queued", "running", "waiting", "parked", "succeeded", "failed", "cancelled", "skipped"][self as usize - 1]
    }
}

impl std::fmt::Display for Status {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.name().fmt(f)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Run {
    pub id: Id,
    pub number: u64,
    pub workflow: String,
    pub chain: Id,
    pub status: Status,
    /// As it was started with. A kept parameter is here only if it was given.
    pub params: Record,
    #[schemars(with = "String")]
    pub date: Date,
    pub cause: Cause,
    #[schemars(with = "String")]
    pub created_at: Timestamp,
    #[schemars(with = "Option<String>")]
    pub started_at: Option<Timestamp>,
    #[schemars(with = "Option<String>")]
    pub finished_at: Option<Timestamp>,
    pub error: Option<String>,
    pub steps: Vec<StepRecord>,
    /// When a waiting or throttled run goes on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub wake_at: Option<Timestamp>,
    /// Why it was stopped, skipped or parked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// How often it was retried by hand.
    #[serde(default, skip_serializing_if = "is_default")]
    pub retries: u32,
    /// How many records its journal has.
    #[serde(default, skip_serializing_if = "is_default")]
    pub journal: u64,
    /// The versions of what its journal was made from.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reads: Vec<(Resource, u64)>,
    /// The remote worker that has it, or last had it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lease: Option<Box<Assignment>>,
    /// Its loop that is under way. It is never stored.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub progress: Option<Progress>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Progress {
    pub step: String,
    pub done: u64,
    pub total: u64,
}

impl Progress {
    /// Of loops within loops, the longest is shown.
    pub fn advance(shown: &mut Option<Self>, step: &str, done: u64, total: u64) {
        match shown {
            Some(known) if known.step == step => (known.done, known.total) = (done, total),
            Some(known) if known.total > total && known.done < known.total => {}
            other => *other = Some(Self { step: step.into(), done, total }),
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Assignment {
    /// Empty where the server itself has taken the run since.
    pub worker: String,
    /// Counts up each time that the run is handed out. Only the latest holder may commit or begin an effect.
    pub fence: u32,
    /// How many commits of this holder are in, so that a repeated one is known.
    pub commits: u64,
    /// How many workers in a row have gone silent on it, with no progress between.
    #[serde(default)]
    pub losses: u32,
}

impl Assignment {
    /// From here on the run is taken to be what kills them, and fails.
    pub const MAX_LOSSES: u32 = 5;
}

impl Run {
    /// Whether a remote worker may carry on with it after a restart. One with no journal has done nothing that starting again could double.
    pub fn is_leased(&self) -> bool {
        self.status == Status::Running
            && self.journal > 0
            && self.lease.as_ref().is_some_and(|lease| !lease.worker.is_empty())
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Stored state that runs read and write.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Resource {
    Snapshot(String),
    /// As `workflow/name`.
    Param(String),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Cause {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub event: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub automation: Option<String>,
    /// The run that fired the event.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<Id>,
    /// The schedule's slot.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub slot: Option<Timestamp>,
    /// Runs before this one in its line that shrank no snapshot.
    pub idle_hops: u64,
    /// Automations on built-in events that have fired in this line, and so will not again.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub alerts: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct StepRecord {
    pub id: String,
    pub action: String,
    pub status: Status,
    #[schemars(with = "String")]
    pub started_at: Timestamp,
    pub micros: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rows: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// What it did, in words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// The file that it exported.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// Attempts after the first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub retries: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub iterations: Option<Iterations>,
}

impl StepRecord {
    /// Of a step that ends `now`.
    pub fn new(id: String, action: &str, status: Status, started_at: Timestamp, now: Timestamp) -> Self {
        let micros = now.duration_since(started_at).as_micros().max(0) as u64;
        let (rows, error, note, file, retries, iterations) = Default::default();
        Self { id, action: action.into(), status, started_at, micros, rows, error, note, file, retries, iterations }
    }

    /// What it did, in a few words.
    pub fn summary(&self) -> String {
        let iterations = self.iterations.map(|all| format!("{} of {} iterations succeeded", all.succeeded, all.total));
        let rows = self.rows.map(|rows| format!("{rows} row{}", if rows == 1 { "" } else { "s" }));
        let attempts = (self.retries > 0).then(|| format!("attempt {}", self.retries + 1));
        [self.note.clone(), iterations, rows, attempts].into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Iterations {
    pub total: u64,
    pub succeeded: u64,
    pub failed: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Chain {
    pub id: Id,
    pub number: u64,
    pub status: Status,
    /// The workflow or event that it began with.
    pub name: String,
    /// Its first run.
    pub run: Option<Id>,
    /// The digest of the definitions that it keeps.
    pub definitions: String,
    #[schemars(with = "String")]
    pub created_at: Timestamp,
    #[schemars(with = "Option<String>")]
    pub finished_at: Option<Timestamp>,
    pub runs: Counts,
    pub workflows: IndexMap<String, Counts>,
    pub events: u64,
    /// Runs made since it began or was last resumed.
    pub spent: u64,
    /// Why it is parked. While this is set, its new runs are held.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parked: Option<String>,
    /// As in `Cause`, for the line that it began in.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub alerts: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub cancelled: bool,
    /// When it took newer definitions, so as to go on with a draft that has since been published.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub redefined_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Counts {
    pub succeeded: u64,
    pub failed: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub cancelled: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub skipped: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub parked: u64,
    /// Queued, running or waiting.
    #[serde(skip_serializing_if = "is_default")]
    pub active: u64,
}

impl Counts {
    pub fn of(&mut self, status: Status) -> &mut u64 {
        match status {
            Status::Succeeded => &mut self.succeeded,
            Status::Failed => &mut self.failed,
            Status::Cancelled => &mut self.cancelled,
            Status::Skipped => &mut self.skipped,
            Status::Parked => &mut self.parked,
            Status::Queued | Status::Running | Status::Waiting => &mut self.active,
        }
    }
}

/// Names the bytes of a stored table, which never change.
pub type BlobId = Uuid;

/// Rows of a stored table. Taking the top off a queue is a new range, not a new table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct TableRef {
    #[schemars(with = "String")]
    pub blob: BlobId,
    pub offset: u64,
    pub rows: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Batch {
    pub number: u64,
    /// From `replace`. Null is a label too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<Value>,
    pub table: TableRef,
    #[schemars(with = "String")]
    pub time: Timestamp,
    /// Absent for an imported batch.
    pub run: Option<Id>,
    pub event: Option<Id>,
    pub chain: Option<Id>,
}

/// Each column's name and the name of its type. A column of nulls has no type yet.
pub type ColumnTypes = IndexMap<String, Option<String>>;

/// What became of one mail to one recipient.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Delivery {
    pub fate: Fate,
    /// The server's reply code, or 0.
    pub code: u16,
    pub details: String,
    /// The run and the attempt that sent it.
    pub attempt: String,
    #[serde(default)]
    pub step: String,
    #[serde(default)]
    pub subject: String,
    #[serde(default)]
    pub recipient: String,
}

/// A mail's status is the last of its recipients', in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub enum Fate {
    Sent,
    Unknown,
    Fail,
}

impl Fate {
    pub fn name(self) -> &'static str {
        ["SENT", "UNKNOWN", "FAIL"][self as usize]
    }
}
