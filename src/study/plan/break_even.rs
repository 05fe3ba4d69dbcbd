//! How far below its quote the storage may fall before a design misses a target.

use super::candidates::DesignSearch;
use super::goal::Figure;
use super::perturbation::{Perturbation, storage_devices};
use crate::input::Result;
use crate::study::sweep::in_parallel;

/// The width of the last bracket, as a share of the quote.
const PRECISION: f64 = 0.02;
/// Rounds that try a guess. Later ones cut the bracket in three, which always ends.
const GUESSES: usize = 2;

fn with_storage(storage: f64) -> Perturbation {
    Perturbation { storage, ..Perturbation::AS_WRITTEN }
}

impl DesignSearch {
    /// The least share of its bandwidth at which the targets were seen to hold, of a design on which they do.
    pub(super) fn break_even(&self, candidate: usize) -> Result<Option<f64>> {
        // Without a target only a backlog could break, so without arrivals every share holds and needs no run.
        let can_break = !self.spec.target.is_empty() || self.simulate(candidate, with_storage(1.0))?.has_arrivals;
        if storage_devices(&self.document(candidate)?.check()?).is_empty() {
            return Ok(None);
        }
        let (mut fails, mut holds, mut latest, mut round) = (0.0, 1.0, 1.0, 0);
        while holds - fails > PRECISION + 1e-9 {
            let guess = if can_break { self.guess(candidate, latest)? } else { None };
            let guess = guess.map(|guess| [guess - PRECISION / 2.0, guess + PRECISION / 2.0]);
            let guess =
                guess.filter(|[low, high]| round < GUESSES && *low > f64::max(fails, PRECISION) && *high < holds);
            let [low, high] = guess.unwrap_or([1.0, 2.0].map(|part| fails + (holds - fails) * part / 3.0));
            let holds_at = |index: usize| Ok(!can_break || self.holds(candidate, with_storage([low, high][index]))?);
            let held = in_parallel(2, self.threads, holds_at)?;
            (fails, holds, latest) = match held[..] {
                [_, false] => (high, holds, high),
                [false, _] => (low, high, high),
                _ => (fails, low, low),
            };
            round += 1;
        }
        Ok(Some(holds))
    }

    /// Where the tightest target would just hold, if its figure went in step with the storage from `share` on.
    fn guess(&self, candidate: usize, share: f64) -> Result<Option<f64>> {
        let measured = self.simulate(candidate, with_storage(share))?;
        // A share of time says nothing of the storage while it is near 100%.
        let telling = self.goals.iter().zip(&measured.values).filter(|(goal, value)| match goal.figure {
            Figure::Capacity
            | Figure::FailedIos
            | Figure::GrowingBacklog
            | Figure::Unsteady
            | Figure::Overflow
            | Figure::Goodput => false,
            Figure::GpuUtilisation => value.is_some_and(|utilisation| utilisation < 0.99),
            _ => true,
        });
        Ok(telling.map(|(goal, &value)| share / goal.score(value)).reduce(f64::max))
    }
}
