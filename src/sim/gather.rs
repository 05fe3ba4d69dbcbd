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
use crate::units::Rate;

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
            price: Some(scenario.topology.bill().iter().map(|line| line.count as f64 * line.unit_price).sum())
                .filter(|price| *price > 0.0),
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
        let result = active.recorder.summary(&self.window, self.window.from.max(job.spec.start)..end);
        let unsettled = self.unsettled(index, &result) || self.misses_slow_cycle(index, &result);
        let usage = match &active.active_period {
            ActivePeriod::Lasted(time, totals) => &Usage { totals, seconds: time.as_secs().max(1e-12), ..*usage },
            _ => usage,
        };
        JobResult {
            unsteady: unsettled || active.outcome.too_short || self.is_bursting(index, &result),
            // Batches of a transient say nothing about the steady state.
            intervals: if unsettled { Default::default() } else { result.intervals.clone() },
            path: job.path.to_string(),
            nics: self.model.router.nics(index),
            gpus: job.placement.gpus.len() as u64,
            usable_bytes: job.placement.storage.map(|storage| storage.capacity(&self.model.scenario.topology).0),
            bottleneck: usage.bottleneck(|is_link, id| {
                active.touched[usize::from(is_link)].get(id as usize).is_none_or(|&used| used)
            }),
            breakdown: active.breakdown.of_mean(result.latency_us.mean),
            outcome: if self.lost_ios(index) { active.outcome.voided() } else { active.outcome.clone() },
            ..result
        }
    }

    /// Whether the job's own figures rest on I/Os that failed. Goodput also rests on the job that it stalls.
    fn lost_ios(&self, index: usize) -> bool {
        let stalled = self.model.jobs[index].spec.checkpoint().and_then(|checkpoint| checkpoint.stalls.as_ref());
        let stalled = stalled.and_then(|name| self.model.scenario.spec.job.get_index_of(name.as_str()));
        stalled.into_iter().chain([index]).any(|job| self.jobs[job].recorder.failed > 0)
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
