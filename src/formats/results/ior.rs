//! IOR, versions 2 to 4: a point for each iteration.

use std::sync::Arc;

use super::{MIB, Report, cell, damaged, gib_s, row};
use crate::formats::points::Point;
use crate::formats::text::{binary_size, count, field, figure, figure_after};
use crate::input::{Line, Result, Source};
use crate::units::{Bytes, Rate};

fn is_header(line: &str) -> bool {
    line.split_whitespace().take(2).eq(["access", "bw(MiB/s)"])
}

/// The direction of a line such as `Max Write: 1200.00 MiB/sec`.
fn maximum(line: &str) -> Option<&'static str> {
    let named = [("Max Write:", "write"), ("Max Read:", "read")];
    named.into_iter().find(|(label, _)| line.contains(label) && line.contains("MiB/sec")).map(|(_, op)| op)
}

pub fn detect(text: &str) -> bool {
    text.lines().any(|line| is_header(line) || maximum(line).is_some())
}

/// What a run printed above its table.
#[derive(Default)]
struct Run {
    tasks: Option<u32>,
    tasks_per_node: Option<u32>,
    size: Option<Bytes>,
    random: bool,
    direct: bool,
    daos: bool,
}

pub fn read(source: &Arc<Source>) -> Result<Report> {
    let (mut report, mut run, mut columns) = (Report::default(), Run::default(), Vec::new());
    for line in source.lines() {
        let words: Vec<&str> = line.text.split_whitespace().collect();
        let is_result =
            matches!(words[..], ["read" | "write", rate, ..] if rate.starts_with(|c: char| c.is_ascii_digit()));
        if line.text.contains("MPI Coordinated Test") {
            (run, columns) = Default::default();
        } else if is_header(line.text) {
            columns = words;
        } else if line.text.contains("Max(MiB)") {
            // The summary repeats the iterations.
            columns.truncate(1);
        } else if is_result && columns.len() > 1 {
            let column = |name| columns.iter().position(|column| *column == name).map(|column| cell(&line, column));
            let size = column("xfer(KiB)").transpose()?.map(|kib| Bytes((kib * 1024.0) as u64));
            let point = run.point(words[0], figure(words[1]), &line)?;
            report.points.push(Point { size: size.filter(|size| size.0 > 0).or(point.size), ..point });
        } else if let Some(op) = maximum(line.text).filter(|_| columns.is_empty()) {
            report.points.push(run.point(op, figure_after(line.text, ":").map(|(rate, _)| rate), &line)?);
        } else {
            run.note(line.text);
        }
    }
    if let Some(point) = report.points.iter().find(|point| point.threads.is_none()) {
        let fix = "fill in `clients` and `threads`, or give IOR's whole output";
        report.warnings.push(format!("{}: nothing above {} says how many tasks ran; {fix}", source.name, point.note));
    }
    Ok(report)
}

impl Run {
    fn note(&mut self, text: &str) {
        // IOR 2 writes `clients = 8 (4 per node)`.
        let clients = field(text, "clients");
        self.tasks = field(text, "tasks").or(clients).and_then(count).or(self.tasks);
        let per_node = field(text, "clients per node").or_else(|| Some(clients?.split_once('(')?.1));
        self.tasks_per_node = per_node.and_then(count).or(self.tasks_per_node);
        self.size = field(text, "xfersize").and_then(|size| binary_size(&size.replace("bytes", "")).ok()).or(self.size);
        self.random |= field(text, "ordering in a file").is_some_and(|order| order.starts_with("random"));
        self.daos |= field(text, "api") == Some("DFS");
        self.direct |= text.contains("ior")
            && text.split_whitespace().any(|word| ["--posix.odirect", "-B", "useO_DIRECT=1"].contains(&word));
    }

    fn point(&self, op: &str, mib_s: Option<f64>, line: &Line) -> Result<Point> {
        let flags = [self.direct.then_some("odirect"), self.daos.then_some("DFS")];
        Ok(Point {
            workload: if self.random { "rand" } else { "seq" }.to_owned(),
            op: format!("{}{op}", if self.random { "rand" } else { "" }),
            clients: self.tasks.zip(self.tasks_per_node).map(|(all, each)| all.div_ceil(each)),
            threads: self.tasks_per_node,
            size: self.size,
            flags: flags.into_iter().flatten().collect::<Vec<_>>().join(" "),
            gib_s: gib_s(Rate(mib_s.ok_or_else(|| damaged(line))? * MIB)),
            ..row("ior", line)
        })
    }
}
