//! Whether GDS was really used, from cufile.log, `gds_stats` and `/proc/driver/nvidia-fs/stats`.

use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::survey::Fact;
use crate::formats::text::{field, figure, number_after};
use crate::input::Source;

/// The share of requests by POSIX from which the whole run counts as having fallen back.
const MOSTLY: f64 = 0.9;

/// What a run left behind.
#[derive(Default)]
pub struct Evidence {
    pub facts: Vec<Fact>,
    /// What it shows, in words.
    pub findings: Vec<String>,
    /// The rates that it shows, for `--json`.
    pub results: Vec<Json>,
}

impl Fact {
    /// cuFile did all its I/O by POSIX, for a cause that is not known.
    fn fell_back(sign: &'static str) -> Self {
        Self { key: "software.without_gds", value: json!(["all"]), doubt: Some(sign) }
    }

    /// cuFile did not use nvidia-fs.
    fn without_driver(sign: &'static str) -> Self {
        Self { key: "software.nvidia_fs", value: false.into(), doubt: Some(sign) }
    }
}

/// The fall-back that stands after one more line of cufile.log. Runs are appended to one log, so direct I/O ends it.
pub fn fallback_after(before: Option<Fact>, line: &str) -> Option<Fact> {
    if line.contains("running in compatible mode") {
        Some(Fact::without_driver("cufile.log says that cuFile could not open it"))
    } else if line.contains("with compat mode enabled") {
        before.or_else(|| Some(Fact::fell_back("cufile.log shows files that fell back to POSIX")))
    } else if line.contains("GPUDirect Storage not supported on current file") {
        before.or_else(|| Some(Fact::fell_back("cufile.log shows files that cannot use GDS")))
    } else {
        before.filter(|_| !line.contains("nvfs_io_submit ") && !line.contains("gds path taken"))
    }
}

pub fn is_gds_stats(text: &str) -> bool {
    text.contains("cuFile STATS VERSION") || text.contains("PER_GPU STATS")
}

pub fn read_gds_stats(source: &Arc<Source>) -> Evidence {
    // The counters only grow, so the last of several prints has them all.
    let text = source.text.rsplit("cuFile STATS VERSION").next().unwrap_or_default();
    let mut evidence = Evidence::default();
    for op in ["Read", "Write"] {
        let value =
            |label: String| text.lines().find_map(|line| figure(field(line, &label)?)).filter(|value| *value > 0.0);
        let (rate, latency) = (value(format!("{op} BandWidth (GiB/s)")), value(format!("Avg {op} Latency (us)")));
        evidence
            .results
            .extend(rate.map(|rate| json!({"gib_s": rate, "latency_us": latency, "op": op.to_lowercase()})));
    }
    let parts = text.lines().flat_map(|line| line.split("Write:")).filter(|part| part.contains("posix="));
    let sum = |label| parts.clone().filter_map(|part| number_after(part, label)).fold(0, u64::saturating_add);
    let (all, posix, unaligned) = (sum(" n="), sum("posix="), sum("unalign="));
    let finding = match (all, posix) {
        (0, 0) => {
            "it counts no request of any GPU, so it cannot tell whether GDS was on; run gds_stats -l 3 during the I/O"
                .to_owned()
        }
        (_, 0) => format!("GDS was on: none of {all} requests went by POSIX"),
        _ if posix as f64 >= MOSTLY * all as f64 => {
            evidence.facts.push(Fact::fell_back("gds_stats shows that the requests went by POSIX"));
            format!("GDS was off: {posix} of {all} requests went by POSIX")
        }
        _ => format!("GDS was partly on: {posix} of {all} requests went by POSIX, which the machine does not show"),
    };
    evidence.findings.push(finding);
    evidence
        .findings
        .extend((unaligned > 0).then(|| format!("{unaligned} requests were unaligned; set the job's `alignment`")));
    evidence
}

pub fn is_driver_stats(text: &str) -> bool {
    text.contains("NVFS statistics") || text.contains("Bar1-map")
}

pub fn read_driver_stats(source: &Arc<Source>) -> Evidence {
    let text = source.text.rsplit("NVFS statistics").next().unwrap_or_default();
    let counter = |label| text.lines().filter_map(|line| number_after(field(line, label)?, "n=")).max();
    let requests = ["Reads", "Writes", "Batches"].into_iter().filter_map(counter).reduce(u64::saturating_add);
    let mut evidence = Evidence::default();
    let finding = match requests {
        Some(requests @ 1..) => {
            evidence.facts.push(Fact::sure("software.nvidia_fs", true));
            format!("GDS has been on: nvidia-fs has served {requests} requests since it was loaded")
        }
        Some(0) if text.contains("IO stats: Enabled") && counter("Writes").is_some() => {
            evidence.facts.push(Fact::without_driver("nvidia-fs is loaded, but has served no request"));
            "nvidia-fs has served no request, so any I/O so far had no GDS, unless by P2PDMA, WEKA or GPFS".to_owned()
        }
        _ => {
            let unused = if counter("Bar1-map") == Some(0) { ", and has not yet mapped any GPU memory" } else { "" };
            let switch = "/sys/module/nvidia_fs/parameters/rw_stats_enabled";
            format!("nvidia-fs is loaded{unused}; to count its requests, write 1 to {switch} and run the I/O again")
        }
    };
    evidence.findings.push(finding);
    evidence
}
