//! One simulation from start to end: its warm-up, the steps of its measured window, and the I/Os left over.

mod events;
mod tag;

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use self::tag::Tag;
use super::Options;
use super::background::Background;
use super::breakdown::Breakdown;
use super::demand::Families;
use super::faults::Faults;
use super::mixture::ByPhase;
use super::model::{Job, Model};
use super::pace::Forecast;
use super::recorder::{Flow, InFlightIo, Recorder, Window};
use super::usage::{Snapshot, busy_by_class};
use crate::engine::{Engine, Route};
use crate::input::{Error, Result};
use crate::scenario::USUAL_HORIZON;
use crate::units::{Bytes, Time};
use crate::workload::outcome::Outcome;
use crate::workload::{Context, Cycle, Phase, Placed, Workload};

/// Where the end of a run is not known, the steps of its time series double once there are this many.
const MOST_STEPS: usize = 200;
/// A job's `ActivePeriod` costs a copy of every resource's totals, so only this many jobs get one.
const MOST_ACTIVE_PERIODS: usize = 16;
/// Transfers go in chunks of this size where a large one could otherwise hold a smaller job's link too long.
const CHUNK: Bytes = Bytes::kib(128);

pub const DEADLOCK: &str = "I/Os hold what each other needs";

/// The first stretch of work of a job that ends by itself. Over the whole run, a checkpoint's limit would look idle.
/// Beside checkpoints, it is the steady phase of a job that goes on.
pub enum ActivePeriod {
    Unwanted,
    Awaited,
    Since(Time, Snapshot),
    Lasted(Time, Snapshot),
}

/// The time in which a job has had I/Os in flight.
#[derive(Clone, Copy, Default)]
pub struct Busy {
    ios: u64,
    since: Time,
    total: Time,
}

impl Busy {
    pub fn until(self, now: Time) -> Time {
        self.total + if self.ios > 0 { now - self.since } else { Time::ZERO }
    }
}

/// One job as it runs.
pub struct RunningJob {
    context: Context,
    /// An estimate of one I/O's latency under load.
    cycle: Time,
    pub recorder: Recorder,
    pub breakdown: Breakdown,

    pub outcome: Outcome,
    /// Whether it has used each pool, and each link. Kept only where there are several jobs.
    pub touched: [Vec<bool>; 2],
    /// Its I/Os and timers that are still to come back.
    pub pending: u64,
    pub active_period: ActivePeriod,
    pub busy: Busy,
    /// Kept only for a job that goes on beside checkpoints.
    pub phases: Option<ByPhase>,
}

pub struct Runner<'a, 's> {
    pub model: &'a mut Model<'s>,
    options: &'a Options<'a>,
    engine: Engine,
    pub window: Window,
    pub jobs: Vec<RunningJob>,
    ios_in_flight: Vec<InFlightIo>,
    free_slots: Vec<u32>,
    route: Route,
    background: Route,
    faults: Option<Faults>,
    pub loads: Background,
    /// `pending` over the jobs whose end is the run's; `None` if the run has a fixed end alone.
    unfinished: Option<u64>,
    /// Once the window has closed: the I/Os from inside it that are still under way.
    owed: Option<usize>,
    /// Each class's busy seconds at the end of each step.
    pub series: Vec<Vec<f64>>,
    pub totals: Snapshot,
    pub families: Families,
    pub stages: u64,
    /// The I/Os that have ended.
    ended: u64,
    forecast: &'a Forecast,
    pub cycle: Cycle,
    /// How often each phase occurs in a second of the horizon, once the cycle is over.
    pub weights: Option<Vec<f64>>,
}

