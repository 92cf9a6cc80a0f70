//! The values that must not be shown, and the files and places that hold them.

use std::path::Path;

use percent_encoding::percent_decode_str;

use crate::Span;
use crate::config::Setting;

/// Masking a shorter credential would garble all text, and so give it away.
const SHORTEST_MASKED: usize = 4;
const TELLING_WORDS: [&str; 8] = ["PASS", "PW", "SECRET", "TOKEN", "KEY", "CREDENTIAL", "AUTH", "HOOK"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Secrecy {
    /// Unless its name or its source says otherwise.
    Plain,
    /// Masked in logs and errors, but not in results.
    Possible,
    Certain,
}

#[derive(Default)]
pub struct Secrets {
    /// Longest first.
    texts: Vec<(String, Secrecy)>,
    /// Files that settings are read from, which no step may touch.
    pub files: Vec<String>,
    /// Credentials that stand in the definitions themselves, each with a name for it.
    pub written: Vec<(Span, String)>,
}

impl std::fmt::Debug for Secrets {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("***")
    }
}

fn is_telling(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    TELLING_WORDS.iter().any(|word| name.contains(word))
}

/// The passwords in an address, or in PostgreSQL's `key=value` text, as written.
fn passwords(text: &str) -> impl Iterator<Item = &str> {
    let in_authority = text.split_once("://").and_then(|(_, rest)| Some(rest.rsplit_once('@')?.0.split_once(':')?.1));
    let named = text.split(['?', '&', ' ']).filter_map(|part| part.strip_prefix("password="));
    in_authority.into_iter().chain(named.map(|password| password.trim_matches('\'')))
}

impl Secrets {
    /// `owner` and `key` name the setting, as `mail` and `password` do.
    pub(crate) fn add(&mut self, (owner, key): (&str, &str), setting: &Setting, least: Secrecy, dir: &Path) {
        self.files.extend(setting.file.clone());
        let is_named_so = setting.env.as_deref().is_some_and(|env| is_telling(env) || is_telling(key));
        let secrecy = match setting.secret {
            Some(false) => return,
            None if setting.file.is_none() && !is_named_so => least,
            _ => Secrecy::Certain,
        };
        if let Some((span, text)) = setting.written()
            && !text.is_empty()
            && (secrecy == Secrecy::Certain && (is_named_so || least == secrecy || setting.secret.is_some())
                || passwords(&text).next().is_some())
        {
            self.written.push((span, format!("{owner}_{key}").to_ascii_uppercase().replace('-', "_")));
        }
        let Ok(text) = setting.resolve(dir).map(|value| value.to_string()) else { return };
        for password in passwords(&text) {
            self.add_text(password, Secrecy::Certain);
            self.add_text(&percent_decode_str(password).decode_utf8_lossy(), Secrecy::Certain);
        }
        if secrecy > Secrecy::Plain {
            // Logs are masked line by line.
            text.lines().for_each(|line| self.add_text(line.trim().trim_start_matches("Bearer "), secrecy));
        }
    }

    fn add_text(&mut self, text: &str, secrecy: Secrecy) {
        if text.len() >= SHORTEST_MASKED && !self.texts.iter().any(|known| known.0 == text && known.1 >= secrecy) {
            let at = self.texts.partition_point(|known| known.0.len() > text.len());
            self.texts.insert(at, (text.into(), secrecy));
        }
    }

    pub(crate) fn mask(&self, text: &str, from: Secrecy) -> String {
        let masked = self.texts.iter().filter(|secret| secret.1 >= from);
        masked.fold(text.into(), |text: String, secret| text.replace(&secret.0, "***"))
    }
}
