//! Whether one design meets the targets, given the spread over seeds and the model's error.

use super::answer::{Check, Design, Verdict};
use super::candidate::generator_of;
use super::candidates::{BRIEF, DesignSearch, MAX_MODEL_ERROR};
use super::goal::{Figure, Goal};
use super::perturbation::Perturbation;
use crate::input::Result;
use crate::sim;
use crate::sim::results::Run;
use crate::sim::trust::TAIL_LATENCY;
use crate::study::sweep::in_parallel;

/// For what no measurement covers: the error that predictions from the catalogue alone aim to stay within.
const ASSUMED_ERROR: f64 = 0.25;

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
    /// A run of one request on each GPU, which shows a design's routes cheaply.
    fn probe(&self, candidate: usize, options: &sim::Options) -> Result<Run> {
        let (scenario, path) = (self.document(candidate)?.check()?, self.candidates[candidate].path);
        let mut probe = sim::sample_of(&scenario)?.into_owned();
        (probe.spec.duration, probe.spec.warm_up, probe.spec.horizon) = (None, None, None);
        for job in probe.spec.job.values_mut() {
            *job = job.in_miniature(generator_of(&scenario, job, path)?.profile().typical);
        }
        sim::run(&probe, path, options)
    }

    /// The model's error for a design, and where that figure comes from.
    fn model_error(&self, candidate: usize) -> Result<(f64, String)> {
        if let Some(error) = &self.spec.model_error {
            return Ok((error.0, "set in the plan".to_owned()));
        }
        let trust = self.probe(candidate, &BRIEF)?.trust;
        // A model that is too fast by `error` describes a system that is this much slower.
        let known = trust.median_error.map(|error| (error / (1.0 + error)).min(MAX_MODEL_ERROR));
        let judges_tail = self.goals.iter().any(|goal| matches!(goal.figure, Figure::P99 | Figure::P999));
        // The known error is that of throughput, which says nothing of the tail's.
        let others = trust.unvalidated.iter().map(String::as_str).filter(|case| *case != TAIL_LATENCY);
        let unvalidated = judges_tail.then_some(TAIL_LATENCY).into_iter().chain(others).next();
        Ok(match (known, unvalidated) {
            (Some(error), None) if trust.calibrated => (error, "from the median error after calibration".to_owned()),
            (Some(error), None) => (error, "from the median error that validation found for such routes".to_owned()),
            (_, case) => {
                let worse = known.filter(|&error| error > ASSUMED_ERROR).map(|error| {
                    format!("; beware that measured single nodes were off by what would make it {:.0}%", error * 100.0)
                });
                let case = case.unwrap_or("such routes");
                (ASSUMED_ERROR, format!("assumed, as no measurement covers {case}{}", worse.unwrap_or_default()))
            }
        })
    }

    pub(super) fn could_hold(&self, candidate: usize, speed: f64) -> Result<bool> {
        let scenario = self.document(candidate)?.check()?;
        self.priced(candidate)?.could_hold(&scenario, self.candidates[candidate].path, &self.goals, speed)
    }

    pub(super) fn holds(&self, candidate: usize, trial: Perturbation) -> Result<bool> {
        let measured = self.simulate(candidate, trial)?;
        Ok(self.goals.iter().zip(&measured.values).all(|(goal, &value)| goal.holds(value)))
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
        if !self.could_hold(candidate, 1.0)? {
            return Ok(Screening::Pruned);
        }
        let speed = 1.0 - self.model_error(candidate)?.0;
        if !self.could_hold(candidate, speed)? {
            return Ok(Screening::Pruned);
        }
        for trial in self.trials_at(speed).chain([Perturbation::AS_WRITTEN]) {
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
                true if goal.holds(pessimistic) => Verdict::Met,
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
                targets.push(Check { pessimistic, ..Check::new(goal, value, verdict) });
            }
        }
        let priced = self.priced(candidate)?;
        Ok(Design {
            choice: self.candidates[candidate].choice.clone(),
            cost: priced.cost,
            money: self.money(candidate)?,
            goodput: measured.goodput,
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
            assumptions: self.probe(candidate, &sim::Options::default())?.assumptions,
        })
    }
}

/// It is missing if any value is.
fn worst(goal: &Goal, values: &[Option<f64>]) -> Option<f64> {
    values.iter().copied().reduce(|a, b| Some(goal.worse(a?, b?))).flatten()
}
