//! Fills in one mail from its step's templates.

use eddy_events::Value;
use eddy_spec::config::{Attachment, Email, Format};
use eddy_spec::{Scope, Template};
use eddy_tables::sql::Tables;
use eddy_tables::{Table, WriteOptions};
use lettre::message::Mailbox;

use super::notice::notice;
use crate::context::Context;
use crate::mail::letter::{self, Letter};

type Result<T> = std::result::Result<T, String>;

/// The letter with its addresses alone, which tell whether the rest is needed.
pub fn address(step: &Email, scope: &dyn Scope) -> Result<Letter> {
    let field = |key: &str, template: &Option<Template>| {
        let value = template.as_ref().map(|template| template.value(scope)).transpose()?.unwrap_or_default();
        mailboxes(&value).map_err(|error| format!("`{key}`: {error}"))
    };
    let letter = Letter {
        to: field("to", &step.to)?,
        cc: field("cc", &step.cc)?,
        bcc: field("bcc", &step.bcc)?,
        reply_to: field("reply_to", &step.reply_to)?,
        ..Letter::default()
    };
    if letter.recipients().is_empty() {
        return Err("the mail has no recipient, as its address is empty; fill it in, or filter such rows out".into());
    }
    Ok(letter)
}

fn mailboxes(value: &Value) -> Result<Vec<Mailbox>> {
    match value {
        Value::List(items) => Ok(items.iter().map(mailboxes).collect::<Result<Vec<_>>>()?.concat()),
        other => letter::addresses(&other.to_string()),
    }
}

pub struct Composer<'a> {
    pub step: &'a Email,
    pub context: &'a Context<'a>,
    pub scope: &'a dyn Scope,
    pub row: usize,
    pub max_bytes: usize,
}

impl Composer<'_> {
    pub fn fill(&self, letter: &mut Letter) -> Result<()> {
        let (step, scope) = (self.step, self.scope);
        letter.text = step.text.as_ref().map(|text| text.text(scope)).transpose()?;
        letter.html = step.html.as_ref().map(|html| html.html(scope)).transpose()?;
        if let Some(handled) = self.context.setting.handled {
            let notice = notice(handled, self.context.run);
            letter.subject = notice.subject;
            if letter.text.is_none() && letter.html.is_none() {
                (letter.text, letter.html) = (notice.text, notice.html);
            }
        }
        if let Some(subject) = &step.subject {
            letter.subject = subject.text(scope)?;
        }
        for file in &step.attach {
            let path = file.path.as_ref().map(|path| path.path(scope)).transpose()?;
            let own_name = path.as_deref().and_then(|path| path.rsplit('/').next()).unwrap_or_default();
            let name = file.name.as_ref().map_or(Ok(own_name.into()), |name| name.text(scope))?;
            let bytes = path.map_or_else(|| self.content(file, &name), |path| self.file(&path));
            letter.attachments.push((
                name.clone(),
                letter::attachment(&name, bytes.map_err(|error| format!("attachment {name}: {error}"))?),
            ));
        }
        Ok(())
    }

    fn file(&self, path: &str) -> Result<Vec<u8>> {
        let real = self.context.run.sandbox().to_read(path)?;
        let unreadable = |error| format!("cannot read {path}: {error}; paths start at the project's folder");
        if std::fs::metadata(&real).map_err(unreadable)?.len() > self.max_bytes as u64 {
            return Err(format!(
                "{path} is larger than `max_bytes`, {}; attach less, or raise the limit",
                self.max_bytes
            ));
        }
        std::fs::read(real).map_err(unreadable)
    }

    fn content(&self, file: &Attachment, name: &str) -> Result<Vec<u8>> {
        let format = file.format.map_or_else(|| Format::of(name), Ok);
        if let Some(content) = &file.content {
            let is_html = format == Ok(Format::Html);
            return Ok(if is_html { content.html(self.scope)? } else { content.text(self.scope)? }.into());
        }
        let table = file.from.as_ref().map_or_else(|| self.own_rows(), |from| self.context.table(from))?;
        if let Some(column) = &file.column {
            if table.height() != 1 {
                return Err(format!(
                    "`column` takes one cell, and this mail has {} rows; add `each: row`",
                    table.height()
                ));
            }
            return match table.column(column)?.value(0) {
                Value::Null => Err(format!("`{column}` is empty; fill it in, or filter such rows out")),
                Value::Binary(bytes) => Ok(bytes.to_vec()),
                other => Ok(other.to_string().into()),
            };
        }
        let (mut bytes, options) =
            (Vec::new(), WriteOptions { gzip: Format::is_packed(name), ..WriteOptions::default() });
        eddy_tables::write(&[("Sheet1", table)], format?, options, &mut bytes)?;
        Ok(bytes)
    }

    fn own_rows(&self) -> Result<Table> {
        let input = self.context.table("input")?;
        Ok(if self.step.each.is_some() { input.slice(self.row..self.row + 1) } else { input })
    }
}
