//! Puts records in order of time, in bounded memory: within a window, or wholly by way of temporary files.

use std::cmp::{Ordering, Reverse};
use std::collections::{BinaryHeap, VecDeque};
use std::io::{BufReader, BufWriter, Read, Seek, Write};

use super::number::Stamp;
use super::record::Record;
use crate::input::{Error, Result};
use crate::units::{Bytes, Op, Time};

/// How many places a record may be out of order in a trace that is not sorted first.
pub const WINDOW: usize = 65_536;
/// Records that are sorted in memory at a time.
const RUN: usize = if cfg!(test) { 1000 } else { 1 << 20 };

#[derive(Clone, Copy)]
pub struct Stamped {
    pub time: Stamp,
    /// Breaks ties, so that the file's order stands.
    pub line: u64,
    pub record: Record,
}

impl Ord for Stamped {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.time, self.line).cmp(&(other.time, other.line))
    }
}

impl PartialOrd for Stamped {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Stamped {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Stamped {}

#[derive(Default)]
pub struct Order {
    whole: bool,
    /// Records that came in order, which cost no sorting.
    rising: VecDeque<Stamped>,
    /// Records that came late, and the next of each run with that run's index.
    others: BinaryHeap<Reverse<(Stamped, Option<usize>)>>,
    runs: Vec<Run>,
}

/// Where a sorted run waits: a temporary file or, in a build without a disk, memory.
#[cfg(feature = "fs")]
use {std::fs::File as Spill, tempfile::tempfile as spill};
#[cfg(not(feature = "fs"))]
type Spill = std::io::Cursor<Vec<u8>>;
#[cfg(not(feature = "fs"))]
fn spill() -> std::io::Result<Spill> {
    Ok(Spill::default())
}

struct Run {
    file: BufReader<Spill>,
    left: usize,
}

impl Order {
    /// With `whole`, nothing comes out until everything is in.
    pub fn new(whole: bool) -> Self {
        Self { whole, ..Self::default() }
    }

    pub fn wants_more(&self) -> bool {
        self.whole || self.held() <= WINDOW
    }

    fn held(&self) -> usize {
        self.rising.len() + self.others.len()
    }

    pub fn push(&mut self, item: Stamped) -> Result<()> {
        if self.rising.back().is_none_or(|last| last.time <= item.time) {
            self.rising.push_back(item);
        } else {
            self.others.push(Reverse((item, None)));
        }
        if self.whole && self.held() == RUN {
            self.spill().map_err(no_room)?;
        }
        Ok(())
    }

    fn spill(&mut self) -> std::io::Result<()> {
        let mut out = BufWriter::new(spill()?);
        while let Some((item, _)) = self.take_earliest() {
            out.write_all(encode(&item).map(u64::to_le_bytes).as_flattened())?;
        }
        let mut file = out.into_inner()?;
        file.rewind()?;
        self.runs.push(Run { file: BufReader::new(file), left: RUN });
        Ok(())
    }

    /// Everything is in.
    pub fn close(&mut self) -> Result<()> {
        (0..self.runs.len()).try_for_each(|run| self.draw(run))
    }

    fn draw(&mut self, index: usize) -> Result<()> {
        let run = &mut self.runs[index];
        if run.left > 0 {
            run.left -= 1;
            let mut words = [[0; 8]; 8];
            run.file.read_exact(words.as_flattened_mut()).map_err(no_room)?;
            self.others.push(Reverse((decode(words.map(u64::from_le_bytes)), Some(index))));
        }
        Ok(())
    }

    fn take_earliest(&mut self) -> Option<(Stamped, Option<usize>)> {
        match (self.rising.front(), self.others.peek()) {
            (Some(rising), Some(Reverse((other, _)))) if other < rising => self.others.pop().map(|item| item.0),
            (Some(_), _) => self.rising.pop_front().map(|item| (item, None)),
            (None, _) => self.others.pop().map(|item| item.0),
        }
    }

    pub fn pop(&mut self) -> Result<Option<Stamped>> {
        let Some((item, run)) = self.take_earliest() else { return Ok(None) };
        run.map_or(Ok(()), |run| self.draw(run))?;
        Ok(Some(item))
    }
}

fn no_room(cause: std::io::Error) -> Error {
    Error::new(format!("cannot sort the trace in temporary files: {cause}"))
        .help("set TMPDIR to a folder with 64 bytes for each I/O")
}

fn encode(&Stamped { time, line, record }: &Stamped) -> [u64; 8] {
    [
        (time >> 64) as u64,
        time as u64,
        line,
        record.offset.0,
        record.size.0,
        u64::from(record.stream) << 32 | u64::from(record.file),
        record.gpu.map_or(0, |gpu| u64::from(gpu) + 1) << 1 | u64::from(record.op == Op::Write),
        record.latency.unwrap_or(Time::NEVER).0,
    ]
}

fn decode([high, low, line, offset, size, names, kind, latency]: [u64; 8]) -> Stamped {
    let record = Record {
        time: Time::ZERO,
        op: if kind & 1 == 1 { Op::Write } else { Op::Read },
        offset: Bytes(offset),
        size: Bytes(size),
        stream: (names >> 32) as u32,
        file: names as u32,
        gpu: (kind >> 1).checked_sub(1).map(|gpu| gpu as u32),
        latency: Some(Time(latency)).filter(|latency| *latency != Time::NEVER),
    };
    Stamped { time: Stamp::from(high) << 64 | Stamp::from(low), line, record }
}
