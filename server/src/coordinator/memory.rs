//! Snapshots and kept parameters, as users see and change them from outside a run.

use bytes::Bytes;
use eddy_snapshots::{Ledger, Provenance, Shelf, ShelfKey, Store};
use eddy_spec::Project;
use eddy_spec::config::{Batches, SnapshotScope};
use eddy_spec::protocol::{Blobs, Upload, Write};
use eddy_spec::records::{Batch, BlobId, Chain, Status};
use jiff::{SignedDuration, Timestamp};

use super::Space;
use super::core::Core;
use crate::Refusal;
use crate::refusal::{Result, look_up};
use crate::views::{KeptParam, SnapshotSummary};

impl Blobs for Space {
    fn ends(&self, id: BlobId) -> Option<[Vec<u8>; 2]> {
        self.store.blob_ends(id)
    }

    fn blob(&self, id: BlobId) -> std::result::Result<Bytes, String> {
        let original = self.staging.as_ref().and_then(|staging| staging.original.as_ref());
        self.store
            .blob(id)
            .or_else(|error| original.map_or(Err(error), |original| original.0.store.blob(id)))
            .map_err(|error| error.to_string())
    }
}

fn summary(project: &Project, key: &ShelfKey, shelf: &Shelf) -> SnapshotSummary {
    let definition = project.snapshots.get(&key.name);
    SnapshotSummary {
        name: key.name.clone(),
        kind: definition.map(|snapshot| snapshot.batches),
        scope: definition.map(|snapshot| snapshot.scope).unwrap_or_default(),
        chain: Some(key.chain).filter(|chain| *chain != 0),
        batches: shelf.batches().len(),
        rows: shelf.rows,
        columns: shelf.columns().clone(),
        saved_at: shelf.batches().next_back().map(|batch| batch.time),
    }
}

impl Core {
    /// Applies each snapshot's `keep`. A batch of a chain that may still go on is spared.
    pub(crate) fn evict_batches(&mut self, store: &Store, unstored: &[&Chain], now: Timestamp) {
        let project = self.engine.project().clone();
        for (name, keep) in project.snapshots.iter().filter_map(|(name, snapshot)| Some((name, snapshot.keep?))) {
            let key = ShelfKey { chain: 0, name: name.clone() };
            let Some(shelf) = self.catalog.shelf(&key) else { continue };
            let surplus = keep.batches.map_or(0, |most| shelf.batches().len().saturating_sub(most.get() as usize));
            let is_old = |batch: &Batch| {
                keep.days.is_some_and(|days| {
                    now.duration_since(batch.time) > SignedDuration::from_hours(24 * i64::from(days.get()))
                })
            };
            let may_go_on = |number: u64| {
                let stored = || {
                    store
                        .get::<Chain>(&Ledger::Chains.record(number))
                        .map_or(Some(Status::Running), |chain| Some(chain?.status))
                };
                let status =
                    unstored.iter().find(|chain| chain.number == number).map(|chain| chain.status).or_else(stored);
                status.is_some_and(|status| status.is_open() || status == Status::Failed)
            };
            let expired = shelf
                .batches()
                .enumerate()
                .take_while(|(at, batch)| *at < surplus || is_old(batch))
                .map(|(_, batch)| batch);
            let expired = Vec::from_iter(expired);
            let by_chain = expired
                .chunk_by(|a, b| a.chain == b.chain)
                .filter(|same| !same[0].chain.is_some_and(|chain| may_go_on(chain.number())));
            for number in by_chain.flatten().map(|batch| batch.number).collect::<Vec<_>>() {
                self.catalog.evict(&key, number, &mut self.changes);
            }
        }
    }
}

impl Space {
    /// Every defined snapshot, then chains' copies and any that hold data but are no longer defined.
    pub(crate) fn snapshots(&self) -> Vec<SnapshotSummary> {
        let core = self.core.lock();
        let project = core.engine.project();
        let defined = project.snapshots.keys().map(|name| ShelfKey { chain: 0, name: name.clone() });
        let defined = defined.map(|key| summary(project, &key, &core.catalog.shelf(&key).cloned().unwrap_or_default()));
        let others = core.catalog.shelves().filter(|(key, shelf)| {
            shelf.batches().len() > 0 && (key.chain != 0 || !project.snapshots.contains_key(&key.name))
        });
        defined.chain(others.map(|(key, shelf)| summary(project, key, shelf))).collect()
    }

    /// For a snapshot of `scope: chain`, the given chain's copy, or else the newest.
    pub(crate) fn shelf(&self, name: &str, chain: Option<u64>) -> Result<(ShelfKey, Shelf, SnapshotSummary)> {
        let core = self.core.lock();
        let project = core.engine.project();
        let is_scoped = project.snapshots.get(name).is_none_or(|snapshot| snapshot.scope == SnapshotScope::Chain);
        let newest = || core.catalog.shelves().filter(|(key, _)| key.name == name).map(|(key, _)| key.chain).max();
        let key = ShelfKey { chain: chain.or_else(newest).filter(|_| is_scoped).unwrap_or(0), name: name.into() };
        let shelf =
            core.catalog.shelf(&key).cloned().or_else(|| project.snapshots.contains_key(name).then(Shelf::default));
        let shelf = shelf.ok_or_else(|| Refusal::unknown("snapshot", name, project.snapshots.keys()))?;
        Ok((key.clone(), shelf.clone(), summary(project, &key, &shelf)))
    }

