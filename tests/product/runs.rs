//! A run is a transaction; its steps are a graph.

use crate::harness::*;

const GATED: &str = "
events: { done: {} }
snapshots: { seen: single, copy: single }
workflows:
  seed: { steps: [read: data.csv, save: seen] }
  w:
    params: { mark: { type: int, default: 0, keep: true } }
    steps:
      - load: seen
      - { id: data, read: data.csv }
      - save: copy
      - set: { mark: 7 }
      - fire: done
      - read: gate.csv
      - { from: data, export: out.csv }";

#[test]
fn a_failed_run_shows_nothing_and_its_retry_carries_on_with_the_same_input() {
    let project = Project::with_regions(GATED, 1);
    project.fails("run w", 1, "step `read#6` (eddy.yaml:14): there is no file gate.csv");
    assert!(project.rows("copy").is_empty() && project.total("events list") == 0);
    assert_eq!(project.json("params list")["items"][0]["value"], 0);

    let original = project.read("data.csv");
    project.write("data.csv", "changed\n1\n");
    project.write("gate.csv", "open\n");
    project.write("eddy.yaml", "broken: [");
    project.ok("runs retry 1");
    assert_eq!((project.read("out.csv"), project.rows("copy").len(), project.total("events list")), (original, 2, 1));
    assert_eq!(project.json("params list")["items"][0]["value"], 7);
    project.fails("runs retry 1", 2, "only a failed run");
}

#[test]
fn a_retry_refuses_where_what_the_run_read_has_been_replaced() {
    let project = Project::with_regions(GATED, 1);
    project.eddy("run w");
    project.ok("run seed");
    project.fails("runs retry 1", 2, "snapshot `seen` has changed since run 1 read it");
}

#[test]
fn commit_publishes_early_and_a_failed_call_that_is_let_go_leaves_nothing() {
    let project = Project::with_regions(
        "
snapshots: { early: multi, inner: multi, late: multi }
workflows:
  half: { steps: [save: inner, fail: no] }
  w:
    steps:
      - { id: data, read: data.csv }
      - { id: tried, call: half, on_error: continue }
      - { from: data, save: early, commit: true }
      - save: late
      - fail: 'the call {{ steps.tried.status }}'",
        1,
    );
    project.fails("run w", 1, "the call failed");
    project.fails("runs retry 1", 1, "the call failed");
    assert_eq!(["early", "inner", "late"].map(|name| project.rows(name).len()), [2, 0, 0]);
}

#[test]
fn steps_form_a_graph_and_tables_pass_through_those_that_make_none() {
    let project = Project::with_regions(
        "
workflows:
  double: { params: { by: int }, steps: [derive: { n: 'n * {{ params.by }}' }] }
  w:
    steps:
      - { id: joined, needs: [high, low], sql: 'SELECT high.n + low.n AS n FROM high JOIN low USING (region)' }
      - { if: rows | length > 5, filter: 'false' }
      - export: out.csv
      - { id: data, needs: [], read: data.csv }
      - { id: parts, split: n > 0 }
      - { id: high, needs: parts, call: { workflow: double, with: { by: 10 } } }
      - { id: low, needs: [], from: parts.rest, wait: 10ms }",
        2,
    );
    project.ok("run w");
    assert_eq!(project.read("out.csv"), "n\n9\n19\n");
}

#[test]
fn a_step_is_tried_again_and_times_out() {
    let project = Project::with_regions(
        "
workflows:
  flaky:
    steps:
      - { read: late.csv, retry: { attempts: 200, delay: 20ms } }
      - { needs: [], wait: 50ms }
      - sql: SELECT 1 AS n
      - export: late.csv
  hopeless: { steps: [{ fail: no, retry: 3 }] }
  sleepy: { timeout: 50ms, steps: [wait: 1h] }
  endless:
    steps:
      - { id: d, read: data.csv }
      - { sql: 'SELECT 1 FROM d a JOIN d b ON a.n + b.n < -5', timeout: 50ms }",
        50_000,
    );
    project.ok("run flaky");
    assert!(project.json("runs show 1")["steps"][0]["retries"].as_u64() > Some(0));
    project.fails("run hopeless", 1, "no");
    assert_eq!(project.json("runs show 2")["steps"][0]["retries"], 2);
    project.fails("run sleepy", 1, "the run timed out after 50ms");
    project.fails("run endless", 1, "the step timed out after 50ms");
}

#[test]
fn a_kept_parameter_holds_what_was_set_until_it_is_reset() {
    let project = Project::new(
        "
workflows:
  w:
    params: { n: { type: int | null, default: 1, keep: true } }
    steps:
      - sql: { query: 'SELECT NULLIF({{ params.n }} + 1, 4)', into: n }",
    );
    let after = |line: &str| {
        project.ok(line);
        project.json("params list")["items"][0]["value"].to_string()
    };
    assert_eq!(
        ["run w", "run w -p n=100", "run w", "run w", "run w", "params reset w"].map(after),
        ["2", "2", "3", "null", "null", "1"]
    );
}

#[test]
fn runs_that_update_the_same_state_take_turns() {
    let project = Project::with_regions(
        "
events: { each: {} }
snapshots: { counter: { batches: single, columns: { n: int } } }
automations: { add: { on: each, run: add } }
workflows:
  fan: { steps: [read: data.csv, fire: { event: each, each: row }] }
  add:
    params: { kept: { type: int, default: 0, keep: true } }
    steps:
      - load: counter
      - sql: SELECT COALESCE(MAX(n), 0) + 1 AS n FROM input
      - save: counter
      - set: { kept: '{{ params.kept + 1 }}' }",
        150,
    );
    project.ok("run fan");
    assert_eq!(project.rows("counter"), ["300"]);
    assert_eq!(project.json("params list")["items"][0]["value"], 300);
}

#[test]
fn a_waiting_run_is_cancelled_from_another_process() {
    let project = Project::with_regions(
        "snapshots: { s: single }\nworkflows: { w: { steps: [read: data.csv, save: s, wait: 1h] } }",
        1,
    );
    let running = project.spawn("run w --json");
    project.await_run("waiting");
    project.ok("runs cancel 1");
    let done = finish(running);
    assert!(done.code == 1 && done.out.contains(r#""status":"cancelled""#), "{}", done.out);
    assert!(project.rows("s").is_empty());
}

#[test]
fn a_runaway_is_parked_with_its_cycle_shown() {
    let project = Project::new(
        "
events: { x: {}, y: {} }
automations: { on_x: { on: x, run: B }, on_y: { on: y, run: A } }
workflows: { A: { steps: [fire: x] }, B: { steps: [fire: y] } }",
    );
    project.fails(
        "run A",
        1,
        "1000 runs in a row shrank no snapshot (`limits.idle_hops`), going round A → x → B → y → A",
    );
    let report = project.json("chains resume 1");
    assert_eq!((report["status"].as_str(), report["runs"]["succeeded"].as_u64()), (Some("parked"), Some(2000)));
    assert_eq!(project.json("chains cancel 1")["status"], "cancelled");
}
