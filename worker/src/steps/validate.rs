//! `validate`.

use eddy_events::Value;
use eddy_spec::config::{Rule, Validate};
use eddy_tables::{BoundRule, Validation};

use super::{list, snapshots};
use crate::context::{Context, Output};
use crate::halt::Result;

pub fn validate(step: &Validate, context: &Context) -> Result<Output> {
    let table = context.input()?;
    let bound = step.rules.values().map(|rule| bind(rule, context)).collect::<Result<Vec<_>>>()?;
    let validation = Validation::run(step, &bound, &table, context)?;
    let (passed, rows) = (validation.passed_rows(), table.height());
    let rate = (rows > 0).then(|| passed as f64 / rows as f64);
    if let Some(least) = step.fail_below.filter(|least| rate.is_none_or(|rate| rate < *least)) {
        let failures: Vec<String> =
            validation.failures().map(|(rule, failed)| format!("`{rule}` fails {failed}")).collect();
        let found = if rows == 0 {
            "there are no rows".into()
        } else {
            format!("{passed} of {rows} rows pass ({})", failures.join(", "))
        };
        return Err(
            format!("{found}, which is below `fail_below: {least}`; correct the data, or lower the threshold").into()
        );
    }
    let tables =
        context.wanted.iter().map(|output| Ok((*output, validation.output(output)?))).collect::<Result<_>>()?;
    Ok(Output {
        rows: Some(rows),
        value: rate.map(Value::Float).into(),
        note: Some(format!("{passed} passed, {} failed", rows - passed)),
        ..Output::tables(tables)
    })
}

fn bind(rule: &Rule, context: &Context) -> Result<BoundRule> {
    let condition = rule.condition.as_ref().map(|condition| condition.bind(context)).transpose()?;
    let Some(test) = &rule.test else { return Ok(BoundRule { condition, ..BoundRule::default() }) };
    Ok(BoundRule {
        condition,
        one_of: test.one_of.as_ref().map(|choices| list("one_of", choices, context)).transpose()?,
        blocked_words: test.blocked_words.as_ref().map(|words| list("blocked_words", words, context)).transpose()?,
        snapshot: test.in_snapshot.as_ref().map(|lookup| snapshots::whole(&lookup.snapshot, context)).transpose()?,
    })
}
