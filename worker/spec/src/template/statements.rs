//! Tells SQL's quoted text and comments from its words, and cuts a script into statements.

use eddy_events::Value;

use super::BoundSql;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// Eddy's own, and SQLite's.
    Standard,
    Postgres,
    BigQuery,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Piece {
    Comment,
    Quoted,
    Word,
    /// `($1)`, by its position among the values.
    Placeholder(usize),
    Other,
}

/// The length of `text` up to and with the first `end` from `from` on, or all of it.
pub(super) fn through(text: &str, from: usize, end: &str) -> usize {
    text[from..].find(end).map_or(text.len(), |at| from + at + end.len())
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn quoted(text: &str, start: usize, quote: &str, has_backslashes: bool) -> usize {
    let mut at = start + quote.len();
    while at < text.len() {
        let rest = &text.as_bytes()[at..];
        match rest.strip_prefix(quote.as_bytes()) {
            Some(after) if quote.len() > 1 || !after.starts_with(quote.as_bytes()) => return at + quote.len(),
            Some(_) => at += 2,
            None => at += if has_backslashes && rest[0] == b'\\' { 2 } else { 1 },
        }
    }
    text.len()
}

fn nested_comment(text: &str) -> usize {
    let (mut depth, mut at) = (1, 2);
    while depth > 0 && at < text.len() {
        match text.as_bytes()[at..] {
            [b'/', b'*', ..] => (depth, at) = (depth + 1, at + 2),
            [b'*', b'/', ..] => (depth, at) = (depth - 1, at + 2),
            _ => at += 1,
        }
    }
    at
}

/// What `text`, which is not empty, starts with, and its length.
pub(super) fn piece(text: &str, dialect: Dialect) -> (Piece, usize) {
    let (is_postgres, is_bigquery) = (dialect == Dialect::Postgres, dialect == Dialect::BigQuery);
    let word = |from: usize| text[from..].find(|c| !is_in_word(c)).map_or(text.len(), |at| from + at);
    match text.as_bytes() {
        [b'-', b'-', ..] => (Piece::Comment, text.find('\n').unwrap_or(text.len())),
        [b'#', ..] if is_bigquery => (Piece::Comment, text.find('\n').unwrap_or(text.len())),
        [b'/', b'*', ..] => (Piece::Comment, if is_postgres { nested_comment(text) } else { through(text, 2, "*/") }),
        [b'\'', b'\'', b'\'', ..] | [b'"', b'"', b'"', ..] if is_bigquery => {
            (Piece::Quoted, quoted(text, 0, &text[..3], true))
        }
        [b'e' | b'E', b'\'', ..] if is_postgres => (Piece::Quoted, quoted(text, 1, "'", true)),
        [b'\'' | b'"' | b'`', ..] => (Piece::Quoted, quoted(text, 0, &text[..1], is_bigquery)),
        [b'$', ..] if is_postgres && text[word(1)..].starts_with('$') => {
            (Piece::Quoted, through(text, word(1) + 1, &text[..=word(1)]))
        }
        [b'(', b'$', ..]
            if let (Ok(number @ 1..), true) = (text[2..word(2)].parse::<usize>(), text[word(2)..].starts_with(')')) =>
        {
            (Piece::Placeholder(number - 1), word(2) + 1)
        }
        _ if text.starts_with(is_in_word) => {
            (Piece::Word, text.find(|c| !is_in_word(c) && c != '$').unwrap_or(text.len()))
        }
        _ => (Piece::Other, text.chars().next().map_or(0, char::len_utf8)),
    }
}

fn pieces(mut text: &str, dialect: Dialect) -> impl Iterator<Item = (Piece, &str)> {
    std::iter::from_fn(move || {
        let (piece, length) = (!text.is_empty()).then(|| piece(text, dialect))?;
        let (first, rest) = text.split_at(length);
        text = rest;
        Some((piece, first))
    })
}

#[derive(Clone, Copy)]
pub struct Statement<'a> {
    pub text: &'a str,
    /// Where it starts in its script, counting from 1.
    pub line: usize,
    values: &'a [Value],
    dialect: Dialect,
}

/// A value in a statement.
pub struct Use<'a> {
    /// The same for each use of one value.
    pub position: usize,
    pub value: &'a Value,
    /// For a list after `IN`, whether that is `NOT IN`. What replaces it then includes the operator.
    pub membership: Option<bool>,
}

