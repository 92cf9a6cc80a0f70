//! Events.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::Response;
use eddy_engine::Arrival;
use eddy_events::{Event, IdRef, Incoming, Origin, Record};
use eddy_snapshots::Ledger;
use schemars::JsonSchema;
use serde::Deserialize;

use super::access::Access;
use super::extract::{self, Query};
use super::{App, Routes, chains};
use crate::Refusal;
use crate::coordinator::{EventStatus, Request};
use crate::history::{Filter, Window};
use crate::refusal::Result;
use crate::views::{Accepted, ChainReport, DryReplay, DryRun, EventTypeView, Page};

pub fn routes(routes: &mut Routes) {
    routes.add(Method::GET, "event-types", types, "Lists the declared events").gives::<Page<EventTypeView>>(200);
    routes
        .add(
            Method::POST,
            "events/{event}/dry-run",
            dry_run,
            "Follows the chain of an event of this name on a copy of the state, with no outside effect",
        )
        .takes::<Record>()
        .gives::<DryRun>(200);
    routes
        .add(
            Method::POST,
            "events/{event}/dry-replay",
            dry_replay,
            "Tells what today's files would make of the event of this id",
        )
        .gives::<DryReplay>(200);
    routes
        .add(Method::GET, "events", list, "Lists events, newest first")
        .query::<EventFilter>()
        .gives::<Page<Event>>(200);
    routes
        .add(
            Method::POST,
            "events/{event}",
            fire,
            "Fires the event of this name; the body is its payload, or a CloudEvent",
        )
        .query::<Wait>()
        .takes::<Record>()
        .gives::<Accepted>(202)
        .gives::<ChainReport>(200);
    routes
        .add(Method::GET, "events/{event}", show, "Shows the event of this id, and what each automation made of it")
        .gives::<Event>(200);
    routes
        .add(Method::POST, "events/{event}/replay", replay, "Fires the event of this id again")
        .gives::<Accepted>(202);
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Wait {
    /// Answers when the chain has ended.
    #[serde(default)]
    wait: bool,
}

async fn fire(
    State(app): State<Arc<App>>,
    access: Access,
    Query(query): Query<Wait>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response> {
    let Access { caller, space, target: name } = access;
    let body = extract::bytes(body, space.project().limits.payload_bytes).await?;
    let Incoming { payload, identity, idle_hops } =
        Incoming::parse(&body, |name| extract::header(&headers, name)).map_err(Refusal::invalid)?;
    let request = Request { by: Some(&caller.name), key: extract::idempotency_key(&headers).or(identity) };
    let accepted = space.update(|core, time| {
        core.accept(&space, Arrival { name, payload, origin: Origin::Api, time, idle_hops }, request, time)
    })?;
    chains::answer(&app, &space, accepted, query.wait).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct EventFilter {
    name: Option<String>,
    #[schemars(with = "Option<String>")]
    chain: Option<IdRef>,
    /// Lists the messages that fitted no event, in place of the accepted ones.
    #[serde(default)]
    rejected: bool,
    /// Only events with a lower number.
    before: Option<u64>,
    limit: Option<usize>,
    offset: Option<usize>,
}

async fn list(access: Access, Query(query): Query<EventFilter>) -> Result<Json<Page<Event>>> {
    let statuses = if query.rejected {
        vec![EventStatus::Rejected as u8]
    } else {
        vec![EventStatus::Accepted as u8, EventStatus::Outbound as u8]
    };
    let (filter, window) = (
        Filter { name: query.name, statuses, chain: query.chain, before: query.before },
        Window::new(query.offset, query.limit)?,
    );
    access.on_disk(move |space, _| space.list(Ledger::Events, filter, window)).await.map(Json)
}

async fn show(access: Access) -> Result<Json<Event>> {
    let id = access.id()?;
    access.on_disk(move |space, _| space.event(id)).await.map(Json)
}

async fn replay(access: Access) -> Result<(StatusCode, Json<Accepted>)> {
    let id = access.id()?;
    Ok((StatusCode::ACCEPTED, Json(access.on_disk(move |space, by| space.replay(space.event(id)?, by)).await?)))
}

async fn types(access: Access) -> Json<Page<EventTypeView>> {
    let project = access.space.project();
    let views = project.events.iter().map(|(name, event)| EventTypeView {
        name: name.clone(),
        description: event.description.clone(),
        fields: event.fields.clone(),
        source: event.watch.as_ref().map(|_| "watch").or(event.webhook.as_ref().map(|_| "webhook")),
    });
    Json(views.collect())
}

async fn dry_run(Access { space, target, .. }: Access, body: Body) -> Result<Json<DryRun>> {
    let payload = extract::payload(body, &space).await?;
    super::blocking(move || space.dry_run(|stage| stage.fire(&target, payload, None))).await.map(Json)
}

async fn dry_replay(access: Access) -> Result<Json<DryReplay>> {
    let (id, own) = (access.id()?, access.space.clone());
    access.on_disk(move |space, _| own.dry_replay(space.event(id)?)).await.map(Json)
}
