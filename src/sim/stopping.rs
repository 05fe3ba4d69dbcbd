//! How long a run lasts: its `duration`, until its jobs end, or until its throughput is known well enough.

use super::Options;
use super::estimate::Bound;
use super::model::{Model, placements};
use super::recorder::Window;
use super::results::{Run, Stop};
use super::runner::Runner;
use crate::input::Result;
use crate::path::Path;
use crate::scenario::Scenario;
use crate::units::Time;
use crate::workload::Pacing;

/// The steps of a run's time series.
const STEPS: u64 = 100;
/// A run without a duration ends once every job's throughput interval is this share of it, either way.
const TIGHT: f64 = 0.01;
/// Its first try lasts this many latencies, and long enough for this many I/Os of each job.
const FIRST_CYCLES: f64 = 20.0;
const FIRST_IOS: f64 = 4000.0;
/// Each further try is this many times longer, until one has simulated this many I/Os.
const GROWTH: f64 = 4.0;
const ENOUGH_IOS: u64 = 500_000;
/// The warm-up covers this many latencies, if the run is long enough.
const WARM_CYCLES: f64 = 3.0;
/// Runs of more I/Os than these are announced, and refused.
const LONG_IOS: f64 = 2e8;
const MOST_IOS: f64 = 1e11;

/// Simulates one path of a scenario.
pub fn run(scenario: &Scenario, path: Path, options: &Options) -> Result<Run> {
    let placements = placements(scenario)?;
    let mut length = scenario.spec.duration.as_ref().map(|duration| duration.value);
    loop {
        let mut model = Model::new(scenario, &placements, path)?;
        let self_ending = model.jobs.iter().any(|job| !job.profile.endless);
        let seeks_precision = scenario.spec.duration.is_none() && !self_ending;
        if seeks_precision {
            model.router.fill_write_buffers();
        }
        let estimate = RateEstimate::of(&mut model)?;
        let to = length.unwrap_or_else(|| if self_ending { Time::NEVER } else { estimate.first_try(&model) });
        estimate.check_length(&model, to, options)?;
        let mut runner =
            Runner::new(&mut model, &estimate.cycles(), estimate.window(scenario, to, self_ending), options)?;
        runner.run()?;
        let mut run = runner.gather(path, options)?;
        run.stopped = if run.simulated_s < to.as_secs() { Stop::WorkDone } else { Stop::Duration };
        // Events make throughput change over the run, so that no length would settle it.
        if !seeks_precision || !scenario.changes.is_empty() {
            return Ok(run);
        }
        let tight =
            run.jobs.values().all(|job| job.intervals.gib_s.is_some_and(|(_, high)| high <= job.gib_s * (1.0 + TIGHT)));
        if tight
            || run.jobs.values().map(|job| job.ios + job.failed).sum::<u64>() >= ENOUGH_IOS
            || to * GROWTH > Time::LIMIT
        {
            run.stopped = if tight { Stop::Converged } else { Stop::NotConverged };
            return Ok(run);
        }
        length = Some(to * GROWTH);
    }
}

/// What each job can be expected to do, in closed form.
struct RateEstimate {
    bounds: Vec<Bound>,
    /// I/Os a second.
    rates: Vec<f64>,
    /// The longest latency or period of any job.
    slowest: Time,
    /// How long buffered writers take to reach the limit of dirty pages.
    filling: Time,
}

