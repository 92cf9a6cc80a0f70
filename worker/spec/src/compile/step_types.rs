//! Compiles each use of a user's own step type.

use eddy_events::{BaseType, Field, Type, Value};
use indexmap::IndexMap;

use super::Compiler;
use super::block::Context;
use crate::config::{Action, Custom, DATABASE_URL, Python, PythonType, StepType, TableCheck};
use crate::yaml::{Name, Node, Shape};
use crate::{Access, Workflow};

/// Types may use types, so that their uses multiply.
const MAX_USES: usize = 20_000;
/// The parameter that holds a task's text, for a type that is made of steps.
const TEXT: &str = "text";

/// The use whose steps are being compiled.
pub(super) struct Use {
    pub task: Option<Name>,
    /// Until a `transaction` takes them on.
    pub outputs: Vec<TableCheck>,
    /// Whether the type is only being checked, with nothing that uses it.
    pub is_trial: bool,
}

impl Compiler<'_> {
    pub(super) fn step_type(&mut self, name: &Name, node: &Node) -> Option<StepType> {
        let written: StepType = self.read(node)?;
        if Action::NAMES
            .iter()
            .chain(&super::common::COMMON_KEYS)
            .chain(&["big_query_sql"])
            .any(|known| name.text == *known)
        {
            self.error(name.span, format!("`{name}` already means something in a step; choose another name"));
        } else if written.python.is_some() == written.steps.is_some() {
            self.error(name.span, "a step type does its work one way; give `python` or `steps`");
        } else {
            return Some(written);
        }
        None
    }

    /// Finds the problems of types that nothing uses yet.
    pub(super) fn try_step_types(&mut self) {
        for (name, _) in self.sections.items("step_types").clone() {
            let Some(Some(written)) = self.step_types.get(&name.text).cloned() else { continue };
            self.expand(&name, &written, Use { task: None, outputs: Vec::new(), is_trial: true });
            written.python.inspect(|file| _ = self.read_file(file));
        }
    }

    /// A scalar stands for the first field.
    pub(super) fn read_custom(&mut self, name: &Name, node: &Node) -> Option<Action> {
        let first = self.step_types.get(&name.text)?.as_ref()?.fields.keys().next().cloned();
        let mut entries = match (node.entries(), first) {
            (Some(entries), _) => entries.to_vec(),
            (None, Some(first)) => vec![(Name { span: node.span, ..first }, node.clone())],
            (None, None) => {
                self.error(node.span, format!("`{name}` has no fields; write `{name}: {{}}`"));
                return None;
            }
        };
        let outputs = entries.extract_if(.., |entry| entry.0.text == "outputs").next();
        let outputs = outputs.map_or(Some(Vec::new()), |(_, node)| self.read(&node))?;
        let with = self.read(&Node::new(node.span, Shape::Map(entries)))?;
        Some(Action::Custom(Box::new(Custom { name: name.clone(), with, outputs, task: None, workflow: None })))
    }

    /// Gives the `python` step that stands for it, if its type is in Python.
    pub(super) fn check_custom(&mut self, step: &mut Custom, access: &mut Access) -> Option<Python> {
        let written = self.step_types.get(&step.name.text)?.clone()?;
        let (owner, fields) = (format!("step type `{}`", step.name), self.fields(&written.fields));
        self.check_given(&owner, &fields, &step.with);
        for (name, _) in
            fields.iter().filter(|(name, field)| field.default.is_none() && !step.with.contains_key(name.as_str()))
        {
            self.error(step.name.span, format!("{owner} needs `{name}`; add it here"));
        }
        written.parameters.iter().for_each(|name| self.need_variable(name, access));
        let outputs = std::mem::take(&mut step.outputs);
        let Some(file) = written.python else {
            step.workflow =
                self.expand(&step.name, &written, Use { task: step.task.clone(), outputs, is_trial: false });
            access.include(&step.workflow.as_ref()?.body.access);
            return None;
        };
        let text = step.task.as_ref().and_then(|task| self.read_file(task)).map(|(text, _)| text);
        Some(Python {
            file,
            env: IndexMap::new(),
            connection: written.parameters.iter().find(|name| name.text == DATABASE_URL).cloned(),
            outputs,
            interpreter: written.interpreter,
            connect: written.connect,
            source: String::new(),
            takes_rows: false,
            parameters: written.parameters.into_iter().map(|name| name.text).collect(),
            custom: Some(PythonType { fields, with: std::mem::take(&mut step.with), text }),
        })
    }

    fn expand(&mut self, name: &Name, written: &StepType, used: Use) -> Option<Workflow> {
        let mut params = self.fields(&written.fields);
        let steps = written.steps.as_ref()?;
        let text = used.task.as_ref().and_then(|task| self.read_file(task)).map(|(text, _)| text);
        let declared = Type { base: BaseType::String, nullable: true };
        params.entry(TEXT.into()).or_insert(Field { default: Some(Value::from(text)), ..Field::of(declared) });
        self.expansions += 1;
        let mark = format!("step type {name}");
        if self.calling.contains(&mark) || self.expansions > MAX_USES || self.uses.len() > 32 {
            self.error(
                name.span,
                format!("step type `{name}` uses itself, or types are used over {MAX_USES} times; flatten them"),
            );
            return None;
        }
        self.calling.push(mark);
        self.uses.push(used);
        let mut context = Context::of_workflow(name, &params, self.vars.names());
        context.names = context.names.with("env", &written.parameters);
        let (body, _) = self.block(steps, &context);
        self.calling.pop();
        if let Some(output) = self.uses.pop()?.outputs.first() {
            self.error(
                output.name.span,
                format!("step type `{name}` cannot check outputs; give it a `transaction` step"),
            );
        }
        Some(Workflow { name: name.text.clone(), params, body, published: true, ..Workflow::default() })
    }
}
