//! Training steps with a barrier between them, measured in windows.
//!
//! A cold window stands for the first epoch, and a warm one for the epochs that the cache helps. A checkpoint that
//! names the job follows the last of them.

use super::loader::Loader;
use super::spec::TrainingSpec;
use crate::input::Result;
use crate::units::{Rate, Time};
use crate::workload::generator::{Context, Generator, LoadProfile, Message, RunInfo};
use crate::workload::limits::check_in_flight;
use crate::workload::outcome::Outcome;
use crate::workload::requests::template;
use crate::workload::spec::JobSpec;

const DEFAULT_STEPS: u64 = 24;
/// Short steps are noisy, so there are enough of them to fill this, up to `MOST_DEFAULT_STEPS`.
const SHORTEST_WINDOW: Time = Time::millis(500);
const MOST_DEFAULT_STEPS: u64 = 2000;
/// Fewer steps than this can live on what was prefetched before them.
const FEWEST_STEPS: u64 = 8;

struct Window {
    /// The share of the epochs that it stands for.
    weight: f64,
    cached: f64,
    steps: u64,
    took: Time,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Steady,
    Paused,
    /// Steps go on while a checkpoint is written.
    Draining,
    /// The checkpoint is durable, and the step under way is the last.
    LastStep,
    Over,
}

pub struct Training {
    loader: Loader,
    step: Time,
    windows: Vec<Window>,
    /// The steps at the start of a window that are not measured, while the prefetch queue settles.
    lead: u64,
    /// The steps of a window, with its lead.
    window_steps: u64,
    /// The last window goes on until the run ends.
    open_ended: bool,
    all_steps: Option<f64>,
    phase: Phase,
    computing: bool,
    step_ended: Time,
    checkpoint: Option<String>,
    /// When training paused for the checkpoint, and after how many steps.
    paused: (Time, u64),
}

impl Training {
    pub fn new(job: &JobSpec, spec: &TrainingSpec, run: &RunInfo) -> Result<Self> {
        check_in_flight(&job.origin, run, *spec.workers)?;
        let cached = spec.dataset.as_ref().map_or(0.0, |dataset| (spec.cache.as_f64() / dataset.as_f64()).min(1.0));
        let first = if cached > 0.0 { 1.0 / f64::from(*spec.epochs) } else { 1.0 };
        let windows = [(first, 0.0), (1.0 - first, cached)].into_iter().filter(|(weight, _)| *weight > 0.0);
        let windows: Vec<Window> =
            windows.map(|(weight, cached)| Window { weight, cached, steps: 0, took: Time::ZERO }).collect();
        let default_steps = (SHORTEST_WINDOW.0 / spec.step.0).clamp(DEFAULT_STEPS, MOST_DEFAULT_STEPS);
        let lead = u64::from(spec.prefetch) + 1;
        let window_steps = lead + spec.steps.as_ref().map_or(default_steps, |steps| steps.value.into());
        let warm = (if windows.len() > 1 { window_steps } else { u64::MAX }, cached);
        let loader = Loader::new(spec, template(job, run, *spec.request), run.gpus, warm);
        Ok(Self {
            all_steps: spec.dataset.as_ref().map(|all| all.as_f64() / loader.step_bytes() * f64::from(*spec.epochs)),
            loader,
            step: job.paced(spec.step).max(Time(1)),
            windows,
            lead,
            window_steps,
            open_ended: run.duration.is_some() && spec.steps.is_none(),
            phase: Phase::Steady,
            computing: false,
            step_ended: Time::ZERO,
            checkpoint: None,
            paused: (Time::ZERO, 0),
        })
    }

    fn try_step(&mut self, context: &mut Context) {
        if !self.computing
            && matches!(self.phase, Phase::Steady | Phase::Draining | Phase::LastStep)
            && self.loader.is_ready()
        {
            self.computing = true;
            context.wake_at(context.now + self.step, 0);
        }
    }

    fn steady_steps(&self) -> u64 {
        self.window_steps * self.windows.len() as u64
    }

