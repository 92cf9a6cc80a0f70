//! The columns that a step's templates read.

use std::sync::LazyLock;

use eddy_spec::Step;
use regex::Regex;

use super::{Level, Review, Shape};

const TABLE: &str = r"\b(?<table>rows|steps\.\w+\.\w+)";

static OF_A_TABLE: LazyLock<Regex> = LazyLock::new(|| {
    let by_attribute = r#"\s*\|\s*\w+\(\s*attribute\s*=\s*\\?['"]+"#;
    Regex::new(&format!(r"{TABLE}(?:{by_attribute}|\[\d+\]\.)(?<column>[\w ]*\w)")).expect("a fixed pattern")
});
static LOOP: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!(r"for\s+(?<name>\w+)\s+in\s+{TABLE}\s*-?%")).expect("a fixed pattern"));
static MEMBER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:^|[^\w.])(?<name>\w+)\.(?<column>\w+)(?<call>\()?").expect("a fixed pattern"));
static TAG: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?s)\{[{%].*?[}%]\}").expect("a fixed pattern"));

impl Review<'_> {
    pub(super) fn check_templates(&mut self, step: &Step, input: &Shape, level: &Level) {
        let table = |name: &str| match name.strip_prefix("steps.") {
            Some(name) => level.named(name.strip_suffix(".rows").unwrap_or(name)).unwrap_or_default(),
            None => input.clone(),
        };
        if step.condition.as_ref().is_some_and(|condition| condition.source().contains("defined")) {
            return;
        }
        let row = if step.action.works_per_row() { input } else { &level.row };
        let spans = step
            .action
            .templates()
            .into_iter()
            .filter(|template| !template.references().is_empty())
            .map(|template| template.span);
        for span in
            spans.chain(step.action.sql().into_iter().filter(|sql| !sql.references().is_empty()).map(|sql| sql.span))
        {
            let text = self.project.sources.text(span);
            // A template that expects a column to be missing knows best.
            if text.contains("default") || text.contains("defined") {
                continue;
            }
            let mut records = vec![("row", row.clone())];
            records.extend(
                LOOP.captures_iter(text)
                    .filter_map(|found| Some((found.name("name")?.as_str(), table(&found["table"])))),
            );
            records.retain(|record| {
                text.matches(&format!("for {} in", record.0)).count()
                    + usize::from(record.0 == "row" && row.names().is_some())
                    == 1
            });
            records.retain(|record| record.1.names().is_some());
            // Loops further out add their own names.
            records.push(("item", level.row.clone().opened()));
            for tag in TAG.find_iter(text) {
                let span = eddy_spec::Span { start: span.start + tag.start(), ..span };
                for found in OF_A_TABLE
                    .captures_iter(tag.as_str())
                    .filter(|found| found[0].contains("attribute") || !found["column"].contains(' '))
                {
                    self.need(&table(&found["table"]), &found["column"], span, "the template reads");
                }
                for found in MEMBER.captures_iter(tag.as_str()).filter(|found| found.name("call").is_none()) {
                    if let Some((_, shape)) = records.iter().rfind(|record| record.0 == &found["name"]) {
                        self.need(shape, &found["column"], span, "the template reads");
                    }
                }
            }
        }
    }
}
