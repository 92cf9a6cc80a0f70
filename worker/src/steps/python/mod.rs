//! `python`. `runner.py` is the other end of the conversation.

mod channel;

use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::Command;

use eddy_events::{Coercion, Extras, check_record, parse_json};
use eddy_spec::Dialect;
use eddy_spec::config::{Python, Setting};
use serde_json::{Value as Json, json};

use super::control;
use super::database::outputs;
use crate::connections::Settings;
use crate::connections::database::Address;
use crate::context::{Context, Output};
use crate::halt::{Halt, Result};
use crate::process::{Process, variables};
use channel::{Channel, tagged};

const RUNNER: &str = include_str!("runner.py");

fn interpreter(step: &Python, context: &Context) -> Result<PathBuf> {
    let project = context.run.project();
    let given = Settings(project).optional("interpreter", &step.interpreter)?.or(std::env::var("EDDY_PYTHON").ok());
    let own = Some(project.dir.join(".venv/bin/python")).filter(|path| path.exists());
    let given = given
        .filter(|name| !name.is_empty())
        .map(|name| if name.contains('/') { project.dir.join(name) } else { name.into() });
    Ok(given.or(own).unwrap_or("python3".into()))
}

fn database(address: &Address, context: &Context) -> Json {
    let project = context.run.project();
    match address {
        Address::Sqlite(path) => json!({ "url": format!("sqlite://{}", path.display()), "path": path }),
        Address::Postgres(address) => json!({
            "url": address.url,
            "tls": address.has_tls,
            "ca": address.ca.as_ref().map(|file| project.dir.join(file)),
            "timezone": project.timezone.iana_name().unwrap_or("UTC"),
        }),
    }
}

pub fn python(step: &Python, context: &Context) -> Result<Output> {
    let project = context.run.project();
    let mut env = variables(&step.env, context)?;
    for name in &step.parameters {
        env.insert(name.clone(), Settings(project).required(name, &Setting::of_variable(name))?);
    }
    let address = step.connection.as_ref().map(|name| Address::of(project, name)).transpose()?;
    let mut request = json!({
        "path": project.dir.join(&*step.file),
        "source": step.source,
        "context": env,
        "database": address.as_ref().map(|address| database(address, context)),
        "connect": step.connect,
    });
    if let Some(custom) = &step.custom {
        let fields =
            check_record(&custom.fields, control::values(&custom.with, context)?, Coercion::Lenient, Extras::Refuse)?;
        let outputs = step.outputs.iter().map(|output| {
            let queries = Vec::from_iter(output.queries.iter().map(|query| query.source()));
            json!({ "name": output.name.text, "columns": output.columns.as_ref().map(|columns| &columns.0), "validation_queries": queries })
        });
        request["custom"] = json!({
            "fields": Json::from_iter(fields.iter().map(|(name, value)| (name, tagged(value)))),
            "text": custom.text,
            "outputs": Json::from_iter(outputs),
        });
    }

    let (ours, theirs) = UnixStream::pair().map_err(|error| format!("cannot talk to Python: {error}"))?;
    let mut command = Command::new(interpreter(step, context)?);
    command.args(["-u", "-c", RUNNER]).stdin(OwnedFd::from(theirs));
    let dialect = if matches!(address, Some(Address::Sqlite(_))) { Dialect::Standard } else { Dialect::Postgres };
    let mut channel = Channel::new(ours, Process::start(command, &env, false, context)?, dialect);
    channel.send(&request)?;
    let output = converse(step, &mut channel, context)?;
    match channel.finish() {
        // Its transaction has committed, so a retry would do the work twice.
        Err(Halt::Failed { error, .. }) if step.connection.is_some() => {
            Ok(Output { note: Some(format!("committed, but then {error}")), ..output })
        }
        ended => ended.map(|()| output),
    }
}

fn converse(step: &Python, channel: &mut Channel, context: &Context) -> Result<Output> {
    // The last check that the code asked for itself.
    let mut verdict: Option<Result<()>> = None;
    let output = loop {
        let message = channel.receive().map_err(|halt| verdict.clone().and_then(Result::err).unwrap_or(halt))?;
        match message["say"].as_str() {
            Some("want_rows") => channel.send_table(&context.input()?)?,
            Some("check") => {
                channel.dialect = if message["is_sqlite"] == true { Dialect::Standard } else { Dialect::Postgres };
                let error = match verdict.insert(outputs::check(&step.outputs, &*channel, context)) {
                    Err(Halt::Failed { error, .. }) => Some(error.clone()),
                    other => other.clone().map(|()| None)?,
                };
                channel.send(&json!({ "verdict": error }))?;
            }
            Some("table") => break Output::table(channel.receive_table(&message)?),
            _ => {
                let text = context.run.project().mask_result(message["json"].as_str().unwrap_or("null"));
                let value = parse_json(text.as_bytes()).map_err(|error| format!("the result is unusable: {error}"))?;
                break Output { value, ..Output::default() };
            }
        }
    };
    match verdict {
        Some(verdict) => verdict?,
        None if step.connection.is_some() => outputs::check(&step.outputs, &*channel, context)?,
        None if step.outputs.is_empty() => {}
        None => {
            return Err("the outputs were never checked; call `context[\"check_outputs\"](conn)` before the commit"
                .to_owned()
                .into());
        }
    }
    context.may_go_on()?;
    context.run.host.sync()?;
    channel.send(&json!({ "commit": true }))?;
    match channel.receive() {
        Err(Halt::Failed { error, .. }) if step.connection.is_some() && !error.contains("IntegrityError") => {
            Err(context.unknown_outcome(&format!("the commit failed ({error})")))
        }
        committed => committed.map(|_| output),
    }
}
