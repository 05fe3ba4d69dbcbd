//! Matrices of copies to and between GPUs: nvbandwidth, and CUDA's p2pBandwidthLatencyTest.

use std::collections::HashSet;
use std::sync::Arc;

use indexmap::IndexSet;

use super::rows::{Rows, damaged, gib_s, row};
use crate::formats::command::{Command, Program, Scanned, starts_with_option};
use crate::formats::points::Point;
use crate::formats::text::{count, figure, word_after};
use crate::input::{Line, Result, Source};
use crate::units::{Bytes, Rate};

const P2P_TEST: Program = Program { names: &["p2pBandwidthLatencyTest"], switches: "", is_called: starts_with_option };
const NVBANDWIDTH: Program = Program { names: &["nvbandwidth"], switches: "vsdm", is_called: starts_with_option };
/// nvbandwidth's options that a row holds, and those that do not change how fast a copy is.
const KNOWN_OPTIONS: &str =
    "b bufferSize t testcase p testcasePrefixes i testSamples loopCount m useMean s skipVerification v verbose";
/// nvbandwidth's one-way copies by a copy engine: the test, its title, and the row's `op` and `xfer`.
const COPIES: [(&str, &str, &str, &str); 4] = [
    ("host_to_device_memcpy_ce", "CE CPU(row) -> GPU", "read", "H2D"),
    ("device_to_host_memcpy_ce", "CE CPU(row) <- GPU", "write", "D2H"),
    ("device_to_device_memcpy_read_ce", "CE GPU(row) -> GPU", "read", "P2P"),
    ("device_to_device_memcpy_write_ce", "CE GPU(row) <- GPU", "write", "P2P"),
];

struct Cell<'a> {
    row: u32,
    column: u32,
    value: f64,
    line: Line<'a>,
}

/// The words of a line, without the dots that stand for what was cut out.
fn words<'a>(line: &Line<'a>) -> Vec<&'a str> {
    line.text.split_whitespace().filter(|word| !word.chars().all(|c| ".\u{2026}".contains(c))).collect()
}

/// The cells of the matrix whose column numbers are on the first of `lines` that is not blank, and the line after it.
fn matrix<'a>(lines: &[Scanned<'a>]) -> Result<(Vec<Cell<'a>>, &'a str)> {
    let mut lines = lines.iter().map(|(line, _)| (line, words(line))).filter(|(_, words)| !words.is_empty());
    let header = lines.next().map(|(_, words)| words).unwrap_or_default();
    let columns: Vec<u32> = header.iter().filter_map(|word| word.parse().ok()).collect();
    let mut cells = Vec::new();
    for (line, words) in lines {
        let Ok(row) = words[0].parse() else { return Ok((cells, line.text)) };
        if words.len() != columns.len() + 1 {
            return Err(damaged(line));
        }
        for (word, &column) in words[1..].iter().zip(&columns).filter(|(word, _)| **word != "N/A") {
            cells.push(Cell { row, column, value: figure(word).ok_or_else(|| damaged(line))?, line: *line });
        }
    }
    Ok((cells, ""))
}

