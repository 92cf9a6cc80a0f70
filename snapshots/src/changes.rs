//! Writes that become durable together.

use bytes::Bytes;
use eddy_spec::records::BlobId;
use serde::Serialize;

use crate::{Key, Ledger, Slot};

#[derive(Default)]
pub struct Changes(pub(crate) Vec<Change>);

pub(crate) enum Change {
    Put { key: Key, value: Vec<u8>, is_new: bool },
    Delete(Key),
    Slot(Ledger, u64, Option<Slot>),
    Blob(BlobId, Vec<Bytes>),
    DropBlob(BlobId),
}

/// MessagePack with field names, so that a record can gain fields without a migration.
pub(crate) fn encode(record: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(512);
    rmp_serde::encode::write_named(&mut bytes, record).expect("records hold nothing that MessagePack lacks");
    bytes
}

impl Changes {
    pub fn put(&mut self, key: Key, record: &impl Serialize) {
        self.0.push(Change::Put { key, value: encode(record), is_new: false });
    }

    /// As `put`, for a key that is surely not there. If it is deleted again soon, it is never written.
    pub fn put_new(&mut self, key: Key, record: &impl Serialize) {
        self.0.push(Change::Put { key, value: encode(record), is_new: true });
    }

    pub fn delete(&mut self, key: Key) {
        self.0.push(Change::Delete(key));
    }

    pub fn set_slot(&mut self, ledger: Ledger, number: u64, slot: Option<Slot>) {
        self.0.push(Change::Slot(ledger, number, slot));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
