//! `export`.

use eddy_events::Value;
use eddy_spec::config::{Export, Format};
use eddy_tables::WriteOptions;
use eddy_tables::sql::Tables;

use crate::context::{Context, Output};
use crate::halt::Result;

pub fn export(step: &Export, context: &Context) -> Result<Output> {
    let name = step.path.path(context)?;
    let (path, format) = (context.run.sandbox().to_write(&name)?, step.format.map_or_else(|| Format::of(&name), Ok)?);
    let sheets = match step.sheets.is_empty() {
        true => vec![("Sheet1", context.input()?)],
        false => step
            .sheets
            .iter()
            .map(|(sheet, table)| Ok((sheet.as_str(), context.table(table)?)))
            .collect::<Result<_>>()?,
    };
    let transaction = context.setting.transaction;
    let file = path.strip_prefix(&context.run.project().dir).unwrap_or(&path).to_string_lossy();
    if transaction.is_iteration() {
        context.run.exports.claim(&file, &transaction.path)?;
    }
    context.run.host.sync()?;
    let options = WriteOptions { gzip: Format::is_packed(&name), ..step.into() };
    context.run.exports.write(&path, &context.setting.path, |out| {
        eddy_tables::write(&sheets, format, options, out).map_err(|error| format!("{name}: {error}"))?;
        Context::may_go_on(context)
    })?;
    if transaction.is_iteration() {
        transaction.note_file(file.into());
    }
    context.run.job.rehearsal.as_ref().inspect(|rehearsal| rehearsal.seen().files.push(name.clone()));
    let rows = Some(sheets.iter().map(|sheet| sheet.1.height()).sum());
    Ok(Output {
        rows,
        note: Some(name.clone()),
        file: Some(name.clone()),
        value: Value::Path(name),
        ..Output::default()
    })
}
