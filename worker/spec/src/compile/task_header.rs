//! Finds the YAML in a task file's leading comment or docstring.

use std::ops::Range;

/// The header, with all before it blanked, so that positions in it are the file's.
pub fn task_header(text: &str, is_python: bool) -> Option<String> {
    let (header, marker) = if is_python { (docstring(text)?, "") } else { comment(text)? };
    let mut lines = Vec::from_iter(text[header.clone()].split_inclusive('\n').map(String::from));
    let is_starred = lines.iter().skip(1).all(|line| line.trim().is_empty() || line.trim_start().starts_with('*'));
    let marker = if is_starred && !is_python && marker.is_empty() { "*" } else { marker };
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

fn comment(text: &str) -> Option<(Range<usize>, &'static str)> {
    let start = text.len() - text.trim_start().len();
    if let Some(rest) = text[start..].strip_prefix("/*") {
        return Some((start + 2..start + 2 + rest.find("*/")?, ""));
    }
    let lines = text[start..].split_inclusive('\n').take_while(|line| line.trim_start().starts_with("--"));
    Some((start..start + lines.map(str::len).sum::<usize>(), "--")).filter(|header| !header.0.is_empty())
}

fn docstring(text: &str) -> Option<Range<usize>> {
    let above = text.split_inclusive('\n').take_while(|line| line.trim().is_empty() || line.starts_with('#'));
    let rest = text[above.map(str::len).sum()..].trim_start_matches(['r', 'R']);
    let quotes = ["\"\"\"", "'''"].into_iter().find(|quotes| rest.starts_with(quotes))?;
    let start = text.len() - rest.len() + 3;
    Some(start..start + text[start..].find(quotes)?)
}

/// An SQL file with its header blanked, as a `/*` in one opens no nested comment.
pub fn without_header(text: &str) -> String {
    let mut text = text.to_owned();
    if let Some((header, _)) = comment(&text).filter(|header| text[header.0.clone()].contains("type:")) {
        text.replace_range(header.clone(), &text[header].replace("/*", "  "));
    }
    text
}
