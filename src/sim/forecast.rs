//! What a run can be expected to do before it starts, and so how long it must last.

use super::estimate::Bound;
use super::model::{Job, Model, placements};
use super::recorder::Window;
use crate::input::Result;
use crate::path::spec::Layout;
use crate::path::{Api, Path};
use crate::scenario::Scenario;
use crate::topology::Topology;
use crate::topology::spec::FabricRouting;
use crate::units::Time;
use crate::workload::Pacing;
use crate::workload::calendar::Span;

/// The steps of a run's time series.
const STEPS: u64 = 100;
/// The first try of a run without a duration lasts this many latencies, and long enough for this many I/Os of each job.
const FIRST_CYCLES: f64 = 20.0;
const FIRST_IOS: f64 = 4000.0;
/// A state of a timeline gets no further try, so it takes this many.
const STATE_IOS: f64 = 16_000.0;
/// It also covers this many of its slow cycles, so that each batch of its interval holds one.
const SLOW_CYCLES: f64 = 12.0;
/// No first try is made longer than this many I/Os for a rare job's sake, or than the second for slow cycles.
const ENOUGH_IOS: f64 = 500_000.0;
const FOR_SLOW_CYCLES: f64 = 3e6;
/// The warm-up covers this many latencies and slow cycles, if the run is long enough.
const WARM_CYCLES: f64 = 3.0;
/// A light job takes at most these shares of its busiest resource, and of its workers' time.
const LIGHT: [f64; 2] = [0.03, 0.25];
/// Runs of more I/Os than this are refused.
const MOST_IOS: f64 = 1e11;

/// What a run is expected to take.
pub struct Forecast {
    /// By job: a request's latency under load.
    pub cycles: Vec<Time>,
    /// By job: it is training that asks too little to be felt by others, or to feel a slower request. Only a reduced
    /// run makes use of that, so in any other no job is light.
    pub is_light: Vec<bool>,
    /// How long endless jobs take to settle after a change, and then to show their pace.
    pub settling: Time,
    pub measuring: Time,
    /// The I/Os of all jobs, and the stages of their routes.
    pub ios: f64,
    pub stages: f64,
}

/// What each job can be expected to do, in closed form.
pub struct RateEstimate {
    bounds: Vec<Bound>,
    /// I/Os a second.
    rates: Vec<f64>,
    /// By job: its latency or its period, whichever is longer.
    periods: Vec<Time>,
    /// How long buffered writers take to reach the limit of dirty pages.
    filling: Time,
    /// The longest slow cycle of any endless job.
    slow_cycle: Time,
}

impl RateEstimate {
    pub fn of(model: &mut Model) -> Result<Self> {
        let jobs = 0..model.jobs.len();
        let bound = |job| model.spread_sample(job, 4, 2).map(|samples| model.bound(job, &samples));
        let bounds = jobs.map(bound).collect::<Result<Vec<_>>>()?;
        model.router.restart(model.seed);
        let (mut rates, mut periods) = (Vec::new(), Vec::new());
        for (job, bound) in model.jobs.iter().zip(&bounds) {
            let offered = job.offered();
            rates.push(if job.profile.pacing != Pacing::Own {
                bound.per_second.min(offered)
            } else {
                bound.per_second
            });
            let queues = job.profile.is_closed_loop() || offered >= bound.per_second;
            periods.push(job.profile.period.max(if queues { bound.cycle } else { Time::ZERO }));
        }
        let to_fill = |(job, rate): (&Job, &f64)| {
            Time::from_secs(job.write_behind(&model.scenario.topology) / (rate * job.profile.typical.size.as_f64()))
        };
        let filling = model.jobs.iter().zip(&rates).map(to_fill).max().unwrap_or_default();
        let endless = model.jobs.iter().zip(&rates).filter(|(job, _)| job.profile.endless);
        let cycles = endless.map(|(job, rate)| Time::from_secs(job.ios_in_slow_cycle(&model.scenario.topology) / rate));
        Ok(Self { slow_cycle: cycles.max().unwrap_or_default(), bounds, rates, periods, filling })
    }

    fn slowest(&self, wanted: impl Fn(usize) -> bool) -> Time {
        (0..self.periods.len())
            .filter(|&job| wanted(job))
            .map(|job| self.periods[job])
            .fold(Time::nanos(100), Time::max)
    }

    /// How often an endless run of length `to` draws its hashed routes anew.
    pub fn rehash_every(&self, to: Time) -> Time {
        (self.slowest(|_| true) * FIRST_CYCLES).min(to * (1.0 / SLOW_CYCLES)).max(Time(1))
    }

    fn settling(&self, wanted: impl Fn(usize) -> bool) -> Time {
        (self.slowest(wanted).max(self.slow_cycle) * WARM_CYCLES).max(self.filling * 2.0)
    }

