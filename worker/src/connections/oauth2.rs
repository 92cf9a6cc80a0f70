//! Gets access tokens, and new ones before they expire.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use eddy_spec::config::OAuth2;
use parking_lot::Mutex;

use super::{RUNTIME, Settings, explain, http, is_private};
use crate::mail::Refusal;

const MARGIN_SECONDS: u64 = 60;
/// For a token that comes without its lifetime.
const USUAL_SECONDS: u64 = 600;
const TOKENS_MASKED: usize = 8;

pub struct Tokens {
    url: String,
    client: reqwest::Client,
    state: SharedState,
}

type Form = Vec<(&'static str, String)>;

/// By address and settings. They outlive accounts, as a provider may replace a refresh token and refuse the old one.
static STATES: LazyLock<Mutex<HashMap<(String, Form), SharedState>>> = LazyLock::new(Mutex::default);
type SharedState = Arc<Mutex<State>>;

#[derive(Default)]
struct State {
    form: Form,
    token: Option<(String, Instant)>,
    /// The latest ones, which a reply may still echo.
    issued: Vec<String>,
    was_refused: bool,
}

/// The client's secrets are posted there, so plain HTTP may not leave this machine.
fn checked_token_url(url: String) -> Result<String, String> {
    if url.parse::<url::Url>().is_ok_and(|url| is_private(&url)) {
        return Ok(url);
    }
    Err(format!("`token_url` is {url:?}; give an address that starts with https://"))
}

impl Tokens {
    pub fn new(oauth2: &OAuth2, settings: &Settings, timeout: Duration) -> Result<Self, String> {
        let grant = if oauth2.refresh_token.is_some() { "refresh_token" } else { "client_credentials" };
        let mut form =
            vec![("grant_type", grant.into()), ("client_id", settings.required("client_id", &oauth2.client_id)?)];
        for (key, setting) in [
            ("client_secret", &oauth2.client_secret),
            ("refresh_token", &oauth2.refresh_token),
            ("scope", &oauth2.scope),
        ] {
            form.extend(settings.optional(key, setting)?.map(|value| (key, value)));
        }
        let url = checked_token_url(settings.required("token_url", &oauth2.token_url)?)?;
        let fresh = |(_, form): &(String, Form)| Arc::new(Mutex::new(State { form: form.clone(), ..State::default() }));
        let state = STATES.lock().entry((url.clone(), form)).or_insert_with_key(fresh).clone();
        Ok(Self { url, client: http::client(timeout, Vec::new())?, state })
    }

    pub fn current(&self) -> Result<String, Refusal> {
        let mut state = self.state.lock();
        if let Some((token, _)) = state.token.as_ref().filter(|token| Instant::now() < token.1) {
            return Ok(token.clone());
        }
        let exchange = async {
            let response = self.client.post(&self.url).form(&state.form).send().await?;
            Ok((response.status(), response.bytes().await?))
        };
        let (status, body) = RUNTIME.block_on(exchange).map_err(|error: reqwest::Error| {
            Refusal::of_account(format!("cannot get an OAuth2 token: {}; check `token_url`", explain(&error)), true)
        })?;
        let reply: serde_json::Value = serde_json::from_slice(&body).unwrap_or_default();
        let text = |key: &str| reply[key].as_str();
        let Some(token) = text("access_token") else {
            let reason: Vec<&str> = ["error", "error_description"].into_iter().filter_map(text).collect();
            let error = format!("the OAuth2 server gave no token ({status}): {}; check `oauth2`", reason.join(": "));
            return Err(Refusal::of_account(error, status.is_server_error() || status == 429));
        };
        if let Some((field, renewed)) =
            state.form.iter_mut().find(|field| field.0 == "refresh_token").zip(text("refresh_token"))
        {
            field.1 = renewed.into();
        }
        let seconds = reply["expires_in"].as_u64().or_else(|| text("expires_in")?.parse().ok());
        let seconds = seconds.unwrap_or(USUAL_SECONDS).min(86_400).saturating_sub(MARGIN_SECONDS);
        state.issued.insert(0, token.into());
        state.issued.truncate(TOKENS_MASKED);
        state.token = Some((token.into(), Instant::now() + Duration::from_secs(seconds)));
        Ok(token.into())
    }

    pub fn issued(&self) -> Vec<String> {
        self.state.lock().issued.clone()
    }

    /// Forgets a refused token, and tells whether another is worth trying: one can be withdrawn
    /// before it expires, but two refusals in a row mean a wrong setting.
    pub fn note_refusal(&self) -> bool {
        let mut state = self.state.lock();
        state.token = None;
        !std::mem::replace(&mut state.was_refused, true)
    }

    pub fn note_acceptance(&self) {
        self.state.lock().was_refused = false;
    }
}
