//! A run's life: made, given its locks, dispatched, committed, ended.

use std::collections::BTreeSet;
use std::sync::Arc;

use eddy_events::{Id, Record};
use eddy_spec::config::{SnapshotScope, WhenBusy};
use eddy_spec::protocol::End;
use eddy_spec::records::{Assignment, Cause, Resource, Run, Status, StepRecord};
use eddy_spec::{Bound, Project, path_segment};
use jiff::Timestamp;
use jiff::civil::Date;

use crate::Engine;
use crate::engine::OpenRun;
use crate::locks::Claim;
use crate::matching::Names;
use crate::ready::{Labels, suits};

pub struct Dispatch {
    pub run: Arc<Run>,
    pub project: Arc<Project>,
    pub previous_success_at: Option<Timestamp>,
}

/// What a commit of a run means to the engine. The store has the rest.
#[derive(Default)]
pub struct Committed {
    pub events: Vec<(String, Record)>,
    pub saved: Vec<String>,
    pub has_shrunk_a_snapshot: bool,
    pub failures: Vec<(String, String)>,
    pub steps: Option<Vec<StepRecord>>,
    /// Where the commit adds a record to the journal: the versions of what the run has read.
    pub journalled: Option<Vec<(Resource, u64)>>,
}

pub(crate) struct NewRun<'a> {
    pub workflow: &'a str,
    /// A run whose parameters could not be made fails at once, where it can be seen.
    pub params: Result<Record, String>,
    pub date: Date,
    pub cause: Cause,
    pub not_before: Option<Timestamp>,
}

impl Engine {
    pub(crate) fn create_run(&mut self, chain: Id, new: NewRun, now: Timestamp) -> Id {
        let id = self.new_id(|counters| &mut counters.runs, now);
        let parked = new.params.is_ok().then(|| self.reason_to_park(chain.number(), &new)).flatten();
        let wake_at = new.not_before.filter(|time| *time > now && parked.is_none());
        let status = if parked.is_some() {
            Status::Parked
        } else if wake_at.is_some() {
            Status::Waiting
        } else {
            Status::Queued
        };
        self.change_chain(chain.number(), |chain| {
            chain.run.get_or_insert(id);
            chain.spent += 1;
            chain.parked = chain.parked.take().or(parked.clone());
            *chain.runs.of(status) += 1;
            *chain.workflows.entry(new.workflow.into()).or_default().of(status) += 1;
        });
        let (params, error) = new.params.map_or_else(|error| (Record::new(), Some(error)), |params| (params, None));
        let record = Arc::new(Run {
            id,
            number: id.number(),
            workflow: new.workflow.into(),
            chain,
            status,
            params,
            date: new.date,
            cause: new.cause,
            created_at: now,
            started_at: None,
            finished_at: None,
            error: None,
            steps: Vec::new(),
            wake_at,
            message: parked,
            retries: 0,
            journal: 0,
            reads: Vec::new(),
            lease: None,
            progress: None,
        });
        self.effects.runs.insert(id.number(), record.clone());
        let is_in_line = status == Status::Queued && error.is_none() && !self.skips_when_busy(&record);
        if is_in_line && !self.backlog.admit(new.workflow) {
            self.shelve(new.workflow, id.number(), chain.number());
            return id;
        }
        self.runs.insert(id.number(), OpenRun { is_in_line, ..OpenRun::of(record) });
        match (error, wake_at) {
            (Some(error), _) => self.fail(id.number(), None, error, now),
            (_, Some(time)) => drop(self.sleepers.insert((time, id.number()))),
            _ if status == Status::Queued => self.claim(id.number(), true, now),
            _ => {}
        }
        id
    }

