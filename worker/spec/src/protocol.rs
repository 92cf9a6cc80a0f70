//! What the server and a worker say to each other about one run.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use eddy_events::{Record, Value};
use jiff::Timestamp;
use jiff::civil::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::config::{Format, Snapshot};
use crate::records::{Batch, BlobId, ColumnTypes, Delivery, Run, Status, StepRecord, TableRef};
use crate::rehearsal::Rehearsal;
use crate::{Problem, Project};

/// For every thread that runs steps: SQL is evaluated recursively. Untouched stack costs nothing.
pub const STACK_BYTES: usize = 64 << 20;

/// All that the server needs a table engine for.
pub trait Executor: Send + Sync + 'static {
    /// Takes a run as far as it will go, on the calling thread.
    fn execute(&self, job: Job, host: &dyn Host) -> Outcome;
    /// These tables are gone from the store, and need not be cached any longer.
    fn forget(&self, blobs: &[BlobId]);
    /// Finds the problems in a project that the compiler cannot, such as SQL's.
    fn check(&self, project: &Project) -> Vec<Problem>;
    /// As `check`, with columns followed from the files that are there, and with warnings.
    fn review(&self, project: &Project) -> Vec<Problem>;
    /// Tries an account out, and says what happened.
    fn test_connection(&self, project: &Project, name: &str) -> Result<String, String>;
    /// Writes a page of a snapshot's rows.
    fn render(&self, view: SnapshotView, blobs: &dyn Blobs) -> Result<Vec<u8>, String>;
    /// Reads an uploaded file as a batch for a snapshot whose columns are now `known`.
    fn import(&self, file: Upload, snapshot: (&str, &Snapshot), known: &ColumnTypes) -> Result<Commit, String>;
}

pub struct SnapshotView<'a> {
    pub definition: Option<&'a Snapshot>,
    pub batches: Vec<Batch>,
    pub rows: std::ops::Range<usize>,
    pub format: Format,
    /// A column, and whether its largest values come first.
    pub sort: Option<(String, bool)>,
    pub batch_columns: bool,
}

impl<'a> SnapshotView<'a> {
    pub fn whole(definition: Option<&'a Snapshot>, batches: Vec<Batch>, format: Format) -> Self {
        Self { definition, batches, rows: 0..usize::MAX, format, sort: None, batch_columns: false }
    }
}

pub struct Upload {
    pub name: String,
    pub bytes: Vec<u8>,
    pub label: Option<String>,
}

pub struct Job {
    pub project: Arc<Project>,
    pub run: Arc<Run>,
    pub previous_success_at: Option<Timestamp>,
    /// The state folder, which no step may touch.
    pub state: Arc<Path>,
    /// What earlier attempts recorded, by path.
    pub journal: HashMap<String, Entry>,
    pub rehearsal: Option<Arc<Rehearsal>>,
}

pub trait Blobs: Send + Sync {
    fn blob(&self, id: BlobId) -> Result<Bytes, String>;

    /// The first and the last bytes of a large one, where reading only those is possible.
    fn ends(&self, _: BlobId) -> Option<[Vec<u8>; 2]> {
        None
    }
}

/// The server, as one attempt at a run sees it. Reads show the state as of the attempt's start
/// or its last commit, whatever other runs do meanwhile.
pub trait Host: Blobs {
    fn batches(&self, snapshot: &str) -> (Vec<Batch>, Lease);
    /// Nothing where an existing table has already gone.
    fn lease(&self, blob: BlobId, is_new: bool) -> Option<Lease>;
    fn column_types(&self, snapshot: &str) -> ColumnTypes;
    /// A kept parameter, named as `workflow/name`.
    fn kept(&self, param: &str) -> Option<Value>;
    fn commit(&self, commit: Commit) -> Result<(), Interrupted>;
    /// Returns once all that led here is on disk. It comes before any outside effect.
    fn sync(&self) -> Result<(), Interrupted>;
    /// The latest record, whoever wrote it.
    fn delivery(&self, key: DeliveryKey) -> Result<Option<Delivery>, String>;
    /// Is no part of a commit, so no rollback undoes it. An intent is on disk when this returns; a late attempt
    /// may record none, and false means that another run has taken the mail on meanwhile.
    fn record_deliveries(&self, records: Vec<(DeliveryKey, Delivery)>, is_intent: bool) -> Result<bool, Interrupted>;
    /// Whether that step of a workflow that can be awaited has succeeded in a run of this date.
    fn has_succeeded(&self, workflow: &str, step: &str, date: Date) -> Result<bool, Interrupted>;
    /// What a step's program has printed. No rollback undoes it.
    fn log(&self, step: &str, lines: Vec<String>);
    /// The time, which is virtual in a test.
    fn now(&self) -> Timestamp;
    fn is_interrupted(&self) -> bool;
    /// Whether it is interrupted for good, and not just until a restart.
    fn is_cancelled(&self) -> bool;
    fn progress(&self, step: &str, done: u64, total: u64);
    /// A top-level step that may take long has begun, after these.
    fn show_steps(&self, steps: Vec<StepRecord>);
}

