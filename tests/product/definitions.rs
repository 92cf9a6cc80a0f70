//! Projects, parameters and wrong calls.

use crate::harness::*;

#[test]
fn check_reports_problems_in_every_file_with_their_place() {
    let project = Project::new("include: flows/*.yaml\nworkflows:\n  main:\n    steps:\n      - call: helpr\n");
    project.write(
        "flows/more.yaml",
        "workflows:\n  helper:\n    steps:\n      - sql: { file: q.sql }\n      - filter: a >\n",
    );
    project.write("q.sql", "SELEKT 1");
    let report = project.json("check");
    let places: Vec<String> = report["problems"]
        .as_array()
        .unwrap()
        .iter()
        .map(|problem| format!("{}:{}", problem["file"].as_str().unwrap(), problem["line"]))
        .collect();
    assert_eq!(places, ["eddy.yaml:5", "flows/more.yaml:5", "q.sql:1"]);
    project.fails("run main", 2, "did you mean `helper`?");
    assert!(!project.path(".eddy").exists());
}

#[test]
fn parameters_are_typed_and_a_wrong_call_changes_nothing() {
    let project = Project::new(
        "
vars: { greeting: { env: GREETING }, limit: { env: UNSET, default: 5 } }
workflows:
  w:
    params: { day: date, price: decimal, size: { type: string | null, one_of: [small, large], default: small } }
    steps:
      - sql: SELECT {{ params.day + vars.limit }} AS d, {{ params.price * 2 }} AS p, {{ params.size }} AS s, {{ \
         vars.greeting }} AS g, {{ run.date }} AS r
      - export: out.csv",
    );
    project.fails("run w -p day=2027-01-31", 2, "`price` is required");
    project.fails("run w -p day=31.1. -p price=1", 2, "`day` must be a date");
    project.fails("run w -p day=2027-01-31 -p price=1 -p size=larg", 2, "did you mean `large`?");
    project.fails("run w -p dya=2027-01-31", 2, "did you mean `day`?");
    assert!(!project.path(".eddy").exists());
    project.ok("run w -p day=2027-01-31 -p price=10.10 -p size=null --date 2026-05-01");
    assert_eq!(project.read("out.csv"), "d,p,s,g,r\n2027-02-05,20.20,,hello,2026-05-01\n");
}

#[test]
fn a_value_from_an_event_stays_text_in_sql_and_paths() {
    let project = Project::new(
        "
events: { seen: { fields: { v: string } } }
automations: { a: { on: seen, run: w } }
workflows:
  w:
    params: { v: string }
    steps:
      - sql: SELECT '{{ params.v }}' AS v
      - export: out/{{ params.v }}.csv",
    );
    for (value, file) in [
        ("{{6*7}}", "{{6%2A7}}"),
        ("O'Brien", "O'Brien"),
        ("../x", "%2E.%2Fx"),
        ("$(id)", "$(id)"),
        ("\\');--", "%5C');--"),
    ] {
        project.ok(&format!("fire seen -p v={value}"));
        assert_eq!(project.read(&format!("out/{file}.csv")), format!("v\n{value}\n"));
    }
}

#[test]
fn a_path_stays_in_the_project_and_off_its_state_and_secrets() {
    let outside = Project::with_regions("", 1);
    let yaml = "vars: { key: { file: key.csv } }\nworkflows: { w: { params: { p: path }, steps: [read: { path: '{{ \
                params.p }}', format: csv }] } }";
    let project = Project::new(yaml);
    project.write("key.csv", "secret");
    std::os::unix::fs::symlink(outside.path(""), project.path("link")).unwrap();
    for path in [outside.path("data.csv").to_str().unwrap(), "link/data.csv", "../*/data.csv", "nowhere/../../x.csv"] {
        project.fails(&format!("run w -p p={path}"), 1, "outside the project");
    }
    for path in ["eddy.yaml", "key.csv", ".eddy/lock"] {
        project.fails(&format!("run w -p p={path}"), 1, "steps cannot touch");
    }
    project.write("eddy.yaml", &format!("folders: [link]\n{yaml}"));
    project.ok("run w -p p=link/data.csv");
}

#[test]
fn an_automation_filters_and_maps_and_says_why_it_did_not_start() {
    let project = Project::new(
        "
events: { sold: { fields: { amount: decimal } } }
automations:
  large: { on: sold, if: event.amount > 100, run: w, with: { n: '{{ event.amount * 2 }}' } }
  off: { on: sold, run: w, with: { n: 1 }, enabled: false }
workflows: { w: { params: { n: decimal }, steps: [stop: '{{ params.n }}'] } }",
    );
    assert_eq!(project.json("fire sold -p amount=99.50")["runs"]["succeeded"], 0);
    assert_eq!(project.json("fire sold -p amount=100.50")["runs"]["succeeded"], 1);
    assert_eq!(project.json("runs show 1")["message"], "201.00");
    let why = project.ok("events show 1");
    assert!(why.contains("`event.amount > 100` is false") && why.contains("it is disabled"), "{why}");
}
