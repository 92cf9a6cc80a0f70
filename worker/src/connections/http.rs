//! HTTP clients, their sign-in, and requests that are tried again where that is safe.

use std::sync::Arc;
use std::time::Duration;

use eddy_spec::Project;
use eddy_spec::config::{Api, Connection};
use encoding_rs::Encoding;
use jiff::Timestamp;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, RETRY_AFTER};
use reqwest::{Client, RequestBuilder, StatusCode};
use url::Url;

use super::oauth2::Tokens;
use super::{Connections, Patience, Settings, authorities, explain, pause, wait};
use crate::halt::{Halt, Result};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(600);

pub struct Account {
    pub client: Client,
    pub base: Option<Url>,
    pub timeout: Duration,
    headers: HeaderMap,
    auth: Option<SignIn>,
}

enum SignIn {
    Bearer(String),
    Password(String, Option<String>),
    OAuth2(Tokens),
}

pub struct Response {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Response {
    pub fn media_type(&self) -> String {
        self.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default().to_lowercase()
    }
}

#[derive(Clone, Copy)]
pub struct Policy {
    pub retries: u32,
    /// Whether the request may be sent again though the server may have acted on it.
    pub is_repeatable: bool,
    pub max_bytes: usize,
}

/// No reply came.
pub struct Unanswered {
    pub reason: String,
    pub may_have_arrived: bool,
    pub has_timed_out: bool,
}

/// Follows no redirects, so that no header reaches another origin.
pub fn client(
    timeout: Duration,
    authorities: Vec<rustls::pki_types::CertificateDer>,
) -> std::result::Result<Client, String> {
    let authorities = authorities.iter().filter_map(|certificate| reqwest::Certificate::from_der(certificate).ok());
    let builder = Client::builder().user_agent(concat!("eddy/", env!("CARGO_PKG_VERSION"))).timeout(timeout);
    let builder =
        builder.redirect(reqwest::redirect::Policy::none()).retry(reqwest::retry::never()).tls_certs_merge(authorities);
    builder.build().map_err(|error| format!("cannot set up HTTP: {}", explain(&error)))
}

pub fn header(name: &str, value: &str) -> std::result::Result<(HeaderName, HeaderValue), String> {
    let both = name.parse().ok().zip(HeaderValue::from_bytes(value.as_bytes()).ok());
    both.ok_or_else(|| {
        format!("the header `{name}` cannot be sent; remove line breaks from its value, and spaces from its name")
    })
}

impl Account {
    fn new(api: &Api, settings: &Settings) -> std::result::Result<Self, String> {
        let base =
            settings.required("url", &api.url)?.parse::<Url>().ok().filter(|url| url.scheme().starts_with("http"));
        let base = base.ok_or("`url` is not an address; write it like https://api.example.com/v1")?;
        let timeout = api.timeout.map_or(DEFAULT_TIMEOUT, |timeout| timeout.0.unsigned_abs());
        let headers = api.headers.iter().map(|(name, value)| header(name, &settings.required(name, value)?));
        let auth = match &api.auth {
            Some(auth) if let Some(oauth2) = &auth.oauth2 => {
                Some(SignIn::OAuth2(Tokens::new(oauth2, settings, timeout)?))
            }
            Some(auth) if let Some(user) = settings.optional("user", &auth.user)? => {
                Some(SignIn::Password(user, settings.optional("password", &auth.password)?))
            }
            Some(auth) => settings.optional("bearer", &auth.bearer)?.map(SignIn::Bearer),
            None => None,
        };
        let client = client(
            timeout,
            authorities(settings.optional("ca", &api.ca)?.map(|file| settings.0.dir.join(file)).as_deref())?,
        )?;
        Ok(Self { client, timeout, base: Some(base), headers: headers.collect::<std::result::Result<_, _>>()?, auth })
    }

    pub fn signed(&self, request: RequestBuilder) -> Result<RequestBuilder> {
        let request = request.headers(self.headers.clone());
        Ok(match &self.auth {
            Some(SignIn::Bearer(token)) => request.bearer_auth(token),
            Some(SignIn::Password(user, password)) => request.basic_auth(user, password.as_ref()),
            Some(SignIn::OAuth2(tokens)) => request.bearer_auth(tokens.current().map_err(|refusal| refusal.text)?),
            None => request,
        })
    }

