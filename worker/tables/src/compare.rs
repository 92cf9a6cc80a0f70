//! Reconciles two tables by key.

use std::collections::BTreeMap;
use std::ops::Range;

use eddy_events::Value;
use eddy_spec::MAIN;
use polars::prelude::ChunkCompareIneq;
use rayon::prelude::*;

use crate::column::NO_ROW;
use crate::groups::SharedGroups;
use crate::sql::distance;
use crate::{Column, Result, Table, concat};

/// The main table holds every difference, with a `change` column in front. Rows whose key
/// repeats on either side cannot be paired, and are in `duplicates` alone.
pub fn compare(
    input: &Table,
    against: &Table,
    key: &[String],
    tolerance: &Value,
) -> Result<Vec<(&'static str, Table)>> {
    let keys = input.select(key)?;
    let groups = SharedGroups::of(&keys, &against.select(key).map_err(|error| format!("in `against`, {error}"))?)?;
    let (first_left, first_right) = (groups.first_of(&groups.left), groups.first_of(&groups.right));
    let mut repeats = vec![false; groups.count];
    for (side, first) in [(&groups.left, &first_left), (&groups.right, &first_right)] {
        side.iter()
            .enumerate()
            .for_each(|(row, group)| repeats[*group as usize] |= first[*group as usize] != row as u32);
    }
    let alone = |group: u32, other: &[u32]| !repeats[group as usize] && other[group as usize] == NO_ROW;
    let added = input.keep(|row| alone(groups.left[row], &first_right));
    let removed = against.keep(|row| alone(groups.right[row], &first_left));
    let labelled =
        |name, label: &str, table: Table| table.with_leading([Column::constant(name, &label.into(), table.height())]);
    let duplicates = concat(&[
        labelled("side", "input", input.keep(|row| repeats[groups.left[row] as usize])),
        labelled("side", "against", against.keep(|row| repeats[groups.right[row] as usize])),
    ])?;

    let paired = (0..groups.count)
        .filter(|group| !repeats[*group] && first_left[*group] != NO_ROW && first_right[*group] != NO_ROW);
    let (new, old): (Vec<u32>, Vec<u32>) = paired.map(|group| (first_left[group], first_right[group])).unzip();
    let changed = changes(&input.take(new), &against.take(old), &keys, tolerance)?;

    let parts = [("added", added), ("removed", removed), ("changed", changed), ("duplicates", duplicates)];
    let all = parts.iter().map(|(name, table)| labelled("change", name.trim_end_matches('s'), table.clone()));
    Ok([(MAIN, concat(&all.collect::<Vec<_>>())?)].into_iter().chain(parts).collect())
}

/// The new rows that differ, with `changed_columns` and each compared column's `_before`.
fn changes(new: &Table, old: &Table, keys: &[Column], tolerance: &Value) -> Result<Table> {
    let mut changed: BTreeMap<u32, Vec<&str>> = BTreeMap::new();
    let compared = new.columns().iter().filter(|column| keys.iter().all(|key| key.name() != column.name()));
    let (new_side, old_side): (Vec<Column>, Vec<Column>) = compared
        .filter_map(|column| Some((column.clone(), old.columns()[old.position(column.name())?].clone())))
        .unzip();
    let all_suspects = spelt_differently(&Table::new(new_side.clone()), &Table::new(old_side.clone()))?;
    let mut before = Vec::new();
    for ((whole, whole_earlier), suspects) in new_side.iter().zip(&old_side).zip(all_suspects) {
        before.push(whole_earlier.clone().named(&format!("{}_before", whole.name())));
        if suspects.is_empty() {
            continue;
        }
        let (column, earlier) = (&whole.take(suspects.clone()), &whole_earlier.take(suspects.clone()));
        let values = SharedGroups::of(std::slice::from_ref(column), std::slice::from_ref(earlier))?;
        let is_close = match column.kind().is_number() && earlier.kind().is_number() && !tolerance.is_null() {
            true => {
                distance(column, earlier, tolerance).and_then(|(gap, allowed)| Ok(gap.lt_eq(&allowed)?)).map(Some)?
            }
            false => None,
        };
        for (row, suspect) in suspects.iter().enumerate() {
            // One stray text makes a column text; its other cells are still numbers.
            let number = |column: &Column| Value::plain_number(&column.value(row).to_string());
            let is_same_number = || {
                column.kind().is_number() != earlier.kind().is_number()
                    && number(column)
                        .zip(number(earlier))
                        .is_some_and(|(a, b)| a.compare(&b).is_some_and(|order| order.is_eq()))
            };
            if values.left[row] != values.right[row]
                && !is_same_number()
                && is_close.as_ref().and_then(|close| close.get(row)) != Some(true)
            {
                changed.entry(*suspect).or_default().push(whole.name());
            }
        }
    }
    let (rows, names): (Vec<u32>, Vec<Value>) =
        changed.iter().map(|(row, columns)| (*row, Value::from(columns.join(", ")))).unzip();
    let added = [Column::of_values("changed_columns", &names)]
        .into_iter()
        .chain(before.iter().map(|column| column.take(rows.clone())));
    Ok(added.fold(new.take(rows.clone()), |table, column| table.with_column(column)))
}

/// For each column, the rows whose values may differ. Most cells do not, and their text shows that without parsing them.
fn spelt_differently(new: &Table, old: &Table) -> Result<Vec<Vec<u32>>> {
    let in_block = |rows: Range<usize>| {
        let (new, old) = (new.slice(rows.clone()).gathered(), old.slice(rows.clone()).gathered());
        let in_column = |(new, old): (&Column, &Column)| {
            let (ours, theirs) = (new.texts()?, old.texts()?);
            let differs = |at: &usize| new.kind() != old.kind() || ours.get(*at) != theirs.get(*at);
            Ok(Vec::from_iter((0..rows.len()).filter(differs).map(|at| (rows.start + at) as u32)))
        };
        new.columns().iter().zip(old.columns()).map(in_column).collect::<Result<Vec<_>>>()
    };
    let blocks = new.blocks().into_par_iter().map(in_block).collect::<Result<Vec<_>>>()?;
    Ok((0..new.columns().len()).map(|at| blocks.iter().flat_map(|block| &block[at]).copied().collect()).collect())
}
