//! Remote workers: who they are, the runs that they hold, and their calls.

mod asks;

use std::collections::BTreeSet;
use std::sync::Arc;

use eddy_engine::suits;
use eddy_events::IdRef;
use eddy_spec::protocol::{Commit, Host, Lease, Outcome};
use eddy_spec::records::{Assignment, Run, Status};
use eddy_spec::remote::{Answer, Call, Handover, Profile, Pulse, Standing, Ticket, queue_name};
use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use super::attempt::Attempt;
use super::core::Core;
use super::{Space, definitions};
use crate::history::Printed;
use crate::refusal::Result;
use crate::views::WorkerView;

pub struct Worker {
    pub profile: Profile,
    seen_at: Timestamp,
    is_draining: bool,
}

/// What the server keeps for an attempt that runs elsewhere.
pub(super) struct Remote {
    fence: u32,
    /// Its worker's id. Empty after a restart, until that worker's first heartbeat.
    worker: String,
    expires_at: Timestamp,
    held: HashMap<u64, Lease>,
    logged: HashSet<u64>,
    /// Heartbeats of its worker in a row that did not list it.
    omissions: u32,
}

/// After this many, the answer that handed the run over is taken as lost.
const MAX_OMISSIONS: u32 = 3;

impl Remote {
    fn new(fence: u32, worker: &str, expires_at: Timestamp) -> Self {
        Self {
            fence,
            worker: worker.into(),
            expires_at,
            held: HashMap::default(),
            logged: HashSet::default(),
            omissions: 0,
        }
    }
}

impl Core {
    /// Gives a run that a worker held before a restart a whole lease, for that worker to show up.
    pub(super) fn restore_lease(&mut self, space: &Space, run: u64, now: Timestamp) {
        if let Some((space, dispatch)) = space.myself.upgrade().zip(self.engine.dispatch_of(run)) {
            let (fence, expires_at) =
                (dispatch.run.lease.as_ref().map_or(0, |lease| lease.fence), now + space.options.lease);
            let (attempt, _) = Attempt::begin(space, dispatch, self);
            *attempt.remote.lock() = Some(Remote::new(fence, "", expires_at));
        }
    }

    pub(crate) fn expire_leases(&mut self, space: &Space, now: Timestamp) {
        self.workers.retain(|_, worker| now < worker.seen_at + space.options.lease);
        let is_expired =
            |attempt: &&Arc<Attempt>| attempt.remote.lock().as_ref().is_some_and(|remote| remote.expires_at <= now);
        let mut expired = Vec::from_iter(self.attempts.values().filter(is_expired).cloned());
        expired.sort_by_key(|attempt| attempt.number);
        for attempt in expired {
            let mut lost = Assignment::default();
            self.engine.change_lease(attempt.number, |lease| {
                lease.losses +=
                    u32::from(attempt.remote.lock().as_ref().is_some_and(|remote| !remote.worker.is_empty()));
                lost = lease.clone();
            });
            let text = format!("worker {} has gone silent, so the run moves on", lost.worker);
            tracing::warn!(space = space.name, run = attempt.number, "{text}");
            self.log(attempt.number, 0, Printed { time: now, step: String::new(), lines: vec![text] });
            self.expired_leases += 1;
            // By then even its handlers have been tried.
            if lost.losses > 2 * Assignment::MAX_LOSSES {
                attempt.end(
                    self,
                    Outcome::failure(format!(
                        "{} workers in a row were lost with this run; look at their logs",
                        lost.losses
                    )),
                    now,
                );
            }
            self.take_back(&attempt, now);
        }
    }

    fn take_back(&mut self, attempt: &Attempt, now: Timestamp) {
        attempt.interrupt();
        attempt.end(self, Outcome::interrupted(), now);
    }

