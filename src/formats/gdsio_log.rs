//! What gdsio prints, among prompts, shell traces and notes.

use std::sync::Arc;

use indexmap::IndexSet;

use super::command::{Command, Program, starts_with_option};
use super::gdsio_job::{OPERATIONS, Sizes, XFER_TYPES};
use super::logged::Unlogged;
use super::points::Point;
use super::text::{binary_size, figure_after, number_after, word_after};
use crate::input::{Error, Line, Origin, Result, Source};
use crate::units::{Bytes, parse_number};

const GDSIO: Program = Program {
    names: &["gdsio"],
    switches: "",
    is_called: |words| starts_with_option(words) || matches!(words, [file] if file.trim_end_matches('.').contains('.')),
};
/// How far throughput times latency may lie from the bytes in flight before a result is doubted.
const LITTLE_TOLERANCE: f64 = 0.2;
/// The most lines that a pasted result is wrapped over.
const MAX_WRAPPED_LINES: usize = 4;
/// Options whose values have columns of their own in a points file.
const OWN_COLUMN: [&str; 5] = ["-w", "-s", "-i", "-x", "-I"];

#[derive(Default)]
pub struct Log {
    pub results: Vec<Outcome>,
    /// Commands that printed an error.
    pub failures: usize,
    pub warnings: Vec<String>,
}

/// One result line.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// In lower case; empty if neither the line nor its command gives it.
    pub op: String,
    pub xfer: String,
    /// Summed over the jobs.
    pub threads: u32,
    /// Batch entries, summed over the jobs.
    pub depth: Option<u32>,
    pub size: Bytes,
    pub gib_s: f64,
    /// As printed, so it can be negative.
    pub latency_us: f64,
    pub ops: Option<u64>,
    pub seconds: Option<f64>,
    /// The arguments of the command that printed it, if the log shows them.
    pub command: Vec<String>,
    pub line: usize,
    pub origin: Origin,
}

pub fn has_results(text: &str) -> bool {
    is_whole(text) || text.lines().any(is_quoted)
}

fn is_whole(text: &str) -> bool {
    text.contains("XferType:")
}

/// The figures of a result without its start.
fn is_quoted(line: &str) -> bool {
    line.contains("Throughput:") && line.contains("GiB/sec")
}

pub fn detect(text: &str) -> bool {
    has_results(text) || text.lines().any(|line| GDSIO.command_in(line).is_some())
}

pub fn read(file: &Unlogged) -> Result<Log> {
    let mut log = Log::default();
    let of_hosts = file.read_each_host(has_results, |own| read_host(own, &mut log))?;
    log.warnings.extend(of_hosts);
    log.doubt(&file.source.name);
    Ok(log)
}

fn read_host(source: &Arc<Source>, log: &mut Log) -> Result<()> {
    let (mut command, mut failed) = (Vec::new(), false);
    let (lines, called): (Vec<Line>, Vec<_>) = GDSIO.scan(source).into_iter().unzip();
    let last_result = lines.iter().rposition(|line| is_whole(line.text)).unwrap_or(0);
    // The last result has not yet shown its throughput, so the next is its own, on a wrapped line.
    let mut is_wrapped = false;
    for (index, line) in lines.iter().enumerate() {
        if is_whole(line.text) {
            is_wrapped = !line.text.contains("Throughput:");
            let outcome = outcome(&unwrapped(&lines[index..]), &command, line);
            match outcome {
                Ok(outcome) => log.results.push(outcome),
                Err(error) if index == last_result => return Err(line.origin().place(error)),
                // Other programs can print into the middle of a line.
                Err(error) => log.warnings.push(line.remark(format!("skipped a damaged result: {}", error.message()))),
            }
        } else if is_quoted(line.text) {
            if !std::mem::take(&mut is_wrapped) {
                log.results.push(quoted(&command, line)?);
            }
        } else if let Some(called) = &called[index] {
            (command, failed, is_wrapped) = (arguments(called), false, false);
            log.warnings.extend(called.copies().into_iter().chain(called.gap()).map(|warning| line.remark(warning)));
        } else if is_error(line.text) && !failed {
            log.warnings.push(line.remark(format!("gdsio reported an error: {}", line.text.trim())));
            log.failures += 1;
            failed = true;
        }
    }
    Ok(())
}

/// Each flag, and then its value if it has one.
fn arguments(command: &Command) -> Vec<String> {
    let words = command.options.iter().flat_map(|(flag, value)| [format!("-{flag}"), value.clone()]);
    words.filter(|word| !word.is_empty()).collect()
}

