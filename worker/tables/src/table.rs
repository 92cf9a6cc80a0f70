//! A table: named columns of one height. It never changes, and is cheap to clone and to cut.

use std::ops::Range;
use std::sync::Arc;

use eddy_events::{Record, Value, suggest};
use eddy_spec::find_column;
use eddy_spec::records::TableRef;
use parking_lot::Mutex;
use polars_buffer::Buffer;

use crate::column::{NO_ROW, Selection, Source};
use crate::error::bail;
use crate::grid::Grid;
use crate::{Column, Result};

/// A smaller text is in the processor's cache, wherever its rows lie.
const CACHE_BYTES: usize = 4 << 20;
/// Fewer rows are not worth a copy, and more would take too much memory.
const GATHERED_ROWS: Range<usize> = 32..1 << 19;
const BLOCK_CELLS: usize = 1 << 15;
const MIN_BLOCK_ROWS: usize = 256;

#[derive(Clone, Default)]
pub struct Table(Arc<Parts>);

#[derive(Default)]
struct Parts {
    columns: Vec<Column>,
    height: usize,
    stored: Mutex<Option<TableRef>>,
}

impl Table {
    pub fn new(columns: Vec<Column>) -> Self {
        let height = columns.first().map_or(0, Column::len);
        Self::with_height(columns, height)
    }

    pub(crate) fn with_height(columns: Vec<Column>, height: usize) -> Self {
        debug_assert!(columns.iter().all(|column| column.len() == height));
        Self(Arc::new(Parts { columns, height, stored: Mutex::default() }))
    }

    /// One column for each name that any record has.
    pub fn of_records(records: &[Record]) -> Self {
        let names: indexmap::IndexSet<&String> = records.iter().flat_map(Record::keys).collect();
        let values = |name: &String| {
            records.iter().map(|record| record.get(name).cloned().unwrap_or_default()).collect::<Vec<_>>()
        };
        Self::new(names.into_iter().map(|name| Column::of_values(name, &values(name))).collect())
    }

    pub fn height(&self) -> usize {
        self.0.height
    }

