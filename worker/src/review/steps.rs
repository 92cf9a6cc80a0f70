//! The columns that each action needs and gives.

use std::cell::Cell;

use eddy_events::{Value, suggest};
use eddy_spec::config::{Action, Validate};
use eddy_spec::{BoundSql, MAIN, Problem, Span, Sql, Step, Workflow};
use eddy_tables::Table;
use eddy_tables::sql::{self, Tables};

use super::{Level, Outputs, Review, Shape, lacks};

const BATCH_COLUMNS: [&str; 4] = ["batch_number", "batch_label", "batch_time", "batch_run"];

/// The tables that a query can name, with no rows.
struct Empty<'a> {
    input: &'a Shape,
    level: &'a Level<'a>,
    is_open: Cell<bool>,
    is_pending: Cell<bool>,
}

impl Tables for Empty<'_> {
    fn table(&self, name: &str) -> Result<Table, String> {
        let shape = if name.eq_ignore_ascii_case("input") { Some(self.input.clone()) } else { self.level.named(name) };
        let shape = shape.ok_or_else(|| {
            format!("there is no table `{name}`; {}", suggest(name, self.level.ids().into_iter().chain(["input"])))
        })?;
        self.is_open.set(self.is_open.get() || matches!(shape, Shape::AtLeast(_)));
        self.is_pending.set(self.is_pending.get() || shape == Shape::Pending);
        shape.table().ok_or_else(String::new)
    }

    fn now(&self) -> jiff::ZonedDateTime {
        jiff::Timestamp::UNIX_EPOCH.to_zoned_datetime(jiff::tz::TimeZone::UTC)
    }

    fn may_go_on(&self) -> Result<(), String> {
        Ok(())
    }
}

impl<'a> Review<'a> {
    /// Only unknown names and unsupported SQL are reported: other errors may come from the lack of types and values.
    fn evaluate(
        &mut self,
        sql: &Sql,
        input: &Shape,
        level: &Level,
        run: impl FnOnce(&BoundSql, &Empty) -> eddy_tables::Result<Table>,
    ) -> Shape {
        let Some(text) = sql.skeleton().filter(|_| !sql.source().contains("identifier")) else { return Shape::Unknown };
        let has_no_values = text == sql.source();
        let tables = Empty { input, level, is_open: false.into(), is_pending: false.into() };
        match run(&BoundSql { text, values: vec![Value::Null] }, &tables) {
            Ok(table) if tables.is_open.get() && sql.source().replace("(*)", "").contains('*') => {
                Shape::of(&table).opened()
            }
            Ok(table) => Shape::of(&table),
            Err(_) if tables.is_pending.get() => Shape::Pending,
            Err(error) => {
                let error = error.0;
                let is_sure =
                    !tables.is_open.get() || error.contains("did you mean") || !error.contains("there is no column");
                let name = error.strip_prefix("there is no function ").or(error.split('`').nth(1)).unwrap_or_default();
                let name = name.split(';').next().unwrap_or_default().rsplit('.').next().unwrap_or_default();
                let is_unknown = ["column `", "table `", "function "]
                    .iter()
                    .any(|what| error.starts_with(&format!("there is no {what}")));
                let is_ambiguous = error.contains("can differ within a group") || error.contains("could be");
                if is_sure && (is_unknown || is_ambiguous || (has_no_values && error.contains("` is not supported; ")))
                {
                    let place = if sql.span.file == Span::BUNDLED {
                        level.workflow.span
                    } else {
                        self.project.sources.find_within(sql.span, name)
                    };
                    self.problems.insert(Problem::error(place, error));
                }
                Shape::Unknown
            }
        }
    }

    fn expression(&mut self, sql: &Sql, input: &Shape, level: &Level) {
        self.evaluate(sql, input, level, |sql, tables| {
            let table = tables.table("input")?;
            sql::derive(&table, "", sql, tables).map(|_| table)
        });
    }

    fn need_all(&mut self, shape: &Shape, names: &[String], span: Span, what: &str) {
        names.iter().for_each(|name| self.need(shape, name, span, what));
    }

    fn snapshot(&self, name: &str) -> Shape {
        let declared = Vec::from_iter(
            self.project.snapshots.get(name).into_iter().flat_map(|snapshot| snapshot.columns.keys().cloned()),
        );
        match self.snapshots.get(name) {
            Some(shape) if *shape != Shape::Unknown => shape.with(declared),
            _ => Shape::AtLeast(declared),
        }
    }

