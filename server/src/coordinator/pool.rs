//! The threads that execute runs. One that ends a run takes the next in the same commit, so a
//! chain goes from hop to hop without waking anything.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use eddy_spec::protocol::{Commit, End, Outcome, STACK_BYTES};
use parking_lot::MutexGuard;

use super::Space;
use super::attempt::Attempt;
use super::core::Core;

const IDLE_LIFETIME: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Pool {
    threads: usize,
    idle: usize,
    /// Whether a thread is on its way to the ready runs. It calls the next one if need be.
    is_calling: bool,
    pub is_stopping: bool,
}

impl Space {
    pub(super) fn find_a_worker(&self, core: &mut Core) {
        let pool = &mut core.pool;
        if !core.engine.has_ready_runs() || pool.is_calling || pool.is_stopping {
            return;
        }
        if pool.idle > 0 {
            pool.is_calling = self.work.notify_one();
        } else if let Some(space) = self.myself.upgrade().filter(|_| pool.threads < self.options.workers) {
            pool.is_calling = std::thread::Builder::new()
                .name("run".into())
                .stack_size(STACK_BYTES)
                .spawn(move || space.work())
                .is_ok();
            pool.threads += usize::from(pool.is_calling);
        }
    }

    fn work(self: Arc<Self>) {
        let mut core = self.core.lock();
        core.pool.is_calling = false;
        let mut done: Option<(Arc<Attempt>, Outcome)> = None;
        loop {
            let next = self.update_locked(&mut core, |core, now| {
                if let Some((attempt, outcome)) = done.take() {
                    attempt.end(core, outcome, now);
                }
                let dispatch = (!core.pool.is_stopping).then(|| core.engine.dispatch(now)).flatten()?;
                Some(Attempt::begin(self.clone(), dispatch, core))
            });
            if let Some((attempt, dispatch)) = next {
                let outcome = MutexGuard::unlocked(&mut core, || {
                    self.store.keep_pace();
                    std::panic::catch_unwind(AssertUnwindSafe(|| attempt.execute(dispatch)))
                        .unwrap_or_else(|_| failure("eddy itself failed; please report this".into()))
                });
                done = Some((attempt, outcome));
                continue;
            }
            core.pool.idle += 1;
            let timed_out = self.work.wait_for(&mut core, IDLE_LIFETIME).timed_out();
            core.pool.idle -= 1;
            core.pool.is_calling &= timed_out;
            if timed_out && !core.engine.has_ready_runs() {
                core.pool.threads -= 1;
                return;
            }
        }
    }

    /// Starts no more runs, and gives those under way `grace` to end. The others start again, or
    /// carry on from their journal, on resume.
    pub(crate) async fn stop_runs(&self, grace: Duration) {
        self.core.lock().pool.is_stopping = true;
        for limit in [grace, Duration::from_secs(2)] {
            let until = tokio::time::Instant::now() + limit;
            while !self.core.lock().attempts.is_empty() && tokio::time::Instant::now() < until {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
            self.core.lock().attempts.values().for_each(|attempt| attempt.interrupt());
        }
    }
}

pub(super) fn failure(error: String) -> Outcome {
    Outcome { end: End::Failed { step: None, error }, commit: Commit::default() }
}
