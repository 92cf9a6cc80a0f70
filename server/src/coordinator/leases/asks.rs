//! What a remote worker asks about a run that it holds.

use std::sync::Arc;

use eddy_spec::protocol::{Blobs, Entry, Host, Lease};
use eddy_spec::records::Fate;
use eddy_spec::remote::{Answer, Ask, Holds, Ticket};

use crate::coordinator::Space;
use crate::refusal::Result;

impl Space {
    pub(super) fn answer_about(self: &Arc<Self>, ticket: Ticket, holds: Holds, ask: Ask) -> Result<Answer> {
        let lost = || Answer::Lost { is_cancelled: self.is_cancelled(ticket) };
        let Some(attempt) = self.core.lock().holder(ticket) else {
            // That a mail went out is true whoever tells of it.
            if let Ask::RecordDeliveries(mut records, false) = ask {
                records.retain(|record| record.1.fate == Fate::Sent);
                self.update(|core, _| core.record_deliveries(ticket.run, &records));
            }
            return Ok(lost());
        };
        let keep = |hold: u64, lease: Option<Lease>| {
            let is_kept = lease.is_some();
            attempt
                .remote
                .lock()
                .iter_mut()
                .zip(lease)
                .for_each(|(remote, lease)| drop(remote.held.insert(hold, lease)));
            is_kept
        };
        holds.new.into_iter().for_each(|(hold, blob)| _ = keep(hold, attempt.lease(blob, true)));
        let answer = match ask {
            Ask::Batches { snapshot, hold } => {
                let (batches, lease) = attempt.batches(&snapshot);
                keep(hold, Some(lease));
                Answer::Batches(batches)
            }
            Ask::Hold { blob, hold } => Answer::Done(keep(hold, attempt.lease(blob, false))),
            // A table that has gone in a restart costs the lease, and not the run.
            Ask::Blob(id) if attempt.lease(id, false).is_none() => {
                self.update(|core, now| core.holder(ticket).inspect(|attempt| core.take_back(attempt, now)));
                lost()
            }
            Ask::Blob(id) => attempt.blob(id).map_or_else(Answer::Failed, Answer::Blob),
            Ask::ColumnTypes(snapshot) => Answer::ColumnTypes(attempt.column_types(&snapshot)),
            Ask::Kept(param) => Answer::Kept(attempt.kept(&param)),
            Ask::Sync => Answer::Done(true),
            Ask::Delivery(key) => attempt.delivery(key).map_or_else(Answer::Failed, Answer::Delivery),
            Ask::RecordDeliveries(records, is_intent) => {
                attempt.note_deliveries(records, is_intent).map_or_else(|_| lost(), Answer::Done)
            }
            Ask::HasSucceeded { workflow, step, date } => {
                attempt.has_succeeded(&workflow, &step, date).map_or_else(|_| lost(), Answer::Done)
            }
            Ask::Log { number, step, lines } => {
                if attempt.remote.lock().as_mut().is_some_and(|remote| remote.logged.insert(number)) {
                    attempt.log(&step, lines);
                }
                Answer::Done(true)
            }
            Ask::Commit(number, commit) => self.update(|core, now| {
                let done = core
                    .engine
                    .open_run(ticket.run)
                    .and_then(|run| run.lease.as_ref())
                    .map_or(0, |lease| lease.commits);
                match core.holder(ticket) {
                    Some(_) if number <= done => return Answer::Done(true),
                    Some(_) if number == done + 1 && core.has_tables_of(&commit) => {
                        let is_progress = !commit.writes.is_empty()
                            || commit
                                .journal
                                .iter()
                                .any(|entry| matches!(entry.1, Entry::Step(_) | Entry::Iteration(_)));
                        core.engine.change_lease(ticket.run, |lease| {
                            (lease.commits, lease.losses) = (number, if is_progress { 0 } else { lease.losses })
                        });
                        attempt.commit_locked(core, commit, now);
                        return Answer::Done(true);
                    }
                    holder => holder.iter().for_each(|attempt| core.take_back(attempt, now)),
                }
                lost()
            }),
            Ask::Finish(outcome, next) => self.update(|core, now| {
                match core.holder(ticket) {
                    Some(_) if core.has_tables_of(&outcome.commit) => attempt.end(core, outcome, now),
                    holder => holder.iter().for_each(|attempt| core.take_back(attempt, now)),
                }
                next.map_or(Ok(Answer::Run(None)), |worker| self.hand_over(core, &worker, now))
            })?,
        };
        attempt
            .remote
            .lock()
            .iter_mut()
            .for_each(|remote| holds.released.iter().for_each(|hold| drop(remote.held.remove(hold))));
        Ok(answer)
    }
}
