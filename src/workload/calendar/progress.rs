//! How far each job has come, and the rules by which it goes on.

use super::account::Spent;
use super::state::{Activity, State};
use super::{Calendar, Done, Span};
use crate::units::Time;
use crate::workload::course::Course;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Status {
    #[default]
    Waiting,
    Started,
    Ended,
}

#[derive(Clone, Default)]
pub(super) struct Progress {
    pub status: Status,
    pub is_measured: bool,
    pass: usize,
    stage: Option<usize>,
    pub stages_begun: u64,
    /// The compute time that is left of its pass, or the share that is left of its transfer.
    pub left: f64,
    /// What is left of a stage of fixed length.
    pub timer: Option<Time>,
    /// The training time since its last save fell due.
    since_due: Time,
    /// The next save is due, and training waits until this one is durable.
    is_overdue: bool,
    /// Of the save or the read that is under way: its time, the time that it has held training, and whether it lost I/Os.
    took: Time,
    held: Time,
    lost_ios: bool,
}

impl Calendar {
    /// Whether the job is a checkpoint that training waits for now.
    fn holds(&self, job: usize) -> bool {
        let stage = self.jobs[job].stage.zip(self.courses[job].stages());
        self.jobs[job].is_overdue || stage.is_some_and(|(stage, stages)| stages.all[stage].holds)
    }

    fn is_held(&self, training: usize) -> bool {
        (0..self.jobs.len()).any(|job| self.stalls[job] == Some(training) && self.holds(job))
    }

    /// Whether time counts towards the job's next save.
    fn is_counting(&self, job: usize) -> bool {
        self.jobs[job].status == Status::Started
            && match self.stalls[job] {
                Some(training) => matches!(self.state().jobs[training], Activity::Running(_)),
                None => !self.holds(job),
            }
    }

    pub(super) fn until_due(&self, job: usize) -> Option<Time> {
        self.every(job).filter(|_| self.is_counting(job)).map(|every| every - self.jobs[job].since_due)
    }

    pub(super) fn spend(&mut self, time: Time, done: &Done) {
        self.now += time;
        for job in 0..self.jobs.len() {
            let (is_counting, holds) = (self.is_counting(job), self.holds(job));
            let (progress, spent) = (&mut self.jobs[job], &mut self.log[self.current]);
            progress.since_due += if is_counting { time } else { Time::ZERO };
            progress.timer = progress.timer.map(|left| left - time);
            match &self.courses[job] {
                Course::Staged(_) => {
                    progress.took += time;
                    progress.held += if holds { time } else { Time::ZERO };
                    self.timings[job].held_s += if holds { time.as_secs() } else { 0.0 };
                    progress.lost_ios |= done.lost_ios[job];
                }
                _ if done.lost_ios[job] => continue,
                _ => spent.computed_s[job] += done.work[job],
            }
            progress.left -= done.work[job];
        }
        self.log[self.current].seconds += time.as_secs();
    }

    /// Makes every change that is due. `has_stepped` says whether a training job is between two steps.
    pub(super) fn update(&mut self, has_stepped: impl Fn(usize) -> bool) {
        let jobs = 0..self.jobs.len();
        let was_paused = |job: usize| !self.log.is_empty() && matches!(self.state().jobs[job], Activity::Paused(_));
        let is_between_steps: Vec<bool> = jobs.clone().map(|job| has_stepped(job) || was_paused(job)).collect();
        for job in jobs.clone() {
            self.start(job);
            self.end_pass(job, is_between_steps[job]);
            self.end_stage(job);
        }
        jobs.clone().for_each(|job| self.begin_round(job, &is_between_steps));
        if self.span == Span::Run {
            self.end_measured_jobs();
        }
        let holding = self
            .faults
            .iter()
            .filter(|(during, _)| during.start <= self.now && (self.now < during.end || during.end == Time::NEVER));
        let mut state = State { jobs: jobs.map(|job| self.activity(job)).collect(), faults: Vec::new() };
        state.faults.extend(holding.map(|(_, number)| number));
        state.faults.sort_unstable();
        let entry = self.log.entry(state);
        self.turn += u64::from(entry.index() != self.current);
        self.current = entry.index();
        entry.or_insert_with(|| Spent { seconds: 0.0, computed_s: vec![0.0; self.jobs.len()] });
    }

    fn activity(&self, job: usize) -> Activity {
        let progress = &self.jobs[job];
        match &self.courses[job] {
            _ if progress.status != Status::Started => Activity::Idle,
            Course::Staged(_) => progress.stage.map_or(Activity::Idle, Activity::Stage),
            Course::Training(_) if self.is_held(job) => Activity::Paused(progress.pass),
            _ => Activity::Running(progress.pass),
        }
    }

