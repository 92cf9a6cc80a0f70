//! Sends one mail so that nobody gets it twice: each recipient's record is on disk, as UNKNOWN,
//! before the server sees the content.

use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use eddy_spec::Scope;
use eddy_spec::config::{Email, Recipients};
use eddy_spec::protocol::DeliveryKey;
use eddy_spec::records::{Delivery, Fate};
use lettre::message::Mailbox;
use sha2::{Digest, Sha256};

use super::compose::{self, Composer};
use crate::context::Context;
use crate::mail::letter::Letter;
use crate::mail::{Account, Refusal};

const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const NAP: Duration = Duration::from_millis(20);
const CUT_OFF: &str = "eddy stopped while sending it";

/// How a mail went for one recipient.
#[derive(Clone)]
pub struct Receipt {
    pub recipient: String,
    pub fate: Fate,
    pub code: u16,
    pub details: String,
    /// Whether an earlier run or attempt has told of it.
    pub is_repeat: bool,
    pub may_pass: bool,
}

impl Receipt {
    fn of(recipient: &Mailbox, delivery: Delivery) -> Self {
        let Delivery { fate, code, details, .. } = delivery;
        Self { recipient: recipient.email.to_string(), fate, code, details, is_repeat: false, may_pass: false }
    }
}

pub struct Post<'a> {
    step: &'a Email,
    context: &'a Context<'a>,
    pub account: Arc<Account>,
    /// Names this attempt at the step. It is the same after a crash.
    attempt: String,
    /// Once the account has failed for good, the remaining mails fail at once.
    outage: OnceLock<Refusal>,
}

fn digest(parts: &[&str]) -> [u8; 32] {
    parts
        .iter()
        .fold(Sha256::new(), |hash, part| hash.chain_update(part.len().to_le_bytes()).chain_update(part))
        .finalize()
        .into()
}

impl<'a> Post<'a> {
    pub fn new(step: &'a Email, context: &'a Context<'a>) -> Result<Self, String> {
        let (run, name) = (context.run, step.connection.as_deref().unwrap_or_default());
        let attempt = format!("{}@{}", run.job.run.number, context.setting.round);
        let account = match run.job.rehearsal {
            Some(_) => Account::rehearsed(run.project(), name)?.into(),
            None => run.mailer.account(run.project(), name)?,
        };
        Ok(Self { step, context, account, attempt, outage: OnceLock::new() })
    }

    pub fn send(&self, row: usize, scope: &dyn Scope) -> Vec<Receipt> {
        self.try_to_send(row, scope).unwrap_or_else(|details| {
            let recipient = self.step.to.as_ref().and_then(|to| to.text(scope).ok()).unwrap_or_default();
            vec![Receipt { recipient, fate: Fate::Fail, code: 0, details, is_repeat: false, may_pass: false }]
        })
    }

    /// Names the mail, in this run or, with `once_per`, in any.
    fn name(&self, row: usize, scope: &dyn Scope) -> Result<String, String> {
        let (context, setting) = (self.context, &self.context.setting);
        let Some(once_per) = &self.step.once_per else {
            return Ok(format!("{} {}{row}", context.run.job.run.id, setting.lasting_path()));
        };
        let key = once_per.text(scope)?;
        if key.is_empty() {
            return Err("`once_per` is empty, so different mails would count as one; give it a value".into());
        }
        let handler = setting.handled.filter(|_| self.step.identity.is_empty()).map(|handled| {
            (handled.occasion.name(), handled.step.as_ref().filter(|_| !handled.is_workflow), &context.step.id)
        });
        // A trial that was redirected has not reached the real recipient.
        let parts =
            (&setting.params.workflow.name, handler, &self.step.identity, self.account.redirect_to.is_some(), key);
        serde_json::to_string(&parts).map_err(|error| error.to_string())
    }

