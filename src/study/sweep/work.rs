//! The checked list of a sweep's runs, and running them.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

use indexmap::IndexSet;

use super::parallel::all_cores;
use super::{Shard, Space, SweepSpec, in_parallel};
use crate::input::{FromItem, Result};
use crate::path::Path;
use crate::scenario::{Document, Scenario};
use crate::sim::results::{Results, Run};
use crate::{sim, workload};

const MOST_KEPT: usize = 16;

pub struct Options<'a> {
    pub threads: usize,
    pub shard: Shard,
    pub timeline: bool,
    /// The runs that an earlier attempt finished, by number.
    pub kept: &'a (dyn Fn(usize) -> Option<&'a Run> + Sync),
    /// Hears of each run as it ends.
    pub keep: &'a (dyn Fn(usize, &Run) + Sync),
    /// Hears the share of the work that is done.
    pub progress: &'a (dyn Fn(f64) + Sync),
    /// Hears, once, if a run will take very long.
    pub warn: &'a (dyn Fn(&str) + Sync),
}

impl Default for Options<'_> {
    fn default() -> Self {
        let (threads, shard) = (all_cores(), Shard::WHOLE);
        Self { threads, shard, timeline: false, kept: &|_| None, keep: &|_, _| {}, progress: &|_| {}, warn: &|_| {} }
    }
}

pub struct Sweep {
    /// The results, without their runs.
    pub empty: Results,
    space: Space,
    /// Each run's point and path.
    runs: Vec<(usize, Path)>,
    /// The checked scenario of each point, unless there are too many to keep.
    checked: Vec<Option<Scenario>>,
    /// The files that any point reads.
    pub inputs: Vec<PathBuf>,
}

/// The files that one point reads.
pub fn inputs_of(document: &Document, scenario: &Scenario) -> Result<Vec<PathBuf>> {
    let traces = scenario.spec.job.values().flat_map(workload::input_files);
    Ok(document.inputs.iter().cloned().chain(document.resolved()?.inputs).chain(traces).collect())
}

impl Sweep {
    /// Checks every point, so that a mistake is refused before any work.
    pub fn new(document: &Document, threads: usize) -> Result<Self> {
        let table = document.tree.get("sweep").map(SweepSpec::from_item).transpose()?.unwrap_or_default();
        let first_seed = document.tree.get("seed").map(u64::from_item).transpose()?;
        let space = Space::new(document, table.axes(first_seed.unwrap_or(1))?)?;
        let points = in_parallel(space.count(), threads, |index| {
            let document = space.point(index)?.document;
            let scenario = document.check()?;
            let inputs = inputs_of(&document, &scenario)?;
            Ok((scenario.spec.paths.clone(), inputs, (space.count() <= MOST_KEPT).then_some(scenario)))
        })?;
        let (mut runs, mut checked) = (Vec::new(), Vec::new());
        let mut inputs: IndexSet<_> = document.inputs.iter().cloned().collect();
        for (index, (paths, files, scenario)) in points.into_iter().enumerate() {
            runs.extend(paths.into_iter().map(|path| (index, path)));
            inputs.extend(files);
            checked.push(scenario);
        }
        let inputs = inputs.into_iter().collect();
        Ok(Self { empty: Results::new(document, Vec::new()), space, runs, checked, inputs })
    }

    /// Whether it has axes, and is not just a comparison of variants and paths.
    pub fn has_axes(&self) -> bool {
        !self.space.axes.0.is_empty()
    }

    pub fn run_count(&self) -> usize {
        self.runs.len()
    }

    pub fn run(&self, options: &Options) -> Result<Results> {
        const STEPS: f64 = 1000.0;
        let mine: Vec<usize> = options.shard.share(self.runs.len()).collect();
        let kept = |index: &usize| (options.kept)(*index);
        let (steps_done, steps) =
            (AtomicU64::new(0), mine.iter().filter(|index| kept(index).is_none()).count() as f64 * STEPS);
        let (warned, measurements) = (std::sync::Once::new(), sim::Measurements::default());
        let runs = in_parallel(mine.len(), options.threads, |nth| {
            if let Some(run) = kept(&mine[nth]) {
                return Ok(run.clone());
            }
            let reported = std::cell::Cell::new(0);
            let progress = |share: f64| {
                let reached = ((share.min(1.0) * STEPS) as u64).max(reported.get());
                let new = reached - reported.replace(reached);
                (options.progress)((steps_done.fetch_add(new, Ordering::Relaxed) + new) as f64 / steps);
            };
            let warn = |warning: &str| warned.call_once(|| (options.warn)(warning));
            let timeline = options.timeline && !self.has_axes();
            let measurements = (mine.len() > 1).then_some(&measurements);
            let wanted =
                sim::Options { progress: Some(&progress), warn: Some(&warn), timeline, brief: false, measurements };
            let run = self.simulate(mine[nth], &wanted)?;
            (options.keep)(mine[nth], &run);
            progress(1.0);
            Ok(run)
        })?;
        Ok(Results { runs, ..self.empty.clone() })
    }

    fn simulate(&self, index: usize, options: &sim::Options) -> Result<Run> {
        let (number, path) = self.runs[index];
        let point = self.space.point(number)?;
        let run = match &self.checked[number] {
            Some(scenario) => sim::run(scenario, path, options)?,
            None => sim::run(&point.document.check()?, path, options)?,
        };
        Ok(Run { variant: point.variant, settings: point.settings, ..run })
    }
}
