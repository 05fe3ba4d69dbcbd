//! What a trace holds, and the job that replays it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::path::Path;

use serde_json::{Value as Json, json};

use super::page::{Entry, Page};
use crate::formats::machine::Fact;
use crate::formats::trace::{self, Record, TraceOptions};
use crate::input::{Error, Lines, Result};
use crate::units::{Bytes, Op, Time, significant};

/// GDS moves data directly only if the offset and the size are multiples of this.
const GDS_ALIGNMENT: Bytes = Bytes::kib(4);
/// The most I/Os that are counted as in flight at once.
const MAX_IN_FLIGHT: usize = 1 << 20;
const NAMES_SHOWN: u32 = 8;

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub ios: u64,
    pub bytes: Bytes,
}

impl Tally {
    fn add(&mut self, size: Bytes) {
        self.ios += 1;
        self.bytes += size;
    }
}

#[derive(Default)]
pub struct Summary {
    pub file: String,
    /// A run can read it again.
    pub is_file: bool,
    pub format: &'static str,
    pub reads: Tally,
    pub writes: Tally,
    pub skipped: u64,
    pub warnings: Vec<String>,
    /// Why cuFile did not use GDS, if the trace shows that.
    pub fallback: Option<Fact>,
    aligned: Tally,
    /// By the power of two that each size rounds up to.
    sizes: BTreeMap<Bytes, u64>,
    span: Time,
    streams: u32,
    stream_names: Vec<String>,
    files: u32,
    /// When the I/Os in flight end, where the trace gives durations.
    ends: BinaryHeap<Reverse<Time>>,
    peak_in_flight: usize,
    busy_seconds: f64,
    options: TraceOptions,
}

impl Summary {
    pub fn of(lines: Lines, options: &TraceOptions, progress: &dyn Fn(f64) -> Result<()>) -> Result<Self> {
        let (file, is_file) = (lines.name().to_owned(), lines.is_file());
        let mut reader = trace::read(lines, options)?;
        let mut summary =
            Self { file, is_file, format: reader.format().title, options: options.clone(), ..Self::default() };
        while let Some(record) = reader.next() {
            summary.add(&record?);
            if summary.ios().is_multiple_of(1 << 16) {
                progress(reader.progress())?;
            }
        }
        summary.stream_names =
            (0..summary.streams.min(NAMES_SHOWN)).map(|stream| reader.stream_name(stream).to_owned()).collect();
        (summary.skipped, summary.warnings) = (reader.skipped(), reader.warnings());
        summary.fallback = reader.fallback();
        // Without I/O, cufile.log still tells whether cuFile fell back.
        if summary.ios() == 0 && reader.format().name != "cufile-log" {
            let help = summary.warnings.iter().find(|warning| warning.contains("skipped"));
            return Err(reader.at_end(
                Error::new(format!("the {} ends without a read or a write", summary.format))
                    .help(help.map_or("check that the file is whole", String::as_str)),
            ));
        }
        Ok(summary)
    }

    pub fn ios(&self) -> u64 {
        self.reads.ios + self.writes.ios
    }

    fn add(&mut self, record: &Record) {
        if record.op == Op::Read { &mut self.reads } else { &mut self.writes }.add(record.size);
        if record.offset.is_multiple_of(GDS_ALIGNMENT) && record.size.is_multiple_of(GDS_ALIGNMENT) {
            self.aligned.add(record.size);
        }
        *self.sizes.entry(Bytes(record.size.0.next_power_of_two())).or_default() += 1;
        self.streams = self.streams.max(record.stream + 1);
        self.files = self.files.max(record.file + 1);
        self.span = self.span.max(record.time + record.latency.unwrap_or_default());
        let Some(latency) = record.latency else { return };
        while self.ends.peek().is_some_and(|end| end.0 <= record.time || self.ends.len() >= MAX_IN_FLIGHT) {
            self.ends.pop();
        }
        self.ends.push(Reverse(record.time + latency));
        self.peak_in_flight = self.peak_in_flight.max(self.ends.len());
        self.busy_seconds += latency.as_secs();
    }

    fn bytes(&self) -> Bytes {
        self.reads.bytes + self.writes.bytes
    }

    fn share(&self, ios: u64) -> f64 {
        ios as f64 / self.ios().max(1) as f64
    }

    fn aligned_bytes_share(&self) -> f64 {
        self.aligned.bytes.as_f64() / self.bytes().as_f64().max(1.0)
    }

    /// The mean and the peak, if the trace gives durations.
    fn in_flight(&self) -> Option<(f64, usize)> {
        (self.busy_seconds > 0.0).then(|| (self.busy_seconds / self.span.as_secs(), self.peak_in_flight))
    }

