//! Checks rows against rules, and sums up the results.

use std::borrow::Cow;
use std::sync::OnceLock;

use eddy_events::Value;
use eddy_spec::config::{ColumnTest, Rule, Validate};
use eddy_spec::{BoundSql, MAIN};
use polars::prelude::{Float64Chunked, Int64Chunked, PlSmallStr, StringChunked, StringChunkedBuilder};
use regex::Regex;

use crate::column::{NO_ROW, Texts};
use crate::error::bail;
use crate::groups::{Groups, SharedGroups};
use crate::keys::repeated_rows;
use crate::kind::Kind;
use crate::sql::{self, Tables};
use crate::{Column, Result, Table, parallel};

const OWN_PATTERN_ROWS: usize = 10_000;

/// What a rule's templates and snapshot came to in this run.
#[derive(Default)]
pub struct BoundRule {
    pub condition: Option<BoundSql>,
    pub one_of: Option<Vec<Value>>,
    pub blocked_words: Option<Vec<Value>>,
    pub snapshot: Option<Table>,
}

pub struct Validation<'a> {
    step: &'a Validate,
    table: Table,
    by: Vec<Column>,
    groups: Groups,
    sizes: OnceLock<Vec<u32>>,
    /// For each rule, whether each row passes.
    passes: Vec<Vec<bool>>,
    passes_all: Vec<bool>,
}

impl<'a> Validation<'a> {
    pub fn run(step: &'a Validate, bound: &[BoundRule], table: &Table, tables: &dyn Tables) -> Result<Self> {
        let table = &table.gathered();
        let by = table.select(&step.by)?;
        let mut validation = Self {
            step,
            table: table.clone(),
            groups: Groups::of(&by, table.height())?,
            by,
            sizes: OnceLock::new(),
            passes: Vec::new(),
            passes_all: vec![true; table.height()],
        };
        let renamed = step.columns.iter().try_fold(table.clone(), |renamed, (theirs, ours)| {
            table.column(ours).map(|column| renamed.with_column(column.named(theirs)))
        })?;
        let table_of = |rule: &Rule| if rule.shared { &renamed } else { table };
        let mut results = Vec::from_iter(bound.iter().map(|_| Ok(Vec::new())));
        // Conditions need this thread.
        let (mut conditions, mut tests) = (Vec::new(), Vec::new());
        for ((rule, bound), result) in step.rules.values().zip(bound).zip(&mut results) {
            match (&bound.condition, &rule.test) {
                (Some(condition), _) => {
                    conditions.push(move || *result = sql::holds(table_of(rule), condition, tables))
                }
                (_, Some(test)) => {
                    let validation = &validation;
                    tests.push(move || *result = validation.test(table_of(rule), test, bound));
                }
                _ => *result = Ok(vec![true; table.height()]),
            }
        }
        parallel::beside(table.height(), tests, || conditions.into_iter().for_each(|mut condition| condition()));
        for (name, passes) in step.rules.keys().zip(results) {
            let passes = passes.map_err(|error| format!("rule `{name}`: {error}"))?;
            validation.passes_all.iter_mut().zip(&passes).for_each(|(all, passes)| *all &= passes);
            validation.passes.push(passes);
        }
        Ok(validation)
    }

    fn test(&self, table: &Table, test: &ColumnTest, bound: &BoundRule) -> Result<Vec<bool>> {
        let columns = table.select(&test.column)?;
        let blocked = bound.blocked_words.as_deref().map(any_word).transpose()?.flatten();
        let texts = columns.iter().map(Column::texts).collect::<Result<Vec<_>>>()?;
        let in_chunk = |rows: std::ops::Range<usize>| {
            // Threads that share a pattern take turns for its scratch space, but only many rows repay a copy.
            let own = |pattern| {
                if rows.len() > OWN_PATTERN_ROWS { Cow::Owned(Regex::clone(pattern)) } else { Cow::Borrowed(pattern) }
            };
            let (wanted, blocked) = (test.matches.as_ref().map(|pattern| own(&pattern.0)), blocked.as_ref().map(own));
            let passes = |text: &str| {
                wanted.as_ref().is_none_or(|pattern| pattern.is_match(text))
                    && blocked.as_ref().is_none_or(|words| !words.is_match(text))
            };
            let cell_passes = |texts: &Texts, row| match (&wanted, &blocked) {
                (None, None) => texts.has(row),
                _ => texts.get(row).is_some_and(|text| passes(&text)),
            };
            Vec::from_iter(rows.map(|row| texts.iter().all(|texts| cell_passes(texts, row))))
        };
        let mut passes = parallel::in_chunks(table.height(), in_chunk).concat();
        if test.unique {
            repeated_rows(&self.groups, &columns)?.into_iter().for_each(|row| passes[row as usize] = false);
        }
        let mut require = |holds: Vec<bool>| passes.iter_mut().zip(holds).for_each(|(passes, holds)| *passes &= holds);
        if let Some(choices) = &bound.one_of {
            require(is_among(&columns[0], &Column::of_values("", choices))?);
        }
        if let (Some(snapshot), Some(lookup)) = (&bound.snapshot, &test.in_snapshot) {
            let known = snapshot.column(lookup.column.as_ref().unwrap_or(&test.column[0]));
            require(is_among(
                &columns[0],
                &known.map_err(|error| format!("in snapshot `{}`, {error}", lookup.snapshot))?,
            )?);
        }
        Ok(passes)
    }

