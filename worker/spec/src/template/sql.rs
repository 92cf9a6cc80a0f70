//! SQL in which `{{ x }}` is a bound value and never part of the text.

use std::sync::Arc;

use eddy_events::Value;
use serde::{Deserialize, Deserializer};

use super::statements::{Dialect, Piece, piece, through};
use super::{Program, Reference, Scope, Target};
use crate::Span;
use crate::yaml::{Node, refuse};

const RAW: &str = "`{% raw %}` and `{% endraw %}`";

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
    /// An error comes with its offset in `source`.
    pub fn new(source: &str, span: Span, dialect: Dialect) -> Result<Self, (usize, String)> {
        let Prepared { source, template, values } = prepare(source, dialect)?;
        let located = |whole: String| {
            let alone = values.iter().find_map(|(at, tag)| Some((*at, Program::text(tag).err()?)));
            alone.map_or((0, whole), |(at, error)| {
                (at, format!("{error}; if the braces are SQL and no template, put {RAW} around them"))
            })
        };
        let program = template.as_deref().map(Program::text).transpose().map_err(located)?.map(Arc::new);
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

struct Prepared {
    source: String,
    /// If it is one.
    template: Option<String>,
    /// Each `{{ x }}`, and its offset.
    values: Vec<(usize, String)>,
}

/// Drops comments and unquotes `'{{ x }}'`, so that no value lands where SQL would not bind it.
fn prepare(source: &str, dialect: Dialect) -> Result<Prepared, (usize, String)> {
    let (mut prepared, mut template, mut has_tags, mut rest) = (String::new(), String::new(), false, source);
    let mut values = Vec::new();
    while !rest.is_empty() {
        let at = source.len() - rest.len();
        let (length, replacement) = if rest.starts_with("{{") {
            (through(rest, 2, "}}"), None)
        } else if let Some(tag) = rest.strip_prefix("{%") {
            let tag = tag.trim_start_matches(['-', '+', ' ']);
            if tag.starts_with("autoescape") {
                return Err((at, "`autoescape` would put values into the SQL text; remove it".into()));
            }
            let last_tag = if tag.starts_with("raw") { through(rest, 2, "endraw") } else { 2 };
            (through(rest, last_tag, "%}"), None)
        } else if let Some((expression, length)) = quoted_value(rest) {
            (length, Some(format!("{{{{ ({expression}) | string_or_null }}}}")))
        } else {
            match piece(rest, dialect) {
                (Piece::Comment, length) if !rest.starts_with("/*") => (length, Some(String::new())),
                (Piece::Comment, length) => (length, Some(rest[..length].replace(|c| c != '\n', " "))),
                (Piece::Quoted, length) if rest[..length].contains("{{") => {
                    return Err((
                        at,
                        match rest.starts_with(['"', '`']) {
                            true => "a template inside a quoted name; write `{{ x | identifier }}` without the quotes",
                            false => {
                                "a template inside a longer text cannot be bound; join the parts, as in `'%' || {{ x \
                                 }} || '%'`"
                            }
                        }
                        .into(),
                    ));
                }
                (_, length) => (length, None),
            }
        };
        let text = replacement.as_deref().unwrap_or(&rest[..length]);
        let is_tag = text.starts_with("{{") || text.starts_with("{%");
        match !is_tag && (text.contains("{%") || text.contains("{#")) {
            true => template += &format!("{{% raw %}}{text}{{% endraw %}}"),
            false => template += text,
        }
        values.extend(text.starts_with("{{").then(|| (at, text.to_owned())));
        prepared += text;
        (has_tags, rest) = (has_tags || is_tag, &rest[length..]);
    }
    Ok(Prepared { source: prepared, template: has_tags.then_some(template), values })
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
        Self::new(text, node.span, Dialect::Standard).map_err(|error| refuse(error.1))
    }
}
