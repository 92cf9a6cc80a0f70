//! Spaces with their background services, and the ways in.

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use axum::serve::ListenerExt;
use axum_server::tls_rustls::RustlsConfig;
use eddy_nats::Bus;
use eddy_snapshots::Ledger;
use jiff::Timestamp;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::api::{self, App, Sessions};
use crate::refusal::Result;
use crate::services::{self, Hearing, outbox};
use crate::{Refusal, Role, Space, tokens};

/// How long requests under way get to be answered, once runs have stopped.
const REQUEST_GRACE: Duration = Duration::from_secs(2);

const NATS_PATIENCE: Duration = Duration::from_secs(3);

pub struct Tls(RustlsConfig);

impl Tls {
    pub async fn load(certificate: &Path, key: &Path) -> Result<Self> {
        let unusable = |error| {
            Refusal::invalid(format!(
                "cannot use {} and {}: {error}; give a PEM certificate and its key",
                certificate.display(),
                key.display()
            ))
        };
        RustlsConfig::from_pem_file(certificate, key).await.map(Self).map_err(unusable)
    }
}

pub struct Server {
    spaces: Arc<[Arc<Space>]>,
    bus: Option<Bus>,
    is_served: bool,
    sessions: Arc<Sessions>,
    stopping: CancellationToken,
    listeners: TaskTracker,
}

impl Server {
    /// Starts what even a single command needs: timers, the outbox, and each state's socket.
    /// With `is_served`, it also resumes, and keeps schedules, watches, intake and retention.
    pub fn start(spaces: Vec<Arc<Space>>, bus: Option<Bus>, is_served: bool) -> Result<Self> {
        let server = Self {
            spaces: spaces.into(),
            bus,
            is_served,
            sessions: Arc::default(),
            stopping: CancellationToken::new(),
            listeners: TaskTracker::new(),
        };
        for space in server.spaces.iter() {
            let hearing = Hearing::default();
            if is_served {
                server.serve(space, &hearing)?;
            }
            server.spawn(services::timers::run(space.clone(), hearing));
            if let Some(bus) = &server.bus {
                server.spawn(outbox::run(space.clone(), bus.clone()));
            }
            let app = App { own: Some(space.clone()), ..server.app(None) };
            let serving = axum::serve(
                api::bind_socket(&space.state)?,
                api::router(app).into_make_service_with_connect_info::<api::Peer>(),
            );
            server
                .listeners
                .spawn(serving.with_graceful_shutdown(server.stopping.clone().cancelled_owned()).into_future());
        }
        Ok(server)
    }

    fn serve(&self, space: &Arc<Space>, hearing: &Hearing) -> Result<()> {
        let resumed = space.resume()?.len();
        if resumed > 0 {
            tracing::info!(space = space.name, chains = resumed, "resumed");
        }
        // Reading the ledgers once keeps the first list as quick as any other.
        for ledger in [Ledger::Events, Ledger::Runs] {
            space.store.slots(ledger, 0, false, |_, _| true)?;
        }
        space.update(|core, now| core.engine.keep_time(now));
        self.spawn(services::reload::run(space.clone()));
        self.spawn(services::watch::run(space.clone()));
        self.spawn(services::retention::run(space.clone()));
        self.spawn(services::neighbours::run(space.clone(), self.spaces.clone(), self.bus.clone(), hearing.clone()));
        if let Some(bus) = &self.bus {
            self.spawn(services::offers::run(space.clone(), bus.clone()));
            self.spawn(services::inbox::run(
                space.clone(),
                space.name.clone(),
                bus.clone(),
                hearing.listen(&space.name),
            ));
        }
        Ok(())
    }

    fn spawn(&self, service: impl Future<Output = ()> + Send + 'static) {
        tokio::spawn(self.stopping.clone().run_until_cancelled_owned(service));
    }

    fn app(&self, admin_token: Option<&str>) -> App {
        let (spaces, bus, stopping) = (self.spaces.clone(), self.bus.clone(), self.stopping.clone());
        App {
            spaces,
            own: None,
            admin: admin_token.map(tokens::hash),
            bus,
            is_served: self.is_served,
            sessions: self.sessions.clone(),
            has_tls: false,
            stopping,
        }
    }

