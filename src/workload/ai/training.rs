//! Training steps with a barrier between them, measured in windows.
//!
//! A cold window stands for the first epoch, and a warm one for the epochs that the cache helps.

use indexmap::IndexMap;

use super::loader::Loader;
use super::spec::TrainingSpec;
use crate::input::Result;
use crate::path::{Api, Level};
use crate::units::{Bytes, Rate, Time};
use crate::workload::cycle::{Cue, Phase, Report};
use crate::workload::generator::{Context, Generator, LoadProfile, RunInfo};
use crate::workload::job::Workload;
use crate::workload::limits::check_in_flight;
use crate::workload::outcome::{Outcome, TierUse};
use crate::workload::requests::template;
use crate::workload::spec::JobSpec;

const DEFAULT_STEPS: u64 = 24;
/// Short steps are noisy, so there are enough of them to fill this, up to `MOST_DEFAULT_STEPS`.
const SHORTEST_WINDOW: Time = Time::millis(500);
const MOST_DEFAULT_STEPS: u64 = 2000;
/// Fewer steps than this can live on what was prefetched before them.
const FEWEST_STEPS: u64 = 8;

/// The tags of its timers.
const STEP_ENDS: u32 = 0;
const GOES_ON: u32 = 1;

/// A part that stands for a large sample is read in at least so many requests.
const LEAST_REQUESTS: f64 = 2.0;
/// The page cache joins smaller sequential reads anyway, so a shortened run asks for this much at once.
const JOINED: Bytes = Bytes::mib(2);

struct Window {
    /// The share of the epochs that it stands for.
    weight: f64,
    cached: f64,
    level: Level,
    steps: u64,
    took: Time,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Running,
    /// The step under way is the last before a pause.
    Pausing,
    /// It is paused, but says so only once its prefetch queue is full.
    Filling,
    Paused,
    Over,
}

pub struct Training {
    loader: Loader,
    step: Time,
    /// From the end of a step until the next can start: the barrier, and the hand-over of its batch.
    between: Time,
    /// Samples and times are this part of their real size.
    part: f64,
    windows: Vec<Window>,
    /// The steps at the start of a window that are not measured, while the prefetch queue settles.
    lead: u64,
    /// The steps of a window, with its lead.
    window_steps: u64,
    /// The last window goes on until the run ends.
    open_ended: bool,
    shortens: bool,
    /// In each epoch after the first: the share of the reads that go to the last tier.
    misses: Vec<f64>,
    all_steps: Option<f64>,
    /// Each tier's share of the reads of all epochs.
    tiers: IndexMap<String, TierUse>,
    /// The steps of the steady phase so far.
    steady_steps: u64,
    state: State,
    computing: bool,
    /// When the last step ended, or training was resumed.
    since: Time,
}

