//! Whether GDS is really on, and which drives and ports count.

use serde_json::{Value, json};

use super::{machine, text_of};
use crate::support::{Sandbox, assert_close, number};

const COMPATIBLE: &str = " 01-02-2026 10:00:00:5 [pid=1 tid=1] NOTICE  cufio-drv:1 running in compatible mode\n";

/// The route of a short run of the imported `evidence`, or of `scenario` that names it as `out.toml`.
fn route(evidence: &str, scenario: Option<&str>) -> String {
    let sandbox = Sandbox::new();
    sandbox.write("input", evidence).stdout(&["import", "input", "-o", "out.toml"]);
    sandbox.write("scenario.toml", scenario.unwrap_or_default());
    let file = if scenario.is_some() { "scenario.toml" } else { "out.toml" };
    let results = sandbox.json(&["run", file, "--set", "paths=gds", "--set", "duration=10 ms"]);
    let job = results["runs"][0]["jobs"].as_object().unwrap().values().next().unwrap();
    job["routes"].as_object().unwrap().keys().next().unwrap().clone()
}

#[test]
fn gdscheck_decides_the_route_for_each_file_system() {
    let check =
        |nvme, nfs| format!("DRIVER CONFIGURATION:\n NVMe : {nvme}\n NFS : {nfs}\nPlatform verification succeeded\n");
    let mount = "topology.nodes.client.machine = 'out.toml'\ntopology.appliance.filer = {}\n\
        storage.mount = { servers = 'filer', protocol = 'nfs-rdma' }\njob.load.gpus = 'client.gpu0'";
    for (nvme, nfs, scenario, wanted) in [
        ("Supported", "Unsupported", Some(mount), "host-bounce"),
        ("nvfs, compat", "compat", None, "direct"),
        ("Unsupported", "Supported", Some(mount), "direct"),
        ("compat", "nvfs, compat", None, "host-bounce"),
    ] {
        assert_eq!(route(&check(nvme, nfs), scenario), wanted, "{nvme}, {nfs}");
    }
}

#[test]
fn logs_and_counters_decide_the_route() {
    let (stats, driver) = (text_of("gds-stats.txt"), text_of("nvidia-fs.txt"));
    for (evidence, wanted) in [
        (COMPATIBLE.to_owned(), "host-bounce"),
        (
            COMPATIBLE.replace("running in compatible mode", "GPUDirect Storage not supported on current file"),
            "host-bounce",
        ),
        (driver.clone() + "Sparse Reads : n=0 io=0 holes=0 pages=0\n", "host-bounce"),
        (stats.replace("posix=500", "posix=0"), "direct"),
        (stats, "host-bounce"),
        (driver.replacen("n=0", "n=9", 1), "direct"),
        (driver.replace("Enabled", "Disabled"), "direct"),
        (driver, "host-bounce"),
    ] {
        assert_eq!(route(&evidence, None), wanted, "{evidence}");
    }
}

#[test]
fn a_log_of_a_fall_back_wins_over_gdscheck_until_it_shows_direct_io() {
    let check = "DRIVER CONFIGURATION:\n NVMe : Supported\n";
    assert_eq!(machine(&[check, COMPATIBLE])["topology"]["software"]["nvidia_fs"], false);
    assert_eq!(machine(&[&format!("{check}{COMPATIBLE}")])["software"]["nvidia_fs"], false);
    assert_eq!(machine(&[" NFS : Unsupported\n"])["software"], json!({"without_gds": ["nfs"]}));
    let mended = COMPATIBLE.to_owned() + &text_of("trace.cufile");
    assert_eq!(machine(&[check, &mended])["topology"]["software"]["nvidia_fs"], true);
}

