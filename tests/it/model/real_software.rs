//! The rules and defaults of cuFile, the protocols and the machines, as their own sources give them.

use super::*;
use crate::support::{Sandbox, assert_close, runs_of};

fn run(scenario: &str, settings: &[&str]) -> Value {
    runs_of(scenario, settings).remove(0)
}

fn with_json(json: &str, settings: &[&str]) -> Value {
    let sandbox = Sandbox::new();
    sandbox.write("s.toml", ONE_DRIVE).write("cufile.json", json);
    let sets = settings.iter().flat_map(|setting| ["--set", setting]);
    sandbox.json(&["run", "s.toml", "--set", "cufile=cufile.json"].into_iter().chain(sets).collect::<Vec<_>>())["runs"]
        [0]
    .clone()
}

#[test]
fn a_mount_keeps_no_more_requests_in_flight_than_its_protocol_allows() {
    for (protocol, limit) in [("beegfs", 2.0 * 12.0), ("nfs41-rdma", 64.0)] {
        let protocol = format!("storage.pool.protocol={protocol}");
        let run = run(REMOTE, &[&protocol, "job.load={op='randread',size='4 KiB',threads=512}"]);
        let stages = job(&run)["breakdown"].as_array().unwrap().iter();
        let inside = stages.filter(|it| {
            !["request slot", "system call and driver", "interrupt"].contains(&it["stage"].as_str().unwrap())
        });
        let seconds = inside.map(|it| number(it, "service_us") + number(it, "queueing_us")).sum::<f64>() / 1e6;
        assert_close(seconds * number(job(&run), "iops"), limit, 0.1);
    }
}

#[test]
fn a_lustre_file_lies_on_one_target_unless_it_is_told_otherwise() {
    let one_file = ["storage.pool.protocol=lustre", "job.load={op='write',threads=1,depth=64}"];
    let narrow = run(REMOTE, &one_file);
    assert_close(gib_s(&narrow), from_gb_s(1.0), 0.05);
    assert!(narrow["notes"].to_string().contains("stripe_count"));
    assert!(gib_s(&run(REMOTE, &[&one_file[..], &["storage.pool.stripe_count=8"]].concat())) > from_gb_s(5.0));
}

#[test]
fn chunks_follow_the_release_and_bounce_buffers_their_slabs() {
    let large = ["job.load={size='16 MiB',threads=1}"];
    let rate = |more: &[&str]| gib_s(&run(ONE_DRIVE, &[&large, more].concat()));
    assert_eq!(rate(&["topology.software.cuda=13.4"]), rate(&["cufile.max_direct_io_size_kb=1024"]));
    assert!(rate(&["topology.software.cuda=13.4"]) < 0.9 * rate(&["topology.software.cuda=13.0"]));
    let slabs =
        r#"{"properties": {"gpu_bounce_buffer_slab_config": {"slab_size_kb": [1024, 16384], "slab_count": [8, 8]}}}"#;
    let unregistered = "job.load.buffer=unregistered";
    let uniform = rate(&[unregistered, "cufile.per_buffer_cache_size_kb=16384"]);
    assert_close(gib_s(&with_json(slabs, &[large[0], unregistered])), uniform, 0.01);
}

#[test]
fn p2pdma_needs_both_of_its_keys_and_covers_what_the_kernel_does() {
    let keys = |block| {
        format!(r#"{{"properties": {{"use_pci_p2pdma": true}}, "block": {{"nvme": {{"use_pci_p2pdma": {block}}}}}}}"#)
    };
    for (block, route) in [(true, "direct"), (false, "host-bounce")] {
        assert_eq!(routes(&with_json(&keys(block), &["topology.software.nvidia_fs=false"])), [route]);
    }
    let raid = ["paths=p2pdma", "topology.nvme.ssd.count=2", "storage.s.layout=striped"];
    for more in ["topology.software.linux=7.1", "topology.gpu.gpu.part=gb200"] {
        assert_eq!(routes(&run(ONE_DRIVE, &[&raid[..], &[more]].concat())), ["direct"]);
    }
    assert_eq!(routes(&run(REMOTE, &["paths=p2pdma"])), ["direct"]);
}

#[test]
fn a_denylist_turns_gds_off_under_either_of_its_names() {
    for json in [r#"{"denylist": {"drivers": ["nvme"]}}"#, r#"{"blacklist": {"filesystems": ["ext4"]}}"#] {
        assert!(reasons(&with_json(json, &[])).contains("denylist"));
    }
    assert_eq!(routes(&with_json(r#"{"denylist": {"filesystems": ["lustre"]}, "sparse": {}}"#, &[])), ["direct"]);
}

#[test]
fn stream_calls_need_the_thread_pool() {
    let sandbox = Sandbox::new();
    let args = ["run", "dgx-a100", "--set", "paths=gds-stream", "--set", "cufile.parallel_io=false"];
    assert!(sandbox.refusal(&args).contains("thread pool"));
}

#[test]
fn file_systems_keep_or_lose_gds_as_their_releases_do() {
    for (settings, route) in [
        (["storage.pool.protocol=gpfs", "paths=gds-batch"], "direct"),
        (["storage.pool.protocol=gpfs", "paths=gds-stream"], "host-bounce"),
        (["storage.pool.protocol=weka", "topology.nodes.client.machine.software.cuda=13.1"], "host-bounce"),
        (["storage.pool.protocol=weka", "topology.nodes.client.machine.software.cuda=13.3"], "direct"),
    ] {
        assert_eq!(routes(&run(REMOTE, &settings)), [route], "{settings:?}");
    }
}

#[test]
fn a_batch_that_outgrows_the_host_buffers_of_compatibility_mode_is_warned_of() {
    let notes =
        |entries| run(ONE_DRIVE, &["paths=gds-batch", "cufile.force_compat_mode=true", entries])["notes"].to_string();
    assert!(notes("job.load.threads=128").contains("hang") && !notes("job.load.threads=64").contains("hang"));
}

#[test]
fn a_dgx_sends_storage_traffic_over_its_storage_nics_and_says_so() {
    let dgx = "topology.nodes.dgx.machine = 'dgx-h100'\ntopology.appliance.store = { count = 8, part = 'ddn-ai400x2' }\n\
        storage.data.servers = 'store'\njob.load = { size = '4 MiB', threads = 32 }\nduration = '0.1 s'";
    let stock = run(dgx, &[]);
    assert_eq!(job(&stock)["nics"], serde_json::json!(["dgx.storage0", "dgx.storage1"]));
    assert_eq!(traffic(&stock, |name| name.starts_with("dgx.nic")), 0.0);
    assert_eq!(job(&run(dgx, &["job.load.nic=nic"]))["nics"].as_array().unwrap().len(), 8);
}

#[test]
fn a_cloud_limits_what_one_client_gets() {
    let cloud = "topology.nodes.p5.machine = 'aws-p5'\ntopology.fabric.vpc.kind = 'efa'\npaths = 'tcp'\nduration = '0.3 s'\n\
        topology.appliance.fsx = { count = 64, part = 'fsx-lustre-1000' }\nstorage.data.servers = 'fsx'\njob.load.threads = 32";
    assert_close(gib_s(&run(cloud, &[])), from_gb_s(12.5), 0.01);
    assert_close(
        gib_s(&run(cloud, &["paths=host", "topology.appliance.fsx.per_client=20GB/s"])),
        from_gb_s(20.0),
        0.01,
    );
}
