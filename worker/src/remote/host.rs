//! The server, as an attempt on a remote worker sees it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use bytes::Bytes;
use eddy_events::Value;
use eddy_spec::protocol::{Blobs, Commit, DeliveryKey, Host, Interrupted, Lease, Outcome};
use eddy_spec::records::{Batch, BlobId, ColumnTypes, Delivery, Progress, StepRecord};
use eddy_spec::remote::{Answer, Ask, Call, Handover, Holds, Profile, Standing, Ticket};
use jiff::Timestamp;
use jiff::civil::Date;
use parking_lot::Mutex;

use super::Transport;

const LONGEST_PAUSE: Duration = Duration::from_millis(200);

pub struct RemoteHost {
    transport: Arc<dyn Transport>,
    pub(super) space: String,
    pub(super) ticket: Ticket,
    /// Counted from before the request that last renewed the lease, so that it ends here before it does on the server.
    valid_until: Mutex<Instant>,
    is_lost: AtomicBool,
    is_cancelled: AtomicBool,
    is_finishing: AtomicBool,
    holds: Arc<Mutex<Holds>>,
    /// A call with new holds keeps this as an upgradable read, so that no later call starts until they have arrived.
    order: parking_lot::RwLock<()>,
    numbers: AtomicU64,
    commits: AtomicU64,
    shown: Mutex<(Option<Progress>, Option<Vec<StepRecord>>)>,
}

struct Hold(u64, Arc<Mutex<Holds>>);

impl Drop for Hold {
    fn drop(&mut self) {
        self.1.lock().released.push(self.0);
    }
}

impl RemoteHost {
    pub fn new(transport: Arc<dyn Transport>, space: &str, handover: &Handover, asked_at: Instant) -> Self {
        let (is_lost, is_cancelled, is_finishing, holds, order, numbers, commits, shown) = Default::default();
        let valid_until = (asked_at + Duration::from_millis(handover.lease_millis)).into();
        Self {
            transport,
            space: space.into(),
            ticket: handover.ticket,
            valid_until,
            is_lost,
            is_cancelled,
            is_finishing,
            holds,
            order,
            numbers,
            commits,
            shown,
        }
    }

    pub fn standing(&self) -> Standing {
        let mut shown = self.shown.lock();
        Standing { ticket: self.ticket, progress: shown.0.clone(), steps: shown.1.take() }
    }

    pub(super) fn renew(&self, until: Instant) {
        if !self.is_interrupted() {
            *self.valid_until.lock() = until;
        }
    }

    pub(super) fn lose(&self, is_cancelled: bool) {
        self.is_cancelled.fetch_or(is_cancelled, Ordering::Relaxed);
        if !self.is_lost.swap(true, Ordering::AcqRel) && !is_cancelled && !self.is_finishing.load(Ordering::Relaxed) {
            tracing::warn!(
                space = self.space,
                run = self.ticket.run,
                "the lease has ended, so the run's steps are stopped here"
            );
        }
    }

    /// Tries once, and again for as long as the lease lasts.
    fn send(&self, ask: Ask) -> Result<Answer, Interrupted> {
        let turn = self.order.upgradable_read();
        let holds = std::mem::take(&mut *self.holds.lock());
        let _turn = if holds.new.is_empty() {
            (Some(parking_lot::RwLockUpgradableReadGuard::downgrade(turn)), None)
        } else {
            (None, Some(turn))
        };
        let (call, mut pause) = (Call::About { ticket: self.ticket, holds, ask }, Duration::ZERO);
        let mut has_warned = false;
        loop {
            match self.transport.call(&self.space, &call) {
                Ok(Answer::Lost { is_cancelled }) => self.lose(is_cancelled),
                Ok(answer) => return Ok(answer),
                Err(error) if pause == LONGEST_PAUSE && !std::mem::replace(&mut has_warned, true) => {
                    tracing::warn!(run = self.ticket.run, "a call keeps failing: {error}")
                }
                Err(error) => tracing::debug!(run = self.ticket.run, "a call failed: {error}"),
            }
            if self.is_interrupted() {
                return Err(Interrupted);
            }
            std::thread::sleep(pause);
            pause = LONGEST_PAUSE.min(pause * 2 + Duration::from_micros(100));
        }
    }

    /// An answer that comes after the lease has ended counts as none.
    fn ask(&self, ask: Ask) -> Result<Answer, Interrupted> {
        let answer = if self.is_interrupted() { Err(Interrupted) } else { self.send(ask) };
        answer.ok().filter(|_| !self.is_interrupted()).ok_or(Interrupted)
    }

