//! The list of actions, and what the compiler needs to know of each.

use indexmap::IndexMap;
use schemars::{Schema, SchemaGenerator};

use super::{
    Await, Call, Compare, Custom, Email, Export, Fire, ForEach, Http, Load, Move, Python, Query, Read, Save, Script,
    Shell, Split, TableCheck, Transaction, Validate, Variable, WriteTable,
};
use crate::yaml::{self, Node};
use crate::{Block, Name, Problem, Sql, Template};

/// Lists each action once: its key in a step, its variant and its config.
macro_rules! actions {
    ($($(#[doc = $help:literal])? $key:literal => $variant:ident($config:ty),)*) => {
        #[derive(Debug)]
        pub enum Action {
            $($variant($config),)*
            Custom(Box<Custom>),
            Await(Await),
        }

        impl Action {
            pub(crate) const NAMES: &[&str] = &[$($key),*];

            pub(crate) fn read(name: &str, node: &Node, problems: &mut Vec<Problem>) -> Option<Self> {
                match name {
                    $($key => yaml::read(node, problems).map(Self::$variant),)*
                    _ => None,
                }
            }

            /// Each key, its schema, and its help where its config has none.
            pub(crate) fn schemas(generator: &mut SchemaGenerator) -> Vec<(&'static str, Schema, &'static str)> {
                vec![$(($key, generator.subschema_for::<$config>(), concat!($($help)?))),*]
            }
        }
    };
}

actions! {
    "read" => Read(Read),
    "export" => Export(Export),
    "move" => Move(Move),
    "sql" => Sql(Query),
    /// Keeps the rows for which an SQL condition is true.
    "filter" => Filter(Sql),
    /// Adds or replaces columns, each with an SQL expression.
    "derive" => Derive(IndexMap<Name, Sql>),
    "split" => Split(Split),
    "validate" => Validate(Validate),
    "compare" => Compare(Compare),
    "save" => Save(Save),
    "load" => Load(Load),
    "fire" => Fire(Fire),
    "for_each" => ForEach(ForEach),
    "call" => Call(Call),
    /// Sets parameters.
    "set" => Set(IndexMap<Name, Template>),
    /// Waits for a duration, such as `10m`, without holding a worker.
    "wait" => Wait(Template),
    /// Ends the run as a success, with a message.
    "stop" => Stop(Template),
    /// Fails with a message.
    "fail" => Fail(Template),
    "email" => Email(Box<Email>),
    "write" => Write(WriteTable),
    "transaction" => Transaction(Transaction),
    "http" => Http(Box<Http>),
    "python" => Python(Box<Python>),
    "shell" => Shell(Shell),
    "script" => Script(Script),
}

#[derive(Default)]
pub(crate) struct Traits<'a> {
    pub reads_input: bool,
    /// Otherwise it passes its input on.
    pub makes_table: bool,
    pub outputs: &'static [&'static str],
    /// Whether its templates see `row`.
    pub per_row: bool,
    pub templates: Vec<&'a Template>,
    pub sql: Vec<&'a Sql>,
    /// SQL for a database, which names none of the run's tables.
    pub foreign_sql: Vec<&'a Sql>,
    /// Other steps' tables that it names.
    pub tables: Vec<&'a Name>,
}

