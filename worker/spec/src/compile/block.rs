//! Compiles a list of steps into a graph: who waits for whom, and whose table each one reads.

use eddy_events::{Fields, closest, suggest};

use super::common::{COMMON_KEYS, Common};
use super::liveness::{self, Uses};
use super::names::{Names, RUN_FIELDS};
use super::{Compiler, sections};
use crate::config::Action;
use crate::yaml::{Name, Node, Shape};
use crate::{Access, Block, MAIN, Reference, Span, Step, TableSource};

const STEP_FIELDS: [&str; 5] = ["rows", "row_count", "value", "status", "error"];

/// What surrounds a list of steps.
#[derive(Clone)]
pub(super) struct Context<'a> {
    pub workflow: &'a str,
    pub params: &'a Fields,
    pub names: Names,
    /// The names in `item`, unless a loop over rows leaves them open.
    pub item: Option<Vec<String>>,
    /// The enclosing lists, innermost first.
    pub outer: Vec<Level<'a>>,
    pub in_handler: bool,
    /// Whether the next list is a loop's.
    pub is_loop_body: bool,
    /// The workflow's, for each step that retries and has none of its own.
    pub on_retry: Option<Node>,
    /// The connection of the `transaction` around it.
    pub transaction: Option<Name>,
}

#[derive(Clone, Copy)]
pub(super) struct Level<'a> {
    siblings: &'a [Sibling],
    /// Of the step in question.
    pub position: usize,
    is_loop_body: bool,
}

pub(super) struct Sibling {
    id: Option<Name>,
    /// Absent for a step that could not be read.
    outputs: Option<&'static [&'static str]>,
}

pub(super) struct Written {
    span: Span,
    common: Common,
    pub action: Option<(String, Action)>,
    /// The environment variables that a task names.
    pub variables: Vec<Name>,
}

impl Written {
    /// A step that has only its id so far, and needs no other.
    pub fn with_id(id: &str, span: Span) -> Self {
        let common = Common { id: Some(Name { text: id.into(), span }), needs: Some(Vec::new()), ..Common::default() };
        Self { span, common, action: None, variables: Vec::new() }
    }

    pub fn has_id(&self, id: &str) -> bool {
        self.common.id.as_deref() == Some(id)
    }
}

impl<'a> Context<'a> {
    pub fn of_workflow(workflow: &'a str, params: &'a Fields, vars: Vec<String>) -> Self {
        let names = Names::default().with("params", params.keys()).with("vars", vars);
        let names = names.with("run", RUN_FIELDS).with_any("rows").with_any("steps");
        let (outer, in_handler, is_loop_body, on_retry, transaction) = Default::default();
        Self { workflow, params, names, item: Some(Vec::new()), outer, in_handler, is_loop_body, on_retry, transaction }
    }

    /// Any other step of the innermost list, or an earlier one of a list further out.
    fn reachable(&self) -> impl Iterator<Item = (usize, usize, &Name, &Sibling)> {
        self.outer.iter().enumerate().flat_map(|(up, Level { siblings, position: own, .. })| {
            let others = siblings.iter().enumerate().filter(move |(at, _)| at < own || (up == 0 && at != own));
            others.filter_map(move |(at, sibling)| Some((up, at, sibling.id.as_ref()?, sibling)))
        })
    }

    pub fn is_outside_loop(&self, table: TableSource) -> bool {
        self.outer[..table.up].iter().any(|level| level.is_loop_body)
    }

    pub fn has_step_field(&self, id: &str, field: &str) -> bool {
        self.table(&if STEP_FIELDS.contains(&field) { id.into() } else { format!("{id}.{field}") }).is_ok()
    }

    pub fn table(&self, name: &str) -> Result<TableSource, String> {
        let (id, output) = name.split_once('.').unwrap_or((name, MAIN));
        let Some((up, step, _, sibling)) = self.reachable().find(|found| found.2.text == id) else {
            let known: Vec<&Name> = self.reachable().map(|found| found.2).collect();
            let remedy = if known.is_empty() { "give an earlier step that `id`".into() } else { suggest(id, known) };
            return Err(format!("there is no step `{id}`; {remedy}"));
        };
        let outputs = sibling.outputs.unwrap_or_default();
        match outputs.iter().find(|known| **known == output) {
            Some(output) => Ok(TableSource { up, step, output }),
            None if output == MAIN || sibling.outputs.is_none() => Ok(TableSource { up, step, output: MAIN }),
            None => Err(format!("step `{id}` has no output `{output}`; {}", suggest(output, outputs))),
        }
    }

    /// The tables, of earlier or needed steps, that a query may name. Naming too many costs only a wait.
    fn tables_in(&self, sql: &str, needed: &[TableSource]) -> Vec<TableSource> {
        let words = words(sql);
        let mentions = |name: &str| words.iter().any(|word| word.eq_ignore_ascii_case(name) || word == &"identifier");
        let earlier = self.reachable().filter(|(up, at, id, _)| {
            (*at < self.outer[*up].position || needed.iter().any(|need| (need.up, need.step) == (*up, *at)))
                && mentions(id)
        });
        let tables = earlier.flat_map(|(up, step, _, sibling)| {
            let outputs = sibling.outputs.unwrap_or_default().iter().filter(|output| mentions(output));
            outputs.copied().chain([MAIN]).map(move |output| TableSource { up, step, output })
        });
        tables.collect()
    }
}

