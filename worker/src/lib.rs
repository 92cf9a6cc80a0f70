//! Executes one run. It never opens the store: all that it reads and commits goes through a `Host`.

mod cache;
mod context;
mod executor;
mod files;
mod frame;
mod halt;
mod handlers;
mod mail;
mod run;
mod sandbox;
mod scope;
mod step;
mod steps;
mod transaction;

pub use executor::Worker;
pub use mail::test_connection;
