//! One file a command.

mod audit;
mod backup;
mod chains;
mod check;
mod connections;
mod events;
mod graph;
mod init;
mod pack;
mod params;
mod run;
mod runs;
mod schedules;
mod serve;
mod snapshots;
mod test;
mod tokens;
mod unpack;
mod users;
mod worker;

use anyhow::Result;
use eddy_server::views::Chains;

use crate::Exit;
use crate::follow::follow;
use crate::output;
use crate::session::{Need, Session};
use crate::setup::Global;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a new project that runs at once
    Init(init::Init),
    /// Run a workflow, and follow its chain to the end
    Run(run::Run),
    /// Fire an event, and follow its chain to the end
    Fire(run::Fire),
    /// Finish whatever an interrupted process left
    Resume,
    /// Check the project, and report every problem
    Check(check::Check),
    /// Run the cases under `tests:`, with no real state or service
    Test(test::Test),
    /// Draw the project, or a workflow
    Graph(graph::Draw),
    /// Serve the console and the API, and keep schedules, watches and patterns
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
    /// List, add, change and remove the console's users
    #[command(subcommand)]
    Users(users::Users),
    /// List who started, cancelled or changed what
    Audit(Paging),
    /// Write the whole state to one file, also while a server runs
    Backup(backup::File),
    /// Make a new state from a backup
    Restore(backup::File),
    /// Write the project to one archive, without secrets or state
    Pack(pack::Pack),
    /// Make a project from an archive
    Unpack(unpack::Unpack),
    /// Print the JSON Schema of eddy.yaml
    Schema,
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
}

impl Command {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        match self {
            Self::Run(command) => command.run(global).await,
            Self::Fire(command) => command.run(global).await,
            Self::Resume => carry_on(global, Need::Runs(None), &["resume"], &()).await,
            Self::Init(command) => command.run(global),
            Self::Check(command) => command.run(global),
            Self::Test(command) => tokio::task::block_in_place(|| command.run(global)),
            Self::Graph(command) => command.run(global),
            Self::Pack(command) => command.run(global),
            Self::Unpack(command) => command.run(global),
            Self::Users(command) => command.run(global).await,
            Self::Schema => {
                output::line(&format!("{:#}", eddy_spec::schema()));
                Ok(Exit::Done)
            }
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(
                    shell,
                    &mut <crate::Arguments as clap::CommandFactory>::command(),
                    "eddy",
                    &mut script,
                );
                output::bytes(&script);
                Ok(Exit::Done)
            }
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
