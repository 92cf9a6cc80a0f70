//! Chains.

use std::time::Duration;

use axum::Json;
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use eddy_events::IdRef;
use eddy_snapshots::Ledger;
use eddy_spec::records::{Chain, Status};
use schemars::JsonSchema;
use serde::Deserialize;

use super::access::Access;
use super::extract::Query;
use super::{App, Routes};
use crate::Space;
use crate::history::{Filter, Window};
use crate::refusal::Result;
use crate::views::{Accepted, ChainReport, Chains, Page};

pub fn routes(routes: &mut Routes) {
    routes
        .add(Method::GET, "chains", list, "Lists chains, newest first")
        .query::<ChainFilter>()
        .gives::<Page<Chain>>(200);
    routes.add(Method::GET, "chains/{id}", show, "Reports on a chain").query::<Patience>().gives::<ChainReport>(200);
    routes
        .add(
            Method::POST,
            "chains/{id}/cancel",
            cancel,
            "Cancels a chain's unfinished runs, or gives up on a failed chain",
        )
        .gives::<ChainReport>(200);
    routes.add(Method::POST, "chains/{id}/resume", resume, "Lets a parked chain go on").gives::<Chains>(202);
    routes.add(Method::POST, "resume", resume_all, "Takes up what an interrupted process left").gives::<Chains>(202);
}

/// 202 once new work is on disk; or with `wait`, 200 once its chain has ended.
pub async fn answer(app: &App, space: &Space, accepted: Accepted, wait: bool) -> Result<Response> {
    if wait {
        let chain = IdRef::Whole(accepted.chain);
        let report = match app.stopping.run_until_cancelled(space.await_chain(chain, Duration::MAX)).await {
            Some(report) => report,
            // The server is stopping, and the chain may have ended just before.
            None => space.await_chain(chain, Duration::ZERO).await,
        };
        match report {
            Ok(report) if report.status == Status::Running => {}
            // A repeat whose chain history has dropped was still accepted.
            Err(refusal) if refusal.status == StatusCode::NOT_FOUND => {}
            report => return Ok(Json(report?).into_response()),
        }
    }
    space.synced().await;
    Ok((StatusCode::ACCEPTED, Json(accepted)).into_response())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ChainFilter {
    /// The workflow or event that it began with.
    name: Option<String>,
    status: Option<Status>,
    /// Only chains with a lower number.
    before: Option<u64>,
    limit: Option<usize>,
    offset: Option<usize>,
}

async fn list(access: Access, Query(query): Query<ChainFilter>) -> Result<Json<Page<Chain>>> {
    let filter = Filter {
        name: query.name,
        statuses: query.status.map(|status| status as u8).into_iter().collect(),
        chain: None,
        before: query.before,
    };
    let window = Window::new(query.offset, query.limit)?;
    access.on_disk(move |space, _| space.list(Ledger::Chains, filter, window)).await.map(Json)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Patience {
    /// Waits up to this many milliseconds for its end.
    #[serde(default)]
    wait_ms: u32,
}

async fn show(access: Access, Query(query): Query<Patience>) -> Result<Json<ChainReport>> {
    access.space.await_chain(access.id()?, Duration::from_millis(query.wait_ms.into())).await.map(Json)
}

async fn cancel(access: Access) -> Result<Json<ChainReport>> {
    let id = access.id()?;
    access.on_disk(move |space, by| space.cancel_chain(id, by)).await?;
    access.space.await_chain(id, Duration::ZERO).await.map(Json)
}

async fn resume(access: Access) -> Result<(StatusCode, Json<Chains>)> {
    let id = access.id()?;
    Ok((
        StatusCode::ACCEPTED,
        Json(Chains { chains: vec![access.on_disk(move |space, by| space.resume_chain(id, by)).await?] }),
    ))
}

async fn resume_all(access: Access) -> Result<(StatusCode, Json<Chains>)> {
    Ok((StatusCode::ACCEPTED, Json(Chains { chains: access.on_disk(|space, _| space.resume()).await? })))
}
