//! When a simulation has settled in a state, and when it has shown that state's pace.

use crate::sim::runner::Runner;
use crate::units::Time;
use crate::workload::Report;
use crate::workload::calendar::Activity;

/// A closed loop has settled once its requests have gone round so many times, and is measured after the second.
const CYCLES: [f64; 2] = [3.0, 20.0];

#[derive(Clone, Copy, PartialEq)]
pub enum Aim {
    Settled,
    Measured,
}

pub struct Goal {
    /// Jobs, each with the steps, arrivals or I/Os that it must have reached.
    beats: Vec<(usize, u64)>,
    /// Paused training, which must have filled its prefetch queue.
    filling: Vec<usize>,
    /// Idle jobs, whose dirty pages and write-back tiers must have drained.
    draining: Vec<usize>,
    not_before: Time,
    /// The training job that takes longest. A stretch that ends with one of its steps holds whole steps.
    pacemaker: Option<usize>,
    /// About how long it takes.
    pub expected: Time,
}

fn beats_of(runner: &Runner, job: usize) -> u64 {
    runner.model.jobs[job].generator.beats().unwrap_or_else(|| runner.jobs[job].counts.ended())
}

impl Goal {
    /// For the state that the runner is in, and `times` as long as usual.
    pub fn new(runner: &Runner, aim: Aim, times: f64) -> Self {
        let (jobs, forecast, pick) = (&runner.model.jobs, runner.forecast, aim as usize);
        let running = || runner.state.running().filter(|&job| jobs[job].course.is_steady());
        let needed = |job: usize| match (&jobs[job].profile, jobs[job].placement.gpus.len() as f64) {
            (profile, gpus) if profile.is_closed_loop() => gpus * f64::from(profile.in_flight) * CYCLES[pick],
            (profile, _) => profile.beats.map_or(0, |beats| [beats.settling, beats.measuring][pick]) as f64,
        } * times;
        let takes = |job: usize| jobs[job].profile.beats.map_or(Time::ZERO, |_| jobs[job].profile.period * needed(job));
        let (spec, has_endless) = (&runner.model.scenario.spec, running().any(|job| jobs[job].profile.endless));
        let stated = [&spec.warm_up, &spec.duration][pick].as_deref().copied().filter(|_| running().next().is_some());
        let usual = if has_endless { [forecast.settling, forecast.measuring][pick] } else { Time::ZERO };
        let least = stated.unwrap_or(usual) * times;
        let paused = (0..jobs.len()).filter(|&job| matches!(runner.state.jobs[job], Activity::Paused(_)));
        Self {
            beats: running().map(|job| (job, beats_of(runner, job) + needed(job).ceil() as u64)).collect(),
            filling: paused.collect(),
            draining: (0..jobs.len()).filter(|&job| runner.state.jobs[job] == Activity::Idle).collect(),
            not_before: runner.now() + least,
            pacemaker: running().filter(|&job| jobs[job].spec.trains()).max_by_key(|&job| takes(job)),
            expected: running().map(takes).fold(least, Time::max),
        }
    }

    /// Training that loses I/Os gets nothing done, so there is nothing of it to wait for.
    fn is_void(runner: &Runner, job: usize) -> bool {
        runner.jobs[job].loses_ios && runner.model.jobs[job].spec.trains()
    }

    pub fn is_met(&self, runner: &Runner) -> bool {
        runner.now() >= self.not_before
            && self.beats.iter().all(|&(job, beats)| beats_of(runner, job) >= beats || Self::is_void(runner, job))
            && self.draining.iter().all(|&job| runner.jobs[job].behind.under_way == 0)
            && self.filling.iter().all(|&job| runner.jobs[job].pending == 0 || Self::is_void(runner, job))
    }

    /// The same, at the end of a step.
    pub fn is_met_in_step(&self, runner: &Runner, heard: &[(usize, Report)]) -> bool {
        self.pacemaker.is_none_or(|job| heard.contains(&(job, Report::Stepped)) || Self::is_void(runner, job))
            && self.is_met(runner)
    }
}
