//! `gdssim explain`.

mod measured;

use serde_json::Value;

use crate::support::{Sandbox, assert_close, number};

/// ACS redirect is on, and the NIC is on the other socket from its GPU.
const TWO_FAULTS: &str = r#"
paths = "gds"
duration = "50 ms"
[topology.nodes.client.machine]
socket.cpu = { count = 2, p2p_read = "8 GB/s", cross_p2p_read = "8 GB/s" }
switch.sw = { count = 2, on = "cpu" }
gpu.gpu.on = "sw0"
nic.nic = { on = "sw1", rate = "200 Gb/s" }
platform.acs = true
[topology.nodes.server]
count = 2
machine = "nvmeof-target"
[storage.pool]
servers = "server"
protocol = "nvmeof-rdma"
[job.save]
op = "write"
size = "1 MiB"
threads = 32
"#;

fn advice(sandbox: &Sandbox, args: &[&str]) -> Value {
    let explained = sandbox.json(&[&["explain"], args].concat());
    explained["explanations"][0]["jobs"].as_object().unwrap().values().next().unwrap().clone()
}

#[test]
fn two_faults_that_hide_each_other_are_both_named_and_every_gain_is_real() {
    let sandbox = Sandbox::new();
    let advice = advice(sandbox.write("s.toml", TWO_FAULTS), &["s.toml"]);
    let remedies = advice["remedies"].as_array().unwrap();
    let both = remedies
        .iter()
        .find(|remedy| remedy["change"].as_str().unwrap().contains("ACS redirect off, and move the NIC"))
        .unwrap();
    // From the ceiling of 8 GB/s to the NIC's 25.
    assert_close(1.0 + number(both, "gain"), 25.0 / 8.0, 0.04);
    for remedy in remedies {
        let sets = remedy["set"].as_array().unwrap().iter().flat_map(|set| ["--set", set.as_str().unwrap()]);
        let rerun = sandbox.json(&["run", "s.toml"].into_iter().chain(sets).collect::<Vec<_>>());
        assert_eq!(number(&rerun, "runs.0.jobs.save.gib_s"), number(remedy, "value"));
    }
}

#[test]
fn the_text_gives_the_hops_the_mover_the_rule_and_the_remedy() {
    let text = Sandbox::new().stdout(&[
        "explain",
        "workstation",
        "--set",
        "paths=gds",
        "--set",
        "topology.software.nvidia_fs=false",
        "--set",
        "job.load.threads=1",
    ]);
    for words in [
        "nvidia-fs is not loaded",
        "moves 2 times",
        "the drive's DMA engine: ssd0 > host memory (cpu)",
        "host memory (cpu) > gpu0",
        "queueing",
        "load nvidia-fs",
    ] {
        assert!(text.contains(words), "no `{words}` in:\n{text}");
    }
}

#[test]
fn a_drive_bound_answer_depends_on_the_drives_rate_and_wants_more_drives() {
    let advice = advice(&Sandbox::new(), &["dgx-a100", "--set", "paths=gds"]);
    assert_eq!(advice["remedies"][0]["change"], "double the drives");
    assert_close(number(&advice, "remedies.0.gain"), 1.0, 0.02);
    assert!(advice["no_gain"].to_string().contains("32 threads"));
    assert!(advice["depends_on"].as_array().unwrap().iter().any(|value| value["key"] == "topology.nvme.ssd.read"));
}
