//! Shows what a dry run would have done.

use anyhow::Result;
use eddy_server::views::DryRun;
use eddy_spec::records::Status;
use hyper::Method;

use crate::setup::Global;
use crate::{Exit, follow, output, session};

pub async fn run(global: &Global, target: &str, body: Vec<u8>) -> Result<Exit> {
    let reply = session::request(global, Method::POST, target, body).await?;
    let dry: DryRun = reply.parse()?;
    let exit = if dry.report.status == Status::Succeeded { Exit::Done } else { Exit::Failed };
    if global.json {
        let mut all = serde_json::to_value(&dry.report)?;
        all["dry_run"] = serde_json::json!({ "folder": dry.folder, "files": dry.files, "mails": dry.mails.len(), "skipped": dry.skipped });
        output::json(&all);
        return Ok(exit);
    }
    output::untimed_steps(&dry.steps);
    follow::workflows(&dry.report);
    output::line(&follow::headline(&dry.report));
    dry.report
        .failures
        .iter()
        .for_each(|failure| output::error(&format!("`{}` failed: {}", failure.workflow, failure.error)));
    dry.report.parked.iter().for_each(|reason| output::error(&format!("the chain would be parked: {reason}")));
    if !dry.skipped.is_empty() {
        output::line(&format!("not done: {}", dry.skipped.join(", ")));
    }
    let made = format!(
        "{} and {}",
        output::count(dry.files.len() as u64, "file"),
        output::count(dry.mails.len() as u64, "mail")
    );
    let place = dry.folder.map(|folder| format!("; {made} are in {}", folder.display())).unwrap_or_default();
    output::line(&format!("dry run: nothing was committed or sent{place}"));
    Ok(exit)
}
