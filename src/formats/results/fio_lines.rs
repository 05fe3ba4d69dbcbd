//! The lines of fio's ordinary output, versions 2 and 3.

use super::fio::{DIRECTIONS, Options, Side};
use crate::formats::text::{binary_size, figure_after, leading_number, word_after};
use crate::units::Rate;

/// A line of rates, whose direction is a place in [`DIRECTIONS`].
pub enum Rates {
    /// A job's, such as `read: IOPS=571, BW=571MiB/s` or `write: io=8MB, bw=571KB/s, iops=1`.
    Job(usize),
    /// A group's total, such as `READ: bw=571MiB/s`.
    Group(usize),
    Trims,
}

impl Rates {
    pub fn on(line: &str) -> Option<Self> {
        let (label, rest) = line.split_once(':')?;
        let direction = DIRECTIONS.iter().position(|direction| direction.eq_ignore_ascii_case(label.trim()));
        if rest.contains("IOPS=") || rest.contains("iops=") {
            return direction.map(Self::Job).or((label.trim() == "trim").then_some(Self::Trims));
        }
        let is_total = rest.contains("io=") && (rest.contains("bw=") || rest.contains("aggrb="));
        direction.filter(|_| is_total && label == label.to_uppercase()).map(Self::Group)
    }
}

/// The figures of a line of rates.
pub fn side(line: &str) -> Option<Side> {
    let power = |prefix: &str| ["", "k", "m", "g", "t"].iter().position(|known| prefix.eq_ignore_ascii_case(known));
    let (rate, unit) = ["BW=", "bw=", "aggrb="].into_iter().find_map(|label| figure_after(line, label))?;
    let unit = if rate == 0.0 { "B/s" } else { unit };
    let (prefix, bytes) =
        unit.strip_suffix("bit/s").map(|it| (it, 0.125)).or(unit.strip_suffix("B/s").map(|it| (it, 1.0)))?;
    // fio 2 writes KB for KiB.
    let is_binary = prefix.ends_with('i') || line.contains("iops=") || line.contains("aggrb=");
    let scale = if is_binary { 1024_f64 } else { 1000.0 }.powi(power(prefix.trim_end_matches('i'))? as i32);
    let iops = match ["IOPS=", "iops="].into_iter().find(|label| line.contains(label)) {
        Some(label) => {
            figure_after(line, label).and_then(|(iops, unit)| Some(Some(iops * 1e3_f64.powi(power(unit)? as i32))))?
        }
        None => None,
    };
    let runtime = line.rsplit_once("msec").and_then(|(before, _)| before.rsplit(['/', '-', '=', ' ']).next());
    Some(Side {
        rate: Rate(rate * scale * bytes),
        iops: iops.filter(|iops| *iops > 0.0),
        runtime_ms: runtime.and_then(leading_number).map(|runtime| runtime as f64),
        latency_us: None,
        percentiles_us: [None; 3],
    })
}

/// The options that fio repeats for each job before it starts.
pub fn announced(line: &str) -> Options {
    let value = |label| Some(word_after(line, label)?.trim_end_matches(','));
    // fio 2 writes `bs=4K-4K/8K-8K/8K-8K`.
    let range = |label, place| value(label).or_else(|| value("bs=")?.split('/').nth(place))?.split_once('-');
    let mut options = Options::default();
    for (name, label) in [("rw", "rw="), ("ioengine", "ioengine="), ("iodepth", "iodepth=")] {
        value(label).into_iter().for_each(|value| options.set(name, value));
    }
    let Some(ranges) = range("(R)", 0).zip(range("(W)", 1)) else { return options };
    // With `kb_base=1000` the sizes are rounded to decimal units, and the rates tell them better.
    if ["kB", "MB"].iter().any(|unit| ranges.0.0.ends_with(unit) || ranges.1.0.ends_with(unit)) {
        return options;
    }
    let bytes = |(least, most): (&str, &str)| binary_size(least).ok().filter(|_| least == most);
    match bytes(ranges.0).zip(bytes(ranges.1)) {
        Some((reads, writes)) => options.set("bs", &format!("{},{}", reads.0, writes.0)),
        None => options.set("bsrange", &format!("{ranges:?}")),
    }
    options
}

/// The second of the day at which a job's heading was printed.
pub fn printed_at(heading: &str) -> Option<u64> {
    let clock = heading.split_whitespace().rfind(|word| word.len() == 8 && word.matches(':').count() == 2)?;
    clock.split(':').try_fold(0, |seconds, part| Some(seconds * 60 + part.parse::<u64>().ok()?))
}

/// Reads the lines under a line of rates.
#[derive(Default)]
pub struct Latencies {
    /// Nanoseconds in the unit of the percentiles that follow.
    percentile_unit: Option<f64>,
}

impl Latencies {
    pub fn note(&mut self, line: &str, side: &mut Side) {
        let units = [("(nsec)", 1.0), ("(usec)", 1e3), ("(msec)", 1e6)];
        let unit = units.into_iter().find(|(unit, _)| line.contains(unit)).map(|(_, nanos)| nanos);
        let micros = |label, nanos: f64| {
            let (figure, scale) = figure_after(line, label)?;
            Some(figure * if scale == "k" { 1e3 } else { 1.0 } * nanos / 1e3).filter(|micros| *micros > 0.0)
        };
        if line.contains("percentiles") {
            self.percentile_unit = unit.filter(|_| line.starts_with("clat") || line.starts_with("lat"));
        } else if let Some(unit) = self.percentile_unit.filter(|_| line.starts_with('|')) {
            for (found, label) in side.percentiles_us.iter_mut().zip(["50.00th=[", "99.00th=[", "99.90th=["]) {
                *found = micros(label, unit).or(*found);
            }
        } else if let Some(unit) = unit.filter(|_| line.starts_with("lat")) {
            side.latency_us = side.latency_us.or(micros("avg=", unit));
        }
    }
}
