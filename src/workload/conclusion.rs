//! The figures that follow from the calendar: the times of saves and loads, and what each training job keeps.

use super::calendar::account::{Spent, active_and_computed_s, slowed_s};
use super::calendar::{Calendar, Span, State};
use super::course::Course;
use super::goodput::{Schedule, best_every, stretch, survives, survives_fatal};
use super::job::Job;
use super::outcome::{Outcome, seconds};
use crate::input::Named;
use crate::units::Time;

/// The horizon of a scenario that saves checkpoints and states none.
pub const USUAL_HORIZON: Time = Time::secs(30 * 86_400);

impl Calendar {
    fn checkpoints_of(&self, training: usize) -> impl Iterator<Item = usize> {
        (0..self.stalls.len()).filter(move |&job| self.stalls[job] == Some(training))
    }

    fn slowed_s(&self, training: usize, checkpoint: usize) -> f64 {
        slowed_s(&self.log, training, checkpoint, |job| self.stalls[job] == Some(training))
    }

    /// The time in which a job was active, less what its own checkpoints cost it; and the time in which it computed.
    pub fn free_and_computed_s(&self, job: usize) -> (f64, f64) {
        let (active_s, computed_s) = active_and_computed_s(&self.log, job);
        let lost_s: f64 = self.checkpoints_of(job).map(|it| self.timings[it].held_s + self.slowed_s(job, it)).sum();
        ((active_s - lost_s).max(computed_s), computed_s)
    }

    /// For each of a training job's tiers: the time in which its GPUs computed on samples from there.
    pub fn served_by_tier(&self, job: usize) -> Vec<f64> {
        let passes = self.courses[job].passes();
        let served = |tier: usize| {
            let in_state = |(state, spent): (&State, &Spent)| {
                Some(passes[state.jobs[job].pass()?].shares[tier] * spent.computed_s[job])
            };
            self.log.iter().filter_map(in_state).sum()
        };
        (0..passes.first().map_or(0, |pass| pass.shares.len())).map(served).collect()
    }

    /// Adds its figures to the jobs' own. `outlasts_a_node` says whether a job's storage keeps a dead node's shard.
    pub fn conclude(&self, jobs: &Named<Job>, outcomes: &mut [Outcome], outlasts_a_node: &[bool]) {
        for (job, outcome) in outcomes.iter_mut().enumerate() {
            self.time_stages(job, &jobs[job], outcome);
        }
        if jobs.values().any(|job| job.checkpoint().is_some_and(|it| it.stalls.is_some()))
            || (0..jobs.len()).any(|job| self.every(job).is_some())
        {
            let trainings = (0..jobs.len()).filter(|&job| matches!(self.courses[job], Course::Training(_)));
            for training in trainings {
                self.add_goodput(training, jobs, outcomes, outlasts_a_node);
            }
        }
    }

    fn time_stages(&self, index: usize, job: &Job, outcome: &mut Outcome) {
        let (Some(stages), timings) = (self.courses[index].stages(), &self.timings[index]) else { return };
        let (saves, reads) = (stages.saving > 0, stages.saving < stages.all.len());
        let missing = match job.checkpoint() {
            Some(_) if saves && timings.saved_s().is_none() => Some("the checkpoint was durable"),
            _ if !reads || timings.read_s().is_some() => None,
            Some(_) => Some("the checkpoint was restored"),
            None => Some("the model was loaded"),
        };
        let setting = if self.span == Span::Run { "duration" } else { "horizon" };
        let is_cut = !self.has_ended(index) && self.every(index).is_none();
        outcome.warnings.extend(missing.filter(|_| is_cut).map(|what| Outcome::cut_short_by(setting, what)));
        outcome.checkpoint_s = timings.saved_s();
        *(if job.checkpoint().is_some() { &mut outcome.restore_s } else { &mut outcome.load_s }) = timings.read_s();
    }

    /// The checkpoint as it was measured, if it was.
    fn schedule(&self, training: usize, index: usize, job: &Job) -> Option<Schedule> {
        let (spec, timings) = (job.checkpoint()?, &self.timings[index]);
        let lost = timings.hold_s()? + self.slowed_s(training, index) / timings.begun.max(1) as f64;
        Some(Schedule::new(job, spec, lost, timings.saved_s()?, if spec.restore { timings.read_s()? } else { 0.0 }))
    }

