//! The `email` step.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Format;
use super::action::Traits;
use super::steps::Each;
use crate::{Name, Template};

/// Sends a mail for the table, or one for each row.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Email {
    /// An address list, or a list of addresses.
    pub to: Option<Template>,
    /// Further recipients, written as `to` is.
    pub cc: Option<Template>,
    /// Recipients that the others do not see.
    pub bcc: Option<Template>,
    /// Where replies go.
    pub reply_to: Option<Template>,
    /// An `smtp` connection. It may be left out where there is only one.
    pub connection: Option<Name>,
    /// Sends one mail for each row.
    pub each: Option<Each>,
    /// Whether all get one mail, or each their own.
    #[serde(default)]
    pub recipients: Recipients,
    /// Required, except in a handler.
    pub subject: Option<Template>,
    /// The body as plain text.
    pub text: Option<Template>,
    /// The body as HTML, in which values are escaped.
    #[schemars(extend("format" = "html"))]
    pub html: Option<Template>,
    /// A file that holds `text`.
    pub text_file: Option<Name>,
    /// A file that holds `html`.
    pub html_file: Option<Name>,
    /// Tables, cells, text or files.
    #[serde(default)]
    pub attach: Vec<Attachment>,
    /// Adds a column with SENT, FAIL or UNKNOWN.
    pub status_column: Option<String>,
    /// Adds a column with each recipient's result.
    pub details_column: Option<String>,
    /// A recipient gets one mail from this step for each value, across runs.
    pub once_per: Option<Template>,
    /// Names the step in the records of `once_per`, whatever steps are added around it.
    #[serde(skip)]
    pub identity: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Recipients {
    /// One mail, which one refusal stops for all.
    #[default]
    Together,
    Separately,
}

/// With no source, the mail's own rows.
#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(extend("x-long" = true))]
pub struct Attachment {
    /// Takes the short form, so that the compiler can refuse it.
    #[serde(rename = "_")]
    #[schemars(skip)]
    pub(crate) bare: Option<Name>,
    /// Its file name, whose extension gives the format.
    pub name: Option<Template>,
    /// By default, the extension's.
    pub format: Option<Format>,
    /// Another step's table.
    pub from: Option<Name>,
    /// A text or binary cell.
    pub column: Option<Name>,
    /// Its text.
    pub content: Option<Template>,
    /// A file.
    pub path: Option<Template>,
    /// Allows a table with other recipients' rows.
    #[serde(default)]
    pub all_rows: bool,
}

impl Attachment {
    pub(crate) fn reads_input(&self) -> bool {
        self.from.is_none() && self.content.is_none() && self.path.is_none()
    }
}

impl Email {
    pub fn adds_columns(&self) -> bool {
        self.status_column.is_some() || self.details_column.is_some()
    }

    pub(crate) fn traits(&self) -> Traits<'_> {
        let own =
            [&self.to, &self.cc, &self.bcc, &self.reply_to, &self.subject, &self.text, &self.html, &self.once_per];
        let attached = self.attach.iter().flat_map(|file| [&file.name, &file.content, &file.path]);
        Traits {
            reads_input: self.each.is_some() || self.adds_columns() || self.attach.iter().any(Attachment::reads_input),
            per_row: self.each.is_some(),
            templates: own.into_iter().chain(attached).flatten().collect(),
            tables: self.attach.iter().flat_map(|file| &file.from).collect(),
            ..Traits::default()
        }
    }
}
