//! Matrices of copies to and between GPUs: nvbandwidth, and CUDA's p2pBandwidthLatencyTest.

use std::collections::HashSet;
use std::sync::Arc;

use super::{Report, damaged, gib_s, row};
use crate::formats::points::Point;
use crate::formats::text::{figure, word_after};
use crate::input::{Line, Result, Source};
use crate::units::Rate;

struct Cell<'a> {
    row: u32,
    column: u32,
    value: f64,
    line: Line<'a>,
}

/// The cells of the matrix whose column numbers are on the first of `lines` that is not blank.
fn matrix<'a>(lines: &[Line<'a>]) -> Result<Vec<Cell<'a>>> {
    let mut lines = lines.iter().filter(|line| !line.text.trim().is_empty());
    let header = lines.next().map_or("", |line| line.text);
    let columns: Vec<u32> = header.split_whitespace().filter_map(|word| word.parse().ok()).collect();
    let mut cells = Vec::new();
    for line in lines {
        let words: Vec<&str> = line.text.split_whitespace().collect();
        let Ok(row) = words[0].parse() else { break };
        if words.len() != columns.len() + 1 {
            return Err(damaged(line));
        }
        for (word, &column) in words[1..].iter().zip(&columns).filter(|(word, _)| **word != "N/A") {
            cells.push(Cell { row, column, value: figure(word).ok_or_else(|| damaged(line))?, line: *line });
        }
    }
    Ok(cells)
}

impl Cell<'_> {
    fn gib_s(&self) -> Option<f64> {
        gib_s(Rate(self.value * 1e9))
    }

    fn between_gpus(&self, tool: &str, op: &str, xfer: &str) -> Point {
        Point {
            op: op.to_owned(),
            xfer: xfer.to_owned(),
            gpus: Some(2),
            threads: Some(1),
            flags: format!("{}>{}", self.row, self.column),
            gib_s: self.gib_s(),
            ..row(tool, &self.line)
        }
    }
}

fn is_p2p_title(line: &str) -> bool {
    line.contains("P2P=") && line.contains("Matrix (")
}

pub fn is_p2p_test(text: &str) -> bool {
    text.lines().any(is_p2p_title)
}

pub fn read_p2p_test(source: &Arc<Source>) -> Result<Report> {
    let (mut report, lines) = (Report::default(), Vec::from_iter(source.lines()));
    let refusals: HashSet<&str> =
        lines.iter().map(|line| line.text.trim()).filter(|it| it.contains("CANNOT")).collect();
    for (index, title) in lines.iter().map(|line| line.text).enumerate().filter(|(_, text)| is_p2p_title(text)) {
        let op = if title.contains("Reads") { "read" } else { "write" };
        let xfer = if title.contains("P2P=Enabled") { "P2P" } else { "STAGED" };
        // The diagonal is a GPU's own memory.
        for cell in matrix(&lines[index + 1..])?.iter().filter(|cell| cell.row != cell.column) {
            let refusal = format!("Device={} CANNOT Access Peer Device={}", cell.row, cell.column);
            let xfer = if refusals.contains(refusal.as_str()) { "STAGED" } else { xfer };
            let mut point = cell.between_gpus("p2pBandwidthLatencyTest", op, xfer);
            if title.contains("Latency") {
                (point.gib_s, point.latency_us) = (None, Some(cell.value).filter(|latency| *latency > 0.0));
                point.flags += " latency";
            } else if title.contains("Bidirectional") {
                point.flags += &format!(" {}>{} bidirectional", cell.column, cell.row);
            }
            report.points.push(point);
        }
    }
    Ok(report)
}

fn is_nvbandwidth_title(line: &str) -> bool {
    line.contains("(row)") && line.contains("(column)") && line.contains("bandwidth (GB/s)")
}

pub fn is_nvbandwidth(text: &str) -> bool {
    text.lines().any(is_nvbandwidth_title)
}

pub fn read_nvbandwidth(source: &Arc<Source>) -> Result<Report> {
    let (mut report, lines) = (Report::default(), Vec::from_iter(source.lines()));
    let (mut test, mut left_out) = ("", indexmap::IndexSet::new());
    for (index, line) in lines.iter().enumerate() {
        test = word_after(line.text, "Running ").map_or(test, |name| name.trim_end_matches('.'));
        if !is_nvbandwidth_title(line.text) {
            continue;
        }
        let titled = |title| test.is_empty() && line.text.contains(title);
        let (op, xfer) = match test {
            _ if test == "host_to_device_memcpy_ce" || titled("CE CPU(row) -> GPU") => ("read", "H2D"),
            _ if test == "device_to_host_memcpy_ce" || titled("CE CPU(row) <- GPU") => ("write", "D2H"),
            "device_to_device_memcpy_read_ce" => ("read", "P2P"),
            _ if test == "device_to_device_memcpy_write_ce" || titled("CE GPU(row) <- GPU") => ("write", "P2P"),
            _ => {
                left_out.insert(if test.is_empty() { line.text.trim() } else { test });
                continue;
            }
        };
        let cells = matrix(&lines[index + 1..])?;
        report.points.extend(cells.iter().filter(|cell| xfer != "P2P" || cell.row != cell.column).map(|cell| {
            let point = cell.between_gpus("nvbandwidth", op, xfer);
            if xfer == "P2P" { point } else { Point { gpus: Some(1), flags: format!("gpu={}", cell.column), ..point } }
        }));
    }
    if !left_out.is_empty() {
        let tests = Vec::from_iter(left_out).join(", ");
        report
            .warnings
            .push(format!("{}: only one-way copies by a copy engine are read, and not {tests}", source.name));
    }
    Ok(report)
}
