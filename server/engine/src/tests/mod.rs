//! The engine on a virtual clock, with a stand-in for the store so that it can be restarted.

mod chains;
mod patterns;
mod schedules;

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Arc;

use eddy_events::{Event, Origin, Record, Value, parse_json};
use eddy_spec::config::Duration;
use eddy_spec::protocol::End;
use eddy_spec::records::{Cause, Chain, Run, Status};
use eddy_spec::{Project, Sources};
use jiff::Timestamp;

use crate::*;

struct World {
    engine: Engine,
    now: Timestamp,
    runs: BTreeMap<u64, Run>,
    chains: BTreeMap<u64, Chain>,
    events: Vec<Event>,
    workflows: HashMap<String, WorkflowState>,
    patterns: HashMap<PatternKey, (Option<PatternState>, BTreeMap<u64, Gathered>)>,
}

fn project(yaml: &str) -> Arc<Project> {
    Arc::new(
        Project::from_sources(Path::new("/project"), Sources::of(yaml)).unwrap_or_else(|problems| panic!("{problems}")),
    )
}

fn record(json: &str) -> Record {
    let Value::Map(record) = parse_json(json.as_bytes()).unwrap() else { panic!("not an object") };
    *record
}

impl World {
    fn new(yaml: &str) -> Self {
        Self::at("2027-01-01T00:00:00Z", yaml)
    }

    fn at(now: &str, yaml: &str) -> Self {
        let (runs, chains, events, workflows, patterns) = Default::default();
        let engine = Engine::new(project(yaml), Counters::default(), [], 0);
        let mut world = Self { engine, now: now.parse().unwrap(), runs, chains, events, workflows, patterns };
        world.engine.keep_time(world.now);
        world
    }

    fn store(&mut self) {
        let effects = self.engine.take_effects();
        self.runs.extend(effects.runs.into_iter().map(|(number, run)| (number, (*run).clone())));
        self.chains.extend(effects.chains.into_iter().map(|(number, chain)| (number, (*chain).clone())));
        self.events.extend(effects.events);
        self.workflows.extend(effects.workflows);
        for (key, change) in effects.patterns {
            let stored = self.patterns.entry(key).or_default();
            match change {
                PatternChange::State(state) => stored.0 = state,
                PatternChange::Gathered(event) => drop(stored.1.insert(event.number, event)),
                PatternChange::LetGo(number) => drop(stored.1.remove(&number)),
            }
        }
    }

    /// A new engine from what was stored, after being down for `downtime`.
    fn restart(&mut self, downtime: &str) {
        self.store();
        self.now = downtime.parse::<Duration>().unwrap().after(self.now);
        self.engine = Engine::new(self.engine.project().clone(), self.engine.counters(), self.workflows.clone(), 1);
        for (key, (state, held)) in self.patterns.clone() {
            assert!(state.is_some() || held.is_empty(), "events are stored for a pattern that has gone");
            state
                .into_iter()
                .for_each(|state| self.engine.restore_pattern(key.clone(), state, held.values().cloned().collect()));
        }
        self.adopt(|chain| chain.status == Status::Running);
        self.engine.keep_time(self.now);
    }

    fn adopt(&mut self, is_wanted: impl Fn(&Chain) -> bool) {
        let chains = self
            .chains
            .values()
            .filter(|chain| is_wanted(chain))
            .map(|chain| (chain.clone(), self.engine.project().clone()));
        let runs =
            self.runs.values().filter(|run| run.status.is_open() && is_wanted(&self.chains[&run.chain.number()]));
        self.engine.adopt(chains.collect(), runs.cloned().collect(), self.now);
    }

    fn start(&mut self, workflow: &str, params: &str) {
        self.engine.start(workflow, record(params), None, Cause::default(), self.now);
    }

    fn send(&mut self, event: &str, payload: &str) {
        self.send_from(self.now, event, payload);
    }

    fn send_from(&mut self, time: Timestamp, event: &str, payload: &str) {
        self.engine.accept(
            Arrival { name: event.into(), payload: record(payload), origin: Origin::Api, time, idle_hops: 0 },
            self.now,
        );
    }

    /// Executes every run that is ready. A workflow whose name starts with `bad` fails.
    fn work(&mut self, commit: impl Fn(&Run) -> Committed) {
        while let Some(Dispatch { run, .. }) = self.engine.dispatch(None, None, self.now) {
            self.engine.commit(run.number, commit(&run), self.now);
            let end = if run.workflow.starts_with("bad") {
                End::Failed { step: None, error: "no".into() }
            } else {
                End::Succeeded { message: None }
            };
            self.engine.finish(run.number, end, self.now);
        }
        self.store();
    }

    /// Lets time pass, from timer to timer, with every run done at once.
    fn pass(&mut self, length: &str) {
        let end = length.parse::<Duration>().unwrap().after(self.now);
        loop {
            self.engine.tick(self.now, self.now);
            self.work(|_| Committed::default());
            match self.engine.next_tick().filter(|next| *next <= end) {
                Some(next) => self.now = self.now.max(next),
                None => return self.now = end,
            }
        }
    }

    fn each_run(&mut self, show: impl Fn(&Run) -> String) -> Vec<String> {
        self.pass("0s");
        self.runs.values().map(show).collect()
    }

    fn params(&mut self) -> Vec<String> {
        self.each_run(|run| Value::from(run.params.clone()).to_string())
    }
}
