//! What the engine has changed since it was last asked. All of it is stored in one commit.

use std::sync::Arc;

use eddy_events::Event;
use eddy_spec::records::{Chain, Run, Status};
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Gathered, PatternKey, PatternState};

#[derive(Default)]
pub struct Effects {
    /// Each as it now is, by number.
    pub runs: IndexMap<u64, Arc<Run>, RandomState>,
    pub chains: IndexMap<u64, Arc<Chain>, RandomState>,
    pub events: Vec<Event>,
    pub workflows: IndexMap<String, WorkflowState, RandomState>,
    pub patterns: Vec<(PatternKey, PatternChange)>,
}

pub enum PatternChange {
    /// Absent once the pattern waits for nothing.
    State(Option<PatternState>),
    Gathered(Gathered),
    /// By the event's number.
    LetGo(u64),
}

/// The last number given to each kind of record.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counters {
    pub runs: u64,
    pub chains: u64,
    pub events: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct WorkflowState {
    pub last_status: Option<Status>,
    /// When the last successful run started, so that a watermark taken from it misses nothing.
    pub last_success_at: Option<Timestamp>,
    /// The times of its enabled schedule, and the time up to which its slots are dealt with.
    pub scheduled: Option<(String, Timestamp)>,
}
