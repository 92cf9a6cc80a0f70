//! FROM and WHERE: finds the tables, filters each as early as it can, and joins them.

use sqlparser::ast::{
    BinaryOperator as Op, Expr, Ident, JoinConstraint, JoinOperator, TableAlias, TableFactor, TableWithJoins,
};

use super::join::{Keeps, Key, equality, join, joinable};
use super::relation::{Field, Role, as_path, is_subquery, walk};
use super::search::Search;
use super::typing::pick;
use super::{Context, Relation, Scope, logic, query, unsupported};
use crate::error::bail;
use crate::{Result, Table};

/// The parts of a condition that must all hold.
pub(super) fn conjuncts(condition: &Expr) -> Vec<&Expr> {
    let (mut parts, mut pending) = (Vec::new(), vec![condition]);
    while let Some(next) = pending.pop() {
        match next {
            Expr::BinaryOp { left, op: Op::And, right } => pending.extend([&**right, &**left]),
            Expr::Nested(inner) => pending.push(inner),
            part => parts.push(part),
        }
    }
    parts
}

/// What a condition implies for a join: `(a AND b) OR (a AND c)` holds only where `a` does.
fn implied(condition: &Expr) -> Vec<&Expr> {
    let Expr::BinaryOp { left, op: Op::Or, right } = condition else { return Vec::new() };
    let [left, right] = [left, right].map(|side| {
        conjuncts(side).into_iter().flat_map(|part| [part].into_iter().chain(implied(part))).collect::<Vec<_>>()
    });
    left.into_iter().filter(|part| right.contains(part)).collect()
}

/// Which of `relations` an expression reads. Unknown where it has a subquery or an unclear name.
pub(super) fn sources(expr: &Expr, relations: &[&Relation]) -> Option<Vec<usize>> {
    let (mut read, mut is_known) = (Vec::new(), true);
    walk(expr, |part| {
        is_known &= !is_subquery(part);
        let Some(path) = as_path(part) else { return };
        let owners: Vec<usize> =
            (0..relations.len()).filter(|at| !matches!(relations[*at].find(path), Ok(None))).collect();
        is_known &= owners.len() == 1 || (owners.is_empty() && path.len() > 1);
        read.extend(owners);
    });
    read.sort_unstable();
    read.dedup();
    is_known.then_some(read)
}

pub(super) fn filter(
    mut relation: Relation,
    conditions: &[&Expr],
    aliases: &[(&str, &Expr)],
    context: Context,
) -> Result<Relation> {
    let mut pending = conditions.to_vec();
    let found = (0..pending.len()).filter_map(|at| {
        let rows = Search::of(pending[at], &relation)?.in_column(Scope::new(context, &relation));
        rows.map(|rows| Some((at, rows?))).transpose()
    });
    if let Some((at, rows)) = found.collect::<Result<Vec<_>>>()?.into_iter().min_by_key(|(_, rows)| rows.len()) {
        pending.remove(at);
        relation = relation.take(rows);
    }
    for condition in pending {
        context.count_scanned(relation.height());
        let holds =
            logic::truths(&Scope { context, relation: &relation, aliases }.evaluate(condition)?, relation.height())?;
        relation.table = relation.table.keep(|row| holds[row]);
    }
    Ok(relation)
}

