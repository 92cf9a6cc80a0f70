//! SQL in which `{{ x }}` is a bound value and never part of the text.

use std::sync::Arc;

use eddy_events::Value;
use serde::{Deserialize, Deserializer};

use super::{Program, Reference, Scope, Target};
use crate::Span;
use crate::yaml::{Node, refuse};

#[derive(Clone, Debug)]
pub struct Sql {
    pub span: Span,
    /// Without comments, and with `'{{ x }}'` unquoted.
    source: String,
    program: Option<Arc<Program>>,
}

/// SQL with placeholders `$1`, `$2`, … and their values.
#[derive(Clone, Debug, Default)]
pub struct BoundSql {
    pub text: String,
    pub values: Vec<Value>,
}

impl Sql {
    pub(crate) fn new(source: &str, span: Span) -> Result<Self, String> {
        let source = prepare(source)?;
        let templated = source.contains("{{") || source.contains("{%");
        let program = templated.then(|| Program::text(&source)).transpose()?.map(Arc::new);
        Ok(Self { span, source, program })
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    pub fn references(&self) -> Vec<&Reference> {
        self.program.iter().flat_map(|program| &program.references).collect()
    }

    pub fn bind(&self, scope: &dyn Scope) -> Result<BoundSql, String> {
        let (text, values) = match &self.program {
            Some(program) => program.render(scope, Target::Sql)?,
            None => (self.source.clone(), Vec::new()),
        };
        Ok(BoundSql { text, values })
    }

    /// The text with a stand-in for each value, where its shape does not depend on the values.
    pub fn skeleton(&self) -> Option<String> {
        if self.source.contains("{%") {
            return None;
        }
        let (mut skeleton, mut rest) = (String::new(), self.source.as_str());
        while let Some((before, tag)) = rest.split_once("{{") {
            let (expression, after) = tag.split_once("}}")?;
            skeleton += before;
            skeleton += if expression.contains("identifier") { "\"name\"" } else { "($1)" };
            rest = after;
        }
        Some(skeleton + rest)
    }
}

/// Drops comments and unquotes `'{{ x }}'`, so that no value lands where SQL would not bind it.
fn prepare(source: &str) -> Result<String, String> {
    let (mut prepared, mut rest) = (String::new(), source);
    let through =
        |text: &str, from: usize, end: &str| text[from..].find(end).map_or(text.len(), |at| from + at + end.len());
    while let Some(first) = rest.chars().next() {
        let (length, replacement) = if rest.starts_with("{{") {
            (through(rest, 2, "}}"), None)
        } else if let Some(tag) = rest.strip_prefix("{%") {
            if tag.trim_start_matches(['-', '+', ' ']).starts_with("autoescape") {
                return Err("`autoescape` would put values into the SQL text; remove it".into());
            }
            (through(rest, 2, "%}"), None)
        } else if rest.starts_with("--") {
            (rest.find('\n').unwrap_or(rest.len()), Some(String::new()))
        } else if rest.starts_with("/*") {
            let length = through(rest, 2, "*/");
            (length, Some(rest[..length].chars().map(|c| if c == '\n' { c } else { ' ' }).collect()))
        } else if let Some((expression, length)) = quoted_value(rest) {
            (length, Some(format!("{{{{ ({expression}) | string_or_null }}}}")))
        } else if first == '\'' || first == '"' {
            let mut length = through(rest, 1, &rest[..1]);
            while rest[length..].starts_with(first) {
                length = through(rest, length + 1, &rest[..1]);
            }
            if rest[..length].contains("{{") {
                return Err(match first {
                    '"' => "a template inside a quoted name; write `{{ x | identifier }}` without the quotes",
                    _ => {
                        "a template inside a longer text cannot be bound; join the parts, as in `'%' || {{ x }} || '%'`"
                    }
                }
                .into());
            }
            (length, None)
        } else {
            (first.len_utf8(), None)
        };
        prepared += replacement.as_deref().unwrap_or(&rest[..length]);
        rest = &rest[length..];
    }
    Ok(prepared)
}

/// The expression in a leading `'{{ x }}'`, and the literal's length.
fn quoted_value(text: &str) -> Option<(&str, usize)> {
    let (expression, after) = text.strip_prefix("'{{")?.split_once("}}")?;
    let after = after.strip_prefix('\'').filter(|after| !after.starts_with('\''))?;
    Some((expression, text.len() - after.len()))
}

impl<'de> Deserialize<'de> for Sql {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let node = Node::deserialize(deserializer)?;
        let text = if node.is_null() { Some("NULL") } else { node.text() };
        let text = text.ok_or_else(|| refuse(format!("found {}; write SQL", node.describe())))?;
        Self::new(text, node.span).map_err(refuse)
    }
}
