//! The engine's state, and its timers.

use std::collections::BTreeSet;
use std::sync::Arc;

use eddy_events::Id;
use eddy_spec::records::{Chain, Run, Status};
use eddy_spec::{Access, Project};
use foldhash::HashMap;
use jiff::Timestamp;

use crate::backlog::Backlog;
use crate::locks::{Claim, Locks};
use crate::patterns::Patterns;
use crate::ready::Ready;
use crate::{Counters, Effects, WorkflowState};

pub struct Engine {
    /// The definitions that new chains start with.
    pub(crate) project: Arc<Project>,
    pub(crate) counters: Counters,
    salt: u32,
    /// Only chains that can move are here. A parked or failed one is adopted again when asked for.
    pub(crate) chains: HashMap<u64, OpenChain>,
    pub(crate) runs: HashMap<u64, OpenRun>,
    pub(crate) locks: Locks,
    pub(crate) ready: Ready,
    pub(crate) backlog: Backlog,
    pub(crate) sleepers: BTreeSet<(Timestamp, u64)>,
    pub(crate) patterns: Patterns,
    /// Each enabled schedule's next slot. Empty unless `keep_time` was called.
    pub(crate) slots: BTreeSet<(Timestamp, String)>,
    /// Since when the engine has been answerable for schedules and patterns' deadlines.
    pub(crate) keeps_time_since: Option<Timestamp>,
    pub(crate) workflows: HashMap<String, WorkflowState>,
    pub(crate) effects: Effects,
}

pub(crate) struct OpenChain {
    pub record: Arc<Chain>,
    pub project: Arc<Project>,
}

pub(crate) struct OpenRun {
    pub record: Arc<Run>,
    /// Absent until it has asked for its locks.
    pub claims: Option<Vec<Claim>>,
    /// Claims that are not granted yet.
    pub lacking: usize,
    pub has_shrunk_a_snapshot: bool,
    /// Whether the backlog counts it as waiting in memory.
    pub is_in_line: bool,
}

impl OpenRun {
    pub fn of(record: Arc<Run>) -> Self {
        Self { record, claims: None, lacking: 0, has_shrunk_a_snapshot: false, is_in_line: false }
    }
}

impl Engine {
    /// `salt` should be random.
    pub fn new(
        project: Arc<Project>,
        counters: Counters,
        workflows: impl IntoIterator<Item = (String, WorkflowState)>,
        salt: u32,
    ) -> Self {
        let (chains, runs, locks, ready, backlog, sleepers, patterns, slots, effects) = Default::default();
        let workflows = workflows.into_iter().collect();
        Self {
            project,
            counters,
            salt,
            chains,
            runs,
            locks,
            ready,
            backlog,
            sleepers,
            patterns,
            slots,
            keeps_time_since: None,
            workflows,
            effects,
        }
    }

    pub fn project(&self) -> &Arc<Project> {
        &self.project
    }

    /// Chains that have begun keep the definitions that they have.
    pub fn set_project(&mut self, project: Arc<Project>, now: Timestamp) {
        self.start_due_slots(now);
        self.project = project;
        if self.keeps_time_since.is_some() {
            self.keep_time(now);
        }
    }

    /// Takes on schedules and deadlines, as a server does and a single command does not.
    pub fn keep_time(&mut self, now: Timestamp) {
        self.keeps_time_since.get_or_insert(now);
        self.plan_schedules(now);
        self.plan_patterns(now);
    }

    pub fn counters(&self) -> Counters {
        self.counters
    }

    pub fn take_effects(&mut self) -> Effects {
        self.forget_shelved_chains();
        std::mem::take(&mut self.effects)
    }

    pub fn open_runs(&self) -> usize {
        self.runs.len() + self.backlog.runs
    }

    pub fn open_chains(&self) -> impl ExactSizeIterator<Item = &Arc<Chain>> {
        self.chains.values().map(|chain| &chain.record)
    }

    /// The runs that have begun to read, each with what it touches.
    pub fn started_runs(&self) -> impl Iterator<Item = (u64, &Access)> {
        let started = self.runs.values().map(|run| &run.record).filter(|run| run.started_at.is_some());
        started.map(|run| (run.number, &self.chains[&run.chain.number()].project.workflows[&run.workflow].body.access))
    }

    pub fn workflow_states(&mut self) -> &mut HashMap<String, WorkflowState> {
        &mut self.workflows
    }

    /// Whether a run is waiting for another workflow's task.
    pub fn awaits_a_task(&self) -> bool {
        self.runs
            .values()
            .flat_map(|run| &run.record.steps)
            .any(|step| step.action == "await" && step.status == Status::Waiting)
    }

    pub fn last_successes(&self) -> impl Iterator<Item = (&str, Timestamp)> {
        self.workflows.iter().filter_map(|(name, state)| Some((name.as_str(), state.last_success_at?)))
    }

    pub fn is_open(&self, chain: u64) -> bool {
        self.chains.contains_key(&chain) || self.backlog.holds(chain)
    }

    /// When `tick` next has something to do.
    pub fn next_tick(&self) -> Option<Timestamp> {
        let pattern = self.patterns.next_due().filter(|_| self.keeps_time_since.is_some());
        [self.sleepers.first().map(|sleeper| sleeper.0), self.slots.first().map(|slot| slot.0), pattern]
            .into_iter()
            .flatten()
            .min()
    }

    /// `heard_until` is the time up to which every outside event has been taken in. No deadline
    /// after it passes, so an event that came in time and is handled late raises no alarm.
    pub fn tick(&mut self, now: Timestamp, heard_until: Timestamp) {
        while let Some(&(_, run)) = self.sleepers.first().filter(|sleeper| sleeper.0 <= now) {
            self.sleepers.pop_first();
            self.wake(run, now);
        }
        if self.keeps_time_since.is_some() {
            self.start_due_slots(now);
            self.close_due_patterns(heard_until.min(now), now);
        }
    }

    pub(crate) fn new_id(&mut self, counter: fn(&mut Counters) -> &mut u64, now: Timestamp) -> Id {
        let number = counter(&mut self.counters);
        *number += 1;
        Id::new(*number, now, self.salt)
    }

    pub(crate) fn change_workflow(&mut self, name: &str, change: impl FnOnce(&mut WorkflowState)) {
        let state = self.workflows.entry(name.into()).or_default();
        change(state);
        self.effects.workflows.insert(name.into(), state.clone());
    }
}
