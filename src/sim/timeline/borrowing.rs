//! Lets one measurement of a save stand for all passes of a light job, whose cache hits the save cannot feel.

use rustc_hash::FxHashMap;

use super::bench::Bench;
use crate::workload::calendar::{Activity, State};

/// A job computes as much in two states if it differs by this share at most.
const ALIKE: f64 = 0.02;

/// The state that was measured last, by what it has in common with those that may borrow from it.
#[derive(Default)]
pub struct Lenders(FxHashMap<State, State>);

/// The same with every light job in its first pass.
fn in_common(state: &State, bench: &Bench) -> State {
    let first = |(activity, &is_light): (&Activity, &bool)| match activity {
        Activity::Running(_) if is_light => Activity::Running(0),
        Activity::Paused(_) if is_light => Activity::Paused(0),
        _ => *activity,
    };
    let jobs = state.jobs.iter().zip(&bench.runner.forecast.is_light).map(first).collect();
    State { jobs, faults: state.faults.clone() }
}

impl Lenders {
    pub fn add(&mut self, state: &State, bench: &Bench) {
        self.0.insert(in_common(state, bench), state.clone());
    }

    /// A state whose pace holds for this one too. `paces` has the number of each that has been measured.
    pub fn find(&self, state: &State, bench: &Bench, paces: &FxHashMap<State, usize>) -> Option<&State> {
        let lender = self.0.get(&in_common(state, bench))?;
        let pace_of = |state: &State| Some(&bench.book.paces[*paces.get(state)?]);
        let (lent, before, now) = (pace_of(lender)?, pace_of(&lender.quiet())?, pace_of(&state.quiet())?);
        // A job that the save holds up would fare otherwise with other hits. Less than a step may be the window's edge.
        let is_unmoved = |job: usize| {
            let lost_s = (before.work[job] - lent.work[job]) * lent.seconds;
            (now.work[job] - before.work[job]).abs() <= ALIKE
                && lost_s <= bench.runner.model.jobs[job].profile.period.as_secs().max(ALIKE * lent.seconds)
        };
        state.running().filter(|&job| state.jobs[job] != lender.jobs[job]).all(is_unmoved).then_some(lender)
    }
}
