//! One attempt at a run, from its journal to its outcome.

use std::collections::HashMap;
use std::path::Path;
use std::sync::OnceLock;

use bytes::Bytes;
use eddy_spec::protocol::{Blobs, Commit, End, Entry, Host, Job, Lease, Outcome};
use eddy_spec::records::{Batch, BlobId, StepRecord, TableRef};
use eddy_spec::{Project, Sandbox, Span};
use eddy_tables::Table;
use parking_lot::Mutex;

use crate::Worker;
use crate::cache::Cache;
use crate::connections::Connections;
use crate::files::Exports;
use crate::frame::{Deadline, Params, Setting, Slot};
use crate::halt::{Halt, Result};
use crate::handlers::run_workflow;
use crate::mail::Mailer;
use crate::steps::moves;
use crate::transaction::Transaction;

const NO_INPUT: &str =
    "no step before this one makes a table; add a `read`, `load` or `sql` step, or name one with `from`";
const MOVES: &str = "moves";

pub struct Run<'a> {
    pub job: &'a Job,
    pub host: &'a dyn Host,
    pub exports: Exports,
    pub mailer: &'a Mailer,
    pub connections: &'a Connections,
    /// Held to commit, and to read stored and staged state as one.
    pub turn: Mutex<()>,
    pub report: Mutex<Report>,
    cache: &'a Cache,
    /// Tables that the host has not been sent yet.
    unsent: Mutex<HashMap<BlobId, Vec<Bytes>>>,
    sandbox: OnceLock<Sandbox>,
}

/// What history shows of the top-level steps.
#[derive(Default)]
pub struct Report {
    pub steps: std::collections::BTreeMap<usize, StepRecord>,
    pub running: std::collections::BTreeMap<usize, StepRecord>,
    pub has_changed: bool,
    pub failures: Vec<(String, String)>,
    moved: Vec<String>,
}

impl Report {
    /// With those that are under way.
    pub fn so_far(&self) -> Vec<StepRecord> {
        let all: std::collections::BTreeMap<_, _> = self.steps.iter().chain(&self.running).collect();
        all.into_values().cloned().collect()
    }
}

impl<'a> Run<'a> {
    pub fn new(job: &'a Job, host: &'a dyn Host, worker: &'a Worker) -> Self {
        let Worker { cache, mailer, connections } = worker;
        let (turn, report, unsent, sandbox) = Default::default();
        Self { job, host, exports: Exports::new(job), mailer, connections, turn, report, cache, unsent, sandbox }
    }

