//! Network storage, fabrics and whole clusters.

use super::*;
use crate::support::{Sandbox, assert_close, repository_file, runs_of, shipped_runs};

#[test]
fn each_generation_is_faster_or_cheaper_than_the_last() {
    let runs = shipped_runs("four-generations", &[]);
    let [tcp, host, gpudirect, storage] = [0, 1, 2, 3].map(|index| &runs[index]);
    assert!(gib_s(tcp) < gib_s(host) && gib_s(host) < 0.7 * gib_s(gpudirect).min(gib_s(storage)));
    // At each of two ends: TCP adds a copy to the two passes of host RDMA.
    assert_close(number(tcp, "host_memory_gib_s"), 8.0 * gib_s(tcp), 0.02);
    assert_close(number(host, "host_memory_gib_s"), 4.0 * gib_s(host), 0.02);
    assert_eq!([gpudirect, storage].map(|run| number(run, "host_memory_gib_s")), [0.0, 0.0]);
}

#[test]
fn every_protocol_reads_and_those_without_gds_say_so() {
    let runs = shipped_runs("every-protocol", &["duration=20ms"]);
    assert_eq!(runs.len(), 11);
    for run in &runs {
        let name = run["variant"].as_str().unwrap();
        let falls_back = name.ends_with("tcp") || name == "smb-direct";
        assert_eq!(routes(run), [if falls_back { "host-bounce" } else { "direct" }], "{name}");
        assert_eq!(reasons(run).contains("no GDS path"), falls_back, "{name}");
        assert!(gib_s(run) > 1.0 && number(run, "cpu_cores") > 0.0 && number(run, "server_cpu_cores") > 0.0, "{name}");
    }
    let cores_per_byte = |name| number(pick(&runs, name, ""), "cpu_cores") / gib_s(pick(&runs, name, ""));
    assert!(cores_per_byte("nvmeof-tcp") > 3.0 * cores_per_byte("nvmeof-rdma"));
}

#[test]
fn across_sockets_going_direct_loses_to_the_bounce_buffer() {
    let runs = shipped_runs("nic-placement", &[]);
    assert!(gib_s(pick(&runs, "beside", "gds")) > 0.95 * gib_s(pick(&runs, "beside", "bounce")));
    assert!(gib_s(pick(&runs, "across-sockets", "gds")) < 0.6 * gib_s(pick(&runs, "across-sockets", "bounce")));
}

#[test]
fn the_bottleneck_moves_outwards_as_a_cluster_grows() {
    let runs = shipped_runs("growing-cluster", &[]);
    let limits: Vec<String> = runs.iter().map(|run| bottleneck(run).replace(char::is_numeric, "")).collect();
    assert_eq!(limits, ["client.gpu link down", "client.nic port in", "server.nic port out", "storage.leaf downlink"]);
    // A leaf of sixteen 400 Gb/s ports at 4:1, less InfiniBand's 26 bytes in 4,122.
    assert_close(gib_s(&runs[3]), from_gb_s(200.0 * 4096.0 / 4122.0), 0.01);
}

#[test]
fn a_checkpoint_slows_the_readers_while_it_lasts() {
    let run = &shipped_runs("checkpoint-burst", &[])[0];
    assert_eq!(number(run, "jobs.checkpoint.write_bytes"), 32.0 * 512.0 * f64::from(1 << 20));
    let series: Vec<_> =
        run["jobs"]["read"]["gib_s_over_time"].as_array().unwrap().iter().map(|rate| rate.as_f64().unwrap()).collect();
    let at = |seconds: f64| series[(seconds / number(run, "step_s")) as usize];
    assert!(at(0.55) < 0.8 * at(0.3));
    assert_close(at(1.4), at(0.3), 0.05);
}

