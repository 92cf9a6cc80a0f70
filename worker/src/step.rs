//! Runs one step: its attempts, timeout and end.

use std::sync::{Arc, OnceLock};

use eddy_spec::config::{Action, OnError};
use eddy_spec::protocol::{Attempt, Entry, StepEntry};
use eddy_spec::records::{Status, StepRecord};
use eddy_spec::rehearsal::{Preview, Rehearsal};
use eddy_spec::{MAIN, Occasion};
use jiff::Timestamp;

use crate::context::{Context, Effect, Output};
use crate::frame::{Deadline, Finished, Frame, Setting, Slot};
use crate::halt::{Halt, Result};
use crate::handlers::Subject;
use crate::steps::rehearsal;
use crate::transaction::Unsaved;

impl<'a> Frame<'a> {
    pub fn run_step(&'a self, at: usize) -> Result<()> {
        let (step, transaction) = (&self.block.steps[at], self.setting.transaction);
        let (run, path) = (transaction.run, format!("{}{at}/", self.setting.path));
        if let Some(Entry::Step(entry)) = run.job.journal.get(&path) {
            self.report(at, &entry.record);
            return self.conclude(at, &path, Arc::new(replay(entry)));
        }
        let failure_path = || format!("{path}failure@{}", self.setting.round);
        if !step.handlers.is_empty()
            && let Some(Entry::Step(entry)) = run.job.journal.get(&failure_path())
        {
            self.report(at, &entry.record);
            return self.fail(at, &path, &Arc::new(replay(entry)));
        }
        if self.setting.path.is_empty() && step.action.may_take_long() {
            let running =
                StepRecord::new(step.id.clone(), &step.action_name, Status::Running, run.host.now(), Timestamp::MIN);
            let mut report = run.report.lock();
            report.running.insert(at, running);
            run.host.show_steps(report.so_far());
        }
        let (attempt, result, effect) = self.attempts(at, &path);
        let mut record =
            StepRecord::new(step.id.clone(), &step.action_name, Status::Succeeded, attempt.starts_at, run.host.now());
        record.retries = attempt.failed;
        let (mut output, mut stop) = (Output::default(), None);
        match result {
            Ok(Some(given)) => output = given,
            Ok(None) => record.status = Status::Skipped,
            Err(Halt::Stopped(message)) => (output.note, stop) = (Some(message.clone()), Some(Halt::Stopped(message))),
            Err(Halt::Failed { error, .. }) => output.error = Some(error),
            Err(Halt::Interrupted) => return Err(Halt::Interrupted),
            Err(waiting) => {
                self.report(at, &StepRecord { status: Status::Waiting, ..record });
                return Err(waiting);
            }
        }
        (record.rows, record.iterations) = (output.rows.map(|rows| rows as u64), output.iterations);
        (record.note, record.error) = (output.note.take(), output.error.take().map(|error| run.project().mask(&error)));
        record.file = output.file.take();
        if let Some(error) = &record.error {
            record.status = Status::Failed;
            tracing::info!(run = run.job.run.number, step = step.id, "step failed: {error}");
            if self.setting.path.is_empty() {
                run.report.lock().failures.push((step.id.clone(), error.clone()));
            }
        }
        self.report(at, &record);
        if let Some(halt) = stop {
            return Err(halt);
        }

        if let Some(rehearsal) = self.watching(&path) {
            let slot = output
                .tables
                .into_iter()
                .find(|table| table.0 == MAIN)
                .map_or_else(|| self.slot(step.input), |table| table.1);
            let shown = slot
                .table(run)
                .ok()
                .filter(|_| record.error.is_none())
                .as_ref()
                .map(rehearsal::preview)
                .unwrap_or_default();
            rehearsal.seen().preview = Some(Preview { note: Some(record.summary()), error: record.error, ..shown });
            return Err(Halt::Stopped(String::new()));
        }
        let tables = self.tables(at, &record, output.tables);
        let finished = Arc::new(Finished { record, value: output.value, sets: output.sets, tables: tables.into() });
        if finished.record.error.is_some() {
            if step.on_error == OnError::Fail {
                // While its handlers wait it must not run again, as it does in a later round.
                if !step.handlers.is_empty() {
                    transaction.record(failure_path(), Unsaved::Step(finished.clone()), Vec::new());
                }
                return self.fail(at, &path, &finished);
            }
            transaction.roll_back(&path);
        }
        transaction.record(path.clone(), Unsaved::Step(finished.clone()), output.staged);
        if step.commit {
            transaction.commit()?;
        } else if effect != Effect::None {
            // Until its end is on disk, a crash leaves its outcome unknown.
            transaction.suspend()?;
            run.host.sync()?;
        }
        self.conclude(at, &path, finished)
    }

    /// The rehearsal, if it is a preview of the step at `path`.
    fn watching(&self, path: &str) -> Option<&Rehearsal> {
        let rehearsal = self.setting.transaction.run.job.rehearsal.as_deref()?;
        (rehearsal.below_watched(path)? == 0).then_some(rehearsal)
    }

