//! The figure by which runs are judged.

use super::words::{figure, time};
use crate::sim::doubt::nine_in_ten;
use crate::sim::results::{JobResult, Run};

pub struct Measure {
    pub name: &'static str,
    /// Its name among a job's ranges, and what those are multiplied by to be in its unit.
    pub key: (&'static str, f64),
    pub of_job: fn(&JobResult) -> Option<f64>,
    /// With its unit.
    pub show: fn(f64) -> String,
    pub lower_wins: bool,
    /// Values that differ by no more than this share tie, however tight their intervals: the model is no finer.
    pub tie: f64,
}

const THROUGHPUT: Measure = Measure {
    name: "throughput",
    key: ("gib_s", 1.0),
    of_job: |job| Some(job.gib_s),
    show: |gib_s| format!("{} GiB/s", figure(gib_s)),
    lower_wins: false,
    tie: 0.03,
};

/// A thousandth of a cluster's GPU time is worth money.
const fn share(name: &'static str, key: &'static str, of_job: fn(&JobResult) -> Option<f64>) -> Measure {
    Measure {
        name,
        key: (key, 1.0),
        of_job,
        show: |share| format!("{:.1}%", share * 100.0),
        lower_wins: false,
        tie: 0.001,
    }
}

const fn seconds(name: &'static str, key: (&'static str, f64), of_job: fn(&JobResult) -> Option<f64>) -> Measure {
    Measure { name, key, of_job, show: |seconds| time(seconds * 1e6), lower_wins: true, ..THROUGHPUT }
}

/// A workload's own figures, the most telling first. Its throughput says little: it moves only what it needs.
const OUTCOMES: &[Measure] = &[
    share("goodput", "goodput", |job| job.outcome.goodput),
    seconds("checkpoint time", ("checkpoint_s", 1.0), |job| job.outcome.checkpoint_s),
    share("GPU utilisation", "gpu_utilisation", |job| job.outcome.gpu_utilisation),
    seconds("restore time", ("restore_s", 1.0), |job| job.outcome.restore_s),
    seconds("time to load", ("load_s", 1.0), |job| job.outcome.load_s),
    seconds("mean time to the first token", ("ttft_us_mean", 1e-6), |job| {
        job.outcome.ttft_us.as_ref().map(|times| times.mean / 1e6)
    }),
    seconds("reload p99", ("reload_p99_us", 1e-6), |job| job.outcome.reload_p99_us.map(|micros| micros / 1e6)),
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

    pub fn range_of(&self, job: &JobResult) -> Option<(f64, f64)> {
        job.range.get(self.key.0).map(|(low, high)| (low * self.key.1, high * self.key.1))
    }

    /// How many times better `a` is than `b` on a real system, nine times in ten. Both meet the same draws.
    pub fn paired(&self, a: &Run, b: &Run) -> Option<(f64, f64)> {
        let draws = |run: &Run| {
            let job =
                self.job(run).filter(|job| !job.range.is_empty() && (run.jobs.len() == 1 || !self.is_throughput()))?;
            run.draws(job, self.key.0)
        };
        let ratio = |(a, b): (f64, f64)| if self.lower_wins { b / a } else { a / b };
        let range = nine_in_ten(draws(a)?.into_iter().zip(draws(b)?).map(ratio), ratio((self.of(a), self.of(b))));
        Some(range).filter(|(_, high)| high.is_finite())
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
