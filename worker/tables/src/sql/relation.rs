//! A table as a query sees it, and what each name in an expression refers to.

use std::ops::ControlFlow;
use std::rc::Rc;

use eddy_events::suggest;
use polars_buffer::Buffer;
use sqlparser::ast::{Expr, Ident, Query, Visit, Visitor, visit_expressions_mut};

use super::Context;
use crate::error::bail;
use crate::{Column, Result, Table};

#[derive(Clone)]
pub(super) struct Relation {
    pub table: Table,
    /// One for each of the table's columns.
    pub fields: Rc<Vec<Field>>,
}

#[derive(Clone)]
pub(super) struct Field {
    pub qualifier: Option<Rc<str>>,
    pub role: Role,
    /// After GROUP BY, a column that is no key can be used only inside an aggregate.
    pub is_ungrouped: bool,
}

#[derive(Clone, PartialEq)]
pub(super) enum Role {
    Named,
    /// One side of a USING column, reachable by its qualifier only.
    Merged,
    /// A group key, aggregate or window, which stands for this expression.
    Computed(Rc<Expr>),
}

impl Relation {
    pub fn of(table: &Table, qualifier: Option<&str>) -> Self {
        let field = Field { qualifier: qualifier.map(Rc::from), role: Role::Named, is_ungrouped: false };
        Self { table: table.clone(), fields: Rc::new(vec![field; table.columns().len()]) }
    }

    pub fn height(&self) -> usize {
        self.table.height()
    }

    pub fn take(&self, rows: impl Into<Buffer<u32>>) -> Self {
        Self { table: self.table.take(rows), fields: self.fields.clone() }
    }

    pub fn of_parts(parts: impl IntoIterator<Item = (Column, Field)>, height: usize) -> Self {
        let (columns, fields): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
        Self { table: Table::with_height(columns, height), fields: Rc::new(fields) }
    }

    pub fn parts(&self) -> impl Iterator<Item = (Column, Field)> {
        self.table.columns().iter().cloned().zip(self.fields.iter().cloned())
    }

    pub fn with_computed(&self, expr: &Expr, column: Column) -> Self {
        let field = Field { qualifier: None, role: Role::Computed(Rc::new(expr.clone())), is_ungrouped: false };
        Self::of_parts(self.parts().chain([(column, field)]), self.height())
    }

    pub fn computed(&self, expr: &Expr) -> Option<Column> {
        let known = || {
            self.fields.iter().enumerate().filter_map(|(at, field)| {
                if let Role::Computed(known) = &field.role { Some((at, &**known)) } else { None }
            })
        };
        let mut found = known().find(|known| known.1 == expr);
        // A group key may be spelt another way in the select list.
        if found.is_none()
            && as_path(expr).is_none()
            && !matches!(expr, Expr::Value(_))
            && self.fields.iter().any(|field| field.is_ungrouped)
        {
            let wanted = self.canonical(expr);
            found = known().find(|known| self.canonical(known.1) == wanted);
        }
        Some(self.table.columns()[found?.0].clone())
    }

    /// Without brackets, and with each column named by its position.
    fn canonical(&self, expr: &Expr) -> Expr {
        let mut canonical = expr.clone();
        let _ = visit_expressions_mut(&mut canonical, |part| {
            if let Expr::Nested(inner) = part {
                *part = (**inner).clone();
            } else if let Some(Ok(Some(at))) = as_path(part).map(|path| self.find(path)) {
                *part = Expr::Identifier(Ident::new(format!("\0{at}")));
            }
            ControlFlow::<()>::Continue(())
        });
        canonical
    }

