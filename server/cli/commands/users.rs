//! `eddy users`.

use std::io::IsTerminal;

use anyhow::{Result, bail};
use eddy_server::views::{Changed, Page, UserView};
use hyper::Method;
use rustix::termios::{LocalModes, OptionalActions, tcgetattr, tcsetattr};

use crate::client::path;
use crate::setup::Global;
use crate::{Exit, output, session};

#[derive(clap::Subcommand)]
pub enum Users {
    /// List who can sign in to the console
    List,
    /// Add a user; the password is asked for, or read from standard input
    Add {
        name: String,
        #[arg(long, default_value = "viewer", value_parser = ["viewer", "operator", "admin"])]
        role: String,
    },
    /// Change a user's password, which signs them out
    Password { name: String },
    /// Change a user's role
    Role {
        name: String,
        #[arg(value_parser = ["viewer", "operator", "admin"])]
        role: String,
    },
    /// Remove a user, and sign them out
    Remove { name: String },
}

fn read_password() -> Result<String> {
    let input = std::io::stdin();
    let line = |prompt: &str| {
        let mut line = String::new();
        eprint!("{prompt}");
        input.read_line(&mut line).map(|_| line.trim_end_matches(['\r', '\n']).to_owned())
    };
    if !input.is_terminal() {
        return Ok(line("")?);
    }
    let usual = tcgetattr(&input)?;
    let mut quiet = usual.clone();
    quiet.local_modes = (quiet.local_modes - LocalModes::ECHO) | LocalModes::ECHONL;
    tcsetattr(&input, OptionalActions::Now, &quiet)?;
    let (first, second) = (line("password: "), line("again: "));
    tcsetattr(&input, OptionalActions::Now, &usual)?;
    match first? {
        first if first == second? => Ok(first),
        _ => bail!("the two differ; try again"),
    }
}

fn role(user: &UserView) -> String {
    format!("{:?}", user.role).to_lowercase()
}

impl Users {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        let (name, body) = match self {
            Self::List => {
                let row = |user: UserView| vec![user.name.clone(), role(&user), output::time(user.created_at)];
                let print = |all: Page<UserView>| {
                    output::page("user", all.total, &["NAME", "ROLE", "CREATED"], all.items.into_iter().map(row))
                };
                return session::get(global, &path(&["users"], &[]), print).await;
            }
            Self::Remove { name } => {
                let print = |_: Changed| output::line(&format!("removed {name}"));
                return session::show(global, Method::DELETE, &path(&["users", &name], &[]), Vec::new(), print).await;
            }
            Self::Add { name, role } => {
                (name, serde_json::json!({ "role": role, "password": read_password()?, "is_new": true }))
            }
            Self::Password { name } => (name, serde_json::json!({ "password": read_password()?, "is_new": false })),
            Self::Role { name, role } => (name, serde_json::json!({ "role": role, "is_new": false })),
        };
        let print = |user: UserView| output::line(&format!("{} can sign in as {}", user.name, role(&user)));
        session::show(global, Method::PUT, &path(&["users", &name], &[]), body.to_string().into(), print).await
    }
}
