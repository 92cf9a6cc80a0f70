//! Queued runs beyond what memory should hold. They wait in the store, and come back in order.

use std::collections::BTreeMap;
use std::sync::Arc;

use eddy_spec::Project;
use eddy_spec::records::{Chain, Run};
use foldhash::HashMap;
use jiff::Timestamp;

use crate::Engine;
use crate::engine::{OpenChain, OpenRun};

pub(crate) struct Backlog {
    /// How many runs of one workflow may wait in memory for their start.
    pub capacity: usize,
    /// By workflow, so that one's backlog holds up no other.
    lines: HashMap<String, Line>,
    /// How many shelved runs each chain has.
    chains: HashMap<u64, u64>,
    pub runs: usize,
    /// Chains that may have nothing left in memory.
    touched: Vec<u64>,
}

#[derive(Default)]
struct Line {
    in_memory: usize,
    /// Each run's chain.
    shelved: BTreeMap<u64, u64>,
}

impl Default for Backlog {
    fn default() -> Self {
        let (lines, chains, runs, touched) = Default::default();
        Self { capacity: 10_000, lines, chains, runs, touched }
    }
}

impl Backlog {
    fn line(&mut self, workflow: &str) -> &mut Line {
        if !self.lines.contains_key(workflow) {
            self.lines.insert(workflow.into(), Line::default());
        }
        self.lines.get_mut(workflow).expect("it was just made")
    }

    /// Counts a new run as in memory, if there is room and none is before it.
    pub fn admit(&mut self, workflow: &str) -> bool {
        let (capacity, line) = (self.capacity, self.line(workflow));
        let has_room = line.shelved.is_empty() && line.in_memory < capacity;
        line.in_memory += usize::from(has_room);
        has_room
    }

    /// For a run that has started or ended.
    pub fn leave(&mut self, run: &mut OpenRun) {
        if std::mem::take(&mut run.is_in_line) {
            self.line(&run.record.workflow).in_memory -= 1;
        }
    }

    pub fn holds(&self, chain: u64) -> bool {
        self.chains.contains_key(&chain)
    }

    pub fn touch(&mut self, chain: u64) {
        self.touched.extend(self.holds(chain).then_some(chain));
    }
}

impl Engine {
    /// For a simulation, which should meet the backlog too.
    pub fn set_capacity(&mut self, runs: usize) {
        self.backlog.capacity = runs;
    }

    /// Leaves a queued run that has never started to the store.
    pub fn shelve(&mut self, workflow: &str, run: u64, chain: u64) {
        self.backlog.line(workflow).shelved.insert(run, chain);
        *self.backlog.chains.entry(chain).or_default() += 1;
        self.backlog.runs += 1;
        self.backlog.touched.extend(self.chains.contains_key(&chain).then_some(chain));
    }

    /// Once their records are handed over to be stored.
    pub(crate) fn forget_shelved_chains(&mut self) {
        for number in self.backlog.touched.drain(..) {
            let counts = self.chains.get(&number).map(|chain| chain.record.runs);
            if counts.is_some_and(|runs| runs.parked == 0 && self.backlog.chains.get(&number) == Some(&runs.active)) {
                self.chains.remove(&number);
            }
        }
    }

    /// The shelved runs that there is room for again, oldest first.
    pub fn due_from_shelf(&self) -> Vec<u64> {
        let (capacity, mut runs) = (self.backlog.capacity, Vec::new());
        for line in self
            .backlog
            .lines
            .values()
            .take_while(|_| self.backlog.runs > 0)
            .filter(|line| line.in_memory <= capacity / 2)
        {
            runs.extend(line.shelved.keys().take(capacity - line.in_memory));
        }
        runs.sort_unstable();
        runs
    }

    pub fn shelved_runs_of(&self, chain: u64) -> Vec<u64> {
        let shelved =
            self.backlog.lines.values().take_while(|_| self.backlog.holds(chain)).flat_map(|line| &line.shelved);
        shelved.filter(|run| *run.1 == chain).map(|run| *run.0).collect()
    }

    pub fn has_in_memory(&self, chain: u64) -> bool {
        self.chains.contains_key(&chain)
    }

    pub fn unshelve_chain(&mut self, chain: Chain, project: Arc<Project>) {
        self.backlog.touch(chain.number);
        self.chains.entry(chain.number).or_insert(OpenChain { record: Arc::new(chain), project });
    }

    /// Its chain is in memory.
    pub fn unshelve(&mut self, run: Run, now: Timestamp) {
        let (number, line) = (run.number, self.backlog.line(&run.workflow));
        let Some(chain) = line.shelved.remove(&number) else { return };
        line.in_memory += 1;
        self.backlog.runs -= 1;
        match self.backlog.chains.get_mut(&chain) {
            Some(count @ 2..) => *count -= 1,
            _ => drop(self.backlog.chains.remove(&chain)),
        }
        self.runs.insert(number, OpenRun { is_in_line: true, ..OpenRun::of(Arc::new(run)) });
        self.claim(number, false, now);
        self.settle_chain(chain, now);
    }
}