    /// The seconds in which each of the `wanted` jobs shows its pace, with so many `ios`.
    fn measuring_s(&self, model: &Model, ios: f64, wanted: impl Fn(usize) -> bool) -> f64 {
        let rarest =
            (0..self.rates.len()).filter(|&job| wanted(job)).map(|job| self.rates[job]).fold(f64::INFINITY, f64::min);
        // A rare job beside a busy one must not make the run endless.
        let for_ios = (ios / rarest).min(ENOUGH_IOS / self.rates.iter().sum::<f64>());
        let is_hashed =
            model.scenario.topology.fabrics.iter().any(|it| it.leaves > 1 && it.spec.routing == FabricRouting::Hashed);
        let slow_cycle = self.slow_cycle.max(if is_hashed { self.rehash_every(Time::LIMIT) } else { Time::ZERO });
        let for_cycles = (slow_cycle.as_secs() * SLOW_CYCLES).min(FOR_SLOW_CYCLES / self.rates.iter().sum::<f64>());
        for_ios.max(for_cycles).max(self.slowest(wanted).as_secs() * FIRST_CYCLES).max(4.0 * self.filling.as_secs())
    }

    fn first_try(&self, model: &Model) -> Time {
        let (spec, settled) = (&model.scenario.spec, self.measuring_s(model, FIRST_IOS, |_| true));
        let starts = spec.job.values().map(|job| job.start).chain(spec.warm_up.as_ref().map(|warm_up| warm_up.value));
        let edges = model.scenario.faults.iter().flat_map(|fault| [fault.during.start, fault.during.end]);
        let last_start = starts.chain(edges.filter(|&edge| edge < Time::NEVER)).max().unwrap_or_default().as_secs();
        let seconds = (last_start + settled).max(2.0 * last_start);
        let round = 10_f64.powf(seconds.log10().floor());
        Time::from_secs((seconds / round).ceil() * round).clamp(Time::micros(1), Time::LIMIT)
    }

    /// Where a run without a horizon ends: after its `length`, with its jobs, or after a first try.
    pub fn end(&self, model: &Model, length: Option<Time>) -> Time {
        let self_ending = model.jobs.iter().any(|job| !job.profile.endless);
        length.unwrap_or_else(|| if self_ending { Time::NEVER } else { self.first_try(model) })
    }

    pub fn window(&self, scenario: &Scenario, to: Time, self_ending: bool) -> Window {
        let idle = scenario.spec.job.values().map(|job| job.start).min().unwrap_or_default();
        let settling = self.settling(|_| true);
        let busy = (to - idle).0;
        let usual = idle + if self_ending { Time::ZERO } else { Time(busy / 10).max(settling.min(Time(busy / 2))) };
        let from = scenario.spec.warm_up.as_ref().map_or(usual, |warm_up| warm_up.value);
        // A job that ends by itself may do so at any time, so its steps start short and grow.
        Window { from, to, step: if self_ending { Time::nanos(250) } else { Time(to.0 / STEPS) } }
    }

