//! Gathers the top-level sections from `eddy.yaml` and the files that it includes.

use std::collections::HashMap;
use std::path::Path;

use eddy_events::suggest;
use indexmap::IndexMap;
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::config::{Limits, Retention, Setting, Zone};
use crate::environment::Environment;
use crate::sources::Loader;
use crate::yaml::{self, Name, Node};
use crate::{PROJECT_FILE, Problem, Span};

/// Maps by name, which any file may add to.
const NAMED: [&str; 9] =
    ["vars", "connections", "events", "automations", "snapshots", "workflows", "rulesets", "step_types", "tests"];
const SETTINGS: [&str; 7] = ["name", "timezone", "include", "folders", "defaults", "limits", "retention"];
const MAX_NAME_LENGTH: usize = 100;

pub(super) struct Sections {
    pub name: String,
    pub timezone: TimeZone,
    pub folders: Vec<String>,
    pub named_paths: Vec<Name>,
    pub environment: Environment,
    pub defaults: Defaults,
    pub limits: Limits,
    pub retention: Retention,
    named: HashMap<&'static str, IndexMap<Name, Node>>,
}

/// Keys that every workflow or step gets unless it has its own.
#[derive(Default, Deserialize, JsonSchema)]
#[schemars(extend("x-long" = true))]
pub(crate) struct Defaults {
    /// Keys for every workflow.
    pub workflow: Option<Node>,
    /// Keys for every step outside handlers.
    pub step: Option<Node>,
    /// The interpreter for Python steps and tasks.
    pub python: Option<Setting>,
}

impl Sections {
    pub fn items(&self, section: &str) -> &IndexMap<Name, Node> {
        &self.named[section]
    }

    /// Unless it is one that the compiler has made up, as for a task's own file.
    pub fn note_path(&mut self, path: &Name, loader: &Loader) {
        if loader.sources.text(path.span).trim_matches(['"', '\'']) == path.text {
            self.named_paths.push(path.clone());
        }
    }

    /// Gives nothing where a file cannot be parsed, since its names would all seem to be missing.
    pub fn read(dir: &Path, loader: &mut Loader, problems: &mut Vec<Problem>) -> Option<Self> {
        let folder = dir.file_name().unwrap_or_default().to_string_lossy();
        let mut sections = Self {
            name: folder.chars().map(|c| if is_name_character(c) { c } else { '-' }).take(MAX_NAME_LENGTH).collect(),
            timezone: TimeZone::UTC,
            folders: Vec::new(),
            named_paths: Vec::new(),
            environment: Environment::default(),
            defaults: Defaults::default(),
            limits: Limits::default(),
            retention: Retention::default(),
            named: NAMED.map(|section| (section, IndexMap::new())).into(),
        };
        let mut files = IndexMap::from([(PROJECT_FILE.to_owned(), Span::default())]);
        let (mut settings, mut all_parsed) = (IndexMap::<Name, ()>::new(), true);
        for next in 0.. {
            let Some((path, &included_at)) = files.get_index(next) else { break };
            let root = (loader.read(path))
                .map_err(|error| {
                    Problem::error(included_at, format!("cannot read {path}: {error}; save it as UTF-8 text"))
                })
                .and_then(|(file, text)| yaml::parse(file, &text));
            let root = root.map_err(|problem| problems.push(problem)).ok();
            let Some(entries) = root.and_then(|root| yaml::read::<IndexMap<Name, Node>>(&root, problems)) else {
                all_parsed = false;
                continue;
            };
            for (key, node) in entries {
                sections.environment.add_named_in(&node);
                if !matches!(&*key, "include" | "folders")
                    && SETTINGS.contains(&&*key)
                    && settings.insert(key.clone(), ()).is_some()
                {
                    problems.push(Problem::error(key.span, format!("`{key}` is set in two files; keep one")));
                }
                match &*key {
                    "include" => {
                        for pattern in yaml::read::<Vec<Name>>(&node, problems).unwrap_or_default() {
                            sections.note_path(&pattern, loader);
                            problems.extend(include(&pattern, loader, &mut files));
                        }
                    }
                    _ => drop(sections.add(&key, &node, loader, problems)),
                }
            }
        }
        all_parsed.then_some(sections)
    }

    fn add(&mut self, key: &Name, node: &Node, loader: &Loader, problems: &mut Vec<Problem>) -> Option<()> {
        match &**key {
            "name" => {
                let name = yaml::read(node, problems)?;
                check_name(&name, problems);
                self.name = name.text;
            }
            "timezone" => self.timezone = yaml::read::<Zone>(node, problems)?.0,
            "folders" => self.folders.extend(yaml::read::<Vec<String>>(node, problems)?),
            "defaults" => self.defaults = yaml::read(node, problems)?,
            "limits" => self.limits = yaml::read(node, problems)?,
            "retention" => self.retention = yaml::read(node, problems)?,
            _ => {
                let known = NAMED.iter().chain(&SETTINGS);
                if !NAMED.contains(&&**key) {
                    problems
                        .push(Problem::error(key.span, format!("unknown section `{key}`; {}", suggest(key, known))));
                }
                let items = self.named.get_mut(eddy_events::closest(key, NAMED)?)?;
                for (name, item) in yaml::read::<IndexMap<Name, Node>>(node, problems)? {
                    check_name(&name, problems);
                    match items.get_key_value(&name) {
                        Some((first, _)) => {
                            let place = loader.sources.place(first.span);
                            problems.push(Problem::error(
                                name.span,
                                format!("`{name}` is already defined at {place}; rename one"),
                            ));
                        }
                        None => drop(items.insert(name, item)),
                    }
                }
            }
        }
        Some(())
    }
}

fn include(pattern: &Name, loader: &mut Loader, files: &mut IndexMap<String, Span>) -> Option<Problem> {
    let problem = match loader.glob(pattern.trim_start_matches("./")) {
        Err(error) => format!("`{pattern}` is not a glob: {}; write it like `flows/*.yaml`", error.msg),
        Ok(paths) if paths.is_empty() => format!("`{pattern}` matches no file; paths start at the project's folder"),
        Ok(paths) => {
            paths.into_iter().for_each(|path| _ = files.entry(path).or_insert(pattern.span));
            return None;
        }
    };
    Some(Problem::error(pattern.span, problem))
}

pub(super) fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-')
}

pub fn is_name(text: &str) -> bool {
    (1..=MAX_NAME_LENGTH).contains(&text.len()) && text.chars().all(is_name_character)
}

/// Names go into URLs, NATS subjects and store keys as they are.
pub(super) fn check_name(name: &Name, problems: &mut Vec<Problem>) {
    if !is_name(name) {
        let remedy = format!("use up to {MAX_NAME_LENGTH} ASCII letters, digits, `_` and `-`");
        problems.push(Problem::error(name.span, format!("`{name}` cannot be a name; {remedy}")));
    }
}
