//! SIGKILL at any moment loses nothing and doubles nothing.

use std::time::{Duration, Instant};

use crate::harness::*;

const KILLS: u32 = 25;

/// Kills `run WORKFLOW`, and then each `resume`, at seeded moments. The first few fall in start-up.
fn run_through_kills(project: &Project, workflow: &str) {
    let started = Instant::now();
    project.ok(&format!("run {workflow} --state trial"));
    let (whole, mut random) = (started.elapsed(), fastrand::Rng::with_seed(7));
    let (mut has_begun, mut kills_in_flight) = (false, 0);
    for attempt in 0..KILLS {
        let child = project.spawn(&if has_begun { "resume".into() } else { format!("run {workflow}") });
        let longest = if attempt < 6 { Duration::from_millis(6) * (attempt + 1) } else { whole / 12 };
        std::thread::sleep(longest.mul_f64(random.f64()));
        kill(child);
        // Looking opens the store, so it is done only while it decides what to start next.
        has_begun = has_begun || project.total("chains list") == 1;
        kills_in_flight += u32::from(attempt % 5 == 4 && project.total("chains list --status running") == 1);
    }
    assert!(kills_in_flight > 0, "no kill fell inside the work");
    project.ok("resume");
    assert_eq!((project.total("chains list"), project.total("chains list --status succeeded")), (1, 1));
}

#[test]
fn the_event_loop_gives_each_result_exactly_once() {
    let project = Project::with_regions(EVENT_LOOP, 3000);
    run_through_kills(&project, "start");
    assert_totals(&project.rows("results"), 3000);
    assert_eq!((project.total("runs list"), project.total("events list")), (6002, 6001));
}

#[test]
fn a_loop_step_saves_and_fires_exactly_once() {
    let project = Project::with_regions(
        "
events: { done: {} }
snapshots: { before: multi, results: multi }
workflows:
  w:
    steps:
      - read: data.csv
      - save: before
      - for_each: { by: region, steps: [sql: 'SELECT region, SUM(n) FROM input GROUP BY 1', save: results, fire: done] \
         }
      - export: all.csv",
        8000,
    );
    run_through_kills(&project, "w");
    assert_totals(&project.rows("results"), 8000);
    assert_eq!((project.rows("before").len(), project.total("events list")), (16_000, 8000));
    assert!(project.read("all.csv").lines().skip(1).eq(project.rows("results")));
    assert!(!project.files("").iter().any(|name| name.ends_with(".tmp")));
}

#[test]
fn a_wait_survives_a_kill_with_its_input_and_definitions() {
    let project = Project::with_regions("workflows: { w: { steps: [read: data.csv, wait: 3s, export: out.csv] } }", 2);
    let (running, original) = (project.spawn("run w"), project.read("data.csv"));
    project.await_run("waiting");
    kill(running);
    project.write("data.csv", "changed\n");
    project.write("eddy.yaml", "workflows: { other: { steps: [stop: x] } }");
    assert!(project.eddy("run other").err.contains("left 1 chain unfinished"));
    project.ok("resume");
    assert_eq!(project.read("out.csv"), original);
}
