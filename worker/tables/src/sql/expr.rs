//! Evaluates an expression over all rows at once. A result of one value stands for every row.

use eddy_events::Value;
use sqlparser::ast::{
    self, BinaryOperator as Op, CastKind, DataType, ExactNumberInfo, Expr, TimezoneInfo, UnaryOperator,
};

use super::typing::{literal, strictly};
use super::{Scope, arithmetic, functions, logic, unsupported};
use crate::error::bail;
use crate::kind::{Kind, MAX_DIGITS};
use crate::{Column, Result};

impl Scope<'_> {
    /// As `evaluate`, with one value for each row.
    pub(super) fn column(&self, expr: &Expr) -> Result<Column> {
        Ok(self.evaluate(expr)?.spread(self.relation.height()))
    }

    pub(super) fn evaluate(&self, expr: &Expr) -> Result<Column> {
        if let Some(known) = self.relation.computed(expr) {
            return Ok(known);
        }
        let negate_if = |negated: &bool, result: Result<Column>| if *negated { logic::not(&result?) } else { result };
        match expr {
            Expr::Identifier(name) => self.resolve(std::slice::from_ref(name)),
            Expr::CompoundIdentifier(path) => self.resolve(path),
            Expr::Nested(inner) => self.evaluate(inner),
            Expr::Value(value) => match self.constant(&value.value)? {
                Value::List(_) => bail!("a list is used as one value; write `x IN {{{{ list }}}}`"),
                value => Ok(literal(&value)),
            },
            Expr::TypedString(typed) => cast(&literal(&self.constant(&typed.value.value)?), &typed.data_type, true),
            Expr::Cast { kind, expr, data_type, format: None, .. } => {
                cast(&self.evaluate(expr)?, data_type, matches!(kind, CastKind::Cast | CastKind::DoubleColon))
            }
            Expr::UnaryOp { op: UnaryOperator::Not, expr } => logic::not(&self.evaluate(expr)?),
            Expr::UnaryOp { op: UnaryOperator::Plus, expr } => super::as_number(&self.evaluate(expr)?),
            Expr::UnaryOp { op: UnaryOperator::Minus, expr } => {
                arithmetic::calculate(&Op::Minus, &literal(&Value::Int(0)), &self.evaluate(expr)?)
            }
            Expr::BinaryOp { left, op, right } => self.binary(left, op, right),
            Expr::IsNull(inner) | Expr::IsUnknown(inner) => logic::is_null(&self.evaluate(inner)?),
            Expr::IsNotNull(inner) | Expr::IsNotUnknown(inner) => logic::not(&logic::is_null(&self.evaluate(inner)?)?),
            Expr::IsTrue(inner) | Expr::IsNotTrue(inner) | Expr::IsFalse(inner) | Expr::IsNotFalse(inner) => {
                let truth = literal(&Value::Bool(matches!(expr, Expr::IsTrue(_) | Expr::IsNotTrue(_))));
                let is = logic::compare(&Op::Spaceship, &self.evaluate(inner)?, &truth);
                negate_if(&matches!(expr, Expr::IsNotTrue(_) | Expr::IsNotFalse(_)), is)
            }
            Expr::IsNotDistinctFrom(left, right) => self.binary(left, &Op::Spaceship, right),
            Expr::IsDistinctFrom(left, right) => logic::not(&self.binary(left, &Op::Spaceship, right)?),
            Expr::Between { expr, negated, low, high } => {
                let value = self.evaluate(expr)?.parsed()?;
                let (above, below) = (
                    logic::compare(&Op::GtEq, &value, &self.evaluate(low)?)?,
                    logic::compare(&Op::LtEq, &value, &self.evaluate(high)?)?,
                );
                negate_if(negated, logic::combine(&Op::And, &above, &below))
            }
            Expr::InList { expr, list, negated } => negate_if(negated, self.in_list(expr, list)),
            Expr::InSubquery { expr, subquery, negated } => negate_if(negated, self.in_subquery(expr, subquery)),
            Expr::AnyOp { left, compare_op: Op::Eq, right, .. } if let Expr::Subquery(subquery) = &**right => {
                self.in_subquery(left, subquery)
            }
            Expr::AnyOp { left, compare_op: Op::Eq, right, .. } => self.in_list(left, std::slice::from_ref(right)),
            Expr::Exists { subquery, negated } => negate_if(negated, self.exists(subquery)),
            Expr::Subquery(subquery) => self.scalar_subquery(subquery),
            Expr::Like { negated, any: false, expr: text, pattern, escape_char }
            | Expr::ILike { negated, any: false, expr: text, pattern, escape_char } => {
                let escape = escape_char.as_ref().map(|escape| self.constant(&escape.value)).transpose()?;
                let escape = escape.and_then(|escape| escape.to_string().chars().next());
                negate_if(
                    negated,
                    functions::like(
                        &self.evaluate(text)?,
                        &self.evaluate(pattern)?,
                        escape,
                        matches!(expr, Expr::ILike { .. }),
                    ),
                )
            }
            Expr::RLike { negated, expr, pattern, .. } => {
                negate_if(negated, self.call("regexp_like", &[expr, pattern]))
            }
            Expr::Case { operand, conditions, else_result, .. } => {
                self.case(operand.as_deref(), conditions, else_result.as_deref())
            }
            Expr::Function(function) => self.function(function),
            _ => self.special_syntax(expr),
        }
    }

    /// Functions with a grammar of their own.
    fn special_syntax(&self, expr: &Expr) -> Result<Column> {
        let plain = ast::CeilFloorKind::DateTimeField(ast::DateTimeField::NoDateTime);
        match expr {
            Expr::Ceil { expr, field } if *field == plain => self.call("ceil", &[expr]),
            Expr::Floor { expr, field } if *field == plain => self.call("floor", &[expr]),
            Expr::Position { expr, r#in } => self.call("strpos", &[r#in, expr]),
            Expr::Extract { field, expr, .. } => functions::apply(
                "date_part",
                &[literal(&field.to_string().trim_matches('\'').into()), self.evaluate(expr)?],
                self.context,
            ),
            Expr::Substring { expr, substring_from, substring_for, .. } => {
                let one = Expr::value(ast::Value::Number("1".into(), false));
                let arguments = [Some(&**expr), substring_from.as_deref().or(Some(&one)), substring_for.as_deref()];
                self.call("substr", &arguments.into_iter().flatten().collect::<Vec<_>>())
            }
            Expr::Trim { expr, trim_where, trim_what, trim_characters } => {
                let name = match trim_where {
                    Some(ast::TrimWhereField::Leading) => "ltrim",
                    Some(ast::TrimWhereField::Trailing) => "rtrim",
                    _ => "btrim",
                };
                let arguments =
                    [&**expr].into_iter().chain(trim_what.as_deref()).chain(trim_characters.iter().flatten());
                self.call(name, &arguments.collect::<Vec<_>>())
            }
            Expr::Interval(_) => unsupported(expr, "add an interval to a date, or subtract it from one"),
            Expr::AnyOp { .. } | Expr::AllOp { .. } => {
                unsupported(expr, "use IN, EXISTS, or a subquery with MIN or MAX")
            }
            Expr::Tuple(_) => unsupported(expr, "compare one column at a time, or use EXISTS"),
            Expr::Rollup(_) | Expr::Cube(_) | Expr::GroupingSets(_) => {
                unsupported(expr, "join one query for each level with UNION ALL")
            }
            Expr::SimilarTo { .. } => unsupported(expr, "use REGEXP_LIKE"),
            _ => unsupported(expr, "rewrite it with the operators and functions in docs/sql.md"),
        }
    }

    pub(super) fn call(&self, name: &str, arguments: &[&Expr]) -> Result<Column> {
        let arguments = arguments.iter().map(|argument| self.evaluate(argument));
        functions::apply(name, &arguments.collect::<Result<Vec<_>>>()?, self.context)
    }

    fn binary(&self, left: &Expr, op: &Op, right: &Expr) -> Result<Column> {
        match (left, op, right) {
            (time, Op::Plus | Op::Minus, step) | (step, Op::Plus, time)
                if let Some((unit, times)) = self.steps(step)? =>
            {
                functions::shift(&self.evaluate(time)?, if *op == Op::Minus { -unit } else { unit }, &times)
            }
            (_, Op::And | Op::Or, _) => self.and_or(left, op, right),
            (_, Op::Eq | Op::NotEq | Op::Lt | Op::LtEq | Op::Gt | Op::GtEq | Op::Spaceship, _) => {
                logic::compare(op, &self.evaluate(left)?, &self.evaluate(right)?)
            }
            (_, Op::Plus | Op::Minus | Op::Multiply | Op::Divide | Op::Modulo | Op::DuckIntegerDivide, _) => {
                arithmetic::calculate(op, &self.evaluate(left)?, &self.evaluate(right)?)
            }
            (_, Op::StringConcat, _) => self.call("||", &[left, right]),
            (_, Op::PGRegexMatch, _) => self.call("regexp_like", &[left, right]),
            (_, Op::PGRegexIMatch, _) => {
                self.call("regexp_like", &[left, right, &Expr::value(ast::Value::SingleQuotedString("i".into()))])
            }
            (_, Op::PGRegexNotMatch, _) => logic::not(&self.call("regexp_like", &[left, right])?),
            _ => unsupported(op, "use a function such as POWER or REGEXP_LIKE"),
        }
    }

    pub(super) fn constant(&self, value: &ast::Value) -> Result<Value> {
        Ok(match value {
            ast::Value::Null => Value::Null,
            ast::Value::Boolean(truth) => Value::Bool(*truth),
            ast::Value::Number(digits, _) => (digits.parse().map(Value::Int).ok())
                .or_else(|| eddy_events::Decimal::from_str_exact(digits).map(Value::Decimal).ok())
                .or_else(|| digits.parse().map(Value::Float).ok().filter(|_| digits.contains(['e', 'E'])))
                .ok_or_else(|| {
                    format!("`{digits}` has more than 28 digits; shorten it, or add `e0` to make it a float")
                })?,
            ast::Value::Placeholder(name) => {
                let bound =
                    name[1..].parse().ok().and_then(|number: usize| self.context.values.get(number.checked_sub(1)?));
                bound
                    .cloned()
                    .ok_or_else(|| format!("`{name}` has no value; write a parameter as {{{{ params.name }}}}"))?
            }
            ast::Value::SingleQuotedString(text) | ast::Value::EscapedStringLiteral(text) => text.as_str().into(),
            other => return unsupported(other, "write text in 'single quotes'"),
        })
    }

    /// The one value of an expression that is the same for every row.
    pub(super) fn scalar(&self, expr: &Expr) -> Result<Value> {
        let one_row = super::Relation::of(&crate::Table::with_height(Vec::new(), 1), None);
        let column = Scope::new(self.context, &one_row).evaluate(expr);
        Ok(column
            .map_err(|_| format!("`{expr}` must be the same for every row; use a constant or a parameter"))?
            .value(0))
    }

    /// An interval as a span and, for each row, how many times to take it: `n * INTERVAL '1 day'`.
    fn steps(&self, expr: &Expr) -> Result<Option<(jiff::Span, Column)>> {
        Ok(match expr {
            Expr::Nested(inner) => self.steps(inner)?,
            Expr::Interval(interval) if interval.leading_field.is_some() && self.scalar(&interval.value).is_err() => {
                let one = ast::Interval {
                    value: Box::new(Expr::value(ast::Value::Number("1".into(), false))),
                    ..interval.clone()
                };
                Some((self.interval(&one)?, self.evaluate(&interval.value)?))
            }
            Expr::Interval(interval) => Some((self.interval(interval)?, literal(&Value::Int(1)))),
            Expr::BinaryOp { left, op: Op::Multiply, right } => match (&**left, &**right) {
                (Expr::Interval(interval), times) | (times, Expr::Interval(interval)) => {
                    Some((self.interval(interval)?, self.evaluate(times)?))
                }
                _ => None,
            },
            _ => None,
        })
    }

    pub(super) fn interval(&self, interval: &ast::Interval) -> Result<jiff::Span> {
        let unit = interval.leading_field.as_ref().map(ToString::to_string).unwrap_or_default();
        let text = format!("{} {unit}", self.scalar(&interval.value)?).to_lowercase();
        let span = text.trim().parse().ok().filter(|_| interval.last_field.is_none());
        Ok(span.ok_or_else(|| {
            format!("`{interval}` is not a usable interval; write it as INTERVAL '3 days' or INTERVAL 1 MONTH")
        })?)
    }
}

