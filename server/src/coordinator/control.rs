//! Resume, retry and cancel: the requests that take up a chain from the store.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use eddy_events::{Id, IdRef};
use eddy_snapshots::Ledger;
use eddy_spec::records::{Chain, Run, Status};
use jiff::Timestamp;

use super::core::Core;
use super::{Space, attempt, definitions};
use crate::Refusal;
use crate::refusal::Result;

impl Space {
    /// Brings into the engine those of `chains` that are not there, with their unfinished runs.
    fn adopt(&self, core: &mut Core, mut chains: Vec<Chain>, now: Timestamp) -> Result<()> {
        chains.retain(|chain| !core.engine.is_open(chain.number));
        let unfinished = chains.iter().filter(|chain| chain.runs.active + chain.runs.parked > 0);
        let mut numbers = Vec::new();
        if let Some(first) = unfinished.filter_map(|chain| chain.run).map(Id::number).min() {
            let wanted: foldhash::HashSet<u64> = chains.iter().map(|chain| chain.number).collect();
            // The ledger shows only what is durable.
            self.store.wait(self.store.latest());
            self.store.slots(Ledger::Runs, first, false, |number, slot| {
                numbers.extend((slot.status <= Status::Parked as u8 && wanted.contains(&slot.chain)).then_some(number));
                true
            })?;
        }
        let runs = numbers.into_iter().map(|number| self.run(IdRef::Number(number))).collect::<Result<_>>()?;
        let current = core.engine.project().clone();
        let mut projects = HashMap::from([(current.digest.clone(), current)]);
        let chains = chains.into_iter().map(|chain| {
            let project = match projects.entry(chain.definitions.clone()) {
                Entry::Occupied(known) => known.get().clone(),
                Entry::Vacant(new) => {
                    new.insert(definitions::stored(&self.store, &self.dir, &chain.definitions)?).clone()
                }
            };
            Ok((chain, project))
        });
        core.engine.adopt(chains.collect::<Result<_>>()?, runs, now);
        Ok(())
    }

    /// Takes up every chain that an earlier process left running. Gives all that are running.
    pub(crate) fn resume(&self) -> Result<Vec<Id>> {
        self.update(|core, now| {
            self.store.wait(self.store.latest());
            let mut numbers = Vec::new();
            self.store.slots(Ledger::Chains, 0, false, |number, slot| {
                numbers.extend((slot.status == Status::Running as u8).then_some(number));
                true
            })?;
            let chains =
                numbers.into_iter().map(|number| self.chain(IdRef::Number(number))).collect::<Result<Vec<_>>>()?;
            let ids: Vec<Id> = chains.iter().map(|chain| chain.id).collect();
            self.adopt(core, chains, now)?;
            ids.iter().for_each(|id| core.engine.release_adopted(id.number(), now));
            Ok(ids)
        })
    }

    /// Gives the run's chain.
    pub(crate) fn retry(&self, id: IdRef, by: &str) -> Result<Id> {
        self.update(|core, now| {
            let run = self.run(id)?;
            let chain = self.chain(IdRef::Whole(run.chain))?;
            let project = definitions::stored(&self.store, &self.dir, &chain.definitions)?;
            if let Some(reason) =
                reason_not_to_retry(&run, &chain).or_else(|| attempt::staleness(&run, &project, &core.catalog, true))
            {
                return Err(Refusal::conflict(reason));
            }
            core.check_room(self, now)?;
            let chain_id = chain.id;
            self.adopt(core, vec![chain], now)?;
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
            self.adopt(core, vec![self.chain(IdRef::Whole(run.chain))?], now)?;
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
            self.adopt(core, vec![chain], now)?;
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
            self.adopt(core, vec![chain], now)?;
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
