//! Finds the header among a file's first rows, and names the columns.

use std::collections::HashSet;

use super::plain_kind;
use crate::kind::Kind;

/// How many rows are looked at to find the header.
pub const SAMPLE_ROWS: usize = 50;

/// The position of the header: the first row, unless sparse rows stand above a full row of names.
pub fn position(rows: &[Vec<String>]) -> usize {
    let filled = |row: &Vec<String>| row.iter().filter(|cell| !cell.trim().is_empty()).count();
    let first = rows.iter().position(|row| filled(row) > 0).unwrap_or(0);
    let widest = rows.iter().map(filled).max().unwrap_or(0);
    let is_title = |row: &Vec<String>| filled(row) < widest && (filled(row) <= 1 || filled(row) * 2 <= widest);
    let Some(candidate) = rows.iter().position(|row| !is_title(row)) else { return first };
    let is_name = |cell: &String| cell.trim().is_empty() || plain_kind(cell.trim()) == Kind::Text;
    let is_year = |cell: &String| cell.parse().is_ok_and(|year: u16| (1900..2200).contains(&year));
    let holds_names = rows[candidate].iter().all(|cell| is_name(cell) || is_year(cell));
    // A few long rows among rows as wide as the first are faults in the data, not a header.
    let below = rows[candidate + 1..].iter().filter(|row| filled(row) > 0);
    let (wide, narrow): (Vec<_>, Vec<_>) =
        below.partition(|row| row.len() > rows[first].len() || row.len() == rows[candidate].len());
    let follows_data = rows[first..candidate].iter().filter(|row| filled(row) > 0).count() > 5;
    if holds_names && filled(&rows[candidate]) == widest && wide.len() > narrow.len() && !follows_data {
        candidate
    } else {
        first
    }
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
