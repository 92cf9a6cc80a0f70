//! Excel workbooks with typed cells. Text is always text, so no cell can be a formula.

use std::io::Write;

use rust_xlsxwriter::{Color, Format, FormatBorder, Workbook, Worksheet};

use crate::error::bail;
use crate::kind::Kind;
use crate::{Column, Result, Table, convert};

const MAX_ROWS: usize = 1_048_575;
const MAX_COLUMNS: usize = 16_384;
const MAX_CHARACTERS: usize = 32_767;
/// Excel keeps this many digits; a number with more is written as text.
const MAX_DIGITS: usize = 15;
const WIDTH_SAMPLE_ROWS: usize = 1000;
/// 1970-01-01, and the first day from which Excel's calendar is right.
const UNIX_EPOCH_SERIAL: f64 = 25_569.0;
const FIRST_SERIAL: f64 = 61.0;

pub fn write(sheets: &[(&str, Table)], out: &mut (dyn Write + Send)) -> Result<()> {
    let mut workbook = Workbook::new();
    for (name, table) in sheets {
        if table.height() > MAX_ROWS || table.columns().len() > MAX_COLUMNS {
            let (rows, columns) = (table.height(), table.columns().len());
            bail!(
                "a sheet holds {MAX_ROWS} rows of {MAX_COLUMNS} columns below its header, not {rows} of {columns}; \
                 split the table, or export CSV"
            );
        }
        let sheet = workbook.add_worksheet().set_name(*name)?.set_freeze_panes(1, 0)?;
        let header =
            Format::new().set_bold().set_background_color(Color::RGB(0xF1F4F8)).set_border_bottom(FormatBorder::Thin);
        for (at, column) in table.columns().iter().enumerate() {
            sheet.write_string_with_format(0, at as u16, column.name(), &header)?;
            write_column(sheet, at as u16, column)?;
        }
    }
    Ok(workbook.save_to_writer(out)?)
}

fn write_column(sheet: &mut Worksheet, at: u16, column: &Column) -> Result<()> {
    let (kind, texts) = (column.kind(), column.texts()?);
    let pattern: Option<String> = match kind {
        Kind::Int | Kind::Decimal(0) => Some("0".into()),
        Kind::Decimal(scale) => Some(format!("0.{}", "0".repeat(scale.into()))),
        Kind::Date => Some("yyyy-mm-dd".into()),
        Kind::DateTime | Kind::Instant => Some("yyyy-mm-dd hh:mm:ss".into()),
        _ => None,
    };
    let widest = (0..column.len().min(WIDTH_SAMPLE_ROWS)).filter_map(|row| Some(texts.get(row)?.chars().count())).max();
    sheet.set_column_width(at, (widest.unwrap_or(0).max(column.name().chars().count()) + 3).clamp(8, 60) as f64)?;
    // Cells take their column's format, which is much faster than a format for each.
    if let Some(pattern) = pattern {
        sheet.set_column_format(at, &Format::new().set_num_format(pattern))?;
    }
    let micros = kind.is_time().then(|| convert::micros(&column.series()?)).transpose()?;
    for row in 0..column.len() {
        let Some(text) = texts.get(row) else { continue };
        let digits = || {
            text.trim_start_matches(['-', '0', '.'])
                .trim_end_matches(if text.contains('.') { '0' } else { ' ' })
                .bytes()
                .filter(u8::is_ascii_digit)
                .count()
        };
        let number = match &micros {
            Some(micros) => micros
                .get(row)
                .map(|micros| micros as f64 / convert::MICROS_A_DAY as f64 + UNIX_EPOCH_SERIAL)
                .filter(|serial| *serial >= FIRST_SERIAL),
            None if kind == Kind::Float || (kind.is_number() && digits() <= MAX_DIGITS) => {
                text.parse().ok().filter(|number: &f64| number.is_finite())
            }
            None => None,
        };
        match number {
            Some(number) => sheet.write_number(row as u32 + 1, at, number)?,
            None if kind == Kind::Bool => sheet.write_boolean(row as u32 + 1, at, text.eq_ignore_ascii_case("true"))?,
            None if text.len() > MAX_CHARACTERS && text.encode_utf16().count() > MAX_CHARACTERS => {
                bail!(
                    "row {}, column `{}`: a cell holds at most {MAX_CHARACTERS} characters; shorten it with LEFT, or \
                     export CSV",
                    row + 1,
                    column.name()
                )
            }
            None => sheet.write_string(row as u32 + 1, at, &*text)?,
        };
    }
    Ok(())
}
