//! Compiles workflows, each after those that it calls.

use eddy_events::{Coercion, Extras, check_record, suggest};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Compiler;
use super::block::Context;
use super::names::Names;
use crate::config::{Concurrency, Duration, Schedule, Zone};
use crate::yaml::{Name, Node};
use crate::{Block, Workflow};

const MAX_CALL_DEPTH: usize = 32;

/// A list of steps that runs as one transaction.
#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Workflow")]
pub(crate) struct WrittenWorkflow {
    /// What it does, in order.
    #[schemars(with = "Option<crate::schema::Steps>")]
    steps: Option<Node>,
    /// A folder of `.sql` and `.py` tasks, in place of `steps`.
    tasks: Option<Name>,
    /// Only a worker with all of these takes its runs.
    #[serde(default)]
    labels: Vec<Name>,

    /// What it is for.
    description: Option<String>,
    /// Who answers for it.
    owner: Option<String>,
    /// With `false` it is a draft, which runs by hand only.
    published: Option<bool>,
    /// Each is a type, or a map with one.
    #[serde(default)]
    #[schemars(with = "crate::schema::Fields")]
    params: IndexMap<Name, Node>,
    /// When it runs by itself.
    #[schemars(with = "Option<Schedule>")]
    schedule: Option<Node>,
    /// For the whole run.
    #[schemars(with = "Option<Duration>")]
    timeout: Option<Node>,
    /// How many of its runs may be under way at once.
    #[schemars(with = "Option<Concurrency>")]
    concurrency: Option<Node>,
    /// Steps to run after a success.
    #[schemars(with = "Option<crate::schema::Steps>")]
    on_success: Option<Node>,
    /// Steps to run before each further attempt.
    #[schemars(with = "Option<crate::schema::Steps>")]
    on_retry: Option<Node>,
    /// Steps to run after the last attempt has failed.
    #[schemars(with = "Option<crate::schema::Steps>")]
    on_failure: Option<Node>,
    /// Steps to run after either end.
    #[schemars(with = "Option<crate::schema::Steps>")]
    finally: Option<Node>,
}

impl Compiler<'_> {
    /// The workflow that `name` refers to, compiled on first use.
    pub(super) fn workflow(&mut self, name: &Name) -> Option<&Workflow> {
        let written = self.sections.items("workflows");
        if self.calling.contains(&name.text) {
            let cycle = format!("{} → {name}", self.calling.join(" → "));
            self.error(name.span, format!("a workflow cannot call itself: {cycle}; fire an event to go round again"));
            return None;
        } else if self.calling.len() == MAX_CALL_DEPTH {
            self.error(name.span, format!("calls nest more than {MAX_CALL_DEPTH} deep here; flatten them"));
            return None;
        }
        let Some(node) = written.get(name) else {
            self.error(name.span, format!("there is no workflow `{name}`; {}", suggest(name, written.keys())));
            return None;
        };
        if !self.workflows.contains_key(&name.text) {
            let node = node.with_defaults(self.sections.defaults.workflow.as_ref());
            self.calling.push(name.text.clone());
            let workflow = self.compile_workflow(name, &node);
            self.calling.pop();
            self.workflows.insert(name.text.clone(), workflow);
        }
        self.workflows[&name.text].as_ref()
    }

    fn compile_workflow(&mut self, name: &str, node: &Node) -> Option<Workflow> {
        let written: WrittenWorkflow = self.read(node)?;
        let params = self.fields(&written.params);
        let names = Names::default().with("params", params.keys()).with("vars", self.vars.names());

        let concurrency: Option<Concurrency> = written.concurrency.and_then(|node| self.read(&node));
        if let Some(key) = concurrency.as_ref().and_then(|concurrency| concurrency.key.as_ref()) {
            self.check_names(&key.references(), key.span, &names);
        }
        let schedule = written.schedule.and_then(|node| {
            let mut schedule: Schedule = self.read(&node)?;
            schedule.timezone.get_or_insert(Zone(self.sections.timezone.clone()));
            if schedule.ends_before_it_starts() {
                self.error(node.span, "this schedule ends before it starts; check `from` and `until`");
            }
            if let Err(error) = check_record(&params, schedule.params(), Coercion::Lenient, Extras::Refuse) {
                let remedy = "a schedule gives parameters under `with`";
                self.error(node.span, format!("the schedule cannot start `{name}`: {error}; {remedy}"));
            }
            Some(schedule)
        });
        let timeout: Option<Duration> = written.timeout.and_then(|node| self.read(&node));

        let context = Context { on_retry: written.on_retry, ..Context::of_workflow(name, &params, self.vars.names()) };
        let uses = std::mem::take(&mut self.uses);
        let mut body = match (&written.steps, &written.tasks) {
            (Some(steps), None) => self.block(steps, &context).0,
            (None, Some(folder)) => self.task_folder(folder, &context),
            _ => {
                self.error(node.span, "a workflow has one list of steps; give `steps` or `tasks`");
                Block::default()
            }
        };
        self.uses = uses;
        written.labels.iter().for_each(|label| super::sections::check_name(label, &mut self.problems));
        body.access.labels.extend(written.labels.into_iter().map(|label| label.text));
        let own = [&written.on_success, &None, &written.on_failure, &written.finally];
        let (handlers, _) = self.handlers(own, &context, &mut body.access);
        Some(Workflow {
            name: name.into(),
            span: node.span,
            can_be_awaited: written.tasks.is_some(),
            description: written.description,
            owner: written.owner,
            published: written.published.unwrap_or(true),
            params,
            body,
            schedule,
            timeout,
            concurrency,
            handlers,
        })
    }
}
