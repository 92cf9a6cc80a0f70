//! Editing, for admins: the definitions, a draft of changes to them, trying it out, and publishing it.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::Method;
use eddy_events::Record;
use eddy_snapshots::Prefix;
use eddy_spec::Diagnostic;
use eddy_spec::rehearsal::Preview;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::access::{Access, Caller};
use super::routes::Routes;
use super::{App, extract, workflows};
use crate::Role;
use crate::editing::{DefinitionFile, Edit};
use crate::refusal::{Refusal, Result};
use crate::views::{Page, ScheduleView, SpaceView};

const MAX_DRAFT_BYTES: usize = 32 << 20;

pub fn routes(routes: &mut Routes) {
    routes
        .add(Method::GET, "/api/v1/schema", schema, "Gives the JSON Schema of eddy.yaml")
        .gives::<serde_json::Value>(200);
    routes.add(Method::GET, "/api/v1/timezones", timezones, "Names the time zones").gives::<Page<String>>(200);
    routes
        .add(Method::GET, "definitions", definitions, "Gives the definition files as they are on disk (admin)")
        .gives::<Page<DefinitionFile>>(200);
    routes.add(Method::GET, "draft", show, "Gives the caller's draft (admin)").gives::<Draft>(200);
    routes.add(Method::PUT, "draft", save, "Keeps the caller's draft (admin)").takes::<Draft>().gives::<Draft>(200);
    routes.add(Method::DELETE, "draft", discard, "Discards the caller's draft (admin)").gives::<Draft>(200);
    routes
        .add(Method::POST, "draft/check", check, "Checks the project with these edits (admin)")
        .takes::<Draft>()
        .gives::<Checked>(200);
    routes
        .add(Method::POST, "draft/preview", preview, "Shows a step's table, with no side effect (admin)")
        .takes::<Previewed>()
        .gives::<Preview>(200);
    routes
        .add(Method::POST, "draft/connections/{name}/test", try_out, "Tries an account out (admin)")
        .takes::<Draft>()
        .gives::<Tried>(200);
    routes
        .add(Method::POST, "draft/publish", publish, "Writes the edits, unless a file has changed meanwhile (admin)")
        .takes::<Draft>()
        .gives::<SpaceView>(200);
    routes
        .add(Method::PUT, "secrets/{name}", put_secret, "Keeps a secret in a file; no call gives it back (admin)")
        .takes::<Secret>()
        .gives::<SecretFile>(200);
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Draft {
    edits: Vec<Edit>,
}

async fn from_admin<T: DeserializeOwned>(access: &Access, body: Body) -> Result<T> {
    access.caller.require(Role::Admin)?;
    extract::large_json(body, MAX_DRAFT_BYTES).await
}

async fn schema(_: Caller) -> Json<serde_json::Value> {
    Json(eddy_spec::schema())
}

async fn timezones(_: Caller) -> Json<Page<String>> {
    Json(jiff::tz::db().available().map(|zone| zone.to_string()).collect())
}

async fn definitions(access: Access) -> Result<Json<Page<DefinitionFile>>> {
    access.caller.require(Role::Admin)?;
    access.on_disk(|space, _| Ok(space.definition_files().into_iter().collect())).await.map(Json)
}

async fn show(access: Access) -> Result<Json<Draft>> {
    access.caller.require(Role::Admin)?;
    access.on_disk(|space, by| Ok(space.store.get(&Prefix::Draft.text(by))?.unwrap_or_default())).await.map(Json)
}

async fn save(access: Access, body: Body) -> Result<Json<Draft>> {
    let draft: Draft = from_admin(&access, body).await?;
    access.space.update(|core, _| core.changes.put(Prefix::Draft.text(&access.caller.name), &draft));
    access.space.synced().await;
    Ok(Json(draft))
}

async fn discard(access: Access) -> Result<Json<Draft>> {
    access.caller.require(Role::Admin)?;
    access.space.update(|core, _| core.changes.delete(Prefix::Draft.text(&access.caller.name)));
    access.space.synced().await;
    Ok(Json(Draft::default()))
}

#[derive(Serialize, JsonSchema)]
struct Checked {
    problems: Vec<Diagnostic>,
    schedules: Vec<ScheduleView>,
}

async fn check(access: Access, body: Body) -> Result<Json<Checked>> {
    let draft: Draft = from_admin(&access, body).await?;
    let review = access.on_disk(move |space, _| space.review(&draft.edits)).await?;
    let schedules = review.project.iter().flat_map(|project| workflows::schedules_of(project, 5)).collect();
    // The quoted line may hold a credential.
    let problems =
        review.problems.0.into_iter().map(|problem| Diagnostic { rendered: String::new(), ..problem }).collect();
    Ok(Json(Checked { problems, schedules }))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Previewed {
    edits: Vec<Edit>,
    workflow: String,
    #[serde(default)]
    params: Record,
    /// Its position in each list that leads to it: `[1, 0]` is the first step inside the second.
    step: Vec<usize>,
}

async fn preview(access: Access, body: Body) -> Result<Json<Preview>> {
    let (Previewed { edits, workflow, params, step }, own) = (from_admin(&access, body).await?, access.space.clone());
    access.on_disk(move |space, _| own.preview(space.compile(&edits)?, &workflow, params, step)).await.map(Json)
}

#[derive(Serialize, JsonSchema)]
struct Tried {
    message: String,
}

async fn try_out(access: Access, body: Body) -> Result<Json<Tried>> {
    let (draft, name): (Draft, _) = (from_admin(&access, body).await?, access.target.clone());
    let tried = access.on_disk(move |space, by| {
        space.update(|core, now| core.audit(by, "test connection", &name, now));
        space.executor.test_connection(&space.compile(&draft.edits)?, &name).map_err(Refusal::invalid)
    });
    Ok(Json(Tried { message: tried.await? }))
}

async fn publish(State(app): State<Arc<App>>, access: Access, body: Body) -> Result<Json<SpaceView>> {
    let draft: Draft = from_admin(&access, body).await?;
    let published = access.on_disk(move |space, by| {
        space.publish(&draft.edits, by)?;
        space.update(|core, _| core.changes.delete(Prefix::Draft.text(by)));
        Ok(())
    });
    published.await.map(|()| Json(workflows::view(&access.space, &app)))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Secret {
    value: String,
}

#[derive(Serialize, JsonSchema)]
struct SecretFile {
    /// For `{ file: … }`.
    file: String,
}

async fn put_secret(access: Access, body: Body) -> Result<Json<SecretFile>> {
    let (secret, name): (Secret, _) = (from_admin(&access, body).await?, access.target.clone());
    Ok(Json(SecretFile { file: access.on_disk(move |space, by| space.put_secret(&name, &secret.value, by)).await? }))
}
