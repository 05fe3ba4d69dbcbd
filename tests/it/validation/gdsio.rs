use super::{MACHINE, field, words};
use crate::support::{Sandbox, assert_close, number};

const TWO_DRIVES: &str = "[gpu.gpu]\ncount = 2\n[nvme.ssd]\ncount = 2\nread = \"3 GB/s\"\n";

fn gdsio(sandbox: &Sandbox, flags: &str) -> String {
    sandbox.stdout(&words(&format!("gdsio --topology m.toml {flags}")))
}

fn on(machine: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("m.toml", machine);
    sandbox
}

#[test]
fn the_result_line_is_consistent_and_a_parser_of_real_logs_reads_it() {
    let sandbox = on(TWO_DRIVES);
    let line = gdsio(&sandbox, "-D /mnt/raid -d 0 -w 16 -s 500M -i 1M -x 0 -I 0 -T 120");
    assert!(
        line.starts_with("IoType: READ XferType: GPUD Threads: 16 DataSetSize: ")
            && line.contains("/8192000(KiB) IOSize: 1024(KiB) ")
    );
    let gib_s = field(&line, "Throughput:");
    // An unnamed directory is both drives in RAID 0.
    assert_close(gib_s, 6e9 / 2_f64.powi(30), 0.03);
    assert_close(field(&line, "Avg_Latency:"), 16.0 / 1024.0 / gib_s * 1e6, 0.02);
    assert_close(field(&line, "ops:"), gib_s * 1024.0 * 120.0, 0.001);
    assert_close(field(&line, "total_time"), 120.0, 0.001);
    let imported = sandbox.write("gdsio.log", &line).json(&["import", "gdsio.log"]);
    assert_close(number(&imported, "results.0.gib_s"), gib_s, 1e-9);
}

#[test]
fn without_a_time_limit_the_data_set_is_moved_once() {
    let sandbox = on(MACHINE);
    assert_eq!(field(&gdsio(&sandbox, "-D d -w 4 -s 64M -i 1M"), "ops:"), 256.0);
    assert_eq!(field(&gdsio(&sandbox, "-f f -w 4 -s 64M -i 1M"), "ops:"), 64.0);
}

#[test]
fn a_job_file_gives_what_its_flags_give() {
    let sandbox = on(TWO_DRIVES);
    let job = |gpu| format!("[job{gpu}]\ngpu_dev_id={gpu}\nnum_threads=4\ndirectory=/raid\n");
    sandbox.write(
        "two.gdsio",
        format!("[global]\nxfer_type=6\nrw=randwrite\nbs=64K\nsize=1G\nruntime=5\n{}{}", job(0), job(1)),
    );
    let line = gdsio(&sandbox, "two.gdsio");
    assert!(line.starts_with("IoType: RANDWRITE XferType: GPU_BATCH Threads: 2 IoDepth: 8 "), "{line}");
    assert_eq!(line, gdsio(&sandbox, "-x 6 -I 3 -i 64K -s 1G -T 5 -D /raid -d 0 -w 4 -D /raid -d 1 -w 4"));
}

#[test]
fn a_path_that_names_a_storage_uses_it() {
    let sandbox = on(&format!("{}[storage.one]\ndrives = \"ssd0\"\n", TWO_DRIVES.replace('[', "[topology.")));
    let rate = |target| field(&gdsio(&sandbox, &format!("-D {target} -w 16")), "Throughput:");
    assert_close(rate("/mnt/one/files") * 2.0, rate("/mnt/other"), 0.05);
}

#[test]
fn every_transfer_type_and_flag_runs() {
    let sandbox = on(MACHINE);
    let types = (0..8).map(|xfer| format!("-x {xfer} -I {}", xfer % 4));
    for flags in types.chain(
        ["-b", "-p", "-U -I 2", "-i 32K:1M:4K", "-x 6 -M 70", "-m 2", "-n 0 -o 1M -I 2 -k 7 -R"].map(str::to_owned),
    ) {
        assert!(field(&gdsio(&sandbox, &format!("-D d -w 2 -s 32M {flags}")), "Throughput:") > 0.1, "{flags}");
    }
    let verified = gdsio(&sandbox, "-D d -s 32M -I 1 -V");
    assert!(verified.starts_with("IoType: WRITE") && verified.contains("\nIoType: READ"));
}

#[test]
fn a_fall_back_is_told_beside_the_line() {
    let output = on(MACHINE).run(&words("gdsio -D d -s 8M --topology m.toml --set topology.software.nvidia_fs=false"));
    assert!(output.stdout.contains("XferType: GPUD") && output.stderr.contains("nvidia-fs"), "{}", output.stderr);
}

#[test]
fn impossible_runs_are_refused() {
    let sandbox = on(MACHINE);
    for (flags, cause) in [
        ("-d 3", "no GPU 3"),
        ("-n 2", "socket"),
        ("-x 6 -w 500", "batch"),
        ("-i 8G -s 16G", "limit"),
        ("-M 70", "-x 6"),
        ("-k 7", "random"),
        ("-x 1 -U", "unaligned"),
        ("-f f -w 32 -s 16M", "does not fit"),
        ("-o 1G", "beyond"),
        ("-q", "-q"),
        ("-s 1M -i 4M", "raise -s"),
    ] {
        let message = sandbox.refusal(&words(&format!("gdsio --topology m.toml -D d {flags}")));
        assert!(message.contains(cause), "{flags}: {message}");
    }
    let message = on("gpu.gpu = {}").refusal(&words("gdsio --topology m.toml -D d"));
    assert!(message.contains("network mount"), "{message}");
}
