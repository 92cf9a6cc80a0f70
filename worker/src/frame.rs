//! Runs one list of steps as a graph: a workflow's, or one iteration's.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock, mpsc};

use eddy_events::{Coercion, Record, Value};
use eddy_spec::config::Duration;
use eddy_spec::protocol::{Entry, STACK_BYTES, Staged, Write};
use eddy_spec::records::{StepRecord, TableRef};
use eddy_spec::{Block, Liveness, MAIN, TableSource, Workflow};
use eddy_tables::Table;
use jiff::Timestamp;
use parking_lot::Mutex;

use crate::halt::{Halt, Result};
use crate::handlers::Handled;
use crate::run::Run;
use crate::steps::database::Database;
use crate::transaction::Transaction;

/// A step's table, or the reason why it has none.
#[derive(Clone)]
pub enum Slot {
    Ready(Table),
    /// From the journal, and loaded only if it is read.
    Stored(TableRef),
    Missing(String),
}

impl Slot {
    pub fn table(&self, run: &Run) -> std::result::Result<Table, String> {
        match self {
            Self::Ready(table) => Ok(table.clone()),
            Self::Stored(place) => run.load(*place),
            Self::Missing(reason) => Err(reason.clone()),
        }
    }
}

pub struct Finished {
    pub record: StepRecord,
    pub value: Value,
    pub sets: Record,
    /// By output. Emptied once the last reader has ended.
    pub tables: Mutex<Vec<(String, Slot)>>,
}

#[derive(Clone, Copy)]
pub struct Deadline {
    pub at: Timestamp,
    of: &'static str,
    length: Duration,
}

impl Deadline {
    pub fn new(of: &'static str, length: Duration, start: Timestamp) -> Self {
        Self { at: length.after(start), of, length }
    }

    pub fn check(self, now: Timestamp) -> Result<()> {
        if now < self.at {
            return Ok(());
        }
        Err(format!("{} timed out after {}; raise its `timeout`, or give it less to do", self.of, self.length).into())
    }
}

/// A workflow's parameters as steps change them.
pub struct Params<'a> {
    pub workflow: &'a Workflow,
    /// Kept parameters that were given, and so are not stored.
    pub given: Vec<String>,
    /// The values, and those of them that steps have set.
    state: Mutex<(Arc<Record>, Record)>,
}

impl<'a> Params<'a> {
    /// Adds the kept parameters that `values` lacks.
    pub fn new(workflow: &'a Workflow, mut values: Record, transaction: &Transaction, path: &str) -> Result<Self> {
        let (given, stored): (Vec<_>, Vec<_>) =
            workflow.params.iter().filter(|param| param.1.keep).partition(|param| values.contains_key(param.0));
        if !stored.is_empty() {
            let path = format!("{path}params");
            if let Some(Entry::Params(earlier)) = transaction.run.job.journal.get(&path) {
                values = earlier.clone();
            } else {
                for (name, field) in stored {
                    let value = kept(transaction, &format!("{}/{name}", workflow.name))
                        .or(field.default.clone())
                        .unwrap_or_default();
                    let stale =
                        |error| format!("the kept value of {error}; run `eddy params reset {} {name}`", workflow.name);
                    values.insert(name.clone(), field.check(name, &value, Coercion::Lenient).map_err(stale)?);
                }
                transaction.note(path, Entry::Params(values.clone()));
            }
        }
        Ok(Self {
            workflow,
            given: given.into_iter().map(|param| param.0.clone()).collect(),
            state: Mutex::new((Arc::new(values), Record::new())),
        })
    }

    /// A copy for an iteration, whose changes count only if it succeeds.
    pub fn fork(&self) -> Self {
        Self { workflow: self.workflow, given: self.given.clone(), state: Mutex::new((self.values(), Record::new())) }
    }

    pub fn values(&self) -> Arc<Record> {
        self.state.lock().0.clone()
    }

    pub fn set(&self, values: &Record) {
        if !values.is_empty() {
            let mut state = self.state.lock();
            Arc::make_mut(&mut state.0).extend(values.clone());
            state.1.extend(values.clone());
        }
    }

    pub fn take_sets(&self) -> Record {
        std::mem::take(&mut self.state.lock().1)
    }
}

fn kept(transaction: &Transaction, name: &str) -> Option<Value> {
    let _turn = transaction.run.turn.lock();
    let mut staged = transaction.staged(|staged| match staged {
        Staged::Write(Write::Keep { param, value }) if param == name => Some(value.clone()),
        _ => None,
    });
    staged.pop().or_else(|| transaction.run.host.kept(name))
}

/// What a list of steps runs in.
#[derive(Clone)]
pub struct Setting<'a> {
    pub transaction: &'a Transaction<'a>,
    pub params: &'a Params<'a>,
    /// Where the list stands in the journal: `2/#17/` is iteration 17 of step 2.
    pub path: String,
    /// Which attempt this is, of the run and of each step around the list.
    pub round: String,
    pub deadline: Option<Deadline>,
    pub item: Option<Arc<Record>>,
    /// In a loop over rows, a table of the one row.
    pub row: Option<Table>,
    pub handled: Option<&'a Handled>,
    /// The open `transaction` that it is in.
    pub database: Option<&'a Database>,
}

