//! Window functions.

use std::ops::Range;

use eddy_events::Value;
use polars::prelude::{Float64Chunked, Int64Chunked};
use polars_buffer::Buffer;
use sqlparser::ast::{Expr, Function, NamedWindowDefinition, NamedWindowExpr, OrderByExpr, OrderByOptions};
use sqlparser::ast::{WindowFrameBound as Bound, WindowFrameUnits as Units, WindowSpec, WindowType};

use super::aggregate::{self, Frames};
use super::relation::walk;
use super::sort::sort;
use super::typing::{literal, pick};
use super::{Context, Relation, Scope, functions, unsupported};
use crate::column::NO_ROW;
use crate::error::bail;
use crate::groups::Groups;
use crate::{Column, Result, convert};

pub(super) const NAMES: &[&str] = &[
    "row_number",
    "rank",
    "dense_rank",
    "percent_rank",
    "cume_dist",
    "ntile",
    "lag",
    "lead",
    "first_value",
    "last_value",
    "nth_value",
];

/// Adds each window call in `exprs` as a computed column, while all the rows are still there.
pub(super) fn with_windows(
    mut relation: Relation,
    exprs: &[&Expr],
    named: &[NamedWindowDefinition],
    context: Context,
) -> Result<Relation> {
    let mut calls = Vec::new();
    for expr in exprs {
        walk(expr, |part| match part {
            // A bare ROW_NUMBER() numbers the rows as they stand.
            Expr::Function(call)
                if call.over.is_some() || functions::parts(call).is_ok_and(|parts| parts.0 == "row_number") =>
            {
                calls.push(call.clone())
            }
            _ => {}
        });
    }
    for call in calls {
        let column = Scope::new(context, &relation).window(&call, &specification(call.over.as_ref(), named)?)?;
        relation = relation.with_computed(&Expr::Function(call), column);
    }
    Ok(relation)
}

fn specification(over: Option<&WindowType>, named: &[NamedWindowDefinition]) -> Result<WindowSpec> {
    let blank = WindowSpec { window_name: None, partition_by: Vec::new(), order_by: Vec::new(), window_frame: None };
    let own = match over {
        None => blank,
        Some(WindowType::WindowSpec(own)) => own.clone(),
        Some(WindowType::NamedWindow(name)) => WindowSpec { window_name: Some(name.clone()), ..blank },
    };
    let Some(name) = &own.window_name else { return Ok(own) };
    let Some(at) = named.iter().position(|window| window.0.value.eq_ignore_ascii_case(&name.value)) else {
        bail!("there is no window `{name}`; define it with WINDOW {name} AS (…)");
    };
    let base = match &named[at].1 {
        NamedWindowExpr::WindowSpec(base) => WindowType::WindowSpec(base.clone()),
        NamedWindowExpr::NamedWindow(base) => WindowType::NamedWindow(base.clone()),
    };
    let base = specification(Some(&base), &named[..at])?;
    let order_by = if own.order_by.is_empty() { base.order_by } else { own.order_by };
    Ok(WindowSpec { order_by, window_frame: own.window_frame.or(base.window_frame), ..base })
}

/// Where a row stands in the sorted order.
#[derive(Clone)]
struct Place {
    partition: Range<usize>,
    /// The rows that tie with it.
    peers: Range<usize>,
    dense_rank: usize,
}

