//! `eddy test`.

mod expect;
mod play;
mod tables;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use serde::Serialize;

use crate::setup::{self, Global};
use crate::{Exit, output};

#[derive(clap::Args)]
pub struct Test {
    /// The cases to run [default: all]
    names: Vec<String>,
    /// Also write the results here, as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

#[derive(Serialize)]
struct Outcome<'a> {
    name: &'a str,
    status: &'static str,
    seconds: f64,
    differences: Vec<String>,
}

impl Test {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let project = setup::compile(&global.dir)?;
        if project.tests.is_empty() {
            bail!("the project has no tests; add cases under `tests:`");
        } else if let Some(name) = self.names.iter().find(|name| !project.tests.contains_key(*name)) {
            bail!("there is no test `{name}`; {}", eddy_events::suggest(name, project.tests.keys()));
        }
        let mut outcomes = Vec::new();
        for (name, case) in project.tests.iter().filter(|case| self.names.is_empty() || self.names.contains(case.0)) {
            let started = Instant::now();
            let differences = play::play(&project, case).and_then(|played| played.differences(&case.expect));
            let differences = differences.unwrap_or_else(|error| vec![format!("{error:#}")]);
            let outcome = Outcome {
                name,
                status: if differences.is_empty() { "passed" } else { "failed" },
                seconds: started.elapsed().as_secs_f64(),
                differences,
            };
            if !global.json {
                output::line(&format!(
                    "{}  {name} ({})",
                    if outcome.differences.is_empty() { "ok    " } else { "FAILED" },
                    output::duration(outcome.seconds)
                ));
                outcome.differences.iter().for_each(|text| {
                    output::line(&format!("    {}", output::printable_lines(text).replace('\n', "\n    ")))
                });
            }
            outcomes.push(outcome);
        }
        let failed = outcomes.iter().filter(|outcome| !outcome.differences.is_empty()).count();
        let (passed, status) = (outcomes.len() - failed, if failed == 0 { "passed" } else { "failed" });
        if let Some(file) = &self.junit {
            let written = std::fs::write(file, junit(&project.name, &outcomes).to_string()?);
            written.map_err(|error| anyhow!("cannot write {}: {error}; check the folder", file.display()))?;
        }
        if global.json {
            output::json(
                &serde_json::json!({ "status": status, "passed": passed, "failed": failed, "cases": outcomes }),
            );
        } else {
            output::line(&format!("{passed} passed, {failed} failed"));
        }
        Ok(if failed == 0 { Exit::Done } else { Exit::Failed })
    }
}

fn junit(project: &str, outcomes: &[Outcome]) -> Report {
    let (mut report, mut suite) = (Report::new("eddy"), TestSuite::new(project));
    for outcome in outcomes {
        let mut status = TestCaseStatus::success();
        if let Some(first) = outcome.differences.first() {
            status = TestCaseStatus::non_success(NonSuccessKind::Failure);
            status
                .set_message(first.lines().next().unwrap_or_default())
                .set_description(outcome.differences.join("\n"));
        }
        let mut case = TestCase::new(outcome.name, status);
        case.set_classname(project).set_time(Duration::from_secs_f64(outcome.seconds));
        suite.add_test_case(case);
    }
    report.add_test_suite(suite);
    report
}
