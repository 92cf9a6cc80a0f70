//! The project's data files, within the bounds that steps have.

use std::path::{Path, PathBuf};

use axum::Json;
use axum::body::Body;
use axum::http::{Method, StatusCode, header};
use axum::response::IntoResponse;
use eddy_spec::Sandbox;
use futures::StreamExt;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::io::AsyncWriteExt;

use super::access::Access;
use super::extract::{self, Query};
use super::routes::Routes;
use crate::refusal::{Refusal, Result};
use crate::views::Page;
use crate::{Role, Space};

const MOST_LISTED: usize = 10_000;

pub fn routes(routes: &mut Routes) {
    routes
        .add(Method::GET, "folder", list, "Lists a folder of the project (operator)")
        .query::<Place>()
        .gives::<Page<FileView>>(200);
    routes
        .add(Method::GET, "file", download, "Gives a data file (operator)")
        .query::<Place>()
        .gives_file("application/octet-stream");
    routes
        .add(Method::PUT, "file", upload, "Writes a data file (admin)")
        .query::<Upload>()
        .takes_file()
        .gives::<FileView>(200);
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Place {
    /// From the project's folder.
    #[serde(default)]
    path: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Upload {
    path: String,
    #[serde(default)]
    overwrite: bool,
}

#[derive(Serialize, JsonSchema)]
struct FileView {
    path: String,
    is_folder: bool,
    bytes: u64,
    #[schemars(with = "Option<String>")]
    modified_at: Option<Timestamp>,
}

fn view(path: String, real: &Path) -> Option<FileView> {
    let found = real.metadata().ok()?;
    Some(FileView {
        path,
        is_folder: found.is_dir(),
        bytes: found.len(),
        modified_at: found.modified().ok().and_then(|time| time.try_into().ok()),
    })
}

/// Hidden files are where people keep secrets that the project does not name. Code may hold some too, and is not data.
fn resolve(sandbox: &Sandbox, path: &str) -> Result<PathBuf> {
    let is_hidden = path.split('/').any(|part| part.starts_with('.') && part != "." && part != "..");
    let is_code = ["py", "pyc", "yaml", "yml", "pem", "key"]
        .iter()
        .any(|end| Path::new(path).extension().is_some_and(|own| own.eq_ignore_ascii_case(end)));
    let real = if is_hidden || is_code {
        Err(format!("{path} is hidden, code or a key; use another path"))
    } else {
        sandbox.resolve(path)
    };
    real.map_err(|error| Refusal::new(StatusCode::FORBIDDEN, error).at("path"))
}

fn sandbox(space: &Space) -> Sandbox {
    Sandbox::new(&space.project(), &space.state)
}

fn missing(path: &str) -> Refusal {
    Refusal::new(StatusCode::NOT_FOUND, format!("there is no {path}; paths start at the project's folder")).at("path")
}

async fn list(access: Access, Query(Place { path }): Query<Place>) -> Result<Json<Page<FileView>>> {
    access.caller.require(Role::Operator)?;
    let listed = access.on_disk(move |space, _| {
        let sandbox = sandbox(space);
        let entries = resolve(&sandbox, &path)?.read_dir().map_err(|_| missing(&path))?.flatten();
        let mut paths = Vec::from_iter(
            entries.map(|entry| Path::new(&path).join(entry.file_name()).to_string_lossy().into_owned()),
        );
        paths.sort();
        Ok(paths
            .into_iter()
            .filter_map(|path| view(path.clone(), &resolve(&sandbox, &path).ok()?))
            .take(MOST_LISTED)
            .collect())
    });
    listed.await.map(Json)
}

async fn download(access: Access, Query(Place { path }): Query<Place>) -> Result<impl IntoResponse> {
    access.caller.require(Role::Operator)?;
    let real =
        Some(resolve(&sandbox(&access.space), &path)?).filter(|real| real.is_file()).ok_or_else(|| missing(&path))?;
    let name = percent_encoding::utf8_percent_encode(
        path.rsplit('/').next().unwrap_or_default(),
        percent_encoding::NON_ALPHANUMERIC,
    )
    .to_string();
    Ok((
        [(header::CONTENT_DISPOSITION, format!("attachment; filename*=UTF-8''{name}"))],
        extract::file_reply(std::fs::File::open(real)?)?,
    ))
}

async fn upload(
    access: Access,
    Query(Upload { path, overwrite }): Query<Upload>,
    body: Body,
) -> Result<Json<FileView>> {
    access.caller.require(Role::Admin)?;
    let real = resolve(&sandbox(&access.space), &path)?;
    let taken = || Refusal::conflict(format!("{path} is there already; replace it, or choose another name")).at("path");
    if real.is_dir() || (real.exists() && !overwrite) {
        return Err(taken());
    }
    let folder = real.parent().unwrap_or(&real);
    std::fs::create_dir_all(folder)?;
    let temporary = crate::editing::temporary_in(folder, 0o666)?;
    let (mut file, mut chunks, mut size) = (tokio::fs::File::from_std(temporary.reopen()?), body.into_data_stream(), 0);
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|_| Refusal::invalid("the upload was cut short; send it again"))?;
        size += chunk.len();
        if size > extract::MAX_UPLOAD_BYTES {
            return Err(Refusal::new(
                StatusCode::PAYLOAD_TOO_LARGE,
                "the file is over 4 GiB; copy it into the project's folder",
            ));
        }
        file.write_all(&chunk).await?;
    }
    file.flush().await?;
    file.sync_all().await?;
    if overwrite { temporary.persist(&real) } else { temporary.persist_noclobber(&real) }.map_err(|_| taken())?;
    tokio::fs::File::open(folder).await?.sync_all().await?;
    access.space.update(|core, now| core.audit(&access.caller.name, "upload", &path, now));
    access.space.synced().await;
    view(path.clone(), &real).map(Json).ok_or_else(|| missing(&path))
}
