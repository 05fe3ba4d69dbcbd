//! What failures at random times cost a training job. They are the one thing that is added by formula.

use super::job::Job;
use super::spec::ai::CheckpointSpec;
use crate::units::Time;

/// One checkpoint of a training job, in seconds.
#[derive(Clone, Copy)]
pub(super) struct Schedule {
    pub every: f64,
    /// The training time that a save costs, and how long it takes to be durable.
    pub lost: f64,
    saved_in: f64,
    /// What `lost` is while no save has to wait for the one before.
    held: f64,
    restored_in: f64,
    /// The failures a second that are mended from this checkpoint, and the seconds of restart that they bring each second.
    pub failures: f64,
    restarting: f64,
}

impl Schedule {
    pub fn new(job: &Job, spec: &CheckpointSpec, lost: f64, saved_in: f64, restored_in: f64) -> Self {
        let every = job.paced(*spec.every).as_secs();
        let failures = spec.failure_every.as_ref().map_or(0.0, |period| 1.0 / job.paced(period.value).as_secs());
        // An asynchronous checkpoint that outlasts the interval holds up the next one.
        let overrun = saved_in - every;
        Self {
            every,
            lost: lost.max(overrun),
            held: lost,
            restarting: failures * job.paced(spec.restart).as_secs(),
            saved_in,
            restored_in,
            failures,
        }
    }

    /// From a failure until training goes on.
    pub fn recovery(&self) -> f64 {
        self.restored_in + if self.failures > 0.0 { self.restarting / self.failures } else { 0.0 }
    }

    /// Leaves a `share` of its failures to another checkpoint, or to none. Each still costs its own restart.
    pub fn hand_on(&mut self, share: f64, other: Option<&mut Self>) {
        if let Some(other) = other {
            other.failures += self.failures * share;
            other.restarting += self.restarting * share;
        }
        self.failures *= 1.0 - share;
        self.restarting *= 1.0 - share;
    }
}

/// The time that a second of training takes, with its checkpoints.
pub(super) fn stretch(levels: &[Schedule]) -> f64 {
    1.0 + levels.iter().map(|level| level.lost / level.every).sum::<f64>()
}

/// The share of its work that a job keeps in spite of failures, by Daly's formula. A checkpoint is durable `saved_in`
/// after the state that it holds.
pub(super) fn survives(levels: &[Schedule]) -> f64 {
    let of_level = |level: &Schedule| {
        let in_a_cycle = level.failures * level.every * stretch(levels);
        let of_cycles = if in_a_cycle > 0.0 { in_a_cycle / in_a_cycle.exp_m1() } else { 1.0 };
        of_cycles * (-level.failures * (level.recovery() + (level.saved_in - level.lost).max(0.0))).exp()
    };
    levels.iter().map(of_level).product()
}

/// The share that is left where failures that nothing can mend come at this `rate`: the work since the last of them.
pub(super) fn survives_fatal(rate: f64, over: Time) -> f64 {
    let expected = rate * over.as_secs();
    if expected > 0.0 { -(-expected).exp_m1() / expected } else { 1.0 }
}

/// The interval of one of `levels` that keeps the most, to within half a per cent.
pub(super) fn best_every(levels: &[Schedule], index: usize) -> f64 {
    let own = levels[index];
    let kept = |every: f64| {
        let mut levels = levels.to_vec();
        levels[index] = Schedule { every, lost: own.held.max(own.saved_in - every), ..own };
        survives(&levels) / stretch(&levels)
    };
    let intervals = (0..1600).map(|step| 1.01_f64.powi(step));
    intervals
        .map(|every| (every, kept(every)))
        .reduce(|best, next| if next.1 > best.1 { next } else { best })
        .map_or(own.every, |it| it.0)
}
