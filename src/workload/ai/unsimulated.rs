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
    /// So many of a worker's reads in a row count as one. Most hit what was read ahead and a few wait, in a rhythm
    /// that single draws would lose.
    in_a_row: u32,
    /// When each worker of each rank has done all that it has been given.
    free_at: Vec<Time>,
    /// A ring of the latest reads' times, and how many there have been.
    recent: Vec<Time>,
    seen: usize,
}

impl Unsimulated {
    pub fn new(ranks: u32, workers: u32, reads_per_batch: u32) -> Self {
        let in_a_row = (reads_per_batch / workers / 2 * 2).max(1);
        let (workers, reads_per_batch) =
            (workers as usize, (f64::from(reads_per_batch) / f64::from(in_a_row)).round() as usize);
        let ranks = (ranks as usize).min(MOST_WORK / (workers * reads_per_batch));
        Self {
            in_a_row,
            workers,
            reads_per_batch,
            free_at: vec![Time::ZERO; ranks * workers],
            recent: Vec::new(),
            seen: 0,
        }
    }

    /// `row` is the worker's own count and sum of the reads that are not yet booked.
    pub fn observe(&mut self, row: &mut (u32, Time), took: Time) {
        *row = (row.0 + 1, row.1 + took);
        if row.0 < self.in_a_row {
            return;
        }
        let took = std::mem::take(row).1;
        match self.recent.get_mut(self.seen % RECENT) {
            Some(oldest) => *oldest = took,
            None => self.recent.push(took),
        }
        self.seen += 1;
    }

    /// When the last of them has the next batch, for which there has been room since `opened`.
    pub fn ready_at(&mut self, opened: Time, rng: &mut impl Rng) -> Time {
        let mut last = opened;
        for workers in self.free_at.chunks_mut(self.workers).filter(|_| !self.recent.is_empty()) {
            for _ in 0..self.reads_per_batch {
                let Some(first_free) = workers.iter_mut().min() else { continue };
                *first_free = opened.max(*first_free) + self.recent[rng.random_range(0..self.recent.len())];
                last = last.max(*first_free);
            }
        }
        last
    }
}
