//! The output of benchmarks other than gdsio.

use serde_json::Value;

use super::{file, import, rows, text_of};
use crate::support::{Sandbox, assert_close, number};

const GB: f64 = 1e9 / (1 << 30) as f64;

#[test]
fn each_tool_has_its_own_units() {
    for (name, wanted) in [
        ("perftest.txt", &[97.5 / 8.0 * GB, 10.0][..]),
        ("p2p.txt", &[21.0 * GB, 20.0 * GB, 500.0 * GB, 500.0 * GB]),
        ("nvbandwidth.txt", &[26.0 * GB, 13.0 * GB, 270.0 * GB, 260.0 * GB]),
        ("nixlbench.txt", &[8.0 * GB]),
        ("ior.txt", &[2.0, 4.0]),
        ("elbencho.txt", &[5.0, 2.0]),
        ("summary.json", &[5539.2 / 1024.0, 5.0]),
        ("fio.txt", &[0.75, 0.25]),
    ] {
        let found = import(&[name]).1;
        let rates = found["results"].as_array().unwrap().iter().map(|result| &result["gib_s"]);
        let rates = Vec::from_iter(rates.filter_map(Value::as_f64));
        assert_eq!(rates.len(), wanted.len(), "{name}");
        rates.iter().zip(wanted).for_each(|(got, wanted)| assert_close(*got, *wanted, 1e-9));
    }
}

#[test]
fn each_row_says_what_ran() {
    for (name, columns, wanted) in [
        (
            "perftest.txt",
            &["tool", "threads", "flags", "latency_us"][..],
            &["ib_read_bw,2,tx_depth=64 mtu=1024,", "ib_write_bw,1,,", "ib_send_lat,1,,1.25"][..],
        ),
        ("nixlbench.txt", &["op", "xfer", "threads", "depth", "io_kib"], &["write,GPUD,4,2,1024"]),
        (
            "ior.txt",
            &["op", "clients", "threads", "io_kib", "flags"],
            &["write,2,4,2048,odirect", "read,2,4,2048,odirect"],
        ),
        (
            "elbencho.txt",
            &["op", "xfer", "gpus", "clients", "threads", "io_kib", "latency_us"],
            &["randread,GPUD,2,,8,512,750", "write,,,4,16,1024,"],
        ),
        (
            "summary.json",
            &["workload", "accelerator", "clients", "gpus_per_client", "au_pct", "seconds"],
            &["unet3d,a100,2,2,90,", "dlio-checkpoint-save,,2,2,,20"],
        ),
        (
            "fio.txt",
            &["op", "threads", "depth", "io_kib", "read_pct", "latency_us", "p99_us", "cpu_pct"],
            &["randread,2,16,4,75,142.5,400,80", "randwrite,2,16,4,75,60,,80"],
        ),
    ] {
        assert_eq!(rows(&text_of(name), columns), wanted, "{name}");
    }
}

#[test]
fn a_quoted_gdsio_result_takes_the_rest_from_its_command_and_a_wrapped_one_counts_once() {
    let text = "gdsio -f f -d 0 -w 8 -i 512K -x 2 -I 1\nThroughput: 2.0 GiB/sec, Avg_Latency: 1953.1 usecs\n\
        IoType: READ XferType: GPUD Threads: 4 DataSetSize: 1/1(KiB) IOSize: 1024(KiB)\n\
        Throughput: 4.0 GiB/sec, Avg_Latency: 976.5 usecs ops: 1 total_time 1.0 secs\n";
    assert_eq!(
        rows(text, &["op", "xfer", "threads", "io_kib", "gib_s"]),
        ["write,CPU_GPU,8,512,2", "read,GPUD,4,1024,4"]
    );
}

#[test]
fn fio_without_direct_is_not_taken_for_the_drives() {
    let buffered = text_of("fio.txt").replace("--direct=1", "");
    let output = Sandbox::new().write("input", buffered).run(&["import", "input"]);
    assert!(output.stdout.lines().count() == 1 && output.stderr.contains("page cache"));
}

#[test]
fn explain_reads_the_same_files() {
    let output = Sandbox::new().run(&["explain", "dgx-a100", "--measured", &file("nixlbench.txt"), "--json"]);
    assert!(output.status < 2 && output.stdout.contains("7.45"), "{}{}", output.stdout, output.stderr);
    assert_eq!(number(&import(&["p2p.txt"]).1, "results.5.latency_us"), 3.5);
}

fn fio_job(name: &str, group: u32, msec: u32) -> String {
    format!(
        "{name}: (groupid={group}, jobs=1): err= 0: pid=1\n  read: IOPS=1024, BW=1024MiB/s (1074MB/s)(9GiB/{msec}msec)\n"
    )
}

