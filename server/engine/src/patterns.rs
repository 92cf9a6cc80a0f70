//! Automations that wait for more than one event, or for none. Each value of `key` has its own state.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use eddy_events::{Record, Value};
use eddy_spec::config::{Automation, Duration, Trigger};
use eddy_spec::records::Cause;
use eddy_spec::{Bound, Project, path_segment};
use foldhash::HashMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::matching::{Firing, Names, Start, parameters};
use crate::{Engine, PatternChange};

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PatternKey {
    pub automation: String,
    /// The kind of pattern, and the key's value.
    pub value: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PatternState {
    /// When time alone changes it.
    due: Option<Timestamp>,
    /// Of the latest event, which a run that a timer starts carries on from.
    cause: Cause,
}

/// An event that a pattern holds. Each is stored on its own, so a batch grows in linear time.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Gathered {
    pub number: u64,
    name: String,
    time: Timestamp,
    payload: Arc<Record>,
}

#[derive(Default)]
pub(crate) struct Patterns {
    open: HashMap<PatternKey, (PatternState, VecDeque<Gathered>)>,
    due: BTreeSet<(Timestamp, PatternKey)>,
}

impl Patterns {
    pub fn next_due(&self) -> Option<Timestamp> {
        self.due.first().map(|due| due.0)
    }
}

impl PatternKey {
    fn new(automation: &Automation, value: Option<&Value>) -> Self {
        Self {
            automation: automation.name.clone(),
            value: format!("{} {}", automation.trigger.kind(), value.map(path_segment).unwrap_or_default()),
        }
    }

    fn automation<'a>(&self, project: &'a Project) -> Option<&'a Automation> {
        project
            .automations
            .get(&self.automation)
            .filter(|automation| self.value.split(' ').next() == Some(automation.trigger.kind()))
    }
}

/// One key's state while it is being changed.
struct Open<'a> {
    key: &'a PatternKey,
    state: PatternState,
    held: VecDeque<Gathered>,
    changes: Vec<(PatternKey, PatternChange)>,
}

impl Open<'_> {
    fn hold(&mut self, event: Gathered) {
        self.changes.push((self.key.clone(), PatternChange::Gathered(event.clone())));
        self.held.push_back(event);
    }

    /// Lets go of the oldest events, for as long as `goes` holds.
    fn let_go(&mut self, goes: impl Fn(&Gathered) -> bool) -> Vec<Gathered> {
        let gone: Vec<Gathered> = std::iter::from_fn(|| self.held.pop_front_if(|event| goes(event))).collect();
        self.changes.extend(gone.iter().map(|event| (self.key.clone(), PatternChange::LetGo(event.number))));
        gone
    }

    fn expire(&mut self, within: Option<Duration>, time: Timestamp) {
        self.let_go(|event| within.is_some_and(|within| within.after(event.time) < time));
        // A nanosecond late, as an event at the very end of the window still counts.
        let just_after = |end: Timestamp| end.checked_add(jiff::SignedDuration::from_nanos(1)).unwrap_or(end);
        self.state.due = within.zip(self.held.front()).map(|(within, oldest)| just_after(within.after(oldest.time)));
    }

    fn take_all(&mut self) -> Vec<Gathered> {
        self.state.due = None;
        self.let_go(|_| true)
    }
}

impl Engine {
    pub fn restore_pattern(&mut self, key: PatternKey, state: PatternState, held: Vec<Gathered>) {
        self.patterns.due.extend(state.due.map(|due| (due, key.clone())));
        self.patterns.open.insert(key, (state, held.into()));
    }

    fn change_pattern<T>(&mut self, key: &PatternKey, change: impl FnOnce(&mut Open) -> T) -> T {
        let (state, held) = self.patterns.open.remove(key).unwrap_or_default();
        if let Some(due) = state.due {
            self.patterns.due.remove(&(due, key.clone()));
        }
        let mut open = Open { key, state, held, changes: Vec::new() };
        let result = change(&mut open);
        let is_open = open.state.due.is_some() || !open.held.is_empty();
        self.effects.patterns.extend(open.changes);
        self.effects.patterns.push((key.clone(), PatternChange::State(is_open.then(|| open.state.clone()))));
        if is_open {
            self.patterns.due.extend(open.state.due.map(|due| (due, key.clone())));
            self.patterns.open.insert(key.clone(), (open.state, open.held));
        }
        result
    }

