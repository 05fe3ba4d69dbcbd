//! Which of the values that a scenario left unsaid its answer depends on.

use serde::Serialize;

use super::ExplainedJob;
use crate::input::settings::Basis;
use crate::input::{Result, Unit};
use crate::scenario::Parameter;
use crate::sim::{
    self,
    results::{Assumption, RunMethod},
};
use crate::study::sweep::{all_cores, in_parallel};
use crate::units::Pcie;

/// How much worse a value is tried: one with a source or a maker's rating, and one that is assumed or fitted elsewhere.
const SOURCED_DOUBT: f64 = 1.25;
const ASSUMED_DOUBT: f64 = 2.0;
/// A smaller loss than this is not reported.
const MATTERS: f64 = 0.02;
/// The most values that are confirmed by simulation.
const MOST_SIMULATED: usize = 10;
const MOST_OF_LARGE: usize = 3;
/// So many GPUs load the storage evenly enough to be screened by bounds alone.
const LARGE: u64 = 64;

#[derive(Serialize)]
pub struct Dependence {
    #[serde(flatten)]
    pub assumption: Assumption,
    /// The worse value that was simulated, and the gain of the job's metric under it, which is negative.
    pub tried: String,
    pub gain: f64,
}

/// A plausibly worse value, for the kinds of value that have a worse direction.
fn worsened(parameter: &Parameter) -> Option<String> {
    let (written, basis) = parameter.given.unstated()?;
    let is_guess = matches!(basis, Basis::Assumed(_) | Basis::Fitted(_));
    let doubt = if is_guess { ASSUMED_DOUBT } else { SOURCED_DOUBT };
    match parameter.key.unit {
        Some(unit @ (Unit::Rate | Unit::PerSecond)) => Some(unit.text(parameter.value? / doubt)),
        Some(unit @ Unit::Time) => Some(unit.text(parameter.value? * doubt)),
        Some(_) => None,
        None => {
            let link = written.parse::<Pcie>().ok().filter(|link| is_guess && link.generation > 1)?;
            Some(Pcie { generation: link.generation - 1, ..link }.to_string())
        }
    }
}

/// Screens every assumption in closed form, and simulates the likeliest. The most telling comes first.
pub(super) fn probe(subject: &ExplainedJob) -> Result<Vec<Dependence>> {
    let job = subject.scenario.spec.job.get_index_of(subject.job).unwrap_or_default();
    let is_large = subject.run.method == RunMethod::Reduced && subject.result().gpus >= LARGE;
    let closed_form = if is_large { sim::estimate_by_bounds } else { sim::estimate };
    let estimate = |assignments: &[String]| -> Result<f64> {
        Ok(closed_form(&subject.document.with(assignments)?.check()?, subject.path)?[job].gib_s)
    };
    let base = estimate(&[])?;
    let parameters = subject.scenario.parameters();
    let screen = |assumption: &Assumption| {
        let tried = worsened(parameters.iter().find(|parameter| parameter.name == assumption.key)?)?;
        let assignment = vec![format!("{}={tried}", assumption.key)];
        let gain = estimate(&assignment).ok()? / base - 1.0;
        (gain < -MATTERS / 4.0).then(|| (assignment, Dependence { assumption: assumption.clone(), tried, gain }))
    };
    let assumptions = &subject.run.assumptions;
    let screened = in_parallel(assumptions.len(), all_cores(), |index| Ok(screen(&assumptions[index])))?;
    let mut screened: Vec<_> = screened.into_iter().flatten().collect();
    screened.sort_by(|(_, a), (_, b)| a.gain.total_cmp(&b.gain));
    screened.truncate(if is_large { MOST_OF_LARGE } else { MOST_SIMULATED });
    let values = subject.simulate(&screened.iter().map(|(assignment, _)| assignment.as_slice()).collect::<Vec<_>>())?;
    let simulated = screened
        .into_iter()
        .zip(values)
        .filter_map(|((_, dependence), value)| Some(Dependence { gain: subject.gain(value?), ..dependence }));
    let mut confirmed: Vec<_> = simulated.filter(|dependence| dependence.gain <= -MATTERS).collect();
    confirmed.sort_by(|a, b| a.gain.total_cmp(&b.gain));
    Ok(confirmed)
}
