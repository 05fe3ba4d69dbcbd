//! Whole runs against what can be worked out by hand.

use super::*;
use crate::support::{Sandbox, assert_close, runs_of};

#[test]
fn a_saturated_drive_gives_its_rate_and_never_more() {
    for (op, rate) in [("read", 6.0), ("write", 3.0)] {
        for run in
            runs_of(ONE_DRIVE, &[&format!("job.load.op={op}"), "paths=['gds','bounce','compat','host','pipelined']"])
        {
            assert_close(gib_s(&run), from_gb_s(rate), 0.002);
            assert_eq!(bottleneck(&run), "ssd");
        }
    }
}

#[test]
fn reads_and_writes_share_a_drives_time() {
    // Half the bytes at 6 GB/s and half at 3: 1 / (0.5 / 6 + 0.5 / 3) = 4 GB/s.
    let runs = runs_of(ONE_DRIVE, &["job.load.op=randrw", "duration=2s"]);
    assert_close(gib_s(&runs[0]), from_gb_s(4.0), 0.02);
}

#[test]
fn small_reads_stop_at_the_drives_iops() {
    let runs = runs_of(
        ONE_DRIVE,
        &["job.load.size=4KiB", "job.load.threads=128", "topology.nvme.ssd.read_iops=300k", "duration=50ms"],
    );
    assert_close(number(job(&runs[0]), "iops"), 300e3, 0.005);
    assert_eq!(bottleneck(&runs[0]), "ssd iops");
}

#[test]
fn littles_law_holds_on_every_path() {
    for run in runs_of(ONE_DRIVE, &["paths=['gds','bounce','compat','page-cache','pageable','gds-stream','p2pdma']"]) {
        assert_close(number(job(&run), "iops") * number(job(&run), "latency_us.mean") / 1e6, 16.0, 0.01);
    }
}

#[test]
fn each_path_passes_its_bytes_through_host_memory_as_often_as_the_real_one() {
    for (path, passes) in
        [("gds", 0.0), ("host", 1.0), ("bounce", 2.0), ("compat", 2.0), ("page-cache", 4.0), ("pageable", 6.0)]
    {
        for op in ["randread", "randwrite"] {
            let run = &runs_of(ONE_DRIVE, &[&format!("paths={path}"), &format!("job.load.op={op}"), "duration=2s"])[0];
            assert!((number(run, "host_memory_gib_s") / gib_s(run) - passes).abs() < 0.05, "{path} {op}");
        }
    }
}

#[test]
fn every_link_of_a_route_carries_the_jobs_bytes() {
    let runs = runs_of(ONE_DRIVE, &["paths=['gds','bounce']"]);
    for link in ["ssd", "ssd link up", "sw link up", "sw link down", "gpu link down"] {
        assert_close(traffic(&runs[1], |name| name == link), gib_s(&runs[1]), 0.01);
    }
    assert_eq!(traffic(&runs[0], |name| name.starts_with("sw")), 0.0);
}

#[test]
fn a_full_switch_uplink_halves_bounce_but_not_gds() {
    let runs = runs_of(
        ONE_DRIVE,
        &["topology.gpu.gpu.count=4", "topology.nvme.ssd.count=8", "job.load.threads=32", "paths=['gds','bounce']"],
    );
    assert_close(gib_s(&runs[0]), from_gb_s(48.0), 0.01);
    // Gen4 x16: 31.51 GB/s x 256/280 x 0.98.
    assert_close(gib_s(&runs[1]), from_gb_s(28.23), 0.01);
}

#[test]
fn a_small_reader_is_not_stuck_behind_large_ones() {
    let beside = "[topology.nvme.index]\non = 'sw'\n[storage.bulk]\ndrives = 'ssd'\n[storage.index]\ndrives = 'index'\n[job.small]\nstorage = 'index'\nsize = '4 KiB'\n";
    let scenario = ONE_DRIVE.replace("[job.load]", &format!("{beside}[job.load]\nstorage = 'bulk'"));
    let busy = ["topology.nvme.ssd.count=6", "job.load.threads=64"];
    let run = &runs_of(&scenario, &busy)[0];
    assert_eq!(bottleneck(run), "gpu link down");
    assert!(number(run, "jobs.small.latency_us.mean") < 150.0);
    // With large reads of its own it gets a port's share of the link, and not one request's in 65.
    assert!(number(&runs_of(&scenario, &[busy[0], busy[1], "job.small.size=1MiB"])[0], "jobs.small.gib_s") > 1.5);
}

#[test]
fn the_breakdown_of_a_lone_read_is_its_parts() {
    let parts = [
        "topology.nvme.ssd.read_latency=100us",
        "topology.nvme.ssd.channel_span=0",
        "job.load.threads=1",
        "duration=1s",
    ];
    let run = &runs_of(ONE_DRIVE, &parts)[0];
    let stages = job(run)["breakdown"].as_array().unwrap();
    let of = |name: &str| number(stages.iter().find(|stage| stage["stage"] == name).unwrap(), "service_us");
    assert_close(of("drive latency"), 100.0, 0.02);
    assert_close(of("drive transfer"), 1_048_576.0 / 6e3, 0.01);
    let total: f64 = stages.iter().map(|stage| number(stage, "service_us") + number(stage, "queueing_us")).sum();
    assert_close(total, 1e6 / number(job(run), "iops"), 0.002);
}

#[test]
fn the_same_seed_gives_the_same_bytes_and_another_does_not() {
    let sandbox = Sandbox::new();
    let json = |seed: &str| sandbox.stdout(&["run", "dgx-a100-gds-vs-bounce", "--json", "--set", seed]);
    assert_eq!(json("seed=7"), json("seed=7"));
    let mean = |text: String| number(&serde_json::from_str(&text).unwrap(), "runs.0.jobs.load.latency_us.mean");
    assert_ne!(mean(json("seed=7")), mean(json("seed=8")));
}

#[test]
fn a_run_without_a_duration_stops_once_its_interval_is_tight() {
    let run = &runs_of(&REMOTE.replace("duration = \"50 ms\"", ""), &["job.load.threads=3"])[0];
    assert_eq!(run["stopped"], "converged");
    assert!(number(job(run), "intervals.gib_s.1") <= gib_s(run) * 1.01);
    assert_close(gib_s(run), gib_s(&runs_of(REMOTE, &["job.load.threads=3", "duration=5s"])[0]), 0.02);
}

#[test]
fn under_load_the_breakdown_tells_service_from_queueing() {
    let run = &runs_of(ONE_DRIVE, &[])[0];
    let stages = job(run)["breakdown"].as_array().unwrap();
    let transfer = stages.iter().find(|stage| stage["stage"] == "drive transfer").unwrap();
    // A mebibyte takes 174.8 us at 6 GB/s, and sixteen threads take sixteen times that to go round.
    assert_close(number(transfer, "service_us"), 174.8, 0.01);
    let service: f64 = stages.iter().map(|stage| number(stage, "service_us")).sum();
    assert_close(number(transfer, "queueing_us"), 16.0 * 174.8 - service, 0.01);
}
