//! Reads queries, headers and bodies, and refuses wrong ones by name.

use axum::body::{Body, Bytes};
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::IntoResponse;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::Refusal;
use crate::history::Window;
use crate::refusal::Result;

/// Room in a body for white space and an envelope, beyond the payload's own limit.
const ENVELOPE_BYTES: usize = 64 << 10;
pub const MAX_UPLOAD_BYTES: usize = 4 << 30;
const BODY_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(600);

pub struct Query<T>(pub T);

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        // A form leaves a filter that is not used as `name=`.
        let given = form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes())
            .filter(|(_, value)| !value.is_empty());
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish();
        let parsed = serde_path_to_error::deserialize(serde_urlencoded::Deserializer::new(form_urlencoded::parse(
            query.as_bytes(),
        )));
        parsed.map(Self).map_err(|error| misfit("query", &error))
    }
}

fn misfit(place: &str, error: &serde_path_to_error::Error<impl std::fmt::Display>) -> Refusal {
    let (path, problem) = (error.path().to_string(), error.inner().to_string());
    let field = if path == "." { problem.split('`').nth(1).unwrap_or_default() } else { &path };
    Refusal::invalid(format!("`{field}` in the {place} is wrong: {problem}; see /api/openapi.json")).at(field)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Paging {
    /// By default 50, and at most 10,000.
    pub limit: Option<usize>,
    pub offset: Option<usize>,
}

impl Paging {
    pub fn window(&self) -> Result<Window> {
        Window::new(self.offset, self.limit)
    }
}

pub fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// Any bytes make a key, so that one is never ignored.
pub fn idempotency_key(headers: &HeaderMap) -> Option<String> {
    headers.get("idempotency-key").filter(|key| !key.is_empty()).map(|key| key.as_bytes().escape_ascii().to_string())
}

/// Stops reading as soon as there is too much.
pub async fn bytes(body: Body, limit: usize) -> Result<Bytes> {
    let read =
        tokio::time::timeout(BODY_TIMEOUT, axum::body::to_bytes(body, limit.saturating_add(ENVELOPE_BYTES))).await;
    let read = read.map_err(|_| {
        Refusal::new(StatusCode::REQUEST_TIMEOUT, "the body took over ten minutes to arrive; send it again")
    })?;
    // A call without a payload has the envelope's room alone.
    let limit = if limit == 0 { ENVELOPE_BYTES } else { limit };
    read.map_err(|_| {
        Refusal::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!(
                "the body is cut short or over the limit of {limit} bytes; pass large data in a snapshot or a file"
            ),
        )
    })
}

pub async fn payload(body: Body, space: &crate::Space) -> Result<eddy_events::Record> {
    eddy_events::Incoming::parse_payload(&bytes(body, space.project().limits.payload_bytes).await?)
        .map_err(Refusal::invalid)
}

pub fn file_reply(file: std::fs::File) -> Result<impl IntoResponse> {
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream".into()),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff".into()),
        (header::CONTENT_LENGTH, file.metadata()?.len().to_string()),
    ];
    Ok((
        headers,
        Body::from_stream(tokio_util::io::ReaderStream::with_capacity(tokio::fs::File::from_std(file), 1 << 20)),
    ))
}

pub async fn json<T: DeserializeOwned>(body: Body) -> Result<T> {
    large_json(body, 0).await
}

pub async fn large_json<T: DeserializeOwned>(body: Body, limit: usize) -> Result<T> {
    let bytes = bytes(body, limit).await?;
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_slice(&bytes)).map_err(|error| {
        match error.inner().is_data() {
            true => misfit("body", &error),
            false => Refusal::invalid(format!("the body is not usable JSON: {}; see /api/openapi.json", error.inner())),
        }
    })
}