    /// A server may echo the header that it was signed in with.
    pub fn mask(&self, text: &str) -> String {
        let sent = || {
            let request = self.signed(self.client.get("http://localhost")).ok()?.build().ok()?;
            Some(request.headers().get(AUTHORIZATION)?.to_str().ok()?.rsplit(' ').next()?.to_owned())
        };
        let secrets =
            if let Some(SignIn::OAuth2(tokens)) = &self.auth { tokens.issued() } else { Vec::from_iter(sent()) };
        secrets.iter().filter(|secret| secret.len() > 3).fold(text.into(), |text, secret| text.replace(secret, "***"))
    }

    /// Tells whether a fresh token is worth a try.
    pub fn note_status(&self, status: StatusCode) -> bool {
        match &self.auth {
            Some(SignIn::OAuth2(tokens)) if status == StatusCode::UNAUTHORIZED => return tokens.note_refusal(),
            Some(SignIn::OAuth2(tokens)) => tokens.note_acceptance(),
            _ => {}
        }
        false
    }
}

impl Connections {
    pub fn api(&self, project: &Project, name: Option<&str>) -> Result<Arc<Account>> {
        self.shared(project, name.unwrap_or_default(), |settings| match name.map(|name| &project.connections[name]) {
            Some(Connection::Http(api)) => Account::new(api, settings),
            _ => Ok(Account {
                client: client(DEFAULT_TIMEOUT, Vec::new())?,
                timeout: DEFAULT_TIMEOUT,
                base: None,
                headers: HeaderMap::new(),
                auth: None,
            }),
        })
    }
}

async fn fetch(request: RequestBuilder, max_bytes: usize) -> reqwest::Result<Option<Response>> {
    let mut reply = request.send().await?;
    let mut body = Vec::new();
    while let Some(chunk) = reply.chunk().await? {
        if body.len() + chunk.len() > max_bytes {
            return Ok(None);
        }
        body.extend_from_slice(&chunk);
    }
    let mut response = Response { status: reply.status(), headers: std::mem::take(reply.headers_mut()), body };
    let charset = response
        .media_type()
        .split_once("charset=")
        .and_then(|(_, label)| Encoding::for_label(label.trim_matches('"').as_bytes()));
    if let Some(charset) = charset.filter(|charset| *charset != encoding_rs::UTF_8) {
        response.body = charset.decode(&response.body).0.into_owned().into_bytes();
    }
    Ok(Some(response))
}

fn retry_after(response: &Response) -> Option<Duration> {
    let text = response.headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    let date = || jiff::fmt::rfc2822::parse(text).ok().map(|time| time.timestamp().duration_since(Timestamp::now()));
    text.parse().ok().map(Duration::from_secs).or_else(|| Some(date()?.try_into().unwrap_or_default()))
}

/// Gives the last reply, whatever its status.
pub fn send(
    request: &dyn Fn() -> Result<RequestBuilder>,
    policy: Policy,
    patience: Patience,
) -> Result<std::result::Result<Response, Unanswered>> {
    let (mut retries, mut backoff) = (policy.retries, FIRST_PAUSE);
    loop {
        let request = request()?;
        let too_large =
            || Halt::from(format!("the reply is over {} bytes; ask for less, or raise `max_bytes`", policy.max_bytes));
        let result = wait(patience, fetch(request, policy.max_bytes))?.transpose().ok_or_else(too_large)?;
        let (may_pass, was_not_acted_on) = match &result {
            Ok(reply) => (
                matches!(reply.status.as_u16(), 408 | 429 | 500 | 502..=504),
                matches!(reply.status.as_u16(), 429 | 503),
            ),
            Err(error) => (
                !error.is_builder() && !explain(error).contains("certificate"),
                error.is_connect() || error.is_builder(),
            ),
        };
        let wanted = result.as_ref().ok().and_then(retry_after);
        if retries == 0
            || !may_pass
            || !(was_not_acted_on || policy.is_repeatable)
            || wanted > Some(LONGEST_RETRY_AFTER)
        {
            return Ok(result.map_err(|error| Unanswered {
                has_timed_out: error.is_timeout(),
                reason: explain(&error.without_url()),
                may_have_arrived: !was_not_acted_on,
            }));
        }
        pause(patience, wanted.unwrap_or(backoff))?;
        (retries, backoff) = (retries - 1, LONGEST_BACKOFF.min(backoff * 2));
    }
}
