//! `fire`.

use std::sync::Arc;

use eddy_events::{Coercion, Extras, Record, check_record};
use eddy_spec::Bound;
use eddy_spec::config::Fire;
use eddy_spec::protocol::{Staged, Write};

use super::control::values;
use crate::context::{Context, Output};
use crate::halt::{Halt, Result};
use crate::scope::WithRow;

pub fn fire(step: &Fire, context: &Context) -> Result<Output> {
    let project = context.run.project();
    let fields = &project.events[&step.event.text].fields;
    let event = |payload: Record| {
        let payload = check_record(fields, payload, Coercion::Lenient, Extras::Keep)
            .map_err(|error| format!("event `{}`: {error}", step.event))?;
        project.limits.check_payload(&payload)?;
        Ok(Staged::Write(Write::Fire { event: step.event.text.clone(), payload }))
    };
    if step.each.is_none() {
        return Ok(Output {
            staged: vec![event(values(&step.with, context)?)?],
            note: Some(step.event.text.clone()),
            ..Output::default()
        });
    }
    let table = Arc::new(context.input()?);
    let unlisted = fields.keys().filter(|field| !step.with.contains_key(field.as_str()));
    let columns: Vec<_> =
        unlisted.filter_map(|field| Some((field, &table.columns()[table.position(field)?]))).collect();
    let staged = (0..table.height()).map(|row| {
        let payload =
            values(&step.with, &WithRow { context, row: Bound::row(table.clone(), row) }).and_then(|mut payload| {
                payload.extend(columns.iter().map(|(field, column)| ((*field).clone(), column.value(row))));
                event(payload)
            });
        payload.map_err(|halt| {
            if let Halt::Failed { error, .. } = halt { format!("row {}: {error}", row + 1).into() } else { halt }
        })
    });
    Ok(Output {
        staged: staged.collect::<Result<_>>()?,
        rows: Some(table.height()),
        note: Some(step.event.text.clone()),
        ..Output::default()
    })
}
