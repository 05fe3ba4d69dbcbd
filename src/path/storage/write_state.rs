//! What a drive's past writes have left behind: its write buffer, and the garbage to collect.

use crate::topology::spec::NvmeSpec;
use crate::units::{Bytes, Rate, Time};

pub struct WriteState {
    /// Bytes in the write buffer at `at`.
    buffered: f64,
    at: Time,
    /// Bytes written since the last garbage collection.
    since_collection: Bytes,
    /// The buffer is filling, and has never been full.
    filling: Option<bool>,
}

impl WriteState {
    /// A drive that is idle or, if `is_full`, has been written flat out until `now`. `phase` is a random number,
    /// which says how near its next garbage collection is.
    pub fn new(spec: &NvmeSpec, now: Time, is_full: bool, phase: u64) -> Self {
        let since_collection = Bytes(spec.gc_every.map_or(0, |every| phase % every.0));
        Self {
            buffered: if is_full { spec.write_buffer.as_f64() } else { 0.0 },
            at: now,
            since_collection,
            filling: None,
        }
    }

    pub fn in_burst(&self) -> bool {
        self.filling == Some(true)
    }

    /// Takes in a write, and gives the rate that it gets and the stall that it sets off.
    pub fn absorb(&mut self, spec: &NvmeSpec, size: Bytes, now: Time) -> (Rate, Time) {
        let mut rate = spec.write;
        if let Some(sustained) = spec.sustained_write {
            let left = (self.buffered - sustained.0 * (now - self.at).as_secs()).max(0.0);
            // What does not fit stays counted, as the backlog that keeps the buffer full.
            (self.buffered, self.at) = (left + size.as_f64(), now);
            if self.buffered > spec.write_buffer.as_f64() {
                (rate, self.filling) = (rate.min(sustained), Some(false));
            } else if left > 0.0 {
                self.filling.get_or_insert(true);
            }
        }
        let Some(every) = spec.gc_every else { return (rate, Time::ZERO) };
        let written = self.since_collection + size;
        self.since_collection = Bytes(written.0 % every.0);
        (rate, spec.gc_stall * (written.0 / every.0) as f64)
    }
}
