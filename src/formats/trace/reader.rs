//! Drives a parser over a file, and hands out its records in order of time.

use super::format::{Format, Parser};
use super::number::Stamp;
use super::options::TraceOptions;
use super::order::{Order, Stamped, WINDOW};
use super::record::Record;
use super::sink::Sink;
use crate::formats::machine::Fact;
use crate::input::{Error, Lines, Result};
use crate::units::Time;

/// The most lines in a row that hold no I/O.
const MAX_IDLE_LINES: u64 = 20_000_000;

/// The records of a trace. It ends after an error. Its memory grows only with the number of threads and files.
pub struct Reader {
    lines: Lines,
    format: &'static Format,
    parser: Box<dyn Parser>,
    sink: Sink,
    read_all: bool,
    failed: bool,
    first: Option<Stamp>,
    latest: Time,
    /// Records that came too late to be put in order.
    late: u64,
    streams: Numbering,
    files: Numbering,
}

/// Renumbers from the order of the file to the order of time.
#[derive(Default)]
struct Numbering {
    new_of_old: Vec<Option<u32>>,
    old_of_new: Vec<u32>,
}

impl Numbering {
    fn renumber(&mut self, old: u32) -> u32 {
        if self.new_of_old.len() <= old as usize {
            self.new_of_old.resize(old as usize + 1, None);
        }
        *self.new_of_old[old as usize].get_or_insert_with(|| {
            self.old_of_new.push(old);
            self.old_of_new.len() as u32 - 1
        })
    }
}

impl Reader {
    pub(super) fn new(lines: Lines, format: &'static Format, options: &TraceOptions) -> Result<Self> {
        let mut sink = Sink::new(options, Order::new(format.grouped || options.sort));
        let parser = (format.start)(lines.head(), options, &mut sink).map_err(|error| {
            let line = sink.line.max(1);
            error.at_line(lines.name(), line, lines.head().lines().nth(line as usize - 1).unwrap_or(""))
        })?;
        let (streams, files) = Default::default();
        Ok(Self {
            lines,
            format,
            parser,
            sink,
            read_all: false,
            failed: false,
            first: None,
            latest: Time::ZERO,
            late: 0,
            streams,
            files,
        })
    }

    pub fn format(&self) -> &'static Format {
        self.format
    }

    /// The share of the file that has been read.
    pub fn progress(&self) -> f64 {
        self.lines.progress()
    }

    /// What the trace calls a stream that has come out: a thread id, a rank or a device.
    pub fn stream_name(&self, stream: u32) -> &str {
        self.sink.streams.name(self.streams.old_of_new[stream as usize])
    }

    /// The lines so far that gave no record, apart from blank ones, headers and comments.
    pub fn skipped(&self) -> u64 {
        self.sink.skipped.values().map(|(count, _)| count).sum()
    }

    /// What the user should hear about the lines so far: guessed units, skipped lines and late records.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings: Vec<String> = self.sink.warnings.iter().cloned().collect();
        let reasons = self
            .sink
            .skipped
            .iter()
            .map(|(reason, (count, first))| format!("{count} {reason} (first on line {first})"));
        if let count @ 1.. = self.skipped() {
            let lines = if count == 1 { "line" } else { "lines" };
            warnings.push(format!("skipped {count} {lines}: {}", reasons.collect::<Vec<_>>().join("; ")));
        }
        if self.sink.cut {
            warnings.push(format!(
                "line {} has no line end; if the file is truncated, that line may be too",
                self.sink.line
            ));
        }
        if self.late > 0 {
            warnings.push(format!(
                "{} I/Os are over {WINDOW} places out of order, and were given later times; --sort (`sort = true`) keeps their own",
                self.late
            ));
        }
        let named = warnings.iter().map(|warning| format!("{}: {warning}", self.lines.name()));
        named.chain(self.lines.garbled.clone()).collect()
    }

    /// What the lines so far show of why cuFile did not use GDS.
    pub fn fallback(&self) -> Option<Fact> {
        self.sink.fallback.clone()
    }

    /// Puts `error` at the last line that was read.
    pub fn at_end(&self, error: Error) -> Error {
        self.lines.place(error)
    }

    fn read_line(&mut self) -> Result<()> {
        if !self.lines.advance()? {
            self.read_all = true;
            self.parser.finish(&mut self.sink).map_err(|error| self.lines.place(error))?;
            return self.sink.order.close();
        }
        self.sink.line = self.lines.number();
        if self.sink.line - self.sink.useful_line > MAX_IDLE_LINES {
            let message = format!("{MAX_IDLE_LINES} lines in a row hold no I/O, which is the limit");
            return Err(self.lines.place(Error::new(message).help("filter the trace first")));
        }
        let line = self.lines.text();
        if line.is_empty() {
            return Ok(());
        }
        self.sink.cut = self.lines.is_cut();
        self.parser.line(line, &mut self.sink).map_err(|error| {
            let cut =
                "the file ends in the middle of this line, so it may be truncated; remove the line to read the rest";
            self.lines.place(if self.sink.cut { error.help(cut) } else { error })
        })
    }

    fn next_record(&mut self) -> Result<Option<Record>> {
        while !self.read_all && self.sink.order.wants_more() {
            self.read_line()?;
        }
        let Some(Stamped { time, line, record }) = self.sink.order.pop()? else { return Ok(None) };
        let since_first = time - *self.first.get_or_insert(time);
        if since_first > Time::LIMIT.0.into() {
            return Err(Error::new("this I/O comes over 100 days after the first, which is the limit")
                .help("check the time on this line, and the unit: --time-unit, or `time_unit` in a scenario")
                .at_line(self.lines.name(), line, ""));
        }
        self.late += u64::from(since_first < self.latest.0.into());
        self.latest = self.latest.max(Time(since_first.max(0) as u64));
        let (stream, file) = (self.streams.renumber(record.stream), self.files.renumber(record.file));
        Ok(Some(Record { time: self.latest, stream, file, ..record }))
    }
}

impl Iterator for Reader {
    type Item = Result<Record>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.failed {
            return None;
        }
        self.next_record().inspect_err(|_| self.failed = true).transpose()
    }
}
