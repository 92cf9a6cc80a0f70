//! Excel workbooks.

use std::io::Cursor;

use calamine::{DataRef, Reader, SheetVisible, Xlsx};
use eddy_events::suggest;

use super::plain::float_text;
use super::{ReadOptions, allowance, header, infer, too_packed, totals, unpack};
use crate::error::bail;
use crate::grid::GridBuilder;
use crate::{Result, Table};

const COVER_ROWS: usize = 5;

/// A sheet's cells, row by row, each with its column.
type Rows = Vec<Vec<(usize, String)>>;

pub fn read(bytes: &[u8], options: &ReadOptions, notes: &mut Vec<String>) -> Result<Table> {
    check_size(bytes)?;
    let mut workbook = Xlsx::new(Cursor::new(bytes))?;
    let sheets = workbook.sheets_metadata().to_vec();
    let all = || sheets.iter().map(|sheet| sheet.name.as_str());
    let candidates: Vec<&str> = match &options.sheet {
        Some(name) => match eddy_spec::find_column(all(), name) {
            Some(at) => vec![&sheets[at].name],
            None => bail!("there is no sheet `{name}`; {}", suggest(name, all())),
        },
        None => sheets
            .iter()
            .filter(|sheet| sheet.visible == SheetVisible::Visible)
            .map(|sheet| sheet.name.as_str())
            .collect(),
    };
    // A few lines in one column are a cover, if a later sheet has more.
    let is_cover = |rows: &Rows| rows.len() <= COVER_ROWS && rows.iter().all(|row| row.len() <= 1);
    let mut chosen: Option<(&str, Rows)> = None;
    for name in &candidates {
        let rows = cells(&mut workbook, name, options.skip_rows.unwrap_or(0), allowance(bytes))?;
        if !is_cover(&rows) {
            chosen = Some((name, rows));
            break;
        }
        chosen = chosen.or((!rows.is_empty()).then_some((name, rows)));
    }
    let Some((name, rows)) = chosen else {
        bail!("the sheet is empty; a sheet with no data still needs the names of its columns")
    };
    if candidates.len() > 1 {
        notes.push(format!("read sheet `{name}`, one of {}", candidates.len()));
    }
    table(rows, options, notes)
}

/// The sizes that an archive states can be false, so what it holds is counted too.
fn check_size(bytes: &[u8]) -> Result<()> {
    let archive = zip::ZipArchive::new(Cursor::new(bytes));
    let mut archive = archive.map_err(|_| {
        "it is not an XLSX workbook; if it is an old .xls or has a password, save it again as .xlsx".to_owned()
    })?;
    let mut allowance = allowance(bytes);
    if archive.decompressed_size().is_some_and(|stated| stated > u128::from(allowance)) {
        return Err(too_packed().into());
    }
    (0..archive.len()).try_for_each(|part| unpack(archive.by_index(part)?, &mut std::io::sink(), &mut allowance))
}

fn cells(workbook: &mut Xlsx<Cursor<&[u8]>>, sheet: &str, skipped: usize, mut allowance: u64) -> Result<Rows> {
    let mut reader = workbook.worksheet_cells_reader(sheet)?;
    let (mut rows, mut current, mut blanks): (Rows, _, _) = (Vec::new(), None, foldhash::HashSet::default());
    while let Some(cell) = reader.next_cell()? {
        let (row, column) = cell.get_position();
        blanks.extend((*cell.get_value() == DataRef::Empty && row as usize >= skipped).then_some((row, column)));
        let Some(text) = text_of(cell.get_value()).filter(|text| !text.is_empty() && row as usize >= skipped) else {
            continue;
        };
        // One shared string can stand in any number of cells.
        allowance = allowance.checked_sub(text.len() as u64).ok_or_else(too_packed)?;
        // A gap is one empty row, which sets titles apart from a header.
        let new_rows = current.replace(row).map_or(1, |before: u32| row.abs_diff(before).min(2));
        rows.resize(rows.len() + new_rows as usize, Vec::new());
        if let Some(cells) = rows.last_mut() {
            cells.push((column as usize, text));
        }
    }
    drop(reader);
    // A program other than a spreadsheet writes a formula without its result.
    let mut formulas = (!blanks.is_empty()).then(|| workbook.worksheet_cells_reader(sheet)).transpose()?;
    while let Some(cell) = formulas.as_mut().map(|formulas| formulas.next_formula()).transpose()?.flatten() {
        if let (false, Some((row, column))) = (cell.get_value().is_empty(), blanks.get(&cell.get_position())) {
            let name = rust_xlsxwriter::utility::row_col_to_cell(*row, *column as u16);
            bail!("cell {name} holds a formula with no result; open the workbook in a spreadsheet and save it");
        }
    }
    Ok(rows)
}

