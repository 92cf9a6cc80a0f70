//! The work queue. An offer tells a worker that a run is ready; the run itself comes from the server.

use std::time::Duration;

use async_nats::jetstream::consumer::{AckPolicy, PullConsumer, pull};
use async_nats::jetstream::stream::{self, RetentionPolicy};
use futures::StreamExt;

use crate::bus::{Bus, Error, failed};

const OFFER_AGE: Duration = Duration::from_secs(10);
const PULL_TIME: Duration = Duration::from_secs(5);

pub struct Offers(PullConsumer);

impl Bus {
    pub async fn work_queue(&self, space: &str) -> Result<String, Error> {
        let config = stream::Config {
            name: format!("EDDY_WORK_{space}"),
            subjects: vec![format!("eddy.{space}.work.>")],
            retention: RetentionPolicy::WorkQueue,
            max_age: OFFER_AGE,
            duplicate_window: OFFER_AGE,
            ..Default::default()
        };
        self.ensure_stream(&format!("eddy.{space}.work.any"), config).await
    }

    pub async fn offer(&self, space: &str, queue: &str) -> Result<(), Error> {
        let sent = self.jetstream.publish(format!("eddy.{space}.work.{queue}"), Default::default()).await;
        sent.map_err(failed)?.await.map(drop).map_err(failed)
    }

    /// All workers of a queue share one consumer, so that each offer reaches one of them.
    pub async fn offers(&self, space: &str, queue: &str) -> Result<Offers, Error> {
        let name = self.jetstream.stream_by_subject(format!("eddy.{space}.work.any")).await.map_err(failed)?;
        let stream = self.jetstream.get_stream_no_info(name).await.map_err(failed)?;
        let config = pull::Config {
            durable_name: Some(queue.into()),
            filter_subject: format!("eddy.{space}.work.{queue}"),
            ack_policy: AckPolicy::Explicit,
            ack_wait: Duration::from_secs(1),
            ..Default::default()
        };
        stream.get_or_create_consumer(queue, config).await.map(Offers).map_err(failed)
    }
}

impl Offers {
    /// Waits some seconds for one, and leaves it to others unless `accepts`. After an error, open the queue again.
    pub async fn take(&mut self, accepts: impl FnOnce() -> bool) -> Result<(), Error> {
        let mut batch = self.0.batch().max_messages(1).expires(PULL_TIME).messages().await.map_err(failed)?;
        match tokio::time::timeout(2 * PULL_TIME, batch.next()).await.map_err(failed)?.transpose().map_err(failed)? {
            Some(offer) if accepts() => offer.ack().await.map_err(failed),
            Some(offer) => offer.ack_with(async_nats::jetstream::AckKind::Nak(None)).await.map_err(failed),
            // Silence may also mean that NATS has lost the queue.
            None => self.0.info().await.map(drop).map_err(failed),
        }
    }
}
