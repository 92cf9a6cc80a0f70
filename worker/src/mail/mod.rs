//! SMTP accounts: their connections, limits and sign-in.

mod account;
pub mod letter;

mod session;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use eddy_spec::Project;
use parking_lot::{Condvar, Mutex};

pub use account::Account;
pub use session::Refusal;

/// Shared by all runs, so that an account's limits hold across them.
#[derive(Default)]
pub struct Mailer {
    /// By project folder and name, each with the digest of the definitions that it was made from.
    accounts: Mutex<HashMap<String, (String, Arc<Account>)>>,
    claimed: Mutex<HashSet<String>>,
    released: Condvar,
}

/// While it lives, nobody else sends the same mail.
pub struct Claim<'a>(&'a Mailer, String);

impl Mailer {
    pub fn account(&self, project: &Project, name: &str) -> Result<Arc<Account>, String> {
        let (mut accounts, key) = (self.accounts.lock(), format!("{}/{name}", project.dir.display()));
        if let Some((_, account)) =
            accounts.get(&key).filter(|known| known.0 == project.digest && !known.1.is_suspect.load(Ordering::Relaxed))
        {
            return Ok(account.clone());
        }
        let account = Arc::new(Account::new(project, name)?);
        accounts.insert(key, (project.digest.clone(), account.clone()));
        Ok(account)
    }

    pub fn claim(&self, mail: String) -> Claim<'_> {
        let mut claimed = self.claimed.lock();
        self.released.wait_while(&mut claimed, |claimed| claimed.contains(&mail));
        claimed.insert(mail.clone());
        Claim(self, mail)
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.0.claimed.lock().remove(&self.1);
        self.0.released.notify_all();
    }
}

/// Sends a mail to the account's own address, and gives the address.
pub fn send_test(project: &Project, name: &str) -> Result<String, String> {
    let account = Account::new(project, name)?;
    let letter = letter::Letter {
        to: vec![account.from.clone()],
        subject: format!("Test of the connection {name}"),
        text: Some(format!("Eddy can send mail through the connection {name} of the project {}.", project.name)),
        ..Default::default()
    };
    let message = letter.message(&account, None, &uuid::Uuid::new_v4().simple().to_string())?;
    let recipients = account.envelope(vec![account.from.email.clone()]);
    let sent = account.open(&recipients, &|| true).and_then(|session| session.deliver(&message));
    sent.map(|_| recipients[0].to_string())
        .map_err(|refusal| project.mask(&format!("connection `{name}`: {}", refusal.text)))
}
