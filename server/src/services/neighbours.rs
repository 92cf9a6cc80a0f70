//! Other spaces' events: straight from their store where this server has them, or else through NATS.

use std::collections::HashSet;
use std::sync::Arc;

use eddy_engine::Arrival;
use eddy_events::Origin;
use eddy_nats::Bus;
use eddy_snapshots::{Key, Prefix};
use jiff::Timestamp;
use tokio::task::JoinSet;

use super::{Hearing, Listening, PAUSE, Trouble, inbox};
use crate::Space;
use crate::coordinator::EventStatus;
use crate::refusal::Result;

const BATCH: usize = 1000;

/// Starts to follow each space as soon as an automation names it.
pub fn run(space: Arc<Space>, all: Arc<[Arc<Space>]>, bus: Option<Bus>, hearing: Hearing) -> impl Future<Output = ()> {
    let (mut followed, mut followers) = (HashSet::new(), JoinSet::new());
    let mut follow_new = move || {
        let project = space.project();
        for (source, _) in project.foreign_events().filter(|(source, _)| followed.insert(source.to_string())) {
            match (all.iter().find(|other| other.name == source), &bus) {
                (Some(other), _) => drop(followers.spawn(follow(space.clone(), other.clone(), hearing.listen(source)))),
                (None, Some(bus)) => {
                    drop(followers.spawn(inbox::run(space.clone(), source.into(), bus.clone(), hearing.listen(source))))
                }
                (None, None) => tracing::warn!(
                    space = space.name,
                    "it listens to `{source}`, which is not in this server; serve both, or use --nats"
                ),
            }
        }
    };
    // Before the server takes any request, so that no event comes before its listener.
    follow_new();
    async move {
        loop {
            tokio::time::sleep(PAUSE / 5).await;
            follow_new();
        }
    }
}

impl Space {
    /// The stored value, or else `first`, which is stored.
    fn get_or_put<T: serde::Serialize + serde::de::DeserializeOwned>(&self, key: Key, first: T) -> Result<T> {
        Ok(self.store.get(&key)?.unwrap_or_else(|| {
            self.update(|core, _| core.changes.put(key, &first));
            first
        }))
    }

    pub(super) fn listening_since(&self, source: &str) -> Result<Timestamp> {
        self.get_or_put(Prefix::Meta.text("listening").text(source), Timestamp::now())
    }
}

fn follow(space: Arc<Space>, source: Arc<Space>, listening: Listening) -> impl Future<Output = ()> {
    let key = Prefix::Meta.text("followed").text(&source.identity.id);
    let latest = source.core.lock().engine.counters().events;
    _ = space.get_or_put(key.clone(), latest);
    async move {
        let (mut syncs, mut trouble) = (source.store.syncs(), Trouble::default());
        loop {
            let result = take_some(&space, &source, &key, &listening).await;
            match &result {
                Ok(true) => tokio::task::yield_now().await,
                Ok(false) => {
                    listening.mark_caught_up();
                    _ = syncs.changed().await;
                }
                Err(_) => tokio::time::sleep(PAUSE).await,
            }
            trouble.report(&space.name, &format!("following `{}`", source.name), result.map(drop));
        }
    }
}

/// The cursor moves in the same commit as each event, so that none is lost or doubled.
async fn take_some(space: &Space, source: &Space, key: &Key, listening: &Listening) -> Result<bool> {
    // A source that was restored from a backup numbers its events anew.
    let cursor = space.store.get::<u64>(key)?.unwrap_or(0);
    let after = cursor.min(source.core.lock().engine.counters().events);
    let (events, last) = source.events_after(after, BATCH, |slot| slot.status != EventStatus::Rejected as u8)?;
    source.store.durable(source.store.begun()).await;
    for event in events.into_iter().filter(|event| event.origin != Origin::Replay) {
        let name = format!("{}/{}", source.name, event.name);
        listening.mark_behind(event.time);
        space.update(|core, now| {
            if core.engine.project().listens_to(&name) {
                let arrival = Arrival {
                    name,
                    payload: event.payload,
                    origin: Origin::Space,
                    time: event.time,
                    idle_hops: event.idle_hops,
                };
                core.accept_or_reject(space, arrival, None, &event.id.to_string(), now)?;
                core.changes.put(key.clone(), &event.number);
            }
            Ok::<_, crate::Refusal>(())
        })?;
    }
    if last != cursor {
        space.update(|core, _| core.changes.put(key.clone(), &last));
    }
    Ok(last > after)
}
