//! Makes a workflow's steps from a folder of task files.

use eddy_events::{closest, suggest};
use serde::Deserialize;

use super::block::{Context, Written};
use super::connections::Purpose;
use super::task_header::task_header;
use super::{Compiler, sections};
use crate::config::{Action, Await, Connection, DATABASE_URL, Duration, GCP_PROJECT};
use crate::yaml::{self, Name, Node, Shape};
use crate::{Block, Span};

const OWN_KEYS: [&str; 5] = ["type", "description", "inputs", "parameters", "inputs_timeout"];
const STEP_KEYS: [&str; 7] = ["timeout", "retry", "idempotent", "on_success", "on_retry", "on_failure", "finally"];
const BUILT_IN: [&str; 3] = ["sql", "python", "big_query_sql"];

#[derive(Deserialize)]
struct Header {
    #[serde(rename = "type")]
    kind: Name,
    description: Name,
    inputs: Vec<Name>,
    #[serde(default)]
    parameters: Vec<Name>,
    inputs_timeout: Option<Duration>,
}

/// A task's step id: its file's stem.
pub(super) fn task_id(file: &str) -> String {
    let name = file.rsplit('/').next().unwrap_or(file);
    let stem = name
        .rsplit_once('.')
        .filter(|parts| ["sql", "py"].contains(&&*parts.1.to_lowercase()))
        .map_or(name, |parts| parts.0);
    stem.replace(|c| !sections::is_name_character(c), "_")
}

fn is_python(file: &str) -> bool {
    file.to_lowercase().ends_with(".py")
}

fn scalar(text: &str, span: Span) -> Node {
    Node::new(span, Shape::Scalar { text: text.into(), plain: false })
}

fn entry(key: &str, node: Node) -> (Name, Node) {
    (Name { text: key.into(), span: node.span }, node)
}

