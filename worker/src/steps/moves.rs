//! `move`.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use eddy_spec::config::Move;
use eddy_spec::protocol::{FileStamp, Staged};

use crate::context::{Context, Output};
use crate::halt::Result;

pub fn stage(step: &Move, context: &Context) -> Result<Output> {
    context.run.settle()?;
    let (name, mut target) = (step.path.path(context)?, step.to.path(context)?);
    let from = context.run.sandbox().to_read(&name)?;
    if !from.is_file() {
        return Err(format!("there is no file {name} to move; paths start at the project's folder").into());
    }
    if target.ends_with('/') || context.run.sandbox().resolve(&target)?.is_dir() {
        target = Path::new(&target).join(from.file_name().unwrap_or_default()).to_string_lossy().into();
    }
    let to = context.run.sandbox().to_write(&target)?;
    let staged = Staged::Move { from: from.to_string_lossy().into(), to: to.to_string_lossy().into() };
    Ok(Output { staged: vec![staged], note: Some(format!("{name} to {target}")), ..Output::default() })
}

type Stamped = ((String, String), Option<FileStamp>);

fn stamp(path: &str) -> Option<FileStamp> {
    std::fs::metadata(path).ok().map(|file| (file.len(), file.mtime(), file.mtime_nsec()))
}

pub fn stamped(files: &[(String, String)]) -> Vec<Stamped> {
    files.iter().map(|file| (file.clone(), stamp(&file.0))).collect()
}

/// After a crash, or before a retry, another file may have come under the same name. The run has not read that one.
pub fn still_due(files: &[Stamped]) -> Vec<(String, String)> {
    files.iter().filter(|(file, then)| stamp(&file.0) == *then).map(|(file, _)| file.clone()).collect()
}

/// A file that has gone is skipped.
pub fn carry_out(files: &[(String, String)]) -> Result<()> {
    for (from, to) in files.iter().filter(|(from, to)| from != to && Path::new(from).exists()) {
        let failed = |error| {
            format!(
                "the run has committed, but {from} could not be moved to {to}: {error}; mend that, and retry the run"
            )
        };
        move_file(Path::new(from), Path::new(to)).map_err(failed)?;
    }
    Ok(())
}

fn move_file(from: &Path, to: &Path) -> io::Result<()> {
    let (source, target) = (from.parent().unwrap_or(from), to.parent().unwrap_or(to));
    std::fs::create_dir_all(target)?;
    let to = free_name(to);
    match std::fs::rename(from, &to) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices => {
            let mut copy = tempfile::Builder::new().prefix(".eddy-").tempfile_in(target)?;
            io::copy(&mut File::open(from)?, &mut copy)?;
            copy.as_file().set_permissions(from.metadata()?.permissions())?;
            copy.as_file().sync_all()?;
            copy.persist(to)?;
            File::open(target)?.sync_all()?;
            std::fs::remove_file(from)?;
        }
        renamed => renamed?,
    }
    [target, source].into_iter().try_for_each(|folder| File::open(folder)?.sync_all())
}

/// A move overwrites nothing: a second `day.csv` becomes `day-2.csv`.
fn free_name(wanted: &Path) -> PathBuf {
    let name = wanted.file_name().unwrap_or_default().to_string_lossy();
    let (stem, extension) = name.split_at(name.rfind('.').filter(|dot| *dot > 0).unwrap_or(name.len()));
    let numbered = (2..).map(|copy| wanted.with_file_name(format!("{stem}-{copy}{extension}")));
    std::iter::once(wanted.into())
        .chain(numbered)
        .find(|path: &PathBuf| path.symlink_metadata().is_err())
        .unwrap_or_default()
}
