//! The ranks of a training job that a reduced run leaves out. A step waits for the slowest of all ranks, so a few
//! cannot stand for many. These do no I/O: each of their reads takes as long as a recent one of the simulated ranks.

use rand::{Rng, RngExt};

use crate::units::Time;

/// The work that they may cost in one step, in looks at a worker. The slowest of thousands is hardly faster than the
/// slowest of a hundred thousand.
const MOST_WORK: usize = 200_000;
const RECENT: usize = 2048;

pub struct Unsimulated {
    workers: usize,
    reads_per_batch: usize,
    /// When each worker of each rank has done all that it has been given.
    free_at: Vec<Time>,
    /// A ring of the latest reads' times, and how many there have been.
    recent: Vec<Time>,
    seen: usize,
}

impl Unsimulated {
    pub fn new(ranks: u32, workers: u32, reads_per_batch: u32) -> Self {
        let (workers, reads_per_batch) = (workers as usize, reads_per_batch as usize);
        let ranks = (ranks as usize).min(MOST_WORK / (workers * reads_per_batch));
        Self { workers, reads_per_batch, free_at: vec![Time::ZERO; ranks * workers], recent: Vec::new(), seen: 0 }
    }

    pub fn observe(&mut self, took: Time) {
        match self.recent.get_mut(self.seen % RECENT) {
            Some(oldest) => *oldest = took,
            None => self.recent.push(took),
        }
        self.seen += 1;
    }

    /// When the last of them has the next batch, for which there has been room since `opened`.
    pub fn ready_at(&mut self, opened: Time, rng: &mut impl Rng) -> Time {
        let mut last = opened;
        for workers in self.free_at.chunks_mut(self.workers) {
            for _ in 0..self.reads_per_batch {
                let Some(first_free) = workers.iter_mut().min() else { continue };
                *first_free = opened.max(*first_free) + self.recent[rng.random_range(0..self.recent.len())];
                last = last.max(*first_free);
            }
        }
        last
    }
}
