//! What a loop goes over.

use eddy_events::{Record, Value};
use eddy_spec::config::ForEach;
use eddy_tables::{Partition, Table};

use crate::context::Context;
use crate::frame::Slot;
use crate::halt::Result;
use crate::steps::list;

pub enum Items {
    Groups(Partition),
    Rows(Table),
    /// Each iteration gets the loop's whole input.
    Values(Vec<Value>, Slot),
}

impl Items {
    pub fn new(step: &ForEach, context: &Context) -> Result<Self> {
        Ok(match (&step.list, step.each) {
            (Some(values), _) => Self::Values(list("in", values, context)?, context.frame.slot(context.step.input)),
            (_, Some(_)) => Self::Rows(context.input()?),
            _ => Self::Groups(Partition::by(&context.input()?, &step.by)?),
        })
    }

    pub fn count(&self) -> usize {
        match self {
            Self::Groups(partition) => partition.count(),
            Self::Rows(table) => table.height(),
            Self::Values(values, _) => values.len(),
        }
    }

    /// An iteration's `item` and input.
    pub fn get(&self, index: usize) -> (Record, Slot) {
        let (item, rows) = match self {
            Self::Groups(partition) => partition.group(index),
            Self::Rows(table) => (table.record(index), table.slice(index..index + 1)),
            Self::Values(values, input) => return ([("value".into(), values[index].clone())].into(), input.clone()),
        };
        (item, Slot::Ready(rows))
    }

    /// An iteration's table, with the `by` columns in front where it lacks them.
    pub fn labelled(&self, index: usize, table: &Table) -> Table {
        let Self::Groups(partition) = self else { return table.clone() };
        table.with_leading(partition.keys().take(vec![index as u32; table.height()]).columns().iter().cloned())
    }

    /// The loop's table where no iteration gave one.
    pub fn no_rows(&self) -> Table {
        match self {
            Self::Groups(partition) => partition.keys().slice(0..0),
            _ => Table::default(),
        }
    }
}
