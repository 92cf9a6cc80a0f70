//! A run without outside effects: a test, a dry run or a preview.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use eddy_events::{Record, Value};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Default)]
pub struct Rehearsal {
    /// Exports and mails go here, and what is here lies over the project's own files.
    pub folder: PathBuf,
    /// For a test, by `ID` or `WORKFLOW.ID`: one for each call. Without them, steps that only read are done for real.
    pub stand_ins: Option<HashMap<String, Vec<Value>>>,
    /// For a preview: the position of the step to stop at, in each list that leads to it.
    pub watched: Option<Vec<usize>>,
    pub seen: Mutex<Seen>,
}

#[derive(Default)]
pub struct Seen {
    /// Steps that were not done, as `workflow.step`.
    pub skipped: std::collections::BTreeSet<String>,
    calls: HashMap<String, usize>,
    /// Exported or moved, by their paths in the project.
    pub files: Vec<String>,
    pub mails: Vec<Mail>,
    /// Each `write` step's workflow, id and rows.
    pub written: Vec<(String, String, Vec<Record>)>,
    pub preview: Option<Preview>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Mail {
    /// Every recipient.
    pub to: Vec<String>,
    pub subject: String,
    pub html: Option<String>,
    pub text: Option<String>,
    pub attachments: Vec<String>,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Preview {
    pub columns: Vec<PreviewColumn>,
    /// The first 100.
    pub rows: Vec<Vec<Option<String>>>,
    pub row_count: usize,
    pub error: Option<String>,
    pub note: Option<String>,
    /// The first few that an `email` step would send.
    pub mails: Vec<Mail>,
}

#[derive(Serialize, JsonSchema)]
pub struct PreviewColumn {
    pub name: String,
    #[serde(rename = "type")]
    pub declared: String,
}

impl From<(&str, &str)> for PreviewColumn {
    fn from((name, declared): (&str, &str)) -> Self {
        Self { name: name.into(), declared: declared.into() }
    }
}

impl Rehearsal {
    pub fn is_test(&self) -> bool {
        self.stand_ins.is_some()
    }

    /// In a preview, how deep inside the watched step the one at `path` is.
    pub fn below_watched(&self, path: &str) -> Option<usize> {
        let mut positions = path.split_terminator('/').filter(|part| !part.starts_with('#'));
        let is_below = self.watched.as_ref()?.iter().all(|at| positions.next() == Some(&at.to_string()));
        is_below.then(|| positions.count())
    }

    pub fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The last one repeats.
    pub fn next_stand_in(&self, workflow: &str, step: &str) -> Option<Value> {
        let all = self.stand_ins.as_ref()?;
        let (name, answers) = all.get_key_value(&format!("{workflow}.{step}")).or(all.get_key_value(step))?;
        let mut seen = self.seen();
        let calls = seen.calls.entry(name.clone()).or_default();
        *calls += 1;
        answers.get(*calls - 1).or(answers.last()).cloned()
    }
}