#[test]
fn only_the_drives_that_hold_data_count() {
    let (drives, array) = (text_of("drives.txt"), text_of("mdstat.txt"));
    let without_boot = &machine(&[&drives])["nvme"]["ssd"];
    assert_eq!((&without_boot["count"], &without_boot["part"]), (&json!(3), &json!("pm1733")));
    assert_eq!(without_boot["capacity"], "7680000000000 B");
    assert_eq!(machine(&[&drives, &array])["nvme"]["ssd"]["count"], 2);
    let listed = |models: &[&str]| -> String {
        models
            .iter()
            .zip(1..)
            .map(|(model, bus)| format!("0{bus}:00.0 Non-Volatile memory controller: {model}\n"))
            .collect()
    };
    assert_eq!(machine(&[&listed(&["A", "B", "B", "B", "B"])])["nvme"]["ssd"]["count"], 4);
    assert_eq!(machine(&[&listed(&["A", "B", "B"])])["nvme"]["ssd"]["count"], 3);
}

#[test]
fn a_drive_of_another_model_is_the_systems_only_if_it_is_smaller() {
    let with_fifth = |model: &str, size: &str| {
        let row = |(number, (model, size))| {
            format!("/dev/nvme{number}n1 S{number} {model} 1 0.00 B / {size} 512 B + 0 B F1\n")
        };
        let rows = [("MZQL27T6HBLA-00A07", "7.68 TB"); 4].into_iter().chain([(model, size)]).enumerate().map(row);
        let imported = machine(&[&format!("Node SN Model Namespace Usage Format FW Rev\n{}", String::from_iter(rows))]);
        imported["nvme"]["ssd"]["count"].clone()
    };
    assert_eq!(with_fifth("MZQL27T6HBLA-00B7C", "7.68 TB"), 5);
    assert_eq!(with_fifth("MZ1L21T9HCLS-00A07", "1.92 TB"), 4);
    assert_eq!(with_fifth("Ceph bdev Controller", "9.00 TB"), 4);
}

#[test]
fn a_spare_drive_is_in_the_machine_but_in_no_storage() {
    assert_eq!(machine(&[&text_of("drives.txt")])["nvme"]["spare"]["spare"], true);
    let sandbox = Sandbox::new();
    let drives = "nvme.ssd.read = '4 GB/s'\nnvme.boot = { read = '1 GB/s', spare = true }";
    sandbox.write("s.toml", format!("paths = 'gds'\njob.load.threads = 32\n[topology]\ngpu.gpu = {{}}\n{drives}"));
    assert_close(number(&sandbox.json(&["run", "s.toml"]), "runs.0.jobs.load.gib_s"), 4e9 / f64::from(1 << 30), 0.01);
    let named = sandbox.run(&["run", "s.toml", "--set", "storage.local.drives=boot"]);
    assert!(named.stderr.contains("`boot` is a spare drive"), "{}", named.stderr);
}

#[test]
fn two_data_fabrics_are_two_sockets() {
    let text = "00:18.0 Host bridge: Advanced Micro Devices, Inc. [AMD] Device 14ad\n\
        00:19.0 Host bridge: Advanced Micro Devices, Inc. [AMD] Device 14ad\n\
        01:00.0 3D controller: NVIDIA Corporation GA100\n\
        a1:00.0 Non-Volatile memory controller: A drive\n";
    let machine = machine(&[text]);
    assert_eq!((&machine["gpu"]["gpu"]["on"], &machine["nvme"]["ssd"]["on"]), (&json!(["cpu0"]), &json!(["cpu1"])));
}

#[test]
fn a_containers_interfaces_are_no_nics() {
    let text = r#"<system><cpu numaid="0"><nic><net name="docker0" speed="10000"/></nic>
        <nic><net name="veth1" speed="10000"/><net name="eth0" speed="1000" port="0" gdr="0"/></nic></cpu></system>"#;
    let nic = &machine(&[text])["nic"]["nic"];
    assert_eq!((&nic["count"], &nic["rate"], &nic["ports"]), (&json!(1), &json!("1 Gb/s"), &Value::Null));
}
