//! The state as a run's steps reach it.

use std::sync::atomic::Ordering;

use bytes::Bytes;
use eddy_events::Value;
use eddy_spec::protocol::{Blobs, Commit, DeliveryKey, Host, Interrupted, Lease};
use eddy_spec::records::{Batch, BlobId, ColumnTypes, Delivery, Progress, Resource, StepRecord};
use jiff::Timestamp;
use jiff::civil::Date;

use super::{Attempt, MAX_LOG_BYTES, shelf_key, task_key};
use crate::history::Printed;

impl Blobs for Attempt {
    fn blob(&self, id: BlobId) -> Result<Bytes, String> {
        self.space.blob(id)
    }
}

impl Host for Attempt {
    fn batches(&self, snapshot: &str) -> (Vec<Batch>, Lease) {
        let mut view = self.view.lock();
        let shelf =
            view.shelves.iter().find(|shelf| shelf.0 == snapshot).map(|shelf| shelf.1.clone()).unwrap_or_default();
        view.note(Resource::Snapshot(snapshot.into()), shelf.version());
        (shelf.batches().cloned().collect(), Box::new(shelf))
    }

    fn lease(&self, blob: BlobId, is_new: bool) -> Option<Lease> {
        Some(Box::new(self.space.core.lock().catalog.hold(blob, is_new)?))
    }

    fn column_types(&self, snapshot: &str) -> ColumnTypes {
        self.space
            .core
            .lock()
            .catalog
            .shelf(&shelf_key(&self.project, snapshot, self.chain))
            .map(|shelf| shelf.columns().clone())
            .unwrap_or_default()
    }

    fn kept(&self, param: &str) -> Option<Value> {
        let mut view = self.view.lock();
        let kept = (view.kept)(param);
        view.note(Resource::Param(param.into()), kept.version);
        kept.value
    }

    fn commit(&self, commit: Commit) -> Result<(), Interrupted> {
        self.space.store.keep_pace();
        self.space.update(|core, now| {
            if self.is_interrupted() {
                return Err(Interrupted);
            }
            self.commit_locked(core, commit, now);
            Ok(())
        })
    }

    fn sync(&self) -> Result<(), Interrupted> {
        let known = self.view.lock().ticket;
        // Under the space's lock, so that a commit that is being submitted is counted.
        let ticket = known
            .unwrap_or_else(|| self.space.update(|_, _| *self.view.lock().ticket.insert(self.space.store.latest())));
        self.space.store.wait(ticket);
        if self.is_interrupted() { Err(Interrupted) } else { Ok(()) }
    }

    fn delivery(&self, key: DeliveryKey) -> Result<Option<Delivery>, String> {
        let original = self
            .space
            .staging
            .iter()
            .flat_map(|staging| &staging.original)
            .filter(|_| key.outlives_run)
            .map(|original| &original.0);
        let mut found = [&self.space]
            .into_iter()
            .chain(original)
            .filter_map(|space| space.store.get(&self.delivery_key(key)).transpose());
        found.next().transpose().map_err(|error| error.to_string())
    }

    fn record_deliveries(&self, records: Vec<(DeliveryKey, Delivery)>, is_intent: bool) -> Result<bool, Interrupted> {
        let is_recorded = self.note_deliveries(records, is_intent)?;
        if is_intent {
            self.space.store.wait(self.space.store.latest());
        }
        Ok(is_recorded)
    }

    fn has_succeeded(&self, workflow: &str, step: &str, date: Date) -> Result<bool, Interrupted> {
        // What follows from it must wait for the disk too.
        self.view.lock().ticket = None;
        Ok(matches!(self.space.store.get::<Timestamp>(&task_key(workflow, step, date)), Ok(Some(_))))
    }

    fn log(&self, step: &str, mut lines: Vec<String>) {
        let bytes = lines.iter().map(|line| line.len() + 1).sum();
        let before = self.logged_bytes.fetch_add(bytes, Ordering::Relaxed);
        if before > MAX_LOG_BYTES {
            return;
        } else if before + bytes > MAX_LOG_BYTES {
            lines = vec![format!("the run's log is capped at {} MiB, and the rest is left out", MAX_LOG_BYTES >> 20)];
        }
        self.space.store.keep_pace();
        self.space.update(|core, time| core.log(self.number, before, Printed { time, step: step.into(), lines }));
    }

    fn now(&self) -> Timestamp {
        self.space.now()
    }

    fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::Relaxed)
    }

    fn show_steps(&self, steps: Vec<StepRecord>) {
        *self.steps.lock() = Some(steps);
    }

    fn is_interrupted(&self) -> bool {
        self.is_interrupted.load(Ordering::Acquire)
    }

    fn progress(&self, step: &str, done: u64, total: u64) {
        Progress::advance(&mut self.progress.lock(), step, done, total);
    }
}
