//! One SELECT, from its FROM to its ORDER BY.

use polars_buffer::Buffer;
use sqlparser::ast::{
    Distinct, ExcludeSelectItem, Expr, GroupByExpr, Ident, NamedWindowExpr, OrderByExpr, Select, SelectItem,
};
use sqlparser::ast::{SelectItemQualifiedWildcardKind as Qualified, Value, WildcardAdditionalOptions};

use super::relation::as_path;
use super::{Context, Relation, Scope, from, group, reuse, sort, unsupported, window};
use crate::error::bail;
use crate::groups::Groups;
use crate::{Column, Result, Table};

enum Item<'a> {
    /// A column of `*`.
    Field(usize),
    Expr(&'a Expr, Option<&'a str>),
}

pub(super) fn select(select: &Select, order: &[OrderByExpr], context: Context) -> Result<Table> {
    let is_plain =
        select.top.is_none() && select.into.is_none() && select.prewhere.is_none() && select.exclude.is_none();
    let has_extras = select.lateral_views.len()
        + select.cluster_by.len()
        + select.distribute_by.len()
        + select.sort_by.len()
        + select.connect_by.len()
        > 0;
    if !is_plain || has_extras {
        return unsupported(
            select,
            "use LIMIT for TOP, and keep to WHERE, GROUP BY, HAVING, QUALIFY, ORDER BY and LIMIT",
        );
    }
    let aliased = select.projection.iter().filter_map(|item| match item {
        SelectItem::ExprWithAlias { expr, alias } => Some((alias.value.as_str(), expr)),
        _ => None,
    });
    let aliases: &[(&str, &Expr)] = &aliased.collect::<Vec<_>>();
    let mut relation = reuse::source(select, aliases, context)?;
    let items = items(select, &relation)?;

    let distinct_on = if let Some(Distinct::On(keys)) = &select.distinct { keys.as_slice() } else { &[] };
    let shown = items.iter().filter_map(|item| if let Item::Expr(expr, _) = item { Some(*expr) } else { None });
    let in_windows = select
        .named_window
        .iter()
        .filter_map(|window| if let NamedWindowExpr::WindowSpec(own) = &window.1 { Some(own) } else { None });
    let in_windows =
        in_windows.flat_map(|window| window.partition_by.iter().chain(window.order_by.iter().map(|key| &key.expr)));
    let late: Vec<&Expr> = shown
        .chain(&select.having)
        .chain(&select.qualify)
        .chain(order.iter().map(|key| &key.expr))
        .chain(distinct_on)
        .chain(in_windows)
        .collect();
    let aggregates = group::aggregates_in(&late);
    let keys = group_keys(select, &items, &relation)?;
    if !keys.is_empty() || !aggregates.is_empty() || select.having.is_some() {
        relation = group::group(
            Scope { context, relation: &relation, aliases },
            &keys.iter().collect::<Vec<_>>(),
            &aggregates,
        )?;
    }
    relation = from::filter(relation, &Vec::from_iter(&select.having), aliases, context)?;
    relation = window::with_windows(relation, &late, &select.named_window, context)?;
    relation = from::filter(relation, &Vec::from_iter(&select.qualify), aliases, context)?;

    let scope = Scope { context, relation: &relation, aliases };
    let columns = items.iter().map(|item| match item {
        Item::Field(at) => relation.usable(*at),
        Item::Expr(expr, alias) => scope.column(expr).map(|column| {
            let name = alias.map_or_else(|| default_name(expr, &relation), String::from);
            column.named(&name)
        }),
    });
    let mut result = Table::with_height(columns.collect::<Result<_>>()?, relation.height());
    let key = |expr: &Expr| output_column(&result, expr)?.map_or_else(|| scope.column(expr), Ok);
    let mut distinct = Table::new(distinct_on.iter().map(key).collect::<Result<_>>()?);
    let mut sort_keys = order.iter().map(|by| Ok((key(&by.expr)?, by.options))).collect::<Result<Vec<_>>>()?;
    // Whole rows are alike however they sort, so the copies can go first.
    if let Some(Distinct::Distinct) = select.distinct {
        let rows = Buffer::from(Groups::of(result.columns(), result.height())?.first_rows);
        sort_keys.iter_mut().for_each(|(key, _)| *key = key.take(rows.clone()));
        result = result.take(rows);
    }
    if !order.is_empty() {
        let rows = Buffer::from(sort::sort(result.height(), None, &sort_keys)?);
        (result, distinct) = (result.take(rows.clone()), distinct.take(rows));
    }
    if !distinct_on.is_empty() {
        result = result.take(Groups::of(distinct.columns(), result.height())?.first_rows);
    }
    Ok(result)
}

