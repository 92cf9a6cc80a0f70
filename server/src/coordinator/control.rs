//! Resume, retry and cancel: the requests that take up a chain from the store.

use std::collections::BTreeSet;

use eddy_events::{Id, IdRef};
use eddy_snapshots::Ledger;
use eddy_spec::records::{Chain, Run, Status};
use foldhash::HashSet;
use jiff::Timestamp;

use super::core::Core;
use super::{Space, attempt};
use crate::Refusal;
use crate::refusal::Result;

impl Space {
    /// Brings into the engine those of `chains` that are not there, with their unfinished runs, which number `first` or more.
    /// Gives their ids.
    fn adopt(&self, core: &mut Core, mut chains: HashSet<u64>, first: Option<u64>, now: Timestamp) -> Result<Vec<Id>> {
        chains.retain(|chain| !core.engine.is_open(*chain));
        let (mut numbers, mut runs, mut ids) = (Vec::new(), Vec::new(), Vec::new());
        if let Some(first) = first.filter(|_| !chains.is_empty()) {
            // The ledger shows only what is durable.
            self.store.wait(self.store.latest());
            self.store.slots(Ledger::Runs, first, false, |number, slot| {
                numbers.extend((slot.status <= Status::Parked as u8 && chains.contains(&slot.chain)).then_some(number));
                true
            })?;
        }
        for number in numbers {
            let run = self.run(IdRef::Number(number))?;
            if run.status == Status::Queued && run.started_at.is_none() {
                core.engine.shelve(&run.workflow, number, run.chain.number());
                ids.extend(chains.remove(&run.chain.number()).then_some(run.chain));
            } else {
                runs.push(run);
            }
        }
        let mut needed = Vec::new();
        for number in BTreeSet::from_iter(chains.into_iter().chain(runs.iter().map(|run| run.chain.number()))) {
            let chain = self.chain(IdRef::Number(number))?;
            let project = core.project_of(self, &chain.definitions)?;
            ids.push(chain.id);
            needed.push((chain, project));
        }
        let leased = Vec::from_iter(runs.iter().filter(|run| run.is_leased()).map(|run| run.number));
        core.engine.adopt(needed, runs, now);
        leased.into_iter().for_each(|run| core.restore_lease(self, run, now));
        self.refill(core, now).map(|()| ids)
    }

    fn adopt_one(&self, core: &mut Core, chain: Chain, now: Timestamp) -> Result<()> {
        let first = chain.run.filter(|_| chain.runs.active + chain.runs.parked > 0).map(Id::number);
        self.adopt(core, HashSet::from_iter([chain.number]), first, now)?;
        self.recall_chain(core, chain.number)
    }

    fn recall_chain(&self, core: &mut Core, number: u64) -> Result<()> {
        if core.engine.is_open(number) && !core.engine.has_in_memory(number) {
            let chain = self.chain(IdRef::Number(number))?;
            let project = core.project_of(self, &chain.definitions)?;
            core.engine.unshelve_chain(chain, project);
        }
        Ok(())
    }

    fn recall(&self, core: &mut Core, runs: Vec<u64>, now: Timestamp) -> Result<()> {
        for number in runs {
            let run = self.run(IdRef::Number(number))?;
            self.recall_chain(core, run.chain.number())?;
            core.engine.unshelve(run, now);
        }
        Ok(())
    }

    /// Brings back the queued runs that there is room for in memory.
    pub(super) fn refill(&self, core: &mut Core, now: Timestamp) -> Result<()> {
        let due = core.engine.due_from_shelf();
        self.recall(core, due, now)
    }

    /// Takes up every chain that an earlier process left running. Gives all that are running.
    pub(crate) fn resume(&self) -> Result<Vec<Id>> {
        self.update(|core, now| {
            self.store.wait(self.store.latest());
            let mut numbers = HashSet::default();
            self.store.slots(Ledger::Chains, 0, false, |number, slot| {
                numbers.extend((slot.status == Status::Running as u8).then_some(number));
                true
            })?;
            let known = Vec::from_iter(core.engine.open_chains().map(|chain| chain.id));
            let mut ids = self.adopt(core, numbers, Some(0), now)?;
            ids.extend(known);
            ids.sort_unstable_by_key(|id| id.number());
            ids.dedup();
            ids.iter().for_each(|id| core.engine.release_adopted(id.number(), now));
            Ok(ids)
        })
    }

