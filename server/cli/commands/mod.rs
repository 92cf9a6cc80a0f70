//! One file a command.

mod audit;
mod backup;
mod chains;
mod check;
mod connections;
mod events;
mod params;
mod run;
mod runs;
mod schedules;
mod serve;
mod snapshots;
mod tokens;
mod worker;

use anyhow::Result;
use eddy_server::views::Chains;

use crate::Exit;
use crate::follow::follow;
use crate::session::{Need, Session};
use crate::setup::Global;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run a workflow, and follow its chain to the end
    Run(run::Run),
    /// Fire an event, and follow its chain to the end
    Fire(run::Fire),
    /// Finish whatever an interrupted process left
    Resume,
    /// Check the project, and report every problem
    Check,
    /// Serve the API, and keep schedules, watches and patterns
    Serve(serve::Serve),
    /// Take runs from a server's work queue
    Worker(worker::Worker),
    /// List workers
    #[command(subcommand)]
    Workers(worker::Workers),
    /// List, show, cancel and retry runs
    #[command(subcommand)]
    Runs(runs::Runs),
    /// List, show, cancel and resume chains
    #[command(subcommand)]
    Chains(chains::Chains),
    /// List, show and replay events
    #[command(subcommand)]
    Events(events::Events),
    /// List, show, import and delete snapshots
    #[command(subcommand)]
    Snapshots(snapshots::Snapshots),
    /// List and reset kept parameters
    #[command(subcommand)]
    Params(params::Params),
    /// List schedules, and backfill past slots
    #[command(subcommand)]
    Schedules(schedules::Schedules),
    /// Test an account
    #[command(subcommand)]
    Connections(connections::Connections),
    /// List, create and revoke API tokens
    #[command(subcommand)]
    Tokens(tokens::Tokens),
    /// List who started, cancelled or changed what
    Audit(Paging),
    /// Write the whole state to one file, also while a server runs
    Backup(backup::File),
    /// Make a new state from a backup
    Restore(backup::File),
}

impl Command {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        match self {
            Self::Run(command) => command.run(global).await,
            Self::Fire(command) => command.run(global).await,
            Self::Resume => carry_on(global, Need::Runs(None), &["resume"], &()).await,
            Self::Check => check::run(global),
            Self::Serve(command) => command.run(global).await,
            Self::Worker(command) => command.run(global).await,
            Self::Workers(command) => command.run(global).await,
            Self::Runs(command) => command.run(global).await,
            Self::Chains(command) => command.run(global).await,
            Self::Events(command) => command.run(global).await,
            Self::Snapshots(command) => command.run(global).await,
            Self::Params(command) => command.run(global).await,
            Self::Schedules(command) => command.run(global).await,
            Self::Connections(command) => command.run(global),
            Self::Tokens(command) => command.run(global).await,
            Self::Audit(paging) => audit::run(global, &paging).await,
            Self::Backup(file) => file.back_up(global).await,
            Self::Restore(file) => file.restore(global),
        }
    }
}

#[derive(clap::Args)]
pub struct Paging {
    /// How many to show
    #[arg(long, default_value_t = 50)]
    limit: usize,
    /// How many to skip
    #[arg(long, default_value_t = 0)]
    offset: usize,
}

impl Paging {
    fn path(&self, parts: &[&str], filters: &[(&str, Option<String>)]) -> String {
        crate::client::path(
            parts,
            &[filters, &[("limit", Some(self.limit.to_string())), ("offset", Some(self.offset.to_string()))]].concat(),
        )
    }
}

/// Makes a request that sets chains going, and follows them.
async fn carry_on(global: &Global, need: Need, parts: &[&str], body: &impl serde::Serialize) -> Result<Exit> {
    let work = async |session: &Session| {
        let started: Chains = session.client.post(&crate::client::path(parts, &[]), body).await?.parse()?;
        follow(&session.client, &started.chains, global.json).await
    };
    Session::open(global, need).await?.drive(work).await
}
