//! Finds the YAML in a task file's leading comment or docstring.

use std::ops::Range;

/// A comment or a docstring.
struct Comment {
    /// Between its opening and closing marks.
    inside: Range<usize>,
    /// What each of its lines starts with, if anything.
    marker: &'static str,
    end: usize,
}

/// The header, with all before it blanked, so that positions in it are the file's.
pub fn task_header(text: &str, is_python: bool) -> Option<String> {
    let Comment { inside: header, marker, .. } = find_header(text, is_python)?;
    let mut lines = Vec::from_iter(text[header.clone()].split_inclusive('\n').map(String::from));
    for line in lines.iter_mut().filter(|line| !marker.is_empty() && line.trim_start().starts_with(marker)) {
        *line = line.replacen(marker, &" ".repeat(marker.len()), 1);
    }
    lines.iter_mut().filter(|line| line.trim() == "---").for_each(|line| *line = line.replace('-', " "));
    let indent = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let mut before = " ".repeat(header.start);
    // A key on the line of the opening mark is given the indentation of those below.
    if let [first, rest @ ..] = &mut lines[..] {
        before += first.drain(..indent(first)).as_str();
        let below = rest.iter().filter(|line| !line.trim().is_empty()).map(|line| indent(line)).min().unwrap_or(0);
        before.len().checked_sub(below + 1).inspect(|at| before.replace_range(at..=at, "\n"));
    }
    Some(before + &lines.concat())
}

/// The first comment above the code that has a header's keys. Others, such as a licence, may come before it.
fn find_header(text: &str, is_python: bool) -> Option<Comment> {
    let next = |from: usize| if is_python { docstring(text, from) } else { sql_comment(text, from) };
    std::iter::successors(next(0), |comment| next(comment.end)).find(|comment| {
        text[comment.inside.clone()].lines().map(str::trim_start).any(|line| {
            let line = line.strip_prefix(comment.marker).unwrap_or(line).trim_start();
            line.starts_with("type:") || line.starts_with("inputs:")
        })
    })
}

fn sql_comment(text: &str, from: usize) -> Option<Comment> {
    let start = text.len() - text[from..].trim_start().len();
    if text[start..].starts_with("/*") {
        let inside = start + 2..start + 2 + text[start + 2..].find("*/")?;
        let is_starred =
            text[inside.clone()].lines().skip(1).map(str::trim).all(|line| line.is_empty() || line.starts_with('*'));
        return Some(Comment { end: inside.end + 2, inside, marker: if is_starred { "*" } else { "" } });
    }
    let lines = text[start..].split_inclusive('\n').take_while(|line| line.trim_start().starts_with("--"));
    let end = start + lines.map(str::len).sum::<usize>();
    (end > start).then_some(Comment { inside: start..end, marker: "--", end })
}

fn docstring(text: &str, from: usize) -> Option<Comment> {
    let lines = text[from..].split_inclusive('\n');
    let above = lines.take_while(|line| line.trim().is_empty() || line.trim_start().starts_with('#'));
    let rest = text[from + above.map(str::len).sum::<usize>()..].trim_start_matches(['r', 'R']);
    let quotes = ["\"\"\"", "'''"].into_iter().find(|quotes| rest.starts_with(quotes))?;
    let start = text.len() - rest.len() + 3;
    let end = start + text[start..].find(quotes)?;
    Some(Comment { inside: start..end, marker: "", end: end + 3 })
}

/// An SQL file with each `/*` in its header blanked, as it opens no nested comment there.
pub fn with_inert_header(text: &str) -> String {
    let mut blanked = text.to_owned();
    if let Some(Comment { inside, .. }) = find_header(text, false) {
        blanked.replace_range(inside.clone(), &text[inside].replace("/*", "  "));
    }
    blanked
}
