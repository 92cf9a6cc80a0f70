//! Wakes the engine for waits, slots and deadlines.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::Space;

/// The clock is read at least this often, in case it was set or the machine slept.
const LONGEST_SLEEP: Duration = Duration::from_secs(1);
const WHILE_HELD: Duration = Duration::from_millis(20);
/// A source that is silent for longer is down, and no longer holds deadlines back.
const PATIENCE: Duration = Duration::from_secs(60);

/// For each source that is behind: the time of the last event taken from it, and when that was.
#[derive(Clone, Default)]
pub struct Hearing(Arc<Mutex<HashMap<String, (Timestamp, Instant)>>>);

/// One source's part in it. It starts as behind.
pub struct Listening(Hearing, String);

impl Hearing {
    pub fn listen(&self, source: &str) -> Listening {
        let listening = Listening(self.clone(), source.into());
        listening.mark_behind(Timestamp::MIN);
        listening
    }

    fn heard_until(&self) -> Option<Timestamp> {
        self.0.lock().values().filter(|(_, since)| since.elapsed() < PATIENCE).map(|(time, _)| *time).min()
    }
}

impl Listening {
    pub fn mark_behind(&self, heard_until: Timestamp) {
        self.0.0.lock().insert(self.1.clone(), (heard_until, Instant::now()));
    }

    pub fn mark_cut_off(&self) {
        self.0.0.lock().entry(self.1.clone()).or_insert((Timestamp::now(), Instant::now()));
    }

    pub fn mark_caught_up(&self) {
        self.0.0.lock().remove(&self.1);
    }
}

pub async fn run(space: Arc<Space>, hearing: Hearing) {
    loop {
        let heard_until = hearing.heard_until();
        let next = space.update(|core, now| {
            core.expire_leases(&space, now);
            core.engine.tick(now, heard_until.unwrap_or(now));
            core.engine.next_tick()
        });
        let sleep = match next.map(|next| Duration::try_from(next.duration_since(Timestamp::now()))) {
            None => LONGEST_SLEEP,
            Some(Ok(sleep)) => sleep.min(LONGEST_SLEEP),
            Some(Err(_)) => {
                if heard_until.is_some() {
                    WHILE_HELD
                } else {
                    Duration::ZERO
                }
            }
        };
        _ = tokio::time::timeout(sleep, space.timers.notified()).await;
    }
}
