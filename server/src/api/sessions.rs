//! Signing in to the console. Sessions live in memory, and last only while what they came from does.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::response::IntoResponse;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::sync::Semaphore;

use super::access::Caller;
use super::routes::Routes;
use super::{App, blocking, extract};
use crate::refusal::{Refusal, Result};
use crate::tokens::{self, Hash};
use crate::views::Changed;
use crate::{Role, users};

const COOKIE: &str = "eddy_session";
const CSRF_HEADER: &str = "x-eddy-csrf";
const LIFETIME: Duration = Duration::from_secs(7 * 86_400);
const MAX_SESSIONS: usize = 10_000;
const FREE_GUESSES: u32 = 5;
const LONGEST_DELAY: Duration = Duration::from_secs(60);
/// Hashing takes memory and time, so few are done at once, and few may wait.
const HASHES_AT_ONCE: usize = 2;
const HASH_PATIENCE: Duration = Duration::from_secs(5);

/// What a caller has shown.
#[derive(Clone)]
pub(super) enum Proof {
    Socket,
    Token(Hash),
    Password { user: String, password_hash: String },
    FirstLink,
}

struct Session {
    proof: Proof,
    csrf: String,
    began_at: Instant,
}

pub(crate) struct Sessions {
    open: Mutex<HashMap<Hash, Session>>,
    /// By two bytes of the name's hash, which bounds them: guesses in a row, and the time of the last.
    guesses: Mutex<HashMap<[u8; 2], (u32, Instant)>>,
    link: Mutex<Option<Hash>>,
    hashing: Semaphore,
}

impl Default for Sessions {
    fn default() -> Self {
        let (open, guesses, link) = Default::default();
        Self { open, guesses, link, hashing: Semaphore::new(HASHES_AT_ONCE) }
    }
}

fn cookie(headers: &HeaderMap) -> Option<Hash> {
    let cookies = headers
        .get_all(header::COOKIE)
        .into_iter()
        .filter_map(|value| value.to_str().ok())
        .flat_map(|all| all.split(';'));
    cookies
        .filter_map(|cookie| cookie.trim().split_once('='))
        .find(|cookie| cookie.0 == COOKIE)
        .map(|cookie| tokens::hash(cookie.1))
}

impl Sessions {
    pub fn new_link(&self) -> String {
        let secret = tokens::new_secret();
        *self.link.lock() = Some(tokens::hash(&secret));
        secret
    }

    fn find(&self, headers: &HeaderMap) -> Option<(Proof, String)> {
        let open = self.open.lock();
        open.get(&cookie(headers)?)
            .filter(|session| session.began_at.elapsed() < LIFETIME)
            .map(|session| (session.proof.clone(), session.csrf.clone()))
    }

    /// Another site can make a browser send the cookie, but cannot read the value for the header.
    pub(super) fn proof(&self, headers: &HeaderMap, method: &Method) -> Result<Option<Proof>> {
        let Some((proof, csrf)) = self.find(headers) else { return Ok(None) };
        if !method.is_safe() && extract::header(headers, CSRF_HEADER).map(tokens::hash) != Some(tokens::hash(&csrf)) {
            return Err(Refusal::new(
                StatusCode::FORBIDDEN,
                "the request lacks its session's `X-Eddy-CSRF`; reload the page",
            )
            .at("X-Eddy-CSRF"));
        }
        Ok(Some(proof))
    }

    /// Counts the guess before it is judged, so that guesses side by side gain nothing.
    fn count_guess(&self, key: [u8; 2]) -> Result<()> {
        let mut guesses = self.guesses.lock();
        let (count, last) = guesses.entry(key).or_insert((0, Instant::now()));
        let delay = count
            .checked_sub(FREE_GUESSES)
            .map_or(Duration::ZERO, |over| LONGEST_DELAY.min(Duration::from_secs(2 << over.min(8))));
        if let Some(left) = delay.checked_sub(last.elapsed()).filter(|left| !left.is_zero()) {
            return Err(Refusal::new(
                StatusCode::TOO_MANY_REQUESTS,
                format!("too many wrong passwords; try again in {} s", left.as_secs() + 1),
            ));
        }
        (*count, *last) = (if last.elapsed() > 15 * LONGEST_DELAY { 1 } else { *count + 1 }, Instant::now());
        Ok(())
    }
}

pub fn routes(routes: &mut Routes) {
    routes
        .add(Method::POST, "/api/v1/session", sign_in, "Signs in, and sets the session's cookie")
        .takes::<SignIn>()
        .gives::<SessionView>(200);
    routes.add(Method::GET, "/api/v1/session", show, "Says who is signed in").gives::<SessionView>(200);
    routes.add(Method::DELETE, "/api/v1/session", sign_out, "Signs out").gives::<Changed>(200);
}

