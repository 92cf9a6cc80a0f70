//! Tables: formats, SQL, validation and partitioning. The only crate that names polars.

mod column;
mod compare;
mod concat;
mod convert;
mod error;
mod exchange;
mod grid;
mod groups;
mod keys;
mod kind;
mod lookup;
mod memory;
mod numbering;
mod parallel;
mod read;
mod schema;
pub mod sql;
mod stored;
mod table;
mod upsert;
mod validate;
mod write;

pub use column::Column;
pub use compare::compare;
pub use concat::concat;
pub use convert::kind_of;
pub use error::{Error, Result};
pub use exchange::Builder;
pub use groups::Partition;
pub use kind::Kind;
pub use memory::Spilling;
pub use parallel::read_file;
pub use read::{ReadOptions, Reading, read};
pub use table::Table;
pub use upsert::{Upsert, upsert};
pub use validate::{BoundRule, Validation};
pub use write::{WriteOptions, write};

#[cfg(test)]
mod tests;