    /// For a run that ends at `to`, or with its jobs.
    pub fn forecast(&self, model: &Model, to: Time) -> Result<Forecast> {
        let jobs = || model.jobs.iter().zip(&self.rates);
        let in_all = |job: &Job| job.profile.ios.map(|ios| ios * job.placement.gpus.len() as f64);
        // An arrival costs an event even if it is turned away.
        let pace = |job: &Job, rate: f64| match job.profile.offered {
            Some(offered) => offered.0 / job.profile.typical.size.as_f64(),
            None => rate.min(job.profile.most_per_second * job.placement.gpus.len() as f64),
        };
        let lasts = |(job, rate): (&Job, &f64)| Some((job.course.is_steady(), in_all(job)? / pace(job, *rate)));
        let (steady, transfers): (Vec<_>, Vec<_>) = jobs().filter_map(lasts).partition(|(goes_on, _)| *goes_on);
        let own_end = steady.iter().map(|it| it.1).fold(0.0, f64::max) + transfers.iter().map(|it| it.1).sum::<f64>();
        let is_endless = |job: usize| model.jobs[job].profile.endless;
        let measuring = Time::from_secs(self.measuring_s(model, STATE_IOS, is_endless)).min(Time::LIMIT);
        let seconds = match model.scenario.span() {
            Span::Run if to == Time::NEVER => own_end,
            Span::Run => to.as_secs(),
            _ => {
                let stated = model.scenario.spec.duration.as_deref().copied();
                let window =
                    stated.unwrap_or(if (0..model.jobs.len()).any(is_endless) { measuring } else { Time::ZERO });
                own_end.max(window.as_secs()) * likely_states(model)
            }
        };
        let of_job = |(job, rate): (&Job, &f64)| {
            let in_time = pace(job, *rate) * seconds;
            let is_alone = model.jobs.len() == 1 && to == Time::NEVER && model.scenario.span() == Span::Run;
            if job.course.is_steady() && !is_alone { in_time } else { in_all(job).unwrap_or(0.0).min(in_time) }
        };
        let each: Vec<f64> = jobs().map(of_job).collect();
        let (ios, spec) = (each.iter().sum::<f64>(), &model.scenario.spec);
        if ios > MOST_IOS {
            let origin = spec.duration.as_ref().map_or(&spec.job[0].origin, |duration| &duration.origin);
            return Err(origin
                .error(format!("this run would take up to {ios:.1e} I/Os, and the limit is {MOST_IOS:e}"))
                .help("steady throughput shows within a second: shorten `duration`, or leave it out"));
        }
        let is_light = |(job, bound): (&Job, &Bound)| {
            let wanted = job.profile.most_per_second * job.placement.gpus.len() as f64;
            (model.scenario.share() < 1.0 || model.scenario.shortens)
                && bound.parts.iter().zip(LIGHT).all(|(most, share)| wanted <= most * share)
        };
        Ok(Forecast {
            cycles: self.bounds.iter().map(|bound| bound.cycle.min(Time::LIMIT)).collect(),
            is_light: model.jobs.iter().zip(&self.bounds).map(is_light).collect(),
            settling: self.settling(is_endless),
            measuring,
            stages: each.iter().zip(&self.bounds).map(|(ios, bound)| ios * bound.stages).sum(),
            ios,
        })
    }
}

/// What the first try of a run, or a timeline, is expected to take.
pub fn forecast(scenario: &Scenario, path: Path) -> Result<Forecast> {
    let placements = placements(scenario)?;
    let mut model = Model::new(scenario, &placements, path, scenario.spec.seed)?;
    let estimate = RateEstimate::of(&mut model)?;
    let length = scenario.spec.duration.as_deref().copied();
    estimate.forecast(&model, if scenario.span() == Span::Run { estimate.end(&model, length) } else { Time::NEVER })
}

/// About how many quiet states a timeline has.
fn likely_states(model: &Model) -> f64 {
    let later_passes = model.jobs.iter().map(|job| job.course.passes().len().saturating_sub(1));
    let starts = model.jobs.iter().filter(|job| job.spec.start > Time::ZERO);
    let faults = model
        .scenario
        .faults
        .iter()
        .enumerate()
        .filter(|(at, it)| it.first_alike == *at && it.during.start > Time::ZERO);
    (1 + later_passes.sum::<usize>() + starts.count() + faults.count()) as f64
}

impl Job<'_> {
    /// The I/Os in which its slowest pattern comes round: each thread's stay on one stripe or in one window of read-ahead, or garbage collection on
    /// each drive.
    pub fn ios_in_slow_cycle(&self, topology: &Topology) -> f64 {
        let (typical, Some(storage)) = (self.profile.typical, self.placement.nearest()) else { return 0.0 };
        let (size, (host, _)) = (typical.size.as_f64(), self.placement.gpus[0]);
        let drives: Vec<_> = match &storage.remote {
            Some(remote) => {
                remote.targets.iter().map(|it| (remote.servers[it.server as usize], it.backend.drive())).collect()
            }
            None => topology
                .machine(host)
                .select(&storage.spec.drives, "nvme")
                .into_iter()
                .flatten()
                .map(|drive| (host, Some(drive)))
                .collect(),
        };
        let dwells = storage.layout == Layout::Striped
            && self.profile.pacing != Pacing::Batches
            && typical.sequential
            && storage.stripe_width(drives.len()) > 1
            && typical.size < storage.stripe;
        let on_stripe = if dwells { f64::from(self.files()) * (storage.stripe.as_f64() / size).floor() } else { 0.0 };
        let reads_ahead = self.path.method().api == Api::Buffered && typical.sequential && self.profile.reads() > 0.0;
        let in_window = if reads_ahead {
            f64::from(self.files()) * (storage.readahead(&topology.machine(host).software).as_f64() / size).floor()
        } else {
            0.0
        };
        let writes = 1.0 - self.profile.reads();
        let collects = drives.iter().filter_map(|&(host, drive)| topology.machine(host).drive(drive?).gc_every);
        let nodes = if storage.remote.is_some() { 1 } else { self.placement.gpus.chunk_by(|a, b| a.0 == b.0).count() };
        let between = collects.map(|every| every.as_f64()).sum::<f64>() * nodes as f64;
        on_stripe.max(in_window).max(if writes > 0.0 { between / size / writes } else { 0.0 })
    }
}
