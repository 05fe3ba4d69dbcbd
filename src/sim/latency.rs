//! A job's latencies, in consecutive batches so that every figure has an interval.

use std::collections::BTreeMap;

use hdrhistogram::Histogram;

use super::results::{Intervals, Latency};
use super::statistics::interval;
use crate::units::{Op, Time};

/// When this many batches are full, neighbours merge, so that memory stays constant.
const MOST_BATCHES: usize = 16;
const FIRST_BATCH: u64 = 32;
/// The width of a bucket of the histogram, as a share of its value.
const RESOLUTION: f64 = 1.0 / 128.0;
/// The shares of I/Os at which the distribution is reported.
const QUANTILES: [f64; 19] =
    [0.0, 0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99, 0.995, 0.999, 0.9999, 1.0];

#[derive(Clone)]
struct Batch {
    /// In nanoseconds, to within 0.4%.
    counts: Histogram<u64>,
    total_us: f64,
}

impl Batch {
    fn new() -> Self {
        Self { counts: Histogram::new(2).expect("two digits are a valid precision"), total_us: 0.0 }
    }

    fn merged(batches: &[Self]) -> Self {
        batches.iter().fold(Self::new(), |mut sum, batch| {
            sum.counts += &batch.counts;
            sum.total_us += batch.total_us;
            sum
        })
    }

    fn mean(&self) -> f64 {
        self.total_us / self.counts.len().max(1) as f64
    }

    fn quantile(&self, share: f64) -> f64 {
        self.counts.median_equivalent(self.counts.value_at_quantile(share)) as f64 / 1e3
    }
}

pub struct Latencies {
    full: Vec<Batch>,
    filling: Batch,
    batch_size: u64,
    /// The writes among them, and the longest read and write.
    writes: Batch,
    longest: [Time; 2],
    least: Time,
}

impl Latencies {
    pub fn new() -> Self {
        Self {
            full: Vec::new(),
            filling: Batch::new(),
            batch_size: FIRST_BATCH,
            writes: Batch::new(),
            longest: [Time::ZERO; 2],
            least: Time::NEVER,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.least == Time::NEVER
    }

    #[inline]
    pub fn record(&mut self, op: Op, latency: Time) {
        if op == Op::Write {
            self.writes.counts += latency.0 / 1_000;
            self.writes.total_us += latency.as_micros();
        }
        self.longest[op as usize] = self.longest[op as usize].max(latency);
        self.filling.counts += latency.0 / 1_000;
        self.filling.total_us += latency.as_micros();
        self.least = self.least.min(latency);
        if self.filling.counts.len() == self.batch_size {
            self.full.push(std::mem::replace(&mut self.filling, Batch::new()));
            if self.full.len() == MOST_BATCHES {
                self.full = self.full.chunks(2).map(Batch::merged).collect();
                self.batch_size *= 2;
            }
        }
    }

    fn all(&self) -> Batch {
        Batch::merged(&[Batch::merged(&self.full), self.filling.clone()])
    }

    fn figures(&self, of: &Batch, most: Time) -> Latency {
        let at = |share| of.quantile(share).clamp(self.least.as_micros(), most.as_micros());
        Latency { mean: of.mean(), p50: at(0.5), p90: at(0.9), p99: at(0.99), p999: at(0.999), max: most.as_micros() }
    }

    /// By `Op`.
    fn of_ops(&self) -> [Batch; 2] {
        let mut reads = self.all();
        reads.counts -= &self.writes.counts;
        reads.total_us -= self.writes.total_us;
        [reads, self.writes.clone()]
    }

    /// The figures of its reads and of its writes, where it has any.
    pub fn by_op(&self) -> [Option<Latency>; 2] {
        let batches = self.of_ops();
        [0, 1].map(|op| (!batches[op].counts.is_empty()).then(|| self.figures(&batches[op], self.longest[op])))
    }

    /// By `Op`.
    pub fn distributions(&self) -> [Distribution; 2] {
        let batches = self.of_ops();
        [0, 1].map(|op| {
            let Batch { counts, total_us } = &batches[op];
            let buckets = counts.iter_recorded();
            let buckets =
                buckets.map(|it| (counts.median_equivalent(it.value_iterated_to()), it.count_at_value() as f64));
            Distribution { buckets: buckets.collect(), total_us: *total_us, longest: self.longest[op] }
        })
    }

    /// The figures, the intervals of latency, and the distribution.
    pub fn summary(&self) -> (Latency, Intervals, Vec<(f64, f64)>) {
        if self.is_empty() {
            return Default::default();
        }
        let (all, most) = (self.all(), self.longest[0].max(self.longest[1]));
        let at = |share| all.quantile(share).clamp(self.least.as_micros(), most.as_micros());
        let latency = self.figures(&all, most);
        let spread =
            |centre, of: &dyn Fn(&Batch) -> f64| interval(centre, &self.full.iter().map(of).collect::<Vec<_>>());
        // A batch's own percentile is biased. The share of it that lies within the whole run's is not.
        let around = |share| {
            let edge = all.counts.value_at_quantile(share);
            let (low, high) = spread(share, &|batch| batch.counts.quantile_below(edge))?;
            Some((at(low) * (1.0 - RESOLUTION), at(high.min(1.0)) * (1.0 + RESOLUTION)))
        };
        let intervals = Intervals {
            mean_us: spread(latency.mean, &Batch::mean),
            p50_us: around(0.5),
            // A batch of fewer than a hundred has no 99th percentile.
            p99_us: around(0.99).filter(|_| self.batch_size >= 100),
            ..Intervals::default()
        };
        (latency, intervals, QUANTILES.iter().map(|&share| (share, at(share))).collect())
    }
}

/// Latencies that can be weighed against each other.
#[derive(Clone, Default)]
pub struct Distribution {
    /// The I/Os at each number of nanoseconds.
    buckets: BTreeMap<u64, f64>,
    total_us: f64,
    longest: Time,
}

impl Distribution {
    pub fn add(&mut self, other: &Self, weight: f64) {
        other.buckets.iter().for_each(|(&nanos, ios)| *self.buckets.entry(nanos).or_default() += ios * weight);
        (self.total_us, self.longest) = (self.total_us + other.total_us * weight, self.longest.max(other.longest));
    }

    fn ios(&self) -> f64 {
        self.buckets.values().sum()
    }

    fn at(&self, share: f64) -> f64 {
        let (wanted, mut ios) = (self.ios() * share, 0.0);
        let reached = self.buckets.iter().find(|(_, count)| {
            ios += **count;
            ios >= wanted
        });
        reached.map_or(f64::INFINITY, |(&nanos, _)| nanos as f64 / 1e3).min(self.longest.as_micros())
    }

    pub fn figures(&self) -> Option<Latency> {
        let [p50, p90, p99, p999] = [0.5, 0.9, 0.99, 0.999].map(|share| self.at(share));
        let (ios, max) = (self.ios(), self.longest.as_micros());
        (ios > 0.0).then(|| Latency { mean: self.total_us / ios, p50, p90, p99, p999, max })
    }

    pub fn quantiles(&self) -> Vec<(f64, f64)> {
        QUANTILES.iter().filter(|_| !self.buckets.is_empty()).map(|&share| (share, self.at(share))).collect()
    }
}
