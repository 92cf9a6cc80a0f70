//! sled, made to hold values of any size and to really sync.

use std::fs::File;
use std::path::Path;

use parking_lot::RwLock;

use crate::bundle::{self, Bundle, MAX_BUNDLED};
use crate::{Error, Key, Prefix, Result};

/// sled puts a leaf of larger values into a file of its own, which it never syncs.
const MAX_VALUE: usize = 3500;
const CACHE_BYTES: u64 = 32 << 20;
/// A stored value's first byte: the rest is the value, or the number of its chunks.
const WHOLE: u8 = 0;
const CHUNKED: u8 = 1;

pub(crate) struct Tree {
    pub db: sled::Db,
    /// Absent for a scratch tree, which is never synced.
    file: Option<File>,
    /// Held to write, and to read what spans several keys.
    pub applying: RwLock<()>,
}

fn chunks_of(key: &Key) -> Key {
    Prefix::Chunk.number(key.0.len() as u64).bytes(&key.0)
}

impl Tree {
    pub fn open(dir: &Path) -> Result<Self> {
        // A kill while sled opens leaves these, and the next open would call them corruption.
        for entry in std::fs::read_dir(dir).into_iter().flatten().flatten() {
            if entry.file_name().to_string_lossy().ends_with(".generating") {
                std::fs::remove_file(entry.path())?;
            }
        }
        let db = sled::Config::new().path(dir).cache_capacity(CACHE_BYTES).open()?;
        Ok(Self { db, file: Some(File::open(dir.join("db"))?), applying: RwLock::new(()) })
    }

    pub fn scratch(dir: &Path) -> Result<Self> {
        let db =
            sled::Config::new().path(dir).cache_capacity(CACHE_BYTES).flush_every_ms(None).temporary(true).open()?;
        Ok(Self { db, file: None, applying: RwLock::new(()) })
    }

    pub fn is_scratch(&self) -> bool {
        self.file.is_none()
    }

    pub fn get(&self, key: &Key) -> Result<Option<Vec<u8>>> {
        let Some((bundle, at)) = bundle::place_of(key) else { return self.get_own(key) };
        // A record may move between its bundle and its own key.
        let _steady = self.applying.read_recursive();
        match self.bundle(&bundle)?.records()[at] {
            [] => self.get_own(key),
            record => Ok(Some(record.into())),
        }
    }

    pub fn bundle(&self, key: &Key) -> Result<Bundle> {
        self.get_own(key)?.map_or(Ok(Bundle::default()), |stored| Bundle::open(&stored))
    }

    fn get_own(&self, key: &Key) -> Result<Option<Vec<u8>>> {
        match self.db.get(&key.0)? {
            None => Ok(None),
            Some(stored) if stored[0] == WHOLE => Ok(Some(stored[1..].into())),
            Some(_) => {
                let _steady = self.applying.read_recursive();
                self.db.get(&key.0)?.map(|stored| self.assemble(key, &stored)).transpose()
            }
        }
    }

    pub fn assemble(&self, key: &Key, stored: &[u8]) -> Result<Vec<u8>> {
        if stored[0] == WHOLE {
            return Ok(stored[1..].into());
        }
        let mut value = Vec::new();
        for chunk in 0..Key(stored.into()).number_at(0) {
            let part = self.db.get(chunks_of(key).number(chunk).0)?;
            value.extend(&*part.ok_or_else(|| Error::Damaged("part of a record is missing".into()))?);
        }
        Ok(value)
    }

    pub fn put(batch: &mut sled::Batch, key: &Key, value: &[u8]) {
        if value.len() <= MAX_VALUE {
            return batch.insert(&key.0[..], [&[WHOLE], value].concat());
        }
        for (chunk, part) in (0..).zip(value.chunks(MAX_VALUE)) {
            batch.insert(chunks_of(key).number(chunk).0, part);
        }
        batch.insert(&key.0[..], Key(vec![CHUNKED]).number(value.len().div_ceil(MAX_VALUE) as u64).0);
    }

    /// Puts each record, or deletes it.
    pub fn change<'a>(
        &self,
        batch: &mut sled::Batch,
        records: impl Iterator<Item = (&'a Key, Option<&'a [u8]>)>,
    ) -> Result<()> {
        let mut bundled = Vec::new();
        for (key, value) in records {
            let place = bundle::place_of(key);
            let small = value.filter(|value| place.is_some() && value.len() <= MAX_BUNDLED);
            bundled.extend(place.map(|(bundle, at)| (bundle, at, small.unwrap_or_default())));
            match value {
                _ if small.is_some() => {}
                Some(value) => Self::put(batch, key, value),
                None => self.delete(batch, key)?,
            }
        }
        bundled.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        for changed in bundled.chunk_by(|a, b| a.0 == b.0) {
            let (key, before) = (&changed[0].0, self.bundle(&changed[0].0)?);
            let mut records = before.records();
            changed.iter().for_each(|(_, at, record)| records[*at] = record);
            match Bundle::pack(records) {
                Some(stored) => Self::put(batch, key, &stored),
                None => self.delete(batch, key)?,
            }
        }
        Ok(())
    }

    fn delete(&self, batch: &mut sled::Batch, key: &Key) -> Result<()> {
        // A value that is now small may have left chunks from when it was large.
        for chunk in self.db.scan_prefix(chunks_of(key).0).keys() {
            batch.remove(chunk?);
        }
        if self.db.contains_key(&key.0)? {
            batch.remove(&key.0[..]);
        }
        Ok(())
    }

    pub fn commit(&self, batch: sled::Batch) -> Result<()> {
        let applying = self.applying.write();
        self.db.apply_batch(batch)?;
        drop(applying);
        let Some(file) = &self.file else { return Ok(()) };
        // On Linux, sled's own flush only starts the write-back.
        self.db.flush()?;
        Ok(file.sync_data()?)
    }
}
