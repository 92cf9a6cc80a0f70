//! A subquery runs once for each outer row. What it works out without reading that row is kept for the next.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use foldhash::HashMap;
use sqlparser::ast::{Expr, Select};
use sqlparser::tokenizer::Location;

use super::search::Search;
use super::{Context, Relation, Scope, from};
use crate::kind::Kind;
use crate::lookup::Index;
use crate::{Column, Result, Table};

/// Preparing costs about so many passes over a SELECT's tables, so it waits until scans have cost as much.
const PASSES_TO_PREPARE: usize = 2;
/// Without the outer row's conditions a join may explode. It is given up past so many pairs for each row of its tables.
const PAIRS_A_ROW: usize = 16;

/// Each SELECT is known by its place in the text, which a copy of it shares.
#[derive(Default)]
pub(super) struct Memory {
    results: RefCell<HashMap<Location, Table>>,
    sources: RefCell<HashMap<Location, Source>>,
    /// How many rows the tables in FROM have had.
    offered: Cell<usize>,
    /// How many rows filters and joins have gone through.
    scanned: Cell<usize>,
}

#[derive(Clone)]
enum Source {
    /// With the rows that it has scanned so far.
    Afresh(usize),
    Prepared(Rc<Prepared>),
    Unpreparable,
}

/// A FROM, filtered by the conditions that are the same for every outer row.
struct Prepared {
    relation: Relation,
    /// The positions of the other conditions, with an index for those that search.
    rest: Vec<(usize, Option<Keys>)>,
}

struct Keys {
    column: Column,
    kind: Kind,
    index: Index,
}

impl<'a> Context<'a> {
    pub fn count_offered(&self, rows: usize) {
        self.memory.inspect(|memory| memory.offered.update(|offered| offered + rows));
    }

    pub fn count_scanned(&self, rows: usize) {
        self.memory.inspect(|memory| memory.scanned.update(|scanned| scanned + rows));
    }

    /// What `work` gives, and whether it is the same for every outer row.
    pub fn watch<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<(T, bool)> {
        let reads = || self.outer.map_or(0, |outer| outer.reads());
        let before = reads();
        Ok((work()?, reads() == before))
    }

    fn invariant<T>(&self, work: impl FnOnce() -> Result<T>) -> Option<T> {
        self.watch(work).ok().filter(|(_, is_invariant)| *is_invariant).map(|(result, _)| result)
    }

    /// A query that begins with its FROM may have no SELECT to be known by.
    fn memory_of(&self, select: &Select) -> Option<(&'a Memory, Location)> {
        self.memory.zip(Some(select.select_token.0.span.start).filter(|place| place.line > 0))
    }
}

/// The result of `select`, which `run` makes.
pub(super) fn result(select: &Select, context: Context, run: impl FnOnce() -> Result<Table>) -> Result<Table> {
    let Some((memory, place)) = context.memory_of(select) else { return run() };
    if let Some(known) = memory.results.borrow().get(&place) {
        return Ok(known.clone());
    }
    let (result, is_invariant) = context.watch(run)?;
    if is_invariant {
        memory.results.borrow_mut().insert(place, result.clone());
    }
    Ok(result)
}

/// The rows that the FROM and WHERE of `select` give.
pub(super) fn source(select: &Select, aliases: &[(&str, &Expr)], context: Context) -> Result<Relation> {
    let conditions = select.selection.as_ref().map(from::conjuncts).unwrap_or_default();
    let afresh = || from::from(&select.from, &conditions, aliases, context);
    let Some((memory, place)) = context.memory_of(select) else { return afresh() };
    let known = memory.sources.borrow().get(&place).cloned();
    let scanned_earlier = match known.unwrap_or(Source::Afresh(0)) {
        Source::Afresh(scanned) => scanned,
        Source::Prepared(prepared) => return prepared.rows(&conditions, aliases, context),
        Source::Unpreparable => return afresh(),
    };
    let (offered, scanned) = (memory.offered.get(), memory.scanned.get());
    let relation = afresh()?;
    let (offered, scanned) = (memory.offered.get() - offered, memory.scanned.get() - scanned + scanned_earlier);
    let next = if scanned_earlier > 0 && scanned > PASSES_TO_PREPARE * offered {
        let (shape, context) = (relation.take(Vec::new()), Context { most_pairs: PAIRS_A_ROW * offered, ..context });
        Prepared::of(select, &conditions, Scope { context, relation: &shape, aliases })
            .map_or(Source::Unpreparable, |prepared| Source::Prepared(prepared.into()))
    } else {
        Source::Afresh(scanned)
    };
    memory.sources.borrow_mut().insert(place, next);
    Ok(relation)
}

impl Prepared {
    /// `shape` has the columns of the FROM, and no rows. An error may lie in a row that no outer row would reach.
    fn of(select: &Select, conditions: &[&Expr], shape: Scope) -> Option<Self> {
        let context = shape.context;
        let (fixed, rest): (Vec<usize>, Vec<usize>) =
            (0..conditions.len()).partition(|at| context.invariant(|| shape.evaluate(conditions[*at])).is_some());
        let fixed = Vec::from_iter(fixed.into_iter().map(|at| conditions[at]));
        let relation = context.invariant(|| from::from(&select.from, &fixed, shape.aliases, context))?;
        let rest = rest.into_iter().map(|at| (at, Keys::of(conditions[at], Scope::new(context, &relation)))).collect();
        Some(Self { relation, rest })
    }

    fn rows(&self, conditions: &[&Expr], aliases: &[(&str, &Expr)], context: Context) -> Result<Relation> {
        let mut found = Vec::new();
        for (at, keys) in &self.rest {
            if let Some((keys, search)) = keys.as_ref().zip(Search::of(conditions[*at], &self.relation))
                && let Some(value) = search.value(Scope::new(context, &self.relation), &keys.column)?
                && value.kind() == keys.kind
            {
                found.push((*at, search.rows(&keys.index, &value)?));
            }
        }
        let fewest = found.into_iter().min_by_key(|(_, rows)| rows.len());
        let others = self.rest.iter().filter(|(at, _)| fewest.as_ref().is_none_or(|(answered, _)| answered != at));
        let others = Vec::from_iter(others.map(|(at, _)| conditions[*at]));
        let relation = fewest.map_or_else(|| self.relation.clone(), |(_, rows)| self.relation.take(rows));
        from::filter(relation, &others, aliases, context)
    }
}

impl Keys {
    fn of(condition: &Expr, scope: Scope) -> Option<Self> {
        let search = Search::of(condition, scope.relation)?;
        let column = scope.context.invariant(|| scope.column(search.key))?;
        let kind = search.value(scope, &column).ok()??.kind();
        let index = Index::of(&Column::computed(super::typing::strictly(&column, kind).ok()?)).ok()?;
        Some(Self { column, kind, index })
    }
}
