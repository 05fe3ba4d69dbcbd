//! The model against closed forms and conservation laws, and what each shipped scenario must show.

mod closed_forms;
mod errors;
mod files;
mod laws;
mod local;
mod network;
mod properties;
mod random_system;
mod real_software;

use serde_json::Value;

use crate::support::number;

/// The run of a variant on a path. An empty name matches any.
#[track_caller]
pub fn pick<'a>(runs: &'a [Value], variant: &str, path: &str) -> &'a Value {
    let matches =
        |run: &&Value| (variant.is_empty() || run["variant"] == variant) && (path.is_empty() || run["path"] == path);
    runs.iter().find(matches).unwrap_or_else(|| panic!("no run of {variant} on {path}"))
}

/// A run's first job.
pub fn job(run: &Value) -> &Value {
    run["jobs"].as_object().unwrap().values().next().unwrap()
}

pub fn gib_s(run: &Value) -> f64 {
    number(job(run), "gib_s")
}

/// The GiB/s of so many GB/s.
pub fn from_gb_s(rate: f64) -> f64 {
    rate * 1e9 / f64::from(1 << 30)
}

pub fn routes(run: &Value) -> Vec<&str> {
    job(run)["routes"].as_object().unwrap().keys().map(String::as_str).collect()
}

/// The reasons for the first job's detours, as one text.
pub fn reasons(run: &Value) -> String {
    job(run)["detours"].to_string()
}

pub fn bottleneck(run: &Value) -> &str {
    run["bottleneck"]["resource"].as_str().unwrap()
}

/// The GiB/s through the resources whose names `wanted` accepts.
pub fn traffic(run: &Value, wanted: impl Fn(&str) -> bool) -> f64 {
    let resources = run["resources"].as_array().unwrap().iter();
    resources
        .filter(|resource| wanted(resource["name"].as_str().unwrap()))
        .filter_map(|resource| resource["gib_s"].as_f64())
        .sum()
}

/// One switch with a GPU and a drive of round figures.
pub const ONE_DRIVE: &str = r#"
duration = "0.2 s"
paths = ["gds"]
[topology]
switch.sw.link = "gen4 x16"
gpu.gpu = { on = "sw", link = "gen4 x16" }
nvme.ssd = { on = "sw", link = "gen4 x4", read = "6 GB/s", write = "3 GB/s" }
[job.load]
size = "1 MiB"
threads = 16
"#;

/// One client and two servers, on one switch.
pub const REMOTE: &str = r#"
duration = "50 ms"
paths = ["gds"]
[topology.nodes.client.machine]
switch.sw = {}
gpu.gpu.on = "sw"
nic.nic = { on = "sw", rate = "100 Gb/s" }
[topology.nodes.server]
count = 2
machine = { nic.nic.rate = "100 Gb/s", nvme.ssd = { count = 4, write = "1 GB/s" } }
[storage.pool]
servers = "server"
protocol = "nvmeof-rdma"
[job.load]
size = "1 MiB"
threads = 32
"#;
