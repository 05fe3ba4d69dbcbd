//! How long a run lasts: its `duration`, until its jobs end, or until its throughput is known well enough.

use super::measure::WindowRun;
use crate::input::Result;
use crate::path::Path;
use crate::scenario::{Placement, Scenario};
use crate::sim::forecast::RateEstimate;
use crate::sim::gather::gather;
use crate::sim::measurements;
use crate::sim::model::{Model, placements};
use crate::sim::options::Options;
use crate::sim::results::{JobResult, Run, Stop};
use crate::sim::runner::Runner;
use crate::units::Time;

/// A run without a duration ends once every job's throughput interval is this share of it, either way.
const TIGHT: f64 = 0.01;
/// Each further try is this many times longer.
const GROWTH: f64 = 4.0;
/// No further try follows one whose routes had this many stages: about half a million small local reads.
const ENOUGH_STAGES: u64 = 3_000_000;
/// The run that checks it has another seed, and this share of its length.
const OTHER_SEED: u64 = 0x9e37_79b9;
const CHECK_SHARE: f64 = 0.5;

struct Attempts<'a> {
    scenario: &'a Scenario,
    placements: Vec<Placement<'a>>,
    path: Path,
}

/// Simulates one path of a scenario as it is given.
pub fn run(scenario: &Scenario, path: Path, options: &Options) -> Result<Run> {
    let (attempts, seed) = (Attempts { scenario, placements: placements(scenario)?, path }, scenario.spec.seed);
    let mut run = attempts.run(scenario.spec.duration.as_deref().copied(), seed, options)?;
    // Events make throughput change over the run, so that no length would settle it.
    if scenario.spec.duration.is_some() || run.stopped == Stop::WorkDone || !scenario.faults.is_empty() {
        return Ok(run);
    }
    loop {
        let length = Time::from_secs(run.simulated_s);

        let is_last = run.stages >= ENOUGH_STAGES || length * GROWTH > Time::LIMIT;
        if is_last || is_tight(&run) {
            // Batches cannot show a state that lasts for the whole run, and another seed can.
            let brief = Options { brief: true, measurements: options.measurements, ..Options::default() };
            let other = attempts.run(Some(length * CHECK_SHARE), seed ^ OTHER_SEED, &brief)?;
            run.jobs.values_mut().zip(other.jobs.values()).for_each(|(job, other)| job.cover(other));
        }
        if is_last || is_tight(&run) {
            run.stopped = if is_tight(&run) { Stop::Converged } else { Stop::NotConverged };
            return Ok(run);
        }
        run = attempts.run(Some(length * GROWTH), seed, options)?;
    }
}

fn is_tight(run: &Run) -> bool {
    let is_within =
        |job: &JobResult, (low, high): (f64, f64)| (high - job.gib_s).max(job.gib_s - low) <= job.gib_s * TIGHT;
    run.jobs.values().all(|job| job.intervals.gib_s.is_some_and(|interval| is_within(job, interval)))
}

impl Attempts<'_> {
    /// With no `length`, it runs until the jobs end, or for as long as a first try should.
    fn run(&self, length: Option<Time>, seed: u64, options: &Options) -> Result<Run> {
        let mut model = Model::new(self.scenario, &self.placements, self.path, seed)?;
        let self_ending = model.jobs.iter().any(|job| !job.profile.endless);
        model.router.steadiness().drives_start_full = self.scenario.spec.duration.is_none() && !self_ending;
        let estimate = RateEstimate::of(&mut model)?;
        let to = estimate.end(&model, length);
        let forecast = estimate.forecast(&model, to)?;
        if !self_ending {
            model.router.steadiness().rehash_every = estimate.rehash_every(to);
        }
        let measured = measurements::of_window(&mut model, to, options, |model| {
            let runner = Runner::new(model, &forecast, estimate.window(self.scenario, to, self_ending))?;
            Ok(WindowRun::new(runner, options)?.measured())
        })?;
        let run = gather(&mut model, &measured, self.path, options)?;
        Ok(Run { stopped: if run.simulated_s < to.as_secs() { Stop::WorkDone } else { Stop::Duration }, ..run })
    }
}

impl JobResult {
    /// Widens its intervals to hold the figures of another run.
    fn cover(&mut self, other: &Self) {
        let (intervals, latency) = (&mut self.intervals, &other.latency_us);
        let pairs = [
            (&mut intervals.gib_s, other.gib_s),
            (&mut intervals.iops, other.iops),
            (&mut intervals.mean_us, latency.mean),
            (&mut intervals.p50_us, latency.p50),
            (&mut intervals.p99_us, latency.p99),
        ];
        for (interval, figure) in pairs.into_iter().filter(|_| other.ios > 0) {
            *interval = interval.map(|(low, high)| (low.min(figure), high.max(figure)));
        }
    }
}
