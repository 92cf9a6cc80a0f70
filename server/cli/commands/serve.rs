//! `eddy serve`.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use eddy_server::{Server, Space, SpaceOptions, Tls};
use eddy_spec::Project;
use eddy_worker::Worker;
use hyper::StatusCode;

use crate::Exit;
use crate::output;
use crate::setup::{self, Global};

/// A command that is just ending, or a server that is just being replaced, gets this long to let go.
const LOCK_PATIENCE: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
pub struct Serve {
    /// Projects to serve, each as a space [default: the one of -C]
    dirs: Vec<PathBuf>,
    #[arg(long, default_value = "127.0.0.1:7370", value_name = "ADDRESS", env = "EDDY_LISTEN")]
    listen: String,
    /// How many runs of each space may execute at once [default: four a core, at least 8]
    #[arg(long)]
    workers: Option<usize>,
    /// What the server's own threads have, for workflows with `labels`
    #[arg(long = "label", value_name = "LABEL", value_delimiter = ',', value_parser = setup::label)]
    labels: Vec<String>,
    /// How many seconds a silent remote worker keeps its runs
    #[arg(long, default_value_t = 10, value_name = "SECONDS", value_parser = clap::value_parser!(i64).range(1..=3600))]
    lease: i64,
    /// Serve HTTPS with this PEM certificate chain
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// Its PEM key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// How many seconds runs under way get to end, on SIGTERM
    #[arg(long, default_value_t = 30, value_name = "SECONDS")]
    grace: u64,
}

impl Serve {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        // Huge pages would round each of the allocator's small heaps up to 2 MB, for as long as it runs.
        #[cfg(target_os = "linux")]
        let _ = rustix::thread::disable_transparent_huge_pages(true);
        let dirs = if self.dirs.is_empty() {
            vec![global.dir.clone()]
        } else {
            self.dirs.iter().map(|dir| global.dir.join(dir)).collect()
        };
        let projects = dirs.iter().map(|dir| setup::compile(dir)).collect::<Result<Vec<_>>>()?;
        if let Some(twin) = projects
            .iter()
            .enumerate()
            .find(|(at, project)| projects[..*at].iter().any(|other| other.name == project.name))
        {
            bail!("two projects are called `{}`; give each its own `name`", twin.1.name);
        }
        let state = |project: &Project| match global.state_of(&project.dir, None)? {
            shared if global.state.is_some() && dirs.len() > 1 && eddy_snapshots::holds_state(&shared) => {
                bail!(
                    "{0} holds one space's state; move its contents to {0}/NAME, by that space's name",
                    shared.display()
                )
            }
            shared if global.state.is_some() && dirs.len() > 1 => Ok(shared.join(&project.name)),
            _ => global.state_of(&project.dir, Some(project)),
        };
        let tls = match self.tls_cert.as_ref().zip(self.tls_key.as_ref()) {
            Some((certificate, key)) => Some(Tls::load(certificate, key).await?),
            None => None,
        };
        let (stopped, mut spaces) = (setup::stop_signal()?, Vec::new());
        for project in &projects {
            spaces.push(self.open(project, &state(project)?, global).await?);
        }
        let listener = std::net::TcpListener::bind(&self.listen).map_err(|error| {
            anyhow!("cannot listen on {}: {error}; give another address with --listen", self.listen)
        })?;
        let (bus, _nats) = global.bus(&state(&projects[0])?).await?;
        let server = Server::start(spaces, bus, true)?;

        let admin_token = setup::token();
        let scheme = if tls.is_some() { "https" } else { "http" };
        let address = server.listen(listener, tls, admin_token.as_deref())?;
        server.await_streams().await;
        let first_token = if admin_token.is_none() { server.first_token().await? } else { None };
        let (url, names) =
            (format!("{scheme}://{address}"), Vec::from_iter(projects.iter().map(|project| project.name.as_str())));
        let link = server.first_link().map(|secret| format!("{url}/#link={secret}"));
        if global.json {
            output::json(&serde_json::json!({ "url": url, "spaces": names, "token": first_token, "link": link }));
        } else {
            output::line(&format!("serving {} on {url}", names.join(", ")));
            first_token.inspect(|token| output::line(&format!("admin token, shown only this once: {token}")));
            link.inspect(|link| output::line(&format!("console, with a link that signs in once: {link}")));
        }
        if scheme == "http" && !address.ip().is_loopback() {
            tracing::warn!(
                "tokens cross the network unencrypted; add --tls-cert and --tls-key, or put a TLS proxy in front"
            );
        }

        stopped.await;
        tracing::info!("stopping; a second signal stops at once, with nothing lost");
        tokio::select! {
            () = server.stop(Duration::from_secs(self.grace)) => {}
            () = setup::stop_signal()? => {}
        }
        Ok(Exit::Done)
    }

    async fn open(&self, project: &Arc<Project>, state: &std::path::Path, global: &Global) -> Result<Arc<Space>> {
        let started = tokio::time::Instant::now();
        loop {
            let options = SpaceOptions {
                workers: self.workers.unwrap_or_else(setup::default_workers),
                publishes: global.uses_nats(),
                labels: Some(self.labels.clone()),
                lease: jiff::SignedDuration::from_secs(self.lease),
            };
            match Space::open(&project.dir, state, Some(project.clone()), Arc::new(Worker::default()), options) {
                Err(refusal) if refusal.status == StatusCode::LOCKED && started.elapsed() < LOCK_PATIENCE => {
                    tokio::time::sleep(LOCK_PATIENCE / 100).await
                }
                Err(refusal) if refusal.status == StatusCode::LOCKED => {
                    bail!("{refusal}; stop it first, or give another --state")
                }
                opened => return Ok(opened?),
            }
        }
    }
}
