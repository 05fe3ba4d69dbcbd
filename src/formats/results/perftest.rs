//! perftest: `ib_write_bw`, `ib_read_lat` and their like.

use std::sync::Arc;

use super::{MIB, Report, cell, gib_s, is_row, row};
use crate::formats::points::Point;
use crate::formats::text::count;
use crate::input::{Line, Result, Source};
use crate::units::{Bytes, Rate};

const SIGNS_OF_A_GPU: [&str; 6] = [
    "bytes of gpu buffer",
    "rocm memory : on",
    "--use_cuda",
    "allocated gpu buffer",
    "initializing cuda",
    "--use_rocm",
];

pub fn detect(text: &str) -> bool {
    text.lines().any(|line| line.contains("#bytes") && line.contains("#iterations"))
}

#[derive(Clone, Copy)]
enum Table {
    /// What 1 means in the column of the average.
    Bandwidth(Rate),
    /// The column of the average.
    Latency(usize),
}

/// What a run printed above its table.
#[derive(Default)]
struct Run {
    verb: Option<&'static str>,
    bidirectional: bool,
    on_gpu: bool,
    queue_pairs: Option<u32>,
    depth: Option<u32>,
    mtu: Option<u32>,
}

pub fn read(source: &Arc<Source>) -> Result<Report> {
    let (mut report, mut coming, mut current) = (Report::default(), Run::default(), None);
    for line in source.lines() {
        let text = line.text.to_lowercase();
        if text.contains("#bytes") && text.contains("#iterations") {
            let run = std::mem::take(&mut coming);
            if run.verb.is_none() {
                report.warnings.push(line.remark("no title names the test, so it is taken for RDMA writes"));
            }
            if run.on_gpu {
                report
                    .warnings
                    .push(line.remark("this end used a GPU, and so is the other taken to; if not, edit `xfer`"));
            }
            current = Some((run, table(&text, &line)?));
        } else if let Some((run, table)) = current.as_ref().filter(|_| is_row(&line)) {
            report.points.push(run.point(*table, &line)?);
        } else {
            coming.note(&text);
            current = current.filter(|_| !text.contains("-----"));
        }
    }
    Ok(report)
}

fn table(header: &str, line: &Line) -> Result<Table> {
    let column = |name| header.split_whitespace().position(|word| word.starts_with(name));
    match column("t_avg").or(column("t_typical")) {
        Some(column) => Ok(Table::Latency(column)),
        None if header.contains("average[gb/sec]") => Ok(Table::Bandwidth(Rate(1e9 / 8.0))),
        // Older versions write MB for MiB.
        None if header.contains("average[mb/sec]") || header.contains("average[mib/sec]") => {
            Ok(Table::Bandwidth(Rate(MIB)))
        }
        None => Err(line.error("this header names no average that gdssim knows").help("paste perftest's whole header")),
    }
}

impl Run {
    fn note(&mut self, text: &str) {
        if text.contains("bw test") || text.contains("latency test") {
            self.verb = ["write", "read", "send"].into_iter().find(|verb| text.contains(verb));
            self.bidirectional = text.contains("bidirectional");
        }
        self.on_gpu |= SIGNS_OF_A_GPU.iter().any(|sign| text.contains(sign));
        let setting = |label| count(text.split_once(label)?.1.trim_start().strip_prefix(':')?.trim_start());
        self.queue_pairs = setting("number of qps").or(self.queue_pairs);
        self.depth = setting("tx depth").or(self.depth);
        self.mtu = setting("mtu").or(self.mtu);
    }

    fn point(&self, table: Table, line: &Line) -> Result<Point> {
        let verb = self.verb.unwrap_or("write");
        let (test, gib_s, latency_us) = match table {
            Table::Bandwidth(unit) => ("bw", gib_s(Rate(cell(line, 3)? * unit.0)), None),
            Table::Latency(column) => ("lat", None, Some(cell(line, column)?).filter(|latency| *latency > 0.0)),
        };
        let flags = [
            self.bidirectional.then(|| "bidirectional".to_owned()),
            self.depth.map(|depth| format!("tx_depth={depth}")),
            self.mtu.map(|mtu| format!("mtu={mtu}")),
        ];
        Ok(Point {
            op: verb.to_owned(),
            xfer: if self.on_gpu { "GPU_GPU" } else { "HOST_HOST" }.to_owned(),
            threads: self.queue_pairs.or(Some(1)),
            size: Some(Bytes(cell(line, 0)? as u64)).filter(|size| size.0 > 0),
            flags: flags.into_iter().flatten().collect::<Vec<_>>().join(" "),
            gib_s,
            latency_us,
            ..row(&format!("ib_{verb}_{test}"), line)
        })
    }
}
