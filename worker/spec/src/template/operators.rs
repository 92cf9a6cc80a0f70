//! Jinja's operators, made exact for decimals and right for dates.
//!
//! minijinja has no operator overloading, and orders unlike types by their kind, so `10.50 > 100`
//! would silently be true. Each operator instruction is rerouted to a filter of the same name.

use std::cmp::Ordering;
use std::sync::LazyLock;

use eddy_events::{Decimal, Value};
use minijinja::machinery::{Instruction, Instructions};
use minijinja::{Environment, Error, Expression, Value as Jinja, context};

use super::bridge::{as_typed, defined, from_jinja, invalid, to_jinja};
use super::program::ENVIRONMENT;

const ARITHMETIC: [&str; 7] = ["+", "-", "*", "/", "//", "%", "**"];
const COMPARISONS: [(&str, &[&str]); 8] = [
    ("==", &["==", "eq", "equalto"]),
    ("!=", &["!=", "ne"]),
    ("<", &["<", "lt", "lessthan"]),
    ("<=", &["<=", "le"]),
    (">", &[">", "gt", "greaterthan"]),
    (">=", &[">=", "ge"]),
    ("in", &["in"]),
    ("!in", &[]),
];
const MAX_JOINED_BYTES: usize = 128 << 20;
/// Tells minijinja not to cache the filter's lookup.
const UNCACHED: u8 = !0;

pub(super) fn register(environment: &mut Environment) {
    for operator in ARITHMETIC {
        environment.add_filter(operator, move |a: &Jinja, b: &Jinja| calculate(operator, a, b));
    }
    for (operator, test_names) in COMPARISONS {
        environment.add_filter(operator, move |a: &Jinja, b: &Jinja| compare(operator, a, b));
        for name in test_names {
            environment.add_test(*name, move |a: &Jinja, b: &Jinja| compare(operator, a, b));
        }
    }
    environment.add_filter("(neg)", |a: &Jinja| calculate("-", &Jinja::from(0), a));
    environment.add_filter("~", |a: &Jinja, b: &Jinja| {
        check_size(a, b).and_then(|()| Ok(format!("{}{}", from_jinja(a)?, from_jinja(b)?)))
    });
    environment.add_filter("(chain)", |a: &Jinja, b: &Jinja, operator: &str| {
        Ok(Jinja::from(vec![Jinja::from(compare(operator, a, b)?), b.clone()]))
    });
}

/// Joining a value to itself doubles it at no cost in fuel.
fn check_size(a: &Jinja, b: &Jinja) -> Result<(), Error> {
    let size =
        |value: &Jinja| value.as_str().map(str::len).or_else(|| Some(value.len()?.saturating_mul(32))).unwrap_or(0);
    if size(a).saturating_add(size(b)) > MAX_JOINED_BYTES {
        Err(invalid("a value grows too long; do this work in SQL"))
    } else {
        Ok(())
    }
}

pub(super) fn reroute(code: &mut Instructions) {
    let written = code.add(Instruction::Jump(u32::MAX));
    for at in 0..written {
        let filter = |name, arguments| Instruction::ApplyFilter(name, Some(arguments), UNCACHED);
        let replacement = match code.get(at) {
            Some(Instruction::Add) => filter("+", 2),
            Some(Instruction::Sub) => filter("-", 2),
            Some(Instruction::Mul) => filter("*", 2),
            Some(Instruction::Div) => filter("/", 2),
            Some(Instruction::IntDiv) => filter("//", 2),
            Some(Instruction::Rem) => filter("%", 2),
            Some(Instruction::Pow) => filter("**", 2),
            Some(Instruction::Neg) => filter("(neg)", 1),
            Some(Instruction::Eq) => filter("==", 2),
            Some(Instruction::Ne) => filter("!=", 2),
            Some(Instruction::Lt) => filter("<", 2),
            Some(Instruction::Lte) => filter("<=", 2),
            Some(Instruction::Gt) => filter(">", 2),
            Some(Instruction::Gte) => filter(">=", 2),
            Some(Instruction::In) => filter("in", 2),
            Some(Instruction::StringConcat) => filter("~", 2),
            // A link of `a < b < c` leaves two values, which takes a detour past the program's end.
            Some(Instruction::CompareAndPreserve(link)) => {
                let operator = COMPARISONS[*link as usize].0;
                let detour = code.add(Instruction::LoadConst(operator.into()));
                code.add(filter("(chain)", 3));
                code.add(Instruction::UnpackList(2));
                code.add(Instruction::Jump(at + 1));
                Instruction::Jump(detour)
            }
            _ => continue,
        };
        if let Some(instruction) = code.get_mut(at) {
            *instruction = replacement;
        }
    }
}

