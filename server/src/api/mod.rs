//! The HTTP API. The command line uses it too, through a socket in the state folder.

mod access;
mod admin;
mod chains;
mod console;
mod drafts;
mod events;
mod extract;
mod files;
mod hooks;
mod memory;
mod monitoring;
mod routes;
mod runs;
mod sessions;
mod socket;
mod stream;
mod work;
mod workflows;

use std::sync::Arc;

use axum::Router;
use axum::http::StatusCode;
use axum::routing::get;
use eddy_nats::Bus;
pub(crate) use sessions::Sessions;
pub use socket::{OWN_SPACE, socket_path};
pub(crate) use socket::{Peer, SOCKET, bind_socket};
use tokio_util::sync::CancellationToken;

use crate::refusal::Result;
use crate::{Refusal, Space, tokens};
use routes::Routes;

pub(crate) struct App {
    pub spaces: Arc<[Arc<Space>]>,
    /// On a state's socket, the one space that it reaches. Who can open it owns the state anyway.
    pub own: Option<Arc<Space>>,
    pub admin: Option<tokens::Hash>,
    pub bus: Option<Bus>,
    pub is_served: bool,
    pub sessions: Arc<Sessions>,
    pub has_tls: bool,
    pub stopping: CancellationToken,
}

impl App {
    /// A user of any space's state may use them all.
    fn user(&self, name: &str) -> Option<crate::users::User> {
        self.spaces.iter().find_map(|space| space.users.read().get(name).cloned())
    }

    pub fn has_users(&self) -> bool {
        self.spaces.iter().any(|space| !space.users.read().is_empty())
    }
}

pub(crate) fn router(app: App) -> Router {
    let mut routes = Routes::default();
    for add in [
        workflows::routes,
        runs::routes,
        chains::routes,
        events::routes,
        memory::routes,
        admin::routes,
        work::routes,
        sessions::routes,
        drafts::routes,
        files::routes,
        stream::routes,
        hooks::routes,
        monitoring::routes,
    ] {
        add(&mut routes);
    }
    let (router, describe) = routes.finish();
    let describe = Arc::new(describe);
    router
        .route("/api/openapi.json", get(async move || axum::Json(describe())))
        .fallback(console::serve)
        .method_not_allowed_fallback(async || {
            Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "this path does not take that method; see /api/openapi.json")
        })
        .with_state(Arc::new(app))
}

/// For work that reads much of the store, or a table.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    let failed = |_| Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, "eddy itself failed; please report this");
    tokio::task::spawn_blocking(work).await.map_err(failed)?
}
