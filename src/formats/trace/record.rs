//! What every trace becomes.

use crate::units::{Bytes, Op, Time};

/// One read or write of a trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Record {
    /// When it was issued, counted from the trace's first I/O. Records come in order of time.
    pub time: Time,
    pub op: Op,
    pub offset: Bytes,
    /// At most 1 TiB. Darshan and SPC traces also record calls of size 0.
    pub size: Bytes,
    /// The thread, rank or device that issued it, numbered from 0 in order of appearance.
    pub stream: u32,
    /// Its file, numbered from 0 in order of appearance.
    pub file: u32,
    /// The GPU or MPI rank, where the trace names one. All records of a stream have the same.
    pub gpu: Option<u32>,
    /// How long it took when it was recorded, where the trace says.
    pub latency: Option<Time>,
}
