//! A bounded pool of connections, each as good as new when it is taken.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::AbortHandle;
use tokio_postgres::error::DbError;
use tokio_postgres::{AsyncMessage, Client};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{Address, Postgres};
use crate::connections::{Patience, RUNTIME, Settings, explain, wait};
use crate::halt::Result;

const MAX_IDLE: Duration = Duration::from_secs(30);
const MAX_NOTICE_BYTES: usize = 1 << 20;
/// `DISCARD ALL`, but for the client's own prepared statements.
const RESET: &str = "ROLLBACK; CLOSE ALL; SET SESSION AUTHORIZATION DEFAULT; RESET ALL; UNLISTEN *; SELECT \
                     pg_advisory_unlock_all(); DISCARD TEMP; DISCARD SEQUENCES";

/// So that the server gives up a query once eddy is killed, where it can.
const WATCH_CLIENT: &str = "SELECT set_config('client_connection_check_interval', '500', false) WHERE \
                            current_setting('server_version_num')::int >= 140000 AND version() ILIKE '%linux%'";

pub struct Pool {
    address: Address,
    pub(super) tls: MakeRustlsConnect,
    set_up: String,
    idle: Mutex<Vec<(Link, Instant)>>,
    permits: Arc<Semaphore>,
}

pub(super) struct Link {
    pub client: Client,
    /// What the server has said besides its replies, as lines.
    pub notices: Arc<Mutex<String>>,
    task: AbortHandle,
}

fn add_notice(notices: &mut String, notice: &DbError) {
    if notices.len() < MAX_NOTICE_BYTES {
        notices.push_str(&format!("{}: {}\n", notice.severity(), notice.message()));
        if notices.len() >= MAX_NOTICE_BYTES {
            notices.push_str("further notices of this step are left out\n");
        }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        // The task says goodbye by itself, unless a reply never comes.
        let task = self.task.clone();
        RUNTIME.spawn(async move {
            tokio::time::sleep(Duration::from_millis(100)).await;
            task.abort();
        });
    }
}

impl Pool {
    pub fn new(address: Address, settings: &Settings) -> std::result::Result<Self, String> {
        let set_up = format!("SET TIME ZONE '{}'; {WATCH_CLIENT}", settings.0.timezone.iana_name().unwrap_or("UTC"));
        let permits = Arc::new(Semaphore::new(address.max_connections));
        Ok(Self { tls: address.tls(settings)?, address, set_up, idle: Mutex::default(), permits })
    }

    pub fn take(self: &Arc<Self>, patience: Patience) -> Result<std::result::Result<Postgres, String>> {
        wait(patience, async {
            let permit = self.permits.clone().acquire_owned().await.map_err(|error| error.to_string())?;
            let late = |_| format!("PostgreSQL did not answer within {:?}; check `url`", self.address.timeout);
            let link = tokio::time::timeout(self.address.timeout, self.link()).await.map_err(late)?;
            let remedy = |error: &str| match error.contains("TLS") || error.contains("certificate") {
                true => "give the server's authority as `ca`, or on a trusted network add `?sslmode=disable`",
                false => "check `url`",
            };
            let link = link.map_err(|error| explain(&error)).map_err(|error| format!("{error}; {}", remedy(&error)))?;
            // These are an earlier step's, or come from the reset.
            link.notices.lock().clear();
            Ok(Postgres { held: Some((link, permit)), pool: self.clone(), is_spoilt: false.into() })
        })
    }

    async fn link(&self) -> std::result::Result<Link, tokio_postgres::Error> {
        while let Some((link, _)) = { self.idle.lock().pop() } {
            if link.client.batch_execute(&self.set_up).await.is_ok() {
                return Ok(link);
            }
        }
        let (client, mut connection) = self.address.config.connect(self.tls.clone()).await?;
        let notices = Arc::new(Mutex::new(String::new()));
        let heard = notices.clone();
        let task = RUNTIME.spawn(async move {
            while let Some(Ok(message)) = std::future::poll_fn(|waker| connection.poll_message(waker)).await {
                if let AsyncMessage::Notice(notice) = message {
                    add_notice(&mut heard.lock(), &notice);
                }
            }
        });
        let link = Link { client, notices, task: task.abort_handle() };
        link.client.batch_execute(&self.set_up).await?;
        Ok(link)
    }

    pub(super) fn give_back(self: Arc<Self>, link: Link, _permit: OwnedSemaphorePermit, may_be_used_again: bool) {
        let reset = async { tokio::time::timeout(Duration::from_secs(2), link.client.batch_execute(RESET)).await };
        if matches!(RUNTIME.block_on(reset), Ok(Ok(()))) && may_be_used_again {
            self.idle.lock().push((link, Instant::now()));
            let pool = Arc::downgrade(&self);
            RUNTIME.spawn(async move {
                tokio::time::sleep(MAX_IDLE).await;
                if let Some(pool) = pool.upgrade() {
                    pool.idle.lock().retain(|idle| idle.1.elapsed() < MAX_IDLE);
                }
            });
        }
    }
}
