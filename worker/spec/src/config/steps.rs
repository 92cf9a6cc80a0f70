//! The steps that work on tables, snapshots and events.

use std::num::NonZeroU32;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::yaml::Node;
use crate::{Block, Name, Sql, Template};

/// Parts a table in two: the chosen rows, and `.rest`.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Split {
    /// Chooses the rows for which this is true.
    #[serde(rename = "where")]
    pub condition: Option<Sql>,
    /// Chooses this many rows from the top.
    pub first: Option<Template>,
}

/// Finds how the input differs from another table.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Compare {
    /// Another step's table.
    pub against: Name,
    /// The columns that tell a row.
    pub key: Vec<String>,
    /// Numbers that differ by no more than this are the same.
    pub tolerance: Option<Template>,
}

/// Saves the input table as a batch that later runs can load.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Save {
    /// One of `snapshots`.
    pub snapshot: Name,
    /// Replaces the earlier batch with this label, so that a second run adds no duplicates.
    pub replace: Option<Template>,
    /// Updates the rows that have the same values in these columns, and adds the others.
    #[serde(default)]
    pub key: Vec<String>,
}

/// Loads a snapshot: all its batches as one table, oldest first.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Load {
    /// One of `snapshots`.
    pub snapshot: Name,
    /// Only this many of the newest batches.
    pub last: Option<Template>,
    /// Only batches saved at or after this date or time, or within this duration.
    pub since: Option<Template>,
    /// Adds `batch_number`, `batch_label`, `batch_time` and `batch_run`.
    #[serde(default)]
    pub batch_columns: bool,
}

/// Fires an event when the run commits.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Fire {
    /// One of `events`.
    pub event: Name,
    /// Its fields.
    #[serde(default)]
    pub with: IndexMap<Name, Template>,
    /// Fires once a row. A field that `with` leaves out takes the column of its name.
    pub each: Option<Each>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Each {
    Row,
}

/// Runs steps once for each group, row or value.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct ForEach {
    /// Runs once for each value of these columns, on its rows.
    #[serde(default)]
    pub by: Vec<String>,
    /// Runs once for each row.
    pub each: Option<Each>,
    /// Runs once for each item of a list.
    #[serde(rename = "in")]
    pub list: Option<Template>,
    /// What each iteration does.
    #[schemars(with = "crate::schema::Steps")]
    pub(crate) steps: Node,
    /// How many iterations may run at once. By default, one for each core.
    pub concurrency: Option<NonZeroU32>,
    #[serde(skip)]
    pub body: Block,
}

/// Runs another workflow inside this run, on the input table.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Call {
    /// One of `workflows`.
    pub workflow: Name,
    /// Its parameters.
    #[serde(default)]
    pub with: IndexMap<Name, Template>,
}

impl ForEach {
    pub const MAX_CONCURRENCY: usize = 256;
}
