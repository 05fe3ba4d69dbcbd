//! Bad input is refused with its line and a fix, and nothing hangs or is lost.

use super::{ONE_DRIVE, REMOTE};
use crate::support::Sandbox;

#[track_caller]
fn assert_refused(scenario: &str, settings: &[&str], words: &[&str]) {
    let args: Vec<&str> = ["run", "s.toml"].into_iter().chain(settings.iter().flat_map(|set| ["--set", set])).collect();
    let message = Sandbox::new().write("s.toml", scenario).refusal(&args);
    words.iter().for_each(|word| assert!(message.contains(word), "no `{word}` in:\n{message}"));
}

#[test]
fn a_mistake_is_shown_in_its_line_with_a_suggestion() {
    assert_refused(
        &ONE_DRIVE.replace("threads", "treads"),
        &[],
        &["s.toml:10", "treads = 16", "^^^^^^", "did you mean `threads`"],
    );
    assert_refused(&ONE_DRIVE.replace("\"1 MiB\"", "1024"), &[], &["s.toml:9", "has no unit", "KiB"]);
    assert_refused(&ONE_DRIVE.replace("6 GB/s", "6 gb/s"), &[], &["s.toml:7", "bytes or bits"]);
    assert_refused(&ONE_DRIVE.replacen("on = \"sw\"", "on = \"sww\"", 1), &[], &["s.toml:6", "did you mean `sw`"]);
    assert_refused(&ONE_DRIVE.replace("\"1 MiB\"", "1 MiB"), &[], &["s.toml:9", "in quotes"]);
    assert_refused(ONE_DRIVE, &["topology.gpu.gpu.part=h10"], &["--set", "did you mean `h100`"]);
    assert_refused("topology = 'dgx-a10'", &[], &["did you mean `dgx-a100`"]);
    assert_refused("format = 2\nshiny = true", &[], &["only format 1"]);
}

#[test]
fn settings_that_make_no_sense_are_refused() {
    assert_refused(REMOTE, &["topology.nodes.server1.machine.nvme.ssd.read=1GB/s"], &["one of the group `server`"]);
    let default_size = ONE_DRIVE.replace("size = \"1 MiB\"", "");
    assert_refused(&default_size, &["paths=gds-batch", "job.load.threads=129"], &["limit of 128"]);
    for (settings, word) in [
        (&["paths=gds-batch", "job.load.threads=129"][..], "larger than cuFile's limit of 128"),
        (&["storage.s.stripe=0"], "stripe"),
        (&["storage.s.server_cache_hit=0.5"], "an appliance has a `cache` size"),
        (&["cufile.max_direct_io_size_kb=100"], "multiple of 64"),
        (&["cufile.allow_compat_mode=false", "topology.software.nvidia_fs=false"], "cuFile refuses"),
        (&["topology.nvme.ssd.count=0"], "no drive"),
        (&["topology.gpu.gpu.count=0"], "no GPU"),
        (&["topology.gpu.gpu.count=100000"], "limit"),
        (&["topology.switch.sw.on=sw"], "cannot be reached"),
        (&["topology.socket.cpu.cores=0"], "zero"),
        (&["topology.nvme.ssd.read=-1 GB/s"], "negative"),
        (&["duration=0s"], "at least"),
        (&["duration=90d", "job.load.size=4KiB"], "the limit is"),
        (&["job.load.rate=100000 M/s"], "limit of 100 M/s"),
        (&["job.load.rate=100 M/s", "duration=1h"], "the limit is"),
        (&["warm_up=1s"], "leaves nothing"),
        (&["job.load.numa=3"], "no socket 3"),
        (&["event.e.device=sdd"], "no device `sdd`"),
        (&["paths=[]"], "empty"),
        (&["format=2"], "only format 1"),
        (&["topology.nvme.ssd.read_latency=80min"], "limit of a minute"),
        (&["topology.nvme.ssd.sequential_latency=99d"], "limit of a minute"),
        (
            &["topology.nvme.ssd.read=1 kB/s", "job.load.size=1GiB", "job.load.threads=64", "duration=100d"],
            "100 simulated days",
        ),
    ] {
        assert_refused(ONE_DRIVE, settings, &[word]);
    }
}