impl Training {
    pub fn new(job: &JobSpec, spec: &TrainingSpec, run: &RunInfo) -> Result<Self> {
        check_in_flight(&job.origin, run, *spec.workers)?;
        let cached = spec.dataset.as_ref().map_or(0.0, |dataset| (spec.cache.as_f64() / dataset.as_f64()).min(1.0));
        let first = if cached > 0.0 || run.tiers.len() > 1 { 1.0 / f64::from(*spec.epochs) } else { 1.0 };
        let windows = [(first, 0.0, Level::At(run.tiers.len().max(1) as u8 - 1)), (1.0 - first, cached, Level::Any)]
            .into_iter()
            .filter(|(weight, ..)| *weight > 0.0);
        let windows: Vec<Window> = windows
            .map(|(weight, cached, level)| Window { weight, cached, level, steps: 0, took: Time::ZERO })
            .collect();
        let is_large = run.shortens && *spec.samples_per_file == 1;
        let part = if is_large {
            (LEAST_REQUESTS * spec.request.max(JOINED).as_f64() / spec.sample.as_f64()).min(1.0)
        } else {
            1.0
        };
        let is_joined = run.shortens && run.path.method().api == Api::Buffered;
        let request = if is_joined { spec.request.max(JOINED) } else { *spec.request };
        // Where many workers each keep a batch ahead, the size of one batch matters little.
        let is_deep = is_large && *spec.workers >= 8 && run.library.is_some_and(|library| library.whole_batches);
        let mut shortened = spec.clone();
        shortened.batch.value = if is_deep { 1 } else { *spec.batch };
        let mut loader = Loader::new(&shortened, template(job, run, request), run, part);
        let part = part * f64::from(*shortened.batch) / f64::from(*spec.batch);
        (loader.cached, loader.level) = (windows[0].cached, windows[0].level);
        // Workers that start together deliver in waves, so whole rounds of them are measured.
        let (lead, round) = (loader.window(), (loader.window() - 1).max(1));
        // Batches of many samples are all alike.
        let fewest = if run.shortens && *spec.batch >= 100 { FEWEST_STEPS } else { DEFAULT_STEPS };
        let default_steps = (SHORTEST_WINDOW.0 / spec.step.0).clamp(fewest, MOST_DEFAULT_STEPS).next_multiple_of(round);
        let window_steps = lead + spec.steps.as_ref().map_or(default_steps, |steps| steps.value.into());
        let between = run.library.map_or(Time::ZERO, |library| {
            library.hand_over
                + (library.lateness + spec.step * library.lateness_share.0) * f64::from(run.whole_gpus).ln()
        });
        let (mut tiers, shares) =
            (Outcome::default(), Workload::Training(spec.clone()).tier_shares(run).unwrap_or_default());
        let share = |(level, warm): (usize, &f64)| warm * (1.0 - first) + first * f64::from(level + 1 == shares.len());
        tiers.set_hit_ratios(&run.tiers, shares.iter().enumerate().map(share).filter(|_| shares.len() > 1));
        Ok(Self {
            tiers: tiers.tiers,
            all_steps: spec
                .dataset
                .as_ref()
                .map(|all| all.as_f64() * part / loader.step_bytes() * f64::from(*spec.epochs)),
            loader,
            part,
            step: (job.paced(spec.step) * part).max(Time(1)),
            between: between * part,
            windows,
            lead,
            window_steps,
            open_ended: run.duration.is_some() && spec.steps.is_none(),
            shortens: run.shortens,
            misses: spec.misses_by_epoch(run).into_iter().map(|share| share * (1.0 - cached)).collect(),
            steady_steps: 0,
            state: State::Running,
            computing: false,
            since: Time::ZERO,
        })
    }

    fn try_step(&mut self, context: &mut Context) {
        if !self.computing && self.state == State::Running && self.loader.is_ready() {
            self.computing = true;
            let start = self.loader.all_ready_at(context);
            context.wake_at(start + self.between + self.step, STEP_ENDS);
        }
    }

    /// The steps that it takes to measure every window.
    fn enough_steps(&self) -> u64 {
        self.window_steps * self.windows.len() as u64
    }

    fn book_steady_step(&mut self, context: &mut Context, took: Time) {
        let last = self.windows.len() as u64 - 1;
        let window_of = |step: u64| (step / self.window_steps).min(last);
        let index = window_of(self.steady_steps);
        if self.steady_steps - index * self.window_steps >= self.lead {
            let window = &mut self.windows[index as usize];
            (window.steps, window.took) = (window.steps + 1, window.took + took);
        }
        let next = &self.windows[window_of(self.steady_steps + 1) as usize];
        (self.loader.cached, self.loader.level) = (next.cached, next.level);
        self.steady_steps += 1;
        if self.steady_steps == self.enough_steps() {
            context.report(Report::Measured);
        }
    }

    fn pause(&mut self, context: &mut Context) {
        self.state = State::Filling;
        if self.shortens {
            self.loader.wake_idle_workers(context);
        }
        self.report_pause(context);
    }

    /// A shortened save is scaled up, and with it would be whatever reads it met.
    fn report_pause(&mut self, context: &mut Context) {
        if self.state == State::Filling && (!self.shortens || self.loader.is_idle()) {
            self.state = State::Paused;
            context.report(Report::Paused);
        }
    }

    /// The mean step of all epochs, once every window has been measured.
    fn step_s(&self) -> Option<f64> {
        let step_s = |window: &Window| (window.steps > 0).then(|| window.took.as_secs() / window.steps as f64);
        let mut steps: Vec<f64> = self.windows.iter().map(step_s).collect::<Option<_>>()?;
        if let [cold, warm] = &mut steps[..] {
            *warm = self.while_tiers_fill(*cold, *warm);
        }
        Some(self.windows.iter().zip(steps).map(|(window, step_s)| window.weight * step_s).sum())
    }

