//! The software stack of one machine, and the times when GDS does not help.

use super::*;
use crate::support::{Sandbox, assert_close, runs_of, shipped_runs};

#[test]
fn on_one_slow_drive_all_paths_tie() {
    let runs = shipped_runs("one-slow-drive", &[]);
    assert_eq!(runs.len(), 3);
    runs.iter().for_each(|run| assert_close(gib_s(run), gib_s(&runs[0]), 0.02));
}

#[test]
fn bounce_hits_an_iops_ceiling_that_gds_passes() {
    let at = |threads: u32| shipped_runs("small-reads", &[&format!("job.load.threads={threads}")]);
    let (half, full) = (at(64), at(128));
    assert!(gib_s(&full[1]) < gib_s(&half[1]) * 1.05);
    assert!(gib_s(&full[0]) > gib_s(&half[0]) * 1.7 && gib_s(&full[0]) > gib_s(&full[1]) * 2.0);
    assert_eq!(bottleneck(&full[1]), "gpu0 copy engine in");
}

#[test]
fn a_warm_page_cache_beats_gds_and_a_cold_one_does_not() {
    let runs = shipped_runs("warm-page-cache", &[]);
    let (warm, gds) = (pick(&runs, "warm", "page-cache"), gib_s(pick(&runs, "warm", "gds")));
    assert!(gib_s(warm) > 2.0 * gds && gib_s(pick(&runs, "cold", "page-cache")) < 1.02 * gds);
    assert_eq!(routes(warm), ["cache-hit"]);
    assert_close(number(warm, "cpu_copied_gib_s"), gib_s(warm), 0.001);
}

#[test]
fn each_obstacle_changes_the_route_and_the_result_says_so() {
    let runs = shipped_runs("detours", &[]);
    let intended = pick(&runs, "as-intended", "");
    assert_eq!((routes(intended), reasons(intended).as_str()), (vec!["direct"], "[]"));
    for (variant, taken, reason) in [
        ("unaligned", &["direct", "gpu-bounce"][..], "offset not 4 KiB aligned"),
        ("unregistered", &["gpu-bounce"], "not registered"),
        ("full-bar1", &["direct", "gpu-bounce"], "BAR1 is full"),
        ("no-nvidia-fs", &["host-bounce"], "nvidia-fs"),
        ("geforce", &["host-bounce"], "does not offer GPUDirect"),
    ] {
        let run = pick(&runs, variant, "");
        assert_eq!(routes(run), taken, "{variant}");
        assert!(reasons(run).contains(reason) && gib_s(run) < gib_s(intended), "{variant}");
    }
    // Every other multiple of 2 KiB is one of 4 KiB.
    assert_close(number(job(pick(&runs, "unaligned", "")), "detours.0.share"), 0.5, 0.06);
    // Two buffers of 100 MiB, and a bounce buffer of 1 MiB for each of four threads.
    assert_eq!(number(pick(&runs, "full-bar1", ""), "bar1.used_bytes"), f64::from(204 << 20));
}

#[test]
fn every_rule_of_eligibility_has_its_reason() {
    for (settings, route, reason) in [
        (&["storage.s.filesystem=zfs"][..], "host-bounce", "file system"),
        (&["topology.software.cuda=11.0"], "host-bounce", "CUDA version is too old"),
        (&["topology.software.cuda=13", "topology.gpu.gpu.part=v100"], "host-bounce", "GPU is too old"),
        (&["cufile.force_compat_mode=true"], "host-bounce", "forced"),
        (&["job.load.buffer=managed"], "gpu-bounce", "managed"),
        (&["job.load.buffer_offset=512B"], "gpu-bounce", "buffer not 4 KiB"),
        (&["job.load.op=write", "job.load.size=5000B"], "host-bounce", "aligned"),
        (&["topology.gpu.gpu.bar1=40MiB"], "host-bounce", "no room in BAR1"),
        (&["paths=p2pdma", "topology.software.nvidia_fs=false"], "direct", "[]"),
        (&["paths=p2pdma", "topology.nvme.ssd.count=2", "storage.s.layout=striped"], "host-bounce", "P2PDMA"),
    ] {
        let run = &runs_of(ONE_DRIVE, &[settings, &["duration=20ms"]].concat())[0];
        assert_eq!(routes(run), [route], "{settings:?}");
        assert!(reasons(run).contains(reason), "{settings:?}: {}", reasons(run));
    }
}