    /// Gives the run that the event completes, or else what the pattern now waits for.
    pub(crate) fn follow(
        &mut self,
        automation: &Automation,
        project: &Project,
        value: Option<Value>,
        firing: &Firing,
        now: Timestamp,
    ) -> Result<Start, String> {
        let (key, event, time) = (PatternKey::new(automation, value.as_ref()), firing.event, firing.event.time);
        // What was due before this event came is dealt with first, however late it is handled.
        while self.patterns.open.get(&key).and_then(|open| open.0.due).is_some_and(|due| due < time) {
            self.close_pattern(&key, time, now);
        }
        let new = Gathered { number: event.number, name: event.name.clone(), time, payload: firing.payload.clone() };
        let complete = self.change_pattern(&key, |open| {
            open.state.cause = firing.cause.clone();
            gather(&automation.trigger, project, open, new, now)
        })?;
        Ok((run_parameters(automation, project, &complete.0), complete.1))
    }

    /// Sets the first deadlines, and forgets the state of automations that are gone.
    pub(crate) fn plan_patterns(&mut self, now: Timestamp) {
        let project = self.project.clone();
        let gone: Vec<PatternKey> =
            self.patterns.open.keys().filter(|key| key.automation(&project).is_none()).cloned().collect();
        gone.iter().for_each(|key| drop(self.change_pattern(key, |open| open.take_all())));
        for automation in
            project.automations.values().filter(|automation| automation.key.is_none() && automation.enabled)
        {
            if let Trigger::MissingBy { deadline, .. } = &automation.trigger {
                let next = deadline.next_after(now, &project.timezone);
                // A deadline that passed while the server was down still counts.
                self.change_pattern(&PatternKey::new(automation, None), |open| {
                    open.state.due = open.state.due.filter(|due| *due <= now).or(next)
                });
            }
        }
    }

    pub(crate) fn close_due_patterns(&mut self, heard_until: Timestamp, now: Timestamp) {
        while let Some((_, key)) = self.patterns.due.first().filter(|due| due.0 <= heard_until).cloned() {
            self.close_pattern(&key, heard_until, now);
        }
    }

    /// Acts on a key whose time has come, as of `time`. A run that this starts begins a new chain.
    fn close_pattern(&mut self, key: &PatternKey, time: Timestamp, now: Timestamp) {
        let project = self.project.clone();
        let Some(automation) = key.automation(&project).filter(|automation| automation.enabled) else {
            return drop(self.change_pattern(key, |open| open.take_all()));
        };
        let (events, cause) = self.change_pattern(key, |open| {
            let events = match &automation.trigger {
                Trigger::All { within, .. } | Trigger::Count { within, .. } => {
                    open.expire(*within, time);
                    None
                }
                Trigger::MissingBy { deadline, .. } => missed_deadline(
                    open,
                    |after| deadline.next_after(after, &project.timezone),
                    automation.key.is_some(),
                    time,
                ),
                Trigger::Each(_) | Trigger::Throttle(..) => {
                    open.take_all();
                    None
                }
                Trigger::MissingAfter { .. } | Trigger::Debounce(..) | Trigger::Batch(..) => Some(open.take_all()),
            };
            (events, Cause { automation: Some(automation.name.clone()), ..open.state.cause.clone() })
        });
        if let Some(events) = events {
            let chain = self.begin_chain(&automation.name, &cause, now);
            self.start_automation(
                automation,
                chain,
                (run_parameters(automation, &project, &events), None),
                (self.today(now), cause),
                now,
            );
            self.settle_chain(chain.number(), now);
        }
    }
}

/// Marks the event that satisfied an earlier deadline, and is kept only to name its key in an alarm.
const SPENT: &str = "";