impl<'a, 's> Runner<'a, 's> {
    pub fn new(model: &'a mut Model<'s>, forecast: &'a Forecast, window: Window, options: &'a Options) -> Result<Self> {
        let (scenario, resources) = (model.scenario, &model.router.inventory.resources);
        let rng = |stream: u64| Xoshiro256PlusPlus::seed_from_u64(model.seed ^ (stream + 1) << 40);
        let mut engine = Engine::new(resources, model.seed);
        engine.allow_overtaking();
        let sizes = || model.jobs.iter().map(|job| job.profile.typical.size);
        engine.set_chunk((sizes().min() < sizes().max() && sizes().min() <= Some(CHUNK)).then_some(CHUNK));
        let tracked = |count: usize| vec![false; if model.jobs.len() > 1 { count } else { 0 }];
        let active_periods = (2..=MOST_ACTIVE_PERIODS).contains(&model.jobs.len());
        let is_endless = |job: usize| model.jobs[job].profile.endless;
        let phases = Cycle::new(&scenario.spec.job, is_endless, scenario.horizon().is_some());
        let is_weighed = phases.has_checkpoints() && scenario.horizon().is_some();
        let job = |(&cycle, index): (&Time, u64)| RunningJob {
            busy: Busy::default(),
            phases: (is_weighed && model.jobs[index as usize - 1].goes_on()).then(ByPhase::default),
            context: Context {
                phase: phases.phase,
                now: Time::ZERO,
                measured_from: window.from,
                rng: rng(index),
                actions: Vec::new(),
            },
            cycle,
            recorder: Recorder::new(),
            breakdown: Breakdown::default(),

            outcome: Outcome::default(),
            touched: [tracked(resources.pools.len()), tracked(resources.links.len())],
            pending: 0,
            active_period: if active_periods && (is_weighed || !is_endless(index as usize - 1)) {
                ActivePeriod::Awaited
            } else {
                ActivePeriod::Unwanted
            },
        };
        let endless = model.jobs.iter().filter(|job| job.profile.endless).count();
        let ends_with_jobs = endless < model.jobs.len() && (endless == 0 || window.to == Time::NEVER);
        Ok(Self {
            jobs: forecast.cycles.iter().zip(1..).map(job).collect(),
            cycle: phases,
            forecast,
            weights: None,
            ended: 0,
            faults: (!scenario.changes.is_empty()).then(Faults::default),
            loads: Background::new(&scenario.topology, model.router.spinners(), rng(0))?,
            stages: 0,
            families: Families::new(&model.router.inventory),
            unfinished: ends_with_jobs.then_some(0),
            model,
            options,
            engine,
            window,
            ios_in_flight: Vec::new(),
            free_slots: Vec::new(),
            route: Route::default(),
            background: Route::default(),
            owed: None,
            series: Vec::new(),
            totals: Snapshot::default(),
        })
    }

    /// Runs to the end of the window, and then until the I/Os that it cut through have ended.
    pub fn run(&mut self) -> Result<()> {
        for (change, index) in self.model.scenario.changes.iter().zip(0..) {
            self.engine.set_timer(change.at, Tag::Change(index).pack());
        }
        // What has failed from the start has done so before the first request.
        while let Some(event) = self.engine.next(Time::ZERO) {
            self.handle(event)?;
        }
        for job in 0..self.jobs.len() {
            self.expect(job);
            self.engine.set_timer(self.model.jobs[job].spec.start, Tag::Start(job as u32).pack());
        }
        (0..self.loads.count()).for_each(|index| self.continue_load(index));
        if self.cycle.phase == Phase::Steady {
            self.time_steady_phase();
        }
        let cues = self.cycle.begin(Time::ZERO);
        self.give(cues)?;
        let warm = self.measure()?;
        self.window.to = self.engine.now().max(Time(1));
        self.totals = Snapshot::take(&mut self.engine, &self.model.router.inventory).since(&warm);
        for (job, active) in self.model.jobs.iter_mut().zip(&mut self.jobs) {
            active.context.now = self.window.to;
            active.outcome = job.generator.outcome(&active.context);
        }
        self.conclude();
        self.owed = Some(self.ios_in_flight.len() - self.free_slots.len());
        while self.owed != Some(0) {
            let Some(event) = self.engine.next(Time::NEVER) else { return Err(self.stuck()) };
            self.handle(event)?;
        }
        self.hold_to_capacity();
        Ok(())
    }

