//! Takes in events, and starts a run for each automation that matches.

use std::sync::Arc;

use eddy_events::{Coercion, Event, Extras, Id, Match, MatchOutcome, Origin, Record, Value, check_record};
use eddy_spec::config::{Automation, Trigger};
use eddy_spec::records::{Cause, Chain, Run};
use eddy_spec::{Bound, Project, Reference, Scope};
use jiff::Timestamp;
use jiff::civil::Date;

use crate::Engine;
use crate::runs::NewRun;

/// An event from outside, whose payload has been checked.
#[derive(Clone)]
pub struct Arrival {
    pub name: String,
    pub payload: Record,
    pub origin: Origin,
    /// When it reached the transport, which may be well before now.
    pub time: Timestamp,
    pub idle_hops: u64,
}

/// `vars`, and whatever else is given.
pub(crate) struct Names<'a> {
    pub project: &'a Project,
    pub given: Vec<(&'static str, Bound)>,
}

impl Scope for Names<'_> {
    fn lookup(&self, reference: &Reference) -> Result<Option<Bound>, String> {
        if reference.root == "vars" {
            return self.project.vars.bind(reference).map(Some);
        }
        Ok(self.given.iter().find(|given| given.0 == reference.root).map(|given| given.1.clone()))
    }
}

/// An event on its way through the automations, with what its runs inherit.
pub(crate) struct Firing<'a> {
    pub event: &'a Event,
    pub payload: &'a Arc<Record>,
    pub chain: Id,
    pub date: Date,
    /// With the automation filled in.
    pub cause: Cause,
}

impl Engine {
    /// Gives the ids of the event and of the chain that it begins.
    pub fn accept(&mut self, arrival: Arrival, now: Timestamp) -> (Id, Id) {
        self.accept_in_line(arrival, Vec::new(), now)
    }

    fn accept_in_line(&mut self, arrival: Arrival, alerts: Vec<String>, now: Timestamp) -> (Id, Id) {
        let cause = Cause { idle_hops: arrival.idle_hops, alerts, ..Cause::default() };
        let chain = self.begin_chain(&arrival.name, &cause, now);
        let event = self.route(arrival, chain, self.today(now), cause, now);
        self.settle_chain(chain.number(), now);
        (event, chain)
    }

    /// Keeps a message that fits no event, with the reason.
    pub fn reject(&mut self, arrival: Arrival, reason: String, now: Timestamp) -> Id {
        let event = Event { rejected: Some(reason), ..self.new_event(arrival, now) };
        self.effects.events.push_mut(event).id
    }

    fn new_event(&mut self, arrival: Arrival, now: Timestamp) -> Event {
        let (id, Arrival { name, payload, origin, time, idle_hops }) =
            (self.new_id(|counters| &mut counters.events, now), arrival);
        Event {
            id,
            number: id.number(),
            name,
            time,
            origin,
            chain: None,
            run: None,
            idle_hops,
            payload,
            matches: Vec::new(),
            rejected: None,
        }
    }

    pub(crate) fn fire(&mut self, run: &Run, name: String, payload: Record, idle_hops: u64, now: Timestamp) {
        let origin = if name.contains('.') { Origin::BuiltIn } else { Origin::Run };
        let cause = Cause { parent: Some(run.id), idle_hops, alerts: run.cause.alerts.clone(), ..Cause::default() };
        self.route(Arrival { name, payload, origin, time: now, idle_hops }, run.chain, run.date, cause, now);
    }

