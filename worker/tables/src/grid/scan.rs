//! Finds the cells of delimited text.
//!
//! The CSV libraries drop what Eddy's promises rest on: whether an empty cell was quoted, and
//! that a quote was never closed.

use std::ops::Range;

use memchr::memchr;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use wide::u8x16;

use super::{Grid, Index};
use crate::Result;
use crate::error::bail;

const CHUNK_BYTES: usize = 2 << 20;
/// Short rows are padded, so a few bytes could otherwise stand for very many cells.
const MAX_CELLS_A_BYTE: usize = 64;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Dialect {
    pub delimiter: u8,
    pub width: usize,
    /// Whether a row without any text is a gap in the file, rather than a row of nulls.
    pub skips_empty_rows: bool,
    /// Whether spaces may stand before a quote. Such a grid is rewritten before it is used.
    #[serde(skip)]
    pub is_padded: bool,
}

impl Dialect {
    /// As Eddy writes its own grids.
    pub fn plain(width: usize) -> Self {
        Self { delimiter: b',', width, skips_empty_rows: false, is_padded: false }
    }
}

pub fn line_of(text: &str, offset: usize) -> usize {
    let before = &text.as_bytes()[..offset];
    let count = |end| memchr::memchr_iter(end, before).count();
    1 + count(b'\n').max(count(b'\r'))
}

/// Cuts `text[start..]` at line ends into pieces for threads.
pub fn line_chunks(text: &str, mut start: usize) -> Vec<Range<usize>> {
    let line_after = |at: usize| memchr(b'\n', &text.as_bytes()[at..]).map_or(text.len(), |found| at + found + 1);
    let next = || {
        let end = line_after(text.len().min(start + CHUNK_BYTES));
        (start < end).then_some(std::mem::replace(&mut start, end)..end)
    };
    std::iter::from_fn(next).collect()
}

pub struct Scanner<'a> {
    pub text: &'a str,
    pub delimiter: u8,
    pub is_padded: bool,
    /// The start of the next row.
    pub at: usize,
}

impl Scanner<'_> {
    /// Fills `ends` with the end of each cell of the next row, counted from the row's start.
    /// Gives whether the row has quotes. An error holds its offset.
    #[inline(always)]
    pub fn row(&mut self, ends: &mut Vec<u32>) -> std::result::Result<bool, (usize, &'static str)> {
        let rest = &self.text.as_bytes()[self.at..];
        ends.clear();
        let stop = until_quote_or_end(rest, self.delimiter, ends);
        let has_quotes = rest.get(stop) == Some(&b'"');
        let length = if has_quotes {
            ends.clear();
            quoted_row(rest, self.delimiter, self.is_padded, ends).map_err(|(at, problem)| (self.at + at, problem))?
        } else {
            stop
        };
        ends.push(
            u32::try_from(length).map_err(|_| (self.at, "this row is longer than 4 GiB; check the file's format"))?,
        );
        self.at += rest.len().min(length + if rest[length..].starts_with(b"\r\n") { 2 } else { 1 });
        Ok(has_quotes)
    }
}

/// Adds each delimiter before the first quote or line break to `ends`, and gives where that is.
///
/// Cells are too short for a search call each. Most rows fit one block, which keeps the branches predictable.
#[inline(always)]
fn until_quote_or_end(rest: &[u8], delimiter: u8, ends: &mut Vec<u32>) -> usize {
    const BLOCK: usize = u128::BITS as usize;
    let mut at = 0;
    loop {
        let mut last;
        let block = match rest[at..].first_chunk::<BLOCK>() {
            Some(block) => block,
            None => {
                last = [b'\n'; BLOCK];
                last[..rest.len() - at].copy_from_slice(&rest[at..]);
                &last
            }
        };
        let (mut delimiters, mut stops) = (0_u128, 0_u128);
        for (lane, bytes) in block.as_chunks::<16>().0.iter().enumerate() {
            let is = |byte| u8x16::from_array(*bytes).simd_eq(u8x16::splat(byte));
            delimiters |= u128::from(is(delimiter).to_bitmask() as u16) << (16 * lane);
            stops |= u128::from((is(b'\n') | is(b'\r') | is(b'"')).to_bitmask() as u16) << (16 * lane);
        }
        delimiters &= stops.wrapping_sub(1) & !stops;
        while delimiters != 0 {
            ends.push((at as u32).wrapping_add(delimiters.trailing_zeros()));
            delimiters &= delimiters - 1;
        }
        if stops != 0 {
            return at + stops.trailing_zeros() as usize;
        }
        at += BLOCK;
    }
}

