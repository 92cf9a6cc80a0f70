//! A space on a scratch store and a virtual clock, driven from one thread: for tests, dry runs, previews and the simulation.

use std::sync::Arc;

use eddy_engine::Arrival;
use eddy_events::{Event, Id, IdRef, Origin, Record, Value};
use eddy_snapshots::{Ledger, Shelf, Store};
use eddy_spec::Project;
use eddy_spec::config::Format;
use eddy_spec::protocol::{Executor, SnapshotView, Upload};
use eddy_spec::records::{Chain, Run};
use eddy_spec::rehearsal::Rehearsal;
use eddy_spec::remote::{Answer, Call};
use jiff::civil::Date;
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;

use crate::coordinator::Request;
use crate::history::{Filter, Window};
use crate::refusal::{Refusal, Result};
use crate::views::{Accepted, ChainReport, KeptParam};
use crate::{Space, SpaceOptions};

const BY: &str = "rehearsal";
const MAX_TICKS: usize = 200_000;

/// What sets such a space apart.
pub(crate) struct Staging {
    pub rehearsal: Arc<Rehearsal>,
    pub clock: Mutex<Timestamp>,
    /// The real space that it is a copy of, with the snapshots as they were, so that their tables stay.
    pub original: Option<(Arc<Space>, Vec<Shelf>)>,
}

#[derive(Clone)]
pub struct Stage {
    space: Arc<Space>,
    _scratch: Arc<tempfile::TempDir>,
}

impl Stage {
    pub fn new(
        project: Arc<Project>,
        executor: Arc<dyn Executor>,
        rehearsal: Arc<Rehearsal>,
        now: Timestamp,
    ) -> Result<Self> {
        Self::open(project, executor, Staging { rehearsal, clock: now.into(), original: None })
    }

    /// With the snapshots and kept parameters that `original` has now.
    pub(crate) fn over(original: &Arc<Space>, project: Arc<Project>, rehearsal: Arc<Rehearsal>) -> Result<Self> {
        let (catalog, shelves, workflows) = {
            let mut core = original.core.lock();
            (
                core.catalog.fork(),
                core.catalog.shelves().map(|shelf| shelf.1.clone()).collect(),
                core.engine.workflow_states().clone(),
            )
        };
        let staging = Staging { rehearsal, clock: original.now().into(), original: Some((original.clone(), shelves)) };
        let stage = Self::open(project, original.executor.clone(), staging)?;
        stage.space.update(|core, _| (core.catalog, *core.engine.workflow_states()) = (catalog, workflows));
        Ok(stage)
    }

    fn open(project: Arc<Project>, executor: Arc<dyn Executor>, staging: Staging) -> Result<Self> {
        let scratch = tempfile::Builder::new().prefix("eddy-").tempdir()?;
        Ok(Self {
            space: Self::space(Store::scratch(scratch.path())?, project, executor, staging)?,
            _scratch: scratch.into(),
        })
    }

    fn space(store: Store, project: Arc<Project>, executor: Arc<dyn Executor>, staging: Staging) -> Result<Arc<Space>> {
        let state = staging.original.as_ref().map_or(store.dir(), |original| &original.0.state).to_owned();
        Space::on(store, &project.dir.clone(), &state, project, executor, SpaceOptions::default(), Some(staging))
    }

    pub fn now(&self) -> Timestamp {
        self.space.now()
    }

    pub fn import(&self, snapshot: &str, file: Upload) -> Result<()> {
        self.space.import(snapshot, file, BY).map(drop)
    }

    /// `param` is `workflow/name`.
    pub fn keep(&self, param: &str, value: Value) {
        self.space.update(|core, _| core.catalog.keep(param, Some(value), &mut core.changes));
    }

    /// Takes on schedules and deadlines, as a server does.
    pub fn keep_time(&self) {
        self.space.update(|core, now| core.engine.keep_time(now));
    }

    pub fn start(&self, workflow: &str, params: Record, date: Option<Date>) -> Result<Accepted> {
        self.space.start(workflow, params, date, Request { by: Some(BY), key: None })
    }

    /// As from the event's own source, whichever that is.
    pub fn fire(&self, name: &str, payload: Record, key: Option<String>) -> Result<Accepted> {
        let arrival = |time| Arrival { name: name.into(), payload, origin: Origin::Replay, time, idle_hops: 0 };
        self.space.update(|core, now| core.accept(&self.space, arrival(now), Request { by: None, key }, now))
    }

    pub(crate) fn replay(&self, event: Event) -> Result<Accepted> {
        self.space.replay(event, BY)
    }

