//! Runs that only need a worker. Chains take turns, so a wide one cannot starve a small one.

use std::collections::{BTreeSet, VecDeque};

use foldhash::HashMap;

/// What a worker has. Absent for one that takes any run.
pub type Labels<'a> = Option<&'a [String]>;

pub fn suits(labels: Labels, needed: &BTreeSet<String>) -> bool {
    labels.is_none_or(|labels| needed.iter().all(|label| labels.contains(label)))
}

/// One queue for each set of labels that runs need. The queues take turns too.
#[derive(Default)]
pub struct Ready(VecDeque<(BTreeSet<String>, Queue)>);

#[derive(Default)]
struct Queue {
    turns: VecDeque<u64>,
    by_chain: HashMap<u64, VecDeque<u64>>,
}

impl Ready {
    pub fn push(&mut self, needed: &BTreeSet<String>, chain: u64, run: u64) {
        let at = self.0.iter().position(|queue| queue.0 == *needed).unwrap_or_else(|| {
            self.0.push_back((needed.clone(), Queue::default()));
            self.0.len() - 1
        });
        let queue = &mut self.0[at].1;
        let runs = queue.by_chain.entry(chain).or_default();
        if runs.is_empty() {
            queue.turns.push_back(chain);
        }
        runs.push_back(run);
    }

    pub fn pop(&mut self, labels: Labels) -> Option<u64> {
        let at = self.0.iter().position(|(needed, queue)| !queue.turns.is_empty() && suits(labels, needed))?;
        let queue = &mut self.0[at].1;
        let chain = queue.turns.pop_front()?;
        let runs = queue.by_chain.get_mut(&chain)?;
        let run = runs.pop_front();
        if runs.is_empty() {
            drop(queue.by_chain.remove(&chain))
        } else {
            queue.turns.push_back(chain)
        }
        if at + 1 < self.0.len() {
            let served = self.0.remove(at);
            self.0.extend(served);
        }
        run
    }

    /// The labels of each queue that has runs.
    pub fn waiting(&self) -> impl Iterator<Item = &BTreeSet<String>> {
        self.0.iter().filter(|queue| !queue.1.turns.is_empty()).map(|queue| &queue.0)
    }
}
