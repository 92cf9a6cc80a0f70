//! The list of actions, and what the compiler needs to know of each.

use indexmap::IndexMap;

use super::{
    Call, Compare, Email, Export, Fire, ForEach, Load, Move, Query, Read, Save, Script, Shell, Split, Validate,
};
use crate::yaml::{self, Node};
use crate::{Name, Problem, Sql, Template};

#[derive(Debug)]
pub enum Action {
    Read(Read),
    Export(Export),
    Move(Move),
    Sql(Query),
    Filter(Sql),
    Derive(IndexMap<Name, Sql>),
    Split(Split),
    Validate(Validate),
    Compare(Compare),
    Save(Save),
    Load(Load),
    Fire(Fire),
    ForEach(ForEach),
    Call(Call),
    Set(IndexMap<Name, Template>),
    Wait(Template),
    Stop(Template),
    Fail(Template),
    Email(Box<Email>),
    Shell(Shell),
    Script(Script),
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
    /// Other steps' tables that it names.
    pub tables: Vec<&'a Name>,
}

impl Action {
    pub(crate) const NAMES: [&str; 21] = [
        "read", "export", "move", "sql", "filter", "derive", "split", "validate", "compare", "save", "load", "fire",
        "for_each", "call", "set", "wait", "stop", "fail", "email", "shell", "script",
    ];

    pub(crate) fn read(name: &str, node: &Node, problems: &mut Vec<Problem>) -> Option<Self> {
        match name {
            "read" => yaml::read(node, problems).map(Self::Read),
            "export" => yaml::read(node, problems).map(Self::Export),
            "move" => yaml::read(node, problems).map(Self::Move),
            "sql" => yaml::read(node, problems).map(Self::Sql),
            "filter" => yaml::read(node, problems).map(Self::Filter),
            "derive" => yaml::read(node, problems).map(Self::Derive),
            "split" => yaml::read(node, problems).map(Self::Split),
            "validate" => yaml::read(node, problems).map(Self::Validate),
            "compare" => yaml::read(node, problems).map(Self::Compare),
            "save" => yaml::read(node, problems).map(Self::Save),
            "load" => yaml::read(node, problems).map(Self::Load),
            "fire" => yaml::read(node, problems).map(Self::Fire),
            "for_each" => yaml::read(node, problems).map(Self::ForEach),
            "call" => yaml::read(node, problems).map(Self::Call),
            "set" => yaml::read(node, problems).map(Self::Set),
            "wait" => yaml::read(node, problems).map(Self::Wait),
            "stop" => yaml::read(node, problems).map(Self::Stop),
            "fail" => yaml::read(node, problems).map(Self::Fail),
            "email" => yaml::read(node, problems).map(Self::Email),
            "shell" => yaml::read(node, problems).map(Self::Shell),
            "script" => yaml::read(node, problems).map(Self::Script),
            _ => None,
        }
    }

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
            Self::Sql(query) => Traits { sql: query.query.iter().collect(), ..source() },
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
            Self::Shell(shell) => Traits {
                templates: shell.env.values().filter_map(super::Variable::template).collect(),
                ..Traits::default()
            },
            Self::Script(script) => Traits { templates: script.inputs.values().collect(), ..Traits::default() },
            Self::Set(values) => Traits { templates: values.values().collect(), ..Traits::default() },
            Self::Wait(text) | Self::Stop(text) | Self::Fail(text) => {
                Traits { templates: vec![text], ..Traits::default() }
            }
        }
    }

    /// The SQL in it: a whole query for `sql`, and expressions for the others.
    pub fn sql(&self) -> Vec<&Sql> {
        self.traits().sql
    }
}
