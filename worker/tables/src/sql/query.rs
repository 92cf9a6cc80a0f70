//! A whole query: WITH, set operations, ORDER BY and LIMIT.

use sqlparser::ast::{Expr, LimitClause, OrderByExpr, OrderByKind, Query, SetExpr, SetOperator, SetQuantifier, Values};

use super::typing::{Purpose, pick, unify};
use super::{Context, Relation, Scope, from, reuse, select, sort, unsupported};
use crate::concat::stack;
use crate::error::bail;
use crate::groups::Groups;
use crate::{Column, Result, Table};

pub(super) fn run(query: &Query, mut context: Context) -> Result<Table> {
    context.tables.may_go_on()?;
    if !query.locks.is_empty()
        || query.for_clause.is_some()
        || query.settings.is_some()
        || !query.pipe_operators.is_empty()
    {
        return unsupported(query, "end the query after LIMIT");
    }
    let mut common_tables = Vec::new();
    if let Some(with) = &query.with {
        if with.recursive {
            return unsupported("WITH RECURSIVE", "join once for each level, or go round with an event");
        }
        common_tables = context.common_tables.to_vec();
        for common in &with.cte_tables {
            let (table, is_invariant) =
                context.watch(|| run(&common.query, Context { common_tables: &common_tables, ..context }))?;
            context.memory = context.memory.filter(|_| is_invariant);
            common_tables.push((common.alias.name.value.clone(), from::renamed(&table, &common.alias)));
        }
    }
    let context = if query.with.is_some() { Context { common_tables: &common_tables, ..context } } else { context };
    let order: &[OrderByExpr] = match query.order_by.as_ref().map(|order| &order.kind) {
        None => &[],
        Some(OrderByKind::Expressions(keys)) if !is_the_word_all(keys) => keys,
        Some(_) => return unsupported("ORDER BY ALL", "list the columns or their positions"),
    };
    limit(query, body(&query.body, order, context)?, context)
}

/// The parser takes the `ALL` of `ORDER BY ALL` for a column.
fn is_the_word_all(keys: &[OrderByExpr]) -> bool {
    matches!(keys, [OrderByExpr { expr: sqlparser::ast::Expr::Identifier(name), .. }]
        if name.quote_style.is_none() && name.value.eq_ignore_ascii_case("all"))
}

fn body(set: &SetExpr, order: &[OrderByExpr], context: Context) -> Result<Table> {
    let result = match set {
        SetExpr::Select(query) => return reuse::result(query, context, || select::select(query, order, context)),
        SetExpr::Query(inner) => run(inner, context)?,
        SetExpr::Values(rows) => values(rows, context)?,
        SetExpr::SetOperation { left, op, set_quantifier, right } => {
            combine(&body(left, &[], context)?, op, set_quantifier, &body(right, &[], context)?)?
        }
        _ => return unsupported(set, "write a SELECT; `save` and `export` steps store its result"),
    };
    if order.is_empty() {
        return Ok(result);
    }
    let relation = Relation::of(&result, None);
    let key = |expr: &Expr| {
        select::output_column(&result, expr)?.map_or_else(|| Scope::new(context, &relation).column(expr), Ok)
    };
    let keys = order.iter().map(|by| Ok((key(&by.expr)?, by.options))).collect::<Result<Vec<_>>>()?;
    Ok(result.take(sort::sort(result.height(), None, &keys)?))
}

fn limit(query: &Query, result: Table, context: Context) -> Result<Table> {
    let (mut limit, offset) = match &query.limit_clause {
        None => (None, None),
        Some(LimitClause::LimitOffset { limit, offset, limit_by }) if limit_by.is_empty() => {
            (limit.as_ref(), offset.as_ref().map(|offset| &offset.value))
        }
        Some(other) => return unsupported(other.to_string().trim(), "write LIMIT n OFFSET m"),
    };
    if let Some(fetch) = &query.fetch {
        if fetch.with_ties || fetch.percent || fetch.quantity.is_none() {
            return unsupported(fetch, "use LIMIT, or QUALIFY RANK() OVER (…) <= n");
        }
        limit = fetch.quantity.as_ref();
    }
    if limit.is_none() && offset.is_none() {
        return Ok(result);
    }
    let relation = Relation::of(&result, None);
    let scope = Scope::new(context, &relation);
    let count = |expr: Option<&Expr>, default| {
        expr.filter(|expr| !scope.scalar(expr).is_ok_and(|value| value.is_null()))
            .map_or(Ok(default), |expr| scope.count(expr, 0))
    };
    let start = count(offset, 0)?;
    Ok(result.slice(start..start.saturating_add(count(limit, usize::MAX)?)))
}

