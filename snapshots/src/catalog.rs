//! Snapshots and kept parameters, in memory, with each change also written for the store.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use eddy_events::{Id, Value};
use eddy_spec::path_segment;
use eddy_spec::protocol::SaveMode;
use eddy_spec::records::{Batch, BlobId, ColumnTypes, TableRef};
use foldhash::HashMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::blobs::Holds;
use crate::changes::Change;
use crate::{Changes, Held, Key, Prefix, Result, Store};

/// A snapshot, or one chain's copy of it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ShelfKey {
    /// 0 for the space's own.
    pub chain: u64,
    pub name: String,
}

/// A snapshot's batches at one moment. A clone is free, and later saves leave it as it is.
#[derive(Clone, Default)]
pub struct Shelf {
    batches: imbl::OrdMap<u64, Arc<(Batch, Held)>>,
    pub rows: u64,
    head: Head,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Head {
    /// Counts changes, and numbers the batches.
    version: u64,
    /// The version at which a save or a deletion last took rows away.
    replaced_at: u64,
    columns: Arc<ColumnTypes>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Kept {
    /// Absent once it is reset.
    pub value: Option<Value>,
    pub version: u64,
}

#[derive(Clone, Copy)]
pub struct Provenance {
    pub time: Timestamp,
    pub run: Option<Id>,
    pub event: Option<Id>,
    pub chain: Option<Id>,
}

#[derive(Default)]
pub struct Catalog {
    /// Each with its batches' numbers by label.
    shelves: BTreeMap<ShelfKey, (Shelf, HashMap<String, u64>)>,
    kept: imbl::HashMap<String, Kept>,
    /// By run: the tables that its journal names.
    journals: HashMap<u64, HashMap<BlobId, Held>>,
    holds: Holds,
}

impl ShelfKey {
    fn key(&self) -> Key {
        Prefix::Snapshot.number(self.chain).text(&self.name)
    }
}

impl Shelf {
    /// Oldest first.
    pub fn batches(&self) -> impl DoubleEndedIterator<Item = &Batch> + ExactSizeIterator {
        self.batches.values().map(|held| &held.0)
    }

    pub fn version(&self) -> u64 {
        self.head.version
    }

    pub fn replaced_at(&self) -> u64 {
        self.head.replaced_at
    }

    pub fn columns(&self) -> &ColumnTypes {
        &self.head.columns
    }
}

impl Catalog {
    pub fn load(store: &Store) -> Result<Self> {
        let mut catalog = Self::default();
        for key in store.keys(&Prefix::Snapshot.key()) {
            let key = key?;
            let shelf = ShelfKey { chain: key.number_at(0), name: key.text_at(8) };
            if !key.goes_on_after(&shelf.key()) {
                catalog.shelves.entry(shelf).or_default().0.head = store.get(&key)?.unwrap_or_default();
            } else if let Some(batch) = store.get(&key)? {
                catalog.shelve(&shelf, batch);
            }
        }
        for record in store.scan(&Prefix::Kept.key()) {
            let (key, kept) = record?;
            catalog.kept.insert(key.text_at(0), kept);
        }
        for record in store.scan(&Prefix::Hold.key()) {
            let (key, id) = record?;
            catalog.journals.entry(key.number_at(0)).or_default().insert(id, catalog.holds.hold(id));
        }
        // Holding and letting go releases those that nothing else holds.
        store.suspect_blobs()?.into_iter().for_each(|id| drop(catalog.holds.hold(id)));
        Ok(catalog)
    }

    /// A copy of the space's own snapshots and the kept parameters, which holds none of this one's tables.
    pub fn fork(&self) -> Self {
        let mut copy = Self { kept: self.kept.clone(), ..Self::default() };
        for (key, shelf) in self.shelves().filter(|shelf| shelf.0.chain == 0) {
            copy.shelves.entry(key.clone()).or_default().0.head = shelf.head.clone();
            shelf.batches().for_each(|batch| copy.shelve(key, batch.clone()));
        }
        copy
    }

    pub fn shelf(&self, key: &ShelfKey) -> Option<&Shelf> {
        self.shelves.get(key).map(|shelf| &shelf.0)
    }

    pub fn shelves(&self) -> impl Iterator<Item = (&ShelfKey, &Shelf)> {
        self.shelves.iter().map(|(key, shelf)| (key, &shelf.0))
    }

    /// Stores a table, which stays while the result or any batch or journal holds it.
    pub fn add_blob(&mut self, id: BlobId, parts: Vec<Bytes>, changes: &mut Changes) -> Held {
        changes.0.push(Change::Blob(id, parts));
        self.holds.hold(id)
    }

    /// Nothing for a table that is not new and that nothing holds, as it may be gone.
    pub fn hold(&mut self, id: BlobId, is_new: bool) -> Option<Held> {
        if is_new { Some(self.holds.hold(id)) } else { self.holds.hold_existing(id) }
    }

    fn shelve(&mut self, key: &ShelfKey, batch: Batch) {
        let held = self.holds.hold(batch.table.blob);
        let (shelf, labels) = self.shelves.entry(key.clone()).or_default();
        labels.extend(batch.label.as_ref().map(|label| (path_segment(label), batch.number)));
        shelf.rows += batch.table.rows;
        shelf.batches.insert(batch.number, Arc::new((batch, held)));
    }

    /// Takes a batch away without counting as a change: retention replaces nothing that a run read.
    pub fn evict(&mut self, key: &ShelfKey, number: u64, changes: &mut Changes) -> Option<Batch> {
        let (shelf, labels) = self.shelves.get_mut(key)?;
        let batch = shelf.batches.remove(&number)?.0.clone();
        batch.label.iter().for_each(|label| _ = labels.remove(&path_segment(label)));
        shelf.rows -= batch.table.rows;
        changes.delete(key.key().number(number));
        Some(batch)
    }

    /// Gives whether the snapshot now has fewer rows.
    pub fn save(
        &mut self,
        key: &ShelfKey,
        (table, mode, columns): (TableRef, SaveMode, ColumnTypes),
        from: Provenance,
        changes: &mut Changes,
    ) -> bool {
        let (shelf, labels) = self.shelves.entry(key.clone()).or_default();
        let (rows_before, number) = (shelf.rows, shelf.head.version + 1);
        let replaced: Vec<u64> = match &mode {
            SaveMode::Whole => shelf.batches.keys().copied().collect(),
            SaveMode::Append { label } => {
                label.iter().filter_map(|label| labels.get(&path_segment(label)).copied()).collect()
            }
            SaveMode::Amend(old) => {
                shelf.batches().filter(|batch| batch.table == *old).map(|batch| batch.number).collect()
            }
        };
        shelf.head.version = number;
        if !replaced.is_empty() || matches!(mode, SaveMode::Whole) {
            shelf.head.replaced_at = number;
        }
        if replaced.len() == shelf.batches.len() {
            shelf.head.columns = Arc::new(columns);
        } else {
            let is_news = |(name, declared): &(String, Option<String>)| {
                shelf.head.columns.get(name).is_none_or(|known| known.is_none() && declared.is_some())
            };
            let news: Vec<_> = columns.into_iter().filter(is_news).collect();
            if !news.is_empty() {
                Arc::make_mut(&mut shelf.head.columns).extend(news);
            }
        }
        changes.put(key.key(), &shelf.head);

        // The new batch may be a slice of one that it replaces.
        let _held = self.holds.hold(table.blob);
        let old: Vec<Batch> = replaced.into_iter().filter_map(|number| self.evict(key, number, changes)).collect();
        let Provenance { time, run, event, chain } = from;
        match mode {
            SaveMode::Amend(_) => {
                for batch in old.into_iter().filter(|_| table.rows > 0).map(|batch| Batch { table, ..batch }) {
                    changes.put(key.key().number(batch.number), &batch);
                    self.shelve(key, batch);
                }
                return false;
            }
            SaveMode::Whole | SaveMode::Append { .. } => {
                let label = if let SaveMode::Append { label } = mode { label } else { None };
                let batch = Batch { number, label, table, time, run, event, chain };
                changes.put_new(key.key().number(number), &batch);
                self.shelve(key, batch);
            }
        }
        self.shelf(key).is_some_and(|shelf| shelf.rows < rows_before)
    }

    /// Deletes one batch, or all. Gives how many went.
    pub fn delete(&mut self, key: &ShelfKey, batch: Option<u64>, changes: &mut Changes) -> usize {
        let numbers: Vec<u64> = self.shelf(key).into_iter().flat_map(|shelf| shelf.batches.keys().copied()).collect();
        let deleted = numbers
            .into_iter()
            .filter(|number| batch.is_none_or(|batch| batch == *number))
            .filter_map(|number| self.evict(key, number, changes))
            .count();
        if let Some((shelf, _)) = self.shelves.get_mut(key).filter(|_| deleted > 0) {
            shelf.head.version += 1;
            shelf.head.replaced_at = shelf.head.version;
            if shelf.batches.is_empty() {
                shelf.head.columns = Arc::default();
            }
            changes.put(key.key(), &shelf.head);
        }
        deleted
    }

    pub fn drop_chain(&mut self, chain: u64, changes: &mut Changes) {
        let own =
            self.shelves.range(ShelfKey { chain, name: String::new() }..).take_while(|(key, _)| key.chain == chain);
        for key in own.map(|(key, _)| key.clone()).collect::<Vec<_>>() {
            self.delete(&key, None, changes);
            self.shelves.remove(&key);
            changes.delete(key.key());
        }
    }

    /// Every kept parameter as it is now, by `workflow/name`.
    pub fn kept(&self) -> impl Fn(&str) -> Kept + Send + Sync + use<> {
        let all = self.kept.clone();
        move |param| all.get(param).cloned().unwrap_or_default()
    }

    pub fn keep(&mut self, param: &str, value: Option<Value>, changes: &mut Changes) {
        let kept = self.kept.entry(param.into()).or_default();
        *kept = Kept { value, version: kept.version + 1 };
        changes.put(Prefix::Kept.text(param), kept);
    }

    pub fn hold_for_run(&mut self, run: u64, id: BlobId, changes: &mut Changes) {
        if self.journals.entry(run).or_default().insert(id, self.holds.hold(id)).is_none() {
            changes.put_new(Prefix::Hold.number(run).bytes(id.as_bytes()), &id);
        }
    }

    pub fn release_run(&mut self, run: u64, changes: &mut Changes) {
        for id in self.journals.remove(&run).into_iter().flat_map(HashMap::into_keys) {
            changes.delete(Prefix::Hold.number(run).bytes(id.as_bytes()));
        }
    }

    /// Drops the tables that nothing holds any more, and names them.
    pub fn collect(&mut self, changes: &mut Changes) -> Vec<BlobId> {
        let released = self.holds.take_released();
        changes.0.extend(released.iter().copied().map(Change::DropBlob));
        released
    }
}
