//! Joins two relations: on equal keys where the condition has any, then on all the rest of it.

use polars_buffer::Buffer;
use sqlparser::ast::{BinaryOperator as Op, Expr};

use super::from::sources;
use super::relation::as_path;
use super::typing::{Purpose, unify};
use super::{Context, Relation, Scope, logic};
use crate::column::NO_ROW;
use crate::error::bail;
use crate::groups::{Groups, SharedGroups};
use crate::{Column, Result};

/// Candidate pairs are tested this many at a time, so that memory follows the result.
const PAIRS_AT_ONCE: usize = 1 << 20;
const MAX_ROWS: usize = 500_000_000;

#[derive(Clone, Copy, Default)]
pub(super) struct Keeps {
    pub unmatched_left: bool,
    pub unmatched_right: bool,
}

pub(super) struct Key {
    pub left: Column,
    pub right: Column,
    pub nulls_match: bool,
}

impl Key {
    fn of(condition: &Expr, left: &Relation, right: &Relation, context: Context) -> Result<Option<Self>> {
        let Some((a, b)) = equality(condition, left, right) else { return Ok(None) };
        Ok(Some(Self {
            left: Scope::new(context, left).column(a)?,
            right: Scope::new(context, right).column(b)?,
            nulls_match: matches!(condition, Expr::IsNotDistinctFrom(..)),
        }))
    }
}

pub(super) fn side_by_side(left: &Relation, right: &Relation) -> Relation {
    Relation::of_parts(left.parts().chain(right.parts()), left.height())
}

/// The two sides of an equality between one relation and the other, left first.
pub(super) fn equality<'a>(condition: &'a Expr, left: &Relation, right: &Relation) -> Option<(&'a Expr, &'a Expr)> {
    let (Expr::BinaryOp { left: a, op: Op::Eq, right: b } | Expr::IsNotDistinctFrom(a, b)) = condition else {
        return None;
    };
    match (sources(a, &[left, right])?.as_slice(), sources(b, &[left, right])?.as_slice()) {
        ([0], [1]) => Some((a, b)),
        ([1], [0]) => Some((b, a)),
        _ => None,
    }
}

pub(super) fn join(
    left: &Relation,
    right: &Relation,
    keeps: Keeps,
    mut keys: Vec<Key>,
    conditions: &[&Expr],
    context: Context,
) -> Result<Relation> {
    let mut others = Vec::new();
    for condition in conditions {
        match Key::of(condition, left, right, context)? {
            Some(key) => keys.push(key),
            None => others.push(*condition),
        }
    }
    let left = &if keeps.unmatched_left {
        left.clone()
    } else {
        narrowed(left, &mut keys, |key| (&mut key.left, &key.right))?
    };
    let right = &if keeps.unmatched_right {
        right.clone()
    } else {
        narrowed(right, &mut keys, |key| (&mut key.right, &key.left))?
    };
    let (groups, can_match) = match_keys(&keys, left.height(), right.height())?;
    let (right_order, right_ranges) = Groups { of_row: groups.right, first_rows: vec![0; groups.count] }.arrange();

    let matching = (0..left.height()).filter(|row| can_match[*row]);
    let pairs: usize = matching.map(|row| right_ranges[groups.left[row] as usize].len()).sum();
    if pairs > context.most_pairs {
        bail!("this join would compare {pairs} pairs of rows");
    }
    context.count_scanned(left.height() + right.height() + pairs);

    let (mut lefts, mut rights, mut row) = (Vec::new(), Vec::new(), 0);
    while row < left.height() || row == 0 {
        context.tables.may_go_on()?;
        let (from, mut pairs) = (row, (Vec::new(), Vec::new()));
        while row < left.height() && pairs.0.len() < PAIRS_AT_ONCE {
            if can_match[row] {
                pairs.1.extend(&right_order.as_slice()[right_ranges[groups.left[row] as usize].clone()]);
                pairs.0.resize(pairs.1.len(), row as u32);
            }
            row += 1;
        }
        for condition in &others {
            let candidates = side_by_side(&left.take(pairs.0.clone()), &right.take(pairs.1.clone()));
            let holds = logic::truths(&Scope::new(context, &candidates).evaluate(condition)?, candidates.height())?;
            pairs =
                pairs.0.into_iter().zip(pairs.1).zip(holds).filter_map(|(pair, holds)| holds.then_some(pair)).unzip();
        }
        let mut pairs = pairs.0.into_iter().zip(pairs.1).peekable();
        for row in from as u32..row as u32 {
            let before = rights.len();
            rights.extend(std::iter::from_fn(|| pairs.next_if(|pair| pair.0 == row)).map(|pair| pair.1));
            rights.extend((keeps.unmatched_left && rights.len() == before).then_some(NO_ROW));
            lefts.resize(rights.len(), row);
        }
        if lefts.len() > MAX_ROWS {
            bail!("this join gives more than {MAX_ROWS} rows; check its condition for a missing key");
        }
        row = row.max(1);
    }
    if keeps.unmatched_right {
        let mut is_matched = vec![false; right.height()];
        rights.iter().filter(|row| **row != NO_ROW).for_each(|row| is_matched[*row as usize] = true);
        rights.extend((0..right.height() as u32).filter(|row| !is_matched[*row as usize]));
        lefts.resize(rights.len(), NO_ROW);
    }
    Ok(side_by_side(&left.take(lefts), &right.take(rights)))
}

