//! The `email` step.

use serde::Deserialize;

use super::Format;
use super::action::Traits;
use super::steps::Each;
use crate::{Name, Template};

#[derive(Debug, Deserialize)]
pub struct Email {
    pub to: Option<Template>,
    pub cc: Option<Template>,
    pub bcc: Option<Template>,
    pub reply_to: Option<Template>,
    /// The compiler fills it in where there is only one.
    pub connection: Option<Name>,
    pub each: Option<Each>,
    #[serde(default)]
    pub recipients: Recipients,
    pub subject: Option<Template>,
    /// The compiler fills these two in from their files.
    pub text: Option<Template>,
    pub html: Option<Template>,
    pub text_file: Option<Name>,
    pub html_file: Option<Name>,
    #[serde(default)]
    pub attach: Vec<Attachment>,
    pub status_column: Option<String>,
    pub details_column: Option<String>,
    /// A recipient gets one mail from this step for each value, across runs.
    pub once_per: Option<Template>,
    /// Names the step in the records of `once_per`, whatever steps are added around it.
    #[serde(skip)]
    pub identity: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Recipients {
    /// One mail, which one refusal stops for all.
    #[default]
    Together,
    Separately,
}

/// With no source, the mail's own rows.
#[derive(Debug, Deserialize)]
pub struct Attachment {
    /// Takes the short form, so that the compiler can refuse it.
    #[serde(rename = "_")]
    pub(crate) bare: Option<Name>,
    pub name: Option<Template>,
    pub format: Option<Format>,
    pub from: Option<Name>,
    pub column: Option<Name>,
    pub content: Option<Template>,
    pub path: Option<Template>,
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