impl Compiler<'_> {
    pub(super) fn task_folder(&mut self, folder: &Name, context: &Context) -> Block {
        self.sections.note_path(folder, &self.loader);
        let start = glob::Pattern::escape(folder.trim_start_matches("./").trim_end_matches('/'));
        let mut paths =
            ["sql", "py"].map(|end| self.loader.glob(&format!("{start}/*.{end}")).unwrap_or_default()).concat();
        paths.sort();
        let problems = self.problems.len();
        let files = paths.into_iter().map(|text| Name { text, span: folder.span });
        let tasks: Vec<(Name, Node)> = files.filter_map(|file| Some((file.clone(), self.header(&file)?))).collect();
        if tasks.is_empty() && problems == self.problems.len() {
            self.error(
                folder.span,
                format!("there is no task in `{folder}`; name a folder of .sql and .py files with headers"),
            );
        }
        if problems < self.problems.len() {
            return Block::default();
        }
        let names: Vec<&str> = tasks.iter().filter_map(|task| task.0.rsplit('/').next()).collect();
        let mut steps = Vec::new();
        for (file, header) in &tasks {
            let step = self.task(file, header, &names, &mut steps, context);
            steps.push(step.unwrap_or_else(|| Written::with_id(&task_id(file), header.span)));
        }
        self.block_of(steps, context).0
    }

    /// Nothing for a Python file that is only a module.
    fn header(&mut self, file: &Name) -> Option<Node> {
        let (text, whole) = self.read_file(file)?;
        let (is_python, name) = (is_python(file), file.rsplit('/').next().unwrap_or_default());
        let Some(yaml) = task_header(&text, is_python) else {
            let defines_run = text.lines().any(|line| line.trim_start_matches("async ").starts_with("def run("));
            if !is_python || (defines_run && !name.starts_with('_') && !name.starts_with("test_")) {
                let (place, other) =
                    if is_python { ("a docstring", ", or start a helper's name with `_`") } else { ("a comment", "") };
                self.error(
                    Span { end: 0, ..whole },
                    format!(
                        "{name} has no header; start it with {place} that holds `type`, `description` and \
                         `inputs`{other}"
                    ),
                );
            }
            return None;
        };
        let header = yaml::parse(whole.file, &yaml).map_err(|problem| self.problems.push(problem)).ok()?;
        self.sections.environment.add_named_in(&header);
        Some(header)
    }

    /// Adds to `steps` the waits for other workflows that it needs.
    fn task(
        &mut self,
        file: &Name,
        node: &Node,
        names: &[&str],
        steps: &mut Vec<Written>,
        context: &Context,
    ) -> Option<Written> {
        let (mut own, mut common, mut fields) = (Vec::new(), Vec::new(), Vec::new());
        for (key, value) in node.entries().unwrap_or_default() {
            let is_own = closest(key, OWN_KEYS).is_some_and(|meant| meant == key.text || node.get(meant).is_none())
                && key.text != "outputs";
            let list = if is_own {
                &mut own
            } else if STEP_KEYS.contains(&&**key) {
                &mut common
            } else {
                &mut fields
            };
            list.push((key.clone(), value.clone()));
        }
        let header: Header = self.read(&Node::new(node.span, Shape::Map(own)))?;
        let (kind, span) = (&header.kind, header.kind.span);
        let mut needs = Vec::new();
        for input in &header.inputs {
            let id = match input.split_once(':') {
                Some((workflow, task)) => {
                    self.wait_for(Name { text: workflow.into(), span: input.span }, task, header.inputs_timeout, steps)
                }
                None if names.iter().any(|name| *name == input.text || task_id(name) == input.text) => task_id(input),
                None => {
                    self.error(input.span, format!("there is no task `{input}`; {}", suggest(input, names)));
                    continue;
                }
            };
            needs.push(scalar(&id, input.span));
        }

        let has_database = header.parameters.iter().any(|name| name.text == DATABASE_URL);
        let bigquery =
            self.only_connection(Purpose::Queries, |connection| matches!(connection, Connection::BigQuery(_)));
        let mut parameters = header.parameters.clone();
        let (action, connection) = match &**kind {
            "sql" => ("sql", Some(DATABASE_URL.into())),
            "python" => ("python", has_database.then(|| DATABASE_URL.into())),
            "big_query_sql" => {
                let known = bigquery.as_ref().ok().and_then(|name| self.connections[name].as_ref());
                let has_project = matches!(known, Some(Connection::BigQuery(it)) if it.project.is_some());
                parameters.extend((!has_project).then(|| Name { text: GCP_PROJECT.into(), span }));
                ("sql", Some(bigquery.unwrap_or(GCP_PROJECT.into())))
            }
            other if self.step_types.contains_key(other) => (other, None),
            _ => {
                let known = BUILT_IN.into_iter().chain(self.step_types.keys().map(String::as_str));
                self.error(span, format!("there is no task type `{kind}`; {}", suggest(kind, known)));
                return None;
            }
        };
        if BUILT_IN.contains(&&**kind) {
            if is_python(file) != (action == "python") {
                self.error(
                    span,
                    format!("this file cannot be of type `{kind}`; Python goes in a .py file, and SQL in a .sql file"),
                );
            }
            fields.push(entry("file", scalar(file, span)));
            fields.extend(
                connection
                    .filter(|_| node.get("connection").is_none())
                    .map(|name: String| entry("connection", scalar(&name, span))),
            );
        }
        common.extend([
            entry("id", scalar(&task_id(file), span)),
            entry("description", scalar(&header.description, span)),
            entry("needs", Node::new(span, Shape::List(needs))),
            entry(action, Node::new(span, Shape::Map(fields))),
        ]);
        let mut step = self.written_step(&Node::new(span, Shape::Map(common)), context);
        if let Some((_, Action::Custom(custom))) = &mut step.action {
            custom.task = Some(file.clone());
        }
        step.variables = parameters;
        Some(step)
    }

    /// Gives the id of the step that waits.
    fn wait_for(&mut self, workflow: Name, task: &str, timeout: Option<Duration>, steps: &mut Vec<Written>) -> String {
        let (task, span) = (task_id(task), workflow.span);
        let id = format!("await_{}_{task}", task_id(&workflow));
        if !steps.iter().any(|step| step.has_id(&id)) {
            self.awaited.push((workflow.clone(), task.clone()));
            let mut step = Written::with_id(&id, span);
            let timeout = timeout.unwrap_or(Duration::seconds(3600));
            step.action = Some(("await".into(), Action::Await(Await { workflow, task, timeout })));
            steps.push(step);
        }
        id
    }

    /// Once all workflows are compiled, as two may wait for each other's tasks.
    pub(super) fn check_awaited(&mut self) {
        for (name, task) in std::mem::take(&mut self.awaited) {
            let Some(workflow) = self.workflow(&name) else { continue };
            let ids: Vec<&String> = workflow.body.steps.iter().map(|step| &step.id).collect();
            if !ids.is_empty() && !ids.contains(&&task) {
                let problem = format!("`{name}` has no task `{task}`; {}", suggest(&task, ids));
                self.error(name.span, problem);
            }
            self.workflows
                .get_mut(&name.text)
                .into_iter()
                .flatten()
                .for_each(|workflow| workflow.can_be_awaited = true);
        }
    }
}
