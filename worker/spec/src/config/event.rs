//! An event's definition, and where it comes from.

use eddy_events::Fields;
use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Duration, Setting};

/// Each built-in event and its fields. A field that does not apply is null.
pub const BUILT_IN_EVENTS: [(&str, &[&str]); 7] = [
    ("run.started", &["workflow", "run", "chain"]),
    ("run.succeeded", &["workflow", "run", "chain", "status", "previous_status"]),
    ("run.failed", &["workflow", "run", "chain", "status", "previous_status", "step", "error"]),
    ("step.failed", &["workflow", "run", "chain", "step", "error"]),
    ("snapshot.saved", &["workflow", "run", "chain", "snapshot"]),
    ("chain.finished", &["workflow", "chain", "status"]),
    ("chain.parked", &["workflow", "chain", "status", "error"]),
];

#[derive(Clone, Debug, Default)]
pub struct EventType {
    pub span: crate::Span,
    pub description: Option<String>,
    pub fields: Fields,
    pub watch: Option<Watch>,
    pub webhook: Option<Webhook>,
}

impl EventType {
    /// Where the event alone may come from, worded to follow "comes from".
    pub fn only_source(&self) -> Option<&'static str> {
        self.watch.as_ref().map(|_| "its watched folder").or(self.webhook.as_ref().map(|_| "its webhook"))
    }
}

/// Takes requests that are signed as GitHub's or as Standard Webhooks' are.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct Webhook {
    /// What the sender signs with.
    #[schemars(extend("writeOnly" = true))]
    pub secret: Setting,
}

/// Files whose arrival is an event: `inbox/{day}.csv`.
#[derive(Clone, Debug)]
pub struct Watch {
    /// The pattern with `*` for each `{name}`.
    pub glob: String,
    /// How long a file must stay unchanged.
    pub settle: Duration,
    captures: Regex,
}

impl Watch {
    pub(crate) fn new(pattern: &str, settle: Duration) -> Result<Self, String> {
        let parts = Regex::new(r"\{([A-Za-z_]\w*)\}|\*\*/|\*|\?|(?s:.)").expect("a fixed pattern");
        let (mut glob, mut captures) = (String::new(), String::from("^"));
        for part in parts.captures_iter(pattern.trim_start_matches("./")) {
            let (in_glob, in_regex) = match (&part[0], part.get(1)) {
                (_, Some(name)) => ("*".into(), format!("(?<{}>[^/]+?)", name.as_str())),
                ("**/", _) => ("**/".into(), "(?:.*/)?".into()),
                ("*", _) => ("*".into(), "[^/]*".into()),
                ("?", _) => ("?".into(), "[^/]".into()),
                (literal, _) => (glob::Pattern::escape(literal), regex::escape(literal)),
            };
            if !(in_glob == "*" && glob.ends_with('*')) {
                glob += &in_glob;
            }
            captures += &in_regex;
        }
        let wrong = || format!("`{pattern}` is not a file pattern; write it like `inbox/{{day}}.csv`, each name once");
        glob::Pattern::new(&glob).map_err(|_| wrong())?;
        Ok(Self { glob, settle, captures: Regex::new(&(captures + "$")).map_err(|_| wrong())? })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.captures.capture_names().flatten()
    }

    /// The named parts of a path, if it matches.
    pub fn parts<'a>(&'a self, path: &'a str) -> Option<Vec<(&'a str, &'a str)>> {
        let found = self.captures.captures(path)?;
        self.names().map(|name| Some((name, found.name(name)?.as_str()))).collect()
    }
}