pub(super) fn from(
    items: &[TableWithJoins],
    conditions: &[&Expr],
    aliases: &[(&str, &Expr)],
    context: Context,
) -> Result<Relation> {
    let mut conditions = conditions.to_vec();
    let mut relations = Vec::new();
    match items {
        [only]
            if !conditions.is_empty()
                && let Some((factors, on)) = inner_joins(only, context)? =>
        {
            (relations, conditions) = (factors, [on, conditions].concat())
        }
        _ => items.iter().try_for_each(|item| joined(item, context).map(|relation| relations.push(relation)))?,
    }
    let count = relations.len();
    if relations.len() < 2 {
        let only = relations.pop().unwrap_or_else(|| Relation::of(&Table::with_height(Vec::new(), 1), None));
        return filter(only, &conditions, aliases, context);
    }
    conditions.extend(conditions.clone().into_iter().flat_map(implied));
    let links = conditions.clone();
    let all: Vec<&Relation> = relations.iter().collect();
    let mut pending: Vec<(&Expr, Option<Vec<usize>>)> =
        conditions.into_iter().map(|part| (part, sources(part, &all))).collect();
    let mut take_within = |within: &[usize]| -> Vec<&Expr> {
        let is_within = |read: &Vec<usize>| read.iter().all(|at| within.contains(at));
        pending
            .extract_if(.., |(_, read)| read.as_ref().is_some_and(is_within) || within.len() > count)
            .map(|part| part.0)
            .collect()
    };
    let mut smallest_first = Vec::from_iter(0..count);
    smallest_first.sort_by_key(|at| relations[*at].height());
    for (place, &at) in smallest_first.iter().enumerate() {
        let own = take_within(&[at]);
        // A large table's conditions need only be tested on the rows that can join a small one.
        for &smaller in smallest_first[..place].iter().filter(|_| !own.is_empty()) {
            relations[at] = joinable(&relations[at], &relations[smaller], &links, context)?;
        }
        relations[at] = filter(relations[at].clone(), &own, &[], context)?;
    }

    // Each next table is one that an equality ties to those joined so far, if there is any.
    let (mut result, mut order) = (relations[0].clone(), vec![0]);
    while order.len() < relations.len() {
        let rest = || (0..relations.len()).filter(|at| !order.contains(at));
        let linked = rest().find(|at| links.iter().any(|link| equality(link, &result, &relations[*at]).is_some()));
        let next = linked.or(rest().next()).unwrap_or_default();
        order.push(next);
        result = join(&result, &relations[next], Keeps::default(), Vec::new(), &take_within(&order), context)?;
    }
    let owners = order.iter().flat_map(|at| std::iter::repeat_n(*at, relations[*at].fields.len()));
    let mut parts: Vec<_> = owners.zip(result.parts()).collect();
    parts.sort_by_key(|part| part.0);
    let as_written = Relation::of_parts(parts.into_iter().map(|part| part.1), result.height());
    filter(as_written, &take_within(&Vec::from_iter(0..=count)), aliases, context)
}

/// The tables and conditions of a chain of inner joins, which can then be filtered before they are joined.
fn inner_joins<'a>(item: &'a TableWithJoins, context: Context) -> Result<Option<(Vec<Relation>, Vec<&'a Expr>)>> {
    let conditions = item.joins.iter().map(|step| match &step.join_operator {
        JoinOperator::Join(JoinConstraint::On(on)) | JoinOperator::Inner(JoinConstraint::On(on)) => Some(conjuncts(on)),
        JoinOperator::CrossJoin(JoinConstraint::None) => Some(Vec::new()),
        _ => None,
    });
    let Some(conditions) = conditions.collect::<Option<Vec<_>>>().filter(|all| !all.is_empty()).map(|all| all.concat())
    else {
        return Ok(None);
    };
    let factors = [&item.relation].into_iter().chain(item.joins.iter().map(|step| &step.relation));
    let relations = factors.map(|table| factor(table, context)).collect::<Result<Vec<_>>>()?;
    // A name in ON may be clear only among the tables before it.
    let is_clear = conditions.iter().all(|condition| sources(condition, &Vec::from_iter(&relations)).is_some());
    Ok(is_clear.then_some((relations, conditions)))
}