#[test]
fn a_cluster_that_cannot_work_says_why() {
    assert_refused(REMOTE, &["topology.nodes.server.machine.nvme.ssd.count=0"], &["have no drives"]);
    assert_refused(REMOTE, &["topology.fabric={a={},b={}}"], &["`client.nic` is on no fabric", "a, b"]);
    assert_refused(REMOTE, &["storage.pool.protocol=luster"], &["unknown protocol", "did you mean `lustre`"]);
    assert_refused(REMOTE, &["topology.nodes.client.machine.nic.nic.count=0"], &["cannot reach"]);
    assert_refused(REMOTE, &["storage.pool.protection=8+"], &["\"8+2\""]);
    assert_refused(REMOTE, &["topology.nodes.client.count=99999999"], &["limit"]);
    assert_refused(
        REMOTE,
        &["topology.nodes.client={count=60000,machine.gpu.gpu.count=400}"],
        &["limit of 3000000 links"],
    );
}

#[test]
fn another_tools_file_is_pointed_to_import() {
    assert!(
        Sandbox::new()
            .write("topo.txt", "\tGPU0\tCPU Affinity\nGPU0\t X \t0-7")
            .refusal(&["run", "topo.txt"])
            .contains("gdssim import")
    );
}

#[test]
fn files_that_name_each_other_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("a.toml", "base = 'b.toml'").write("b.toml", "base = 'a.toml'");
    assert!(sandbox.refusal(&["run", "a.toml"]).contains("leads back to its own file"));
}

#[test]
fn threads_that_poll_give_up_their_core_after_a_time_slice() {
    // Each node's one core polls for a read that only the other node's core could serve.
    let machine = "{ gpu.gpu = {}, nic.nic = {}, nvme.ssd = {}, software = { cores = 1, polling = true } }";
    let scenario = format!(
        "paths = 'bounce'\ntopology.nodes.n = {{ count = 2, machine = {machine} }}\nstorage.s = {{ servers = 'n', protocol = 'nfs-rdma' }}"
    );
    let run = &crate::support::runs_of(&scenario, &[])[0];
    assert!(
        crate::support::number(run, "jobs.load.gib_s") > 0.0
            && run["bottleneck"]["resource"].as_str().unwrap().ends_with("cores")
    );
}

#[test]
fn an_output_never_replaces_an_input() {
    let sandbox = Sandbox::new();
    sandbox.write("s.toml", "topology = 'm.toml'").write("m.toml", "base = 'workstation'");
    assert!(sandbox.refusal(&["run", "s.toml", "--csv", "./m.toml"]).contains("is an input"));
    assert_eq!(sandbox.read("m.toml"), "base = 'workstation'");
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error_and_a_closed_pipe_is_not() {
    let sandbox = Sandbox::new();
    assert!(sandbox.refusal(&["run", "workstation", "--csv", "/dev/full"]).contains("cannot write /dev/full"));
    let full =
        sandbox.command(&["run", "workstation"]).stdout(std::fs::File::create("/dev/full").unwrap()).output().unwrap();
    assert_eq!(full.status.code(), Some(2));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let closed = sandbox.command(&["run", "workstation"]).stdout(writer).output().unwrap();
    assert_eq!((closed.status.code(), closed.stderr.as_slice()), (Some(0), &b""[..]));
}

#[test]
fn a_run_too_short_to_settle_says_so_and_meets_no_target() {
    let sandbox = Sandbox::new();
    sandbox.write("s.toml", format!("expect.throughput = '1 GB/s'\n{ONE_DRIVE}"));
    // 1,000 MiB in flight take 0.17 s to go round at 6 GB/s.
    let short = sandbox.run(&["run", "s.toml", "--set", "job.load.threads=1000"]);
    assert!(
        short.status == 1 && short.stdout.contains("NOT SETTLED") && !short.stdout.contains('±'),
        "{}",
        short.stdout
    );
    assert_eq!(sandbox.run(&["run", "s.toml", "--set", "job.load.threads=1000", "--set", "duration=2s"]).status, 0);
    let burst = ["run", "s.toml", "--set", "job.load.op=write", "--set", "topology.nvme.ssd.sustained_write=0.5GB/s"];
    assert_eq!(sandbox.run(&burst).status, 1);
}

#[test]
fn slips_in_variants_are_pointed_out() {
    let variants = "[variant.a]\ntopology.nvme.sdd.count = 2\n[variant.b]\n'job.load.threads' = 2\n[sweep]\n'job.load.threads' = [1]";
    let warnings = Sandbox::new().write("s.toml", format!("{ONE_DRIVE}{variants}")).run(&["run", "s.toml"]).stderr;
    assert!(warnings.contains("variant `a`: `topology.nvme.sdd` is a new table"), "{warnings}");
    assert!(warnings.contains("variant `b`: the sweep replaces `job.load.threads`"), "{warnings}");
}
