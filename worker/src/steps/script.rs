//! `script`.

use std::sync::Arc;
use std::time::{Duration, Instant};

use eddy_events::{Record, Value};
use eddy_spec::config::Script;
use indexmap::IndexMap;

use rquickjs::{CatchResultExt, CaughtError, Function, Runtime};

use super::control;
use crate::connections::{RUNTIME, wait};
use crate::context::{Context, Output};
use crate::halt::{Halt, Result};

const RUNNER: &str = include_str!("script.js");
const DEFAULT_TIME: Duration = Duration::from_secs(10);
const MAX_MEGABYTES: usize = 64;

pub fn script(step: &Script, context: &Context) -> Result<Output> {
    let inputs: IndexMap<_, _> = step.inputs.iter().map(|(path, input)| (path, input.value(context))).collect();
    let inputs = serde_json::to_string(&inputs).map_err(|error| error.to_string())?;
    let left = context.setting.deadline.map(|deadline| deadline.at.duration_since(context.now()).unsigned_abs());
    let time = context.step.timeout.map_or(DEFAULT_TIME, |timeout| timeout.0.unsigned_abs());
    let end = Instant::now() + left.map_or(time, |left| left.min(time));
    let json = watch(step.code.to_string(), inputs, end, context)?.map_err(|error| match Instant::now() >= end {
        true => format!("the script timed out after {time:?}; give the step a longer `timeout`, or do this in SQL"),
        false => format!("the script failed: {error}"),
    })?;
    let value: Value =
        serde_json::from_str(&json).map_err(|error| format!("the script's result is unusable: {error}"))?;
    let sets: Record = step.into.iter().map(|name| (name.text.clone(), value.clone())).collect();
    Ok(Output { value, ..control::set(sets, context)? })
}

/// The result as JSON, or what was thrown.
type Evaluated = std::result::Result<String, String>;

/// Evaluates on another thread, so that this one sees a cancel.
fn watch(code: String, inputs: String, end: Instant, context: &Context) -> Result<Evaluated> {
    // Dropped on the way out, which ends the script.
    let wanted = Arc::new(());
    let is_wanted = Arc::downgrade(&wanted);
    let must_end = move || is_wanted.strong_count() == 0 || Instant::now() >= end;
    // Not `may_go_on`: a timeout has its own message here.
    let patience = || if context.run.host.is_interrupted() { Err(Halt::Interrupted) } else { Ok(()) };
    let ended = wait(&patience, RUNTIME.spawn_blocking(move || evaluate(&code, &inputs, must_end)))?;
    Ok(ended.unwrap_or_else(|error| Err(error.to_string())))
}

fn evaluate(code: &str, inputs: &str, must_end: impl FnMut() -> bool + 'static) -> Evaluated {
    let runtime = Runtime::new().map_err(|error| error.to_string())?;
    runtime.set_memory_limit(MAX_MEGABYTES << 20);
    runtime.set_interrupt_handler(Some(Box::new(must_end)));
    rquickjs::Context::full(&runtime).map_err(|error| error.to_string())?.with(|js| {
        let result = js.eval::<Function, _>(RUNNER).and_then(|runner| runner.call((code, inputs)));
        result.catch(&js).map_err(|error| match error {
            CaughtError::Exception(thrown) if thrown.message().is_some_and(|text| text != "out of memory") => {
                thrown.message().unwrap_or_default()
            }
            CaughtError::Value(thrown) if !thrown.is_null() => {
                thrown.get::<rquickjs::Coerced<String>>().map(|text| text.0).unwrap_or_default()
            }
            CaughtError::Error(error) => error.to_string(),
            _ => format!("it needs more than {MAX_MEGABYTES} MB of memory; do this in SQL"),
        })
    })
}
