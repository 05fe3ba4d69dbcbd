//! elbencho: a point for each direction of each phase, from the column of the last thread to finish.

use std::sync::Arc;

use super::rows::{MIB, Rows, contradicts, damaged, flags, gib_s, op, read_percent, row, size_from};
use crate::formats::command::{Command, Program, is_option};
use crate::formats::points::Point;
use crate::formats::text::{binary_size, count, figure, figure_after, members};
use crate::input::{Line, Result, Source};
use crate::units::{Bytes, Rate};

const ELBENCHO: Program = Program {
    names: &["elbencho"],
    switches: "wrdFD",
    // Its paths may come first.
    is_called: |words| words.iter().any(|word| is_option(word)) && (is_option(words[0]) || words[0].contains('/')),
};
/// The options that a row holds, and those that do not change how fast a phase moves its data.
const KNOWN_OPTIONS: &str = "r read w write t threads b block s size iodepth rand direct gds cufile gdsbufreg gpuids \
    hosts hostsfile numhosts rwmixpct s3endpoints s3key s3secret s3region s3sessiontoken port d mkdirs F delfiles \
    D deldirs stat sync dropcache i iterations timelimit infloop randamount randalign start base10 lat latpercent \
    latpercent9s lathisto allelapsed cpu dirstats label log resfile csvfile jsonfile nocsvlabels nolive live1 live1n \
    liveint livecsv livecsvex nodelerr no0usecerr nodiocheck cufiledriveropen cuhostbufreg";
/// Rates are cut to whole MiB/s, which below this loses over a hundredth.
const COARSE_BELOW: Rate = Rate(100.0 * MIB);

/// What 1 means on a line of throughput with this label. The total of a mix is no result of its own.
fn unit_of(label: &[&str]) -> Option<Rate> {
    match label {
        ["Throughput", "MiB/s"] | ["MiB/s", "read" | "write"] => Some(Rate(MIB)),
        ["Throughput", "MB/s"] | ["MB/s", "read" | "write"] => Some(Rate(1e6)),
        _ => None,
    }
}

/// The words of a line's label, and its values.
fn labelled(line: &str) -> Option<(Vec<&str>, &str)> {
    line.split_once(':').map(|(label, values)| (label.split_whitespace().collect(), values))
}

pub fn detect(text: &str) -> bool {
    text.lines().filter(|line| line.contains("B/s")).filter_map(labelled).any(|(label, _)| unit_of(&label).is_some())
}

/// The figures of one direction.
#[derive(Default)]
struct Side<'a> {
    rate: Option<(Rate, Line<'a>)>,
    iops: Option<f64>,
    latency_us: Option<f64>,
}

#[derive(Default)]
struct Phase<'a> {
    name: Option<&'a str>,
    /// Those of a phase that has one direction; then the reads and the writes of a mix.
    sides: [Side<'a>; 3],
    files_a_second: Option<f64>,
}

pub fn read(source: &Arc<Source>, rows: &mut Rows) -> Result<()> {
    let (mut command, mut phase, mut has_results) = (None::<Command>, Phase::default(), false);
    for (line, called) in rows.scan(&ELBENCHO, source) {
        if called.is_some() || line.text.contains("RESULT TYPE") {
            std::mem::take(&mut phase).finish(command.as_ref(), rows);
            // A further table is of another run, unless the command asked for several.
            let goes_on = |command: &Command| !has_results || command.has(&["i", "iterations"]);
            (command, has_results) = (called.or(command.filter(goes_on)), false);
        } else if let Some((label, values)) = labelled(line.text) {
            let side =
                ["read rd", "write wr"].iter().position(|words| words.split(' ').any(|word| label.contains(&word)));
            let side = side.map_or(0, |side| side + 1);
            let repeats = phase.sides[side].rate.is_some() && (unit_of(&label).is_some() || label.contains(&"IOPS"));
            if label.contains(&"Elapsed") || repeats && !label.contains(&"total") {
                std::mem::take(&mut phase).finish(command.as_ref(), rows);
            }
            has_results |= unit_of(&label).is_some();
            phase.note(side, &label, values, &line)?;
        }
    }
    phase.finish(command.as_ref(), rows);
    Ok(())
}

impl<'a> Phase<'a> {
    fn note(&mut self, side: usize, label: &[&'a str], values: &str, line: &Line<'a>) -> Result<()> {
        let (side, last_done) = (&mut self.sides[side], values.split_whitespace().nth(1).and_then(figure));
        if let Some(unit) = unit_of(label) {
            side.rate = Some((unit * last_done.ok_or_else(|| damaged(line))?, *line));
        }
        match label {
            [name, "Elapsed", ..] => self.name = Some(name),
            ["IOPS"] | ["IOPS", "read" | "write"] => side.iops = last_done,
            ["Files/s" | "Objects/s"] => self.files_a_second = last_done,
            ["IO", ..] if label.contains(&"latency") => side.latency_us = mean_micros(values),
            _ => {}
        }
        Ok(())
    }

    /// The one direction of a phase that is no mix. Without its name, a command that asks for only one tells it.
    fn direction(&self, command: Option<&Command>) -> Option<&'static str> {
        let asked = command.map(|command| (command.has(&["r", "read"]), command.has(&["w", "write"])));
        match (self.name.map(str::to_lowercase).as_deref(), asked) {
            (Some("read"), _) | (None, Some((true, false))) => Some("read"),
            (Some("write"), _) | (None, Some((false, true))) => Some("write"),
            _ => None,
        }
    }

