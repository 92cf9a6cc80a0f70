//! The store: sled, its group commit, the batch catalog. The only crate that names sled.

mod backup;
mod blobs;
mod bundle;
mod catalog;
mod changes;
mod error;
mod keys;
mod ledger;
mod open;
mod store;
mod tree;
mod writer;

pub use backup::restore;
pub use blobs::Held;
pub use catalog::{Catalog, Kept, Provenance, Shelf, ShelfKey};
pub use changes::Changes;
pub use error::{Error, Result};
pub use keys::{Key, Prefix};
pub use ledger::{Ledger, Slot};
pub use open::{FORMAT_VERSION, holds_state};
pub use store::{Store, Ticket};

#[cfg(test)]
mod tests;
