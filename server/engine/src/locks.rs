//! Locks and concurrency slots. A run asks for all of its own at once and each is granted in order
//! of arrival, so no two runs can wait for each other.

use std::collections::VecDeque;

use foldhash::HashMap;

#[derive(Clone, Debug)]
pub struct Claim {
    pub resource: String,
    /// How many runs may hold it along with this one, itself included.
    pub limit: u32,
}

#[derive(Default)]
pub struct Locks(HashMap<String, Lock>);

#[derive(Default)]
struct Lock {
    /// Each run and its limit.
    holders: HashMap<u64, u32>,
    /// The least of the holders' limits.
    limit: u32,
    /// How many holders have that limit.
    strictest: usize,
    queue: VecDeque<(u64, u32)>,
}

impl Lock {
    fn admits(&self, limit: u32) -> bool {
        self.holders.is_empty() || self.holders.len() < self.limit.min(limit) as usize
    }

    fn grant(&mut self, run: u64, limit: u32) {
        if self.holders.is_empty() || limit < self.limit {
            (self.limit, self.strictest) = (limit, 0);
        }
        self.strictest += usize::from(limit == self.limit);
        self.holders.insert(run, limit);
    }

    /// Gives whether the run held it.
    fn revoke(&mut self, run: u64) -> bool {
        let Some(limit) = self.holders.remove(&run) else { return false };
        self.strictest -= usize::from(limit == self.limit);
        if self.strictest == 0 {
            let least = self.holders.values().copied().min().unwrap_or(0);
            (self.limit, self.strictest) = (least, self.holders.values().filter(|other| **other == least).count());
        }
        true
    }
}

impl Locks {
    pub fn is_busy(&self, claim: &Claim) -> bool {
        self.0.get(&claim.resource).is_some_and(|lock| !lock.queue.is_empty() || !lock.admits(claim.limit))
    }

    /// Gives how many of the claims must wait.
    pub fn request(&mut self, run: u64, claims: &[Claim]) -> usize {
        let mut lacking = 0;
        for claim in claims {
            let is_busy = self.is_busy(claim);
            let lock = self.0.entry(claim.resource.clone()).or_default();
            if is_busy {
                lock.queue.push_back((run, claim.limit))
            } else {
                lock.grant(run, claim.limit)
            }
            lacking += usize::from(is_busy);
        }
        lacking
    }

    /// Gives a run for each claim that is granted as a result.
    pub fn release(&mut self, run: u64, claims: &[Claim]) -> Vec<u64> {
        let mut granted = Vec::new();
        for claim in claims {
            let Some(lock) = self.0.get_mut(&claim.resource) else { continue };
            if !lock.revoke(run) {
                // From the back, which is where a cancelled chain's runs are taken from.
                lock.queue.iter().rposition(|waiter| waiter.0 == run).map(|at| lock.queue.remove(at));
            }
            while let Some(&(next, limit)) = lock.queue.front().filter(|waiter| lock.admits(waiter.1)) {
                lock.queue.pop_front();
                lock.grant(next, limit);
                granted.push(next);
            }
            if lock.holders.is_empty() {
                self.0.remove(&claim.resource);
            }
        }
        granted
    }
}
