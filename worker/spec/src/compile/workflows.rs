//! Compiles workflows, each after those that it calls.

use eddy_events::{Coercion, Extras, check_record, suggest};
use indexmap::IndexMap;
use serde::Deserialize;

use super::Compiler;
use super::block::Context;
use super::names::{Names, RUN_FIELDS};
use crate::Workflow;
use crate::config::{Concurrency, Duration, Schedule, Zone};
use crate::yaml::{Name, Node};

const MAX_CALL_DEPTH: usize = 32;

#[derive(Deserialize)]
struct WrittenWorkflow {
    steps: Node,
    description: Option<String>,
    owner: Option<String>,
    published: Option<bool>,
    #[serde(default)]
    params: IndexMap<Name, Node>,
    schedule: Option<Node>,
    timeout: Option<Node>,
    concurrency: Option<Node>,
    on_success: Option<Node>,
    on_retry: Option<Node>,
    on_failure: Option<Node>,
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

        let names = names.with("run", RUN_FIELDS).with_any("rows").with_any("steps");
        let context = Context {
            workflow: name,
            params: &params,
            names,
            item: Some(Vec::new()),
            outer: Vec::new(),
            in_handler: false,
            is_loop_body: false,
            on_retry: written.on_retry,
        };
        let (mut body, _) = self.block(&written.steps, &context);
        let own = [&written.on_success, &None, &written.on_failure, &written.finally];
        let (handlers, _) = self.handlers(own, &context, &mut body.access);
        Some(Workflow {
            name: name.into(),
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
