//! The public interface: load a scenario, change it, run it, and read its results.

use std::path::Path;

use crate::input::{Error, Source};
use crate::scenario::Document;
use crate::sim::results;
use crate::study::sweep::{Options, Shard, Sweep, all_cores};

/// Some hardware, some jobs, and the paths to compare.
#[derive(Clone, Debug)]
pub struct Scenario(Document);

impl Scenario {
    /// Opens what `gdssim run` opens: a scenario, a machine or saved results, as a file or a built-in name.
    pub fn load(name: impl AsRef<Path>) -> Result<Self, Error> {
        Document::open(name).map(Self)
    }

    /// Reads a scenario from text. The files that it names are found from the working folder.
    pub fn from_toml(text: &str) -> Result<Self, Error> {
        Document::parse(&Source::inline("scenario", text)).map(Self)
    }

    /// Changes a value as `--set` does: `value` is TOML, or a bare string. A wrong key is reported by [`Self::run`].
    pub fn set(&mut self, key: &str, value: &str) -> Result<&mut Self, Error> {
        self.0.set(&format!("{key}={value}"))?;
        crate::study::sweep::pin(&mut self.0.tree, &crate::input::split_key(key, &Default::default())?);
        Ok(self)
    }

    /// Checks the scenario, and simulates every variant, sweep point and path on all cores.
    pub fn run(&self) -> Result<Results, Error> {
        let threads = all_cores();
        let options =
            Options { threads, shard: Shard::WHOLE, timeline: false, journal: None, progress: &|_| {}, warn: &|_| {} };
        Sweep::new(&self.0, threads)?.run(&options).map(Results)
    }
}

/// What a scenario's runs gave.
#[derive(Clone, Debug)]
pub struct Results(results::Results);

impl Results {
    /// One run for each variant, sweep point and path, in that order.
    pub fn runs(&self) -> impl Iterator<Item = Run<'_>> {
        self.0.runs.iter().map(Run)
    }

    /// Everything, as `gdssim run --json` prints it.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(&self.0).expect("results are plain data")
    }
}

/// One simulation.
#[derive(Clone, Copy, Debug)]
pub struct Run<'a>(&'a results::Run);

impl<'a> Run<'a> {
    /// The path that was asked for, such as `gds`.
    pub fn path(&self) -> &'a str {
        &self.0.path
    }

    /// The name of its variant, if the scenario has any.
    pub fn variant(&self) -> Option<&'a str> {
        self.0.variant.as_deref()
    }

    /// The name of the busiest resource.
    pub fn bottleneck(&self) -> &'a str {
        &self.0.bottleneck.resource
    }

    /// The figures of the job with this name.
    pub fn job(&self, name: &str) -> Option<Job> {
        let job = self.0.jobs.get(name)?;
        Some(Job {
            gib_s: job.gib_s,
            iops: job.iops,
            mean_latency_us: job.latency_us.mean,
            p99_latency_us: job.latency_us.p99,
        })
    }
}

/// The main figures of one job. [`Results::to_json`] has the rest.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Job {
    /// Throughput in GiB/s, after the warm-up.
    pub gib_s: f64,
    /// I/Os a second, after the warm-up.
    pub iops: f64,
    /// The mean latency in microseconds.
    pub mean_latency_us: f64,
    /// The 99th percentile of latency in microseconds.
    pub p99_latency_us: f64,
}
