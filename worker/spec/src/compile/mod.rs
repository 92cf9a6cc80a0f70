//! Turns a project's files into a `Project`, or into every problem that they have.

mod actions;
mod automations;
mod block;
mod cases;
mod common;
mod connections;
mod databases;
mod fields;
mod handlers;
mod liveness;
mod mail;
mod names;
mod programs;
mod sections;
mod step_types;
mod task_header;
mod tasks;
mod workflows;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use eddy_events::{Record, suggest};
use indexmap::IndexMap;
use serde::de::DeserializeOwned;

use crate::config::{Connection, EventType, Ruleset, Setting, Snapshot, SnapshotScope, StepType};
use crate::secrets::{Secrecy, Secrets};
use crate::sources::Loader;
use crate::yaml::{self, Name, Node};
use crate::{Diagnostics, Problem, Project, Severity, Sources, Span, Vars};
use sections::Sections;

pub(crate) use actions::WrittenRuleset;
pub(crate) use automations::{WrittenAutomation, WrittenPattern};
pub(crate) use common::Common;
pub(crate) use fields::{WrittenEvent, WrittenField};
pub(crate) use sections::Defaults;
pub use sections::is_name;
pub use task_header::task_header;
pub(crate) use workflows::WrittenWorkflow;

/// As much of a project as could be compiled, and all its problems.
pub struct Review {
    /// Only the files, where one of them cannot even be parsed.
    pub project: Result<Project, Sources>,
    pub problems: Diagnostics,
}

impl Review {
    pub fn sources(&self) -> &Sources {
        self.project.as_ref().map_or_else(|sources| sources, |project| &project.sources)
    }

    /// Fails on an error, and if `is_strict` on a warning too.
    pub fn accept(self, is_strict: bool) -> Result<Project, Diagnostics> {
        let is_refused = self.problems.0.iter().any(|problem| is_strict || problem.severity == Severity::Error);
        self.project.ok().filter(|_| !is_refused).ok_or(self.problems)
    }
}

impl Project {
    /// Compiles the project in `dir`. `check` is a further pass, for what this crate cannot judge.
    pub fn load(dir: &Path, check: &dyn Fn(&Self) -> Vec<Problem>) -> Result<Self, Diagnostics> {
        Self::review(dir, &[], check).accept(false)
    }

    /// As if each of `edits`, a path and a text, were saved.
    pub fn review(dir: &Path, edits: &[(String, String)], check: &dyn Fn(&Self) -> Vec<Problem>) -> Review {
        compile(dir, Loader { dir: Some(dir), edits, sources: Sources::default() }, check)
    }

    /// Compiles definitions as they once were, whatever is in `dir` now.
    pub fn from_sources(dir: &Path, sources: Sources) -> Result<Self, Diagnostics> {
        compile(dir, Loader { dir: None, edits: &[], sources }, &|_| Vec::new()).accept(false)
    }
}

/// Definitions by name. One that has errors is `None`, so that its users get no second error.
type Declared<T> = IndexMap<String, Option<T>>;

struct Compiler<'a> {
    dir: &'a Path,
    loader: Loader<'a>,
    problems: Vec<Problem>,
    sections: Sections,
    vars: Vars,
    connections: Declared<Connection>,
    events: Declared<EventType>,
    snapshots: Declared<Snapshot>,
    rulesets: Declared<Ruleset>,
    workflows: Declared<crate::Workflow>,
    /// The workflows being compiled, each called by the one before.
    calling: Vec<String>,
    /// How many mails with `once_per` there are so far, by workflow and id.
    once_per_mails: HashMap<(String, String), usize>,
    secrets: Secrets,
    step_types: Declared<StepType>,
    /// The step types being compiled, each used by the one before.
    uses: Vec<step_types::Use>,
    expansions: usize,
    /// Other workflows' tasks that tasks wait for.
    awaited: Vec<(Name, String)>,
}

