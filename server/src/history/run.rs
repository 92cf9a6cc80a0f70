//! What a run did: its log, iterations, mails and files, and the runs that it started.

use eddy_events::IdRef;
use eddy_snapshots::{Ledger, Prefix};
use eddy_spec::protocol::{Entry, IterationEntry};
use eddy_spec::records::{Delivery, Run, Status};
use indexmap::IndexMap;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::Window;
use crate::Space;
use crate::coordinator::journal;
use crate::refusal::Result;
use crate::views::{LogLine, Page};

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

    /// The runs that this one's events started. They are all made before it ends.
    pub(crate) fn children(&self, parent: &Run, window: Window) -> Result<Page<Run>> {
        let mut numbers = Vec::new();
        self.store.slots(Ledger::Runs, parent.number + 1, false, |number, slot| {
            let Some(run) =
                (slot.chain == parent.chain.number()).then(|| self.run(IdRef::Number(number)).ok()).flatten()
            else {
                return true;
            };
            numbers.extend((run.cause.parent == Some(parent.id)).then_some(number));
            parent.finished_at.is_none_or(|end| run.created_at <= end)
        })?;
        let page = window.of(numbers.into_iter().rev());
        Ok(Page {
            total: page.total,
            items: page.items.into_iter().map(|number| self.run(IdRef::Number(number))).collect::<Result<_>>()?,
        })
    }

    /// Those that did not go out come first.
    pub(crate) fn mails(&self, run: &Run) -> Result<Vec<Delivery>> {
        let mut all = self
            .store
            .scan::<Delivery>(&Prefix::Delivery.number(run.number))
            .map(|record| Ok(record?.1))
            .collect::<Result<Vec<_>>>()?;
        all.sort_by(|a, b| (b.fate, &a.step, &a.recipient).cmp(&(a.fate, &b.step, &b.recipient)));
        Ok(all)
    }

    pub(crate) fn exported(&self, run: &Run) -> Result<Vec<String>> {
        let in_loops = self.iterations(run)?.into_iter().flat_map(|iteration| iteration.files);
        Ok(indexmap::IndexSet::<String>::from_iter(
            run.steps.iter().filter_map(|step| step.file.clone()).chain(in_loops),
        )
        .into_iter()
        .collect())
    }
}
