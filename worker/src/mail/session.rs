//! One mail's SMTP dialogue, in two halves: only the second can deliver anything.

use lettre::Address;
use lettre::transport::smtp::Error;
use lettre::transport::smtp::authentication::{Credentials, Mechanism};
use lettre::transport::smtp::client::SmtpConnection;
use lettre::transport::smtp::commands::{Data, Mail, Rcpt, Rset};
use lettre::transport::smtp::extension::{ClientId, MailParameter};

use super::account::{Account, Secret, Tls};

#[derive(Clone, Default)]
pub struct Refusal {
    /// The server's reply code, or 0.
    pub code: u16,
    pub text: String,
    /// Whether another try may succeed.
    pub may_pass: bool,
    /// Whether any other mail would fail too.
    pub is_of_account: bool,
    /// Whether the server may have taken the mail all the same.
    pub is_uncertain: bool,
}

impl Refusal {
    pub fn of_account(text: String, may_pass: bool) -> Self {
        Self { text, may_pass, is_of_account: true, ..Self::default() }
    }

    fn of(what: &str, error: &Error) -> Self {
        let code = error.status().map_or(0, u16::from);
        let is_silent = std::error::Error::source(error)
            .and_then(|source| source.downcast_ref::<std::io::Error>())
            .is_some_and(|io| matches!(io.kind(), std::io::ErrorKind::WouldBlock | std::io::ErrorKind::TimedOut));
        let text =
            if is_silent { format!("{what}: timed out waiting for the server") } else { format!("{what}: {error}") };
        let is_settled = error.is_permanent() || error.is_client() || error.is_tls() || text.contains("certificate");
        Self { code, text, may_pass: !is_settled, is_of_account: code == 0, is_uncertain: false }
    }

    fn with_remedy(self, remedy: &str) -> Self {
        Self { text: format!("{}; {remedy}", self.text), is_of_account: true, ..self }
    }
}

/// A connection on which the server has accepted the sender and the recipients.
pub struct Session<'a> {
    account: &'a Account,
    /// Present on a drop only if it is ready for another mail.
    ready: Option<SmtpConnection>,
    in_use: Option<SmtpConnection>,
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        self.account.give_back(self.ready.take());
    }
}

impl Account {
    pub fn open(&self, recipients: &[Address], may_wait: &dyn Fn() -> bool) -> Result<Session<'_>, Refusal> {
        let idle = self.take_turn(may_wait).ok_or_else(|| Refusal::of_account("the step has ended".into(), false))?;
        let mut session = Session { account: self, ready: None, in_use: None };
        let is_ascii =
            recipients.iter().chain([&self.from.email]).all(|address| AsRef::<str>::as_ref(address).is_ascii());
        let options = if is_ascii { Vec::new() } else { vec![MailParameter::SmtpUtfEight] };
        let begin = |mut connection: SmtpConnection| {
            connection.command(Mail::new(Some(self.from.email.clone()), options.clone())).map(|_| connection)
        };
        // The server may have dropped an idle connection.
        let mut connection = match idle.and_then(|connection| begin(connection).ok()) {
            Some(connection) => connection,
            None => begin(self.connect()?).map_err(|error| {
                Refusal::of("the server refused the sender", &error).with_remedy("check `from` and `user`")
            })?,
        };
        for recipient in recipients {
            if let Err(error) = connection.command(Rcpt::new(recipient.clone(), Vec::new())) {
                session.ready = (error.status().is_some() && connection.command(Rset).is_ok()).then_some(connection);
                return Err(Refusal::of(&format!("the server refused {recipient}"), &error));
            }
        }
        session.in_use = Some(connection);
        Ok(session)
    }

    fn connect(&self) -> Result<SmtpConnection, Refusal> {
        let (hello, place) = (ClientId::default(), format!("{}:{}", self.host, self.port));
        let unreachable = |error: Error| {
            let refusal = Refusal::of(&format!("cannot connect to {place}"), &error);
            let is_distrusted = refusal.text.contains("certificate");
            refusal.with_remedy(match is_distrusted {
                true => "check `host`, and name a private authority with `ca`",
                false => "check `host`, `port` and `tls`",
            })
        };
        let implicit = if let Tls::Implicit(tls) = &self.tls { Some(tls) } else { None };
        let mut connection =
            SmtpConnection::connect((&*self.host, self.port), Some(self.timeout), &hello, implicit, None)
                .map_err(unreachable)?;
        if let Tls::Start(tls) = &self.tls {
            if !connection.can_starttls() {
                let error =
                    format!("{place} offers no STARTTLS; check `port`, or set `tls: none` for a relay that you trust");
                return Err(Refusal::of_account(error, false));
            }
            connection.starttls(tls, &hello).map_err(unreachable)?;
        }
        let Some((user, secret)) = &self.user else { return Ok(connection) };
        let (mechanisms, password): (&[Mechanism], _) = match secret {
            Secret::Password(password) => (&[Mechanism::Plain, Mechanism::Login], password.clone()),
            Secret::OAuth2(tokens) => (&[Mechanism::Xoauth2], tokens.current()?),
        };
        if let Err(error) = connection.auth(mechanisms, &Credentials::new(user.clone(), password.clone())) {
            let mut refusal = Refusal::of(&format!("cannot sign in as {user}"), &error);
            if !password.is_empty() {
                refusal.text = refusal.text.replace(&password, "***");
            }
            return Err(match secret {
                Secret::Password(_) => {
                    refusal.with_remedy("check `user` and `password`, which may have to be an app password")
                }
                Secret::OAuth2(tokens) => Refusal { may_pass: tokens.note_refusal() || refusal.may_pass, ..refusal }
                    .with_remedy("check `user` and `oauth2`"),
            });
        }
        if let Secret::OAuth2(tokens) = secret {
            tokens.note_acceptance();
        }
        Ok(connection)
    }
}

impl Session<'_> {
    /// Gives the server's reply code and text.
    pub fn deliver(mut self, message: &[u8]) -> Result<(u16, String), Refusal> {
        let mut connection = self.in_use.take().expect("an open session has a connection");
        connection.command(Data).map_err(|error| Refusal::of("the server refused the mail", &error))?;
        let reply = connection.message(message).map_err(|error| match error.status() {
            Some(_) => Refusal::of("the server refused the mail", &error),
            None => Refusal {
                is_uncertain: true,
                may_pass: false,
                is_of_account: false,
                ..Refusal::of("the mail got no answer", &error)
            },
        })?;
        self.ready = Some(connection);
        Ok((reply.code().into(), reply.message().collect::<Vec<_>>().join(" ")))
    }
}