    pub fn columns(&self) -> &[Column] {
        &self.0.columns
    }

    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.columns().iter().map(Column::name)
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        find_column(self.names(), name)
    }

    /// A table with no columns, such as a snapshot never saved, has any column, with no rows.
    pub fn column(&self, name: &str) -> Result<Column> {
        match self.position(name) {
            Some(at) => Ok(self.columns()[at].clone()),
            None if self.columns().is_empty() && self.height() == 0 => Ok(Column::of_values(name, &[])),
            None => bail!("there is no column `{name}`; {}", suggest(name, self.names())),
        }
    }

    pub(crate) fn select(&self, names: &[String]) -> Result<Vec<Column>> {
        names.iter().map(|name| self.column(name)).collect()
    }

    pub fn record(&self, row: usize) -> Record {
        self.columns().iter().map(|column| (column.name().into(), column.value(row))).collect()
    }

    /// Replaces the column of that name, or else adds it at the end.
    pub fn with_column(&self, column: Column) -> Self {
        let mut columns = self.columns().to_vec();
        match self.position(column.name()) {
            Some(at) => columns[at] = column.named(columns[at].name()),
            None => columns.push(column),
        }
        Self::with_height(columns, self.height())
    }

    /// Puts those of `columns` that it lacks in front.
    pub fn with_leading(&self, columns: impl IntoIterator<Item = Column>) -> Self {
        let lacking = columns.into_iter().filter(|column| self.position(column.name()).is_none());
        Self::with_height(lacking.chain(self.columns().iter().cloned()).collect(), self.height())
    }

    pub(crate) fn leading_columns(self, count: usize) -> Self {
        if count == self.columns().len() {
            self
        } else {
            Self::with_height(self.columns()[..count].to_vec(), self.height())
        }
    }

    /// A slice of a stored table is stored too, which makes taking the top off a queue free.
    pub fn slice(&self, rows: Range<usize>) -> Self {
        let rows = rows.start.min(self.height())..rows.end.min(self.height());
        let part = self.choose(rows.len(), |selection| selection.slice(rows.clone()));
        if let Some(whole) = self.stored() {
            part.mark_stored(TableRef { offset: whole.offset + rows.start as u64, rows: rows.len() as u64, ..whole });
        }
        part
    }

    /// Its rows in runs that stay in the processor's cache while one column after another is worked on.
    pub(crate) fn blocks(&self) -> Vec<Range<usize>> {
        let rows = (BLOCK_CELLS / self.columns().len().max(1)).max(MIN_BLOCK_ROWS);
        (0..self.height()).step_by(rows).map(|start| start..self.height().min(start + rows)).collect()
    }

    /// Rows by position, where `NO_ROW` gives a row of nulls.
    pub fn take(&self, rows: impl Into<Buffer<u32>>) -> Self {
        let rows = rows.into();
        self.choose(rows.len(), |selection| selection.take(&rows))
    }

    pub(crate) fn keep(&self, is_kept: impl Fn(usize) -> bool) -> Self {
        self.take((0..self.height() as u32).filter(|row| is_kept(*row as usize)).collect::<Vec<_>>())
    }

    /// Columns that show the same rows share the work.
    fn choose(&self, height: usize, choose: impl Fn(&Selection) -> Selection) -> Self {
        let mut known: Vec<(&Selection, Selection)> = Vec::new();
        let columns = self.columns().iter().map(|column| {
            let at = known.iter().rposition(|(before, _)| before.is_same(&column.rows)).unwrap_or_else(|| {
                known.push((&column.rows, choose(&column.rows)));
                known.len() - 1
            });
            column.with_rows(known[at].1.clone())
        });
        Self::with_height(columns.collect(), height)
    }

    /// The grid and the rows of the first column that is still text.
    pub(crate) fn first_written(&self) -> Option<(&Arc<Grid>, &Selection)> {
        self.columns().iter().find_map(|column| {
            if let Source::Written(grid, _) = column.source() { Some((grid, &column.rows)) } else { None }
        })
    }

    /// With the columns that show those rows of that grid moved to `copy`, and the others as `other` gives them.
    pub(crate) fn with_copy(&self, copy: Grid, other: impl Fn(usize) -> Column) -> Self {
        let (original, copy) = (self.first_written(), Arc::new(copy));
        let column = |(at, column): (usize, &Column)| match (column.source(), original) {
            (Source::Written(grid, field), Some((first, rows)))
                if Arc::ptr_eq(grid, first) && column.rows.is_same(rows) =>
            {
                column.moved_to(&copy, *field)
            }
            _ => other(at),
        };
        Self::with_height(self.columns().iter().enumerate().map(column).collect(), self.height())
    }

    /// For work on many of its cells: with its rows side by side, if they are scattered over a large text.
    pub(crate) fn gathered(&self) -> Self {
        match self.first_written() {
            Some((grid, Selection::Picked(rows)))
                if grid.size() > CACHE_BYTES && GATHERED_ROWS.contains(&rows.len()) && is_scattered(rows) =>
            {
                self.with_copy(grid.gathered(rows), |at| self.columns()[at].clone())
            }
            _ => self.clone(),
        }
    }

    /// The grid whose rows these are, if they have all its fields and nothing else.
    pub(crate) fn grid_rows(&self) -> Option<(&Arc<Grid>, &Selection)> {
        let first = self.columns().first()?;
        let Source::Written(grid, _) = first.source() else { return None };
        let is_field = |(at, column): (usize, &Column)| {
            column.rows.is_same(&first.rows)
                && matches!(column.source(), Source::Written(other, field) if Arc::ptr_eq(grid, other) && *field == at)
        };
        (self.columns().len() == grid.dialect.width && self.columns().iter().enumerate().all(is_field))
            .then_some((grid, &first.rows))
    }

    /// Where the store had these very rows when they were last loaded or saved.
    pub fn stored(&self) -> Option<TableRef> {
        *self.0.stored.lock()
    }

    pub fn mark_stored(&self, place: TableRef) {
        *self.0.stored.lock() = Some(place);
    }
}

impl eddy_spec::Rows for Table {
    fn height(&self) -> usize {
        self.height()
    }

    fn names(&self) -> Vec<&str> {
        self.names().collect()
    }

    fn cell(&self, row: usize, column: &str) -> Option<Value> {
        Some(self.columns()[self.position(column)?].value(row))
    }
}

fn is_scattered(rows: &[u32]) -> bool {
    !rows.contains(&NO_ROW) && rows[0].abs_diff(rows[15]) + rows[15].abs_diff(rows[31]) > 3 * 32
}
