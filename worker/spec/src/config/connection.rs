//! Named accounts. Templates cannot read them.

use std::num::NonZeroU32;

use serde::Deserialize;

use super::{Duration, Setting};

#[derive(Debug, Deserialize)]
pub struct Connection {
    pub smtp: Smtp,
}

#[derive(Debug, Deserialize)]
pub struct Smtp {
    pub host: Setting,
    /// By default, the usual one for `tls`.
    pub port: Option<Setting>,
    pub tls: Option<Setting>,
    /// A PEM file with a further authority to trust.
    pub ca: Option<Setting>,
    pub user: Option<Setting>,
    pub password: Option<Setting>,
    pub oauth2: Option<OAuth2>,
    pub from: Setting,
    pub timeout: Option<Duration>,
    /// Further tries after a failure that may pass.
    pub retries: Option<u32>,
    pub rate: Option<Rate>,
    pub max_connections: Option<NonZeroU32>,
    pub max_bytes: Option<usize>,
    /// Sends every mail here instead.
    pub redirect_to: Option<Setting>,
}

/// Without a refresh token, the client signs in as itself.
#[derive(Debug, Deserialize)]
pub struct OAuth2 {
    pub token_url: Setting,
    pub client_id: Setting,
    pub client_secret: Option<Setting>,
    pub refresh_token: Option<Setting>,
    pub scope: Option<Setting>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Rate {
    pub limit: NonZeroU32,
    pub per: Duration,
}

impl Smtp {
    pub(crate) fn credentials(&self) -> impl Iterator<Item = &Setting> {
        let oauth2 = self.oauth2.iter().flat_map(|oauth2| oauth2.client_secret.iter().chain(&oauth2.refresh_token));
        self.password.iter().chain(oauth2)
    }
}