    /// Gives the run's chain.
    pub(crate) fn retry(&self, id: IdRef, by: &str) -> Result<Id> {
        self.update(|core, now| {
            let run = self.run(id)?;
            let chain = self.chain(IdRef::Whole(run.chain))?;
            let project = core.project_of(self, &chain.definitions)?;
            if let Some(reason) =
                reason_not_to_retry(&run, &chain).or_else(|| attempt::staleness(&run, &project, &core.catalog, true))
            {
                return Err(Refusal::conflict(reason));
            }
            core.check_room(self, now)?;
            let chain_id = chain.id;
            self.adopt_one(core, chain, now)?;
            core.audit(by, "retry", format!("{} (run {})", run.workflow, run.number), now);
            core.engine.retry(run, now);
            Ok(chain_id)
        })
    }

    pub(crate) fn cancel_run(&self, id: IdRef, by: &str) -> Result<()> {
        self.update(|core, now| {
            let run = self.run(id)?;
            if !run.status.is_open() {
                return Err(Refusal::conflict(format!(
                    "run {} has already ended as {}; there is nothing to cancel",
                    run.number, run.status
                )));
            }
            self.adopt_one(core, self.chain(IdRef::Whole(run.chain))?, now)?;
            self.recall(core, vec![run.number], now)?;
            core.audit(by, "cancel", format!("{} (run {})", run.workflow, run.number), now);
            core.engine.cancel_run(run.number, now);
            Ok(())
        })
    }

    /// Cancelling a failed chain gives up on it, and frees what it kept for a retry.
    pub(crate) fn cancel_chain(&self, id: IdRef, by: &str) -> Result<()> {
        self.update(|core, now| {
            let chain = self.chain(id)?;
            if !chain.status.is_open() && chain.status != Status::Failed {
                return Err(Refusal::conflict(format!(
                    "chain {} has already ended as {}; there is nothing to cancel",
                    chain.number, chain.status
                )));
            }
            let number = chain.number;
            if chain.runs.failed > 0 {
                self.store.wait(self.store.latest());
                for run in self.runs_in(&chain, Status::Failed, usize::MAX)? {
                    core.catalog.release_run(run, &mut core.changes);
                }
            }
            core.audit(by, "cancel", format!("{} (chain {number})", chain.name), now);
            self.adopt_one(core, chain, now)?;
            let shelved = core.engine.shelved_runs_of(number);
            self.recall(core, shelved, now)?;
            core.engine.cancel_chain(number, now);
            Ok(())
        })
    }

    pub(crate) fn resume_chain(&self, id: IdRef, by: &str) -> Result<Id> {
        self.update(|core, now| {
            let chain = self.chain(id)?;
            if !chain.status.is_open() {
                let remedy = if chain.status == Status::Failed {
                    "retry its failed runs with `eddy runs retry`"
                } else {
                    "there is nothing to resume"
                };
                return Err(Refusal::conflict(format!(
                    "chain {} has ended as {}; {remedy}",
                    chain.number, chain.status
                )));
            }
            let (id, target) = (chain.id, format!("{} (chain {})", chain.name, chain.number));
            self.adopt_one(core, chain, now)?;
            core.engine
                .resume_chain(id.number(), now)
                .map_err(|reason| Refusal::conflict(format!("chain {} cannot go on: {reason}", id.number())))?;
            core.audit(by, "resume", target, now);
            Ok(id)
        })
    }
}

fn reason_not_to_retry(run: &Run, chain: &Chain) -> Option<String> {
    let reason = match run.started_at {
        _ if run.status != Status::Failed => {
            return Some(format!("run {} is {}; only a failed run can be retried", run.number, run.status));
        }
        _ if chain.status == Status::Cancelled || chain.cancelled => "its chain was cancelled",
        None => "it never got its parameters",
        Some(started_at) if chain.redefined_at > Some(started_at) => "its chain has taken newer definitions",
        _ => return None,
    };
    Some(format!(
        "run {} cannot carry on, as {reason}; start a fresh run with `eddy run {}`, or replay its event",
        run.number, run.workflow
    ))
}
