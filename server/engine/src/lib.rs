//! Chains, locks, matching, patterns and schedules. It has no I/O and no clock: each call takes
//! the time, and what must be stored comes out of `take_effects`.

mod backlog;
mod chains;
mod effects;
mod engine;
mod locks;
mod matching;
mod patterns;
mod ready;
mod runs;
mod schedules;

pub use effects::{Counters, Effects, PatternChange, WorkflowState};
pub use engine::Engine;
pub use matching::Arrival;
pub use patterns::{Gathered, PatternKey, PatternState};
pub use ready::{Labels, suits};
pub use runs::{Committed, Dispatch};

#[cfg(test)]
mod tests;
