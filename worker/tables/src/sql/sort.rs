//! Sorts rows. Only a key's different values are compared; the rows then fall into place by counting.

use polars::prelude::SortOptions;
use sqlparser::ast::OrderByOptions;

use super::typing::check_order;
use crate::groups::Groups;
use crate::kind::Kind;
use crate::{Column, Result, parallel};

/// The rows in order: stable, with nulls last unless asked otherwise, and group after group.
pub(super) fn sort(rows: usize, groups: Option<&Groups>, keys: &[(Column, OrderByOptions)]) -> Result<Vec<u32>> {
    keys.iter().try_for_each(|key| check_order(&key.0))?;
    let mut order = Vec::from_iter(0..rows as u32);
    for (key, options) in keys.iter().rev().filter(|key| key.0.kind() != Kind::Null) {
        order = sorted_by(key, options, &order)?;
    }
    Ok(groups.map(|groups| groups.arrange_rows(order.iter().copied()).0).unwrap_or(order))
}

/// Rows that tie in `key` stay as `order` has them.
fn sorted_by(key: &Column, options: &OrderByOptions, order: &[u32]) -> Result<Vec<u32>> {
    let key = key.clone().parsed()?;
    let mut groups = Groups::of(std::slice::from_ref(&key), key.len())?;
    let options = SortOptions::new()
        .with_order_descending(options.asc == Some(false))
        .with_nulls_last(options.nulls_first != Some(true))
        .with_multithreaded(parallel::is_long(groups.len()));
    let sorted = key.take(groups.first_rows.clone()).series()?.arg_sort(options);
    let mut ranks = vec![0; groups.len()];
    sorted.into_no_null_iter().zip(0..).for_each(|(group, rank)| ranks[group as usize] = rank);
    parallel::update(&mut groups.of_row, |_, group| *group = ranks[*group as usize]);
    Ok(groups.arrange_rows(order.iter().copied()).0)
}