    /// The columns of `*`, or of `qualifier.*`.
    pub fn visible<'a>(&'a self, qualifier: Option<&'a str>) -> impl Iterator<Item = usize> + 'a {
        (0..self.fields.len()).filter(move |at| match (qualifier, &self.fields[*at]) {
            (None, field) => field.role == Role::Named,
            (Some(wanted), field) => field.qualifier.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(wanted)),
        })
    }

    pub fn find(&self, path: &[Ident]) -> Result<Option<usize>> {
        let [qualifiers @ .., name] = path else { return Ok(None) };
        let qualifier = qualifiers.last().map(|qualifier| qualifier.value.as_str());
        let named = |fits: &dyn Fn(&str) -> bool| {
            self.visible(qualifier).filter(|at| fits(self.table.columns()[*at].name())).collect::<Vec<_>>()
        };
        let mut found = named(&|own| own == name.value);
        if found.is_empty() {
            let wanted = name.value.to_lowercase();
            found = named(&|own| own.to_lowercase() == wanted);
        }
        match found[..] {
            [] => Ok(None),
            [only] => Ok(Some(only)),
            _ => bail!(
                "`{}` could be more than one column; put its table's name before it, and spell it exactly",
                name.value
            ),
        }
    }

    pub fn usable(&self, at: usize) -> Result<Column> {
        let column = &self.table.columns()[at];
        if self.fields[at].is_ungrouped {
            bail!(
                "`{0}` can differ within a group; add it to GROUP BY, or aggregate it, as in MAX({0})",
                column.name()
            );
        }
        Ok(column.clone())
    }
}

/// Where an expression is evaluated.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub context: Context<'a>,
    pub relation: &'a Relation,
    /// The select list's names, for the clauses that may use them.
    pub aliases: &'a [(&'a str, &'a Expr)],
}

impl<'a> Scope<'a> {
    pub fn new(context: Context<'a>, relation: &'a Relation) -> Self {
        Self { context, relation, aliases: &[] }
    }

    pub fn resolve(&self, path: &[Ident]) -> Result<Column> {
        if let Some(at) = self.relation.find(path)? {
            return self.relation.usable(at);
        }
        if let Some(column) = self.context.outer.map(|outer| outer.resolve(path)).transpose()?.flatten() {
            return Ok(column);
        }
        let name = &path[path.len() - 1];
        if let Some(at) =
            self.aliases.iter().position(|alias| path.len() == 1 && alias.0.eq_ignore_ascii_case(&name.value))
        {
            return Scope { aliases: &self.aliases[..at], ..*self }.evaluate(self.aliases[at].1);
        }

        // A snapshot that was never saved has no columns yet, and so has any.
        if self.relation.fields.is_empty() && self.relation.height() == 0 {
            return Ok(Column::of_values(&name.value, &[]));
        }
        let known = self
            .relation
            .visible(None)
            .map(|at| self.relation.table.columns()[at].name())
            .chain(self.aliases.iter().map(|alias| alias.0));
        let hint = if name.quote_style == Some('"') { ", and put text in 'single' quotes" } else { "" };
        let dotted: Vec<&str> = path.iter().map(|part| part.value.as_str()).collect();
        bail!("there is no column `{}`; {}{hint}", dotted.join("."), suggest(&name.value, known))
    }
}

/// The name that an expression is, if it is nothing more.
pub(super) fn as_path(expr: &Expr) -> Option<&[Ident]> {
    match expr {
        Expr::Identifier(name) => Some(std::slice::from_ref(name)),
        Expr::CompoundIdentifier(path) => Some(path),
        Expr::Nested(inner) => as_path(inner),
        _ => None,
    }
}

pub(super) fn is_subquery(expr: &Expr) -> bool {
    matches!(expr, Expr::Subquery(_) | Expr::InSubquery { .. } | Expr::Exists { .. })
}

/// Calls `visit` on `expr` and all in it, inner parts first, but not inside its subqueries.
pub(super) fn walk(expr: &Expr, visit: impl FnMut(&Expr)) {
    struct Walker<F>(F, usize);

    impl<F: FnMut(&Expr)> Visitor for Walker<F> {
        type Break = ();

        fn pre_visit_query(&mut self, _: &Query) -> ControlFlow<()> {
            self.1 += 1;
            ControlFlow::Continue(())
        }

        fn post_visit_query(&mut self, _: &Query) -> ControlFlow<()> {
            self.1 -= 1;
            ControlFlow::Continue(())
        }

        fn post_visit_expr(&mut self, expr: &Expr) -> ControlFlow<()> {
            if self.1 == 0 {
                (self.0)(expr);
            }
            ControlFlow::Continue(())
        }
    }
    let _ = expr.visit(&mut Walker(visit, 0));
}
