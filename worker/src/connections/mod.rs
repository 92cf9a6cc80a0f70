//! Accounts that runs share: their pools and clients, and the runtime that those need.

pub mod bigquery;
pub mod database;
pub mod http;
pub mod oauth2;
mod postgres;
mod sqlite;
mod trial;

use std::any::Any;
use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use eddy_spec::Project;
use eddy_spec::config::Setting;
use parking_lot::Mutex;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use tokio::runtime::Runtime;

use crate::halt::Result;
pub use trial::test_connection;

const NAP: Duration = Duration::from_millis(50);
/// After this long an account that is not in use is made anew, and so takes up a secret that has changed.
const LIFETIME: Duration = Duration::from_secs(60);

/// Steps run on plain threads, which wait here for network clients.
pub static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    builder.worker_threads(2).thread_name("connections").enable_all().build().expect("threads can be started")
});

/// Fails once the wait should end, as on a timeout or a cancel.
pub type Patience<'a> = &'a (dyn Fn() -> Result<()> + Sync);

pub fn wait<T>(patience: Patience, work: impl Future<Output = T>) -> Result<T> {
    RUNTIME.block_on(async {
        let mut work = std::pin::pin!(work);
        loop {
            match tokio::time::timeout(NAP, &mut work).await {
                Ok(result) => return Ok(result),
                Err(_) => patience()?,
            }
        }
    })
}

pub fn pause(patience: Patience, length: Duration) -> Result<()> {
    wait(patience, async { tokio::time::sleep(length).await })
}

/// An error with all its causes.
pub fn explain(error: &dyn std::error::Error) -> String {
    let causes = std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string);
    causes.fold(String::new(), |all, cause| {
        if all.contains(&cause) {
            all
        } else if all.is_empty() {
            cause
        } else {
            format!("{all}: {cause}")
        }
    })
}

type Account = Arc<dyn Any + Send + Sync>;

/// By project folder and name, each with the digest of the definitions that it was made from.
#[derive(Default)]
pub struct Connections(Mutex<HashMap<String, (String, Instant, Account)>>);

impl Connections {
    fn shared<T: Any + Send + Sync>(
        &self,
        project: &Project,
        name: &str,
        make: impl FnOnce(&Settings) -> std::result::Result<T, String>,
    ) -> Result<Arc<T>> {
        let (mut accounts, key) = (self.0.lock(), format!("{}/{name}", project.dir.display()));
        let is_fresh = |known: &&(String, Instant, Account)| {
            known.0 == project.digest && (known.1.elapsed() < LIFETIME || Arc::strong_count(&known.2) > 1)
        };
        if let Some(account) = accounts.get(&key).filter(is_fresh).and_then(|known| known.2.clone().downcast().ok()) {
            return Ok(account);
        }
        let _runtime = RUNTIME.enter();
        let account = Arc::new(make(&Settings(project)).map_err(|error| format!("connection `{name}`: {error}"))?);
        accounts.insert(key, (project.digest.clone(), Instant::now(), account.clone()));
        Ok(account)
    }

    /// After a refusal, so that the next step reads its settings afresh.
    fn forget(&self, project: &Project, name: &str) {
        self.0.lock().remove(&format!("{}/{name}", project.dir.display()));
    }
}

/// Reads an account's settings as text.
pub struct Settings<'a>(pub &'a Project);

impl Settings<'_> {
    pub fn required(&self, key: &str, setting: &Setting) -> std::result::Result<String, String> {
        setting.resolve(&self.0.dir).map(|value| value.to_string()).map_err(|error| format!("`{key}`: {error}"))
    }

    /// Empty text counts as none, so that a variable can turn a setting off.
    pub fn optional(&self, key: &str, setting: &Option<Setting>) -> std::result::Result<Option<String>, String> {
        let text = setting.as_ref().map(|setting| self.required(key, setting)).transpose()?;
        Ok(text.filter(|text| !text.is_empty()))
    }
}

pub fn authorities(file: Option<&Path>) -> std::result::Result<Vec<CertificateDer<'static>>, String> {
    let Some(file) = file else { return Ok(Vec::new()) };
    match CertificateDer::pem_file_iter(file).and_then(Iterator::collect) {
        Ok(found) if Vec::is_empty(&found) => Err(format!("{} holds no certificate; name a PEM file", file.display())),
        read => read.map_err(|error| format!("cannot use {}: {error}; name a PEM file", file.display())),
    }
}

pub fn is_loopback(host: &str) -> bool {
    host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback())
}

/// Whether a secret that is sent there is encrypted, or stays on this machine.
fn is_private(url: &url::Url) -> bool {
    url.scheme() == "https" || url.host_str().is_some_and(is_loopback)
}
