//! Aggregates over ranges of rows, which serve groups and window frames alike.

use std::cmp::Ordering;
use std::collections::VecDeque;
use std::ops::Range;

use eddy_events::Value;
use polars::prelude::{Float64Chunked, StringChunked};
use polars_buffer::Buffer;
use sqlparser::ast::{DuplicateTreatment, Function, FunctionArgumentClause, FunctionArguments, OrderByExpr};

use super::totals::{self, fold};
use super::typing::{as_number, check_order, literal};
use super::{Scope, functions, logic, unsupported};
use crate::column::NO_ROW;
use crate::error::bail;
use crate::groups::Groups;
use crate::keys::canonical;
use crate::kind::Kind;
use crate::{Column, Result, convert};

pub(super) const NAMES: &[&str] = &[
    "count",
    "count_if",
    "sum",
    "avg",
    "min",
    "max",
    "bool_and",
    "every",
    "bool_or",
    "any_value",
    "first",
    "last",
    "string_agg",
    "median",
    "percentile_cont",
    "quantile_cont",
    "stddev",
    "stddev_samp",
    "stddev_pop",
    "variance",
    "var_samp",
    "var_pop",
];

/// Rows in some order, and ranges of them whose starts and ends never go back.
pub(super) struct Frames<'a> {
    pub order: Buffer<u32>,
    pub ranges: &'a [Range<usize>],
    /// Absent for windows, whose frames overlap.
    pub groups: Option<&'a Groups>,
}

/// The ORDER BY inside a call.
pub(super) fn own_order(function: &Function) -> Result<&[OrderByExpr]> {
    let FunctionArguments::List(list) = &function.args else { return Ok(&[]) };
    match &list.clauses[..] {
        [] => Ok(&function.within_group),
        [FunctionArgumentClause::OrderBy(order)] => Ok(order),
        _ => unsupported(function, "keep to plain arguments, DISTINCT and ORDER BY"),
    }
}

impl Scope<'_> {
    /// One value for each range.
    pub(super) fn aggregate(&self, function: &Function, frames: &Frames) -> Result<Column> {
        let (name, mut arguments) = functions::parts(function)?;
        if let ("percentile_cont", [order]) = (name, &function.within_group[..]) {
            arguments.insert(0, &order.expr);
        }
        let count = if matches!(name, "string_agg" | "percentile_cont" | "quantile_cont") { 2 } else { 1 };
        functions::check_count(name, arguments.len(), if name == "count" { 0 } else { count }, count)?;
        let rows = self.relation.height();
        let is_used =
            function.filter.as_ref().map(|filter| logic::truths(&self.evaluate(filter)?, rows)).transpose()?;
        let values = match arguments.first() {
            Some(argument) => self.guarded(argument, |row| is_used.as_ref().is_none_or(|is_used| is_used[row]))?,
            None => literal(&Value::Bool(true)),
        };
        let mut values = values.spread(rows);
        let only = |values: &Column, is_kept: &dyn Fn(usize) -> bool| {
            values.take((0..rows).map(|row| if is_kept(row) { row as u32 } else { NO_ROW }).collect::<Vec<_>>())
        };
        if let Some(is_used) = &is_used {
            if matches!(name, "first" | "last") {
                return unsupported(function, "use ANY_VALUE, or filter the rows first");
            }
            values = only(&values, &|row| is_used[row]);
        }
        if matches!(&function.args, FunctionArguments::List(list) if list.duplicate_treatment == Some(DuplicateTreatment::Distinct))
        {
            let Some(groups) = frames.groups else {
                return unsupported(function, "aggregate with GROUP BY in a subquery, and join it");
            };
            let copies = groups.clone().split_by(&values)?;
            values = only(&values, &|row| copies.first_rows[copies.of_row[row] as usize] == row as u32);
        }
        let mut option = arguments.get(1).map(|option| self.scalar(option)).transpose()?.unwrap_or_default();
        if name == "percentile_cont"
            && function.within_group.first().is_some_and(|order| order.options.asc == Some(false))
        {
            option = option.as_float().map_or(option, |share| Value::Float(1.0 - share));
        }
        reduce(name, &values, &option, frames)
    }
}

fn reduce(name: &str, unordered: &Column, option: &Value, frames: &Frames) -> Result<Column> {
    let ranges = frames.ranges;
    let written = || unordered.take(frames.order.clone());
    // Parsing in file order and then gathering beats parsing in a scattered order.
    let parsed = || Ok::<_, crate::Error>(unordered.clone().parsed()?.take(frames.order.clone()));
    let rows_at = |row: &dyn Fn(&Range<usize>) -> Option<usize>| {
        written().take(ranges.iter().map(|range| row(range).map_or(NO_ROW, |row| row as u32)).collect::<Vec<_>>())
    };
    Ok(match name {
        "count" => totals::count(&logic::booleans(&logic::not(&logic::is_null(unordered)?)?)?, frames)?,
        "count_if" => totals::count(&logic::booleans(unordered)?, frames)?,
        "sum" | "avg" => totals::total(&as_number(unordered)?, name == "avg", frames)?,
        "min" | "max" | "bool_and" | "every" | "bool_or" => {
            check_order(unordered)?;
            if !matches!(name, "min" | "max") {
                logic::booleans(unordered)?;
            }
            let wins = if matches!(name, "max" | "bool_or") { Ordering::Greater } else { Ordering::Less };
            written().take(extremes(&parsed()?, wins, ranges)?)
        }
        "first" => rows_at(&|range| range.clone().next()),
        "last" => rows_at(&|range| range.clone().next_back()),
        "any_value" => {
            let is_there = parsed()?.series()?.is_not_null();
            let there =
                Vec::from_iter((0..).zip(is_there.iter()).filter_map(|(row, is_there)| is_there?.then_some(row)));
            let first_from = |start| there.get(there.partition_point(|row| *row < start)).copied();
            rows_at(&|range| first_from(range.start).filter(|row| *row < range.end))
        }
        "string_agg" => {
            let written = written();
            let (texts, separator) = (written.texts()?, option.to_string());
            let joined = ranges.iter().map(|range| {
                Some(range.clone().filter_map(|row| texts.get(row)).collect::<Vec<_>>())
                    .filter(|parts| !parts.is_empty())
            });
            Column::computed(joined.map(|parts| Some(parts?.join(&separator))).collect::<StringChunked>())
        }
        _ => statistic(name, &as_number(unordered).and(parsed())?, option, ranges)?,
    })
}

