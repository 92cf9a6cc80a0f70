//! A chain's life: begun, parked, resumed, cancelled, ended.

use std::sync::Arc;

use eddy_events::{Coercion, Extras, Id, Record, check_record};
use eddy_spec::Project;
use eddy_spec::records::{Cause, Chain, Counts, Run, Status};
use jiff::Timestamp;
use jiff::civil::Date;

use crate::Engine;
use crate::engine::{OpenChain, OpenRun};
use crate::runs::NewRun;

impl Engine {
    /// Begins a chain with one run. `params` have been checked.
    pub fn start(
        &mut self,
        workflow: &str,
        params: Record,
        date: Option<Date>,
        cause: Cause,
        now: Timestamp,
    ) -> (Id, Id) {
        let chain = self.begin_chain(workflow, &cause, now);
        let date = date.unwrap_or_else(|| self.today(now));
        let run = self.create_run(chain, NewRun { workflow, params: Ok(params), date, cause, not_before: None }, now);
        self.settle_chain(chain.number(), now);
        (chain, run)
    }

    pub(crate) fn today(&self, now: Timestamp) -> Date {
        self.project.timezone.to_datetime(now).date()
    }

    pub(crate) fn begin_chain(&mut self, name: &str, cause: &Cause, now: Timestamp) -> Id {
        let id = self.new_id(|counters| &mut counters.chains, now);
        let record = Chain {
            id,
            number: id.number(),
            status: Status::Running,
            name: name.into(),
            run: None,
            definitions: self.project.digest.clone(),
            created_at: now,
            finished_at: None,
            runs: Counts::default(),
            workflows: Default::default(),
            events: 0,
            spent: 0,
            parked: None,
            alerts: cause.alerts.clone(),
            cancelled: false,
            redefined_at: None,
        };
        self.chains.insert(id.number(), OpenChain { record: Arc::new(record), project: self.project.clone() });
        id
    }

    pub(crate) fn change_chain(&mut self, number: u64, change: impl FnOnce(&mut Chain)) {
        let Some(chain) = self.chains.get_mut(&number) else { return };
        // Taken out first, so that the record is changed in place and not copied.
        self.effects.chains.swap_remove(&number);
        change(Arc::make_mut(&mut chain.record));
        self.effects.chains.insert(number, chain.record.clone());
    }

    /// Ends or parks the chain, if none of its runs can move.
    pub(crate) fn settle_chain(&mut self, number: u64, now: Timestamp) {
        self.backlog.touch(number);
        let Some(chain) = self.chains.get(&number).map(|chain| &chain.record).filter(|chain| chain.runs.active == 0)
        else {
            return;
        };
        let status = match chain.runs {
            Counts { parked: 1.., .. } => Status::Parked,
            _ if chain.cancelled => Status::Cancelled,
            Counts { failed: 1.., .. } => Status::Failed,
            Counts { cancelled: 1.., .. } => Status::Cancelled,
            _ => Status::Succeeded,
        };
        self.change_chain(number, |chain| {
            chain.status = status;
            if status != Status::Parked {
                (chain.finished_at, chain.parked) = (Some(now), None);
            }
        });
        let Some(OpenChain { record: chain, .. }) = self.chains.remove(&number) else { return };
        if status == Status::Parked {
            self.runs.retain(|_, run| run.record.chain != chain.id);
        }
        self.announce_chain(&chain, now);
    }

    /// Takes up a stored chain and its unfinished runs. Those that were running start again, unless a remote worker has them.
    pub fn adopt(&mut self, chains: Vec<(Chain, Arc<Project>)>, mut runs: Vec<Run>, now: Timestamp) {
        for (chain, project) in chains {
            self.chains.insert(chain.number, OpenChain { record: Arc::new(chain), project });
        }
        // One that has started held its locks, and must get them back first.
        runs.sort_by_key(|run| (run.started_at.is_none(), run.number));
        for run in runs {
            let (number, status, wake_at, has_started) =
                (run.number, run.status, run.wake_at, run.started_at.is_some());
            self.runs.insert(number, OpenRun::of(Arc::new(run)));
            if status == Status::Running && !self.runs[&number].record.is_leased() {
                self.change_run(number, Status::Queued, |_| {});
            }
            self.sleepers.extend(wake_at.filter(|_| status == Status::Waiting).map(|time| (time, number)));
            if status != Status::Parked && (status != Status::Waiting || has_started) {
                self.claim(number, false, now);
            }
        }
    }