fn cast(column: &Column, to: &DataType, is_strict: bool) -> Result<Column> {
    let name = to.to_string().to_lowercase();
    let kind = match (to, name.split(['(', ' ']).next().unwrap_or_default()) {
        (DataType::Decimal(size) | DataType::Numeric(size) | DataType::Dec(size), _) => match size {
            ExactNumberInfo::PrecisionAndScale(_, scale) => {
                Kind::Decimal((*scale).clamp(0, MAX_DIGITS as i64 - 1) as u8)
            }
            ExactNumberInfo::Precision(_) => Kind::Decimal(0),
            ExactNumberInfo::None => Kind::Decimal(column.places()?),
        },
        (DataType::Timestamp(_, TimezoneInfo::WithTimeZone | TimezoneInfo::Tz), _) => Kind::Instant,
        (_, "timestamp" | "datetime") => Kind::DateTime,
        (_, "date") => Kind::Date,
        (_, "int" | "integer" | "bigint" | "smallint" | "tinyint" | "int2" | "int4" | "int8" | "int64") => Kind::Int,
        (_, "float" | "double" | "real" | "float4" | "float8" | "float64") => Kind::Float,
        (_, "text" | "string" | "varchar" | "char" | "character") => Kind::Text,
        (_, "bool" | "boolean") => Kind::Bool,
        _ => return unsupported(to, "cast to TEXT, INT, DECIMAL, DOUBLE, BOOLEAN, DATE or TIMESTAMP"),
    };
    if !is_strict {
        super::typing::check_order(column).or_else(|error| if kind.is_text() { Ok(()) } else { Err(error) })?;
    }
    Ok(Column::computed(if is_strict { strictly(column, kind)? } else { column.as_kind(kind)? }))
}
