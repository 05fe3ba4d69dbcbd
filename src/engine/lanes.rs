//! A pool whose tokens each have a first-come, first-served queue of their own, as a drive's dies do.
//!
//! A lane is just the time at which it is next free, so queueing there costs no event.

use super::jitter::Jitter;
use super::route::{Pieces, Placing};
use crate::units::Time;

#[derive(Default)]
pub struct Lanes {
    free_at: Vec<Time>,
    /// Where `Placing::InTurn` goes on.
    next: usize,
    /// All the work that was ever queued, in picoseconds.
    queued: u128,
}

impl Lanes {
    pub fn new(count: u32) -> Self {
        Self { free_at: vec![Time::ZERO; count.max(1) as usize], ..Self::default() }
    }

    /// Queues the pieces now, and says when the last will end.
    #[inline]
    pub fn queue(&mut self, now: Time, pieces: &Pieces, jitter: &mut Jitter) -> Time {
        let (lanes, count) = (self.free_at.len(), usize::from(pieces.count));
        let time = if pieces.spread > 0.0 { jitter.draw(pieces.time, pieces.spread) } else { pieces.time };
        self.queued += u128::from(time.0) * count as u128;
        let mut end = now;
        let mut add = |free_at: &mut Time| {
            *free_at = now.max(*free_at) + time;
            end = end.max(*free_at);
        };
        if pieces.placing == Placing::Scattered {
            for _ in 0..count {
                add(&mut self.free_at[jitter.below(lanes)]);
            }
            return end;
        }
        let mut first = if pieces.placing == Placing::InTurn { self.next } else { jitter.below(lanes) };
        let mut left = count;
        while left > 0 {
            let run = left.min(lanes - first);
            for free_at in &mut self.free_at[first..first + run] {
                add(free_at);
            }
            (first, left) = (if first + run == lanes { 0 } else { first + run }, left - run);
        }
        if pieces.placing == Placing::InTurn {
            self.next = first;
        }
        end
    }

    /// Lane-seconds of work done by now.
    pub fn busy(&self, now: Time) -> f64 {
        (self.queued - self.free_at.iter().map(|&free_at| u128::from((free_at - now).0)).sum::<u128>().min(self.queued))
            as f64
            / 1e12
    }
}
