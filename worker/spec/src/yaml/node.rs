//! A YAML value that knows where it was written.

use std::ops::Deref;
use std::sync::Arc;

use eddy_events::{Record, Value};
use serde::{Deserialize, Deserializer};

use crate::Span;

#[derive(Clone, Debug)]
pub struct Node {
    pub span: Span,
    pub shape: Arc<Shape>,
}

#[derive(Debug)]
pub enum Shape {
    /// `plain` is false for quoted text, which is never a number or null.
    Scalar {
        text: String,
        plain: bool,
    },
    List(Vec<Node>),
    Map(Vec<(Name, Node)>),
}

/// A name as it was written, so that a wrong one can be pointed at.
#[derive(Clone, Debug)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

impl Node {
    pub fn new(span: Span, shape: Shape) -> Self {
        Self { span, shape: Arc::new(shape) }
    }

    pub fn is_null(&self) -> bool {
        matches!(&*self.shape, Shape::Scalar { text, plain: true }
            if matches!(text.as_str(), "" | "~" | "null" | "Null" | "NULL"))
    }

    pub fn text(&self) -> Option<&str> {
        match &*self.shape {
            Shape::Scalar { text, .. } if !self.is_null() => Some(text),
            _ => None,
        }
    }

    pub fn entries(&self) -> Option<&[(Name, Node)]> {
        match &*self.shape {
            Shape::Map(entries) => Some(entries),
            _ => self.is_null().then_some(&[]),
        }
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entries()?.iter().find(|(name, _)| name.text == key).map(|(_, node)| node)
    }

    /// This map, with the entries of `defaults` that it lacks.
    pub fn with_defaults(&self, defaults: Option<&Node>) -> Node {
        let (Some(own), Some(defaults)) = (self.entries(), defaults.and_then(Node::entries)) else {
            return self.clone();
        };
        let lacking = defaults.iter().filter(|(name, _)| self.get(name).is_none());
        Node::new(self.span, Shape::Map(own.iter().chain(lacking).cloned().collect()))
    }

    /// The node as data. `007` stays text and `10.10` keeps its digits.
    pub fn to_value(&self) -> Value {
        match &*self.shape {
            _ if self.is_null() => Value::Null,
            Shape::Scalar { text, plain: false } => text.as_str().into(),
            Shape::Scalar { text, .. } => match text.as_str() {
                "true" | "True" | "TRUE" => Value::Bool(true),
                "false" | "False" | "FALSE" => Value::Bool(false),
                _ => Value::plain_number(text).unwrap_or_else(|| text.as_str().into()),
            },
            Shape::List(items) => Value::List(items.iter().map(Node::to_value).collect()),
            Shape::Map(entries) => {
                let fields = entries.iter().map(|(key, node)| (key.text.clone(), node.to_value()));
                fields.collect::<Record>().into()
            }
        }
    }

    pub fn describe(&self) -> String {
        match &*self.shape {
            _ if self.is_null() => "nothing".into(),
            Shape::Scalar { .. } => self.to_value().describe(),
            Shape::List(_) => "a list".into(),
            Shape::Map(_) => "a map".into(),
        }
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

impl AsRef<str> for Name {
    fn as_ref(&self) -> &str {
        &self.text
    }
}

impl std::fmt::Display for Name {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.text.fmt(f)
    }
}

impl PartialEq for Name {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Eq for Name {}

impl std::hash::Hash for Name {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.text.as_str().hash(state);
    }
}

impl std::borrow::Borrow<str> for Name {
    fn borrow(&self) -> &str {
        &self.text
    }
}

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let node = Node::deserialize(deserializer)?;
        match node.text() {
            Some(text) => Ok(Self { text: text.into(), span: node.span }),
            None => Err(super::refuse(format!("expected a name, found {}", node.describe()))),
        }
    }
}
