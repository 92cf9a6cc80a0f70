//! `save` and `load`. A run reads its own writes.

use eddy_events::Value;
use eddy_spec::config::{Batches, Duration, Load, Save, Snapshot};
use eddy_spec::path_segment;
use eddy_spec::protocol::{SaveMode, Staged, Write};
use eddy_spec::records::{Batch, ColumnTypes};
use eddy_tables::{Column, Table, concat, upsert};
use jiff::Timestamp;

use super::count;
use crate::context::{Context, Output};
use crate::halt::Result;

/// The stored batches, with what the run has staged laid over them.
fn batches(name: &str, context: &Context) -> Vec<Batch> {
    let _turn = context.run.turn.lock();
    let ((mut batches, lease), run) = (context.run.host.batches(name), &context.run.job.run);
    context.setting.transaction.keep([lease]);
    let staged = context.setting.transaction.staged(|staged| match staged {
        Staged::Write(Write::Save { snapshot, table, mode, .. }) if snapshot == name => Some((*table, mode.clone())),
        _ => None,
    });
    for (table, mode) in staged {
        let number = batches.last().map_or(1, |last| last.number + 1);
        let label = match mode {
            SaveMode::Amend(old) => {
                batches.iter_mut().filter(|batch| batch.table == old).for_each(|batch| batch.table = table);
                continue;
            }
            SaveMode::Whole => {
                batches.clear();
                None
            }
            SaveMode::Append { label } => label,
        };
        batches.retain(|batch| {
            label.is_none() || batch.label.as_ref().map(path_segment) != label.as_ref().map(path_segment)
        });
        batches.push(Batch {
            number,
            label,
            table,
            time: context.now(),
            run: Some(run.id),
            event: run.cause.event,
            chain: Some(run.chain),
        });
    }
    batches
}

/// With no batches there is no table, which `union` tells from one with no rows.
fn stacked(batches: &[Batch], context: &Context) -> Result<Option<Table>> {
    Ok((!batches.is_empty()).then(|| context.run.load_all(batches)).transpose()?)
}

/// Batches as one table. With none, it has the declared columns.
pub fn union(batches: &[Table], snapshot: Option<&Snapshot>) -> eddy_tables::Result<Table> {
    let Some(declared) = snapshot.map(|snapshot| &snapshot.columns) else { return concat(batches) };
    if batches.is_empty() {
        return Ok(Table::empty(declared));
    }
    // A column that was declared after these batches were saved is null in them.
    let all = concat(batches)?;
    let lacking = declared.keys().filter(|name| all.position(name).is_none());
    lacking
        .fold(all.clone(), |table, name| table.with_column(Column::constant(name, &Value::Null, all.height())))
        .conform(declared)
}

pub fn whole(name: &str, context: &Context) -> Result<Table> {
    Ok(union(stacked(&batches(name, context), context)?.as_slice(), context.run.project().snapshots.get(name))?)
}

pub fn load(step: &Load, context: &Context) -> Result<Output> {
    let mut batches = batches(&step.snapshot, context);
    let newest = batches.last().map(|batch| batch.table);
    if let Some(since) = &step.since {
        let start = start(&since.value(context)?, context)?;
        batches.retain(|batch| batch.time >= start);
    }
    if let Some(last) = &step.last {
        batches.drain(..batches.len().saturating_sub(count("last", last, context)?));
    }
    let all = match newest {
        // Where every batch is left out, the table still has its columns.
        Some(newest) if batches.is_empty() => Some(context.run.load(newest)?.slice(0..0)),
        _ => stacked(&batches, context)?,
    };
    let mut table = union(all.as_slice(), context.run.project().snapshots.get(&*step.snapshot))?;
    if step.batch_columns {
        table = with_batch_columns(table, &batches);
    }
    Ok(Output { note: Some(step.snapshot.text.clone()), ..Output::table(table) })
}

