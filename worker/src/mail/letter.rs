//! A mail's content, and its bytes as they are sent.

use lettre::address::Envelope;
use lettre::message::header::{self, ContentTransferEncoding, ContentType, HeaderName, HeaderValue};
use lettre::message::{Attachment, Body, Mailbox, Mailboxes, Message, MultiPart, SinglePart};

use super::Account;

const TEXT_WIDTH: usize = 100;

#[derive(Default)]
pub struct Letter {
    pub to: Vec<Mailbox>,
    pub cc: Vec<Mailbox>,
    pub bcc: Vec<Mailbox>,
    pub reply_to: Vec<Mailbox>,
    pub subject: String,
    pub text: Option<String>,
    pub html: Option<String>,
    /// Each with its name.
    pub attachments: Vec<(String, SinglePart)>,
}

/// A line break or another control character never reaches a header.
fn one_line(text: &str) -> String {
    text.split(char::is_control).filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
}

/// An address list, parted by commas or, as Outlook writes it, by semicolons.
pub fn addresses(text: &str) -> Result<Vec<Mailbox>, String> {
    let list = text.trim_matches(|c: char| c.is_whitespace() || ",;".contains(c));
    if list.is_empty() {
        return Ok(Vec::new());
    }
    let parsed = list.parse::<Mailboxes>().or_else(|_| list.replace(';', ",").parse()).ok();
    let mailboxes =
        parsed.filter(|_| !list.contains(char::is_control)).map(|mailboxes| mailboxes.into_iter().collect());
    mailboxes.ok_or_else(|| {
        format!("{text:?} is not an address; write it like `Ada <ada@example.com>`, with commas between several")
    })
}

/// In base64, which alone keeps every byte.
pub fn attachment(name: &str, bytes: Vec<u8>) -> SinglePart {
    let guess = mime_guess::from_path(name).first_or_octet_stream();
    let is_text = guess.type_() == "text" && std::str::from_utf8(&bytes).is_ok();
    let kind = format!("{guess}{}", if is_text { "; charset=utf-8" } else { "" });
    let body = Body::new_with_encoding(bytes, ContentTransferEncoding::Base64).expect("base64 holds any bytes");
    Attachment::new(one_line(name).replace(['/', '\\'], "_"))
        .body(body, ContentType::parse(&kind).expect("a known type"))
}

impl Letter {
    /// Each one once, in the order written.
    pub fn recipients(&self) -> Vec<&Mailbox> {
        let mut seen = std::collections::HashSet::new();
        let all = self.to.iter().chain(&self.cc).chain(&self.bcc);
        all.filter(|mailbox| seen.insert(mailbox.email.to_string().to_lowercase())).collect()
    }

    /// With `only`, the copy that names no other recipient.
    pub fn message(&self, account: &Account, only: Option<&Mailbox>, id: &str) -> Result<Vec<u8>, String> {
        let (to, cc) = only.map_or((&self.to[..], &self.cc[..]), |only| (std::slice::from_ref(only), &[]));
        let list = |mailboxes: &[Mailbox]| (!mailboxes.is_empty()).then(|| Mailboxes::from_iter(mailboxes.to_vec()));
        let sender = &account.from.email;
        // The session names the real recipients.
        let envelope = Envelope::new(None, vec![sender.clone()]).map_err(|error| error.to_string())?;
        let mut builder = Message::builder()
            .envelope(envelope)
            .from(account.from.clone())
            .subject(one_line(&self.subject))
            .message_id(Some(format!("<{id}@{}>", sender.domain())));
        if let Some(redirect) = &account.redirect_to {
            let meant = only.map_or_else(|| self.recipients(), |only| vec![only]);
            let meant: Vec<String> = meant.iter().map(|mailbox| mailbox.email.to_string()).collect();
            let original = HeaderValue::new(HeaderName::new_from_ascii_str("X-Original-To"), meant.join(", "));
            builder = builder.to(redirect.clone()).raw_header(original);
        } else {
            builder = list(to).into_iter().fold(builder, |builder, to| builder.header(header::To::from(to)));
            builder = list(cc).into_iter().fold(builder, |builder, cc| builder.header(header::Cc::from(cc)));
        }
        builder =
            list(&self.reply_to).into_iter().fold(builder, |builder, to| builder.header(header::ReplyTo::from(to)));

        let text = match (&self.text, &self.html) {
            (None, Some(html)) => (html2text::config::plain()
                .allow_width_overflow()
                .no_table_borders()
                .string_from_read(html.as_bytes(), TEXT_WIDTH))
            .map_err(|error| format!("cannot make a text part of `html`: {error}; give `text` too"))?,
            (text, _) => text.clone().unwrap_or_default(),
        };
        let attach =
            |body: MultiPart| self.attachments.iter().map(|file| file.1.clone()).fold(body, MultiPart::singlepart);
        let message = match (self.html.clone(), self.attachments.is_empty()) {
            (None, true) => builder.singlepart(SinglePart::plain(text)),
            (None, false) => builder.multipart(attach(MultiPart::mixed().singlepart(SinglePart::plain(text)))),
            (Some(html), true) => builder.multipart(MultiPart::alternative_plain_html(text, html)),
            (Some(html), false) => {
                builder.multipart(attach(MultiPart::mixed().multipart(MultiPart::alternative_plain_html(text, html))))
            }
        };
        let bytes =
            message.map_err(|error| format!("cannot build the mail: {error}; check its addresses"))?.formatted();
        if bytes.len() > account.max_bytes {
            let (size, limit) = (bytes.len(), account.max_bytes);
            return Err(format!(
                "the mail has {size} bytes, and `max_bytes` is {limit}; attach less, or raise the limit"
            ));
        }
        Ok(bytes)
    }
}
