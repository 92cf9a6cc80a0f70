//! Dry runs and previews: work on a copy of the state, of which nothing stays.

use std::sync::Arc;

use eddy_events::{Coercion, Event, Extras, Record, check_record};
use eddy_spec::Project;
use eddy_spec::rehearsal::{Preview, Rehearsal};

use crate::refusal::{Result, look_up};
use crate::views::{Accepted, DryReplay, DryRun};
use crate::{Space, Stage};

/// Older ones go, so that they never fill the disk.
const DRY_RUNS_KEPT: usize = 10;

/// Links to nothing stood for the files that were moved away.
fn remove_links(folder: &std::path::Path) -> std::io::Result<()> {
    folder.read_dir()?.flatten().try_for_each(|entry| match entry.file_type()? {
        kind if kind.is_symlink() => std::fs::remove_file(entry.path()),
        kind if kind.is_dir() => remove_links(&entry.path()).map(|()| _ = std::fs::remove_dir(entry.path())),
        _ => Ok(()),
    })
}

impl Space {
    /// With the files as they are now.
    pub(crate) fn dry_run(self: &Arc<Self>, begin: impl FnOnce(&Stage) -> Result<Accepted>) -> Result<DryRun> {
        let (project, all) = (self.compile(&[])?, self.state.join("dry-run"));
        std::fs::create_dir_all(&all)?;
        let earlier = std::collections::BTreeSet::from_iter(all.read_dir()?.flatten().map(|entry| entry.path()));
        earlier.iter().rev().skip(DRY_RUNS_KEPT - 1).for_each(|folder| _ = std::fs::remove_dir_all(folder));
        let folder =
            tempfile::Builder::new().prefix(&self.now().strftime("%Y%m%d-%H%M%S-").to_string()).tempdir_in(all)?;
        let rehearsal = Arc::new(Rehearsal { folder: folder.path().into(), ..Rehearsal::default() });
        let stage = Stage::over(self, project.into(), rehearsal.clone())?;
        let accepted = begin(&stage)?;
        stage.settle()?;
        let ((report, first), mut seen) = (stage.report(accepted.chain)?, rehearsal.seen());
        let (files, mails) = (std::mem::take(&mut seen.files), std::mem::take(&mut seen.mails));
        remove_links(folder.path())?;
        let skipped = seen.skipped.iter().cloned().collect();
        let folder = (!files.is_empty() || !mails.is_empty()).then(|| folder.keep());
        Ok(DryRun { report, steps: first.map(|run| run.steps).unwrap_or_default(), skipped, folder, files, mails })
    }

    /// Matches a past event against today's files, and runs nothing.
    pub(crate) fn dry_replay(self: &Arc<Self>, event: Event) -> Result<DryReplay> {
        let stage = Stage::over(self, self.compile(&[])?.into(), Arc::default())?;
        stage.replay(event.clone())?;
        let matches = stage.events()?.into_iter().next().map(|event| event.matches).unwrap_or_default();
        Ok(DryReplay { event: Event { matches, ..event }, runs: stage.runs()? })
    }

    pub(crate) fn preview(
        self: &Arc<Self>,
        project: Project,
        workflow: &str,
        params: Record,
        step: Vec<usize>,
    ) -> Result<Preview> {
        let fields = &look_up("workflow", workflow, &project.workflows)?.params;
        let (params, folder) = (check_record(fields, params, Coercion::Lenient, Extras::Refuse)?, tempfile::tempdir()?);
        let rehearsal =
            Arc::new(Rehearsal { folder: folder.path().into(), watched: Some(step), ..Rehearsal::default() });
        let stage = Stage::over(self, project.into(), rehearsal.clone())?;
        let run = stage.follow(stage.start(workflow, params, None)?.id)?;
        let mut seen = rehearsal.seen();
        let unreached = || Preview {
            note: run.error.is_none().then(|| "the run does not reach this step".into()),
            error: run.error,
            ..Preview::default()
        };
        Ok(Preview { mails: std::mem::take(&mut seen.mails), ..seen.preview.take().unwrap_or_else(unreached) })
    }
}
