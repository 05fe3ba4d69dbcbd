//! What is going on at one moment.

use crate::workload::generator::Cue;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Activity {
    /// It has not started, has ended, or waits for its next save.
    Idle,
    /// With the number of its `Pass`, if it trains.
    Running(usize),
    /// Training that waits for a checkpoint.
    Paused(usize),
    /// With the number of its `Stage`.
    Stage(usize),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct State {
    pub jobs: Vec<Activity>,
    /// The faults that hold, by number and in order.
    pub faults: Vec<usize>,
}

impl Activity {
    pub fn pass(self) -> Option<usize> {
        match self {
            Self::Running(pass) | Self::Paused(pass) => Some(pass),
            Self::Idle | Self::Stage(_) => None,
        }
    }

    /// What takes a job that has started from this to `next`. Whoever begins a transfer gives its cue.
    pub fn cues_to(self, next: Self) -> impl Iterator<Item = Cue> {
        let pass = next.pass().filter(|_| next.pass() != self.pass()).map(Cue::Pass);
        let change = match (self, next) {
            (Self::Running(_) | Self::Paused(_), Self::Idle) => Some(Cue::Stop),
            (Self::Idle | Self::Running(_), Self::Paused(_)) => Some(Cue::Pause),
            (Self::Paused(_), Self::Running(_)) => Some(Cue::Resume),
            _ => None,
        };
        pass.into_iter().chain(change)
    }
}

impl State {
    pub fn idle(jobs: usize) -> Self {
        Self { jobs: vec![Activity::Idle; jobs], faults: Vec::new() }
    }

    pub fn is_idle(&self) -> bool {
        self.jobs.iter().all(|job| *job == Activity::Idle)
    }

    /// The jobs that are in a stage of a save or a load, each with that stage.
    pub fn staged(&self) -> impl Iterator<Item = (usize, usize)> + Clone {
        let stage = |(job, activity): (usize, &Activity)| match activity {
            Activity::Stage(stage) => Some((job, *stage)),
            _ => None,
        };
        self.jobs.iter().enumerate().filter_map(stage)
    }

    pub fn running(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.jobs.len()).filter(|&job| matches!(self.jobs[job], Activity::Running(_)))
    }

    /// The same without the stages of the jobs that `ends` picks, and with all training resumed.
    pub fn without(&self, ends: impl Fn(usize) -> bool) -> Self {
        let after = |(job, activity): (usize, &Activity)| match *activity {
            Activity::Stage(_) if ends(job) => Activity::Idle,
            Activity::Paused(pass) => Activity::Running(pass),
            other => other,
        };
        Self { jobs: self.jobs.iter().enumerate().map(after).collect(), faults: self.faults.clone() }
    }

    /// The same without any save or load.
    pub fn quiet(&self) -> Self {
        self.without(|_| true)
    }
}
