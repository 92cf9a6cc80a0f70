//! A column: shared values, and the rows of them that it shows.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use eddy_events::Value;
use polars::prelude::{DataType, IdxCa, IntoSeries, PlSmallStr, Series, StringChunked};
use polars_buffer::Buffer;

use crate::convert;
use crate::grid::Grid;
use crate::kind::Kind;
use crate::lookup::Searches;
use crate::{Result, parallel};

/// As a row number, stands for a row of nulls: the missing side of an outer join.
pub const NO_ROW: u32 = u32::MAX;

#[derive(Clone)]
pub struct Column {
    pub(crate) name: Arc<str>,
    data: Arc<Data>,
    pub(crate) rows: Selection,
}

struct Data {
    kind: Kind,
    source: Source,
    /// All the values, in the kind's own type, once something has needed them.
    typed: OnceLock<Series>,
    searches: Searches,
}

pub(crate) enum Source {
    Written(Arc<Grid>, usize),
    Series(Series),
}

/// Filtering, sorting and joining choose rows; they copy no cells.
#[derive(Clone)]
pub(crate) enum Selection {
    Range(Range<usize>),
    Picked(Buffer<u32>),
}

impl Selection {
    pub fn len(&self) -> usize {
        match self {
            Self::Range(range) => range.len(),
            Self::Picked(rows) => rows.len(),
        }
    }

    #[inline]
    pub fn get(&self, row: usize) -> Option<usize> {
        match self {
            Self::Range(range) => Some(range.start + row),
            Self::Picked(rows) => (rows[row] != NO_ROW).then(|| rows[row] as usize),
        }
    }

    pub fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Range(a), Self::Range(b)) => a == b,
            (Self::Picked(a), Self::Picked(b)) => std::ptr::eq(a.as_slice(), b.as_slice()),
            _ => false,
        }
    }

    pub fn slice(&self, rows: Range<usize>) -> Self {
        match self {
            Self::Range(range) => Self::Range(range.start + rows.start..range.start + rows.end),
            Self::Picked(picked) => Self::Picked(picked.clone().sliced(rows)),
        }
    }

    pub fn take(&self, rows: &Buffer<u32>) -> Self {
        let source_row = |row: &u32| if *row == NO_ROW { None } else { self.get(*row as usize) };
        Self::Picked(match self {
            Self::Range(range) if range.start == 0 => rows.clone(),
            _ => rows.iter().map(|row| source_row(row).map_or(NO_ROW, |row| row as u32)).collect(),
        })
    }
}

/// A column's cells as text: as they were written, or else formatted.
pub(crate) enum Texts<'a> {
    Written { grid: &'a Grid, field: usize, rows: &'a Selection, is_text: bool },
    Formatted(StringChunked),
}

impl Texts<'_> {
    /// Where it can, without a trip to the text.
    #[inline(always)]
    pub fn has(&self, row: usize) -> bool {
        match self {
            Self::Written { grid, field, rows, .. } if !grid.has_quotes => {
                rows.get(row).is_some_and(|row| !grid.span(row, *field..*field + 1).is_empty())
            }
            _ => self.get(row).is_some(),
        }
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> Option<Cow<'_, str>> {
        match self {
            // Among numbers or dates, `""` can only be a missing value.
            Self::Written { grid, field, rows, is_text } => {
                grid.cell(rows.get(row)?, *field).filter(|text| *is_text || !text.is_empty())
            }
            Self::Formatted(texts) => texts.get(row).map(Cow::Borrowed),
        }
    }
}

impl Column {
    pub(crate) fn new(name: &str, kind: Kind, source: Source) -> Self {
        let data = Data { kind, source, typed: OnceLock::new(), searches: Searches::default() };
        Self { name: name.into(), rows: Selection::Range(0..data.len()), data: Arc::new(data) }
    }

    pub(crate) fn computed(series: impl IntoSeries) -> Self {
        let series = series.into_series();
        let series = if series.n_chunks() > 1 { series.rechunk() } else { series };
        Self::new("", Kind::of(series.dtype()), Source::Series(series))
    }

    pub fn of_values(name: &str, values: &[Value]) -> Self {
        Self::computed(convert::series_of(values)).named(name)
    }

    pub fn constant(name: &str, value: &Value, rows: usize) -> Self {
        Self::of_values(name, std::slice::from_ref(value)).spread(rows)
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn named(self, name: &str) -> Self {
        Self { name: name.into(), ..self }
    }

    #[expect(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn kind(&self) -> Kind {
        self.data.kind
    }

    pub(crate) fn source(&self) -> &Source {
        &self.data.source
    }

    pub(crate) fn with_rows(&self, rows: Selection) -> Self {
        Self { name: self.name.clone(), data: self.data.clone(), rows }
    }

