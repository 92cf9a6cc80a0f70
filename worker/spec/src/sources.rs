//! The text of a project's definitions. A chain keeps these, and so outlives any edit.

use std::io;
use std::path::Path;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::Span;

pub const PROJECT_FILE: &str = "eddy.yaml";
const MAX_FILE_BYTES: u64 = 16 << 20;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sources {
    files: IndexMap<String, String>,
    /// The files that each `include` pattern matched.
    globs: IndexMap<String, Vec<String>>,
}

impl Sources {
    /// A project of one file.
    pub fn of(yaml: &str) -> Self {
        Self { files: [(PROJECT_FILE.into(), yaml.into())].into(), ..Self::default() }
    }

    /// UTF-8, or what a byte-order mark says.
    pub fn decode(bytes: &[u8]) -> io::Result<String> {
        match encoding_rs::UTF_8.decode(bytes) {
            (text, _, false) => Ok(text.into_owned()),
            _ => Err(io::Error::new(io::ErrorKind::InvalidData, "it is not UTF-8 text")),
        }
    }

    pub fn file(&self, index: u32) -> (&str, &str) {
        self.files.get_index(index as usize).map_or((PROJECT_FILE, ""), |(path, text)| (path, text))
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.keys().map(String::as_str)
    }

    pub fn patterns(&self) -> impl Iterator<Item = &str> {
        self.globs.keys().map(String::as_str)
    }

    pub(crate) fn mentions(&self, word: &str) -> bool {
        self.files.values().any(|text| text.contains(word))
    }

    pub fn line_and_column(&self, span: Span) -> (usize, usize) {
        let before = self.file(span.file).1.get(..span.start).unwrap_or_default();
        let line = before.rsplit('\n').next().unwrap_or_default();
        (before.matches('\n').count() + 1, line.chars().count() + 1)
    }

    pub fn text(&self, span: Span) -> &str {
        self.file(span.file).1.get(span.start..span.end).unwrap_or_default()
    }

    /// Where `word` first stands in `span`, in any letter case, or else `span`.
    pub fn find_within(&self, span: Span, word: &str) -> Span {
        let (text, word) = (self.text(span).to_ascii_lowercase(), word.to_ascii_lowercase());
        let is_in_word = |character: char| character.is_alphanumeric() || character == '_';
        let found = text
            .match_indices(&word)
            .find(|(at, _)| !text[..*at].ends_with(is_in_word) && !text[at + word.len()..].starts_with(is_in_word));
        found
            .filter(|_| !word.is_empty())
            .map_or(span, |(at, _)| Span::new(span.file, span.start + at..span.start + at + word.len()))
    }

    /// For what is read without its place: where `word` stands soon after the start of `span`, or else `span`.
    pub fn find_after(&self, span: Span, word: &str) -> Span {
        let after = Span { end: self.file(span.file).1.floor_char_boundary(span.start + 4096), ..span };
        Some(self.find_within(after, word)).filter(|found| *found != after).unwrap_or(span)
    }

    /// As `eddy.yaml:12`.
    pub fn place(&self, span: Span) -> String {
        format!("{}:{}", self.file(span.file).0, self.line_and_column(span).0)
    }

    pub fn digest(&self) -> String {
        let mut hash = Sha256::new();
        for part in self.files.iter().flat_map(|(path, text)| [path, text]) {
            hash.update(part.len().to_le_bytes());
            hash.update(part);
        }
        hash.finalize()[..8].iter().map(|byte| format!("{byte:02x}")).collect()
    }

    /// Whether the files in `dir` are no longer these.
    pub fn differ_from(&self, dir: &Path) -> bool {
        let mut now = Loader { dir: Some(dir), edits: &[], sources: Self::default() };
        self.paths().for_each(|path| drop(now.read(path)));
        self.patterns().for_each(|pattern| drop(now.glob(pattern)));
        now.sources != *self
    }
}

/// Gives the compiler its files, from what is already recorded or else from the project's folder.
pub(crate) struct Loader<'a> {
    pub dir: Option<&'a Path>,
    /// Paths and texts that count in place of what is in the folder.
    pub edits: &'a [(String, String)],
    pub sources: Sources,
}

impl Loader<'_> {
    pub fn read(&mut self, path: &str) -> io::Result<(u32, String)> {
        if let Some((_, text)) = self.edits.iter().find(|edit| edit.0 == path) {
            self.sources.files.entry(path.into()).or_insert_with(|| text.clone());
        }
        if !self.sources.files.contains_key(path) {
            let full = self.dir.ok_or(io::ErrorKind::NotFound)?.join(path);
            if full.metadata()?.len() > MAX_FILE_BYTES {
                return Err(io::Error::other("it is larger than 16 MiB"));
            }
            self.sources.files.insert(path.into(), Sources::decode(&std::fs::read(full)?)?);
        }
        let (index, _, text) = self.sources.files.get_full(path).ok_or(io::ErrorKind::NotFound)?;
        Ok((index as u32, text.clone()))
    }

    pub fn glob(&mut self, pattern: &str) -> Result<Vec<String>, glob::PatternError> {
        if let (Some(dir), false) = (self.dir, self.sources.globs.contains_key(pattern)) {
            let rooted = Path::new(&glob::Pattern::escape(&dir.to_string_lossy())).join(pattern);
            let visible = glob::MatchOptions { require_literal_leading_dot: true, ..Default::default() };
            let found = glob::glob_with(&rooted.to_string_lossy(), visible)?.flatten();
            let relative = found.map(|path| path.strip_prefix(dir).unwrap_or(&path).display().to_string());
            let (mut paths, own) = (Vec::from_iter(relative), glob::Pattern::new(pattern)?);
            let is_new = |path: &&String| {
                own.matches_with(path, glob::MatchOptions { require_literal_separator: true, ..visible })
                    && !dir.join(path).exists()
            };
            paths.extend(self.edits.iter().map(|edit| &edit.0).filter(is_new).cloned());
            self.sources.globs.insert(pattern.into(), paths);
        }
        Ok(self.sources.globs.get(pattern).cloned().unwrap_or_default())
    }
}
