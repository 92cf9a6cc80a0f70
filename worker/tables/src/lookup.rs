//! Indexes of the columns that are searched again and again, which keep a loop over a large table linear.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use parking_lot::Mutex;
use polars::prelude::Series;
use polars_buffer::Buffer;

use crate::column::Selection;
use crate::groups::Groups;
use crate::kind::Kind;
use crate::{Column, Result, convert};

/// A shorter part of a column is as quickly scanned.
const LEAST_ROWS: usize = 1024;
const MAX_SELECTIONS: usize = 16;
/// An index takes about as long to build as so many joins take.
const JOINS_BEFORE_AN_INDEX: usize = 3;
/// Looking a value up costs about as much as joining so many rows.
const ROWS_A_LOOK_UP: usize = 16;

/// The rows that hold each value of a column, by the value's one plain spelling.
pub(crate) struct Index {
    order: Buffer<u32>,
    ranges: HashMap<Option<String>, Range<usize>>,
}

impl Index {
    pub fn of(column: &Column) -> Result<Self> {
        let groups = Groups::of(std::slice::from_ref(column), column.len())?;
        let (order, ranges) = groups.arrange();
        let keys = convert::format(&column.take(groups.first_rows).series()?)?;
        Ok(Self { order, ranges: keys.iter().map(|key| key.map(String::from)).zip(ranges).collect() })
    }

    /// `value` is one value of the column's own kind.
    pub fn rows_with(&self, value: &Series) -> Result<Buffer<u32>> {
        Ok(self.order.clone().sliced(self.range(convert::format(value)?.get(0))))
    }

    fn range(&self, spelling: Option<&str>) -> Range<usize> {
        self.ranges.get(&spelling.map(String::from)).cloned().unwrap_or_default()
    }
}

/// The selections of one column's values that were searched lately, the latest first.
#[derive(Default)]
pub(crate) struct Searches(Mutex<Vec<Searched>>);

struct Searched {
    rows: Selection,
    times: usize,
    /// Present once a thread has begun to build it. The others go on without it meanwhile.
    index: Option<Arc<OnceLock<Arc<Index>>>>,
}

impl Column {
    /// An index of its values, once they have been searched `patience` times without one.
    pub(crate) fn index(&self, patience: usize) -> Result<Option<Arc<Index>>> {
        if self.len() < LEAST_ROWS && !self.is_whole() {
            return Ok(None);
        }
        let mut all = self.searches().0.lock();
        let known = all.iter().position(|known| known.rows.is_same(&self.rows)).map(|at| all.remove(at));
        let Searched { rows, times, index } =
            known.unwrap_or_else(|| Searched { rows: self.rows.clone(), times: 0, index: None });
        let is_due = index.is_none() && times >= patience;
        let index = index.or_else(|| is_due.then(Arc::default));
        // The others may take as much room as one index of all the values.
        let mut room = Some(self.whole().len());
        all.retain(|other| {
            room = room.and_then(|room| room.checked_sub(other.rows.len()));
            room.is_some()
        });
        all.truncate(MAX_SELECTIONS - 1);
        all.insert(0, Searched { rows, times: times + 1, index: index.clone() });
        drop(all);
        let Some(index) = index else { return Ok(None) };
        if is_due {
            _ = index.set(Index::of(self)?.into());
        }
        Ok(index.get().cloned())
    }

    /// Where an index finds them faster than a join: in order, its rows that equal any of `values`, and up to `nulls` of
    /// those that are null.
    pub(crate) fn rows_among(&self, values: &Self, nulls: usize) -> Result<Option<Vec<u32>>> {
        let kind = self.kind();
        let suits = kind.widen(values.kind()) == Some(kind) && !matches!(kind, Kind::Float | Kind::Other | Kind::Null);
        if !suits || self.len() <= values.len() * ROWS_A_LOOK_UP {
            return Ok(None);
        }
        let Some(index) = self.index(JOINS_BEFORE_AN_INDEX)? else { return Ok(None) };
        let spellings = convert::format(&values.as_kind(kind)?)?;
        let mut ranges = Vec::from_iter(spellings.iter().flatten().map(|spelling| index.range(Some(spelling))));
        ranges.sort_unstable_by_key(|range| (range.start, range.end));
        ranges.dedup();
        let of_nulls = index.order[index.range(None)].iter().take(nulls);
        let mut rows =
            Vec::from_iter(ranges.into_iter().flat_map(|range| &index.order[range]).chain(of_nulls).copied());
        rows.sort_unstable();
        Ok(Some(rows))
    }

    /// As the choices for `values`: perhaps without those that match none, but still with a null or any row if it has one.
    pub(crate) fn narrowed_to(&self, values: &Self) -> Result<Self> {
        Ok(self.rows_among(values, 1)?.map_or_else(|| self.clone(), |rows| self.take([&[0], &rows[..]].concat())))
    }
}