    pub(crate) fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.data, &other.data) && self.rows.is_same(&other.rows)
    }

    /// The same field, of a grid that holds just its rows.
    pub(crate) fn moved_to(&self, grid: &Arc<Grid>, field: usize) -> Self {
        Self::new(&self.name, self.kind(), Source::Written(grid.clone(), field))
    }

    /// With every row of the values behind it.
    pub(crate) fn whole(&self) -> Self {
        self.with_rows(Selection::Range(0..self.data.len()))
    }

    pub(crate) fn is_whole(&self) -> bool {
        self.rows.is_same(&Selection::Range(0..self.data.len()))
    }

    pub(crate) fn slice(&self, rows: Range<usize>) -> Self {
        self.with_rows(self.rows.slice(rows))
    }

    /// Rows by position, where `NO_ROW` gives null.
    pub fn take(&self, rows: impl Into<Buffer<u32>>) -> Self {
        self.with_rows(self.rows.take(&rows.into()))
    }

    /// Repeats a single value for `rows` rows.
    pub(crate) fn spread(self, rows: usize) -> Self {
        if self.len() == rows { self } else { self.take(Buffer::zeroed(rows)) }
    }

    /// The values in their kind's own type.
    pub(crate) fn series(&self) -> Result<Series> {
        if let Some(all) = self.data.typed.get() {
            return gather(all, &self.rows);
        }
        let kind = self.kind();
        let series = match self.source() {
            Source::Series(all) if kind == Kind::Other || *all.dtype() == kind.dtype() => {
                return gather(all, &self.rows);
            }
            Source::Series(all) if *all.dtype() == DataType::Float32 => {
                convert::cast(&convert::format(&gather(all, &self.rows)?)?.into_series(), kind)?
            }
            Source::Series(all) => gather(all, &self.rows)?.strict_cast(&kind.dtype())?,
            // Parsing in the file's order is many times faster than in a scattered one.
            Source::Written(..) if matches!(self.rows, Selection::Picked(_)) && self.len() > self.data.len() / 2 => {
                gather(&self.whole().series()?, &self.rows)?
            }
            Source::Written(..) => {
                let texts = self.texts()?;
                parallel::series(self.len(), |rows| Ok(convert::parse(rows.map(|row| texts.get(row)), kind)))?
            }
        };
        Ok(if self.is_whole() { self.data.typed.get_or_init(|| series).clone() } else { series })
    }

    pub(crate) fn is_unparsed(&self) -> bool {
        matches!(self.source(), Source::Written(..)) && self.data.typed.get().is_none()
    }

    /// With its text parsed once, for a column that is about to be used more than once.
    pub(crate) fn parsed(self) -> Result<Self> {
        let is_written = matches!(self.source(), Source::Written(..)) && !self.kind().is_text();
        Ok(if is_written { Self { name: self.name.clone(), ..Self::computed(self.series()?) } } else { self })
    }

    /// The most digits that any value has after its point.
    pub(crate) fn places(&self) -> Result<u8> {
        let texts = self.texts()?;
        let places = (0..self.len()).filter_map(|row| Some(texts.get(row)?.trim().split_once('.')?.1.len()));
        Ok(places.max().unwrap_or(0).min(19) as u8)
    }

    /// As `series`, but a column from Parquet keeps the very type that it had there.
    pub(crate) fn original_series(&self) -> Result<Series> {
        match self.source() {
            Source::Series(all) => gather(all, &self.rows),
            Source::Written(..) => self.series(),
        }
    }

    pub(crate) fn texts(&self) -> Result<Texts<'_>> {
        Ok(match self.source() {
            Source::Written(grid, field) => {
                let is_text = self.kind().is_text() || self.kind() == Kind::Binary;
                Texts::Written { grid, field: *field, rows: &self.rows, is_text }
            }
            Source::Series(all) => Texts::Formatted(convert::format(&gather(all, &self.rows)?)?),
        })
    }

    pub fn value(&self, row: usize) -> Value {
        let Some(row) = self.rows.get(row) else { return Value::Null };
        let (grid, field) = match self.source() {
            Source::Series(all) => return convert::value_at(all, row),
            Source::Written(grid, field) => (grid, *field),
        };
        let Some(text) = grid.cell(row, field) else { return Value::Null };
        match self.kind() {
            Kind::Text | Kind::Unsettled => text.into_owned().into(),
            Kind::Other => eddy_events::parse_json(text.as_bytes()).unwrap_or_else(|_| text.into_owned().into()),
            // A decimal keeps the places that it was written with.
            Kind::Int | Kind::Decimal(_) if let Some(number) = Value::plain_number(&text) => number,
            kind => convert::value_at(&convert::parse(std::iter::once(Some(text)), kind), 0),
        }
    }

    pub(crate) fn searches(&self) -> &Searches {
        &self.data.searches
    }
}

impl Data {
    fn len(&self) -> usize {
        match &self.source {
            Source::Written(grid, _) => grid.height(),
            Source::Series(series) => series.len(),
        }
    }
}

fn gather(all: &Series, rows: &Selection) -> Result<Series> {
    Ok(match rows {
        Selection::Range(range) if range.len() == all.len() => all.clone(),
        Selection::Range(range) => all.slice(range.start as i64, range.len()),
        Selection::Picked(picked) if picked.contains(&NO_ROW) => {
            all.take(&picked.iter().map(|row| (*row != NO_ROW).then_some(*row)).collect::<IdxCa>())?
        }
        Selection::Picked(picked) => all.take(&IdxCa::from_vec(PlSmallStr::EMPTY, picked.as_slice().to_vec()))?,
    })
}
