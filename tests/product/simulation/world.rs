//! A server, its clients and remote workers, and all that goes wrong between them.
//!
//! Whatever happens during an attempt's call to its host happens inside that call, so attempts interleave on one thread.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, Weak};
use std::time::Instant;

use eddy_events::{Record, Value};
use eddy_server::Stage;
use eddy_spec::protocol::Job;
use eddy_spec::records::Assignment;
use eddy_spec::rehearsal::Rehearsal;
use eddy_spec::remote::{Answer, Call, Profile};
use eddy_spec::{Project, Sources};
use eddy_worker::remote::{RemoteHost, Transport};
use jiff::SignedDuration;

use super::host::Meddled;

pub const JOBS: i64 = 4;
const ROUNDS: usize = 60;
const MAX_DEPTH: usize = 3;

/// A fault that the simulation must catch.
#[derive(Clone, Copy, PartialEq)]
pub enum Plant {
    Nothing,
    ReplyBeforeSync,
    EffectBeforeSync,
}

pub struct World {
    pub plant: Plant,
    pub rehearsal: Arc<Rehearsal>,
    project: Arc<Project>,
    myself: Weak<Self>,
    stage: OnceLock<Mutex<Stage>>,
    state: Mutex<State>,
}

struct State {
    random: fastrand::Rng,
    /// In a hundred calls. None once the faults have ended.
    meddling: u32,
    depth: usize,
    crashes: usize,
    capacity: usize,
    unacknowledged: Vec<i64>,
    /// Copies of workers' calls, which the network may deliver again at any time.
    echoes: Vec<Vec<u8>>,
    trace: Vec<&'static str>,
}

impl World {
    /// Gives what happened, or else the promise that was broken.
    pub fn play(seed: u64, plant: Plant) -> Result<Vec<&'static str>, String> {
        let (folder, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(seed));
        let project =
            Arc::new(Project::from_sources(folder.path(), Sources::of(include_str!("project.yaml"))).unwrap());
        let rehearsal = Arc::new(Rehearsal {
            folder: folder.path().into(),
            stand_ins: Some(Default::default()),
            ..Rehearsal::default()
        });
        let (meddling, capacity, (depth, crashes, echoes, trace)) =
            (random.u32(5..40), [1, 2, 100][random.usize(..3)], Default::default());
        let state =
            State { random, meddling, depth, crashes, capacity, unacknowledged: (1..=JOBS).collect(), echoes, trace }
                .into();
        let world = Arc::new_cyclic(|myself| Self {
            plant,
            rehearsal,
            project,
            myself: myself.clone(),
            stage: OnceLock::new(),
            state,
        });
        let executor = Arc::new(super::host::Local(Arc::downgrade(&world)));
        let stage = Stage::new(
            world.project.clone(),
            executor,
            world.rehearsal.clone(),
            "2027-01-01T00:00:00Z".parse().unwrap(),
        )
        .unwrap();
        stage.sync();
        stage.resume(capacity).unwrap();
        _ = world.stage.set(stage.into());

        (0..ROUNDS).for_each(|_| world.act());
        world.state().meddling = 0;
        while let Some(job) = { world.state().unacknowledged.first().copied() } {
            world.submit(job);
        }
        world.pass(11);
        world.stage().settle().map_err(|error| error.to_string())?;
        super::promises::check(&world)?;
        Ok(std::mem::take(&mut world.state().trace))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn stage(&self) -> Stage {
        self.stage.get().unwrap().lock().unwrap().clone()
    }

    fn happens(&self, percent: u32) -> bool {
        let mut state = self.state();
        state.meddling > 0 && state.random.u32(..100) < percent
    }

    fn note(&self, what: &'static str) {
        self.state().trace.push(what);
    }

    /// Perhaps lets something else happen just now.
    pub fn meddle(&self) {
        let State { meddling, depth, .. } = *self.state();
        if depth < MAX_DEPTH && self.happens(meddling) {
            self.state().depth += 1;
            self.act();
            self.state().depth -= 1;
        }
    }

