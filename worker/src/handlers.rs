//! Runs a workflow's and a step's handlers. They never change how either ended.

use std::sync::Arc;

use eddy_spec::config::OnError;
use eddy_spec::protocol::Entry;
use eddy_spec::records::{Assignment, Status, StepRecord};
use eddy_spec::{Block, Handlers, Occasion, Workflow};

use crate::frame::{Finished, Frame, Setting, Slot};
use crate::halt::{Halt, Result};
use crate::transaction::Transaction;

/// What a handler runs for.
pub struct Handled {
    pub occasion: Occasion,
    /// Absent for a workflow in which no step failed.
    pub step: Option<String>,
    pub error: Option<String>,
    /// Counting from 1.
    pub attempt: u32,
    /// Whether the handler is a workflow's.
    pub is_workflow: bool,
    /// Whether the run has failed anyway, so that a long wait delays no work.
    pub holds_up_nothing: bool,
}

/// A step or a workflow that has ended, or is to be tried again.
pub struct Subject<'a> {
    pub handlers: &'a Handlers,
    pub setting: &'a Setting<'a>,
    /// Where its handlers stand in the journal.
    pub path: &'a str,
    /// A step's list, and its position there.
    pub place: Option<(&'a Frame<'a>, usize)>,
    pub finished: &'a Arc<Finished>,
    pub input: Slot,
}

impl Subject<'_> {
    /// `on_success` or `on_failure`, then `finally`. A skipped step has none.
    pub fn handle_end(&self) -> Result<()> {
        match self.finished.record.status {
            Status::Succeeded => self.handle(Occasion::Success)?,
            Status::Failed => self.handle(Occasion::Failure)?,
            _ => return Ok(()),
        }
        self.handle(Occasion::Finally)
    }

    pub fn handle(&self, occasion: Occasion) -> Result<()> {
        let Some(block) = self.handlers.get(occasion) else { return Ok(()) };
        let (record, outer) = (&self.finished.record, self.setting.transaction);
        let has_failed = record.error.is_some();
        // Each new failure is news. What a retried run replays is not.
        let when = if has_failed { format!("@{}", record.started_at) } else { String::new() };
        let path = format!("{}{}{when}/", self.path, occasion.name());
        if outer.run.job.journal.contains_key(&path) {
            return Ok(());
        }
        if !has_failed {
            if !self.run(block, occasion, outer, &path)? {
                outer.roll_back(&path);
            }
            outer.note(path, Entry::Handled);
            return Ok(());
        }
        // The failure is journalled first, so that a crash cannot undo what the handler has told of.
        outer.suspend()?;
        let own = Transaction::new(outer.run, None, path.clone());
        match self.run(block, occasion, &own, &path) {
            Ok(true) => outer.run.commit_and_move(&own)?,
            Ok(false) => own.roll_back(&path),
            Err(Halt::Waiting(until)) => return own.suspend().and(Err(Halt::Waiting(until))),
            Err(halt) => return Err(halt),
        }
        own.note(path, Entry::Handled);
        own.suspend()
    }

    /// Whether the handler succeeded.
    fn run(&self, block: &Block, occasion: Occasion, transaction: &Transaction, path: &str) -> Result<bool> {
        let (record, started_at) = (&self.finished.record, transaction.run.host.now());
        let handled = Handled {
            occasion,
            step: Some(record.id.clone()).filter(|id| !id.is_empty()),
            error: record.error.clone(),
            attempt: record.retries + 1,
            is_workflow: self.place.is_none(),
            holds_up_nothing: record.error.is_some()
                && occasion != Occasion::Retry
                && !self.setting.transaction.is_iteration()
                && self.setting.database.is_none()
                && self.place.is_none_or(|(frame, at)| frame.block.steps[at].on_error == OnError::Fail),
        };
        // With no deadline, so that a timeout can be told of.
        let setting = Setting {
            transaction,
            path: path.into(),
            deadline: None,
            handled: Some(&handled),
            database: self.setting.database.filter(|_| record.error.is_none()),
            ..self.setting.clone()
        };
        let mut frame = Frame::new(block, self.place.map(|place| place.0), setting, self.input.clone(), false);
        frame.subject = self.place.map(|place| (place.1, self.finished.clone()));
        let error = match frame.run() {
            Ok(_) | Err(Halt::Stopped(_)) => return Ok(true),
            Err(Halt::Failed { error, .. }) => error,
            Err(halt) => return Err(halt),
        };
        let run = transaction.run;
        tracing::warn!(run = run.job.run.number, "`{}` failed: {error}", occasion.name());
        let id = self.place.map_or(occasion.name().into(), |_| format!("{}.{}", record.id, occasion.name()));
        run.report_handler(StepRecord {
            error: Some(error),
            ..StepRecord::new(id, occasion.name(), Status::Failed, started_at, run.host.now())
        });
        Ok(false)
    }
}

fn run_body(workflow: &Workflow, setting: Setting, input: Slot, result_wanted: bool) -> Result<Slot> {
    let job = setting.transaction.run.job;
    if let Some(lease) = &job.run.lease
        && lease.losses >= Assignment::MAX_LOSSES
        && setting.path.is_empty()
    {
        return Err(format!(
            "{} workers in a row were lost while they had this run, as when it runs them out of memory; look at their \
             logs, and give it less to do",
            lease.losses
        )
        .into());
    }
    let is_missing = |name: &&String| job.rehearsal.is_none() && std::env::var(name).is_err();
    let missing = Vec::from_iter(workflow.body.access.variables.iter().filter(is_missing).map(String::as_str));
    if !missing.is_empty() {
        return Err(format!(
            "these environment variables are not set, so no step was started: {}; set them where eddy runs",
            missing.join(", ")
        )
        .into());
    }
    Frame::new(&workflow.body, None, setting, input, result_wanted).run()
}

/// Gives the last step's table.
pub fn run_workflow(workflow: &Workflow, setting: Setting, input: Slot, result_wanted: bool) -> Result<Slot> {
    if workflow.handlers.is_empty() {
        return run_body(workflow, setting, input, result_wanted);
    }
    let (run, failure_path) = (setting.transaction.run, format!("{}failure@{}", setting.path, setting.round));
    let (record, result) = match run.job.journal.get(&failure_path) {
        Some(Entry::Failure(record)) => {
            let step = Some(record.id.clone()).filter(|id| !id.is_empty());
            (record.clone(), Err(Halt::Failed { step, error: record.error.clone().unwrap_or_default() }))
        }
        _ => {
            let result = run_body(workflow, setting.clone(), input.clone(), result_wanted);
            let mut record = StepRecord::new(String::new(), "", Status::Succeeded, run.host.now(), run.host.now());
            match &result {
                Ok(_) | Err(Halt::Stopped(_)) => {}
                Err(Halt::Failed { step, error }) => {
                    (record.id, record.status) = (step.clone().unwrap_or_default(), Status::Failed);
                    let failed = run.reported_steps().into_iter().find(|known| known.id == record.id);
                    (record.error, record.retries) = (Some(error.clone()), failed.map_or(0, |step| step.retries));
                    setting.transaction.note(failure_path, Entry::Failure(record.clone()));
                }
                Err(_) => return result,
            }
            (record, result)
        }
    };
    let (handlers, finished) = (&workflow.handlers, &Arc::new(Finished::bare(record)));
    Subject { handlers, setting: &setting, path: &setting.path, place: None, finished, input }.handle_end()?;
    result
}
