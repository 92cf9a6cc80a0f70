//! CSV and TSV as people save them.

use csv_nose::{Quote, Sniffer};
use eddy_spec::config::Format;

use super::{ReadOptions, header, infer, totals};
use crate::error::bail;
use crate::grid::{Dialect, Grid, Scanner, line_of, unquote};
use crate::{Result, Table};

const DELIMITERS: [u8; 4] = *b",;\t|";
const SNIFFED_BYTES: usize = 16 << 10;

pub fn read(mut text: String, format: Format, options: &ReadOptions, notes: &mut Vec<String>) -> Result<Table> {
    // DOS programs end a file with Ctrl-Z.
    text.truncate(text.trim_end_matches('\u{1a}').len());
    let mut start = text.len() - text.trim_start_matches('\u{feff}').len();
    // Copied from Markdown, with its fences.
    if let Some(inside) = text.trim_end().strip_suffix("\n```").filter(|_| text[start..].starts_with("```")) {
        text.truncate(inside.len() + 1);
        start = if options.skip_rows.is_some() { start } else { next_line(&text, start) };
    }
    let mut declared = options.delimiter;
    let first_line = text[start..].split(['\n', '\r']).next().unwrap_or_default();
    if let [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', delimiter] = first_line.trim_matches('"').as_bytes() {
        declared.get_or_insert(*delimiter);
        start = next_line(&text, start);
    }
    for _ in 0..options.skip_rows.unwrap_or(0).min(text.len()) {
        start = next_line(&text, start);
    }
    let delimiter = declared.unwrap_or_else(|| sniff(&text[start..], if format == Format::Tsv { b'\t' } else { b',' }));

    let (rows, bounds) = first_rows(&text, start, delimiter)?;
    let at = if options.skip_rows.is_some() { 0 } else { header::position(&rows) };
    let Some(cells) = rows.get(at).filter(|cells| cells.iter().any(|cell| !cell.trim().is_empty())) else {
        bail!("it has no header row; a file with no data still needs the names of its columns");
    };
    if rows[..at].iter().flatten().any(|cell| !cell.is_empty()) {
        notes.push(format!("took line {} as the header", line_of(&text, bounds[at])));
    }
    // In a single column, an empty line is the only way to write null.
    let is_padded = cells.len() > 1 && cells[1..].iter().all(|cell| cell.starts_with(' '));
    let dialect = Dialect { delimiter, width: cells.len(), skips_empty_rows: cells.len() > 1, is_padded };
    if cells.len() == 1 {
        let last = text.trim_end_matches(['\n', '\r']).len();
        text.truncate(next_line(&text, last).max(bounds[at + 1]));
    }
    let grid = Grid::index(text, bounds[at + 1], dialect)?;
    if !is_padded {
        return totals::table(grid, cells, infer::Origin::Csv(delimiter), options);
    }
    let names: Vec<String> = cells.iter().map(|name| unquote(name.trim()).unwrap_or_default().into()).collect();
    totals::table(infer::rewrite(&grid, |raw| unquote(raw.trim())), &names, infer::Origin::Csv(delimiter), options)
}

fn next_line(text: &str, from: usize) -> usize {
    let end = text[from..].find(['\n', '\r']).map_or(text.len(), |at| from + at);
    text.len().min(end + if text[end..].starts_with("\r\n") { 2 } else { 1 })
}

/// Asks the sniffer only where there is a choice.
fn sniff(text: &str, usual: u8) -> u8 {
    let sample = &text[..text.floor_char_boundary(SNIFFED_BYTES)];
    let sample =
        if sample.len() < text.len() { sample.rsplit_once('\n').map_or(sample, |(whole, _)| whole) } else { sample };
    // The separators that the header has, each with whether all rows are then as wide as the header.
    let candidates =
        DELIMITERS.into_iter().filter(|delimiter| sample.as_bytes().contains(delimiter)).filter_map(|delimiter| {
            let (rows, _) = first_rows(sample, 0, delimiter).ok()?;
            let table = rows
                .get(header::position(&rows)..)
                .filter(|table| table.first().is_some_and(|names| names.len() > 1))?;
            Some((delimiter, table.len() > 1 && table.iter().all(|row| row.len() == table[0].len() || row == &[""])))
        });
    let mut candidates: Vec<(u8, bool)> = candidates.collect();
    // Commas occur in text and numbers; the others rarely do, and hardly on every row.
    if candidates.iter().any(|(delimiter, is_even)| *is_even && *delimiter != b',') {
        candidates.retain(|(delimiter, is_even)| *is_even && *delimiter != b',');
    }
    if candidates.len() < 2 {
        return candidates.first().map_or(usual, |only| only.0);
    }
    let sniffed =
        Sniffer::new().quote(Quote::Some(b'"')).sniff_bytes(sample.as_bytes()).map(|found| found.dialect.delimiter);
    sniffed.ok().filter(|delimiter| candidates.iter().any(|known| known.0 == *delimiter)).unwrap_or(candidates[0].0)
}

/// The first rows' cells, and the offsets that bound those rows.
fn first_rows(text: &str, start: usize, delimiter: u8) -> Result<(Vec<Vec<String>>, Vec<usize>)> {
    let mut scanner = Scanner { text, delimiter, is_padded: false, at: start };
    let (mut rows, mut bounds) = (Vec::new(), vec![start]);
    while scanner.at < text.len() && rows.len() < header::SAMPLE_ROWS {
        let (row, mut ends, mut from) = (&text[scanner.at..], Vec::new(), 0);
        match scanner.row(&mut ends) {
            Err((at, problem)) if rows.is_empty() => bail!("line {}: {problem}", line_of(text, at)),
            Err(_) => break,
            Ok(_) => bounds.push(scanner.at),
        }
        let cells = ends.iter().map(|end| &row[std::mem::replace(&mut from, *end as usize + 1)..*end as usize]);
        rows.push(cells.map(|raw| unquote(raw).unwrap_or_default().into_owned()).collect());
    }
    Ok((rows, bounds))
}