    /// So that a client can publish as soon as the server says that it is ready. An outage only delays that.
    pub async fn await_streams(&self) {
        let Some(bus) = &self.bus else { return };
        let all = futures::future::join_all(self.spaces.iter().map(|space| bus.stream(&space.name)));
        _ = tokio::time::timeout(NATS_PATIENCE, all).await;
    }

    /// Makes an admin token if the server has no token at all, and gives it.
    pub async fn first_token(&self) -> Result<Option<String>> {
        if self.spaces.iter().any(|space| !space.tokens.read().is_empty()) {
            return Ok(None);
        }
        let token = self.spaces[0].create_token("admin", Role::Admin, false, "first start")?;
        self.spaces[0].synced().await;
        Ok(token.token)
    }

    /// The secret of a link that signs in once as an admin, for as long as there is no user.
    pub fn first_link(&self) -> Option<String> {
        (!self.app(None).has_users()).then(|| self.sessions.new_link())
    }

    /// Serves the API on `listener`. `admin_token` is one that is not stored.
    pub fn listen(
        &self,
        listener: std::net::TcpListener,
        tls: Option<Tls>,
        admin_token: Option<&str>,
    ) -> Result<SocketAddr> {
        listener.set_nonblocking(true)?;
        let (address, router, stopping) = (
            listener.local_addr()?,
            api::router(App { has_tls: tls.is_some(), ..self.app(admin_token) }),
            self.stopping.clone(),
        );
        let Some(Tls(config)) = tls else {
            let listener = tokio::net::TcpListener::from_std(listener)?.tap_io(|stream| _ = stream.set_nodelay(true));
            self.listeners.spawn(
                axum::serve(listener, router.into_make_service())
                    .with_graceful_shutdown(stopping.cancelled_owned())
                    .into_future(),
            );
            return Ok(address);
        };
        let handle = axum_server::Handle::new();
        let serving = axum_server::from_tcp_rustls(listener, config)?
            .map(|tls| tls.acceptor(axum_server::accept::NoDelayAcceptor::new()));
        self.listeners.spawn(serving.handle(handle.clone()).serve(router.into_make_service()));
        tokio::spawn(async move {
            stopping.cancelled().await;
            handle.graceful_shutdown(Some(REQUEST_GRACE));
        });
        Ok(address)
    }

    pub fn has_open_chains(&self) -> bool {
        self.spaces.iter().any(|space| space.core.lock().engine.open_chains().len() > 0)
    }

    pub async fn await_chains(&self) -> Result<()> {
        for space in self.spaces.iter() {
            while let Some(chain) = space.update(|core, _| core.engine.open_chains().next().map(|chain| chain.id)) {
                space.await_chain(eddy_events::IdRef::Whole(chain), Duration::MAX).await?;
            }
        }
        Ok(())
    }

    /// For a single command whose chains have ended: publishes their events, and drops old history.
    /// Gives how many events are left in the outbox.
    pub async fn tidy_up(&self) -> Result<usize> {
        let mut unpublished = 0;
        for space in self.spaces.iter() {
            if let Some(bus) = &self.bus {
                unpublished += outbox::drain(space, bus).await?;
            }
            let space = space.clone();
            api::blocking(move || space.purge(Timestamp::now())).await?;
        }
        Ok(unpublished)
    }

    /// Gives runs under way `grace` to end, and closes the stores. Nothing is lost either way.
    pub async fn stop(self, grace: Duration) {
        futures::future::join_all(self.spaces.iter().map(|space| space.stop_runs(grace))).await;
        self.stopping.cancel();
        self.listeners.close();
        _ = tokio::time::timeout(REQUEST_GRACE, self.listeners.wait()).await;
        for space in self.spaces.iter() {
            _ = std::fs::remove_file(space.state.join(api::SOCKET));
            // Drops the tables that only readers still held.
            space.update(|_, _| ());
            space.store.close();
        }
    }
}
