//! Puts tables one under another.

use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexMap;
use polars::prelude::{PlSmallStr, Series};

use crate::column::Source;
use crate::grid::{Grid, GridBuilder};
use crate::kind::Kind;
use crate::{Column, Result, Table};

/// Columns are matched by name, and are null in the tables that lack them. A column whose
/// types have nothing in common becomes text, with every cell as it was.
pub fn concat(tables: &[Table]) -> Result<Table> {
    if let [only] = tables {
        return Ok(only.clone());
    }
    let mut by_name: IndexMap<&str, Vec<Option<&Column>>> = IndexMap::new();
    for (part, table) in tables.iter().enumerate() {
        for column in table.columns() {
            let known = by_name.get_index_of(column.name()).or_else(|| {
                let at = eddy_spec::find_column(by_name.keys().copied(), column.name())?;
                let (other, parts) = by_name.get_index(at)?;
                (parts[part].is_none() && table.names().all(|name| name != *other)).then_some(at)
            });
            let at = known.unwrap_or_else(|| by_name.insert_full(column.name(), vec![None; tables.len()]).0);
            by_name[at][part] = Some(column);
        }
    }
    let heights: Vec<usize> = tables.iter().map(Table::height).collect();
    stack(by_name.into_iter().collect(), &heights)
}

/// Each column is its name and its parts, which have the given heights.
pub(crate) fn stack(columns: Vec<(&str, Vec<Option<&Column>>)>, heights: &[usize]) -> Result<Table> {
    let mut stacked: Vec<Option<Column>> = Vec::new();
    for (name, parts) in &columns {
        stacked.push(append_series(parts, heights)?.map(|series| Column::computed(series).named(name)));
    }
    let as_text: Vec<usize> = (0..columns.len()).filter(|at| stacked[*at].is_none()).collect();
    let grid = Arc::new(stack_texts(&Vec::from_iter(as_text.iter().map(|at| &columns[*at].1[..])), heights)?);
    for (field, at) in as_text.into_iter().enumerate() {
        let (name, parts) = &columns[at];
        let kind = parts.iter().flatten().try_fold(Kind::Null, |kind, part| kind.widen(part.kind()));
        let is_unsettled = parts.iter().flatten().any(|part| part.kind() == Kind::Unsettled);
        let kind =
            kind.filter(|kind| *kind != Kind::Other).unwrap_or(if is_unsettled { Kind::Unsettled } else { Kind::Text });
        stacked[at] = Some(Column::new(name, kind, Source::Written(grid.clone(), field)));
    }
    Ok(Table::with_height(stacked.into_iter().flatten().collect(), heights.iter().sum()))
}

fn stack_texts(columns: &[&[Option<&Column>]], heights: &[usize]) -> Result<Grid> {
    let ends = Vec::from_iter(heights.iter().scan(0, |end, height| {
        *end += height;
        Some(*end)
    }));
    let in_chunk = |mut rows: Range<usize>| {
        let mut grid = GridBuilder::new(columns.len());
        while !rows.is_empty() {
            let part = ends.partition_point(|end| *end <= rows.start);
            let (first, count) = (rows.start + heights[part] - ends[part], rows.end.min(ends[part]) - rows.start);
            let pieces = Vec::from_iter(columns.iter().map(|parts| Some(parts[part]?.slice(first..first + count))));
            let texts = pieces.iter().map(|piece| piece.as_ref().map(Column::texts).transpose());
            let texts = texts.collect::<Result<Vec<_>>>()?;
            for row in 0..count {
                texts.iter().for_each(|texts| grid.push(texts.as_ref().and_then(|texts| texts.get(row)).as_deref()));
            }
            rows.start += count;
        }
        Ok(grid.finish())
    };
    GridBuilder::in_chunks(columns.len(), ends.last().copied().unwrap_or(0), in_chunk)
}

/// Where every part is a series of one type.
fn append_series(parts: &[Option<&Column>], heights: &[usize]) -> Result<Option<Series>> {
    let mut dtypes = parts.iter().flatten().map(|part| match part.source() {
        Source::Series(series) => Some(series.dtype()),
        Source::Written(..) => None,
    });
    let Some(dtype) = dtypes.next().flatten().filter(|first| dtypes.all(|other| other == Some(first))) else {
        return Ok(None);
    };
    let mut all = Series::new_empty(PlSmallStr::EMPTY, dtype);
    for (part, height) in parts.iter().zip(heights) {
        all.append_owned(
            part.map_or(Ok(Series::full_null(PlSmallStr::EMPTY, *height, dtype)), Column::original_series)?,
        )?;
    }
    Ok(Some(all))
}
