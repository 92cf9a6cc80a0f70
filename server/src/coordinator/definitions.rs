//! Each version of the definitions is stored for as long as a chain may need it.

use std::path::Path;
use std::sync::Arc;

use axum::http::StatusCode;
use eddy_snapshots::{Prefix, Store};
use eddy_spec::{Problem, Project, Sources};
use serde::{Deserialize, Serialize};

use super::Space;
use super::core::Core;
use crate::Refusal;
use crate::refusal::Result;

#[derive(Serialize, Deserialize)]
pub struct StoredDefinitions {
    sources: Sources,
    /// The last chain that began before another version took over.
    pub last_chain: Option<u64>,
}

pub(super) fn sources(store: &Store, digest: &str) -> Result<Sources> {
    let missing = || {
        Refusal::new(
            StatusCode::INTERNAL_SERVER_ERROR,
            format!("the definitions {digest} are missing from the state; restore a backup"),
        )
    };
    let stored: StoredDefinitions = store.get(&Prefix::Definitions.text(digest))?.ok_or_else(missing)?;
    Ok(stored.sources)
}

fn stored(store: &Store, dir: &Path, digest: &str) -> Result<Arc<Project>> {
    Ok(Arc::new(Project::from_sources(dir, sources(store, digest)?)?))
}

pub(super) fn last_good(store: &Store, dir: &Path) -> Result<Arc<Project>> {
    match store.get::<String>(&Prefix::Meta.text("definitions"))? {
        Some(digest) => stored(store, dir, &digest),
        None => Ok(Arc::new(Project::from_sources(dir, Sources::of(""))?)),
    }
}

impl Core {
    pub(super) fn project_of(&mut self, space: &Space, digest: &str) -> Result<Arc<Project>> {
        let current = Some(self.engine.project().clone()).filter(|current| current.digest == digest);
        if let Some(project) = current.or_else(|| self.projects.get(digest)?.upgrade()) {
            return Ok(project);
        }
        let project = stored(&space.store, &space.dir, digest)?;
        self.projects.retain(|_, known| known.strong_count() > 0);
        self.projects.insert(digest.into(), Arc::downgrade(&project));
        Ok(project)
    }

    pub(super) fn record_definitions(&mut self, store: &Store, project: &Project) -> Result<()> {
        let before: Option<String> = store.get(&Prefix::Meta.text("definitions"))?;
        if before.as_ref() == Some(&project.digest) {
            return Ok(());
        }
        if let Some(key) = before.map(|digest| Prefix::Definitions.text(&digest))
            && let Some(old) = store.get::<StoredDefinitions>(&key)?
        {
            self.changes.put(key, &StoredDefinitions { last_chain: Some(self.engine.counters().chains), ..old });
        }
        self.changes.put(
            Prefix::Definitions.text(&project.digest),
            &StoredDefinitions { sources: project.sources.clone(), last_chain: None },
        );
        self.changes.put(Prefix::Meta.text("definitions"), &project.digest);
        Ok(())
    }
}

impl Space {
    /// What the compiler cannot judge.
    pub(crate) fn problems_of(&self, project: &Project) -> Vec<Problem> {
        let renamed =
            format!("a running space cannot change its name; restore `name: {}`, or restart the server", self.name);
        let renamed = (project.name != self.name).then(|| Problem::error(Default::default(), renamed));
        self.executor.check(project).into_iter().chain(renamed).collect()
    }

    /// Takes up the files as they now are. If they are broken, the last good definitions stay.
    pub(crate) fn reload(&self, by: &str) -> Result<()> {
        let (current, was_broken) = (self.project(), self.core.lock().problems.is_some());
        if !was_broken && !current.sources.differ_from(&self.dir) {
            return Ok(());
        }
        let loaded = Project::load(&self.dir, &|project| self.problems_of(project));
        self.update(|core, now| match loaded {
            Ok(project) => {
                core.problems = None;
                if project.digest != core.engine.project().digest {
                    tracing::info!(space = self.name, definitions = project.digest, "reloaded");
                    core.audit(by, "change definitions", &project.digest, now);
                    // Slots that are due now belong to the definitions that had them.
                    let project = Arc::new(project);
                    core.engine.set_project(project.clone(), now);
                    core.record_definitions(&self.store, &project)?;
                }
                Ok(())
            }
            Err(problems) => {
                if core
                    .problems
                    .replace(problems.clone())
                    .is_none_or(|before| before.to_string() != problems.to_string())
                {
                    for problem in &problems.0 {
                        let help = problem.help.as_deref().unwrap_or_default();
                        tracing::error!(
                            space = self.name,
                            "not reloaded: {}:{}: {}; {help}",
                            problem.file,
                            problem.line,
                            problem.message
                        );
                    }
                }
                Err(problems.into())
            }
        })
    }
}
