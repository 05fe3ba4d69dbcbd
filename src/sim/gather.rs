//! Turns a finished simulation into its results.

use super::results::{Bar1Use, JobResult, Results, Run, SampledIo};
use super::runner::{ActivePeriod, Runner};
use super::usage::Usage;
use super::{Options, assumptions, transfers, trust};
use crate::input::Result;
use crate::path::spec::GdsSupport;
use crate::path::{Path, RouteKind};
use crate::scenario::Document;
use crate::scenario::spec::FORMAT;
use crate::topology::{ResourceKind, catalogue};
use crate::units::{Rate, Time};
use crate::workload::Workload;
use crate::workload::outcome::Outcome;

impl Results {
    pub fn new(document: &Document, runs: Vec<Run>) -> Self {
        let (version, catalogue_version) = (env!("CARGO_PKG_VERSION").to_owned(), catalogue::VERSION.to_owned());
        Self { format: FORMAT, version, catalogue_version, runs, scenario: document.to_json() }
    }
}

impl Runner<'_, '_> {
    pub fn gather(self, path: Path, options: &Options) -> Result<Run> {
        let (scenario, window) = (self.model.scenario, self.window);
        let seconds = (window.to - window.from).as_secs().max(1e-12);
        let usage = Usage { inventory: &self.model.router.inventory, totals: &self.totals, seconds };
        let with_gpus = |name: &str| {
            scenario.topology.groups.iter().any(|group| group.name == name && !group.machine.gpus.is_empty())
        };
        let fullest = self.model.router.fullest_bar1(|job| self.jobs[job].recorder.took(RouteKind::GpuBounce));
        let mut run = Run {
            path: path.to_string(),
            seed: scenario.spec.seed,
            horizon_s: scenario.horizon().map(Time::as_secs),
            simulated_s: window.to.as_secs(),
            warm_up_s: window.from.min(window.to).as_secs(),
            jobs: (0..self.jobs.len())
                .map(|job| (self.model.jobs[job].name.to_owned(), self.job_result(job, &usage)))
                .collect(),
            bottleneck: usage.bottleneck(|_, _| true),
            host_memory_gib_s: Rate(usage.total(ResourceKind::Memory, with_gpus) - self.loads.bytes[1] / seconds)
                .gib_s()
                .max(0.0),
            cpu_cores: (usage.total(ResourceKind::Cores, with_gpus) - self.loads.core_seconds[1] / seconds).max(0.0),
            server_cpu_cores: (usage.total(ResourceKind::Cores, |name| !with_gpus(name))
                - self.loads.core_seconds[0] / seconds)
                .max(0.0),
            cpu_copied_gib_s: Rate(self.jobs.iter().map(|job| job.recorder.copied).sum::<f64>() / seconds).gib_s(),
            price: scenario.topology.price(),
            bar1: fullest.map(|(gpu, used, size)| Bar1Use { gpu, used_bytes: used.0, size_bytes: size.0 }),
            resources: usage.resources(&self.series, &window),
            step_s: window.step.as_secs(),
            hypothetical: self.is_hypothetical(),
            timeline: self.timeline(),
            stages: self.stages,
            ..Run::default()
        };
        run.notes = self.notes(&run);
        run.trust = trust::of(self.model, &run);
        if !options.brief {
            run.assumptions = assumptions::of(self.model, &run);
            for (index, job) in run.jobs.values_mut().enumerate() {
                job.transfers = transfers::of(self.model, index)?;
            }
        }
        Ok(run)
    }