#[test]
fn acs_redirect_pulls_peer_traffic_through_the_uplink() {
    let runs = shipped_runs("acs-redirect", &[]);
    let (off, on) = (pick(&runs, "acs-off", ""), pick(&runs, "acs-on", ""));
    assert_eq!(traffic(off, |name| name.starts_with("sw")), 0.0);
    assert_close(traffic(on, |name| name == "sw link up"), gib_s(on), 0.01);
    assert!(gib_s(on) < 0.6 * gib_s(off) && number(on, "host_memory_gib_s") == 0.0);
}

#[test]
fn dynamic_routing_rescues_a_drive_on_the_far_socket() {
    let runs = shipped_runs("far-socket", &[]);
    let [near, far, routed] = ["near", "far", "far-routed"].map(|variant| pick(&runs, variant, ""));
    assert!(gib_s(far) < 0.7 * gib_s(near) && gib_s(routed) > 1.3 * gib_s(far));
    assert_eq!(routes(routed), ["gpu-staged"]);
    assert!(bottleneck(far).contains("cross-socket reads") && traffic(routed, |name| name.contains("nvlink")) > 0.0);
}

#[test]
fn one_batch_submitter_is_slower_than_many_threads() {
    let runs = shipped_runs("batch-vs-threads", &[]);
    assert!(gib_s(pick(&runs, "", "gds-batch")) < 0.6 * gib_s(pick(&runs, "", "gds")));
}

#[test]
fn a_sequential_batch_in_one_file_meets_on_one_drive_of_a_stripe() {
    let raid = ["paths=gds-batch", "topology.nvme.ssd.count=4", "storage.raid.layout=striped", "job.load.size=512KiB"];
    let rate = |op| {
        gib_s(&runs_of(ONE_DRIVE, &[&raid[..], &["job.load.threads=64", "job.load.one_file=true", op]].concat())[0])
    };
    assert_close(rate("job.load.op=read"), from_gb_s(6.0), 0.06);
    assert!(rate("job.load.op=randread") > from_gb_s(14.0));
}

#[test]
fn batches_on_two_gpus_give_the_same_as_one_job_or_as_two() {
    let raid =
        ["paths=gds-batch", "topology.nvme.ssd.count=4", "topology.gpu.gpu.count=2", "storage.raid.layout=striped"];
    let total = |more: &[&str]| {
        traffic(&runs_of(ONE_DRIVE, &[&raid, more].concat())[0], |name| name.starts_with("ssd") && !name.contains(' '))
    };
    assert_close(total(&["job.load.gpus=gpu0", "job.other={gpus='gpu1',threads=16}"]), total(&[]), 0.05);
}

#[test]
fn one_thread_gains_from_larger_requests_on_a_stripe() {
    let rates: Vec<_> = shipped_runs("stripe-one-thread", &[]).iter().map(gib_s).collect();
    assert!(rates.is_sorted() && rates[4] > from_gb_s(7.0), "{rates:?}");
    let one_drive = shipped_runs("stripe-one-thread", &["storage.raid.drives=ssd0", "job.load.size=16MiB"]);
    assert!(gib_s(&one_drive[0]) < from_gb_s(7.0));
}

#[test]
fn overlap_lifts_gpu_utilisation_until_storage_is_the_limit() {
    let busy = |prefetch: u32, compute: &str| {
        let runs = shipped_runs(
            "overlap",
            &[&format!("job.train.prefetch={prefetch}"), &format!("job.train.compute={compute}")],
        );
        number(job(&runs[0]), "gpu_utilisation")
    };
    assert!(busy(0, "2ms") < 0.65 && busy(4, "2ms") > 0.99);
    // The drive needs 8 MiB / 7 GB/s = 1.198 ms a block.
    assert_close(busy(4, "0.6ms"), 0.6 / 1.198, 0.02);
}

