//! Compiles automations: their pattern, and the way from event fields to parameters.

use std::num::NonZeroU32;

use eddy_events::{BaseType, Fields, suggest};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::names::Names;
use super::sections::is_name;
use super::{Compiler, find};
use crate::config::{Automation, BUILT_IN_EVENTS, Batching, Cron, Duration, Throttle, Trigger};
use crate::yaml::{Name, Node};
use crate::{Expression, Template};

/// The most events that a count or a batch gathers for one run.
const MAX_GATHERED: u32 = 10_000;

/// Starts a workflow for each event, or for a pattern of events.
#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Automation")]
pub(crate) struct WrittenAutomation {
    /// An event, `SPACE/NAME` of another space, or a pattern.
    #[schemars(with = "crate::schema::Trigger")]
    on: Node,
    /// The workflow to start.
    run: Name,
    /// What it is for.
    description: Option<String>,
    /// Ignores events for which this is not true.
    #[serde(rename = "if")]
    condition: Option<Expression>,
    /// Parameters. By default, each takes the field of its name.
    #[serde(default)]
    with: IndexMap<Name, Template>,
    /// `false` switches it off.
    enabled: Option<bool>,
    /// A pattern is followed separately for each value of this.
    key: Option<Expression>,
    /// Runs for the last event, once no other has come for this long.
    debounce: Option<Duration>,
    /// Delays runs to keep a pace.
    throttle: Option<Throttle>,
    /// Gathers several events for one run.
    batch: Option<Batching>,
}

/// One of `{all, within}`, `{count, of, within}`, `{missing, deadline}` and `{missing, after, within}`.
#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "EventPattern")]
#[schemars(extend("x-long" = true))]
pub(crate) struct WrittenPattern {
    /// One of each of these events, in any order.
    all: Option<Vec<Name>>,
    /// This many of the event `of`.
    count: Option<NonZeroU32>,
    /// The event that `count` counts.
    of: Option<Name>,
    /// An event that fails to come.
    missing: Option<Name>,
    /// By when it must have come.
    deadline: Option<Cron>,
    /// The event that it must follow.
    after: Option<Name>,
    /// The longest time from first to last.
    within: Option<Duration>,
}

