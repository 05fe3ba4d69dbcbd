//! The clock, the event queue, shared links and token pools, and the routes that run on them.
//!
//! The engine has never heard of a GPU.

mod agenda;
mod estimate;
mod jitter;
mod lanes;
mod link;
mod pool;
mod prefetch;
mod route;
mod run;
mod share;
mod stages;
mod task;
#[cfg(test)]
mod tests;
mod timers;
mod transfer;

pub use estimate::{ClassEstimate, CustomerClass, Demand, demands, estimate, unloaded_latency};
pub use route::{Hop, Label, LinkId, Pieces, Placing, PoolId, Route, Stage, Step};
pub use run::Engine;

use crate::units::{Rate, Time};

/// The end of a list of indices.
const NONE: u32 = u32::MAX;

/// Everything that routes compete for, indexed by [`LinkId`] and [`PoolId`].
#[derive(Clone, Debug, Default)]
pub struct Resources {
    /// Each link's capacity.
    pub links: Vec<Rate>,
    /// Each pool's tokens.
    pub pools: Vec<u32>,
}

/// What the caller of the engine hears about.
#[derive(Debug, PartialEq, Eq)]
pub enum Event {
    /// A route has run to its end.
    Finished {
        tag: u64,
    },
    Timer {
        tag: u64,
    },
}

/// The time that a traced route spent in one stage.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub label: Label,
    pub start: Time,
    pub end: Time,
    /// The part that the stage would have taken with nothing else running. The rest is queueing.
    pub service: Time,
}