    fn start(&mut self, job: usize) {
        if self.jobs[job].status == Status::Waiting && self.starts[job] <= self.now {
            // A checkpoint that stalls nothing saves first at its start.
            let since_due = self.every(job).filter(|_| self.stalls[job].is_none()).unwrap_or_default();
            let left = self.courses[job].passes().first().map_or(0.0, |pass| pass.compute_s);
            self.jobs[job] = Progress { status: Status::Started, since_due, left, ..Progress::default() };
        }
    }

    fn end_pass(&mut self, job: usize, is_between_steps: bool) {
        /// Sums of compute times are this exact.
        const ROUNDING_S: f64 = 1e-9;
        let (progress, passes) = (&mut self.jobs[job], self.courses[job].passes());
        let may_end = is_between_steps && self.span != Span::Run && !passes.is_empty();
        while may_end && progress.status == Status::Started && progress.left <= ROUNDING_S {
            match passes.get(progress.pass + 1) {
                Some(next) => (progress.pass, progress.left) = (progress.pass + 1, progress.left + next.compute_s),
                None => (progress.status, progress.left) = (Status::Ended, 0.0),
            }
        }
    }

    fn begin_stage(&mut self, job: usize, stage: usize) {
        let lasts = self.courses[job].stages().and_then(|stages| stages.all[stage].lasts);
        let progress = &mut self.jobs[job];
        (progress.stage, progress.timer, progress.left) = (Some(stage), lasts, f64::from(lasts.is_none()));
        progress.stages_begun += 1;
        self.turn += 1;
    }

    fn end_stage(&mut self, job: usize) {
        let (round, recurs) = (self.round(job), self.every(job).is_some());
        let (progress, timings) = (&mut self.jobs[job], &mut self.timings[job]);
        let Some((stage, stages)) = progress.stage.zip(self.courses[job].stages()) else { return };
        if progress.timer.map_or(progress.left > 0.0, |left| left > Time::ZERO) {
            return;
        }
        let next = stage + 1;
        if next == stages.saving || next == stages.all.len() {
            let took = std::mem::take(&mut progress.took);
            timings.ended += u64::from(next == stages.saving);
            match next == stages.saving {
                true if progress.lost_ios => timings.add_failed_save(),
                false if progress.lost_ios => {}
                true => timings.add_save(took, progress.held),
                false => timings.add_read(took),
            }
        }
        if round.contains(&next) {
            return self.begin_stage(job, next);
        }
        (progress.stage, progress.timer, progress.left, progress.is_overdue) = (None, None, 0.0, false);
        progress.status = if recurs { Status::Started } else { Status::Ended };
    }

    /// Whether a run without a horizon has seen enough of every job but the checkpoints that stall training.
    fn is_all_measured(&self) -> bool {
        let is_measured = |job: usize| match self.courses[job] {
            Course::Endless => true,
            Course::Serving | Course::Training(_) => self.jobs[job].is_measured,
            Course::Once | Course::Staged(_) => self.stalls[job].is_some() || self.has_ended(job),
        };
        (0..self.jobs.len()).all(is_measured)
    }

    fn begin_round(&mut self, job: usize, is_between_steps: &[bool]) {
        if self.courses[job].stages().is_none() || self.jobs[job].status != Status::Started {
            return;
        }
        let (training, every, is_busy) = (self.stalls[job], self.every(job), self.jobs[job].stage.is_some());
        if training.is_some_and(|training| self.has_ended(training)) {
            self.jobs[job].status = if is_busy { Status::Started } else { Status::Ended };
            return;
        }
        let is_due = match every {
            Some(every) => self.jobs[job].since_due >= every,
            None => !is_busy && (training.is_none() || self.is_all_measured()),
        };
        // Training waits for one checkpoint at a time.
        if !is_due || training.is_some_and(|training| !is_between_steps[training] || self.is_held(training)) {
            return;
        }
        let progress = &mut self.jobs[job];
        if is_busy {
            progress.is_overdue = true;
            return;
        }
        // The wait for the end of a step counts towards the next save, so that saves are `every` apart on average.
        let every = every.unwrap_or_default();
        progress.since_due = (progress.since_due - every).min(every - Time(1));
        (progress.took, progress.held, progress.lost_ios) = (Time::ZERO, Time::ZERO, false);
        self.timings[job].begun += 1;
        self.begin_stage(job, 0);
    }

    fn end_measured_jobs(&mut self) {
        let checkpoints = || (0..self.jobs.len()).filter(|&job| self.stalls[job].is_some());
        if !self.is_all_measured() || checkpoints().any(|job| !self.has_ended(job)) {
            return;
        }
        let has_checkpoints = checkpoints().next().is_some();
        for (progress, course) in self.jobs.iter_mut().zip(&self.courses) {
            let ends = match course {
                Course::Training(epochs) => has_checkpoints || !epochs.fills_duration,
                other => matches!(other, Course::Serving),
            };
            progress.status = if ends { Status::Ended } else { progress.status };
        }
    }
}
