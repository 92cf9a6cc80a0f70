//! An account's settings as resolved, and its share of connections and of its rate.

use std::collections::VecDeque;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use eddy_events::suggest;
use eddy_spec::Project;
use eddy_spec::config::{Connection, Rate, Smtp};
use lettre::Address;
use lettre::message::Mailbox;
use lettre::transport::smtp::client::{Certificate, SmtpConnection, TlsParameters};
use parking_lot::{Condvar, Mutex};

use crate::connections::Settings;
use crate::connections::oauth2::Tokens;

const MAX_BYTES: usize = 25_000_000;
const NAP: Duration = Duration::from_millis(50);
/// Servers drop a connection that is idle for long.
const MAX_IDLE: Duration = Duration::from_secs(5);

pub(super) enum Tls {
    None,
    Start(TlsParameters),
    Implicit(TlsParameters),
}

pub(super) enum Secret {
    Password(String),
    OAuth2(Tokens),
}

pub struct Account {
    pub from: Mailbox,
    pub redirect_to: Option<Mailbox>,
    pub retries: u32,
    pub max_connections: usize,
    pub max_bytes: usize,
    /// Set where its settings were refused, so that the next step reads them afresh.
    pub is_suspect: AtomicBool,
    pub(super) host: String,
    pub(super) port: u16,
    pub(super) tls: Tls,
    pub(super) user: Option<(String, Secret)>,
    pub(super) timeout: Duration,
    rate: Option<Rate>,
    pool: Mutex<Pool>,
    freed: Condvar,
}

#[derive(Default)]
struct Pool {
    idle: Vec<(SmtpConnection, Instant)>,
    busy: usize,
    /// When the mails of the rate's last period started.
    started: VecDeque<Instant>,
}

impl Settings<'_> {
    fn tls(&self, smtp: &Smtp, host: &str) -> Result<(Tls, u16), String> {
        let parameters = || {
            let mut builder = TlsParameters::builder(host.into());
            if let Some(file) = self.optional("ca", &smtp.ca)? {
                let unusable =
                    |error: &dyn std::error::Error| format!("`ca`: cannot use {file}: {error}; name a PEM file");
                let pem = std::fs::read(self.0.dir.join(&file)).map_err(|error| unusable(&error))?;
                builder = builder.add_root_certificate(Certificate::from_pem(&pem).map_err(|error| unusable(&error))?);
            }
            builder.build().map_err(|error| format!("cannot set up TLS: {error}; check `host` and `ca`"))
        };
        match self.optional("tls", &smtp.tls)?.as_deref() {
            None | Some("starttls") => Ok((Tls::Start(parameters()?), 587)),
            Some("implicit") => Ok((Tls::Implicit(parameters()?), 465)),
            Some("none") => Ok((Tls::None, 25)),
            Some(other) => Err(format!("`tls` cannot be `{other}`; {}", suggest(other, Smtp::TLS))),
        }
    }
}

fn mailbox(key: &str, text: String) -> Result<Mailbox, String> {
    text.parse().map_err(|_| format!("`{key}` is {text:?}; write one address, as in `Reports <reports@example.com>`"))
}

fn smtp<'a>(project: &'a Project, name: &str) -> Result<&'a Smtp, String> {
    match project.connections.get(name) {
        Some(Connection::Smtp(smtp)) => Ok(smtp),
        _ => Err(format!("`{name}` is no mail account")),
    }
}

impl Account {
    pub fn new(project: &Project, name: &str) -> Result<Self, String> {
        Self::resolve(smtp(project, name)?, &Settings(project)).map_err(|error| format!("connection `{name}`: {error}"))
    }

    /// One that sends nothing, and so needs none of its secrets.
    pub fn rehearsed(project: &Project, name: &str) -> Result<Self, String> {
        let from = Settings(project).required("from", &smtp(project, name)?.from).unwrap_or("eddy@localhost".into());
        Ok(Self {
            from: mailbox("from", from)?,
            max_bytes: smtp(project, name)?.max_bytes.unwrap_or(MAX_BYTES),
            max_connections: 1,
            tls: Tls::None,
            redirect_to: None,
            retries: 0,
            is_suspect: false.into(),
            host: String::new(),
            port: 0,
            user: None,
            timeout: Duration::ZERO,
            rate: None,
            pool: Mutex::default(),
            freed: Condvar::new(),
        })
    }

    fn resolve(smtp: &Smtp, settings: &Settings) -> Result<Self, String> {
        let host = settings.required("host", &smtp.host)?;
        let (tls, usual_port) = settings.tls(smtp, &host)?;
        let port = settings.optional("port", &smtp.port)?.map_or(Ok(usual_port), |port| {
            port.parse().map_err(|_| format!("`port` is {port:?}; give a number, such as {usual_port}"))
        })?;
        let timeout = smtp.timeout.map_or(Duration::from_secs(30), |timeout| timeout.0.unsigned_abs());
        let secret = match &smtp.oauth2 {
            Some(oauth2) => Secret::OAuth2(Tokens::new(oauth2, settings, timeout)?),
            None => Secret::Password(settings.optional("password", &smtp.password)?.unwrap_or_default()),
        };
        let redirect_to = settings.optional("redirect_to", &smtp.redirect_to)?;
        Ok(Self {
            from: mailbox("from", settings.required("from", &smtp.from)?)?,
            redirect_to: redirect_to.map(|address| mailbox("redirect_to", address)).transpose()?,
            retries: smtp.retries.unwrap_or(5),
            max_connections: smtp.max_connections.map_or(4, |most| most.get() as usize),
            max_bytes: smtp.max_bytes.unwrap_or(MAX_BYTES),
            user: settings.optional("user", &smtp.user)?.map(|user| (user, secret)),
            is_suspect: AtomicBool::new(false),
            rate: smtp.rate,
            host,
            port,
            tls,
            timeout,
            pool: Mutex::default(),
            freed: Condvar::new(),
        })
    }

    /// Who really gets a mail that is meant for `recipients`.
    pub fn envelope(&self, recipients: Vec<Address>) -> Vec<Address> {
        self.redirect_to.as_ref().map_or(recipients, |mailbox| vec![mailbox.email.clone()])
    }

    /// Waits until both limits allow a mail, and gives an idle connection if there is one. `give_back` must follow.
    pub(super) fn take_turn(&self, may_wait: &dyn Fn() -> bool) -> Option<Option<SmtpConnection>> {
        let mut pool = self.pool.lock();
        loop {
            let is_within_rate = self.rate.is_none_or(|rate| {
                while pool.started.pop_front_if(|start| start.elapsed() >= rate.per.0.unsigned_abs()).is_some() {}
                pool.started.len() < rate.limit.get() as usize
            });
            if is_within_rate && pool.busy < self.max_connections {
                pool.busy += 1;
                pool.started.extend(self.rate.map(|_| Instant::now()));
                pool.idle.retain(|idle| idle.1.elapsed() < MAX_IDLE);
                return Some(pool.idle.pop().map(|idle| idle.0));
            }
            if !may_wait() {
                return None;
            }
            self.freed.wait_for(&mut pool, NAP);
        }
    }

    pub(super) fn give_back(&self, connection: Option<SmtpConnection>) {
        let mut pool = self.pool.lock();
        pool.busy -= 1;
        pool.idle.extend(connection.map(|connection| (connection, Instant::now())));
        self.freed.notify_one();
    }
}
