//! One attempt at a run: what it sees of the state, and its commits.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bytes::Bytes;
use eddy_engine::{Committed, Dispatch};
use eddy_events::Value;
use eddy_snapshots::{Catalog, Kept, Key, Prefix, Provenance, Shelf, ShelfKey, Store, Ticket};
use eddy_spec::Project;
use eddy_spec::config::SnapshotScope;
use eddy_spec::protocol::{Blobs, Commit, DeliveryKey, End, Entry, Host, Interrupted, Job, Lease, Outcome, Write};
use eddy_spec::records::{Batch, BlobId, ColumnTypes, Delivery, Resource, Run};
use jiff::Timestamp;
use parking_lot::Mutex;

use super::core::Core;
use super::{Space, pool};
use crate::refusal::Result;
use crate::views::Progress;

pub struct Attempt {
    space: Arc<Space>,
    project: Arc<Project>,
    number: u64,
    pub chain: u64,
    workflow: String,
    /// Set under the space's lock, and checked there by each commit: a late attempt changes nothing.
    is_interrupted: AtomicBool,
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

    pub(super) fn execute(&self, dispatch: Dispatch) -> Outcome {
        let Dispatch { run, project, previous_success_at } = dispatch;
        match self
            .staleness
            .clone()
            .map_or_else(|| journal::<HashMap<_, _>>(&self.space.store, &run).map_err(|error| error.detail), Err)
        {
            Ok(journal) => self
                .space
                .executor
                .execute(Job { project, run, previous_success_at, state: self.space.state.clone(), journal }, self),
            Err(error) => pool::failure(error),
        }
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
            self.apply(core, commit, now);
            self.refresh(&core.catalog);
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
        self.space.store.get(&self.delivery_key(key)).map_err(|error| error.to_string())
    }

    fn record_delivery(
        &self,
        keys: &[DeliveryKey],
        delivery: &Delivery,
        wait: bool,
    ) -> std::result::Result<(), Interrupted> {
        self.space.update(|core, _| keys.iter().for_each(|key| core.changes.put(self.delivery_key(*key), delivery)));
        if wait {
            self.space.store.wait(self.space.store.latest());
        }
        if self.is_interrupted() { Err(Interrupted) } else { Ok(()) }
    }

    fn is_interrupted(&self) -> bool {
        self.is_interrupted.load(Ordering::Acquire)
    }

    fn progress(&self, step: &str, done: u64, total: u64) {
        let mut progress = self.progress.lock();
        match &mut *progress {
            Some(known) if known.step == step => (known.done, known.total) = (done, total),
            Some(known) if known.total > total && known.done < known.total => {}
            other => *other = Some(Progress { step: step.into(), done, total }),
        }
    }
}
