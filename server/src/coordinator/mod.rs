//! One space: it decides in memory under one lock, and the store trails it.

mod attempt;
mod control;
mod core;
mod definitions;
mod intake;
mod leases;
mod memory;
mod pool;
mod space;

pub(crate) use attempt::journal;
pub(crate) use core::EventStatus;
pub(crate) use definitions::StoredDefinitions;
pub(crate) use intake::{Receipt, Request};
pub use space::{Space, SpaceOptions};