impl RateEstimate {
    fn of(model: &mut Model) -> Result<Self> {
        let jobs = 0..model.jobs.len();
        let bound = |job| model.spread_sample(job, 4, 2).map(|samples| model.bound(job, &samples));
        let bounds = jobs.map(bound).collect::<Result<Vec<_>>>()?;
        model.router.restart(model.scenario.spec.seed);
        let (mut rates, mut slowest) = (Vec::new(), Time::nanos(100));
        for (job, bound) in model.jobs.iter().zip(&bounds) {
            let offered = job.offered();
            rates.push(if job.profile.pacing != Pacing::Own {
                bound.per_second.min(offered)
            } else {
                bound.per_second
            });
            slowest = slowest
                .max(if job.profile.is_closed_loop() || offered >= bound.per_second { bound.cycle } else { Time::ZERO })
                .max(job.profile.period);
        }
        let to_fill = |(job, rate): (&super::model::Job, &f64)| {
            Time::from_secs(job.write_behind(&model.scenario.topology) / (rate * job.profile.typical.size.as_f64()))
        };
        let filling = model.jobs.iter().zip(&rates).map(to_fill).max().unwrap_or_default();
        Ok(Self { bounds, rates, slowest, filling })
    }

    fn cycles(&self) -> Vec<Time> {
        self.bounds.iter().map(|bound| bound.cycle.min(Time::LIMIT)).collect()
    }

    fn first_try(&self, model: &Model) -> Time {
        let spec = &model.scenario.spec;
        // A rare job beside a busy one must not make the run endless.
        let for_ios = (FIRST_IOS / self.rates.iter().copied().fold(f64::INFINITY, f64::min))
            .min(ENOUGH_IOS as f64 / self.rates.iter().sum::<f64>());
        let settled = for_ios.max(self.slowest.as_secs() * FIRST_CYCLES).max(2.0 * self.filling.as_secs());
        let starts = spec.job.values().map(|job| job.start).chain(spec.warm_up.as_ref().map(|warm_up| warm_up.value));
        let last_start =
            starts.chain(model.scenario.changes.iter().map(|change| change.at)).max().unwrap_or_default().as_secs();
        let seconds = (last_start + settled).max(2.0 * last_start);
        let round = 10_f64.powf(seconds.log10().floor());
        Time::from_secs((seconds / round).ceil() * round).clamp(Time::micros(1), Time::LIMIT)
    }

    fn window(&self, scenario: &Scenario, to: Time, self_ending: bool) -> Window {
        let idle = scenario.spec.job.values().map(|job| job.start).min().unwrap_or_default();
        let settling = (self.slowest * WARM_CYCLES).max(self.filling);
        let busy = (to - idle).0;
        let usual = idle + if self_ending { Time::ZERO } else { Time(busy / 10).max(settling.min(Time(busy / 2))) };
        let from = scenario.spec.warm_up.as_ref().map_or(usual, |warm_up| warm_up.value);
        // A job that ends by itself may do so at any time, so its steps start short and grow.
        Window { from, to, step: if self_ending { Time::nanos(250) } else { Time(to.0 / STEPS) } }
    }

    fn check_length(&self, model: &Model, to: Time, options: &Options) -> Result<()> {
        let of_job = |(job, rate): (&super::model::Job, &f64)| {
            let in_all = job.profile.ios.map(|ios| ios * job.placement.gpus.len() as f64);
            // An arrival costs an event even if it is turned away.
            let rate = if job.profile.pacing == Pacing::Open { rate.max(job.offered()) } else { *rate };
            let in_time = (to != Time::NEVER && (job.profile.endless || in_all.is_some())).then(|| rate * to.as_secs());
            in_all.into_iter().chain(in_time).reduce(f64::min).unwrap_or(0.0)
        };
        let ios: f64 = model.jobs.iter().zip(&self.rates).map(of_job).sum();
        let (spec, help) =
            (&model.scenario.spec, "steady throughput shows within a second: shorten `duration`, or leave it out");
        if ios > MOST_IOS {
            let origin = spec.duration.as_ref().map_or(&spec.job[0].origin, |duration| &duration.origin);
            return Err(origin
                .error(format!("this run would take up to {ios:.1e} I/Os, and the limit is {MOST_IOS:e}"))
                .help(help));
        }
        if let Some(warn) = options.warn.filter(|_| ios > LONG_IOS) {
            warn(&format!(
                "this run simulates up to {:.0} million I/Os, at about a million a second; {help}",
                ios / 1e6
            ));
        }
        Ok(())
    }
}
