//! What goes on when: jobs start and end, epochs pass, checkpoints fall due, and faults come and go.
//!
//! The calendar knows no rates. A simulation tells it what happened, or a measured pace lets it skip ahead.

pub(super) mod account;
mod progress;
mod state;

use std::ops::Range;

pub use account::{Log, Timings};
use progress::{Progress, Status};
pub use state::{Activity, State};

use super::course::{Course, Stages};
use super::generator::Report;
use super::job::Job;
use crate::input::Named;
use crate::units::Time;

/// The stretch of time that a run describes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Span {
    /// The run itself. Training ends once it has been measured, and a checkpoint is saved and restored once.
    Run,
    /// Until every job with finite work has done it.
    AllWork,
    Horizon(Time),
}

/// What the jobs did in a stretch of time, by job.
pub struct Done<'a> {
    /// The compute time of a job's GPUs, or the share of its transfer.
    pub work: &'a [f64],
    /// It lost I/Os, so its work counts for nothing.
    pub lost_ios: &'a [bool],
}

pub struct Calendar {
    pub courses: Vec<Course>,
    starts: Vec<Time>,
    /// By job: the training job that it stalls.
    pub stalls: Vec<Option<usize>>,
    /// When each fault holds, with its number. Faults that are alike have the same.
    faults: Vec<(Range<Time>, usize)>,
    pub span: Span,
    /// It stays at `Time::NEVER` after 213 days, when every fixed time has long passed.
    now: Time,
    jobs: Vec<Progress>,
    pub timings: Vec<Timings>,
    pub log: Log,
    /// The present state's place in the log.
    current: usize,
    /// It goes up whenever the state changes or a stage begins.
    pub turn: u64,
}

impl Calendar {
    pub fn new(jobs: &Named<Job>, courses: Vec<Course>, faults: Vec<(Range<Time>, usize)>, span: Span) -> Self {
        let stalls = |course: &Course| jobs.get_index_of(course.stages()?.stalls.as_ref()?);
        let mut calendar = Self {
            starts: jobs.values().map(|job| job.start).collect(),
            stalls: courses.iter().map(stalls).collect(),
            jobs: vec![Progress::default(); jobs.len()],
            timings: vec![Timings::default(); jobs.len()],
            now: Time::ZERO,
            log: Log::default(),
            current: 0,
            turn: 0,
            courses,
            faults,
            span,
        };
        calendar.update(|_| false);
        calendar
    }

    pub fn state(&self) -> &State {
        self.log.get_index(self.current).expect("the present state is in the log").0
    }

    /// The present state's place in the log.
    pub fn state_number(&self) -> usize {
        self.current
    }

    /// Of the horizon or, without one, of the epochs of the job that has most of them left.
    pub fn share_done(&self) -> f64 {
        let of_epochs = |(job, course): (usize, &Course)| {
            let all_s: f64 = course.passes().iter().map(|pass| pass.compute_s).sum();
            (all_s > 0.0 && all_s.is_finite()).then(|| account::active_and_computed_s(&self.log, job).1 / all_s)
        };
        match self.span {
            Span::Horizon(horizon) => self.now.as_secs() / horizon.as_secs(),
            _ => self.courses.iter().enumerate().filter_map(of_epochs).reduce(f64::min).unwrap_or(0.0),
        }
    }

    pub fn has_ended(&self, job: usize) -> bool {
        self.jobs[job].status == Status::Ended
    }

    /// The share of the job's transfer that is still to be moved, and the number of that transfer among all its stages.
    pub fn transfer_left(&self, job: usize) -> (f64, u64) {
        (self.jobs[job].left, self.jobs[job].stages_begun)
    }

    pub fn is_over(&self) -> bool {
        let is_finite = |job: &usize| match &self.courses[*job] {
            Course::Endless => false,
            _ if self.span == Span::Run => true,
            Course::Serving => false,
            Course::Once => true,
            Course::Training(epochs) => epochs.passes.iter().all(|pass| pass.compute_s.is_finite()),
            Course::Staged(_) => self.every(*job).is_none(),
        };
        match self.span {
            Span::Horizon(horizon) => self.now >= horizon,
            _ => (0..self.jobs.len()).filter(is_finite).all(|job| self.has_ended(job)),
        }
    }

