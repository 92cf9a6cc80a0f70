//! How a chain stands, and waiting for its end.

use std::sync::Arc;
use std::time::Duration;

use eddy_events::IdRef;
use eddy_spec::records::{Chain, Status};
use tokio::sync::oneshot;

use crate::Space;
use crate::refusal::Result;
use crate::views::{ChainReport, Failure};

const MOST_FAILURES: usize = 5;
const LONGEST_CYCLE: usize = 50;

impl Space {
    /// The report once the chain has ended or parked, or as it stands after `patience`.
    pub(crate) async fn await_chain(&self, id: IdRef, patience: Duration) -> Result<ChainReport> {
        let (sender, ended) = oneshot::channel();
        let is_open = {
            let mut core = self.core.lock();
            let is_open = core.engine.is_open(id.number()) && !patience.is_zero();
            if is_open {
                let waiters = core.waiters.entry(id.number()).or_default();
                waiters.retain(|waiter| !waiter.is_closed());
                waiters.push(sender);
            }
            is_open
        };
        let ended =
            if is_open { tokio::time::timeout(patience, ended).await.ok().and_then(|ended| ended.ok()) } else { None };
        let chain = ended.filter(|chain| id.names(chain.id)).map_or_else(|| self.chain(id).map(Arc::new), Ok)?;
        self.synced().await;
        self.report(&chain)
    }

    pub(crate) fn report(&self, chain: &Chain) -> Result<ChainReport> {
        let is_running = chain.status == Status::Running;
        let failures = self.runs_in(chain, Status::Failed, MOST_FAILURES)?.into_iter().map(|number| {
            let run = self.run(IdRef::Number(number))?;
            Ok(Failure { run: run.id, workflow: run.workflow, error: run.error.unwrap_or_default() })
        });
        let progress = is_running.then(|| {
            let core = self.core.lock();
            let loops = core
                .attempts
                .values()
                .filter(|attempt| attempt.chain == chain.number)
                .filter_map(|attempt| attempt.progress.lock().clone());
            loops.max_by_key(|progress| progress.total)
        });
        Ok(ChainReport {
            status: chain.status,
            chain: chain.id,
            run: chain.run,
            runs: chain.runs,
            number: chain.number,
            name: chain.name.clone(),
            workflows: chain.workflows.clone(),
            events: chain.events,
            seconds: chain.finished_at.unwrap_or_else(|| self.now()).duration_since(chain.created_at).as_secs_f64(),
            failures: failures.collect::<Result<_>>()?,
            parked: chain.parked.clone(),
            cycle: if is_running { Vec::new() } else { self.cycle(chain)? },
            progress: progress.flatten(),
        })
    }

    /// Follows a parked run's causes back to the same workflow: workflow, event, …, workflow.
    fn cycle(&self, chain: &Chain) -> Result<Vec<String>> {
        let Some(&parked) = self.runs_in(chain, Status::Parked, 1)?.first() else { return Ok(Vec::new()) };
        let mut run = self.run(IdRef::Number(parked))?;
        let mut backwards = vec![run.workflow.clone()];
        while let Some((event, parent)) =
            run.cause.event.zip(run.cause.parent).filter(|_| backwards.len() < 2 * LONGEST_CYCLE)
        {
            let (Ok(event), Ok(parent)) = (self.event(IdRef::Whole(event)), self.run(IdRef::Whole(parent))) else {
                break;
            };
            let repeats = backwards.iter().step_by(2).position(|workflow| *workflow == parent.workflow);
            backwards.extend([event.name, parent.workflow.clone()]);
            if let Some(at) = repeats {
                return Ok(backwards.drain(2 * at..).rev().collect());
            }
            run = parent;
        }
        Ok(Vec::new())
    }
}
