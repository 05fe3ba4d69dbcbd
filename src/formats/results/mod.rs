//! What benchmarks print, as points. A new tool is a file here and a row of [`TOOLS`].

mod elbencho;
mod fio_json;
mod fio_text;
mod gpu_copies;
mod ior;
mod mlperf;
mod nixlbench;
mod perftest;

use std::sync::Arc;

use super::points::Point;
use super::text::figure;
use crate::input::{Error, Line, Result, Source};
use crate::units::Rate;

const MIB: f64 = 1024.0 * 1024.0;

#[derive(Default)]
pub struct Report {
    pub points: Vec<Point>,
    pub warnings: Vec<String>,
}

pub struct Tool {
    /// The `kind` of `import --json`.
    pub kind: &'static str,
    pub title: &'static str,
    detect: fn(&str) -> bool,
    read: fn(&Arc<Source>) -> Result<Report>,
}

const TOOLS: [Tool; 9] = [
    Tool { kind: "fio-results", title: "fio results", detect: fio_json::detect, read: fio_json::read },
    Tool { kind: "fio-results", title: "fio results", detect: fio_text::detect, read: fio_text::read },
    Tool { kind: "perftest", title: "perftest results", detect: perftest::detect, read: perftest::read },
    Tool {
        kind: "nvbandwidth",
        title: "nvbandwidth results",
        detect: gpu_copies::is_nvbandwidth,
        read: gpu_copies::read_nvbandwidth,
    },
    Tool {
        kind: "p2p-bandwidth",
        title: "p2pBandwidthLatencyTest results",
        detect: gpu_copies::is_p2p_test,
        read: gpu_copies::read_p2p_test,
    },
    Tool { kind: "nixlbench", title: "nixlbench results", detect: nixlbench::detect, read: nixlbench::read },
    Tool { kind: "elbencho", title: "elbencho results", detect: elbencho::detect, read: elbencho::read },
    Tool { kind: "ior", title: "IOR results", detect: ior::detect, read: ior::read },
    Tool { kind: "mlperf-storage", title: "MLPerf Storage summary", detect: mlperf::detect, read: mlperf::read },
];

/// The tools whose output `text` holds.
pub fn tools_in(text: &str) -> impl Iterator<Item = &'static Tool> {
    TOOLS.iter().filter(move |tool| (tool.detect)(text))
}

impl Tool {
    pub fn read(&self, source: &Arc<Source>) -> Result<Report> {
        let mut report = (self.read)(source)?;
        if report.points.is_empty() && report.warnings.is_empty() {
            let error = Error::new(format!("these {} end without a figure", self.title)).help("paste the whole output");
            return Err(source.at_line(source.text.lines().count(), error));
        }
        report.warnings.dedup();
        Ok(report)
    }
}

/// A row that `tool` printed on `line`.
fn row(tool: &str, line: &Line) -> Point {
    Point {
        variant: "base".to_owned(),
        tool: tool.to_owned(),
        note: format!("line {}", line.number),
        origin: line.origin(),
        ..Point::default()
    }
}

fn gib_s(rate: Rate) -> Option<f64> {
    Some(rate.gib_s()).filter(|rate| *rate > 0.0)
}

/// The figure in one of a row's columns, counted from 0.
fn cell(line: &Line, column: usize) -> Result<f64> {
    line.text.split_whitespace().nth(column).and_then(figure).ok_or_else(|| damaged(line))
}

fn damaged(line: &Line) -> Error {
    line.error("this result is cut short or damaged").help("paste the whole line as it was printed, or remove it")
}

/// Whether `line` starts with two figures, as a table's rows do and the messages between them do not.
fn is_row(line: &Line) -> bool {
    line.text.split_whitespace().take(2).filter_map(figure).count() == 2
}
