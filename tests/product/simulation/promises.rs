//! What must hold once the faults have ended and all work is done.

use eddy_events::{Record, Value};
use eddy_spec::config::Format;
use eddy_spec::records::Status;

use super::world::{JOBS, World};

fn times(what: String, found: usize, allowed: std::ops::RangeInclusive<usize>) -> Result<(), String> {
    if allowed.contains(&found) { Ok(()) } else { Err(format!("{what} {found} times, and not {allowed:?}")) }
}

pub fn check(world: &World) -> Result<(), String> {
    let stage = world.stage();
    let (runs, events, seen) = (stage.runs().unwrap(), stage.events().unwrap(), world.rehearsal.seen());
    let rows = |name| serde_json::from_slice::<Vec<Record>>(&stage.snapshot(name, Format::Json).unwrap()).unwrap();
    let [results, ledger, alerts, pairs] = ["results", "ledger", "alerts", "pairs"].map(rows);
    if let Some(chain) = stage.chains().unwrap().iter().find(|chain| chain.status.is_open()) {
        return Err(format!("chain {} never ended: {:?}", chain.number, chain.runs));
    }
    for run in runs.iter().filter(|run| run.status != Status::Succeeded) {
        let is_unknown = run.error.as_ref().is_some_and(|error| error.to_lowercase().contains("unknown"));
        if run.workflow != "act" || !is_unknown {
            return Err(format!("run {} of {} is {}: {:?}", run.number, run.workflow, run.status, run.error));
        }
    }
    for job in 1..=JOBS {
        let is_own = |record: &Record| record.get("id") == Some(&Value::Int(job));
        let count =
            |rows: &[Record], value| rows.iter().filter(|row| is_own(row) && row["value"] == Value::Int(value)).count();
        times(
            format!("job {job} was accepted"),
            events.iter().filter(|event| event.name == "job" && is_own(&event.payload)).count(),
            1..=1,
        )?;
        let own =
            |workflow: &'static str| runs.iter().filter(move |run| run.workflow == workflow && is_own(&run.params));
        for (workflow, expected) in [("begin", 1), ("take", 3), ("handle", 2), ("act", 1)] {
            times(format!("`{workflow}` of job {job} was started"), own(workflow).count(), expected..=expected)?;
        }
        // An effect that was cut off fails its run and sets off the handler. It is never done again.
        let act = own("act").next().unwrap();
        let done = usize::from(act.status == Status::Succeeded);
        let reached = |action: &str| usize::from(act.steps.iter().any(|step| step.action == action));
        times(
            format!("job {job} was written"),
            seen.written.iter().filter(|write| is_own(&write.2[0])).count(),
            reached("wait")..=1,
        )?;
        times(format!("job {job} was alerted of"), count(&alerts, 0), 1 - done..=1 - done)?;
        for value in 1..=2 {
            times(format!("result {value} of job {job} was saved"), count(&results, value), 1..=1)?;
            times(
                format!("iteration {value} of job {job} was committed"),
                count(&ledger, value),
                reached("email")..=reached("email"),
            )?;
            let address = [format!("job{job}-{value}@example.com")];
            times(
                format!("mail {value} of job {job} was sent"),
                seen.mails.iter().filter(|mail| mail.to == address).count(),
                done..=1,
            )?;
        }
    }
    times("the pattern fired".into(), pairs.len(), JOBS as usize / 2..=JOBS as usize / 2)?;
    let total = stage.kept().remove(0).value;
    if total == Value::Int(2 * JOBS) {
        Ok(())
    } else {
        Err(format!("the kept total is {total}: an update was lost or doubled"))
    }
}
