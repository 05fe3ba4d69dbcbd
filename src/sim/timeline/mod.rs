//! A run over a horizon. The engine measures each state once, a stepper walks through the horizon at the measured paces,
//! and every figure is a sum over its segments. The exact method is the same walk, with every segment simulated.

mod apart;
mod bench;
mod book;
mod borrowing;
mod buffers;
mod goal;
mod names;
mod pace;
mod steady;
mod stepper;
mod sum;
mod transfers;

use super::forecast::RateEstimate;
use super::gather::gather;
use super::measured::Measured;
use super::model::{Model, placements};
use super::options::Options;
use super::results::{Run, Stop};
use crate::input::Result;
use crate::path::Path;
use crate::scenario::Scenario;
use crate::units::Time;
use crate::workload::calendar::{Calendar, Span};

pub fn run(scenario: &Scenario, path: Path, options: &Options) -> Result<Run> {
    let placements = placements(scenario)?;
    let new_model = || Model::new(scenario, &placements, path, scenario.spec.seed);
    let mut model = new_model()?;
    let (measured, calendar) = &*options.sharing().timeline(&model, || walk(scenario, new_model, options))?;
    let mut measured = measured.clone();
    let mut outcomes: Vec<_> = measured.jobs.iter().map(|job| job.figures.outcome.clone()).collect();
    model.conclude(calendar, &mut outcomes);
    measured.jobs.iter_mut().zip(outcomes).for_each(|(job, outcome)| job.figures.outcome = outcome);
    let stopped = if matches!(scenario.span(), Span::Horizon(_)) { Stop::Duration } else { Stop::WorkDone };
    Ok(Run { stopped, ..gather(&mut model, &measured, path, options)? })
}

fn walk<'s>(
    scenario: &Scenario,
    new_model: impl Fn() -> Result<Model<'s>>,
    options: &Options,
) -> Result<(Measured, Calendar)> {
    let mut model = new_model()?;
    let estimate = RateEstimate::of(&mut model)?;
    let forecast = estimate.forecast(&model, Time::NEVER)?;
    if model.jobs.iter().all(|job| job.profile.endless) {
        model.router.steadiness().drives_start_full = scenario.spec.duration.is_none();
        model.router.steadiness().rehash_every = estimate.rehash_every(forecast.measuring);
    }
    let mut stepper = stepper::Stepper::new(bench::Bench::new(&mut model, &forecast)?, options);
    stepper.walk(options)?;
    let apart = apart::time_saves_and_restores(&mut stepper.bench.calendar, &forecast, new_model)?;
    Ok((sum::measured(&stepper, &apart, options), stepper.bench.calendar))
}
