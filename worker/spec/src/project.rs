//! A compiled project: checked, resolved and ready to run.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use eddy_events::{Fields, Record};
use indexmap::IndexMap;
use jiff::tz::TimeZone;

use crate::config::{
    Action, Automation, Concurrency, Connection, Duration, EventType, Limits, OnError, Retention, Retry, Schedule,
    Snapshot, Test,
};
use crate::environment::Environment;
use crate::secrets::{Secrecy, Secrets};
use crate::{Bound, Expression, Name, Reference, Sources, Span};

/// The name of a step's own table, as against `ID.OUTPUT`.
pub const MAIN: &str = "";

#[derive(Debug)]
pub struct Project {
    pub name: String,
    pub dir: PathBuf,
    pub sources: Sources,
    /// Names this version of the definitions.
    pub digest: String,
    pub timezone: TimeZone,
    pub folders: Vec<String>,
    /// Each path or pattern by which the definitions name more of their files.
    pub named_paths: Vec<Name>,

    pub connections: IndexMap<String, Connection>,
    pub secrets: Secrets,
    pub environment: Environment,
    pub limits: Limits,
    pub retention: Retention,
    pub vars: Vars,
    pub events: IndexMap<String, EventType>,
    pub automations: IndexMap<String, Automation>,
    pub snapshots: IndexMap<String, Snapshot>,
    pub workflows: IndexMap<String, Workflow>,
    pub tests: IndexMap<String, Test>,
    /// For each event, the positions of the automations that listen to it.
    pub(crate) listeners: HashMap<String, Vec<usize>>,
}

impl Project {
    /// For logs and errors: the text with `***` for all that may be a credential.
    pub fn mask(&self, text: &str) -> String {
        self.secrets.mask(text, Secrecy::Possible)
    }

    /// For a step's result: the text with `***` for what is surely one.
    pub fn mask_result(&self, text: &str) -> String {
        self.secrets.mask(text, Secrecy::Certain)
    }

    pub fn listeners(&self, event: &str) -> impl Iterator<Item = &Automation> {
        self.listeners.get(event).into_iter().flatten().map(|at| &self.automations[*at])
    }

    pub fn listens_to(&self, event: &str) -> bool {
        self.listeners.contains_key(event)
    }

    /// The events of other spaces that it listens to, as space and name.
    pub fn foreign_events(&self) -> impl Iterator<Item = (&str, &str)> {
        self.listeners.keys().filter_map(|event| event.split_once('/'))
    }
}

/// Global parameters. One that has no value here fails only the templates that read it.
#[derive(Debug, Default)]
pub struct Vars {
    pub(crate) values: Arc<Record>,
    pub(crate) unresolved: IndexMap<String, String>,
}

impl Vars {
    pub fn bind(&self, reference: &Reference) -> Result<Bound, String> {
        match reference.members().find_map(|name| self.unresolved.get_key_value(name)) {
            Some((name, reason)) => Err(format!("`vars.{name}` has no value: {reason}")),
            None => Ok(Bound::record(self.values.clone())),
        }
    }

    /// For a test.
    pub fn set(&mut self, values: Record) {
        self.unresolved.retain(|name, _| !values.contains_key(name));
        Arc::make_mut(&mut self.values).extend(values);
    }

    pub(crate) fn names(&self) -> Vec<String> {
        self.values.keys().chain(self.unresolved.keys()).cloned().collect()
    }
}

#[derive(Debug, Default)]
pub struct Workflow {
    pub name: String,
    pub span: Span,
    /// Whether its steps' successes are recorded by date, for tasks that wait for them.
    pub can_be_awaited: bool,
    pub description: Option<String>,
    pub owner: Option<String>,
    /// A draft runs by hand only.
    pub published: bool,
    pub params: Fields,
    pub body: Block,
    pub schedule: Option<Schedule>,
    pub timeout: Option<Duration>,
    pub concurrency: Option<Concurrency>,
    pub handlers: Handlers,
}

impl Workflow {
    /// Every step, those in loops and handlers too.
    pub fn all_steps(&self) -> Vec<&Step> {
        [self.body.all_steps(), self.handlers.all_steps()].concat()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Occasion {
    Success,
    Retry,
    Failure,
    Finally,
}

impl Occasion {
    pub(crate) const ALL: [Self; 4] = [Self::Success, Self::Retry, Self::Failure, Self::Finally];

    pub fn name(self) -> &'static str {
        ["on_success", "on_retry", "on_failure", "finally"][self as usize]
    }
}

#[derive(Debug, Default)]
pub struct Handlers(pub(crate) Vec<(Occasion, Block)>);

impl Handlers {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, occasion: Occasion) -> Option<&Block> {
        self.0.iter().find(|handler| handler.0 == occasion).map(|handler| &handler.1)
    }

