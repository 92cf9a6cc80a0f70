//! A step's request: its address, headers and body, and the redirects that it may follow.

use std::cell::Cell;

use eddy_events::Value;
use eddy_spec::config::Http;
use eddy_spec::{Name, Template};
use indexmap::IndexMap;
use reqwest::Method;
use reqwest::header::{HeaderMap, LOCATION};
use url::Url;

use crate::connections::http::{self, Account, Policy, Response, header};
use crate::context::Context;
use crate::halt::Result;

const MAX_REDIRECTS: usize = 10;
const REPLY_SHOWN: usize = 500;

pub struct Request<'a> {
    step: &'a Http,
    account: &'a Account,
    context: &'a Context<'a>,
    pub url: Url,
    headers: HeaderMap,
    body: Option<String>,
}

fn pairs<'a>(fields: &'a IndexMap<Name, Template>, context: &Context) -> Result<Vec<(&'a str, String)>> {
    let mut pairs = Vec::new();
    for (name, template) in fields {
        let values = match template.value(context)? {
            Value::List(items) => items,
            value => vec![value],
        };
        pairs.extend(values.iter().filter(|value| !value.is_null()).map(|value| (&**name, value.to_string())));
    }
    Ok(pairs)
}

fn address(text: &str, base: Option<&Url>) -> std::result::Result<Url, String> {
    let (path, query) = text.split_once('?').unwrap_or((text, ""));
    if path.split('/').any(|segment| matches!(&*segment.to_lowercase().replace("%2e", "."), "." | "..")) {
        return Err("`url` has a `.` or `..` segment, which would lead elsewhere; check the values in it".into());
    }
    let url = match (Url::parse(text), base) {
        (Ok(url), _) => url,
        (Err(_), Some(base)) if !text.to_lowercase().contains("%3a%2f%2f") => {
            let mut url = base.clone();
            if !path.is_empty() {
                url.set_path(&format!("{}/{}", base.path().trim_end_matches('/'), path.trim_start_matches('/')));
            }
            let query =
                Vec::from_iter(base.query().into_iter().chain([query]).filter(|part| !part.is_empty())).join("&");
            url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
            url
        }
        _ => {
            return Err("`url` is not an address; start it with https://, and mark a value that holds one with `| \
                        safe`"
                .into());
        }
    };
    match base {
        _ if !matches!(url.scheme(), "http" | "https") => {
            Err("`url` is not a web address; start it with https://".into())
        }
        Some(base) if base.origin() != url.origin() => {
            Err("`url` leaves the connection's origin; give a path, or remove `connection`".into())
        }
        _ => Ok(url),
    }
}

impl<'a> Request<'a> {
    pub fn new(step: &'a Http, account: &'a Account, context: &'a Context<'a>) -> Result<Self> {
        let mut url = address(
            &step.url.as_ref().map(|url| url.url(context)).transpose()?.unwrap_or_default(),
            account.base.as_ref(),
        )?;
        for (name, value) in pairs(&step.query, context)? {
            url.query_pairs_mut().append_pair(name, &value);
        }
        let body = match (&step.json, &step.body) {
            (Some(json), _) => Some((
                "application/json",
                serde_json::to_string(&json.value(context)?).map_err(|error| error.to_string())?,
            )),
            (_, Some(text)) => Some(("text/plain; charset=utf-8", text.text(context)?)),
            _ if step.form.is_empty() => None,
            _ => {
                let form = url::form_urlencoded::Serializer::new(String::new())
                    .extend_pairs(pairs(&step.form, context)?)
                    .finish();
                Some(("application/x-www-form-urlencoded", form))
            }
        };
        let key = match &step.idempotency_key {
            Some(key) => Some(key.text(context)?),
            None => (!step.only_reads()).then(|| context.identity("")),
        };
        let usual = [("content-type", body.as_ref().map(|body| body.0.into())), ("idempotency-key", key)];
        let mut headers = HeaderMap::new();
        for (name, value) in
            usual.into_iter().filter_map(|(name, value)| Some((name, value?))).chain(pairs(&step.headers, context)?)
        {
            let (name, value) = header(name, &value)?;
            headers.insert(name, value);
        }
        Ok(Self { step, account, context, url, headers, body: body.map(|body| body.1) })
    }

