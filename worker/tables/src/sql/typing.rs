//! Brings operands to one type, and explains why where they have none.

use eddy_events::Value;
use polars::prelude::Series;

use crate::column::Source;
use crate::error::bail;
use crate::kind::Kind;
use crate::read::plain_kind;
use crate::schema::remedy_for;
use crate::{Column, Result, convert};

/// Marks a constant. Like PostgreSQL's, a text constant takes the type that its place calls for.
const LITERAL: &str = "\0";

pub(super) fn literal(value: &Value) -> Column {
    Column::of_values(LITERAL, std::slice::from_ref(value))
}

/// How many rows operands make, where a single value stands for any number.
pub(super) fn height(operands: &[&Column]) -> usize {
    operands.iter().map(|operand| operand.len()).find(|rows| *rows != 1).unwrap_or(1)
}

/// The position in an operand of `length` values that goes with `row`.
#[inline]
pub(super) fn at(length: usize, row: usize) -> usize {
    if length == 1 { 0 } else { row }
}

fn subject(column: &Column) -> String {
    match column.name() {
        "" | LITERAL => "this value".into(),
        name => format!("`{name}`"),
    }
}

/// A text constant as a value of `wanted`'s family, if it reads as one.
fn read_literal(column: &Column, wanted: Kind) -> Result<Option<Column>> {
    // From the whole, as there may be no rows, or a filter may have left out the first.
    let value = if column.name() == LITERAL { column.whole().value(0) } else { return Ok(None) };
    let text = value.as_str().unwrap_or_default().trim();
    let kind = match text.parse::<eddy_events::Decimal>() {
        Ok(number) if wanted.is_number() && !text.contains(['_', 'e', 'E']) => plain_kind(&number.to_string()),
        _ => plain_kind(text),
    };
    let fits = kind != Kind::Null && kind != Kind::Text && kind.widen(wanted).is_some();
    fits.then(|| Ok(Column::computed(column.as_kind(kind)?))).transpose()
}

fn misuse<T>(column: &Column, wanted: Kind) -> Result<T> {
    let noun = if wanted.is_number() {
        "number"
    } else if wanted.is_time() {
        "date"
    } else {
        wanted.name()
    };
    let subject = subject(column);
    if !column.kind().is_text() {
        bail!("{subject} is of type {}, where a {noun} is needed; convert it with CAST", column.kind().name());
    }
    // The values in the way may lie in rows that an earlier step left out.
    let whole = column.whole();
    let texts = whole.texts()?;
    let examples =
        whole.examples(|row| texts.get(row).is_some_and(|text| plain_kind(&text).widen(wanted).is_none()))?;
    match column.name() {
        LITERAL => {
            bail!(
                "{examples} is not a {noun}; write one as {}, or make the other side text with CAST",
                if wanted.is_time() { "'2027-01-31'" } else { "12.5" }
            )
        }
        _ if column.kind() == Kind::Unsettled => unsettled(column),
        _ if examples.is_empty() => bail!("{subject} is text, where a {noun} is needed; convert it with CAST"),
        _ => bail!(
            "{subject} is text, not a {noun}, because it holds {examples}; {}, or compare it with 'text', or use \
             TRY_CAST",
            remedy_for(wanted)
        ),
    }
}

fn unsettled<T>(column: &Column) -> Result<T> {
    let examples = column.whole().examples(|_| true)?;
    let remedy =
        "give `read` a `date_format` such as \"%d/%m/%Y\", or the `decimal` mark, or declare the column a string";
    bail!("{} holds {examples}, which can be read in more than one way; {remedy}", subject(column))
}

/// Dates and numbers that stayed text would sort in the wrong order.
pub(super) fn check_order(column: &Column) -> Result<()> {
    if column.kind() == Kind::Unsettled { unsettled(column) } else { Ok(()) }
}

