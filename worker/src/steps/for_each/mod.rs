//! `for_each`: iterations run side by side, and end one by one in order.

mod items;
mod tally;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, LazyLock};

use eddy_spec::MAIN;
use eddy_spec::config::ForEach;
use eddy_spec::protocol::{Entry, IterationEntry, STACK_BYTES};
use eddy_spec::records::Status;
use eddy_tables::Table;
use parking_lot::{Condvar, Mutex};

use crate::context::{Context, Output};
use crate::frame::{Frame, Setting, Slot};
use crate::halt::{Halt, Result};
use crate::transaction::Transaction;
use items::Items;
use tally::Tally;

/// How far iterations may run ahead of one that is slow, for each thread. It keeps memory flat.
const LEAD: usize = 64;

static CORES: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));

struct Loop<'a> {
    step: &'a ForEach,
    context: &'a Context<'a>,
    items: Items,
    concurrency: usize,
    progress: Mutex<Progress<'a>>,
    advanced: Condvar,
}

#[derive(Default)]
struct Progress<'a> {
    started: usize,
    ended: usize,
    /// Those that have run, and wait for their turn to end.
    held: BTreeMap<usize, Iteration<'a>>,
    waiting: usize,
    halt: Option<Halt>,
    tally: Tally,
}

struct Iteration<'a> {
    /// Absent for one that an earlier attempt ended.
    transaction: Option<Transaction<'a>>,
    /// An error here keeps the iteration from ending; its own failure is in the entry.
    end: Result<(IterationEntry, Option<Table>)>,
}

pub fn for_each<'a>(step: &'a ForEach, context: &'a Context<'a>) -> Result<Output> {
    let items = Items::new(step, context)?;
    let wanted = step.concurrency.map_or(*CORES, |wanted| wanted.get() as usize).min(ForEach::MAX_CONCURRENCY);
    let is_in_order = step.body.access.is_order_dependent()
        || context.setting.database.is_some()
        || context.run.job.rehearsal.is_some();
    let concurrency = if is_in_order { 1 } else { wanted.min(items.count()).max(1) };
    let each = Loop { step, context, items, concurrency, progress: Mutex::default(), advanced: Condvar::new() };
    std::thread::scope(|threads| {
        // With fewer threads than asked for, the loop is only slower.
        (1..concurrency).for_each(|_| {
            _ = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(threads, || each.work())
        });
        each.work();
    });

    let Progress { held, halt, tally, .. } = each.progress.into_inner();
    if let Some(Halt::Waiting(_)) = halt {
        let unended =
            held.into_values().filter(|held| held.end.as_ref().ok().is_none_or(|(entry, _)| entry.error.is_none()));
        unended.filter_map(|held| held.transaction).try_for_each(|transaction| transaction.suspend())?;
    }
    match halt {
        Some(Halt::Stopped(_)) if tally.has_failures() => {}
        Some(halt) => return Err(halt),
        None => {}
    }
    tally.output(&each.items, context.wanted)
}

impl<'a> Loop<'a> {
    fn work(&self) {
        loop {
            let mut progress = self.progress.lock();
            let is_ahead = |progress: &mut Progress| progress.started >= progress.ended + LEAD * self.concurrency;
            self.advanced.wait_while(&mut progress, |progress| is_ahead(progress) && progress.halt.is_none());
            // An iteration that waits still counts against the concurrency.
            let may_start = progress
                .halt
                .as_ref()
                .is_none_or(|halt| matches!(halt, Halt::Waiting(_)) && progress.waiting < self.concurrency);
            if !may_start || is_ahead(&mut progress) || progress.started == self.items.count() {
                return;
            }
            let index = progress.started;
            progress.started += 1;
            drop(progress);

            let iteration = catch_unwind(AssertUnwindSafe(|| self.run(index))).unwrap_or_else(|panic| {
                // The other threads would wait for this iteration for ever.
                self.progress.lock().halt = Some(Halt::Interrupted);
                self.advanced.notify_all();
                resume_unwind(panic)
            });
            let mut progress = self.progress.lock();
            if let Err(halt) = &iteration.end {
                progress.waiting += 1;
                progress.halt = progress.halt.take().max(Some(halt.clone()));
            }
            progress.held.insert(index, iteration);
            if let Err(halt) = self.end_in_order(&mut progress) {
                // No index is this large, so no later iteration gets its turn to end.
                (progress.halt, progress.ended) = (progress.halt.take().max(Some(halt)), usize::MAX / 2);
            }
            self.advanced.notify_all();
        }
    }

    fn run(&self, index: usize) -> Iteration<'a> {
        let (context, outer) = (self.context, &self.context.setting);
        let path = format!("{}#{index}/", outer.path);
        if let Some(Entry::Iteration(entry)) = context.run.job.journal.get(&path)
            && (entry.error.is_none() || entry.round == outer.round)
        {
            let table = entry.table.map(|place| context.run.load(place)).transpose();
            return Iteration { transaction: None, end: table.map(|table| (entry.clone(), table)).map_err(Halt::from) };
        }
        let (item, input) = self.items.get(index);
        let transaction = Transaction::new(context.run, Some(outer.transaction), path.clone());
        let params = outer.params.fork();
        let mut names = outer.item.as_deref().cloned().unwrap_or_default();
        names.extend(item.clone());
        let row = if self.step.each.is_some() { input.table(context.run).ok() } else { outer.row.clone() };
        let setting = Setting {
            transaction: &transaction,
            params: &params,
            path,
            item: Some(Arc::new(names)),
            row,
            ..outer.clone()
        };
        let is_wanted = context.wanted.contains(&MAIN);
        let result = Frame::new(&self.step.body, Some(context.frame), setting, input, is_wanted).run();

        let mut entry = IterationEntry {
            step: context.step.id.clone(),
            item,
            status: Status::Succeeded,
            error: None,
            table: None,
            sets: params.take_sets(),
            round: outer.round.clone(),
            stopped: None,
            files: Vec::new(),
        };
        let table = match result {
            // A last step that failed and was let go adds no rows.
            Ok(Slot::Missing(_)) => Ok(None),
            Ok(slot) => {
                slot.table(context.run).map(|table| Some(self.items.labelled(index, &table))).map_err(Halt::from)
            }
            Err(Halt::Stopped(message)) => {
                entry.stopped = Some(message);
                Ok(None)
            }
            // Where the whole loop is out of time, no one value is at fault.
            Err(Halt::Failed { error, .. }) => context.may_go_on().map(|()| {
                (entry.status, entry.error) = (Status::Failed, Some(error));
                entry.sets.clear();
                None
            }),
            Err(halt) => Err(halt),
        };
        Iteration { transaction: Some(transaction), end: table.map(|table| (entry, table)) }
    }

    fn end_in_order(&self, progress: &mut Progress<'a>) -> Result<()> {
        while let Some(next) =
            progress.held.first_entry().filter(|next| *next.key() == progress.ended && next.get().end.is_ok())
        {
            let Iteration { transaction, end } = next.remove();
            let (entry, table) = end?;
            let stopped = entry.stopped.clone();
            self.context.setting.params.set(&entry.sets);
            progress.tally.add(&entry, table.clone());
            transaction.map_or(Ok(()), |transaction| transaction.end_iteration(entry, table))?;
            progress.ended += 1;
            self.context.run.host.progress(&self.context.step.id, progress.ended as u64, self.items.count() as u64);
            stopped.map_or(Ok(()), |message| Err(Halt::Stopped(message)))?;
        }
        Ok(())
    }
}
