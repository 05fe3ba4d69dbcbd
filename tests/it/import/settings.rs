//! A setting that changes what a benchmark measured is in its row, or in a warning.

use super::{predicted, rows, text_of, warnings};
use crate::support::{Sandbox, assert_close};

fn elbencho(options: &str, figures: &str) -> String {
    format!("$ elbencho {options} /mnt/f\nREAD Elapsed time : 1s 1s\n{figures}\n")
}

fn ior(options: &str, printed: &str) -> String {
    format!(
        "Command line : ior {options}\ntasks : 8\nclients per node : 4\n{printed}\naccess bw(MiB/s) xfer(KiB)\nread 1024 512\n"
    )
}

fn nixlbench(settings: &[&str], columns: &str, figures: &str) -> String {
    let usual = ["op_type=READ", "num_threads=2", "storage_enable_direct=1", "initiator_seg_type=VRAM"];
    let line = |(name, value)| format!("A setting (--{name}=X) : {value}\n");
    let settings = String::from_iter(usual.iter().chain(settings).map(|it| line(it.split_once('=').unwrap())));
    format!("{settings}Block Size (B)  Batch Size  B/W (GB/Sec)  {columns}\n1048576 4 {figures}\n")
}

fn csv(text: &str) -> String {
    Sandbox::new().write("input", text).stdout(&["import", "input"])
}

#[test]
fn elbenchos_options_reach_its_row() {
    let columns = ["workload", "xfer", "clients", "gpus_per_client", "io_kib", "flags"];
    for (options, wanted) in [
        ("-r --direct -b 8m -s 64k", ",CPUONLY,,,64,"),
        ("-r --cufile --gpuids 0", ",GPUD,,,1024,-b"),
        ("-r --gds --gpuids 0,1 --hosts a,b,c", "seq,GPUD,3,2,1024,odirect"),
        ("-r --direct --gpuids 0 --hosts a,b", "seq,CPU_GPU,2,1,1024,odirect"),
        ("-r --s3endpoints store", "seq,,1,,1024,s3"),
    ] {
        assert_eq!(rows(&elbencho(options, "Throughput MiB/s : 1 1024"), &columns), [wanted], "{options}");
    }
}

#[test]
fn elbenchos_decimal_slow_and_mixed_phases_are_read() {
    let decimal = rows(&elbencho("-r --base10", "Throughput MB/s : 1 2000"), &["gib_s"]);
    assert_close(decimal[0].parse().unwrap(), 2e9 / f64::from(1 << 30), 1e-9);
    // 448 requests of 4 KiB are 1.75 MiB, which elbencho cuts to 1.
    let slow = elbencho("-r --direct -b 4k", "IOPS : 1 448\nThroughput MiB/s : 1 1");
    assert_eq!(rows(&slow, &["io_kib", "gib_s"]), [format!("4,{}", 1.75 / 1024.0)]);
    let figures = "IOPS write : 1 1024\nIOPS read : 1 3072\nIOPS total : 1 4096\n\
        MiB/s write : 1 1024\nMiB/s read : 1 3072\nMiB/s total : 1 4096\nIO rd latency : [ min=1us avg=2ms max=3ms ]";
    let mixed = elbencho("-w --direct --rwmixpct 75", figures).replace("READ", "RWMIX75");
    assert_eq!(rows(&mixed, &["op", "gib_s", "read_pct", "latency_us"]), ["read,3,75,2000", "write,1,75,"]);
}

#[test]
fn iors_gpus_and_shared_file_reach_its_row() {
    for (options, printed, wanted) in [
        ("-F", "GPUDirect : 1", "GPUD,"),
        ("-F -O GPUDirect=1,useO_DIRECT=1", "", "GPUD,odirect"),
        ("-F --posix.odirect", "GPUDirect : 0", ",odirect"),
        ("-B", "", ",odirect shared-file"),
        ("-f script", "access : file-per-process", ","),
    ] {
        assert_eq!(rows(&ior(options, printed), &["xfer", "flags"]), [wanted], "{options}");
    }
}

#[test]
fn a_clusters_row_is_predicted_on_its_own_path_and_with_its_mix() {
    let rate = |options| predicted(&csv(&elbencho(options, "Throughput MiB/s : 1 1024")))[0];
    // A lone thread waits for its copy to the GPU as well, on one node or on each of two.
    let (alone, host) = (rate("-r -b 64k --direct --gpuids 0"), rate("-r -b 64k --direct --hosts a,b"));
    let spread = rate("-r -b 64k --direct --gpuids 0 --hosts a,b");
    assert_close(spread, 2.0 * alone, 0.03);
    assert!(spread < 0.97 * host, "{spread} against {host}");
    let mixed = elbencho("-w --direct --hosts a,b", "MiB/s write : 1 1024\nMiB/s read : 1 3072");
    let both = predicted(&csv(&mixed));
    assert_close(both[0] / both[1], 3.0, 0.15);
}

#[test]
fn nixlbenchs_settings_reach_its_row() {
    for (settings, wanted) in [
        (&["backend=GDS", "pipeline_depth=8", "randomize_location_mode=blockaligned"][..], "randread,GPUD,1,2,32"),
        (&["backend=GDS", "mode=MG", "num_initiator_dev=4"], "read,GPUD,4,8,4"),
        (&["backend=GDS", "mode=SG", "num_initiator_dev=4"], "read,GPUD,1,2,4"),
        (&["backend=OBJ"], "read,GPUD,1,2,4"),
        (&["backend=AZURE_BLOB", "initiator_seg_type=DRAM"], "read,CPUONLY,1,2,4"),
        (&["backend=NEWER", "num_files=1"], "read,GPUD,1,2,4"),
    ] {
        assert_eq!(rows(&nixlbench(settings, "", "2.0"), &["op", "xfer", "gpus", "threads", "depth"]), [wanted]);
    }
}

