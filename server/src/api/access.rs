//! Who is calling, and what they may do. Reading takes a viewer, and anything else an operator at least.

use std::sync::Arc;

use axum::extract::{ConnectInfo, FromRequestParts, RawPathParams};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode, header};
use eddy_events::IdRef;

use super::sessions::Proof;
use super::{App, OWN_SPACE, Peer};
use crate::refusal::Result;
use crate::{Refusal, Role, Space, tokens};

pub struct Caller {
    pub name: String,
    pub role: Role,
    /// The one space that it may use, if not all.
    pub only: Option<String>,
    proof: Proof,
}

/// A caller who may use the path's space in the request's way.
pub struct Access {
    pub caller: Caller,
    pub space: Arc<Space>,
    /// The path's last name or id, if it has one.
    pub target: String,
}

/// A caller of any role.
pub struct Credentials(Caller);

impl Credentials {
    pub fn into_worker(self) -> Result<Caller> {
        match self.0.role {
            Role::Worker | Role::Admin => Ok(self.0),
            _ => Err(Refusal::new(
                StatusCode::FORBIDDEN,
                "this token is not a worker's; make one with `eddy tokens create NAME --role worker`",
            )),
        }
    }
}

impl FromRequestParts<Arc<App>> for Credentials {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        Caller::of(parts, app).map(Self)
    }
}

impl FromRequestParts<Arc<App>> for Caller {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        let caller = Self::of(parts, app)?;
        caller.require(Role::Viewer).map(|()| caller)
    }
}

impl Caller {
    fn of(parts: &Parts, app: &App) -> Result<Self> {
        if app.own.is_some() {
            let user = parts
                .extensions
                .get::<ConnectInfo<Peer>>()
                .and_then(|peer| peer.0.0)
                .filter(|user| [0, rustix::process::geteuid().as_raw()].contains(user));
            let user = user.ok_or_else(|| {
                Refusal::new(
                    StatusCode::FORBIDDEN,
                    "this state belongs to another user; run the command as that user, or use a token",
                )
            })?;
            let name = parts
                .headers
                .get("eddy-user")
                .and_then(|name| name.to_str().ok())
                .map_or(user.to_string(), String::from);
            return Ok(Self { name: format!("local:{name}"), role: Role::Admin, only: None, proof: Proof::Socket });
        }
        let given = parts.headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let token = given
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
            .map(|(_, token)| Proof::Token(tokens::hash(token.trim())));
        let refused = |detail| Refusal::new(StatusCode::UNAUTHORIZED, detail).at("Authorization");
        match token {
            Some(token) => Self::with(token, app)
                .ok_or_else(|| refused("the token is not known; make one with `eddy tokens create`")),
            None => (app.sessions.proof(&parts.headers, &parts.method)?.and_then(|proof| Self::with(proof, app)))
                .ok_or_else(|| refused("the request has no token; send `Authorization: Bearer TOKEN`")),
        }
    }

    /// Nothing once the token is revoked, or the user is removed or has another password.
    pub(super) fn with(proof: Proof, app: &App) -> Option<Self> {
        let (name, role, only) = match &proof {
            Proof::Socket | Proof::FirstLink => ("first start".into(), Role::Admin, None),
            Proof::Token(hash) if app.admin == Some(*hash) => ("EDDY_TOKEN".into(), Role::Admin, None),
            // A token for one space follows its store, whatever that space is called by now.
            Proof::Token(hash) => app.spaces.iter().find_map(|space| {
                space
                    .tokens
                    .read()
                    .get(hash)
                    .map(|token| (token.name.clone(), token.role, token.space.as_ref().map(|_| space.name.clone())))
            })?,
            Proof::Password { user, password_hash } => {
                (user.clone(), app.user(user).filter(|user| user.password_hash == *password_hash)?.view.role, None)
            }
        };
        Some(Self { name, role, only, proof })
    }

    pub fn require(&self, role: Role) -> Result<()> {
        let lacking = || {
            format!("this takes the role {role:?}, and the token has {:?}; use another token", self.role).to_lowercase()
        };
        if self.role >= role { Ok(()) } else { Err(Refusal::new(StatusCode::FORBIDDEN, lacking())) }
    }

    pub fn is_still_valid(&self, app: &App) -> bool {
        Self::with(self.proof.clone(), app).is_some()
    }

    pub fn space(&self, app: &App, name: &str) -> Result<Arc<Space>> {
        let space =
            self.spaces(app).find(|space| space.name == name || (app.own.is_some() && name == OWN_SPACE)).cloned();
        space.ok_or_else(|| match &self.only {
            Some(only) => Refusal::new(
                StatusCode::FORBIDDEN,
                format!("this token is for the space `{only}` only; use another token"),
            ),
            None => Refusal::unknown("space", name, self.spaces(app).map(|space| &space.name)),
        })
    }

    pub fn spaces<'a>(&'a self, app: &'a App) -> impl Iterator<Item = &'a Arc<Space>> {
        let reachable = app.own.as_ref().map_or(&app.spaces[..], std::slice::from_ref);
        reachable.iter().filter(|space| self.only.as_ref().is_none_or(|only| *only == space.name))
    }
}

impl FromRequestParts<Arc<App>> for Access {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        let caller = Caller::from_request_parts(parts, app).await?;
        let path =
            RawPathParams::from_request_parts(parts, app).await.map_err(|error| Refusal::invalid(error.body_text()))?;
        let mut values = path.iter().map(|(_, value)| value);
        let name = values.next().unwrap_or_default();
        let space = caller.space(app, name)?;
        if parts.method != Method::GET && parts.method != Method::HEAD {
            caller.require(Role::Operator)?;
        }
        Ok(Self { caller, space, target: values.next().unwrap_or_default().into() })
    }
}

impl Access {
    pub fn id(&self) -> Result<IdRef> {
        self.target.parse().map_err(|error: String| Refusal::invalid(error).at("id"))
    }

    /// Runs `work` off the async threads, with the caller's name, and answers only from what is on disk.
    pub async fn on_disk<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Space, &str) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.space.synced().await;
        let (space, by) = (self.space.clone(), self.caller.name.clone());
        let result = super::blocking(move || work(&space, &by)).await;
        self.space.synced().await;
        result
    }
}
