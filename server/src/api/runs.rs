//! Runs.

use std::num::{NonZeroU8, NonZeroU16};

use axum::Json;
use axum::http::{Method, StatusCode};
use eddy_events::IdRef;
use eddy_snapshots::Ledger;
use eddy_spec::protocol::IterationEntry;
use eddy_spec::records::{Delivery, Run, Status};
use jiff::SignedDuration;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Routes;
use super::access::Access;
use super::extract::{Paging, Query};
use crate::history::{Filter, Window};
use crate::refusal::Result;
use crate::views::{Activity, Chains, ExportedFile, LogLine, Page};

pub fn routes(routes: &mut Routes) {
    routes.add(Method::GET, "runs", list, "Lists runs, newest first").query::<RunFilter>().gives::<Page<Run>>(200);
    routes.add(Method::GET, "runs/{id}", show, "Shows a run and its steps").gives::<Run>(200);
    routes
        .add(Method::GET, "activity", activity, "Counts the runs of each period")
        .query::<Periods>()
        .gives::<Page<Activity>>(200);
    routes
        .add(Method::GET, "runs/{id}/mails", mails, "Lists each recipient of a run's mails")
        .query::<Paging>()
        .gives::<Page<Delivery>>(200);
    routes
        .add(Method::GET, "runs/{id}/files", files, "Lists the files that a run exported")
        .query::<Paging>()
        .gives::<Page<ExportedFile>>(200);
    routes
        .add(Method::GET, "runs/{id}/logs", logs, "Tells what a run did; by default, all of it")
        .query::<Paging>()
        .gives::<Page<LogLine>>(200);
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
    /// The runs that this run's events started, whatever the other filters.
    #[schemars(with = "Option<String>")]
    parent: Option<IdRef>,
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
    let mut page = access
        .on_disk(move |space, _| match query.parent {
            Some(parent) => space.children(&space.run(parent)?, window),
            None => space.list(Ledger::Runs, filter, window),
        })
        .await?;
    page.items.iter_mut().for_each(|run| access.space.add_live_state(run));
    Ok(Json(page))
}

async fn show(access: Access) -> Result<Json<Run>> {
    let id = access.id()?;
    let mut run = access.on_disk(move |space, _| space.run(id)).await?;
    access.space.add_live_state(&mut run);
    Ok(Json(run))
}

async fn logs(access: Access, Query(paging): Query<Paging>) -> Result<Json<Page<LogLine>>> {
    let (id, window) = (access.id()?, Window { limit: paging.limit.unwrap_or(usize::MAX), ..paging.window()? });
    let logs = access.on_disk(move |space, _| {
        let mut run = space.run(id)?;
        space.add_live_state(&mut run);
        Ok(window.of(space.logs(&run)?.into_iter()))
    });
    logs.await.map(Json)
}

async fn mails(access: Access, Query(paging): Query<Paging>) -> Result<Json<Page<Delivery>>> {
    let (id, window) = (access.id()?, paging.window()?);
    access.on_disk(move |space, _| Ok(window.of(space.mails(&space.run(id)?)?.into_iter()))).await.map(Json)
}

async fn files(access: Access, Query(paging): Query<Paging>) -> Result<Json<Page<ExportedFile>>> {
    let (id, window) = (access.id()?, paging.window()?);
    let paths = access.on_disk(move |space, _| space.exported(&space.run(id)?)).await?;
    Ok(Json(window.of(paths.into_iter().map(|path| ExportedFile { path }))))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Periods {
    /// By default, 24.
    hours: Option<NonZeroU16>,
    /// How many periods to part them into. By default, 48.
    buckets: Option<NonZeroU8>,
}

async fn activity(access: Access, Query(query): Query<Periods>) -> Result<Json<Page<Activity>>> {
    let (length, periods) = (
        SignedDuration::from_hours(query.hours.map_or(24, |hours| hours.get().into())),
        query.buckets.map_or(48, |count| count.get().into()),
    );
    access.on_disk(move |space, _| Ok(space.activity(length, periods)?.into_iter().collect())).await.map(Json)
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
