//! Keeps a rehearsal's mails as `.eml` files.

use eddy_spec::records::{Delivery, Fate};
use eddy_spec::rehearsal::{Mail, Rehearsal};

use crate::mail::letter::Letter;

pub fn keep(rehearsal: &Rehearsal, letter: &Letter, to: Vec<String>, message: &[u8], sent: Delivery) -> Delivery {
    let mut seen = rehearsal.seen();
    let (subject, html, text) = (letter.subject.clone(), letter.html.clone(), letter.text.clone());
    seen.mails.push(Mail {
        to,
        subject,
        html,
        text,
        attachments: letter.attachments.iter().map(|file| file.0.clone()).collect(),
    });
    let file = rehearsal.folder.join(format!("mail-{:04}.eml", seen.mails.len()));
    match std::fs::write(&file, message) {
        Ok(()) => sent,
        Err(error) => {
            Delivery { fate: Fate::Fail, details: format!("cannot write {}: {error}", file.display()), ..sent }
        }
    }
}
