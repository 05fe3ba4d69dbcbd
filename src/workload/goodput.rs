//! What the phases of one `Cycle` come to over a horizon: how often each occurs, and what each training job keeps.
//!
//! The figures are means over where in its cycle a failure falls, or the horizon starts, so they have no noise.

use super::ai::spec::CheckpointSpec;
use super::cycle::{Cycle, Phase, Role};
use super::job::Job;
use super::outcome::{Outcome, seconds};
use crate::input::Named;
use crate::units::Time;

/// What the rest of a run knows of a job.
pub struct Placed {
    /// Its storage, by number, and the share of that which its transfers take.
    pub storage: Option<usize>,
    pub load: f64,
    /// Some tier of it keeps a shard when the node that wrote it dies.
    pub outlasts_a_node: bool,
}

/// One checkpoint of a training job, in seconds.
#[derive(Clone, Copy)]
pub(super) struct Schedule {
    pub every: f64,
    /// The training time that a save costs, and how long it takes to be durable.
    pub lost: f64,
    pub saved_in: f64,
    /// What `lost` is while no save has to wait for the one before.
    held: f64,
    /// From a failure until training goes on, and the failures a second that are mended from this checkpoint.
    pub recovery: f64,
    pub failures: f64,
}

impl Schedule {
    pub fn new(job: &Job, spec: &CheckpointSpec, lost: f64, saved_in: f64, restored_in: f64) -> Self {
        let every = job.paced(*spec.every).as_secs();
        Self {
            every,
            // An asynchronous checkpoint that outlasts the interval holds up the next one.
            lost: lost.max(saved_in - every),
            saved_in,
            held: lost,
            recovery: job.paced(spec.restart).as_secs() + restored_in,
            failures: spec.failure_every.as_ref().map_or(0.0, |period| 1.0 / job.paced(period.value).as_secs()),
        }
    }
}

/// The time that a second of training takes, with its checkpoints.
fn stretch(levels: &[Schedule]) -> f64 {
    1.0 + levels.iter().map(|level| level.lost / level.every).sum::<f64>()
}

/// The share of the time that goes into training which is kept, by Daly's formula for random failures. A checkpoint
/// is durable `saved_in` after the state that it holds.
pub(super) fn kept(levels: &[Schedule]) -> f64 {
    let survives = |level: &Schedule| {
        let in_a_cycle = level.failures * level.every * stretch(levels);
        let of_cycles = if in_a_cycle > 0.0 { in_a_cycle / in_a_cycle.exp_m1() } else { 1.0 };
        of_cycles * (-level.failures * (level.recovery + level.saved_in - level.lost)).exp()
    };
    levels.iter().map(survives).product::<f64>() / stretch(levels)
}

/// The interval of one of `levels` that keeps the most, to within half a per cent.
fn best_every(levels: &[Schedule], index: usize) -> f64 {
    let own = levels[index];
    let with = |every: f64| {
        let mut levels = levels.to_vec();
        levels[index] = Schedule { every, lost: own.held.max(own.saved_in - every), ..own };
        kept(&levels)
    };
    let intervals = (0..1600).map(|step| 1.01_f64.powi(step));
    intervals
        .map(|every| (every, with(every)))
        .reduce(|best, next| if next.1 > best.1 { next } else { best })
        .map_or(own.every, |it| it.0)
}

impl Cycle {
    fn late_s(&self, phase: Phase, job: usize) -> f64 {
        self.late_s.iter().filter(|it| (it.0, it.1) == (phase, job)).map(|it| it.2).sum::<f64>().max(0.0)
    }

    fn stalls(&self, job: usize) -> Option<usize> {
        if let Role::Checkpoint { stalls } = self.roles[job] { stalls } else { None }
    }

    /// Each checkpoint as it was measured, if it was.
    fn levels(&self, jobs: &Named<Job>, outcomes: &[Outcome], placed: &[Placed]) -> Option<Vec<(usize, Schedule)>> {
        let level = |index: usize, slower: f64| {
            let (spec, outcome) = (jobs[index].checkpoint()?, &outcomes[index]);
            let saved_in = outcome.checkpoint_s? * slower;
            let held = self.held[index].map_or(saved_in, Time::as_secs);
            let late = self.stalls(index).map_or(0.0, |training| self.late_s(Phase::Save(index), training));
            let restored_in = if spec.restore { outcome.restore_s? } else { 0.0 };
            Some((index, Schedule::new(&jobs[index], spec, held + late, saved_in, restored_in)))
        };
        let checkpoints = (0..jobs.len()).filter(|&job| matches!(self.roles[job], Role::Checkpoint { .. }));
        let alone: Vec<_> = checkpoints.map(|index| level(index, 1.0)).collect::<Option<_>>()?;
        // Another job's save is under way for a share of the time, and the two then share their storage.
        let slower = |own: usize| {
            let meets = |other: usize| {
                other != own
                    && placed[other].storage == placed[own].storage
                    && (self.stalls(other) != self.stalls(own) || self.stalls(own).is_none())
            };
            let excess = |other: usize| (placed[own].load + placed[other].load - 1.0).max(0.0);
            let others = alone.iter().filter(|(other, _)| meets(*other));
            1.0 + others.map(|(other, it)| it.saved_in / (it.every + it.lost) * excess(*other)).sum::<f64>()
        };
        alone.iter().map(|&(index, _)| level(index, slower(index))).collect()
    }

