//! Opens a space, and makes every change to it one commit.

use std::path::Path;
use std::sync::Arc;

use eddy_engine::{Engine, Gathered, PatternKey, PatternState};
use eddy_snapshots::{Catalog, Prefix, Store};
use eddy_spec::Project;
use eddy_spec::protocol::Executor;
use jiff::{SignedDuration, Timestamp};
use parking_lot::{Condvar, Mutex, MutexGuard, RwLock};
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;

use super::core::Core;
use super::definitions;
use crate::refusal::Result;
use crate::stage::Staging;
use crate::tokens::{self, Tokens};
use crate::users::{self, Users};

pub struct SpaceOptions {
    /// How many runs may execute at once. With 0, none is started.
    pub workers: usize,
    /// Whether custom events go into the outbox.
    pub publishes: bool,
    /// What its own threads have. Without them, as for a single command, they take any run.
    pub labels: Option<Vec<String>>,
    /// How long a silent remote worker keeps its runs.
    pub lease: SignedDuration,
}

impl Default for SpaceOptions {
    fn default() -> Self {
        Self { workers: 0, publishes: false, labels: None, lease: SignedDuration::from_secs(10) }
    }
}

pub struct Space {
    pub name: String,
    pub(crate) dir: Arc<Path>,
    pub(crate) state: Arc<Path>,
    pub(crate) identity: Identity,
    pub(crate) options: SpaceOptions,
    pub(crate) store: Store,
    pub(crate) executor: Arc<dyn Executor>,
    pub(crate) core: Mutex<Core>,
    pub(crate) tokens: RwLock<Tokens>,
    pub(crate) users: RwLock<Users>,
    /// Held while edits are written.
    pub(crate) publishing: Mutex<()>,
    pub(crate) work: Condvar,
    /// Signalled when the next timer is sooner than it was.
    pub(crate) timers: Notify,
    /// Signalled when runs are ready and there are remote workers.
    pub(crate) offers: Notify,
    pub(crate) staging: Option<Staging>,
    pub(crate) myself: std::sync::Weak<Self>,
}

/// Tells this store from any other that has the same space.
#[derive(Serialize, Deserialize)]
pub(crate) struct Identity {
    pub id: String,
    pub created_at: Timestamp,
}

/// After a panic under the lock, memory and the store may disagree; a restart reads the store.
struct AbortOnPanic;

impl Drop for AbortOnPanic {
    fn drop(&mut self) {
        if std::thread::panicking() {
            std::process::abort();
        }
    }
}

impl Space {
    /// Without `project`, as when its files are broken, it takes the last good definitions.
    /// Interrupted chains stay as they are until `resume`.
    pub fn open(
        dir: &Path,
        state: &Path,
        project: Option<Arc<Project>>,
        executor: Arc<dyn Executor>,
        options: SpaceOptions,
    ) -> Result<Arc<Self>> {
        let store = Store::open(state)?;
        let project = project.map_or_else(|| definitions::last_good(&store, dir), Ok)?;
        Self::on(store, dir, state, project, executor, options, None)
    }

    pub(crate) fn on(
        store: Store,
        dir: &Path,
        state: &Path,
        project: Arc<Project>,
        executor: Arc<dyn Executor>,
        options: SpaceOptions,
        staging: Option<Staging>,
    ) -> Result<Arc<Self>> {
        let random = uuid::Uuid::new_v4();
        let workflows =
            store.scan(&Prefix::Workflow.key()).map(|record| record.map(|(key, state)| (key.text_at(0), state)));
        let counters = store.get(&Prefix::Meta.text("counters"))?.unwrap_or_default();
        let mut engine = Engine::new(
            project.clone(),
            counters,
            workflows.collect::<eddy_snapshots::Result<Vec<_>>>()?,
            random.as_fields().0,
        );
        restore_patterns(&store, &mut engine)?;

        let mut core = Core::new(engine, Catalog::load(&store)?, &store)?;
        let identity = store.get(&Prefix::Meta.text("identity"))?.unwrap_or_else(|| {
            let identity = Identity { id: random.simple().to_string()[20..].into(), created_at: Timestamp::now() };
            core.changes.put(Prefix::Meta.text("identity"), &identity);
            identity
        });
        core.record_definitions(&store, &project)?;
        let (tokens, users) = (tokens::load(&store)?.into(), users::load(&store)?.into());
        let (name, dir, state, core, work, timers) =
            (project.name.clone(), dir.into(), state.into(), core.into(), Condvar::new(), Notify::new());
        let space = Arc::new_cyclic(|myself| Self {
            name,
            dir,
            state,
            identity,
            options,
            store,
            executor,
            core,
            tokens,
            users,
            publishing: Mutex::default(),
            work,
            timers,
            offers: Notify::new(),
            staging,
            myself: myself.clone(),
        });
        space.update(|_, _| ());
        Ok(space)
    }

    pub(crate) fn project(&self) -> Arc<Project> {
        self.core.lock().engine.project().clone()
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.staging.as_ref().map_or_else(Timestamp::now, |staging| *staging.clock.lock())
    }

    /// All that `change` does is submitted as one commit. It is durable once `synced` returns.
    pub(crate) fn update<T>(&self, change: impl FnOnce(&mut Core, Timestamp) -> T) -> T {
        self.update_locked(&mut self.core.lock(), change)
    }

    pub(super) fn update_locked<T>(
        &self,
        core: &mut MutexGuard<Core>,
        change: impl FnOnce(&mut Core, Timestamp) -> T,
    ) -> T {
        let _guard = AbortOnPanic;
        let (now, next_tick) = (self.now(), core.engine.next_tick());
        if let Err(error) = self.refill(core, now) {
            tracing::error!(space = self.name, "cannot read the queued runs: {error}");
        }
        let result = change(core, now);
        core.flush(self, now);
        self.wake_a_thread(core);
        if !core.workers.is_empty() && core.engine.has_ready_runs(None) {
            self.offers.notify_one();
        }
        if core.engine.next_tick().is_some_and(|next| next_tick.is_none_or(|before| next < before)) {
            self.timers.notify_one();
        }
        result
    }

    /// Returns once all that has been decided so far is on disk.
    pub(crate) async fn synced(&self) {
        self.store.durable(self.store.latest()).await;
    }
}

fn restore_patterns(store: &Store, engine: &mut Engine) -> Result<()> {
    let mut keys = store.keys(&Prefix::Pattern.key()).peekable();
    while let Some(head) = keys.next().transpose()? {
        let mut held: Vec<Gathered> = Vec::new();
        while let Some(key) = keys.next_if(|key| key.as_ref().is_ok_and(|key| key.goes_on_after(&head))).transpose()? {
            held.extend(store.get(&key)?);
        }
        if let Some((key, state)) = store.get::<(PatternKey, PatternState)>(&head)? {
            engine.restore_pattern(key, state, held);
        }
    }
    Ok(())
}
