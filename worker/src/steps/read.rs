//! `read`.

use std::io::ErrorKind;
use std::path::Path;

use eddy_spec::config::{Format, Read};
use eddy_tables::{ReadOptions, concat};

use crate::context::{Context, Output};
use crate::halt::Result;

pub fn read(step: &Read, context: &Context) -> Result<Output> {
    // The run may be reading what it has just exported.
    context.run.settle()?;
    let options =
        ReadOptions { sheet: step.sheet.as_ref().map(|sheet| sheet.text(context)).transpose()?, ..step.into() };
    let (pattern, sandbox) = (step.path.path(context)?, context.run.sandbox());
    let (mut tables, mut notes) = (Vec::new(), indexmap::IndexSet::new());
    for name in sandbox.expand(&pattern)? {
        context.may_go_on()?;
        let bytes = contents(&name, &sandbox.to_read(&name)?)?;
        let reading = eddy_tables::read(bytes, step.format.map_or_else(|| Format::of(&name), Ok)?, &options);
        let reading = reading
            .map_err(|error| format!("{name}{}{error}", if error.0.starts_with("line ") { ", " } else { ": " }))?;
        notes.extend(reading.notes);
        tables.push(reading.table);
    }
    let files = if tables.len() > 1 { format!("{} files of {pattern}", tables.len()) } else { pattern };
    let note = [files].into_iter().chain(notes).collect::<Vec<_>>().join(", ");
    Ok(Output { note: Some(note), ..Output::table(concat(&tables)?) })
}

fn contents(name: &str, path: &Path) -> std::result::Result<Vec<u8>, String> {
    let is_file = path.metadata().map(|found| found.is_file());
    match is_file.and_then(|is_file| is_file.then(|| eddy_tables::read_file(path)).transpose()) {
        Ok(Some(bytes)) => Ok(bytes),
        Ok(None) => Err(format!("{name} is a folder or a device; name a file, or several as in `{name}/*.csv`")),
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let neighbours = path.parent().and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
            let near = eddy_events::closest(
                &path.file_name().unwrap_or_default().to_string_lossy(),
                neighbours.filter_map(|file| file.file_name().into_string().ok()),
            );
            let remedy =
                near.map_or("paths start at the project's folder".into(), |near| format!("did you mean `{near}`?"));
            Err(format!("there is no file {name}; {remedy}"))
        }
        Err(error) => Err(format!("cannot read {name}: {error}; check its permissions")),
    }
}