    pub fn all_steps(&self) -> Vec<&Step> {
        self.0.iter().flat_map(|handler| handler.1.all_steps()).collect()
    }
}

/// A list of steps: a workflow's, or a loop's.
#[derive(Debug, Default)]
pub struct Block {
    pub steps: Vec<Step>,
    pub access: Access,
    /// Whether its steps may read the table that it is given.
    pub(crate) reads_input: bool,
    /// Without and with a reader for the block's last table.
    pub(crate) liveness: [Vec<Liveness>; 2],
}

impl Block {
    pub fn liveness(&self, result_wanted: bool) -> &[Liveness] {
        &self.liveness[usize::from(result_wanted)]
    }

    /// Every step, those in loops and handlers too.
    pub fn all_steps(&self) -> Vec<&Step> {
        let mut all = Vec::new();
        for step in &self.steps {
            all.push(step);
            all.extend(step.handlers.all_steps());
            all.extend(step.action.body().into_iter().flat_map(Block::all_steps));
        }
        all
    }
}

#[derive(Debug)]
pub struct Step {
    /// As given, or else the action's name and the step's position, as in `export#2`.
    pub id: String,
    pub span: Span,
    pub description: Option<String>,
    pub action_name: String,
    pub action: Action,
    pub condition: Option<Expression>,
    pub timeout: Option<Duration>,
    pub retry: Option<Retry>,
    pub on_error: OnError,
    pub commit: bool,
    /// Whether its outside effect may be repeated after a crash.
    pub idempotent: bool,
    pub handlers: Handlers,
    /// Positions of the steps in its block that it waits for.
    pub needs: Vec<usize>,
    /// Absent where it takes the table that its block was given.
    pub input: Option<TableSource>,
}

/// A table of the step at `step`, in the block that lies `up` loops further out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TableSource {
    pub up: usize,
    pub step: usize,
    pub output: &'static str,
}

/// Who reads a step's tables, so that none is made, kept or stored for nobody.
#[derive(Clone, Debug, Default)]
pub struct Liveness {
    pub outputs: Vec<&'static str>,
    /// How many steps read them. The block's end counts as one, where its result is wanted.
    pub readers: usize,
    /// Positions of the steps whose tables this one reads.
    pub reads: Vec<usize>,
}

/// The stored state that steps touch, through loops and calls too. Locks follow from it.
#[derive(Clone, Debug, Default)]
pub struct Access {
    pub loads: BTreeSet<String>,
    pub saves: BTreeSet<String>,
    /// Snapshots that a save replaces as a whole, or updates by key.
    pub rewrites: BTreeSet<String>,
    /// Kept parameters that it sets, as `workflow/name`.
    pub keeps: BTreeSet<String>,
    /// Environment variables without which a run does not start.
    pub variables: BTreeSet<String>,
    /// What a worker must have to take the run.
    pub labels: BTreeSet<String>,
    pub(crate) connections: BTreeSet<String>,
    /// Connections that it opens anew, even inside a `transaction` on them.
    pub(crate) own_sessions: BTreeSet<String>,
    /// Whether it sets a parameter of the workflow that it is part of.
    pub sets_params: bool,
    pub fires: bool,
    /// Whether it may commit or stop the run before its own end.
    pub acts_early: bool,
}

impl Access {
    /// Whether what it writes to a snapshot may depend on what was there.
    pub fn needs_to_itself(&self, snapshot: &str) -> bool {
        self.rewrites.contains(snapshot) || (self.saves.contains(snapshot) && self.loads.contains(snapshot))
    }

    pub fn writes(&self) -> bool {
        self.fires || !self.saves.is_empty() || !self.keeps.is_empty()
    }

    /// Whether iterations with this access could see or overtake each other if run side by side.
    pub fn is_order_dependent(&self) -> bool {
        self.sets_params || self.acts_early || !self.keeps.is_empty() || !self.loads.is_disjoint(&self.saves)
    }

    pub(crate) fn include(&mut self, other: &Self) {
        self.loads.extend(other.loads.iter().cloned());
        self.saves.extend(other.saves.iter().cloned());
        self.rewrites.extend(other.rewrites.iter().cloned());
        self.keeps.extend(other.keeps.iter().cloned());
        self.variables.extend(other.variables.iter().cloned());
        self.labels.extend(other.labels.iter().cloned());
        self.connections.extend(other.connections.iter().cloned());
        self.own_sessions.extend(other.own_sessions.iter().cloned());
        self.fires |= other.fires;
        self.acts_early |= other.acts_early;
    }
}
