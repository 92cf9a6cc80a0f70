//! Writes tables as files.

mod csv;
mod json;
mod markup;
mod xlsx;

use std::io::Write;

use eddy_spec::config::{Export, Format, Formulas};
use polars::prelude::ParquetWriter;

pub(crate) use csv::csv_rows;

use crate::error::bail;
use crate::{Result, Table};

#[derive(Clone, Copy, Default)]
pub struct WriteOptions {
    pub delimiter: Option<u8>,
    pub bom: bool,
    pub formulas: Formulas,
    pub gzip: bool,
}

impl From<&Export> for WriteOptions {
    fn from(step: &Export) -> Self {
        Self {
            delimiter: step.delimiter.map(|delimiter| delimiter.0),
            bom: step.bom,
            formulas: step.formulas,
            gzip: false,
        }
    }
}

/// `sheets` are named tables. Only a workbook takes more than one.
pub fn write(
    sheets: &[(&str, Table)],
    format: Format,
    options: WriteOptions,
    out: &mut (dyn Write + Send),
) -> Result<()> {
    if options.gzip {
        let mut packed = flate2::write::GzEncoder::new(out, flate2::Compression::fast());
        write(sheets, format, WriteOptions { gzip: false, ..options }, &mut packed)?;
        return Ok(packed.try_finish()?);
    }
    match (format, sheets) {
        (Format::Xlsx, _) => xlsx::write(sheets, out),
        (Format::Csv, [(_, table)]) => csv::write(table, options.delimiter.unwrap_or(b','), options, out),
        (Format::Tsv, [(_, table)]) => csv::write(table, options.delimiter.unwrap_or(b'\t'), options, out),
        (Format::Json | Format::Jsonl, [(_, table)]) => json::write(table, format == Format::Jsonl, out),
        (Format::Xml, [(_, table)]) => markup::write_xml(table, out),
        (Format::Html, [(_, table)]) => markup::write_html(table, out),
        (Format::Parquet, [(_, table)]) => Ok(ParquetWriter::new(out).finish(&mut table.to_frame()?).map(drop)?),
        _ => bail!("only a workbook has sheets; export to .xlsx, or export each table on its own"),
    }
}

/// Formats a table's rows a chunk at a time, on every core, and hands the chunks on in order.
fn in_order(
    table: &Table,
    format: impl Fn(&Table, usize) -> Result<String> + Sync,
    sink: &mut dyn FnMut(String) -> Result<()>,
) -> Result<()> {
    const WAVE_ROWS: usize = 8 * crate::parallel::CHUNK_ROWS;
    for start in (0..table.height()).step_by(WAVE_ROWS) {
        let wave = table.slice(start..start + WAVE_ROWS);
        for chunk in crate::parallel::in_chunks(wave.height(), |rows| {
            format(&wave.slice(rows.clone()).gathered(), start + rows.start)
        }) {
            sink(chunk?)?;
        }
    }
    Ok(())
}