impl BoundSql {
    /// Without the `BEGIN` and `COMMIT` around them all, as Eddy commits, and only after its checks.
    pub fn statements(&self, dialect: Dialect) -> Result<Vec<Statement<'_>>, String> {
        let mut all = self.split(dialect);
        if dialect == Dialect::BigQuery {
            return Ok(all);
        }
        let sets_a_mode = |statement: &Statement| statement.has(&["isolation", "only"]);
        if all.first().is_some_and(|first| {
            first.starts_with(&["begin", "start"]) && first.words().count() <= 3 && !sets_a_mode(first)
        }) {
            all.remove(0);
        }
        all.pop_if(|last| last.starts_with(&["commit", "end"]));
        let ends_it = |statement: &&Statement| {
            statement.starts_with(&["begin", "start", "commit", "end", "abort"])
                || (statement.starts_with(&["rollback"]) && !statement.has(&["to"]))
        };
        match all.iter().find(ends_it) {
            Some(begin) if sets_a_mode(begin) => Err(format!(
                "line {}: eddy begins the transaction; write `SET TRANSACTION ISOLATION LEVEL …` or `SET TRANSACTION READ ONLY`",
                begin.line
            )),
            Some(Statement { text, line, .. }) => Err(format!(
                "line {line}: `{text}` would break the script's one transaction; remove it, or use two steps"
            )),
            None => Ok(all),
        }
    }

    fn split(&self, dialect: Dialect) -> Vec<Statement<'_>> {
        let (mut all, mut start, mut at, mut line) = (Vec::new(), None, 0, 1);
        let (mut brackets, mut blocks, mut is_definition) = (0, 0, false);
        for (piece, text) in pieces(&self.text, dialect).chain([(Piece::Other, "")]) {
            let is = |word: &str| piece == Piece::Word && text.eq_ignore_ascii_case(word);
            if text.is_empty() || (text == ";" && brackets <= 0 && blocks <= 0) {
                all.extend(start.take().map(|(start, line)| Statement {
                    text: self.text[start..at].trim_end(),
                    line,
                    values: &self.values,
                    dialect,
                }));
                (brackets, blocks, is_definition) = (0, 0, false);
            } else if piece != Piece::Comment && !text.trim().is_empty() {
                start.get_or_insert((at, line));
                brackets += i32::from(text == "(") - i32::from(text == ")");
                // The body of a trigger or a function has semicolons of its own.
                let is_create = || {
                    start.is_some_and(|start| {
                        self.text[start.0..].get(..6).is_some_and(|word| word.eq_ignore_ascii_case("create"))
                    })
                };
                is_definition |= brackets == 0 && (is("trigger") || is("function") || is("procedure")) && is_create();
                if is_definition && brackets == 0 {
                    blocks += i32::from(is("begin") || is("case")) - i32::from(is("end"));
                }
            }
            (at, line) = (at + text.len(), line + text.matches('\n').count());
        }
        all
    }
}

impl<'a> Statement<'a> {
    pub fn of(sql: &'a BoundSql, dialect: Dialect) -> Self {
        Self { text: &sql.text, line: 1, values: &sql.values, dialect }
    }

    pub fn plain(text: &'a str) -> Self {
        Self { text, line: 1, values: &[], dialect: Dialect::Postgres }
    }

    /// With other text, which may hold its placeholders.
    pub fn reworded(self, text: &'a str) -> Self {
        Self { text, ..self }
    }

    fn words(&self) -> impl Iterator<Item = &str> {
        pieces(self.text, self.dialect).filter(|piece| piece.0 == Piece::Word).map(|piece| piece.1)
    }

    pub fn starts_with(&self, any: &[&str]) -> bool {
        self.words().next().is_some_and(|first| any.iter().any(|word| word.eq_ignore_ascii_case(first)))
    }

    pub fn has(&self, any: &[&str]) -> bool {
        self.words().any(|own| any.iter().any(|word| word.eq_ignore_ascii_case(own)))
    }

    /// By its words. A function that it calls may still write.
    pub fn only_reads(&self) -> bool {
        self.starts_with(&["select", "with", "values", "table", "show"])
            && !self.has(&["insert", "update", "delete", "merge", "into"])
    }

    /// The text, with what `place` gives for each value.
    pub fn render(&self, mut place: impl FnMut(Use<'a>) -> String) -> String {
        let (mut out, mut has_open_bracket) = (String::new(), false);
        for (piece, text) in pieces(self.text, self.dialect) {
            let Piece::Placeholder(position) = piece else {
                out += if text == ")" && std::mem::take(&mut has_open_bracket) { "" } else { text };
                continue;
            };
            let Some(value) = self.values.get(position) else {
                out += text;
                continue;
            };
            let unbracketed = out.trim_end().strip_suffix('(');
            let before_in = without_word(unbracketed.unwrap_or(&out), "in");
            let mut membership = None;
            match before_in {
                Some(head) if matches!(value, Value::List(_)) => {
                    let before_not = without_word(head, "not");
                    (membership, has_open_bracket) = (Some(before_not.is_some()), unbracketed.is_some());
                    out.truncate(before_not.unwrap_or(head).len());
                }
                Some(_) if unbracketed.is_none() => {
                    out += &format!("({})", place(Use { position, value, membership }));
                    continue;
                }
                _ => {}
            }
            out += &format!(" {} ", place(Use { position, value, membership }));
        }
        out
    }
}

fn without_word<'a>(text: &'a str, last: &str) -> Option<&'a str> {
    let head = text.trim_end().trim_end_matches(is_in_word);
    text.trim_end()[head.len()..].eq_ignore_ascii_case(last).then_some(head)
}
