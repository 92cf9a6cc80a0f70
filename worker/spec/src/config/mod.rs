//! What users write, one struct for each map. A struct's first field is also its short form.

mod action;
mod automation;
mod connection;
mod databases;
mod duration;
mod email;
mod event;
mod files;
mod http;
mod programs;
mod rules;
mod schedule;
mod setting;
mod settings;
mod snapshot;
mod steps;
mod tasks;
mod test;

pub use action::Action;
pub use automation::{Automation, Batching, Throttle, Trigger};
pub use connection::{
    Api, Auth, BigQuery, Connection, DATABASE_URL, GCP_PROJECT, OAuth2, Postgres, Rate, Smtp, Sqlite,
};
pub use databases::{Query, TableCheck, Transaction, WriteMode, WriteTable};
pub use duration::Duration;
pub use email::{Attachment, Email, Recipients};
pub use event::{BUILT_IN_EVENTS, EventType, Watch, Webhook};
pub use files::{Delimiter, Export, Format, Formulas, Move, Read, Totals};
pub use http::{Http, NextPage};
pub use programs::{Python, PythonType, Script, Shell, Variable};
pub use rules::{ColumnTest, InSnapshot, Pattern, Rule, RuleGroup, Ruleset, Validate};
pub use schedule::{Catchup, Cron, Schedule, Zone};
pub use setting::Setting;
pub use settings::{Concurrency, Limits, OnError, Retention, Retry, WhenBusy};
pub use snapshot::{Batches, Keep, Snapshot, SnapshotScope};
pub use steps::{Call, Compare, Fire, ForEach, Load, Save, Split};
pub(crate) use tasks::StepType;
pub use tasks::{Await, Custom};
pub use test::{Data, Expect, Given, Test, When};
