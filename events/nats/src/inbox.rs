//! Takes in a space's messages through a durable consumer.

use std::time::{Duration, Instant};

use async_nats::jetstream::Message;
use async_nats::jetstream::consumer::{AckPolicy, DeliverPolicy, PullConsumer, pull};
use futures::StreamExt;
use futures::stream::ReadyChunks;
use jiff::Timestamp;

use crate::bus::{SENDER_HEADER, failed};
use crate::{Bus, Error};

const BATCH: usize = 512;
const ACK_WAIT: Duration = Duration::from_secs(10);

pub struct Inbox {
    messages: ReadyChunks<pull::Stream>,
    reader: String,
    /// Whether anything was waiting when it was opened.
    pub had_backlog: bool,
    /// How many messages an earlier reader took and never acknowledged, and by when they come again.
    unacknowledged: (usize, Instant),
}

pub struct Delivery {
    message: Message,
    /// The subject's last part.
    pub event: String,
    /// `Nats-Msg-Id`.
    pub id: Option<String>,
    /// Tells a redelivery. Sequences alone start again after NATS has lost its data.
    pub position: String,
    pub time: Timestamp,
    pub is_echo: bool,
    /// No message from before this time is still to come. Absent where none at all is.
    pub heard_until: Option<Timestamp>,
}

impl Bus {
    /// `reader` names the consumer, which starts with what was published from `since` on.
    pub async fn inbox(&self, space: &str, reader: &str, since: Timestamp) -> Result<Inbox, Error> {
        let stream = self.jetstream.get_stream_no_info(self.stream(space).await?).await.map_err(failed)?;
        let name = format!("eddy_{space}_{reader}");
        let start_time = std::time::UNIX_EPOCH + since.as_duration().unsigned_abs();
        let config = pull::Config {
            durable_name: Some(name.clone()),
            filter_subject: format!("eddy.{space}.events.>"),
            deliver_policy: DeliverPolicy::ByStartTime { start_time: start_time.into() },
            ack_policy: AckPolicy::Explicit,
            ack_wait: ACK_WAIT,
            max_ack_pending: 8 * BATCH as i64,
            ..Default::default()
        };
        let consumer: PullConsumer = stream.get_or_create_consumer(&name, config).await.map_err(failed)?;
        let had_backlog = consumer.cached_info().num_pending > 0 || consumer.cached_info().num_ack_pending > 0;
        let messages = consumer
            .stream()
            .max_messages_per_batch(BATCH)
            .heartbeat(Duration::from_secs(2))
            .messages()
            .await
            .map_err(failed)?;
        Ok(Inbox {
            messages: messages.ready_chunks(BATCH),
            reader: reader.into(),
            had_backlog,
            unacknowledged: (consumer.cached_info().num_ack_pending, Instant::now() + 2 * ACK_WAIT),
        })
    }
}

impl Inbox {
    /// The messages that are there, at least one. After an error, open the inbox again.
    pub async fn next(&mut self) -> Result<Vec<Delivery>, Error> {
        let messages = self.messages.next().await.ok_or_else(|| failed("the consumer is gone"))?;
        messages.into_iter().map(|message| self.delivery(message.map_err(failed)?)).collect()
    }

    fn delivery(&mut self, message: Message) -> Result<Delivery, Error> {
        let info = message.info().map_err(failed)?;
        let time = Timestamp::try_from(std::time::SystemTime::from(info.published)).map_err(failed)?;
        self.unacknowledged.0 = self.unacknowledged.0.saturating_sub(usize::from(info.delivered > 1));
        let may_be_overtaking = self.unacknowledged.0 > 0 && Instant::now() < self.unacknowledged.1;
        let header = |name: &str| message.headers.as_ref()?.get(name).map(ToString::to_string);
        Ok(Delivery {
            event: message.subject.splitn(4, '.').nth(3).unwrap_or_default().into(),
            id: header("Nats-Msg-Id"),
            position: format!("{} {time}", info.stream_sequence),
            time,
            is_echo: header(SENDER_HEADER).is_some_and(|sender| sender == self.reader),
            heard_until: if may_be_overtaking { Some(Timestamp::MIN) } else { (info.pending > 0).then_some(time) },
            message,
        })
    }
}

impl Delivery {
    pub fn body(&self) -> &[u8] {
        &self.message.payload
    }

    /// For a CloudEvent in binary mode, whose attributes are headers.
    pub fn header(&self, name: &str) -> Option<&str> {
        Some(self.message.headers.as_ref()?.get(name)?.as_str())
    }

    pub async fn acknowledge(&self) -> Result<(), Error> {
        self.message.ack().await.map_err(failed)
    }
}