fn joined(item: &TableWithJoins, context: Context) -> Result<Relation> {
    item.joins.iter().try_fold(factor(&item.relation, context)?, |left, step| {
        let (constraint, unmatched_left, unmatched_right) = match &step.join_operator {
            JoinOperator::Join(on) | JoinOperator::Inner(on) | JoinOperator::CrossJoin(on) => (on, false, false),
            JoinOperator::Left(on) | JoinOperator::LeftOuter(on) => (on, true, false),
            JoinOperator::Right(on) | JoinOperator::RightOuter(on) => (on, false, true),
            JoinOperator::FullOuter(on) => (on, true, true),
            _ => return unsupported(step.to_string().trim(), "use a LEFT JOIN, EXISTS or NOT EXISTS"),
        };
        let (right, keeps) = (factor(&step.relation, context)?, Keeps { unmatched_left, unmatched_right });
        let shared: Vec<Ident> = match constraint {
            JoinConstraint::On(condition) => {
                return join(&left, &right, keeps, Vec::new(), &conjuncts(condition), context);
            }
            JoinConstraint::None if matches!(step.join_operator, JoinOperator::CrossJoin(_)) => Vec::new(),
            JoinConstraint::None => bail!("this join has no condition; add ON or USING, or write CROSS JOIN"),
            JoinConstraint::Using(names) => {
                names.iter().filter_map(|name| name.0.last()?.as_ident().cloned()).collect()
            }
            JoinConstraint::Natural => {
                let names = left.visible(None).map(|at| Ident::new(left.table.columns()[at].name()));
                names.filter(|name| !matches!(right.find(std::slice::from_ref(name)), Ok(None))).collect()
            }
        };
        join_using(&left, &right, keeps, &shared, context)
    })
}

/// Each shared column comes first and once, from whichever side has the row.
fn join_using(left: &Relation, right: &Relation, keeps: Keeps, shared: &[Ident], context: Context) -> Result<Relation> {
    let (mut keys, mut pairs) = (Vec::new(), Vec::new());
    for name in shared.chunks(1) {
        keys.push(Key {
            left: Scope::new(context, left).resolve(name)?,
            right: Scope::new(context, right).resolve(name)?,
            nulls_match: false,
        });
        pairs.extend(left.find(name)?.zip(right.find(name)?.map(|at| left.fields.len() + at)));
    }
    let result = join(left, right, keeps, keys, &[], context)?;
    let (mut parts, mut merged): (Vec<_>, Vec<_>) = (result.parts().collect(), Vec::new());
    for (a, b) in pairs {
        let sides = [parts[a].0.clone(), parts[b].0.clone()];
        let column = match keeps {
            Keeps { unmatched_right: false, .. } => sides[0].clone(),
            Keeps { unmatched_left: false, .. } => sides[1].clone(),
            _ => logic::truths(&logic::is_null(&sides[0])?, result.height())
                .and_then(|is_null| pick(&sides, result.height(), |row| Some(is_null[row].into())))?,
        };
        merged.push((column.named(sides[0].name()), Field { qualifier: None, role: Role::Named, is_ungrouped: false }));
        (parts[a].1.role, parts[b].1.role) = (Role::Merged, Role::Merged);
    }
    Ok(Relation::of_parts(merged.into_iter().chain(parts), result.height()))
}

fn factor(factor: &TableFactor, context: Context) -> Result<Relation> {
    let (table, name, alias) = match factor {
        TableFactor::Table { name, alias, args: None, sample: None, .. } => {
            let parts: Vec<&str> = name.0.iter().filter_map(|part| Some(part.as_ident()?.value.as_str())).collect();
            let common = context.common_tables.iter().rfind(|common| common.0.eq_ignore_ascii_case(&parts.join(".")));
            (
                common.map_or_else(|| context.tables.table(&parts.join(".")), |common| Ok(common.1.clone()))?,
                parts.last().copied(),
                alias,
            )
        }
        TableFactor::Derived { lateral: false, subquery, alias, sample: None } => {
            (query::run(subquery, context)?, None, alias)
        }
        TableFactor::NestedJoin { table_with_joins, alias: None } => return joined(table_with_joins, context),
        _ => {
            return unsupported(
                factor,
                "select from `input`, a step's id or a subquery; a `read` step brings in a file",
            );
        }
    };
    context.count_offered(table.height());
    Ok(match alias {
        Some(alias) => Relation::of(&renamed(&table, alias), Some(&alias.name.value)),
        None => Relation::of(&table, name),
    })
}

pub(super) fn renamed(table: &Table, alias: &TableAlias) -> Table {
    let columns = table.columns().iter().enumerate().map(|(at, column)| match alias.columns.get(at) {
        Some(new) => column.clone().named(&new.name.value),
        None => column.clone(),
    });
    Table::with_height(columns.collect(), table.height())
}
