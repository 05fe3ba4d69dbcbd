//! Targets: checking results against them, and finding the cheapest design that meets them.

pub mod answer;
mod break_even;
mod candidate;
mod candidates;
mod expect;
mod goal;
mod judge;
mod money;
mod perturbation;
mod reverse;
mod scan;
mod search;
mod spec;
mod totals;

use answer::Answer;

pub use candidates::DesignSearch;
pub use expect::{Expectation, check_expectations, read_expectations};
pub use goal::Figure;
pub use spec::{PlanSpec, Targets};

use crate::input::Result;

impl DesignSearch {
    /// The cheapest design or, with `most`, the load that each design can take. `progress` hears the share that is done.
    pub fn answer(&self, progress: &(dyn Fn(f64) + Sync)) -> Result<Answer> {
        match self.spec.most.is_some() {
            true => self.most_load(progress),
            false => self.cheapest(progress),
        }
    }
}
