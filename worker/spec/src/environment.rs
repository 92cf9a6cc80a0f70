//! The environment variables that a project reads, so that one process can tell whether another would read the same.

use std::collections::BTreeMap;

use sha2::{Digest, Sha256};

use crate::yaml::{Node, Shape};

/// By name, a digest of each variable's value, or nothing where it is not set.
pub type Digests = BTreeMap<String, Option<String>>;

/// By name, whether a default stands in for it anywhere.
#[derive(Debug, Default)]
pub struct Environment(BTreeMap<String, bool>);

impl Environment {
    pub(crate) fn add(&mut self, name: &str, has_default: bool) {
        *self.0.entry(name.into()).or_default() |= has_default;
    }

    /// Each `{ env: NAME }`, at any depth.
    pub(crate) fn add_named_in(&mut self, node: &Node) {
        if let Some(name) = node.get("env").and_then(Node::text) {
            self.add(name, node.get("default").is_some());
        }
        match &*node.shape {
            Shape::Scalar { .. } => {}
            Shape::List(items) => items.iter().for_each(|item| self.add_named_in(item)),
            Shape::Map(entries) => entries.iter().for_each(|(_, value)| self.add_named_in(value)),
        }
    }

    pub fn digests(&self) -> Digests {
        self.0.keys().map(|name| (name.clone(), digest(name))).collect()
    }

    /// Those to which this process gives another value. One that has none here is left to the other process.
    pub fn unlike<'a>(&self, other: &'a Digests) -> Vec<&'a str> {
        let is_unlike = |name: &str, theirs: &Option<String>| {
            let ours = digest(name);
            ours != *theirs && self.0.get(name).is_some_and(|has_default| *has_default || ours.is_some())
        };
        other.iter().filter(|(name, theirs)| is_unlike(name, theirs)).map(|(name, _)| name.as_str()).collect()
    }
}

fn digest(name: &str) -> Option<String> {
    Some(format!("{:x}", Sha256::digest(std::env::var(name).ok()?)))
}
