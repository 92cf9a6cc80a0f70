//! The door: work from outside is checked, told from a repeat, and turned away under overload.

use axum::http::StatusCode;
use eddy_engine::Arrival;
use eddy_events::{Coercion, Event, Extras, Id, Origin, Record, check_record};
use eddy_snapshots::{Key, Prefix};
use eddy_spec::Project;
use eddy_spec::records::Cause;
use jiff::civil::Date;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Space;
use super::core::Core;
use crate::Refusal;
use crate::refusal::{Result, look_up};
use crate::views::Accepted;

const MAX_BACKFILL: usize = 10_000;

/// Who asks, and the key that tells a repeat of their request.
pub struct Request<'a> {
    /// For the record of who did what. An event from a source has its origin instead.
    pub by: Option<&'a str>,
    pub key: Option<String>,
}

/// What the first request with a key was answered.
#[derive(Serialize, Deserialize)]
pub struct Receipt {
    accepted: Accepted,
    pub time: Timestamp,
    /// Of the payload, so that a key that is used again for other work is refused, not dropped.
    digest: u64,
}

impl Receipt {
    pub const LIFETIME: SignedDuration = SignedDuration::from_hours(7 * 24);
}

struct Claim {
    key: Key,
    digest: u64,
}

impl Claim {
    fn new(target: &str, key: &str, payload: &Record) -> Self {
        let mut sorted = payload.clone();
        sorted.sort_unstable_keys();
        let digest = Sha256::digest(serde_json::to_vec(&sorted).unwrap_or_default());
        let key = Prefix::Idempotency.key().bytes(&Sha256::digest(format!("{target}\n{key}"))[..16]);
        Self { key, digest: digest.first_chunk().map_or(0, |bytes| u64::from_le_bytes(*bytes)) }
    }
}

fn check_size(project: &Project, payload: &Record) -> Result<()> {
    project.limits.check_payload(payload).map_err(|error| Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, error))
}

/// Types the payload. Another space's event has no declared fields here.
fn check_event(project: &Project, mut arrival: Arrival) -> Result<Arrival> {
    let name = &arrival.name;
    if name.contains('/') && matches!(arrival.origin, Origin::Space | Origin::Replay) {
        return check_size(project, &arrival.payload).map(|()| arrival);
    }
    let event = look_up("event", name, &project.events)?;
    if let (Some(source), Origin::Api | Origin::Nats) = (event.only_source(), arrival.origin) {
        return Err(Refusal::new(
            StatusCode::FORBIDDEN,
            format!("event `{name}` comes from {source} only; declare another event to fire by hand"),
        ));
    }
    let coercion =
        if matches!(arrival.origin, Origin::Watch | Origin::Replay) { Coercion::Lenient } else { Coercion::Strict };
    arrival.payload = check_record(&event.fields, arrival.payload, coercion, Extras::Keep)?;
    check_size(project, &arrival.payload)?;
    Ok(arrival)
}

impl Core {
    pub(crate) fn check_room(&mut self, space: &Space, now: Timestamp) -> Result<()> {
        let limits = &self.engine.project().limits;
        if now.duration_since(self.free_bytes.1).abs() > SignedDuration::from_millis(500) {
            self.free_bytes = (space.store.free_bytes(), now);
        }
        let (status, reason) = if self.pool.is_stopping {
            (StatusCode::SERVICE_UNAVAILABLE, "the server is stopping; try again shortly".into())
        } else if self.engine.open_runs() >= limits.open_runs {
            (
                StatusCode::TOO_MANY_REQUESTS,
                format!(
                    "the unfinished runs have reached `limits.open_runs`, at {}; try again shortly",
                    self.engine.open_runs()
                ),
            )
        } else if self.free_bytes.0 >> 20 < limits.free_megabytes {
            (
                StatusCode::INSUFFICIENT_STORAGE,
                format!(
                    "less than {} MB of disk is free (`limits.free_megabytes`); free some space",
                    limits.free_megabytes
                ),
            )
        } else {
            return Ok(());
        };
        Err(Refusal::new(status, reason))
    }

    /// Does `begin` unless the key has been seen, and then answers as it did the first time.
    fn once(
        &mut self,
        space: &Space,
        claim: Option<Claim>,
        now: Timestamp,
        begin: impl FnOnce(&mut Self) -> Result<Accepted>,
    ) -> Result<Accepted> {
        if let Some(claim) = &claim
            && let Some(first) = space
                .store
                .get::<Receipt>(&claim.key)?
                .filter(|first| now.duration_since(first.time) < Receipt::LIFETIME)
        {
            let reused = "this key was first used with another payload; give each piece of work a key of its own";
            return if first.digest == claim.digest {
                Ok(first.accepted)
            } else {
                Err(Refusal::new(StatusCode::UNPROCESSABLE_ENTITY, reused).at("Idempotency-Key"))
            };
        }
        self.check_room(space, now)?;
        let accepted = begin(self)?;
        if let Some(Claim { key, digest }) = claim {
            self.changes.put(key, &Receipt { accepted, time: now, digest });
        }
        Ok(accepted)
    }

