//! A table as bytes in the store.
//!
//! The layout is: cells as delimited text; then, only for Parquet's own types, an Arrow IPC file;
//! then a JSON footer and its length as four little-endian bytes. Text makes saving a table that
//! was read from CSV a plain copy, and keeps every cell as it was written.

use std::io::Cursor;
use std::sync::Arc;

use bytes::Bytes;
use polars::prelude::{DataFrame, IpcReader, IpcWriter, SerReader, SerWriter};
use serde::{Deserialize, Serialize};

use crate::column::Source;
use crate::error::bail;
use crate::grid::{Dialect, Grid, from_utf8};
use crate::kind::Kind;
use crate::{Column, Result, Table, write};

#[derive(Serialize, Deserialize)]
struct Footer {
    text_bytes: usize,
    dialect: Dialect,
    /// Each column's name, kind, and field in the text. One without a field is in the Arrow file.
    columns: Vec<(String, Kind, Option<usize>)>,
}

impl Footer {
    fn split_off(bytes: &[u8]) -> Result<(&[u8], Self)> {
        let split = bytes.split_last_chunk().and_then(|(rest, length)| {
            rest.split_at_checked(rest.len().checked_sub(u32::from_le_bytes(*length) as usize)?)
        });
        let Some((content, footer)) = split else { bail!("it is cut short") };
        Ok((content, serde_json::from_slice(footer)?))
    }
}

struct Body(Arc<Grid>);

impl AsRef<[u8]> for Body {
    fn as_ref(&self) -> &[u8] {
        &self.0.text.as_bytes()[self.0.body..]
    }
}

impl Table {
    pub fn encode(&self) -> Result<Vec<Bytes>> {
        let has_text_form = |column: &&Column| match column.source() {
            Source::Series(series) => column.kind() != Kind::Other && *series.dtype() == column.kind().dtype(),
            Source::Written(..) => true,
        };
        let (textual, foreign): (Vec<&Column>, Vec<&Column>) = self.columns().iter().partition(has_text_form);
        let table = Table::new(textual.into_iter().cloned().collect());
        let shared = table.grid_rows().filter(|_| table.is_compact()).map(|(grid, _)| grid);
        let (mut parts, dialect) = match shared {
            Some(grid) => (vec![Bytes::from_owner(Body(grid.clone()))], grid.dialect),
            None => {
                let mut parts = Vec::new();
                write::csv_rows(&table, b',', false, &mut |text| {
                    parts.push(Bytes::from(text));
                    Ok(())
                })?;
                (parts, Dialect::plain(table.columns().len().max(1)))
            }
        };
        let mut fields = 0..;
        let columns = self.columns().iter().map(|column| {
            let field = match column.source() {
                Source::Written(_, field) if shared.is_some() => Some(*field),
                _ => has_text_form(&column).then(|| fields.next()).flatten(),
            };
            (column.name().into(), column.kind(), field)
        });
        let footer = Footer { text_bytes: parts.iter().map(Bytes::len).sum(), dialect, columns: columns.collect() };

        let mut tail = Vec::new();
        if !foreign.is_empty() {
            IpcWriter::new(&mut tail).finish(&mut Table::new(foreign.into_iter().cloned().collect()).to_frame()?)?;
        }
        let footer = serde_json::to_vec(&footer)?;
        tail.extend(&footer);
        tail.extend((footer.len() as u32).to_le_bytes());
        parts.push(tail.into());
        Ok(parts)
    }

    pub fn decode(bytes: Bytes) -> Result<Self> {
        let mut bytes = Vec::from(bytes);
        let (content, footer) = Footer::split_off(&bytes)?;
        let foreign = match content.get(footer.text_bytes..) {
            Some([]) => DataFrame::empty(),
            Some(arrow) => IpcReader::new(Cursor::new(arrow)).finish()?,
            None => bail!("it is cut short"),
        };
        bytes.truncate(footer.text_bytes);
        Self::of_parts(bytes, &foreign, footer)
    }

    /// As many whole rows as the first bytes of an encoded table hold. It fails where those end inside a cell,
    /// or a column is not text.
    pub fn decode_start([mut first, last]: [Vec<u8>; 2]) -> Result<Self> {
        let (_, footer) = Footer::split_off(&last)?;
        first.truncate(footer.text_bytes);
        first.truncate(memchr::memrchr(b'\n', &first).map_or(0, |end| end + 1));
        Self::of_parts(first, &DataFrame::empty(), footer)
    }

    fn of_parts(bytes: Vec<u8>, foreign: &DataFrame, footer: Footer) -> Result<Self> {
        let grid = Arc::new(Grid::index(from_utf8(bytes).map_err(|error| error.to_string())?, 0, footer.dialect)?);
        let columns = footer.columns.into_iter().map(|(name, kind, field)| match field {
            Some(field) => Ok(Column::new(&name, kind, Source::Written(grid.clone(), field))),
            None => Ok(Column::computed(foreign.column(&name)?.as_materialized_series().clone()).named(&name)),
        });
        Ok(Self::new(columns.collect::<Result<_>>()?))
    }

    /// Whether it is all of the text that it was read from, and so holds on to nothing more.
    pub fn is_compact(&self) -> bool {
        self.grid_rows().is_some() && self.columns()[0].is_whole()
    }

    /// Roughly what a table that `concat` has made would be encoded in.
    pub fn cell_bytes(&self) -> usize {
        let of_series = self.columns().iter().map(|column| match column.source() {
            Source::Series(series) => series.estimated_size(),
            Source::Written(..) => 0,
        });
        of_series.sum::<usize>() + self.first_written().map_or(0, |(grid, _)| grid.text.len())
    }

    /// Roughly the memory that it holds on to, if it was decoded from this many bytes.
    pub fn footprint(&self, encoded_bytes: usize) -> usize {
        encoded_bytes + self.height() * (5 + 2 * self.columns().len()) + 400 * self.columns().len()
    }

    pub(crate) fn to_frame(&self) -> Result<DataFrame> {
        let columns =
            self.columns().iter().map(|column| Ok(column.original_series()?.with_name(column.name().into()).into()));
        Ok(DataFrame::new(self.height(), columns.collect::<Result<_>>()?)?)
    }
}
