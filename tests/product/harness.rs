//! A project in a temporary folder, and the command line in it.

use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

/// Three workflows, two events and a queue: one result for each value of `region` in `data.csv`.
pub const EVENT_LOOP: &str = "
events: { next: {}, picked: { fields: { region: string | null } } }
snapshots:
  data: { batches: single, scope: chain }
  queue: { batches: single, scope: chain }
  results: multi
automations: { pick: { on: next, run: pick }, count: { on: picked, run: count } }
workflows:
  start:
    steps:
      - read: data.csv
      - save: data
      - sql: SELECT DISTINCT region FROM input
      - save: queue
      - fire: next
  pick:
    steps:
      - load: queue
      - { id: top, split: { first: 1 } }
      - fire: { event: picked, each: row }
      - { from: top.rest, save: queue }
  count:
    params: { region: string | null }
    steps:
      - load: data
      - sql: SELECT region, SUM(n) AS total, {{ run.chain }} AS chain FROM input WHERE region = {{ params.region }} \
                              GROUP BY 1
      - save: results
      - fire: next
";

pub struct Project(tempfile::TempDir);

pub struct Done {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Project {
    pub fn new(yaml: &str) -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        project.write("eddy.yaml", yaml);
        project
    }

    /// With a `data.csv` of two rows for each of `r0`, `r1`, …, whose `n` add up to the region's number.
    pub fn with_regions(yaml: &str, regions: usize) -> Self {
        let project = Self::new(yaml);
        let rows =
            (0..regions).map(|at| format!("r{at},{}\n", at + 1)).chain((0..regions).map(|at| format!("r{at},-1\n")));
        project.write("data.csv", &format!("region,n\n{}", rows.collect::<String>()));
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn files(&self, folder: &str) -> Vec<String> {
        let names = self
            .path(folder)
            .read_dir()
            .into_iter()
            .flatten()
            .map(|file| file.unwrap().file_name().into_string().unwrap());
        let mut names: Vec<String> = names.collect();
        names.sort();
        names
    }

    /// `line` is split at spaces.
    pub fn spawn(&self, line: &str) -> Child {
        let mut command = Command::new(env!("CARGO_BIN_EXE_eddy"));
        command.args(line.split(' ')).current_dir(self.0.path()).env_clear().env("GREETING", "hello");
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    pub fn eddy(&self, line: &str) -> Done {
        finish(self.spawn(line))
    }

    /// Gives standard output.
    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        let done = self.eddy(line);
        assert_eq!(done.code, 0, "eddy {line}\n{}{}", done.out, done.err);
        done.out
    }

    #[track_caller]
    pub fn fails(&self, line: &str, code: i32, message: &str) {
        let done = self.eddy(line);
        assert!(
            done.code == code && done.err.contains(message),
            "eddy {line} gave {}\n{}{}",
            done.code,
            done.out,
            done.err
        );
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        let done = self.eddy(&format!("{line} --json"));
        serde_json::from_str(&done.out).unwrap_or_else(|_| panic!("eddy {line}\n{}{}", done.out, done.err))
    }

    pub fn total(&self, list: &str) -> u64 {
        self.json(list)["total"].as_u64().unwrap()
    }

    /// A snapshot's rows as CSV lines, without the header.
    pub fn rows(&self, snapshot: &str) -> Vec<String> {
        self.ok(&format!("snapshots show {snapshot} --format csv")).lines().skip(1).map(String::from).collect()
    }

    /// Waits, for a process that is running, until a run has this status.
    pub fn await_run(&self, status: &str) {
        let started = Instant::now();
        // Asking before the socket is there would take the state from the process that is starting.
        while !self.path(".eddy/socket").exists() || self.total(&format!("runs list --status {status}")) == 0 {
            assert!(started.elapsed() < Duration::from_secs(60), "no run is {status}");
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}

pub fn finish(child: Child) -> Done {
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Done { code: output.status.code().unwrap_or(-1), out: text(output.stdout), err: text(output.stderr) }
}

pub fn kill(mut child: Child) {
    child.kill().unwrap();
    child.wait().unwrap();
}

/// What `with_regions` data sums to, as `region,total`, once for each region and in order.
#[track_caller]
pub fn assert_totals(rows: &[String], regions: usize) {
    let totals = rows.iter().map(|row| row.split(',').take(2).collect::<Vec<_>>().join(","));
    assert!(totals.eq((0..regions).map(|at| format!("r{at},{at}"))), "{} rows for {regions} regions", rows.len());
}