    /// Without a main table, the step passes its input on.
    pub(super) fn step(&mut self, step: &'a Step, workflow: &'a Workflow, input: &Shape, level: &Level) -> Outputs {
        let span = step.span;
        let main = match &step.action {
            Action::Read(read) => self.files.shape(read, workflow, &mut self.problems),
            Action::Sql(query) => match query.query.as_ref().filter(|_| query.connection.is_none()) {
                Some(sql) => self.evaluate(sql, input, level, |sql, tables| sql::query(sql, tables)),
                None => Shape::Unknown,
            },
            Action::Filter(condition) => {
                self.expression(condition, input, level);
                input.clone()
            }
            Action::Derive(columns) => columns.iter().fold(input.clone(), |shape, (name, sql)| {
                self.expression(sql, &shape, level);
                shape.with([name])
            }),
            Action::Split(split) => {
                split.condition.iter().for_each(|condition| self.expression(condition, input, level));
                return vec![("rest", input.clone())];
            }
            Action::Validate(validate) => return self.validate(validate, span, input, level),
            Action::Compare(compare) => {
                let other = level.named(&compare.against).unwrap_or_default();
                [input, &other].into_iter().for_each(|shape| self.need_all(shape, &compare.key, span, "`key` names"));
                let before = input.names().into_iter().flatten().map(|name| format!("{name}_before"));
                return vec![
                    (MAIN, Shape::Unknown),
                    ("changed", input.with(before.chain(["changed_columns".into()]))),
                    ("added", input.clone().opened()),
                    ("removed", other.opened()),
                ];
            }
            Action::Save(save) => {
                self.need_all(input, &save.key, span, "`key` names");
                let declared = self
                    .project
                    .snapshots
                    .get(&*save.snapshot)
                    .into_iter()
                    .flat_map(|snapshot| snapshot.columns.keys());
                for name in declared.filter(|name| matches!(input, Shape::Exactly(names) if lacks(names, name))) {
                    let text = format!(
                        "`{}` declares `{name}`, but the table has no such column; {}",
                        save.snapshot,
                        suggest(name, input.names().unwrap_or_default())
                    );
                    self.problems.insert(Problem::error(save.snapshot.span, text));
                }
                let saved = self.saved.entry(&save.snapshot).or_insert(Shape::Pending);
                *saved = saved.or(input);
                return Vec::new();
            }
            Action::Load(load) => {
                self.snapshot(&load.snapshot).with(BATCH_COLUMNS.into_iter().filter(|_| load.batch_columns))
            }
            Action::Fire(fire) if fire.each.is_some() => {
                let fields = self.project.events.get(&*fire.event).into_iter().flat_map(|event| &event.fields);
                for (name, _) in
                    fields.filter(|(name, field)| field.default.is_none() && !fire.with.contains_key(name.as_str()))
                {
                    if let Shape::Exactly(names) = input
                        && lacks(names, name)
                    {
                        let remedy = eddy_events::closest(name, names).map_or("give it under `with`".into(), |near| {
                            format!("write `with: {{ {name}: \"{{{{ row.{near} }}}}\" }}`")
                        });
                        self.problems.insert(Problem::error(
                            fire.event.span,
                            format!(
                                "event `{}` needs `{name}`, but the table has no such column; {remedy}",
                                fire.event
                            ),
                        ));
                    }
                }
                return Vec::new();
            }
            Action::ForEach(each) => {
                self.need_all(input, &each.by, span, &format!("step `{}` splits by", step.id));
                let row = if each.each.is_some() { input.clone() } else { level.row.clone() };
                self.block(&each.body, workflow, input.clone(), row, Some(level)).with(&each.by)
            }
            Action::Transaction(inner) => {
                self.block(&inner.body, workflow, input.clone(), level.row.clone(), Some(level))
            }
            Action::Call(call) => self
                .project
                .workflows
                .get(&*call.workflow)
                .map_or(Shape::Unknown, |callee| self.workflow(callee, input.clone())),
            Action::Custom(custom) => {
                custom.workflow.as_ref().map_or(Shape::Unknown, |steps| self.workflow(steps, input.clone()))
            }
            Action::Email(email) => {
                for file in email.attach.iter().filter(|file| file.from.is_none()) {
                    file.column.iter().for_each(|column| self.need(input, column, column.span, "the attachment takes"));
                }
                input.with(email.status_column.iter().chain(&email.details_column))
            }
            Action::Write(write) => {
                self.need_all(input, &write.key, span, "`key` names");
                return Vec::new();
            }
            Action::Http(_) | Action::Python(_) => Shape::Unknown,
            _ => return Vec::new(),
        };
        vec![(MAIN, main)]
    }

    fn validate(&mut self, step: &Validate, span: Span, input: &Shape, level: &Level) -> Outputs {
        self.need_all(input, &step.by, span, "`by` names");
        step.columns.values().for_each(|name| self.need(input, name, span, "`columns` names"));
        step.groups
            .iter()
            .filter_map(|group| Some((group.0.span, group.1.weight.as_ref()?)))
            .for_each(|(span, name)| self.need(input, name, span, "`weight` names"));
        let renamed = input.with(step.columns.keys());
        for (name, rule) in &step.rules {
            let shape = if rule.shared { &renamed } else { input };
            rule.condition.iter().for_each(|condition| self.expression(condition, shape, level));
            if let Some(test) = &rule.test {
                self.need_all(
                    shape,
                    &test.column,
                    if rule.span.file == Span::BUNDLED { span } else { rule.span },
                    &format!("rule `{name}` tests"),
                );
            }
        }
        let summary = |names: &[&str]| {
            Shape::Exactly(step.by.iter().map(String::as_str).chain(names.iter().copied()).map(String::from).collect())
        };
        let rows = input.with(["failed_rules"]);
        vec![
            (MAIN, rows.clone()),
            ("passed", rows.clone()),
            ("failed", rows),
            ("by_rule", summary(&["rule", "passed", "failed", "pass_rate"])),
            ("by_rule_group", summary(&["rule_group", "passed", "failed", "pass_rate", "status"])),
        ]
    }
}
