//! The coordinator, history, sources and HTTP API. It is the only holder of the store.

mod api;
mod coordinator;
mod editing;
mod history;
mod refusal;
mod rehearsals;
mod server;
mod services;
mod stage;
mod tokens;
mod users;
pub mod views;

pub use api::{OWN_SPACE, socket_path};
pub use coordinator::{Space, SpaceOptions};
pub use refusal::Refusal;
pub use server::{Server, Tls};
pub use stage::Stage;
pub use tokens::Role;