    /// Fires a built-in event about a run, if anything listens.
    pub(crate) fn announce(
        &mut self,
        name: &str,
        run: &Run,
        fields: impl FnOnce() -> Vec<(&'static str, Value)>,
        now: Timestamp,
    ) {
        if self.chains.get(&run.chain.number()).is_some_and(|chain| chain.project.listens_to(name)) {
            let about = [
                ("workflow", run.workflow.as_str().into()),
                ("run", run.id.to_string().into()),
                ("chain", run.chain.to_string().into()),
            ];
            let payload = about.into_iter().chain(fields()).map(|(name, value)| (name.into(), value)).collect();
            self.fire(run, name.into(), payload, run.cause.idle_hops, now);
        }
    }

    /// The chain has ended, so what follows is a new one. A chain without runs is not news.
    pub(crate) fn announce_chain(&mut self, chain: &Chain, now: Timestamp) {
        let name = if chain.status.is_open() { "chain.parked" } else { "chain.finished" };
        if let Some(workflow) = chain.workflows.keys().next().filter(|_| self.project.listens_to(name)) {
            let fields = [
                ("workflow", workflow.as_str().into()),
                ("chain", chain.id.to_string().into()),
                ("status", chain.status.name().into()),
            ];
            let all = fields.into_iter().chain(chain.parked.clone().map(|reason| ("error", Value::from(reason))));
            let payload = all.map(|(name, value)| (name.into(), value)).collect();
            self.accept_in_line(
                Arrival { name: name.into(), payload, origin: Origin::BuiltIn, time: now, idle_hops: 0 },
                chain.alerts.clone(),
                now,
            );
        }
    }

    fn route(&mut self, arrival: Arrival, chain: Id, date: Date, cause: Cause, now: Timestamp) -> Id {
        let mut event = Event { chain: Some(chain), run: cause.parent, ..self.new_event(arrival, now) };
        let payload = Arc::new(std::mem::take(&mut event.payload));
        let project = self.chains[&chain.number()].project.clone();
        self.change_chain(chain.number(), |chain| chain.events += 1);
        for automation in project.listeners(&event.name) {
            let mut cause = Cause { event: Some(event.id), automation: Some(automation.name.clone()), ..cause.clone() };
            let has_fired = event.origin == Origin::BuiltIn && cause.alerts.contains(&automation.name);
            cause.alerts.extend((event.origin == Origin::BuiltIn).then(|| automation.name.clone()));
            let (outcome, run, reason) = match has_fired {
                true => (MatchOutcome::Ignored, None, Some("it has already fired in this line of causes".into())),
                false => self.apply(
                    automation,
                    &project,
                    Firing { event: &event, payload: &payload, chain, date, cause },
                    now,
                ),
            };
            event.matches.push(Match { automation: automation.name.clone(), outcome, run, reason });
        }
        event.payload = Arc::unwrap_or_clone(payload);
        self.effects.events.push_mut(event).id
    }

    fn apply(
        &mut self,
        automation: &Automation,
        project: &Project,
        firing: Firing,
        now: Timestamp,
    ) -> (MatchOutcome, Option<Id>, Option<String>) {
        if !automation.enabled {
            return (MatchOutcome::Ignored, None, Some("it is disabled".into()));
        }
        let names = Names { project, given: vec![("event", Bound::record(firing.payload.clone()))] };
        let key =
            automation.condition.as_ref().map_or(Ok(true), |condition| condition.holds(&names)).and_then(|holds| {
                holds.then(|| automation.key.as_ref().map(|key| key.value(&names)).transpose()).transpose()
            });
        let (params, not_before) = match (key, &automation.trigger) {
            (Err(error), _) => (Err(error), None),
            (Ok(None), _) => {
                return (
                    MatchOutcome::Ignored,
                    None,
                    automation.condition.as_ref().map(|condition| format!("`{}` is false", condition.source())),
                );
            }
            (Ok(Some(_)), Trigger::Each(_)) => (parameters(automation, &names, &[firing.payload]), None),
            (Ok(Some(key)), _) => match self.follow(automation, project, key, &firing, now) {
                Ok(start) => start,
                Err(waiting_for) => return (MatchOutcome::Held, None, Some(waiting_for)),
            },
        };
        let reason = params.as_ref().err().cloned();
        let run =
            self.start_automation(automation, firing.chain, (params, not_before), (firing.date, firing.cause), now);
        (if reason.is_some() { MatchOutcome::Failed } else { MatchOutcome::Started }, Some(run), reason)
    }

    pub(crate) fn start_automation(
        &mut self,
        automation: &Automation,
        chain: Id,
        (params, not_before): Start,
        (date, cause): (Date, Cause),
        now: Timestamp,
    ) -> Id {
        // So that what the chain's own end sets off cannot go round through this automation again.
        if cause.alerts.last() == Some(&automation.name) {
            self.change_chain(chain.number(), |chain| {
                chain.alerts.extend((!chain.alerts.contains(&automation.name)).then(|| automation.name.clone()))
            });
        }
        let params = params.map_err(|error| format!("automation `{}`: {error}", automation.name));
        self.create_run(chain, NewRun { workflow: &automation.workflow, params, date, cause, not_before }, now)
    }
}

/// A run's parameters, and the time before which it may not start.
pub(crate) type Start = (Result<Record, String>, Option<Timestamp>);

/// A parameter that `with` leaves out takes the field of its name from the latest payload that has it.
pub(crate) fn parameters(automation: &Automation, names: &Names, payloads: &[&Arc<Record>]) -> Result<Record, String> {
    let fields = &names.project.workflows[&automation.workflow.text].params;
    let mut given = Record::new();
    for name in fields.keys() {
        let from_event = || payloads.iter().rev().find_map(|payload| payload.get(name).cloned());
        let value =
            automation.with.get(name.as_str()).map(|template| template.value(names)).transpose()?.or_else(from_event);
        given.extend(value.map(|value| (name.clone(), value)));
    }
    check_record(fields, given, Coercion::Lenient, Extras::Refuse).map_err(|error| error.to_string())
}
