//! Finds the header among a file's first rows, and names the columns.

use std::collections::HashSet;

use super::plain_kind;
use crate::kind::Kind;

/// How many rows are looked at to find the header.
pub const SAMPLE_ROWS: usize = 50;

const MOST_TITLE_ROWS: usize = 20;

fn filled(row: &[String]) -> usize {
    row.iter().filter(|cell| !cell.trim().is_empty()).count()
}

fn is_text(cell: &str) -> bool {
    !cell.trim_start_matches(['-', ' ']).starts_with(|c: char| c.is_ascii_digit())
        || cell.contains(char::is_alphabetic) && plain_kind(cell.trim()) == Kind::Text
}

/// The position of the header: the first row, unless titles visibly stand above a row of names.
pub fn position(rows: &[Vec<String>]) -> usize {
    let first = rows.iter().position(|row| filled(row) > 0).unwrap_or(0);
    let widest = rows.iter().map(|row| filled(row)).max().unwrap_or(0);
    let is_title = |row: &[String]| {
        // A table with an index column has no name for it.
        let names_all_but_the_first = row.len() == widest && row[0].is_empty() && filled(row) + 1 == widest;
        let is_label = row[0].trim_end().ends_with(':');
        filled(row) < widest
            && (filled(row) * 2 <= widest || is_label || row.len() < widest)
            && !names_all_but_the_first
    };
    let Some(at) = rows
        .iter()
        .take(first + MOST_TITLE_ROWS)
        .position(|row| filled(row) > 0 && !is_title(row))
        .filter(|at| *at > first)
    else {
        return first;
    };
    let (titles, names) = (&rows[first..at], &rows[at]);
    let data: Vec<&Vec<String>> = rows[at + 1..].iter().filter(|row| filled(row) > 0).collect();
    let is_year = |cell: &String| cell.parse().is_ok_and(|year: u16| (1900..2200).contains(&year));
    let holds_names = names.iter().all(|cell| is_text(cell) || is_year(cell));
    // A few long rows among rows as wide as the first are faults in the data, not a header.
    let fits_data = 2 * data.iter().filter(|row| row.len() == names.len() || row.len() > rows[first].len()).count()
        > data.len()
        || data.is_empty();

    let is_set_apart = titles.iter().any(|row| filled(row) == 0);
    let heads_figures = (0..names.len()).any(|column| {
        let mut cells = data.iter().filter_map(|row| row.get(column)).filter(|cell| !cell.is_empty()).peekable();
        !names[column].is_empty()
            && is_text(&names[column])
            && cells.peek().is_some()
            && cells.all(|cell| !is_text(cell))
    });
    let is_phrase = titles[0].iter().any(|cell| cell.trim().contains([' ', ':']))
        && filled(&titles[0]) == 1
        && 2 * data.iter().filter(|row| filled(row) > 1).count() >= data.len()
        && names.iter().all(|name| !name.starts_with(' '));
    if holds_names && fits_data && (is_set_apart || heads_figures || is_phrase) { at } else { first }
}

/// Trimmed, and made distinct: a blank name is `column_3`, and a second `name` is `name_2`.
pub fn names<'a>(cells: impl Iterator<Item = &'a str>) -> Vec<String> {
    let written: Vec<&str> =
        cells.map(|cell| cell.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}')).collect();
    let (all, mut taken): (HashSet<&str>, HashSet<String>) = (written.iter().copied().collect(), HashSet::new());
    let named = written.iter().enumerate().map(|(at, cell)| {
        let base = if cell.is_empty() { format!("column_{}", at + 1) } else { (*cell).to_owned() };
        let mut name = base.clone();
        for copy in 2.. {
            if (name == *cell || !all.contains(name.as_str())) && taken.insert(name.clone()) {
                break;
            }
            name = format!("{base}_{}", if copy > 100 { at + copy } else { copy });
        }
        name
    });
    named.collect()
}
