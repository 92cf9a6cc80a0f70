//! What lies under a space's lock, and how the engine's effects become records.

use std::sync::{Arc, Weak};

use eddy_engine::{Counters, Engine, PatternChange, PatternKey};
use eddy_events::{Event, Origin};
use eddy_snapshots::{Catalog, Changes, Key, Ledger, Prefix, Slot, Store, Ticket};
use eddy_spec::protocol::DeliveryKey;
use eddy_spec::records::{Chain, Delivery, Run, Status};
use eddy_spec::{Diagnostics, Project};
use foldhash::HashMap;
use indexmap::{IndexMap, IndexSet};
use jiff::Timestamp;
use sha2::{Digest, Sha256};
use tokio::sync::{broadcast, oneshot};

use super::Space;
use super::attempt::Attempt;
use super::leases::Worker;
use super::pool::Pool;
use crate::history::Printed;
use crate::refusal::Result;
use crate::views::AuditEntry;

/// How many changes a slow listener to the live stream may fall behind.
const STREAM_BACKLOG: usize = 4096;

/// An event's status in the ledger. The numbers are part of the store's format.
#[derive(Clone, Copy, PartialEq)]
pub enum EventStatus {
    Accepted = 1,
    Rejected = 2,
    /// Accepted, and for NATS.
    Outbound = 3,
}

/// A changed record for the live stream, which shows it once `ticket` is durable.
#[derive(Clone)]
pub struct Change {
    pub ticket: Ticket,
    pub kind: &'static str,
    pub json: Arc<str>,
}

pub struct Core {
    pub engine: Engine,
    pub catalog: Catalog,
    /// What the update under way has changed, besides the engine's effects.
    pub changes: Changes,
    /// A name's position, plus 1, stands for it in the ledgers.
    pub names: IndexSet<String>,
    pub attempts: HashMap<u64, Arc<Attempt>>,
    pub pool: Pool,
    /// Remote workers, by id.
    pub workers: IndexMap<String, Worker>,
    /// How often they have asked for a run.
    pub claims: u64,
    pub expired_leases: u64,
    /// Earlier definitions that chains still have, by digest.
    pub projects: HashMap<String, Weak<Project>>,
    /// By chain: who waits for its end.
    pub waiters: HashMap<u64, Vec<oneshot::Sender<Arc<Chain>>>>,
    pub stream: broadcast::Sender<Change>,
    /// What is wrong with the files on disk.
    pub problems: Option<Diagnostics>,
    /// Runs that have ended since the start, by workflow and status.
    pub ended: HashMap<(u32, Status), u64>,
    /// The free disk space, and when it was measured.
    pub free_bytes: (u64, Timestamp),
    pub audit_entries: u64,
    /// By event and path: files that runs have moved, and that the watcher still remembers.
    pub moved: Vec<(String, String)>,
    stored_counters: Counters,
}

impl Core {
    pub fn new(engine: Engine, catalog: Catalog, store: &Store) -> Result<Self> {
        let names = store.scan(&Prefix::Meta.text("name")).map(|record| Ok(record?.1)).collect::<Result<_>>()?;
        let audit_entries = store.numbers(Prefix::Audit)?.map_or(0, |numbers| *numbers.end());
        let (changes, attempts, workers, claims, expired_leases, projects, pool, waiters, ended, free_bytes) =
            Default::default();
        let (stream, stored_counters) = (broadcast::Sender::new(STREAM_BACKLOG), engine.counters());
        Ok(Self {
            engine,
            catalog,
            changes,
            names,
            attempts,
            pool,
            workers,
            claims,
            expired_leases,
            projects,
            waiters,
            stream,
            problems: None,
            ended,
            free_bytes,
            audit_entries,
            moved: Vec::new(),
            stored_counters,
        })
    }

    pub fn audit(&mut self, by: &str, action: &str, target: impl ToString, time: Timestamp) {
        self.audit_entries += 1;
        let entry = AuditEntry { time, by: by.into(), action: action.into(), target: target.to_string() };
        self.changes.put(Prefix::Audit.number(self.audit_entries), &entry);
    }

    /// `position` tells apart lines of the same moment.
    pub(super) fn log(&mut self, run: u64, position: usize, printed: Printed) {
        self.changes.put_new(
            Prefix::Log.number(run).number(printed.time.as_nanosecond() as u64).number(position as u64),
            &printed,
        );
    }

    /// One that outlives its run is listed under the run too.
    pub(super) fn record_deliveries(&mut self, run: u64, records: &[(DeliveryKey, Delivery)]) {
        for (key, delivery) in records {
            for owner in [run].into_iter().chain(key.outlives_run.then_some(0)) {
                self.changes.put(Prefix::Delivery.number(owner).bytes(&key.digest), delivery);
            }
        }
    }

    pub(super) fn forget_file(&mut self, space: &Space, file: &str) {
        let relative =
            std::path::Path::new(file).strip_prefix(&space.dir).ok().and_then(|path| path.to_str()).unwrap_or(file);
        for (event, _) in self
            .engine
            .project()
            .events
            .iter()
            .filter(|(_, event)| event.watch.as_ref().is_some_and(|watch| watch.parts(relative).is_some()))
        {
            self.changes.delete(Prefix::File.text(event).text(relative));
            self.moved.push((event.clone(), relative.into()));
        }
    }