impl Scope<'_> {
    pub(super) fn sorted(&self, groups: Option<&Groups>, keys: &[OrderByExpr]) -> Result<Vec<u32>> {
        let keys = keys.iter().map(|key| Ok((self.column(&key.expr)?, key.options)));
        sort(self.relation.height(), groups, &keys.collect::<Result<Vec<_>>>()?)
    }

    fn window(&self, call: &Function, window: &WindowSpec) -> Result<Column> {
        let rows = self.relation.height();
        let columns =
            |exprs: &mut dyn Iterator<Item = &Expr>| exprs.map(|expr| self.column(expr)).collect::<Result<Vec<_>>>();
        let partitions = Groups::of(&columns(&mut window.partition_by.iter())?, rows)?;
        let keys = columns(&mut window.order_by.iter().map(|key| &key.expr))?;
        let ties = keys.iter().try_fold(partitions.clone(), Groups::split_by)?;
        let (arranged, partition_ranges) = partitions.arrange();
        let order: Buffer<u32> =
            if keys.is_empty() { arranged } else { self.sorted(Some(&partitions), &window.order_by)?.into() };
        let mut places = Vec::with_capacity(rows);
        for partition in partition_ranges {
            let runs = order.as_slice()[partition.clone()]
                .chunk_by(|a, b| ties.of_row[*a as usize] == ties.of_row[*b as usize]);
            for (run, dense_rank) in runs.zip(1..) {
                let peers = places.len()..places.len() + run.len();
                places.resize(peers.end, Place { partition: partition.clone(), peers, dense_rank });
            }
        }
        let sorted_key = keys.first().map(|key| key.take(order.clone()));
        let frames = self.frames(window, &places, sorted_key.filter(|_| keys.len() == 1))?;
        let in_order =
            self.window_values(call, &places, &Frames { order: order.clone(), ranges: &frames, groups: None })?;
        let mut positions = vec![0; rows];
        order.iter().enumerate().for_each(|(position, row)| positions[*row as usize] = position as u32);
        Ok(in_order.take(positions))
    }

    fn window_values(&self, call: &Function, places: &[Place], frames: &Frames) -> Result<Column> {
        let (name, arguments) = functions::parts(call)?;
        if !aggregate::own_order(call)?.is_empty() || !NAMES.iter().chain(aggregate::NAMES).any(|known| *known == name)
        {
            return unsupported(
                call,
                "OVER takes a ranking function or an aggregate, and its ORDER BY goes inside OVER",
            );
        } else if aggregate::NAMES.contains(&name) {
            return self.aggregate(call, frames);
        }
        let (least, most) = match name {
            "ntile" | "first_value" | "last_value" => (1, 1),
            "lag" | "lead" => (1, 3),
            "nth_value" => (2, 2),
            _ => (0, 0),
        };
        functions::check_count(name, arguments.len(), least, most)?;
        let each = || places.iter().enumerate();
        let ints = |of: &dyn Fn(usize, &Place) -> usize| {
            Column::computed(each().map(|(at, place)| Some(of(at, place) as i64)).collect::<Int64Chunked>())
        };
        let shares = |of: &dyn Fn(&Place) -> (usize, usize)| {
            Column::computed(
                places
                    .iter()
                    .map(of)
                    .map(|(part, whole)| Some(part as f64 / whole.max(1) as f64))
                    .collect::<Float64Chunked>(),
            )
        };
        let argument =
            |position: usize| Ok::<_, crate::Error>(self.column(arguments[position])?.take(frames.order.clone()));
        let from_rows =
            |row: &dyn Fn(usize, &Place) -> Option<usize>| {
                Ok::<_, crate::Error>(argument(0)?.take(
                    each().map(|(at, place)| row(at, place).map_or(NO_ROW, |row| row as u32)).collect::<Vec<_>>(),
                ))
            };
        let number =
            |position: usize, least: usize| arguments.get(position).map_or(Ok(1), |expr| self.count(expr, least));
        Ok(match name {
            "row_number" => ints(&|at, place| at - place.partition.start + 1),
            "rank" => ints(&|_, place| place.peers.start - place.partition.start + 1),
            "dense_rank" => ints(&|_, place| place.dense_rank),
            "percent_rank" => shares(&|place| (place.peers.start - place.partition.start, place.partition.len() - 1)),
            "cume_dist" => shares(&|place| (place.peers.end - place.partition.start, place.partition.len())),
            "ntile" => {
                let tiles = number(0, 1)?;
                ints(&|at, place| {
                    let (row, size, larger) =
                        (at - place.partition.start, place.partition.len() / tiles, place.partition.len() % tiles);
                    1 + if row < larger * (size + 1) { row / (size + 1) } else { (row - larger) / size }
                })
            }
            "first_value" => from_rows(&|at, _| frames.ranges[at].clone().next())?,
            "last_value" => from_rows(&|at, _| frames.ranges[at].clone().next_back())?,
            "nth_value" => number(1, 1).and_then(|nth| from_rows(&|at, _| frames.ranges[at].clone().nth(nth - 1)))?,
            _ => {
                let offset = number(1, 0)?;
                let source = |at: usize, place: &Place| {
                    if name == "lag" { at.checked_sub(offset) } else { at.checked_add(offset) }
                        .filter(|row| place.partition.contains(row))
                };
                let default = match arguments.get(2) {
                    None => return from_rows(&source),
                    Some(default) => self.scalar(default).map(|value| literal(&value)).or_else(|_| argument(2))?,
                };
                pick(&[from_rows(&source)?, default], places.len(), |at| {
                    Some(usize::from(source(at, &places[at]).is_none()))
                })?
            }
        })
    }

    /// A constant that counts rows.
    pub(super) fn count(&self, expr: &Expr, least: usize) -> Result<usize> {
        let value = self.scalar(expr)?;
        let count = value.to_string().parse().ok().filter(|count| *count >= least);
        Ok(count.ok_or_else(|| format!("{} cannot count rows; give a whole number from {least}", value.describe()))?)
    }

    /// Each row's frame. Without one given, it runs from the partition's start through the row's ties.
    fn frames(&self, window: &WindowSpec, places: &[Place], key: Option<Column>) -> Result<Vec<Range<usize>>> {
        let Some(frame) = &window.window_frame else {
            return Ok(places.iter().map(|place| place.partition.start..place.peers.end).collect());
        };
        let edges = |bound: &Bound, is_end: bool| -> Result<Vec<usize>> {
            let side = |range: &Range<usize>| if is_end { range.end } else { range.start };
            let each = places.iter().enumerate();
            Ok(match (bound, frame.units) {
                (Bound::Preceding(None), _) => places.iter().map(|place| place.partition.start).collect(),
                (Bound::Following(None), _) => places.iter().map(|place| place.partition.end).collect(),
                (Bound::CurrentRow, Units::Rows) => each.map(|(at, _)| side(&(at..at + 1))).collect(),
                (Bound::CurrentRow, _) => places.iter().map(|place| side(&place.peers)).collect(),
                (Bound::Preceding(Some(offset)) | Bound::Following(Some(offset)), units) => {
                    let is_back = matches!(bound, Bound::Preceding(_));
                    let (Units::Range, Some(key)) = (units, &key) else {
                        if units != Units::Rows {
                            return unsupported(format!("{units} {bound}"), "use ROWS, or RANGE with one ORDER BY key");
                        }
                        let offset = self.count(offset, 0)?;
                        let moved = |edge: usize| {
                            if is_back { edge.saturating_sub(offset) } else { edge.saturating_add(offset) }
                        };
                        return Ok(each
                            .map(|(at, place)| {
                                moved(side(&(at..at + 1))).clamp(place.partition.start, place.partition.end)
                            })
                            .collect());
                    };
                    self.range_edges(key, offset, (is_back, is_end), window.order_by[0].options, places)?
                }
            })
        };
        let (starts, ends) =
            (edges(&frame.start_bound, false)?, edges(frame.end_bound.as_ref().unwrap_or(&Bound::CurrentRow), true)?);
        Ok(starts.into_iter().zip(ends).map(|(start, end)| start..end.max(start)).collect())
    }

    /// For each row, where the keys pass its own key moved by `offset`.
    fn range_edges(
        &self,
        key: &Column,
        offset: &Expr,
        (is_back, is_end): (bool, bool),
        order: OrderByOptions,
        places: &[Place],
    ) -> Result<Vec<usize>> {
        use sqlparser::ast::BinaryOperator as Op;
        let descending = order.asc == Some(false);
        let subtracts = is_back != descending;
        let limits = match offset {
            Expr::Interval(interval) => self.interval(interval).and_then(|span| {
                functions::shift(key, if subtracts { -span } else { span }, &literal(&Value::Int(1)))
            })?,
            _ => super::arithmetic::calculate(
                if subtracts { &Op::Minus } else { &Op::Plus },
                key,
                &literal(&self.scalar(offset)?),
            )?,
        };
        let (_, both) = super::typing::unify(&[key.clone(), limits], super::typing::Purpose::Order)?;
        let [keys, limits] =
            [0, 1].map(|side| (0..places.len()).map(|row| convert::value_at(&both[side], row)).collect::<Vec<Value>>());
        let is_nan = |value: &Value| matches!(value, Value::Float(float) if float.is_nan());
        let edge = |(at, place): (usize, &Place)| match &limits[at] {
            limit if limit.is_null() || is_nan(limit) => {
                if is_end {
                    place.peers.end
                } else {
                    place.peers.start
                }
            }
            limit => {
                let comes_before = |key: &Value| match key
                    .compare(limit)
                    .map(|order| if descending { order.reverse() } else { order })
                {
                    Some(order) => order.is_lt() || (is_end && order.is_eq()),
                    None if is_nan(key) => descending,
                    None => order.nulls_first == Some(true),
                };
                place.partition.start + keys[place.partition.clone()].partition_point(comes_before)
            }
        };
        // A month before 31 March can be earlier than a month before 30 March, but a frame never moves back.
        let furthest = |so_far: &mut usize, edge: usize| {
            *so_far = edge.max(*so_far);
            Some(*so_far)
        };
        Ok(places.iter().enumerate().map(edge).scan(0, furthest).collect())
    }
}
