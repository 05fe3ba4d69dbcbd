//! What a run has shown, whether in one window or over a timeline. Results are worked out from it, and never change it.

use super::results::{JobResult, SampledIo, Segment};
use super::usage::{Snapshot, Touched};
use crate::units::Time;

#[derive(Clone)]
pub struct Measured {
    /// What the engine has simulated, and the warm-up within that.
    pub simulated: Time,
    pub warm_up: Time,
    pub stages: u64,
    /// The stages that it would take to simulate all that the figures describe.
    pub literal_stages: f64,
    pub horizon_s: Option<f64>,
    /// The resources' totals over `seconds`.
    pub totals: Snapshot,
    pub seconds: f64,
    /// Each class's busy seconds so far, at the end of each step.
    pub series: Vec<Vec<f64>>,
    pub step_s: f64,
    pub segments: Vec<Segment>,
    pub jobs: Vec<MeasuredJob>,
    pub notes: Vec<String>,
}

#[derive(Clone)]
pub struct MeasuredJob {
    /// Its counts, its rates on the real cluster, its latencies and its workload's own figures.
    pub figures: JobResult,
    /// The resources' totals over the seconds in which it worked, where those are not the run's.
    pub own_totals: Option<(Snapshot, f64)>,
    pub touched: Touched,
    /// The bytes that it moved over the run's `seconds`, and those of them that cores copied.
    pub moved: f64,
    pub copied: f64,
    /// Why its figures may be off. It completes "Job NAME".
    pub caveat: Option<&'static str>,
    /// Some of its I/Os, each with its GPU.
    pub sampled: Vec<(u32, SampledIo)>,
}