    fn name_number(&mut self, name: &str) -> u32 {
        let position = self.names.get_index_of(name).unwrap_or_else(|| {
            self.changes.put(Prefix::Meta.text("name").number(self.names.len() as u64), &name);
            self.names.insert_full(name.into()).0
        });
        position as u32 + 1
    }

    pub(super) fn flush(&mut self, space: &Space, now: Timestamp) {
        let effects = self.engine.take_effects();
        effects.runs.values().for_each(|run| self.record_run(run));
        effects.events.iter().for_each(|event| self.record_event(event, space.options.publishes));
        effects.chains.values().for_each(|chain| self.record_chain(chain));
        if effects.chains.values().any(|chain| !chain.status.is_open()) {
            self.evict_batches(&space.store, &Vec::from_iter(effects.chains.values().map(|chain| &**chain)), now);
        }
        for (name, state) in &effects.workflows {
            self.changes.put(Prefix::Workflow.text(name), state);
        }
        for (key, change) in effects.patterns {
            match change {
                PatternChange::State(Some(state)) => self.changes.put(pattern_key(&key), &(&key, state)),
                PatternChange::State(None) => self.changes.delete(pattern_key(&key)),
                PatternChange::Gathered(event) => self.changes.put(pattern_key(&key).number(event.number), &event),
                PatternChange::LetGo(number) => self.changes.delete(pattern_key(&key).number(number)),
            }
        }
        if std::mem::replace(&mut self.stored_counters, self.engine.counters()) != self.stored_counters {
            self.changes.put(Prefix::Meta.text("counters"), &self.stored_counters);
        }
        let dropped = self.catalog.collect(&mut self.changes);
        if !dropped.is_empty() && space.staging.is_none() {
            space.executor.forget(&dropped);
        }
        let ticket = space.store.submit(std::mem::take(&mut self.changes));

        if self.stream.receiver_count() > 0 {
            let events = effects.events.iter().map(|event| ("event", serde_json::to_string(event)));
            let runs = effects.runs.values().map(|run| ("run", serde_json::to_string(run)));
            for (kind, json) in
                events.chain(runs).chain(effects.chains.values().map(|chain| ("chain", serde_json::to_string(chain))))
            {
                _ = self.stream.send(Change { ticket, kind, json: json.unwrap_or_default().into() });
            }
        }
        for chain in effects.chains.values().filter(|chain| chain.status != Status::Running) {
            self.waiters.remove(&chain.number).into_iter().flatten().for_each(|waiter| _ = waiter.send(chain.clone()));
        }
    }

    fn record_run(&mut self, run: &Run) {
        let name = self.name_number(&run.workflow);
        self.changes.put(Ledger::Runs.record(run.number), run);
        self.changes.set_slot(
            Ledger::Runs,
            run.number,
            Some(Slot { status: run.status as u8, name, chain: run.chain.number() }),
        );
        if run.status.is_open() {
            return;
        }
        tracing::debug!(run = run.number, workflow = run.workflow, status = run.status.name(), "run ended");
        *self.ended.entry((name, run.status)).or_default() += 1;
        self.attempts.remove(&run.number).inspect(|attempt| attempt.cancel());
        match &run.error {
            // Its journal's tables stay, for a retry.
            Some(error) => tracing::info!(run = run.number, workflow = run.workflow, "run failed: {error}"),
            None => self.catalog.release_run(run.number, &mut self.changes),
        }
    }

    fn record_event(&mut self, event: &Event, publishes: bool) {
        let status = match event.origin {
            _ if event.rejected.is_some() => EventStatus::Rejected,
            Origin::Run | Origin::Api | Origin::Webhook | Origin::Watch if publishes => EventStatus::Outbound,
            _ => EventStatus::Accepted,
        };
        // Anyone can make up a rejected event's name, so it gets no number.
        let is_named = status != EventStatus::Rejected || self.engine.project().events.contains_key(&event.name);
        let name = if is_named { self.name_number(&event.name) } else { 0 };
        self.changes.put(Ledger::Events.record(event.number), event);
        self.changes.set_slot(
            Ledger::Events,
            event.number,
            Some(Slot { status: status as u8, name, chain: event.chain.map_or(0, |chain| chain.number()) }),
        );
    }

    fn record_chain(&mut self, chain: &Chain) {
        let name = self.name_number(&chain.name);
        self.changes.put(Ledger::Chains.record(chain.number), chain);
        self.changes.set_slot(
            Ledger::Chains,
            chain.number,
            Some(Slot { status: chain.status as u8, name, chain: chain.number }),
        );
        match chain.status {
            Status::Parked => {
                tracing::info!(chain = chain.number, "chain parked: {}", chain.parked.as_deref().unwrap_or_default())
            }
            Status::Succeeded | Status::Cancelled => self.catalog.drop_chain(chain.number, &mut self.changes),
            _ => {}
        }
    }
}

/// Hashed, as a key's value can be of any length.
fn pattern_key(key: &PatternKey) -> Key {
    Prefix::Pattern.text(&key.automation).bytes(&Sha256::digest(&key.value)[..16])
}
