//! `eddy events`.

use anyhow::Result;
use eddy_events::{Event, Id, Match, Value};
use eddy_server::views::{Accepted, DryReplay, Page};

use super::Paging;
use crate::Exit;
use crate::client::path;
use crate::follow::follow;
use crate::output::{self, or_blank};
use crate::session::{self, Need, Session};
use crate::setup::{self, Global};

#[derive(clap::Subcommand)]
pub enum Events {
    /// List events
    List {
        #[arg(long)]
        name: Option<String>,
        /// A chain's number or id
        #[arg(long)]
        chain: Option<String>,
        /// List the messages that fitted no event, each with the reason
        #[arg(long)]
        rejected: bool,
        #[command(flatten)]
        paging: Paging,
    },
    /// Show an event, the runs that it started, and why each other automation started none
    Show { event: String },
    /// Fire past events again, under today's definitions
    Replay {
        /// Their numbers or ids
        #[arg(required = true)]
        events: Vec<String>,
        /// Only tell what each automation would do, and with which parameters
        #[arg(long)]
        dry_run: bool,
    },
}

impl Events {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        match self {
            Self::List { name, chain, rejected, paging } => {
                let target = paging
                    .path(&["events"], &[("name", name), ("chain", chain), ("rejected", Some(rejected.to_string()))]);
                session::get(global, &target, |events| list(events, rejected)).await
            }
            Self::Show { event } => session::get(global, &path(&["events", &event], &[]), show).await,
            Self::Replay { events, dry_run: true } => dry_replay(global, &events).await,
            Self::Replay { events, .. } => {
                let work = async |session: &Session| {
                    // All are looked up first, so that a wrong number starts nothing.
                    for event in &events {
                        session.client.get(&path(&["events", event], &[])).await?;
                    }
                    let mut chains = Vec::new();
                    for event in &events {
                        chains.push(
                            session
                                .client
                                .post(&path(&["events", event, "replay"], &[]), &())
                                .await?
                                .parse::<Accepted>()?
                                .chain,
                        );
                    }
                    follow(&session.client, &chains, global.json).await
                };
                Session::open(global, Need::Runs(Some(setup::compile(&global.dir)?))).await?.drive(work).await
            }
        }
    }
}

fn word(choice: impl serde::Serialize) -> String {
    serde_json::to_value(choice)
        .ok()
        .and_then(|word| word.as_str().map(|word| word.replace('_', " ")))
        .unwrap_or_default()
}

fn list(events: Page<Event>, rejected: bool) {
    let row = |event: Event| {
        let runs: Vec<String> =
            event.matches.iter().filter_map(|matched| Some(matched.run?.number().to_string())).collect();
        let outcome = event.rejected.unwrap_or_else(|| Value::from(runs.join(", ")).brief());
        vec![
            event.number.to_string(),
            event.name,
            output::time(event.time),
            word(event.origin),
            Value::from(event.payload).brief(),
            outcome,
        ]
    };
    let header = ["EVENT", "NAME", "TIME", "FROM", "PAYLOAD", if rejected { "REASON" } else { "RUNS" }];
    output::page("event", events.total, &header, events.items.into_iter().map(row));
}

fn show(event: Event) {
    output::facts([
        ("event", format!("{} ({})", event.number, event.id)),
        ("name", event.name),
        ("time", output::time(event.time)),
        ("from", word(event.origin)),
        ("fired by run", or_blank(event.run.map(Id::number))),
        ("chain", or_blank(event.chain.map(Id::number))),
        ("payload", Value::from(event.payload).to_string()),
        ("rejected", or_blank(event.rejected)),
    ]);
    output::line("");
    if event.matches.is_empty() {
        return output::line("no automation was listening to it");
    }
    let row = |matched: Match| {
        vec![matched.automation, word(matched.outcome), or_blank(matched.run.map(Id::number)), or_blank(matched.reason)]
    };
    output::table(&["AUTOMATION", "OUTCOME", "RUN", "WHY"], event.matches.into_iter().map(row));
}

async fn dry_replay(global: &Global, events: &[String]) -> Result<Exit> {
    let mut all = Vec::new();
    for event in events {
        all.push(
            session::request(global, hyper::Method::POST, &path(&["events", event, "dry-replay"], &[]), Vec::new())
                .await?
                .parse::<DryReplay>()?,
        );
    }
    if global.json {
        output::json(&Page::from_iter(all));
        return Ok(Exit::Done);
    }
    let rows = all.iter().flat_map(|DryReplay { event, runs }| {
        let row = |matched: &Match| {
            let run = runs.iter().find(|run| Some(run.id) == matched.run && run.error.is_none());
            let started = run.map(|run| format!("{} with {}", run.workflow, Value::from(run.params.clone())));
            vec![matched.automation.clone(), word(matched.outcome), or_blank(started.or(matched.reason.clone()))]
        };
        let unheard =
            event.matches.is_empty().then(|| vec![String::new(), String::new(), "no automation listens to it".into()]);
        Vec::from_iter(
            event
                .matches
                .iter()
                .map(row)
                .chain(unheard)
                .map(|cells| [vec![event.number.to_string(), event.name.clone()], cells].concat()),
        )
    });
    output::table(&["EVENT", "NAME", "AUTOMATION", "WOULD BE", "DETAIL"], rows);
    Ok(Exit::Done)
}
