//! Why a scenario performs as it does, what would help, and why a real machine differs from it.

use std::sync::Arc;

mod changes;
mod diagnose;
mod evidence;
mod faults;
mod forms;
mod next_test;
mod predict;
mod remedies;
mod sensitivity;

use serde::Serialize;

pub use diagnose::{Cause, Diagnosis, Finding, diagnose};
pub use remedies::Remedy;
pub use sensitivity::Dependence;

use crate::input::Result;
use crate::path::Path;
use crate::scenario::{Document, Scenario};
use crate::sim::figures::{self, Figure};
use crate::sim::results::{JobResult, Run};
use crate::sim::{self, Measurements, Options};
use crate::study::memo::Memo;
use crate::study::sweep::{all_cores, in_parallel};

/// One path of one variant, explained.
#[derive(Serialize)]
pub struct Explanation {
    pub run: Run,
    pub jobs: indexmap::IndexMap<String, Advice>,
}

#[derive(Serialize)]
pub struct Advice {
    /// The figure that the changes are ranked by, and its value now.
    pub metric: Metric,
    pub value: f64,
    /// The same without the job's library, if it names one: what the hardware allows.
    pub ceiling: Option<f64>,
    /// The best first.
    pub remedies: Vec<Remedy>,
    /// Changes that were simulated and gained nothing.
    pub no_gain: Vec<String>,
    pub depends_on: Vec<Dependence>,
}

/// What a job's owner cares about most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Metric {
    #[serde(rename = "gib_s")]
    Throughput,
    /// For a job that sets its own pace.
    #[serde(rename = "mean_latency_us")]
    Latency,
    #[serde(rename = "gpu_utilisation")]
    GpuUtilisation,
    #[serde(rename = "checkpoint_s")]
    CheckpointTime,
    #[serde(rename = "load_s")]
    LoadTime,
}

impl Metric {
    fn of(scenario: &Scenario, name: &str, result: &JobResult) -> Self {
        let own = [Self::GpuUtilisation, Self::CheckpointTime, Self::LoadTime];
        let usual = if scenario.spec.job[name].keeps_its_own_time() { Self::Latency } else { Self::Throughput };
        own.into_iter().find(|metric| (metric.figure().of)(result).is_some()).unwrap_or(usual)
    }

    pub fn figure(self) -> Figure {
        match self {
            Self::Throughput => figures::THROUGHPUT,
            Self::Latency => figures::MEAN,
            Self::CheckpointTime => figures::CHECKPOINT,
            Self::LoadTime => figures::LOAD,
            Self::GpuUtilisation => figures::GPU_UTILISATION,
        }
    }

    fn read(self, result: &JobResult) -> f64 {
        // A KV cache's latency is that of a whole reload.
        let of_reloads = (figures::RELOAD_MEAN.of)(result).filter(|_| self == Self::Latency);
        let worst = if self.figure().lower_wins() { f64::INFINITY } else { 0.0 };
        of_reloads.or((self.figure().of)(result)).unwrap_or(worst)
    }

    /// The share by which `after` is better than `before`.
    pub fn gain(self, before: f64, after: f64) -> f64 {
        let (better, worse) = if self.figure().lower_wins() { (before, after) } else { (after, before) };
        if worse > 0.0 { better / worse - 1.0 } else { 0.0 }
    }
}

/// One job of a finished run, on which changes are tried.
struct ExplainedJob<'a> {
    document: &'a Document,
    scenario: &'a Scenario,
    path: Path,
    run: &'a Run,
    job: &'a str,
    metric: Metric,
    /// What each list of assignments gave. The jobs of a run try many of the same.
    tried: &'a Memo<Vec<String>, Option<Arc<Run>>>,
    measurements: &'a Measurements,
}

impl ExplainedJob<'_> {
    fn result(&self) -> &JobResult {
        &self.run.jobs[self.job]
    }

    fn ceiling(&self) -> Result<Option<f64>> {
        let bare = [assign(&["job", self.job, "library"], "none")];
        Ok(if self.scenario.spec.job[self.job].library_name().is_some() { self.simulate(&[&bare])?[0] } else { None })
    }

    fn gain(&self, value: f64) -> f64 {
        self.metric.gain(self.metric.read(self.result()), value)
    }

    /// The job's metric under each list of assignments, or `None` where they make a scenario that is refused.
    fn simulate(&self, trials: &[&[String]]) -> Result<Vec<Option<f64>>> {
        let brief = || Options { brief: true, measurements: Some(self.measurements), ..Options::default() };
        let one = |assignments| sim::run(&self.document.with(assignments)?.check()?, self.path, &brief());
        in_parallel(trials.len(), all_cores(), |index| {
            let run = self.tried.get(trials[index].to_vec(), || one(trials[index]).ok().map(Arc::new));
            Ok(run.map(|run| self.metric.read(&run.jobs[self.job])))
        })
    }
}

pub fn explain(document: &Document, progress: &dyn Fn(f64)) -> Result<Vec<Explanation>> {
    let (variants, mut explanations) = (document.variants()?, Vec::new());
    let measurements = &Measurements::default();
    let options = Options { measurements: Some(measurements), ..Options::default() };
    for (done, (variant, document)) in variants.iter().enumerate() {
        let scenario = document.check()?;
        for (index, &path) in scenario.spec.paths.iter().enumerate() {
            progress((done as f64 + index as f64 / scenario.spec.paths.len() as f64) / variants.len() as f64);
            let run = Run { variant: variant.clone(), ..sim::run(&scenario, path, &options)? };
            let tried = &Memo::default();
            let advise = |(job, result): (&String, &JobResult)| {
                let metric = Metric::of(&scenario, job, result);
                let subject =
                    ExplainedJob { document, scenario: &scenario, path, run: &run, job, metric, tried, measurements };
                let (remedies, no_gain) = remedies::rank(&subject)?;
                Ok((
                    job.clone(),
                    Advice {
                        metric,
                        value: metric.read(result),
                        ceiling: subject.ceiling()?,
                        remedies,
                        no_gain,
                        depends_on: sensitivity::probe(&subject)?,
                    },
                ))
            };
            let jobs = run.jobs.iter().map(advise).collect::<Result<_>>()?;
            explanations.push(Explanation { run, jobs });
        }
    }
    Ok(explanations)
}

/// `KEY=VALUE` for the dotted key with these parts.
fn assign(key: &[&str], value: impl Into<serde_json::Value>) -> String {
    format!("{}={}", crate::input::join_key(key), value.into())
}
