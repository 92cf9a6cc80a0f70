//! Calls the server over HTTP.

use std::path::Path;
use std::time::Duration;

use eddy_spec::remote::{Answer, Call, VERSION, VERSION_HEADER};
use reqwest::{Client, RequestBuilder};
use serde_json::Value as Json;

use super::Transport;
use crate::connections::{RUNTIME, authorities, explain, http};

const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(3);
const CALL_TIMEOUT: Duration = Duration::from_secs(600);

pub struct Link {
    client: Client,
    url: String,
    token: String,
    /// Why the server will have nothing more to do with this worker.
    pub refusal: tokio::sync::watch::Sender<Option<String>>,
}

pub struct Failure {
    pub reason: String,
    /// Whether the server has said no, so that trying again cannot help.
    pub is_refusal: bool,
}

impl Link {
    pub fn new(url: &str, token: String, ca: Option<&Path>) -> Result<Self, String> {
        if !url.parse::<url::Url>().is_ok_and(|url| matches!(url.scheme(), "http" | "https")) {
            return Err(format!("`{url}` is not a server's address; write it like https://eddy.example.com:7370"));
        }
        let client = http::client(CALL_TIMEOUT, authorities(ca)?)?;
        Ok(Self { client, url: format!("{}/api/v1", url.trim_end_matches('/')), token, refusal: Default::default() })
    }

    fn exchange(&self, request: RequestBuilder) -> Result<bytes::Bytes, Failure> {
        let exchange = async {
            let reply = request.bearer_auth(&self.token).header(VERSION_HEADER, VERSION).send().await?;
            Ok((reply.status(), reply.bytes().await?))
        };
        let unreachable = |error: reqwest::Error| {
            let reason = format!("cannot reach the server: {}", explain(&error.without_url()));
            Failure { is_refusal: reason.contains("certificate"), reason }
        };
        let (status, body) = RUNTIME.block_on(exchange).map_err(unreachable)?;
        if status.is_success() {
            return Ok(body);
        }
        let problem: Json = serde_json::from_slice(&body).unwrap_or_default();
        let reason =
            problem["detail"].as_str().map_or(format!("the server answered {status}; check --server"), String::from);
        if matches!(status.as_u16(), 401 | 403 | 426) {
            self.refusal.send_replace(Some(reason.clone()));
        }
        Err(Failure { reason, is_refusal: status.is_client_error() })
    }

    pub fn spaces(&self) -> Result<Vec<String>, Failure> {
        let body = self.exchange(self.client.get(format!("{}/work", self.url)).timeout(HEARTBEAT_TIMEOUT))?;
        let names =
            serde_json::from_slice::<Json>(&body).and_then(|mut page| serde_json::from_value(page["items"].take()));
        names.map_err(|_| Failure { reason: "that is no eddy server; check --server".into(), is_refusal: true })
    }
}

impl Transport for Link {
    fn call(&self, space: &str, call: &Call) -> Result<Answer, String> {
        let body = rmp_serde::to_vec_named(call).map_err(|error| error.to_string())?;
        // A server that has vanished says nothing, so only a large call is given long.
        let is_small =
            body.len() < 1 << 20 && !matches!(call, Call::About { ask: eddy_spec::remote::Ask::Blob(_), .. });
        let timeout = if matches!(call, Call::Heartbeat { .. }) {
            HEARTBEAT_TIMEOUT
        } else if is_small {
            10 * HEARTBEAT_TIMEOUT
        } else {
            CALL_TIMEOUT
        };
        let request = self.client.post(format!("{}/{space}/work", self.url)).timeout(timeout).body(body);
        rmp_serde::from_slice(&self.exchange(request).map_err(|failure| failure.reason)?)
            .map_err(|error| error.to_string())
    }
}
