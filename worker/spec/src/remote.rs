//! What a remote worker asks of the server, and what it is told. Any call may be repeated or come late.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use bytes::Bytes;
use eddy_events::Value;
use jiff::Timestamp;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::Sources;
use crate::protocol::{Commit, DeliveryKey, Entry, Outcome};
use crate::records::{Batch, BlobId, ColumnTypes, Delivery, Progress, Run, StepRecord};

/// Both ends must be of one version, which this header names.
pub const VERSION_HEADER: &str = "eddy-version";
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The work queue of the runs that need these labels.
pub fn queue_name(labels: &BTreeSet<String>) -> String {
    if labels.is_empty() {
        "any".into()
    } else {
        labels.iter().fold("with".into(), |name, label| format!("{name}+{label}"))
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Profile {
    /// New with each start.
    pub id: String,
    pub name: String,
    pub labels: Vec<String>,
    pub slots: usize,
}

/// Names one handing out of one run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Ticket {
    pub run: u64,
    pub fence: u32,
}

#[derive(Serialize, Deserialize)]
#[expect(clippy::large_enum_variant, reason = "a call is made, sent and dropped")]
pub enum Call {
    Heartbeat { worker: Profile, runs: Vec<Standing>, is_draining: bool, is_leaving: bool },
    Claim(Profile),
    Definitions(String),
    About { ticket: Ticket, holds: Holds, ask: Ask },
}

/// How a run is getting on. It renews the lease.
#[derive(Serialize, Deserialize)]
pub struct Standing {
    pub ticket: Ticket,
    pub progress: Option<Progress>,
    pub steps: Option<Vec<StepRecord>>,
}

/// The stored tables that the attempt has begun or ceased to need since its last call, by its own numbers.
#[derive(Default, Serialize, Deserialize)]
pub struct Holds {
    pub new: Vec<(u64, BlobId)>,
    pub released: Vec<u64>,
}

#[derive(Serialize, Deserialize)]
pub enum Ask {
    Batches {
        snapshot: String,
        hold: u64,
    },
    Hold {
        blob: BlobId,
        hold: u64,
    },
    Blob(BlobId),
    ColumnTypes(String),
    Kept(String),
    /// Numbered from 1.
    Commit(u64, Commit),
    Sync,
    Delivery(DeliveryKey),
    RecordDeliveries(Vec<(DeliveryKey, Delivery)>, bool),
    HasSucceeded {
        workflow: String,
        step: String,
        date: Date,
    },
    Log {
        number: u64,
        step: String,
        lines: Vec<String>,
    },
    /// With a profile, also a claim.
    Finish(Outcome, Option<Profile>),
}

#[derive(Serialize, Deserialize)]
pub enum Answer {
    Heartbeat(Pulse),
    Run(Option<Box<Handover>>),
    Definitions(Sources),
    Batches(Vec<Batch>),
    Blob(Bytes),
    ColumnTypes(ColumnTypes),
    Kept(Option<Value>),
    Delivery(Option<Delivery>),
    Done(bool),
    Failed(String),
    /// The run is no longer this worker's.
    Lost {
        is_cancelled: bool,
    },
}

#[derive(Serialize, Deserialize)]
pub struct Pulse {
    pub lease_millis: u64,
    /// Each with whether its run was cancelled.
    pub lost: Vec<(Ticket, bool)>,
    /// The work queues that this worker may take from.
    pub queues: Vec<String>,
    pub has_work: bool,
    /// The project's folder on the server.
    pub dir: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub struct Handover {
    pub ticket: Ticket,
    pub lease_millis: u64,
    pub run: Run,
    pub definitions: String,
    pub dir: PathBuf,
    pub state: PathBuf,
    pub previous_success_at: Option<Timestamp>,
    pub journal: HashMap<String, Entry>,
    /// Whether more runs are ready for this worker.
    pub has_more: bool,
}
