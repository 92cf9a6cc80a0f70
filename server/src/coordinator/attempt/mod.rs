//! One attempt at a run: what it sees of the state, and its commits.

mod host;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use eddy_engine::{Committed, Dispatch};
use eddy_snapshots::{Catalog, Kept, Key, Prefix, Provenance, Shelf, ShelfKey, Store, Ticket};
use eddy_spec::Project;
use eddy_spec::config::SnapshotScope;
use eddy_spec::protocol::{Commit, DeliveryKey, End, Entry, Host, Interrupted, Job, Outcome, Write};
use eddy_spec::records::{Delivery, Fate, Progress, Resource, Run, Status, StepRecord};
use jiff::Timestamp;
use jiff::civil::Date;
use parking_lot::Mutex;

use super::Space;
use super::core::Core;
use super::leases::Remote;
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
    /// Its steps so far, with those that are under way.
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
