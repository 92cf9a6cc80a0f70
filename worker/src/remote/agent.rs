//! A worker's threads: one for each slot, and one for heartbeats.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use eddy_spec::Project;
use eddy_spec::protocol::{Executor, Host, Job, Outcome, STACK_BYTES};
use eddy_spec::remote::{Answer, Call, Handover, Profile};
use indexmap::IndexMap;
use parking_lot::{Condvar, Mutex};
use tokio::sync::watch;

use super::{RemoteHost, Transport};
use crate::Worker;

const HEARTBEAT: Duration = Duration::from_secs(1);
const KEPT_DEFINITIONS: usize = 16;

pub struct Agent {
    transport: Arc<dyn Transport>,
    profile: Profile,
    spaces: Vec<String>,
    /// By space: its folder here, where that is not the server's.
    dirs: HashMap<String, PathBuf>,
    worker: Worker,
    /// By space and digest.
    projects: Mutex<IndexMap<(String, String), Arc<Project>>>,
    state: Mutex<State>,
    wake: Condvar,
    pub(super) has_room: watch::Sender<bool>,
    /// Each space and work queue that it may take from.
    pub(super) queues: watch::Sender<BTreeSet<(String, String)>>,
}

#[derive(Default)]
struct State {
    /// Spaces that may have a run ready.
    hints: VecDeque<String>,
    idle: usize,
    busy: usize,
    hosts: Vec<Arc<RemoteHost>>,
    is_draining: bool,
}

impl Agent {
    /// Starts its threads, once the server has heard of it.
    pub fn start(
        transport: Arc<dyn Transport>,
        profile: Profile,
        spaces: Vec<String>,
        dirs: HashMap<String, PathBuf>,
    ) -> Result<Arc<Self>, String> {
        let (worker, projects, state, wake, has_room, queues) = Default::default();
        let agent =
            Arc::new(Self { transport, profile, spaces, dirs, worker, projects, state, wake, has_room, queues });
        let mut interval = agent.beat(false)?;
        let spawn = |name: &str, work: Box<dyn FnOnce() + Send>| {
            let thread = std::thread::Builder::new().name(name.into()).stack_size(STACK_BYTES).spawn(work);
            thread.map(drop).map_err(|error| format!("cannot start a thread: {error}; give fewer --slots"))
        };
        for own in std::iter::repeat_n(agent.clone(), agent.profile.slots) {
            spawn("run", Box::new(move || own.work()))?;
        }
        let (own, mut is_cut_off) = (agent.clone(), false);
        let beat = move || loop {
            std::thread::sleep(if is_cut_off { interval / 5 } else { interval });
            let beaten = own.beat(false).map(|asked| interval = asked);
            match (&beaten, std::mem::replace(&mut is_cut_off, beaten.is_err())) {
                (Err(error), false) => tracing::warn!("work is held up, and will be tried again: {error}"),
                (Ok(()), true) => tracing::info!("work goes on"),
                _ => {}
            }
        };
        spawn("heartbeat", Box::new(beat)).map(|()| agent)
    }

    /// Gives the time until the next one.
    fn beat(&self, is_leaving: bool) -> Result<Duration, String> {
        let mut interval = Ok(HEARTBEAT);
        for space in &self.spaces {
            let (hosts, is_draining) = {
                let state = self.state.lock();
                (
                    Vec::from_iter(
                        state.hosts.iter().filter(|host| host.space == *space && !host.is_interrupted()).cloned(),
                    ),
                    state.is_draining,
                )
            };
            let (runs, asked_at) = (hosts.iter().map(|host| host.standing()).collect(), Instant::now());
            let pulse = match self
                .transport
                .call(space, &Call::Heartbeat { worker: self.profile.clone(), runs, is_draining, is_leaving })
            {
                Ok(Answer::Heartbeat(pulse)) => pulse,
                other => {
                    interval = Err(other.err().unwrap_or_default());
                    continue;
                }
            };
            let dir = self.dirs.get(space).unwrap_or(&pulse.dir);
            let missing = || {
                format!(
                    "the folder of `{space}`, {}, is not on this host; mount it there, or give `--project {space}=DIR`",
                    dir.display()
                )
            };
            interval = interval.and_then(|interval| if dir.is_dir() { Ok(interval) } else { Err(missing()) });
            let lease = Duration::from_millis(pulse.lease_millis);
            for host in hosts {
                match pulse.lost.iter().find(|lost| lost.0 == host.ticket) {
                    Some((_, is_cancelled)) => host.lose(*is_cancelled),
                    None => host.renew(asked_at + lease),
                }
            }
            let queues = pulse.queues.into_iter().map(|queue| (space.clone(), queue));
            self.queues.send_if_modified(|known| queues.filter(|queue| known.insert(queue.clone())).count() > 0);
            if pulse.has_work {
                self.hint(space);
            }
            interval = interval.map(|interval| interval.min(lease / 4));
        }
        interval
    }

