//! What the readers of results share: the rows that they gather, their warnings, and the cells of tables.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use crate::formats::command::{Command, Program, Scanned};
use crate::formats::points::Point;
use crate::formats::text::figure;
use crate::input::{Error, Line, Result, Source};
use crate::units::{Bytes, Rate};

pub const MIB: f64 = 1024.0 * 1024.0;

#[derive(Default)]
pub struct Rows {
    pub points: Vec<Point>,
    /// Each warning, with the lines that it is about. A sweep would otherwise repeat it for every run.
    remarks: IndexMap<String, Vec<usize>>,
}

impl Rows {
    /// Warns of a line, or of the whole file.
    pub fn warn(&mut self, line: impl Into<Option<usize>>, text: impl Into<String>) {
        let lines = self.remarks.entry(text.into()).or_default();
        lines.extend(line.into().filter(|line| lines.last() != Some(line)));
    }

    /// The lines and commands of a tool whose processes measure together. It warns of options that are not shown.
    pub fn scan_parallel<'a>(&mut self, program: &Program, source: &'a Arc<Source>) -> Vec<Scanned<'a>> {
        let lines = program.scan(source);
        self.warn_of(&lines, Command::gap);
        lines
    }

    /// The same for a tool that knows nothing of a launcher's other copies, which it warns of too.
    pub fn scan<'a>(&mut self, program: &Program, source: &'a Arc<Source>) -> Vec<Scanned<'a>> {
        let lines = self.scan_parallel(program, source);
        self.warn_of(&lines, Command::copies);
        lines
    }

    fn warn_of(&mut self, lines: &[Scanned], doubt: fn(&Command) -> Option<String>) {
        for (line, command) in lines {
            command.iter().filter_map(doubt).for_each(|warning| self.warn(line.number, warning));
        }
    }

    /// Names those of the `telling` settings whose `value` is a shell's variable, which no output has filled in.
    pub fn name_variables<'a>(
        &mut self,
        line: impl Into<Option<usize>>,
        telling: &str,
        value: impl Fn(&str) -> Option<&'a str>,
    ) {
        let is_hidden = |name: &&str| value(name).is_some_and(|value| value.contains('$'));
        let names = Vec::from_iter(telling.split_whitespace().filter(is_hidden)).join("`, `");
        if !names.is_empty() {
            self.warn(line, format!("a shell's variable hides the value of `{names}`; write it in, or check the rows"));
        }
    }

    /// Names the `settings` of a run that can change its figures, and that its row cannot hold.
    pub fn name_unmodelled(&mut self, line: impl Into<Option<usize>>, settings: impl IntoIterator<Item = String>) {
        let settings = Vec::from_iter(IndexSet::<String>::from_iter(settings)).join(", ");
        if !settings.is_empty() {
            self.warn(line, format!("these settings can change the result, and are not modelled: {settings}"));
        }
    }

    pub fn warnings(&self, file: &str) -> Vec<String> {
        let placed = |(text, lines): (&String, &Vec<usize>)| match lines[..] {
            [] => format!("{file}: {text}"),
            [line] => format!("{file}:{line}: {text}"),
            [line, ..] => format!("{file}:{line} and {} more: {text}", lines.len() - 1),
        };
        self.remarks.iter().map(placed).collect()
    }
}

/// A row that `tool` printed on `line`.
pub fn row(tool: &str, line: &Line) -> Point {
    Point {
        variant: "base".to_owned(),
        tool: tool.to_owned(),
        note: format!("line {}", line.number),
        origin: line.origin(),
        ..Point::default()
    }
}

pub fn gib_s(rate: Rate) -> Option<f64> {
    Some(rate.gib_s()).filter(|rate| *rate > 0.0)
}

/// The `op` of a direction.
pub fn op(direction: &str, is_random: bool) -> String {
    format!("{}{direction}", if is_random { "rand" } else { "" })
}

/// The `flags` of a row: those that apply.
pub fn flags<const N: usize>(all: [Option<String>; N]) -> String {
    Vec::from_iter(all.into_iter().flatten()).join(" ")
}

/// The `read_pct` of a run that did both.
pub fn read_percent(reads: f64, writes: f64) -> Option<f64> {
    (reads > 0.0 && writes > 0.0).then(|| (100.0 * reads / (reads + writes)).round().clamp(1.0, 99.0))
}

/// The size of a request from two rounded figures: the roundest that is within a hundredth of their quotient.
pub fn size_from(bytes: f64, requests: f64) -> Option<Bytes> {
    let mean = Some(bytes / requests).filter(|mean| (1.0..1e12).contains(mean))?;
    let rounded = (0..40).rev().map(|power| 2_f64.powi(power)).map(|grain| (mean / grain).round() * grain);
    Some(Bytes(rounded.into_iter().find(|size| (size / mean - 1.0).abs() <= 0.01).unwrap_or(mean) as u64))
}

/// Whether `rate` and `iops` rule out requests of `size`. Few requests a second are rounded too much to tell.
pub fn contradicts(size: Bytes, rate: Rate, iops: f64) -> bool {
    iops >= 50.0 && (rate.0 / iops / size.as_f64() - 1.0).abs() > 0.05
}

/// The figure in one of a row's columns, counted from 0.
pub fn cell(line: &Line, column: usize) -> Result<f64> {
    line.text.split_whitespace().nth(column).and_then(figure).ok_or_else(|| damaged(line))
}

pub fn damaged(line: &Line) -> Error {
    line.error("this result is cut short or damaged").help("paste the whole line as it was printed, or remove it")
}

/// Whether `line` starts with two figures, as a table's rows do and the messages between them do not.
pub fn is_row(line: &Line) -> bool {
    line.text.split_whitespace().take(2).filter_map(figure).count() == 2
}

/// Whether `line` heads some tool's table of figures, and so ends the table before it.
pub fn heads_a_table(line: &Line) -> bool {
    ["#bytes", "Block Size (B)", "(column)", "Matrix"].iter().any(|mark| line.text.contains(mark))
}