    fn try_to_send(&self, row: usize, scope: &dyn Scope) -> Result<Vec<Receipt>, String> {
        let (step, context) = (self.step, self.context);
        let (mut letter, name) = (compose::address(step, scope)?, self.name(row, scope)?);
        let claim = context.run.mailer.claim(name.clone());
        let (mut receipts, mut unsent) = (Vec::new(), Vec::new());
        for (at, recipient) in letter.recipients().into_iter().enumerate() {
            let digest = digest(&[&name, &recipient.email.to_string().to_lowercase()]);
            let key = DeliveryKey { digest, outlives_run: step.once_per.is_some() };
            match context.run.host.delivery(key)?.filter(|known| known.fate != Fate::Fail) {
                Some(known) => {
                    let is_repeat = known.attempt != self.attempt || known.fate == Fate::Sent;
                    receipts.push((at, Receipt { is_repeat, ..Receipt::of(recipient, known) }));
                }
                None => unsent.push((at, recipient.clone(), key)),
            }
        }
        if !unsent.is_empty() {
            Composer { step, context, scope, row, max_bytes: self.account.max_bytes }.fill(&mut letter)?;
        }
        let is_separate = step.recipients == Recipients::Separately;
        for group in unsent.chunks(if is_separate { 1 } else { usize::MAX }) {
            let id =
                if is_separate { group[0].2.digest } else { digest(&[&name, letter.recipients()[0].email.as_ref()]) };
            let id: String = id[..16].iter().map(|byte| format!("{byte:02x}")).collect();
            let (delivery, may_pass) = match letter.message(&self.account, is_separate.then_some(&group[0].1), &id) {
                Ok(message) => match self.deliver(&letter, &message, group) {
                    Some(result) => result,
                    None => {
                        drop(claim);
                        return context
                            .may_go_on()
                            .map_err(|_| CUT_OFF.to_owned())
                            .and_then(|()| self.try_to_send(row, scope));
                    }
                },
                Err(error) => (self.delivery(Fate::Fail, 0, &error), false),
            };
            receipts.extend(
                group.iter().map(|(at, to, _)| (*at, Receipt { may_pass, ..Receipt::of(to, delivery.clone()) })),
            );
        }
        receipts.sort_by_key(|receipt| receipt.0);
        Ok(receipts.into_iter().map(|receipt| receipt.1).collect())
    }

    fn delivery(&self, fate: Fate, code: u16, details: &str) -> Delivery {
        let (attempt, step, (subject, recipient)) =
            (self.attempt.clone(), self.context.step.id.clone(), Default::default());
        Delivery { fate, code, details: self.context.run.project().mask(details), attempt, step, subject, recipient }
    }

    /// Also tells whether a later try may succeed. Nothing where a run on another worker has taken the mail on.
    fn deliver(
        &self,
        letter: &Letter,
        message: &[u8],
        group: &[(usize, Mailbox, DeliveryKey)],
    ) -> Option<(Delivery, bool)> {
        let (host, may_go_on) = (self.context.run.host, || self.context.may_go_on().is_ok());
        let addresses = self.account.envelope(group.iter().map(|one| one.1.email.clone()).collect());
        let record = |delivery: &Delivery, is_intent| {
            let subject = self.context.run.project().mask_result(&letter.subject);
            let each = group.iter().map(|(_, to, key)| {
                (*key, Delivery { subject: subject.clone(), recipient: to.email.to_string(), ..delivery.clone() })
            });
            host.record_deliveries(each.collect(), is_intent)
        };
        let begin = || record(&self.delivery(Fate::Unknown, 0, CUT_OFF), true).map_err(|_| Refusal::default());
        if let Some(rehearsal) = &self.context.run.job.rehearsal {
            begin().ok()?.then_some(())?;
            let to = addresses.iter().map(ToString::to_string).collect();
            let mut delivery = self.delivery(Fate::Sent, 250, "not really sent");
            if rehearsal.watched.is_none() || rehearsal.below_watched(&self.context.setting.path).is_some() {
                delivery = super::outbox::keep(rehearsal, letter, to, message, delivery);
            }
            _ = record(&delivery, false);
            return Some((delivery, false));
        }
        let of_refusal = |refusal: &Refusal| {
            self.delivery(if refusal.is_uncertain { Fate::Unknown } else { Fate::Fail }, refusal.code, &refusal.text)
        };
        let try_once = || {
            self.outage.get().cloned().map_or(Ok(()), Err)?;
            let session = self
                .account
                .open(&addresses, &may_go_on)
                .inspect_err(|refusal| _ = may_go_on().then(|| record(&of_refusal(refusal), false)))?;
            if !begin()? {
                return Ok(None);
            }
            let result = session.deliver(message).map(|(code, reply)| self.delivery(Fate::Sent, code, &reply));
            // An interrupted run still records what became of its mail.
            _ = record(&result.clone().unwrap_or_else(|refusal| of_refusal(&refusal)), false);
            result.map(Some)
        };
        // An alert waits out an outage without holding a worker.
        let mut retries = if self.context.may_outwait_an_outage() { 0 } else { self.account.retries };
        let mut pause = FIRST_PAUSE;
        loop {
            match try_once() {
                Ok(delivery) => return Some((delivery?, false)),
                Err(refusal) if refusal.may_pass && retries > 0 && self.outage.get().is_none() && may_go_on() => {}
                Err(refusal) => {
                    if refusal.is_of_account {
                        _ = self.outage.set(refusal.clone());
                        self.account.is_suspect.fetch_or(!refusal.may_pass, Ordering::Relaxed);
                    }
                    return Some((of_refusal(&refusal), refusal.may_pass));
                }
            }
            let until = Instant::now() + pause;
            while Instant::now() < until && may_go_on() {
                std::thread::sleep(NAP);
            }
            (retries, pause) = (retries - 1, LONGEST_PAUSE.min(pause * 2));
        }
    }
}