/// The column, where it is of `wanted`'s family.
pub(super) fn expect(column: &Column, wanted: Kind) -> Result<Column> {
    if column.kind().widen(wanted).is_some() {
        return Ok(column.clone());
    }
    read_literal(column, wanted)?.map_or_else(|| misuse(column, wanted), Ok)
}

pub(crate) fn as_number(column: &Column) -> Result<Column> {
    expect(column, Kind::Int)
}

/// Converts, and refuses values that do not fit.
pub(super) fn strictly(column: &Column, kind: Kind) -> Result<Series> {
    let converted = column.as_kind(kind)?;
    if column.kind() != kind && !kind.is_text() && converted.null_count() > 0 {
        let (was_null, is_null) = (column.series()?.is_null(), converted.is_null());
        let examples = column.examples(|row| is_null.get(row) != was_null.get(row))?;
        if !examples.is_empty() {
            check_order(column)?;
            let remedy = if matches!(column.source(), Source::Written(..)) { remedy_for(kind) } else { "correct it" };
            bail!(
                "{} holds {examples}, which cannot be of type {}; {}, or use TRY_CAST",
                subject(column),
                kind.name(),
                remedy
            );
        }
    }
    Ok(converted)
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Equality,
    Order,
    /// The operands are branches of one result.
    Choice,
}

/// The operands, all of one kind.
pub(super) fn unify(operands: &[Column], purpose: Purpose) -> Result<(Kind, Vec<Series>)> {
    let anchor = operands.iter().map(Column::kind).find(|kind| !kind.is_text() && *kind != Kind::Null);
    let mut typed = Vec::with_capacity(operands.len());
    for operand in operands {
        let is_date = |other: &Column| other.name() == LITERAL && other.len() > 0 && other.value(0).as_utc().is_some();
        if purpose == Purpose::Order || operands.iter().any(is_date) {
            check_order(operand)?;
        }
        typed.push(match anchor.map(|anchor| (anchor, expect(operand, anchor))) {
            // A column of codes may happen to hold digits alone, and still be tested for 'A-12'.
            Some((anchor, Err(_)))
                if purpose == Purpose::Equality
                    && anchor.is_number()
                    && operand.name() == LITERAL
                    && operand.kind().is_text() =>
            {
                return Ok((
                    Kind::Text,
                    operands.iter().map(|operand| operand.as_kind(Kind::Text)).collect::<Result<_>>()?,
                ));
            }
            // Beside a date or a wall-clock time, a constant's time of day or offset is dropped.
            Some((kind @ (Kind::Date | Kind::DateTime), Ok(_)))
                if operand.name() == LITERAL && operand.kind().is_text() =>
            {
                Column::computed(operand.as_kind(kind)?)
            }
            Some((_, typed)) => typed?,
            None => operand.clone(),
        });
    }
    let kind = typed.iter().fold(Kind::Null, |kind, operand| kind.widen(operand.kind()).unwrap_or(kind));
    if kind == Kind::Other {
        bail!("{} is a list, struct or duration; convert it with CAST(… AS TEXT) first", subject(&typed[0]));
    }
    let kind = if kind.is_text() { Kind::Text } else { kind };
    Ok((kind, typed.iter().map(|operand| strictly(operand, kind)).collect::<Result<_>>()?))
}

/// For each row, the value of the branch that `choose` names, or null.
pub(super) fn pick(branches: &[Column], rows: usize, choose: impl Fn(usize) -> Option<usize>) -> Result<Column> {
    let (kind, series) = unify(branches, Purpose::Choice)?;
    let (mut all, mut starts) = (convert::nulls(kind, 0), Vec::new());
    for branch in series {
        starts.push(all.len());
        all.append_owned(branch)?;
    }
    let position = |row| {
        choose(row).map_or(crate::column::NO_ROW, |branch| (starts[branch] + at(branches[branch].len(), row)) as u32)
    };
    Ok(Column::computed(Column::computed(all).take((0..rows).map(position).collect::<Vec<_>>()).series()?))
}
