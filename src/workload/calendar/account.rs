//! Where each job's time has gone.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::state::{Activity, State};
use crate::units::Time;

/// The time in one state, and the part of it in which each job's GPUs computed.
#[derive(Clone, Default)]
pub struct Spent {
    pub seconds: f64,
    pub computed_s: Vec<f64>,
}

/// Every state so far, in the order in which they first occurred.
pub type Log = IndexMap<State, Spent, FxBuildHasher>;

/// A job's saves, and its restores or loads. One that lost I/Os is not timed.
#[derive(Clone, Default)]
pub struct Timings {
    pub begun: u64,
    /// The saves that have come to their end.
    pub ended: u64,
    /// Those of them that lost I/Os, the runs of such saves, and whether the latest was one.
    pub failed: u64,
    pub outages: u64,
    is_failing: bool,
    saves: Mean,
    holds: Mean,
    reads: Mean,
    /// All the time for which it has held training up.
    pub held_s: f64,
}

#[derive(Clone, Copy, Default)]
struct Mean {
    sum_s: f64,
    count: u64,
}

impl Mean {
    fn add(&mut self, time: Time) {
        (self.sum_s, self.count) = (self.sum_s + time.as_secs(), self.count + 1);
    }

    fn get(self) -> Option<f64> {
        (self.count > 0).then(|| self.sum_s / self.count as f64)
    }
}

impl Timings {
    pub fn add_save(&mut self, took: Time, held: Time) {
        self.saves.add(took);
        self.holds.add(held);
        self.is_failing = false;
    }

    pub fn add_failed_save(&mut self) {
        self.failed += 1;
        self.outages += u64::from(!std::mem::replace(&mut self.is_failing, true));
    }

    pub fn add_read(&mut self, took: Time) {
        self.reads.add(took);
    }

    /// The mean time until a save is durable.
    pub fn saved_s(&self) -> Option<f64> {
        self.saves.get()
    }

    /// The mean time for which one save held training up.
    pub fn hold_s(&self) -> Option<f64> {
        self.holds.get()
    }

    pub fn read_s(&self) -> Option<f64> {
        self.reads.get()
    }
}

/// The time in which `job` was not idle, and that in which its GPUs computed.
pub fn active_and_computed_s(log: &Log, job: usize) -> (f64, f64) {
    let active = log.iter().filter(|(state, _)| state.jobs[job] != Activity::Idle);
    active.fold((0.0, 0.0), |sum, (_, spent)| (sum.0 + spent.seconds, sum.1 + spent.computed_s[job]))
}

/// The time that `training` lost by running slower while its `checkpoint` was written behind its back. `is_own` picks
/// all of its checkpoints, which share the blame where they meet.
pub fn slowed_s(log: &Log, training: usize, checkpoint: usize, is_own: impl Fn(usize) -> bool) -> f64 {
    let slowed = |(state, spent): (&State, &Spent)| {
        let meets =
            matches!((state.jobs[training], state.jobs[checkpoint]), (Activity::Running(_), Activity::Stage(_)));
        let usual = log.get(&meets.then(|| state.without(&is_own))?).filter(|it| it.computed_s[training] > 0.0)?;
        let lost = spent.seconds - spent.computed_s[training] * usual.seconds / usual.computed_s[training];
        Some(lost / state.staged().filter(|(job, _)| is_own(*job)).count() as f64)
    };
    log.iter().filter_map(slowed).sum::<f64>().max(0.0)
}
