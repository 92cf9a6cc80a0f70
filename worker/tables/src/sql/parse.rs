//! Parses each text once, however many runs use it.

use std::ops::ControlFlow;
use std::sync::{Arc, LazyLock};

use foldhash::HashMap;
use parking_lot::RwLock;
use sqlparser::ast::{BinaryOperator as Op, Expr, ObjectNamePart, Query, VisitMut, visit_expressions_mut};
use sqlparser::dialect::GenericDialect;
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};

use crate::Result;
use crate::error::bail;

const MAX_CACHED: usize = 4096;
/// Bounds the depth of the tree, which a chain of operators can otherwise make as deep as it is long.
const MAX_WORDS: usize = 10_000;
const MAX_NESTING: usize = 100;

type Cache<T> = LazyLock<RwLock<HashMap<String, Arc<T>>>>;
type Rule<T> = fn(&mut Parser) -> std::result::Result<T, ParserError>;

pub fn query(text: &str) -> Result<Arc<Query>> {
    static QUERIES: Cache<Query> = LazyLock::new(Default::default);
    cached(
        &QUERIES,
        text,
        |parser| parser.parse_query().map(|query| *query),
        "write one SELECT, and put a name with spaces in double quotes",
    )
}

pub fn expression(text: &str) -> Result<Arc<Expr>> {
    static EXPRESSIONS: Cache<Expr> = LazyLock::new(Default::default);
    cached(
        &EXPRESSIONS,
        text,
        |parser| parser.parse_expr(),
        "write one expression, with text in 'single' and odd names in \"double\" quotes",
    )
}

pub fn check_query(text: &str) -> Result<()> {
    query(text).map(drop)
}

pub fn check_expression(text: &str) -> Result<()> {
    expression(text).map(drop)
}

fn cached<T: VisitMut>(cache: &Cache<T>, text: &str, rule: Rule<T>, remedy: &str) -> Result<Arc<T>> {
    if let Some(known) = cache.read().get(text) {
        return Ok(known.clone());
    }
    let invalid = |error: String| {
        let error = error
            .trim_start_matches("sql parser error: ")
            .replace("Expected: EOF", "Expected: the end")
            .replace("found: EOF", "found: the end");
        let (error, place) = error.split_once(" at Line: ").unwrap_or((&error, ""));
        let line = place.split(',').next().filter(|_| text.trim().contains('\n') && !place.is_empty());
        let line = line.map(|line| format!(" in its line {line}")).unwrap_or_default();
        let half =
            ["GROUP", "ORDER"].into_iter().find(|word| error.to_uppercase().ends_with(&format!("FOUND: {word}")));
        format!(
            "this is not valid SQL: {error}{line}; {}",
            half.map_or(remedy.into(), |word| format!("write {word} BY, after the conditions"))
        )
    };
    let tokens =
        Tokenizer::new(&GenericDialect, text).tokenize_with_location().map_err(|error| invalid(error.to_string()))?;
    let is_data = |token: &Token| {
        matches!(token, Token::Whitespace(_) | Token::Comma | Token::Number(..) | Token::SingleQuotedString(_))
    };
    if tokens.iter().filter(|token| !is_data(&token.token)).count() > MAX_WORDS {
        bail!("this SQL has more than {MAX_WORDS} words and operators; split it into steps, or use IN with a list");
    }
    let mut parser = Parser::new(&GenericDialect)
        .with_recursion_limit(MAX_NESTING)
        .with_tokens_with_locations(with_standard_precedence(tokens)?);
    let parsed = rule(&mut parser).and_then(|tree| {
        while parser.consume_token(&Token::SemiColon) {}
        parser.expect_token(&Token::EOF).map(|_| tree)
    });
    let mut tree = parsed.map_err(|error| invalid(error.to_string()))?;
    let _ = visit_expressions_mut(&mut tree, |expr| {
        normalize(expr);
        ControlFlow::<()>::Continue(())
    });
    let mut cache = cache.write();
    if cache.len() == MAX_CACHED {
        cache.clear();
    }
    Ok(cache.entry(text.into()).or_insert(Arc::new(tree)).clone())
}

