//! Finds values in a reply, and the page after it.

use std::collections::HashSet;

use eddy_events::{parse_json, suggest};
use eddy_spec::config::Http;
use indexmap::IndexMap;
use serde_json::value::RawValue;
use url::Url;

use crate::connections::http::Response;

const DEFAULT_MAX_PAGES: usize = 10_000;

/// The JSON at a dotted path. A key with dots of its own, such as `@odata.nextLink`, is found whole.
pub fn find<'a>(body: &'a [u8], mut path: &str) -> Result<&'a RawValue, String> {
    let body = body.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(body);
    let mut found: &RawValue =
        serde_json::from_slice(body).map_err(|error| format!("the reply is not JSON ({error}); check `url`"))?;
    while !path.is_empty() {
        let fields: IndexMap<String, &RawValue> = serde_json::from_str(found.get()).unwrap_or_else(|_| {
            let items: Vec<&RawValue> = serde_json::from_str(found.get()).unwrap_or_default();
            items.into_iter().enumerate().map(|(at, item)| (at.to_string(), item)).collect()
        });
        let (key, rest) = path.split_once('.').filter(|_| !fields.contains_key(path)).unwrap_or((path, ""));
        found = fields.get(key).ok_or_else(|| format!("the reply has no `{key}`; {}", suggest(key, fields.keys())))?;
        path = rest;
    }
    Ok(found)
}

/// The address with `rel="next"` in a Link header.
fn next_link(header: &str) -> Option<&str> {
    let is_next = |options: &str| {
        let relations = options.split([';', ',']).filter_map(|option| option.trim().strip_prefix("rel="));
        relations.flat_map(|names| names.trim_matches('"').split(' ')).any(|name| name == "next")
    };
    header.split('<').filter_map(|link| link.split_once('>')).find(|link| is_next(link.1)).map(|link| link.0)
}

pub struct Pages<'a> {
    step: &'a Http,
    pub count: usize,
    seen: HashSet<Url>,
    last_body: Vec<u8>,
}

impl<'a> Pages<'a> {
    pub fn new(step: &'a Http) -> Self {
        Self { step, count: 0, seen: HashSet::new(), last_body: Vec::new() }
    }

    pub fn after(&mut self, url: &Url, reply: &Response, is_empty: bool) -> Result<Option<Url>, String> {
        self.count += 1;
        let Some(next) = &self.step.next else { return Ok(None) };
        let pointer = match (&next.at, &next.header, &next.param) {
            (Some(path), ..) => match find(&reply.body, path) {
                Ok(found) => parse_json(found.get().as_bytes()).map_err(|error| error.to_string())?.to_string(),
                // The last page may leave it out, but a near miss is a slip, which would drop rows.
                Err(error) if self.count == 1 && error.contains("did you mean") => {
                    return Err(format!("`next`: {error}"));
                }
                Err(_) => String::new(),
            },
            (_, Some(name), _) => {
                let mut values =
                    reply.headers.get_all(name.as_str()).into_iter().filter_map(|value| value.to_str().ok());
                values
                    .find_map(|value| if value.contains('<') { next_link(value) } else { Some(value) })
                    .unwrap_or_default()
                    .into()
            }
            _ if is_empty => String::new(),
            (.., param) => {
                if std::mem::replace(&mut self.last_body, reply.body.clone()) == reply.body {
                    return Err("two pages in a row are the same; check `next.param` against the API's own name".into());
                }
                let page = url
                    .query_pairs()
                    .find(|pair| Some(&*pair.0) == param.as_deref())
                    .and_then(|pair| pair.1.parse::<u64>().ok());
                page.unwrap_or(1).saturating_add(1).to_string()
            }
        };
        if pointer.is_empty() || pointer == "false" {
            return Ok(None);
        }
        let following = match &next.param {
            Some(param) => {
                let mut following = url.clone();
                following
                    .query_pairs_mut()
                    .clear()
                    .extend_pairs(url.query_pairs().filter(|pair| pair.0 != *param))
                    .append_pair(param, &pointer);
                following
            }
            None => url.join(&pointer).map_err(|error| {
                format!("the next page's address is not valid: {error}; for a cursor, give `next.param`")
            })?,
        };
        self.seen.insert(url.clone());
        match self.step.max_pages.unwrap_or(DEFAULT_MAX_PAGES) {
            _ if following.origin() != url.origin() => Err(format!(
                "the next page is on another origin, {}; it is not followed",
                following.origin().ascii_serialization()
            )),
            _ if self.seen.contains(&following) && is_empty => Ok(None),
            _ if self.seen.contains(&following) => Err("the next page is one that came before; check `next`".into()),
            most if self.count >= most => {
                Err(format!("there are more than {most} pages; ask for less, or raise `max_pages`"))
            }
            _ => Ok(Some(following)),
        }
    }
}
