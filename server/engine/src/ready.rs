//! Runs that only need a worker. Chains take turns, so a wide one cannot starve a small one.

use std::collections::VecDeque;

use foldhash::HashMap;

#[derive(Default)]
pub struct Ready {
    turns: VecDeque<u64>,
    by_chain: HashMap<u64, VecDeque<u64>>,
}

impl Ready {
    pub fn push(&mut self, chain: u64, run: u64) {
        let runs = self.by_chain.entry(chain).or_default();
        if runs.is_empty() {
            self.turns.push_back(chain);
        }
        runs.push_back(run);
    }

    pub fn pop(&mut self) -> Option<u64> {
        let chain = self.turns.pop_front()?;
        let runs = self.by_chain.get_mut(&chain)?;
        let run = runs.pop_front();
        if runs.is_empty() {
            drop(self.by_chain.remove(&chain))
        } else {
            self.turns.push_back(chain)
        }
        run
    }

    pub fn is_empty(&self) -> bool {
        self.turns.is_empty()
    }
}
