//! Turns a project's files into a `Project`, or into every problem that they have.

mod actions;
mod automations;
mod block;
mod fields;
mod handlers;
mod liveness;
mod mail;
mod names;
mod programs;
mod sections;
mod workflows;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use eddy_events::{Record, suggest};
use indexmap::IndexMap;
use serde::de::DeserializeOwned;

use crate::config::{Connection, EventType, Ruleset, Setting, Snapshot, SnapshotScope};
use crate::project::Secrets;
use crate::sources::Loader;
use crate::yaml::{self, Name, Node};
use crate::{Diagnostics, Problem, Project, Sources, Span, Vars};
use sections::Sections;

/// Masking a shorter credential would garble all text, and so give it away.
const SHORTEST_MASKED: usize = 4;

impl Project {
    /// Compiles the project in `dir`. `check` is a further pass, for what this crate cannot judge.
    pub fn load(dir: &Path, check: &dyn Fn(&Self) -> Vec<Problem>) -> Result<Self, Diagnostics> {
        compile(dir, Loader { dir: Some(dir), sources: Sources::default() }, check)
    }

    /// Compiles definitions as they once were, whatever is in `dir` now.
    pub fn from_sources(dir: &Path, sources: Sources) -> Result<Self, Diagnostics> {
        compile(dir, Loader { dir: None, sources }, &|_| Vec::new())
    }
}

/// Definitions by name. One that has errors is `None`, so that its users get no second error.
type Declared<T> = IndexMap<String, Option<T>>;

struct Compiler<'a> {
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
    secret_files: Vec<String>,
}

fn compile(dir: &Path, mut loader: Loader, check: &dyn Fn(&Project) -> Vec<Problem>) -> Result<Project, Diagnostics> {
    let mut problems = Vec::new();
    let Some(sections) = Sections::read(dir, &mut loader, &mut problems) else {
        return Err(Diagnostics::new(problems, &loader.sources));
    };
    let mut compiler = Compiler {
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
        secret_files: Vec::new(),
    };
    compiler.secret_files = compiler.resolve_vars(dir);
    compiler.connections = compiler.each("connections", Compiler::connection);
    compiler.events = compiler.each("events", Compiler::event);
    compiler.snapshots = compiler.each("snapshots", Compiler::snapshot);
    compiler.rulesets = compiler.each("rulesets", Compiler::ruleset);
    compiler.add_bundled_rulesets();
    let in_written_order = compiler.each("workflows", |compiler, name, _| compiler.workflow(name).map(drop));
    compiler.workflows.sort_by_cached_key(|name, _| in_written_order.get_index_of(name));
    let automations = sound(compiler.each("automations", Compiler::automation));

    let Compiler {
        loader,
        mut problems,
        mut secret_files,
        sections,
        vars,
        connections,
        events,
        snapshots,
        workflows,
        ..
    } = compiler;
    let (events, connections) = (sound(events), sound(connections));
    let credentials: Vec<&Setting> = (events.values().filter_map(|event| Some(&event.webhook.as_ref()?.secret)))
        .chain(connections.values().flat_map(|connection| connection.smtp.credentials()))
        .collect();
    secret_files.extend(credentials.iter().filter_map(|setting| setting.file.clone()));
    let secrets = credentials.iter().filter_map(|setting| Some(setting.resolve(dir).ok()?.to_string()));
    let mut secrets: Vec<String> = secrets.filter(|secret| secret.len() >= SHORTEST_MASKED).collect();
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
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
        secret_files,
        connections,
        secrets: Secrets(secrets),
        limits: sections.limits,
        retention: sections.retention,
        vars,
        events,
        automations,
        snapshots: sound(snapshots),
        workflows: sound(workflows),
        listeners,
    };
    problems.extend(check(&project));
    if problems.is_empty() { Ok(project) } else { Err(Diagnostics::new(problems, &project.sources)) }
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

    /// Compiles a file that a step names, such as a query or a mail's body.
    fn compile_file<T>(&mut self, path: &Name, compile: fn(&str, Span) -> Result<T, String>) -> Option<T> {
        let text = (self.loader.read(path))
            .map_err(|error| format!("cannot read {path}: {error}; paths start at the project's folder"));
        let compiled = text.and_then(|(file, text)| compile(&text, Span::new(file, 0..text.len())));
        compiled.map_err(|error| self.error(path.span, error)).ok()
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

    /// Returns the files that values were read from.
    fn resolve_vars(&mut self, dir: &Path) -> Vec<String> {
        let (mut values, mut files) = (Record::new(), Vec::new());
        for (name, setting) in self.each("vars", |compiler, _, node| compiler.read::<Setting>(node)) {
            let setting = setting.unwrap_or_default();
            match setting.resolve(dir) {
                Ok(value) => drop(values.insert(name, value)),
                Err(reason) => drop(self.vars.unresolved.insert(name, reason)),
            }
            files.extend(setting.file);
        }
        self.vars.values = Arc::new(values);
        files
    }
}

#[cfg(test)]
mod tests;
