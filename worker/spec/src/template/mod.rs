//! Jinja templates in which a value always stays data.

mod bridge;
mod escape;
mod filters;
mod html_table;
mod operators;
mod program;
mod sql;
mod statements;

use std::sync::Arc;

use eddy_events::{Record, Value};
use serde::{Deserialize, Deserializer};

pub use bridge::{Bound, Rows, find_column};
use escape::Target;
pub use escape::path_segment;
use program::Program;
pub use program::{Reference, Scope};
pub use sql::{BoundSql, Sql};
pub use statements::{Dialect, Statement, Use};

use crate::Span;
use crate::yaml::{Node, Shape, refuse};

/// A field that may hold templates, at any depth of its lists and maps.
#[derive(Clone, Debug)]
pub struct Template {
    pub span: Span,
    form: Form,
}

#[derive(Clone, Debug)]
enum Form {
    Constant(Value),
    /// Exactly one `{{ }}`, which keeps its value's type.
    Expression(Arc<Program>),
    Text(Arc<Program>),
    List(Vec<Template>),
    Map(Vec<(String, Template)>),
}

impl Template {
    pub(crate) fn from_node(node: &Node) -> Result<Self, String> {
        let form = match &*node.shape {
            Shape::Scalar { text, .. } if text.contains("{{") || text.contains("{%") => {
                match sole_expression(text).map(Program::expression) {
                    Some(Ok(program)) => Form::Expression(program.into()),
                    _ => Form::Text(Program::text(text)?.into()),
                }
            }
            Shape::Scalar { .. } => Form::Constant(node.to_value()),
            Shape::List(items) => Form::List(items.iter().map(Self::from_node).collect::<Result<_, _>>()?),
            Shape::Map(entries) => {
                let fields = entries.iter().map(|(key, node)| Ok((key.text.clone(), Self::from_node(node)?)));
                Form::Map(fields.collect::<Result<_, String>>()?)
            }
        };
        Ok(Self { span: node.span, form })
    }

    pub fn of_text(text: &str, span: Span) -> Result<Self, String> {
        Self::from_node(&Node::new(span, Shape::Scalar { text: text.into(), plain: false }))
    }

    pub fn constant(&self) -> Option<&Value> {
        match &self.form {
            Form::Constant(value) => Some(value),
            _ => None,
        }
    }

    /// The expression, where it is exactly one `{{ }}`.
    pub(crate) fn sole_expression(&self) -> Option<&str> {
        if let Form::Expression(program) = &self.form { Some(program.source().trim()) } else { None }
    }

    /// The names that it reads.
    pub fn references(&self) -> Vec<&Reference> {
        match &self.form {
            Form::Constant(_) => Vec::new(),
            Form::Expression(program) | Form::Text(program) => program.references.iter().collect(),
            Form::List(items) => items.iter().flat_map(Self::references).collect(),
            Form::Map(fields) => fields.iter().flat_map(|(_, field)| field.references()).collect(),
        }
    }

    pub fn value(&self, scope: &dyn Scope) -> Result<Value, String> {
        Ok(match &self.form {
            Form::Constant(value) => value.clone(),
            Form::Expression(program) => program.evaluate(scope)?,
            Form::Text(program) => program.render(scope, Target::Text)?.0.into(),
            Form::List(items) => Value::List(items.iter().map(|item| item.value(scope)).collect::<Result<_, _>>()?),
            Form::Map(fields) => {
                let fields = fields.iter().map(|(key, field)| Ok((key.clone(), field.value(scope)?)));
                fields.collect::<Result<Record, String>>()?.into()
            }
        })
    }

    pub fn text(&self, scope: &dyn Scope) -> Result<String, String> {
        Ok(self.value(scope)?.to_string())
    }

    /// Renders HTML, in which each value is escaped unless it is marked `safe`.
    pub fn html(&self, scope: &dyn Scope) -> Result<String, String> {
        match &self.form {
            Form::Constant(value) => Ok(value.to_string()),
            Form::Text(program) => Ok(program.render(scope, Target::Html)?.0),
            Form::Expression(program) => program.evaluate_as_html(scope),
            _ => Ok(escape::in_html(&self.text(scope)?)),
        }
    }

    /// Renders an address, in which each value is percent-encoded unless it is marked `safe`.
    pub fn url(&self, scope: &dyn Scope) -> Result<String, String> {
        match &self.form {
            Form::Constant(value) => Ok(value.to_string()),
            Form::Text(program) => Ok(program.render(scope, Target::Url)?.0),
            Form::Expression(program) => program.evaluate_as_url(scope),
            _ => Err("an address is text; write it like https://example.com/orders".into()),
        }
    }

    /// Renders a file path, in which each value but a `path` is part of one segment.
    pub fn path(&self, scope: &dyn Scope) -> Result<String, String> {
        match &self.form {
            Form::Constant(value) => Ok(value.to_string()),
            Form::Text(program) => Ok(program.render(scope, Target::Path)?.0),
            _ => Ok(escape::in_path(&self.value(scope)?)),
        }
    }
}

fn sole_expression(text: &str) -> Option<&str> {
    let inner = text.trim_end_matches('\n').strip_prefix("{{")?.strip_suffix("}}")?;
    // `{{- x }}` trims white space; it does not negate.
    (!inner.starts_with(['-', '+'])).then_some(inner)
}

impl<'de> Deserialize<'de> for Template {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_node(&Node::deserialize(deserializer)?).map_err(refuse)
    }
}

/// A bare expression, as `if` and `key` take.
#[derive(Clone, Debug)]
pub struct Expression {
    pub span: Span,
    program: Arc<Program>,
}

impl Expression {
    pub fn source(&self) -> &str {
        self.program.source().trim()
    }

    pub fn references(&self) -> Vec<&Reference> {
        self.program.references.iter().collect()
    }

    pub fn value(&self, scope: &dyn Scope) -> Result<Value, String> {
        self.program.evaluate(scope)
    }

    pub fn holds(&self, scope: &dyn Scope) -> Result<bool, String> {
        self.program.holds(scope)
    }
}

impl<'de> Deserialize<'de> for Expression {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let node = Node::deserialize(deserializer)?;
        let expected = || refuse(format!("found {}; write an expression such as `params.n > 1`", node.describe()));
        let text = node.text().ok_or_else(expected)?;
        let program = Program::expression(sole_expression(text).unwrap_or(text)).map_err(refuse)?;
        Ok(Self { span: node.span, program: program.into() })
    }
}

#[cfg(test)]
mod tests;
