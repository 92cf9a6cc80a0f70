//! `email`: one mail for the table or for each row, and the columns that tell how each went.

mod compose;
mod notice;
mod outbox;
mod post;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use eddy_events::Value;
use eddy_spec::config::{Duration, Email, OnError};
use eddy_spec::protocol::STACK_BYTES;
use eddy_spec::records::Fate;
use eddy_spec::{Bound, MAIN};
use eddy_tables::{Column, Table};
use jiff::SignedDuration;
use parking_lot::Mutex;

use crate::context::{Context, Output};
use crate::frame::Slot;
use crate::halt::{Halt, Result};
use crate::scope::WithRow;
use post::{Post, Receipt};

/// Below this, a step that stops at a failure sends one by one, so that nothing goes after it.
const SIDE_BY_SIDE_ROWS: usize = 100;
const LONGEST_OUTAGE: Duration = Duration::seconds(86_400);
const PREVIEWED_MAILS: usize = 5;
const FAILURES_NAMED: usize = 5;

impl Context<'_> {
    fn may_outwait_an_outage(&self) -> bool {
        self.setting.handled.is_some_and(|handled| handled.holds_up_nothing)
    }
}

pub fn email(step: &Email, context: &Context) -> Result<Output> {
    let table = step.each.map(|_| context.input().map(Arc::new)).transpose()?;
    let rows = if step.adds_columns() { Some(context.input()?) } else { None };
    let count = table.as_ref().map_or(1, |table| table.height());
    let post = Post::new(step, context)?;
    let is_preview = context.run.job.rehearsal.as_ref().is_some_and(|rehearsal| rehearsal.watched.is_some());
    let last = if is_preview { count.min(PREVIEWED_MAILS) } else { count };
    // Pins what the mails are made from, so that a row is the same row after a crash.
    context.setting.transaction.suspend()?;

    let stops = context.step.on_error == OnError::Fail;
    let (next, has_stopped, sent) = (AtomicUsize::new(0), AtomicBool::new(false), Mutex::new(vec![Vec::new(); count]));
    let work = || {
        while !has_stopped.load(Ordering::Relaxed) && context.may_go_on().is_ok() {
            let row = next.fetch_add(1, Ordering::Relaxed);
            let receipts = match &table {
                _ if row >= last => return,
                Some(table) => {
                    context.run.host.progress(&context.step.id, row as u64, count as u64);
                    post.send(row, &WithRow { context, row: Bound::row(table.clone(), row) })
                }
                None => post.send(row, context),
            };
            has_stopped.fetch_or(stops && receipts.iter().any(|receipt| receipt.fate == Fate::Fail), Ordering::Relaxed);
            sent.lock()[row] = receipts;
        }
    };
    let threads = if stops && count < SIDE_BY_SIDE_ROWS { 1 } else { post.account.max_connections.min(count) };
    std::thread::scope(|scope| {
        (1..threads).for_each(|_| _ = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work));
        work();
    });
    context.may_go_on()?;

    let (sent, now) = (sent.into_inner(), context.now());
    let is_outage = sent.iter().flatten().any(|receipt| receipt.may_pass);
    if is_outage && context.may_outwait_an_outage() && now < LONGEST_OUTAGE.after(context.attempt.starts_at) {
        let pause = (now.duration_since(context.attempt.starts_at) / 4)
            .clamp(SignedDuration::from_secs(1), SignedDuration::from_mins(5));
        tracing::warn!(
            run = context.run.job.run.number,
            "an alert waits for the mail server: {}",
            failures(&sent, step).unwrap_or_default()
        );
        return Err(Halt::waiting(Duration(pause).after(now)));
    }
    let slot = rows
        .map_or_else(|| context.frame.slot(context.step.input), |rows| Slot::Ready(with_results(rows, step, &sent)));
    Ok(Output {
        tables: vec![(MAIN, slot)],
        note: Some(summary(&sent, context.run.job.rehearsal.is_some())),
        error: failures(&sent, step),
        ..Output::default()
    })
}

fn summary(sent: &[Vec<Receipt>], is_rehearsal: bool) -> String {
    let count =
        |fate, is_repeat| sent.iter().flatten().filter(|one| (one.fate, one.is_repeat) == (fate, is_repeat)).count();
    let others = [
        (count(Fate::Sent, true), "sent earlier"),
        (count(Fate::Fail, false), "failed"),
        (count(Fate::Unknown, false) + count(Fate::Unknown, true), "unknown"),
    ];
    let others = others.into_iter().filter(|other| other.0 > 0).map(|(count, what)| format!(", {count} {what}"));
    let verb = if is_rehearsal { "would be sent" } else { "sent" };
    format!("{} {verb}{}", count(Fate::Sent, false), others.collect::<String>())
}

fn failures(sent: &[Vec<Receipt>], step: &Email) -> Option<String> {
    let all = sent.iter().enumerate().flat_map(|(row, receipts)| receipts.iter().map(move |receipt| (row, receipt)));
    let mut failures: Vec<String> = (all.filter(|(_, receipt)| receipt.fate != Fate::Sent && !receipt.is_repeat))
        .map(|(row, receipt)| {
            let place = step.each.map(|_| format!("row {}: ", row + 1)).unwrap_or_default();
            match receipt.fate {
                Fate::Unknown => format!(
                    "{place}the mail to {} is UNKNOWN, and will not be sent again: {}",
                    receipt.recipient, receipt.details
                ),
                _ => format!("{place}{}", receipt.details),
            }
        })
        .collect();
    failures.dedup();
    let more = failures.len().saturating_sub(FAILURES_NAMED);
    failures.truncate(FAILURES_NAMED);
    failures.extend((more > 0).then(|| format!("and {more} more")));
    (!failures.is_empty()).then(|| failures.join("\n"))
}

/// A row whose mail was not tried has nulls.
fn with_results(table: Table, step: &Email, sent: &[Vec<Receipt>]) -> Table {
    let status: fn(&[Receipt]) -> Value =
        |receipts| receipts.iter().map(|one| one.fate).max().map(|fate| fate.name().to_owned()).into();
    let details: fn(&[Receipt]) -> Value = |receipts| {
        let each = receipts.iter().map(|one| {
            serde_json::json!({ "Recipient": one.recipient, "Status": one.fate.name(), "StatusInt": one.code, "Details": one.details })
        });
        (!receipts.is_empty()).then(|| serde_json::Value::from_iter(each).to_string()).into()
    };
    [(&step.status_column, status), (&step.details_column, details)].into_iter().fold(table, |table, (name, cell)| {
        let Some(name) = name else { return table };
        let values: Vec<Value> = sent.iter().map(|receipts| cell(receipts)).collect();
        table.with_column(match step.each {
            Some(_) => Column::of_values(name, &values),
            None => Column::constant(name, &values[0], table.height()),
        })
    })
}
