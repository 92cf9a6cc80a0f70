//! LIKE and regular expressions.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use foldhash::HashMap;
use parking_lot::Mutex;
use polars::prelude::{BooleanChunked, IntoSeries};
use regex::Regex;

use super::{Call, Definition, at, height};
use crate::{Column, Result, parallel};

const MAX_CACHED: usize = 1024;

pub(super) const FUNCTIONS: &[Definition] = &[
    (&["regexp_like", "regexp_matches"], 2, 3, |call| {
        let flags = if call.constant(2)?.to_string().contains('i') { "(?i)" } else { "" };
        matches(&call.arguments[0], &call.arguments[1], flags)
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

fn matches(text: &Column, pattern: &Column, flags: &str) -> Result<Column> {
    let (texts, patterns) = (text.texts()?, pattern.texts()?);
    let mut last = None;
    let results = (0..height(&[text, pattern])).map(|row| {
        let Some((cell, pattern)) = texts.get(at(text.len(), row)).zip(patterns.get(at(pattern.len(), row))) else {
            return Ok(None);
        };
        let (_, regex): &(_, Arc<Regex>) = match &mut last {
            Some(known @ (_, _)) if known.0 == pattern => known,
            stale => stale.insert((pattern.clone(), compile(&format!("{flags}{pattern}"))?)),
        };
        Ok(Some(regex.is_match(&cell)))
    });
    Ok(Column::computed(results.collect::<Result<BooleanChunked>>()?))
}

/// Not by a regular expression, which would be slow to compile where each row has its own pattern.
pub(in crate::sql) fn like(text: &Column, pattern: &Column, escape: Option<char>, any_case: bool) -> Result<Column> {
    let (texts, patterns) = (text.texts()?, pattern.texts()?);
    let in_row = |row| {
        let (cell, pattern) = texts.get(at(text.len(), row)).zip(patterns.get(at(pattern.len(), row)))?;
        Some(is_like(&cell, &pattern, escape, any_case))
    };
    let in_chunk = |rows: Range<usize>| Ok(rows.map(in_row).collect::<BooleanChunked>().into_series());
    Ok(Column::computed(parallel::series(height(&[text, pattern]), in_chunk)?))
}

fn is_like(text: &str, pattern: &str, escape: Option<char>, any_case: bool) -> bool {
    let fold = |character: char| if any_case { character.to_lowercase().next() } else { Some(character) };
    let (mut text, mut pattern) = (text.chars(), pattern.chars());
    // Only the last `%` so far need ever take more of the text.
    let mut after_percent = None;
    loop {
        let fits = match pattern.next() {
            marker @ Some(_) if marker == escape => {
                pattern.next().is_none_or(|wanted| text.next().and_then(fold) == fold(wanted))
            }
            Some('%') if pattern.as_str().is_empty() => return true,
            Some('%') => {
                after_percent = Some((text.clone(), pattern.clone()));
                true
            }
            Some('_') => text.next().is_some(),
            Some(wanted) => text.next().and_then(fold) == fold(wanted),
            None if text.as_str().is_empty() => return true,
            None => false,
        };
        if !fits {
            let Some((later, rest)) = &mut after_percent else { return false };
            if later.next().is_none() {
                return false;
            }
            (text, pattern) = (later.clone(), rest.clone());
        }
    }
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
