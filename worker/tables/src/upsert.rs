//! Updates rows by key.

use crate::column::NO_ROW;
use crate::error::bail;
use crate::groups::SharedGroups;
use crate::{Result, Table, concat};

pub struct Upsert {
    /// The new rows, with the old values of any columns that they lack.
    pub incoming: Table,
    current: Table,
    /// For each current row, the new row that takes its place.
    replacements: Vec<u32>,
}

pub fn upsert(current: &Table, incoming: &Table, key: &[String]) -> Result<Upsert> {
    let new_keys = incoming.select(key)?;
    let groups = SharedGroups::of(&current.select(key)?, &new_keys)?;
    let (first_old, first_new) = (groups.first_of(&groups.left), groups.first_of(&groups.right));
    if let Some(row) = (0..incoming.height()).find(|row| first_new[groups.right[*row] as usize] != *row as u32) {
        let values: Vec<String> =
            new_keys.iter().map(|column| format!("{} = {}", column.name(), column.value(row).brief())).collect();
        bail!("more than one row has the key {}; keep one of them, or add a column to `key`", values.join(" and "));
    }
    let old_rows = current.take(groups.right.iter().map(|group| first_old[*group as usize]).collect::<Vec<_>>());
    let lacking = old_rows.columns().iter().filter(|column| incoming.position(column.name()).is_none());
    Ok(Upsert {
        incoming: lacking.fold(incoming.clone(), |table, column| table.with_column(column.clone())),
        current: current.clone(),
        replacements: groups.left.iter().map(|group| first_new[*group as usize]).collect(),
    })
}

impl Upsert {
    /// The current rows with the updates in place, and the new rows after them.
    pub fn merged(&self) -> Result<Table> {
        let old = self.current.height() as u32;
        let mut is_placed = vec![false; self.incoming.height()];
        let mut rows: Vec<u32> = Vec::new();
        for (row, &new) in self.replacements.iter().enumerate() {
            if new == NO_ROW {
                rows.push(row as u32);
            } else if !std::mem::replace(&mut is_placed[new as usize], true) {
                rows.push(old + new);
            }
        }
        rows.extend((0..is_placed.len()).filter(|row| !is_placed[*row]).map(|row| old + row as u32));
        Ok(concat(&[self.current.clone(), self.incoming.clone()])?.take(rows))
    }

    /// What remains of `batch`, which starts at row `offset` of the current rows, if it lost any.
    pub fn remainder(&self, batch: &Table, offset: usize) -> Option<Table> {
        let remainder = batch.keep(|row| self.replacements[offset + row] == NO_ROW);
        (remainder.height() < batch.height()).then_some(remainder)
    }
}
