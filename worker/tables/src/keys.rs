//! A column's values as keys to hash and compare. Null is a value like any other here.

use std::borrow::Cow;
use std::hash::{BuildHasher, Hash, Hasher};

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
#[derive(PartialEq, Eq)]
enum TextKey<'a> {
    /// Its bytes, and in the last of them its length plus 1. All zero for null.
    Short(u64, u64),
    Long(Cow<'a, str>),
}

impl Hash for TextKey<'_> {
    #[inline(always)]
    fn hash<H: Hasher>(&self, state: &mut H) {
        #[inline(never)]
        fn long(text: &str, state: &mut impl Hasher) {
            text.hash(state);
        }
        match self {
            Self::Short(first, last) => state.write_u128(u128::from(*first) << 64 | u128::from(*last)),
            Self::Long(text) => long(text, state),
        }
    }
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
        for (row, hash) in self.0.iter_mut().enumerate() {
            *hash = (self.1.hash_one((*hash, key(row))) >> 16) as u32;
        }
    }
}

/// The rows whose values in `columns` another row of their group has too.
pub(crate) fn repeated_rows(groups: &Groups, columns: &[Column]) -> Result<Vec<u32>> {
    let repeated = |groups: Groups, columns: &[Column]| -> Result<Vec<u32>> {
        let copies = columns.iter().try_fold(groups, Groups::split_by)?;
        let mut is_repeated = vec![false; copies.len()];
        let rows = || copies.of_row.iter().map(|group| *group as usize).zip(0_u32..);
        rows()
            .filter(|(group, row)| copies.first_rows[*group] != *row)
            .for_each(|(group, _)| is_repeated[group] = true);
        Ok(Vec::from_iter(rows().filter(|(group, _)| is_repeated[*group]).map(|(_, row)| row)))
    };
    if parallel::is_long(groups.of_row.len()) {
        return repeated(groups.clone(), columns);
    }
    let suspects = suspects(groups, columns)?;
    let of_row = suspects.iter().map(|row| groups.of_row[*row as usize]).collect();
    let columns = Vec::from_iter(columns.iter().map(|column| column.take(suspects.clone())));
    let found = repeated(Groups { of_row, first_rows: Vec::new() }, &columns)?;
    Ok(found.into_iter().map(|at| suspects[at as usize]).collect())
}

/// The rows that may be repeated. While it fits the cache, a bitmap of hashes rules out most others cheaply.
fn suspects(groups: &Groups, columns: &[Column]) -> Result<Vec<u32>> {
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
    Ok((0..hashes.len() as u32).filter(is_suspect).collect())
}