    pub fn project(&self) -> &'a Project {
        &self.job.project
    }

    pub fn sandbox(&self) -> &Sandbox {
        self.sandbox.get_or_init(|| {
            Sandbox::new(self.project(), &self.job.state).under(self.job.rehearsal.as_ref().map(|it| it.folder.clone()))
        })
    }

    /// Puts the exported files in place.
    pub fn settle(&self) -> Result<()> {
        self.exports.settle(self.host)
    }

    pub fn place(&self, span: Span) -> String {
        self.project().sources.place(span)
    }

    pub fn execute(&self) -> Outcome {
        let transaction = Transaction::new(self, None, String::new());
        let result = match self.job.journal.get(MOVES) {
            Some(Entry::Moves(files)) => self.carry_out(&moves::still_due(files)).map(|()| None),
            _ => self.steps(&transaction).and_then(|message| self.succeed(&transaction).map(|()| message)),
        };
        let end = match result {
            Ok(message) => End::Succeeded { message },
            Err(Halt::Waiting(until)) => End::Waiting { until: until.0 },
            Err(Halt::Failed { step, error }) => End::Failed { step, error },
            Err(Halt::Stopped(_) | Halt::Interrupted) => {
                return Outcome::interrupted();
            }
        };
        let commit =
            if matches!(end, End::Succeeded { .. }) { transaction.last_commit() } else { transaction.checkpoint() };
        match commit {
            Ok(commit) => Outcome { end, commit },
            Err(Halt::Failed { step, error }) => {
                Outcome { end: End::Failed { step, error }, commit: Commit::default() }
            }
            Err(_) => Outcome::interrupted(),
        }
    }

    /// Gives the message of a `stop`.
    fn steps(&self, transaction: &Transaction) -> Result<Option<String>> {
        let run = &self.job.run;
        let workflow = &self.project().workflows[&run.workflow];
        let deadline =
            workflow.timeout.map(|timeout| Deadline::new("the run", timeout, run.started_at.unwrap_or(run.created_at)));
        let round = if run.retries == 0 { String::new() } else { run.retries.to_string() };
        let params = Params::new(workflow, run.params.clone(), transaction, "")?;
        let setting = Setting {
            transaction,
            params: &params,
            path: String::new(),
            round,
            deadline,
            item: None,
            row: None,
            handled: None,
            database: None,
        };
        match run_workflow(workflow, setting, Slot::Missing(NO_INPUT.into()), false) {
            Err(Halt::Stopped(message)) => Ok(Some(message)),
            result => result.map(|_| None),
        }
    }

    /// A file is moved only once the commit is on disk, so a run with moves commits before it ends.
    fn succeed(&self, transaction: &Transaction) -> Result<()> {
        self.settle()?;
        let staged = transaction.moves();
        if staged.is_empty() {
            return Ok(());
        }
        let mut commit = transaction.last_commit()?;
        commit.journal.push((MOVES.into(), Entry::Moves(moves::stamped(&staged))));
        self.host.commit(commit)?;
        self.host.sync()?;
        self.carry_out(&staged)
    }

    /// Ends the transaction of a failure's handler.
    pub fn commit_and_move(&self, transaction: &Transaction) -> Result<()> {
        transaction.commit()?;
        self.host.sync()?;
        self.carry_out(&transaction.moves()).or_else(|halt| {
            tracing::warn!(run = self.job.run.number, "a handler could not move a file: {halt:?}");
            Ok(())
        })
    }

    /// The top-level steps so far, as an earlier attempt left them if this one has replayed none.
    pub fn reported_steps(&self) -> Vec<StepRecord> {
        let report = self.report.lock();
        if report.steps.is_empty() { self.job.run.steps.clone() } else { report.steps.values().cloned().collect() }
    }

    /// History lists a handler that failed after the steps, with the latest failure of each.
    pub fn report_handler(&self, record: StepRecord) {
        let (known, first) = (self.reported_steps(), self.project().workflows[&self.job.run.workflow].body.steps.len());
        let mut report = self.report.lock();
        if report.steps.is_empty() {
            report.steps.extend(known.into_iter().enumerate());
        }
        let is_free = |at: &usize| report.steps.get(at).is_none_or(|other| other.id == record.id);
        let at = (first..).find(is_free).unwrap_or(first);
        report.steps.insert(at, record);
        report.has_changed = true;
    }

    fn carry_out(&self, files: &[(String, String)]) -> Result<()> {
        if let Some(rehearsal) = &self.job.rehearsal {
            // The project's own files stay where they are.
            let (own, real): (Vec<_>, Vec<_>) =
                files.iter().cloned().partition(|file| Path::new(&file.0).starts_with(&rehearsal.folder));
            for (from, to) in &real {
                if rehearsal.is_test() {
                    _ = Path::new(to).parent().map(std::fs::create_dir_all).map(|_| std::fs::copy(from, to));
                }
                self.sandbox().hide(from)?;
            }
            let moved = files
                .iter()
                .filter_map(|file| Path::new(&file.1).strip_prefix(&rehearsal.folder).ok())
                .filter(|_| rehearsal.is_test());
            rehearsal.seen().files.extend(moved.map(|path| path.to_string_lossy().into_owned()));
            return moves::carry_out(&own);
        }
        moves::carry_out(files)?;
        self.report.lock().moved.extend(files.iter().filter(|(from, to)| from != to).map(|file| file.0.clone()));
        Ok(())
    }

    /// Where the table is, or will be once a commit names it.
    pub fn store(&self, table: &Table, leases: &mut Vec<Lease>) -> Result<TableRef> {
        if let Some((place, lease)) =
            table.stored().and_then(|place| Some((place, self.host.lease(place.blob, false)?)))
        {
            leases.push(lease);
            return Ok(place);
        }
        let (place, parts) =
            (TableRef { blob: BlobId::now_v7(), offset: 0, rows: table.height() as u64 }, table.encode()?);
        let bytes = parts.iter().map(Bytes::len).sum();
        leases.extend(self.host.lease(place.blob, true));
        self.unsent.lock().insert(place.blob, parts);
        table.mark_stored(place);
        if table.is_compact() {
            self.cache.insert(place.blob, table, bytes);
        }
        Ok(place)
    }

    pub fn load(&self, place: TableRef) -> std::result::Result<Table, String> {
        self.cache.load(place, self)
    }

    /// The batches as one table.
    pub fn load_all(&self, batches: &[Batch]) -> std::result::Result<Table, String> {
        self.cache.load_all(batches.iter().map(|batch| batch.table).collect(), self)
    }

    /// Adds what goes with any commit: new tables, the steps so far, and files that are really there.
    pub fn complete(&self, mut commit: Commit) -> Result<Commit> {
        if self.host.is_interrupted() {
            return Err(Halt::Interrupted);
        }
        self.settle()?;
        let mut unsent = self.unsent.lock();
        commit.blobs = commit.named_blobs().filter_map(|id| unsent.remove_entry(&id)).collect();
        let mut report = self.report.lock();
        commit.steps = std::mem::take(&mut report.has_changed).then(|| report.steps.values().cloned().collect());
        (commit.failures, commit.moved) = (std::mem::take(&mut report.failures), std::mem::take(&mut report.moved));
        Ok(commit)
    }
}

impl Blobs for Run<'_> {
    fn blob(&self, id: BlobId) -> std::result::Result<Bytes, String> {
        // In its turn, a table is either unsent or with the host, never on its way.
        let _turn = self.turn.lock();
        let unsent = self.unsent.lock().get(&id).map(|parts| parts.concat().into());
        unsent.map_or_else(|| self.host.blob(id), Ok)
    }
}

impl Drop for Run<'_> {
    fn drop(&mut self) {
        self.cache.forget(&Vec::from_iter(self.unsent.get_mut().keys().copied()));
    }
}
