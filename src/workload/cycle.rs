//! Takes the jobs of a run through each distinct phase once: all of them steady, and then each checkpoint saved and
//! restored while the others go on. No job leaves before the last phase, so none misses what another does to it.

use std::collections::VecDeque;

use super::job::{Job, Workload};
use crate::input::Named;
use crate::units::Time;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Jobs that run once have not ended, so what is measured would not hold for long.
    Opening,
    Steady,
    /// Of the checkpoint that is this job, until training has caught up.
    Save(usize),
    Restore(usize),
}

impl Phase {
    /// Its place in a list with an entry for each phase.
    pub fn index(self) -> usize {
        match self {
            Self::Steady => 0,
            Self::Opening => 1,
            Self::Save(job) => 2 + 2 * job,
            Self::Restore(job) => 3 + 2 * job,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cue {
    /// Training stops between two steps.
    Pause,
    Resume,
    Save,
    Restore,
    Stop,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Report {
    /// The job has ended or, if it goes on, has measured enough of the steady phase.
    Measured,
    Paused,
    /// Outside the steady phase: a training step has ended, so many seconds later than usual.
    Stepped {
        late_s: f64,
    },
    /// Training may go on, this long after the save began.
    Released(Time),
    /// The checkpoint is durable, or restored.
    Done,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Training,
    /// It serves requests until it is stopped.
    Serving,
    Endless,
    /// It ends by itself, and does not come again.
    Once,
    Checkpoint {
        stalls: Option<usize>,
    },
}

#[derive(Clone, Copy, PartialEq)]
enum Wait {
    Reports,
    Pause(Phase),
    Transfer,
    /// For a step of each training job that the transfer may have held up.
    Steps,
    Nothing,
}

pub struct Cycle {
    pub(super) roles: Vec<Role>,
    pub phase: Phase,
    wait: Wait,
    ahead: VecDeque<Phase>,
    awaited: Vec<usize>,
    paused: Option<usize>,
    since: Time,
    /// By phase: how long it lasted, and what each job lost in it.
    pub(super) lasted_s: Vec<f64>,
    pub(super) late_s: Vec<(Phase, usize, f64)>,
    /// By job: how long a save holds training up.
    pub(super) held: Vec<Option<Time>>,
    cues: Vec<(usize, Cue)>,
}

impl Job {
    /// Whether it is a checkpoint that waits for its cue. With a `duration`, one that stalls nothing keeps its `start`.
    pub fn awaits_cue(&self, recurs: bool) -> bool {
        self.checkpoint().is_some_and(|checkpoint| checkpoint.save && (recurs || checkpoint.stalls.is_some()))
    }
}

impl Cycle {
    /// `endless` says which jobs issue I/O for as long as the run lasts.
    pub fn new(jobs: &Named<Job>, endless: impl Fn(usize) -> bool, recurs: bool) -> Self {
        let role = |(index, job): (usize, &Job)| match &job.workload {
            Workload::Checkpoint(checkpoint) if job.awaits_cue(recurs) => Role::Checkpoint {
                stalls: checkpoint.stalls.as_ref().and_then(|name| jobs.get_index_of(name.as_str())),
            },
            Workload::Training(_) => Role::Training,
            Workload::KvCache(cache) if cache.goes_on() => Role::Serving,
            _ if endless(index) => Role::Endless,
            _ => Role::Once,
        };
        let roles: Vec<Role> = jobs.values().enumerate().map(role).collect();
        let mut ahead = VecDeque::new();
        for (index, job) in jobs.values().enumerate().filter(|(_, job)| job.awaits_cue(recurs)) {
            ahead.push_back(Phase::Save(index));
            ahead.extend(job.checkpoint().filter(|it| it.restore).map(|_| Phase::Restore(index)));
        }
        let mut cycle = Self {
            phase: if !ahead.is_empty() && roles.contains(&Role::Once) { Phase::Opening } else { Phase::Steady },
            wait: Wait::Reports,
            awaited: Vec::new(),
            paused: None,
            since: Time::ZERO,
            lasted_s: vec![0.0; Phase::Save(roles.len()).index()],
            late_s: Vec::new(),
            held: vec![None; roles.len()],
            cues: Vec::new(),
            ahead,
            roles,
        };
        cycle.await_reports(true);
        cycle
    }

    pub fn has_checkpoints(&self) -> bool {
        self.roles.iter().any(|role| matches!(role, Role::Checkpoint { .. }))
    }

    pub fn is_over(&self) -> bool {
        self.wait == Wait::Nothing
    }

    /// Whether the job has nothing to report but its end.
    pub fn runs_once(&self, job: usize) -> bool {
        self.roles[job] == Role::Once
    }

    fn jobs_that(&self, wanted: impl Fn(Role) -> bool) -> Vec<usize> {
        (0..self.roles.len()).filter(|&job| wanted(self.roles[job])).collect()
    }

    fn await_reports(&mut self, is_first: bool) {
        let (is_opening, has_checkpoints) = (self.phase == Phase::Opening, self.has_checkpoints());
        self.awaited = self.jobs_that(|role| match role {
            Role::Once => is_first,
            Role::Training | Role::Serving => !is_opening,
            Role::Endless => !is_opening && has_checkpoints,
            Role::Checkpoint { .. } => false,
        });
    }

    /// The cues for a run in which nothing has to be measured first.
    pub fn begin(&mut self, now: Time) -> Vec<(usize, Cue)> {
        self.go_on(now);
        std::mem::take(&mut self.cues)
    }

    /// Takes in a job's report, and gives the cues that follow from it.
    pub fn hear(&mut self, now: Time, job: usize, report: Report) -> Vec<(usize, Cue)> {
        match (report, self.wait) {
            (Report::Measured, Wait::Reports) => self.awaited.retain(|&other| other != job),
            (Report::Paused, Wait::Pause(phase)) => {
                self.paused = Some(job);
                self.transfer(now, phase);
            }
            (Report::Stepped { late_s }, _) => {
                match self.late_s.iter_mut().rfind(|(phase, late, _)| (*phase, *late) == (self.phase, job)) {
                    Some((.., sum)) => *sum += late_s,
                    None => self.late_s.push((self.phase, job, late_s)),
                }
                self.awaited.retain(|&other| other != job);
            }
            (Report::Released(held), _) => {
                self.held[job] = Some(held);
                self.resume();
            }
            (Report::Done, Wait::Transfer) => {
                (self.wait, self.awaited) = (Wait::Steps, self.jobs_that(|role| role == Role::Training));
                self.awaited.retain(|&other| Some(other) != self.paused);
            }
            _ => {}
        }
        self.begin(now)
    }

    fn go_on(&mut self, now: Time) {
        while self.awaited.is_empty() && matches!(self.wait, Wait::Reports | Wait::Steps) {
            if self.phase == Phase::Opening {
                self.enter(now, Phase::Steady);
                self.await_reports(false);
                continue;
            }
            let Some(next @ (Phase::Save(job) | Phase::Restore(job))) = self.ahead.pop_front() else {
                self.enter(now, if self.has_checkpoints() { Phase::Opening } else { Phase::Steady });
                self.wait = Wait::Nothing;
                return self.cues.extend((0..self.roles.len()).map(|job| (job, Cue::Stop)));
            };
            let Role::Checkpoint { stalls } = self.roles[job] else { continue };
            if self.paused != stalls {
                self.resume();
            }
            match stalls.filter(|_| self.paused.is_none()) {
                Some(training) => {
                    self.wait = Wait::Pause(next);
                    self.cues.push((training, Cue::Pause));
                }
                None => self.transfer(now, next),
            }
        }
    }

    fn resume(&mut self) {
        self.cues.extend(self.paused.take().map(|training| (training, Cue::Resume)));
    }

    fn enter(&mut self, now: Time, phase: Phase) {
        self.lasted_s[self.phase.index()] += (now - self.since).as_secs();
        (self.phase, self.since) = (phase, now);
    }

    fn transfer(&mut self, now: Time, phase: Phase) {
        self.enter(now, phase);
        self.wait = Wait::Transfer;
        self.cues.extend(match phase {
            Phase::Save(job) => Some((job, Cue::Save)),
            Phase::Restore(job) => Some((job, Cue::Restore)),
            _ => None,
        });
    }
}
