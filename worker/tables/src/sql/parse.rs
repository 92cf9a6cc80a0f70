//! Parses each text once, however many runs use it.

use std::ops::ControlFlow;
use std::sync::{Arc, LazyLock};

use foldhash::HashMap;
use parking_lot::RwLock;
use sqlparser::ast::{Expr, ObjectNamePart, Query, VisitMut, visit_expressions_mut};
use sqlparser::dialect::GenericDialect;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, Tokenizer};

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
    let invalid =
        |error: String| format!("this is not valid SQL: {}; {remedy}", error.trim_start_matches("sql parser error: "));
    let tokens =
        Tokenizer::new(&GenericDialect, text).tokenize_with_location().map_err(|error| invalid(error.to_string()))?;
    let is_data = |token: &Token| {
        matches!(token, Token::Whitespace(_) | Token::Comma | Token::Number(..) | Token::SingleQuotedString(_))
    };
    if tokens.iter().filter(|token| !is_data(&token.token)).count() > MAX_WORDS {
        bail!("this SQL has more than {MAX_WORDS} words and operators; split it into steps, or use IN with a list");
    }
    let mut parser = Parser::new(&GenericDialect).with_recursion_limit(MAX_NESTING).with_tokens_with_locations(tokens);
    let parsed = rule(&mut parser).and_then(|tree| {
        while parser.consume_token(&Token::SemiColon) {}
        parser.expect_token(&Token::EOF).map(|_| tree)
    });
    let mut tree = parsed.map_err(|error| invalid(error.to_string()))?;
    // So that `SUM(x)` and `sum(x)` are one expression.
    let _ = visit_expressions_mut(&mut tree, |expr| {
        if let Expr::Function(function) = expr
            && let Some(ObjectNamePart::Identifier(name)) = function.name.0.last_mut()
        {
            name.value.make_ascii_lowercase();
        }
        ControlFlow::<()>::Continue(())
    });
    let mut cache = cache.write();
    if cache.len() == MAX_CACHED {
        cache.clear();
    }
    Ok(cache.entry(text.into()).or_insert(Arc::new(tree)).clone())
}