    /// The training time between the job's saves, if they recur. Training stops only between two steps.
    pub fn every(&self, job: usize) -> Option<Time> {
        let stages = self.courses[job].stages().filter(|stages| stages.saving > 0 && self.span != Span::Run)?;
        Some(match self.stalls[job].map(|training| &self.courses[training]) {
            Some(Course::Training(epochs)) => stages.every.max(epochs.step),
            _ => stages.every,
        })
    }

    /// The stages that the job goes through each time.
    pub fn round(&self, job: usize) -> Range<usize> {
        let all = |stages: &Stages| if self.every(job).is_some() { stages.saving } else { stages.all.len() };
        0..self.courses[job].stages().map_or(0, all)
    }

    /// A `quiet` state with one job in one of its stages.
    pub fn in_stage(&self, quiet: &State, job: usize, stage: usize) -> State {
        let mut state = quiet.clone();
        state.jobs[job] = Activity::Stage(stage);
        let holds = self.courses[job].stages().is_some_and(|stages| stages.all[stage].holds);
        if let Some(training) = self.stalls[job].filter(|_| holds) {
            state.jobs[training] = state.jobs[training].pass().map_or(Activity::Idle, Activity::Paused);
        }
        state
    }

    /// The time until the next start, the next start or end of a fault, or the end of the horizon.
    pub fn until_fixed_change(&self) -> Time {
        let end = if let Span::Horizon(horizon) = self.span { Some(horizon) } else { None };
        let edges = self.faults.iter().flat_map(|(during, _)| [during.start, during.end]);
        let ahead = self.starts.iter().copied().chain(edges).chain(end).filter(|&at| at > self.now && at < Time::NEVER);
        ahead.min().map_or(Time::NEVER, |at| at - self.now)
    }

    /// The time until the next change that no report announces.
    pub fn until_change(&self) -> Time {
        let own = |job: usize| {
            let due = self.until_due(job).filter(|_| self.stalls[job].is_none());
            self.jobs[job].timer.into_iter().chain(due)
        };
        (0..self.jobs.len()).flat_map(own).fold(self.until_fixed_change(), Time::min)
    }

    /// Takes in a stretch that was simulated, and the reports at its end.
    pub fn follow(&mut self, time: Time, done: &Done, heard: &[(usize, Report)]) {
        self.spend(time, done);
        for &(job, report) in heard {
            match report {
                Report::Stepped => {}
                Report::Measured => self.jobs[job].is_measured = true,
                Report::Moved => self.jobs[job].left = 0.0,
                Report::Ended => self.jobs[job].status = Status::Ended,
            }
        }
        self.update(|training| heard.contains(&(training, Report::Stepped)));
    }

    /// Goes on to the next change, or for `most`, with the work that each job does in a second. Gives the time.
    pub fn skip(&mut self, each_second: &Done, most: Time) -> Time {
        let finishes = |job: usize| {
            let (progress, rate) = (&self.jobs[job], each_second.work[job]);
            let is_void = each_second.lost_ios[job] && self.courses[job].stages().is_none();
            (rate > 0.0 && progress.left > 0.0 && !is_void).then(|| Time::from_secs(progress.left / rate).max(Time(1)))
        };
        let jobs = 0..self.jobs.len();
        let ends = jobs.clone().filter_map(finishes).chain(jobs.clone().filter_map(|job| self.until_due(job)));
        let time = ends.fold(self.until_change().min(most).min(Time::LIMIT), Time::min);
        let work = |job: usize| match finishes(job) {
            Some(end) if end <= time => self.jobs[job].left,
            _ => each_second.work[job] * time.as_secs(),
        };
        let work: Vec<f64> = jobs.map(work).collect();
        self.spend(time, &Done { work: &work, ..*each_second });
        self.update(|_| true);
        time
    }
}
