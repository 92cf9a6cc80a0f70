//! `eddy tokens`.

use anyhow::Result;
use eddy_server::views::{Changed, Page, TokenView};
use hyper::Method;

use crate::Exit;
use crate::client::path;
use crate::setup::Global;
use crate::{output, session};

#[derive(clap::Subcommand)]
pub enum Tokens {
    /// List the tokens that this project's state holds
    List,
    /// Make a token, and print it once
    Create {
        name: String,
        #[arg(long, default_value = "viewer", value_parser = ["viewer", "operator", "admin", "worker"])]
        role: String,
        /// Make it good for this project's space alone, by its name
        #[arg(long)]
        space: Option<String>,
    },
    /// Revoke a token at once
    Revoke { name: String },
}

impl Tokens {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        match self {
            Self::List => {
                let row = |token: TokenView| {
                    vec![
                        token.name,
                        format!("{:?}", token.role).to_lowercase(),
                        token.space.unwrap_or("all".into()),
                        output::time(token.created_at),
                    ]
                };
                let print = |all: Page<TokenView>| {
                    output::page(
                        "token",
                        all.total,
                        &["NAME", "ROLE", "SPACE", "CREATED"],
                        all.items.into_iter().map(row),
                    )
                };
                session::get(global, &path(&["tokens"], &[]), print).await
            }
            Self::Create { name, role, space } => {
                let body = serde_json::to_vec(&serde_json::json!({ "name": name, "role": role, "space": space }))?;
                session::show(global, Method::POST, &path(&["tokens"], &[]), body, |made: TokenView| {
                    output::line(&output::or_blank(made.token))
                })
                .await
            }
            Self::Revoke { name } => {
                session::show(global, Method::DELETE, &path(&["tokens", &name], &[]), Vec::new(), |_: Changed| {
                    output::line(&format!("revoked {name}"))
                })
                .await
            }
        }
    }
}