    /// Takes this run to its end, and none that it starts. It is the only one that is open.
    pub(crate) fn follow(&self, id: Id) -> Result<Run> {
        loop {
            self.step();
            let run = self.space.run(IdRef::Whole(id))?;
            match run.wake_at {
                Some(time) => self.pass(time),
                None => return Ok(run),
            }
        }
    }

    /// Takes one ready run as far as it goes. False if there is none.
    pub fn step(&self) -> bool {
        self.space.execute_one()
    }

    /// Moves the clock on, and lets timers and leases fall due.
    pub fn pass(&self, until: Timestamp) {
        self.space.staging.iter().for_each(|staging| *staging.clock.lock() = until.max(self.now()));
        self.space.update(|core, now| {
            core.expire_leases(&self.space, now);
            core.engine.tick(now, now);
        });
    }

    /// Runs what is ready, and moves the clock from timer to timer for as long as `is_due`.
    fn run_while(&self, is_due: impl Fn(Timestamp) -> bool) -> Result<()> {
        for _ in 0..MAX_TICKS {
            while self.step() {}
            let next = self.space.core.lock().engine.next_tick();
            match next.filter(|next| is_due(*next)) {
                Some(next) => self.pass(next),
                None => return Ok(()),
            }
        }
        Err(Refusal::invalid(format!("over {MAX_TICKS} timers fell due; let less time pass")))
    }

    /// Follows the chains that are going to their end, and then those that their ends have begun.
    pub fn settle(&self) -> Result<()> {
        for _ in 0..2 {
            let going = Vec::from_iter(self.space.core.lock().engine.open_chains().map(|chain| chain.number));
            self.run_while(|_| going.iter().any(|chain| self.space.core.lock().engine.is_open(*chain)))?;
        }
        Ok(())
    }

    pub fn advance(&self, length: SignedDuration) -> Result<()> {
        let end = self
            .now()
            .checked_add(length)
            .map_err(|_| Refusal::invalid("that is too far ahead; let less time pass"))?;
        self.run_while(|next| next <= end).map(|()| self.pass(end))
    }

    fn all<T: DeserializeOwned>(&self, ledger: Ledger) -> Result<Vec<T>> {
        self.sync();
        let page = self.space.list(ledger, Filter::default(), Window { offset: 0, limit: usize::MAX })?;
        Ok(page.items.into_iter().rev().collect())
    }

    pub fn runs(&self) -> Result<Vec<Run>> {
        self.all(Ledger::Runs)
    }

    pub fn events(&self) -> Result<Vec<Event>> {
        self.all(Ledger::Events)
    }

    pub fn chains(&self) -> Result<Vec<Chain>> {
        self.all(Ledger::Chains)
    }

    pub(crate) fn report(&self, chain: Id) -> Result<(ChainReport, Option<Run>)> {
        self.sync();
        let chain = self.space.chain(IdRef::Whole(chain))?;
        Ok((self.space.report(&chain)?, chain.run.map(|run| self.space.run(IdRef::Whole(run))).transpose()?))
    }

    pub fn snapshot(&self, name: &str, format: Format) -> Result<Vec<u8>> {
        let ((_, shelf, _), project) = (self.space.shelf(name, None)?, self.space.project());
        let view = SnapshotView::whole(project.snapshots.get(name), shelf.batches().cloned().collect(), format);
        self.space.executor.render(view, &*self.space).map_err(Refusal::conflict)
    }

    pub fn kept(&self) -> Vec<KeptParam> {
        self.space.kept_params()
    }
}

/// What a simulation needs besides.
impl Stage {
    pub fn sync(&self) {
        self.space.store.wait(self.space.store.latest());
    }

    /// Loses all that is not synced, and starts again from the rest. This stage can change nothing more.
    pub fn crash(&self) -> Result<Self> {
        let (old, store) = (&self.space, self.space.store.crash()?);
        let attempts = std::mem::take(&mut old.core.lock().attempts);
        attempts.values().for_each(|attempt| attempt.interrupt());
        let rehearsal = old.staging.as_ref().map(|staging| staging.rehearsal.clone()).unwrap_or_default();
        let staging = Staging { rehearsal, clock: self.now().into(), original: None };
        Ok(Self {
            space: Self::space(store, old.project(), old.executor.clone(), staging)?,
            _scratch: self._scratch.clone(),
        })
    }

    /// Takes up what a crash left, with room in memory for this many queued runs of a workflow.
    pub fn resume(&self, capacity: usize) -> Result<()> {
        self.space.update(|core, _| core.engine.set_capacity(capacity));
        self.space.resume().map(drop)
    }

    /// A remote worker's call. As on the network, `sync` must come before its answer is heard.
    pub fn answer(&self, call: Call) -> Result<Answer> {
        self.space.answer(call)
    }
}
