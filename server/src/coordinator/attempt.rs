//! One attempt at a run: what it sees of the state, and its commits.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::{AtomicBool, Ordering};

use bytes::Bytes;
use eddy_engine::{Committed, Dispatch};
use eddy_events::Value;
use eddy_snapshots::{Catalog, Kept, Key, Prefix, Provenance, Shelf, ShelfKey, Store, Ticket};
use eddy_spec::Project;
use eddy_spec::config::SnapshotScope;
use eddy_spec::protocol::{Blobs, Commit, DeliveryKey, End, Entry, Host, Interrupted, Job, Lease, Outcome, Write};
use eddy_spec::records::{Batch, BlobId, ColumnTypes, Delivery, Resource, Run};
use eddy_spec::records::{Fate, Progress, Status, StepRecord};
use jiff::Timestamp;
use jiff::civil::Date;
use parking_lot::Mutex;

use super::Space;
use super::core::Core;
use super::leases::Remote;
use crate::history::Printed;
use crate::refusal::Result;

const MAX_LOG_BYTES: usize = 16 << 20;

pub struct Attempt {
    space: Arc<Space>,
    project: Arc<Project>,
    pub number: u64,
    pub chain: u64,
    workflow: String,
    /// Set under the space's lock, and checked there by each commit: a late attempt changes nothing.
    is_interrupted: AtomicBool,
    is_cancelled: AtomicBool,
    logged_bytes: AtomicUsize,
    pub(super) remote: Mutex<Option<Remote>>,
    /// With those that are under way.
    pub steps: Mutex<Option<Vec<StepRecord>>>,
    view: Mutex<View>,
    pub progress: Mutex<Option<Progress>>,
    /// Why it cannot carry on from its journal.
    staleness: Option<String>,
}

struct View {
    shelves: Vec<(String, Shelf)>,
    kept: Box<dyn Fn(&str) -> Kept + Send + Sync>,
    reads: Vec<(Resource, u64)>,
    /// All that it has seen is durable once this is. Absent until an outside effect asks.
    ticket: Option<Ticket>,
}

fn task_key(workflow: &str, step: &str, date: Date) -> Key {
    Prefix::Task.text(&date.to_string()).text(workflow).text(step)
}

pub(super) fn shelf_key(project: &Project, snapshot: &str, chain: u64) -> ShelfKey {
    let is_own = project.snapshots.get(snapshot).is_some_and(|snapshot| snapshot.scope == SnapshotScope::Chain);
    ShelfKey { chain: if is_own { chain } else { 0 }, name: snapshot.into() }
}

/// What the run's journal was made from, that has changed since. A change to what it only reads
/// matters for a retry, which may come much later, but not after a wait or a restart.
pub(super) fn staleness(run: &Run, project: &Project, catalog: &Catalog, is_retry: bool) -> Option<String> {
    let access = &project.workflows.get(&run.workflow)?.body.access;
    let changed = run.reads.iter().find_map(|(resource, version)| match resource {
        Resource::Snapshot(name) => {
            let shelf = catalog.shelf(&shelf_key(project, name, run.chain.number())).cloned().unwrap_or_default();
            let has_changed = if access.saves.contains(name) {
                shelf.version() != *version
            } else {
                is_retry && shelf.replaced_at() > *version
            };
            has_changed.then(|| format!("snapshot `{name}`"))
        }
        Resource::Param(name) => ((is_retry || access.keeps.contains(name))
            && catalog.kept()(name).version != *version)
            .then(|| format!("kept parameter `{name}`")),
    })?;
    Some(format!(
        "the {changed} has changed since run {} read it, so it cannot carry on; start a fresh run with `eddy run {}`",
        run.number, run.workflow
    ))
}

/// A run's journal by path, in the order that it was written.
pub(crate) fn journal<C: Default + Extend<(String, Entry)>>(store: &Store, run: &Run) -> Result<C> {
    let mut entries = C::default();
    for position in 0..run.journal {
        entries.extend(
            store
                .get::<Vec<(String, Entry)>>(&Prefix::Journal.number(run.number).number(position))?
                .unwrap_or_default(),
        );
    }
    Ok(entries)
}

impl Attempt {
    pub(super) fn begin(space: Arc<Space>, dispatch: Dispatch, core: &mut Core) -> (Arc<Self>, Dispatch) {
        let run = &dispatch.run;
        let view =
            View { shelves: Vec::new(), kept: Box::new(|_| Kept::default()), reads: run.reads.clone(), ticket: None };
        let attempt = Arc::new(Self {
            space,
            project: dispatch.project.clone(),
            number: run.number,
            chain: run.chain.number(),
            workflow: run.workflow.clone(),
            is_interrupted: AtomicBool::new(false),
            is_cancelled: AtomicBool::new(false),
            logged_bytes: AtomicUsize::new(0),
            remote: Mutex::default(),
            steps: Mutex::default(),
            view: view.into(),
            progress: Mutex::default(),
            staleness: staleness(run, &dispatch.project, &core.catalog, false),
        });
        attempt.refresh(&core.catalog);
        core.attempts.insert(run.number, attempt.clone());
        (attempt, dispatch)
    }

