//! Takes offers from JetStream's work queues, while a slot is free.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use eddy_nats::Bus;

use super::Agent;

pub async fn take_offers(agent: Arc<Agent>, bus: Bus) {
    let (mut queues, mut followed, mut followers) =
        (agent.queues.subscribe(), HashSet::new(), tokio::task::JoinSet::new());
    loop {
        for (space, queue) in queues.borrow_and_update().iter().filter(|queue| followed.insert((*queue).clone())) {
            let (agent, bus, space, queue) = (agent.clone(), bus.clone(), space.clone(), queue.clone());
            followers.spawn(async move {
                while let Err(error) = follow(&agent, &bus, &space, &queue).await {
                    tracing::debug!(space, queue, "the work queue is out of reach: {error}");
                    tokio::time::sleep(Duration::from_millis(500)).await;
                }
            });
        }
        if queues.changed().await.is_err() {
            return;
        }
    }
}

async fn follow(agent: &Agent, bus: &Bus, space: &str, queue: &str) -> Result<(), eddy_nats::Error> {
    let (mut offers, mut room) = (bus.offers(space, queue).await?, agent.has_room.subscribe());
    while room.wait_for(|has_room| *has_room).await.is_ok() {
        offers.take(|| agent.hint(space)).await?;
    }
    Ok(())
}