#[test]
fn a_drives_burst_ends_when_its_buffer_is_full() {
    let run = &shipped_runs("sustained-writes", &["topology.nvme.ssd.gc_stall=0"])[0];
    let rate = |step: usize| number(job(run), &format!("gib_s_over_time.{step}"));
    assert!(rate(10) > from_gb_s(6.0));
    assert_close(rate(90), from_gb_s(1.4), 0.02);
    let stalling = &shipped_runs("sustained-writes", &[])[0];
    assert!(number(job(stalling), "latency_us.p99") > number(job(run), "latency_us.p99") + 2000.0);
    assert!(shipped_runs("sustained-writes", &["duration=0.2s"])[0]["notes"].to_string().contains("burst rate"));
}

#[test]
fn fsync_adds_the_flush_and_makes_a_buffered_write_wait_for_the_drive() {
    let latency = |more: &[&str]| {
        let base = [
            "job.load.op=write",
            "job.load.threads=1",
            "job.load.total=8MiB",
            "topology.nvme.ssd.flush_latency=2ms",
            "topology.nvme.ssd.jitter=0",
        ];
        number(job(&runs_of(ONE_DRIVE, &[&base, more].concat())[0]), "latency_us.mean")
    };
    assert_close(latency(&["job.load.fsync=true"]) - latency(&[]), 2000.0, 0.001);
    assert!(latency(&["paths=page-cache", "job.load.fsync=true"]) > latency(&["paths=page-cache"]) + 2300.0);
}

#[test]
fn a_busy_host_shows_in_the_tail_of_bounce_and_not_of_gds() {
    let runs = shipped_runs("busy-host", &[]);
    let growth = |path| {
        number(job(pick(&runs, "busy", path)), "latency_us.p99")
            / number(job(pick(&runs, "idle", path)), "latency_us.p99")
    };
    assert!(growth("bounce") > 2.0 && growth("gds") < 1.2);
    assert!(number(pick(&runs, "busy", "gds"), "cpu_cores") < 1.0, "the background's own cores are not the I/O's");
}

#[test]
fn polling_trades_a_whole_core_for_the_interrupt() {
    let small = ["job.load.size=4KiB", "job.load.threads=1"];
    let (sleeping, polling) =
        (&runs_of(ONE_DRIVE, &small)[0], &runs_of(ONE_DRIVE, &[small[0], small[1], "cufile.use_poll_mode=true"])[0]);
    assert_close(number(polling, "cpu_cores"), 1.0, 0.001);
    assert!(number(sleeping, "cpu_cores") < 0.3 && gib_s(polling) > gib_s(sleeping));
}

#[test]
fn gpu_copies_take_nvlink_pcie_or_the_host() {
    let scenario = "topology = 'dgx-a100'\npaths = 'gds'\n[job.copy]\ngpus = 'gpu0'\npeer = 'gpu1'\nop = 'write'\nsize = '64 MiB'\nthreads = 2";
    let nvlink = &runs_of(scenario, &["topology.gpu.gpu.nvlink_rate=20GB/s"])[0];
    let pcie = &runs_of(scenario, &["topology.nvlink.nvswitch.links=0"])[0];
    let staged = &runs_of(scenario, &["job.copy.peer_access=false"])[0];
    assert_eq!([routes(nvlink), routes(pcie), routes(staged)], [["nvlink"], ["direct"], ["host-bounce"]]);
    assert_close(gib_s(nvlink), from_gb_s(12.0 * 20.0), 0.01);
    assert_close(gib_s(pcie), from_gb_s(28.23), 0.01);
    assert_close(number(staged, "host_memory_gib_s"), 2.0 * gib_s(staged), 0.02);
}