fn items<'a>(select: &'a Select, relation: &Relation) -> Result<Vec<Item<'a>>> {
    if select.projection.is_empty() {
        return Ok(relation.visible(None).map(Item::Field).collect());
    }
    let mut items = Vec::new();
    for item in &select.projection {
        let (qualifier, options) = match item {
            SelectItem::UnnamedExpr(expr) => {
                items.push(Item::Expr(expr, None));
                continue;
            }
            SelectItem::ExprWithAlias { expr, alias } => {
                items.push(Item::Expr(expr, Some(&alias.value)));
                continue;
            }
            SelectItem::Wildcard(options) => (None, options),
            SelectItem::QualifiedWildcard(Qualified::ObjectName(name), options) => {
                (name.0.last().and_then(|part| part.as_ident()), options)
            }
            _ => return unsupported(item, "list each column"),
        };
        let excluded = excluded(options)?.into_iter().map(|name| {
            let path: Vec<Ident> = qualifier.into_iter().chain([name]).cloned().collect();
            Ok(relation
                .find(&path)?
                .ok_or_else(|| format!("there is no column `{}` to leave out; remove it from the list", name.value))?)
        });
        let excluded = excluded.collect::<Result<Vec<_>>>()?;
        let visible: Vec<usize> = relation.visible(qualifier.map(|name| name.value.as_str())).collect();
        if let (Some(name), true) = (qualifier, visible.is_empty() && relation.height() > 0) {
            bail!("there is no table `{name}` in FROM; use the alias that it has there");
        }
        items.extend(visible.into_iter().filter(|at| !excluded.contains(at)).map(Item::Field));
    }
    Ok(items)
}

fn excluded(options: &WildcardAdditionalOptions) -> Result<Vec<&Ident>> {
    if options.opt_ilike.is_some() || options.opt_replace.is_some() || options.opt_rename.is_some() {
        return unsupported(format!("*{options}"), "use `* EXCLUDE (name)` and add the new column, or a `derive` step");
    }
    let names = match &options.opt_exclude {
        Some(ExcludeSelectItem::Single(name)) => std::slice::from_ref(name),
        Some(ExcludeSelectItem::Multiple(names)) => names,
        None => &[],
    };
    let excepted = options
        .opt_except
        .iter()
        .flat_map(|except| [&except.first_element].into_iter().chain(&except.additional_elements));
    Ok(names.iter().filter_map(|name| name.0.last()?.as_ident()).chain(excepted).collect())
}

/// Positions and aliases are replaced by what they stand for. A table's column wins over an alias.
fn group_keys(select: &Select, items: &[Item], relation: &Relation) -> Result<Vec<Expr>> {
    let expression = |item: &Item| match item {
        Item::Expr(expr, _) => (*expr).clone(),
        Item::Field(at) => {
            let qualifier = relation.fields[*at].qualifier.as_deref();
            Expr::CompoundIdentifier(
                qualifier.into_iter().chain([relation.table.columns()[*at].name()]).map(Ident::new).collect(),
            )
        }
    };
    let keys = match &select.group_by {
        GroupByExpr::All(modifiers) if modifiers.is_empty() => {
            return Ok(items.iter().map(expression).filter(|expr| group::aggregates_in(&[expr]).is_empty()).collect());
        }
        GroupByExpr::Expressions(keys, modifiers) if modifiers.is_empty() => keys,
        other => return unsupported(other, "join one query for each level with UNION ALL"),
    };
    let resolved = keys.iter().map(|key| {
        let is_alias = |item: &&Item| {
            matches!((item, as_path(key)), (Item::Expr(_, Some(alias)), Some(path @ [name]))
            if alias.eq_ignore_ascii_case(&name.value) && matches!(relation.find(path), Ok(None)))
        };
        let item = position(key, items.len())?.map(|at| &items[at]).or(items.iter().find(is_alias));
        Ok(item.map_or_else(|| key.clone(), expression))
    });
    resolved.collect()
}

fn position(key: &Expr, columns: usize) -> Result<Option<usize>> {
    let Expr::Value(value) = key else { return Ok(None) };
    let Value::Number(digits, _) = &value.value else { return Ok(None) };
    let position = digits.parse().ok().filter(|position| (1..=columns).contains(position));
    Ok(Some(position.ok_or_else(|| format!("there is no column number {digits}; count from 1 to {columns}"))? - 1))
}

/// The result's column that an ORDER BY key names, by position or by its bare name.
pub(super) fn output_column(result: &Table, key: &Expr) -> Result<Option<Column>> {
    let named = if let Expr::Identifier(name) = key { result.position(&name.value) } else { None };
    Ok(position(key, result.columns().len())?.or(named).map(|at| result.columns()[at].clone()))
}

fn default_name(expr: &Expr, relation: &Relation) -> String {
    match (expr, as_path(expr)) {
        (_, Some(path)) => match relation.find(path) {
            Ok(Some(at)) => relation.table.columns()[at].name().into(),
            _ => path[path.len() - 1].value.clone(),
        },
        (Expr::Function(function), _) => function.name.to_string(),
        (Expr::Cast { expr, .. } | Expr::Nested(expr), _) => default_name(expr, relation),
        (Expr::Case { .. }, _) => "case".into(),
        _ => expr.to_string(),
    }
}