/// sqlparser binds `||` tighter than `+`, and lets IS DISTINCT FROM swallow an AND after it. Each is
/// swapped for an operator that has the right precedence, and `normalize` swaps it back.
fn with_standard_precedence(tokens: Vec<TokenWithSpan>) -> Result<Vec<TokenWithSpan>> {
    let mut swapped: Vec<TokenWithSpan> = Vec::with_capacity(tokens.len());
    for token in tokens.into_iter().filter(|token| !matches!(token.token, Token::Whitespace(_))) {
        let ends_with = |words: &[Keyword]| {
            let keywords = swapped
                .iter()
                .rev()
                .map(|token| if let Token::Word(word) = &token.token { word.keyword } else { Keyword::NoKeyword });
            keywords.take(words.len()).eq(words.iter().rev().copied())
        };
        let (replaced, replacement) = match &token.token {
            Token::Pipe | Token::DoubleTildeAsterisk => {
                return super::unsupported(&token.token, "join text with `||`, and match it with ILIKE");
            }
            Token::StringConcat => (0, Token::Pipe),
            Token::Word(word)
                if word.value.starts_with('_')
                    && swapped.last().is_some_and(|last| {
                        matches!(last.token, Token::Number(..)) && last.span.end == token.span.start
                    }) =>
            {
                return super::unsupported("1_000", "write a number without `_`");
            }
            Token::Word(word) if word.keyword == Keyword::FROM && ends_with(&[Keyword::IS, Keyword::DISTINCT]) => {
                (2, Token::DoubleTildeAsterisk)
            }
            Token::Word(word)
                if word.keyword == Keyword::FROM && ends_with(&[Keyword::IS, Keyword::NOT, Keyword::DISTINCT]) =>
            {
                (3, Token::Spaceship)
            }
            other => (0, other.clone()),
        };
        swapped.truncate(swapped.len() - replaced);
        swapped.push(TokenWithSpan::new(replacement, token.span));
    }
    Ok(swapped)
}

fn normalize(expr: &mut Expr) {
    match expr {
        // IS DISTINCT FROM binds less tightly than a comparison after it.
        Expr::BinaryOp { left, op: op @ (Op::Eq | Op::NotEq | Op::Lt | Op::LtEq | Op::Gt | Op::GtEq), right }
            if matches!(**left, Expr::IsDistinctFrom(..) | Expr::IsNotDistinctFrom(..)) =>
        {
            if let Expr::IsDistinctFrom(_, inner) | Expr::IsNotDistinctFrom(_, inner) = &mut **left {
                **inner = Expr::BinaryOp { left: inner.clone(), op: op.clone(), right: right.clone() };
            }
            *expr = (**left).clone();
        }
        Expr::Function(function)
            if function.args == sqlparser::ast::FunctionArguments::None
                && function.name.to_string().eq_ignore_ascii_case("user") =>
        {
            *expr = Expr::Identifier(function.name.to_string().as_str().into());
        }
        // So that `SUM(x)` and `sum(x)` are one expression.
        Expr::Function(function) => {
            if let Some(ObjectNamePart::Identifier(name)) = function.name.0.last_mut() {
                name.value.make_ascii_lowercase();
            }
        }
        Expr::BinaryOp { op: op @ Op::BitwiseOr, .. } => *op = Op::StringConcat,
        Expr::BinaryOp { left, op: Op::Spaceship, right } => {
            *expr = Expr::IsNotDistinctFrom(left.clone(), right.clone())
        }
        Expr::BinaryOp { left, op: Op::PGILikeMatch, right } => {
            *expr = Expr::IsDistinctFrom(left.clone(), right.clone())
        }
        _ => {}
    }
}
