//! The steps that run users' code.

use indexmap::IndexMap;
use serde::Deserialize;

use crate::{Name, Template};

/// Runs a command with `sh`. It is no template: values reach it through `env`.
#[derive(Debug, Deserialize)]
pub struct Shell {
    pub run: Name,
    #[serde(default)]
    pub env: IndexMap<Name, Template>,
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
