//! What stands in for outside steps in a test, a dry run or a preview.

use eddy_events::{Record, Value};
use eddy_spec::config::{Action, Format, Formulas};
use eddy_spec::rehearsal::{Preview, Rehearsal};
use eddy_spec::{MAIN, Statement};
use eddy_tables::{ReadOptions, Table, WriteOptions};

use super::{database, tables};
use crate::context::{Context, Output};
use crate::halt::Result;

const PREVIEW_ROWS: usize = 100;

/// A table as tests write it: CSV text, or a list of records.
pub fn table_of(written: &Value) -> std::result::Result<Table, String> {
    let (text, format) = match written {
        Value::Text(csv) => (csv.clone(), Format::Csv),
        Value::List(_) => (written.to_string(), Format::Json),
        other => return Err(format!("found {} for a table; write a list of records, or CSV text", other.describe())),
    };
    Ok(eddy_tables::read(text.into_bytes(), format, &ReadOptions::default())?.table)
}

/// A table as tests write it, in the format of a file's name.
pub fn file_of(written: &Value, name: &str) -> std::result::Result<Vec<u8>, String> {
    let (mut bytes, options) = (
        Vec::new(),
        WriteOptions { gzip: Format::is_packed(name), formulas: Formulas::Keep, ..WriteOptions::default() },
    );
    eddy_tables::write(&[("Sheet1", table_of(written)?)], Format::of(name)?, options, &mut bytes)?;
    Ok(bytes)
}

pub fn rows_in(file: Vec<u8>, name: &str) -> std::result::Result<Vec<Record>, String> {
    Ok(records(&eddy_tables::read(file, Format::of(name)?, &ReadOptions::default())?.table))
}

pub fn records(table: &Table) -> Vec<Record> {
    (0..table.height()).map(|row| table.record(row)).collect()
}

pub fn preview(table: &Table) -> Preview {
    let cell = |value: Value| (!value.is_null()).then(|| value.to_string());
    Preview {
        columns: table.columns().iter().map(|column| (column.name(), column.kind().name()).into()).collect(),
        rows: records(&table.slice(0..PREVIEW_ROWS))
            .into_iter()
            .map(|row| row.into_values().map(cell).collect())
            .collect(),
        row_count: table.height(),
        ..Preview::default()
    }
}

/// Nothing for a step that runs as it is.
pub fn stand_in(rehearsal: &Rehearsal, context: &Context) -> Result<Option<Output>> {
    let (step, workflow) = (context.step, &context.setting.params.workflow.name);
    let (is_outside, only_reads) = match &step.action {
        Action::Sql(query) if let Some(name) = &query.connection => {
            let dialect = context.run.project().connections[&name.text].dialect();
            let bound = query.query.as_ref().map(|query| query.bind(context)).transpose()?.unwrap_or_default();
            let reads = bound.statements(dialect).is_ok_and(|all| all.iter().all(Statement::only_reads));
            (true, reads && query.into_table.is_none() && query.outputs.is_empty())
        }
        Action::Http(http) => (true, http.only_reads()),
        Action::Write(_) | Action::Shell(_) | Action::Python(_) | Action::Await(_) => (true, false),
        _ => (false, false),
    };
    let given = rehearsal.next_stand_in(workflow, &step.id);
    let field = |name: &str| if let Some(Value::Map(fields)) = &given { fields.get(name) } else { None };
    if let Some(error) = field("error") {
        return Err(error.to_string().into());
    }
    if !is_outside || (only_reads && !rehearsal.is_test()) {
        return Ok(None);
    }
    // A slip in a template is found here too.
    step.action.templates().into_iter().try_for_each(|template| template.value(context).map(drop))?;
    if !only_reads && !matches!(step.action, Action::Await(_)) {
        context.begin_effect()?;
    }
    let table = field("rows").map(table_of).transpose()?;
    let mut output = match &step.action {
        Action::Write(write) => {
            let rows = database::rows_to_write(write, context)?;
            if rehearsal.is_test() {
                rehearsal.seen().written.push((workflow.clone(), step.id.clone(), records(&rows)));
            }
            Output { rows: Some(rows.height()), ..Output::default() }
        }
        Action::Await(_) => Output::default(),
        action
            if given.is_none()
                && rehearsal.is_test()
                && (context.wanted.contains(&MAIN) && only_reads || gives_a_result(action, context)) =>
        {
            return Err(format!(
                "a test calls no outside system; add a stand-in, as in `given: {{ steps: {{ {}: {{ rows: [] }} }} }}`",
                step.id
            )
            .into());
        }
        Action::Sql(query) if given.is_some() => {
            let cell =
                field("value").map(|value| Table::of_records(&[Record::from([("value".into(), value.clone())])]));
            tables::result(query, table.or(cell), context)?
        }
        _ => table.map(Output::table).unwrap_or_default(),
    };
    output.value = field("value").cloned().unwrap_or(output.value);
    rehearsal.seen().skipped.insert(format!("{workflow}.{}", step.id));
    output.note = Some(if rehearsal.is_test() { "stood in for" } else { "not done in a dry run" }.into());
    Ok(Some(output))
}

/// Whether something reads what only the real step could give.
fn gives_a_result(action: &Action, context: &Context) -> bool {
    let steps = context.setting.params.workflow.all_steps();
    let templates = steps.iter().flat_map(|step| {
        step.action.references().into_iter().chain(step.condition.iter().flat_map(|it| it.references()))
    });
    let is_value_read = templates
        .filter(|reference| reference.root == "steps")
        .flat_map(|steps| &steps.paths)
        .any(|path| path.starts_with(&[context.step.id.clone(), "value".into()]));
    let may_make_table =
        matches!(action, Action::Python(_)) || matches!(action, Action::Http(http) if http.rows_at.is_some());
    is_value_read
        || matches!(action, Action::Sql(query) if query.into.is_some())
        || (may_make_table && context.wanted.contains(&MAIN))
}