fn words(sql: &str) -> Vec<&str> {
    let plain = sql.split(|c: char| !c.is_alphanumeric() && c != '_');
    plain.chain(sql.split('"')).collect()
}

impl Compiler<'_> {
    /// Also gives the tables of enclosing lists that these steps use, as seen from their loop.
    pub(super) fn block(&mut self, node: &Node, context: &Context) -> (Block, Vec<TableSource>) {
        let nodes: Vec<Node> = self.read(node).unwrap_or_default();
        if nodes.is_empty() && node.entries().is_none_or(<[_]>::is_empty) {
            self.error(node.span, "there are no steps here; list at least one, as in `- read: sales.csv`");
        }
        let written = nodes.iter().map(|node| self.written_step(node, context)).collect();
        self.block_of(written, context)
    }

    pub(super) fn block_of(&mut self, written: Vec<Written>, context: &Context) -> (Block, Vec<TableSource>) {
        let siblings = self.siblings(&written, context);

        let (mut steps, mut uses, mut access) = (Vec::new(), Vec::new(), Access::default());
        for (position, written) in written.into_iter().enumerate() {
            let mut context = context.clone();
            context.outer.insert(0, Level { siblings: &siblings, position, is_loop_body: context.is_loop_body });
            if let Some((step, used)) = self.step(written, &context, &mut access) {
                steps.push(step);
                uses.push(used);
            }
        }
        if steps.len() < siblings.len() {
            return (Block { steps, ..Block::default() }, Vec::new());
        }
        let liveness = self.liveness(&steps, &uses, context.is_loop_body);
        let outside = liveness::outside(&steps, &uses);
        let reads_input = uses.iter().any(|uses| uses.reads_input);
        (Block { steps, access, reads_input, liveness }, outside)
    }

    pub(super) fn written_step(&mut self, node: &Node, context: &Context) -> Written {
        let mut written = Written { span: node.span, common: Common::default(), action: None, variables: Vec::new() };
        let node = node.with_defaults(self.sections.defaults.step.as_ref().filter(|_| !context.in_handler));
        let Some(entries) = node.entries() else {
            self.error(
                node.span,
                format!("found {} for a step; write `action: …`, as in `read: sales.csv`", node.describe()),
            );
            return written;
        };
        let (mut common, mut actions, mut misspelt) = (Vec::new(), Vec::new(), false);
        for (key, value) in entries {
            let own_types = self.step_types.keys().map(String::as_str);
            let known = || Action::NAMES.iter().copied().chain(COMMON_KEYS).chain(own_types.clone());
            if !known().any(|name| name == key.text) {
                let remedy = match closest(key, known()) {
                    None if !actions.is_empty() => "if it belongs to the action above, indent it under that".into(),
                    _ => suggest(key, known()),
                };
                self.error(key.span, format!("unknown action or key `{key}`; {remedy}"));
                misspelt = true;
            } else if !COMMON_KEYS.contains(&&**key) {
                actions.push((key, key.span, value));
            } else {
                common.push((key.clone(), value.clone()));
            }
        }
        written.common = self
            .read(&Node::new(node.span, Shape::Map(common)))
            .unwrap_or_else(|| Common { id: node.get("id").and_then(|id| self.read(id)), ..Common::default() });
        match actions[..] {
            [(name, span, value)] => {
                let value = if value.is_null() { &Node { span, ..value.clone() } } else { value };
                let action = match Action::NAMES.contains(&&**name) {
                    true => Action::read(name, value, &mut self.problems),
                    false => self.read_custom(name, value),
                };
                written.action = action.map(|action| (name.text.clone(), action));
                written.span = span;
            }
            [(first, ..), (second, span, _), ..] => {
                self.error(
                    span,
                    format!("this step has both `{first}` and `{second}`; start a new step with `- {second}:`"),
                );
            }
            [] if misspelt => {}
            [] => self.error(node.span, format!("this step has no action; {}", suggest("", Action::NAMES))),
        }
        written
    }

    fn siblings(&mut self, written: &[Written], context: &Context) -> Vec<Sibling> {
        let mut siblings: Vec<Sibling> = Vec::new();
        for step in written {
            if let Some(id) = &step.common.id {
                sections::check_name(id, &mut self.problems);
                let outer = context.outer.iter().flat_map(|level| level.siblings);
                if id.text == "input" {
                    self.error(id.span, "`input` already names each step's input table; choose another id");
                } else if outer.chain(&siblings).any(|other| other.id.as_ref() == Some(id)) {
                    self.error(id.span, format!("another step has the id `{id}`; rename one"));
                }
            }
            let outputs = step.action.as_ref().map(|(_, action)| action.traits().outputs);
            siblings.push(Sibling { id: step.common.id.clone(), outputs });
        }
        siblings
    }

    fn table(&mut self, name: &Name, context: &Context) -> Option<TableSource> {
        context.table(name).map_err(|error| self.error(name.span, error)).ok()
    }

    fn step(&mut self, written: Written, context: &Context, access: &mut Access) -> Option<(Step, Uses)> {
        let Written { span, common, action, variables } = written;
        let position = context.outer[0].position;
        let waits_for: Vec<TableSource> = match &common.needs {
            Some(needs) => needs.iter().filter_map(|name| self.table(name, context)).collect(),
            None => position.checked_sub(1).map(|step| TableSource { up: 0, step, output: MAIN }).into_iter().collect(),
        };
        let input = common.from.as_ref().map_or(waits_for.last().copied(), |from| self.table(from, context));
        let (action_name, mut action) = action?;
        let mut uses = Uses { tables: self.check_action(&mut action, span, context, access), ..Uses::default() };
        access.acts_early |= common.commit;
        variables.iter().for_each(|name| self.need_variable(name, access));
        if let Action::Python(python) = &mut action {
            python.parameters.extend(variables.iter().map(|name| name.text.clone()));
        }
        if let Action::Email(email) = &mut action {
            self.identify_email(email, common.id.as_deref().unwrap_or_default(), context);
        }

        let traits = action.traits();
        uses.reads_input = traits.reads_input;
        uses.passes_input = !traits.makes_table || common.condition.is_some();
        uses.named = traits.tables.iter().filter_map(|name| self.table(name, context)).collect();
        uses.tables.extend(&uses.named);
        let mut names = context.names.clone();
        if !variables.is_empty() {
            names = names.with("env", &variables);
        }
        if let Some(condition) = &common.condition {
            self.template_uses(&condition.references(), condition.span, &names, context, &mut uses);
        }
        if traits.per_row {
            names = names.with_any("row");
        }
        for template in &traits.templates {
            self.template_uses(&template.references(), template.span, &names, context, &mut uses);
        }
        for sql in &traits.foreign_sql {
            self.template_uses(&sql.references(), sql.span, &names, context, &mut uses);
        }
        for sql in &traits.sql {
            self.template_uses(&sql.references(), sql.span, &names, context, &mut uses);
            let words = words(sql.source());
            let has_word = |wanted| words.iter().any(|word| word.eq_ignore_ascii_case(wanted));
            if has_word("select") || has_word("from") {
                uses.tables.extend(context.tables_in(sql.source(), &waits_for));
                uses.reads_input |= has_word("input") || has_word("identifier");
            }
        }

        let inherited = context.on_retry.clone().filter(|_| common.retry.is_some() && !context.in_handler);
        let written = [&common.on_success, &common.on_retry.clone().or(inherited), &common.on_failure, &common.finally];
        let (handlers, handled) = self.handlers(written, context, access);
        let is_own = |table: &TableSource| (table.up, table.step) == (0, position);
        uses.own_outputs.extend(handled.iter().filter(|table| is_own(table)).map(|table| table.output));
        uses.tables.extend(handled.iter().filter(|table| !is_own(table)));
        // A handler is given the step's table, or its input where it has failed.
        uses.handler_reads_input = handlers.0.iter().any(|handler| handler.1.reads_input);
        uses.own_outputs.extend(uses.handler_reads_input.then_some(MAIN));

        uses.waits.extend(waits_for.into_iter().chain(input).chain(uses.tables.iter().copied()));
        let mut needs: Vec<usize> = uses.waits.iter().filter(|table| table.up == 0).map(|table| table.step).collect();
        needs.sort_unstable();
        needs.dedup();
        let id = common.id.map_or_else(|| format!("{action_name}#{}", position + 1), |id| id.text);
        let Common { description, condition, timeout, retry, on_error, commit, idempotent, .. } = common;
        Some((
            Step {
                id,
                span,
                description,
                action_name,
                action,
                condition,
                timeout,
                retry,
                on_error,
                commit,
                idempotent,
                handlers,
                needs,
                input,
            },
            uses,
        ))
    }

    fn template_uses(
        &mut self,
        references: &[&Reference],
        span: Span,
        names: &Names,
        context: &Context,
        uses: &mut Uses,
    ) {
        self.check_names(references, span, names);
        uses.reads_input |= references.iter().any(|reference| reference.root == "rows");
        for path in references.iter().filter(|reference| reference.root == "steps").flat_map(|steps| &steps.paths) {
            let Some(id) = path.first() else {
                self.error(span, "`steps` needs a step's id after a dot; write `steps.ID.rows`");
                continue;
            };
            let Some(table) = self.table(&Name { text: id.clone(), span }, context) else { continue };
            match path.get(1).map(String::as_str) {
                None | Some("rows") => uses.tables.push(table),
                Some(field) if STEP_FIELDS.contains(&field) => uses.waits.push(table),
                Some(field) => match context.table(&format!("{id}.{field}")) {
                    Ok(output) => uses.tables.push(output),
                    Err(_) => self
                        .error(span, format!("`steps.{id}.{field}` is not defined; {}", suggest(field, STEP_FIELDS))),
                },
            }
        }
    }
}