    fn refresh(&self, catalog: &Catalog) {
        let access = &self.project.workflows[&self.workflow].body.access;
        let shelf = |name: &String| {
            (name.clone(), catalog.shelf(&shelf_key(&self.project, name, self.chain)).cloned().unwrap_or_default())
        };
        let mut view = self.view.lock();
        (view.shelves, view.kept, view.ticket) =
            (access.loads.iter().map(shelf).collect(), Box::new(catalog.kept()), None);
    }

    fn delivery_key(&self, key: DeliveryKey) -> Key {
        Prefix::Delivery.number(if key.outlives_run { 0 } else { self.number }).bytes(&key.digest)
    }

    pub fn interrupt(&self) {
        self.is_interrupted.store(true, Ordering::Release);
    }

    pub fn cancel(&self) {
        self.is_cancelled.store(true, Ordering::Relaxed);
        self.interrupt();
    }

    pub(super) fn journal(&self, run: &Run) -> std::result::Result<HashMap<String, Entry>, String> {
        self.staleness.clone().map_or_else(|| journal(&self.space.store, run).map_err(|error| error.detail), Err)
    }

    pub(super) fn execute(&self, Dispatch { run, project, previous_success_at }: Dispatch) -> Outcome {
        self.space.store.keep_pace();
        let (state, rehearsal) =
            (self.space.state.clone(), self.space.staging.as_ref().map(|staging| staging.rehearsal.clone()));
        self.journal(&run).map_or_else(Outcome::failure, |journal| {
            let job = Job { project, run, previous_success_at, state, journal, rehearsal };
            Outcome::unless_panicking(|| self.space.executor.execute(job, self))
        })
    }

    pub(super) fn commit_locked(&self, core: &mut Core, commit: Commit, now: Timestamp) {
        self.apply(core, commit, now);
        self.refresh(&core.catalog);
    }

    /// As `record_deliveries`, without waiting for the disk.
    pub(super) fn note_deliveries(
        &self,
        records: Vec<(DeliveryKey, Delivery)>,
        is_intent: bool,
    ) -> std::result::Result<bool, Interrupted> {
        self.space.update(|core, _| {
            if is_intent && self.is_interrupted() {
                return Err(Interrupted);
            }
            // An attempt's own intent and its result may follow each other, but nothing follows a mail that was sent.
            let is_taken = |(key, new): &(DeliveryKey, Delivery)| {
                let is_final = |known: Delivery| {
                    known.fate == Fate::Sent || (known.fate == Fate::Unknown && known.attempt != new.attempt)
                };
                self.delivery(*key).map_or(true, |known| known.is_some_and(is_final))
            };
            let is_free = !records.iter().any(is_taken);
            if is_free {
                core.record_deliveries(self.number, &records);
            }
            Ok(is_free)
        })
    }

    pub(super) fn end(&self, core: &mut Core, outcome: Outcome, now: Timestamp) {
        // A cancelled run's attempt has been taken off already.
        if core.attempts.remove(&self.number).is_none() {
            return;
        }
        self.view.lock().shelves.clear();
        if !matches!(outcome.end, End::Interrupted) {
            self.apply(core, outcome.commit, now);
        }
        core.engine.finish(self.number, outcome.end, now);
    }

    fn apply(&self, core: &mut Core, commit: Commit, now: Timestamp) {
        commit.moved.iter().for_each(|file| core.forget_file(&self.space, file));
        let Core { engine, catalog, changes, .. } = core;
        let Some(run) = engine.open_run(self.number) else { return };
        if self.project.workflows[&self.workflow].can_be_awaited {
            let succeeded = commit.steps.iter().flatten().filter(|step| step.status == Status::Succeeded);
            let is_news =
                |step: &&StepRecord| !run.steps.iter().any(|known| known.id == step.id && known.status == step.status);
            succeeded.filter(is_news).for_each(|step| changes.put(task_key(&self.workflow, &step.id, run.date), &now));
        }
        let from = Provenance { time: now, run: Some(run.id), event: run.cause.event, chain: Some(run.chain) };
        let _held: Vec<_> = commit.blobs.into_iter().map(|(id, parts)| catalog.add_blob(id, parts, changes)).collect();
        let mut committed = Committed { failures: commit.failures, steps: commit.steps, ..Committed::default() };
        let mut view = self.view.lock();
        for write in commit.writes {
            let (resource, version) = match write {
                Write::Fire { event, payload } => {
                    committed.events.push((event, payload));
                    continue;
                }
                Write::Keep { param, value } => {
                    catalog.keep(&param, Some(value), changes);
                    (Resource::Param(param.clone()), catalog.kept()(&param).version)
                }
                Write::Save { snapshot, table, mode, columns } => {
                    let key = shelf_key(&self.project, &snapshot, self.chain);
                    committed.has_shrunk_a_snapshot |= catalog.save(&key, (table, mode, columns), from, changes);
                    committed.saved.extend((!committed.saved.contains(&snapshot)).then(|| snapshot.clone()));
                    (Resource::Snapshot(snapshot), catalog.shelf(&key).map_or(0, Shelf::version))
                }
            };
            // Its own writes do not make what it read stale.
            view.reads.iter_mut().filter(|read| read.0 == resource).for_each(|read| read.1 = version);
        }
        if !commit.journal.is_empty() {
            commit
                .journal
                .iter()
                .flat_map(|entry| entry.1.blobs())
                .for_each(|id| catalog.hold_for_run(self.number, id, changes));
            changes.put(Prefix::Journal.number(self.number).number(run.journal), &commit.journal);
            committed.journalled = Some(view.reads.clone());
        }
        engine.commit(self.number, committed, now);
    }
}