fn compile(dir: &Path, mut loader: Loader, check: &dyn Fn(&Project) -> Vec<Problem>) -> Review {
    let mut problems = Vec::new();
    let Some(sections) = Sections::read(dir, &mut loader, &mut problems) else {
        return Review { problems: Diagnostics::new(problems, &loader.sources), project: Err(loader.sources) };
    };
    let mut compiler = Compiler {
        dir,
        loader,
        problems,
        sections,
        vars: Vars::default(),
        connections: Declared::new(),
        events: Declared::new(),
        snapshots: Declared::new(),
        rulesets: Declared::new(),
        workflows: Declared::new(),
        calling: Vec::new(),
        once_per_mails: HashMap::new(),
        secrets: Secrets::default(),
        step_types: Declared::new(),
        uses: Vec::new(),
        expansions: 0,
        awaited: Vec::new(),
    };
    compiler.resolve_vars();
    compiler.connections = compiler.each("connections", Compiler::connection);
    compiler.events = compiler.each("events", Compiler::event);
    compiler.snapshots = compiler.each("snapshots", Compiler::snapshot);
    compiler.rulesets = compiler.each("rulesets", Compiler::ruleset);
    compiler.add_bundled_rulesets();
    compiler.step_types = compiler.each("step_types", Compiler::step_type);
    let in_written_order = compiler.each("workflows", |compiler, name, _| compiler.workflow(name).map(drop));
    compiler.check_awaited();
    compiler.try_step_types();
    compiler.workflows.sort_by_cached_key(|name, _| in_written_order.get_index_of(name));
    let automations = sound(compiler.each("automations", Compiler::automation));
    let tests = sound(compiler.each("tests", Compiler::test));

    let Compiler { loader, mut problems, secrets, sections, vars, connections, events, snapshots, workflows, .. } =
        compiler;
    let (events, connections) = (sound(events), sound(connections));
    let mut listeners: HashMap<String, Vec<usize>> = HashMap::new();
    for (at, automation) in automations.values().enumerate() {
        for event in automation.trigger.events() {
            listeners.entry(event.text.clone()).or_default().push(at);
        }
    }
    let project = Project {
        name: sections.name,
        dir: dir.into(),
        digest: loader.sources.digest(),
        sources: loader.sources,
        timezone: sections.timezone,
        folders: sections.folders,
        named_paths: sections.named_paths,
        connections,
        secrets,
        environment: sections.environment,
        limits: sections.limits,
        retention: sections.retention,
        vars,
        events,
        automations,
        snapshots: sound(snapshots),
        workflows: sound(workflows),
        tests,
        listeners,
    };
    // What is left of a broken project would give warnings that the whole does not.
    let is_whole = problems.is_empty();
    problems.extend(check(&project).into_iter().filter(|problem| is_whole || problem.is_error()));
    Review { problems: Diagnostics::new(problems, &project.sources), project: Ok(project) }
}

fn sound<T>(declared: Declared<T>) -> IndexMap<String, T> {
    declared.into_iter().filter_map(|(name, item)| Some((name, item?))).collect()
}

/// The definition that `name` refers to, if it exists and is sound.
fn find<'a, T>(declared: &'a Declared<T>, kind: &str, name: &Name, problems: &mut Vec<Problem>) -> Option<&'a T> {
    if !declared.contains_key(&name.text) {
        let remedy = match declared.is_empty() {
            true => format!("declare it under `{kind}s:`"),
            false => suggest(name, declared.keys()),
        };
        problems.push(Problem::error(name.span, format!("there is no {kind} `{name}`; {remedy}")));
    }
    declared.get(&name.text)?.as_ref()
}

impl Compiler<'_> {
    fn error(&mut self, span: Span, text: impl Into<String>) {
        self.problems.push(Problem::error(span, text));
    }

    fn read<T: DeserializeOwned>(&mut self, node: &Node) -> Option<T> {
        yaml::read(node, &mut self.problems)
    }

    /// The text of a file that a step names, such as a query or a mail's body, and its whole span.
    fn read_file(&mut self, path: &Name) -> Option<(String, Span)> {
        let read = self.loader.read(path);
        self.sections.note_path(path, &self.loader);
        match read {
            Ok((file, text)) => {
                let whole = Span::new(file, 0..text.len());
                Some((text, whole))
            }
            Err(error) => {
                let remedy = match error.kind() {
                    std::io::ErrorKind::InvalidData => "save it as UTF-8",
                    _ => "paths start at the project's folder",
                };
                self.error(path.span, format!("cannot read {path}: {error}; {remedy}"));
                None
            }
        }
    }

    fn each<T>(&mut self, section: &str, compile: impl Fn(&mut Self, &Name, &Node) -> Option<T>) -> Declared<T> {
        let items = self.sections.items(section).clone();
        items.iter().map(|(name, node)| (name.text.clone(), compile(self, name, node))).collect()
    }

    fn snapshot(&mut self, name: &Name, node: &Node) -> Option<Snapshot> {
        let snapshot: Snapshot = self.read(node)?;
        if snapshot.keep.is_some() && snapshot.scope == SnapshotScope::Chain {
            self.error(name.span, "a chain's own copy goes when the chain succeeds; remove `keep` or `scope`");
        }
        Some(snapshot)
    }

    fn note_secret(&mut self, name: (&str, &str), setting: &Setting, least: Secrecy) {
        self.secrets.add(name, setting, least, self.dir);
    }

    fn resolve_vars(&mut self) {
        let mut values = Record::new();
        for (name, setting) in self.each("vars", |compiler, _, node| compiler.read::<Setting>(node)) {
            let setting = setting.unwrap_or_default();
            self.note_secret(("var", &name), &setting, Secrecy::Plain);
            match setting.resolve(self.dir) {
                Ok(value) => drop(values.insert(name, value)),
                Err(reason) => drop(self.vars.unresolved.insert(name, reason)),
            }
        }
        self.vars.values = Arc::new(values);
    }
}

#[cfg(test)]
mod tests;
