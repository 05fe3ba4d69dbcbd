//! Runs from the start to the end of the window, step by step.

use crate::input::Result;
use crate::sim::options::Options;
use crate::sim::runner::{ActivePeriod, Runner};
use crate::sim::usage::{Snapshot, Usage};
use crate::units::Time;
use crate::workload::calendar::Calendar;
use crate::workload::outcome::Outcome;

/// Where the end of a run is not known, the steps of its time series double once there are this many.
const MOST_STEPS: u64 = 200;
/// A job's `ActivePeriod` costs a copy of every resource's totals, so only this many jobs get one.
const MOST_ACTIVE_PERIODS: usize = 16;

pub struct WindowRun<'a, 's> {
    pub runner: Runner<'a, 's>,
    pub calendar: Calendar,
    /// Each class's busy seconds at the end of each step.
    pub series: Vec<Vec<f64>>,
    pub totals: Snapshot,
    /// By job: its workload's own figures, and whether work kept piling up behind its back.
    pub outcomes: Vec<Outcome>,
    pub piled_up: Vec<bool>,
}

impl<'a, 's> WindowRun<'a, 's> {
    /// Runs to the end of the window, and then until the I/Os that it cut through have ended.
    pub fn new(mut runner: Runner<'a, 's>, options: &Options) -> Result<Self> {
        runner.keeps_sampled_ios = options.timeline;
        let has_periods = (2..=MOST_ACTIVE_PERIODS).contains(&runner.jobs.len());
        for (job, _) in runner.jobs.iter_mut().zip(&runner.model.jobs).filter(|it| has_periods && !it.1.profile.endless)
        {
            job.active_period = ActivePeriod::Awaited;
        }
        let (calendar, (series, totals, outcomes, piled_up)) = (runner.model.calendar(), Default::default());
        let mut run = Self { runner, calendar, series, totals, outcomes, piled_up };
        run.measure(options)?;
        let (now, jobs) = (run.runner.now().max(Time(1)), run.runner.model.jobs.iter_mut());
        for (job, running) in jobs.zip(&mut run.runner.jobs) {
            running.context.now = now;
            run.outcomes.push(job.generator.outcome(&running.context));
        }
        run.runner.close()?;
        Ok(run)
    }

    pub fn usage(&self) -> Usage<'_> {
        let seconds = (self.runner.window.to - self.runner.window.from).as_secs().max(1e-12);
        Usage { inventory: &self.runner.model.router.inventory, totals: &self.totals, seconds }
    }

    /// Whether the jobs whose end is the run's have ended. Endless jobs go on to a given `duration`.
    fn is_done(&self) -> bool {
        let jobs = || self.runner.model.jobs.iter().zip(&self.runner.jobs);
        let endless = jobs().filter(|(job, _)| job.profile.endless).count();
        endless < self.runner.jobs.len()
            && (endless == 0 || self.runner.window.to == Time::NEVER)
            && self.calendar.is_over()
            && jobs().all(|(job, running)| job.profile.endless || running.pending == 0)
    }

    fn measure(&mut self, options: &Options) -> Result<()> {
        let behind = |runner: &Runner| runner.jobs.iter().map(|job| job.behind).collect::<Vec<_>>();
        let mut warm = (self.runner.window.from == Time::ZERO).then(|| (Snapshot::default(), behind(&self.runner)));
        let mut steps = 0;
        loop {
            let window = self.runner.window;
            let step_end = Time(window.step.0.saturating_mul(steps + 1));
            let pause = step_end.min(window.to).min(if warm.is_none() { window.from } else { Time::NEVER });
            let heard = self.runner.follow(&mut self.calendar, pause)?;
            if self.is_done() {
                break;
            }
            if !heard.is_empty() || self.runner.now() < pause {
                continue;
            }
            if warm.is_none() && pause == window.from {
                warm = Some((self.runner.snapshot(), behind(&self.runner)));
            }
            if pause == step_end {
                steps = self.end_step(steps + 1, options);
            }
            if pause == window.to {
                break;
            }
        }
        // A warm-up that outlasts the work leaves nothing measured.
        let (totals, before) = warm.unwrap_or_else(|| (self.runner.snapshot(), behind(&self.runner)));
        self.totals = self.runner.snapshot().since(&totals);
        self.piled_up = behind(&self.runner).iter().zip(before).map(|(now, before)| now.has_grown(before)).collect();
        Ok(())
    }

    /// Closes step number `steps`, and gives the number of steps so far, which halves when they double in length.
    fn end_step(&mut self, steps: u64, options: &Options) -> u64 {
        options.progress.iter().for_each(|tell| tell(self.share_done().min(0.99)));
        if !options.brief {
            self.series.push(self.runner.busy_by_class());
        }
        if steps < MOST_STEPS {
            return steps;
        }
        self.runner.window.step += self.runner.window.step;
        self.series = self.series.drain(..).skip(1).step_by(2).collect();
        self.runner.jobs.iter_mut().for_each(|job| job.recorder.coarsen());
        steps / 2
    }

    fn share_done(&self) -> f64 {
        let runner = &self.runner;
        let ended: u64 = runner.jobs.iter().map(|job| job.counts.ended()).sum();
        let of_ios = if runner.forecast.ios > 0.0 { ended as f64 / runner.forecast.ios } else { 0.0 };
        let of_traces = runner.model.jobs.iter().filter(|job| job.spec.replays()).map(|job| job.generator.progress());
        of_traces.fold(of_ios.max(runner.now().as_secs() / runner.window.to.as_secs()), f64::max)
    }
}
