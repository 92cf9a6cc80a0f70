//! Loaded tables by blob, so that a loop reads and indexes its data once.

use std::ops::Range;

use eddy_spec::protocol::Blobs;
use eddy_spec::records::{BlobId, TableRef};
use eddy_tables::Table;
use indexmap::IndexMap;
use parking_lot::Mutex;

const BUDGET_BYTES: usize = 1 << 30;
/// Kept whatever their size: a loop over a table larger than the budget must stay linear.
const ALWAYS_KEPT: usize = 4;
const MAX_TABLES: usize = 256;
/// A smaller table is decoded faster than it would push others out.
const MIN_BYTES: usize = 2048;

/// Least recently used first, each with its size.
#[derive(Default)]
pub struct Cache(Mutex<IndexMap<BlobId, (Table, usize)>>);

impl Cache {
    pub fn load(&self, place: TableRef, blobs: &dyn Blobs) -> Result<Table, String> {
        let whole = match self.get(place.blob) {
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

    /// Some of a table's rows. A first page does not wait for the rest to be read.
    pub fn rows(&self, place: TableRef, rows: Range<usize>, blobs: &dyn Blobs) -> Result<Table, String> {
        let (offset, end) = (place.offset as usize, rows.end.min(place.rows as usize));
        let start = self.get(place.blob).or_else(|| Table::decode_start(blobs.ends(place.blob)?).ok());
        match start.filter(|start| offset + end <= start.height()) {
            Some(start) => Ok(start.slice(offset + rows.start.min(end)..offset + end)),
            None => Ok(self.load(place, blobs)?.slice(rows)),
        }
    }

    fn get(&self, id: BlobId) -> Option<Table> {
        let mut tables = self.0.lock();
        let (at, last) = (tables.get_index_of(&id)?, tables.len() - 1);
        tables.move_index(at, last);
        Some(tables[last].0.clone())
    }

    pub fn insert(&self, id: BlobId, table: &Table, encoded_bytes: usize) {
        if encoded_bytes < MIN_BYTES {
            return;
        }
        let mut tables = self.0.lock();
        tables.insert(id, (table.clone(), table.footprint(encoded_bytes)));
        while tables.len() > MAX_TABLES
            || (tables.len() > ALWAYS_KEPT && tables.values().map(|table| table.1).sum::<usize>() > BUDGET_BYTES)
        {
            tables.shift_remove_index(0);
        }
    }

    pub fn forget(&self, ids: &[BlobId]) {
        let mut tables = self.0.lock();
        ids.iter().for_each(|id| _ = tables.shift_remove(id));
    }
}
