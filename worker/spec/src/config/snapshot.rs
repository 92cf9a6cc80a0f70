//! A snapshot's definition.

use std::num::NonZeroU32;

use eddy_events::Type;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Deserialize)]
pub struct Snapshot {
    pub batches: Batches,
    pub description: Option<String>,
    /// Columns that every batch must have, and their types.
    #[serde(default)]
    pub columns: IndexMap<String, Type>,
    /// Without it, no batch is ever dropped.
    pub keep: Option<Keep>,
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

#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Keep {
    pub batches: Option<NonZeroU32>,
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
