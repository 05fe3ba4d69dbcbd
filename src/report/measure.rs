//! The figure by which runs are judged.

use super::words::{figure, time};
use crate::sim::results::{JobResult, Run};

pub struct Measure {
    pub name: &'static str,
    pub of_job: fn(&JobResult) -> Option<f64>,
    /// With its unit.
    pub show: fn(f64) -> String,
    pub lower_wins: bool,
    /// Values that differ by no more than this share tie, however tight their intervals: the model is no finer.
    pub tie: f64,
}

const THROUGHPUT: Measure = Measure {
    name: "throughput",
    of_job: |job| Some(job.gib_s),
    show: |gib_s| format!("{} GiB/s", figure(gib_s)),
    lower_wins: false,
    tie: 0.03,
};

/// A thousandth of a cluster's GPU time is worth money.
const fn share(name: &'static str, of_job: fn(&JobResult) -> Option<f64>) -> Measure {
    Measure { name, of_job, show: |share| format!("{:.1}%", share * 100.0), lower_wins: false, tie: 0.001 }
}

const fn seconds(name: &'static str, of_job: fn(&JobResult) -> Option<f64>) -> Measure {
    Measure { name, of_job, show: |seconds| time(seconds * 1e6), lower_wins: true, ..THROUGHPUT }
}

/// A workload's own figures, the most telling first. Its throughput says little: it moves only what it needs.
const OUTCOMES: &[Measure] = &[
    share("goodput", |job| job.outcome.goodput),
    seconds("checkpoint time", |job| job.outcome.checkpoint_s),
    share("GPU utilisation", |job| job.outcome.gpu_utilisation),
    seconds("restore time", |job| job.outcome.restore_s),
    seconds("time to load", |job| job.outcome.load_s),
    seconds("mean time to the first token", |job| job.outcome.ttft_us.as_ref().map(|times| times.mean / 1e6)),
    seconds("reload p99", |job| job.outcome.reload_p99_us.map(|micros| micros / 1e6)),
];

impl Measure {
    /// The workload's own figures that all of `runs` have.
    pub fn outcomes<'a>(runs: impl Iterator<Item = &'a Run> + Clone) -> impl Iterator<Item = &'static Self> {
        OUTCOMES.iter().filter(move |measure| runs.clone().all(|run| measure.job(run).is_some()))
    }

    pub fn judging(runs: &[Run]) -> &'static Self {
        Self::outcomes(runs.iter()).find(|measure| runs.iter().any(|run| measure.of(run) > 0.0)).unwrap_or(&THROUGHPUT)
    }

    pub fn is_throughput(&self) -> bool {
        self.name == THROUGHPUT.name
    }

    /// A value turned so that more is better.
    pub fn merit(&self, value: f64) -> f64 {
        if self.lower_wins { -value } else { value }
    }

    /// The job that decides it: the one that moves the most data, or the one with the worst figure.
    pub fn job<'a>(&self, run: &'a Run) -> Option<&'a JobResult> {
        let weight = |value: f64| if self.is_throughput() { value } else { -self.merit(value) };
        let jobs = run.jobs.values().filter_map(|job| Some((job, weight((self.of_job)(job)?))));
        jobs.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(job, _)| job)
    }

    pub fn of(&self, run: &Run) -> f64 {
        if self.is_throughput() { run.gib_s() } else { self.job(run).and_then(self.of_job).unwrap_or(0.0) }
    }

    /// Half the confidence interval, where there is one.
    pub fn margin(&self, run: &Run) -> f64 {
        let intervals = run.jobs.values().filter_map(|job| job.intervals.gib_s).filter(|_| self.is_throughput());
        intervals.map(|(low, high)| (high - low) / 2.0).sum()
    }

    /// "52.1 GiB/s", or "a goodput of 93.0%".
    pub fn phrase(&self, value: f64) -> String {
        if self.is_throughput() { (self.show)(value) } else { format!("a {} of {}", self.name, (self.show)(value)) }
    }
}
