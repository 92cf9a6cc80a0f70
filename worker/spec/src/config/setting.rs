//! A value that is written in place, or comes from the environment or a file.

use std::path::Path;

use eddy_events::{Coercion, Type, Value, suggest};
use serde::{Deserialize, Deserializer};

use crate::Span;
use crate::yaml::{Node, refuse};

const KEYS: [&str; 6] = ["env", "file", "default", "secret", "type", "description"];

#[derive(Clone, Debug, Default)]
pub struct Setting {
    pub(crate) env: Option<String>,
    pub file: Option<String>,
    /// Whether it is masked, where its name does not tell.
    pub(crate) secret: Option<bool>,
    /// Where the value or the default stands.
    place: Option<Span>,
    default: Option<Value>,
    declared: Option<Type>,
}

impl Setting {
    pub fn of_variable(name: &str) -> Self {
        Self { env: Some(name.into()), ..Self::default() }
    }

    pub(crate) fn of_value(value: Value) -> Self {
        Self { default: Some(value), ..Self::default() }
    }

    pub(crate) fn has_default(&self) -> bool {
        self.default.is_some()
    }

    pub(crate) fn written(&self) -> Option<(Span, String)> {
        Some((self.place?, self.default.as_ref()?.to_string()))
    }

    pub fn resolve(&self, dir: &Path) -> Result<Value, String> {
        let found = match (&self.env, &self.file) {
            (Some(name), _) => std::env::var(name)
                .map_err(|_| format!("the environment variable {name} is not set; set it, or give a `default`")),
            (_, Some(path)) => std::fs::read_to_string(dir.join(path))
                .map(|text| text.trim_end_matches(['\r', '\n']).to_owned())
                .map_err(|error| format!("cannot read {path}: {error}; create it, or give a `default`")),
            _ => Err("it has no value; give `default`, `env` or `file`".into()),
        };
        let value = found.map(Value::Text).or_else(|error| self.default.clone().ok_or(error))?;
        // Text from outside takes the type of its default, so that both behave alike.
        let implied = match self.default {
            Some(Value::Int(_)) => "int".parse().ok(),
            Some(Value::Decimal(_)) => "decimal".parse().ok(),
            Some(Value::Bool(_)) => "bool".parse().ok(),
            _ => None,
        };
        match self.declared.or(implied) {
            Some(declared) => declared.coerce(&value, Coercion::Lenient).map_err(|problem| format!("it {problem}")),
            None => Ok(value),
        }
    }
}

impl<'de> Deserialize<'de> for Setting {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_node(&Node::deserialize(deserializer)?).map_err(refuse)
    }
}

impl Setting {
    pub(super) fn from_node(node: &Node) -> Result<Self, String> {
        let text = |key| node.get(key).and_then(Node::text).map(String::from);
        let is_typed = node.get("type").is_some() && node.get("default").is_some();
        if !is_typed && node.get("env").is_none() && node.get("file").is_none() {
            return Ok(Self { place: Some(node.span), ..Self::of_value(node.to_value()) });
        }
        if let Some((key, _)) = node.entries().into_iter().flatten().find(|(key, _)| !KEYS.contains(&&**key)) {
            return Err(format!("unknown key `{key}`; {}", suggest(key, KEYS)));
        }
        Ok(Self {
            env: text("env"),
            file: text("file"),
            secret: node.get("secret").map(|flag| flag.to_value() != Value::Bool(false)),
            place: node.get("default").map(|default| default.span),
            default: node.get("default").map(Node::to_value),
            declared: text("type").map(|name| name.parse()).transpose()?,
        })
    }
}