#[test]
fn a_coherent_link_has_no_bar1_limit_and_outruns_pcie() {
    let scenario = "duration = '0.1 s'\ntopology = { base = 'gh200', gpu.gpu.bar1 = '1 MiB' }\n[job.load]\nsize = '16 MiB'\nthreads = 32\ncache_hit = 1";
    let runs = runs_of(scenario, &["paths=['gds','page-cache']"]);
    assert_eq!(routes(&runs[0]), ["direct"]);
    assert!(gib_s(&runs[1]) > from_gb_s(63.0));
}

#[test]
fn a_cufile_json_is_obeyed_and_its_unmodelled_keys_are_listed_once() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "in/cufile.json",
        "{\n// a comment\n\"logging\": {\"level\": \"TRACE\"},\n\"properties\": {\"force_compat_mode\": true}\n}",
    );
    sandbox.write("in/s.toml", format!("cufile = 'cufile.json'\n{ONE_DRIVE}"));
    let text = sandbox.stdout(&["run", "in/s.toml", "--set", "paths=['gds','bounce']"]);
    assert_eq!(text.matches("logging.level").count(), 1);
    assert!(text.contains("compatibility mode is forced"));
    assert!(!sandbox.stdout(&["run", "in/s.toml", "--set", "cufile.force_compat_mode=false"]).contains("forced"));
}

#[test]
fn a_large_direct_call_is_mapped_while_it_moves() {
    let settings =
        ["paths=host", "job.load.threads=1", "job.load.size=256MiB", "duration=2s", "topology.software.jitter=0"];
    let rate = |map_rate| gib_s(&runs_of(ONE_DRIVE, &[&settings[..], &[map_rate]].concat())[0]);
    assert_close(rate("topology.software.map_rate=12GB/s"), from_gb_s(6.0), 0.02);
    assert_close(rate("topology.software.map_rate=3GB/s"), from_gb_s(3.0), 0.02);
}

#[test]
fn a_run_without_a_duration_gives_the_sustained_write_rate() {
    let endless = ONE_DRIVE.replace("duration = \"0.2 s\"", "");
    let run = &runs_of(&endless, &["job.load.op=write", "topology.nvme.ssd.sustained_write=1GB/s"])[0];
    assert_close(gib_s(run), from_gb_s(1.0), 0.02);
}

#[test]
fn a_deep_queue_does_not_hide_garbage_collection() {
    let settings = ["job.load.op=write", "job.load.threads=256", "topology.nvme.ssd.gc_every=15MB", "duration=3s"];
    // Writing 15 MB takes 5 ms, and so does the stall.
    assert_close(gib_s(&runs_of(ONE_DRIVE, &settings)[0]), from_gb_s(1.5), 0.05);
}

#[test]
fn an_unaligned_write_reads_its_ends_on_every_direct_path() {
    let settings = ["job.load={op='write',size='1001 B',threads=1}", "paths=['gds','bounce']"];
    let runs = runs_of(ONE_DRIVE, &settings);
    assert_close(gib_s(&runs[1]), gib_s(&runs[0]), 0.1);
}

#[test]
fn buffered_writes_settle_at_the_drives_rate_or_say_that_they_have_not() {
    let settings = ["job.load.op=write", "paths=page-cache", "topology.software.dirty_limit=16GiB"];
    assert_eq!(job(&runs_of(ONE_DRIVE, &settings)[0])["unsteady"], true);
    let endless = ONE_DRIVE.replace("duration = \"0.2 s\"", "");
    assert_close(gib_s(&runs_of(&endless, &settings)[0]), from_gb_s(3.0), 0.02);
}

#[test]
fn the_time_before_any_job_starts_is_not_measured() {
    for more in ["job.load.op=read", "job.load.total=8MiB"] {
        let run = &runs_of(ONE_DRIVE, &["job.load.start=0.1s", more])[0];
        assert!(number(run, "bottleneck.utilisation") > 0.9, "{more}");
    }
}
