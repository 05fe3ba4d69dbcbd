//! Which of the values that a scenario left unsaid its answer depends on.

use serde::Serialize;

use super::ExplainedJob;
use crate::input::Result;
use crate::sim::{self, results::Assumption};
use crate::units::{Pcie, PerSecond, Rate, Time};

/// How much worse a value is tried: one with a source or a maker's rating, and one that is assumed or fitted elsewhere.
const SOURCED_DOUBT: f64 = 1.25;
const ASSUMED_DOUBT: f64 = 2.0;
/// A smaller loss than this is not reported.
const MATTERS: f64 = 0.02;
/// The most values that are confirmed by simulation.
const MOST_SIMULATED: usize = 10;

#[derive(Serialize)]
pub struct Dependence {
    #[serde(flatten)]
    pub assumption: Assumption,
    /// The worse value that was simulated, and the gain of the job's metric under it, which is negative.
    pub tried: String,
    pub gain: f64,
}

/// A plausibly worse value, for the kinds of value that have a worse direction.
fn worsened(assumption: &Assumption) -> Option<String> {
    let is_guess = ["assumed", "fitted"].iter().any(|word| assumption.basis.starts_with(word))
        && !assumption.basis.contains("rating");
    let (value, doubt) = (&assumption.value, if is_guess { ASSUMED_DOUBT } else { SOURCED_DOUBT });
    let rate = || value.parse::<Rate>().ok().map(|rate| (rate * (1.0 / doubt)).to_string());
    let time = || value.parse::<Time>().ok().map(|time| (time * doubt).to_string());
    let operations = || {
        value
            .parse::<PerSecond>()
            .ok()
            .filter(|_| value.ends_with("/s"))
            .map(|rate| PerSecond(rate.0 / doubt).to_string())
    };
    let link = || {
        value
            .parse::<Pcie>()
            .ok()
            .filter(|link| is_guess && link.generation > 1)
            .map(|link| Pcie { generation: link.generation - 1, ..link }.to_string())
    };
    rate().or_else(time).or_else(operations).or_else(link)
}

/// Screens every assumption in closed form, and simulates the likeliest. The most telling comes first.
pub(super) fn probe(subject: &ExplainedJob) -> Result<Vec<Dependence>> {
    let job = subject.scenario.spec.job.get_index_of(subject.job).unwrap_or_default();
    let estimate = |assignments: &[String]| -> Result<f64> {
        Ok(sim::estimate(&subject.document.with(assignments)?.check()?, subject.path)?[job].gib_s)
    };
    let base = estimate(&[])?;
    let screen = |assumption: &Assumption| {
        let tried = worsened(assumption)?;
        let assignment = vec![format!("{}={tried}", assumption.key)];
        let gain = estimate(&assignment).ok()? / base - 1.0;
        (gain < -MATTERS / 4.0).then(|| (assignment, Dependence { assumption: assumption.clone(), tried, gain }))
    };
    let mut screened: Vec<_> = subject.run.assumptions.iter().filter_map(screen).collect();
    screened.sort_by(|(_, a), (_, b)| a.gain.total_cmp(&b.gain));
    screened.truncate(MOST_SIMULATED);
    let values = subject.simulate(&screened.iter().map(|(assignment, _)| assignment.as_slice()).collect::<Vec<_>>())?;
    let simulated = screened
        .into_iter()
        .zip(values)
        .filter_map(|((_, dependence), value)| Some(Dependence { gain: subject.gain(value?), ..dependence }));
    let mut confirmed: Vec<_> = simulated.filter(|dependence| dependence.gain <= -MATTERS).collect();
    confirmed.sort_by(|a, b| a.gain.total_cmp(&b.gain));
    Ok(confirmed)
}
