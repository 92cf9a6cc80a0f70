//! Reads files into tables, losing nothing.

mod csv;
mod header;
mod infer;
mod json;
mod plain;
mod spelling;
mod text;
mod totals;
mod xlsx;

use std::io::Cursor;

use eddy_events::Type;
use eddy_spec::config::{Format, Read, Totals};
use indexmap::IndexMap;
use polars::prelude::{ParquetReader, SerReader};

pub(crate) use header::names as distinct_names;
pub(crate) use plain::plain_kind;

use crate::error::bail;
use crate::{Column, Result, Table};

/// A packed file may unpack to this many times its size, and always to `UNPACKED_FLOOR`.
const UNPACKED_RATIO: u64 = 200;
const UNPACKED_FLOOR: u64 = 256 << 20;

#[derive(Default)]
pub struct ReadOptions {
    pub sheet: Option<String>,
    pub columns: IndexMap<String, Type>,
    pub delimiter: Option<u8>,
    pub encoding: Option<String>,
    pub date_format: Option<String>,
    pub decimal: Option<u8>,
    pub nulls: Vec<String>,
    pub skip_rows: Option<usize>,
    /// Absent where the user has no way to choose. Every row is then kept.
    pub totals: Option<Totals>,
}

impl From<&Read> for ReadOptions {
    fn from(step: &Read) -> Self {
        Self {
            sheet: None,
            columns: step.columns.clone(),
            delimiter: step.delimiter.map(|delimiter| delimiter.0),
            encoding: step.encoding.clone(),
            date_format: step.date_format.clone(),
            decimal: step.decimal.map(|mark| mark.0),
            nulls: step.nulls.clone(),
            skip_rows: step.skip_rows,
            totals: Some(step.totals),
        }
    }
}

pub struct Reading {
    pub table: Table,
    /// What was found out about the file, or left out of it, for the run's log.
    pub notes: Vec<String>,
}

pub fn read(bytes: Vec<u8>, format: Format, options: &ReadOptions) -> Result<Reading> {
    let bytes = if bytes.starts_with(&[0x1f, 0x8b]) { gunzip(&bytes)? } else { bytes };
    if let Some(format) = &options.date_format {
        let sample = jiff::Timestamp::UNIX_EPOCH.to_zoned_datetime(jiff::tz::TimeZone::UTC);
        let is_whole = jiff::fmt::strtime::format(format, &sample)
            .and_then(|text| jiff::fmt::strtime::parse(format, text)?.to_date())
            .is_ok();
        if !is_whole {
            bail!(
                "`date_format` {format:?} does not make a date; write it with a day, a month and a year, as in \
                 \"%d/%m/%Y\""
            );
        }
    }
    let mut notes = Vec::new();
    let table = match format {
        Format::Csv | Format::Tsv => csv::read(text::decode(bytes, options, &mut notes)?, format, options, &mut notes)?,
        Format::Json | Format::Jsonl => json::read(&text::decode(bytes, options, &mut notes)?, format, options)?,
        Format::Xlsx => xlsx::read(&bytes, options, &mut notes)?,
        Format::Parquet => {
            let frame = ParquetReader::new(Cursor::new(bytes)).finish();
            let frame = frame.map_err(|error| format!("it is not a Parquet file: {error}; check its `format`"))?;
            let names = header::names(frame.get_column_names().into_iter().map(|name| name.as_str()));
            let columns = frame.materialized_column_iter().zip(names);
            Table::new(columns.map(|(series, name)| Column::computed(series.clone()).named(&name)).collect())
        }
        Format::Xml | Format::Html => {
            bail!("XML and HTML can be exported but not read; use CSV, XLSX, JSON or Parquet")
        }
    };
    if let Some(name) = options.columns.keys().find(|name| table.position(name).is_none()) {
        bail!("the declared column `{name}` is missing; {}", eddy_events::suggest(name, table.names()));
    }
    Ok(Reading { table: table.conform(&options.columns)?, notes })
}

/// Unpacks into `out`, and takes what came out from the `allowance`.
fn unpack(from: impl std::io::Read, out: &mut impl std::io::Write, allowance: &mut u64) -> Result<()> {
    let unpacked = std::io::copy(&mut from.take(*allowance + 1), out)
        .map_err(|error| format!("it is damaged: {error}; copy it again"))?;
    *allowance = allowance.checked_sub(unpacked).ok_or_else(too_packed)?;
    Ok(())
}

fn allowance(packed: &[u8]) -> u64 {
    UNPACKED_FLOOR.max(packed.len() as u64 * UNPACKED_RATIO)
}

fn too_packed() -> String {
    format!(
        "it unpacks to over {UNPACKED_RATIO} times its size and over 256 MiB; if it is genuine, save it as plain CSV"
    )
}

fn gunzip(packed: &[u8]) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    unpack(flate2::read::MultiGzDecoder::new(packed), &mut bytes, &mut allowance(packed))?;
    Ok(bytes)
}
