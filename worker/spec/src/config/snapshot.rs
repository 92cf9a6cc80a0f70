//! A snapshot's definition.

use std::num::NonZeroU32;

use eddy_events::Type;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A table that outlasts a run.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct Snapshot {
    /// Whether a save replaces it or adds a batch.
    pub batches: Batches,
    /// What it holds.
    pub description: Option<String>,
    /// Columns that every batch must have, and their types.
    #[serde(default)]
    pub columns: IndexMap<String, Type>,
    /// Without it, no batch is ever dropped.
    pub keep: Option<Keep>,
    /// Whether each chain has its own copy.
    #[serde(default)]
    pub scope: SnapshotScope,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Batches {
    /// A save replaces it.
    Single,
    /// A save adds a batch.
    Multi,
}

/// Which batches stay.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
pub struct Keep {
    /// The newest this many.
    pub batches: Option<NonZeroU32>,
    /// Those of the last this many days.
    pub days: Option<NonZeroU32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SnapshotScope {
    #[default]
    Space,
    /// Every chain has its own copy, dropped when the chain succeeds.
    Chain,
}