    /// The `warm` step was measured at the later epochs' mean hit ratio. The early ones of them miss more, and so wait
    /// for the last tier, as the `cold` one did for all its reads.
    fn while_tiers_fill(&self, cold: f64, warm: f64) -> f64 {
        /// A step that is this much longer than its misses take has another limit.
        const OTHER_LIMIT: f64 = 1.1;
        let epochs = self.misses.len().max(1) as f64;
        let waits = warm <= OTHER_LIMIT * cold * self.misses.iter().sum::<f64>() / epochs;
        let least = if waits { (self.step + self.between).as_secs() } else { warm };
        (self.misses.iter().map(|share| (share * cold).max(least)).sum::<f64>() / epochs).max(warm)
    }

    fn figures(&self, step_s: f64) -> Outcome {
        let compute_s = self.step.as_secs();
        Outcome {
            gpu_utilisation: Some((compute_s / step_s).min(1.0)),
            step_s: Some(step_s / self.part),
            demand_gib_s: Some(Rate(self.loader.step_bytes() / compute_s).gib_s()),
            steady_gib_s: Some(Rate(self.loader.step_bytes() / step_s).gib_s()),
            training_s: self.all_steps.map(|steps| steps * step_s / self.part),
            tiers: self.tiers.clone(),
            ..Outcome::default()
        }
    }
}

impl Generator for Training {
    fn profile(&self) -> LoadProfile {
        self.loader.profile(self.step, self.enough_steps() + self.lead)
    }

    fn start(&mut self, context: &mut Context, _cycle: Time) -> Result<()> {
        self.since = context.now;
        self.loader.start(context);
        Ok(())
    }

    fn finished(&mut self, context: &mut Context, tag: u32) -> Result<()> {
        self.loader.finished(context, tag);
        self.report_pause(context);
        self.try_step(context);
        Ok(())
    }

    fn timer(&mut self, context: &mut Context, tag: u32) -> Result<()> {
        if tag == STEP_ENDS && self.state != State::Over {
            self.computing = false;
            self.loader.advance(context.now);
            let took = context.now - std::mem::replace(&mut self.since, context.now);
            match (context.phase, self.windows.last()) {
                (Phase::Steady, _) => self.book_steady_step(context, took),
                (Phase::Opening, _) | (_, None) => {}
                (_, Some(usual)) => {
                    context
                        .report(Report::Stepped { late_s: took.as_secs() - usual.took.as_secs() / usual.steps as f64 });
                }
            }
            if self.state == State::Pausing {
                self.pause(context);
            }
            // What the cycle makes of the report decides whether there is another step.
            context.wake_at(context.now, GOES_ON);
        } else if self.state != State::Over {
            self.loader.wake_idle_workers(context);
            self.try_step(context);
        }
        Ok(())
    }

    fn cue(&mut self, context: &mut Context, cue: Cue) {
        match cue {
            Cue::Pause if self.computing => self.state = State::Pausing,
            Cue::Pause => self.pause(context),
            Cue::Resume => (self.state, self.since) = (State::Running, context.now),
            Cue::Stop if !self.open_ended || context.phase != Phase::Steady => {
                self.state = State::Over;
                self.loader.stop();
            }
            _ => {}
        }
        if cue == Cue::Resume {
            self.try_step(context);
        }
    }

    fn at_best(&self, limit: Rate) -> Outcome {
        let step_s = |window: &Window| {
            (self.loader.step_bytes() * (1.0 - window.cached) / limit.0).max((self.step + self.between).as_secs())
        };
        self.figures(self.windows.iter().map(|window| window.weight * step_s(window)).sum())
    }

    fn outcome(&mut self, _context: &Context) -> Outcome {
        let Some(step_s) = self.step_s() else { return Outcome::cut_short("training had settled") };
        let stall = |window: &Window| window.took - Time(self.step.0.saturating_mul(window.steps));
        let too_short = self.windows.iter().any(|window| window.steps < FEWEST_STEPS);
        let warning = format!("under {FEWEST_STEPS} steps were measured, so the figures may be far off");
        Outcome {
            too_short,
            warnings: too_short.then_some(warning).into_iter().collect(),
            stall_s: Some(self.windows.iter().map(|window| stall(window).as_secs() / self.part).sum()),
            ..self.figures(step_s)
        }
    }
}
