//! Which pace held for how long, in all and in each step of the plot over time.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::pace::Pace;
use crate::workload::calendar::Span;

/// The steps of the plot. Where the end is not known, they double in length once there are so many.
const STEPS: usize = 200;
const FIRST_STEP_S: f64 = 1e-6;

/// Seconds, by the number of a state and that of a pace.
pub type Entries = IndexMap<(usize, usize), f64, FxBuildHasher>;

pub struct Book {
    pub paces: Vec<Pace>,
    pub steps: Vec<Entries>,
    pub step_s: f64,
    is_open_ended: bool,
    pub elapsed_s: f64,
}

impl Book {
    pub fn new(span: Span) -> Self {
        let step_s = if let Span::Horizon(horizon) = span { horizon.as_secs() / STEPS as f64 } else { FIRST_STEP_S };
        Self { paces: Vec::new(), steps: Vec::new(), step_s, is_open_ended: span == Span::AllWork, elapsed_s: 0.0 }
    }

    /// Gives its number.
    pub fn add_pace(&mut self, pace: Pace) -> usize {
        self.paces.push(pace);
        self.paces.len() - 1
    }

    /// Adds the next `seconds` of the horizon.
    pub fn enter(&mut self, state: usize, pace: usize, seconds: f64) {
        let (from, to) = (self.elapsed_s, self.elapsed_s + seconds);
        while self.is_open_ended && to > self.step_s * STEPS as f64 {
            self.steps = self.steps.chunks(2).map(total).collect();
            self.step_s *= 2.0;
        }
        let step_of = |time: f64| ((time / self.step_s) as usize).min(STEPS - 1);
        let (first, last) = (step_of(from), step_of(to));
        self.steps.resize_with(self.steps.len().max(last + 1), Entries::default);
        for step in first..=last {
            let edge = |step: usize| step as f64 * self.step_s;
            let inside = if first == last { seconds } else { to.min(edge(step + 1)) - from.max(edge(step)) };
            *self.steps[step].entry((state, pace)).or_default() += inside.max(0.0);
        }
        self.elapsed_s = to;
    }
}

pub fn total(steps: &[Entries]) -> Entries {
    let mut sum = Entries::default();
    steps.iter().flatten().for_each(|(key, seconds)| *sum.entry(*key).or_default() += seconds);
    sum
}