/// The row of each range's least or greatest value.
fn extremes(values: &Column, wins: Ordering, ranges: &[Range<usize>]) -> Result<Vec<u32>> {
    fn best<T: PartialOrd + Copy>(
        values: impl Iterator<Item = Option<T>>,
        wins: Ordering,
        ranges: &[Range<usize>],
    ) -> Vec<u32> {
        let (mut values, mut candidates) = (values.enumerate().peekable(), VecDeque::<(usize, T)>::new());
        let rows = ranges.iter().map(|range| {
            while let Some((row, value)) = values.next_if(|(row, _)| *row < range.end) {
                let Some(value) = value else { continue };
                while candidates.pop_back_if(|last| value.partial_cmp(&last.1) == Some(wins)).is_some() {}
                candidates.push_back((row, value));
            }
            while candidates.pop_front_if(|first| first.0 < range.start).is_some() {}
            candidates.front().filter(|first| first.0 < range.end).map_or(NO_ROW, |first| first.0 as u32)
        });
        rows.collect()
    }
    let series = values.series()?;
    Ok(match values.kind() {
        Kind::Null => vec![NO_ROW; ranges.len()],
        Kind::Text => best(series.str()?.iter(), wins, ranges),
        Kind::Float => {
            let nan_above_all = |float: f64| if float.is_nan() { (true, 0.0) } else { (false, float) };
            best(series.f64()?.iter().map(|float| float.map(nan_above_all)), wins, ranges)
        }
        Kind::Bool => best(series.bool()?.iter(), wins, ranges),
        Kind::Binary | Kind::Other | Kind::Unsettled => {
            bail!("`{}` has no order; convert it with CAST(… AS TEXT)", values.name())
        }
        _ => best(convert::digits(&series)?.iter(), wins, ranges),
    })
}

fn statistic(name: &str, values: &Column, option: &Value, ranges: &[Range<usize>]) -> Result<Column> {
    let series = values.as_kind(Kind::Float)?;
    let values = series.f64()?;
    if !matches!(name, "median" | "percentile_cont" | "quantile_cont") {
        // Welford's method, which stays accurate where the mean is large.
        let moments = fold(values, ranges, |(count, mean, squares): (f64, f64, f64), value| {
            let next_mean = mean + (value - mean) / (count + 1.0);
            (count + 1.0, next_mean, squares + (value - mean) * (value - next_mean))
        });
        let spreads = moments.into_iter().map(|(count, _, squares)| {
            let freedom = if name.ends_with("_pop") { count } else { count - 1.0 };
            (freedom > 0.0)
                .then(|| if name.starts_with("std") { (squares / freedom).sqrt() } else { squares / freedom })
        });
        return Ok(Column::computed(spreads.collect::<Float64Chunked>()));
    }
    let share =
        if name == "median" { Some(0.5) } else { option.as_float().filter(|share| (0.0..=1.0).contains(share)) };
    let Some(share) = share else { bail!("{} is not a share; give one from 0 to 1", option.describe()) };
    let (mut sorted, mut held) = (Vec::<f64>::new(), 0..0);
    let quantiles = ranges.iter().map(|range| {
        let present = |rows: Range<usize>| rows.filter_map(|row| values.get(row)).map(canonical);
        // A frame that has moved only a little keeps its sorted values.
        if range.start < held.end && range.end >= held.end && (range.start - held.start) + (range.end - held.end) <= 16
        {
            let place = |sorted: &[f64], value: f64| sorted.partition_point(|other| other.total_cmp(&value).is_lt());
            present(held.start..range.start).for_each(|value| _ = sorted.remove(place(&sorted, value)));
            present(held.end..range.end).for_each(|value| sorted.insert(place(&sorted, value), value));
        } else {
            sorted = present(range.clone()).collect();
            sorted.sort_by(f64::total_cmp);
        }
        held = range.clone();
        let position = share * sorted.len().checked_sub(1)? as f64;
        let (below, above) = (sorted[position.floor() as usize], sorted[position.ceil() as usize]);
        // Infinity less itself would be NaN.
        Some(if below == above { below } else { below + (above - below) * position.fract() })
    });
    Ok(Column::computed(quantiles.collect::<Float64Chunked>()))
}
