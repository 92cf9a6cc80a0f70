//! What the names in a step's templates and SQL stand for.

use std::sync::Arc;

use eddy_events::{Record, Value, suggest};
use eddy_spec::{Bound, MAIN, Reference, Scope};
use eddy_tables::Table;
use eddy_tables::sql::Tables;

use crate::context::Context;
use crate::frame::Finished;

impl Scope for Context<'_> {
    fn lookup(&self, reference: &Reference) -> Result<Option<Bound>, String> {
        Ok(match reference.root.as_str() {
            "params" => Some(Bound::record(self.setting.params.values())),
            "vars" => Some(self.run.project().vars.bind(reference)?),
            "run" => Some(Bound::record(Arc::new(self.run_fields()))),
            "rows" => Some(self.rows.get_or_init(|| Ok(Bound::rows(Arc::new(self.table("input")?)))).clone()?),
            "env" => {
                let values = reference.members().map(|name| (name.into(), std::env::var(name).ok().into()));
                Some(Bound::record(Arc::new(values.collect())))
            }
            "item" => self.setting.item.clone().map(Bound::columns),
            "row" => self.setting.row.clone().map(|row| Bound::row(Arc::new(row), 0)),
            "step" => self.setting.handled.map(|handled| {
                let fields = [
                    ("id", handled.step.clone().into()),
                    ("error", handled.error.clone().into()),
                    ("attempt", Value::Int(handled.attempt.into())),
                ];
                Bound::map(fields.map(|(name, value)| (name, Bound::value(&value))))
            }),
            "steps" => {
                let named =
                    self.frame.ended().into_iter().filter(|step| reference.members().any(|id| id == step.record.id));
                let steps = named.map(|step| Ok((step.record.id.as_str(), self.step_fields(step, reference)?)));
                Some(Bound::map(steps.collect::<Result<Vec<_>, String>>()?))
            }
            _ => None,
        })
    }
}

impl Context<'_> {
    fn run_fields(&self) -> Record {
        let (job, run) = (self.run.job, &self.run.job.run);
        let fields = [
            ("id", run.id.to_string().into()),
            ("number", Value::Int(run.number as i64)),
            ("workflow", run.workflow.as_str().into()),
            ("chain", run.chain.to_string().into()),
            ("started_at", run.started_at.map(Value::Instant).into()),
            ("previous_success_at", job.previous_success_at.map(Value::Instant).into()),
            ("date", Value::Date(run.date)),
        ];
        fields.into_iter().map(|(name, value)| (name.into(), value)).collect()
    }

    fn step_fields(&self, step: &Finished, reference: &Reference) -> Result<Bound, String> {
        let record = &step.record;
        let mut fields = vec![
            ("status", Bound::value(&record.status.name().into())),
            ("error", Bound::value(&record.error.clone().into())),
            ("value", Bound::value(&step.value)),
            ("row_count", Bound::value(&record.rows.map(|rows| Value::Int(rows as i64)).into())),
        ];
        for path in reference.paths.iter().filter(|path| path.first() == Some(&record.id)) {
            let field = path.get(1).map_or("rows", String::as_str);
            if fields.iter().all(|known| known.0 != field) {
                fields.push((
                    field,
                    Bound::rows(Arc::new(step.slot(if field == "rows" { MAIN } else { field }).table(self.run)?)),
                ));
            }
        }
        Ok(Bound::map(fields))
    }
}

/// A step's names, with `row` set to one row of its input.
pub struct WithRow<'a> {
    pub context: &'a Context<'a>,
    pub row: Bound,
}

impl Scope for WithRow<'_> {
    fn lookup(&self, reference: &Reference) -> Result<Option<Bound>, String> {
        if reference.root == "row" { Ok(Some(self.row.clone())) } else { self.context.lookup(reference) }
    }
}

impl Tables for Context<'_> {
    fn table(&self, name: &str) -> Result<Table, String> {
        if name.eq_ignore_ascii_case("input") {
            return self.frame.slot(self.step.input).table(self.run);
        }
        let (id, output) = name.split_once('.').unwrap_or((name, MAIN));
        let ended = self.frame.ended();
        let ids = ended.iter().map(|step| step.record.id.as_str());
        let Some(at) = eddy_spec::find_column(ids.clone(), id) else {
            return Err(format!(
                "there is no table `{name}`; {}",
                suggest(id, ids.filter(|id| !id.contains('#')).chain(["input"]))
            ));
        };
        ended[at].slot(&output.to_lowercase()).table(self.run)
    }

    fn now(&self) -> jiff::ZonedDateTime {
        self.run.job.run.started_at.unwrap_or_default().to_zoned_datetime(self.run.project().timezone.clone())
    }

    fn may_go_on(&self) -> Result<(), String> {
        // The step sees for itself why it was ended.
        Context::may_go_on(self).map_err(|_| "ended early".into())
    }
}