/// A user and password, a token, or the first start's link.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SignIn {
    user: Option<String>,
    password: Option<String>,
    token: Option<String>,
    link: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct SessionView {
    name: String,
    role: Role,
    /// For the header `X-Eddy-CSRF` of every call but GET.
    csrf: String,
}

fn refused(detail: &str) -> Refusal {
    Refusal::new(StatusCode::UNAUTHORIZED, detail)
}

async fn check_password(app: &App, name: String, password: String) -> Result<Proof> {
    let key = [tokens::hash(&name)[0], tokens::hash(&name)[1]];
    app.sessions.count_guess(key)?;
    let busy = |_| Refusal::new(StatusCode::TOO_MANY_REQUESTS, "too many people are signing in; try again shortly");
    let _turn = tokio::time::timeout(HASH_PATIENCE, app.sessions.hashing.acquire()).await.map_err(busy)?;
    let user = app.user(&name);
    let user = blocking(move || Ok(users::verify(user.as_ref(), &password).then_some(user).flatten())).await?;
    let user = user.ok_or_else(|| refused("the user or the password is wrong; try again"))?;
    app.sessions.guesses.lock().remove(&key);
    Ok(Proof::Password { user: name, password_hash: user.password_hash })
}

fn set_cookie(app: &App, headers: &HeaderMap, value: &str, lifetime: Duration) -> [(header::HeaderName, String); 1] {
    let is_secure = app.has_tls || extract::header(headers, "x-forwarded-proto") == Some("https");
    let secure = if is_secure { "; Secure" } else { "" };
    [(
        header::SET_COOKIE,
        format!("{COOKIE}={value}; Path=/api; Max-Age={}; HttpOnly; SameSite=Strict{secure}", lifetime.as_secs()),
    )]
}

async fn sign_in(State(app): State<Arc<App>>, headers: HeaderMap, body: Body) -> Result<impl IntoResponse> {
    // No other site's form can send this type.
    if !extract::header(&headers, "content-type").is_some_and(|given| given.starts_with("application/json")) {
        return Err(Refusal::new(
            StatusCode::UNSUPPORTED_MEDIA_TYPE,
            "the body must be JSON; send `Content-Type: application/json`",
        ));
    }
    let proof = match extract::json(body).await? {
        SignIn { user: Some(name), password: Some(password), .. } => check_password(&app, name, password).await?,
        SignIn { token: Some(token), .. } => Proof::Token(tokens::hash(token.trim())),
        SignIn { link: Some(link), .. } => {
            let taken = app.sessions.link.lock().take_if(|known| *known == tokens::hash(&link) && !app.has_users());
            taken
                .map(|_| Proof::FirstLink)
                .ok_or_else(|| refused("this link has been used; sign in with a user or a token"))?
        }
        _ => return Err(Refusal::invalid("nothing here signs in; give `user` and `password`, `token` or `link`")),
    };
    let caller = Caller::with(proof.clone(), &app)
        .ok_or_else(|| refused("the token is not known; make one with `eddy tokens create`"))?;
    caller.require(Role::Viewer)?;
    let (secret, csrf, mut open) = (tokens::new_secret(), tokens::new_secret(), app.sessions.open.lock());
    if open.len() >= MAX_SESSIONS {
        open.iter()
            .min_by_key(|session| session.1.began_at)
            .map(|oldest| *oldest.0)
            .and_then(|oldest| open.remove(&oldest));
    }
    open.insert(tokens::hash(&secret), Session { proof, csrf: csrf.clone(), began_at: Instant::now() });
    Ok((
        set_cookie(&app, &headers, &secret, LIFETIME),
        Json(SessionView { name: caller.name, role: caller.role, csrf }),
    ))
}

async fn show(State(app): State<Arc<App>>, caller: Caller, headers: HeaderMap) -> Json<SessionView> {
    Json(SessionView {
        name: caller.name,
        role: caller.role,
        csrf: app.sessions.find(&headers).map(|session| session.1).unwrap_or_default(),
    })
}

async fn sign_out(State(app): State<Arc<App>>, _: Caller, headers: HeaderMap) -> impl IntoResponse {
    let ended = cookie(&headers).and_then(|cookie| app.sessions.open.lock().remove(&cookie));
    (set_cookie(&app, &headers, "", Duration::ZERO), Json(Changed { count: ended.iter().count() }))
}