    pub fn passed_rows(&self) -> usize {
        self.passes_all.iter().filter(|passes| **passes).count()
    }

    /// Each rule that any row fails, with how many do.
    pub fn failures(&self) -> impl Iterator<Item = (&str, usize)> {
        let failed = self.passes.iter().map(|passes| passes.iter().filter(|passes| !**passes).count());
        self.step.rules.keys().map(String::as_str).zip(failed).filter(|(_, failed)| *failed > 0)
    }

    pub fn output(&self, name: &str) -> Result<Table> {
        Ok(match name {
            MAIN => self.with_reasons(),
            "passed" => self.table.keep(|row| self.passes_all[row]),
            "failed" => self.with_reasons().keep(|row| !self.passes_all[row]),
            "by_rule" => {
                let tallies = self.passes.iter().map(|passes| self.tally(|row| passes[row], None));
                self.summary("rule", self.step.rules.keys().map(String::as_str).zip(tallies).collect())
            }
            _ => self.by_rule_group()?,
        })
    }

    /// Few rows fail, so only theirs are spelt out.
    fn with_reasons(&self) -> Table {
        let (mut reasons, mut names) = (StringChunkedBuilder::new(PlSmallStr::EMPTY, 0), String::new());
        let mut of_row = vec![NO_ROW; self.table.height()];
        for (row, at) in (0..of_row.len()).filter(|row| !self.passes_all[*row]).zip(0..) {
            names.clear();
            let failed = self.step.rules.keys().zip(&self.passes).filter(|(_, passes)| !passes[row]);
            failed.for_each(|(name, _)| names.extend([", ", name]));
            reasons.append_value(&names[2..]);
            of_row[row] = at;
        }
        self.table.with_column(Column::computed(reasons.finish()).take(of_row).named("failed_rules"))
    }

    fn by_rule_group(&self) -> Result<Table> {
        let mut tallies = Vec::new();
        for (name, group) in &self.step.groups {
            let rules: Vec<&[bool]> = group
                .rules
                .iter()
                .filter_map(|rule| Some(&*self.passes[self.step.rules.get_index_of(&**rule)?]))
                .collect();
            let weights = group.weight.as_ref().map(|column| self.weights(column)).transpose()?;
            tallies.push((&**name, self.tally(|row| rules.iter().all(|passes| passes[row]), weights.as_deref())));
        }
        let statuses = (0..self.result_groups()).flat_map(|at| {
            self.step.groups.values().zip(&tallies).map(move |(group, (_, tallies))| {
                let (rate, pass_at) = (tallies[at].rate()?, group.pass_at.unwrap_or(1.0));
                Some(if rate >= pass_at {
                    "green"
                } else if rate >= group.fail_below.unwrap_or(pass_at) {
                    "amber"
                } else {
                    "red"
                })
            })
        });
        let status = Column::computed(statuses.collect::<StringChunked>()).named("status");
        Ok(self.summary("rule_group", tallies).with_column(status))
    }

    fn weights(&self, name: &str) -> Result<Vec<f64>> {
        let column = sql::as_number(&self.table.column(name)?)?;
        let weights: Vec<f64> = column.as_kind(Kind::Float)?.f64()?.iter().map(Option::unwrap_or_default).collect();
        if weights.iter().any(|weight| *weight < 0.0) {
            let examples = column.examples(|row| weights[row] < 0.0)?;
            bail!("`{name}` cannot weigh rows, as it holds {examples}; derive a column of ABS({name}) first");
        }
        Ok(weights)
    }

