//! A column's values as keys to hash and compare. Null is a value like any other here.

use std::borrow::Cow;
use std::hash::{BuildHasher, Hash};

use polars::prelude::{DataType, StaticArray};

use crate::column::Selection;
use crate::groups::Groups;
use crate::kind::Kind;
use crate::{Column, Result, convert, parallel};

/// Work that is compiled once for each type of key.
pub(crate) trait OnKeys {
    type Output;
    fn with<K: Hash + Eq>(self, key: impl Fn(usize) -> K + Sync) -> Self::Output;
}

/// One float for all that SQL takes as equal: both zeros, and every NaN.
#[inline]
pub(crate) fn canonical(float: f64) -> f64 {
    if float.is_nan() { f64::NAN } else { float + 0.0 }
}

/// Short text is held in the key itself, so that comparing it needs no trip to where it was read.
#[derive(PartialEq, Eq, Hash)]
enum TextKey<'a> {
    /// Its bytes, and in the last of them its length plus 1. All zero for null.
    Short(u64, u64),
    Long(Cow<'a, str>),
}

impl<'a> TextKey<'a> {
    #[inline(always)]
    fn of(text: Option<Cow<'a, str>>) -> Self {
        let Some(text) = text else { return Self::Short(0, 0) };
        let (bytes, mark) = (text.as_bytes(), (text.len() as u64 + 1) << 56);
        match (bytes.first_chunk(), bytes.last_chunk()) {
            _ if bytes.len() > 15 => Self::Long(text),
            // The two overlap by a byte or more, which makes room for the length.
            (Some(first), Some(last)) => Self::Short(u64::from_le_bytes(*first), u64::from_le_bytes(*last) >> 8 | mark),
            _ => Self::Short(bytes.iter().fold(0, |all, byte| all << 8 | u64::from(*byte)), mark),
        }
    }
}

impl Column {
    pub(crate) fn on_keys<W: OnKeys>(&self, work: W) -> Result<W::Output> {
        let kind = self.kind();
        if kind.is_text() || matches!(kind, Kind::Binary | Kind::Other | Kind::Null) {
            let texts = self.texts()?;
            return Ok(work.with(|row| TextKey::of(texts.get(row))));
        }
        if kind == Kind::Int && self.is_unparsed() && matches!(self.rows, Selection::Range(_)) {
            // A key is seldom needed twice, so parsing it on the way saves the memory of a whole column.
            let texts = self.texts()?;
            return Ok(work.with(|row| convert::parse_int(texts.get(row)?.trim_ascii())));
        }
        let series = self.series()?.rechunk();
        Ok(match kind {
            Kind::Decimal(_) => {
                let digits = series.decimal()?.physical().downcast_as_array();
                work.with(|row| digits.get(row))
            }
            Kind::Float => {
                let floats = series.f64()?.downcast_as_array();
                work.with(|row| floats.get(row).map(|float| canonical(float).to_bits()))
            }
            _ => {
                let ints = series.to_physical_repr().cast(&DataType::Int64)?;
                let ints = ints.i64()?.downcast_as_array();
                work.with(|row| ints.get(row))
            }
        })
    }
}

/// Mixes each row's key into its hash.
struct Mix<'a>(&'a mut [u32], foldhash::fast::RandomState);

impl OnKeys for Mix<'_> {
    type Output = ();

    fn with<K: Hash + Eq>(self, key: impl Fn(usize) -> K + Sync) {
        parallel::update(self.0, |row, hash| *hash = (self.1.hash_one((*hash, key(row))) >> 16) as u32);
    }
}

/// The rows whose values in `columns` another row of their group has too.
///
/// Most rows have none, and a bitmap of hashes that fits the cache rules those out. Only the rest are compared.
pub(crate) fn repeated_rows(groups: &Groups, columns: &[Column]) -> Result<Vec<u32>> {
    let mut hashes = groups.of_row.clone();
    columns.iter().try_for_each(|column| column.on_keys(Mix(&mut hashes, Default::default())))?;
    let words = (hashes.len() / 4).next_power_of_two();
    let place = |hash: u32| ((hash as usize >> 6) & (words - 1), 1_u64 << (hash & 63));
    let mut seen = vec![(0_u64, 0_u64); words];
    for (word, bit) in hashes.iter().map(|hash| place(*hash)) {
        let (once, twice) = &mut seen[word];
        (*once, *twice) = (*once | bit, *twice | (*once & bit));
    }
    let is_suspect = |row: &u32| matches!(place(hashes[*row as usize]), (word, bit) if seen[word].1 & bit != 0);
    let suspects = parallel::in_chunks(hashes.len(), |rows| {
        Vec::from_iter((rows.start as u32..rows.end as u32).filter(is_suspect))
    })
    .concat();
    let own_groups =
        Groups { of_row: suspects.iter().map(|row| groups.of_row[*row as usize]).collect(), first_rows: Vec::new() };
    let copies =
        columns.iter().try_fold(own_groups, |copies, column| copies.split_by(&column.take(suspects.clone())))?;
    let sizes = copies.sizes();
    Ok(suspects
        .into_iter()
        .zip(copies.of_row)
        .filter(|(_, group)| sizes[*group as usize] > 1)
        .map(|(row, _)| row)
        .collect())
}