fn values(values: &Values, context: Context) -> Result<Table> {
    let one_row = Relation::of(&Table::with_height(Vec::new(), 1), None);
    let width = values.rows.first().map_or(0, |row| row.len());
    if values.rows.iter().any(|row| row.len() != width) {
        bail!("the rows of VALUES differ in length; give each the same number of values");
    }
    let columns = (0..width).map(|at| {
        let cells = values
            .rows
            .iter()
            .map(|row| Scope::new(context, &one_row).evaluate(&row[at]))
            .collect::<Result<Vec<_>>>()?;
        Ok(pick(&cells, cells.len(), Some)?.named(&format!("column{}", at + 1)))
    });
    Ok(Table::new(columns.collect::<Result<_>>()?))
}

fn combine(left: &Table, op: &SetOperator, quantifier: &SetQuantifier, right: &Table) -> Result<Table> {
    let is_blank = |side: &Table| side.columns().is_empty() && side.height() == 0;
    let all = match quantifier {
        SetQuantifier::ByName | SetQuantifier::AllByName | SetQuantifier::DistinctByName => {
            crate::concat(&[left.clone(), right.clone()])?
        }
        // A snapshot that was never saved fits any columns.
        _ if is_blank(left) => right.clone(),
        _ if is_blank(right) => left.clone(),
        _ => by_position(left, op, right)?,
    };
    let keeps_copies = matches!(quantifier, SetQuantifier::All | SetQuantifier::AllByName);
    if *op == SetOperator::Union && keeps_copies {
        return Ok(all);
    }
    let groups = Groups::of(all.columns(), all.height())?;
    let mut in_right = vec![0_usize; groups.len()];
    groups.of_row[left.height()..].iter().for_each(|group| in_right[*group as usize] += 1);
    let kept = (0..if *op == SetOperator::Union { all.height() } else { left.height() }).filter(|row| {
        let group = groups.of_row[*row] as usize;
        let is_matched = in_right[group] > 0;
        in_right[group] -= usize::from(is_matched && keeps_copies);
        (keeps_copies || groups.first_rows[group] as usize == *row)
            && (*op == SetOperator::Union || is_matched == (*op == SetOperator::Intersect))
    });
    Ok(all.take(kept.map(|row| row as u32).collect::<Vec<_>>()))
}

fn by_position(left: &Table, op: &SetOperator, right: &Table) -> Result<Table> {
    if left.columns().len() != right.columns().len() {
        bail!(
            "the sides of {op} have {} and {} columns; select the same number, or add BY NAME",
            left.columns().len(),
            right.columns().len()
        );
    }
    let mut pairs: Vec<[Column; 2]> = Vec::new();
    for (a, b) in left.columns().iter().zip(right.columns()) {
        // Computed sides take one type; written ones keep their text, which may be all that they share.
        let is_computed = |side: &Column| matches!(side.source(), crate::column::Source::Series(_));
        pairs.push(match unify(&[a.slice(0..0), b.slice(0..0)], Purpose::Choice) {
            Ok((kind, _)) if is_computed(a) && is_computed(b) => {
                [Column::computed(a.as_kind(kind)?), Column::computed(b.as_kind(kind)?)]
            }
            _ => [a.clone(), b.clone()],
        });
    }
    stack(
        left.names().zip(&pairs).map(|(name, [a, b])| (name, vec![Some(a), Some(b)])).collect(),
        &[left.height(), right.height()],
    )
}
