//! The connection, a space's stream, and publishing to it.

use std::path::PathBuf;
use std::time::Duration;

use async_nats::connection::State;
use async_nats::jetstream::context::{PublishAckFuture, PublishErrorKind};
use async_nats::jetstream::{self, stream};
use async_nats::{ConnectOptions, HeaderMap, ServerAddr};

/// Names the store that published a message, so that it knows its own echo.
pub(crate) const SENDER_HEADER: &str = "Eddy-Sender";
const STREAM_AGE: Duration = Duration::from_secs(7 * 86_400);

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub(crate) String);

pub(crate) fn failed(error: impl std::fmt::Display) -> Error {
    Error(error.to_string())
}

#[derive(Clone, Default)]
pub struct Settings {
    /// One or more, with commas between. It may hold `user:password@` or `token@`.
    pub url: String,
    pub credentials: Option<PathBuf>,
    pub ca: Option<PathBuf>,
    /// A client certificate and its key.
    pub identity: Option<(PathBuf, PathBuf)>,
    /// For the streams that it makes. By default, 3 on a cluster.
    pub replicas: Option<usize>,
}

#[derive(Clone)]
pub struct Bus {
    client: async_nats::Client,
    pub(crate) jetstream: jetstream::Context,
    replicas: Option<usize>,
}

pub struct Outgoing {
    pub event: String,
    pub id: String,
    pub body: Vec<u8>,
}

impl Bus {
    /// Fails only on wrong settings. It connects in the background, and again after any outage.
    pub async fn connect(settings: &Settings) -> Result<Self, Error> {
        let addresses = settings.url.split(',').map(str::parse).collect::<Result<Vec<ServerAddr>, _>>();
        let addresses = addresses.map_err(|_| failed("the NATS address is not valid; write it as nats://HOST:4222"))?;
        let decoded = |part: &str| percent_encoding::percent_decode_str(part).decode_utf8_lossy().into_owned();
        let mut options = match (addresses[0].username().map(decoded), addresses[0].password().map(decoded)) {
            (Some(user), Some(password)) => ConnectOptions::with_user_and_password(user, password),
            (Some(token), None) => ConnectOptions::with_token(token),
            _ => ConnectOptions::new(),
        };
        let files = settings
            .credentials
            .iter()
            .chain(&settings.ca)
            .chain(settings.identity.iter().flat_map(|(certificate, key)| [certificate, key]));
        for file in files {
            std::fs::File::open(file)
                .map_err(|error| failed(format!("cannot read {}: {error}; check the path", file.display())))?;
        }
        if let Some(file) = &settings.credentials {
            options = options
                .credentials_file(file)
                .await
                .map_err(|error| failed(format!("{}: {error}; give a NATS .creds file", file.display())))?;
        }
        if let Some(ca) = &settings.ca {
            options = options.add_root_certificates(ca.clone()).require_tls(true);
        }
        if let Some((certificate, key)) = &settings.identity {
            options = options.add_client_certificate(certificate.clone(), key.clone()).require_tls(true);
        }
        let plain = options.clone();
        let options =
            options.name("eddy").retry_on_initial_connect().max_reconnects(None).event_callback(|event| async move {
                // While NATS is away, each attempt to connect is an error.
                if matches!(event, async_nats::Event::ClientError(_)) {
                    tracing::debug!("NATS: {event}")
                } else {
                    tracing::info!("NATS: {event}")
                }
            });
        let options = options.reconnect_delay_callback(|attempts| {
            Duration::from_millis((attempts.saturating_sub(1) as u64 * 50).min(1000))
        });
        let client = options.connect(&addresses[..]).await.map_err(failed)?;
        // A client that retries never says why it fails; one plain attempt does.
        let watched = client.clone();
        tokio::spawn(async move {
            tokio::time::sleep(Duration::from_millis(800)).await;
            if watched.connection_state() != State::Connected
                && let Err(error) = plain.connect(addresses).await
            {
                tracing::error!("cannot connect to NATS, and will keep trying: {error}");
            }
        });
        Ok(Self { jetstream: jetstream::new(client.clone()), client, replicas: settings.replicas })
    }

    pub fn is_connected(&self) -> bool {
        self.client.connection_state() == State::Connected
    }

    /// The name of the stream that holds a space's events.
    pub async fn stream(&self, space: &str) -> Result<String, Error> {
        let (name, subjects) = (format!("EDDY_{space}"), vec![format!("eddy.{space}.events.>")]);
        let config = stream::Config { name, subjects, max_age: STREAM_AGE, ..Default::default() };
        self.ensure_stream(&format!("eddy.{space}.events.any"), config).await
    }

    /// One that an operator has made for `subject` is used as it is.
    pub(crate) async fn ensure_stream(&self, subject: &str, config: stream::Config) -> Result<String, Error> {
        if let Ok(existing) = self.jetstream.stream_by_subject(subject).await {
            return Ok(existing);
        }
        let is_cluster = self.client.try_server_info().is_some_and(|server| server.cluster.is_some());
        let config = stream::Config { num_replicas: self.replicas.unwrap_or(if is_cluster { 3 } else { 1 }), ..config };
        let remedy = if is_cluster { "; with fewer than three nodes, give --nats-replicas" } else { "" };
        let made = self.jetstream.get_or_create_stream(&config).await;
        made.map(|_| config.name).map_err(|error| failed(format!("{error}{remedy}")))
    }

    /// Sends them without waiting for JetStream. Their ids make a repeat harmless.
    pub async fn publish(&self, space: &str, sender: &str, events: Vec<Outgoing>) -> Result<Sent, Error> {
        let mut acknowledgements = Vec::with_capacity(events.len());
        for Outgoing { event, id, body } in events {
            let mut headers = HeaderMap::new();
            headers.insert(async_nats::header::NATS_MESSAGE_ID, id.as_str());
            headers.insert(SENDER_HEADER, sender);
            headers.insert("Content-Type", "application/cloudevents+json");
            match self
                .jetstream
                .publish_with_headers(format!("eddy.{space}.events.{event}"), headers, body.into())
                .await
            {
                // No retry can help, and it must not hold up all that follow it.
                Err(error) if error.kind() == PublishErrorKind::MaxPayloadExceeded => {
                    tracing::error!(
                        event,
                        id,
                        "the event is larger than NATS takes, and is not published; raise its `max_payload`"
                    );
                }
                sent => acknowledgements.push(sent.map_err(failed)?),
            }
        }
        Ok(Sent(acknowledgements))
    }
}

#[must_use]
pub struct Sent(Vec<PublishAckFuture>);

impl Sent {
    /// Returns once JetStream has them all.
    pub async fn confirmed(self) -> Result<(), Error> {
        for acknowledgement in self.0 {
            match acknowledgement.await {
                Err(error) if error.to_string().contains("message size exceeds") => tracing::error!(
                    "an event is larger than its stream takes, and is not published; raise `max_msg_size`"
                ),
                other => drop(other.map_err(failed)?),
            }
        }
        Ok(())
    }
}
