//! Runs generators, the router and the engine together, in whatever state it is told to.

mod background;
mod core;
mod events;
mod faults;
mod job;
mod ledger;
mod states;
mod tag;

#[cfg(any(test, fuzzing))]
pub use core::DEADLOCK;
pub use core::Runner;

pub use job::{ActivePeriod, RunningJob};
pub use ledger::{Ledger, Stretch, Tally};
