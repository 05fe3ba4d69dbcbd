//! What a drive's past writes have left behind: its write buffer, and the garbage to collect.

use crate::topology::spec::NvmeSpec;
use crate::units::{Bytes, Rate, Time};

pub struct WriteState {
    /// Bytes in the write buffer at `at`.
    buffered: f64,
    at: Time,
    /// Time since then that was not simulated.
    rested: Time,
    size: f64,
    /// Bytes written since the last garbage collection.
    since_collection: Bytes,
    /// The buffer is filling, and has never been full.
    filling: Option<bool>,
    /// The work that has come since the cache last paused, and when that was.
    draining: (Time, Time),
}

impl WriteState {
    /// A drive that is idle or, if `is_full`, has been written flat out until `now`. `phase` is a random number,
    /// which says how near its next garbage collection is.
    pub fn new(spec: &NvmeSpec, now: Time, is_full: bool, phase: u64) -> Self {
        let since_collection = Bytes(spec.gc_every.map_or(0, |every| phase % every.0));
        Self {
            buffered: if is_full { spec.write_buffer.as_f64() } else { 0.0 },
            at: now,
            rested: Time::ZERO,
            size: spec.write_buffer.as_f64(),
            since_collection,
            filling: None,
            draining: (Time::ZERO, now),
        }
    }

    pub fn in_burst(&self) -> bool {
        self.filling == Some(true)
    }

    pub fn held(&self) -> f64 {
        self.buffered.min(self.size)
    }

    pub fn rest(&mut self, time: Time) {
        self.rested += time;
    }

    /// Takes in a write, and gives the rate that it gets.
    pub fn absorb(&mut self, spec: &NvmeSpec, size: Bytes, now: Time) -> Rate {
        let mut rate = spec.write;
        if let Some(sustained) = spec.sustained_write {
            let idle = now - self.at + std::mem::take(&mut self.rested);
            let left = (self.buffered - sustained.0 * idle.as_secs()).max(0.0);
            // What does not fit stays counted, as the backlog that keeps the buffer full.
            (self.buffered, self.at) = (left + size.as_f64(), now);
            if self.buffered > spec.write_buffer.as_f64() {
                (rate, self.filling) = (rate.min(sustained), Some(false));
            } else if left > 0.0 {
                self.filling.get_or_insert(true);
            }
        }
        rate
    }

    /// The stall for garbage collection that a write sets off.
    pub fn collect(&mut self, spec: &NvmeSpec, size: Bytes) -> Time {
        let Some(every) = spec.gc_every else { return Time::ZERO };
        let written = self.since_collection + size;
        self.since_collection = Bytes(written.0 % every.0);
        spec.gc_stall * (written.0 / every.0) as f64
    }

    /// The pause that a write of so much `work` sets off, and the share of their mean time that writes take between
    /// pauses. A cache that is fed at half its pace or less never fills.
    pub fn drain(&mut self, spec: &NvmeSpec, work: Time, now: Time) -> (Time, f64) {
        let Some(pause) = spec.drain_pause else { return (Time::ZERO, 1.0) };
        let (share, (done, since)) = (spec.drain_share.0.clamp(0.001, 0.9), self.draining);
        let is_due = done + work >= pause * (1.0 / share);
        self.draining = if is_due { (Time::ZERO, now) } else { (done + work, since) };
        let is_full = is_due && now - since < (done + work) * 2.0;
        (if is_full { (done + work) * share } else { Time::ZERO }, 1.0 - share)
    }
}
