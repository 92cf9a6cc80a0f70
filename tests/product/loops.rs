//! Loops: as one step, and as three workflows.

use crate::harness::*;

#[test]
fn each_group_gets_its_own_file_cell_for_cell() {
    let project = Project::new(
        "workflows: { w: { steps: [read: in.csv, for_each: { by: code, steps: [export: 'out/{{ item.code }}.csv'] }] \
         } }",
    );
    project.write("in.csv", "Code,price\n007,10.10\n7,1.5\n,NA\n\"\",\"a,b\"\na/b,-5\n007,=1+1\n");
    project.ok("run w");
    let files = project
        .files("out")
        .into_iter()
        .map(|name| format!("{name}: {}", project.read(&format!("out/{name}")).replace("Code,price\n", "")));
    assert_eq!(
        Vec::from_iter(files),
        [
            "%empty.csv: \"\",\"a,b\"\n",
            "%null.csv: ,NA\n",
            "007.csv: 007,10.10\n007,'=1+1\n",
            "7.csv: 7,1.5\n",
            "a%2Fb.csv: a/b,-5\n"
        ]
    );
}

#[test]
fn two_values_that_land_on_one_file_are_an_error_on_a_retry_too() {
    let project = Project::with_regions(
        "workflows: { w: { steps: [read: data.csv, for_each: { by: region, steps: [export: all.csv] }] } }",
        2,
    );
    project.fails("run w", 1, "has already written all.csv");
    project.fails("runs retry 1", 1, "has already written all.csv");
}

#[test]
fn three_failures_in_two_thousand_strand_nothing_and_a_retry_runs_exactly_those() {
    let project = Project::with_regions(
        "
snapshots: { results: multi }
workflows:
  w:
    steps:
      - read: data.csv
      - for_each:
          by: region
          steps:
            - { id: sum, sql: SELECT SUM(n) AS total FROM input }
            - save: results
            - { if: \"item.region in ['r5', 'r777', 'r1999']\", read: gate.csv }
            - { from: sum, filter: 'true' }
      - export: all.csv",
        2000,
    );
    project.fails("run w", 1, "3 of 2000 iterations failed, the first at region = r5");
    assert_eq!((project.rows("results").len(), project.total("runs iterations 1 --status failed")), (1997, 3));
    assert!(!project.path("all.csv").exists());
    project.write("gate.csv", "open\n");
    project.write("data.csv", "gone\n");
    project.ok("runs retry 1");
    assert_eq!(project.rows("results")[1996..], ["1998", "5", "777", "1999"]);
    assert_totals(&Vec::from_iter(project.read("all.csv").lines().skip(1).map(String::from)), 2000);
}

#[test]
fn a_loop_that_is_let_go_lists_its_failures() {
    let project = Project::new(
        "
workflows:
  w:
    params: { sum: { type: int, default: 0 } }
    steps:
      - id: each
        on_error: continue
        for_each:
          in: [1, 2, 3]
          steps:
            - set: { sum: '{{ params.sum + item.value }}' }
            - { if: item.value == 2, fail: two }
      - sql: SELECT value, error LIKE '%two' AS why, {{ params.sum }} AS sum FROM each.failed
      - export: out.csv",
    );
    project.ok("run w");
    assert_eq!(project.read("out.csv"), "value,why,sum\n2,true,4\n");
}

#[test]
fn a_loop_over_an_empty_table_succeeds_with_no_iterations() {
    let project = Project::with_regions(
        "workflows: { w: { steps: [read: data.csv, for_each: { by: region, steps: [fail: ran] }, export: out.csv] } }",
        0,
    );
    project.ok("run w");
    assert_eq!((project.total("runs iterations 1"), project.read("out.csv").as_str()), (0, "region\n"));
}

#[test]
fn nested_loops_commit_in_order_after_what_was_staged_before() {
    let project = Project::with_regions(
        "
snapshots: { log: multi }
workflows:
  w:
    steps:
      - sql: SELECT 'first' AS what
      - save: log
      - read: data.csv
      - for_each:
          by: region
          steps:
            - for_each:
                each: row
                concurrency: 2
                steps:
                  - wait: \"{{ '1100ms' if row.n == 1 else '0s' }}\"
                  - sql: SELECT {{ item.region ~ ':' ~ row.n }} AS what
                  - save: log",
        2,
    );
    project.ok("run w");
    assert_eq!(project.rows("log"), ["first", "r0:1", "r0:-1", "r1:2", "r1:-1"]);
}

#[test]
fn twenty_thousand_iterations_of_a_kilobyte_leave_a_small_workflow_its_turn() {
    let project = Project::with_regions(
        "
events: { go: {} }
snapshots: { results: multi }
automations: { large: { on: go, run: large }, small: { on: go, run: small } }
workflows:
  small: { steps: [wait: 200ms] }
  large:
    steps:
      - read: data.csv
      - for_each: { by: region, steps: [sql: \"SELECT region, SUM(n) AS total, REPEAT('x', 1000) AS text FROM input \
         GROUP BY 1\", save: results] }",
        20_000,
    );
    project.ok("fire go");
    assert_totals(&project.rows("results"), 20_000);
    let [large, small] = [1, 2].map(|run| {
        project.json(&format!("runs show {run}"))["finished_at"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap()
    });
    assert!(small < large);
}

#[test]
fn two_starts_of_the_event_loop_at_once_each_finish_with_every_result_once() {
    let project = Project::with_regions(EVENT_LOOP, 200);
    let server = project.spawn("serve --listen 127.0.0.1:0");
    // Two processes take turns at the state, unless a server holds it and runs both at once.
    while !project.path(".eddy/socket").exists() {
        std::thread::yield_now();
    }
    let starts = [project.spawn("run start --json"), project.spawn("run start --json")].map(finish);
    kill(server);
    let results = project.rows("results");
    for start in starts {
        let chain =
            serde_json::from_str::<serde_json::Value>(&start.out).unwrap()["chain"].as_str().unwrap().to_owned();
        assert_totals(&Vec::from_iter(results.iter().filter(|row| row.ends_with(&chain)).cloned()), 200);
    }
    assert_eq!(project.json("snapshots list")["total"], 3, "the chains' own copies are gone");
    assert!([project.spawn("run start"), project.spawn("run start")].map(finish).iter().all(|done| done.code == 0));
    assert_eq!(project.rows("results").len(), 800);
}

#[test]
fn a_cycle_that_drains_a_hundred_thousand_values_completes() {
    let project = Project::with_regions(
        "
events: { x: {}, y: {} }
snapshots: { queue: single }
automations: { on_x: { on: x, run: B }, on_y: { on: y, run: A } }
workflows:
  start: { steps: [read: data.csv, save: queue, fire: y] }
  A: { steps: [load: queue, { id: top, split: { first: 1 } }, fire: { event: x, each: row }, { from: top.rest, save: \
         queue }] }
  B: { steps: [fire: y] }",
        50_000,
    );
    let report = project.json("run start");
    assert_eq!(
        (report["status"].as_str(), report["workflows"]["B"]["succeeded"].as_u64()),
        (Some("succeeded"), Some(100_000))
    );
}
