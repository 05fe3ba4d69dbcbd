//! The ranks of a training job that a reduced run leaves out. A step waits for the slowest of all ranks, so the slowest
//! of a few comes too early.
//!
//! All nodes meet the same barriers and the same load. So the times at which the simulated nodes have a batch are a
//! sample of those of all nodes, and their spread says how much later the last of many has it.

use std::collections::VecDeque;

use statrs::distribution::{ContinuousCDF, Normal};
use statrs::statistics::{Data, Median, Statistics};

use crate::units::Time;
use crate::workload::generator::RunInfo;

/// With fewer nodes than this in the sample, its ranks are compared instead.
const FEWEST_NODES: u32 = 4;
/// The spread is the median of so many steps. One step's is noisy, and a mean would remember a burst.
const RECENT: usize = 5;

pub struct Stragglers {
    /// The ranks that are ready together: those of a node, or one.
    unit: usize,
    /// How many standard deviations the last of all units lies behind the mean.
    reach: f64,
    spreads: VecDeque<f64>,
}

/// The mean of the largest of `count` standard normal draws, by Blom's formula.
fn largest_of(count: f64) -> f64 {
    Normal::standard().inverse_cdf((count - 0.375) / (count + 0.25))
}

impl Stragglers {
    /// None where every rank is simulated.
    pub fn new(run: &RunInfo) -> Option<Self> {
        let per_node = run.whole_gpus / run.nodes;
        let unit = if run.gpus >= FEWEST_NODES * per_node { per_node } else { 1 };
        let (size, units) = (f64::from(unit), f64::from(run.gpus / unit));
        // A unit's time is that of its slowest rank, so it scatters less than a rank's, but has a longer tail.
        let deviation = 1.0 / (1.0 + 0.8 * size.ln()).sqrt();
        // The median of a sample's standard deviation falls short of the true one by this factor.
        let shortfall = (1.0 - 2.0 / (9.0 * (units - 1.0))).powf(1.5);
        (run.gpus < run.whole_gpus && units > 1.0).then(|| Self {
            unit: unit as usize,
            reach: (largest_of(run.whole_gpus.into()) - largest_of(size)) / deviation / shortfall,
            spreads: VecDeque::new(),
        })
    }

    /// When the last of all ranks has a batch that the simulated ones had at these times.
    pub fn last_ready(&mut self, ready: &[Time]) -> Time {
        let first = ready.iter().copied().min().unwrap_or_default();
        let slowest = |ranks: &[Time]| (ranks.iter().copied().max().unwrap_or_default() - first).as_secs();
        let units: Vec<f64> = ready.chunks_exact(self.unit).map(slowest).collect();
        self.spreads.truncate(RECENT - 1);
        self.spreads.push_front(units.iter().std_dev());
        let spread = Data::new(Vec::from(self.spreads.clone())).median();
        first + Time::from_secs(units.iter().mean() + self.reach * spread)
    }
}
