//! Runs, chains, events and audit entries are stored sixteen to a key, compressed.
//!
//! sled's cost is mostly for each key, and neighbours are written together and differ little.

use crate::{Error, Key, Ledger, Prefix, Result, Store};

const RECORDS: usize = 16;
/// A larger record has its own key, so that no change to its neighbours rewrites it.
pub(crate) const MAX_BUNDLED: usize = 4096;

fn bundles_of(kind: Prefix) -> Key {
    Prefix::Bundle.key().bytes(&[kind as u8])
}

/// The key of the bundle that may hold this record, and the position there.
pub(crate) fn place_of(key: &Key) -> Option<(Key, usize)> {
    let kind = [Prefix::Audit, Prefix::Chain, Prefix::Event, Prefix::Run]
        .into_iter()
        .find(|kind| key.0.first() == Some(&(*kind as u8)))?;
    let number = key.number_at(0);
    Some((bundles_of(kind).number(number / RECORDS as u64), number as usize % RECORDS))
}

/// Each record after its length in two bytes. An absent one is empty.
#[derive(Default)]
pub(crate) struct Bundle(Vec<u8>);

impl Bundle {
    pub fn open(stored: &[u8]) -> Result<Self> {
        lz4_flex::block::decompress_size_prepended(stored).map(Self).map_err(|error| Error::Damaged(error.to_string()))
    }

    pub fn records(&self) -> [&[u8]; RECORDS] {
        let mut rest = &self.0[..];
        std::array::from_fn(|_| {
            let split = rest
                .split_first_chunk()
                .and_then(|(length, after)| after.split_at_checked(u16::from_le_bytes(*length).into()));
            let record;
            (record, rest) = split.unwrap_or_default();
            record
        })
    }

    /// Nothing if all are absent.
    pub fn pack(records: [&[u8]; RECORDS]) -> Option<Vec<u8>> {
        let mut bytes = Vec::with_capacity(records.iter().map(|record| 2 + record.len()).sum());
        for record in records {
            bytes.extend((record.len() as u16).to_le_bytes());
            bytes.extend(record);
        }
        (bytes.len() > 2 * RECORDS).then(|| lz4_flex::block::compress_prepend_size(&bytes))
    }
}

impl Store {
    /// The records of these numbers, which must be in the ledger and never change. Neighbours are read together.
    pub fn unchanging<T: serde::de::DeserializeOwned>(&self, ledger: Ledger, numbers: &[u64]) -> Result<Vec<T>> {
        let mut found = Vec::with_capacity(numbers.len());
        for neighbours in numbers.chunk_by(|a, b| a / RECORDS as u64 == b / RECORDS as u64) {
            let bundle = place_of(&ledger.record(neighbours[0]))
                .map(|place| self.tree().bundle(&place.0))
                .transpose()?
                .unwrap_or_default();
            let records = bundle.records();
            for number in neighbours {
                match records[*number as usize % RECORDS] {
                    [] => found.extend(self.get(&ledger.record(*number))?),
                    record => found.push(rmp_serde::from_slice(record)?),
                }
            }
        }
        Ok(found)
    }

    /// From the lowest to the highest number of the durable records of this kind.
    pub fn numbers(&self, kind: Prefix) -> Result<Option<std::ops::RangeInclusive<u64>>> {
        let ends = |start: Key| [self.keys(&start).next(), self.keys(&start).next_back()].into_iter().flatten();
        let mut numbers = ends(kind.key()).map(|key| Ok(key?.number_at(0))).collect::<Result<Vec<_>>>()?;
        for key in ends(bundles_of(kind)) {
            let key = key?;
            let bundle = self.tree().bundle(&key)?;
            let present =
                (key.number_at(1) * RECORDS as u64..).zip(bundle.records()).filter(|(_, record)| !record.is_empty());
            numbers.extend(present.map(|(number, _)| number));
        }
        Ok(numbers.iter().min().zip(numbers.iter().max()).map(|(first, last)| *first..=*last))
    }
}
