//! GROUP BY: one row for each group, with its keys and aggregates as computed columns.

use sqlparser::ast::Expr;

use super::aggregate::{self, Frames};
use super::relation::{Field, as_path, walk};
use super::{Relation, Scope, functions};
use crate::Result;
use crate::column::NO_ROW;
use crate::groups::Groups;

/// The aggregate calls in `exprs`, each once.
pub(super) fn aggregates_in(exprs: &[&Expr]) -> Vec<Expr> {
    let mut found = Vec::new();
    for expr in exprs {
        walk(expr, |part| {
            if let Expr::Function(function) = part
                && function.over.is_none()
                && functions::parts(function).is_ok_and(|(name, _)| aggregate::NAMES.contains(&name))
                && !found.contains(part)
            {
                found.push(part.clone());
            }
        });
    }
    found
}

pub(super) fn group(scope: Scope, keys: &[&Expr], aggregates: &[Expr]) -> Result<Relation> {
    let relation = scope.relation;
    let columns = keys.iter().map(|key| scope.column(key)).collect::<Result<Vec<_>>>()?;
    let mut groups = Groups::of(&columns, relation.height())?;
    // Without keys there is one group, even of no rows.
    if keys.is_empty() {
        groups.first_rows = vec![NO_ROW];
    }
    let (order, ranges) = groups.arrange();

    let key_fields =
        keys.iter().filter_map(|key| relation.find(as_path(key)?).transpose()).collect::<Result<Vec<_>>>()?;
    let firsts = relation.take(groups.first_rows.clone());
    let parts = firsts.parts().enumerate().map(|(at, (column, field))| {
        (
            column,
            Field {
                is_ungrouped: !key_fields
                    .iter()
                    .any(|key| relation.table.columns()[*key].is_same(&relation.table.columns()[at])),
                ..field
            },
        )
    });
    let mut grouped = Relation::of_parts(parts, groups.len());
    for (key, column) in keys.iter().zip(columns) {
        grouped = grouped.with_computed(key, column.take(groups.first_rows.clone()));
    }
    for expr in aggregates {
        let Expr::Function(function) = expr else { continue };
        let mut names = Vec::new();
        walk(expr, |part| names.extend(as_path(part).map(|path| !matches!(relation.find(path), Ok(None)))));
        if scope.context.outer.is_some() && !relation.fields.is_empty() && !names.is_empty() && !names.contains(&true) {
            scope.evaluate(functions::parts(function)?.1.first().copied().unwrap_or(expr))?;
            return super::unsupported(function, "aggregate the outer query's columns in that query");
        }
        let order = match aggregate::own_order(function)? {
            [] => order.clone(),
            keys => scope.sorted(Some(&groups), keys)?.into(),
        };
        grouped = grouped
            .with_computed(expr, scope.aggregate(function, &Frames { order, ranges: &ranges, groups: Some(&groups) })?);
    }
    Ok(grouped)
}
