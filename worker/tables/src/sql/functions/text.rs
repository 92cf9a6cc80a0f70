//! Functions on text. They take any value as the text that it was written as, and count in characters.

use std::borrow::Cow;

use md5::{Digest, Md5};
use polars::prelude::{BooleanChunked, Int64Chunked, IntoSeries, StringChunked};

use super::{Call, Definition, at};
use crate::error::bail;
use crate::{Column, Result, parallel};

/// The longest text that padding or repeating may make.
const MAX_MADE: i64 = 1 << 20;

pub(super) const FUNCTIONS: &[Definition] = &[
    (&["lower"], 1, 1, |call| call.text(1, |text, _| Some(recased(&text[0], str::to_ascii_lowercase, lower)))),
    (&["upper"], 1, 1, |call| call.text(1, |text, _| Some(recased(&text[0], str::to_ascii_uppercase, upper)))),
    (&["initcap"], 1, 1, |call| call.text(1, |text, _| Some(capitalize(&text[0])))),
    (&["reverse"], 1, 1, |call| call.text(1, |text, _| Some(text[0].chars().rev().collect()))),
    (&["length", "len", "char_length", "character_length"], 1, 1, |call| call.int(1, |text| text[0].chars().count())),
    (&["md5"], 1, 1, |call| call.text(1, |text, _| Some(format!("{:x}", Md5::digest(&*text[0]))))),
    (&["ascii"], 1, 1, |call| call.int(1, |text| text[0].chars().next().map_or(0, |first| first as usize))),
    (&["chr"], 1, 1, |call| {
        let codes = call.ints(0, 0)?;
        call.text(0, |_, row| Some(char::from_u32(codes(row)?.try_into().ok()?)?.into()))
    }),
    (&["octet_length"], 1, 1, |call| call.int(1, |text| text[0].len())),
    (&["strpos", "instr"], 2, 2, |call| {
        call.int(2, |text| text[0].find(&*text[1]).map_or(0, |at| text[0][..at].chars().count() + 1))
    }),
    (&["starts_with"], 2, 2, |call| call.test(|text| text[0].starts_with(&*text[1]))),
    (&["ends_with"], 2, 2, |call| call.test(|text| text[0].ends_with(&*text[1]))),
    (&["contains"], 2, 2, |call| call.test(|text| text[0].contains(&*text[1]))),
    (&["||"], 2, 2, |call| call.text(2, |text, _| Some(text.concat()))),
    (&["concat"], 1, usize::MAX, |call| join(call, false)),
    (&["concat_ws"], 2, usize::MAX, |call| join(call, true)),
    (&["replace"], 3, 3, |call| {
        call.text(3, |text, _| {
            Some(if text[1].is_empty() { text[0].to_string() } else { text[0].replace(&*text[1], &text[2]) })
        })
    }),
    (&["translate"], 3, 3, |call| {
        let swap = |c: char, text: &[Cow<str>]| {
            text[1].chars().position(|from| from == c).map_or(Some(c), |at| text[2].chars().nth(at))
        };
        call.text(3, |text, _| Some(text[0].chars().filter_map(|c| swap(c, text)).collect()))
    }),
    (&["btrim", "trim", "ltrim", "rtrim"], 1, 2, trim),
    (&["substr", "substring"], 2, 3, part),
    (&["left", "right"], 2, 2, part),
    (&["split_part"], 3, 3, |call| {
        let numbers = call.ints(2, 1)?;
        call.text(2, |text, row| {
            let parts: Vec<&str> = if text[1].is_empty() { vec![&text[0]] } else { text[0].split(&*text[1]).collect() };
            let at = numbers(row).map(|number| if number < 0 { parts.len() as i64 + number } else { number - 1 })?;
            Some(
                usize::try_from(at).ok().and_then(|at| parts.get(at)).map_or_else(String::new, |part| part.to_string()),
            )
        })
    }),
    (&["repeat"], 2, 2, |call| {
        let times = lengths(call)?;
        call.text(1, |text, row| Some(text[0].repeat(times(row)?)))
    }),
    (&["lpad", "rpad"], 2, 3, pad),
];