fn is_error(line: &str) -> bool {
    let lower = line.trim().to_lowercase();
    ["error", "io failed", "failed to", "cufile"].iter().any(|start| lower.starts_with(start))
        && (lower.contains("error") || lower.contains("failed"))
        || ["register error", "open error", "register failed"].iter().any(|words| lower.contains(words))
}

/// A result line, joined to the lines that a narrow terminal wrapped it onto.
fn unwrapped(lines: &[Line]) -> String {
    let mut text = lines[0].text.to_owned();
    for next in lines[1..].iter().take(MAX_WRAPPED_LINES).take_while(|line| !is_whole(line.text)) {
        if !text.contains("total_") {
            text = format!("{text} {}", next.text);
        }
    }
    text
}

fn values<'a>(command: &'a [String], flag: &'a str) -> impl Iterator<Item = &'a str> {
    command.windows(2).filter(move |pair| pair[0] == flag).map(|pair| pair[1].as_str())
}

fn outcome(text: &str, command: &[String], line: &Line) -> Result<Outcome> {
    let cut =
        |label: &str| Error::new(format!("the result has no {label}")).help("paste gdsio's whole line, or remove it");
    let number = |label: &str, unit: &str| {
        let after = text.split_once(label).ok_or_else(|| cut(label))?.1;
        let digits = after.split_once(unit).ok_or_else(|| cut(&format!("{unit} after {label}")))?.0;
        parse_number(digits.trim().trim_end_matches('(')).map_err(Error::new)
    };
    let count =
        |label: &str| number_after(text, label).and_then(|count| u32::try_from(count).ok()).filter(|count| *count > 0);
    let xfer = word_after(text, "XferType:").unwrap_or("").replace("GPUD_ASYNC", "ASYNC");
    let size = Bytes((number("IOSize:", "K")? * 1024.0) as u64);
    let gib_s = number("Throughput:", "GiB")?;
    if gib_s < 0.0 {
        return Err(Error::new("the throughput is negative").help("remove the line"));
    }
    let printed = Outcome {
        op: word_after(text, "IoType:").unwrap_or("").to_lowercase(),
        threads: count("Threads:").ok_or_else(|| cut("Threads:"))?,
        depth: count("IoDepth:"),
        latency_us: number("Avg_Latency:", "usec")?,
        ops: number_after(text, "ops:"),
        seconds: number("total_time", "sec").ok(),
        command: Vec::new(),
        line: line.number,
        origin: line.origin(),
        size,
        xfer,
        gib_s,
    };
    // A command that asked for something else belongs to another result.
    if !fits(command, &printed) {
        return Ok(printed);
    }
    Ok(Outcome {
        op: if printed.op.is_empty() { asked_op(command).unwrap_or("") } else { &printed.op }.to_owned(),
        // gdsio prints whole KiB.
        size: values(command, "-i").find_map(|size| binary_size(size).ok()).unwrap_or(size),
        command: command.to_vec(),
        ..printed
    })
}

fn asked_op(command: &[String]) -> Option<&'static str> {
    values(command, "-I").find_map(|index| OPERATIONS.get(index.parse::<usize>().ok()?).copied())
}

/// A result that is quoted in part. Its command gives the rest, and what neither gives is zero.
fn quoted(command: &[String], line: &Line) -> Result<Outcome> {
    let figure = |label| figure_after(line.text, label).map(|(figure, _)| figure);
    let damaged = || line.error("the throughput is not a number").help("paste gdsio's whole line, or remove it");
    let word = |flag, words: &[&str]| {
        let index = values(command, flag).next().map_or(Some(0), |index| index.parse().ok());
        index
            .and_then(|index| words.get(index))
            .filter(|_| command.len() > 1)
            .map_or(String::new(), |word| (*word).to_owned())
    };
    let asked_threads =
        values(command, "-w").filter_map(|count| count.parse::<u32>().ok()).fold(0, u32::saturating_add);
    let size = number_after(line.text, "IOSize:").map(|kib| Bytes::kib(1) * kib);
    let rate = line
        .text
        .split_once("Throughput:")
        .and_then(|(_, after)| super::text::figure(after.split("GiB").next()?.trim()));
    Ok(Outcome {
        op: word("-I", &OPERATIONS),
        xfer: word("-x", &XFER_TYPES),
        threads: number_after(line.text, "Threads:").and_then(|count| count.try_into().ok()).unwrap_or(asked_threads),
        depth: None,
        size: size.or(values(command, "-i").find_map(|size| binary_size(size).ok())).unwrap_or_default(),
        gib_s: rate.ok_or_else(damaged)?,
        latency_us: figure("Avg_Latency:").unwrap_or(0.0),
        ops: number_after(line.text, "ops:"),
        seconds: figure("total_time"),
        command: command.to_vec(),
        line: line.number,
        origin: line.origin(),
    })
}

