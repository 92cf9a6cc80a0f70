//! What the API answers with, beyond the stored records themselves.

use eddy_events::{Event, Fields, Id, Value};
use eddy_spec::Diagnostic;
use eddy_spec::config::{Batches, SnapshotScope};
use eddy_spec::environment::Digests;
use eddy_spec::graph::Outline;
use eddy_spec::records::{Batch, ColumnTypes, Counts, Progress, Run, Status, StepRecord};
use eddy_spec::rehearsal::Mail;
use indexmap::IndexMap;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Role;

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "PageOf{T}")]
pub struct Page<T> {
    /// How many match, on all pages.
    pub total: usize,
    pub items: Vec<T>,
}

impl<T> FromIterator<T> for Page<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let items = Vec::from_iter(items);
        Self { total: items.len(), items }
    }
}

/// Given once the event or run is on disk.
#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
pub struct Accepted {
    pub id: Id,
    pub chain: Id,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ChainReport {
    pub status: Status,
    pub chain: Id,
    /// Its first run.
    pub run: Option<Id>,
    pub runs: Counts,
    pub number: u64,
    pub name: String,
    pub workflows: IndexMap<String, Counts>,
    pub events: u64,
    pub seconds: f64,
    /// The first few failed runs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failures: Vec<Failure>,
    /// Why it is parked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parked: Option<String>,
    /// The workflows and events that it was going round.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cycle: Vec<String>,
    /// Its longest loop that is running.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub progress: Option<Progress>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Failure {
    pub run: Id,
    pub workflow: String,
    pub error: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct LogLine {
    #[schemars(with = "String")]
    pub time: Timestamp,
    pub step: Option<String>,
    pub text: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct SpaceView {
    pub name: String,
    /// False while a single command, rather than `eddy serve`, holds the state.
    pub is_served: bool,
    pub definitions: String,
    pub open_runs: usize,
    /// Whether a single command is waiting for another workflow's task.
    pub awaits_a_task: bool,
    /// The variables that the project reads, as such a command has them. A server tells none.
    pub environment: Digests,
    /// What is wrong with the files as they now are. The last good definitions keep running.
    pub problems: Vec<Diagnostic>,
}

#[derive(Serialize, JsonSchema)]
pub struct WorkflowView {
    pub name: String,
    pub description: Option<String>,
    pub owner: Option<String>,
    pub published: bool,
    pub params: Fields,
    pub steps: Vec<String>,
    /// The file that defines it.
    pub file: String,
    pub labels: Vec<String>,
    pub last_status: Option<Status>,
}

#[derive(Serialize, JsonSchema)]
pub struct WorkflowDetail {
    #[serde(flatten)]
    pub workflow: WorkflowView,
    pub outline: Vec<Outline>,
}

#[derive(Serialize, JsonSchema)]
pub struct EventTypeView {
    pub name: String,
    pub description: Option<String>,
    pub fields: Fields,
    /// `watch` or `webhook`, for one that comes from there only.
    pub source: Option<&'static str>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct SnapshotSummary {
    pub name: String,
    /// Absent for one that is no longer defined.
    pub kind: Option<Batches>,
    pub scope: SnapshotScope,
    /// The number of the chain whose copy this is.
    pub chain: Option<u64>,
    pub batches: usize,
    pub rows: u64,
    pub columns: ColumnTypes,
    #[schemars(with = "Option<String>")]
    pub saved_at: Option<Timestamp>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct SnapshotDetail {
    pub snapshot: SnapshotSummary,
    /// Newest first.
    pub batches: Page<Batch>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct KeptParam {
    pub workflow: String,
    pub name: String,
    pub value: Value,
    pub is_default: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ScheduleView {
    pub workflow: String,
    pub cron: String,
    pub timezone: String,
    pub enabled: bool,
    pub from: Option<String>,
    pub until: Option<String>,
    /// The next slots, in the schedule's zone.
    pub next: Vec<String>,
}

/// The chains that a request has started or taken up.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Chains {
    pub chains: Vec<Id>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Changed {
    /// How many batches, parameters or tokens.
    pub count: usize,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct TokenView {
    pub name: String,
    pub role: Role,
    /// The one space that it is good for, if not all.
    pub space: Option<String>,
    #[schemars(with = "String")]
    pub created_at: Timestamp,
    /// Shown once, when it is made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct AuditEntry {
    #[schemars(with = "String")]
    pub time: Timestamp,
    /// A token's name, or `local:USER` for the command line.
    pub by: String,
    pub action: String,
    pub target: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct WorkerView {
    pub name: String,
    pub labels: Vec<String>,
    /// How many runs it may execute at once.
    pub slots: usize,
    pub running: usize,
    pub is_draining: bool,
    /// Whether these are the server's own threads.
    pub is_local: bool,
    #[schemars(with = "String")]
    pub seen_at: Timestamp,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct UserView {
    pub name: String,
    pub role: Role,
    #[schemars(with = "String")]
    pub created_at: Timestamp,
}

/// The runs that were made in one period, by how they stand now.
#[derive(Serialize, JsonSchema)]
pub struct Activity {
    #[schemars(with = "String")]
    pub from: Timestamp,
    pub succeeded: usize,
    pub failed: usize,
    pub other: usize,
}

#[derive(Serialize, JsonSchema)]
pub struct ExportedFile {
    pub path: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct DryRun {
    pub report: ChainReport,
    /// Of its first run.
    pub steps: Vec<StepRecord>,
    /// The steps of any of its runs that were not done, as `workflow.step`.
    pub skipped: Vec<String>,
    /// Where the server has put its files and mails, if it made any.
    pub folder: Option<std::path::PathBuf>,
    pub files: Vec<String>,
    pub mails: Vec<Mail>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct DryReplay {
    /// With what each automation would make of it now.
    pub event: Event,
    /// The runs that it would start.
    pub runs: Vec<Run>,
}
