//! Sets a case up on a stage, and plays it.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use eddy_events::{Coercion, Extras, Record, Value, check_record};
use eddy_server::Stage;
use eddy_spec::config::{Data, Given, Test, When};
use eddy_spec::protocol::Upload;
use eddy_spec::rehearsal::Rehearsal;
use eddy_spec::{Name, Project, Sandbox};
use eddy_worker::Worker;
use sha2::{Digest, Sha256};

const START: &str = "2027-01-01T00:00:00Z";

pub struct Played {
    pub project: Arc<Project>,
    pub stage: Stage,
    pub rehearsal: Arc<Rehearsal>,
    pub sandbox: Sandbox,
    _folder: tempfile::TempDir,
}

pub fn play(project: &Arc<Project>, case: &Test) -> Result<Played> {
    let mut project = project.clone();
    if !case.given.vars.is_empty() {
        let mut own = Project::from_sources(&project.dir, project.sources.clone())?;
        own.vars.set(Data::record(&case.given.vars));
        project = own.into();
    }
    let now = match Value::parse_time(case.now.as_deref().unwrap_or(START)) {
        Some(Value::Instant(now)) => now,
        local => project.timezone.to_timestamp(local.and_then(|time| time.as_utc()).unwrap_or_default())?,
    };
    let folder = tempfile::Builder::new().prefix("eddy-test-").tempdir().context("cannot make a temporary folder")?;
    let stand_ins =
        case.given.steps.iter().map(|(name, answers)| (name.text.clone(), answers.items().to_vec())).collect();
    let rehearsal = Arc::new(Rehearsal {
        folder: folder.path().canonicalize()?,
        stand_ins: Some(stand_ins),
        ..Rehearsal::default()
    });
    let sandbox = Sandbox::new(&project, &project.dir.join(".eddy")).under(Some(rehearsal.folder.clone()));
    let stage = Stage::new(project.clone(), Arc::new(Worker::default()), rehearsal.clone(), now)?;
    let played = Played { project, stage, rehearsal, sandbox, _folder: folder };
    played.set_up(&case.given)?;
    if case.when.iter().any(|when| when.advance.is_some()) {
        played.stage.keep_time();
    }
    case.when.iter().try_for_each(|when| played.act(when))?;
    Ok(played)
}

impl Played {
    pub fn at(&self, name: &Name) -> String {
        self.project.sources.place(name.span)
    }

    fn set_up(&self, given: &Given) -> Result<()> {
        for (name, file) in &given.files {
            if file.value.is_null() {
                self.sandbox.hide(name).map_err(|error| anyhow!("{}: {error}", self.at(name)))?;
                continue;
            }
            let bytes = match (file.field("from"), &file.value) {
                (Some(from), _) => std::fs::read(self.project.dir.join(from.to_string()))
                    .with_context(|| format!("{}: cannot read {from}", self.at(name)))?,
                (_, Value::List(_)) if !name.contains(".json") => {
                    eddy_worker::file_of(&file.value, name).map_err(|error| anyhow!("{}: {error}", self.at(name)))?
                }
                (_, text) => text.to_string().into_bytes(),
            };
            let path = self.sandbox.to_write(name).map_err(|error| anyhow!("{}: {error}", self.at(name)))?;
            std::fs::create_dir_all(path.parent().unwrap_or(&path))?;
            std::fs::write(path, bytes)?;
        }
        for (name, rows) in &given.snapshots {
            let file = if matches!(rows.value, Value::List(_)) { "given.json" } else { "given.csv" };
            let upload = Upload { name: file.into(), bytes: rows.value.to_string().into(), label: None };
            self.stage.import(name, upload).with_context(|| self.at(name))?;
        }
        for (workflow, kept) in &given.params {
            for (name, data) in kept {
                let value = self.project.workflows[&workflow.text].params[&name.text].check(
                    name,
                    &data.value,
                    Coercion::Lenient,
                );
                self.stage.keep(&format!("{workflow}/{name}"), value.with_context(|| self.at(name))?);
            }
        }
        Ok(())
    }

    fn act(&self, when: &When) -> Result<()> {
        if let Some(workflow) = &when.run {
            let params = check_record(
                &self.project.workflows[&workflow.text].params,
                Data::record(&when.params),
                Coercion::Lenient,
                Extras::Refuse,
            );
            let date = when
                .date
                .as_ref()
                .map(|date| date.parse().with_context(|| format!("{}: `{date}` is not a date", self.at(date))))
                .transpose()?;
            self.stage.start(workflow, params.with_context(|| self.at(workflow))?, date)?;
        }
        if let Some(event) = &when.fire {
            self.stage
                .fire(event, self.payload(event, Data::record(&when.with)), None)
                .with_context(|| self.at(event))?;
        }
        Ok(when.advance.map_or_else(|| self.stage.settle(), |length| self.stage.advance(length.0))?)
    }

    /// With what a watch would add to the file's path.
    fn payload(&self, event: &str, given: Record) -> Record {
        let watch = self.project.events.get(event).and_then(|event| event.watch.as_ref());
        let Some((watch, path)) = watch.zip(given.get("path").map(Value::to_string)) else { return given };
        let bytes = self.sandbox.to_read(&path).ok().and_then(|file| std::fs::read(file).ok()).unwrap_or_default();
        let parts = watch.parts(&path).unwrap_or_default().into_iter().map(|(name, text)| (name, Value::from(text)));
        let facts =
            [("size", Value::Int(bytes.len() as i64)), ("sha256", format!("{:x}", Sha256::digest(&bytes)).into())];
        parts.chain(facts).map(|(name, value)| (name.to_owned(), value)).chain(given).collect()
    }
}
