//! What each format version stored opens, whole, in this one.

use std::path::Path;

use crate::harness::*;

fn copy(from: &Path, to: &Path) {
    std::fs::create_dir_all(to).unwrap();
    for entry in from.read_dir().unwrap().map(Result::unwrap) {
        let target = to.join(entry.file_name());
        if entry.path().is_dir() {
            copy(&entry.path(), &target)
        } else {
            std::fs::copy(entry.path(), target).unwrap();
        }
    }
}

/// `tests/fixtures/make` made each fixture, with the eddy of its version.
#[test]
fn every_format_version_opens_with_its_history_memory_and_unfinished_work() {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    for version in 1..=eddy_snapshots::FORMAT_VERSION {
        for from_backup in [false, true] {
            let fixture = fixtures.join(format!("format-{version}"));
            // History this old would be dropped as soon as a command ends.
            let project = Project::new("retention: { history: 36500d }");
            if from_backup {
                std::fs::copy(fixture.join("backup"), project.path("backup")).unwrap();
                project.ok("restore backup");
            } else {
                copy(&fixture.join("state"), &project.path(".eddy"));
            }
            assert_eq!(project.rows("results"), ["007,10.10,2027-01-31", "8,,2027-02-02"]);
            assert_eq!(project.rows("large"), ["x".repeat(70_000)]);
            assert_eq!(project.json("events show 1")["payload"]["code"], "007");
            project.write("gate.csv", "open\n");
            project.ok("runs retry 1");
            assert_eq!(project.rows("results")[2], "7,2.5,2027-02-01");
            assert_eq!(
                project.read("out.csv"),
                "code,price,day\n007,10.10,2027-01-31\n7,2.5,2027-02-01\n8,,2027-02-02\n"
            );
            assert_eq!(project.json("runs show 1")["message"], "kept 2");
        }
    }
}
