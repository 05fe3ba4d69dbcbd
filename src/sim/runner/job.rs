//! One job as it runs.

use crate::sim::breakdown::Breakdown;
use crate::sim::counts::Counts;
use crate::sim::recorder::Recorder;
use crate::sim::usage::{Snapshot, Touched};
use crate::units::Time;
use crate::workload::{Context, Cue};

/// The first stretch of work of a job that ends by itself. Over the whole run, a checkpoint's limit would look idle.
pub enum ActivePeriod {
    Unwanted,
    Awaited,
    Since(Time, Snapshot),
    Lasted(Time, Snapshot),
}

/// The time in which a job has had I/Os in flight.
#[derive(Clone, Copy, Default)]
pub struct Busy {
    ios: u64,
    since: Time,
    total: Time,
}

impl Busy {
    #[inline]
    pub(super) fn begin(&mut self, now: Time) {
        (self.since, self.ios) = (if self.ios == 0 { now } else { self.since }, self.ios + 1);
    }

    #[inline]
    pub(super) fn end(&mut self, now: Time) {
        self.ios -= 1;
        if self.ios == 0 {
            self.total += now - self.since;
        }
    }

    pub fn until(self, now: Time) -> Time {
        self.total + if self.ios > 0 { now - self.since } else { Time::ZERO }
    }
}

/// The routes that go on behind a job's back, such as write-back: how many have begun, and how many are under way.
#[derive(Clone, Copy, Default)]
pub struct Behind {
    pub begun: u64,
    pub under_way: u64,
}

impl Behind {
    /// Whether they have piled up `since` then, by more than chance explains.
    pub fn has_grown(self, since: Self) -> bool {
        let (growth, begun) = (self.under_way as f64 - since.under_way as f64, (self.begun - since.begun) as f64);
        growth > (0.03 * begun).max(3.0 * begun.sqrt())
    }
}

pub struct RunningJob {
    pub context: Context,
    /// An estimate of one I/O's latency under load.
    pub(super) cycle: Time,
    /// The cues that wait for its start. None once it has started.
    pub(super) early_cues: Option<Vec<Cue>>,
    /// The calendar's number for the transfer that it is simulating for the calendar.
    pub transfer: Option<u64>,
    /// It reports its end as soon as nothing of it is pending.
    pub(super) ends_when_idle: bool,
    pub counts: Counts,
    pub recorder: Recorder,
    pub breakdown: Breakdown,
    pub touched: Touched,
    /// Its I/Os and timers that are still to come back.
    pub pending: u64,
    pub behind: Behind,
    /// It has lost an I/O under the faults that hold now.
    pub loses_ios: bool,
    pub active_period: ActivePeriod,
    pub busy: Busy,
}
