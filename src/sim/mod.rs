//! Runs a checked scenario and gathers its results.

mod assumptions;
mod background;
mod breakdown;
mod capacity;
mod caveats;
mod demand;
pub mod doubt;
mod estimate;
mod faults;
mod gather;
mod horizon;
mod latency;
mod mixture;
mod model;
mod pace;
mod ranges;
mod recorder;
mod reduction;
pub mod results;
#[cfg(test)]
mod route_twin;
mod runner;
mod statistics;
mod stopping;
mod transfers;
pub mod trust;
mod usage;

pub use estimate::{JobEstimate, Limits, estimate, estimate_by_bounds, limits};
pub use horizon::run;
pub use reduction::sample_of;
#[cfg(any(test, fuzzing))]
pub use runner::DEADLOCK;
pub use usage::SATURATED;

/// What a caller wants of a run besides its figures.
#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// Told now and then what share of the run is done.
    pub progress: Option<&'a dyn Fn(f64)>,
    /// Told at the start if the run will take very long.
    pub warn: Option<&'a dyn Fn(&str)>,
    /// Keep a sample of I/Os, stage by stage.
    pub timeline: bool,
    /// Leave out what only a reader needs: the transfers, the assumptions and utilisation over time.
    pub brief: bool,
}
