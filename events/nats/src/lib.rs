//! The JetStream side: publishing a space's events, and taking in what others publish.
//!
//! NATS is transport only. It acknowledges before it syncs and can lose its data, so nothing here
//! is a record, and everything here may be repeated.

mod bus;
mod inbox;
mod local;
mod work;

pub use bus::{Bus, Error, Outgoing, Sent, Settings};
pub use inbox::{Delivery, Inbox};
pub use local::LocalServer;
pub use work::Offers;
