//! A worker in a process of its own. It runs the same executor, with a `Host` that calls the server.

mod agent;
mod host;
mod link;
mod offers;

use eddy_spec::remote::{Answer, Call};

pub use agent::Agent;
pub use host::RemoteHost;
pub use link::Link;
pub use offers::take_offers;

pub trait Transport: Send + Sync {
    /// After an error, the call may or may not have been carried out.
    fn call(&self, space: &str, call: &Call) -> Result<Answer, String>;
}
