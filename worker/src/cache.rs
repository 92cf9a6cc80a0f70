//! Loaded tables, so that a loop reads and indexes its data once.

use std::collections::HashSet;
use std::ops::Range;

use eddy_spec::protocol::Blobs;
use eddy_spec::records::{BlobId, TableRef};
use eddy_tables::{Table, concat};
use indexmap::IndexMap;
use parking_lot::Mutex;

const BUDGET_BYTES: usize = 1 << 30;
/// Kept whatever their size: a loop over a table larger than the budget must stay linear.
const ALWAYS_KEPT: usize = 4;
const MAX_TABLES: usize = 256;
/// A smaller table is decoded faster than it would push others out.
const MIN_BYTES: usize = 2048;

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Blob(BlobId),
    /// Several batches, one under another.
    Stacked(Vec<TableRef>),
}

/// Least recently used first, each with its size.
#[derive(Default)]
pub struct Cache(Mutex<IndexMap<Key, (Table, usize)>>);

impl Cache {
    pub fn load(&self, place: TableRef, blobs: &dyn Blobs) -> Result<Table, String> {
        let whole = match self.get(&Key::Blob(place.blob)) {
            Some(whole) => whole,
            None => {
                let bytes = blobs.blob(place.blob)?;
                let size = bytes.len();
                let whole = Table::decode(bytes)
                    .map_err(|error| format!("stored table {} is damaged: {error}; restore a backup", place.blob))?;
                whole.mark_stored(TableRef { offset: 0, rows: whole.height() as u64, ..place });
                self.insert(place.blob, &whole, size);
                whole
            }
        };
        Ok(whole.slice(place.offset as usize..(place.offset + place.rows) as usize))
    }

    /// The tables as one.
    pub fn load_all(&self, places: Vec<TableRef>, blobs: &dyn Blobs) -> Result<Table, String> {
        if let [only] = places[..] {
            return self.load(only, blobs);
        }
        let key = Key::Stacked(places.clone());
        let all = match self.get(&key) {
            Some(all) => all,
            None => {
                let parts = places.iter().map(|place| self.load(*place, blobs)).collect::<Result<Vec<_>, _>>()?;
                let (all, places) = (concat(&parts)?, HashSet::<TableRef>::from_iter(places));
                // A snapshot that has changed since would otherwise leave a copy for each change.
                let is_earlier =
                    |key: &Key| matches!(key, Key::Stacked(old) if old.iter().any(|old| places.contains(old)));
                self.0.lock().retain(|key, _| !is_earlier(key));
                self.keep(key, &all, all.cell_bytes());
                all
            }
        };
        // Where a run stores it is that run's own affair.
        Ok(all.slice(0..all.height()))
    }

    /// Some of a table's rows. A first page does not wait for the rest to be read.
    pub fn rows(&self, place: TableRef, rows: Range<usize>, blobs: &dyn Blobs) -> Result<Table, String> {
        let (offset, end) = (place.offset as usize, rows.end.min(place.rows as usize));
        let start = self.get(&Key::Blob(place.blob)).or_else(|| Table::decode_start(blobs.ends(place.blob)?).ok());
        match start.filter(|start| offset + end <= start.height()) {
            Some(start) => Ok(start.slice(offset + rows.start.min(end)..offset + end)),
            None => Ok(self.load(place, blobs)?.slice(rows)),
        }
    }

    fn get(&self, key: &Key) -> Option<Table> {
        let mut tables = self.0.lock();
        let (at, last) = (tables.get_index_of(key)?, tables.len() - 1);
        tables.move_index(at, last);
        Some(tables[last].0.clone())
    }

    pub fn insert(&self, id: BlobId, table: &Table, encoded_bytes: usize) {
        self.keep(Key::Blob(id), table, encoded_bytes);
    }

    fn keep(&self, key: Key, table: &Table, encoded_bytes: usize) {
        if encoded_bytes < MIN_BYTES {
            return;
        }
        let mut tables = self.0.lock();
        tables.insert(key, (table.clone(), table.footprint(encoded_bytes)));
        while tables.len() > MAX_TABLES
            || (tables.len() > ALWAYS_KEPT && tables.values().map(|table| table.1).sum::<usize>() > BUDGET_BYTES)
        {
            tables.shift_remove_index(0);
        }
    }

    pub fn forget(&self, ids: &[BlobId]) {
        let mut tables = self.0.lock();
        ids.iter().for_each(|id| _ = tables.shift_remove(&Key::Blob(*id)));
    }
}