impl Compiler<'_> {
    pub(super) fn automation(&mut self, name: &Name, node: &Node) -> Option<Automation> {
        let written: WrittenAutomation = self.read(node)?;
        let params = self.workflow(&written.run).map(|workflow| workflow.params.clone());
        let trigger = self.trigger(&written)?;
        let mut fields: Vec<Option<Fields>> =
            trigger.events().into_iter().map(|event| self.event_fields(event)).collect();
        if matches!(trigger, Trigger::MissingBy { .. }) {
            fields = vec![Some(Fields::new())];
        }
        let fields: Option<Fields> =
            fields.into_iter().collect::<Option<Vec<_>>>().map(|all| all.into_iter().flatten().collect());

        let names = Names::default().with("vars", self.vars.names()).with_any("event");
        let mut templates: Vec<_> =
            written.condition.iter().chain(&written.key).map(|e| (e.references(), e.span, names.clone())).collect();
        let gathers = matches!(trigger, Trigger::All { .. } | Trigger::Count { .. } | Trigger::Batch(..));
        let names = if gathers { names.with_any("events") } else { names };
        templates.extend(written.with.values().map(|template| (template.references(), template.span, names.clone())));
        for (references, span, names) in templates {
            self.check_names(&references, span, &names);
            // A payload may hold more than its declared fields, so only a near miss is an error.
            let used =
                references.iter().filter(|reference| reference.root == "event").flat_map(|event| event.members());
            for (used, fields) in used.filter_map(|used| Some((used, fields.as_ref()?))) {
                if !fields.contains_key(used) && eddy_events::closest(used, fields.keys()).is_some() {
                    self.error(span, format!("`event.{used}` is not declared; {}", suggest(used, fields.keys())));
                }
            }
        }
        if let Some(params) = params {
            let owner = format!("workflow `{}`", written.run);
            self.check_given(&owner, &params, &written.with);
            let is_given = |param: &str| {
                written.with.contains_key(param) || fields.as_ref().is_none_or(|all| all.contains_key(param))
            };
            let others =
                Vec::from_iter(fields.iter().flat_map(Fields::keys).filter(|field| !params.contains_key(*field)));
            let near = |param: &str| eddy_events::closest(param, &others);
            for (param, near) in params
                .iter()
                .filter(|param| param.1.default.is_none() && !is_given(param.0))
                .filter_map(|param| Some((param.0, near(param.0)?)))
            {
                self.error(
                    written.run.span,
                    format!(
                        "{owner} needs `{param}`, and the event has `{near}`; spell them alike, or give it under \
                         `with`"
                    ),
                );
            }
            self.check_required(&owner, &params, written.run.span, |param| is_given(param) || near(param).is_some());
        }
        Some(Automation {
            name: name.text.clone(),
            description: written.description,
            trigger,
            condition: written.condition,
            workflow: written.run,
            with: written.with,
            enabled: written.enabled.unwrap_or(true),
            key: written.key,
        })
    }

    /// Unknown for another space's event.
    fn event_fields(&mut self, event: &Name) -> Option<Fields> {
        if let Some((space, name)) = event.split_once('/') {
            if !is_name(space) || !is_name(name) || space == self.sections.name {
                self.error(
                    event.span,
                    format!("`{event}` is not another space's event; write SPACE/NAME, or NAME for this space's"),
                );
            }
            return None;
        }
        if !event.contains('.') {
            return find(&self.events, "event", event, &mut self.problems).map(|event| event.fields.clone());
        }
        let Some((_, fields)) = BUILT_IN_EVENTS.iter().find(|known| known.0 == event.text) else {
            let hint = suggest(event, BUILT_IN_EVENTS.map(|known| known.0));
            self.error(event.span, format!("there is no built-in event `{event}`; {hint}"));
            return None;
        };
        let text = eddy_events::Field::of(eddy_events::Type { base: BaseType::String, nullable: true });
        Some(fields.iter().map(|field| (field.to_string(), text.clone())).collect())
    }

    fn trigger(&mut self, written: &WrittenAutomation) -> Option<Trigger> {
        let pace = (written.debounce, written.throttle, written.batch);
        let trigger = if written.on.text().is_some() {
            let event = self.read(&written.on)?;
            match pace {
                (None, None, None) if written.key.is_some() => {
                    Err("`key` goes with a pattern; remove it, or use the workflow's `concurrency`")
                }
                (None, None, None) => Ok(Trigger::Each(event)),
                (Some(quiet), None, None) => Ok(Trigger::Debounce(event, quiet)),
                (None, Some(throttle), None) => Ok(Trigger::Throttle(event, throttle)),
                (None, None, Some(Batching { size: None, wait: None })) => {
                    Err("this batch never closes; give `size`, `wait` or both")
                }
                (None, None, Some(batch)) => {
                    Ok(Trigger::Batch(event, Batching { size: batch.size.or(NonZeroU32::new(MAX_GATHERED)), ..batch }))
                }
                _ => Err("an automation has one pace; keep one of `debounce`, `throttle` and `batch`"),
            }
        } else if !matches!(pace, (None, None, None)) {
            Err("`debounce`, `throttle` and `batch` take a single event; have this pattern's workflow fire one")
        } else if written.on.entries().is_none() {
            Err("`on` takes one event; write `{ all: [a, b] }` to wait for several, or one automation for each")
        } else {
            pattern(self.read(&written.on)?)
        };
        let trigger = trigger.and_then(|trigger| match trigger {
            Trigger::Count { count: size, .. } | Trigger::Batch(_, Batching { size: Some(size), .. })
                if size.get() > MAX_GATHERED =>
            {
                Err("one run gathers at most 10,000 events; save them to a snapshot instead")
            }
            _ => Ok(trigger),
        });
        trigger.map_err(|error| self.error(written.on.span, error)).ok()
    }
}

fn pattern(written: WrittenPattern) -> Result<Trigger, &'static str> {
    let WrittenPattern { all, count, of, missing, deadline, after, within } = written;
    Ok(match (all, count.zip(of), missing, deadline, after, within) {
        (Some(events), None, None, None, None, within) => {
            if events.len() < 2 || events.iter().enumerate().any(|(at, event)| events[..at].contains(event)) {
                return Err("`all` takes two or more different events; use `count` for repeats of one");
            }
            Trigger::All { events, within }
        }
        (None, Some((count, event)), None, None, None, within) => Trigger::Count { event, count, within },
        (None, None, Some(event), Some(deadline), None, None) => {
            Trigger::MissingBy { event, deadline: Box::new(deadline) }
        }
        (None, None, Some(event), None, Some(after), Some(within)) if event != after => {
            Trigger::MissingAfter { event, after, within }
        }
        _ => {
            return Err("this is not a pattern; write {all, within}, {count, of, within}, {missing, deadline} or \
                        {missing, after, within}");
        }
    })
}
