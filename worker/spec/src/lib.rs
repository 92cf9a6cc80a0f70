//! Definitions, templates and their compiler, and what the server and a worker say to each other.

mod compile;
pub mod config;
mod diagnostics;
pub mod environment;
pub mod graph;
mod lints;
mod project;
pub mod protocol;
pub mod records;
pub mod rehearsal;
pub mod remote;
mod sandbox;
mod schema;
mod secrets;
mod sources;
mod template;
mod yaml;

pub use compile::{Review, is_name, task_header};
pub use diagnostics::{Diagnostic, Diagnostics, Problem, Severity, Span};
pub use project::{Access, Block, Handlers, Liveness, MAIN, Occasion, Project, Step, TableSource, Vars, Workflow};
pub use sandbox::Sandbox;
pub use schema::schema;
pub use sources::{PROJECT_FILE, Sources};
pub use template::{
    Bound, BoundSql, Dialect, Expression, Reference, Rows, Scope, Sql, Statement, Template, Use, find_column,
    path_segment,
};
pub use yaml::Name;