impl Call<'_> {
    /// Applies `work` to the first `count` arguments as text, in rows where none is null.
    pub(super) fn over_text<T, C>(
        &self,
        count: usize,
        work: impl Fn(&[Cow<str>], usize) -> Option<T> + Sync,
    ) -> Result<Column>
    where
        C: FromIterator<Option<T>> + IntoSeries,
    {
        let arguments = &self.arguments[..count.min(self.arguments.len())];
        let texts = arguments.iter().map(Column::texts).collect::<Result<Vec<_>>>()?;
        let in_chunk = |rows: std::ops::Range<usize>| {
            let mut cells = Vec::with_capacity(count);
            let results = rows.map(|row| {
                cells.clear();
                for (texts, argument) in texts.iter().zip(arguments) {
                    cells.push(texts.get(at(argument.len(), row))?);
                }
                work(&cells, row)
            });
            Ok(results.collect::<C>().into_series())
        };
        Ok(Column::computed(parallel::series(self.rows, in_chunk)?))
    }

    pub(super) fn text(
        &self,
        count: usize,
        work: impl Fn(&[Cow<str>], usize) -> Option<String> + Sync,
    ) -> Result<Column> {
        self.over_text::<_, StringChunked>(count, work)
    }

    fn int(&self, count: usize, work: impl Fn(&[Cow<str>]) -> usize + Sync) -> Result<Column> {
        self.over_text::<_, Int64Chunked>(count, |text, _| Some(work(text) as i64))
    }

    fn test(&self, work: impl Fn(&[Cow<str>]) -> bool + Sync) -> Result<Column> {
        self.over_text::<_, BooleanChunked>(2, |text, _| Some(work(text)))
    }
}

/// Letter by letter, so that the length never changes.
fn recased(text: &str, ascii: fn(&str) -> String, letter: fn(char) -> char) -> String {
    if text.is_ascii() { ascii(text) } else { text.chars().map(letter).collect() }
}

fn lower(letter: char) -> char {
    letter.to_lowercase().next().unwrap_or(letter)
}

fn upper(letter: char) -> char {
    Some(letter.to_uppercase()).filter(|upper| upper.len() == 1).and_then(|mut upper| upper.next()).unwrap_or(letter)
}

fn capitalize(text: &str) -> String {
    let mut capitalized = String::new();
    for (before, c) in std::iter::once(' ').chain(text.chars()).zip(text.chars()) {
        capitalized.push(if before.is_alphanumeric() { lower(c) } else { upper(c) });
    }
    capitalized
}

/// Unlike `||`, these leave nulls out.
fn join(call: &Call, has_separator: bool) -> Result<Column> {
    let (skipped, arguments) = (usize::from(has_separator), call.arguments);
    let texts = arguments.iter().map(Column::texts).collect::<Result<Vec<_>>>()?;
    call.text(skipped, |separator, row| {
        let parts = texts
            .iter()
            .zip(arguments)
            .skip(skipped)
            .filter_map(|(texts, argument)| texts.get(at(argument.len(), row)));
        Some(parts.collect::<Vec<_>>().join(separator.first().map_or("", |separator| separator)))
    })
}

fn trim(call: &Call) -> Result<Column> {
    let name = call.name;
    call.text(2, |text, _| {
        let is_trimmed = |c: char| text.get(1).map_or(c == ' ', |set| set.contains(c));
        let from_start = if name == "rtrim" { &text[0] } else { text[0].trim_start_matches(is_trimmed) };
        Some(if name == "ltrim" { from_start } else { from_start.trim_end_matches(is_trimmed) }.into())
    })
}

fn part(call: &Call) -> Result<Column> {
    let name = call.name;
    let (numbers, counts) = (call.ints(1, 1)?, call.ints(2, i64::MAX)?);
    call.text(1, |text, row| {
        let (number, length) = (numbers(row)?, || text[0].chars().count() as i64);
        let (start, end) = match name {
            "left" => (0, if number < 0 { length() + number } else { number }),
            "right" => (if number < 0 { number.saturating_neg() } else { length() - number }, i64::MAX),
            _ => (number.saturating_sub(1), number.saturating_sub(1).saturating_add(counts(row)?)),
        };
        Some(text[0].chars().take(end.max(0) as usize).skip(start.max(0) as usize).collect())
    })
}

/// The second argument, as a length within `MAX_MADE`.
fn lengths(call: &Call) -> Result<impl Fn(usize) -> Option<usize> + use<>> {
    let lengths = call.ints(1, 0)?;
    if (0..call.rows).any(|row| lengths(row) > Some(MAX_MADE)) {
        bail!("{} would make text of over {MAX_MADE} characters; check its second argument", call.name.to_uppercase());
    }
    Ok(move |row| Some(lengths(row)?.max(0) as usize))
}

fn pad(call: &Call) -> Result<Column> {
    let (name, widths) = (call.name, lengths(call)?);
    let filler = if call.arguments.len() == 3 { call.constant(2)? } else { " ".into() };
    let filler = Some(filler.to_string()).filter(|_| !filler.is_null());
    call.text(1, |text, row| {
        let kept: String = text[0].chars().take(widths(row)?).collect();
        let padding: String = filler.as_ref()?.chars().cycle().take(widths(row)? - kept.chars().count()).collect();
        Some(if name == "lpad" { padding + &kept } else { kept + &padding })
    })
}
