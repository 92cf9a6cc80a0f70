//! `eddy check`.

use anyhow::Result;
use eddy_spec::Project;
use eddy_spec::protocol::Executor;
use eddy_worker::Worker;

use crate::Exit;
use crate::output::{self, count};
use crate::setup::{self, Global};

#[derive(clap::Args)]
pub struct Check {
    /// Take warnings as errors
    #[arg(long)]
    strict: bool,
}

impl Check {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let review =
            Project::review(&setup::project_dir(&global.dir)?, &[], &|project| Worker::default().review(project));
        let warnings = review.problems.clone();
        let project = review.accept(self.strict)?;
        let counts = [
            (project.workflows.len(), "workflow"),
            (project.events.len(), "event"),
            (project.automations.len(), "automation"),
            (project.snapshots.len(), "snapshot"),
        ];
        if global.json {
            output::json(&serde_json::json!({ "status": "ok", "name": project.name, "problems": warnings }));
            return Ok(Exit::Done);
        }
        let mut verdict = "no problems".into();
        if !warnings.0.is_empty() {
            eprintln!("{}\n", output::printable_lines(&warnings.to_string()));
            verdict = count(warnings.0.len() as u64, "warning");
        }
        output::line(&format!(
            "{} has {verdict}: {}",
            project.name,
            counts.map(|(number, noun)| count(number as u64, noun)).join(", ")
        ));
        Ok(Exit::Done)
    }
}
