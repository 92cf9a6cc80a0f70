//! A case for `eddy test`.

use eddy_events::Value;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use super::Duration;
use crate::records::Status;
use crate::yaml::{Node, Shape};
use crate::{Name, Span};

/// A case for `eddy test`. A table in it is a list of records, or CSV text.
#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(extend("x-long" = true))]
pub struct Test {
    /// What it shows.
    #[serde(rename = "description")]
    _description: Option<String>,
    /// Where the virtual clock starts. By default, 2027-01-01T00:00:00Z.
    pub now: Option<Name>,
    /// How things stand at first.
    #[serde(default)]
    pub given: Given,
    /// What happens: one thing, or a list. Each is followed to its end.
    #[serde(rename = "when")]
    #[schemars(schema_with = "one_or_more")]
    pub(crate) written: Node,
    /// What must have come of it.
    #[serde(default)]
    pub expect: Expect,
    #[serde(skip)]
    pub when: Vec<When>,
}

fn one_or_more(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({ "anyOf": [generator.subschema_for::<When>(), generator.subschema_for::<Vec<When>>()] })
}

/// How things stand at first.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(extend("x-long" = true))]
pub struct Given {
    /// Each file's text, or `{ from: PATH }`. They lie over the project's own files.
    pub files: IndexMap<Name, Data>,
    /// Each snapshot's table.
    pub snapshots: IndexMap<Name, Data>,
    /// Kept parameters, by workflow.
    pub params: IndexMap<Name, IndexMap<Name, Data>>,
    /// Values in place of the project's `vars`.
    pub vars: IndexMap<Name, Data>,
    /// Stand-ins for outside steps, by `ID` or `WORKFLOW.ID`: `{ rows }`, `{ value }` or `{ error }`, or a list with one for each call.
    pub steps: IndexMap<Name, Data>,
}

/// One of `run`, `fire` and `advance`.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct When {
    /// A workflow to run.
    pub run: Option<Name>,
    /// An event to fire.
    pub fire: Option<Name>,
    /// Moves the clock on, so that schedules, deadlines and patterns fall due.
    pub advance: Option<Duration>,
    /// The run's parameters.
    #[serde(default)]
    pub params: IndexMap<Name, Data>,
    /// The event's fields.
    #[serde(default)]
    pub with: IndexMap<Name, Data>,
    /// `run.date`.
    pub date: Option<Name>,
}

/// Only what is listed is compared. A failure that is not expected fails the case.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(extend("x-long" = true))]
pub struct Expect {
    /// The worst of all chains.
    pub status: Option<Status>,
    /// Part of a failed run's error.
    pub error: Option<String>,
    /// For each workflow, how many runs succeeded, or `{ succeeded, failed }`.
    pub runs: IndexMap<Name, Data>,
    /// For each event, a count, or the listed fields of each payload.
    pub events: IndexMap<Name, Data>,
    /// For each snapshot, a row count, or the listed columns of each row.
    pub snapshots: IndexMap<Name, Data>,
    /// Kept parameters, by workflow.
    pub params: IndexMap<Name, IndexMap<Name, Data>>,
    /// For each exported file, a row count, a table, `{ contains: TEXT }`, or null if it is not written.
    pub files: IndexMap<Name, Data>,
    /// A count, or for each mail any of `to`, `subject`, `contains` and `attachments`.
    pub mail: Option<Data>,
    /// For each `write` step, a row count or a table.
    pub written: IndexMap<Name, Data>,
}

/// A value as it is written, with no templates.
#[derive(Clone, Debug)]
pub struct Data {
    pub value: Value,
    pub span: Span,
}

impl<'de> Deserialize<'de> for Data {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Node::deserialize(deserializer).map(|node| Self { value: node.to_value(), span: node.span })
    }
}

impl Data {
    pub fn record(given: &IndexMap<Name, Self>) -> eddy_events::Record {
        given.iter().map(|(name, data)| (name.text.clone(), data.value.clone())).collect()
    }

    pub fn field(&self, name: &str) -> Option<&Value> {
        if let Value::Map(fields) = &self.value { fields.get(name) } else { None }
    }

    /// Its items, or itself where it is no list.
    pub fn items(&self) -> &[Value] {
        if let Value::List(items) = &self.value { items } else { std::slice::from_ref(&self.value) }
    }
}

impl Test {
    pub(crate) fn written_whens(&self) -> &[Node] {
        if let Shape::List(items) = &*self.written.shape { items } else { std::slice::from_ref(&self.written) }
    }
}
