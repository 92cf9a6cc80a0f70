//! Functions that work row by row.

mod numbers;
mod patterns;
mod text;
mod time;

use eddy_events::{Value, closest};
pub(super) use numbers::absolute;
pub(super) use patterns::like;
use polars::prelude::Int64Chunked;
use sqlparser::ast::{BinaryOperator as Op, CaseWhen, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArguments};
pub(super) use time::shift;

use super::typing::{at, expect, height, literal, pick};
use super::{Context, Scope, aggregate, logic, unsupported, window};
use crate::error::bail;
use crate::kind::Kind;
use crate::{Column, Result};

/// A function's names, the least and the most arguments that it takes, and its work.
type Definition = (&'static [&'static str], usize, usize, fn(&Call) -> Result<Column>);

const CONDITIONAL: &[Definition] = &[
    (&["nullif"], 2, 2, |call| {
        let same = logic::truths(&logic::compare(&Op::Eq, &call.arguments[0], &call.arguments[1])?, call.rows)?;
        pick(&call.arguments[..1], call.rows, |row| (!same[row]).then_some(0))
    }),
    (&["greatest", "least"], 1, usize::MAX, |call| {
        let op = if call.name == "greatest" { Op::Gt } else { Op::Lt };
        call.arguments[1..].iter().try_fold(call.arguments[0].clone(), |best, other| {
            let wins = logic::combine(&Op::Or, &logic::compare(&op, other, &best)?, &logic::is_null(&best)?)?;
            let wins = logic::truths(&wins, call.rows)?;
            pick(&[best, other.clone()], call.rows, |row| Some(usize::from(wins[row])))
        })
    }),
];

fn definitions() -> impl Iterator<Item = &'static Definition> {
    [CONDITIONAL, text::FUNCTIONS, patterns::FUNCTIONS, numbers::FUNCTIONS, time::FUNCTIONS].into_iter().flatten()
}

struct Call<'a> {
    name: &'a str,
    arguments: &'a [Column],
    rows: usize,
    context: Context<'a>,
}

impl Call<'_> {
    /// An argument as whole numbers, by row. One that is left out is `default`.
    fn ints(&self, position: usize, default: i64) -> Result<impl Fn(usize) -> Option<i64> + use<>> {
        let column = self.arguments.get(position).cloned().unwrap_or_else(|| literal(&Value::Int(default)));
        let ints: Int64Chunked = expect(&column, Kind::Int)?.as_kind(Kind::Int)?.i64()?.clone();
        Ok(move |row| ints.get(at(ints.len(), row)))
    }

    /// An argument that must be the same for every row.
    fn constant(&self, position: usize) -> Result<Value> {
        match self.arguments.get(position) {
            Some(argument) if argument.len() == 1 => Ok(argument.value(0)),
            Some(_) => bail!(
                "argument {} of {} must be the same for every row; use a constant",
                position + 1,
                self.name.to_uppercase()
            ),
            None => Ok(Value::Null),
        }
    }
}

pub(super) fn apply(name: &str, arguments: &[Column], context: Context) -> Result<Column> {
    let Some((_, least, most, work)) = definitions().find(|definition| definition.0.contains(&name)) else {
        let known = definitions()
            .flat_map(|definition| definition.0)
            .chain(aggregate::NAMES)
            .chain(window::NAMES)
            .chain(&["coalesce"]);
        let stand_ins = [
            ("array_agg", &"string_agg"),
            ("list", &"string_agg"),
            ("age", &"date_diff"),
            ("percentile_disc", &"percentile_cont"),
        ];
        let hint = (stand_ins.into_iter().find(|known| known.0 == name).map(|known| known.1))
            .or(closest(name, known))
            .map_or("docs/sql.md lists those that there are".into(), |near| {
                format!("did you mean {}?", near.to_uppercase())
            });
        bail!("there is no function {}; {hint}", name.to_uppercase());
    };
    check_count(name, arguments.len(), *least, *most)?;
    work(&Call { name, arguments, rows: height(&arguments.iter().collect::<Vec<_>>()), context })
}

pub(super) fn check_count(name: &str, given: usize, least: usize, most: usize) -> Result<()> {
    if !(least..=most).contains(&given) {
        let wanted = match most {
            usize::MAX => format!("at least {least}"),
            _ if most == least => least.to_string(),
            _ => format!("{least} to {most}"),
        };
        bail!("{} has the wrong number of arguments, {given}; give it {wanted}", name.to_uppercase());
    }
    Ok(())
}

/// The name of a call, and its arguments. `*` is none.
pub(super) fn parts(function: &Function) -> Result<(&str, Vec<&Expr>)> {
    let name = function.name.0.last().and_then(|part| part.as_ident()).map_or("", |name| &name.value);
    if function.null_treatment.is_some() {
        return unsupported(function, "leave the nulls out first, with FILTER or WHERE");
    }
    let arguments = match &function.args {
        FunctionArguments::None => &[],
        FunctionArguments::List(list) => list.args.as_slice(),
        FunctionArguments::Subquery(_) => return unsupported(function, "put the subquery in its own brackets"),
    };
    let arguments = arguments.iter().filter_map(|argument| match argument {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => Some(Ok(expr)),
        FunctionArg::Unnamed(FunctionArgExpr::Wildcard) if name == "count" => None,
        FunctionArg::Unnamed(FunctionArgExpr::Wildcard) if closest(name, ["count"]).is_some() => {
            Some(Err(format!("there is no function {}; did you mean COUNT?", name.to_uppercase()).into()))
        }
        _ => Some(unsupported(function, "give each argument as a plain value")),
    });
    Ok((name, arguments.collect::<Result<_>>()?))
}

impl Scope<'_> {
    pub(in crate::sql) fn function(&self, function: &Function) -> Result<Column> {
        let (name, arguments) = parts(function)?;
        match (name, &arguments[..]) {
            _ if function.over.is_some() => {
                bail!("`{function}` cannot be used here; move it to the select list, and filter with QUALIFY")
            }
            _ if aggregate::NAMES.contains(&name) => {
                bail!(
                    "`{function}` sums up rows, which cannot be done here; use it in a query's select list or HAVING, \
                     or add OVER ()"
                )
            }
            _ if window::NAMES.contains(&name) => {
                bail!("`{function}` needs a window; add OVER (), or OVER (ORDER BY …)")
            }
            _ if function.filter.is_some()
                || matches!(&function.args, FunctionArguments::List(list) if list.duplicate_treatment.is_some()) =>
            {
                unsupported(function, "DISTINCT and FILTER go with aggregates, such as COUNT or STRING_AGG")
            }
            ("coalesce", [_, ..]) | ("ifnull" | "nvl", [_, _]) => self.coalesce(&arguments),
            ("if" | "iif", [condition, yes, no]) => {
                self.case(None, &[CaseWhen { condition: (*condition).clone(), result: (*yes).clone() }], Some(no))
            }
            _ => self.call(name, &arguments),
        }
    }

    fn coalesce(&self, arguments: &[&Expr]) -> Result<Column> {
        let rows = self.relation.height();
        let (mut chosen, mut branches) = (vec![None; rows], Vec::new());
        for (branch, argument) in arguments.iter().enumerate() {
            let values = self.guarded(argument, |row| chosen[row].is_none())?.parsed()?;
            for (chosen, is_null) in chosen.iter_mut().zip(logic::truths(&logic::is_null(&values)?, rows)?) {
                *chosen = chosen.or((!is_null).then_some(branch));
            }
            branches.push(values);
        }
        pick(&branches, rows, |row| chosen[row])
    }
}
