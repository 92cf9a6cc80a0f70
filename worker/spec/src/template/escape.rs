//! What a value becomes in each kind of text, so that it stays data.

use std::fmt::Write;

use eddy_events::Value;
use minijinja::value::{Object, ObjectRepr};
use minijinja::{AutoEscape, Error, Output, State, Value as Jinja};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::bridge::{from_jinja, invalid};

const SHARED_PLACEHOLDERS: usize = 100;

#[derive(Clone, Copy)]
pub(super) enum Target {
    Text,
    Html,
    Path,
    Url,
    Sql,
}

impl Target {
    pub fn auto_escape(self) -> AutoEscape {
        match self {
            Self::Text => AutoEscape::None,
            Self::Html => AutoEscape::Html,
            Self::Path => AutoEscape::Custom("path".into()),
            Self::Url => AutoEscape::Custom("url".into()),
            Self::Sql => AutoEscape::Custom("sql".into()),
        }
    }
}

/// The values behind a query's placeholders.
#[derive(Default)]
pub(super) struct BoundValues(pub Vec<Value>);

/// A quoted SQL name, which only the `identifier` filter can make.
#[derive(Debug)]
struct Identifier(String);

impl Object for Identifier {
    fn repr(self: &std::sync::Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn render(self: &std::sync::Arc<Self>, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

pub(super) fn identifier(name: &Jinja) -> Result<Jinja, Error> {
    let name = from_jinja(name)?.to_string();
    if name.split('.').any(str::is_empty) || name.contains('\0') {
        return Err(invalid(format!("{name:?} cannot be the name of a table or column")));
    }
    let parts: Vec<String> = name.split('.').map(|part| format!("\"{}\"", part.replace('"', "\"\""))).collect();
    Ok(Jinja::from_object(Identifier(parts.join("."))))
}

pub(super) fn format(out: &mut Output, state: &mut State, value: &Jinja) -> Result<(), Error> {
    let text = match state.auto_escape() {
        AutoEscape::Custom(target) if target == "path" => in_path(&from_jinja(value)?),
        AutoEscape::Custom(target) if target == "url" => {
            if value.is_undefined() {
                String::new()
            } else {
                url(value)?
            }
        }
        AutoEscape::Custom(_) => match value.downcast_object_ref::<Identifier>() {
            Some(name) => name.0.clone(),
            None => {
                let bound = state.get_or_insert_extension_with(BoundValues::default);
                let value = from_jinja(value)?;
                // One placeholder for one value, so that an expression in GROUP BY equals its twin in the select list.
                let known = bound
                    .0
                    .iter()
                    .take(SHARED_PLACEHOLDERS)
                    .position(|known| *known == value && known.to_string() == value.to_string());
                bound.0.extend(known.is_none().then_some(value));
                // The brackets make `IN {{ list }}` parse.
                format!("(${})", known.map_or(bound.0.len(), |at| at + 1))
            }
        },
        // An `if` with no `else` gives an undefined value on purpose; any other has failed by now.
        _ if value.is_undefined() => return Ok(()),
        AutoEscape::Html => html(value)?,
        _ => from_jinja(value)?.to_string(),
    };
    Ok(out.write_str(&text)?)
}

pub(super) fn html(value: &Jinja) -> Result<String, Error> {
    let text = from_jinja(value)?.to_string();
    Ok(if value.is_safe() { text } else { in_html(&text) })
}

pub(super) fn url(value: &Jinja) -> Result<String, Error> {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
    let text = from_jinja(value)?.to_string();
    Ok(if value.is_safe() { text } else { utf8_percent_encode(&text, RESERVED).to_string() })
}

pub(super) fn in_html(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;").replace('\'', "&#39;")
}

pub(super) fn in_path(value: &Value) -> String {
    match value {
        Value::Path(path) => path.clone(),
        other => path_segment(other),
    }
}

/// A value as part of one file name. Different texts always give different names.
pub fn path_segment(value: &Value) -> String {
    let text = value.to_string();
    if text.is_empty() {
        return if value.is_null() { "%null" } else { "%empty" }.into();
    }
    let mut segment = String::with_capacity(text.len());
    for (at, character) in text.char_indices() {
        if character.is_control() || r#"/\%:*?"<>|"#.contains(character) || (at == 0 && character == '.') {
            for byte in character.encode_utf8(&mut [0; 4]).bytes() {
                let _ = write!(segment, "%{byte:02X}");
            }
        } else {
            segment.push(character);
        }
    }
    segment
}