fn text_of(cell: &DataRef) -> Option<String> {
    Some(match cell {
        DataRef::Empty => return None,
        DataRef::Int(number) => number.to_string(),
        DataRef::Float(number) if number.abs() < 1e18 && (number.abs() >= 1e-5 || *number == 0.0) => {
            without_noise(*number)
        }
        DataRef::Float(number) => float_text(*number),
        DataRef::Bool(truth) => truth.to_string(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.clone(),
        DataRef::SharedString(text) => (*text).into(),
        DataRef::Error(error) => error.to_string(),
        DataRef::DateTime(time) if time.is_duration() || time.as_f64() < 1.0 => {
            let seconds = (time.as_f64() * 86_400.0).round() as i64;
            format!(
                "{}{:02}:{:02}:{:02}",
                if seconds < 0 { "-" } else { "" },
                seconds.abs() / 3600,
                seconds.abs() / 60 % 60,
                seconds.abs() % 60
            )
        }
        DataRef::DateTime(time) => match time.to_ymd_hms_milli() {
            (year, month, day, 0, 0, 0, 0) => format!("{year:04}-{month:02}-{day:02}"),
            (year, month, day, hour, minute, second, milli) => {
                let fraction = if milli > 0 { format!(".{milli:03}") } else { String::new() };
                format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}{fraction}")
            }
        },
    })
}

/// Excel shows 15 digits, so its 0.30000000000000004 is 0.3. A number that needs more keeps them.
fn without_noise(number: f64) -> String {
    let exact = (number + 0.0).to_string();
    let shown = || format!("{number:.14e}").parse().map_or(exact.clone(), |shown: f64| shown.to_string());
    (exact.len() > 16 && exact.contains('.')).then(shown).filter(|shown| shown.len() + 4 < exact.len()).unwrap_or(exact)
}

fn table(rows: Rows, options: &ReadOptions, notes: &mut Vec<String>) -> Result<Table> {
    let mut used: Vec<usize> =
        rows.iter().flatten().map(|cell| cell.0).collect::<foldhash::HashSet<_>>().into_iter().collect();
    used.sort_unstable();
    if used.len() * rows.len() > (1 << 24).max(64 * rows.iter().map(Vec::len).sum::<usize>()) {
        bail!(
            "its cells are scattered over {} columns, and so are not one table; clear what lies beside the table",
            used.len()
        );
    }
    let spread = |row: &'_ [(usize, String)]| {
        let mut cells = vec![String::new(); used.len()];
        row.iter().for_each(|(column, text)| cells[used.partition_point(|used| used < column)].clone_from(text));
        cells
    };
    let sample: Vec<Vec<String>> = rows.iter().take(header::SAMPLE_ROWS).map(|row| spread(row)).collect();
    let at = if options.skip_rows.is_some() { 0 } else { header::position(&sample) };
    if at > 0 {
        notes.push("left out the titles above the header".into());
    }
    let mut grid = GridBuilder::new(used.len());
    for row in rows[at + 1..].iter().filter(|row| !row.is_empty()) {
        let mut cells = row.iter().peekable();
        used.iter().for_each(|column| grid.push(cells.next_if(|cell| cell.0 == *column).map(|cell| cell.1.as_str())));
        if cells.next().is_some() {
            bail!("the cells of a row are out of order; open the workbook and save it again");
        }
    }
    totals::table(grid.finish(), &sample[at], infer::Origin::Typed(vec![false; used.len()]), options)
}
