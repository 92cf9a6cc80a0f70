//! `eddy chains`.

use anyhow::Result;
use eddy_server::views::{ChainReport, Page};
use eddy_spec::records::Chain;
use hyper::Method;

use super::{Paging, carry_on};
use crate::Exit;
use crate::client::path;
use crate::session::{self, Need};
use crate::setup::{self, Global};
use crate::{follow, output};

#[derive(clap::Subcommand)]
pub enum Chains {
    /// List chains
    List {
        /// running, parked, succeeded, failed or cancelled
        #[arg(long)]
        status: Option<String>,
        /// The workflow or event that it began with
        #[arg(long)]
        name: Option<String>,
        #[command(flatten)]
        paging: Paging,
    },
    /// Sum up a chain, by its number or id
    Show { chain: String },
    /// Cancel a chain's unfinished runs, or give up on a failed chain
    Cancel { chain: String },
    /// Let a parked chain go on, with its limits renewed
    Resume { chain: String },
}

impl Chains {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        match self {
            Self::List { status, name, paging } => {
                session::get(global, &paging.path(&["chains"], &[("status", status), ("name", name)]), list).await
            }
            Self::Show { chain } => {
                let print =
                    |report: ChainReport| [follow::summary, follow::problems].iter().for_each(|print| print(&report));
                session::get(global, &path(&["chains", &chain], &[]), print).await
            }
            Self::Cancel { chain } => {
                session::show(global, Method::POST, &path(&["chains", &chain, "cancel"], &[]), Vec::new(), |report| {
                    follow::summary(&report)
                })
                .await
            }
            // With today's files if they are sound, in which a draft may have been published.
            Self::Resume { chain } => {
                carry_on(global, Need::Runs(setup::compile(&global.dir).ok()), &["chains", &chain, "resume"], &()).await
            }
        }
    }
}

fn list(chains: Page<Chain>) {
    let row = |chain: Chain| {
        let (started, took) = (output::time(chain.created_at), output::span(Some(chain.created_at), chain.finished_at));
        vec![
            chain.number.to_string(),
            chain.name,
            chain.status.to_string(),
            started,
            took,
            output::number(chain.runs.succeeded),
            output::number(chain.runs.failed),
        ]
    };
    output::page(
        "chain",
        chains.total,
        &["CHAIN", "BEGAN WITH", "STATUS", "STARTED", "TOOK", "SUCCEEDED", "FAILED"],
        chains.items.into_iter().map(row),
    );
}
