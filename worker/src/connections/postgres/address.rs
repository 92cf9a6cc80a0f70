//! Where a PostgreSQL server is, and whether to speak TLS to it.

use std::sync::Arc;
use std::time::Duration;

use eddy_spec::config::Postgres;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::connections::{Settings, authorities, explain, is_loopback};

pub struct Address {
    /// Without its TLS options.
    pub url: String,
    /// TLS is always verified.
    pub has_tls: bool,
    pub ca: Option<String>,
    pub(super) config: Config,
    pub(super) timeout: Duration,
    pub(super) max_connections: usize,
}

impl Address {
    pub fn new(postgres: &Postgres, settings: &Settings) -> Result<Self, String> {
        let given = settings.required("url", &postgres.url)?;
        let (start, query) = given.split_once('?').unwrap_or((&given, ""));
        if !start.contains("://") {
            return Err("`url` is not an address; write it as postgres://user:password@host/database".into());
        }
        let option = |name: &str| {
            url::form_urlencoded::parse(query.as_bytes()).find(|pair| pair.0 == name).map(|pair| pair.1.into_owned())
        };
        let others = query
            .split('&')
            .filter(|pair| !pair.is_empty() && !pair.starts_with("sslmode=") && !pair.starts_with("sslrootcert="));
        let url = format!("{start}?{}", Vec::from_iter(others).join("&")).trim_end_matches('?').to_owned();
        let mut config: Config = url.parse().map_err(|error| {
            format!(
                "`url` is not usable: {}; write it as postgres://user:password@host/database, percent-encoded",
                explain(&error)
            )
        })?;
        let ca = settings.optional("ca", &postgres.ca)?.or(option("sslrootcert").filter(|file| file != "system"));
        let is_far = |host: &Host| matches!(host, Host::Tcp(name) if !is_loopback(name));
        let has_tls = match option("sslmode").as_deref() {
            Some("disable") => false,
            Some("require" | "verify-ca" | "verify-full") => true,
            None | Some("allow" | "prefer") => {
                ca.is_some()
                    || config.get_hosts().iter().any(is_far)
                    || config.get_hostaddrs().iter().any(|ip| !ip.is_loopback())
            }
            Some(other) => return Err(format!("`sslmode` cannot be `{other}`; use `verify-full` or `disable`")),
        };
        config.ssl_mode(if has_tls { SslMode::Require } else { SslMode::Disable });
        if config.get_application_name().is_none() {
            config.application_name("eddy");
        }
        config.keepalives_idle(Duration::from_secs(60));
        let timeout = postgres.timeout.map_or(Duration::from_secs(30), |timeout| timeout.0.unsigned_abs());
        let max_connections = postgres.max_connections.map_or(8, |most| most.get() as usize);
        Ok(Self { url, has_tls, ca, config, timeout, max_connections })
    }

    pub(super) fn tls(&self, settings: &Settings) -> Result<MakeRustlsConnect, String> {
        let mut roots = rustls::RootCertStore::empty();
        if self.has_tls {
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
            roots.add_parsable_certificates(authorities(
                self.ca.as_ref().map(|file| settings.0.dir.join(file)).as_deref(),
            )?);
        }
        let builder =
            rustls::ClientConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()));
        let builder = builder.with_safe_default_protocol_versions().map_err(|error| error.to_string())?;
        Ok(MakeRustlsConnect::new(builder.with_root_certificates(roots).with_no_client_auth()))
    }
}
