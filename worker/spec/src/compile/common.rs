//! The keys that any step takes.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::Expression;
use crate::config::{Duration, OnError, Retry};
use crate::yaml::{Name, Node};

pub(super) const COMMON_KEYS: [&str; 14] = [
    "id",
    "description",
    "needs",
    "from",
    "if",
    "timeout",
    "retry",
    "on_error",
    "commit",
    "idempotent",
    "on_success",
    "on_retry",
    "on_failure",
    "finally",
];

/// The keys that any step takes.
#[derive(Default, Deserialize, JsonSchema)]
pub(crate) struct Common {
    /// Names the step and its table.
    pub id: Option<Name>,
    /// What it is for.
    pub description: Option<String>,
    /// Steps to wait for. By default, the one above.
    pub needs: Option<Vec<Name>>,
    /// Its input table, as `ID` or `ID.OUTPUT`. By default, that of the last step it needs.
    pub from: Option<Name>,
    /// Skips the step unless this is true.
    #[serde(rename = "if")]
    pub condition: Option<Expression>,
    /// For each attempt.
    pub timeout: Option<Duration>,
    /// Tries again after a failure.
    pub retry: Option<Retry>,
    /// With `continue`, a failure does not stop the run.
    #[serde(default)]
    pub on_error: OnError,
    /// Commits what the run has staged when this step ends.
    #[serde(default)]
    pub commit: bool,
    /// Its outside effect may be repeated after a crash.
    #[serde(default)]
    pub idempotent: bool,
    /// Steps to run after a success.
    #[schemars(with = "Option<crate::schema::Steps>")]
    pub on_success: Option<Node>,
    /// Steps to run before each further attempt.
    #[schemars(with = "Option<crate::schema::Steps>")]
    pub on_retry: Option<Node>,
    /// Steps to run after the last attempt has failed.
    #[schemars(with = "Option<crate::schema::Steps>")]
    pub on_failure: Option<Node>,
    /// Steps to run after either end.
    #[schemars(with = "Option<crate::schema::Steps>")]
    pub finally: Option<Node>,
}
