//! Remote workers.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, Method, StatusCode};
use eddy_spec::remote::{Ask, Call, VERSION, VERSION_HEADER};

use super::access::{Access, Credentials};
use super::routes::Routes;
use super::{App, blocking, extract};
use crate::refusal::{Refusal, Result};
use crate::views::{Page, WorkerView};

const MAX_CALL_BYTES: usize = 64 << 30;
/// A larger call is handled off the async threads.
const SMALL_CALL_BYTES: usize = 64 << 10;

pub fn routes(routes: &mut Routes) {
    routes.add(Method::GET, "workers", list, "Lists the workers").gives::<Page<WorkerView>>(200);
    routes
        .add(Method::GET, "/api/v1/work", spaces, "For `eddy worker`: names the spaces that it serves")
        .gives::<Page<String>>(200);
    let summary = "For `eddy worker`: one call, in a form that may change with each version";
    routes.add(Method::POST, "work", call, summary).takes_file().gives_file("application/msgpack");
}

async fn list(access: Access) -> Json<Page<WorkerView>> {
    Json(access.space.workers().into_iter().collect())
}

async fn spaces(State(app): State<Arc<App>>, credentials: Credentials) -> Result<Json<Page<String>>> {
    Ok(Json(credentials.into_worker()?.spaces(&app).map(|space| space.name.clone()).collect()))
}

async fn call(
    State(app): State<Arc<App>>,
    credentials: Credentials,
    Path(name): Path<String>,
    headers: HeaderMap,
    body: Body,
) -> Result<Vec<u8>> {
    let space = credentials.into_worker()?.space(&app, &name)?;
    if extract::header(&headers, VERSION_HEADER) != Some(VERSION) {
        return Err(Refusal::new(
            StatusCode::UPGRADE_REQUIRED,
            format!("the server is eddy {VERSION}; run the same version on workers"),
        ));
    }
    let bytes = extract::bytes(body, MAX_CALL_BYTES).await?;
    let call: Call = rmp_serde::from_slice(&bytes)
        .map_err(|error| Refusal::invalid(format!("this is no worker's call: {error}; use `eddy worker`")))?;
    let is_heartbeat = matches!(call, Call::Heartbeat { .. });
    let is_large =
        bytes.len() > SMALL_CALL_BYTES || matches!(call, Call::About { ask: Ask::Blob(_) | Ask::Batches { .. }, .. });
    let own = space.clone();
    let answer = move || {
        rmp_serde::to_vec_named(&own.answer(call)?)
            .map_err(|error| Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))
    };
    let answer = if is_large { blocking(answer).await } else { answer() };
    // A slow disk must not cost workers their leases.
    if !is_heartbeat {
        space.synced().await;
    }
    answer
}