    fn hold(&self) -> Hold {
        Hold(self.numbers.fetch_add(1, Ordering::Relaxed), self.holds.clone())
    }

    /// Ends the attempt, and with `next` takes another run in the same call.
    pub fn finish(&self, outcome: Outcome, next: Option<Profile>) -> Option<Box<Handover>> {
        // What was made after a read that failed must never be committed.
        let outcome = if self.is_interrupted() { Outcome::interrupted() } else { outcome };
        self.is_finishing.store(true, Ordering::Relaxed);
        if let Ok(Answer::Run(next)) = self.send(Ask::Finish(outcome, next)) { next } else { None }
    }
}

impl Blobs for RemoteHost {
    fn blob(&self, id: BlobId) -> Result<Bytes, String> {
        match self.ask(Ask::Blob(id)) {
            Ok(Answer::Blob(bytes)) => Ok(bytes),
            Ok(Answer::Failed(error)) => Err(error),
            _ => Err("the run has moved on".into()),
        }
    }
}

/// A read that fails gives nothing. By then the attempt is interrupted, and so can change nothing.
impl Host for RemoteHost {
    fn batches(&self, snapshot: &str) -> (Vec<Batch>, Lease) {
        let hold = self.hold();
        let answer = self.ask(Ask::Batches { snapshot: snapshot.into(), hold: hold.0 });
        (if let Ok(Answer::Batches(batches)) = answer { batches } else { Vec::new() }, Box::new(hold))
    }

    fn lease(&self, blob: BlobId, is_new: bool) -> Option<Lease> {
        let hold = self.hold();
        self.holds.lock().new.extend(is_new.then_some((hold.0, blob)));
        (is_new || matches!(self.ask(Ask::Hold { blob, hold: hold.0 }), Ok(Answer::Done(true))))
            .then(|| Box::new(hold) as Lease)
    }

    fn column_types(&self, snapshot: &str) -> ColumnTypes {
        if let Ok(Answer::ColumnTypes(types)) = self.ask(Ask::ColumnTypes(snapshot.into())) {
            types
        } else {
            ColumnTypes::new()
        }
    }

    fn kept(&self, param: &str) -> Option<Value> {
        if let Ok(Answer::Kept(value)) = self.ask(Ask::Kept(param.into())) { value } else { None }
    }

    fn commit(&self, commit: Commit) -> Result<(), Interrupted> {
        self.ask(Ask::Commit(self.commits.fetch_add(1, Ordering::Relaxed) + 1, commit)).map(drop)
    }

    fn sync(&self) -> Result<(), Interrupted> {
        self.ask(Ask::Sync).map(drop)
    }

    fn delivery(&self, key: DeliveryKey) -> Result<Option<Delivery>, String> {
        match self.ask(Ask::Delivery(key)) {
            Ok(Answer::Delivery(delivery)) => Ok(delivery),
            Ok(Answer::Failed(error)) => Err(error),
            _ => Err("the run has moved on".into()),
        }
    }

    fn record_deliveries(&self, records: Vec<(DeliveryKey, Delivery)>, is_intent: bool) -> Result<bool, Interrupted> {
        let ask = Ask::RecordDeliveries(records, is_intent);
        Ok(matches!(if is_intent { self.ask(ask) } else { self.send(ask) }?, Answer::Done(true)))
    }

    fn has_succeeded(&self, workflow: &str, step: &str, date: Date) -> Result<bool, Interrupted> {
        Ok(matches!(
            self.ask(Ask::HasSucceeded { workflow: workflow.into(), step: step.into(), date })?,
            Answer::Done(true)
        ))
    }

    fn log(&self, step: &str, lines: Vec<String>) {
        _ = self.ask(Ask::Log { number: self.numbers.fetch_add(1, Ordering::Relaxed), step: step.into(), lines });
    }

    fn now(&self) -> Timestamp {
        Timestamp::now()
    }

    fn is_interrupted(&self) -> bool {
        if Instant::now() >= *self.valid_until.lock() {
            self.lose(false);
        }
        self.is_lost.load(Ordering::Acquire)
    }

    fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::Relaxed)
    }

    fn progress(&self, step: &str, done: u64, total: u64) {
        Progress::advance(&mut self.shown.lock().0, step, done, total);
    }

    fn show_steps(&self, steps: Vec<StepRecord>) {
        self.shown.lock().1 = Some(steps);
    }
}