/// A key that misses a deadline raises one alarm and is forgotten, as nothing else could retire it.
fn missed_deadline(
    open: &mut Open,
    next_after: impl Fn(Timestamp) -> Option<Timestamp>,
    is_keyed: bool,
    time: Timestamp,
) -> Option<Vec<Gathered>> {
    let (due, mut held) = (open.state.due.unwrap_or(time), open.take_all());
    match held.pop() {
        Some(last) if last.name != SPENT => {
            open.hold(Gathered { name: SPENT.into(), ..last });
            open.state.due = next_after(due);
            None
        }
        last => {
            open.state.due = next_after(time).filter(|_| !is_keyed);
            Some(last.into_iter().collect())
        }
    }
}

/// Gives the events that start a run and the earliest time for it, or else what is still awaited.
fn gather(
    trigger: &Trigger,
    project: &Project,
    open: &mut Open,
    new: Gathered,
    now: Timestamp,
) -> Result<(Vec<Gathered>, Option<Timestamp>), String> {
    let time = new.time;
    let waiting_for = match trigger {
        Trigger::All { events, within } => {
            for earlier in
                open.let_go(|_| true).into_iter().filter(|earlier| earlier.name != new.name).chain([new.clone()])
            {
                open.hold(earlier);
            }
            open.expire(*within, time);
            let lacking: Vec<&str> = events
                .iter()
                .map(|name| &**name)
                .filter(|name| open.held.iter().all(|held| held.name != *name))
                .collect();
            (!lacking.is_empty()).then(|| format!("waiting for {}", lacking.join(", ")))
        }
        Trigger::Count { count, within, .. } => {
            open.hold(new);
            open.expire(*within, time);
            (open.held.len() < count.get() as usize).then(|| format!("{} of {count} events so far", open.held.len()))
        }
        Trigger::Batch(_, batch) => {
            open.hold(new);
            open.state.due = open.state.due.or(batch.wait.map(|wait| wait.after(time)));
            batch
                .size
                .is_none_or(|size| open.held.len() < size.get() as usize)
                .then(|| format!("event {} of a batch", open.held.len()))
        }
        Trigger::Debounce(_, quiet) => {
            open.take_all();
            open.hold(new);
            open.state.due = Some(quiet.after(time));
            Some(format!("waiting for {quiet} of quiet"))
        }
        Trigger::MissingAfter { event, .. } if new.name == event.text => {
            Some(if open.take_all().is_empty() { "nothing was waiting for it" } else { "it came in time" }.into())
        }
        Trigger::MissingAfter { event, within, .. } => {
            if open.held.is_empty() {
                open.hold(new);
                open.state.due = Some(within.after(time));
            }
            Some(format!("waiting for {event}"))
        }
        Trigger::MissingBy { deadline, .. } => {
            let due = open.state.due.or_else(|| deadline.next_after(time, &project.timezone));
            open.take_all();
            open.hold(new);
            open.state.due = due;
            Some("it came in time".into())
        }
        // What is held here is the start times of the latest runs.
        Trigger::Throttle(_, throttle) => {
            let older = open.held.len().checked_sub(throttle.limit.get() as usize).map(|at| open.held[at].clone());
            let start = older.as_ref().map_or(now, |older| throttle.per.after(older.time).max(now));
            open.let_go(|held| older.as_ref().is_some_and(|older| held.number <= older.number));
            open.hold(Gathered { time: start, payload: Arc::default(), ..new.clone() });
            open.state.due = Some(throttle.per.after(start));
            return Ok((vec![new], Some(start)));
        }
        Trigger::Each(_) => return Ok((vec![new], None)),
    };
    waiting_for.map_or_else(|| Ok((open.take_all(), None)), Err)
}

fn run_parameters(automation: &Automation, project: &Project, events: &[Gathered]) -> Result<Record, String> {
    let payload = |event: &Gathered| Value::from((*event.payload).clone());
    let all = match automation.trigger {
        Trigger::All { .. } => {
            events.iter().map(|event| (event.name.clone(), payload(event))).collect::<Record>().into()
        }
        _ => Value::List(events.iter().map(payload).collect()),
    };
    let last = events.last().map(|event| event.payload.clone()).unwrap_or_default();
    let names = Names { project, given: vec![("event", Bound::record(last)), ("events", Bound::value(&all))] };
    parameters(automation, &names, &Vec::from_iter(events.iter().map(|event| &event.payload)))
}
