//! Tells idle workers of ready runs, through JetStream's work queue. A lost offer costs them one heartbeat.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use eddy_nats::Bus;

use super::{PAUSE, Trouble};
use crate::Space;

/// An offer that no claim has followed by then is taken as lost.
const OFFER_LIFETIME: Duration = Duration::from_millis(250);

pub async fn run(space: Arc<Space>, bus: Bus) {
    let (mut trouble, mut has_queue, mut claims) = (Trouble::default(), false, 0);
    let mut open: VecDeque<(String, Instant)> = VecDeque::new();
    loop {
        let woken = space.offers.notified();
        if open.is_empty() {
            woken.await
        } else {
            drop(tokio::time::timeout(OFFER_LIFETIME, woken).await)
        }
        let (demand, claimed) = {
            let core = space.core.lock();
            (core.demand(), core.claims)
        };
        open.drain(..open.len().min((claimed - std::mem::replace(&mut claims, claimed)) as usize));
        open.retain(|offer| offer.1.elapsed() < OFFER_LIFETIME);
        let mut made: HashMap<&str, usize> = HashMap::new();
        open.iter().for_each(|offer| *made.entry(&offer.0).or_default() += 1);
        // A worker that claims is told whether there is more, so one offer at a time is enough for each.
        let lacking = demand.iter().filter(|(queue, takers)| made.get(queue.as_str()).unwrap_or(&0) < takers);
        let lacking = Vec::from_iter(lacking.map(|wanted| wanted.0.clone()));
        let result = async {
            if !has_queue {
                bus.work_queue(&space.name).await?;
                has_queue = true;
            }
            for queue in lacking {
                bus.offer(&space.name, &queue).await?;
                open.push_back((queue, Instant::now()));
                space.offers.notify_one();
            }
            Ok::<_, eddy_nats::Error>(())
        };
        let result = result.await;
        if result.is_err() {
            has_queue = false;
            tokio::time::sleep(PAUSE).await;
        }
        trouble.report(&space.name, "offering runs through NATS", result);
    }
}
