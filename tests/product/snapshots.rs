//! Snapshots: batches, labels, keys and provenance.

use crate::harness::*;

#[test]
fn labels_replace_and_a_run_reads_its_own_writes() {
    let project = Project::new(
        "
snapshots: { s: multi }
workflows:
  w:
    params: { label: string | null, n: int }
    steps:
      - sql: SELECT {{ params.n }} AS n
      - save: { snapshot: s, replace: '{{ params.label }}' }
      - load: s
      - export: out.csv",
    );
    for (label, n) in [("a", 1), ("null", 2), ("", 3), ("a", 4), ("null", 5)] {
        project.ok(&format!("run w -p label={label} -p n={n}"));
    }
    assert_eq!(project.read("out.csv"), "n\n3\n4\n5\n");
    assert_eq!(project.rows("s"), ["3", "4", "5"]);
    assert_eq!(project.json("snapshots show s")["batches"]["items"][0]["run"], project.json("runs show 5")["id"]);
}

#[test]
fn a_key_updates_rows_and_keeps_the_columns_that_the_update_lacks() {
    for (batches, expected) in [("single", ["1,9,a", "2,2,b", "3,3,"]), ("multi", ["2,2,b", "3,3,", "1,9,a"])] {
        let project = Project::new(&format!(
            "snapshots: {{ s: {batches} }}\nworkflows: {{ w: {{ steps: [read: in.csv, save: {{ snapshot: s, key: id \
             }}] }} }}"
        ));
        for file in ["id,n,note\n1,1,a\n2,2,b\n", "id,n\n3,3\n1,9\n"] {
            project.write("in.csv", file);
            project.ok("run w");
        }
        assert_eq!(project.rows("s"), expected);
        project.write("in.csv", "id,n\n1,1\n1,2\n");
        project.fails("run w", 1, "more than one row has the key id = 1");
    }
}

#[test]
fn a_table_that_nothing_holds_leaves_the_disk() {
    let project = Project::with_regions(
        "snapshots: { s: single }\nworkflows: { w: { steps: [read: data.csv, save: s, wait: 10ms] } }",
        20_000,
    );
    (0..3).for_each(|_| drop(project.ok("run w")));
    assert_eq!(project.files(".eddy/tables").len(), 1);
    project.ok("snapshots delete s");
    assert!(project.files(".eddy/tables").is_empty());
}
