//! Checks the names and shapes in the cases for `eddy test`.

use eddy_events::{Coercion, Extras, Fields, Value, check_record, suggest};
use indexmap::IndexMap;

use super::{Compiler, find};
use crate::config::{BUILT_IN_EVENTS, Data, Test, When};
use crate::yaml::{Name, Node};

impl Compiler<'_> {
    pub(super) fn test(&mut self, _: &Name, node: &Node) -> Option<Test> {
        let mut test: Test = self.read(node)?;
        test.when = test.written_whens().iter().filter_map(|node| self.when(node)).collect();
        if let Some(now) = test.now.as_ref().filter(|now| Value::parse_time(now).is_none()) {
            self.error(now.span, format!("`{now}` is not a time; write it like 2027-01-04T06:00:00Z"));
        }
        let (given, expect) = (&test.given, &test.expect);
        for name in given.snapshots.keys().chain(expect.snapshots.keys()) {
            find(&self.snapshots, "snapshot", name, &mut self.problems);
        }
        for name in expect.events.keys().filter(|name| BUILT_IN_EVENTS.iter().all(|known| known.0 != name.text)) {
            find(&self.events, "event", name, &mut self.problems);
        }
        let vars = self.vars.names();
        for name in given.vars.keys().filter(|name| !vars.contains(&name.text)) {
            self.error(name.span, format!("there is no var `{name}`; {}", suggest(name, &vars)));
        }
        for (name, counts) in &expect.runs {
            self.workflow(name);
            self.check_keys(counts, &["succeeded", "failed", "skipped", "parked", "cancelled"]);
        }
        given.params.iter().chain(&expect.params).for_each(|(workflow, kept)| self.check_kept(workflow, kept));
        given.steps.keys().chain(expect.written.keys()).for_each(|name| self.check_step_name(name));
        given.steps.values().for_each(|stand_in| self.check_keys(stand_in, &["rows", "value", "error"]));
        given.files.values().for_each(|file| self.check_keys(file, &["from"]));
        expect
            .files
            .values()
            .filter(|file| matches!(file.value, Value::Map(_)))
            .for_each(|file| self.check_keys(file, &["contains"]));
        expect.mail.iter().for_each(|mail| self.check_keys(mail, &["to", "subject", "contains", "attachments"]));
        Some(test)
    }

    fn when(&mut self, node: &Node) -> Option<When> {
        let when: When = self.read(node)?;
        if let Some(date) = when.date.as_ref().filter(|date| date.parse::<jiff::civil::Date>().is_err()) {
            self.error(date.span, format!("`{date}` is not a date; write it like 2027-01-31"));
        }
        match (&when.run, &when.fire, when.advance) {
            (Some(name), None, None) if when.with.is_empty() => {
                let params = self.workflow(name)?.params.clone();
                self.check_values(name, &params, &when.params, Extras::Refuse);
            }
            (None, Some(name), None) if when.params.is_empty() && !name.contains('/') => {
                // A watch adds most of its fields itself.
                let event = find(&self.events, "event", name, &mut self.problems).filter(|event| event.watch.is_none());
                event
                    .map(|event| event.fields.clone())
                    .inspect(|fields| self.check_values(name, fields, &when.with, Extras::Keep));
            }
            (None, Some(_), None) | (None, None, Some(_)) if when.params.is_empty() => {}
            _ => {
                self.error(node.span, "this does one thing; give `run` with `params`, `fire` with `with`, or `advance`")
            }
        }
        Some(when)
    }

    fn check_values(&mut self, owner: &Name, fields: &Fields, given: &IndexMap<Name, Data>, extras: Extras) {
        if let Err(error) = check_record(fields, Data::record(given), Coercion::Lenient, extras) {
            self.error(
                given.get_key_value(error.field.as_str()).map_or(owner.span, |given| given.0.span),
                format!("`{owner}`: {error}"),
            );
        }
    }

    fn check_keys(&mut self, data: &Data, known: &[&str]) {
        let maps = data.items().iter().filter_map(|item| if let Value::Map(map) = item { Some(map) } else { None });
        for key in maps.flat_map(|map| map.keys()).filter(|key| !known.contains(&key.as_str())) {
            self.error(data.span, format!("unknown key `{key}`; {}", suggest(key, known)));
        }
    }

    fn check_kept(&mut self, workflow: &Name, given: &IndexMap<Name, Data>) {
        let Some(found) = self.workflow(workflow) else { return };
        let kept = Vec::from_iter(found.params.iter().filter(|param| param.1.keep).map(|param| param.0.clone()));
        for name in given.keys().filter(|name| !kept.contains(&name.text)) {
            self.error(name.span, format!("`{workflow}` keeps no `{name}`; {}", suggest(name, &kept)));
        }
    }

    fn check_step_name(&mut self, name: &Name) {
        // The steps of a workflow that has errors are not known.
        let Some(workflows) = self.workflows.values().map(Option::as_ref).collect::<Option<Vec<_>>>() else { return };
        let steps = workflows
            .into_iter()
            .flat_map(|workflow| workflow.all_steps().into_iter().map(move |step| (&workflow.name, &step.id)));
        let known: Vec<String> = steps.flat_map(|(workflow, id)| [id.clone(), format!("{workflow}.{id}")]).collect();
        if !known.contains(&name.text) && self.problems.is_empty() {
            self.error(name.span, format!("there is no step `{name}`; {}", suggest(name, known)));
        }
    }
}
