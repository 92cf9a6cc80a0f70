//! `eddy connections`.

use anyhow::{Result, anyhow};

use crate::Exit;
use crate::output;
use crate::setup::{self, Global};

#[derive(clap::Subcommand)]
pub enum Connections {
    /// Send a mail to an account's own address, and explain any failure
    Test { name: String },
}

impl Connections {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let Self::Test { name } = self;
        let project = setup::compile(&global.dir)?;
        let address = match eddy_worker::test_connection(&project, &name) {
            Ok(address) => address,
            Err(error) if !project.connections.contains_key(&name) => return Err(anyhow!(error)),
            Err(error) => {
                match global.json {
                    true => {
                        output::json(&serde_json::json!({ "status": "failed", "connection": name, "error": error }))
                    }
                    false => output::error(&error),
                }
                return Ok(Exit::Failed);
            }
        };
        if global.json {
            output::json(&serde_json::json!({ "status": "ok", "connection": name, "sent_to": address }));
        } else {
            output::line(&format!("{name} works: a test mail went to {address}"));
        }
        Ok(Exit::Done)
    }
}
