//! A pool whose tokens each have a first-come, first-served queue of their own, as a drive's dies do.
//!
//! A lane is just the time at which it is next free, so queueing there costs no event.

use super::agenda::HORIZON;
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
    #[cold]
    pub fn new(count: u32) -> Box<Self> {
        Box::new(Self { free_at: vec![Time::ZERO; count.max(1) as usize], ..Self::default() })
    }

    /// Queues the pieces now, and says when the last will end.
    #[inline(never)]
    pub fn queue(&mut self, now: Time, pieces: &Pieces, jitter: &mut Jitter) -> Time {
        let (lanes, count) = (self.free_at.len(), usize::from(pieces.count));
        let time = jitter.draw(pieces.time, pieces.spread);
        self.queued += u128::from(time.0) * count as u128;
        // A lane passes the horizon before its time can wrap, and is then held there. That is quicker than saturating.
        let (time, mut last_end) = (time.min(HORIZON), now);
        let mut add = |free_at: &mut Time| {
            *free_at = Time(now.max(*free_at).0.wrapping_add(time.0));
            last_end = last_end.max(*free_at);
        };
        if pieces.placing == Placing::Scattered {
            (0..count).for_each(|_| add(&mut self.free_at[jitter.below(lanes)]));
        } else {
            let mut lane = if pieces.placing == Placing::InTurn { self.next } else { jitter.below(lanes) };
            let mut left = count;
            while lane + left >= lanes {
                self.free_at[lane..].iter_mut().for_each(&mut add);
                (lane, left) = (0, lane + left - lanes);
            }
            self.free_at[lane..lane + left].iter_mut().for_each(add);
            if pieces.placing == Placing::InTurn {
                self.next = lane + left;
            }
        }
        if last_end >= HORIZON {
            std::hint::cold_path();
            self.free_at.iter_mut().for_each(|free_at| *free_at = HORIZON.min(*free_at));
        }
        last_end
    }

    /// Lane-seconds of work done by now.
    pub fn busy(&self, now: Time) -> f64 {
        (self.queued - self.free_at.iter().map(|&free_at| u128::from((free_at - now).0)).sum::<u128>().min(self.queued))
            as f64
            / 1e12
    }
}