#[test]
fn a_failed_server_shows_over_time_and_no_io_vanishes() {
    let run = &shipped_runs("server-failure", &[])[0];
    let rate = |step: usize| number(job(run), &format!("gib_s_over_time.{step}"));
    assert_close(rate(50), 0.75 * rate(20), 0.05);
    assert_close(rate(90), rate(20), 0.05);
    assert!(number(job(run), "retried") > 0.0 && number(job(run), "failed") == 0.0);
    for (protection, loses) in [("2x", false), ("none", true)] {
        let settings = [
            "job.load.total=32MiB",
            "duration=10s",
            "event.e={device='server0',at='10 ms'}",
            &format!("storage.pool.protection={protection}"),
        ];
        let run = &runs_of(REMOTE, &settings)[0];
        assert_eq!(number(job(run), "ios") + number(job(run), "failed"), 32.0 * 32.0);
        assert_eq!(number(job(run), "failed") > 0.0, loses);
    }
}

#[test]
fn a_slow_nic_and_a_failed_one_cost_what_they_should() {
    let whole = gib_s(&runs_of(REMOTE, &[])[0]);
    assert_close(gib_s(&runs_of(REMOTE, &["event.e={device='client.nic',factor=0.25}"])[0]), whole / 4.0, 0.02);
    let spare = &runs_of(REMOTE, &["topology.nodes.client.machine.nic.nic.count=2", "event.e.device=client.nic0"])[0];
    assert_close(gib_s(spare), whole, 0.02);
    assert_eq!(traffic(spare, |name| name.starts_with("client.nic0")), 0.0);
}

#[test]
fn a_thousand_gpus_take_under_forty_lines() {
    assert!(std::fs::read_to_string(repository_file("scenarios/1024-gpus.toml")).unwrap().lines().count() < 40);
    let run = &shipped_runs("1024-gpus", &["duration=20ms"])[0];
    assert_eq!(number(job(run), "gpus"), 1024.0);
    assert_close(gib_s(run), from_gb_s(16.0 * 90.0), 0.03);
}

#[test]
fn two_quotes_deliver_their_bandwidth_and_only_raw_figures_pay_for_protection() {
    assert_eq!(number(job(&shipped_runs("two-quotes", &[])[0]), "usable_bytes"), 3.0 * 500e12);
    assert_close(gib_s(&shipped_runs("two-quotes", &["job.load.op=write"])[0]), from_gb_s(3.0 * 65.0), 0.02);
    let raw = "topology.appliance.quote.usable=false";
    let reads = shipped_runs("two-quotes", &[raw]);
    assert_eq!((number(&reads[0], "price"), number(job(&reads[0]), "usable_bytes")), (900_000.0, 3.0 * 500e12 * 0.8));
    assert_close(gib_s(&reads[0]), from_gb_s(3.0 * 90.0), 0.02);
    assert_close(gib_s(&reads[1]), from_gb_s(14.0 * 14.0), 0.04);
    assert_close(gib_s(&shipped_runs("two-quotes", &[raw, "job.load.op=write"])[0]), from_gb_s(3.0 * 65.0 * 0.8), 0.02);
}

#[test]
fn gpu_traffic_contends_with_storage_only_on_a_shared_fabric() {
    let runs = shipped_runs("shared-fabric", &[]);
    assert!(gib_s(pick(&runs, "shared", "")) < 0.75 * gib_s(pick(&runs, "separate", "")));
}

#[test]
fn a_port_carries_its_line_rate_less_the_packet_headers() {
    for (fabric, payload_share) in
        [("kind='infiniband'", 4096.0 / 4122.0), ("kind='roce',mtu='1024 B'", 1024.0 / 1106.0)]
    {
        let run = &runs_of(REMOTE, &[&format!("topology.fabric.f={{{fabric}}}")])[0];
        assert_close(gib_s(run), from_gb_s(12.5 * payload_share), 0.005);
    }
}

#[test]
fn replication_multiplies_what_the_servers_drives_write() {
    let run = &runs_of(REMOTE, &["job.load.op=write", "storage.pool.protection=3x", "duration=0.5s"])[0];
    // A byte written takes seven times the flash time of a byte read, and the flash's work is counted in the latter.
    assert_close(
        traffic(run, |name| name.starts_with("server.ssd") && !name.contains(' ')) / 7.0,
        3.0 * gib_s(run),
        0.03,
    );
}

