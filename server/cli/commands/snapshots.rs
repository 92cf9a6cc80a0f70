//! `eddy snapshots`.

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use eddy_events::{Id, Record};
use eddy_server::views::{Changed, Page, SnapshotDetail, SnapshotSummary};
use eddy_spec::config::{Batches, SnapshotScope};
use eddy_spec::records::Batch;
use hyper::Method;

use crate::Exit;
use crate::client::path;
use crate::output::{self, count, or_blank};
use crate::session;
use crate::setup::Global;

const PREVIEW_ROWS: usize = 20;
const PREVIEW_BATCHES: usize = 10;

#[derive(clap::Subcommand)]
pub enum Snapshots {
    /// List the snapshots
    List,
    /// Show a snapshot's newest batches and first rows, or with --format every row
    Show {
        #[command(flatten)]
        target: Target,
        /// Print every row in this format
        #[arg(long, value_parser = ["csv", "tsv", "json", "jsonl", "xlsx", "parquet", "xml", "html"])]
        format: Option<String>,
    },
    /// Save a file to a snapshot
    Import {
        name: String,
        file: PathBuf,
        /// Replace the batch with this label
        #[arg(long, value_name = "LABEL")]
        replace: Option<String>,
    },
    /// Delete a snapshot's batches
    Delete(Target),
}

#[derive(clap::Args)]
pub struct Target {
    name: String,
    /// Only this batch, by its number
    #[arg(long)]
    batch: Option<String>,
    /// Whose copy, for `scope: chain` [default: the newest]
    #[arg(long)]
    chain: Option<String>,
}

impl Target {
    fn path(&self, last: &[&str], more: &[(&str, Option<String>)]) -> String {
        path(
            &[&["snapshots", &self.name], last].concat(),
            &[more, &[("batch", self.batch.clone()), ("chain", self.chain.clone())]].concat(),
        )
    }
}

impl Snapshots {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        match self {
            Self::List => session::get(global, &path(&["snapshots"], &[]), list).await,
            Self::Show { target, format: None } => show(global, &target).await,
            Self::Show { target, format } => {
                output::bytes(
                    &session::request(global, Method::GET, &target.path(&["rows"], &[("format", format)]), Vec::new())
                        .await?
                        .0,
                );
                Ok(Exit::Done)
            }
            Self::Import { name, file, replace } => {
                let bytes = std::fs::read(&file)
                    .map_err(|error| anyhow!("cannot read {}: {error}; check the path", file.display()))?;
                let target = path(
                    &["snapshots", &name, "batches"],
                    &[("file", Some(file.display().to_string())), ("replace", replace)],
                );
                session::show(global, Method::POST, &target, bytes, |snapshot| output::line(&size(&snapshot))).await
            }
            Self::Delete(target) => {
                let print =
                    |deleted: Changed| output::line(&format!("deleted {}", count(deleted.count as u64, "batch")));
                session::show(global, Method::DELETE, &target.path(&[], &[]), Vec::new(), print).await
            }
        }
    }
}

fn size(snapshot: &SnapshotSummary) -> String {
    format!("{} has {} in {}", snapshot.name, count(snapshot.rows, "row"), count(snapshot.batches as u64, "batch"))
}

fn list(snapshots: Page<SnapshotSummary>) {
    let row = |snapshot: SnapshotSummary| {
        let kind = snapshot.kind.map_or("undefined", |kind| if kind == Batches::Single { "single" } else { "multi" });
        let scope = if snapshot.scope == SnapshotScope::Chain {
            format!("chain {}", or_blank(snapshot.chain))
        } else {
            "space".into()
        };
        vec![
            snapshot.name,
            kind.into(),
            scope,
            output::number(snapshot.batches as u64),
            output::number(snapshot.rows),
            or_blank(snapshot.saved_at.map(output::time)),
        ]
    };
    output::page(
        "snapshot",
        snapshots.total,
        &["SNAPSHOT", "KIND", "SCOPE", "BATCHES", "ROWS", "SAVED"],
        snapshots.items.into_iter().map(row),
    );
}

async fn show(global: &Global, target: &Target) -> Result<Exit> {
    let mut rows = 0;
    let print = |detail: SnapshotDetail| {
        rows = detail.snapshot.rows;
        output::line(&size(&detail.snapshot));
        let row = |batch: Batch| {
            let origin = [batch.run, batch.event].map(|id| or_blank(id.map(Id::number)));
            [
                batch.number.to_string(),
                or_blank(batch.label.map(|label| label.brief())),
                output::number(batch.table.rows),
                output::time(batch.time),
            ]
            .into_iter()
            .chain(origin)
            .collect()
        };
        if detail.batches.total > 0 {
            output::line("");
            output::table(
                &["BATCH", "LABEL", "ROWS", "SAVED", "RUN", "EVENT"],
                detail.batches.items.into_iter().map(row),
            );
        }
    };
    let limit = if global.json { 10_000 } else { PREVIEW_BATCHES };
    session::get(
        global,
        &path(&["snapshots", &target.name], &[("chain", target.chain.clone()), ("limit", Some(limit.to_string()))]),
        print,
    )
    .await?;
    if rows > 0 {
        let preview = session::request(
            global,
            Method::GET,
            &target.path(&["rows"], &[("limit", Some(PREVIEW_ROWS.to_string()))]),
            Vec::new(),
        )
        .await?;
        let preview: Vec<Record> = preview.parse()?;
        let header: Vec<&str> = preview.first().into_iter().flat_map(Record::keys).map(String::as_str).collect();
        output::line("");
        output::table(
            &header,
            preview.iter().map(|row| {
                row.values().map(|value| if value.is_null() { String::new() } else { value.brief() }).collect()
            }),
        );
        if rows > preview.len() as u64 {
            output::note("--format csv prints every row");
        }
    }
    Ok(Exit::Done)
}
