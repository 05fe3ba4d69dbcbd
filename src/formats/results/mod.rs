//! What benchmarks print, as points. A new tool is a file here and a row of [`TOOLS`].

mod elbencho;
mod fio;
mod fio_json;
mod fio_lines;
mod fio_plan;
mod fio_text;
mod gpu_copies;
mod ior;
mod mlperf;
mod nixlbench;
mod perftest;
mod rows;

use std::sync::Arc;

use rows::Rows;

use super::foreign;
use super::logged::Unlogged;
use super::points::Point;
use crate::input::{Error, Result, Source};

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
    read: fn(&Arc<Source>, &mut Rows) -> Result<()>,
}

const TOOLS: [Tool; 8] = [
    Tool {
        kind: "fio-results",
        title: "fio results",
        detect: |text| fio_json::detect(text) || fio_text::detect(text),
        read: |source, rows| fio_text::read(source, &fio_json::read(source, rows)?, rows),
    },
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
    // A tool's JSON can quote the titles of its text.
    let is_foreign = foreign::json(text).is_some();
    TOOLS.iter().filter(move |tool| !is_foreign && (tool.detect)(text))
}

/// A file without what a log put before its lines.
pub fn unlogged(source: &Source) -> Unlogged {
    Unlogged::of(source, |text| tools_in(text).next().is_some())
}

impl Tool {
    pub fn read(&self, file: &Unlogged) -> Result<Report> {
        let (mut rows, source) = (Rows::default(), &file.source);
        let of_hosts = file.read_each_host(self.detect, |own| (self.read)(own, &mut rows))?;
        let warnings = of_hosts.into_iter().chain(rows.warnings(&source.name)).collect();
        let report = Report { warnings, points: rows.points };
        if report.points.is_empty() && report.warnings.is_empty() {
            let error = Error::new(format!("these {} end without a figure", self.title)).help("paste the whole output");
            return Err(source.at_line(source.text.lines().count(), error));
        }
        Ok(report)
    }
}
