//! elbencho: a point for each phase that reads or writes, from the column of the last thread to finish.

use std::sync::Arc;

use super::{MIB, Report, damaged, gib_s, row};
use crate::formats::command::Command;
use crate::formats::points::Point;
use crate::formats::text::{binary_size, count, figure, figure_after};
use crate::input::{Result, Source};
use crate::units::{Bytes, Rate};

pub fn detect(text: &str) -> bool {
    text.lines().any(|line| line.split_once(':').is_some_and(|(label, _)| label.trim() == "Throughput MiB/s"))
}

pub fn read(source: &Arc<Source>) -> Result<Report> {
    let (mut report, lines) = (Report::default(), Vec::from_iter(source.lines()));
    let (mut command, mut op, mut phase_start) = (None, None, 0);
    for (index, line) in lines.iter().enumerate() {
        command = Command::at(&lines[index..], "elbencho").or(command);
        let Some((label, values)) = line.text.split_once(':') else { continue };
        if let Some((phase, _)) = label.split_once("Elapsed") {
            op = ["read", "write"].into_iter().find(|op| phase.trim().eq_ignore_ascii_case(op));
            phase_start = report.points.len();
        } else if label.trim() == "Throughput MiB/s" {
            let last_done = values.split_whitespace().nth(1).and_then(figure).ok_or_else(|| damaged(line))?;
            let Some(op) = op else {
                report.warnings.push(line.remark("left out a result that is under no READ or WRITE"));
                continue;
            };
            let point = Point { op: op.to_owned(), gib_s: gib_s(Rate(last_done * MIB)), ..row("elbencho", line) };
            report.points.push(match &command {
                Some(command) => described(point, command),
                None => point,
            });
        } else if let Some(point) = report.points.get_mut(phase_start).filter(|_| label.contains("IO latency")) {
            let micros = |(mean, unit)| {
                [("", 1.0), ("us", 1.0), ("ms", 1e3), ("s", 1e6)]
                    .iter()
                    .find(|(name, _)| *name == unit)
                    .map(|(_, scale)| mean * scale)
            };
            point.latency_us = figure_after(values, "avg=").and_then(micros).filter(|latency: &f64| *latency > 0.0);
        }
    }
    if report.points.iter().any(|point| point.threads.is_none()) {
        let fix = "paste it above them, or fill in `xfer`, `threads` and `io_kib`";
        report.warnings.push(format!("{}: some results lack their command; {fix}", source.name));
    }
    Ok(report)
}

fn described(point: Point, command: &Command) -> Point {
    let size = command.value(&["b", "block"]).map_or(Some(Bytes::mib(1)), |size| binary_size(size).ok());
    let (random, direct) = (command.has(&["rand"]), command.has(&["direct", "gds"]));
    let point = Point {
        op: format!("{}{}", if random { "rand" } else { "" }, point.op),
        threads: command.value(&["t", "threads"]).map_or(Some(1), count),
        depth: command.value(&["iodepth"]).and_then(count).filter(|depth| *depth > 1),
        size: size.filter(|size| size.0 > 0),
        ..point
    };
    let (gpus, is_spread) = (command.value(&["gpuids"]), command.has(&["hosts", "hostsfile"]));
    // Only a cluster's row can say that it went through the page cache and stopped in host memory.
    if is_spread || gpus.is_none() && !direct {
        let hosts = command.value(&["numhosts"]).and_then(count).or_else(|| members(command.value(&["hosts"])?));
        return Point {
            workload: if random { "rand" } else { "seq" }.to_owned(),
            clients: if is_spread { hosts } else { Some(1) },
            flags: if direct { "odirect" } else { "" }.to_owned(),
            ..point
        };
    }
    let xfer = match gpus {
        _ if command.has(&["gds", "cufile"]) => "GPUD",
        Some(_) if direct => "CPU_GPU",
        Some(_) => "CPU_CACHED_GPU",
        None => "CPUONLY",
    };
    Point { xfer: xfer.to_owned(), gpus: gpus.map_or(Some(1), members), ..point }
}

/// How many a list such as `a,b` or `node[1-4,7]` names.
fn members(list: &str) -> Option<u32> {
    let size = |item: &str| {
        let numbers = item.rsplit('[').next()?.split(']').next()?;
        let range =
            numbers.split_once('-').and_then(|(first, last)| first.parse::<u16>().ok().zip(last.parse::<u16>().ok()));
        range.map_or(Some(1), |(first, last)| Some(u32::from(last.checked_sub(first)?) + 1))
    };
    let is_plain = list != "all" && !list.contains(['$', '{']);
    list.split(',').take(4096).map(size).sum::<Option<u32>>().filter(|_| is_plain)
}