    fn reason_to_park(&self, chain: u64, new: &NewRun) -> Option<String> {
        let chain = self.chains.get(&chain)?;
        let limits = &chain.project.limits;
        if new.cause.automation.is_some() && !chain.project.workflows[new.workflow].published {
            Some(format!("`{}` is a draft (`published: false`)", new.workflow))
        } else if new.cause.idle_hops >= limits.idle_hops {
            Some(format!("{} runs in a row shrank no snapshot (`limits.idle_hops`)", limits.idle_hops))
        } else if chain.record.spent >= limits.chain_runs {
            Some(format!("it has made {} runs (`limits.chain_runs`)", limits.chain_runs))
        } else {
            // A draft holds up only its own runs; a runaway holds up the whole chain.
            chain.record.parked.clone().filter(|reason| !reason.contains("is a draft"))
        }
    }

    pub(crate) fn change_run(&mut self, number: u64, status: Status, change: impl FnOnce(&mut Run)) {
        let Some(open) = self.runs.get_mut(&number) else { return };
        self.effects.runs.swap_remove(&number);
        let run = Arc::make_mut(&mut open.record);
        let before = std::mem::replace(&mut run.status, status);
        change(run);
        let run = open.record.clone();
        let is_active = |status: Status| status.is_open() && status != Status::Parked;
        if before != status && !(is_active(before) && is_active(status)) {
            self.change_chain(run.chain.number(), |chain| {
                for counts in [&mut chain.runs].into_iter().chain(chain.workflows.get_mut(&run.workflow)) {
                    *counts.of(before) -= 1;
                    *counts.of(status) += 1;
                }
            });
        }
        self.effects.runs.insert(number, run);
    }

    fn skips_when_busy(&self, run: &Run) -> bool {
        let concurrency = &self.chains[&run.chain.number()].project.workflows[&run.workflow].concurrency;
        concurrency.as_ref().is_some_and(|concurrency| concurrency.when_busy == WhenBusy::Skip)
    }

    /// Asks for the run's locks and its concurrency slot.
    pub(crate) fn claim(&mut self, number: u64, may_skip: bool, now: Timestamp) {
        let run = &self.runs[&number].record;
        let project = &self.chains[&run.chain.number()].project;
        let claims = match claims(run, project) {
            Ok(claims) => claims,
            Err(error) => return self.fail(number, None, error, now),
        };
        if may_skip && self.skips_when_busy(run) && claims.last().is_some_and(|slot| self.locks.is_busy(slot)) {
            self.close_run(number, Status::Skipped, now, |run| {
                run.message = Some("another run had its concurrency slot".into())
            });
            return;
        }
        let lacking = self.locks.request(number, &claims);
        self.runs.entry(number).and_modify(|run| (run.claims, run.lacking) = (Some(claims), lacking));
        self.offer(number);
    }

    fn offer(&mut self, number: u64) {
        if let Some(run) = self.runs.get(&number).filter(|run| run.lacking == 0 && run.record.status == Status::Queued)
        {
            let chain = run.record.chain.number();
            self.ready.push(
                &self.chains[&chain].project.workflows[&run.record.workflow].body.access.labels,
                chain,
                number,
            );
        }
    }

    pub(crate) fn wake(&mut self, number: u64, now: Timestamp) {
        let Some(run) = self.runs.get(&number) else { return };
        let (chain, has_claimed) = (run.record.chain.number(), run.claims.is_some());
        self.change_run(number, Status::Queued, |run| run.wake_at = None);
        if has_claimed {
            self.offer(number)
        } else {
            self.claim(number, true, now)
        }
        self.settle_chain(chain, now);
    }

    pub fn has_ready_runs(&self, labels: Labels) -> bool {
        self.ready.waiting().any(|needed| suits(labels, needed))
    }

    /// Each set of labels that ready runs need.
    pub fn waiting_for_workers(&self) -> impl Iterator<Item = &BTreeSet<String>> {
        self.ready.waiting()
    }

