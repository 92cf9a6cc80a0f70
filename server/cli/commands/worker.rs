//! `eddy worker` and `eddy workers`.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use eddy_server::views::{Page, WorkerView};
use eddy_spec::remote::Profile;
use eddy_worker::remote::{Agent, Link, take_offers};
use tokio::task::spawn_blocking;

use crate::client::path;
use crate::setup::{self, Global};
use crate::{Exit, output, session};

#[derive(clap::Args)]
pub struct Worker {
    /// The server's address
    #[arg(long, value_name = "URL", env = "EDDY_SERVER")]
    server: String,
    /// The CA that signed the server's certificate
    #[arg(long, value_name = "FILE", env = "EDDY_SERVER_CA")]
    server_ca: Option<PathBuf>,
    /// What this worker has, for workflows with `labels`
    #[arg(long = "label", value_name = "LABEL", value_delimiter = ',', value_parser = setup::label)]
    labels: Vec<String>,
    /// How many runs may execute at once [default: four a core, at least 8]
    #[arg(long)]
    slots: Option<NonZeroUsize>,
    /// [default: the host's name and the process id]
    #[arg(long)]
    name: Option<String>,
    /// Where a space's folder is on this host [default: where it is on the server]
    #[arg(long = "project", value_name = "SPACE=DIR")]
    projects: Vec<String>,
    /// How many seconds runs under way get to end, on SIGTERM
    #[arg(long, default_value_t = 30, value_name = "SECONDS")]
    grace: u64,
}

#[derive(clap::Subcommand)]
pub enum Workers {
    /// List the workers that the server has heard from lately
    List,
}

impl Worker {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        let token = setup::token()
            .ok_or_else(|| anyhow!("EDDY_TOKEN is not set; make one with `eddy tokens create NAME --role worker`"))?;
        if !global.uses_nats() || global.nats.as_deref() == Some("local") {
            bail!("a worker takes runs from the server's NATS; give its address with --nats");
        }
        let link = Arc::new(Link::new(&self.server, token, self.server_ca.as_deref()).map_err(|error| anyhow!(error))?);
        let mut stopped = std::pin::pin!(setup::stop_signal()?);
        let spaces = tokio::select! {
            spaces = await_server(link.clone()) => spaces?,
            () = &mut stopped => return Ok(Exit::Done),
        };
        let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
        let name =
            self.name.clone().filter(|name| !name.is_empty()).unwrap_or(format!("{host}-{}", std::process::id()));
        let slots = self.slots.map_or_else(setup::default_workers, usize::from);
        let profile = Profile {
            id: format!("{name} {}", jiff::Timestamp::now()),
            name: name.clone(),
            labels: self.labels.clone(),
            slots,
        };
        let (dirs, (bus, _)) = (self.dirs(&spaces)?, global.bus(&global.dir).await?);
        let mut refusal = link.refusal.subscribe();
        let agent =
            spawn_blocking(move || Agent::start(link, profile, spaces, dirs)).await?.map_err(|error| anyhow!(error))?;
        let offers = bus.map(|bus| tokio::spawn(take_offers(agent.clone(), bus)));
        if global.json {
            output::json(&serde_json::json!({ "worker": name }))
        } else {
            output::line(&format!("worker {name} is ready"))
        }

        tokio::select! {
            () = stopped => {}
            Ok(reason) = refusal.wait_for(Option::is_some) => bail!(reason.clone().unwrap_or_default()),
        }
        tracing::info!("draining; a second signal stops at once");
        offers.inspect(|offers| offers.abort());
        tokio::select! {
            _ = spawn_blocking(move || agent.drain(Duration::from_secs(self.grace))) => {}
            () = setup::stop_signal()? => {}
        }
        Ok(Exit::Done)
    }

    fn dirs(&self, spaces: &[String]) -> Result<HashMap<String, PathBuf>> {
        let pair = |given: &String| match given.split_once('=') {
            Some((space, dir)) if spaces.iter().any(|known| known == space) => Ok((
                space.into(),
                std::fs::canonicalize(dir).map_err(|error| anyhow!("cannot open {dir}: {error}; check --project"))?,
            )),
            Some((space, _)) => bail!("there is no space `{space}`; {}", eddy_events::suggest(space, spaces)),
            None => bail!("`{given}` names no space; write --project SPACE=DIR"),
        };
        self.projects.iter().map(pair).collect()
    }
}

/// A worker may start before its server does.
async fn await_server(link: Arc<Link>) -> Result<Vec<String>> {
    for tries in 0.. {
        let link = link.clone();
        match spawn_blocking(move || link.spaces()).await? {
            Ok(spaces) => return Ok(spaces),
            Err(failure) if failure.is_refusal => bail!(failure.reason),
            Err(failure) if tries == 0 => tracing::warn!("{}; waiting for it", failure.reason),
            Err(_) => {}
        }
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
    bail!("the server never answered")
}

impl Workers {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        let row = |worker: WorkerView| {
            let state = if worker.is_draining { "draining" } else { "ready" };
            vec![
                worker.name,
                worker.labels.join(", "),
                format!("{} of {}", worker.running, worker.slots),
                state.into(),
                output::time(worker.seen_at),
            ]
        };
        let header = ["WORKER", "LABELS", "RUNNING", "STATE", "SEEN"];
        let print = |all: Page<WorkerView>| output::page("worker", all.total, &header, all.items.into_iter().map(row));
        session::get(global, &path(&["workers"], &[]), print).await
    }
}
