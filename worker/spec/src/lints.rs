//! What is valid, but likely a slip; and values whose types can never meet.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use eddy_events::{BaseType, Field, Fields};
use indexmap::IndexMap;
use jiff::{SignedDuration, Timestamp};
use regex::Regex;

use crate::config::{Action, Automation, Trigger};
use crate::{Block, MAIN, Name, Problem, Project, Span, Step, Template, Workflow};

const SOON: SignedDuration = SignedDuration::from_hours(30 * 24);

impl Project {
    pub fn lints(&self, now: Timestamp) -> Vec<Problem> {
        let mut problems = Vec::new();
        for (name, event) in self.events.iter().filter(|event| !self.listens_to(event.0)) {
            let text = format!(
                "no automation listens to `{name}`; add one with `on: {name}`, unless it is for other spaces or NATS \
                 clients"
            );
            problems.push(Problem::warning(event.span, text));
        }
        self.automations.values().for_each(|automation| self.check_mapping(automation, &mut problems));
        for workflow in self.workflows.values() {
            problems.extend(self.lifetime(workflow, now));
            unchecked_writes(&workflow.body, &mut problems);
            for step in workflow.all_steps() {
                problems.extend(self.null_comparisons(workflow, step));
                let given = match &step.action {
                    Action::Fire(fire) => self.events.get(&*fire.event).map(|event| (&fire.with, &event.fields)),
                    Action::Call(call) => {
                        self.workflows.get(&*call.workflow).map(|callee| (&call.with, &callee.params))
                    }
                    Action::Set(values) => Some((values, &workflow.params)),
                    _ => None,
                };
                // A step may stand behind a test for null, and a type's steps have parameters of their own.
                let is_own = |_: &_| workflow.body.steps.iter().all(|step| !matches!(step.action, Action::Custom(_)));
                if let Some((given, wanted)) = given.filter(is_own) {
                    problems.extend(misfits(given, ("params", &workflow.params), wanted, true));
                }
            }
        }
        problems.extend(self.endless_cycles());
        problems
    }

    fn check_mapping(&self, automation: &Automation, problems: &mut Vec<Problem>) {
        let event = automation.trigger.events().last().and_then(|name| self.events.get(name.text.as_str()));
        let Some((event, workflow)) = event.zip(self.workflows.get(&*automation.workflow)) else { return };
        let may_exclude_null = automation.condition.is_some();
        problems.extend(misfits(&automation.with, ("event", &event.fields), &workflow.params, may_exclude_null));
        for (name, param) in workflow.params.iter().filter(|param| !automation.with.contains_key(param.0.as_str())) {
            let field = event.fields.get(name).map(|field| (format!("event.{name}"), field));
            problems.extend(
                field.and_then(|field| misfit(field, (name, param), automation.workflow.span, may_exclude_null)),
            );
        }
    }

    fn lifetime(&self, workflow: &Workflow, now: Timestamp) -> Option<Problem> {
        let schedule = workflow.schedule.as_ref().filter(|schedule| schedule.is_enabled())?;
        let until = schedule.lifetime().1.filter(|_| schedule.end().is_some_and(|end| end < now + SOON))?;
        let verb = if schedule.end() < Some(now) { "ended" } else { "ends" };
        let text = format!("the schedule of `{}` {verb} on {until}; move `until`, or remove it", workflow.name);
        Some(Problem::warning(self.sources.find_after(workflow.span, "until"), text))
    }

    fn null_comparisons(&self, workflow: &Workflow, step: &Step) -> Vec<Problem> {
        static COMPARED: LazyLock<Regex> = LazyLock::new(|| {
            let value = r"\{\{\s*\(?\s*params\.(\w+)\s*(?:\) \| string_or_null )?\s*\}\}";
            Regex::new(&format!(r"(?:[^<>]=|<>)\s*{value}|{value}\s*(?:=|<>|!=)")).expect("a fixed pattern")
        });
        let mut problems = Vec::new();
        for sql in step.action.all_sql() {
            let source = sql.source().to_uppercase();
            for name in
                COMPARED.captures_iter(sql.source()).filter_map(|found| Some(found.get(1).or(found.get(2))?.as_str()))
            {
                let is_handled = source.contains("}} IS ")
                    || source.contains("{%")
                    || step.condition.as_ref().is_some_and(|it| it.source().contains(name));
                if !is_handled && workflow.params.get(name).is_some_and(|param| param.declared.nullable) {
                    let text = format!(
                        "`params.{name}` may be null, and then `=` matches no row; write `IS NOT DISTINCT FROM`"
                    );
                    problems.push(Problem::warning(self.sources.find_within(sql.span, name), text));
                }
            }
        }
        problems
    }

