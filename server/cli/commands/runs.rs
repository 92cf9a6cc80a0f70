//! `eddy runs`.

use anyhow::{Result, bail};
use eddy_events::Value;
use eddy_server::views::{Chains, LogLine, Page};
use eddy_spec::protocol::IterationEntry;
use eddy_spec::records::Run;
use hyper::Method;

use super::{Paging, carry_on};
use crate::Exit;
use crate::client::path;
use crate::follow::follow;
use crate::output::{self, or_blank};
use crate::session::{self, Need, Session};
use crate::setup::Global;

#[derive(clap::Subcommand)]
pub enum Runs {
    /// List runs
    List {
        #[arg(long)]
        workflow: Option<String>,
        /// queued, running, waiting, parked, succeeded, failed, cancelled or skipped
        #[arg(long)]
        status: Option<String>,
        /// A chain's number or id
        #[arg(long)]
        chain: Option<String>,
        #[command(flatten)]
        paging: Paging,
    },
    /// Show a run, by its number or id
    Show { run: String },
    /// Tell what a run did, step by step
    Logs { run: String },
    /// List the iterations of a run's loops
    Iterations {
        run: String,
        /// succeeded or failed
        #[arg(long)]
        status: Option<String>,
        #[command(flatten)]
        paging: Paging,
    },
    /// Cancel a run; what it has committed stays
    Cancel { run: String },
    /// Carry on from a run's failure; in a loop, only the failed iterations run again
    Retry {
        #[arg(required_unless_present = "chain")]
        run: Option<String>,
        /// Retry every failed run of this chain
        #[arg(long, conflicts_with = "run")]
        chain: Option<String>,
    },
}

impl Runs {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        match self {
            Self::List { workflow, status, chain, paging } => {
                session::get(
                    global,
                    &paging.path(&["runs"], &[("workflow", workflow), ("status", status), ("chain", chain)]),
                    list,
                )
                .await
            }
            Self::Show { run } => show(global, &run).await,
            Self::Logs { run } => {
                let print = |lines: Page<LogLine>| {
                    output::table(
                        &[],
                        lines
                            .items
                            .into_iter()
                            .map(|line| vec![output::time(line.time), or_blank(line.step), line.text]),
                    )
                };
                session::get(global, &path(&["runs", &run, "logs"], &[]), print).await
            }
            Self::Iterations { run, status, paging } => {
                session::get(global, &paging.path(&["runs", &run, "iterations"], &[("status", status)]), iterations)
                    .await
            }
            Self::Cancel { run } => {
                let print = |run: Run| output::line(&format!("run {} is cancelled", run.number));
                session::show(global, Method::POST, &path(&["runs", &run, "cancel"], &[]), Vec::new(), print).await
            }
            Self::Retry { run: Some(run), .. } => {
                carry_on(global, Need::Runs(None), &["runs", &run, "retry"], &()).await
            }
            Self::Retry { chain, .. } => {
                Session::open(global, Need::Runs(None))
                    .await?
                    .drive(async |session| retry_all(session, chain, global.json).await)
                    .await
            }
        }
    }
}

fn list(runs: Page<Run>) {
    let row = |run: Run| {
        let took = output::span(run.started_at, run.finished_at);
        vec![
            run.number.to_string(),
            run.workflow,
            run.status.to_string(),
            output::time(run.created_at),
            took,
            run.chain.number().to_string(),
            Value::from(run.params).brief(),
        ]
    };
    output::page(
        "run",
        runs.total,
        &["RUN", "WORKFLOW", "STATUS", "CREATED", "TOOK", "CHAIN", "PARAMS"],
        runs.items.into_iter().map(row),
    );
}

fn iterations(all: Page<IterationEntry>) {
    let row = |one: IterationEntry| vec![one.step.clone(), one.label(), one.status.to_string(), or_blank(one.error)];
    output::page("iteration", all.total, &["LOOP", "ITEM", "STATUS", "ERROR"], all.items.into_iter().map(row));
}

async fn show(global: &Global, id: &str) -> Result<Exit> {
    let mut has_failed_iterations = false;
    let print = |run: Run| {
        let cause = run.cause.automation.map(|automation| {
            format!("automation {automation}, event {}", or_blank(run.cause.event.map(|event| event.number())))
        });
        output::facts([
            ("run", format!("{} ({})", run.number, run.id)),
            ("workflow", run.workflow),
            ("status", run.status.to_string()),
            ("chain", run.chain.number().to_string()),
            ("cause", or_blank(cause.or(run.cause.slot.map(|slot| format!("schedule, {slot}"))))),
            ("worker", or_blank(run.lease.map(|lease| lease.worker))),
            ("date", run.date.to_string()),
            ("params", if run.params.is_empty() { String::new() } else { Value::from(run.params).to_string() }),
            ("started", or_blank(run.started_at.map(output::time))),
            ("took", output::span(run.started_at, run.finished_at)),
            ("waits until", or_blank(run.wake_at.map(output::time))),
            ("message", or_blank(run.message)),
            ("error", or_blank(run.error)),
        ]);
        output::line("");
        output::steps(&run.steps);
        has_failed_iterations =
            run.steps.iter().any(|step| step.iterations.is_some_and(|iterations| iterations.failed > 0));
    };
    session::get(global, &path(&["runs", id], &[]), print).await?;
    if has_failed_iterations {
        output::line("");
        let failed = session::request(
            global,
            Method::GET,
            &path(&["runs", id, "iterations"], &[("status", Some("failed".into()))]),
            Vec::new(),
        )
        .await?;
        iterations(failed.parse()?);
    }
    Ok(Exit::Done)
}

/// A run that refuses is reported, and the others go on.
async fn retry_all(session: &Session, chain: Option<String>, as_json: bool) -> Result<Exit> {
    let (client, mut failed) = (&session.client, Vec::<u64>::new());
    loop {
        let filter = [
            ("chain", chain.clone()),
            ("status", Some("failed".into())),
            ("before", failed.last().map(u64::to_string)),
            ("limit", Some("1000".into())),
        ];
        let page: Page<Run> = client.get(&path(&["runs"], &filter)).await?.parse()?;
        failed.extend(page.items.iter().map(|run| run.number));
        if page.items.len() == page.total {
            break;
        }
    }
    let mut chains = Vec::new();
    for run in failed.iter().rev() {
        match client.post(&path(&["runs", &run.to_string(), "retry"], &[]), &()).await {
            Ok(reply) => chains = reply.parse::<Chains>()?.chains,
            Err(refused) => output::error(&refused.to_string()),
        }
    }
    if chains.is_empty() {
        bail!("the chain has no run that can be retried; `eddy runs list --chain {}` shows its runs", or_blank(chain));
    }
    follow(client, &chains, as_json).await
}