    /// Adds what the phases come to over the horizon.
    fn conclude(&mut self) {
        let scenario = self.model.scenario;
        let placed = |((job, active), limit): ((&Job, &RunningJob), &f64)| {
            let moved: f64 = active.recorder.flows.iter().map(Flow::measured_bytes).sum();
            let rate =
                moved / active.busy.until(self.window.to).as_secs().max(1e-12) / job.profile.typical.size.as_f64();
            let storage = job.placement.chain.last().and_then(|it| scenario.storages.get_index_of(&it.name));
            Placed {
                outlasts_a_node: job.tiers.iter().any(|tier| tier.outlasts_a_node),
                storage,
                load: (rate / limit).min(1.0),
            }
        };
        let placed: Vec<_> = self.model.jobs.iter().zip(&self.jobs).zip(&self.forecast.limits).map(placed).collect();
        let mut outcomes: Vec<_> = self.jobs.iter_mut().map(|job| std::mem::take(&mut job.outcome)).collect();
        let horizon = scenario.horizon().unwrap_or(USUAL_HORIZON);
        self.weights = self.cycle.conclude(&scenario.spec.job, &mut outcomes, &placed, horizon);
        for ((job, active), outcome) in self.model.jobs.iter_mut().zip(&mut self.jobs).zip(outcomes) {
            active.outcome = outcome;
            if let (Some(weights), Workload::KvCache(_)) = (&self.weights, &job.spec.workload) {
                job.generator.weigh(weights);
                active.outcome = job.generator.outcome(&active.context);
            }
        }
    }

    /// Runs step by step to the end of the window. Gives the totals at its start.
    fn measure(&mut self) -> Result<Snapshot> {
        let mut warm = (self.window.from == Time::ZERO).then(Snapshot::default);
        let mut steps = 0;
        loop {
            let step_end = Time(self.window.step.0.saturating_mul(steps + 1));
            let pause = step_end.min(self.window.to).min(if warm.is_none() { self.window.from } else { Time::LIMIT });
            while let Some(event) = self.engine.next(pause) {
                self.handle(event)?;
                if self.unfinished == Some(0) && self.cycle.is_over() {
                    // A warm-up that outlasts the work leaves nothing measured.
                    return Ok(warm.unwrap_or_else(|| Snapshot::take(&mut self.engine, &self.model.router.inventory)));
                }
            }
            if self.engine.is_idle() && self.ios_in_flight.len() > self.free_slots.len() {
                return Err(self.stuck());
            }
            if warm.is_none() && pause == self.window.from {
                warm = Some(Snapshot::take(&mut self.engine, &self.model.router.inventory));
            }
            if pause == step_end {
                steps = self.end_step(steps + 1);
            }
            if pause == self.window.to {
                return Ok(warm.unwrap_or_default());
            }
            if pause == Time::LIMIT {
                return Err(Error::new("the jobs have not ended after the limit of 100 simulated days")
                    .help("give a `duration`, or less work"));
            }
        }
    }

    /// Closes step number `steps`, and gives the number of steps so far, which halves when they double in length.
    fn end_step(&mut self, steps: u64) -> u64 {
        if !self.options.brief {
            self.series.push(busy_by_class(&mut self.engine, &self.model.router.inventory));
        }
        if steps < MOST_STEPS as u64 {
            return steps;
        }
        self.window.step += self.window.step;
        self.series = self.series.drain(..).skip(1).step_by(2).collect();
        self.jobs.iter_mut().for_each(|job| job.recorder.coarsen());
        steps / 2
    }

    /// What is waiting for what, when nothing can move.
    fn stuck(&self) -> Error {
        if self.engine.overran() || self.engine.waiting().is_empty() {
            return Error::new("some I/Os would end past the limit of 100 simulated days")
                .help("look for an absurd latency or bandwidth");
        }
        let waits = self.engine.waiting().into_iter().take(8).map(|(pool, waiters)| {
            let (class, member) = self.model.router.inventory.locate(false, pool.0);
            format!("{waiters} wait for {}", class.describe(Some(member)))
        });
        let (stuck, waits) = (self.ios_in_flight.len() - self.free_slots.len(), waits.collect::<Vec<_>>().join("; "));
        Error::new(format!("the run cannot go on at {}: {stuck} {DEADLOCK} ({waits})", self.engine.now()))
            .help("give the machines more cores, or turn polling off")
    }
}
