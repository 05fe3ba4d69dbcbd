//! Cuts the simulated time into stretches, and keeps what happened in each. A stretch adds to any other.

use super::job::Behind;
use crate::sim::breakdown::StageTimes;
use crate::sim::demand::Demand;
use crate::sim::latency::Distribution;
use crate::sim::recorder::{InFlightIo, overlap};
use crate::sim::usage::Snapshot;
use crate::units::{Op, Time};
use crate::workload::Work;

/// What one job did.
#[derive(Clone, Default)]
pub struct Tally {
    /// By `Op`.
    pub bytes: [f64; 2],
    pub latencies: [Distribution; 2],
    pub ios: f64,
    pub tier_bytes: [f64; 8],
    pub copied: f64,
    pub stage_times: StageTimes,
    pub work: Work,
    pub computed_s: f64,
    /// The requests that arrived by the clock, and by how many their backlog grew.
    pub arrivals: f64,
    pub queued: f64,
}

impl Tally {
    pub fn moved(&self) -> f64 {
        self.bytes[0] + self.bytes[1]
    }

    /// Adds `other`, as if it had happened `weight` times.
    pub fn add(&mut self, other: &Self, weight: f64) {
        let sums = [&mut self.ios, &mut self.copied, &mut self.computed_s, &mut self.arrivals, &mut self.queued];
        let terms = [other.ios, other.copied, other.computed_s, other.arrivals, other.queued];
        let sums = sums.into_iter().chain(&mut self.bytes).chain(&mut self.tier_bytes);
        sums.zip(terms.iter().chain(&other.bytes).chain(&other.tier_bytes)).for_each(|(sum, it)| *sum += it * weight);
        self.latencies.iter_mut().zip(&other.latencies).for_each(|(sum, it)| sum.add(it, weight));
        self.stage_times.add(&other.stage_times, weight);
        self.work.add(&other.work, weight);
    }
}

/// A job's running totals at one moment.
#[derive(Clone, Copy, Default)]
pub struct Mark {
    pub computed_s: f64,
    pub arrivals: u64,
    pub backlog: u64,
    pub behind: Behind,
}

#[derive(Default)]
pub struct Stretch {
    pub from: Time,
    pub length: Time,
    pub stages: u64,
    pub totals: Snapshot,
    /// All that follows is by job.
    pub jobs: Vec<Tally>,
    pub demands: Vec<[Demand; 2]>,
    pub lost_ios: Vec<bool>,
    /// The page cache, a tier or a drive's write buffer took in more than it passed on.
    pub is_filling: bool,
}

/// The last stretch is still open.
pub struct Ledger {
    pub stretches: Vec<Stretch>,
    /// At the start of the open one: the resources' totals, the stages so far, the drives' buffered bytes, and each job.
    pub(super) opened_at: (Snapshot, u64, f64, Vec<Mark>),
}

impl Ledger {
    pub fn new(jobs: usize) -> Self {
        let mut ledger =
            Self { stretches: Vec::new(), opened_at: (Snapshot::default(), 0, 0.0, vec![Mark::default(); jobs]) };
        ledger.open(Time::ZERO);
        ledger
    }

    pub(super) fn open(&mut self, from: Time) {
        let jobs = vec![Tally::default(); self.opened_at.3.len()];
        self.stretches.push(Stretch { from, length: Time::NEVER, jobs, ..Stretch::default() });
    }

    /// Spreads an I/O that has ended over the stretches in which it was under way.
    #[inline]
    pub(super) fn record(&mut self, io: &InFlightIo, now: Time) {
        for stretch in self.stretches.iter_mut().rev() {
            let share = overlap(io.started, now, stretch.from, stretch.from + stretch.length);
            let (tally, bytes) = (&mut stretch.jobs[io.job as usize], io.request.size.as_f64() * share);
            tally.bytes[io.request.op as usize] += bytes;
            tally.ios += if io.partial { 0.0 } else { share };
            tally.copied += io.routed.copied.as_f64() * share;
            if io.request.op == Op::Read {
                tally.tier_bytes[usize::from(io.routed.level)] += bytes;
            }
            if stretch.from <= io.started {
                break;
            }
        }
    }
}
