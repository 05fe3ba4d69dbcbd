//! The parts of one simulation, and what can be read off them.

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use super::background::Background;
use super::faults::Faults;
use super::job::{ActivePeriod, Busy, RunningJob};
use super::ledger::{Ledger, Mark};
use crate::engine::{Engine, Route};
use crate::input::{Error, Result};
use crate::sim::breakdown::Breakdown;
use crate::sim::counts::Counts;
use crate::sim::forecast::Forecast;
use crate::sim::model::Model;
use crate::sim::recorder::{InFlightIo, Recorder, Window};
use crate::sim::usage::{Snapshot, Touched, busy_by_class};
use crate::units::{Bytes, Time};
use crate::workload::calendar::State;
use crate::workload::course::Course;
use crate::workload::{Context, Report};

/// Transfers go in chunks of this size where a large one could otherwise hold a smaller job's link too long.
const CHUNK: Bytes = Bytes::kib(128);

pub const DEADLOCK: &str = "I/Os hold what each other needs";

pub struct Runner<'a, 's> {
    pub model: &'a mut Model<'s>,
    pub forecast: &'a Forecast,
    pub(super) engine: Engine,
    /// I/Os are booked in the ledger if there is one, and else in each job's recorder, for this window.
    pub ledger: Option<Ledger>,
    pub window: Window,
    pub keeps_sampled_ios: bool,
    pub jobs: Vec<RunningJob>,
    /// The state that it is in, and the reports that it has yet to hand over.
    pub state: State,
    pub(super) heard: Vec<(usize, Report)>,
    pub(super) ios_in_flight: Vec<InFlightIo>,
    pub(super) free_slots: Vec<u32>,
    pub(super) route: Route,
    pub(super) background: Route,
    pub(super) faults: Option<Faults>,
    pub(super) loads: Background,
    pub(super) has_begun: bool,
    /// The I/Os that had started by some time and are still under way, once they are waited for.
    pub(super) owed: Option<(Time, usize)>,
    /// The window has closed, so nothing that starts now is counted.
    pub(super) is_closed: bool,
    pub stages: u64,
}

impl<'a, 's> Runner<'a, 's> {
    pub fn new(model: &'a mut Model<'s>, forecast: &'a Forecast, window: Window) -> Result<Self> {
        let (scenario, resources) = (model.scenario, &model.router.inventory.resources);
        let rng = |stream: u64| Xoshiro256PlusPlus::seed_from_u64(model.seed ^ (stream + 1) << 40);
        let mut engine = Engine::new(resources, model.seed);
        engine.allow_overtaking();
        if scenario.faults.is_empty() {
            engine.set_outpacing(model.router.outpacing_links());
        }
        let sizes = || model.jobs.iter().map(|job| job.profile.typical.size);
        let smallest = sizes().zip(&forecast.is_light).filter_map(|(size, is_light)| (!is_light).then_some(size)).min();
        engine.set_chunk(smallest.filter(|&size| Some(size) < sizes().max() && size <= CHUNK).map(|_| CHUNK));
        let job = |(index, &cycle): (usize, &Time)| RunningJob {
            context: Context {
                now: Time::ZERO,
                measured_from: window.from,
                rng: rng(index as u64 + 1),
                actions: Vec::new(),
            },
            cycle,
            early_cues: Some(Vec::new()),
            transfer: None,
            ends_when_idle: matches!(model.jobs[index].course, Course::Once),
            counts: Counts::new(),
            recorder: Recorder::new(),
            breakdown: Breakdown::default(),
            touched: if model.jobs.len() > 1 { Touched::none_of(resources) } else { Touched::default() },
            pending: 0,
            behind: Default::default(),
            loses_ios: false,
            active_period: ActivePeriod::Unwanted,
            busy: Busy::default(),
        };
        Ok(Self {
            jobs: forecast.cycles.iter().enumerate().map(job).collect(),
            state: State::idle(model.jobs.len()),
            faults: (!scenario.faults.is_empty()).then(Faults::default),
            loads: Background::new(&scenario.topology, model.router.spinners(), rng(0))?,
            model,
            forecast,
            engine,
            window,
            ledger: None,
            keeps_sampled_ios: false,
            heard: Vec::new(),
            ios_in_flight: Vec::new(),
            free_slots: Vec::new(),
            route: Route::default(),
            background: Route::default(),
            has_begun: false,
            owed: None,
            is_closed: false,
            stages: 0,
        })
    }