/// Names one mail to one recipient.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct DeliveryKey {
    pub digest: [u8; 32],
    pub outlives_run: bool,
}

/// Keeps stored tables from being dropped, for as long as it lives.
pub type Lease = Box<dyn Send + Sync>;

/// The run was cancelled or the server is stopping: the attempt may change nothing more.
#[derive(Debug)]
pub struct Interrupted;

/// Becomes visible and durable as a whole.
#[derive(Default, Serialize, Deserialize)]
pub struct Commit {
    pub writes: Vec<Write>,
    pub journal: Vec<(String, Entry)>,
    /// The bytes, in parts, of tables that are named here for the first time.
    pub blobs: Vec<(BlobId, Vec<Bytes>)>,
    /// The top-level steps so far, where they have changed.
    pub steps: Option<Vec<StepRecord>>,
    /// Steps that have failed for good since the last commit, with their errors.
    pub failures: Vec<(String, String)>,
    /// Files that the run has moved away. A watch takes another of the same name as news.
    pub moved: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Write {
    Save { snapshot: String, table: TableRef, mode: SaveMode, columns: ColumnTypes },
    Keep { param: String, value: Value },
    Fire { event: String, payload: Record },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum SaveMode {
    /// Takes the place of every batch.
    Whole,
    /// Adds a batch, and drops any other with the same label.
    Append { label: Option<Value> },
    /// Takes the place of this table in the batches that hold it.
    Amend(TableRef),
}

#[derive(Serialize, Deserialize)]
pub struct Outcome {
    pub end: End,
    pub commit: Commit,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum End {
    Succeeded { message: Option<String> },
    Failed { step: Option<String>, error: String },
    Waiting { until: Timestamp },
    Interrupted,
}

/// A file's size, and when it was last written, in seconds and nanoseconds.
pub type FileStamp = (u64, i64, i64);

/// One fact in a run's journal. A later entry for the same path takes an earlier one's place.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Entry {
    Step(StepEntry),
    Iteration(IterationEntry),
    /// What a run or an iteration has staged, each with the path of the step that staged it.
    Staged(Vec<(String, Staged)>),
    /// The parameters that a workflow started with.
    Params(Record),
    Attempt(Attempt),
    /// Files that are to be moved, now that the run has committed, each with what it was like then.
    Moves(Vec<((String, String), Option<FileStamp>)>),
    /// A failure that handlers are to tell of, so that what failed does not run again meanwhile.
    Failure(StepRecord),
    /// A handler has ended.
    Handled,
    /// An outside effect has begun.
    Effect,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Staged {
    Write(Write),
    Move { from: String, to: String },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StepEntry {
    pub record: StepRecord,
    pub value: Value,
    /// Those of its outputs that later steps still need.
    pub tables: Vec<(String, Result<TableRef, String>)>,
    pub sets: Record,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct IterationEntry {
    /// The loop's id.
    pub step: String,
    pub item: Record,
    pub status: Status,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub table: Option<TableRef>,
    #[serde(default, skip_serializing_if = "Record::is_empty")]
    pub sets: Record,
    /// Which attempt at the loop this was in. A failed iteration runs again in the next.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub round: String,
    /// The message of a `stop` in it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stopped: Option<String>,
    /// The files that it exported.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
}

/// Where a step stands in its retries and waits.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Attempt {
    pub failed: u32,
    /// When the attempt may start, and from when its timeout and any wait are counted.
    pub starts_at: Timestamp,
}

impl IterationEntry {
    /// As `region = north`.
    pub fn label(&self) -> String {
        self.item
            .iter()
            .take(3)
            .map(|(name, value)| format!("{name} = {}", value.brief()))
            .collect::<Vec<_>>()
            .join(", ")
    }
}

impl Commit {
    pub fn named_blobs(&self) -> impl Iterator<Item = BlobId> {
        self.writes.iter().filter_map(Write::blob).chain(self.journal.iter().flat_map(|entry| entry.1.blobs()))
    }
}

impl Outcome {
    pub fn interrupted() -> Self {
        Self { end: End::Interrupted, commit: Commit::default() }
    }

    pub fn failure(error: String) -> Self {
        Self { end: End::Failed { step: None, error }, commit: Commit::default() }
    }

    pub fn unless_panicking(execute: impl FnOnce() -> Self) -> Self {
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(execute))
            .unwrap_or_else(|_| Self::failure("eddy itself failed; please report this".into()))
    }
}

impl Write {
    pub fn blob(&self) -> Option<BlobId> {
        match self {
            Self::Save { table, .. } => Some(table.blob),
            _ => None,
        }
    }
}

impl Entry {
    /// The stored tables that it needs kept.
    pub fn blobs(&self) -> Vec<BlobId> {
        match self {
            Self::Step(step) => step.tables.iter().filter_map(|(_, table)| Some(table.as_ref().ok()?.blob)).collect(),
            Self::Iteration(iteration) => iteration.table.iter().map(|table| table.blob).collect(),
            Self::Staged(staged) => (staged.iter())
                .filter_map(|(_, staged)| if let Staged::Write(write) = staged { write.blob() } else { None })
                .collect(),
            _ => Vec::new(),
        }
    }
}