    /// Gives whether a slot is free to act on it.
    pub(super) fn hint(&self, space: &str) -> bool {
        let mut state = self.state.lock();
        if state.hints.iter().all(|known| known != space) {
            state.hints.push_back(space.into());
            self.wake.notify_one();
        }
        state.idle > 0 && !state.is_draining
    }

    fn work(&self) {
        loop {
            let mut state = self.state.lock();
            state.idle += 1;
            self.has_room.send_if_modified(|room| std::mem::replace(room, !state.is_draining) != *room);
            self.wake.wait_while(&mut state, |state| state.hints.is_empty() && !state.is_draining);
            state.idle -= 1;
            self.has_room
                .send_if_modified(|room| std::mem::replace(room, state.idle > 0 && !state.is_draining) != *room);
            let Some(space) = state.hints.pop_front().filter(|_| !state.is_draining) else { return };
            state.busy += 1;
            drop(state);
            let mut asked_at = Instant::now();
            let mut next = if let Ok(Answer::Run(run)) = self.transport.call(&space, &Call::Claim(self.profile.clone()))
            {
                run
            } else {
                None
            };
            while let Some(handover) = next {
                (next, asked_at) = self.execute(&space, *handover, asked_at);
            }
            self.state.lock().busy -= 1;
        }
    }

    /// Gives the next run, and when it was asked for.
    fn execute(&self, space: &str, handover: Handover, asked_at: Instant) -> (Option<Box<Handover>>, Instant) {
        let host = Arc::new(RemoteHost::new(self.transport.clone(), space, &handover, asked_at));
        self.state.lock().hosts.push(host.clone());
        if handover.has_more {
            self.hint(space);
        }
        let Handover { run, definitions, dir, state, previous_success_at, journal, .. } = handover;
        let Ok(dir) = self.dirs.get(space).unwrap_or(&dir).canonicalize() else {
            // Another worker may still have the folder.
            host.finish(Outcome::interrupted(), None);
            self.state.lock().hosts.retain(|other| !Arc::ptr_eq(other, &host));
            std::thread::sleep(HEARTBEAT);
            return (None, asked_at);
        };
        let outcome = match self.project(space, definitions, &dir) {
            Ok(Some(project)) => {
                let job = Job {
                    project,
                    run: run.into(),
                    previous_success_at,
                    state: state.into(),
                    journal,
                    rehearsal: None,
                };
                Outcome::unless_panicking(|| self.worker.execute(job, &*host))
            }
            Ok(None) => Outcome::interrupted(),
            Err(error) => Outcome::failure(format!("on worker {}: {error}", self.profile.name)),
        };
        let state = self.state.lock();
        // Other spaces get their turn.
        let wants_more = !state.is_draining && (state.idle > 0 || state.hints.iter().all(|hint| hint == space));
        drop(state);
        let (asked_at, next) = (Instant::now(), host.finish(outcome, wants_more.then(|| self.profile.clone())));
        self.state.lock().hosts.retain(|other| !Arc::ptr_eq(other, &host));
        if !wants_more {
            self.hint(space);
        }
        (next, asked_at)
    }

    /// Compiled here, so that its secrets are this host's. Nothing while the server is out of reach.
    fn project(&self, space: &str, digest: String, dir: &Path) -> Result<Option<Arc<Project>>, String> {
        let (mut projects, key) = (self.projects.lock(), (space.to_owned(), digest));
        if let Some(project) = projects.get(&key) {
            return Ok(Some(project.clone()));
        }
        let Ok(Answer::Definitions(sources)) = self.transport.call(space, &Call::Definitions(key.1.clone())) else {
            return Ok(None);
        };
        let project = Arc::new(Project::from_sources(dir, sources).map_err(|problems| problems.to_string())?);
        if projects.len() == KEPT_DEFINITIONS {
            projects.shift_remove_index(0);
        }
        Ok(Some(projects.entry(key).or_insert(project).clone()))
    }

    /// Takes no more runs, gives those under way `grace` to end, and hands the rest back.
    pub fn drain(&self, grace: Duration) {
        self.state.lock().is_draining = true;
        self.wake.notify_all();
        _ = self.beat(false);
        for limit in [grace, Duration::from_secs(3)] {
            let until = Instant::now() + limit;
            while self.state.lock().busy > 0 && Instant::now() < until {
                std::thread::sleep(Duration::from_millis(10));
            }
            self.state.lock().hosts.iter().for_each(|host| host.lose(false));
        }
        _ = self.beat(true);
    }
}
