//! Checks each action against the rest of the project, and notes what state it touches.

use eddy_events::{Value, suggest};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::block::Context;
use super::connections::Purpose;
use super::{Compiler, find};
use crate::config::{
    Action, Batches, Duration, Fire, ForEach, Format, Http, Rule, RuleGroup, Ruleset, Save, Split, Validate,
};
use crate::yaml::{self, Name, Node};
use crate::{Access, Span, TableSource, Template};

const BUNDLED_RULESETS: &str = include_str!("bundled_rulesets.yaml");

/// Validation rules that steps share.
#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Ruleset")]
#[schemars(extend("x-long" = true))]
pub(crate) struct WrittenRuleset {
    /// Each is an SQL condition or a column test.
    #[schemars(with = "crate::schema::Rules")]
    rules: IndexMap<Name, Node>,
    /// Rules that are judged together.
    #[serde(default)]
    groups: IndexMap<Name, RuleGroup>,
    /// What it checks.
    #[serde(rename = "description")]
    _description: Option<String>,
}

impl Compiler<'_> {
    /// Gives the tables that steps inside the action use.
    pub(super) fn check_action(
        &mut self,
        action: &mut Action,
        span: Span,
        context: &Context,
        access: &mut Access,
    ) -> Vec<TableSource> {
        match action {
            Action::ForEach(each) => return self.check_loop(each, span, context, access),
            Action::Read(read) => self.check_format(&read.path, read.format),
            Action::Export(export) => self.check_format(&export.path, export.format),
            Action::Sql(query) => self.check_query(query, span, context, access),
            Action::Split(split) if split.condition.is_some() == split.first.is_some() => {
                self.error(span, "`split` takes one way to choose rows; give `where` or `first`");
            }
            Action::Split(Split { condition: Some(count), .. }) if count.source().parse::<u64>().is_ok() => {
                self.error(
                    count.span,
                    format!(
                        "`split` takes a condition; to take rows off the top, write `split: {{ first: {} }}`",
                        count.source()
                    ),
                );
            }
            Action::Validate(validate) => self.check_validate(validate, span, access),
            Action::Save(save) => self.check_save(save, access),
            Action::Load(load) => self.note_load(&load.snapshot, access),
            Action::Fire(fire) => self.check_fire(fire, access),
            Action::Call(call) => {
                if let Some(callee) = self.workflow(&call.workflow) {
                    access.include(&callee.body.access);
                    let (owner, params) = (format!("workflow `{}`", call.workflow), callee.params.clone());
                    self.check_given(&owner, &params, &call.with);
                    self.check_required(&owner, &params, call.workflow.span, |name| call.with.contains_key(name));
                }
            }
            Action::Set(values) => {
                self.check_given(&format!("`params` of `{}`", context.workflow), context.params, values);
                values.keys().for_each(|name| note_set(name, context, access));
            }
            Action::Wait(length) => {
                if let Some(Err(error)) = length.constant().map(|text| text.to_string().parse::<Duration>()) {
                    self.error(length.span, error);
                }
            }
            Action::Email(email) => self.check_email(email, span, context, access),
            Action::Write(write) => self.check_write(write, span, context, access),
            Action::Transaction(step) => return self.check_transaction(step, span, context, access),
            Action::Http(http) => self.check_http(http, span, access),
            Action::Python(python) => self.check_python(python, span, access),
            Action::Custom(custom) => {
                if let Some(python) = self.check_custom(custom, access) {
                    *action = Action::Python(Box::new(python));
                    return self.check_action(action, span, context, access);
                }
            }
            Action::Shell(shell) => self.check_shell(shell),
            Action::Script(script) => {
                super::programs::find_inputs(script, context);
                self.check_into(script.into.as_ref(), context, access);
            }
            Action::Stop(_) => access.acts_early = true,
            _ => {}
        }
        Vec::new()
    }

    pub(super) fn check_format(&mut self, path: &Template, format: Option<Format>) {
        match path.constant() {
            Some(Value::Null) => self.error(path.span, "the path is empty; name a file"),
            Some(name) if format.is_none() => {
                _ = Format::of(&name.to_string()).map_err(|error| self.error(path.span, error));
            }
            _ => {}
        }
    }

    fn check_http(&mut self, http: &mut Http, span: Span, access: &mut Access) {
        if http.connection.is_some() {
            self.check_connection(&mut http.connection, Purpose::Requests, span, access);
        } else if http.url.is_none() {
            self.error(span, "this request has no address; give `url` or `connection`");
        }
        if let Some(method) = http.written_method.as_ref().filter(|_| !Http::METHODS.contains(&http.method().as_str()))
        {
            self.error(method.span, format!("`{method}` is not a method; {}", suggest(&http.method(), Http::METHODS)));
        }
        if http.bodies() > 1 {
            self.error(span, "a request has one body; keep `json`, `form` or `body`");
        }
        if http.next.as_ref().is_some_and(|next| {
            next.at.is_some() == next.header.is_some() && (next.at.is_some() || next.param.is_none())
        }) {
            self.error(span, "`next` finds the next page one way; give `at`, `header` or `param`");
        }
    }

    pub(super) fn check_into(&mut self, into: Option<&Name>, context: &Context, access: &mut Access) {
        if let Some(name) = into {
            if !context.params.contains_key(&name.text) {
                let hint = suggest(name, context.params.keys());
                self.error(name.span, format!("`params` of `{}` has no `{name}`; {hint}", context.workflow));
            }
            note_set(name, context, access);
        }
    }

    fn note_load(&mut self, snapshot: &Name, access: &mut Access) {
        find(&self.snapshots, "snapshot", snapshot, &mut self.problems);
        access.loads.insert(snapshot.text.clone());
    }

    fn check_save(&mut self, save: &Save, access: &mut Access) {
        let name = &save.snapshot;
        let Some(snapshot) = find(&self.snapshots, "snapshot", name, &mut self.problems) else { return };
        let single = snapshot.batches == Batches::Single;
        match &save.replace {
            Some(label) if single => self.error(
                label.span,
                format!("every save replaces `{name}`; remove `replace`, or make it `batches: multi`"),
            ),
            Some(label) if !save.key.is_empty() => {
                self.error(label.span, "a save works one way; keep `replace` or `key`")
            }
            _ => {}
        }
        access.saves.insert(name.text.clone());
        if single || !save.key.is_empty() {
            access.rewrites.insert(name.text.clone());
        }
        if !save.key.is_empty() {
            access.loads.insert(name.text.clone());
        }
    }

    fn check_fire(&mut self, fire: &Fire, access: &mut Access) {
        access.fires = true;
        let Some(event) = find(&self.events, "event", &fire.event, &mut self.problems).cloned() else { return };
        let owner = format!("event `{}`", fire.event);
        if let Some(source) = event.only_source() {
            self.error(fire.event.span, format!("{owner} comes from {source} only; declare another event to fire"));
        }
        // Extra fields are kept, but one that is nearly a missing field's name is a slip.
        let mut declared = fire.with.clone();
        let missing = || event.fields.keys().filter(|field| !fire.with.contains_key(field.as_str()));
        declared
            .retain(|name, _| event.fields.contains_key(&name.text) || eddy_events::closest(name, missing()).is_some());
        self.check_given(&owner, &event.fields, &declared);
        let is_given = |field: &str| fire.each.is_some() || eddy_events::closest(field, declared.keys()).is_some();
        self.check_required(&owner, &event.fields, fire.event.span, is_given);
    }

    fn check_loop(
        &mut self,
        each: &mut ForEach,
        span: Span,
        context: &Context,
        access: &mut Access,
    ) -> Vec<TableSource> {
        if each.concurrency.is_some_and(|wanted| wanted.get() as usize > ForEach::MAX_CONCURRENCY) {
            self.error(span, format!("`concurrency` is too high; give at most {}", ForEach::MAX_CONCURRENCY));
        }
        let mut inner = Context { is_loop_body: true, ..context.clone() };
        match (&each.by[..], each.each, &each.list, &mut inner.item) {
            ([], Some(_), None, item) => *item = None,
            ([], None, Some(_), item) => item.iter_mut().for_each(|names| names.push("value".into())),
            ([_, ..], None, None, item) => item.iter_mut().for_each(|names| names.extend(each.by.clone())),
            (.., item) => {
                *item = None;
                self.error(span, "`for_each` takes one thing to loop over; give `by`, `each: row` or `in`");
            }
        }
        inner.names = match &inner.item {
            Some(names) => inner.names.with("item", names),
            None => inner.names.with_any("item"),
        };
        if each.each.is_some() {
            inner.names = inner.names.with_any("row");
        }
        let (body, outside) = self.block(&each.steps, &inner);
        access.include(&body.access);
        access.sets_params |= body.access.sets_params;
        access.acts_early |= body.access.writes();
        each.body = body;
        outside
    }

    pub(super) fn ruleset(&mut self, _: &Name, node: &Node) -> Option<Ruleset> {
        let written: WrittenRuleset = self.read(node)?;
        let mut rules = self.rules(&written.rules)?;
        rules.values_mut().for_each(|rule| rule.shared = true);
        Some(Ruleset { rules, groups: written.groups })
    }

    /// A project's own ruleset of the same name wins. They are compiled only where any may be in use.
    pub(super) fn add_bundled_rulesets(&mut self) {
        let bundled = yaml::parse(Span::BUNDLED, BUNDLED_RULESETS).expect("the bundled rulesets are valid");
        for (name, node) in bundled.entries().unwrap_or_default() {
            if !self.rulesets.contains_key(&name.text) && self.loader.sources.mentions("eddy_") {
                let ruleset = self.ruleset(name, node);
                self.rulesets.insert(name.text.clone(), ruleset);
            }
        }
    }

    fn rules(&mut self, written: &IndexMap<Name, Node>) -> Option<IndexMap<String, Rule>> {
        let rules = written.iter().map(|(name, node)| Some((name.text.clone(), Rule::read(node, &mut self.problems)?)));
        rules.collect::<Vec<_>>().into_iter().collect()
    }

    fn check_validate(&mut self, validate: &mut Validate, span: Span, access: &mut Access) {
        let shared =
            validate.ruleset.iter().map(|name| find(&self.rulesets, "ruleset", name, &mut self.problems).cloned());
        let shared: Option<Vec<Ruleset>> = shared.collect();
        let (Some(shared), Some(own)) = (shared, self.rules(&validate.written)) else { return };
        let words = validate
            .ruleset
            .iter()
            .find(|name| name.text == "eddy_blocked_words" && !self.sections.items("rulesets").contains_key(*name));
        if let Some(name) = words.filter(|_| !self.vars.names().iter().any(|var| var == "blocked_words")) {
            return self.error(name.span, "this ruleset needs your words; add `vars: { blocked_words: [a, b] }`");
        }
        for (ruleset, listed) in shared.into_iter().zip(&validate.ruleset) {
            for name in
                ruleset.rules.keys().filter(|name| validate.rules.contains_key(*name) && !own.contains_key(*name))
            {
                self.error(listed.span, format!("an earlier ruleset has a rule `{name}` too; rename one of the two"));
            }
            validate.rules.extend(ruleset.rules);
            for (name, mut group) in ruleset.groups {
                group.weight = group.weight.map(|column| validate.columns.get(&column).cloned().unwrap_or(column));
                validate.groups.entry(name).or_insert(group);
            }
        }
        validate.rules.extend(own);
        if validate.rules.is_empty() {
            self.error(span, "there is nothing to validate; give `rules` or `ruleset`");
        }
        validate.snapshots().for_each(|snapshot| self.note_load(snapshot, access));
        self.check_rate(validate.fail_below, span);
        for (name, group) in &validate.groups {
            for rule in group.rules.iter().filter(|rule| !validate.rules.contains_key(&rule.text)) {
                self.error(rule.span, format!("there is no rule `{rule}`; {}", suggest(rule, validate.rules.keys())));
            }
            [group.pass_at, group.fail_below].into_iter().for_each(|rate| self.check_rate(rate, name.span));
            if group.fail_below > group.pass_at.or(Some(1.0)) {
                self.error(name.span, "`fail_below` is above `pass_at`; swap them");
            }
        }
    }

    fn check_rate(&mut self, rate: Option<f64>, span: Span) {
        if let Some(rate) = rate.filter(|rate| !(0.0..=1.0).contains(rate)) {
            self.error(span, format!("{rate} is not a pass rate; write one from 0 to 1, such as 0.95"));
        }
    }
}

fn note_set(name: &str, context: &Context, access: &mut Access) {
    access.sets_params = true;
    if context.params.get(name).is_some_and(|param| param.keep) {
        access.keeps.insert(format!("{}/{name}", context.workflow));
    }
}