    /// A change from outside takes no lock, so it must not fall inside a run's read and write.
    fn check_unused(core: &Core, what: &str, is_used_by: impl Fn(&eddy_spec::Access) -> bool) -> Result<()> {
        match core.engine.started_runs().find(|(_, access)| is_used_by(access)) {
            Some((run, _)) => Err(Refusal::conflict(format!(
                "run {run} is updating {what}; try again once it has ended, or cancel it"
            ))),
            None => Ok(()),
        }
    }

    pub(crate) fn delete_batches(&self, key: &ShelfKey, batch: Option<u64>, by: &str) -> Result<usize> {
        self.update(|core, now| {
            Self::check_unused(core, &format!("`{}`", key.name), |access| access.needs_to_itself(&key.name))?;
            let deleted = core.catalog.delete(key, batch, &mut core.changes);
            if let (Some(batch), 0) = (batch, deleted) {
                return Err(Refusal::unknown::<&str>("batch", &batch.to_string(), []).at("batch"));
            }
            core.audit(by, "delete batches", format!("{} ({deleted})", key.name), now);
            Ok(deleted)
        })
    }

    pub(crate) fn import(&self, name: &str, file: Upload, by: &str) -> Result<SnapshotSummary> {
        let project = self.project();
        let snapshot = look_up("snapshot", name, &project.snapshots)?;
        if snapshot.scope == SnapshotScope::Chain || (snapshot.batches == Batches::Single && file.label.is_some()) {
            return Err(Refusal::invalid(format!(
                "`{name}` cannot take this; import into a snapshot of the space, and label only a multi-batch one"
            )));
        }
        let ((key, shelf, _), target) = (self.shelf(name, None)?, format!("{name} ({})", file.name));
        let commit = self.executor.import(file, (name, snapshot), shelf.columns()).map_err(Refusal::invalid)?;
        self.update(|core, now| {
            core.check_room(self, now)?;
            Self::check_unused(core, &format!("`{name}`"), |access| access.needs_to_itself(name))?;
            let _held: Vec<_> = commit
                .blobs
                .into_iter()
                .map(|(id, parts)| core.catalog.add_blob(id, parts, &mut core.changes))
                .collect();
            for write in commit.writes {
                if let Write::Save { table, mode, columns, .. } = write {
                    core.catalog.save(
                        &key,
                        (table, mode, columns),
                        Provenance { time: now, run: None, event: None, chain: None },
                        &mut core.changes,
                    );
                }
            }
            core.evict_batches(&self.store, &[], now);
            core.audit(by, "import", target, now);
            Ok(summary(&project, &key, &core.catalog.shelf(&key).cloned().unwrap_or_default()))
        })
    }

    pub(crate) fn kept_params(&self) -> Vec<KeptParam> {
        let (project, kept) = (self.project(), self.core.lock().catalog.kept());
        let params =
            project.workflows.values().flat_map(|workflow| workflow.params.iter().map(move |param| (workflow, param)));
        let views = params.filter(|(_, param)| param.1.keep).map(|(workflow, (name, field))| {
            let stored = kept(&format!("{}/{name}", workflow.name)).value;
            let is_default = stored.is_none();
            KeptParam {
                workflow: workflow.name.clone(),
                name: name.clone(),
                value: stored.or(field.default.clone()).unwrap_or_default(),
                is_default,
            }
        });
        views.collect()
    }

    /// Resets one of a workflow's kept parameters, or all. Gives how many.
    pub(crate) fn reset_params(&self, workflow: &str, name: Option<&str>, by: &str) -> Result<usize> {
        let all = self.kept_params();
        let chosen =
            all.iter().filter(|param| param.workflow == workflow && name.is_none_or(|name| name == param.name));
        let chosen: Vec<String> = chosen.map(|param| format!("{workflow}/{}", param.name)).collect();
        if chosen.is_empty() {
            let known = all.iter().map(|param| format!("{} {}", param.workflow, param.name));
            return Err(Refusal::unknown(
                "kept parameter",
                format!("{workflow} {}", name.unwrap_or_default()).trim(),
                known,
            ));
        }
        self.update(|core, now| {
            Self::check_unused(core, "it", |access| chosen.iter().any(|param| access.keeps.contains(param)))?;
            for param in &chosen {
                core.catalog.keep(param, None, &mut core.changes);
                core.audit(by, "reset parameter", param, now);
            }
            Ok(chosen.len())
        })
    }
}