#[test]
fn hashed_paths_collide_where_adaptive_routing_does_not() {
    let scenario = "paths = 'gds'\nduration = '0.5 s'\ntopology.fabric.f.leaf_ports = 8\njob.x = { gpus = 'a', peer = 'b', op = 'write', size = '1 MiB', threads = 4 }\n\
                    topology.nodes.a.machine = { base = 'dgx-a100', nic.storage.count = 0 }\ntopology.nodes.b.machine = { base = 'dgx-a100', nic.storage.count = 0 }";
    let (adaptive, hashed) = (&runs_of(scenario, &[])[0], &runs_of(scenario, &["topology.fabric.f.routing=hashed"])[0]);
    assert_close(gib_s(adaptive), from_gb_s(8.0 * 25.0), 0.02);
    // Eight flows leave (7/8)^8 of eight uplinks idle on average, and a GPU's two flows hold each other up.
    assert!((0.5..1.0 - (7.0_f64 / 8.0).powi(8)).contains(&(gib_s(hashed) / gib_s(adaptive))));
}

#[test]
fn without_rdma_a_mount_falls_back_or_is_refused_and_the_device_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write("s.toml", REMOTE);
    for (fault, named) in [
        ("topology.nodes.client.machine.nic.nic.rdma=false", "client.nic has no RDMA"),
        ("topology.nodes.server.machine.nic.nic.rdma=false", "server0.nic has no RDMA"),
        ("topology.fabric.f={leaf_ports=4,without_rdma='spine'}", "f.spine has no RDMA"),
        ("storage.pool.port_blocked=true", "is blocked on server0"),
    ] {
        assert!(sandbox.refusal(&["run", "s.toml", "--set", fault]).contains(named), "{fault}");
        let run = &runs_of(REMOTE, &[fault, "storage.pool.protocol=lustre"])[0];
        assert!(run["notes"].to_string().contains(named) && routes(run) == ["host-bounce"], "{fault}");
    }
}

#[test]
fn weka_writes_go_by_posix_until_their_switch_is_on() {
    let writes = ["job.load.op=write", "storage.pool.protocol=weka", "cufile.allow_compat_mode=false"];
    assert_eq!(routes(&runs_of(REMOTE, &writes)[0]), ["host-bounce"]);
    assert_eq!(routes(&runs_of(REMOTE, &[&writes[..], &["cufile.rdma_write_support=true"]].concat())[0]), ["direct"]);
}

#[test]
fn a_gds_path_that_does_not_exist_is_marked_as_hypothetical() {
    let run = &runs_of(REMOTE, &["storage.pool.protocol=smb-direct", "storage.pool.assume_gds=true"])[0];
    assert_eq!((routes(run), &run["hypothetical"]), (vec!["direct"], &Value::Bool(true)));
    assert_eq!(runs_of(REMOTE, &["storage.pool.assume_gds=true"])[0]["hypothetical"], false);
}

#[test]
fn target_offload_frees_the_servers_cores_but_not_their_memory() {
    let run = &runs_of(REMOTE, &["protocol.nvmeof-rdma.offload=true"])[0];
    assert_eq!(number(run, "server_cpu_cores"), 0.0);
    assert_close(traffic(run, |name| name == "server.cpu memory"), 2.0 * gib_s(run), 0.05);
}

#[test]
fn a_protocol_can_be_written_in_a_file() {
    let sandbox = Sandbox::new();
    sandbox
        .write("s.toml", REMOTE)
        .write("mine.toml", "base = 'nfs-rdma'\nconnections = 1\nconnection_rate = '1 GB/s'");
    let results = sandbox.json(&["run", "s.toml", "--set", "storage.pool.protocol=mine.toml", "--set", "duration=2s"]);
    assert_close(gib_s(&results["runs"][0]), from_gb_s(2.0), 0.05);
}

