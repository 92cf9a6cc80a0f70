//! Users' own step types, and what tasks add to steps.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Duration, Setting, TableCheck};
use crate::yaml::Node;
use crate::{Name, Template, Workflow};

/// An action and a task type of your own, in Python or as steps.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[schemars(extend("x-long" = true))]
pub(crate) struct StepType {
    /// A file whose `run(context)` does the work.
    pub python: Option<Name>,
    /// Steps that do the work, in place of `python`. They see the fields as `params`.
    #[schemars(with = "Option<crate::schema::Steps>")]
    pub steps: Option<Node>,
    /// What it does.
    #[serde(rename = "description")]
    _description: Option<String>,
    /// What each use gives it, declared as parameters are.
    #[serde(default)]
    #[schemars(with = "crate::schema::Fields")]
    pub fields: IndexMap<Name, Node>,
    /// The environment variables that it needs and gets.
    #[serde(default)]
    pub parameters: Vec<Name>,
    /// As for `python` steps.
    pub interpreter: Option<Setting>,
    /// As for `python` steps.
    pub connect: Option<String>,
}

/// One use of a step type.
#[derive(Debug)]
pub struct Custom {
    pub(crate) name: Name,
    pub with: IndexMap<Name, Template>,
    pub(crate) outputs: Vec<TableCheck>,
    /// The file, where it is a task.
    pub(crate) task: Option<Name>,
    /// The type's steps, compiled for this use. A type in Python becomes a `python` step instead.
    pub workflow: Option<Workflow>,
}

/// Waits for another workflow's task to succeed on the same `run.date`.
#[derive(Debug)]
pub struct Await {
    pub workflow: Name,
    pub task: String,
    pub timeout: Duration,
}
