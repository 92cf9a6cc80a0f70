//! Problems in definitions, with their place and remedy.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Sources;

/// Bytes of one of a project's `Sources`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub file: u32,
    pub start: usize,
    pub end: usize,
}

impl Span {
    /// As `file`: the rulesets that come with Eddy, which are in none of a project's files.
    pub const BUNDLED: u32 = u32::MAX;

    pub fn new(file: u32, bytes: Range<usize>) -> Self {
        Self { file, start: bytes.start, end: bytes.end }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Problem {
    span: Span,
    severity: Severity,
    message: String,
    help: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Error,
    Warning,
}

impl Problem {
    /// `text` is `what is wrong; the remedy`, like every error in Eddy.
    pub fn error(span: Span, text: impl Into<String>) -> Self {
        let text = text.into();
        match text.rsplit_once("; ") {
            Some((message, help)) => {
                Self { span, severity: Severity::Error, message: message.into(), help: Some(help.into()) }
            }
            None => Self { span, severity: Severity::Error, message: text, help: None },
        }
    }

    pub fn warning(span: Span, text: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(span, text) }
    }

    pub(crate) fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    pub(crate) fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}

/// A problem with its place worked out.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Diagnostic {
    pub severity: Severity,
    pub file: String,
    pub line: usize,
    pub column: usize,
    pub message: String,
    pub help: Option<String>,
    /// The whole report, with the line quoted.
    pub rendered: String,
}

/// Everything that is wrong with a project, in the order of its files.
#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
pub struct Diagnostics(pub Vec<Diagnostic>);

impl Diagnostics {
    pub fn new(mut problems: Vec<Problem>, sources: &Sources) -> Self {
        problems.sort();
        problems.dedup();
        Self(problems.into_iter().map(|problem| place(problem, sources)).collect())
    }
}

fn place(problem: Problem, sources: &Sources) -> Diagnostic {
    let Problem { span, severity, message, help } = problem;
    let (file, source) = sources.file(span.file);
    let (line, column) = sources.line_and_column(span);
    let start = span.start.min(source.len());
    let line_start = source[..start].rfind('\n').map_or(0, |at| at + 1);
    let text = source[line_start..].lines().next().unwrap_or_default();
    let marked = (start - line_start).min(text.len())..(span.end.max(start) - line_start).min(text.len());
    let mut report = if severity == Severity::Error { Level::ERROR } else { Level::WARNING }
        .primary_title(&message)
        .element(Snippet::source(text).line_start(line).path(file).annotation(AnnotationKind::Primary.span(marked)));
    if let Some(help) = &help {
        report = report.element(Level::HELP.message(help));
    }
    let rendered = Renderer::plain().render(&[report]).to_string();
    Diagnostic { severity, file: file.into(), line, column, message, help, rendered }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let reports: Vec<&str> = self.0.iter().map(|problem| problem.rendered.as_str()).collect();
        f.write_str(&reports.join("\n\n"))
    }
}
