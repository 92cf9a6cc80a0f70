//! Snapshots and kept parameters.

use axum::Json;
use axum::body::Body;
use axum::http::{Method, header};
use axum::response::IntoResponse;
use eddy_events::IdRef;
use eddy_spec::config::Format;
use eddy_spec::protocol::{SnapshotView, Upload};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Routes;
use super::access::Access;
use super::extract::{self, Query};
use crate::history::Window;
use crate::refusal::Result;
use crate::views::{Changed, KeptParam, Page, SnapshotDetail, SnapshotSummary};
use crate::{Refusal, Role};

pub fn routes(routes: &mut Routes) {
    routes.add(Method::GET, "snapshots", list, "Lists the snapshots").gives::<Page<SnapshotSummary>>(200);
    routes
        .add(Method::GET, "snapshots/{name}", show, "Shows a snapshot and where its batches came from")
        .query::<Batches>()
        .gives::<SnapshotDetail>(200);
    routes
        .add(Method::GET, "snapshots/{name}/rows", rows, "Gives a snapshot's rows as a file")
        .query::<Rows>()
        .gives_file("*/*");
    routes
        .add(Method::POST, "snapshots/{name}/batches", import, "Saves a file to a snapshot (admin)")
        .query::<Import>()
        .takes_file()
        .gives::<SnapshotSummary>(200);
    routes
        .add(Method::DELETE, "snapshots/{name}", delete, "Deletes a snapshot's batches (admin)")
        .query::<Delete>()
        .gives::<Changed>(200);
    routes.add(Method::GET, "params", params, "Lists the kept parameters").gives::<Page<KeptParam>>(200);
    routes
        .add(Method::DELETE, "params/{workflow}", reset, "Resets a workflow's kept parameters to their defaults")
        .query::<Reset>()
        .gives::<Changed>(200);
}

async fn list(access: Access) -> Result<Json<Page<SnapshotSummary>>> {
    access.on_disk(|space, _| Ok(space.snapshots().into_iter().collect())).await.map(Json)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Batches {
    /// Whose copy, for `scope: chain`. By default, the newest.
    #[schemars(with = "Option<String>")]
    chain: Option<IdRef>,
    limit: Option<usize>,
    offset: Option<usize>,
}

async fn show(access: Access, Query(query): Query<Batches>) -> Result<Json<SnapshotDetail>> {
    let (_, shelf, snapshot) = access.space.shelf(&access.target, query.chain.map(IdRef::number))?;
    access.space.synced().await;
    Ok(Json(SnapshotDetail {
        snapshot,
        batches: Window::new(query.offset, query.limit)?.of(shelf.batches().rev().cloned()),
    }))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Rows {
    /// Any export format. By default, json.
    #[schemars(with = "Option<String>")]
    format: Option<Format>,
    #[schemars(with = "Option<String>")]
    chain: Option<IdRef>,
    /// Only this batch, by its number.
    batch: Option<u64>,
    /// By default, every row.
    limit: Option<usize>,
    #[serde(default)]
    offset: usize,
    /// A column to sort by, with nulls last.
    sort: Option<String>,
    #[serde(default)]
    descending: bool,
    /// Adds `batch_number`, `batch_label`, `batch_time` and `batch_run`.
    #[serde(default)]
    batch_columns: bool,
}

async fn rows(access: Access, Query(query): Query<Rows>) -> Result<impl IntoResponse> {
    let (name, format) = (access.target.clone(), query.format.unwrap_or(Format::Json));
    let bytes = access.on_disk(move |space, _| {
        let ((_, shelf, _), project) = (space.shelf(&name, query.chain.map(IdRef::number))?, space.project());
        let batches: Vec<_> =
            shelf.batches().filter(|batch| query.batch.is_none_or(|number| number == batch.number)).cloned().collect();
        if let (Some(number), []) = (query.batch, &batches[..]) {
            return Err(Refusal::unknown(
                "batch",
                &number.to_string(),
                shelf.batches().map(|batch| batch.number.to_string()),
            )
            .at("batch"));
        }
        let rows = query.offset..query.offset.saturating_add(query.limit.unwrap_or(usize::MAX));
        space
            .executor
            .render(
                SnapshotView {
                    definition: project.snapshots.get(&name),
                    batches,
                    rows,
                    format,
                    sort: query.sort.map(|column| (column, query.descending)),
                    batch_columns: query.batch_columns,
                },
                space,
            )
            .map_err(Refusal::conflict)
    });
    let media_type = match format {
        Format::Json => "application/json",
        Format::Csv => "text/csv; charset=utf-8",
        _ => "application/octet-stream",
    };
    Ok(([(header::CONTENT_TYPE, media_type), (header::X_CONTENT_TYPE_OPTIONS, "nosniff")], bytes.await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Import {
    /// The file's name, whose extension gives its format.
    file: String,
    /// Replaces the batch with this label.
    replace: Option<String>,
}

async fn import(access: Access, Query(query): Query<Import>, body: Body) -> Result<Json<SnapshotSummary>> {
    access.caller.require(Role::Admin)?;
    let (name, file) = (
        access.target.clone(),
        Upload {
            name: query.file,
            bytes: extract::bytes(body, extract::MAX_UPLOAD_BYTES).await?.into(),
            label: query.replace,
        },
    );
    access.on_disk(move |space, by| space.import(&name, file, by)).await.map(Json)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Delete {
    #[schemars(with = "Option<String>")]
    chain: Option<IdRef>,
    /// Only this batch, by its number.
    batch: Option<u64>,
}

async fn delete(access: Access, Query(query): Query<Delete>) -> Result<Json<Changed>> {
    access.caller.require(Role::Admin)?;
    let (key, ..) = access.space.shelf(&access.target, query.chain.map(IdRef::number))?;
    Ok(Json(Changed { count: access.on_disk(move |space, by| space.delete_batches(&key, query.batch, by)).await? }))
}

async fn params(access: Access) -> Result<Json<Page<KeptParam>>> {
    access.on_disk(|space, _| Ok(space.kept_params().into_iter().collect())).await.map(Json)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Reset {
    /// Only this one.
    name: Option<String>,
}

async fn reset(access: Access, Query(query): Query<Reset>) -> Result<Json<Changed>> {
    let workflow = access.target.clone();
    Ok(Json(Changed {
        count: access.on_disk(move |space, by| space.reset_params(&workflow, query.name.as_deref(), by)).await?,
    }))
}