fn quoted_row(
    rest: &[u8],
    delimiter: u8,
    is_padded: bool,
    ends: &mut Vec<u32>,
) -> std::result::Result<usize, (usize, &'static str)> {
    let ends_cell = |byte: &u8| *byte == delimiter || matches!(byte, b'\n' | b'\r');
    let mut at = 0;
    loop {
        at += rest[at..].iter().take_while(|byte| is_padded && **byte == b' ').count();
        let opened = at;
        while rest.get(at) == Some(&b'"') {
            let unclosed =
                (opened, "a quote is opened here and never closed; close it, or write it as \"\" inside quotes");
            at += 2 + memchr(b'"', &rest[at + 1..]).ok_or(unclosed)?;
        }
        let after = rest[at..].iter().position(ends_cell).unwrap_or(rest.len() - at);
        if at > opened && rest[at..at + after].iter().any(|byte| *byte != b' ') {
            return Err((
                opened,
                "a quote opened here is not closed at its cell's end; write a quote inside quotes as \"\"",
            ));
        }
        at += after;
        if rest.get(at) != Some(&delimiter) {
            return Ok(at);
        }
        ends.push(at as u32);
        at += 1;
    }
}

struct Part {
    from: usize,
    to: usize,
    index: Index,
    has_quotes: bool,
    short_rows: usize,
    ends_short: bool,
}

impl Part {
    fn new(from: usize, width: usize) -> Self {
        Self { from, to: from, index: Index::new(width), has_quotes: false, short_rows: 0, ends_short: false }
    }
}

/// Scans the rows that start in `from..until`.
fn scan(text: &str, dialect: Dialect, from: usize, until: usize) -> std::result::Result<Part, (usize, String)> {
    let Dialect { delimiter, width, skips_empty_rows, is_padded } = dialect;
    let mut scanner = Scanner { text, delimiter, is_padded, at: from };
    let (mut part, mut ends) = (Part::new(from, width), Vec::new());
    while scanner.at < until {
        let start = scanner.at;
        part.has_quotes |= scanner.row(&mut ends).map_err(|(at, problem)| (at, problem.into()))?;

        let (cells, length) = (ends.len(), ends[ends.len() - 1]);
        let row = &text.as_bytes()[start..][..length as usize];
        if skips_empty_rows && row.iter().all(|byte| *byte == delimiter || *byte == b' ') {
            continue;
        }
        if cells > width && (length - ends[width - 1]) as usize > cells - width {
            let remedy = "quote cells that hold the separator, or give `delimiter` or `skip_rows`";
            return Err((start, format!("this row has {cells} cells, but the header has {width}; {remedy}")));
        }
        part.ends_short = cells < width;
        part.short_rows += usize::from(part.ends_short);
        if part.ends_short && part.index.rows() * width > (1 << 20) + (start - from) * MAX_CELLS_A_BYTE {
            return Err((
                start,
                format!("these rows have far fewer cells than the header's {width}; check `delimiter`"),
            ));
        }
        ends.resize(width, length);
        part.index.push(start, &ends);
    }
    part.to = scanner.at;
    Ok(part)
}

impl Grid {
    /// Indexes the rows of `text` from `body` on.
    pub fn index(text: String, body: usize, dialect: Dialect) -> Result<Self> {
        let (mut whole, mut at) = (Part::new(body, dialect.width), body);
        let chunks = line_chunks(&text, body);
        for wave in chunks.chunks(if chunks.len() > 1 { 8 * rayon::current_num_threads() } else { 1 }) {
            // Each chunk guesses that it starts outside quotes. A wrong guess is scanned again.
            let guess = |chunk: &Range<usize>| scan(&text, dialect, chunk.start, chunk.end).ok();
            let guesses: Vec<Option<Part>> =
                if wave.len() > 1 { wave.par_iter().map(guess).collect() } else { vec![None] };
            for (chunk, guess) in wave.iter().zip(guesses) {
                let part = match guess
                    .filter(|part| part.from == at)
                    .map_or_else(|| scan(&text, dialect, at, chunk.end), Ok)
                {
                    Ok(part) => part,
                    Err((offset, problem)) => bail!("line {}: {problem}", line_of(&text, offset)),
                };
                let rows = part.index.rows();
                whole.index.append(part.index);
                if at == body {
                    whole.index.reserve((rows + rows / 8) * (chunks.len() - 1));
                }
                at = part.to;
                whole.has_quotes |= part.has_quotes;
                whole.short_rows += part.short_rows;
                whole.ends_short = part.ends_short;
            }
        }
        if whole.ends_short && whole.short_rows == 1 && !text.ends_with(['\n', '\r']) {
            let line = line_of(&text, text.len());
            bail!(
                "line {line}: the file ends in the middle of a row, as if cut off; copy it again, or end the row with \
                 a line break"
            );
        }
        Ok(Self { text, dialect, body, has_quotes: whole.has_quotes, index: whole.index })
    }
}