    fn act(&self) {
        let choice = self.state().random.u32(..100);
        let job = self.state().random.i64(1..=JOBS);
        match choice {
            0..15 => self.submit(job),
            15..45 => self.note(if self.stage().step() { "run here" } else { "idle" }),
            45..70 => self.work_remotely(),
            70..76 => self.stage().sync(),
            76..84 => self.crash(),
            84..92 => self.echo(),
            _ => self.pass([3, 11, 61][job as usize % 3]),
        }
    }

    fn pass(&self, seconds: i64) {
        self.stage().pass(self.stage().now() + SignedDuration::from_secs(seconds));
    }

    fn crash(&self) {
        self.note("crash");
        let (stage, capacity) = (self.stage().crash().unwrap(), self.state().capacity);
        stage.resume(capacity).unwrap();
        *self.stage.get().unwrap().lock().unwrap() = stage;
        self.state().crashes += 1;
    }

    /// Whether the server lives to answer a request that it has just carried out.
    fn answers(&self, syncs: bool) -> bool {
        let crashes = self.state().crashes;
        self.meddle();
        let is_alive = self.state().crashes == crashes;
        if is_alive && syncs {
            self.stage().sync();
        }
        is_alive && !self.happens(10)
    }

    /// A client sends a job, with its key, until it hears that it was accepted. Some send it again all the same.
    fn submit(&self, job: i64) {
        if !self.state().unacknowledged.contains(&job) && !self.happens(20) {
            return;
        }
        self.note("submit");
        self.stage().fire("job", Record::from([("id".into(), Value::Int(job))]), Some(job.to_string())).unwrap();
        if self.answers(self.plant != Plant::ReplyBeforeSync) {
            self.state().unacknowledged.retain(|other| *other != job);
        }
    }

    fn echo(&self) {
        let mut state = self.state();
        let count = state.echoes.len();
        let at = count.saturating_sub(state.random.usize(1..8));
        let Some(call) = state.echoes.get(at).map(|bytes| rmp_serde::from_slice(bytes).unwrap()) else { return };
        drop(state);
        if self.happens(100) {
            self.note("echo");
            self.answer(call);
        }
    }

    /// The faults end before a run has lost so many workers that it is given up, as it then rightly fails.
    fn answer(&self, call: Call) -> Answer {
        let answer = self.stage().answer(call).unwrap();
        if let Answer::Run(Some(handover)) = &answer
            && handover.run.lease.as_ref().is_some_and(|lease| lease.losses + 2 >= Assignment::MAX_LOSSES)
        {
            self.state().meddling = 0;
        }
        answer
    }

    fn work_remotely(&self) {
        let profile = Profile { id: "remote".into(), name: "remote".into(), labels: Vec::new(), slots: 1 };
        let mut next = if let Ok(Answer::Run(run)) = self.call("", &Call::Claim(profile.clone())) { run } else { None };
        while let Some(handover) = next {
            self.note("run there");
            let host = RemoteHost::new(
                self.myself.upgrade().unwrap(),
                "",
                &handover,
                Instant::now() + std::time::Duration::from_secs(3600),
            );
            let job = Job {
                project: self.project.clone(),
                run: handover.run.into(),
                previous_success_at: None,
                state: handover.state.into(),
                journal: handover.journal,
                rehearsal: Some(self.rehearsal.clone()),
            };
            let outcome = Meddled { host: &host, world: self }.execute(job);
            // Or it is killed before it can tell.
            next =
                (!self.happens(5)).then(|| host.finish(outcome, self.happens(50).then(|| profile.clone()))).flatten();
        }
    }
}

impl Transport for World {
    fn call(&self, _: &str, call: &Call) -> Result<Answer, String> {
        let bytes = rmp_serde::to_vec_named(call).unwrap();
        self.state().echoes.push(bytes.clone());
        if self.happens(5) {
            return Err("the request is lost".into());
        }
        let answer = self.answer(rmp_serde::from_slice(&bytes).unwrap());
        if self.answers(true) { Ok(answer) } else { Err("the answer is lost".into()) }
    }
}
