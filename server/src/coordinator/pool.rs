//! The threads that execute runs. One that ends a run takes the next in the same commit, so a
//! chain goes from hop to hop without waking anything.

use std::sync::Arc;
use std::time::Duration;

use eddy_engine::Dispatch;
use eddy_spec::protocol::{Outcome, STACK_BYTES};
use jiff::Timestamp;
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
    pub(super) fn wake_a_thread(&self, core: &mut Core) {
        let pool = &mut core.pool;
        if !core.engine.has_ready_runs(self.options.labels.as_deref()) || pool.is_calling || pool.is_stopping {
            return;
        }
        if pool.idle > 0 {
            pool.is_calling = self.work.notify_one();
        } else if let Some(space) = self.myself.upgrade().filter(|_| pool.threads < self.options.workers) {
            let thread =
                std::thread::Builder::new().name("run".into()).stack_size(STACK_BYTES).spawn(move || space.work());
            if let (Err(error), 0) = (&thread, pool.threads) {
                // No thread is left to try again, so the runs would wait for ever.
                tracing::error!("cannot start a thread: {error}; raise the limits on memory and processes, and resume");
                std::process::exit(1);
            }
            pool.is_calling = thread.is_ok();
            pool.threads += usize::from(pool.is_calling);
        }
    }

    fn take_a_run(self: &Arc<Self>, core: &mut Core, now: Timestamp) -> Option<(Arc<Attempt>, Dispatch)> {
        let dispatch = (!core.pool.is_stopping)
            .then(|| core.engine.dispatch(self.options.labels.as_deref(), None, now))
            .flatten()?;
        Some(Attempt::begin(self.clone(), dispatch, core))
    }

    /// On the calling thread. False if no run is ready.
    pub(crate) fn execute_one(self: &Arc<Self>) -> bool {
        let Some((attempt, dispatch)) = self.update(|core, now| self.take_a_run(core, now)) else { return false };
        let outcome = attempt.execute(dispatch);
        self.update(|core, now| attempt.end(core, outcome, now));
        true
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
                self.take_a_run(core, now)
            });
            if let Some((attempt, dispatch)) = next {
                let outcome = MutexGuard::unlocked(&mut core, || attempt.execute(dispatch));
                done = Some((attempt, outcome));
                continue;
            }
            core.pool.idle += 1;
            let timed_out = self.work.wait_for(&mut core, IDLE_LIFETIME).timed_out();
            core.pool.idle -= 1;
            core.pool.is_calling &= timed_out;
            if timed_out && !core.engine.has_ready_runs(self.options.labels.as_deref()) {
                core.pool.threads -= 1;
                return;
            }
        }
    }

    /// Starts no more runs, and gives those under way `grace` to end. The others start again, or
    /// carry on from their journal, on resume.
    pub(crate) async fn stop_runs(&self, grace: Duration) {
        self.core.lock().pool.is_stopping = true;
        // A thread may still be ending a cancelled run's step.
        let is_busy = |with_remote: bool| {
            let core = self.core.lock();
            core.pool.threads > core.pool.idle || (with_remote && !core.attempts.is_empty())
        };
        for (limit, with_remote) in [(grace, true), (Duration::from_secs(2), false)] {
            let until = tokio::time::Instant::now() + limit;
            while is_busy(with_remote) && tokio::time::Instant::now() < until {
                tokio::time::sleep(Duration::from_millis(1)).await;
            }
            // Remote workers carry on, and find their runs again if the server is back in time.
            self.core
                .lock()
                .attempts
                .values()
                .filter(|attempt| attempt.remote.lock().is_none())
                .for_each(|attempt| attempt.interrupt());
        }
    }
}