    /// Without `by` there is one result, even for no rows.
    fn result_groups(&self) -> usize {
        if self.by.is_empty() { 1 } else { self.groups.len() }
    }

    fn tally(&self, passes: impl Fn(usize) -> bool + Sync, weights: Option<&[f64]>) -> Vec<Tally> {
        let rows = self.groups.of_row.iter().enumerate();
        // Few rows fail, so those are counted, and the rest follow from the sizes.
        let sizes = self
            .sizes
            .get_or_init(|| if self.by.is_empty() { vec![self.table.height() as u32] } else { self.groups.sizes() });
        let mut tallies =
            Vec::from_iter(sizes.iter().map(|size| Tally { rows: [0, i64::from(*size)], weight: [0.0; 2] }));
        let failing = parallel::in_chunks(rows.len(), |rows| Vec::from_iter(rows.filter(|row| !passes(*row))));
        failing.iter().flatten().for_each(|row| tallies[self.groups.of_row[*row] as usize].rows[0] += 1);
        tallies.iter_mut().for_each(|tally| tally.rows[1] -= tally.rows[0]);
        match weights {
            Some(weights) => {
                rows.for_each(|(row, group)| tallies[*group as usize].weight[usize::from(passes(row))] += weights[row])
            }
            None => tallies.iter_mut().for_each(|tally| tally.weight = tally.rows.map(|rows| rows as f64)),
        }
        tallies
    }

    /// One row for each value of `by` and each name, with `by`'s columns in front.
    fn summary(&self, label: &str, named: Vec<(&str, Vec<Tally>)>) -> Table {
        let cells = || {
            (0..self.result_groups())
                .flat_map(|group| named.iter().map(move |(name, tallies)| (group, *name, tallies[group])))
        };
        let count = |outcome: usize| {
            Int64Chunked::from_vec(PlSmallStr::EMPTY, cells().map(|cell| cell.2.rows[outcome]).collect())
        };
        let results = Table::new(vec![
            Column::computed(cells().map(|cell| Some(cell.1)).collect::<StringChunked>()).named(label),
            Column::computed(count(1)).named("passed"),
            Column::computed(count(0)).named("failed"),
            Column::computed(cells().map(|cell| cell.2.rate()).collect::<Float64Chunked>()).named("pass_rate"),
        ]);
        results.with_leading(self.by.iter().map(|column| {
            let taken = column.take(cells().map(|cell| self.groups.first_rows[cell.0]).collect::<Vec<_>>());
            if results.position(column.name()).is_some() {
                taken.named(&format!("by_{}", column.name()))
            } else {
                taken
            }
        }))
    }
}

/// Of the rows that failed, then of those that passed.
#[derive(Clone, Copy, Default)]
struct Tally {
    rows: [i64; 2],
    weight: [f64; 2],
}

impl Tally {
    fn rate(self) -> Option<f64> {
        let total = self.weight[0] + self.weight[1];
        let is_weighted = self.weight != self.rows.map(|rows| rows as f64);
        // Sums of weights carry float noise, which must not put a rate just under its threshold.
        (total > 0.0)
            .then(|| self.weight[1] / total)
            .map(|rate| if is_weighted { (rate * 1e12).round() / 1e12 } else { rate })
    }
}

fn is_among(column: &Column, known: &Column) -> Result<Vec<bool>> {
    let groups = SharedGroups::of(std::slice::from_ref(column), &[known.narrowed_to(column)?])?;
    let first_known = groups.first_of(&groups.right);
    Ok(groups.left.iter().map(|group| first_known[*group as usize] != NO_ROW).collect())
}

fn any_word(words: &[Value]) -> Result<Option<Regex>> {
    let words: Vec<String> =
        words.iter().map(|word| regex::escape(word.to_string().trim())).filter(|word| !word.is_empty()).collect();
    let pattern = (!words.is_empty()).then(|| Regex::new(&format!(r"(?i)(?:^|\W)(?:{})(?:$|\W)", words.join("|"))));
    Ok(pattern.transpose().map_err(|_| "there are too many blocked words; split them over several rules".to_owned())?)
}
