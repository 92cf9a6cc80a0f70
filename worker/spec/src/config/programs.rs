//! The steps that run users' code.

use indexmap::IndexMap;
use serde::{Deserialize, Deserializer};

use super::Setting;
use crate::yaml::{Node, refuse};
use crate::{Name, Template};

/// Runs a command with `sh`. It is no template: values reach it through `env`.
#[derive(Debug, Deserialize)]
pub struct Shell {
    pub run: Name,
    #[serde(default)]
    pub env: IndexMap<Name, Variable>,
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
#[derive(Debug, Deserialize)]
pub struct Script {
    pub code: Name,
    /// Sets this parameter to what it returns.
    pub into: Option<Name>,
    /// The template names that the code mentions, such as `params` or `steps.total.value`.
    #[serde(skip)]
    pub inputs: IndexMap<String, Template>,
}