    pub fn json(&self) -> Json {
        json!({
            "file": self.file, "reads": self.reads.ios, "writes": self.writes.ios,
            "read_bytes": self.reads.bytes.0, "write_bytes": self.writes.bytes.0, "duration_s": self.span.as_secs(),
            "streams": self.streams, "data_files": self.files,
            "in_flight": self.in_flight().map(|(mean, peak)| json!({"mean": mean, "peak": peak})),
            "aligned_share": self.share(self.aligned.ios), "aligned_bytes_share": self.aligned_bytes_share(),
            "sizes": self.sizes.iter().map(|(size, ios)| json!({"up_to_bytes": size.0, "ios": ios})).collect::<Json>(),
        })
    }

    fn describe(&self, page: &mut Page) {
        let percent = |share: f64| format!("{:.1}%", 100.0 * share);
        let Self { reads, writes, .. } = self;
        page.comment(&format!(
            "{}: {} I/Os in {}, on {} file(s) or device(s)",
            self.file,
            self.ios(),
            self.span,
            self.files
        ));
        page.comment(&format!(
            "  mix: {} reads ({}), {} writes ({}); {} reads",
            reads.ios,
            reads.bytes,
            writes.ios,
            writes.bytes,
            percent(self.share(reads.ios))
        ));
        let sizes: Vec<String> =
            self.sizes.iter().map(|(size, ios)| format!("{size} {}", percent(self.share(*ios)))).collect();
        page.comment(&format!("  sizes: mean {}; up to {}", Bytes(self.bytes().0 / self.ios()), sizes.join(", ")));
        let in_flight = self
            .in_flight()
            .map_or("the trace has no durations to show how many were in flight".to_owned(), |(mean, peak)| {
                format!("{} in flight on average, and at most {peak}", significant(mean, 2))
            });
        let more = if self.streams > NAMES_SHOWN { ", ..." } else { "" };
        page.comment(&format!(
            "  concurrency: {} stream(s) ({}{more}); {in_flight}",
            self.streams,
            self.stream_names.join(", ")
        ));
        let (ios, bytes) = (percent(self.share(self.aligned.ios)), percent(self.aligned_bytes_share()));
        page.comment(&format!("  aligned to {GDS_ALIGNMENT} for GDS: {ios} of the I/Os, {bytes} of the bytes"));
    }

    /// Writes the job called `name`.
    pub fn write(&self, name: &str, page: &mut Page) {
        if self.ios() == 0 {
            return page.comment(&format!("{} shows no I/O, so there is nothing to replay.", self.file));
        }
        self.describe(page);
        let file =
            std::path::absolute(Path::new(&self.file)).map_or(self.file.clone(), |path| path.display().to_string());
        let mut entries = self.option_entries();
        entries.insert(0, Entry::new(if entries.is_empty() { "trace" } else { "trace.file" }, file));
        entries.extend([
            Entry::new("replay", "timed").note("or \"fast\": as fast as each stream's order allows"),
            Entry::new("speed", 2).note("plays the recorded times twice as fast").commented(),
            Entry::new("map", "copies")
                .note("each GPU replays all of it; or deal out \"threads\", \"files\" or \"requests\"")
                .commented(),
            Entry::new(&crate::input::join_key(&["map_to", &self.stream_names[0].replace(char::is_control, " ")]), 0)
                .note("puts one stream on a GPU")
                .commented(),
        ]);
        page.table(&["job", name], &entries);
    }

    fn option_entries(&self) -> Vec<Entry> {
        let TraceOptions {
            format, time_unit, offset_unit, size_unit, columns, read_flag, include, exclude, sort, ..
        } = &self.options;
        let entries = [
            format.as_ref().map(|format| Entry::new("trace.format", format.as_str())),
            time_unit.as_ref().map(|unit| Entry::new("trace.time_unit", format!("{} ns", unit.0.0 as f64 / 1e3))),
            offset_unit.as_ref().map(|unit| Entry::size("trace.offset_unit", unit.0)),
            size_unit.as_ref().map(|unit| Entry::size("trace.size_unit", unit.0)),
            columns.as_ref().map(|columns| Entry::new("trace.columns", columns.value.clone())),
            read_flag.map(|flag| Entry::new("trace.read_flag", flag)),
            (!include.is_empty()).then(|| Entry::new("trace.include", include.clone())),
            (!exclude.is_empty()).then(|| Entry::new("trace.exclude", exclude.clone())),
            sort.then(|| Entry::new("trace.sort", true)),
        ];
        entries.into_iter().flatten().collect()
    }
}
