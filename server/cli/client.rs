//! Calls the API on a state's socket.

use std::path::PathBuf;

use anyhow::{Context, Result};
use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::{Method, Request};
use hyper_util::rt::TokioIo;
use serde::de::DeserializeOwned;

use eddy_server::{OWN_SPACE, Refusal};

/// The connection broke, so whoever held the state has gone.
#[derive(Debug, thiserror::Error)]
#[error(
    "the eddy process that held the state has stopped; what it accepted goes on with `eddy resume` or the server's \
     next start"
)]
pub struct Gone;

pub struct Client {
    pub state: PathBuf,
}

/// The JSON as it came, in which decimals keep their digits.
pub struct Reply(pub Bytes);

impl Reply {
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(&self.0)
            .context("the server's answer is not what this eddy expects; use the same version for both")
    }
}

/// A path in the space, from parts that may be any text, with the query's values that are given.
pub fn path(parts: &[&str], query: &[(&str, Option<String>)]) -> String {
    const ENCODED: &percent_encoding::AsciiSet = &percent_encoding::NON_ALPHANUMERIC.remove(b'-');
    let encoded = parts.iter().map(|part| percent_encoding::utf8_percent_encode(part, ENCODED).to_string());
    let query = serde_urlencoded::to_string(query.iter().filter(|pair| pair.1.is_some()).collect::<Vec<_>>())
        .unwrap_or_default();
    format!("/api/v1/{OWN_SPACE}/{}?{query}", encoded.collect::<Vec<_>>().join("/"))
}

impl Client {
    pub async fn stream(&self, method: Method, path: &str, body: Vec<u8>) -> Result<Incoming> {
        let (socket, _folder) = eddy_server::socket_path(&self.state).map_err(|_| Gone)?;
        let stream = match tokio::net::UnixStream::connect(socket).await {
            Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied => {
                anyhow::bail!("this state belongs to another user; run the command as that user")
            }
            connected => connected.map_err(|_| Gone)?,
        };
        let (mut sender, connection) =
            hyper::client::conn::http1::handshake(TokioIo::new(stream)).await.map_err(|_| Gone)?;
        tokio::spawn(connection);
        let mut request = Request::builder().method(method).uri(path).header("host", "eddy");
        if let Some(user) = ["SUDO_USER", "USER"]
            .into_iter()
            .find_map(|name| std::env::var(name).ok())
            .filter(|user| user.bytes().all(|byte| byte.is_ascii_graphic()))
        {
            request = request.header("eddy-user", user);
        }
        let response = sender.send_request(request.body(Full::new(Bytes::from(body)))?).await.map_err(|_| Gone)?;
        if response.status().is_success() {
            return Ok(response.into_body());
        }
        Err(whole(response.into_body()).await?.parse::<Refusal>()?.into())
    }

    pub async fn send(&self, method: Method, path: &str, body: Vec<u8>) -> Result<Reply> {
        whole(self.stream(method, path, body).await?).await
    }

    pub async fn get(&self, path: &str) -> Result<Reply> {
        self.send(Method::GET, path, Vec::new()).await
    }

    pub async fn post(&self, path: &str, body: &impl serde::Serialize) -> Result<Reply> {
        self.send(Method::POST, path, serde_json::to_vec(body)?).await
    }
}

async fn whole(body: Incoming) -> Result<Reply> {
    Ok(Reply(body.collect().await.map_err(|_| Gone)?.to_bytes()))
}
