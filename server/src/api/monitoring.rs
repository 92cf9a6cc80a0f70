//! Health, and metrics in Prometheus' text format.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::{Method, StatusCode, header};
use axum::response::IntoResponse;
use schemars::JsonSchema;
use serde::Serialize;

use super::access::Caller;
use super::{App, Routes};
use crate::refusal::Result;

pub fn routes(routes: &mut Routes) {
    routes.add(Method::GET, "/healthz", health, "Says whether the server takes work: 200 or 503").gives::<Health>(200);
    routes.add(Method::GET, "/metrics", metrics, "Gives Prometheus metrics").gives_file("text/plain");
}

#[derive(Serialize, JsonSchema)]
struct Health {
    /// `ok`, or `unavailable` while it stops or its disk is nearly full.
    status: &'static str,
}

async fn health(State(app): State<Arc<App>>) -> (StatusCode, Json<Health>) {
    // A long queue is no reason to restart a server.
    let takes_work = |space: &Arc<crate::Space>| {
        space.update(|core, now| core.check_room(space, now)).err().is_none_or(|refusal| refusal.status < 500)
    };
    match app.spaces.iter().all(takes_work) {
        true => (StatusCode::OK, Json(Health { status: "ok" })),
        false => (StatusCode::SERVICE_UNAVAILABLE, Json(Health { status: "unavailable" })),
    }
}

async fn metrics(State(app): State<Arc<App>>, caller: Caller) -> Result<impl IntoResponse> {
    let mut families: BTreeMap<(&str, &str), String> = BTreeMap::new();
    // Names hold nothing that a label would have to escape.
    let mut add = |name: &'static str, help: &'static str, labels: &str, value: u64| {
        *families.entry((name, help)).or_default() += &format!("{name}{{{labels}}} {value}\n");
    };
    for space in caller.spaces(&app) {
        let own = format!("space=\"{}\"", space.name);
        if let Some(bus) = &app.bus {
            add("eddy_outbox_events", "Events that NATS has yet to take.", &own, space.unpublished()? as u64);
            add("eddy_nats_connected", "Whether NATS is connected.", &own, bus.is_connected().into());
        }
        add("eddy_free_disk_bytes", "Free space on the state's disk.", &own, space.store.free_bytes());
        let core = space.core.lock();
        for ((name, status), count) in &core.ended {
            let labels = format!("{own},workflow=\"{}\",status=\"{status}\"", core.names[*name as usize - 1]);
            add("eddy_runs_total", "Runs that have ended since the start.", &labels, *count);
        }
        for (workflow, time) in core.engine.last_successes() {
            let labels = format!("{own},workflow=\"{workflow}\"");
            add(
                "eddy_last_success_timestamp_seconds",
                "When the last successful run started.",
                &labels,
                time.as_second().unsigned_abs(),
            );
        }
        add("eddy_events_total", "Events ever recorded.", &own, core.engine.counters().events);
        add("eddy_workers", "Remote workers that are heard from.", &own, core.workers.len() as u64);
        add("eddy_leases_expired_total", "Runs that a silent worker has lost.", &own, core.expired_leases);
        add("eddy_open_runs", "Runs that are queued, running or waiting.", &own, core.engine.open_runs() as u64);
        add("eddy_running_runs", "Runs that have a worker.", &own, core.attempts.len() as u64);
        add("eddy_open_chains", "Chains that are going.", &own, core.engine.open_chains().len() as u64);
        add(
            "eddy_definition_problems",
            "Problems in the project's files.",
            &own,
            core.problems.as_ref().map_or(0, |problems| problems.0.len() as u64),
        );
    }
    let text = families.into_iter().map(|((name, help), lines)| {
        format!(
            "# HELP {name} {help}\n# TYPE {name} {}\n{lines}",
            if name.ends_with("_total") { "counter" } else { "gauge" }
        )
    });
    Ok(([(header::CONTENT_TYPE, "text/plain; version=0.0.4")], text.collect::<String>()))
}