impl Setting<'_> {
    /// Without the part that is new for each attempt at a `transaction`.
    pub fn lasting_path(&self) -> String {
        self.path.split_inclusive('/').filter(|part| !part.starts_with('~')).collect()
    }
}

pub struct Frame<'a> {
    pub block: &'a Block,
    /// The list that this one's loop is in.
    parent: Option<&'a Frame<'a>>,
    pub setting: Setting<'a>,
    pub liveness: &'a [Liveness],
    input: Slot,
    /// In a step's handler, that step and its position in the parent.
    pub subject: Option<(usize, Arc<Finished>)>,
    /// For each step, its end and how many steps have yet to read it.
    ends: Vec<(OnceLock<Arc<Finished>>, AtomicUsize)>,
}

impl<'a> Frame<'a> {
    pub fn new(
        block: &'a Block,
        parent: Option<&'a Frame<'a>>,
        setting: Setting<'a>,
        input: Slot,
        result_wanted: bool,
    ) -> Self {
        let liveness = block.liveness(result_wanted);
        let ends = liveness.iter().map(|step| (OnceLock::new(), AtomicUsize::new(step.readers))).collect();
        Self { block, parent, setting, liveness, input, subject: None, ends }
    }

    /// Gives the last step's table.
    pub fn run(&self) -> Result<Slot> {
        let steps = &self.block.steps;
        let is_line = steps.iter().enumerate().all(|(at, step)| step.needs.last().copied() == at.checked_sub(1));
        if is_line {
            (0..steps.len()).try_for_each(|at| self.run_step(at))?
        } else {
            self.run_side_by_side()?
        }
        Ok(self.slot(Some(TableSource { up: 0, step: steps.len() - 1, output: MAIN })))
    }

    fn run_side_by_side(&self) -> Result<()> {
        let mut unstarted: Vec<usize> = (0..self.block.steps.len()).collect();
        let (sender, ended) = mpsc::channel::<std::thread::Result<Result<()>>>();
        std::thread::scope(|threads| {
            let (mut running, mut halt) = (0, None::<Halt>);
            loop {
                // A wait holds up only the steps that need it.
                let may_start = matches!(halt, None | Some(Halt::Waiting(_)));
                let is_ready = |at: &mut usize| {
                    may_start && self.block.steps[*at].needs.iter().all(|need| self.ends[*need].0.get().is_some())
                };
                for at in unstarted.extract_if(.., is_ready) {
                    let sender = sender.clone();
                    // A panic is passed on too, or the loop would wait for this step for ever.
                    let work = move || drop(sender.send(catch_unwind(AssertUnwindSafe(|| self.run_step(at)))));
                    match std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(threads, work) {
                        Ok(_) => running += 1,
                        Err(error) => {
                            halt = halt.max(Some(
                                format!("cannot start a thread: {error}; run fewer steps side by side").into(),
                            ))
                        }
                    }
                }
                if running == 0 {
                    return halt.map_or(Ok(()), Err);
                }
                match ended.recv().expect("a sender is held here") {
                    Ok(end) => halt = halt.max(end.err()),
                    Err(panic) => resume_unwind(panic),
                }
                running -= 1;
            }
        })
    }

    pub fn finish(&self, at: usize, finished: Arc<Finished>) {
        _ = self.ends[at].0.set(finished);
    }

    /// Lets go of the tables that only this step still needed. The journal must know its end first.
    pub fn release_inputs(&self, at: usize) {
        for (end, readers) in self.liveness[at].reads.iter().map(|read| &self.ends[*read]) {
            if let (1, Some(end)) = (readers.fetch_sub(1, Ordering::AcqRel), end.get()) {
                end.tables.lock().clear();
            }
        }
    }

    /// Without a source, the table that the list was given.
    pub fn slot(&self, source: Option<TableSource>) -> Slot {
        if let (Some(source), Some((at, subject))) = (source, &self.subject)
            && (source.up, source.step) == (1, *at)
        {
            return subject.slot(source.output);
        }
        match (source, self.parent) {
            (None, _) => self.input.clone(),
            (Some(source), Some(parent)) if source.up > 0 => {
                parent.slot(Some(TableSource { up: source.up - 1, ..source }))
            }
            (Some(source), _) => {
                self.ends[source.step].0.get().map_or(Slot::Missing(String::new()), |end| end.slot(source.output))
            }
        }
    }

    /// The steps that have ended, here and further out.
    pub fn ended(&self) -> Vec<&Finished> {
        let own = self
            .ends
            .iter()
            .filter_map(|end| end.0.get())
            .chain(self.subject.iter().map(|subject| &subject.1))
            .map(|end| &**end);
        own.chain(self.parent.into_iter().flat_map(Frame::ended)).collect()
    }
}

impl Finished {
    pub fn bare(record: StepRecord) -> Self {
        Self { record, value: Value::Null, sets: Record::new(), tables: Mutex::default() }
    }

    pub fn slot(&self, output: &str) -> Slot {
        let found = self.tables.lock().iter().find(|table| table.0 == output).map(|table| table.1.clone());
        found.unwrap_or_else(|| {
            Slot::Missing(format!(
                "the table `{}` is not in reach here; check its name, and list its step under `needs`",
                [&*self.record.id, output].join(".").trim_end_matches('.')
            ))
        })
    }
}