    /// A failure that takes a node with it is mended from the most frequent checkpoint that outlasts the node. Gives, by
    /// training job, the rate of those that none can mend.
    fn hand_on_node_losses(&self, jobs: &Named<Job>, placed: &[Placed], all: &mut [(usize, Schedule)]) -> Vec<f64> {
        let mut fatal = vec![0.0; jobs.len()];
        for nth in 0..all.len() {
            let index = all[nth].0;
            let (Some(training), false) = (self.stalls(index), placed[index].outlasts_a_node) else { continue };
            let losses = all[nth].1.failures * jobs[index].checkpoint().map_or(0.0, |spec| spec.node_loss.0);
            all[nth].1.failures -= losses;
            let safe = all
                .iter_mut()
                .filter(|(other, _)| self.stalls(*other) == Some(training) && placed[*other].outlasts_a_node);
            match safe.min_by(|a, b| a.1.every.total_cmp(&b.1.every)) {
                Some((_, level)) => level.failures += losses,
                None => fatal[training] += losses,
            }
        }
        fatal
    }

    /// Adds the horizon's figures to the jobs' outcomes. Gives how often each phase, as it was simulated, occurs in a
    /// second; nothing if the run had no checkpoint, or ended before its last phase.
    pub fn conclude(
        &self,
        jobs: &Named<Job>,
        outcomes: &mut [Outcome],
        placed: &[Placed],
        horizon: Time,
    ) -> Option<Vec<f64>> {
        let mut all = self.levels(jobs, outcomes, placed).filter(|all| !all.is_empty() && self.is_over())?;
        let fatal = self.hand_on_node_losses(jobs, placed, &mut all);
        let levels_of = |training: usize| -> Vec<Schedule> {
            all.iter().filter(|(index, _)| self.stalls(*index) == Some(training)).map(|it| it.1).collect()
        };
        let mut weights = vec![0.0; self.lasted_s.len()];
        for &(index, level) in &all {
            let together = self.stalls(index).map_or(vec![level], levels_of);
            let up = (1.0 - together.iter().map(|it| it.failures * it.recovery).sum::<f64>()).max(0.0);
            weights[Phase::Save(index).index()] = up / (level.every * stretch(&together));
            weights[Phase::Restore(index).index()] = level.failures;
            outcomes[index].checkpoint_s = Some(level.saved_in);
            outcomes[index].checkpoint_lost_s = self.stalls(index).map(|_| level.lost);
        }
        let disturbed: f64 = weights.iter().zip(&self.lasted_s).map(|(often, lasted)| often * lasted).sum();
        weights[0] = (1.0 - disturbed).max(0.0) / self.lasted_s[0].max(1e-12);

        for training in (0..jobs.len()).filter(|&job| self.roles[job] == Role::Training) {
            let others = all.iter().filter(|(index, _)| self.stalls(*index) != Some(training));
            let phases = others.flat_map(|&(index, _)| [Phase::Save(index), Phase::Restore(index)]);
            let held_up: f64 = phases.map(|phase| weights[phase.index()] * self.late_s(phase, training)).sum();
            outcomes[training].slow_down((1.0 - held_up).max(1e-6));
            let Some(utilisation) = outcomes[training].gpu_utilisation else { continue };
            let levels = levels_of(training);
            // Only the work since the last such failure is left at the end.
            let expected = fatal[training] * horizon.as_secs();
            let survives = if expected > 0.0 { -(-expected).exp_m1() / expected } else { 1.0 };
            let goodput = utilisation * kept(&levels) * survives;
            outcomes[training].goodput = Some(goodput);
            outcomes[training].lost_s = Some((1.0 - goodput) * horizon.as_secs());
            let own = all.iter().filter(|(index, _)| self.stalls(*index) == Some(training));
            for (nth, &(index, level)) in own.enumerate() {
                outcomes[index].best_every_s = (level.failures > 0.0).then(|| best_every(&levels, nth));
                let gone = "a dead node's shard is gone, and with it all the work so far; give the storage a `backed_by`, or add a checkpoint on shared storage";
                outcomes[index].warnings.extend((expected > 0.0).then(|| gone.to_owned()));
                outcomes[index].goodput = Some(goodput);
                outcomes[index].goodput_basis = Some(basis(level, horizon));
                let warning = "much work is done again, because failures come faster than it is saved";
                outcomes[index]
                    .warnings
                    .extend((level.failures * (level.every + level.recovery) > 1.0).then(|| warning.to_owned()));
            }
        }
        Some(weights)
    }
}

fn basis(level: Schedule, horizon: Time) -> String {
    let failures = match level.failures {
        0.0 => "no failures".to_owned(),
        rate => format!("a restore from it every {}", seconds(1.0 / rate)),
    };
    format!(
        "goodput is over {}, with a checkpoint every {} and {failures}",
        seconds(horizon.as_secs()),
        seconds(level.every)
    )
}
