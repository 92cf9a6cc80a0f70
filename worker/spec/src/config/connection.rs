//! Named accounts. Templates cannot read them.

use std::num::NonZeroU32;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Duration, Setting};
use crate::Dialect;

/// Names both a variable and, where no connection has the name, the database that it gives.
pub const DATABASE_URL: &str = "DATABASE_URL";
pub const GCP_PROJECT: &str = "GCP_PROJECT";

/// A named account, of one kind.
#[derive(Debug, JsonSchema)]
#[schemars(rename_all = "lowercase")]
pub enum Connection {
    Smtp(Box<Smtp>),
    Postgres(Box<Postgres>),
    Sqlite(Box<Sqlite>),
    BigQuery(Box<BigQuery>),
    Http(Box<Api>),
    /// The database in `DATABASE_URL`.
    #[schemars(skip)]
    FromEnvironment,
}

impl Connection {
    /// How its SQL is read. `DATABASE_URL` is not known before a run, and counts as PostgreSQL.
    pub fn dialect(&self) -> Dialect {
        match self {
            Self::BigQuery(_) => Dialect::BigQuery,
            Self::Sqlite(_) => Dialect::Standard,
            _ => Dialect::Postgres,
        }
    }
}

/// A mail account.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Smtp {
    /// The mail server's name.
    pub host: Setting,
    /// By default, the usual one for `tls`.
    pub port: Option<Setting>,
    /// `starttls` (the default), `implicit` or `none`.
    pub tls: Option<Setting>,
    /// A PEM file with a further authority to trust.
    pub ca: Option<Setting>,
    /// The name to sign in with.
    pub user: Option<Setting>,
    /// Give it as `{ env: NAME }` or `{ file: PATH }`.
    #[schemars(extend("writeOnly" = true))]
    pub password: Option<Setting>,
    /// Signs in with a token in place of a password.
    pub oauth2: Option<OAuth2>,
    /// The sender, as in `Reports <reports@example.com>`.
    pub from: Setting,
    /// For each exchange with the server. By default, 30s.
    pub timeout: Option<Duration>,
    /// Further tries after a failure that may pass. By default, 5.
    pub retries: Option<u32>,
    /// The most mails in a period.
    pub rate: Option<Rate>,
    /// By default, 4.
    pub max_connections: Option<NonZeroU32>,
    /// The largest mail. By default, 25,000,000.
    pub max_bytes: Option<usize>,
    /// Sends every mail here instead.
    pub redirect_to: Option<Setting>,
}

impl Smtp {
    pub const TLS: [&str; 3] = ["starttls", "implicit", "none"];
}

/// Where access tokens come from. Without a refresh token, the client signs in as itself.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct OAuth2 {
    /// The provider's token endpoint. It must be HTTPS, unless it is on this machine.
    pub token_url: Setting,
    /// The application's id at the provider.
    pub client_id: Setting,
    /// The application's secret.
    #[schemars(extend("writeOnly" = true))]
    pub client_secret: Option<Setting>,
    /// Is traded for access tokens.
    #[schemars(extend("writeOnly" = true))]
    pub refresh_token: Option<Setting>,
    /// The scopes to ask for, separated by spaces.
    pub scope: Option<Setting>,
}

/// At most `limit` in any `per`.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
pub struct Rate {
    /// How many may go.
    pub limit: NonZeroU32,
    /// The period.
    pub per: Duration,
}

/// A PostgreSQL database.
#[derive(Debug, Default, Deserialize, JsonSchema)]
pub struct Postgres {
    /// As `postgres://user:password@host/database`. Beyond this machine, TLS is verified unless `sslmode=disable`.
    #[schemars(extend("writeOnly" = true))]
    pub url: Setting,
    /// A PEM file with a further authority to trust.
    pub ca: Option<Setting>,
    /// By default, 8.
    pub max_connections: Option<NonZeroU32>,
    /// For connecting. By default, 30s.
    pub timeout: Option<Duration>,
}

/// An SQLite database.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Sqlite {
    /// Its file, which is made if it is missing.
    pub path: Setting,
}

/// A BigQuery project.
#[derive(Debug, Default, Deserialize, JsonSchema)]
pub struct BigQuery {
    /// Pays for the queries, and holds tables that name no project. By default, `GCP_PROJECT`.
    pub project: Option<Setting>,
    /// Where jobs run, such as `EU`.
    pub location: Option<Setting>,
    /// Holds tables that name no dataset.
    pub dataset: Option<Setting>,
    /// By default, `https://bigquery.googleapis.com`.
    pub endpoint: Option<Setting>,
    /// The path of a key file, or `none` for an emulator. By default, Application Default Credentials.
    pub credentials: Option<Setting>,
    /// A query that would be billed for more fails, at no cost.
    pub max_bytes_billed: Option<u64>,
}

/// An HTTP API.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Api {
    /// What steps' addresses are relative to. They cannot leave its origin.
    pub url: Setting,
    /// Sent with every request.
    #[serde(default)]
    pub headers: IndexMap<String, Setting>,
    /// How requests sign in.
    pub auth: Option<Auth>,
    /// A PEM file with a further authority to trust.
    pub ca: Option<Setting>,
    /// For each request. By default, 60s.
    pub timeout: Option<Duration>,
}

/// One of `bearer`, `user` with `password`, and `oauth2`.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Auth {
    /// A token for the `Authorization` header.
    #[schemars(extend("writeOnly" = true))]
    pub bearer: Option<Setting>,
    /// For basic authentication.
    pub user: Option<Setting>,
    /// Goes with `user`.
    #[schemars(extend("writeOnly" = true))]
    pub password: Option<Setting>,
    /// Fetches a token, and renews it.
    pub oauth2: Option<OAuth2>,
}