    fn holder(&self, ticket: Ticket) -> Option<Arc<Attempt>> {
        let is_held =
            |attempt: &&Arc<Attempt>| attempt.remote.lock().as_ref().is_some_and(|remote| remote.fence == ticket.fence);
        self.attempts.get(&ticket.run).filter(is_held).cloned()
    }

    fn runs_of(&self, worker: &Profile) -> usize {
        self.attempts
            .values()
            .filter(|attempt| attempt.remote.lock().as_ref().is_some_and(|remote| remote.worker == worker.id))
            .count()
    }

    /// Each work queue that has runs, with how many workers could take one now.
    pub(crate) fn demand(&self) -> Vec<(String, usize)> {
        let has_room = |worker: &&Worker| !worker.is_draining && self.runs_of(&worker.profile) < worker.profile.slots;
        let idle = Vec::from_iter(self.workers.values().filter(has_room));
        let takers = |needed: &BTreeSet<String>| {
            idle.iter().filter(|worker| suits(Some(&worker.profile.labels), needed)).count()
        };
        self.engine.waiting_for_workers().map(|needed| (queue_name(needed), takers(needed))).collect()
    }

    /// Tables that only the attempt held do not outlast a restart.
    fn has_tables_of(&mut self, commit: &Commit) -> bool {
        commit
            .named_blobs()
            .all(|id| commit.blobs.iter().any(|sent| sent.0 == id) || self.catalog.hold(id, false).is_some())
    }
}

impl Space {
    /// The answer may leave the process only once all that is decided is on disk.
    pub(crate) fn answer(self: &Arc<Self>, call: Call) -> Result<Answer> {
        Ok(match call {
            Call::Heartbeat { worker, runs, is_draining, is_leaving } => Answer::Heartbeat(self.update(|core, now| {
                let pulse = self.pulse(core, &worker, runs, now);
                match is_leaving {
                    true => drop(core.workers.shift_remove(&worker.id)),
                    false => drop(
                        core.workers.insert(worker.id.clone(), Worker { profile: worker, seen_at: now, is_draining }),
                    ),
                }
                pulse
            })),
            Call::Claim(worker) => self.update(|core, now| {
                core.claims += 1;
                self.hand_over(core, &worker, now)
            })?,
            Call::Definitions(digest) => Answer::Definitions(definitions::sources(&self.store, &digest)?),
            Call::About { ticket, holds, ask } => self.answer_about(ticket, holds, ask)?,
        })
    }

    fn lease_millis(&self) -> u64 {
        self.options.lease.as_millis() as u64
    }

    fn is_cancelled(&self, ticket: Ticket) -> bool {
        self.run(IdRef::Number(ticket.run)).is_ok_and(|run| run.status == Status::Cancelled)
    }

    fn pulse(&self, core: &mut Core, worker: &Profile, runs: Vec<Standing>, now: Timestamp) -> Pulse {
        let is_forgotten = |attempt: &&Arc<Attempt>| {
            attempt.remote.lock().as_mut().filter(|remote| remote.worker == worker.id).is_some_and(|remote| {
                remote.omissions =
                    if runs.iter().any(|run| run.ticket.run == attempt.number) { 0 } else { remote.omissions + 1 };
                remote.omissions >= MAX_OMISSIONS
            })
        };
        Vec::from_iter(core.attempts.values().filter(is_forgotten).cloned())
            .iter()
            .for_each(|attempt| core.take_back(attempt, now));
        if !core.workers.contains_key(&worker.id) {
            self.offers.notify_one();
        }
        let mut lost = Vec::new();
        for Standing { ticket, progress, steps } in runs {
            let Some(attempt) = core.holder(ticket) else {
                lost.push((ticket, self.is_cancelled(ticket)));
                continue;
            };
            if let Some(remote) = &mut *attempt.remote.lock() {
                (remote.worker, remote.expires_at) = (worker.id.clone(), now + self.options.lease);
            }
            *attempt.progress.lock() = progress;
            steps.into_iter().for_each(|steps| attempt.show_steps(steps));
        }
        let labels = Some(&worker.labels[..]);
        let needs = core.engine.project().workflows.values().map(|workflow| &workflow.body.access.labels);
        let queues = BTreeSet::from_iter(needs.filter(|needed| suits(labels, needed)).map(queue_name));
        Pulse {
            lease_millis: self.lease_millis(),
            lost,
            dir: self.dir.to_path_buf(),
            queues: queues.into_iter().collect(),
            has_work: core.engine.has_ready_runs(labels),
        }
    }

