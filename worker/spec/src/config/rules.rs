//! Validation rules.

use eddy_events::Value;
use indexmap::IndexMap;
use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use crate::yaml::{self, Node, refuse};
use crate::{Name, Problem, Sql, Template};

/// Checks every row against rules.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Validate {
    /// Shared rules, which come before the step's own.
    #[serde(default)]
    pub ruleset: Vec<Name>,
    /// Each is an SQL condition or a column test.
    #[serde(default, rename = "rules")]
    #[schemars(with = "crate::schema::Rules")]
    pub(crate) written: IndexMap<Name, Node>,
    /// For a ruleset: its name for a column, and this table's.
    #[serde(default)]
    pub columns: IndexMap<String, String>,
    /// Gives results for each value of these columns.
    #[serde(default)]
    pub by: Vec<String>,
    /// Rules that are judged together.
    #[serde(default)]
    pub groups: IndexMap<Name, RuleGroup>,
    /// Fails the step where a smaller share of the rows passes every rule, or there are none.
    pub fail_below: Option<f64>,
    /// Every rule, filled in by the compiler.
    #[serde(skip)]
    pub rules: IndexMap<String, Rule>,
}

impl Validate {
    /// The snapshots in which its rules look values up.
    pub(crate) fn snapshots(&self) -> impl Iterator<Item = &Name> {
        self.rules.values().filter_map(|rule| Some(&rule.test.as_ref()?.in_snapshot.as_ref()?.snapshot))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Ruleset {
    pub rules: IndexMap<String, Rule>,
    pub groups: IndexMap<Name, RuleGroup>,
}

/// Rules that are judged together: a row passes the group where it passes them all.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct RuleGroup {
    /// The names of its rules.
    pub rules: Vec<Name>,
    /// Green from this pass rate up. By default, 1.
    pub pass_at: Option<f64>,
    /// Red below this pass rate, and amber between the two. By default, `pass_at`.
    pub fail_below: Option<f64>,
    /// A column by which rows count in the pass rate.
    pub weight: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Rule {
    pub span: crate::Span,
    pub condition: Option<Sql>,
    pub test: Option<ColumnTest>,
    /// Whether the step's `columns` rename this rule's.
    pub shared: bool,
}

/// A row passes where every test given holds. Null passes none.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[schemars(extend("x-long" = true))]
pub struct ColumnTest {
    /// One column; for `not_null` and `unique`, several may be given.
    pub column: Vec<String>,
    /// A value must be there.
    #[serde(default)]
    pub not_null: bool,
    /// Every copy of a repeated value fails.
    #[serde(default)]
    pub unique: bool,
    /// A regular expression that the text must match.
    pub matches: Option<Pattern>,
    /// A list of the values that are allowed.
    pub one_of: Option<Template>,
    /// Words that must not occur in the text, in any letter case.
    pub blocked_words: Option<Template>,
    /// The value must be in this snapshot.
    pub in_snapshot: Option<InSnapshot>,
}

/// A column of a snapshot, as the list of the values that are allowed.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct InSnapshot {
    /// One of `snapshots`.
    pub snapshot: Name,
    /// By default, the column of the same name.
    pub column: Option<String>,
}

impl Rule {
    pub(crate) fn read(node: &Node, problems: &mut Vec<Problem>) -> Option<Self> {
        if node.text().is_some() {
            return Some(Self {
                span: node.span,
                condition: Some(yaml::read(node, problems)?),
                test: None,
                shared: false,
            });
        }
        let test: ColumnTest = yaml::read(node, problems)?;
        let on_text = test.matches.is_some() || test.blocked_words.is_some();
        let on_one = on_text || test.one_of.is_some() || test.in_snapshot.is_some();
        let listed = |list: &Option<Template>| list.as_ref().and_then(Template::constant).is_none_or(Value::is_null);
        let mistake = if !(on_one || test.not_null || test.unique) {
            "this rule tests nothing; add `not_null`, `unique`, `matches`, `one_of` or `in_snapshot`"
        } else if test.column.is_empty() || (on_one && test.column.len() > 1) {
            "this test takes one column; write a rule for each"
        } else if !listed(&test.one_of) || !listed(&test.blocked_words) {
            "this test takes a list; write it as `[a, b]`"
        } else {
            return Some(Self { span: node.span, condition: None, test: Some(test), shared: false });
        };
        problems.push(Problem::error(node.span, mistake));
        None
    }
}

/// A regular expression, which may match any part of the text unless it has `^` and `$`.
#[derive(Clone, Debug)]
pub struct Pattern(pub Regex);

impl<'de> Deserialize<'de> for Pattern {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Regex::new(&String::deserialize(deserializer)?).map(Self).map_err(|error| {
            let error = error.to_string();
            let reason = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
            refuse(format!("this is not a regular expression: {reason}; put `\\` before a character meant literally"))
        })
    }
}