    /// Workflows that start each other whatever their data.
    fn endless_cycles(&self) -> Vec<Problem> {
        let mut next: HashMap<&str, Vec<(&Name, &str)>> = HashMap::new();
        for workflow in self.workflows.values() {
            let may_end = |step: &&Step| matches!(step.action, Action::Stop(_) | Action::Fail(_) | Action::Call(_));
            let sure = workflow.body.steps.iter().take_while(|step| {
                !step.action.body().into_iter().flat_map(Block::all_steps).chain([*step]).any(|step| may_end(&step))
            });
            for step in sure.filter(|step| step.condition.is_none()) {
                if let Action::Fire(fire) = &step.action
                    && fire.each.is_none()
                {
                    let always = |it: &&Automation| {
                        it.enabled && it.condition.is_none() && matches!(it.trigger, Trigger::Each(_))
                    };
                    next.entry(&workflow.name)
                        .or_default()
                        .extend(self.listeners(&fire.event).filter(always).map(|it| (&fire.event, &*it.workflow)));
                }
            }
        }
        let (mut problems, mut done) = (Vec::new(), HashSet::new());
        for start in self.workflows.keys() {
            // Each workflow on the way, and how many of its edges have been followed.
            let mut path: IndexMap<&str, usize> = IndexMap::from([(start.as_str(), 0)]);
            while let Some((&workflow, followed)) = path.last_mut() {
                let Some((event, started)) =
                    next.get(workflow).and_then(|edges| edges.get(*followed)).filter(|_| !done.contains(workflow))
                else {
                    done.insert(workflow);
                    path.pop();
                    continue;
                };
                *followed += 1;
                if let Some(at) = path.get_index_of(started) {
                    let cycle = Vec::from_iter(path.keys().skip(at).chain([started]).copied()).join(" → ");
                    let text = format!(
                        "this cycle has no way out: {cycle}; add `if` or `each: row` to a `fire`, or `if` to an \
                         automation"
                    );
                    problems.push(Problem::warning(event.span, text));
                } else {
                    path.insert(started, 0);
                }
            }
        }
        problems
    }
}

fn misfits(
    given: &IndexMap<Name, Template>,
    (root, fields): (&str, &Fields),
    wanted: &Fields,
    may_exclude_null: bool,
) -> Vec<Problem> {
    let misfits = given.iter().filter_map(|(name, template)| {
        let source = template.sole_expression()?;
        let field = fields.get(source.strip_prefix(root)?.strip_prefix('.')?)?;
        misfit((source.into(), field), (name, wanted.get(&name.text)?), template.span, may_exclude_null)
    });
    misfits.collect()
}

fn misfit(
    (source, given): (String, &Field),
    (name, wanted): (&str, &Field),
    span: Span,
    may_exclude_null: bool,
) -> Option<Problem> {
    use BaseType::*;
    let (given, wanted) = (given.declared, wanted.declared);
    let text = format!("`{source}` is {given}, but `{name}` is {wanted}");
    match (given.base, wanted.base) {
        (_, Json) => None,
        _ if given.nullable && !wanted.nullable && !may_exclude_null => Some(Problem::warning(
            span,
            format!("{text}, so a null fails the run; declare `{wanted} | null`, or add an `if`"),
        )),
        (a, b) if a == b => None,
        (Json, _)
        | (Int | Float | Decimal, Int | Float | Decimal)
        | (Date | DateTime, Date | DateTime)
        | (_, String | Path) => None,
        (String | Path, _) => {
            Some(Problem::warning(span, format!("{text}, so other text fails the run; give both the same type")))
        }
        _ => Some(Problem::error(span, format!("{text}; give both the same type"))),
    }
}

fn unchecked_writes(block: &Block, problems: &mut Vec<Problem>) {
    for step in &block.steps {
        step.action.body().inspect(|body| unchecked_writes(body, problems));
        let source =
            step.input.filter(|input| input.up == 0 && input.output == MAIN).map(|input| &block.steps[input.step]);
        if let (Action::Write(_), Some(source @ Step { action: Action::Validate(validate), .. })) =
            (&step.action, source)
            && validate.fail_below.is_none_or(|least| least < 1.0)
        {
            let id = if source.id.contains('#') { "ID" } else { &source.id };
            problems.push(Problem::warning(
                step.span,
                format!("this also writes the rows that failed validation; add `from: {id}.passed`"),
            ));
        }
    }
}