/// Jinja's own operator, for the types that it has.
fn built_in(operator: &str, a: &Jinja, b: &Jinja) -> Result<Jinja, Error> {
    static OPERATORS: LazyLock<Vec<(&str, Expression<'static, 'static>)>> = LazyLock::new(|| {
        let compile = |operator| ENVIRONMENT.compile_expression_owned(format!("a {operator} b"));
        let all = ARITHMETIC.into_iter().chain(["in"]);
        all.map(|operator| (operator, compile(operator).expect("a fixed expression"))).collect()
    });
    let (_, expression) = OPERATORS.iter().find(|known| known.0 == operator).expect("a listed operator");
    expression.eval(context! { a => a.clone(), b => b.clone() })
}

pub(super) fn calculate(operator: &str, a: &Jinja, b: &Jinja) -> Result<Jinja, Error> {
    check_size(a, b)?;
    let divides = matches!(operator, "/" | "//" | "%");
    if divides && from_jinja(b)?.as_float() == Some(0.0) {
        return Err(invalid("division by zero"));
    }
    if as_typed(a).is_none() && as_typed(b).is_none() {
        return built_in(operator, defined(a)?, defined(b)?);
    }
    let (a, b) = (from_jinja(a)?, from_jinja(b)?);
    // A literal such as 1.19 is a float to Jinja, but its writer means those digits.
    let exact = |value: &Value| value.as_decimal().or_else(|| value.as_float()?.to_string().parse().ok());
    let result = match (operator, &a, &b) {
        ("-", Value::Date(a), Value::Date(b)) => Some(Value::Int((*a - *b).get_days().into())),
        ("+" | "-", Value::Date(date), Value::Int(days)) => jiff::Span::new()
            .try_days(if operator == "+" { *days } else { days.saturating_neg() })
            .and_then(|days| date.checked_add(days))
            .map(Value::Date)
            .ok(),
        ("**", ..) => a.as_float().zip(b.as_float()).map(|(a, b)| Value::Float(a.powf(b))),
        _ => exact(&a).zip(exact(&b)).and_then(|(a, b)| with_decimals(operator, a, b)).map(Value::Decimal),
    };
    let impossible = || invalid(format!("cannot work out {} {operator} {}", a.describe(), b.describe()));
    result.as_ref().map(to_jinja).ok_or_else(impossible)
}

fn with_decimals(operator: &str, a: Decimal, b: Decimal) -> Option<Decimal> {
    match operator {
        "+" => a.checked_add(b),
        "-" => a.checked_sub(b),
        "*" => a.checked_mul(b),
        "/" => a.checked_div(b),
        "//" => Some(a.checked_div(b)?.floor()),
        _ => a.checked_sub(a.checked_div(b)?.floor().checked_mul(b)?),
    }
}

pub(super) fn compare(operator: &str, a: &Jinja, b: &Jinja) -> Result<bool, Error> {
    let (a, b) = (defined(a)?, defined(b)?);
    match operator {
        "!=" => return Ok(!compare("==", a, b)?),
        "!in" => return Ok(!compare("in", a, b)?),
        "in" if b.kind() == minijinja::value::ValueKind::Seq => {
            return Ok(b.try_iter()?.any(|item| compare("==", a, &item).unwrap_or(false)));
        }
        "in" => {
            let as_text = |value: &Jinja| as_typed(value).map_or(value.clone(), |typed| typed.to_string().into());
            return Ok(built_in("in", &as_text(a), &as_text(b))?.is_true());
        }
        "==" if as_typed(a).is_none() && as_typed(b).is_none() => return Ok(a == b),
        _ => {}
    }
    let (a, b) = (from_jinja(a)?, from_jinja(b)?);
    Ok(match (operator, a.compare(&b)) {
        ("==", order) => order == Some(Ordering::Equal),
        ("<", Some(order)) => order.is_lt(),
        ("<=", Some(order)) => order.is_le(),
        (">", Some(order)) => order.is_gt(),
        (_, Some(order)) => order.is_ge(),
        (_, None) => {
            let remedy = match (&a, &b) {
                (Value::Null, _) | (_, Value::Null) => "test `is none` first",
                (Value::List(_), _) | (_, Value::List(_)) => "count a list with `| length`",
                _ => "convert one of them, as with `| int`",
            };
            return Err(invalid(format!("cannot compare {} with {}; {remedy}", a.describe(), b.describe())));
        }
    })
}
