//! What a run or an iteration has staged, and what it has done that the journal does not know yet.
//!
//! Nothing is journalled step by step. A commit, a wait or a failure writes all that is unsaved
//! at once, with the tables that later steps still need, so a simple run costs one record.

use std::sync::Arc;

use eddy_spec::protocol::{Commit, Entry, IterationEntry, Lease, Staged, StepEntry, Write};
use eddy_tables::Table;
use parking_lot::Mutex;

use crate::frame::{Finished, Slot};
use crate::halt::Result;
use crate::run::Run;

pub struct Transaction<'a> {
    pub run: &'a Run<'a>,
    parent: Option<&'a Transaction<'a>>,
    pub path: String,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Each with the path of the step that staged it.
    staged: Vec<(String, Staged)>,
    staged_has_changed: bool,
    journal_has_staged: bool,
    unsaved: Vec<(String, Unsaved)>,
    files: Vec<String>,
    /// On the tables that it has read or staged. They end with it, so a long loop holds few.
    leases: Vec<Lease>,
}

pub enum Unsaved {
    Step(Arc<Finished>),
    Iteration(Box<IterationEntry>, Option<Table>),
    Entry(Box<Entry>),
}

#[derive(Clone, Copy, PartialEq)]
enum Scope {
    /// Journal what is staged, and publish none of it.
    Checkpoint,
    Commit,
    /// The last commit, after which no step will be replayed.
    Last,
}

impl<'a> Transaction<'a> {
    pub fn new(run: &'a Run<'a>, parent: Option<&'a Transaction<'a>>, path: String) -> Self {
        let staged = match run.job.journal.get(&staged_path(&path)) {
            Some(Entry::Staged(staged)) => staged.clone(),
            _ => Vec::new(),
        };
        Self {
            run,
            parent,
            path,
            state: Mutex::new(State { journal_has_staged: !staged.is_empty(), staged, ..State::default() }),
        }
    }

    pub fn is_iteration(&self) -> bool {
        self.parent.is_some()
    }

    pub fn note(&self, path: String, entry: Entry) {
        self.record(path, Unsaved::Entry(Box::new(entry)), Vec::new());
    }

    /// In one move, so that no commit holds a step's writes without its end, or the reverse.
    pub fn record(&self, path: String, unsaved: Unsaved, staged: Vec<Staged>) {
        let mut state = self.state.lock();
        state.staged_has_changed |= !staged.is_empty();
        state.staged.extend(staged.into_iter().map(|staged| (path.clone(), staged)));
        state.unsaved.push((path, unsaved));
    }

    pub fn keep(&self, leases: impl IntoIterator<Item = Lease>) {
        self.state.lock().leases.extend(leases);
    }

    pub fn note_file(&self, file: String) {
        self.state.lock().files.push(file);
    }

    /// Takes back what the steps inside a failed step had staged.
    pub fn roll_back(&self, path: &str) {
        let mut state = self.state.lock();
        state.staged.retain(|(step, staged)| {
            !step.starts_with(path) || (matches!(staged, Staged::Move { .. }) && step.contains('#'))
        });
        state.staged_has_changed = true;
    }

    /// What this transaction and those around it have staged, oldest first.
    pub fn staged<T>(&self, pick: impl Fn(&Staged) -> Option<T> + Copy) -> Vec<T> {
        let mut picked = self.parent.map(|parent| parent.staged(pick)).unwrap_or_default();
        picked.extend(self.state.lock().staged.iter().filter_map(|(_, staged)| pick(staged)));
        picked
    }

    pub fn moves(&self) -> Vec<(String, String)> {
        self.staged(
            |staged| if let Staged::Move { from, to } = staged { Some((from.clone(), to.clone())) } else { None },
        )
    }

    /// Publishes what it and those around it have staged.
    pub fn commit(&self) -> Result<()> {
        self.send(Scope::Commit, Vec::new())
    }

    /// Journals what has been done so far, and publishes none of it.
    pub fn suspend(&self) -> Result<()> {
        self.send(Scope::Checkpoint, Vec::new())
    }

