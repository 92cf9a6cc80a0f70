//! Runs.

use axum::Json;
use axum::http::{Method, StatusCode};
use eddy_events::IdRef;
use eddy_snapshots::Ledger;
use eddy_spec::protocol::IterationEntry;
use eddy_spec::records::{Run, Status};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Routes;
use super::access::Access;
use super::extract::Query;
use crate::history::{Filter, Window};
use crate::refusal::Result;
use crate::views::{Chains, LogLine, Page};

pub fn routes(routes: &mut Routes) {
    routes.add(Method::GET, "runs", list, "Lists runs, newest first").query::<RunFilter>().gives::<Page<Run>>(200);
    routes.add(Method::GET, "runs/{id}", show, "Shows a run and its steps").gives::<Run>(200);
    routes.add(Method::GET, "runs/{id}/logs", logs, "Tells what a run did").gives::<Page<LogLine>>(200);
    routes
        .add(Method::GET, "runs/{id}/iterations", iterations, "Lists the iterations of a run's loops")
        .query::<IterationFilter>()
        .gives::<Page<IterationEntry>>(200);
    routes.add(Method::POST, "runs/{id}/cancel", cancel, "Cancels a run").gives::<Run>(200);
    routes.add(Method::POST, "runs/{id}/retry", retry, "Carries on from a run's failure").gives::<Chains>(202);
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RunFilter {
    workflow: Option<String>,
    status: Option<Status>,
    #[schemars(with = "Option<String>")]
    chain: Option<IdRef>,
    /// Only runs with a lower number.
    before: Option<u64>,
    limit: Option<usize>,
    offset: Option<usize>,
}

async fn list(access: Access, Query(query): Query<RunFilter>) -> Result<Json<Page<Run>>> {
    let filter = Filter {
        name: query.workflow,
        statuses: query.status.map(|status| status as u8).into_iter().collect(),
        chain: query.chain,
        before: query.before,
    };
    let window = Window::new(query.offset, query.limit)?;
    let mut page = access.on_disk(move |space, _| space.list(Ledger::Runs, filter, window)).await?;
    page.items.iter_mut().for_each(|run| access.space.enliven(run));
    Ok(Json(page))
}

async fn show(access: Access) -> Result<Json<Run>> {
    let id = access.id()?;
    let mut run = access.on_disk(move |space, _| space.run(id)).await?;
    access.space.enliven(&mut run);
    Ok(Json(run))
}

async fn logs(access: Access) -> Result<Json<Page<LogLine>>> {
    let id = access.id()?;
    access.on_disk(move |space, _| Ok(space.logs(&space.run(id)?)?.into_iter().collect())).await.map(Json)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct IterationFilter {
    status: Option<Status>,
    limit: Option<usize>,
    offset: Option<usize>,
}

async fn iterations(access: Access, Query(query): Query<IterationFilter>) -> Result<Json<Page<IterationEntry>>> {
    let (id, window) = (access.id()?, Window::new(query.offset, query.limit)?);
    let mut iterations = access.on_disk(move |space, _| space.iterations(&space.run(id)?)).await?;
    iterations.retain(|iteration| query.status.is_none_or(|status| status == iteration.status));
    Ok(Json(window.of(iterations.into_iter())))
}

async fn cancel(access: Access) -> Result<Json<Run>> {
    let id = access.id()?;
    access.on_disk(move |space, by| space.cancel_run(id, by).and_then(|()| space.run(id))).await.map(Json)
}

async fn retry(access: Access) -> Result<(StatusCode, Json<Chains>)> {
    let id = access.id()?;
    Ok((
        StatusCode::ACCEPTED,
        Json(Chains { chains: vec![access.on_disk(move |space, by| space.retry(id, by)).await?] }),
    ))
}