impl Cell<'_> {
    fn between_gpus(&self, tool: &str, op: &str, xfer: &str) -> Point {
        Point {
            op: op.to_owned(),
            xfer: xfer.to_owned(),
            gpus: Some(2),
            threads: Some(1),
            flags: format!("{}>{}", self.row, self.column),
            gib_s: gib_s(Rate(self.value * 1e9)),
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

pub fn read_p2p_test(source: &Arc<Source>, rows: &mut Rows) -> Result<()> {
    let lines = rows.scan(&P2P_TEST, source);
    let (mut refusals, mut has_results) = (HashSet::new(), false);
    for (index, (line, command)) in lines.iter().enumerate() {
        let text = line.text.trim();
        // Each run starts with its own list of which GPUs reach each other.
        if (text.contains("Access Peer") || text.starts_with("[P2P")) && std::mem::take(&mut has_results) {
            refusals.clear();
        }
        refusals.extend(Some(text).filter(|text| text.contains("CANNOT")));
        rows.name_unmodelled(line.number, command.iter().flat_map(|command| command.other_options("p2p_read")));
        if !is_p2p_title(text) {
            continue;
        }
        has_results = true;
        let op = if text.contains("Reads") { "read" } else { "write" };
        // The diagonal is a GPU's own memory.
        for cell in matrix(&lines[index + 1..])?.0.iter().filter(|cell| cell.row != cell.column) {
            let refusal = format!("Device={} CANNOT Access Peer Device={}", cell.row, cell.column);
            let is_direct = text.contains("P2P=Enabled") && !refusals.contains(refusal.as_str());
            let mut point = cell.between_gpus("p2pBandwidthLatencyTest", op, if is_direct { "P2P" } else { "STAGED" });
            if text.contains("Latency") {
                (point.gib_s, point.latency_us) = (None, Some(cell.value).filter(|latency| *latency > 0.0));
                point.flags += " latency";
            } else if text.contains("Bidirectional") {
                point.flags += &format!(" {}>{} bidirectional", cell.column, cell.row);
            }
            rows.points.push(point);
        }
    }
    Ok(())
}

fn is_nvbandwidth_title(line: &str) -> bool {
    line.contains("GPU(column)") && (line.contains("(GB/s)") || line.contains("(ns)"))
}

pub fn is_nvbandwidth(text: &str) -> bool {
    text.lines().any(is_nvbandwidth_title)
}

pub fn read_nvbandwidth(source: &Arc<Source>, rows: &mut Rows) -> Result<()> {
    let lines = rows.scan(&NVBANDWIDTH, source);
    let (mut command, mut announced, mut left_out) = (Command::default(), None, IndexSet::new());
    let mut has_results = false;
    for (index, (line, called)) in lines.iter().enumerate() {
        if called.is_some() || has_results && line.text.contains("nvbandwidth Version") {
            (command, has_results) = (called.clone().unwrap_or_default(), false);
        }
        let running = word_after(line.text, "Running ").filter(|name| name.contains('_'));
        announced = running.map(|name| name.trim_end_matches('.')).or(announced);
        if !is_nvbandwidth_title(line.text) {
            continue;
        }
        has_results = true;
        let titled = COPIES.iter().find(|(_, title, ..)| line.text.contains(title));
        let is_read = titled.is_some() || COPIES.iter().any(|(name, ..)| announced == Some(*name));
        let (cells, after) = if is_read { matrix(&lines[index + 1..])? } else { (Vec::new(), "") };
        let asked = match Vec::from_iter(command.arguments.iter().filter(|word| word.contains("_memcpy_")))[..] {
            [only] => only.rsplit('=').next(),
            _ => None,
        };
        // Tests of all the GPUs at once have the same titles.
        let test = announced.take().or(word_after(after, "SUM ")).or(asked);
        let found = test.map_or(titled, |test| COPIES.iter().find(|(name, ..)| *name == test)).filter(|_| is_read);
        let Some(&(name, _, op, xfer)) = found else {
            left_out.insert(test.unwrap_or(line.text.trim()).to_owned());
            continue;
        };
        if test.is_none() && xfer != "P2P" {
            rows.warn(
                line.number,
                format!("nothing names the test, so it is taken for {name}, with one GPU at a time"),
            );
        }
        rows.name_unmodelled(line.number, command.other_options(KNOWN_OPTIONS));
        let size = command.value(&["b", "bufferSize"]).and_then(count).map(|mib| Bytes::mib(mib.into()));
        rows.points.extend(cells.iter().filter(|cell| xfer != "P2P" || cell.row != cell.column).map(|cell| {
            let point = Point { size, ..cell.between_gpus("nvbandwidth", op, xfer) };
            if xfer == "P2P" { point } else { Point { gpus: Some(1), flags: format!("gpu={}", cell.column), ..point } }
        }));
    }
    if !left_out.is_empty() {
        let tests = Vec::from_iter(left_out).join(", ");
        rows.warn(None, format!("only one-way copies by a copy engine are read, and not {tests}"));
    }
    Ok(())
}
