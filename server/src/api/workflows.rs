//! Spaces, workflows and schedules.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::Response;
use eddy_events::Record;
use eddy_spec::environment::Digests;
use eddy_spec::graph::Graph;
use eddy_spec::{Project, Workflow};
use jiff::Timestamp;
use jiff::civil::Date;
use schemars::JsonSchema;
use serde::Deserialize;

use super::access::{Access, Caller};
use super::extract::{self, Query};
use super::{App, Routes, chains};
use crate::Space;
use crate::coordinator::Request;
use crate::refusal::{Result, look_up};
use crate::views::{
    Accepted, ChainReport, Chains, DryRun, Page, ScheduleView, SpaceView, WorkflowDetail, WorkflowView,
};

pub fn routes(routes: &mut Routes) {
    routes
        .add(Method::GET, "/api/v1/spaces", spaces, "Lists the spaces that the token may use")
        .gives::<Page<SpaceView>>(200);
    routes.add(Method::POST, "reload", reload, "Takes up the project's files now").gives::<SpaceView>(200);
    routes
        .add(Method::GET, "graph", graph, "Tells how workflows, events, automations and snapshots lead to each other")
        .gives::<Graph>(200);
    routes.add(Method::GET, "workflows/{name}", show, "Shows a workflow and its steps").gives::<WorkflowDetail>(200);
    routes
        .add(
            Method::POST,
            "workflows/{name}/dry-run",
            dry_run,
            "Follows a run's chain on a copy of the state, with no outside effect",
        )
        .query::<Start>()
        .takes::<Record>()
        .gives::<DryRun>(200);
    routes.add(Method::GET, "workflows", list, "Lists the workflows").gives::<Page<WorkflowView>>(200);
    routes
        .add(Method::POST, "workflows/{name}/runs", start, "Starts a run; the body is its parameters")
        .query::<Start>()
        .takes::<Record>()
        .gives::<Accepted>(202)
        .gives::<ChainReport>(200);
    routes
        .add(Method::GET, "schedules", schedules, "Lists the schedules and their next slots")
        .query::<Next>()
        .gives::<Page<ScheduleView>>(200);
    routes
        .add(Method::POST, "schedules/{name}/backfill", backfill, "Starts a run for each slot in a range of days")
        .takes::<Days>()
        .gives::<Chains>(202);
}

pub fn view(space: &Space, app: &App) -> SpaceView {
    let core = space.core.lock();
    SpaceView {
        name: space.name.clone(),
        is_served: app.is_served,
        definitions: core.engine.project().digest.clone(),
        open_runs: core.engine.open_runs(),
        awaits_a_task: !app.is_served && core.engine.awaits_a_task(),
        environment: if app.is_served { Digests::new() } else { core.engine.project().environment.digests() },
        problems: core.problems.clone().map(|problems| problems.0).unwrap_or_default(),
    }
}

async fn spaces(State(app): State<Arc<App>>, caller: Caller) -> Json<Page<SpaceView>> {
    Json(caller.spaces(&app).map(|space| view(space, &app)).collect())
}

async fn reload(State(app): State<Arc<App>>, access: Access) -> Result<Json<SpaceView>> {
    access.on_disk(|space, by| space.reload(by)).await?;
    Ok(Json(view(&access.space, &app)))
}

fn describe(space: &Space, project: &Project, workflow: &Workflow) -> WorkflowView {
    WorkflowView {
        name: workflow.name.clone(),
        description: workflow.description.clone(),
        owner: workflow.owner.clone(),
        published: workflow.published,
        params: workflow.params.clone(),
        steps: workflow.body.steps.iter().map(|step| step.id.clone()).collect(),
        file: project.sources.file(workflow.span.file).0.into(),
        labels: workflow.body.access.labels.iter().cloned().collect(),
        last_status: space.core.lock().engine.workflow_states().get(&workflow.name).and_then(|state| state.last_status),
    }
}

async fn list(access: Access) -> Json<Page<WorkflowView>> {
    let project = access.space.project();
    Json(project.workflows.values().map(|workflow| describe(&access.space, &project, workflow)).collect())
}

async fn show(Access { space, target, .. }: Access) -> Result<Json<WorkflowDetail>> {
    let project = space.project();
    let workflow = look_up("workflow", &target, &project.workflows)?;
    Ok(Json(WorkflowDetail { workflow: describe(&space, &project, workflow), outline: workflow.body.outline() }))
}

async fn graph(access: Access) -> Json<Graph> {
    Json(Graph::of_project(&access.space.project()))
}

async fn dry_run(Access { space, target, .. }: Access, Query(query): Query<Start>, body: Body) -> Result<Json<DryRun>> {
    let params = extract::payload(body, &space).await?;
    super::blocking(move || space.dry_run(|stage| stage.start(&target, params, query.date))).await.map(Json)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Start {
    /// Answers when the chain has ended.
    #[serde(default)]
    wait: bool,
    /// `run.date`. By default, today.
    #[schemars(with = "Option<String>")]
    date: Option<Date>,
}

async fn start(
    State(app): State<Arc<App>>,
    access: Access,
    Query(query): Query<Start>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response> {
    let params = extract::payload(body, &access.space).await?;
    let request = Request { by: Some(&access.caller.name), key: extract::idempotency_key(&headers) };
    let accepted = access.space.start(&access.target, params, query.date, request)?;
    chains::answer(&app, &access.space, accepted, query.wait).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Next {
    /// How many slots to show for each. By default, 5.
    next: Option<u16>,
}

async fn schedules(access: Access, Query(query): Query<Next>) -> Json<Page<ScheduleView>> {
    Json(schedules_of(&access.space.project(), query.next.unwrap_or(5).into()).into_iter().collect())
}

pub fn schedules_of(project: &Project, count: usize) -> Vec<ScheduleView> {
    let views = project.workflows.values().filter_map(|workflow| {
        let schedule = workflow.schedule.as_ref()?;
        let (zone, enabled) = (schedule.zone(), schedule.is_enabled() && workflow.published);
        let slots = std::iter::successors(schedule.next_after(Timestamp::now()), |slot| schedule.next_after(*slot));
        let next = slots
            .take(if enabled { count } else { 0 })
            .map(|slot| slot.display_with_offset(zone.to_offset(slot)).to_string())
            .collect();
        Some(ScheduleView {
            workflow: workflow.name.clone(),
            cron: schedule.cron.text.clone(),
            timezone: zone.iana_name().unwrap_or("UTC").into(),
            enabled,
            from: schedule.lifetime().0,
            until: schedule.lifetime().1,
            next,
        })
    });
    views.collect()
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Days {
    #[schemars(with = "String")]
    from: Date,
    /// Inclusive.
    #[schemars(with = "String")]
    until: Date,
}

async fn backfill(access: Access, body: Body) -> Result<(StatusCode, Json<Chains>)> {
    let (days, name): (Days, _) = (extract::json(body).await?, access.target.clone());
    let chains = access.on_disk(move |space, by| space.backfill(&name, days.from..=days.until, by)).await?;
    Ok((StatusCode::ACCEPTED, Json(Chains { chains })))
}
