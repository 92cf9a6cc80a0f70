//! Checks connections, and finds the one that a step means.

use eddy_events::suggest;

use super::{Compiler, find};
use crate::config::{Connection, DATABASE_URL, GCP_PROJECT, OAuth2, Setting, Smtp};
use crate::secrets::Secrecy;
use crate::yaml::{Name, Node};
use crate::{Access, Dialect, Span};

const KINDS: [&str; 5] = ["smtp", "postgres", "sqlite", "bigquery", "http"];

/// What a step needs of its connection.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Mail,
    Queries,
    Transactions,
    Requests,
}

impl Purpose {
    fn suits(self, connection: &Connection) -> bool {
        match connection {
            Connection::Smtp(_) => self == Self::Mail,
            Connection::Http(_) => self == Self::Requests,
            Connection::BigQuery(_) => self == Self::Queries,
            _ => matches!(self, Self::Queries | Self::Transactions),
        }
    }

    fn kinds(self) -> &'static str {
        ["`smtp`", "`postgres`, `sqlite` or `bigquery`", "`postgres` or `sqlite`", "`http`"][self as usize]
    }
}

impl Compiler<'_> {
    pub(super) fn connection(&mut self, name: &Name, node: &Node) -> Option<Connection> {
        let Some([(kind, node)]) = node.entries() else {
            self.error(
                name.span,
                format!("a connection has one kind, with its fields under it; {}", suggest("", KINDS)),
            );
            return None;
        };
        let connection = match &**kind {
            "smtp" => Connection::Smtp(self.read(node)?),
            "postgres" => Connection::Postgres(self.read(node)?),
            "sqlite" => Connection::Sqlite(self.read(node)?),
            "bigquery" => Connection::BigQuery(self.read(node)?),
            "http" => Connection::Http(self.read(node)?),
            _ => {
                self.error(kind.span, format!("unknown kind of connection `{kind}`; {}", suggest(kind, KINDS)));
                return None;
            }
        };
        match &connection {
            Connection::Smtp(smtp) => {
                self.check_sign_in(name, &smtp.user, &smtp.password, &smtp.oauth2);
                if let Some((span, tls)) =
                    smtp.tls.as_ref().and_then(Setting::written).filter(|tls| !Smtp::TLS.contains(&tls.1.as_str()))
                {
                    self.error(span, format!("`tls` cannot be `{tls}`; {}", suggest(&tls, Smtp::TLS)));
                }
            }
            Connection::Postgres(postgres) => self.note_address(name, &postgres.url),
            Connection::Sqlite(sqlite) => self.protect(Some(&sqlite.path)),
            Connection::BigQuery(bigquery) => self.protect(bigquery.credentials.as_ref()),
            Connection::Http(api) => {
                self.note_address(name, &api.url);
                for (header, value) in &api.headers {
                    let is_key =
                        ["auth", "key", "token", "secret", "cookie"].map(|word| header.to_lowercase().contains(word));
                    self.note_secret(
                        (name, header),
                        value,
                        if is_key.contains(&true) { Secrecy::Certain } else { Secrecy::Plain },
                    );
                }
                if let Some(auth) = &api.auth {
                    self.note_credentials(name, [("token", &auth.bearer), ("password", &auth.password)], &auth.oauth2);
                    if [auth.bearer.is_some(), auth.user.is_some(), auth.oauth2.is_some()]
                        .iter()
                        .filter(|is| **is)
                        .count()
                        != 1
                    {
                        self.error(name.span, "`auth` signs in one way; give `bearer`, `user` or `oauth2`");
                    }
                }
            }
            Connection::FromEnvironment => {}
        }
        Some(connection)
    }

    fn check_sign_in(
        &mut self,
        name: &Name,
        user: &Option<Setting>,
        password: &Option<Setting>,
        oauth2: &Option<OAuth2>,
    ) {
        self.note_credentials(name, [("password", password)], oauth2);
        match (user, password, oauth2) {
            (_, Some(_), Some(_)) => self.error(name.span, "an account signs in one way; keep `password` or `oauth2`"),
            (None, Some(_), _) | (None, _, Some(_)) => self.error(name.span, "signing in needs a name; add `user`"),
            (Some(_), None, None) => self.error(name.span, "`user` cannot sign in alone; add `password` or `oauth2`"),
            _ => {}
        }
    }

    fn note_credentials<const N: usize>(
        &mut self,
        name: &str,
        own: [(&str, &Option<Setting>); N],
        oauth2: &Option<OAuth2>,
    ) {
        let granted =
            oauth2.iter().flat_map(|it| [("client_secret", &it.client_secret), ("refresh_token", &it.refresh_token)]);
        for (key, setting) in own.into_iter().chain(granted) {
            setting.iter().for_each(|setting| self.note_secret((name, key), setting, Secrecy::Certain));
        }
    }

    fn note_address(&mut self, name: &str, url: &Setting) {
        self.note_secret((name, "url"), url, Secrecy::Plain);
    }

    /// Keeps steps away from the file that the setting names.
    fn protect(&mut self, path: Option<&Setting>) {
        self.secrets.files.extend(path.and_then(|path| Some(path.resolve(self.dir).ok()?.to_string())));
    }

    /// The one connection that suits, if there is only one.
    pub(super) fn only_connection(
        &self,
        purpose: Purpose,
        is_wanted: impl Fn(&Connection) -> bool,
    ) -> Result<String, usize> {
        let declared = self.connections.iter().take(self.sections.items("connections").len());
        let suiting = declared.filter(|(_, it)| it.as_ref().is_none_or(|it| purpose.suits(it) && is_wanted(it)));
        <[_; 1]>::try_from(Vec::from_iter(suiting.map(|it| it.0.clone()))).map(|[only]| only).map_err(|all| all.len())
    }

    /// Fills in `name` where it can be left out, and gives the dialect of a database.
    pub(super) fn check_connection(
        &mut self,
        name: &mut Option<Name>,
        purpose: Purpose,
        span: Span,
        access: &mut Access,
    ) -> Dialect {
        let (kinds, what) = (purpose.kinds(), if purpose == Purpose::Mail { "mail account" } else { "database" });
        match (&name, self.only_connection(purpose, |_| true)) {
            (Some(_), _) => {}
            (None, Ok(text)) => *name = Some(Name { text, span }),
            (None, Err(0)) => {
                self.error(span, format!("there is no {what}; declare one of {kinds} under `connections:`"))
            }
            (None, Err(_)) => self.error(span, format!("there are several {what}s; name one with `connection`")),
        }
        let Some(name) = name else { return Dialect::Standard };
        if [DATABASE_URL, GCP_PROJECT].contains(&name.text.as_str())
            && !self.sections.items("connections").contains_key(name)
        {
            let implied = if name.text == DATABASE_URL {
                Connection::FromEnvironment
            } else {
                Connection::BigQuery(Box::default())
            };
            self.connections.insert(name.text.clone(), Some(implied));
            self.need_variable(name, access);
        }
        access.connections.insert(name.text.clone());
        let found = find(&self.connections, "connection", name, &mut self.problems);
        let dialect = found.map_or(Dialect::Postgres, Connection::dialect);
        if found.is_some_and(|connection| !purpose.suits(connection)) {
            let reason = if dialect == Dialect::BigQuery && purpose == Purpose::Transactions {
                "is BigQuery, which has no rollback and takes `sql` steps only"
            } else {
                "is of another kind than this step needs"
            };
            self.error(name.span, format!("`{name}` {reason}; name a connection of {kinds}"));
        }
        dialect
    }
}
