//! What an action is given for one attempt, and what it gives back.

use std::panic::AssertUnwindSafe;
use std::sync::OnceLock;

use eddy_events::{Record, Value};
use eddy_spec::protocol::{Attempt, Entry, Staged};
use eddy_spec::records::Iterations;
use eddy_spec::{Bound, MAIN, Step};
use eddy_tables::Table;
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use crate::frame::{Frame, Setting, Slot};
use crate::halt::{Halt, Result};
use crate::run::Run;
use crate::steps;

/// Inside a loop, a shorter pause is slept through: going on after a real one replays the loop.
const SHORT_PAUSE: SignedDuration = SignedDuration::from_secs(1);
const NAP: std::time::Duration = std::time::Duration::from_millis(20);

/// What an action gives back. It changes nothing itself, so a failed attempt leaves no trace.
#[derive(Default)]
pub struct Output {
    /// Without a main table, the step passes its input on.
    pub tables: Vec<(&'static str, Slot)>,
    pub value: Value,
    pub sets: Record,
    pub staged: Vec<Staged>,
    pub rows: Option<usize>,
    pub note: Option<String>,
    pub iterations: Option<Iterations>,
    /// For a step that has failed and still has results.
    pub error: Option<String>,
    /// The file that it exported.
    pub file: Option<String>,
}

impl Output {
    pub fn table(table: Table) -> Self {
        Self::tables(vec![(MAIN, table)])
    }

    pub fn tables(tables: Vec<(&'static str, Table)>) -> Self {
        let rows = tables.iter().find(|table| table.0 == MAIN).map(|table| table.1.height());
        Self {
            rows,
            tables: tables.into_iter().map(|(output, table)| (output, Slot::Ready(table))).collect(),
            ..Self::default()
        }
    }
}

/// One attempt at a step, as its action sees it.
pub struct Context<'a> {
    pub frame: &'a Frame<'a>,
    pub step: &'a Step,
    pub run: &'a Run<'a>,
    /// For the steps inside it, and with its own deadline.
    pub setting: Setting<'a>,
    pub attempt: Attempt,
    /// The outputs that anything reads.
    pub wanted: &'a [&'static str],
    /// The input as templates see it, once one has asked.
    pub rows: OnceLock<std::result::Result<Bound, String>>,
    pub effect: Mutex<Effect>,
}

/// How an attempt's outside effect stands.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Effect {
    #[default]
    None,
    Begun,
    /// Another attempt could double it.
    Unknown,
}

impl Context<'_> {
    pub fn input(&self) -> Result<Table> {
        Ok(self.frame.slot(self.step.input).table(self.run)?)
    }

    pub fn may_go_on(&self) -> Result<()> {
        if self.run.host.is_interrupted() {
            return Err(Halt::Interrupted);
        }
        self.setting.deadline.map_or(Ok(()), |deadline| deadline.check(self.now()))
    }

    pub fn now(&self) -> Timestamp {
        self.run.host.now()
    }

    /// Gives up the worker until `time`, unless that is so soon that sleeping costs less.
    pub fn pause_until(&self, time: Timestamp) -> Result<()> {
        let time = self.setting.deadline.map_or(time, |deadline| deadline.at.min(time));
        while let Ok(left) = std::time::Duration::try_from(time.duration_since(self.now())) {
            let is_short = self.setting.transaction.is_iteration() && left <= SHORT_PAUSE.unsigned_abs();
            if left.is_zero() {
                break;
            }
            // A database transaction cannot be put aside, and a virtual clock moves only while no step runs.
            if self.run.job.rehearsal.is_some() || !(is_short || self.setting.database.is_some()) {
                return Err(Halt::waiting(time));
            }
            self.may_go_on()?;
            std::thread::sleep(left.min(NAP));
        }
        self.may_go_on()
    }

    /// An effect that was cut off stays unknown through `retry`, until the run is retried by hand.
    fn effect_paths(&self) -> [String; 2] {
        let Setting { path, round, .. } = &self.setting;
        [format!("{path}effect@{round}"), format!("{path}unknown@{}", self.run.job.run.retries)]
    }

    /// Fails where the effect has begun before, and may not be repeated.
    pub fn refuse_repeat(&self) -> Result<()> {
        match self.effect_paths().iter().any(|path| self.run.job.journal.contains_key(path)) && !self.step.idempotent {
            true if self.run.job.run.lease.is_some() => {
                Err(self.unknown_outcome("eddy stopped or lost its worker while this step ran"))
            }
            true => Err(self.unknown_outcome("eddy stopped while this step ran")),
            false => Ok(()),
        }
    }

    pub fn unknown_outcome(&self, reason: &str) -> Halt {
        if self.step.idempotent {
            return reason.to_owned().into();
        }
        let [_, path] = self.effect_paths();
        self.setting.transaction.note(path, Entry::Effect);
        *self.effect.lock() = Effect::Unknown;
        format!(
            "{reason}, so its outcome is unknown; check, then `eddy runs retry`, or mark the step `idempotent: true`"
        )
        .into()
    }

    /// Journals that an outside effect begins.
    pub fn begin_effect(&self) -> Result<()> {
        self.refuse_repeat()?;
        let [path, _] = self.effect_paths();
        self.setting.transaction.note(path, Entry::Effect);
        self.setting.transaction.suspend()?;
        self.run.host.sync()?;
        *self.effect.lock() = Effect::Begun;
        Ok(())
    }

    /// Names this step in this run, for another system, the same way after a crash.
    pub fn identity(&self, detail: &str) -> String {
        let digest = Sha256::digest(format!("{} {} {detail}", self.run.job.run.id, self.setting.lasting_path()));
        format!("{digest:x}")[..32].into()
    }

    pub fn perform(&self) -> Result<Option<Output>> {
        if self.attempt.failed > 0 {
            self.pause_until(self.attempt.starts_at)?
        } else {
            self.may_go_on()?
        }
        if !self.step.condition.as_ref().map_or(Ok(true), |condition| condition.holds(self))? {
            return Ok(None);
        }
        let result = std::panic::catch_unwind(AssertUnwindSafe(|| steps::perform(self))).unwrap_or_else(|panic| {
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Err(format!("eddy itself failed: {}; please report this", message.unwrap_or("a panic")).into())
        });
        // A late result counts as none, unless it tells of an effect; an error that a cancel caused is no failure.
        let effect = *self.effect.lock();
        if effect == Effect::None || (effect == Effect::Begun && result.is_err()) || self.run.host.is_interrupted() {
            self.may_go_on()?;
        }
        result.map(Some)
    }
}