    fn subject(&'a self, at: usize, path: &'a str, finished: &'a Arc<Finished>) -> Subject<'a> {
        let step = &self.block.steps[at];
        let input = if finished.record.error.is_some() { self.slot(step.input) } else { finished.slot(MAIN) };
        Subject { handlers: &step.handlers, setting: &self.setting, path, place: Some((self, at)), finished, input }
    }

    /// Later steps go on only after its handlers.
    fn conclude(&self, at: usize, path: &str, finished: Arc<Finished>) -> Result<()> {
        self.setting.params.set(&finished.sets);
        if !self.block.steps[at].handlers.is_empty() {
            self.subject(at, path, &finished).handle_end()?;
        }
        self.release_inputs(at);
        self.finish(at, finished);
        Ok(())
    }

    fn fail(&self, at: usize, path: &str, finished: &Arc<Finished>) -> Result<()> {
        let (step, run) = (&self.block.steps[at], self.setting.transaction.run);
        let error = format!(
            "step `{}` ({}): {}",
            step.id,
            run.place(step.span),
            finished.record.error.as_deref().unwrap_or_default()
        );
        self.subject(at, path, finished).handle_end()?;
        Err(Halt::Failed { step: Some(step.id.clone()), error })
    }

    fn attempts(&'a self, at: usize, path: &str) -> (Attempt, Result<Option<Output>>, Effect) {
        let (step, outer) = (&self.block.steps[at], &self.setting);
        let run = outer.transaction.run;
        let attempt_path = || format!("{path}@{}", outer.round);
        let retried_path = || format!("{path}retried@{}", outer.round);
        let (mut attempt, mut retried) = (Attempt { failed: 0, starts_at: run.host.now() }, None);
        if !run.job.journal.is_empty()
            && let Some(Entry::Attempt(earlier)) = run.job.journal.get(&attempt_path())
        {
            attempt = *earlier;
            if let Some(Entry::Failure(record)) = run.job.journal.get(&retried_path()) {
                retried = Some(record.clone());
            }
        }
        loop {
            if let Some(record) = retried.take()
                && let Err(halt) = self.subject(at, path, &Arc::new(Finished::bare(record))).handle(Occasion::Retry)
            {
                return (attempt, Err(halt), Effect::None);
            }
            let own_deadline = step.timeout.map(|timeout| Deadline::new("the step", timeout, attempt.starts_at));
            let setting = Setting {
                path: path.into(),
                round: if attempt.failed == 0 {
                    outer.round.clone()
                } else {
                    format!("{}.{path}{}", outer.round, attempt.failed)
                },
                deadline: own_deadline.into_iter().chain(outer.deadline).min_by_key(|deadline| deadline.at),
                item: outer.item.clone(),
                row: outer.row.clone(),
                ..*outer
            };
            let wanted = if self.watching(path).is_some() { &[MAIN] } else { &self.liveness[at].outputs[..] };
            let context = Context {
                frame: self,
                step,
                run,
                setting,
                attempt,
                wanted,
                rows: OnceLock::new(),
                effect: Default::default(),
            };
            let (mut result, effect) = (context.perform(), *context.effect.lock());
            let error = match &result {
                Err(Halt::Failed { error, .. }) | Ok(Some(Output { error: Some(error), .. })) => Some(error),
                _ => None,
            }
            .filter(|_| effect != Effect::Unknown);
            let has_time = || outer.deadline.is_none_or(|deadline| deadline.check(run.host.now()).is_ok());
            if let Some(retry) = step
                .retry
                .as_ref()
                .filter(|retry| error.is_some() && attempt.failed + 1 < retry.attempts.get() && has_time())
            {
                if step.handlers.get(Occasion::Retry).is_some() {
                    let mut record = StepRecord::new(
                        step.id.clone(),
                        &step.action_name,
                        Status::Failed,
                        attempt.starts_at,
                        run.host.now(),
                    );
                    (record.error, record.retries) = (error.map(|error| run.project().mask(error)), attempt.failed);
                    outer.transaction.note(retried_path(), Entry::Failure(retried.insert(record).clone()));
                }
                attempt = Attempt {
                    failed: attempt.failed + 1,
                    starts_at: retry.delay_after(attempt.failed + 1).after(run.host.now()),
                };
                outer.transaction.note(attempt_path(), Entry::Attempt(attempt));
                if !matches!(step.action, Action::ForEach(_) | Action::Call(_) | Action::Custom(_)) {
                    continue;
                }
                // Going through the journal lets the steps inside carry on from their failure.
                result = Err(Halt::waiting(if retried.is_some() { run.host.now() } else { attempt.starts_at }));
            }
            if let Err(Halt::Waiting(_)) = result {
                outer.transaction.note(attempt_path(), Entry::Attempt(attempt));
            }
            return (attempt, result, effect);
        }
    }

    /// The outputs that anything reads.
    fn tables(&self, at: usize, record: &StepRecord, given: Vec<(&'static str, Slot)>) -> Vec<(String, Slot)> {
        let slot = |output: &str| match given.iter().find(|table| table.0 == output) {
            Some(table) => table.1.clone(),
            None if output == MAIN && record.status != Status::Failed => self.slot(self.block.steps[at].input),
            None => {
                let (id, status) = (&record.id, if record.status == Status::Failed { "failed" } else { "was skipped" });
                Slot::Missing(format!(
                    "step `{id}` {status}, so there is no table to read; name another with `from`, or test its status \
                     with `if: steps.ID.status == …`"
                ))
            }
        };
        self.liveness[at].outputs.iter().map(|output| (output.to_string(), slot(output))).collect()
    }

    fn report(&self, at: usize, record: &StepRecord) {
        if self.setting.path.is_empty() {
            let mut report = self.setting.transaction.run.report.lock();
            report.steps.insert(at, record.clone());
            report.has_changed = true;
            if report.running.remove(&at).is_some() && !report.running.is_empty() {
                self.setting.transaction.run.host.show_steps(report.so_far());
            }
        }
    }
}

fn replay(entry: &StepEntry) -> Finished {
    let tables = entry
        .tables
        .iter()
        .map(|(output, table)| (output.clone(), table.clone().map_or_else(Slot::Missing, Slot::Stored)));
    Finished {
        record: entry.record.clone(),
        value: entry.value.clone(),
        sets: entry.sets.clone(),
        tables: tables.collect::<Vec<_>>().into(),
    }
}
