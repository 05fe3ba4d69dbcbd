//! Times what is not on the timeline: a restore, which follows a failure at a random time, and a save that the horizon
//! is too short to hold.

use indexmap::IndexMap;

use super::bench::{Bench, Clock};
use crate::input::Result;
use crate::sim::counts::Counts;
use crate::sim::forecast::Forecast;
use crate::sim::model::Model;
use crate::units::Time;
use crate::workload::calendar::{Activity, Calendar, State};
use crate::workload::course::Course;

/// The states in which they are timed cover this share of the time, and are at most so many. A fault can slow a transfer
/// a hundredfold, so faults are covered further.
const COVERED: f64 = 0.95;
const COVERED_WITH_FAULTS: f64 = 0.995;
const MOST_STATES: usize = 16;

/// What else goes on while a checkpoint's job is active, each with its seconds. The longest comes first.
fn surroundings(calendar: &Calendar, job: usize) -> Vec<(State, f64)> {
    let (training, mut seconds) = (calendar.stalls[job], IndexMap::<State, f64>::new());
    for (state, spent) in
        calendar.log.iter().filter(|(it, _)| training.is_none_or(|own| it.jobs[own] != Activity::Idle))
    {
        let mut others = state.quiet();
        for (other, activity) in others.jobs.iter_mut().enumerate() {
            if Some(other) == training || matches!(calendar.courses[other], Course::Once) {
                *activity = Activity::Idle;
            }
        }
        *seconds.entry(others).or_default() += spent.seconds;
    }
    seconds.sort_by(|_, a, _, b| b.total_cmp(a));
    seconds.into_iter().collect()
}

/// The mean over pairs of what a transfer takes in a state, and how long that state lasts. A transfer outlasts a short
/// fault, of which half is left on average, and then goes on at its usual pace.
fn mean_time(timed: &[(f64, f64)]) -> Time {
    let (usual_s, all_s) = (timed[0].0, timed.iter().map(|(_, lasts)| lasts).sum::<f64>());
    Time::from_secs(timed.iter().map(|(takes, lasts)| takes.min(lasts / 2.0 + usual_s) * lasts / all_s).sum())
}

/// Adds the times to the calendar, and gives the I/Os that it took, by job.
pub fn time_saves_and_restores<'s>(
    calendar: &mut Calendar,
    forecast: &Forecast,
    new_model: impl Fn() -> Result<Model<'s>>,
) -> Result<Vec<Counts>> {
    let mut counts = vec![Counts::new(); calendar.courses.len()];
    for job in 0..calendar.courses.len() {
        let Some(stages) = calendar.courses[job].stages().filter(|_| calendar.every(job).is_some()).cloned() else {
            continue;
        };
        let wanted = if calendar.timings[job].ended == 0 { 0 } else { stages.saving }..stages.all.len();
        let (states, mut timed) = (surroundings(calendar, job), Vec::new());
        let (mut left_s, mut timed_s) = (states.iter().map(|(_, seconds)| seconds).sum::<f64>(), 0.0);
        for (state, weight) in states.into_iter().take(MOST_STATES) {
            let enough = if state.faults.is_empty() { COVERED } else { COVERED_WITH_FAULTS };
            if wanted.is_empty() || timed_s >= enough * (timed_s + left_s) {
                continue;
            }
            left_s -= weight;
            let mut model = new_model()?;
            let mut bench = Bench::new(&mut model, forecast)?;
            bench.runner.enter(&state)?;
            bench.settle(Clock::Stopped, &[])?;
            let mut time = |stage: usize| bench.run_stage(&state, job, stage).map(|parts| bench.pace_of(parts).seconds);
            let seconds: Vec<f64> = wanted.clone().map(&mut time).collect::<Result<_>>()?;
            if !bench.runner.jobs[job].loses_ios {
                timed.push((seconds, weight));
                timed_s += weight;
            }
            counts.iter_mut().zip(&bench.runner.jobs).for_each(|(counts, job)| counts.add(&job.counts));
        }
        let mean = |counts: &dyn Fn(usize) -> bool| {
            let sum = |seconds: &[f64]| wanted.clone().zip(seconds).filter(|(it, _)| counts(*it)).map(|it| it.1).sum();
            mean_time(&timed.iter().map(|(seconds, weight)| (sum(seconds), *weight)).collect::<Vec<_>>())
        };
        if !timed.is_empty() && wanted.start == 0 {
            let held = mean(&|stage| stage < stages.saving && stages.all[stage].holds);
            calendar.timings[job].add_save(mean(&|stage| stage < stages.saving), held);
        }
        if !timed.is_empty() && stages.saving < stages.all.len() {
            calendar.timings[job].add_read(mean(&|stage| stage >= stages.saving));
        }
    }
    Ok(counts)
}
