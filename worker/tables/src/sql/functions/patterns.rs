//! LIKE and regular expressions.

use std::sync::{Arc, LazyLock};

use foldhash::HashMap;
use parking_lot::Mutex;
use polars::prelude::BooleanChunked;
use regex::Regex;

use super::{Call, Definition, at, height};
use crate::{Column, Result};

const MAX_CACHED: usize = 1024;

pub(super) const FUNCTIONS: &[Definition] = &[
    (&["regexp_like", "regexp_matches"], 2, 3, |call| {
        let flags = if call.constant(2)?.to_string().contains('i') { "(?i)" } else { "" };
        matches(&call.arguments[0], &call.arguments[1], |pattern| format!("{flags}{pattern}"))
    }),
    (&["regexp_replace"], 3, 4, replace),
    (&["regexp_extract"], 2, 3, |call| {
        let (regex, groups) = (compile(&call.constant(1)?.to_string())?, call.ints(2, 0)?);
        call.text(2, |text, row| {
            let group = usize::try_from(groups(row)?).ok()?;
            Some(regex.captures(&text[0]).and_then(|found| found.get(group)).map_or("", |found| found.as_str()).into())
        })
    }),
];

/// A loop meets the same pattern in every iteration.
fn compile(pattern: &str) -> Result<Arc<Regex>> {
    static COMPILED: LazyLock<Mutex<HashMap<String, Arc<Regex>>>> = LazyLock::new(Default::default);
    if let Some(known) = COMPILED.lock().get(pattern) {
        return Ok(known.clone());
    }
    let regex = Regex::new(pattern)
        .map_err(|_| format!("{pattern:?} is not a regular expression; put `\\` before a character meant literally"))?;
    let mut compiled = COMPILED.lock();
    if compiled.len() == MAX_CACHED {
        compiled.clear();
    }
    Ok(compiled.entry(pattern.into()).or_insert(Arc::new(regex)).clone())
}

fn matches(text: &Column, pattern: &Column, to_regex: impl Fn(&str) -> String) -> Result<Column> {
    let (texts, patterns) = (text.texts()?, pattern.texts()?);
    let mut last = None;
    let results = (0..height(&[text, pattern])).map(|row| {
        let Some((cell, pattern)) = texts.get(at(text.len(), row)).zip(patterns.get(at(pattern.len(), row))) else {
            return Ok(None);
        };
        let (_, regex): &(_, Arc<Regex>) = match &mut last {
            Some(known @ (_, _)) if known.0 == pattern => known,
            stale => stale.insert((pattern.clone(), compile(&to_regex(&pattern))?)),
        };
        Ok(Some(regex.is_match(&cell)))
    });
    Ok(Column::computed(results.collect::<Result<BooleanChunked>>()?))
}

pub(in crate::sql) fn like(text: &Column, pattern: &Column, escape: Option<char>, any_case: bool) -> Result<Column> {
    matches(text, pattern, |pattern| {
        let mut regex = String::from(if any_case { "(?is)^" } else { "(?s)^" });
        let mut characters = pattern.chars();
        while let Some(character) = characters.next() {
            match character {
                _ if Some(character) == escape => regex += &regex::escape(&String::from_iter(characters.next())),
                '%' => regex += ".*",
                '_' => regex += ".",
                _ => regex += &regex::escape(&character.to_string()),
            }
        }
        regex + "$"
    })
}

fn replace(call: &Call) -> Result<Column> {
    let flags = call.constant(3)?.to_string();
    if flags.contains(|flag| !"gi".contains(flag)) {
        crate::error::bail!("`{flags}` is not a flag of REGEXP_REPLACE; use 'g', 'i' or both");
    }
    let regex = compile(&format!("{}{}", if flags.contains('i') { "(?i)" } else { "" }, call.constant(1)?))?;
    let group = compile(r"\\(?:(\d)|\\)")?;
    call.text(3, |text, _| {
        // SQL writes a group as \1, and `$` is plain text in it.
        let replacement = text[2].replace('$', "$$");
        let replacement = group.replace_all(&replacement, |found: &regex::Captures| {
            found.get(1).map_or("\\".into(), |group| format!("${{{}}}", group.as_str()))
        });
        Some(regex.replacen(&text[0], usize::from(!flags.contains('g')), &*replacement).into())
    })
}
