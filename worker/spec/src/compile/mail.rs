//! Checks `email` steps.

use super::Compiler;
use super::block::Context;
use super::connections::Purpose;
use crate::config::{Attachment, Email};
use crate::yaml::Name;
use crate::{Access, Span, Template};

impl Compiler<'_> {
    pub(super) fn check_email(&mut self, email: &mut Email, span: Span, context: &Context, access: &mut Access) {
        self.check_connection(&mut email.connection, Purpose::Mail, span, access);
        self.body_from_file(&mut email.text, &email.text_file, "text");
        self.body_from_file(&mut email.html, &email.html_file, "html");
        if email.to.is_none() && email.cc.is_none() && email.bcc.is_none() {
            self.error(span, "this mail has no recipient; add `to`");
        }
        if email.subject.is_none() && !context.in_handler {
            self.error(span, "this mail has no subject; add `subject`, as only a handler has a default notice");
        }
        if email.status_column.is_some() && email.status_column == email.details_column {
            self.error(span, "`status_column` and `details_column` are the same; rename one");
        }
        for file in &email.attach {
            self.check_attachment(file, email.each.is_some(), span, context);
        }
    }

    pub(super) fn identify_email(&mut self, email: &mut Email, id: &str, context: &Context) {
        if email.once_per.is_some() && !context.in_handler {
            let count = self.once_per_mails.entry((context.workflow.into(), id.into())).or_default();
            *count += 1;
            email.identity = format!("{id}#{count}");
        }
    }

    fn body_from_file(&mut self, body: &mut Option<Template>, file: &Option<Name>, key: &str) {
        let Some(path) = file else { return };
        if body.is_some() {
            return self.error(path.span, format!("the body is given twice; keep `{key}` or `{key}_file`"));
        }
        let Some((text, whole)) = self.read_file(path) else { return };
        *body = Template::of_text(&text, whole).map_err(|error| self.error(path.span, error)).ok();
    }

    fn check_attachment(&mut self, file: &Attachment, is_per_row: bool, span: Span, context: &Context) {
        let sources = [file.from.is_some(), file.column.is_some(), file.content.is_some(), file.path.is_some()];
        if let Some(bare) = &file.bare {
            let remedy = format!("write `{{ name: {bare} }}` for the rows, or `{{ path: {bare} }}` for a file");
            self.error(bare.span, format!("a bare attachment could mean two things; {remedy}"));
        } else if sources.into_iter().filter(|given| *given).count() > 1 {
            self.error(span, "an attachment has one source; keep `from`, `column`, `content` or `path`");
        } else if file.name.is_none() && file.path.is_none() {
            self.error(span, "this attachment has no file name; add `name`");
        } else if let (Some(name), [_, false, false, false]) = (&file.name, sources) {
            self.check_format(name, file.format);
        }
        if let Some(from) = file.from.as_ref().filter(|_| !file.all_rows)
            && (is_per_row || context.table(from).is_ok_and(|table| context.is_outside_loop(table)))
        {
            let remedy = "remove `from` to attach each recipient's own rows, or add `all_rows: true`";
            self.error(from.span, format!("this gives every recipient all of `{from}`; {remedy}"));
        }
    }
}
