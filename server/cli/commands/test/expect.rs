//! What differs between a played case and its expectations.

use anyhow::Result;
use eddy_events::{Record, Value};
use eddy_spec::config::{Data, Expect, Format};
use eddy_spec::records::{Run, Status};
use eddy_spec::rehearsal::Mail;

use super::play::Played;
use super::tables::{difference, is_same};

impl Played {
    pub fn differences(&self, expect: &Expect) -> Result<Vec<String>> {
        let (runs, events, kept) = (self.stage.runs()?, self.stage.events()?, self.stage.kept());
        let mut all = self.outcome(expect, &runs)?;
        let mut note = |kind: &str, name: &eddy_spec::Name, text: Option<String>| {
            all.extend(text.map(|text| format!("{kind} `{name}` ({}): {text}", self.at(name))))
        };
        for (name, counts) in &expect.runs {
            note(
                "workflow",
                name,
                run_counts(counts, &Vec::from_iter(runs.iter().filter(|run| run.workflow == name.text))),
            );
        }
        for (name, expected) in &expect.events {
            let payloads = Vec::from_iter(
                events.iter().filter(|event| event.name == name.text).map(|event| event.payload.clone()),
            );
            note("event", name, difference(&expected.value, &payloads, "event"));
        }
        for (name, expected) in &expect.snapshots {
            let rows: Vec<Record> = serde_json::from_slice(&self.stage.snapshot(name, Format::Json)?)?;
            note("snapshot", name, difference(&expected.value, &rows, "row"));
        }
        for (workflow, (name, expected)) in
            expect.params.iter().flat_map(|(workflow, all)| all.iter().map(move |param| (workflow, param)))
        {
            let found = kept
                .iter()
                .find(|param| param.workflow == workflow.text && param.name == name.text)
                .filter(|param| !is_same(&expected.value, &param.value));
            note(
                "parameter",
                name,
                found.map(|found| format!("expected {}, found {}", expected.value.brief(), found.value.brief())),
            );
        }
        for (name, expected) in &expect.files {
            note("file", name, self.file(name, expected));
        }
        let seen = self.rehearsal.seen();
        for (name, expected) in &expect.written {
            let writes = seen
                .written
                .iter()
                .filter(|(workflow, step, _)| *step == name.text || format!("{workflow}.{step}") == name.text);
            note(
                "step",
                name,
                difference(&expected.value, &Vec::from_iter(writes.flat_map(|write| write.2.clone())), "row"),
            );
        }
        if let Some((expected, text)) =
            expect.mail.as_ref().and_then(|expected| Some((expected, mails(expected, &seen.mails)?)))
        {
            all.push(format!("mail ({}): {text}", self.project.sources.place(expected.span)));
        }
        Ok(all)
    }

    fn outcome(&self, expect: &Expect, runs: &[Run]) -> Result<Vec<String>> {
        let chains = self.stage.chains()?;
        let status = [Status::Failed, Status::Parked, Status::Cancelled, Status::Running]
            .into_iter()
            .find(|status| chains.iter().any(|chain| chain.status == *status));
        let status = status.unwrap_or(Status::Succeeded);
        let failures = runs.iter().filter_map(|run| Some((run, run.error.as_ref()?)));
        let describe =
            |(run, error): (&Run, &String)| format!("run {} of `{}` failed: {error}", run.number, run.workflow);
        let is_counted =
            |workflow: &str, key: &str| expect.runs.get(workflow).is_some_and(|counts| counts.field(key).is_some());
        let mut all = Vec::from_iter(
            expect
                .status
                .filter(|expected| *expected != status)
                .map(|expected| format!("expected the status {expected}, found {status}")),
        );
        if let Some(part) =
            expect.error.as_ref().filter(|part| !failures.clone().any(|failure| failure.1.contains(*part)))
        {
            all.push(format!("expected a run to fail with {part:?}"));
        }
        if !all.is_empty() || (expect.status.is_none() && expect.error.is_none()) {
            all.extend(failures.filter(|failure| !is_counted(&failure.0.workflow, "failed")).take(5).map(describe));
            let parked = runs.iter().find(|run| run.status == Status::Parked && !is_counted(&run.workflow, "parked"));
            all.extend(parked.map(|run| format!("a chain is parked: {}", run.message.as_deref().unwrap_or_default())));
        }
        Ok(all)
    }

