//! The global options, and the project, state and NATS connection that they name.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use eddy_nats::{Bus, LocalServer, Settings};
use eddy_snapshots::holds_state;
use eddy_spec::protocol::Executor;
use eddy_spec::{PROJECT_FILE, Project};
use eddy_worker::Worker;
use indexmap::IndexMap;

#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// The project's folder
    #[arg(short = 'C', global = true, value_name = "DIR", default_value = ".")]
    pub dir: PathBuf,
    /// Where the state is kept [default: .eddy in the project]
    #[arg(long, global = true, value_name = "DIR", env = "EDDY_STATE")]
    pub state: Option<PathBuf>,
    /// Print results, and logs, as JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Publish and take events through NATS; `local` starts a private server
    #[arg(long, global = true, value_name = "URL", env = "EDDY_NATS", hide_env_values = true)]
    pub nats: Option<String>,
    /// How many replicas the streams that eddy makes have [default: 3 on a cluster]
    #[arg(long, global = true, value_name = "N", env = "EDDY_NATS_REPLICAS", hide_short_help = true)]
    nats_replicas: Option<usize>,
    /// A NATS .creds file
    #[arg(long, global = true, value_name = "FILE", env = "EDDY_NATS_CREDS", hide_short_help = true)]
    nats_creds: Option<PathBuf>,
    /// The CA that signed the NATS server's certificate; it makes TLS required
    #[arg(long, global = true, value_name = "FILE", env = "EDDY_NATS_CA", hide_short_help = true)]
    nats_ca: Option<PathBuf>,
    /// A client certificate for NATS
    #[arg(
        long,
        global = true,
        value_name = "FILE",
        env = "EDDY_NATS_CERT",
        requires = "nats_key",
        hide_short_help = true
    )]
    nats_cert: Option<PathBuf>,
    /// Its key
    #[arg(
        long,
        global = true,
        value_name = "FILE",
        env = "EDDY_NATS_KEY",
        requires = "nats_cert",
        hide_short_help = true
    )]
    nats_key: Option<PathBuf>,
}

pub fn project_dir(dir: &Path) -> Result<PathBuf> {
    if !dir.join(PROJECT_FILE).is_file() {
        let place = std::path::absolute(dir).unwrap_or(dir.into());
        bail!("there is no {PROJECT_FILE} in {}; go to a project's folder, or name one with -C", place.display());
    }
    dir.canonicalize().with_context(|| format!("cannot open {}", dir.display()))
}

pub fn compile(dir: &Path) -> Result<Arc<Project>> {
    Ok(Arc::new(Project::load(&project_dir(dir)?, &|project| Worker::default().check(project))?))
}

/// The definition of this name, or an error that suggests another.
pub fn look_up<'a, T>(kind: &str, name: &str, known: &'a IndexMap<String, T>) -> Result<&'a T> {
    known
        .get(name)
        .with_context(|| format!("there is no {kind} `{name}`; {}", eddy_events::suggest(name, known.keys())))
}

/// `EDDY_TOKEN`, unless it is blank.
pub fn token() -> Option<String> {
    std::env::var("EDDY_TOKEN").ok().map(|token| token.trim().to_owned()).filter(|token| !token.is_empty())
}

pub fn default_workers() -> usize {
    (4 * std::thread::available_parallelism().map_or(1, usize::from)).max(8)
}

impl Global {
    /// A `--state` that a server of several spaces has used holds a folder for each.
    pub fn state_of(&self, dir: &Path, project: Option<&Project>) -> Result<PathBuf> {
        let state = std::path::absolute(self.state.clone().unwrap_or_else(|| dir.join(".eddy")))?;
        let own =
            project.map(|project| state.join(&project.name)).filter(|own| !holds_state(&state) && holds_state(own));
        Ok(own.unwrap_or(state))
    }

    pub fn uses_nats(&self) -> bool {
        self.nats.as_ref().is_some_and(|url| !url.is_empty())
    }

    /// A local server lives in `state`, and stops when it is dropped.
    pub async fn bus(&self, state: &Path) -> Result<(Option<Bus>, Option<LocalServer>)> {
        let Some(url) = self.nats.as_ref().filter(|_| self.uses_nats()) else { return Ok((None, None)) };
        let local = (url == "local").then(|| LocalServer::start(&state.join("nats"))).transpose()?;
        let settings = match &local {
            Some(local) => Settings { url: local.url.clone(), ..Settings::default() },
            None => Settings {
                url: url.clone(),
                credentials: self.nats_creds.clone(),
                ca: self.nats_ca.clone(),
                replicas: self.nats_replicas,
                identity: self.nats_cert.clone().zip(self.nats_key.clone()),
            },
        };
        Ok((Some(Bus::connect(&settings).await?), local))
    }
}

/// Ctrl-C or SIGTERM. Listening starts with the call, not with the first poll.
pub fn stop_signal() -> Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

pub fn label(text: &str) -> Result<String, &'static str> {
    if eddy_spec::is_name(text) { Ok(text.into()) } else { Err("use up to 100 ASCII letters, digits, `_` and `-`") }
}
