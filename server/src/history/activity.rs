//! How many runs there were over time.

use eddy_events::IdRef;
use eddy_snapshots::Ledger;
use eddy_spec::records::Status;
use jiff::SignedDuration;

use crate::Space;
use crate::refusal::Result;
use crate::views::Activity;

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
}
