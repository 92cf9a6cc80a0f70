//! `eddy connections`.

use anyhow::{Result, anyhow};

use crate::Exit;
use crate::output;
use crate::setup::{self, Global};

#[derive(clap::Subcommand)]
pub enum Connections {
    /// Try an account out, and explain any failure; a mail account mails its own address
    Test { name: String },
}

impl Connections {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let Self::Test { name } = self;
        let project = setup::compile(&global.dir)?;
        let message = match tokio::task::block_in_place(|| eddy_worker::test_connection(&project, &name)) {
            Ok(message) => message,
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
            output::json(&serde_json::json!({ "status": "ok", "connection": name, "message": message }));
        } else {
            output::line(&format!("{name} works: {message}"));
        }
        Ok(Exit::Done)
    }
}
