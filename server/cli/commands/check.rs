//! `eddy check`.

use anyhow::Result;

use crate::Exit;
use crate::output::{self, count};
use crate::setup::{self, Global};

pub fn run(global: &Global) -> Result<Exit> {
    let project = setup::compile(&global.dir)?;
    let counts = [
        (project.workflows.len(), "workflow"),
        (project.events.len(), "event"),
        (project.automations.len(), "automation"),
        (project.snapshots.len(), "snapshot"),
    ];
    if global.json {
        output::json(&serde_json::json!({ "status": "ok", "name": project.name, "problems": [] }));
    } else {
        output::line(&format!(
            "{} has no problems: {}",
            project.name,
            counts.map(|(number, noun)| count(number as u64, noun)).join(", ")
        ));
    }
    Ok(Exit::Done)
}
