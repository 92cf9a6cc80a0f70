//! The steps that run users' code.

use eddy_events::Fields;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use super::{Setting, TableCheck};
use crate::yaml::{Node, refuse};
use crate::{Name, Template};

/// Runs a command with `sh`. Its value is what the command prints.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Shell {
    /// It is no template: values reach it through `env`.
    #[schemars(extend("format" = "shell"))]
    pub run: Name,
    /// Its environment, beyond a minimal one.
    #[serde(default)]
    pub env: IndexMap<Name, Variable>,
}

/// Calls `run(context)` or `run(context, rows)` in a Python file.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Python {
    /// The module, which can import its neighbours.
    pub file: Name,
    /// What `context` holds, and its environment beyond a minimal one.
    #[serde(default)]
    pub env: IndexMap<Name, Variable>,
    /// Gives `context["conn"]`, in an open transaction.
    pub connection: Option<Name>,
    /// Tables to check before the commit.
    #[serde(default)]
    pub outputs: Vec<TableCheck>,
    /// By default `defaults.python`, `EDDY_PYTHON`, the project's `.venv`, or `python3`.
    pub interpreter: Option<Setting>,
    /// As `module:function`: takes the database's address, and gives a DB-API connection.
    pub connect: Option<String>,
    #[serde(skip)]
    pub source: String,
    /// Whether `run` may take the input table.
    #[serde(skip)]
    pub takes_rows: bool,
    /// The variables that a task or a step type names.
    #[serde(skip)]
    pub parameters: Vec<String>,
    #[serde(skip)]
    pub custom: Option<PythonType>,
}

/// What a step type in Python is given besides.
#[derive(Debug)]
pub struct PythonType {
    pub fields: Fields,
    pub with: IndexMap<Name, Template>,
    /// The task file's.
    pub text: Option<String>,
}

#[derive(Debug)]
pub enum Variable {
    Template(Template),
    /// `{ env: NAME }` or `{ file: PATH }`.
    Setting(Setting),
}

impl Variable {
    pub(crate) fn template(&self) -> Option<&Template> {
        if let Self::Template(template) = self { Some(template) } else { None }
    }
}

impl<'de> Deserialize<'de> for Variable {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let node = Node::deserialize(deserializer)?;
        let is_setting = node.get("env").is_some() || node.get("file").is_some();
        if is_setting {
            Setting::from_node(&node).map(Self::Setting)
        } else {
            Template::from_node(&node).map(Self::Template)
        }
        .map_err(refuse)
    }
}

/// Runs the body of a JavaScript function.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Script {
    /// Sees the template names, and has no I/O.
    #[schemars(extend("format" = "javascript"))]
    pub code: Name,
    /// Sets this parameter to what it returns.
    pub into: Option<Name>,
    /// The template names that the code mentions, such as `params` or `steps.total.value`.
    #[serde(skip)]
    pub inputs: IndexMap<String, Template>,
}