    fn open_runs_of(&self, chain: u64) -> Vec<u64> {
        let mut runs: Vec<u64> =
            self.runs.iter().filter(|run| run.1.record.chain.number() == chain).map(|run| *run.0).collect();
        runs.sort_unstable();
        runs
    }

    pub fn cancel_chain(&mut self, chain: u64, now: Timestamp) {
        self.change_chain(chain, |chain| chain.cancelled = true);
        for run in self.open_runs_of(chain).into_iter().rev() {
            self.close_run(run, Status::Cancelled, now, |_| {});
        }
        self.settle_chain(chain, now);
    }

    /// Lets a parked chain go on, with both its budgets renewed.
    pub fn resume_chain(&mut self, chain: u64, now: Timestamp) -> Result<(), String> {
        let mut parked = self.open_runs_of(chain);
        parked.retain(|run| self.runs[run].record.status == Status::Parked);
        let result = self.follow_published_drafts(chain, &parked, now);
        if result.is_ok() {
            self.change_chain(chain, |chain| (chain.status, chain.parked, chain.spent) = (Status::Running, None, 0));
            for run in parked {
                self.change_run(run, Status::Queued, |run| (run.cause.idle_hops, run.message) = (0, None));
                self.claim(run, true, now);
            }
        }
        self.release_adopted(chain, now);
        result
    }

    /// After a request on an adopted chain: one that still cannot move goes back to the store.
    pub fn release_adopted(&mut self, chain: u64, now: Timestamp) {
        match self.chains.get(&chain).map(|chain| &chain.record) {
            Some(record) if record.status == Status::Parked && record.runs.parked > 0 && record.runs.active == 0 => {
                self.chains.remove(&chain);
                self.runs.retain(|_, run| run.record.chain.number() != chain);
            }
            _ => self.settle_chain(chain, now),
        }
    }

    /// In the chain's own definitions a draft stays a draft, so it takes today's instead.
    fn follow_published_drafts(&mut self, chain: u64, parked: &[u64], now: Timestamp) -> Result<(), String> {
        let Some(open) = self.chains.get(&chain) else { return Ok(()) };
        let is_published = |project: &Project, run: &Run| {
            project.workflows.get(&run.workflow).is_some_and(|workflow| workflow.published)
        };
        let runs: Vec<Arc<Run>> = parked.iter().map(|run| self.runs[run].record.clone()).collect();
        if runs.iter().all(|run| is_published(&open.project, run)) {
            return Ok(());
        } else if open.record.runs.active > 0 {
            return Err("some of its runs are still going; resume it once they have ended".into());
        }
        let checked = runs.iter().map(|run| {
            if !is_published(&self.project, run) {
                return Err(format!(
                    "`{}` is still a draft; remove `published: false`, or cancel the chain",
                    run.workflow
                ));
            }
            check_record(
                &self.project.workflows[&run.workflow].params,
                run.params.clone(),
                Coercion::Lenient,
                Extras::Refuse,
            )
            .map_err(|error| format!("run {} no longer fits `{}`: {error}", run.number, run.workflow))
        });
        for (run, params) in parked.iter().zip(checked.collect::<Result<Vec<_>, _>>()?) {
            self.change_run(*run, Status::Parked, |run| run.params = params);
        }
        let project = self.project.clone();
        self.change_chain(chain, |chain| (chain.definitions, chain.redefined_at) = (project.digest.clone(), Some(now)));
        self.chains.entry(chain).and_modify(|chain| chain.project = project);
        Ok(())
    }
}