fn fits(command: &[String], printed: &Outcome) -> bool {
    let Outcome { op, xfer, size, threads, depth, .. } = printed;
    let asked_xfer = values(command, "-x").find_map(|index| XFER_TYPES.get(index.parse::<usize>().ok()?));
    let asked_sizes = values(command, "-i").find_map(|text| Sizes::read(text).ok());
    let asked_threads: Option<u64> = values(command, "-w").map(|each| each.parse::<u32>().ok().map(u64::from)).sum();
    // A run that verifies its writes prints a result for its reads too.
    let shows_op = OPERATIONS.contains(&op.as_str()) && !command.iter().any(|word| word == "-V");
    // Several targets can share one `-w`, and a batch has one thread whatever its `-w`.
    let has_threads = |asked| asked == 0 || depth.is_some() || u64::from(*threads).is_multiple_of(asked);
    asked_xfer.is_none_or(|asked| asked == xfer || !XFER_TYPES.contains(&xfer.as_str()))
        && asked_sizes.is_none_or(|sizes| (sizes.least.0 / 1024..=sizes.most().0 / 1024).contains(&(size.0 / 1024)))
        && asked_op(command).is_none_or(|asked| asked == op || !shows_op)
        && asked_threads.is_none_or(has_threads)
}

impl Outcome {
    /// Throughput times latency agrees with the bytes in flight, as it must in a closed loop.
    pub fn obeys_littles_law(&self) -> bool {
        let in_flight = f64::from(self.depth.unwrap_or(self.threads)) * self.size.as_f64();
        (self.gib_s * Bytes::gib(1).as_f64() * self.latency_us / 1e6 / in_flight - 1.0).abs() <= LITTLE_TOLERANCE
    }

    /// The row of a points file, with the threads of all GPUs together. An impossible figure is left empty.
    pub fn point(&self) -> Point {
        let named: IndexSet<&str> = values(&self.command, "-d").collect();
        // Each job of a batch run has one thread.
        let jobs = if self.depth.is_some() && named.is_empty() { self.threads } else { 1 };
        let gpus = (named.len() as u32).max(jobs);
        let ops = self.ops.zip(self.seconds).map(|(ops, seconds)| format!("; {ops} ops in {seconds} s"));
        Point {
            variant: "base".to_owned(),
            tool: "gdsio".to_owned(),
            op: self.op.clone(),
            xfer: self.xfer.clone(),
            gpus: Some(gpus),
            threads: Some(self.depth.unwrap_or(self.threads)).filter(|threads| *threads > 0),
            size: Some(self.size).filter(|size| size.0 > 0),
            file_size: values(&self.command, "-s").find_map(|size| binary_size(size).ok()).filter(|size| size.0 > 0),
            flags: self.flags(),
            gib_s: Some(self.gib_s).filter(|rate| *rate > 0.0),
            latency_us: Some(self.latency_us).filter(|latency| *latency > 0.0),
            note: format!("line {}{}", self.line, ops.unwrap_or_default()),
            origin: self.origin.clone(),
            ..Point::default()
        }
    }

    /// The options that have no column, without paths or unexpanded variables.
    fn flags(&self) -> String {
        let mut kept = Vec::new();
        let mut words = self.command.iter().map(String::as_str).peekable();
        while let Some(flag) = words.next() {
            let value = words.next_if(|word| !word.starts_with('-'));
            if matches!(flag, "-D" | "-f" | "-P") {
                kept.push(flag);
            } else if flag.starts_with('-') && !OWN_COLUMN.contains(&flag) && !value.is_some_and(|v| v.contains('$')) {
                kept.extend([flag].into_iter().chain(value));
            }
        }
        kept.join(" ")
    }
}

impl Log {
    pub fn points(&self) -> Vec<Point> {
        self.results.iter().map(Outcome::point).collect()
    }

    fn doubt(&mut self, file: &str) {
        let mut warn = |what: &str, doubtful: &dyn Fn(&Outcome) -> bool| {
            let mut found = self.results.iter().filter(|result| doubtful(result));
            if let Some(first) = found.next() {
                let (count, all) = (found.count() + 1, self.results.len());
                self.warnings
                    .push(format!("{file}:{}: {count} of {all} results, from this one on, {what}", first.line));
            }
        };
        warn("have a negative or zero latency, or none, so it is left out", &|result| result.latency_us <= 0.0);
        warn("miss throughput x latency = threads x size by over 20%", &|result| {
            result.threads > 0 && result.latency_us != 0.0 && !result.obeys_littles_law()
        });
        warn("show no options of their command, so GPUs and file size are unknown", &|result| result.command.len() < 2);
        if self.results.is_empty() {
            self.warnings.push(format!("{file}: the log holds no result"));
        }
    }
}
