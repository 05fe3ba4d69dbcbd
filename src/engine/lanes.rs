//! A pool whose tokens each have a first-come, first-served queue of their own, as a drive's dies do.
//!
//! A lane is just the time at which it is next free, so queueing there costs no event.

use super::agenda::{HORIZON, picoseconds, round_up};
use super::jitter::Jitter;
use super::route::{Pieces, Placing};
use crate::units::Time;

#[derive(Default)]
pub struct Lanes {
    /// In picoseconds. The processor compares two floats at a time, and they are exact for the first two hours.
    free_at: Vec<f64>,
    /// Where `Placing::InTurn` goes on.
    next: usize,
    /// All the work that was ever queued, in picoseconds.
    queued: u128,
}

/// Unlike `f64::max`, it is one instruction.
#[inline(always)]
fn later(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

/// Queues `time` on each of `lanes`, and says when the last is free again.
#[inline(always)]
fn queue_on(lanes: &mut [f64], now: f64, time: f64) -> f64 {
    let (pairs, odd) = lanes.as_chunks_mut::<2>();
    let mut last = [now; 2];
    for pair in pairs {
        *pair = pair.map(|free_at| later(free_at, now) + time);
        last = [later(last[0], pair[0]), later(last[1], pair[1])];
    }
    if let [free_at] = odd {
        *free_at = later(*free_at, now) + time;
        last[0] = later(last[0], *free_at);
    }
    later(last[0], last[1])
}

impl Lanes {
    #[cold]
    pub fn new(count: u32) -> Box<Self> {
        Box::new(Self { free_at: vec![0.0; count.max(1) as usize], ..Self::default() })
    }

    /// Queues the pieces now, and says when the last will end.
    #[inline(never)]
    pub fn queue(&mut self, now: Time, pieces: &Pieces, jitter: &mut Jitter) -> Time {
        let (lanes, count) = (self.free_at.len(), usize::from(pieces.count));
        let time = jitter.draw(pieces.time, pieces.spread);
        self.queued += u128::from(time.0) * count as u128;
        let (now, time) = (picoseconds(now), picoseconds(time.min(HORIZON)));
        let mut last_end = now;
        if pieces.placing == Placing::Scattered {
            for _ in 0..count {
                let lane = std::slice::from_mut(&mut self.free_at[jitter.below(lanes)]);
                last_end = later(last_end, queue_on(lane, now, time));
            }
        } else {
            let mut lane = if pieces.placing == Placing::InTurn { self.next } else { jitter.below(lanes) };
            let mut left = count;
            while lane + left >= lanes {
                last_end = later(last_end, queue_on(&mut self.free_at[lane..], now, time));
                (lane, left) = (0, lane + left - lanes);
            }
            last_end = later(last_end, queue_on(&mut self.free_at[lane..lane + left], now, time));
            if pieces.placing == Placing::InTurn {
                self.next = lane + left;
            }
        }
        round_up(last_end)
    }

    /// Lane-seconds of work done by now.
    pub fn busy(&self, now: Time) -> f64 {
        let to_come: f64 = self.free_at.iter().map(|free_at| (free_at - picoseconds(now)).max(0.0)).sum();
        (self.queued as f64 - to_come).max(0.0) / 1e12
    }
}