    fn job_result(&self, index: usize, usage: &Usage) -> JobResult {
        let (job, active) = (&self.model.jobs[index], &self.jobs[index]);
        let end = if active.pending == 0 && !job.profile.endless { active.recorder.last_end } else { self.window.to };
        let start = self.window.from.max(job.spec.start);
        let mut result = active.recorder.summary(&self.window, start..end);
        result.breakdown = active.breakdown.of_mean(result.latency_us.mean);
        let scale = f64::from(job.placement.whole_gpus) / job.placement.gpus.len() as f64;
        if let (Some(weights), Some(phases)) = (&self.weights, &active.phases) {
            phases.weigh(weights, &mut result);
        }
        match (&job.spec.workload, &self.weights, active.outcome.steady_gib_s) {
            (Workload::Training(_), Some(_), Some(steady)) if result.gib_s > 0.0 => {
                result.scale(steady / scale / result.gib_s);
                (result.intervals.gib_s, result.intervals.iops) = (None, None);
            }
            // Its rates are those of the time in which it moves data.
            (Workload::Checkpoint(_), ..) if result.gib_s > 0.0 => {
                let busy = active.busy.until(self.window.to).min(end - start).max(Time(1));
                result.scale((end - start).as_secs() / busy.as_secs());
                (result.intervals.gib_s, result.intervals.iops) = (None, None);
            }
            _ => {}
        }
        let unsettled = self.unsettled(index, &result) || self.misses_slow_cycle(index, &result);
        let usage = match &active.active_period {
            ActivePeriod::Lasted(time, totals) => &Usage { totals, seconds: time.as_secs().max(1e-12), ..*usage },
            _ => usage,
        };
        result.scale(scale);
        result.gib_s_over_time.iter_mut().for_each(|rate| *rate *= scale);
        JobResult {
            doubt: self.doubt(index, &result, usage),
            stalls: job.spec.checkpoint().and_then(|it| Some((it.stalls.as_ref()?.value.clone(), it.every.as_secs()))),
            unsteady: unsettled || active.outcome.too_short || self.is_bursting(index, &result),
            // Batches of a transient say nothing about the steady state.
            intervals: if unsettled { Default::default() } else { result.intervals.clone() },
            path: job.path.to_string(),
            nics: self.model.router.nics(index),
            gpus: job.placement.whole_gpus.into(),
            usable_bytes: job.placement.storage.map(|storage| storage.capacity(&self.model.scenario.topology).0),
            bottleneck: usage.bottleneck(|is_link, id| active.has_used(is_link, id)),

            outcome: self.outcome(index),
            ..result
        }
    }

    fn outcome(&self, index: usize) -> Outcome {
        let (job, active) = (&self.model.jobs[index], &self.jobs[index]);
        let mut outcome = if self.lost_ios(index) { active.outcome.voided() } else { active.outcome.clone() };
        let read: f64 = active.recorder.tier_bytes.iter().sum();
        if job.tiers.len() > 1 && outcome.tiers.is_empty() && read > 0.0 {
            outcome.set_hit_ratios(&job.tiers, active.recorder.tier_bytes.map(|bytes| bytes / read));
        }
        let overflows = self.model.scenario.overflows.get(job.name);
        outcome.warnings.extend(overflows.into_iter().flatten().cloned());
        Outcome { overflows: overflows.map(|_| true), ..outcome }
    }

    /// Whether the job's own figures rest on I/Os that failed. A checkpoint and the job that it stalls rest on each other.
    fn lost_ios(&self, index: usize) -> bool {
        let (jobs, name) = (&self.model.jobs, self.model.jobs[index].name);
        let stalls = |job: usize| Some(jobs[job].spec.checkpoint()?.stalls.as_ref()?.as_str());
        let is_tied =
            |other: usize| other == index || stalls(other) == Some(name) || stalls(index) == Some(jobs[other].name);
        (0..jobs.len()).any(|other| is_tied(other) && self.jobs[other].recorder.failed > 0)
    }

    fn is_hypothetical(&self) -> bool {
        let storages = self
            .model
            .jobs
            .iter()
            .filter(|job| job.path.method().uses_cufile())
            .filter_map(|job| job.placement.storage);
        storages
            .filter(|storage| storage.spec.assume_gds)
            .filter_map(|storage| storage.remote.as_ref())
            .any(|remote| remote.protocol.gds == GdsSupport::None)
    }

    fn timeline(&self) -> Vec<SampledIo> {
        let jobs = self.model.jobs.iter().zip(&self.jobs);
        let ios = jobs.flat_map(|(job, active)| active.breakdown.timeline.iter().map(move |sampled| (job, sampled)));
        ios.map(|(job, (gpu, io))| {
            let (host, gpu) = job.placement.gpus[*gpu as usize];
            SampledIo {
                job: job.name.to_owned(),
                gpu: self.model.scenario.topology.name_of(host, Some(gpu)),
                ..io.clone()
            }
        })
        .collect()
    }
}
