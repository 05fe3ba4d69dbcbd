//! fio's reports: which figures belong together, and which options change them.

use serde_json::json;

use super::{rows, warnings};

const COLUMNS: [&str; 5] = ["op", "threads", "io_kib", "read_pct", "gib_s"];
const READS: &str = "  read: IOPS=16.4k, BW=1024MiB/s (1074MB/s)(10.0GiB/10001msec)\n";
const WRITES: &str = "  write: IOPS=2048, BW=512MiB/s (537MB/s)(5120MiB/10001msec); 0 zone resets\n";

fn announced(name: &str, pattern: &str, reads: &str, writes: &str) -> String {
    format!("{name}: (g=0): rw={pattern}, bs=(R) {reads}-{reads}, (W) {writes}-{writes}, ioengine=psync, iodepth=1\n")
}

fn heading(jobs: u32, clock: &str) -> String {
    format!("a: (groupid=0, jobs={jobs}): err= 0: pid=7: Sun Mar  1 {clock} 2026\n")
}

fn total(direction: &str, mib_s: u32) -> String {
    format!("  {direction}: bw={mib_s}MiB/s (1MB/s), 1MiB/s-1MiB/s (1MB/s-1MB/s), io=9GiB (9GB), run=10001-10001msec\n")
}

fn report(options: serde_json::Value, figures: serde_json::Value) -> String {
    let mut job = json!({"jobname": "a", "groupid": 0, "job options": options});
    job.as_object_mut().unwrap().extend(figures.as_object().unwrap().clone());
    json!({"fio version": "fio-3.36", "global options": {"direct": "1"}, "jobs": [job]}).to_string()
}

#[test]
fn each_direction_has_its_own_size() {
    let wanted = ["randread,1,64,89,1", "randwrite,1,256,89,0.5"];
    let text = announced("a", "randrw", "64.0KiB", "256KiB") + &heading(1, "09:00:00") + READS + WRITES;
    assert_eq!(rows(&text, &COLUMNS), wanted);
    let figures = json!({"read": {"bw": 1 << 20, "iops": 16384}, "write": {"bw": 1 << 19, "iops": 2048}});
    assert_eq!(rows(&report(json!({"readwrite": "randrw", "bs": "64k,256k"}), figures), &COLUMNS), wanted);
}

#[test]
fn runs_in_a_row_stay_apart() {
    let later = WRITES.replace("10001", "10002");
    let (reads, writes) = ("read,1,64,,1", "write,1,256,,0.5");
    for (text, wanted) in [
        (format!("{READS}{}{WRITES}{}", total("READ", 1024), total("WRITE", 512)), [reads, writes]),
        (format!("{READS}{later}"), [reads, writes]),
        (
            format!("fio --direct=1 --name=a --rw=read --name=b --stonewall --rw=write\n{READS}{WRITES}"),
            [reads, writes],
        ),
        (format!("{WRITES}{READS}"), [writes, reads]),
        (heading(1, "09:00:00") + READS + &heading(1, "09:00:11") + READS, [reads; 2]),
        ((heading(4, "09:00:00") + READS).repeat(2), ["read,4,64,,1"; 2]),
    ] {
        assert_eq!(rows(&text, &COLUMNS), wanted, "{text}");
    }
}

#[test]
fn a_trimmed_report_gives_what_the_whole_would() {
    let command = "fio --name=a --direct=1 --rw=randread --bs=64k --numjobs=2\n";
    let (clone, total) = (heading(1, "09:00:00") + READS, total("READ", 2048));
    let grouped =
        command.replace('\n', " --group_reporting\n") + &READS.replace("16.4k", "32.8k").replace("1024", "2048");
    for text in [
        format!("{command}{clone}{clone}{total}"),
        format!("{command}{clone}...\n{total}"),
        format!("{command}{READS}{READS}"),
        format!("{command}Run status group 0 (all jobs):\n{total}"),
        grouped,
        command.replace("=a", "=$name") + &announced("a", "randread", "64.0KiB", "64.0KiB") + &clone + &clone,
        command.replace("--name=a ", "").replace("--numjobs=2", "--name=a --name=b")
            + &announced("b", "randread", "64.0KiB", "64.0KiB")
            + &clone
            + &clone.replace("a: ", "b: "),
    ] {
        assert_eq!(
            (rows(&text, &COLUMNS), warnings(&text)),
            (vec!["randread,2,64,,2".to_owned()], "[]".to_owned()),
            "{text}"
        );
    }
    assert_eq!(rows(&format!("{READS}{READS}{total}"), &COLUMNS), ["read,2,64,,2"]);
    assert!(warnings(&format!("{command}{clone}")).contains("only some of its group's jobs"));
}

#[test]
fn rates_in_bits_and_unified_rates_are_read() {
    let bits = READS.replace("1024MiB/s (1074MB/s)", "8192Mibit/s (8590Mbit/s)");
    let unified = announced("a", "read", "64.0KiB", "64.0KiB") + &READS.replace("read", "mixed");
    let json = report(json!({"rw": "read", "bs": "64k"}), json!({"mixed": {"bw": 1 << 20, "iops": 16384}}));
    for text in [bits, unified, json, format!("{READS}  mixed: IOPS=0, BW=0 (0)(0B/10001msec)\n")] {
        assert_eq!(rows(&text, &COLUMNS), ["read,1,64,,1"], "{text}");
    }
}

