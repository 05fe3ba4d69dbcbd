//! What a scenario's runs gave.

use crate::sim::results;

/// What a scenario's runs gave.
#[derive(Clone, Debug)]
pub struct Results(pub(crate) results::Results);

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

    /// The value of each swept key at this point of the sweep.
    pub fn settings(&self) -> impl Iterator<Item = (&'a str, String)> + use<'a> {
        self.0.settings.iter().map(|(key, value)| (key.as_str(), crate::report::words::setting(value)))
    }

    /// The routes that a job's I/Os took, such as `direct`, each with how many took it.
    pub fn routes(&self, job: &str) -> impl Iterator<Item = (&'a str, u64)> + use<'a> {
        self.0.jobs.get(job).into_iter().flat_map(|job| &job.routes).map(|(route, &ios)| (route.word(), ios))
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