    fn finish(self, command: Option<&Command>, rows: &mut Rows) {
        let [_, reads, writes] = self.sides.each_ref().map(|side| side.rate.map_or(0.0, |(rate, _)| rate.0));
        let asked_percent = || Some(f64::from(count(command?.value(&["rwmixpct"])?)?.min(100)));
        for (side, direction) in self.sides.iter().zip([self.direction(command), Some("read"), Some("write")]) {
            let Some((rate, line)) = side.rate else { continue };
            let (is_mix, is_limited) = (reads + writes > 0.0, |it: &Command| it.has(&["limitread", "limitwrite"]));
            let read_pct = read_percent(reads, writes).or_else(asked_percent).filter(|_| is_mix);
            let why = match direction {
                None => "left out a result that is under no READ or WRITE",
                _ if is_mix && read_pct.is_none() => "left out one direction of a mix; paste the other too",
                _ if command.is_some_and(is_limited) => "left out a run that was held to a rate",
                Some(direction) => {
                    let figures = self.figures(side, command, rows);
                    let point = Point {
                        op: op(direction, command.is_some_and(|command| command.has(&["rand"]))),
                        size: figures.map(|(size, _)| size),
                        gib_s: gib_s(figures.map_or(rate, |(_, rate)| rate)),
                        latency_us: side.latency_us,
                        read_pct,
                        ..row("elbencho", &line)
                    };
                    let point = described(point, command, &line, rows);
                    rows.points.push(point);
                    continue;
                }
            };
            rows.warn(line.number, why);
        }
    }

    /// The size of a request, and the rate. elbencho prints no IOPS where a file is one block.
    fn figures(&self, side: &Side, command: Option<&Command>, rows: &mut Rows) -> Option<(Bytes, Rate)> {
        let (printed, line) = side.rate?;
        let (iops, is_coarse) = (side.iops.or(self.files_a_second), printed.0 < COARSE_BELOW.0);
        match (command.and_then(block_of), side.iops) {
            (Some(size), Some(iops)) if is_coarse && (0.0..MIB).contains(&(size.as_f64() * iops - printed.0)) => {
                return Some((size, Rate(size.as_f64() * iops)));
            }
            (Some(size), Some(iops)) if contradicts(size, printed, iops) => {
                rows.warn(
                    line.number,
                    "its rates do not fit the command's block size, so `io_kib` follows from the rates",
                );
            }
            (Some(size), _) => return Some((size, printed)),
            (None, _) => {}
        }
        size_from(printed.0, iops?).filter(|_| !is_coarse).map(|size| (size, printed))
    }
}

/// A block is cut down to a smaller file.
fn block_of(command: &Command) -> Option<Bytes> {
    let size = |names| command.value(names).map(|size| binary_size(size).ok().filter(|size| size.0 > 0));
    let block = size(&["b", "block"]).unwrap_or(Some(Bytes::mib(1)))?;
    Some(size(&["s", "size"]).flatten().map_or(block, |file| file.min(block)))
}

fn mean_micros(values: &str) -> Option<f64> {
    let (mean, unit) = figure_after(values, "avg=")?;
    let (_, scale) = [("", 1.0), ("us", 1.0), ("ms", 1e3), ("s", 1e6)].into_iter().find(|(name, _)| *name == unit)?;
    Some(mean * scale).filter(|latency| *latency > 0.0)
}

/// Adds what only the command tells.
fn described(point: Point, command: Option<&Command>, line: &Line, rows: &mut Rows) -> Point {
    let Some(command) = command else {
        rows.warn(line.number, "this result lacks its command; paste it above, or fill in `xfer` and `threads`");
        return point;
    };
    rows.name_unmodelled(line.number, command.other_options(KNOWN_OPTIONS));
    rows.name_variables(line.number, "t threads iodepth gpuids", |name| command.value(&[name]));
    let is_object = command.has(&["s3endpoints"]) || command.arguments.iter().any(|word| word.starts_with("s3://"));
    if is_object {
        rows.warn(line.number, "this run was on object storage, so compare it with a scenario that has one");
    }
    let (is_gds, gpus) = (command.has(&["gds", "cufile"]), command.value(&["gpuids"]));
    let is_direct = is_gds || command.has(&["direct"]);
    let xfer = match gpus {
        _ if is_gds => "GPUD",
        Some(_) if is_direct || is_object => "CPU_GPU",
        Some(_) => "CPU_CACHED_GPU",
        None => "",
    };
    let unregistered = (is_gds && !command.has(&["gds", "gdsbufreg"])).then(|| "-b".to_owned());
    let gpus = gpus.map_or(Some(1), members);
    let point = Point {
        threads: command.value(&["t", "threads"]).map_or(Some(1), count),
        depth: command.value(&["iodepth"]).and_then(count).filter(|depth| *depth > 1),
        ..point
    };
    let is_spread = command.has(&["hosts", "hostsfile"]);
    if !is_spread && !is_object && (is_direct || !xfer.is_empty()) {
        let xfer = if xfer.is_empty() { "CPUONLY" } else { xfer }.to_owned();
        return Point { xfer, gpus, flags: flags([unregistered]), ..point };
    }
    // Only a cluster's row can have several clients, or stop in host memory without O_DIRECT.
    let hosts = command.value(&["numhosts"]).and_then(count).or_else(|| members(command.value(&["hosts"])?));
    if is_spread && hosts.is_none() {
        rows.warn(line.number, "the command does not show how many hosts ran; fill in `clients`");
    }
    Point {
        workload: if command.has(&["rand"]) { "rand" } else { "seq" }.to_owned(),
        xfer: xfer.to_owned(),
        clients: if is_spread { hosts } else { Some(1) },
        gpus_per_client: gpus.filter(|_| !xfer.is_empty()),
        flags: flags([is_direct.then(|| "odirect".to_owned()), is_object.then(|| "s3".to_owned()), unregistered]),
        ..point
    }
}
