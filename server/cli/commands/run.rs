//! `eddy run` and `eddy fire`.

use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use eddy_events::{Coercion, Extras, Fields, Record, Value, check_record};
use eddy_server::views::{Accepted, Page};
use eddy_spec::Project;
use eddy_spec::records::Chain;
use jiff::civil::Date;

use crate::Exit;
use crate::client::path;
use crate::dry_run;
use crate::follow::follow;
use crate::output;
use crate::session::{Need, Session};
use crate::setup::{self, Global};

#[derive(clap::Args)]
pub struct Run {
    workflow: String,
    /// A parameter; `null` is null where its type allows that
    #[arg(short = 'p', long = "param", value_name = "NAME=VALUE")]
    params: Vec<String>,
    /// The run's `run.date` [default: today]
    #[arg(long, value_name = "YYYY-MM-DD")]
    date: Option<Date>,
    /// Commit nothing and change nothing outside; exports and mails go to a folder
    #[arg(long)]
    dry_run: bool,
}

#[derive(clap::Args)]
pub struct Fire {
    event: String,
    /// A field of the payload
    #[arg(short = 'p', long = "param", value_name = "NAME=VALUE")]
    fields: Vec<String>,
    /// Commit nothing and change nothing outside; exports and mails go to a folder
    #[arg(long)]
    dry_run: bool,
}

impl Run {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        let (project, name) = (setup::compile(&global.dir)?, &self.workflow);
        let workflow = setup::look_up("workflow", name, &project.workflows)?;
        let params = record(&self.params, &workflow.params, Extras::Refuse)
            .map_err(|error| anyhow!("workflow `{name}`: {error}"))?;
        let target = path(
            &["workflows", name, if self.dry_run { "dry-run" } else { "runs" }],
            &[("date", self.date.map(|date| date.to_string()))],
        );
        if self.dry_run {
            dry_run::run(global, &target, serde_json::to_vec(&params)?).await
        } else {
            start(global, project, &target, &params).await
        }
    }
}

impl Fire {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        let (project, name) = (setup::compile(&global.dir)?, &self.event);
        let event = setup::look_up("event", name, &project.events)?;
        if let Some(source) = event.only_source().filter(|_| !self.dry_run) {
            bail!("event `{name}` comes from {source} only; run its workflow by hand, or replay a past event");
        }
        let payload =
            record(&self.fields, &event.fields, Extras::Keep).map_err(|error| anyhow!("event `{name}`: {error}"))?;
        if self.dry_run {
            return dry_run::run(global, &path(&["events", name, "dry-run"], &[]), serde_json::to_vec(&payload)?).await;
        }
        start(global, project, &path(&["events", name], &[]), &payload).await
    }
}

/// Checked here as well as at the door, so that a wrong call does not even make a state folder.
fn record(pairs: &[String], fields: &Fields, extras: Extras) -> Result<Record> {
    let mut record = Record::new();
    for pair in pairs {
        let Some((name, text)) = pair.split_once('=') else { bail!("`{pair}` has no value; write -p {pair}=VALUE") };
        let value = fields.get(name).map_or(Ok(Value::from(text)), |field| field.declared.parse_value(text));
        if record.insert(name.into(), value.map_err(|problem| anyhow!("`{name}` {problem}"))?).is_some() {
            bail!("`{name}` is given twice; keep one");
        }
    }
    Ok(check_record(fields, record, Coercion::Lenient, extras)?)
}

async fn start(global: &Global, project: Arc<Project>, target: &str, body: &Record) -> Result<Exit> {
    let work = async |session: &Session| {
        let client = &session.client;
        if session.holds_the_state() {
            let left: Page<Chain> = client
                .get(&path(&["chains"], &[("status", Some("running".into())), ("limit", Some("0".into()))]))
                .await?
                .parse()?;
            if left.total > 0 {
                output::note(&format!(
                    "an earlier process left {} unfinished; `eddy resume` carries on",
                    output::count(left.total as u64, "chain")
                ));
            }
        }
        follow(client, &[client.post(target, body).await?.parse::<Accepted>()?.chain], global.json).await
    };
    Session::open(global, Need::Runs(Some(project))).await?.drive(work).await
}
