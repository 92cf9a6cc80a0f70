//! Checks the names that a template reads against those that it will be given.

use eddy_events::suggest;

use super::Compiler;
use crate::{Reference, Span};

pub(super) const RUN_FIELDS: [&str; 7] =
    ["id", "number", "workflow", "chain", "started_at", "previous_success_at", "date"];

/// The names in reach, each with its members where those are known.
#[derive(Clone, Default)]
pub(super) struct Names(Vec<(&'static str, Option<Vec<String>>)>);

impl Names {
    pub fn with<S: ToString>(mut self, root: &'static str, members: impl IntoIterator<Item = S>) -> Self {
        self.0.push((root, Some(members.into_iter().map(|member| member.to_string()).collect())));
        self
    }

    pub fn has(&self, root: &str) -> bool {
        self.0.iter().any(|known| known.0 == root)
    }

    pub fn with_any(mut self, root: &'static str) -> Self {
        self.0.push((root, None));
        self
    }
}

impl Compiler<'_> {
    pub(super) fn check_names(&mut self, references: &[&Reference], span: Span, names: &Names) {
        // In a text of several lines, the name itself is pointed at.
        let place = |compiler: &Self, name: &str| {
            let sources = &compiler.loader.sources;
            if sources.text(span).trim().contains('\n') { sources.find_within(span, name) } else { span }
        };
        for reference in references {
            let root = &reference.root;
            let Some((_, members)) = names.0.iter().rfind(|known| known.0 == root) else {
                let owner = names.0.iter().find(|known| known.1.as_ref().is_some_and(|members| members.contains(root)));
                let remedy = match (root.as_str(), owner) {
                    (_, Some((owner, _))) => format!("did you mean `{owner}.{root}`?"),
                    ("row", _) => "it exists where a step has `each: row`".into(),
                    ("item", _) => "it exists inside `for_each`".into(),
                    ("step", _) => "it exists in a handler, and other steps are under `steps`".into(),
                    ("event", _) => "a workflow gets an event's fields as `params`".into(),
                    ("env", _) => format!(
                        "a task or a step type gets the variables that it names: add `{}` to `parameters`",
                        reference.members().next().unwrap_or("NAME")
                    ),
                    ("null", _) => "null is written `none` in a template".into(),
                    _ => suggest(root, names.0.iter().map(|known| known.0)),
                };
                self.error(
                    place(self, &reference.members().next().map_or(root.clone(), |member| format!("{root}.{member}"))),
                    format!("`{root}` is not defined here; {remedy}"),
                );
                continue;
            };
            let Some(members) = members else { continue };
            // An item's names are column names, which match in any letter case.
            let fits = |known: &str, used: &str| {
                known == used || (root == "item" && known.to_lowercase() == used.to_lowercase())
            };
            for used in reference.members().filter(|used| !members.iter().any(|known| fits(known, used))) {
                let remedy =
                    if members.is_empty() { format!("declare it under `{root}:`") } else { suggest(used, members) };
                self.error(place(self, &format!("{root}.{used}")), format!("`{root}.{used}` is not defined; {remedy}"));
            }
        }
    }
}
