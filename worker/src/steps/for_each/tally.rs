//! Sums up a loop's iterations as they end.

use eddy_events::Record;
use eddy_spec::MAIN;
use eddy_spec::protocol::IterationEntry;
use eddy_spec::records::Iterations;
use eddy_tables::{Column, Table, concat};

use super::Items;
use crate::context::Output;
use crate::halt::Result;

#[derive(Default)]
pub struct Tally {
    succeeded: u64,
    failures: Vec<(Record, String)>,
    first_failure: Option<String>,
    tables: Vec<Table>,
    sets: Record,
}

impl Tally {
    pub fn add(&mut self, entry: &IterationEntry, table: Option<Table>) {
        match &entry.error {
            Some(error) => {
                self.first_failure.get_or_insert_with(|| format!("{}: {error}", entry.label()));
                self.failures.push((entry.item.clone(), error.clone()));
            }
            None => self.succeeded += 1,
        }
        self.tables.extend(table);
        self.sets.extend(entry.sets.clone());
    }

    pub fn has_failures(&self) -> bool {
        !self.failures.is_empty()
    }

    pub fn output(self, items: &Items, wanted: &[&str]) -> Result<Output> {
        let iterations =
            Iterations { total: items.count() as u64, succeeded: self.succeeded, failed: self.failures.len() as u64 };
        let error = self.first_failure.map(|first| {
            format!("{} of {} iterations failed, the first at {first}", iterations.failed, iterations.total)
        });
        let mut tables = Vec::new();
        if wanted.contains(&MAIN) {
            tables.push((MAIN, if self.tables.is_empty() { items.no_rows() } else { concat(&self.tables)? }));
        }
        if wanted.contains(&"failed") {
            let (failed, errors): (Vec<Record>, Vec<_>) =
                self.failures.into_iter().map(|(item, error)| (item, error.into())).unzip();
            let failed = if failed.is_empty() { items.no_rows() } else { Table::of_records(&failed) };
            tables.push(("failed", failed.with_column(Column::of_values("error", &errors))));
        }
        Ok(Output { iterations: Some(iterations), error, sets: self.sets, ..Output::tables(tables) })
    }
}
