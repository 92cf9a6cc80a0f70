//! A last row of totals would double every sum. It may also be a supplier called Total, so the step must say.

use eddy_spec::config::Totals;

use super::ReadOptions;
use super::infer::{self, Origin};
use crate::error::bail;
use crate::grid::Grid;
use crate::kind::Kind;
use crate::{Column, Result, Table};

const LABELS: [&str; 12] = [
    "total",
    "totals",
    "grand total",
    "sum",
    "summe",
    "gesamt",
    "gesamtergebnis",
    "totaal",
    "totale",
    "total général",
    "total general",
    "合計",
];
/// A report rounds each value on its own, so its total can be off by this share.
const ROUNDING: f64 = 1e-3;

/// The last row's first value, if it is a word for a total.
fn label(grid: &Grid) -> Option<String> {
    let last = grid.height().checked_sub(1)?;
    let first =
        (0..grid.dialect.width).filter_map(|field| grid.cell(last, field)).find(|cell| !cell.trim().is_empty())?;
    LABELS.contains(&&*first.trim().trim_end_matches(':').to_lowercase()).then(|| first.trim().into())
}

fn ends_in_its_sum(column: &Column) -> Result<bool> {
    let values = column.as_kind(Kind::Float)?;
    let values = values.f64()?;
    let above: f64 = values.iter().take(values.len() - 1).flatten().sum();
    Ok(values.last().is_some_and(|last| (above - last).abs() < ROUNDING * last.abs()))
}

pub fn table(grid: Grid, header: &[String], origin: Origin, options: &ReadOptions) -> Result<Table> {
    match options.totals.zip(label(&grid)) {
        Some((Totals::Drop, _)) => {
            infer::table(grid.gathered(&Vec::from_iter(0..grid.height() as u32 - 1)), header, origin, options)
        }
        Some((Totals::Refuse, label)) => {
            let table = infer::table(grid, header, origin, options)?;
            for column in table.columns().iter().filter(|column| column.kind().is_number()) {
                if ends_in_its_sum(column)? {
                    bail!(
                        "its last row, {label:?}, holds the sum of `{}`, which would be counted twice; give `totals: \
                         drop` to leave that row out, or `totals: keep`",
                        column.name()
                    );
                }
            }
            Ok(table)
        }
        _ => infer::table(grid, header, origin, options),
    }
}