pub fn with_batch_columns(mut table: Table, batches: &[Batch]) -> Table {
    let of_row: Vec<u32> =
        (0..).zip(batches).flat_map(|(at, batch)| std::iter::repeat_n(at, batch.table.rows as usize)).collect();
    type Field = fn(&Batch) -> Value;
    let columns: [(&str, Field); 4] = [
        ("batch_number", |batch| Value::Int(batch.number as i64)),
        ("batch_label", |batch| batch.label.clone().into()),
        ("batch_time", |batch| Value::Instant(batch.time)),
        ("batch_run", |batch| batch.run.map(|run| run.to_string()).into()),
    ];
    for (name, value) in columns {
        table =
            table.with_column(Column::of_values(name, &Vec::from_iter(batches.iter().map(value))).take(of_row.clone()));
    }
    table
}

/// Null, as `run.previous_success_at` is at first, leaves nothing out.
fn start(since: &Value, context: &Context) -> Result<Timestamp> {
    let text = since.to_string();
    let local = |time| context.run.project().timezone.to_timestamp(time).ok();
    let start = match Value::parse_time(&text) {
        _ if since.is_null() => Some(Timestamp::MIN),
        Some(Value::Instant(instant)) => Some(instant),
        Some(time) => time.as_utc().and_then(local),
        None => text.parse().ok().map(|age: Duration| age.before(context.now())),
    };
    Ok(start
        .ok_or_else(|| format!("`since` is {}; give a date, a time, or a duration such as 7d", since.describe()))?)
}

/// The table with its declared types, if it fits the batches that it joins.
pub fn fit(
    table: &Table,
    (name, snapshot): (&str, &Snapshot),
    known: &ColumnTypes,
) -> std::result::Result<Table, String> {
    let mut known = known.clone();
    known.retain(|column, _| snapshot.batches == Batches::Multi && !snapshot.columns.contains_key(column));
    let table = table.conform(&snapshot.columns).and_then(|table| table.check_fits(&known).map(|()| table));
    table.map_err(|error| format!("snapshot `{name}`: {error}"))
}

pub fn save(step: &Save, context: &Context) -> Result<Output> {
    let name = &*step.snapshot;
    let snapshot = &context.run.project().snapshots[name];
    let mut known = context.run.host.column_types(name);
    let staged = context.setting.transaction.staged(|staged| match staged {
        Staged::Write(Write::Save { snapshot, columns, .. }) if snapshot == name => Some(columns.clone()),
        _ => None,
    });
    staged
        .into_iter()
        .flatten()
        .filter(|column| column.1.is_some())
        .for_each(|(column, declared)| _ = known.entry(column).or_insert(declared));

    let input = context.input()?;
    let mut saves = Vec::new();
    let mut table = input.clone();
    if !step.key.is_empty() {
        let mut undeclared = known.clone();
        undeclared.retain(|column, _| !snapshot.columns.contains_key(column));
        input.check_fits(&undeclared).map_err(|error| format!("snapshot `{name}`: {error}"))?;
        let batches = batches(name, context);
        let current = batches.iter().map(|batch| Ok(context.run.load(batch.table)?)).collect::<Result<Vec<_>>>()?;
        let update = upsert(&concat(&current)?, &input, &step.key)?;
        table = if snapshot.batches == Batches::Single { update.merged()? } else { update.incoming.clone() };
        let mut offset = 0;
        for (batch, rows) in batches.iter().zip(&current).filter(|_| snapshot.batches == Batches::Multi) {
            saves.extend(update.remainder(rows, offset).map(|remainder| (remainder, SaveMode::Amend(batch.table))));
            offset += rows.height();
        }
    }
    let mode = match snapshot.batches {
        Batches::Single => SaveMode::Whole,
        Batches::Multi => {
            SaveMode::Append { label: step.replace.as_ref().map(|label| label.value(context)).transpose()? }
        }
    };
    saves.push((fit(&table, (name, snapshot), &known)?, mode));
    let mut leases = Vec::new();
    let staged = saves.into_iter().map(|(table, mode)| {
        Ok(Staged::Write(Write::Save {
            snapshot: name.into(),
            table: context.run.store(&table, &mut leases)?,
            mode,
            columns: table.column_types(),
        }))
    });
    let staged = staged.collect::<Result<_>>()?;
    context.setting.transaction.keep(leases);
    Ok(Output { staged, rows: Some(input.height()), note: Some(name.into()), ..Output::default() })
}