    pub fn now(&self) -> Time {
        self.engine.now()
    }

    pub(super) fn in_flight(&self) -> usize {
        self.ios_in_flight.len() - self.free_slots.len()
    }

    pub fn snapshot(&mut self) -> Snapshot {
        Snapshot::take(&mut self.engine, &self.model.router.inventory, self.loads.used)
    }

    pub fn busy_by_class(&mut self) -> Vec<f64> {
        busy_by_class(&mut self.engine, &self.model.router.inventory)
    }

    pub fn mark(&self, job: usize) -> Mark {
        let generator = &self.model.jobs[job].generator;
        let (arrivals, backlog) = generator.arrivals_and_backlog();
        Mark { computed_s: generator.computed_s(self.now()), arrivals, backlog, behind: self.jobs[job].behind }
    }

    /// Closes the ledger's open stretch, and gives its number.
    pub fn cut(&mut self) -> usize {
        /// The drives' buffers count as filling if they keep more than this share of what is written.
        const KEPT: f64 = 0.05;
        let marks: Vec<Mark> = (0..self.jobs.len()).map(|job| self.mark(job)).collect();
        let (now, totals, buffered) = (self.now(), self.snapshot(), self.model.router.buffered_bytes());
        let ledger = self.ledger.as_mut().expect("only a run with a ledger is cut");
        let before = std::mem::replace(&mut ledger.opened_at, (totals.clone(), self.stages, buffered, marks.clone()));
        let stretch = ledger.stretches.last_mut().expect("one stretch is always open");
        (stretch.length, stretch.totals) = (now - stretch.from, totals.since(&before.0));
        stretch.stages = self.stages - before.1;
        let written: f64 = stretch.jobs.iter().map(|tally| tally.bytes[1]).sum();
        stretch.is_filling = buffered - before.2 > KEPT * written;
        for (index, (job, (mark, earlier))) in self.jobs.iter_mut().zip(marks.iter().zip(&before.3)).enumerate() {
            let (tally, recorder) = (&mut stretch.jobs[index], std::mem::replace(&mut job.recorder, Recorder::new()));
            let work = self.model.jobs[index].generator.take_work(now);
            tally.work = if job.loses_ios { Default::default() } else { work };
            (tally.latencies, tally.stage_times) = (recorder.latencies.distributions(), job.breakdown.take_times());
            tally.computed_s = mark.computed_s - earlier.computed_s;
            tally.arrivals = (mark.arrivals - earlier.arrivals) as f64;
            tally.queued = mark.backlog as f64 - earlier.backlog as f64;
            stretch.is_filling |= mark.behind.has_grown(earlier.behind);
            stretch.demands.push(recorder.flows.map(|flow| flow.demand));
            stretch.lost_ios.push(job.loses_ios);
        }
        ledger.open(now);
        ledger.stretches.len() - 2
    }

    /// What is waiting for what, when nothing can move.
    pub(super) fn stuck(&self) -> Error {
        if self.engine.overran() || self.engine.waiting().is_empty() {
            return Error::new("some I/Os would end past the limit of 100 simulated days")
                .help("look for an absurd latency or bandwidth");
        }
        let waits = self.engine.waiting().into_iter().take(8).map(|(pool, waiters)| {
            let (class, member) = self.model.router.inventory.locate(false, pool.0);
            format!("{waiters} wait for {}", class.describe(Some(member)))
        });
        let (stuck, waits) = (self.in_flight(), waits.collect::<Vec<_>>().join("; "));
        Error::new(format!("the run cannot go on at {}: {stuck} {DEADLOCK} ({waits})", self.engine.now()))
            .help("give the machines more cores, or turn polling off")
    }
}