/// `large` without rows that an index shows to match no row of `small`, in the columns that `conditions` equate.
pub(super) fn joinable(large: &Relation, small: &Relation, conditions: &[&Expr], context: Context) -> Result<Relation> {
    let is_of_columns = |(a, b): (&Expr, &Expr)| as_path(a).and(as_path(b)).is_some();
    let of_columns = conditions.iter().filter(|condition| equality(condition, large, small).is_some_and(is_of_columns));
    let keys = of_columns.filter_map(|condition| Key::of(condition, large, small, context).transpose());
    narrowed(large, &mut keys.collect::<Result<Vec<_>>>()?, |key| (&mut key.left, &key.right))
}

/// One side, and its keys, without rows that an index shows to have no match. `sides` puts that side first.
fn narrowed(side: &Relation, keys: &mut [Key], sides: fn(&mut Key) -> (&mut Column, &Column)) -> Result<Relation> {
    let mut found = Vec::new();
    for key in keys.iter_mut() {
        let nulls = if key.nulls_match { usize::MAX } else { 0 };
        let (own, other) = sides(key);
        found.extend(own.rows_among(other, nulls)?);
    }
    let Some(rows) = found.into_iter().min_by_key(Vec::len).map(Buffer::from) else { return Ok(side.clone()) };
    keys.iter_mut().map(sides).for_each(|(own, _)| *own = own.take(rows.clone()));
    Ok(side.take(rows))
}

/// Groups both sides by their keys, and says which left rows have no null that rules out a match.
fn match_keys(keys: &[Key], left_rows: usize, right_rows: usize) -> Result<(SharedGroups, Vec<bool>)> {
    let (mut lefts, mut rights, mut can_match) = (Vec::new(), Vec::new(), vec![true; left_rows]);
    for key in keys {
        let (_, both) = unify(&[key.left.clone(), key.right.clone()], Purpose::Equality)?;
        if !key.nulls_match && both[0].null_count() > 0 {
            can_match.iter_mut().zip(both[0].is_null().iter()).for_each(|(can, is_null)| *can &= is_null != Some(true));
        }
        lefts.push(Column::computed(both[0].clone()));
        rights.push(Column::computed(both[1].clone()));
    }
    let everything = || SharedGroups { left: vec![0; left_rows], right: vec![0; right_rows], count: 1 };
    Ok((if keys.is_empty() { everything() } else { SharedGroups::of(&lefts, &rights)? }, can_match))
}
