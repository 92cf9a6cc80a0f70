//! What a run did, from its record and its journal.

use eddy_snapshots::Prefix;
use eddy_spec::protocol::{Entry, IterationEntry};
use eddy_spec::records::Run;
use eddy_spec::records::Status;
use indexmap::IndexMap;
use jiff::SignedDuration;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Space;
use crate::coordinator::journal;
use crate::refusal::Result;
use crate::views::LogLine;

/// Lines that a step's program printed.
#[derive(Serialize, Deserialize)]
pub(crate) struct Printed {
    pub time: Timestamp,
    pub step: String,
    pub lines: Vec<String>,
}

impl Space {
    /// Each iteration of each of its loops, as it last ended.
    pub(crate) fn iterations(&self, run: &Run) -> Result<Vec<IterationEntry>> {
        let entries = journal::<IndexMap<_, _>>(&self.store, run)?.into_values();
        Ok(entries
            .filter_map(|entry| if let Entry::Iteration(iteration) = entry { Some(iteration) } else { None })
            .collect())
    }

    pub(crate) fn logs(&self, run: &Run) -> Result<Vec<LogLine>> {
        let cause = match (&run.cause.automation, run.cause.event, run.cause.slot) {
            (Some(automation), Some(event), _) => format!("by automation {automation}, on event {}", event.number()),
            (Some(automation), ..) => format!("by automation {automation}"),
            (.., Some(slot)) => format!("by its schedule, for {slot}"),
            _ => "by hand".into(),
        };
        let mut lines = vec![LogLine { time: run.created_at, step: None, text: format!("created {cause}") }];
        let mut failures = self.iterations(run)?;
        failures.retain(|iteration| iteration.error.is_some());
        for record in self.store.scan::<Printed>(&Prefix::Log.number(run.number)) {
            let Printed { time, step, lines: printed } = record?.1;
            lines.extend(printed.into_iter().map(|text| LogLine {
                time,
                step: Some(step.clone()).filter(|step| !step.is_empty()),
                text,
            }));
        }
        for step in run.steps.iter().filter(|step| step.status != Status::Running) {
            let time = step.started_at + SignedDuration::from_micros(step.micros as i64);
            let own = failures.iter().filter(|iteration| iteration.step == step.id);
            let texts = own
                .map(|iteration| format!("{}: {}", iteration.label(), iteration.error.as_deref().unwrap_or_default()));
            let outcome = [step.status.to_string(), step.summary(), step.error.clone().unwrap_or_default()];
            let texts =
                texts.chain([outcome.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ")]);
            lines.extend(texts.map(|text| LogLine { time, step: Some(step.id.clone()), text }));
        }
        lines[1..].sort_by_key(|line| line.time);
        let detail =
            run.error.as_ref().or(run.message.as_ref()).map(|detail| format!(": {detail}")).unwrap_or_default();
        lines.extend(run.finished_at.map(|time| LogLine { time, step: None, text: format!("{}{detail}", run.status) }));
        Ok(lines)
    }
}