    pub(crate) fn accept(
        &mut self,
        space: &Space,
        arrival: Arrival,
        request: Request,
        now: Timestamp,
    ) -> Result<Accepted> {
        let claim = request.key.map(|key| Claim::new(&format!("event {}", arrival.name), &key, &arrival.payload));
        self.once(space, claim, now, |core| {
            let arrival = check_event(core.engine.project(), arrival)?;
            let target = request
                .by
                .map(|by| (by, if arrival.origin == Origin::Replay { "replay" } else { "fire" }, arrival.name.clone()));
            let (id, chain) = core.engine.accept(arrival, now);
            target.into_iter().for_each(|(by, action, name)| {
                core.audit(by, action, format!("{name} (chain {})", chain.number()), now)
            });
            Ok(Accepted { id, chain })
        })
    }

    /// For a source that cannot be told of a refusal. Fails only where trying again can help.
    /// `position` is the event's place in its source.
    pub(crate) fn accept_or_reject(
        &mut self,
        space: &Space,
        arrival: Arrival,
        key: Option<String>,
        position: &str,
        now: Timestamp,
    ) -> Result<()> {
        match self.accept(space, arrival.clone(), Request { by: None, key }, now) {
            Err(refusal) if !refusal.is_temporary() => self.reject(space, arrival, refusal.detail, position, now),
            result => result.map(drop),
        }
    }

    /// Keeps a message that nobody can be told about. `position` makes its redelivery harmless.
    pub(crate) fn reject(
        &mut self,
        space: &Space,
        arrival: Arrival,
        reason: String,
        position: &str,
        now: Timestamp,
    ) -> Result<()> {
        tracing::warn!(space = space.name, event = arrival.name, "rejected an event: {reason}");
        let claim = Claim::new("rejected", position, &Record::new());
        self.once(space, Some(claim), now, |core| {
            let id = core.engine.reject(arrival, reason, now);
            Ok(Accepted { id, chain: id })
        })
        .map(drop)
    }
}

impl Space {
    pub(crate) fn start(
        &self,
        workflow: &str,
        params: Record,
        date: Option<Date>,
        request: Request,
    ) -> Result<Accepted> {
        let claim = request.key.map(|key| Claim::new(&format!("workflow {workflow} {date:?}"), &key, &params));
        self.update(|core, now| {
            core.once(self, claim, now, |core| {
                let project = core.engine.project();
                let fields = &look_up("workflow", workflow, &project.workflows)?.params;
                let params = check_record(fields, params, Coercion::Strict, Extras::Refuse)?;
                check_size(project, &params)?;
                let (chain, id) = core.engine.start(workflow, params, date, Cause::default(), now);
                core.audit(request.by.unwrap_or_default(), "run", format!("{workflow} (run {})", id.number()), now);
                Ok(Accepted { id, chain })
            })
        })
    }

    /// Fires a past event again, under today's definitions. A rejected one is checked anew.
    pub(crate) fn replay(&self, event: Event, by: &str) -> Result<Accepted> {
        let is_raw = event.rejected.is_some() && event.payload.keys().eq(["body"]);
        if event.origin == Origin::BuiltIn || is_raw {
            return Err(Refusal::conflict(format!(
                "event {} is built in or was not JSON, and cannot be replayed; start its workflow by hand",
                event.number
            )));
        }
        // What was refused for its source stays refused.
        let origin =
            if event.rejected.is_some() && event.origin == Origin::Nats { Origin::Nats } else { Origin::Replay };
        self.update(|core, now| {
            core.accept(
                self,
                Arrival { name: event.name, payload: event.payload, origin, time: now, idle_hops: 0 },
                Request { by: Some(by), key: None },
                now,
            )
        })
    }

    /// Starts a run for each of a schedule's slots on these days, whether or not it is enabled.
    pub(crate) fn backfill(&self, name: &str, days: std::ops::RangeInclusive<Date>, by: &str) -> Result<Vec<Id>> {
        self.update(|core, now| {
            let project = core.engine.project().clone();
            let scheduled =
                || project.workflows.values().filter_map(|workflow| Some((workflow, workflow.schedule.as_ref()?)));
            let found = scheduled().find(|found| found.0.name == name);
            let (workflow, schedule) = found
                .ok_or_else(|| Refusal::unknown("scheduled workflow", name, scheduled().map(|found| &found.0.name)))?;
            let zone = schedule.zone();
            let before = zone
                .to_timestamp((*days.start()).into())
                .and_then(|start| start.checked_sub(SignedDuration::from_secs(1)));
            let slots = std::iter::successors(before.ok().and_then(|before| schedule.next_after(before)), |slot| {
                schedule.next_after(*slot)
            });
            let slots: Vec<Timestamp> =
                slots.take_while(|slot| zone.to_datetime(*slot).date() <= *days.end()).take(MAX_BACKFILL + 1).collect();
            match slots.len() {
                0 => {
                    return Err(Refusal::invalid(
                        "the schedule has no slot on those days; check them against its `from`, `until` and `except`",
                    )
                    .at("from"));
                }
                1..=MAX_BACKFILL => core.check_room(self, now)?,
                _ => {
                    return Err(Refusal::invalid(format!(
                        "those days have more than {MAX_BACKFILL} slots; backfill a shorter range at a time"
                    ))
                    .at("until"));
                }
            }
            core.audit(by, "backfill", format!("{name} ({} to {})", days.start(), days.end()), now);
            Ok(slots.into_iter().map(|slot| core.engine.start_slot(workflow, schedule, slot, now)).collect())
        })
    }
}
