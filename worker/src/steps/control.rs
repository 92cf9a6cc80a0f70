//! `call`, `set`, `wait`, and waiting for another workflow's task.

use eddy_events::{Coercion, Extras, Record, check_record};
use eddy_spec::Workflow;
use eddy_spec::config::{Await, Duration};
use eddy_spec::protocol::{Staged, Write};
use eddy_spec::{MAIN, Name, Scope, Template};
use indexmap::IndexMap;
use jiff::SignedDuration;

use crate::context::{Context, Output};
use crate::frame::{Params, Setting};
use crate::halt::Result;
use crate::handlers::run_workflow;

pub fn values(templates: &IndexMap<Name, Template>, scope: &dyn Scope) -> Result<Record> {
    templates.iter().map(|(name, template)| Ok((name.text.clone(), template.value(scope)?))).collect()
}

pub fn call<'a>(workflow: &Workflow, with: &IndexMap<Name, Template>, context: &'a Context<'a>) -> Result<Output> {
    let given = check_record(&workflow.params, values(with, context)?, Coercion::Lenient, Extras::Refuse)?;
    let params = Params::new(workflow, given, context.setting.transaction, &context.setting.path)?;
    let setting = Setting { params: &params, item: None, row: None, ..context.setting.clone() };
    let input = context.frame.slot(context.step.input);
    let table = run_workflow(workflow, setting, input, context.wanted.contains(&MAIN))?;
    Ok(Output { tables: vec![(MAIN, table)], ..Output::default() })
}

pub fn set(values: Record, context: &Context) -> Result<Output> {
    let params = context.setting.params;
    let mut output = Output::default();
    for (name, value) in values {
        let field = &params.workflow.params[&name];
        let value = field.check(&name, &value, Coercion::Lenient)?;
        if field.keep && !params.given.contains(&name) {
            output.staged.push(Staged::Write(Write::Keep {
                param: format!("{}/{name}", params.workflow.name),
                value: value.clone(),
            }));
        }
        output.sets.insert(name, value);
    }
    Ok(output)
}

pub fn wait(length: &Template, context: &Context) -> Result<Output> {
    let length: Duration = length.text(context)?.parse()?;
    context.pause_until(length.after(context.attempt.starts_at))?;
    Ok(Output::default())
}

pub fn await_task(step: &Await, context: &Context) -> Result<Output> {
    let (date, since) = (context.run.job.run.date, context.attempt.starts_at);
    while !context.run.host.has_succeeded(&step.workflow, &step.task, date)? {
        let (now, end) = (context.now(), step.timeout.after(since));
        if now >= end {
            let Await { workflow, task, timeout } = step;
            return Err(format!(
                "task `{task}` of `{workflow}` has not succeeded for {date} within {timeout}; run it, then retry this \
                 run, or raise `inputs_timeout`"
            )
            .into());
        }
        let pause =
            (now.duration_since(since) / 10).clamp(SignedDuration::from_millis(200), SignedDuration::from_secs(15));
        context.pause_until(Duration(pause).after(now).min(end))?;
    }
    Ok(Output::default())
}