impl Action {
    pub(crate) fn traits(&self) -> Traits<'_> {
        let source = || Traits { makes_table: true, ..Traits::default() };
        let sink = || Traits { reads_input: true, ..Traits::default() };
        let transform = || Traits { reads_input: true, ..source() };
        match self {
            Self::Read(read) => Traits { templates: [&read.path].into_iter().chain(&read.sheet).collect(), ..source() },
            Self::Export(export) => Traits {
                reads_input: export.sheets.is_empty(),
                templates: vec![&export.path],
                tables: export.sheets.values().collect(),
                ..sink()
            },
            Self::Move(step) => Traits { templates: vec![&step.path, &step.to], ..Traits::default() },
            Self::Sql(query) if query.connection.is_none() => Traits { sql: query.query.iter().collect(), ..source() },
            Self::Sql(query) => Traits {
                makes_table: query.into_table.is_none()
                    && query.query.as_ref().is_some_and(|sql| crate::Statement::plain(sql.source()).only_reads()),
                templates: query.into_table.iter().collect(),
                foreign_sql: [query.query.iter().collect(), checks(&query.outputs)].concat(),
                ..Traits::default()
            },
            Self::Write(write) => {
                Traits { templates: vec![&write.table], foreign_sql: checks(&write.outputs), ..sink() }
            }
            Self::Transaction(step) => {
                Traits { reads_input: step.body.reads_input, foreign_sql: checks(&step.outputs), ..Traits::default() }
            }
            Self::Http(http) => http.traits(),
            Self::Python(python) => Traits {
                reads_input: python.takes_rows,
                templates: (python.env.values().filter_map(Variable::template))
                    .chain(python.custom.iter().flat_map(|custom| custom.with.values()))
                    .collect(),
                foreign_sql: checks(&python.outputs),
                ..Traits::default()
            },
            Self::Custom(custom) => Traits { templates: custom.with.values().collect(), ..transform() },
            Self::Await(_) => Traits::default(),
            Self::Filter(condition) => Traits { sql: vec![condition], ..transform() },
            Self::Derive(columns) => Traits { sql: columns.values().collect(), ..transform() },
            Self::Split(split) => Traits {
                outputs: &["rest"],
                templates: split.first.iter().collect(),
                sql: split.condition.iter().collect(),
                ..transform()
            },
            Self::Validate(validate) => Traits {
                outputs: &["passed", "failed", "by_rule", "by_rule_group"],
                templates: (validate.rules.values().flat_map(|rule| &rule.test))
                    .flat_map(|test| test.one_of.iter().chain(&test.blocked_words))
                    .collect(),
                sql: validate.rules.values().flat_map(|rule| &rule.condition).collect(),
                ..transform()
            },
            Self::Compare(compare) => Traits {
                outputs: &["added", "removed", "changed", "duplicates"],
                templates: compare.tolerance.iter().collect(),
                tables: vec![&compare.against],
                ..transform()
            },
            Self::Save(save) => Traits { templates: save.replace.iter().collect(), ..sink() },
            Self::Load(load) => Traits { templates: load.last.iter().chain(&load.since).collect(), ..source() },
            Self::Fire(fire) => {
                let per_row = fire.each.is_some();
                Traits { reads_input: per_row, per_row, templates: fire.with.values().collect(), ..sink() }
            }
            Self::ForEach(each) => {
                Traits { outputs: &["failed"], templates: each.list.iter().collect(), ..transform() }
            }
            Self::Call(call) => Traits { templates: call.with.values().collect(), ..transform() },
            Self::Email(email) => email.traits(),
            Self::Shell(shell) => {
                Traits { templates: shell.env.values().filter_map(Variable::template).collect(), ..Traits::default() }
            }
            Self::Script(script) => Traits { templates: script.inputs.values().collect(), ..Traits::default() },
            Self::Set(values) => Traits { templates: values.values().collect(), ..Traits::default() },
            Self::Wait(text) | Self::Stop(text) | Self::Fail(text) => {
                Traits { templates: vec![text], ..Traits::default() }
            }
        }
    }

    /// Whether it is worth showing as under way.
    pub fn may_take_long(&self) -> bool {
        !matches!(
            self,
            Self::Fire(_)
                | Self::Set(_)
                | Self::Stop(_)
                | Self::Fail(_)
                | Self::Move(_)
                | Self::Wait(_)
                | Self::Await(_)
                | Self::Load(_)
                | Self::Split(_)
        )
    }

    /// The steps inside it.
    pub fn body(&self) -> Option<&Block> {
        match self {
            Self::ForEach(each) => Some(&each.body),
            Self::Transaction(transaction) => Some(&transaction.body),
            Self::Custom(custom) => Some(&custom.workflow.as_ref()?.body),
            _ => None,
        }
    }

    /// The names that its templates and its SQL read.
    pub fn references(&self) -> Vec<&crate::Reference> {
        let Traits { templates, sql, foreign_sql, .. } = self.traits();
        let in_sql = sql.into_iter().chain(foreign_sql).flat_map(Sql::references);
        templates.into_iter().flat_map(Template::references).chain(in_sql).collect()
    }

    pub fn outputs(&self) -> &[&str] {
        self.traits().outputs
    }

    pub fn works_per_row(&self) -> bool {
        self.traits().per_row
    }

    /// Its SQL, whether Eddy or a database evaluates it.
    pub(crate) fn all_sql(&self) -> Vec<&Sql> {
        let Traits { sql, foreign_sql, .. } = self.traits();
        [sql, foreign_sql].concat()
    }

    pub fn templates(&self) -> Vec<&Template> {
        self.traits().templates
    }

    /// Eddy's own SQL in it: a whole query for `sql`, and expressions for the others.
    pub fn sql(&self) -> Vec<&Sql> {
        self.traits().sql
    }
}

fn checks(outputs: &[TableCheck]) -> Vec<&Sql> {
    outputs.iter().flat_map(|output| &output.queries).collect()
}