#[test]
fn a_run_that_is_printed_as_json_and_as_text_counts_once() {
    let json = report(json!({"rw": "read"}), json!({"read": {"bw": 1 << 20, "iops": 16384}}));
    let text = heading(1, "09:00:00") + READS + &total("READ", 1024);
    assert_eq!(rows(&format!("{json}\n{text}"), &COLUMNS), ["read,1,64,,1"]);
    assert_eq!(rows(&format!("{json}\n{}", text.replace("1024", "512")), &["gib_s"]), ["1", "0.5"]);
}

#[test]
fn a_group_of_several_sections_has_all_their_threads() {
    let figures = json!({"job_runtime": 60_000, "read": {"bw": 1 << 20, "iops": 16384, "runtime": 10_000}});
    assert_eq!(rows(&report(json!({"rw": "read", "numjobs": "3"}), figures), &COLUMNS), ["read,6,64,,1"]);
}

#[test]
fn figures_of_unlike_things_are_left_out() {
    let (small, large) = (announced("a", "read", "64.0KiB", "64.0KiB"), announced("b", "read", "1024KiB", "1024KiB"));
    let both = json!({"read": {"bw": 1 << 20, "iops": 16384}, "write": {"bw": 1 << 20, "iops": 16384}});
    for (text, why) in [
        (format!("{small}{large}{}{READS}", heading(2, "09:00:00")), "unlike jobs"),
        (report(json!({"rw": "read", "bs": "4k"}), json!({"read": {"bw": 1 << 20, "iops": 16384}})), "unlike jobs"),
        (report(json!({"rw": "read", "bs": "64k"}), both), "unlike jobs"),
        (small.replace("=read", "=randrw") + &READS.replace("read", "mixed"), "unified_rw_reporting"),
        (small.replace("=read", "=randrw") + READS, "only one of them is shown"),
    ] {
        assert!(rows(&text, &[]).is_empty() && warnings(&text).contains(why), "{text}: {}", warnings(&text));
    }
}

#[test]
fn options_reach_the_row_or_a_warning() {
    let run = |options| format!("fio --name=a {options}\n{}{READS}", heading(1, "09:00:00"));
    let polled = run("--direct=1 --ioengine=io_uring --iodepth=8 --hipri");
    assert_eq!(rows(&polled, &["depth", "flags"]), ["8,ioengine=io_uring hipri"]);
    assert_eq!(rows(&run("--ioengine=libcufile --cuda_io=posix"), &["xfer"]), ["CPU_CACHED_GPU"]);
    let others = run("--direct=1 --runtime=9 --fsync=0 --bssplit=4k/50:124k/50 --random_distribution=zipf:1.2");
    assert!(warnings(&others).contains("not modelled: bssplit, random_distribution"), "{}", warnings(&others));
    // The reads that verify are no part of a mix.
    let verified = run("--direct=1 --rw=write --verify=md5") + WRITES;
    assert_eq!(rows(&verified, &COLUMNS), ["write,1,256,,0.5"]);
}

#[test]
fn only_the_last_of_a_runs_interim_reports_is_read() {
    let printed = |clock, mib_s: u32| {
        let rates = format!("  read: IOPS={mib_s}, BW={mib_s}MiB/s\nRun status group 0 (all jobs):\n");
        heading(1, clock) + &rates + &total("READ", mib_s)
    };
    let (start, early, late) =
        (announced("a", "randread", "1MiB", "1MiB"), printed("09:00:05", 512), printed("09:00:10", 1024));
    assert_eq!(rows(&format!("{start}{early}{late}"), &["op", "gib_s"]), ["randread,1"]);
    assert_eq!(rows(&format!("{start}{early}{start}{late}"), &["gib_s"]), ["0.5", "1"]);

    let at = |(second, elapsed, eta, gib_s): (u32, u32, u32, u32)| {
        let text = report(json!({}), json!({"elapsed": elapsed, "eta": eta, "read": {"bw": gib_s << 20}}));
        text.replacen('{', &format!("{{\"timestamp_ms\": {second}000, "), 1)
    };
    for (reports, wanted) in [
        ([(105, 5, 5, 1), (110, 10, 0, 2), (111, 10, 0, 3)], &["3"][..]),
        ([(105, 5, 5, 1), (110, 10, 0, 2), (121, 10, 0, 3)], &["2", "3"]),
        // Those of three hosts that began together.
        ([(110, 10, 0, 1), (111, 11, 0, 2), (112, 12, 0, 3)], &["1", "2", "3"]),
    ] {
        let text = reports.map(at).concat();
        assert_eq!(rows(&text, &["gib_s"]), wanted);
        assert_eq!(warnings(&text).contains("interim"), wanted.len() < 3);
    }
}

#[test]
fn a_mapped_file_is_in_the_page_cache_whatever_direct_says() {
    let text = report(json!({"ioengine": "mmap"}), json!({"read": {"bw": 1 << 20}}));
    assert!(rows(&text, &[]).is_empty() && warnings(&text).contains("mmap it measures the page cache"));
    let job = |options| super::machine(&[&format!("fio --name=a --ioengine={options}")]);
    assert_eq!(job("mmap --direct=1"), job("psync --direct=0"));
    assert!(warnings("fio --name=a --ioengine=mmap").contains("through the page cache"));
}

#[test]
fn an_option_that_zero_does_not_switch_off_is_named() {
    let text = report(json!({"percentage_random": "0", "cpus_allowed": "0", "fsync": "0"}), json!({"read": {"bw": 9}}));
    assert!(warnings(&text).ends_with("not modelled: percentage_random, cpus_allowed\"]"), "{}", warnings(&text));
}