    /// Books the steady step that has just ended, and leaves the steady phase after the last.
    fn measure(&mut self, context: &mut Context) {
        let done = self.loader.steps_done();
        let index = ((done - 1) / self.window_steps).min(self.windows.len() as u64 - 1);
        if done - index * self.window_steps > self.lead {
            let window = &mut self.windows[index as usize];
            window.steps += 1;
            window.took += context.now - self.step_ended;
        }
        self.step_ended = context.now;
        match &self.checkpoint {
            _ if done < self.steady_steps() => {}
            Some(checkpoint) => {
                (self.phase, self.paused) = (Phase::Paused, (context.now, done));
                context.tell(checkpoint, Message::Save);
            }
            None if self.open_ended => {}
            None => self.stop(context),
        }
    }

    fn stop(&mut self, context: &mut Context) {
        self.phase = Phase::Over;
        self.loader.stop();
        if let (Some(checkpoint), Some(step_s), Some(last)) = (&self.checkpoint, self.step_s(), self.windows.last()) {
            let (since, steps) = self.paused;
            let usual = last.took * ((self.loader.steps_done() - steps) as f64 / last.steps as f64);
            let (utilisation, lost) = (self.step.as_secs() / step_s, context.now - since - usual);
            context.tell(checkpoint, Message::Stopped { utilisation, lost });
        }
    }

    /// The mean step of all epochs, once every window has been measured.
    fn step_s(&self) -> Option<f64> {
        let share = |window: &Window| window.weight * window.took.as_secs() / window.steps as f64;
        self.windows.iter().map(|window| (window.steps > 0).then(|| share(window))).sum()
    }

    fn figures(&self, step_s: f64) -> Outcome {
        let compute_s = self.step.as_secs();
        Outcome {
            gpu_utilisation: Some((compute_s / step_s).min(1.0)),
            step_s: Some(step_s),
            demand_gib_s: Some(Rate(self.loader.step_bytes() / compute_s).gib_s()),
            steady_gib_s: Some(Rate(self.loader.step_bytes() / step_s).gib_s()),
            training_s: self.all_steps.map(|steps| steps * step_s),
            ..Outcome::default()
        }
    }
}

impl Generator for Training {
    fn profile(&self) -> LoadProfile {
        self.loader.profile(self.step)
    }

    fn start(&mut self, context: &mut Context, _cycle: Time) -> Result<()> {
        self.loader.wake_idle_workers(context);
        Ok(())
    }

    fn finished(&mut self, context: &mut Context, tag: u32) -> Result<()> {
        self.loader.finished(context, tag);
        self.try_step(context);
        Ok(())
    }

    /// A step has ended.
    fn timer(&mut self, context: &mut Context, _tag: u32) -> Result<()> {
        self.computing = false;
        self.loader.advance();
        match self.phase {
            Phase::Steady => self.measure(context),
            Phase::LastStep => self.stop(context),
            _ => {}
        }
        self.loader.wake_idle_workers(context);
        self.try_step(context);
        Ok(())
    }

    fn hear(&mut self, context: &mut Context, from: &str, message: Message) {
        match (message, self.phase) {
            (Message::Attach, _) => self.checkpoint = Some(from.to_owned()),
            (Message::Resume, _) => self.phase = Phase::Draining,
            (Message::Durable, Phase::Paused) => self.stop(context),
            (Message::Durable, _) => self.phase = Phase::LastStep,
            _ => {}
        }
        self.try_step(context);
    }

    fn progress(&self) -> f64 {
        (self.loader.steps_done() as f64 / self.steady_steps() as f64).min(1.0)
    }

    fn at_best(&self, limit: Rate) -> Outcome {
        let step_s =
            |window: &Window| (self.loader.step_bytes() * (1.0 - window.cached) / limit.0).max(self.step.as_secs());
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
            stall_s: Some(self.windows.iter().map(|window| stall(window).as_secs()).sum()),
            ..self.figures(step_s)
        }
    }
}
