//! Takes in what NATS clients publish. A message is acknowledged once it is on Eddy's disk.

use std::sync::Arc;

use eddy_engine::Arrival;
use eddy_events::{Incoming, Origin, Record};
use eddy_nats::{Bus, Delivery};

use super::{Listening, PAUSE, Trouble};
use crate::Space;
use crate::refusal::Result;

/// How much of a message that is no JSON object is kept to look at.
const KEPT_BYTES: usize = 2000;
const WHAT: &str = "reading from NATS";

/// `source` is the space whose subjects are read: its own, or one that its automations listen to.
pub async fn run(space: Arc<Space>, source: String, bus: Bus, listening: Listening) {
    let mut trouble = Trouble::default();
    loop {
        let result = read(&space, &source, &bus, &listening, &mut trouble).await;
        listening.mark_cut_off();
        trouble.report(&space.name, WHAT, result);
        tokio::time::sleep(PAUSE).await;
    }
}

async fn read(
    space: &Space,
    source: &str,
    bus: &Bus,
    listening: &Listening,
    trouble: &mut Trouble,
) -> std::result::Result<(), Box<dyn std::error::Error + Send + Sync>> {
    let since = if source == space.name { space.identity.created_at } else { space.listening_since(source)? };
    let mut inbox = bus.inbox(source, &space.identity.id, since).await?;
    trouble.report(&space.name, WHAT, Ok::<(), &str>(()));
    if !inbox.had_backlog {
        listening.mark_caught_up();
    }
    loop {
        let deliveries = inbox.next().await?;
        for delivery in deliveries.iter().filter(|delivery| !delivery.is_echo) {
            // No room: stop pulling, and let the backlog wait in NATS.
            while let Err(refusal) = take(space, source, delivery) {
                trouble.report(&space.name, WHAT, Err(refusal));
                listening.mark_behind(delivery.heard_until.unwrap_or(delivery.time).min(delivery.time));
                tokio::time::sleep(PAUSE / 10).await;
            }
        }
        trouble.report(&space.name, WHAT, Ok::<(), &str>(()));
        match deliveries.last().and_then(|last| last.heard_until) {
            Some(time) => listening.mark_behind(time),
            None => listening.mark_caught_up(),
        }
        if deliveries.iter().any(|delivery| !delivery.is_echo) {
            space.synced().await;
        }
        for delivery in &deliveries {
            delivery.acknowledge().await?;
        }
    }
}

/// Fails only where trying again can help.
fn take(space: &Space, source: &str, delivery: &Delivery) -> Result<()> {
    let (name, origin) = if source == space.name {
        (delivery.event.clone(), Origin::Nats)
    } else {
        (format!("{source}/{}", delivery.event), Origin::Space)
    };
    let incoming = Incoming::parse(delivery.body(), |name| delivery.header(name));
    space.update(|core, now| {
        if origin == Origin::Space && !core.engine.project().listens_to(&name) {
            return Ok(());
        }
        let arrival = |payload, idle_hops| Arrival {
            name: name.clone(),
            payload,
            origin,
            time: delivery.time.min(now),
            idle_hops,
        };
        match incoming {
            Ok(Incoming { payload, identity, idle_hops }) => {
                let key = delivery.id.clone().or(identity).unwrap_or_else(|| delivery.position.clone());
                core.accept_or_reject(space, arrival(payload, idle_hops), Some(key), &delivery.position, now)
            }
            Err(reason) => {
                let start = &delivery.body()[..delivery.body().len().min(KEPT_BYTES)];
                let payload = Record::from([("body".into(), String::from_utf8_lossy(start).into_owned().into())]);
                core.reject(space, arrival(payload, 0), reason, &delivery.position, now)
            }
        }
    })
}
