//! `eddy params`.

use anyhow::Result;
use eddy_server::views::{Changed, KeptParam, Page};
use hyper::Method;

use crate::Exit;
use crate::client::path;
use crate::setup::Global;
use crate::{output, session};

#[derive(clap::Subcommand)]
pub enum Params {
    /// List the kept parameters and their values
    List,
    /// Reset one of a workflow's kept parameters to its default, or all of them
    Reset { workflow: String, name: Option<String> },
}

impl Params {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        match self {
            Self::List => {
                let row = |param: KeptParam| {
                    vec![
                        param.workflow,
                        param.name,
                        param.value.brief(),
                        if param.is_default { "default" } else { "kept" }.into(),
                    ]
                };
                let print = |all: Page<KeptParam>| {
                    output::page(
                        "kept parameter",
                        all.total,
                        &["WORKFLOW", "NAME", "VALUE", "FROM"],
                        all.items.into_iter().map(row),
                    )
                };
                session::get(global, &path(&["params"], &[]), print).await
            }
            Self::Reset { workflow, name } => {
                let print =
                    |reset: Changed| output::line(&format!("reset {}", output::count(reset.count as u64, "parameter")));
                session::show(
                    global,
                    Method::DELETE,
                    &path(&["params", &workflow], &[("name", name)]),
                    Vec::new(),
                    print,
                )
                .await
            }
        }
    }
}