    /// The next run for a free worker, which has a name if it is remote.
    pub fn dispatch(&mut self, labels: Labels, worker: Option<&str>, now: Timestamp) -> Option<Dispatch> {
        // A run that was cancelled meanwhile is no longer here.
        let number = std::iter::from_fn(|| self.ready.pop(labels)).find(|number| self.runs.contains_key(number))?;
        let open = self.runs.get_mut(&number)?;
        self.backlog.leave(open);
        let is_first = open.record.started_at.is_none();
        self.change_run(number, Status::Running, |run| {
            if run.journal == 0 || is_first {
                run.started_at = Some(now);
            }
            if worker.is_some() || run.lease.is_some() {
                let (fence, losses) = run.lease.as_ref().map_or((1, 0), |lease| (lease.fence + 1, lease.losses));
                run.lease =
                    Some(Box::new(Assignment { worker: worker.unwrap_or_default().into(), fence, commits: 0, losses }));
            }
        });
        if is_first {
            self.announce("run.started", &self.runs[&number].record.clone(), Vec::new, now);
        }
        self.dispatch_of(number)
    }

    /// What a run that is under way was handed out with.
    pub fn dispatch_of(&self, number: u64) -> Option<Dispatch> {
        let run = self.runs.get(&number).filter(|run| run.record.status == Status::Running)?.record.clone();
        let previous_success_at = self.workflows.get(&run.workflow).and_then(|state| state.last_success_at);
        Some(Dispatch { project: self.chains[&run.chain.number()].project.clone(), run, previous_success_at })
    }

    pub fn change_lease(&mut self, number: u64, change: impl FnOnce(&mut Assignment)) {
        self.change_run(number, Status::Running, |run| _ = run.lease.as_deref_mut().map(change));
    }

    pub fn open_run(&self, number: u64) -> Option<&Arc<Run>> {
        self.runs.get(&number).map(|run| &run.record)
    }

    pub fn commit(&mut self, number: u64, committed: Committed, now: Timestamp) {
        let Committed { events, saved, has_shrunk_a_snapshot, failures, steps, journalled } = committed;
        if steps.is_some() || journalled.is_some() {
            self.change_run(number, Status::Running, |run| {
                steps.into_iter().for_each(|steps| run.steps = steps);
                journalled.into_iter().for_each(|reads| (run.reads, run.journal) = (reads, run.journal + 1));
            });
        }
        let Some(open) = self.runs.get_mut(&number) else { return };
        open.has_shrunk_a_snapshot |= has_shrunk_a_snapshot;
        let run = open.record.clone();
        let idle_hops = if open.has_shrunk_a_snapshot { 0 } else { run.cause.idle_hops + 1 };
        for (name, payload) in events {
            self.fire(&run, name, payload, idle_hops, now);
        }
        for snapshot in saved {
            self.announce("snapshot.saved", &run, || vec![("snapshot", snapshot.into())], now);
        }
        for (step, error) in failures {
            self.announce("step.failed", &run, || vec![("step", step.into()), ("error", error.into())], now);
        }
    }

    pub fn finish(&mut self, number: u64, end: End, now: Timestamp) {
        let Some(chain) = self.runs.get(&number).map(|run| run.record.chain.number()) else { return };
        match end {
            End::Succeeded { message } => {
                self.conclude(number, Status::Succeeded, None, now, |run| {
                    (run.message, run.reads) = (message, Vec::new())
                });
            }
            End::Failed { step, error } => self.fail(number, step, error, now),
            End::Waiting { until } => {
                self.change_run(number, Status::Waiting, |run| run.wake_at = Some(until));
                self.sleepers.insert((until, number));
            }
            End::Interrupted => {
                self.change_run(number, Status::Queued, |_| {});
                self.offer(number);
            }
        }
        self.settle_chain(chain, now);
    }

    fn fail(&mut self, number: u64, step: Option<String>, error: String, now: Timestamp) {
        self.conclude(number, Status::Failed, step, now, |run| run.error = Some(error));
    }

