//! The clock, and what is to happen now and later.

use std::collections::VecDeque;

use super::timers::Timers;
use crate::units::Time;

/// Nothing happens from here on: a transfer on a stopped link waits without a timer. It is above [`Time::LIMIT`].
pub const HORIZON: Time = Time(i64::MAX as u64);

/// Whom a timer wakes. Timers are never removed: the owner remembers the time that it wants, and ignores others.
#[derive(Clone, Copy, Debug)]
pub enum Alarm {
    Task(u32),
    Link(u32),
    Pool(u32),
}

pub struct Agenda {
    pub now: Time,
    /// Tasks that can go on at once, first in, first out.
    pub ready: VecDeque<u32>,
    pub timers: Timers<Alarm>,
    /// A timer was wanted past the horizon.
    pub overran: bool,
}

impl Agenda {
    pub fn new() -> Self {
        Self { now: Time::ZERO, ready: VecDeque::new(), timers: Timers::new(), overran: false }
    }

    /// Makes sure that `alarm` rings no later than `at`. `armed` is when it is set to ring, or never.
    #[inline(always)]
    pub fn ring_by(&mut self, at: Time, armed: &mut Time, alarm: Alarm) {
        if at < *armed {
            self.ring_at(at, armed, alarm);
        }
    }

    #[inline(always)]
    fn ring_at(&mut self, at: Time, armed: &mut Time, alarm: Alarm) {
        if at >= HORIZON {
            std::hint::cold_path();
            self.overran = true;
            return;
        }
        *armed = at;
        self.timers.push(at, alarm);
    }

    /// Moves the clock on when no timer is due by `until`.
    pub fn idle_until(&mut self, until: Time) {
        if until != Time::NEVER {
            self.now = self.now.max(until);
        }
        // Superseded timers move the queue on, but not the clock.
        self.timers.rewind(self.now);
    }
}

/// Picoseconds, rounded up so that nothing runs faster than its capacity.
#[inline]
pub fn round_up(picoseconds: f64) -> Time {
    // Adding 2^52 leaves the nearest whole number in the low bits, which is quicker than a saturating cast.
    const WHOLE: f64 = (1_u64 << 52) as f64;
    if picoseconds < WHOLE {
        Time((picoseconds + 0.499 + WHOLE).to_bits() - WHOLE.to_bits())
    } else {
        std::hint::cold_path();
        Time(picoseconds as u64).min(HORIZON)
    }
}

/// So many picoseconds after `start`, which is before the horizon.
#[inline]
pub fn after(start: Time, picoseconds: f64) -> Time {
    Time(start.0 + round_up(picoseconds).0)
}

/// A signed conversion is the cheap one.
#[inline]
pub fn picoseconds(time: Time) -> f64 {
    time.0 as i64 as f64
}
