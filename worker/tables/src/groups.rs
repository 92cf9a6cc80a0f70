//! Finds the rows that have the same values. Null is a value like any other here.

use std::ops::Range;

use eddy_events::Record;
use polars::prelude::*;
use polars_buffer::Buffer;

use crate::kind::Kind;
use crate::{Column, Result, Table, convert};

/// Groups are numbered in order of first appearance.
#[derive(Clone)]
pub(crate) struct Groups {
    pub of_row: Vec<u32>,
    pub first_rows: Vec<u32>,
}

impl Groups {
    /// With no columns, all rows are one group.
    pub fn of(columns: &[Column], rows: usize) -> Result<Self> {
        let all = Self { of_row: vec![0; rows], first_rows: vec![0; rows.min(1)] };
        columns.iter().try_fold(all, |groups, column| groups.split_by(column))
    }

    pub fn split_by(self, column: &Column) -> Result<Self> {
        if column.kind() == Kind::Null && !self.first_rows.is_empty() { Ok(self) } else { column.on_keys(self) }
    }

    pub fn len(&self) -> usize {
        self.first_rows.len()
    }

    pub fn sizes(&self) -> Vec<u32> {
        let mut sizes = vec![0; self.len()];
        self.of_row.iter().for_each(|group| sizes[*group as usize] += 1);
        sizes
    }

    /// All rows, group after group, and where each group lies among them.
    pub fn arrange(&self) -> (Buffer<u32>, Vec<Range<usize>>) {
        let (order, ranges) = self.arrange_rows(0..self.of_row.len() as u32);
        (order.into(), ranges)
    }

    /// As `arrange`, with each group's rows in the order that `all_rows` has them.
    pub fn arrange_rows(&self, all_rows: impl Iterator<Item = u32>) -> (Vec<u32>, Vec<Range<usize>>) {
        let mut end = 0;
        let starts = self.sizes().into_iter().map(|size| {
            let start = end;
            end += size as usize;
            start..start
        });
        let mut ranges: Vec<Range<usize>> = starts.collect();
        let mut order = vec![0; self.of_row.len()];
        for row in all_rows {
            let range = &mut ranges[self.of_row[row as usize] as usize];
            order[range.end] = row;
            range.end += 1;
        }
        (order, ranges)
    }
}

/// Numbers the rows of two tables alike, so that equal keys get equal numbers.
pub(crate) struct SharedGroups {
    pub left: Vec<u32>,
    pub right: Vec<u32>,
    pub count: usize,
}

impl SharedGroups {
    /// A key that is text on one side and a number or date on the other matches by its text.
    pub fn of(left: &[Column], right: &[Column]) -> Result<Self> {
        let height = |side: &[Column]| side.first().map_or(0, Column::len);
        let both = left.iter().zip(right).map(|(left, right)| {
            let kind = left.kind().widen(right.kind()).unwrap_or(Kind::Text);
            let mut all = left.as_kind(kind)?;
            all.append_owned(right.as_kind(kind)?)?;
            Ok(Column::computed(all))
        });
        let mut groups = Groups::of(&both.collect::<Result<Vec<_>>>()?, height(left) + height(right))?;
        let right = groups.of_row.split_off(height(left));
        Ok(Self { count: groups.len(), left: groups.of_row, right })
    }

    /// For each group, the first of `rows` that is in it, or `NO_ROW`.
    pub fn first_of(&self, rows: &[u32]) -> Vec<u32> {
        let mut first = vec![crate::column::NO_ROW; self.count];
        rows.iter().enumerate().rev().for_each(|(row, group)| first[*group as usize] = row as u32);
        first
    }
}

impl Column {
    /// Text is the text as written.
    pub(crate) fn as_kind(&self, kind: Kind) -> Result<Series> {
        if kind.is_text() && !self.kind().is_text() {
            let texts = self.texts()?;
            return Ok(convert::parse((0..self.len()).map(|row| texts.get(row)), Kind::Text));
        }
        convert::cast(&self.series()?, kind)
    }
}

/// A table split once into its groups, each of which is then a slice.
pub struct Partition {
    keys: Table,
    arranged: Table,
    ranges: Vec<Range<usize>>,
}

impl Partition {
    pub fn by(table: &Table, names: &[String]) -> Result<Self> {
        let columns = table.select(names)?;
        let groups = Groups::of(&columns, table.height())?;
        let (order, ranges) = groups.arrange();
        let mut arranged = table.take(order);
        // On disk, each group would otherwise read the whole text again.
        if let Some((grid, rows)) = table.first_written().filter(|(grid, _)| crate::memory::is_too_large(grid.size()))
            && (0..rows.len()).all(|row| rows.get(row).is_some())
        {
            let copy = grid.arranged((0..rows.len()).filter_map(|row| rows.get(row)), &groups.of_row, &ranges);
            arranged = table.with_copy(copy, |at| arranged.columns()[at].clone());
        }
        Ok(Self { keys: Table::new(columns).take(groups.first_rows).gathered(), arranged, ranges })
    }

    pub fn count(&self) -> usize {
        self.ranges.len()
    }

    /// One row for each group.
    pub fn keys(&self) -> &Table {
        &self.keys
    }

    pub fn group(&self, group: usize) -> (Record, Table) {
        (self.keys.record(group), self.arranged.slice(self.ranges[group].clone()).gathered())
    }
}
