//! Publishes events to NATS once they are on disk. The outbox is a cursor on the events' ledger.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use eddy_events::Event;
use eddy_nats::{Bus, Outgoing};
use eddy_snapshots::{Key, Ledger, Prefix, Slot};
use tokio::time::Instant;

use super::{PAUSE, Trouble};
use crate::Space;
use crate::coordinator::EventStatus;
use crate::refusal::Result;

const BATCH: usize = 1000;
/// How long a single command waits for NATS to take anything, before it leaves the rest for later.
const PATIENCE: Duration = Duration::from_secs(5);
const PATIENCE_UNCONNECTED: Duration = Duration::from_secs(1);

fn cursor() -> Key {
    Prefix::Meta.text("outbox")
}

impl Space {
    pub(crate) fn published_until(&self) -> Result<u64> {
        Ok(self.store.get(&cursor())?.unwrap_or(0))
    }

    /// Up to `most` events after number `after` that are `wanted`, and the last number looked at.
    /// They are durable once the store's `begun` is.
    pub(super) fn events_after(
        &self,
        after: u64,
        most: usize,
        wanted: impl Fn(Slot) -> bool,
    ) -> Result<(Vec<Event>, u64)> {
        let (mut numbers, mut last) = (Vec::new(), after);
        self.store.slots(Ledger::Events, after + 1, false, |number, slot| {
            numbers.extend(wanted(slot).then_some(number));
            last = number;
            numbers.len() < most
        })?;
        Ok((self.store.unchanging(Ledger::Events, &numbers)?, last))
    }

    pub(crate) fn unpublished(&self) -> Result<usize> {
        let mut count = 0;
        self.store.slots(Ledger::Events, self.published_until()? + 1, false, |_, slot| {
            count += usize::from(slot.status == EventStatus::Outbound as u8);
            true
        })?;
        Ok(count)
    }
}

pub async fn run(space: Arc<Space>, bus: Bus) {
    let (mut syncs, mut trouble, mut has_stream) = (space.store.syncs(), Trouble::default(), false);
    loop {
        let result = publish_some(&space, &bus, &mut has_stream).await;
        match &result {
            Ok(true) => {}
            Ok(false) => drop(syncs.changed().await),
            Err(_) => {
                // NATS may have lost its data.
                has_stream = false;
                tokio::time::sleep(PAUSE).await;
            }
        }
        trouble.report(&space.name, "publishing to NATS", result.map(drop));
    }
}

/// Gives whether there was anything to do.
async fn publish_some(
    space: &Space,
    bus: &Bus,
    has_stream: &mut bool,
) -> std::result::Result<bool, Box<dyn std::error::Error + Send + Sync>> {
    if !*has_stream {
        bus.stream(&space.name).await?;
        *has_stream = true;
    }
    let published = space.published_until()?;
    let (mut sent_until, mut unconfirmed) = (published, VecDeque::new());
    loop {
        let (events, last) =
            space.events_after(sent_until, BATCH, |slot| slot.status == EventStatus::Outbound as u8)?;
        space.store.durable(space.store.begun()).await;
        let has_more = events.len() == BATCH;
        let outgoing = events.into_iter().map(|event| Outgoing {
            body: event.to_cloud_event(&space.name),
            id: event.id.to_string(),
            event: event.name,
        });
        unconfirmed.push_back((bus.publish(&space.name, &space.identity.id, outgoing.collect()).await?, last));
        sent_until = last;
        // Under a backlog, NATS stores one batch while the next is read.
        for (sent, last) in unconfirmed.drain(..unconfirmed.len() - usize::from(has_more)) {
            sent.confirmed().await?;
            if last > published {
                space.update(|core, _| core.changes.put(cursor(), &last));
            }
        }
        if !has_more {
            return Ok(sent_until > published);
        }
    }
}

/// Waits for the outbox to empty, for as long as it shrinks. Gives how many events are left.
pub async fn drain(space: &Space, bus: &Bus) -> Result<usize> {
    space.synced().await;
    let (mut before, mut since) = (usize::MAX, Instant::now());
    loop {
        let left = space.unpublished()?;
        if left < before {
            (before, since) = (left, Instant::now());
        }
        if left == 0 || since.elapsed() > if bus.is_connected() { PATIENCE } else { PATIENCE_UNCONNECTED } {
            return Ok(left);
        }
        // Counting a long backlog would slow its publishing.
        tokio::time::sleep(Duration::from_millis((left as u64 / BATCH as u64).clamp(2, 200))).await;
    }
}