    /// The share of its work that a job keeps although saves fail. A failure then goes back to the last good save.
    fn survives_failed_saves(&self, checkpoint: usize, level: &Schedule) -> f64 {
        let timings = &self.timings[checkpoint];
        let outage = Time::from_secs(level.every * timings.failed as f64 / timings.outages.max(1) as f64);
        1.0 - timings.failed as f64 / timings.ended.max(1) as f64 * (1.0 - survives_fatal(level.failures, outage))
    }

    fn add_goodput(
        &self,
        training: usize,
        jobs: &Named<Job>,
        outcomes: &mut [Outcome],
        outlasts: &[bool],
    ) -> Option<()> {
        let own: Vec<usize> = self.checkpoints_of(training).collect();
        let mut levels: Vec<_> = own.iter().map(|&it| self.schedule(training, it, &jobs[it])).collect::<Option<_>>()?;
        let (utilisation, (active_s, computed_s)) =
            (outcomes[training].gpu_utilisation?, active_and_computed_s(&self.log, training));
        // A run that is shorter than a horizon holds one save, which the formula repeats.
        let (computing, over) = match self.span {
            Span::Run => (utilisation / stretch(&levels), USUAL_HORIZON),
            _ => (computed_s / active_s, Time::from_secs(active_s)),
        };
        let node_loss = |nth: usize| jobs[own[nth]].checkpoint().map_or(0.0, |spec| spec.node_loss.0);
        let fatal = hand_on_node_losses(&mut levels, node_loss, |nth| outlasts[own[nth]]);
        let unsaved: f64 = own.iter().zip(&levels).map(|(&it, level)| self.survives_failed_saves(it, level)).product();
        let goodput = computing.min(1.0) * survives(&levels) * survives_fatal(fatal, over) * unsaved;
        let over_s = if self.span == Span::Run { over.as_secs() } else { active_s };
        (outcomes[training].goodput, outcomes[training].lost_s) = (Some(goodput), Some((1.0 - goodput) * over_s));
        for (nth, (&index, level)) in own.iter().zip(&levels).enumerate() {
            let outcome = &mut outcomes[index];
            (outcome.goodput, outcome.checkpoint_lost_s) = (Some(goodput), Some(level.lost));
            outcome.best_every_s = (level.failures > 0.0).then(|| best_every(&levels, nth));
            outcome.goodput_basis = Some(basis(level, over_s));
            let warnings = [
                (
                    self.timings[index].failed > 0 && level.failures > 0.0,
                    "while its saves fail, a failure of the training job loses all work since the last good save",
                ),
                (
                    fatal > 0.0,
                    "a dead node's shard is gone, and with it all the work so far; give the storage a `backed_by`, or \
                     add a checkpoint on shared storage",
                ),
                (
                    level.failures * (level.every + level.recovery()) > 1.0,
                    "much work is done again, because failures come faster than it is saved",
                ),
            ];
            outcome
                .warnings
                .extend(warnings.iter().filter(|(applies, _)| *applies).map(|(_, text)| (*text).to_owned()));
        }
        Some(())
    }
}

/// A failure that takes a node with it is mended from the most frequent checkpoint that outlasts the node. Gives the
/// rate of those that none can mend.
fn hand_on_node_losses(
    levels: &mut [Schedule],
    node_loss: impl Fn(usize) -> f64,
    outlasts: impl Fn(usize) -> bool,
) -> f64 {
    let all = 0..levels.len();
    let safe = all.clone().filter(|&nth| outlasts(nth)).min_by(|&a, &b| levels[a].every.total_cmp(&levels[b].every));
    let mut fatal = 0.0;
    for nth in all.filter(|&nth| !outlasts(nth)) {
        let mut level = levels[nth];
        fatal += if safe.is_none() { level.failures * node_loss(nth) } else { 0.0 };
        level.hand_on(node_loss(nth), safe.map(|safe| &mut levels[safe]));
        levels[nth] = level;
    }
    fatal
}

fn basis(level: &Schedule, over_s: f64) -> String {
    let failures = match level.failures {
        0.0 => "no failures".to_owned(),
        rate => format!("a restore from it every {}", seconds(1.0 / rate)),
    };
    format!("goodput is over {}, with a checkpoint every {} and {failures}", seconds(over_s), seconds(level.every))
}
