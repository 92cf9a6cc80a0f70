//! Lets the world meddle before and after each call that an attempt makes.

use std::sync::Weak;

use bytes::Bytes;
use eddy_events::Value;
use eddy_spec::config::Snapshot;
use eddy_spec::protocol::{
    Blobs, Commit, DeliveryKey, Executor, Host, Interrupted, Job, Lease, Outcome, SnapshotView, Upload,
};
use eddy_spec::records::{Batch, BlobId, ColumnTypes, Delivery, StepRecord};
use eddy_spec::{Problem, Project};
use eddy_worker::Worker;
use jiff::Timestamp;
use jiff::civil::Date;

use super::world::{Plant, World};

pub struct Meddled<'a> {
    pub host: &'a dyn Host,
    pub world: &'a World,
}

impl Meddled<'_> {
    /// On a worker of its own, as if in another process.
    pub fn execute(&self, job: Job) -> Outcome {
        self.around(|_| Worker::default().execute(job, self))
    }

    fn around<T>(&self, call: impl FnOnce(&dyn Host) -> T) -> T {
        self.world.meddle();
        let result = call(self.host);
        self.world.meddle();
        result
    }
}

impl Blobs for Meddled<'_> {
    fn blob(&self, id: BlobId) -> Result<Bytes, String> {
        self.around(|host| host.blob(id))
    }
}

impl Host for Meddled<'_> {
    fn batches(&self, snapshot: &str) -> (Vec<Batch>, Lease) {
        self.around(|host| host.batches(snapshot))
    }

    fn lease(&self, blob: BlobId, is_new: bool) -> Option<Lease> {
        self.around(|host| host.lease(blob, is_new))
    }

    fn column_types(&self, snapshot: &str) -> ColumnTypes {
        self.host.column_types(snapshot)
    }

    fn kept(&self, param: &str) -> Option<Value> {
        self.around(|host| host.kept(param))
    }

    fn commit(&self, commit: Commit) -> Result<(), Interrupted> {
        self.around(|host| host.commit(commit))
    }

    fn sync(&self) -> Result<(), Interrupted> {
        self.around(|host| {
            if self.world.plant == Plant::EffectBeforeSync && !host.is_interrupted() { Ok(()) } else { host.sync() }
        })
    }

    fn delivery(&self, key: DeliveryKey) -> Result<Option<Delivery>, String> {
        self.around(|host| host.delivery(key))
    }

    fn record_deliveries(&self, records: Vec<(DeliveryKey, Delivery)>, is_intent: bool) -> Result<bool, Interrupted> {
        self.around(|host| host.record_deliveries(records, is_intent))
    }

    fn has_succeeded(&self, workflow: &str, step: &str, date: Date) -> Result<bool, Interrupted> {
        self.host.has_succeeded(workflow, step, date)
    }

    fn log(&self, _: &str, _: Vec<String>) {}

    fn now(&self) -> Timestamp {
        self.world.stage().now()
    }

    fn is_interrupted(&self) -> bool {
        self.host.is_interrupted()
    }

    fn is_cancelled(&self) -> bool {
        self.host.is_cancelled()
    }

    fn progress(&self, _: &str, _: u64, _: u64) {}

    fn show_steps(&self, _: Vec<StepRecord>) {}
}

/// The server's own threads.
pub struct Local(pub Weak<World>);

impl Executor for Local {
    fn execute(&self, job: Job, host: &dyn Host) -> Outcome {
        Meddled { host, world: &self.0.upgrade().unwrap() }.execute(job)
    }

    fn forget(&self, _: &[BlobId]) {}

    fn check(&self, project: &Project) -> Vec<Problem> {
        Worker::default().check(project)
    }

    fn review(&self, project: &Project) -> Vec<Problem> {
        Worker::default().review(project)
    }

    fn test_connection(&self, project: &Project, name: &str) -> Result<String, String> {
        Worker::default().test_connection(project, name)
    }

    fn render(&self, view: SnapshotView, blobs: &dyn Blobs) -> Result<Vec<u8>, String> {
        Worker::default().render(view, blobs)
    }

    fn import(&self, file: Upload, snapshot: (&str, &Snapshot), known: &ColumnTypes) -> Result<Commit, String> {
        Worker::default().import(file, snapshot, known)
    }
}