    fn file(&self, name: &str, expected: &Data) -> Option<String> {
        let is_written = |path: &std::path::PathBuf| {
            self.rehearsal.seen().files.iter().any(|file| self.sandbox.to_write(file).as_ref() == Ok(path))
        };
        let bytes = self.sandbox.to_write(name).ok().filter(is_written).and_then(|path| std::fs::read(path).ok());
        let written =
            || eddy_events::suggest(name, indexmap::IndexSet::<String>::from_iter(self.rehearsal.seen().files.clone()));
        match (bytes, &expected.value, expected.field("contains")) {
            (None, Value::Null, _) => None,
            (Some(_), Value::Null, _) => Some("it was written, and should not have been".into()),
            (None, ..) => Some(format!("it was not written; {}", written())),
            (Some(bytes), _, Some(part)) => {
                let text = String::from_utf8_lossy(&bytes);
                (!text.contains(&part.to_string())).then(|| {
                    format!(
                        "it does not contain {:?}; it starts:\n{}",
                        part.to_string(),
                        String::from_iter(text.chars().take(500))
                    )
                })
            }
            (Some(bytes), expected, _) => {
                eddy_worker::rows_in(bytes, name).map_or_else(Some, |rows| difference(expected, &rows, "row"))
            }
        }
    }
}

fn run_counts(expected: &Data, runs: &[&Run]) -> Option<String> {
    let listed = match &expected.value {
        Value::Map(counts) => Record::clone(counts),
        count => Record::from([("succeeded".into(), count.clone())]),
    };
    let differences = listed.iter().filter_map(|(status, expected)| {
        let found = runs.iter().filter(|run| run.status.name() == status).count();
        (*expected != Value::Int(found as i64)).then(|| format!("expected {expected} {status}, found {found}"))
    });
    Some(Vec::from_iter(differences).join(", ")).filter(|text| !text.is_empty())
}

fn fits(expected: &Value, mail: &Mail) -> bool {
    let Value::Map(expected) = expected else { return false };
    expected.iter().all(|(key, value)| {
        let items = if let Value::List(items) = value {
            Vec::from_iter(items.iter().map(Value::to_string))
        } else {
            vec![value.to_string()]
        };
        let is_set = |found: &[String]| items.len() == found.len() && items.iter().all(|item| found.contains(item));
        match key.as_str() {
            "to" => is_set(&mail.to),
            "attachments" => is_set(&mail.attachments),
            "subject" => items == [mail.subject.as_str()],
            _ => items.iter().all(|part| mail.text.iter().chain(&mail.html).any(|body| body.contains(part))),
        }
    })
}

/// Gives `taker` one of its `choices`: a free one, or one whose owner can take another.
fn take_one(taker: usize, choices: &[Vec<usize>], owners: &mut [Option<usize>], asked: &mut [bool]) -> bool {
    let free = choices[taker].iter().find(|at| owners[**at].is_none());
    let taken = free.or_else(|| {
        choices[taker].iter().find(|at| {
            !std::mem::replace(&mut asked[**at], true)
                && owners[**at].is_some_and(|owner| take_one(owner, choices, owners, asked))
        })
    });
    taken.map(|at| owners[*at] = Some(taker)).is_some()
}

/// Each expected mail takes a sent one of its own.
fn mails(expected: &Data, sent: &[Mail]) -> Option<String> {
    let list = || {
        String::from_iter(sent.iter().take(10).map(|mail| {
            let body = Value::from(
                Vec::from_iter(mail.text.iter().chain(&mail.html).take(1).flat_map(|body| body.split_whitespace()))
                    .join(" "),
            )
            .brief();
            format!("\n+ to {}: {:?}, with {:?}: {body}", mail.to.join(", "), mail.subject, mail.attachments)
        }))
    };
    let mut wanted = Vec::from_iter(expected.items().iter().filter(|_| !matches!(expected.value, Value::Int(_))));
    let count = if let Value::Int(count) = expected.value { count.unsigned_abs() } else { wanted.len() as u64 };
    if count != sent.len() as u64 {
        return Some(format!("expected {}, found {}{}", crate::output::count(count, "mail"), sent.len(), list()));
    }
    let fitting = |expected: &&Value| Vec::from_iter((0..sent.len()).filter(|at| fits(expected, &sent[*at])));
    let (choices, mut owners) = (Vec::from_iter(wanted.iter().map(fitting)), vec![None; sent.len()]);
    let mut has_one = (0..choices.len()).map(|at| take_one(at, &choices, &mut owners, &mut vec![false; sent.len()]));
    wanted.retain(|_| has_one.next() == Some(false));
    (!wanted.is_empty()).then(|| {
        format!(
            "no mail fits (- expected, + found){}{}",
            String::from_iter(wanted.iter().map(|expected| format!("\n- {expected}"))),
            list()
        )
    })
}
