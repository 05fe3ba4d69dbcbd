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
    #[inline(never)]
    pub fn queue(&mut self, now: Time, pieces: &Pieces, jitter: &mut Jitter) -> Time {
        let (lanes, count) = (self.free_at.len(), usize::from(pieces.count));
        let time = jitter.draw(pieces.time, pieces.spread);
        self.queued += u128::from(time.0) * count as u128;
        let mut last_start = now;
        let mut add = |free_at: &mut Time| {
            let start = now.max(*free_at);
            (*free_at, last_start) = (start + time, last_start.max(start));
        };
        if pieces.placing == Placing::Scattered {
            (0..count).for_each(|_| add(&mut self.free_at[jitter.below(lanes)]));
        } else {
            let first = if pieces.placing == Placing::InTurn { self.next } else { jitter.below(lanes) };
            match self.free_at.get_mut(first..first + count) {
                Some(neighbours) => neighbours.iter_mut().for_each(add),
                None => (first..first + count).for_each(|lane| add(&mut self.free_at[lane % lanes])),
            }
            if pieces.placing == Placing::InTurn {
                self.next = (first + count) % lanes;
            }
        }
        if count == 0 { now } else { last_start + time }
    }

    /// Lane-seconds of work done by now.
    pub fn busy(&self, now: Time) -> f64 {
        (self.queued - self.free_at.iter().map(|&free_at| u128::from((free_at - now).0)).sum::<u128>().min(self.queued))
            as f64
            / 1e12
    }
}
