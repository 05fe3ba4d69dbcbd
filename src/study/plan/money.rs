//! What a design costs over its years of use, with the GPU time that it wastes.

use super::answer::CheckpointCycle;
use super::spec::PlanSpec;
use crate::input::{Error, Located, Result};
use crate::scenario::Scenario;
use crate::sim::results::Run;
use crate::topology::Topology;
use crate::units::Time;
use crate::workload::calendar::Span;

const HOURS_A_YEAR: f64 = 8766.0;

impl PlanSpec {
    pub(super) fn cost_of(&self, topology: &Topology) -> f64 {
        topology.price().unwrap_or(0.0) * (1.0 + self.running.0 * *self.years) + topology.monthly() * 12.0 * *self.years
    }

    /// What so many idle GPUs cost. It is nothing without a price for them.
    pub(super) fn cost_of_idle(&self, gpus: f64) -> f64 {
        gpus * self.gpu_hour.as_deref().unwrap_or(&0.0) * HOURS_A_YEAR * *self.years
    }
}

/// Each training job's GPUs, and the share of their time that it keeps. One whose I/Os fail keeps nothing.
fn trainings<'a>(scenario: &'a Scenario, run: &'a Run) -> impl Iterator<Item = (f64, f64)> {
    let jobs = scenario.spec.job.iter().filter(|(_, job)| job.trains());
    jobs.filter_map(|(name, _)| run.jobs.get(name))
        .map(|job| (job.gpus as f64, job.outcome.goodput.or(job.outcome.gpu_utilisation).unwrap_or(0.0)))
}

/// Refuses a run that ended before it could show what its checkpoints cost.
pub(super) fn check_is_whole(scenario: &Scenario, run: &Run) -> Result<()> {
    let stalled = scenario.spec.job.values().filter_map(|job| job.checkpoint()?.stalls.as_ref());
    let is_cut = stalled.filter_map(|name| run.jobs.get(name.as_str())).any(|job| job.outcome.goodput.is_none());
    scenario.spec.duration.as_ref().filter(|_| is_cut).map_or(Ok(()), |duration| Err(ends_too_soon(duration)))
}

/// The same before any simulation: even in the `best` run, a save outlasts the `duration`.
pub(super) fn check_may_be_whole(scenario: &Scenario, best: &Run) -> Result<()> {
    let stalling = scenario.spec.job.iter().filter(|(_, job)| job.checkpoint().is_some_and(|it| it.stalls.is_some()));
    let longest_s = stalling.filter_map(|(name, _)| best.jobs[name].outcome.checkpoint_s).fold(0.0, f64::max);
    let duration =
        scenario.spec.duration.as_ref().filter(|it| scenario.span() == Span::Run && it.as_secs() < longest_s);
    duration.map_or(Ok(()), |duration| Err(ends_too_soon(duration)))
}

fn ends_too_soon(duration: &Located<Time>) -> Error {
    duration.origin.error("the run ends before idle GPUs can be priced").help("remove `duration`")
}

pub(super) fn idle_gpus(scenario: &Scenario, run: &Run) -> f64 {
    trainings(scenario, run).map(|(gpus, kept)| gpus * (1.0 - kept)).sum()
}

/// Over the GPUs of all training jobs.
pub(super) fn goodput(scenario: &Scenario, run: &Run) -> Option<f64> {
    Some(1.0 - idle_gpus(scenario, run) / trainings(scenario, run).map(|(gpus, _)| gpus).reduce(|a, b| a + b)?)
}

pub(super) fn cycles(scenario: &Scenario, run: &Run) -> Vec<CheckpointCycle> {
    let cycle = |(name, job): (&String, &crate::workload::Job)| {
        let outcome = &run.jobs.get(name)?.outcome;
        Some(CheckpointCycle {
            job: name.clone(),
            every_s: job.checkpoint()?.every.as_secs(),
            lost_s: outcome.checkpoint_lost_s?,
            durable_s: outcome.checkpoint_s?,
            best_every_s: outcome.best_every_s,
        })
    };
    scenario.spec.job.iter().filter_map(cycle).collect()
}
