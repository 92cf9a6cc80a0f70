//! Executes one run. It never opens the store: all that it reads and commits goes through a `Host`.

mod cache;
mod connections;
mod context;
mod executor;
mod files;
mod frame;
mod halt;
mod handlers;
mod mail;
mod process;
pub mod remote;
mod review;
mod run;

mod scope;
mod step;
mod steps;
mod transaction;

pub use connections::test_connection;
pub use eddy_tables::Spilling;
pub use executor::Worker;
pub use steps::rehearsal::{file_of, records, rows_in, table_of};