#[test]
fn each_job_of_a_pasted_job_file_has_its_own_options() {
    let jobs = fio_job("raw", 0, 9000) + &fio_job("cached", 1, 9000);
    assert_eq!(rows(&format!("[global]\ndirect=1\n[raw]\n[cached]\ndirect=0\n{jobs}"), &["note"]), ["raw"]);
}

#[test]
fn rates_that_do_not_add_up_are_left_out() {
    for (jobs, why) in [
        (fio_job("a", 0, 5000) + &fio_job("b", 0, 30_000), "different times"),
        (fio_job("a", 0, 9000) + &fio_job("All clients", 0, 9000), "several clients"),
    ] {
        let output = Sandbox::new().write("input", format!("direct=1\n{jobs}")).run(&["import", "input"]);
        assert!(output.stderr.contains(why) && !output.stdout.contains("fio,"), "{}", output.stderr);
    }
}

#[test]
fn gpus_without_peer_access_copy_through_the_host() {
    let refusals = "Device=0 CANNOT Access Peer Device=1\nDevice=1 CANNOT Access Peer Device=0\n";
    assert_eq!(rows(&format!("{refusals}{}", text_of("p2p.txt")), &["xfer"]), ["STAGED"; 6]);
}

#[test]
fn elbencho_may_name_its_path_first() {
    let path_first = text_of("elbencho.txt").replace(" /mnt/f", "").replace("elbencho ", "elbencho /mnt/f ");
    let columns = ["op", "xfer", "threads", "io_kib"];
    assert_eq!(rows(&path_first, &columns), rows(&text_of("elbencho.txt"), &columns));
}

#[test]
fn perftest_shows_a_gpu_in_several_ways() {
    for sign in ["Use ROCm memory : ON", "allocated 131072 bytes of GPU buffer at 0x1", "initializing CUDA"] {
        let found = rows(&format!("{sign}\n{}", text_of("perftest.txt")), &["xfer"]);
        assert_eq!(found, ["GPU_GPU", "HOST_HOST", "HOST_HOST"], "{sign}");
    }
}

#[test]
fn nixlbench_without_direct_is_not_taken_for_the_drives() {
    let with_direct = |direct| {
        format!("Storage enable direct (--storage_enable_direct=[0,1]) : {direct}\n{}", text_of("nixlbench.txt"))
    };
    assert_eq!(rows(&with_direct(1), &["op"]), ["write"]);
    let output = Sandbox::new().write("input", with_direct(0)).run(&["import", "input"]);
    assert!(!output.stdout.contains("nixlbench,") && output.stderr.contains("page cache"));
}

#[test]
fn nvbandwidth_shows_the_one_gpu_on_a_narrow_link() {
    let sandbox = Sandbox::new();
    sandbox.write("m.toml", "gpu.gpu = { count = 2, link = 'gen4 x16' }\nnvme.ssd = {}");
    let to_host = text_of("nvbandwidth.txt").split("\n\n").next().unwrap().to_owned();
    let to_gpu = to_host.replace("device_to_host", "host_to_device").replace("<-", "->");
    let output = sandbox.write("log", format!("{to_host}\n\n{to_gpu}")).run(&[
        "explain",
        "m.toml",
        "--measured",
        "log",
        "--json",
    ]);
    let found = &serde_json::from_str::<Value>(&output.stdout).unwrap()["diagnosis"];
    assert!(found["finding"] == "explained" && found["causes"][0]["set"].to_string().contains("gpu1.link"), "{found}");
}

#[test]
fn compare_holds_a_row_only_to_a_run_of_its_depth() {
    let sandbox = Sandbox::new();
    sandbox.write("s.toml", "paths = 'gds'\ntopology = { gpu.gpu = {}, nvme.ssd = {} }\njob.load = { op = 'write', size = '1 MiB', threads = 4 }");
    for (depth, is_alike) in [("depth=1", false), ("depth=2", true)] {
        sandbox.write("r.json", sandbox.stdout(&["run", "s.toml", "--set", depth, "--json"]));
        let output = sandbox.run(&["compare", "r.json", "--measured", &file("nixlbench.txt")]);
        assert_eq!(output.stdout.contains("7.45"), is_alike, "{}{}", output.stdout, output.stderr);
    }
}

#[test]
fn a_checkpoint_of_more_ranks_than_any_cluster_has_is_named_by_its_line() {
    let sandbox = Sandbox::new();
    let rows = "tool,op,workload,clients,gpus_per_client,dataset_gib,gib_s\n\
        mlperf-storage,write,dlio-checkpoint-save,999999,999999,100,5\n";
    sandbox.write("lab/points.csv", rows).write("lab/scenario.toml", super::CLUSTER);
    let output = sandbox.run(&["validate", "lab", "--blind", "--points", "lab/points.csv"]);
    assert!(output.stderr.contains("points.csv:2") && !output.stderr.contains("overflow"), "{}", output.stderr);
}
