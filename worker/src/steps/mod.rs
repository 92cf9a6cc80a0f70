//! The actions. Each takes a `Context` and gives an `Output`.

mod control;
pub mod database;
mod email;
mod export;
mod fire;
mod for_each;
mod http;
pub mod moves;
mod python;
mod read;
pub mod rehearsal;
mod script;
mod shell;
pub mod snapshots;
mod tables;
mod validate;

use eddy_spec::config::Action;

use crate::context::{Context, Output};
use crate::halt::{Halt, Result};

pub fn perform<'a>(context: &'a Context<'a>) -> Result<Output> {
    if let Some(rehearsal) = &context.run.job.rehearsal
        && let Some(output) = rehearsal::stand_in(rehearsal, context)?
    {
        return Ok(output);
    }
    match &context.step.action {
        Action::Read(step) => read::read(step, context),
        Action::Export(step) => export::export(step, context),
        Action::Move(step) => moves::stage(step, context),
        Action::Sql(step) if let Some(name) = &step.connection => database::query(step, name, context),
        Action::Write(step) => database::write(step, context),
        Action::Transaction(step) => database::transaction(step, context),
        Action::Http(step) => http::http(step, context),
        Action::Python(step) => python::python(step, context),
        Action::Await(step) => control::await_task(step, context),
        Action::Custom(step) => {
            step.workflow.as_ref().map_or(Ok(Output::default()), |steps| control::call(steps, &step.with, context))
        }
        Action::Sql(step) => tables::query(step, context),
        Action::Filter(condition) => tables::filter(condition, context),
        Action::Derive(columns) => tables::derive(columns, context),
        Action::Split(step) => tables::split(step, context),
        Action::Compare(step) => tables::compare(step, context),
        Action::Validate(step) => validate::validate(step, context),
        Action::Save(step) => snapshots::save(step, context),
        Action::Load(step) => snapshots::load(step, context),
        Action::Fire(step) => fire::fire(step, context),
        Action::ForEach(step) => for_each::for_each(step, context),
        Action::Call(step) => control::call(&context.run.project().workflows[&step.workflow.text], &step.with, context),
        Action::Set(values) => control::set(control::values(values, context)?, context),
        Action::Email(step) => email::email(step, context),
        Action::Shell(step) => shell::shell(step, context),
        Action::Script(step) => script::script(step, context),
        Action::Wait(length) => control::wait(length, context),
        Action::Stop(message) => Err(Halt::Stopped(message.text(context)?)),
        Action::Fail(message) => Err(message.text(context)?.into()),
    }
}

/// A field that counts rows or batches.
fn count(field: &str, template: &eddy_spec::Template, context: &Context) -> Result<usize> {
    let value = template.value(context)?;
    Ok(value
        .to_string()
        .parse()
        .map_err(|_| format!("`{field}` is {}; give a whole number, 0 or more", value.describe()))?)
}

fn list(field: &str, template: &eddy_spec::Template, context: &Context) -> Result<Vec<eddy_events::Value>> {
    match template.value(context)? {
        eddy_events::Value::List(items) => Ok(items),
        other => Err(format!("`{field}` is {}; give a list, such as [a, b]", other.describe()).into()),
    }
}
