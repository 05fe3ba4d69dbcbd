//! nixlbench. Its latency is the run's time over its requests, and not that of a request, so it is left out.

use std::sync::Arc;

use indexmap::IndexMap;

use super::{Report, cell, gib_s, is_row, row};
use crate::formats::points::Point;
use crate::formats::text::count;
use crate::input::{Line, Result, Source};
use crate::units::{Bytes, Rate};

const STORAGE_BACKENDS: [&str; 6] = ["GDS", "GDS_MT", "POSIX", "HF3FS", "OBJ", "GUSLI"];

fn is_header(line: &str) -> bool {
    line.contains("Block Size (B)") && line.contains("B/W (GB/Sec)")
}

pub fn detect(text: &str) -> bool {
    text.lines().any(is_header)
}

pub fn read(source: &Arc<Source>) -> Result<Report> {
    let (mut report, mut settings, mut column) = (Report::default(), IndexMap::new(), None);
    for line in source.lines() {
        if let Some((name, value)) = setting(line.text) {
            settings.insert(name, value);
            column = None;
        } else if is_header(line.text) {
            // Each title before it ends in a unit in brackets, but for the batch size.
            column = line.text.split("B/W (GB/Sec)").next().map(|before| before.matches(')').count() + 1);
            if settings.get("storage_enable_direct") == Some(&"0")
                && settings.get("backend").is_some_and(|name| ["POSIX", "GDS", "GDS_MT"].contains(name))
            {
                report
                    .warnings
                    .push(line.remark("left out: without --storage_enable_direct it measures the page cache"));
                column = None;
            }
            if !["backend", "op_type", "num_threads"].iter().all(|name| settings.contains_key(name)) {
                report.warnings.push(line.remark("the configuration is missing; fill in `op`, `xfer` and `threads`"));
            }
        } else if let Some(column) = column.filter(|_| is_row(&line)) {
            report.points.push(point(&settings, column, &line)?);
        }
    }
    Ok(report)
}

/// Reads `Op type (--op_type=[READ,WRITE]) : READ`.
fn setting(line: &str) -> Option<(&str, &str)> {
    let (name, rest) = line.split_once("(--")?.1.split_once('=')?;
    Some((name, rest.rsplit_once(':')?.1.trim()))
}

fn point(settings: &IndexMap<&str, &str>, column: usize, line: &Line) -> Result<Point> {
    let setting = |name| settings.get(name).copied().unwrap_or("");
    let (backend, op) = (setting("backend"), setting("op_type").to_lowercase());
    let memory = |name| if setting(name) == "VRAM" { "GPU" } else { "HOST" };
    let (near, far) = (memory("initiator_seg_type"), memory("target_seg_type"));
    let (threads, batch) = (count(setting("num_threads")), (cell(line, 1)? as u32).max(1));
    let is_storage = STORAGE_BACKENDS.contains(&backend);
    let xfer = match backend {
        "" => String::new(),
        "GDS" | "GDS_MT" if setting("initiator_seg_type") != "DRAM" => "GPUD".to_owned(),
        _ if is_storage => "CPUONLY".to_owned(),
        _ if op == "read" => format!("{far}_{near}"),
        _ => format!("{near}_{far}"),
    };
    Ok(Point {
        op,
        xfer,
        gpus: count(setting("num_initiator_dev")).or(Some(1)),
        threads,
        depth: Some(batch).filter(|batch| is_storage && *batch > 1),
        size: Some(Bytes(cell(line, 0)? as u64)).filter(|size| size.0 > 0),
        flags: if is_storage { format!("backend={backend}") } else { format!("backend={backend} tx_depth={batch}") },
        gib_s: gib_s(Rate(cell(line, column)? * 1e9)),
        ..row("nixlbench", line)
    })
}