    fn conclude(
        &mut self,
        number: u64,
        status: Status,
        step: Option<String>,
        now: Timestamp,
        change: impl FnOnce(&mut Run),
    ) {
        let Some(run) = self.close_run(number, status, now, change) else { return };
        let mut previous = None;
        self.change_workflow(&run.workflow, |state| {
            previous = state.last_status.replace(status);
            state.last_success_at = state.last_success_at.max(run.started_at.filter(|_| status == Status::Succeeded));
        });
        let fields = || {
            let statuses = [("status", status.name().into()), ("previous_status", previous.map(Status::name).into())];
            let failure = [("step", step.into()), ("error", run.error.clone().into())];
            statuses.into_iter().chain(failure.into_iter().filter(|_| status == Status::Failed)).collect()
        };
        self.announce(if status == Status::Failed { "run.failed" } else { "run.succeeded" }, &run, fields, now);
    }

    pub(crate) fn close_run(
        &mut self,
        number: u64,
        status: Status,
        now: Timestamp,
        change: impl FnOnce(&mut Run),
    ) -> Option<Arc<Run>> {
        if let Some(time) = self.runs.get(&number)?.record.wake_at {
            self.sleepers.remove(&(time, number));
        }
        self.change_run(number, status, |run| {
            (run.finished_at, run.wake_at) = (Some(now), None);
            change(run);
        });
        let mut open = self.runs.remove(&number)?;
        self.backlog.leave(&mut open);
        for next in self.locks.release(number, open.claims.as_deref().unwrap_or_default()) {
            self.runs.entry(next).and_modify(|run| run.lacking -= 1);
            self.offer(next);
        }
        Some(open.record)
    }

    pub fn cancel_run(&mut self, number: u64, now: Timestamp) {
        if let Some(run) = self.close_run(number, Status::Cancelled, now, |_| {}) {
            self.release_adopted(run.chain.number(), now);
        }
    }

    /// Queues a failed run again. Its chain has been adopted.
    pub fn retry(&mut self, run: Run, now: Timestamp) {
        let (number, chain) = (run.number, run.chain.number());
        self.runs.insert(number, OpenRun::of(Arc::new(run)));
        self.change_run(number, Status::Queued, |run| {
            (run.error, run.started_at, run.finished_at) = (None, None, None);
            run.retries += 1;
            run.lease.iter_mut().for_each(|lease| lease.losses = 0);
        });
        self.change_chain(chain, |chain| (chain.status, chain.finished_at) = (Status::Running, None));
        self.claim(number, false, now);
        self.settle_chain(chain, now);
    }
}

/// What the definition says that the run may write, with its concurrency slot last.
fn claims(run: &Run, project: &Project) -> Result<Vec<Claim>, String> {
    let workflow = &project.workflows[&run.workflow];
    let access = &workflow.body.access;
    let snapshots = access.saves.iter().map(|name| {
        let owner = if project.snapshots[name].scope == SnapshotScope::Chain { run.chain.number() } else { 0 };
        Claim {
            resource: format!("snapshot {owner} {name}"),
            limit: if access.needs_to_itself(name) { 1 } else { u32::MAX },
        }
    });
    let mut claims: Vec<Claim> = snapshots
        .chain(access.keeps.iter().map(|param| Claim { resource: format!("param {param}"), limit: 1 }))
        .collect();
    match &workflow.concurrency {
        Some(concurrency) => {
            let params = || {
                let defaults =
                    workflow.params.iter().filter_map(|(name, field)| Some((name.clone(), field.default.clone()?)));
                vec![("params", Bound::record(Arc::new(defaults.chain(run.params.clone()).collect())))]
            };
            let key = concurrency.key.as_ref().map(|key| key.value(&Names { project, given: params() })).transpose();
            let key = key
                .map_err(|error| format!("`concurrency.key`: {error}"))?
                .as_ref()
                .map(path_segment)
                .unwrap_or_default();
            claims.push(Claim { resource: format!("slot {} {key}", run.workflow), limit: concurrency.limit.get() });
        }
        None if run.cause.slot.is_some() => {
            claims.push(Claim { resource: format!("schedule {}", run.workflow), limit: 1 })
        }
        None => {}
    }
    Ok(claims)
}