    fn hand_over(self: &Arc<Self>, core: &mut Core, worker: &Profile, now: Timestamp) -> Result<Answer> {
        let labels = Some(&worker.labels[..]);
        while let Some(dispatch) =
            (!core.pool.is_stopping).then(|| core.engine.dispatch(labels, Some(&worker.name), now)).flatten()
        {
            let (attempt, dispatch) = Attempt::begin(self.clone(), dispatch, core);
            let journal = match attempt.journal(&dispatch.run) {
                Ok(journal) => journal,
                Err(error) => {
                    attempt.end(core, Outcome::failure(error), now);
                    continue;
                }
            };
            let ticket =
                Ticket { run: attempt.number, fence: dispatch.run.lease.as_ref().map_or(0, |lease| lease.fence) };
            let expires_at = now + self.options.lease;
            *attempt.remote.lock() = Some(Remote::new(ticket.fence, &worker.id, expires_at));
            return Ok(Answer::Run(Some(Box::new(Handover {
                ticket,
                lease_millis: self.lease_millis(),
                run: Run::clone(&dispatch.run),
                definitions: dispatch.project.digest.clone(),
                dir: self.dir.to_path_buf(),
                state: self.state.to_path_buf(),
                previous_success_at: dispatch.previous_success_at,
                journal,
                has_more: core.engine.has_ready_runs(labels),
            }))));
        }
        Ok(Answer::Run(None))
    }

    pub(crate) fn workers(&self) -> Vec<WorkerView> {
        let core = self.core.lock();
        let own = (self.options.workers > 0).then(|| WorkerView {
            name: "server".into(),
            labels: self.options.labels.clone().unwrap_or_default(),
            slots: self.options.workers,
            running: core.attempts.values().filter(|attempt| attempt.remote.lock().is_none()).count(),
            is_draining: core.pool.is_stopping,
            is_local: true,
            seen_at: self.now(),
        });
        let remote = core.workers.values().map(|Worker { profile, seen_at, is_draining }| WorkerView {
            name: profile.name.clone(),
            labels: profile.labels.clone(),
            slots: profile.slots,
            running: core.runs_of(profile),
            is_draining: *is_draining,
            is_local: false,
            seen_at: *seen_at,
        });
        own.into_iter().chain(remote).collect()
    }

    /// Adds what only memory knows: the steps under way, or why nothing takes the run.
    pub(crate) fn add_live_state(&self, run: &mut Run) {
        if !matches!(run.status, Status::Queued | Status::Running) {
            return;
        }
        let core = self.core.lock();
        if let Some(attempt) = core.attempts.get(&run.number) {
            run.progress = attempt.progress.lock().clone();
            attempt.steps.lock().clone().into_iter().for_each(|steps| run.steps = steps);
        } else if let Some((own, workflow)) =
            self.options.labels.as_ref().zip(core.engine.project().workflows.get(&run.workflow))
        {
            let remote =
                core.workers.values().filter(|worker| !worker.is_draining).map(|worker| &worker.profile.labels);
            let needed = &workflow.body.access.labels;
            if run.status == Status::Queued
                && !remote.chain((self.options.workers > 0).then_some(own)).any(|labels| suits(Some(labels), needed))
            {
                let options = String::from_iter(needed.iter().map(|label| format!(" --label {label}")));
                run.message = Some(format!("no worker can take it; start one with `eddy worker{options}`"));
            }
        }
    }
}
