//! Drives the real binary as a user would. Tests that need NATS are ignored unless `tests/run` asks for them.

mod crashes;
mod definitions;
mod fuzzing;
mod harness;
mod loops;
mod nats;
mod runs;
mod simulation;
mod snapshots;
mod store_format;
