//! Where a parser puts its I/Os, and its reasons for skipping lines.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

use super::number::Stamp;
use super::options::TraceOptions;
use super::order::{Order, Stamped};
use super::record::Record;
use crate::formats::machine::Fact;
use crate::input::{Error, Result};
use crate::units::{Bytes, Op, Time};

const MAX_SIZE: Bytes = Bytes::gib(1024);
const MAX_STREAMS: usize = 1_000_000;
const MAX_FILES: usize = 4_000_000;
/// The longest path that Linux takes.
const MAX_NAME: usize = 4096;

/// An I/O as a trace gives it.
pub struct Io<'a> {
    pub time: Stamp,
    pub op: Op,
    pub offset: Bytes,
    pub size: Bytes,
    pub stream: &'a str,
    pub file: &'a str,
    pub gpu: Option<u32>,
    pub latency: Option<Time>,
}

/// Names, numbered in order of appearance.
#[derive(Default)]
pub struct Names {
    all: IndexSet<Box<str>, FxBuildHasher>,
    last: usize,
}

impl Names {
    fn number(&mut self, name: &str, what: &str, most: usize) -> Result<u32> {
        if self.all.get_index(self.last).is_none_or(|last| **last != *name) {
            self.last = self.all.get_index_of(name).unwrap_or_else(|| self.all.insert_full(name.into()).0);
        }
        if name.len() > MAX_NAME {
            return Err(Error::new(format!("a name is longer than the limit of {MAX_NAME} bytes")));
        }
        if self.all.len() > most {
            return Err(
                Error::new(format!("the trace has more {what} than the limit of {most}")).help("filter or cut it")
            );
        }
        Ok(self.last as u32)
    }

    pub fn name(&self, number: u32) -> &str {
        &self.all[number as usize]
    }
}

pub struct Sink {
    /// The line being read.
    pub line: u64,
    /// The file ends in that line, with no line end.
    pub cut: bool,
    /// The last line that held an I/O.
    pub useful_line: u64,
    pub order: Order,
    pub streams: Names,
    pub files: Names,
    /// For each reason, how many lines and the first of them.
    pub skipped: IndexMap<&'static str, (u64, u64), FxBuildHasher>,
    pub warnings: IndexSet<String>,
    /// What the trace shows of why cuFile did not use GDS.
    pub fallback: Option<Fact>,
    include: Vec<String>,
    exclude: Vec<String>,
}

impl Sink {
    pub fn new(options: &TraceOptions, order: Order) -> Self {
        Self {
            line: 0,
            cut: false,
            useful_line: 0,
            order,
            streams: Names::default(),
            files: Names::default(),
            skipped: IndexMap::default(),
            warnings: IndexSet::new(),
            fallback: None,
            include: options.include.clone(),
            exclude: options.exclude.clone(),
        }
    }

    pub fn io(&mut self, io: Io) -> Result<()> {
        self.useful_line = self.line;
        let named = |patterns: &[String]| patterns.iter().any(|pattern| holds(io.file, pattern));
        if named(&self.exclude) || !self.include.is_empty() && !named(&self.include) {
            return self.skip("filtered out by file");
        }
        if io.size > MAX_SIZE {
            return Err(Error::new(format!("a request of {} is beyond the limit of {MAX_SIZE}", io.size))
                .help("check the order of the columns and their units"));
        }
        let record = Record {
            time: Time::ZERO,
            op: io.op,
            offset: io.offset,
            size: io.size,
            stream: self.streams.number(io.stream, "threads", MAX_STREAMS)?,
            file: self.files.number(io.file, "files", MAX_FILES)?,
            gpu: io.gpu,
            latency: io.latency,
        };
        self.order.push(Stamped { time: io.time, line: self.line, record })
    }

    /// Counts the line as skipped. `reason` follows "12 lines".
    pub fn skip(&mut self, reason: &'static str) -> Result<()> {
        self.skipped.entry(reason).or_insert((0, self.line)).0 += 1;
        Ok(())
    }

    pub fn warn(&mut self, warning: impl AsRef<str>) {
        if !self.warnings.contains(warning.as_ref()) {
            self.warnings.insert(warning.as_ref().to_owned());
        }
    }

    /// Warns unless the user has already chosen among the files.
    pub fn warn_unless_filtered(&mut self, warning: &str) {
        if self.include.is_empty() && self.exclude.is_empty() {
            self.warn(warning);
        }
    }
}

fn holds(name: &str, pattern: &str) -> bool {
    pattern.split('*').try_fold(name, |rest, piece| Some(rest.split_once(piece)?.1)).is_some()
}
