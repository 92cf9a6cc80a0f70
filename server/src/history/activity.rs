//! How many runs there were over time, and what one run has made.

use eddy_events::IdRef;
use eddy_snapshots::{Ledger, Prefix};
use eddy_spec::records::{Delivery, Run, Status};
use jiff::SignedDuration;

use super::Window;
use crate::Space;
use crate::refusal::Result;
use crate::views::{Activity, Page};

impl Space {
    /// Runs are numbered in order of time, so each period's first is found by bisection, and the ledger has the rest.
    pub(crate) fn activity(&self, length: SignedDuration, periods: i32) -> Result<Vec<Activity>> {
        let mut slots = Vec::new();
        self.store.slots(Ledger::Runs, 0, false, |number, slot| {
            slots.push(number << 8 | u64::from(slot.status));
            true
        })?;
        let (period, start) = (length / periods, self.now() - length);
        let first_at = |time| {
            slots.partition_point(|slot| !self.run(IdRef::Number(slot >> 8)).is_ok_and(|run| run.created_at >= time))
        };
        let bounds = Vec::from_iter((0..periods).map(|at| first_at(start + period * at)).chain([slots.len()]));
        let counted = (0..).zip(bounds.windows(2)).map(|(at, bounds)| {
            let own = slots.get(bounds[0]..bounds[1]).unwrap_or_default();
            let count = |status: Status| own.iter().filter(|slot| **slot as u8 == status as u8).count();
            let (succeeded, failed) = (count(Status::Succeeded), count(Status::Failed));
            Activity { from: start + period * at, succeeded, failed, other: own.len() - succeeded - failed }
        });
        Ok(counted.collect())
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
