//! Checks rows against rules, and sums up the results.

use eddy_events::Value;
use eddy_spec::config::{ColumnTest, Validate};
use eddy_spec::{BoundSql, MAIN};
use polars::prelude::{Float64Chunked, Int64Chunked, PlSmallStr, StringChunked};
use regex::Regex;

use crate::error::bail;
use crate::groups::{Groups, SharedGroups};
use crate::kind::Kind;
use crate::sql::{self, Tables};
use crate::{Column, Result, Table, parallel};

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
    table: &'a Table,
    by: Vec<Column>,
    groups: Groups,
    /// For each rule, whether each row passes.
    passes: Vec<Vec<bool>>,
}

impl<'a> Validation<'a> {
    pub fn run(step: &'a Validate, bound: &[BoundRule], table: &'a Table, tables: &dyn Tables) -> Result<Self> {
        let by = table.select(&step.by)?;
        let mut validation = Self { step, table, groups: Groups::of(&by, table.height())?, by, passes: Vec::new() };
        let renamed = step.columns.iter().try_fold(table.clone(), |renamed, (theirs, ours)| {
            table.column(ours).map(|column| renamed.with_column(column.named(theirs)))
        })?;
        for ((name, rule), bound) in step.rules.iter().zip(bound) {
            let table = if rule.shared { &renamed } else { table };
            let passes = match (&bound.condition, &rule.test) {
                (Some(condition), _) => sql::holds(table, condition, tables),
                (_, Some(test)) => validation.test(table, test, bound),
                _ => Ok(vec![true; table.height()]),
            };
            validation.passes.push(passes.map_err(|error| format!("rule `{name}`: {error}"))?);
        }
        Ok(validation)
    }

    fn test(&self, table: &Table, test: &ColumnTest, bound: &BoundRule) -> Result<Vec<bool>> {
        let columns = table.select(&test.column)?;
        let mut passes = vec![true; table.height()];
        let mut require = |holds: Vec<bool>| passes.iter_mut().zip(holds).for_each(|(passes, holds)| *passes &= holds);
        let blocked = bound.blocked_words.as_deref().map(any_word).transpose()?.flatten();
        for column in &columns {
            let texts = column.texts()?;
            require(
                parallel::in_chunks(table.height(), |rows| {
                    let passes = |text: &str| {
                        test.matches.as_ref().is_none_or(|pattern| pattern.0.is_match(text))
                            && blocked.as_ref().is_none_or(|words| !words.is_match(text))
                    };
                    rows.map(|row| texts.get(row).is_some_and(|text| passes(&text))).collect::<Vec<_>>()
                })
                .concat(),
            );
        }
        if test.unique {
            let copies = columns.iter().try_fold(self.groups.clone(), Groups::split_by)?;
            let sizes = copies.sizes();
            require(copies.of_row.iter().map(|group| sizes[*group as usize] == 1).collect());
        }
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
        (0..self.table.height()).filter(|row| self.passes_all(*row)).count()
    }

    /// Each rule that any row fails, with how many do.
    pub fn failures(&self) -> impl Iterator<Item = (&str, usize)> {
        let failed = self.passes.iter().map(|passes| passes.iter().filter(|passes| !**passes).count());
        self.step.rules.keys().map(String::as_str).zip(failed).filter(|(_, failed)| *failed > 0)
    }

    fn passes_all(&self, row: usize) -> bool {
        self.passes.iter().all(|passes| passes[row])
    }

    pub fn output(&self, name: &str) -> Result<Table> {
        Ok(match name {
            MAIN => self.with_reasons(),
            "passed" => self.table.keep(|row| self.passes_all(row)),
            "failed" => self.with_reasons().keep(|row| !self.passes_all(row)),
            "by_rule" => {
                let tallies = self.passes.iter().map(|passes| self.tally(|row| passes[row], None));
                self.summary("rule", self.step.rules.keys().map(String::as_str).zip(tallies).collect())
            }
            _ => self.by_rule_group()?,
        })
    }

    fn with_reasons(&self) -> Table {
        let reasons = (0..self.table.height()).map(|row| {
            let failed = self.step.rules.keys().zip(&self.passes).filter(|(_, passes)| !passes[row]);
            Some(failed.map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ")).filter(|names| !names.is_empty())
        });
        self.table.with_column(Column::computed(reasons.collect::<StringChunked>()).named("failed_rules"))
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

    fn tally(&self, passes: impl Fn(usize) -> bool, weights: Option<&[f64]>) -> Vec<Tally> {
        let mut tallies = vec![Tally::default(); self.result_groups()];
        for (row, group) in self.groups.of_row.iter().enumerate() {
            let (tally, outcome) = (&mut tallies[*group as usize], usize::from(passes(row)));
            tally.rows[outcome] += 1;
            tally.weight[outcome] += weights.map_or(1.0, |weights| weights[row]);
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
    let groups = SharedGroups::of(std::slice::from_ref(column), std::slice::from_ref(known))?;
    let first_known = groups.first_of(&groups.right);
    Ok(groups.left.iter().map(|group| first_known[*group as usize] != crate::column::NO_ROW).collect())
}

fn any_word(words: &[Value]) -> Result<Option<Regex>> {
    let words: Vec<String> =
        words.iter().map(|word| regex::escape(word.to_string().trim())).filter(|word| !word.is_empty()).collect();
    let pattern = (!words.is_empty()).then(|| Regex::new(&format!(r"(?i)(?:^|\W)(?:{})(?:$|\W)", words.join("|"))));
    Ok(pattern.transpose().map_err(|_| "there are too many blocked words; split them over several rules".to_owned())?)
}