    /// Gives a successful reply, and the address that gave it.
    pub fn send(&self, url: &Url, max_bytes: usize) -> Result<(Response, Url)> {
        let (step, context, mut url) = (self.step, self.context, url.clone());
        let (mut method, mut body) = (step.method().parse().unwrap_or(Method::GET), self.body.clone());
        for redirects in 0..=MAX_REDIRECTS {
            let policy = Policy {
                retries: step.retries.unwrap_or(3),
                is_repeatable: method.is_safe() || context.step.idempotent,
                max_bytes,
            };
            // A path may be a secret, as a chat's webhook is.
            let target = format!("{method} {}", url.origin().ascii_serialization());
            let mut headers = self.headers.clone();
            if url != self.url && step.next.is_some() && headers.contains_key("idempotency-key") {
                headers.insert("idempotency-key", header("key", &context.identity(url.as_str()))?.1);
            }
            let is_signed = Cell::new(false);
            let request = || {
                let signed = self.account.signed(self.account.client.request(method.clone(), url.clone()));
                is_signed.set(signed.is_ok());
                let request = signed?.headers(headers.clone());
                Ok(body.iter().fold(request, |request, body| request.body(body.clone())))
            };
            let cut_off = |reason: &str| context.unknown_outcome(&format!("{target} got no answer ({reason})"));
            let reply = match http::send(&request, policy, &|| context.may_go_on()) {
                Ok(Ok(reply)) => reply,
                Ok(Err(error)) if error.may_have_arrived && !policy.is_repeatable => {
                    return Err(cut_off(&error.reason));
                }
                Ok(Err(error)) if error.has_timed_out => {
                    return Err(format!(
                        "{target} timed out after {:?}; give the connection a longer `timeout`",
                        self.account.timeout
                    )
                    .into());
                }
                Ok(Err(error)) => {
                    return Err(format!("{target} failed: {}; check the address and the network", error.reason).into());
                }
                Err(crate::halt::Halt::Failed { error, .. }) if is_signed.get() && !policy.is_repeatable => {
                    return Err(cut_off(&error));
                }
                Err(halt) => return Err(halt),
            };
            let location = reply.headers.get(LOCATION).and_then(|location| url.join(location.to_str().ok()?).ok());
            match location.filter(|_| reply.status.is_redirection()) {
                _ if self.account.note_status(reply.status) && redirects == 0 => {}
                _ if reply.status.is_success() => return Ok((reply, url)),
                Some(next) => {
                    let is_bare = step.only_reads() && step.connection.is_none() && step.headers.is_empty();
                    if next.origin() != url.origin()
                        && !(is_bare && (next.scheme() == "https" || next.scheme() == url.scheme()))
                    {
                        let origin = next.origin().ascii_serialization();
                        return Err(format!(
                            "{target} redirects to another origin, {origin}; use that address if you trust it"
                        )
                        .into());
                    }
                    if reply.status.as_u16() == 303 {
                        (method, body) = (Method::GET, None);
                    } else if !method.is_safe() && reply.status.as_u16() < 307 {
                        return Err(format!(
                            "{target} answered {}, which would drop the body; use the address that it has moved to",
                            reply.status
                        )
                        .into());
                    }
                    url = next;
                }
                None => {
                    let text = context.run.project().mask(&self.account.mask(&String::from_utf8_lossy(&reply.body)));
                    let text = String::from_iter(
                        Vec::from_iter(text.split_whitespace().take(REPLY_SHOWN)).join(" ").chars().take(REPLY_SHOWN),
                    );
                    return Err(format!("{target} answered {}: {text}", reply.status)
                        .trim_end_matches([':', ' '])
                        .to_owned()
                        .into());
                }
            }
        }
        Err(format!("the request was redirected over {MAX_REDIRECTS} times; check `url`").into())
    }
}
