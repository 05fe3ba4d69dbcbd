//! Whether one design meets the targets, given the spread over seeds and the model's error.

use super::answer::{Check, Design, Verdict};
use super::candidate::generator_of;
use super::candidates::{DesignSearch, MAX_MODEL_ERROR};
use super::goal::Goal;
use super::perturbation::Perturbation;
use crate::input::Result;
use crate::sim;
use crate::sim::results::Assumption;
use crate::study::sweep::in_parallel;

/// The least chance at which a target counts as met.
const SURE: f64 = 0.9;

/// What it took to find whether a design's targets hold.
#[derive(Clone, Copy, PartialEq)]
pub enum Screening {
    Pruned,
    Fails,
    Holds,
}

/// A way to screen a candidate.
pub type Screen = fn(&DesignSearch, usize) -> Result<Screening>;

impl DesignSearch {
    /// From a run of one request on each GPU, which shows a design's routes cheaply.
    fn assumptions(&self, candidate: usize) -> Result<Vec<Assumption>> {
        let (scenario, path) = (self.document(candidate)?.check()?, self.candidates[candidate].path);
        let mut probe = sim::sample_of(&scenario)?.into_owned();
        (probe.spec.duration, probe.spec.warm_up, probe.spec.horizon) = (None, None, None);
        for job in probe.spec.job.values_mut() {
            *job = job.in_miniature(generator_of(&scenario, job, path)?.profile().typical);
        }
        Ok(sim::run(&probe, path, &sim::Options::default())?.assumptions)
    }

    /// How much slower than simulated a design may be, and where that figure comes from.
    fn model_error(&self, candidate: usize) -> Result<(f64, String)> {
        if let Some(error) = &self.spec.model_error {
            return Ok((error.0, "set in the plan".to_owned()));
        }
        let slower = 1.0 - self.simulate(candidate, Perturbation::AS_WRITTEN)?.sure_speed;
        Ok((slower.clamp(0.0, MAX_MODEL_ERROR), "by its range, it is at least that fast nine times in ten".to_owned()))
    }

    pub(super) fn could_hold(&self, candidate: usize, speed: f64) -> Result<bool> {
        let scenario = self.document(candidate)?.check()?;
        self.priced(candidate)?.could_hold(&scenario, self.candidates[candidate].path, &self.goals, speed)
    }

    pub(super) fn holds(&self, candidate: usize, trial: Perturbation) -> Result<bool> {
        let measured = self.simulate(candidate, trial)?;
        Ok(self.goals.iter().zip(&measured.values).all(|(goal, &value)| goal.holds(value)))
    }

    /// Whether the goal of this `index` holds in enough of the draws. A plan that states `model_error` goes by that alone.
    fn is_likely(&self, candidate: usize, index: usize) -> Result<bool> {
        let chance = self.simulate(candidate, Perturbation::AS_WRITTEN)?.chances[index];
        Ok(self.spec.model_error.is_some() || chance.is_none_or(|chance| chance >= SURE))
    }

    /// Whether the targets hold in one simulation of the design as it is written.
    pub(super) fn screen_as_written(&self, candidate: usize) -> Result<Screening> {
        if !self.could_hold(candidate, 1.0)? {
            return Ok(Screening::Pruned);
        }
        Ok(if self.holds(candidate, Perturbation::AS_WRITTEN)? { Screening::Holds } else { Screening::Fails })
    }

    /// Whether the targets are met. It stops at the first sign that they are not.
    pub(super) fn screen(&self, candidate: usize) -> Result<Screening> {
        if !self.could_hold(candidate, self.spec.model_error.as_ref().map_or(1.0, |error| 1.0 - error.0))? {
            return Ok(Screening::Pruned);
        }
        let speed = 1.0 - self.model_error(candidate)?.0;
        if !self.holds(candidate, Perturbation::AS_WRITTEN)? || !self.could_hold(candidate, speed)? {
            return Ok(Screening::Fails);
        }
        for index in 0..self.goals.len() {
            if !self.is_likely(candidate, index)? {
                return Ok(Screening::Fails);
            }
        }
        for trial in self.trials_at(speed) {
            if !self.holds(candidate, trial)? {
                return Ok(Screening::Fails);
            }
        }
        Ok(Screening::Holds)
    }

    fn trials_at(&self, speed: f64) -> impl Iterator<Item = Perturbation> {
        (0..*self.spec.seeds).map(move |seed| Perturbation { speed, seed, ..Perturbation::AS_WRITTEN })
    }

    /// Each goal's value on each seed.
    fn values_at(&self, candidate: usize, speed: f64) -> Result<Vec<Vec<Option<f64>>>> {
        let trials: Vec<_> = self.trials_at(speed).collect();
        let seeds = in_parallel(trials.len(), self.threads, |index| self.simulate(candidate, trials[index]))?;
        Ok((0..self.goals.len()).map(|goal| seeds.iter().map(|seed| seed.values[goal]).collect()).collect())
    }

    /// A design with the verdict on each of its targets.
    pub(super) fn judge(&self, candidate: usize) -> Result<Design> {
        let (model_error, basis) = self.model_error(candidate)?;
        let measured = self.simulate(candidate, Perturbation::AS_WRITTEN)?;
        let slow = self.values_at(candidate, 1.0 - model_error)?;
        let mut targets = Vec::new();
        for (index, (goal, &value)) in self.goals.iter().zip(&measured.values).enumerate() {
            let pessimistic = worst(goal, &slow[index]);
            let verdict = match goal.holds(value) {
                true if goal.holds(pessimistic) && self.is_likely(candidate, index)? => Verdict::Met,
                true => Verdict::Undecided,
                false => {
                    let fast = self.values_at(candidate, 1.0 + model_error)?;
                    if fast[index].iter().any(|&value| goal.holds(value)) {
                        Verdict::Undecided
                    } else {
                        Verdict::Missed
                    }
                }
            };
            if verdict != Verdict::Met || !goal.implied {
                targets.push(Check {
                    pessimistic,
                    chance: measured.chances[index],
                    ..Check::new(goal, value, verdict)
                });
            }
        }
        let priced = self.priced(candidate)?;
        Ok(Design {
            choice: self.candidates[candidate].choice.clone(),
            cost: priced.cost,
            money: self.money(candidate)?,
            goodput: if self.spec.gpu_hour.is_some() {
                self.on_a_usual_day(candidate)?.goodput
            } else {
                measured.goodput
            },
            checkpoints: measured.cycles.clone(),
            quoted_gb_s: priced.quoted_gb_s,
            bill: priced.bill.clone(),
            gpus: priced.gpus,
            verdict: targets.iter().map(|check| check.verdict).max().unwrap_or(Verdict::Met),
            targets,
            bottlenecks: measured.bottlenecks.clone(),
            model_error,
            model_error_basis: basis,
            notes: measured.notes.clone(),
            assumptions: self.assumptions(candidate)?,
        })
    }
}

/// It is missing if any value is.
fn worst(goal: &Goal, values: &[Option<f64>]) -> Option<f64> {
    values.iter().copied().reduce(|a, b| Some(goal.worse(a?, b?))).flatten()
}
