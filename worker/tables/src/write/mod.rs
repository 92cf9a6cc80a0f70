//! Writes tables as files.

mod csv;
mod json;
mod markup;
mod xlsx;

use std::io::Write;
use std::ops::Range;

use eddy_spec::config::{Export, Format, Formulas};
use polars::prelude::ParquetWriter;
use rayon::prelude::*;

pub(crate) use csv::csv_rows;

use crate::error::bail;
use crate::{Result, Table, parallel};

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
        (Format::Parquet, [(_, table)]) => write_parquet(table, out),
        _ => bail!("only a workbook has sheets; export to .xlsx, or export each table on its own"),
    }
}

/// A row group at a time, so that the table is never all in memory a second time.
fn write_parquet(table: &Table, out: &mut (dyn Write + Send)) -> Result<()> {
    const GROUP_ROWS: usize = 1 << 17;
    let empty = table.slice(0..0).to_frame()?;
    let mut writer = ParquetWriter::new(out).batched(empty.schema())?;
    for start in (0..table.height()).step_by(GROUP_ROWS) {
        let group = table.slice(start..start + GROUP_ROWS);
        let parts = group.blocks().into_par_iter().map(|rows| group.slice(rows).gathered().to_frame());
        let mut frame = empty.clone();
        for part in parts.collect::<Vec<_>>() {
            frame.vstack_mut_owned(part?)?;
        }
        writer.write_batch(frame.rechunk_mut_par())?;
    }
    Ok(writer.finish().map(drop)?)
}

/// Formats rows a block at a time, and hands the blocks on in order. `format` also gets the first row's number.
fn in_order(
    table: &Table,
    format: impl Fn(&Table, usize) -> Result<String> + Sync,
    sink: &mut dyn FnMut(String) -> Result<()>,
) -> Result<()> {
    let blocks = table.blocks();
    let block = |rows: Range<usize>| format(&table.slice(rows.clone()).gathered(), rows.start);
    if blocks.len() <= 2 * parallel::WAVE_A_THREAD {
        return blocks.into_iter().try_for_each(|rows| sink(block(rows)?));
    }
    parallel::in_order(&blocks, block, sink)
}