#[test]
fn nixlbenchs_pairs_have_their_aggregate_rate_and_are_predicted_together() {
    let settings = ["backend=UCX", "target_seg_type=VRAM", "num_initiator_dev=4"];
    let text = nixlbench(&settings, "Aggregate B/W (GB/Sec)", "10.0 40.0");
    assert_eq!(rows(&text, &["gpus", "flags"]), ["4,backend=UCX tx_depth=4 pairs=4"]);
    assert_close(rows(&text, &["gib_s"])[0].parse().unwrap(), 40e9 / f64::from(1 << 30), 1e-9);
    // Together they fill the four NICs of 100 Gb/s.
    assert_close(predicted(&csv(&text))[0], 50e9 / f64::from(1 << 30), 0.02);
}

#[test]
fn a_summary_of_a_b200_is_known_by_its_pace() {
    // Four accelerators that are 90% busy, each with 7 samples in 162 ms.
    let text = text_of("summary.json").replace("39.62", "155.56").replace("5539.2", "21748.7");
    assert_eq!(rows(&text, &["workload", "accelerator"])[0], "unet3d,b200");
}

#[test]
fn what_a_row_cannot_hold_is_named_and_what_is_not_measured_is_left_out() {
    let table = "#bytes #iterations BW peak[MiB/sec] BW average[MiB/sec]\n8 10 0.00 1024.00\n";
    let rate = "Throughput MiB/s : 1 1024";
    for (text, named, count) in [
        (elbencho("-r --direct --verify 1 --backward", rate), "not modelled: --verify, --backward", 1),
        (elbencho("-r --s3endpoints store", rate), "object storage", 1),
        (elbencho("-r --limitread 1g", rate), "held to a rate", 0),
        (elbencho("-r -b 1m", &format!("IOPS : 1 4096\n{rate}")), "follows from the rates", 1),
        (
            ior("-B -Y", "api : MPIIO\ntype : collective"),
            "the API MPIIO, one file for all the tasks, collective I/O, -Y",
            1,
        ),
        (ior("-F", "memoryBuffer : Managed"), "managed memory", 1),
        (ior("-F", "").replace("read ", "write 9 512\nread "), "page cache", 2),
        (ior("-F", "dryRun : 1"), "dry run", 0),
        (ior("-F -n", ""), "not modelled: -n", 1),
        (ior("-F", "memoryBuffer : GPU"), "without GPUDirect", 1),
        (ior("-F", "").replace("read ", "write "), "without -e", 1),
        (
            nixlbench(&["backend=GDS", "gds_batch_limit=8", "gds_batch_pool_size=32", "enable_pt=1"], "", "2.0"),
            "not modelled: --gds_batch_limit 8, --enable_pt",
            1,
        ),
        (
            format!("nixlbench --num-iter 9 --newer=1\n{}", nixlbench(&["backend=UCX"], "", "2.0")),
            "not modelled: --newer",
            1,
        ),
        (
            nixlbench(&["backend=UCX", "scheme=manytoone", "reregister_mem=1"], "", "2.0"),
            "manytoone, --reregister_mem",
            1,
        ),
        (nixlbench(&["backend=OBJ", "op_type=QUERY"], "", "2.0"), "a query", 0),
        (format!("Atomic CMP_AND_SWAP BW Test\n{table}"), "atomic", 0),
        (format!("ib_atomic_bw far\n{table}"), "atomic", 0),
        ("ib_send_lat -C far\n#bytes #iterations t_avg[usec]\n2 10 3000\n".to_owned(), "in cycles", 0),
        (
            format!("Send Bidirectional BW Test\n{table} Local results:\n{table} Remote results:\n{table}"),
            "one direction",
            1,
        ),
        (format!("Send BW Test\nUsing SRQ : ON\nPCIe relax order: OFF\n{table}"), "queue, PCIe without relaxed", 1),
        (format!("ib_write_bw --rate_limit=5 far\n{table}"), "held to a rate", 0),
        (format!("Send BW Test\nDual-port : ON\nConnection type : UD\n{table}"), "two ports, connection type UD", 1),
        (format!("nvbandwidth -d\n{}", text_of("nvbandwidth.txt")), "not modelled: -d", 4),
        (format!("./p2pBandwidthLatencyTest --sm_copy\n{}", text_of("p2p.txt")), "--sm_copy", 6),
        (text_of("summary.json").replace("\"metric\"", "\"potential_caching\": [0, 1], \"metric\""), "page cache", 2),
    ] {
        assert!(warnings(&text).contains(named), "{text}: {}", warnings(&text));
        assert_eq!(rows(&text, &[]).len(), count, "{text}");
    }
    assert_eq!(warnings(&elbencho("-r -t 4 --direct --lat --timelimit 9", rate)), "[]");
    assert_eq!(warnings(&ior("-F -C -e -k --posix.odirect -o /mnt/f", "api : POSIX")), "[]");
    assert_eq!(warnings(&ior("-F -e", "").replace("read ", "write ")), "[]");
}

#[test]
fn perftests_list_of_latencies_does_not_end_its_run() {
    let header = "#bytes #iterations t_avg[usec]\n";
    let text = format!("Send Latency Test\nMtu : 2048[B]\n{header}#, usec\n1, 1.4\n2, 1.6\n-------\n{header}2 3 1.5\n");
    assert_eq!(rows(&text, &["tool", "flags", "latency_us"]), ["ib_send_lat,mtu=2048,1.5"]);
}
