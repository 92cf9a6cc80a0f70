//! Webhooks, signed as GitHub's or as Standard Webhooks' are.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::Response;
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use eddy_engine::Arrival;
use eddy_events::{Incoming, Origin, Record};
use hmac::{Hmac, Mac};
use jiff::Timestamp;
use sha2::Sha256;

use super::extract::{self, header};
use super::{App, Routes, chains};
use crate::Refusal;
use crate::coordinator::Request;
use crate::refusal::Result;
use crate::views::Accepted;

const TOLERANCE_SECONDS: u64 = 300;

pub fn routes(routes: &mut Routes) {
    routes
        .add(Method::POST, "/hooks/{space}/{name}", receive, "Takes a signed webhook")
        .takes::<Record>()
        .gives::<Accepted>(202);
}

async fn receive(
    State(app): State<Arc<App>>,
    Path((space, name)): Path<(String, String)>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response> {
    // Says nothing of what there is, as the caller has shown no token.
    let unknown =
        || Refusal::new(StatusCode::NOT_FOUND, "there is no such webhook; check the space and the event in the path");
    let space = app.spaces.iter().find(|known| known.name == space).ok_or_else(unknown)?;
    let project = space.project();
    let webhook = project.events.get(&name).and_then(|event| event.webhook.as_ref()).ok_or_else(unknown)?;
    let secret = webhook.secret.resolve(&project.dir).map(|secret| secret.to_string());
    let secret = secret
        .and_then(|secret| if secret.is_empty() { Err("it is empty".into()) } else { Ok(secret) })
        .map_err(|reason| {
            tracing::error!(space = space.name, event = name, "the webhook has no secret: {reason}");
            Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "this webhook has no secret yet; the server's log says why")
        })?;
    let body = extract::bytes(body, project.limits.payload_bytes).await?;
    let key = verify(&secret, &headers, &body, Timestamp::now())?;
    let payload = Incoming::parse_payload(&body).map_err(Refusal::invalid)?;
    let request = Request { by: None, key: key.or_else(|| extract::idempotency_key(&headers)) };
    let accepted = space.update(|core, time| {
        core.accept(space, Arrival { name, payload, origin: Origin::Webhook, time, idle_hops: 0 }, request, time)
    })?;
    chains::answer(&app, space, accepted, false).await
}

/// Gives the delivery's id, by which a repeat is known.
fn verify(secret: &str, headers: &HeaderMap, body: &[u8], now: Timestamp) -> Result<Option<String>> {
    let is_signed = |key: &[u8], prefix: &str, signature: &[u8]| {
        Hmac::<Sha256>::new_from_slice(key)
            .is_ok_and(|mac| mac.chain_update(prefix).chain_update(body).verify_slice(signature).is_ok())
    };
    let refuse = |field: &str, detail: &str| Err(Refusal::new(StatusCode::UNAUTHORIZED, detail).at(field));
    let mismatch = "the signature does not match; check the secret, and sign the body exactly as it is sent";
    if let Some(signature) = header(headers, "x-hub-signature-256") {
        let hex = signature.strip_prefix("sha256=").unwrap_or_default();
        let bytes: Option<Vec<u8>> =
            (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(hex.get(at..at + 2)?, 16).ok()).collect();
        let is_genuine = bytes.is_some_and(|bytes| is_signed(secret.as_bytes(), "", &bytes));
        return if is_genuine {
            Ok(header(headers, "x-github-delivery").map(String::from))
        } else {
            refuse("X-Hub-Signature-256", mismatch)
        };
    }
    let [Some(id), Some(sent_at), Some(signatures)] =
        ["webhook-id", "webhook-timestamp", "webhook-signature"].map(|name| header(headers, name))
    else {
        return refuse(
            "webhook-signature",
            "the request is not signed; send `X-Hub-Signature-256`, or the three Standard Webhooks headers",
        );
    };
    // The standard's secrets are base64, with or without their prefix; any other is taken as it is.
    let keys = BASE64
        .decode(secret.trim_start_matches("whsec_"))
        .ok()
        .filter(|key| !key.is_empty())
        .into_iter()
        .chain([secret.into()])
        .collect::<Vec<_>>();
    let mut signatures =
        signatures.split(' ').take(10).filter_map(|signature| BASE64.decode(signature.strip_prefix("v1,")?).ok());
    if !signatures.any(|signature| keys.iter().any(|key| is_signed(key, &format!("{id}.{sent_at}."), &signature))) {
        return refuse("webhook-signature", mismatch);
    }
    match sent_at.parse::<i64>() {
        Ok(sent_at) if sent_at.abs_diff(now.as_second()) <= TOLERANCE_SECONDS => Ok(Some(id.into())),
        _ => refuse("webhook-timestamp", "the timestamp is more than five minutes from now; check the sender's clock"),
    }
}
