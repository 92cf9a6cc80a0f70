//! Starts a run for each slot of each schedule, once.

use eddy_events::{Coercion, Extras, Id, check_record};
use eddy_spec::Workflow;
use eddy_spec::config::{Catchup, Schedule};
use eddy_spec::records::Cause;
use jiff::{SignedDuration, Timestamp};

use crate::Engine;

/// A slot that is noticed later than this, as after a laptop's sleep, was missed.
const GRACE: SignedDuration = SignedDuration::from_mins(5);

fn enabled(workflow: &Workflow) -> Option<&Schedule> {
    workflow.schedule.as_ref().filter(|schedule| schedule.is_enabled() && workflow.published)
}

impl Engine {
    /// A schedule that is new, or whose times have changed, counts from now.
    pub(crate) fn plan_schedules(&mut self, now: Timestamp) {
        let project = self.project.clone();
        self.slots.clear();
        let known: Vec<String> =
            self.workflows.iter().filter(|state| state.1.scheduled.is_some()).map(|state| state.0.clone()).collect();
        for name in known.iter().filter(|name| project.workflows.get(*name).and_then(enabled).is_none()) {
            self.change_workflow(name, |state| state.scheduled = None);
        }
        for (name, schedule) in project.workflows.iter().filter_map(|(name, workflow)| Some((name, enabled(workflow)?)))
        {
            let (times, earlier) =
                (schedule.times(), self.workflows.get(name).and_then(|state| state.scheduled.clone()));
            let done_until = earlier
                .map_or(now, |(before, done_until)| if before == times { done_until } else { done_until.max(now) });
            self.change_workflow(name, |state| state.scheduled = Some((times, done_until)));
            self.slots.extend(schedule.next_after(done_until).map(|slot| (slot, name.clone())));
        }
    }

    pub(crate) fn start_due_slots(&mut self, now: Timestamp) {
        let project = self.project.clone();
        while let Some((first, name)) = self.slots.first().filter(|slot| slot.0 <= now).cloned() {
            self.slots.pop_first();
            let workflow = &project.workflows[&name];
            let Some(schedule) = enabled(workflow) else { continue };
            let awake_since = self.keeps_time_since.unwrap_or(now).max(now - GRACE);
            let mut slots = std::iter::successors(Some(first), |slot| schedule.next_after(*slot)).peekable();
            while let Some(slot) = slots.next_if(|slot| *slot <= now) {
                let is_last_missed = slots.peek().is_none_or(|next| *next >= awake_since);
                if slot >= awake_since
                    || schedule.catchup == Catchup::All
                    || (schedule.catchup == Catchup::Latest && is_last_missed)
                {
                    self.start_slot(workflow, schedule, slot, now);
                }
            }
            self.slots.extend(slots.next().map(|slot| (slot, name.clone())));
            self.change_workflow(&name, |state| state.scheduled = Some((schedule.times(), now)));
        }
    }

    /// Gives the chain's id.
    pub fn start_slot(&mut self, workflow: &Workflow, schedule: &Schedule, slot: Timestamp, now: Timestamp) -> Id {
        // The compiler has checked these.
        let params =
            check_record(&workflow.params, schedule.params(), Coercion::Lenient, Extras::Refuse).unwrap_or_default();
        let date = schedule.zone().to_datetime(slot).date();
        self.start(&workflow.name, params, Some(date), Cause { slot: Some(slot), ..Cause::default() }, now).0
    }
}