#[test]
fn small_files_are_limited_by_an_appliances_opens() {
    let settings = [
        "topology.appliance.box={opens='20 k/s'}",
        "storage.pool.servers=box",
        "job.load.size=4KiB",
        "job.load.open_each=true",
        "duration=0.3s",
    ];
    let run = &runs_of(REMOTE, &settings)[0];
    assert_close(number(job(run), "iops"), 20e3, 0.02);
    assert_eq!(bottleneck(run), "box opens");
}

#[test]
fn protection_covers_no_more_failures_than_it_has_parity() {
    let failed = |servers: u32| {
        let count = format!("topology.nodes.server.count={servers}");
        let settings = [&count, "storage.pool.protection=8+2", "storage.pool.timeout=1ms", "event.e.device=server0"];
        number(job(&runs_of(REMOTE, &settings)[0]), "failed")
    };
    assert!(failed(4) > 0.0);
    assert_eq!(failed(5), 0.0);
}

#[test]
fn narrow_stripes_load_all_drives_alike() {
    let settings = ["job.load.threads=8", "storage.pool.layout=striped", "storage.pool.stripe_count=1"];
    let run = &runs_of(REMOTE, &settings)[0];
    let drives = run["resources"].as_array().unwrap().iter().filter(|it| it["kind"] == "flash");
    let shares: Vec<f64> = drives.flat_map(|it| [number(it, "peak"), number(it, "utilisation")]).collect();
    assert!(shares.len() >= 2);
    shares.iter().for_each(|&share| assert_close(share, shares[0], 0.1));
}

#[test]
fn a_management_port_carries_no_data_unless_it_is_cabled() {
    let port = "topology.nodes.client.machine.nic.slow={on='sw',rate='25 Gb/s',rdma=false}";
    let lustre = "storage.pool.protocol=lustre";
    assert_eq!(gib_s(&runs_of(REMOTE, &[lustre, port])[0]), gib_s(&runs_of(REMOTE, &[lustre])[0]));
    let cabled = runs_of(REMOTE, &[lustre, port, "topology.nodes.client.machine.nic.slow.fabric=fabric"]);
    assert_eq!(routes(&cabled[0]), ["host-bounce"]);
}

#[test]
fn over_a_block_protocol_the_clients_file_system_decides() {
    let route = |protocol| routes(&runs_of(REMOTE, &["storage.pool.filesystem=zfs", protocol])[0]).concat();
    assert_eq!(route("storage.pool.protocol=nvmeof-rdma"), "host-bounce");
    assert_eq!(route("storage.pool.protocol=nfs-rdma"), "direct");
}

#[test]
fn gpus_of_one_nvlink_domain_copy_over_it_and_others_over_the_network() {
    let rack = "paths = 'gds'\ntopology.nodes.tray = { count = 4, machine = 'gb200', nvlink_domain = 2 }\n\
        job.copy = { gpus = 'tray0.gpu0', op = 'write', size = '64 MiB', depth = 4 }";
    let [inside, outside] =
        ["tray1", "tray2"].map(|tray| runs_of(rack, &[&format!("job.copy.peer={tray}.gpu0")]).remove(0));
    assert_eq!([routes(&inside), routes(&outside)], [["nvlink"], ["direct"]]);
    assert!(bottleneck(&inside).contains("nvlink") && gib_s(&inside) > 7.0 * gib_s(&outside));
}

#[test]
fn every_unstated_figure_of_a_protocol_and_a_fabric_is_listed_with_its_basis() {
    let run = &runs_of(REMOTE, &["storage.pool.protocol=lustre"])[0];
    let listed = run["assumptions"].as_array().unwrap();
    let basis = |key: &str| listed.iter().find(|it| it["key"] == key).map_or("", |it| it["basis"].as_str().unwrap());
    for key in ["protocol.lustre.client_rate", "protocol.lustre.call_latency"] {
        assert!(basis(key).starts_with("fitted"), "{key}");
    }
    for key in ["protocol.lustre.jitter", "topology.fabric.fabric.latency"] {
        assert!(basis(key).starts_with("assumed"), "{key}");
    }
}
