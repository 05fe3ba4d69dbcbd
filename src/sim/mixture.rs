//! A job's figures over a horizon, from those of the phases that make it up.

use super::latency::Latencies;
use super::recorder::InFlightIo;
use super::results::{JobResult, Latency};
use crate::units::{Rate, Time};
use crate::workload::Phase;

/// A job's bytes, I/Os and latencies in each phase.
#[derive(Default)]
pub struct ByPhase(Vec<(f64, f64, Latencies)>);

impl ByPhase {
    pub fn record(&mut self, phase: Phase, io: &InFlightIo, now: Time) {
        if self.0.len() <= phase.index() {
            self.0.resize_with(phase.index() + 1, || (0.0, 0.0, Latencies::new()));
        }
        let (bytes, ios, latencies) = &mut self.0[phase.index()];
        (*bytes, *ios) = (*bytes + io.request.size.as_f64(), *ios + 1.0);
        latencies.record(io.request.op, now - io.arrived);
    }

    /// `weights` says how often each phase occurs in a second.
    pub fn weigh(&self, weights: &[f64], job: &mut JobResult) {
        let part = |((bytes, iops, latencies), &weight): (&(f64, f64, Latencies), &f64)| {
            let (latency_us, _, latency_quantiles) = latencies.summary();
            let (gib_s, iops) = (Rate(*bytes).gib_s(), *iops);
            (weight, JobResult { gib_s, iops, latency_us, latency_quantiles, ..JobResult::default() })
        };
        let parts: Vec<_> = self.0.iter().zip(weights).map(part).collect();
        job.mix(&parts.iter().map(|(weight, part)| (*weight, part)).collect::<Vec<_>>());
    }
}

/// The share of I/Os that take at most `micros`, by a list of quantiles.
fn share_within(quantiles: &[(f64, f64)], micros: f64) -> f64 {
    match quantiles.partition_point(|(_, latency)| *latency <= micros) {
        0 => 0.0,
        next if next == quantiles.len() => 1.0,
        next => {
            let [(low_share, low), (high_share, high)] = [quantiles[next - 1], quantiles[next]];
            low_share + (high_share - low_share) * (micros - low) / (high - low)
        }
    }
}

impl JobResult {
    /// Takes its rates and latencies from `parts`, each with its weight.
    pub(super) fn mix(&mut self, parts: &[(f64, &Self)]) {
        const HALVINGS: usize = 48;
        let sum = |of: &dyn Fn(&Self) -> f64| parts.iter().map(|(weight, part)| weight * of(part)).sum::<f64>();
        (self.gib_s, self.iops) = (sum(&|part| part.gib_s), sum(&|part| part.iops));
        (self.intervals, self.read_latency_us, self.write_latency_us) = Default::default();
        let (ios, counted) = (self.iops.max(f64::MIN_POSITIVE), parts.iter().filter(|(weight, _)| *weight > 0.0));
        let max = counted.map(|(_, part)| part.latency_us.max).fold(0.0, f64::max);
        let at = |share: f64| {
            let halve = |(low, high): (f64, f64), _| {
                let middle = low.midpoint(high);
                let within = sum(&|part| part.iops * share_within(&part.latency_quantiles, middle)) / ios;
                if within >= share.max(1e-12) { (low, middle) } else { (middle, high) }
            };
            (0..HALVINGS).fold((0.0, max), halve).1
        };
        let mean = sum(&|part| part.iops * part.latency_us.mean) / ios;
        let stretch = mean / self.latency_us.mean.max(f64::MIN_POSITIVE);
        for stage in &mut self.breakdown {
            (stage.service_us, stage.queueing_us) = (stage.service_us * stretch, stage.queueing_us * stretch);
        }
        self.latency_us = Latency { mean, p50: at(0.5), p90: at(0.9), p99: at(0.99), p999: at(0.999), max };
        self.latency_quantiles.iter_mut().for_each(|(share, latency)| *latency = at(*share));
    }

    /// Multiplies its rates.
    pub(super) fn scale(&mut self, factor: f64) {
        let ends = [&mut self.intervals.gib_s, &mut self.intervals.iops].into_iter().flatten();
        let rates = [&mut self.gib_s, &mut self.iops].into_iter().chain(ends.flat_map(|(low, high)| [low, high]));
        rates.for_each(|rate| *rate *= factor);
    }
}