impl View {
    fn note(&mut self, resource: Resource, version: u64) {
        self.reads.retain(|read| read.0 != resource);
        self.reads.push((resource, version));
    }
}

impl Blobs for Attempt {
    fn blob(&self, id: BlobId) -> std::result::Result<Bytes, String> {
        self.space.blob(id)
    }
}

impl Host for Attempt {
    fn batches(&self, snapshot: &str) -> (Vec<Batch>, Lease) {
        let mut view = self.view.lock();
        let shelf =
            view.shelves.iter().find(|shelf| shelf.0 == snapshot).map(|shelf| shelf.1.clone()).unwrap_or_default();
        view.note(Resource::Snapshot(snapshot.into()), shelf.version());
        (shelf.batches().cloned().collect(), Box::new(shelf))
    }

    fn lease(&self, blob: BlobId, is_new: bool) -> Option<Lease> {
        Some(Box::new(self.space.core.lock().catalog.hold(blob, is_new)?))
    }

    fn column_types(&self, snapshot: &str) -> ColumnTypes {
        self.space
            .core
            .lock()
            .catalog
            .shelf(&shelf_key(&self.project, snapshot, self.chain))
            .map(|shelf| shelf.columns().clone())
            .unwrap_or_default()
    }

    fn kept(&self, param: &str) -> Option<Value> {
        let mut view = self.view.lock();
        let kept = (view.kept)(param);
        view.note(Resource::Param(param.into()), kept.version);
        kept.value
    }

    fn commit(&self, commit: Commit) -> std::result::Result<(), Interrupted> {
        self.space.store.keep_pace();
        self.space.update(|core, now| {
            if self.is_interrupted() {
                return Err(Interrupted);
            }
            self.commit_locked(core, commit, now);
            Ok(())
        })
    }

    fn sync(&self) -> std::result::Result<(), Interrupted> {
        let known = self.view.lock().ticket;
        // Under the space's lock, so that a commit that is being submitted is counted.
        let ticket = known
            .unwrap_or_else(|| self.space.update(|_, _| *self.view.lock().ticket.insert(self.space.store.latest())));
        self.space.store.wait(ticket);
        if self.is_interrupted() { Err(Interrupted) } else { Ok(()) }
    }

    fn delivery(&self, key: DeliveryKey) -> std::result::Result<Option<Delivery>, String> {
        let original = self
            .space
            .staging
            .iter()
            .flat_map(|staging| &staging.original)
            .filter(|_| key.outlives_run)
            .map(|original| &original.0);
        let mut found = [&self.space]
            .into_iter()
            .chain(original)
            .filter_map(|space| space.store.get(&self.delivery_key(key)).transpose());
        found.next().transpose().map_err(|error| error.to_string())
    }

    fn record_deliveries(
        &self,
        records: Vec<(DeliveryKey, Delivery)>,
        is_intent: bool,
    ) -> std::result::Result<bool, Interrupted> {
        let is_recorded = self.note_deliveries(records, is_intent)?;
        if is_intent {
            self.space.store.wait(self.space.store.latest());
        }
        Ok(is_recorded)
    }

    fn has_succeeded(&self, workflow: &str, step: &str, date: Date) -> std::result::Result<bool, Interrupted> {
        // What follows from it must wait for the disk too.
        self.view.lock().ticket = None;
        Ok(matches!(self.space.store.get::<Timestamp>(&task_key(workflow, step, date)), Ok(Some(_))))
    }

    fn log(&self, step: &str, mut lines: Vec<String>) {
        let bytes = lines.iter().map(|line| line.len() + 1).sum();
        let before = self.logged_bytes.fetch_add(bytes, Ordering::Relaxed);
        if before > MAX_LOG_BYTES {
            return;
        } else if before + bytes > MAX_LOG_BYTES {
            lines = vec![format!("the run's log is capped at {} MiB, and the rest is left out", MAX_LOG_BYTES >> 20)];
        }
        self.space.store.keep_pace();
        self.space.update(|core, time| core.log(self.number, before, Printed { time, step: step.into(), lines }));
    }

    fn now(&self) -> Timestamp {
        self.space.now()
    }

    fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::Relaxed)
    }

    fn show_steps(&self, steps: Vec<StepRecord>) {
        *self.steps.lock() = Some(steps);
    }

    fn is_interrupted(&self) -> bool {
        self.is_interrupted.load(Ordering::Acquire)
    }

    fn progress(&self, step: &str, done: u64, total: u64) {
        Progress::advance(&mut self.progress.lock(), step, done, total);
    }
}
