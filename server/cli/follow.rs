//! Follows chains to their end, with a progress bar, and sums them up.

use anyhow::Result;
use eddy_events::Id;
use eddy_server::views::ChainReport;
use eddy_spec::records::{Counts, Run, Status};
use indicatif::{ProgressBar, ProgressStyle};

use crate::Exit;
use crate::client::{Client, path};
use crate::output::{self, count};

/// Work that ends sooner shows no bar.
const FIRST_WAIT_MS: u32 = 400;
const WAIT_MS: u32 = 120;
const MOST_REPORTS: usize = 10;

pub async fn follow(client: &Client, chains: &[Id], as_json: bool) -> Result<Exit> {
    let mut reports = Vec::new();
    for chain in chains {
        reports.push(await_end(client, *chain).await?);
    }
    // The one that most needs a look comes first.
    reports.sort_by_key(|report| {
        [Status::Failed, Status::Parked, Status::Cancelled]
            .iter()
            .position(|status| *status == report.status)
            .unwrap_or(3)
    });
    let status = reports.first().map_or(Status::Succeeded, |worst| worst.status);
    let total = |of: fn(&Counts) -> u64| reports.iter().map(|report| of(&report.runs)).sum::<u64>();
    let (succeeded, failed) = (total(|runs| runs.succeeded), total(|runs| runs.failed));
    match (&reports[..], as_json) {
        ([only], true) => output::json(only),
        (_, true) => {
            let (chain, run) = (reports.first().map(|worst| worst.chain), reports.first().and_then(|worst| worst.run));
            output::json(
                &serde_json::json!({ "status": status, "chain": chain, "run": run, "runs": { "succeeded": succeeded, "failed": failed }, "chains": chains }),
            );
        }
        ([], false) => output::line("nothing was left to do"),
        ([only], false) => {
            if let (Some(run), 1) =
                (only.run, only.workflows.values().map(|runs| runs.succeeded + runs.failed).sum::<u64>())
            {
                output::steps(&client.get(&path(&["runs", &run.to_string()], &[])).await?.parse::<Run>()?.steps);
            }
            summary(only);
        }
        (all, false) => {
            all.iter().take(MOST_REPORTS).for_each(summary);
            output::line(&format!(
                "{}: {} succeeded, {failed} failed",
                count(all.len() as u64, "chain"),
                count(succeeded, "run")
            ));
        }
    }
    reports.iter().take(MOST_REPORTS).for_each(problems);
    Ok(if status == Status::Succeeded { Exit::Done } else { Exit::Failed })
}

async fn await_end(client: &Client, chain: Id) -> Result<ChainReport> {
    let mut bar: Option<ProgressBar> = None;
    loop {
        let wait = if bar.is_some() { WAIT_MS } else { FIRST_WAIT_MS };
        let report: ChainReport = client
            .get(&path(&["chains", &chain.to_string()], &[("wait_ms", Some(wait.to_string()))]))
            .await?
            .parse()?;
        if report.status != Status::Running {
            bar.inspect(ProgressBar::finish_and_clear);
            return Ok(report);
        }
        let bar = bar.get_or_insert_with(ProgressBar::new_spinner);
        let template = match &report.progress {
            Some(progress) => {
                bar.set_length(progress.total);
                bar.set_position(progress.done);
                bar.set_message(progress.step.clone());
                "{msg} {bar:30.cyan/dim} {human_pos}/{human_len}, {eta} left"
            }
            None => {
                let Counts { succeeded, failed, active, .. } = report.runs;
                bar.set_message(format!(
                    "{}: {} succeeded, {failed} failed, {active} under way",
                    report.name,
                    count(succeeded, "run")
                ));
                "{spinner:.cyan} {msg} ({elapsed})"
            }
        };
        bar.set_style(ProgressStyle::with_template(template)?.progress_chars("━╸─"));
        bar.tick();
    }
}

fn all_runs(runs: &Counts) -> u64 {
    runs.succeeded + runs.failed + runs.cancelled + runs.skipped + runs.parked + runs.active
}

/// A table of each workflow's runs, unless the headline says it all.
pub fn workflows(report: &ChainReport) {
    if all_runs(&report.runs) > 1 || report.runs.skipped > 0 {
        let rows = report.workflows.iter().map(|(workflow, runs)| {
            let counts = [
                (runs.succeeded, "succeeded"),
                (runs.failed, "failed"),
                (runs.active, "under way"),
                (runs.parked, "parked"),
                (runs.cancelled, "cancelled"),
                (runs.skipped, "skipped"),
            ];
            let counts: Vec<String> = counts
                .iter()
                .filter(|(number, _)| *number > 0)
                .map(|(number, word)| format!("{} {word}", output::number(*number)))
                .collect();
            vec![workflow.clone(), counts.join(", ")]
        });
        output::table(&["WORKFLOW", "RUNS"], rows);
    }
}

pub fn headline(report: &ChainReport) -> String {
    let (runs, events) = (count(all_runs(&report.runs), "run"), count(report.events, "event"));
    format!("chain {} ({}) {}: {runs}, {events}", report.number, report.name, report.status)
}

pub fn summary(report: &ChainReport) {
    workflows(report);
    output::line(&format!("{}, {}", headline(report), output::duration(report.seconds)));
    if all_runs(&report.runs) == 0 {
        output::note(&format!(
            "no run started; `eddy events list --chain {}` and `eddy events show` say why",
            report.number
        ));
    }
}

pub fn problems(report: &ChainReport) {
    for failure in &report.failures {
        output::error(&format!("run {} of `{}` failed: {}", failure.run.number(), failure.workflow, failure.error));
    }
    match report.failures.first().map(|first| first.run.number()) {
        Some(run) if report.runs.failed == 1 => output::note(&format!(
            "`eddy runs show {run}` has the details, and `eddy runs retry {run}` carries on from the failure, with \
             the same data and definitions"
        )),
        Some(_) => output::note(&format!(
            "`eddy runs list --chain {0} --status failed` lists all {1}, and `eddy runs retry --chain {0}` retries \
             them",
            report.number, report.runs.failed
        )),
        None => {}
    }
    if let Some(reason) = report.parked.as_ref().filter(|_| report.status == Status::Parked) {
        let cycle = if report.cycle.is_empty() {
            String::new()
        } else {
            format!(", going round {}", report.cycle.join(" → "))
        };
        output::error(&format!(
            "chain {0} is parked: {reason}{cycle}; `eddy chains resume {0}` lets it go on, and `eddy chains cancel \
             {0}` ends it",
            report.number
        ));
    }
}