    pub fn checkpoint(&self) -> Result<Commit> {
        self.run.complete(self.gather(Scope::Checkpoint)?)
    }

    pub fn last_commit(&self) -> Result<Commit> {
        self.run.complete(self.gather(Scope::Last)?)
    }

    /// Ends an iteration. One that succeeded and staged writes commits; any other is only noted.
    pub fn end_iteration(self, mut entry: IterationEntry, table: Option<Table>) -> Result<()> {
        let Some(parent) = self.parent else { return Ok(()) };
        let state = self.state.into_inner();
        let (mut writes, mut moves) = (Vec::new(), Vec::new());
        for (_, staged) in state.staged.into_iter().filter(|_| entry.error.is_none()) {
            if let Staged::Write(write) = staged { writes.push(write) } else { moves.push(staged) }
        }
        entry.files = state.files;
        let _turn = parent.run.turn.lock();
        // An inner loop's iterations are history, and must not run again.
        for (path, unsaved) in
            state.unsaved.into_iter().filter(|(_, unsaved)| matches!(unsaved, Unsaved::Iteration(..)))
        {
            parent.record(path, unsaved, Vec::new());
        }
        parent.record(self.path, Unsaved::Iteration(Box::new(entry), table), moves);
        if writes.is_empty() { Ok(()) } else { parent.send_in_turn(Scope::Commit, writes) }
    }

    fn send(&self, scope: Scope, writes: Vec<Write>) -> Result<()> {
        let _turn = self.run.turn.lock();
        self.send_in_turn(scope, writes)
    }

    fn send_in_turn(&self, scope: Scope, writes: Vec<Write>) -> Result<()> {
        let mut commit = self.gather(scope)?;
        commit.writes.extend(writes);
        Ok(self.run.host.commit(self.run.complete(commit)?)?)
    }

    fn gather(&self, scope: Scope) -> Result<Commit> {
        let mut commit = self.parent.map(|parent| parent.gather(scope)).transpose()?.unwrap_or_default();
        let mut state = self.state.lock();
        for (path, unsaved) in std::mem::take(&mut state.unsaved) {
            let entry = match unsaved {
                Unsaved::Iteration(entry, table) => {
                    let table = table
                        .filter(|_| scope != Scope::Last)
                        .map(|table| self.run.store(&table, &mut state.leases))
                        .transpose()?;
                    Entry::Iteration(IterationEntry { table, ..*entry })
                }
                _ if scope == Scope::Last => continue,
                Unsaved::Step(step) => Entry::Step(self.entry(&step, &mut state.leases)?),
                Unsaved::Entry(entry) => *entry,
            };
            commit.journal.push((path, entry));
        }
        if scope != Scope::Checkpoint {
            let published = state.staged.extract_if(.., |(_, staged)| matches!(staged, Staged::Write(_)));
            let before = commit.writes.len();
            commit.writes.extend(
                published.filter_map(|(_, staged)| if let Staged::Write(write) = staged { Some(write) } else { None }),
            );
            state.staged_has_changed |= commit.writes.len() > before;
        }
        if scope != Scope::Last
            && std::mem::take(&mut state.staged_has_changed)
            && (state.journal_has_staged || !state.staged.is_empty())
        {
            state.journal_has_staged = !state.staged.is_empty();
            commit.journal.push((staged_path(&self.path), Entry::Staged(state.staged.clone())));
        }
        Ok(commit)
    }

    fn entry(&self, step: &Finished, leases: &mut Vec<Lease>) -> Result<StepEntry> {
        let tables = step.tables.lock().clone().into_iter().map(|(output, slot)| {
            Ok((
                output,
                match slot {
                    Slot::Ready(table) => Ok(self.run.store(&table, leases)?),
                    Slot::Stored(place) => Ok(place),
                    Slot::Missing(reason) => Err(reason),
                },
            ))
        });
        Ok(StepEntry {
            record: step.record.clone(),
            value: step.value.clone(),
            tables: tables.collect::<Result<_>>()?,
            sets: step.sets.clone(),
        })
    }
}

fn staged_path(path: &str) -> String {
    format!("{path}staged")
}
