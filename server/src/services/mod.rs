//! The background loops. Each runs until it is dropped, and a lost wake-up costs only time.

pub mod inbox;
pub mod neighbours;
pub mod offers;
pub mod outbox;
pub mod reload;
pub mod retention;
pub mod timers;
pub mod watch;

use std::time::Duration;

pub use timers::{Hearing, Listening};

/// How long a service waits after an error.
const PAUSE: Duration = Duration::from_millis(500);

/// Logs an error once for as long as it lasts.
#[derive(Default)]
struct Trouble(Option<String>);

impl Trouble {
    fn report(&mut self, space: &str, what: &str, result: Result<(), impl std::fmt::Display>) {
        let error = result.err().map(|error| error.to_string());
        match (&self.0, &error) {
            (None, Some(error)) => tracing::warn!(space, "{what} is held up, and will be tried again: {error}"),
            (Some(_), None) => tracing::info!(space, "{what} works again"),
            _ => {}
        }
        self.0 = error;
    }
}
