//! Traces and job files.

use serde_json::json;

use super::{file, import, text_of};
use crate::support::{Sandbox, assert_close, number};

#[test]
fn a_trace_is_summarised_and_replays_on_an_imported_machine() {
    let (sandbox, found) = import(&["trace.dxt", "topo.txt"]);
    assert_eq!(
        ["reads", "writes", "read_bytes", "write_bytes", "skipped_lines"].map(|key| number(&found, key)),
        [1.0, 1.0, 8192.0, 1024.0, 1.0]
    );
    assert_eq!((number(&found, "traces.0.aligned_share"), number(&found, "traces.0.in_flight.peak")), (0.5, 1.0));
    let results = sandbox.json(&["run", "out.toml"]);
    assert_eq!(
        (number(&results, "runs.0.jobs.replay.read_bytes"), number(&results, "runs.1.jobs.replay.ios")),
        (8192.0, 2.0)
    );
}

#[test]
fn the_flags_that_read_a_trace_reach_its_replay() {
    let sandbox = Sandbox::new();
    sandbox.write("t", "a 0 R 8\nb 1 R 8\na 2 W 16\n");
    sandbox.stdout(&[
        "import",
        "t",
        "--columns",
        "file,time,op,size",
        "--size-unit",
        "sectors",
        "--time-unit",
        "ms",
        "--exclude",
        "b",
        "-o",
        "out.toml",
    ]);
    let results = sandbox.json(&["run", "out.toml"]);
    assert_eq!(
        ["read_bytes", "write_bytes"].map(|key| number(&results, &format!("runs.0.jobs.replay.{key}"))),
        [4096.0, 8192.0]
    );
}

#[test]
fn fio_deals_clones_over_gpus_and_a_stonewall_starts_a_variant() {
    let (sandbox, found) = import(&["job.fio"]);
    assert_eq!((&found["jobs"][0]["in_flight"], &found["jobs"][1]["in_flight"]), (&json!(2), &json!(1)));
    assert_eq!(found["unmodelled"][0], "verify");
    let results = sandbox.json(&["run", "out.toml"]);
    assert_eq!((&results["runs"][0]["variant"], &results["runs"][1]["variant"]), (&json!("load"), &json!("save")));
    let read: f64 = results["runs"][0]["jobs"].as_object().unwrap().values().map(|job| number(job, "read_bytes")).sum();
    assert_eq!(read, f64::from(3 * (8 << 20)));
}

#[test]
fn like_gdsio_jobs_become_one_job_on_their_gpus() {
    let (sandbox, found) = import(&["job.gdsio"]);
    assert_eq!(found["jobs"], json!([{"name": "job1", "stage": 0, "path": "bounce", "gpus": [0, 1], "in_flight": 4}]));
    assert!(found["warnings"].to_string().contains("$GDSSIM_NEVER_SET"));
    assert_eq!(
        number(&sandbox.json(&["run", "out.toml"]), "runs.0.jobs.job1.read_bytes"),
        f64::from(2 * 4 * (1 << 20))
    );
}

#[test]
fn a_gdsio_result_takes_the_options_of_its_own_command_only() {
    let output = Sandbox::new().run(&["import", &file("gdsio.log")]);
    let rows: Vec<&str> = output.stdout.lines().skip(1).map(|row| row.split(",line ").next().unwrap()).collect();
    assert_eq!(
        rows,
        ["base,gdsio,read,GPUD,1,4,1024,2,-D -d 3 -T 10,4,976.5625,", "base,gdsio,write,CPU_GPU,1,2,64,,,1.5,,"]
    );
    assert!(output.stderr.contains("gdsio.log:2: gdsio reported an error") && output.stderr.contains("negative"));
    assert_eq!(number(&import(&["gdsio.log"]).1, "results.1.latency_us"), -5.0);
}

#[test]
fn fios_results_keep_their_percentiles() {
    let row = "base,fio,randread,CPUONLY,1,2,4,,ioengine=libaio,0.5,122,60,small,110,300,,8,";
    assert_eq!(Sandbox::new().stdout(&["import", &file("fio.json")]).lines().nth(1), Some(row));
}

#[test]
fn points_from_a_european_spreadsheet_come_out_clean() {
    let clean = text_of("points.csv");
    let saved = format!(
        "Lab results\n\n{}",
        clean.replace(',', ";").replace('.', ",").replace("first;", "first,").replace("gib_s", "GiB/s")
    );
    assert_eq!(Sandbox::new().write("p.csv", saved).stdout(&["import", "p.csv"]), clean);
}

/// The one job of the scenario that a job file becomes, as it runs.
fn imported_job(name: &str, text: &str) -> serde_json::Value {
    let sandbox = Sandbox::new();
    sandbox.write(name, text).stdout(&["import", name, "-o", "out.toml"]);
    let runs = sandbox.json(&["run", "out.toml"])["runs"].take();
    assert!(runs[0]["variant"].is_null(), "{text}");
    runs[0]["jobs"]["a"].clone()
}

#[test]
fn fios_options_mean_what_they_mean_to_fio() {
    let share_of_reads = |job: &serde_json::Value| number(job, "reads") / number(job, "ios");
    let size = |job: &serde_json::Value| number(job, "read_bytes") / number(job, "reads");
    let iops = |job: &serde_json::Value| number(job, "iops");
    for (options, figure, wanted) in [
        ("rw=randrw\nrate_iops=100", iops as fn(&serde_json::Value) -> f64, 200.0),
        ("rw=randrw\nbs=64k\nrate=4m,2m", share_of_reads, 2.0 / 3.0),
        ("rw=randrw\nrwmixread=70\nrwmixwrite=40", share_of_reads, 0.6),
        ("rw=read\nbs=,64k", size, 4096.0),
        ("rw=read\nbs=1MiB", size, 1e6),
        ("rw=read\nrate_iops=10\nnumjobs=$ncpus/2\nstartdelay=1-2", iops, 320.0),
    ] {
        let job = imported_job("job.fio", &format!("[a]\ndirect=1\n{options}\n"));
        assert_close(figure(&job), wanted, 0.04);
    }
    assert_eq!(imported_job("job.fio", "[a]\nrw=read\ndirect=1\nbuffered=1\n")["path"], "host-page-cache");
}

#[test]
fn a_range_of_gdsios_sizes_is_one_run() {
    let job = imported_job("job.gdsio", "[global]\nxfer_type=0\nbs=4K:4M:4K\nruntime=30\n[a]\nnum_threads=8\n");
    assert_close(number(&job, "read_bytes") / number(&job, "ios"), 2050.0 * 1024.0, 0.05);
}

#[test]
fn strace_shows_the_requests_of_libaio_and_warns_of_mapped_files() {
    let block = |op, offset| {
        format!(
            "{{aio_data=0, aio_lio_opcode=IOCB_CMD_{op}, aio_fildes=6</d/f>, aio_buf=0x7f, aio_nbytes=4096, aio_offset={offset}}}"
        )
    };
    let trace = format!(
        "7 1700000000.1 io_submit(0x7f, 3, [{}, {}, {}]) = 2 <0.0002>\n\
         7 1700000000.2 mmap(NULL, 1073741824, PROT_READ, MAP_PRIVATE, 6</d/f>, 0) = 0x7f00 <0.0001>\n",
        block("PREAD", 0),
        block("PWRITE", 4096),
        block("PREAD", 8192)
    );
    let sandbox = Sandbox::new();
    let found = sandbox.write("t.strace", trace).json(&["import", "t.strace"]);
    assert_eq!(["read_bytes", "write_bytes"].map(|key| number(&found, key)), [4096.0; 2]);
    assert!(sandbox.run(&["import", "t.strace"]).stderr.contains("mmap"));
}

/// The scenario that a fixture becomes, which gdssim must accept without a warning to edit it.
fn scenario_of(name: &str) -> serde_json::Value {
    let (sandbox, found) = import(&[name]);
    assert!(!found["warnings"].to_string().contains("edit the scenario"), "{}", found["warnings"]);
    serde_json::to_value(toml::from_str::<toml::Value>(&sandbox.read("out.toml")).unwrap()).unwrap()
}

#[test]
fn a_fio_command_is_a_job_and_an_unknown_engine_keeps_its_depth() {
    let job = json!({"gpus": ["gpu0"], "op": "randread", "size": "8 KiB", "threads": 3, "depth": 4});
    assert_eq!(scenario_of("command.fio")["job"]["a"], job);
    assert!(!import(&["command.fio"]).1["warnings"].to_string().contains("export"));
}

#[test]
fn a_late_stage_does_not_lengthen_the_others() {
    let sandbox = Sandbox::new();
    sandbox.write("j", "[global]\ndirect=1\nbs=1M\nruntime=20ms\n[a]\n[b]\nstonewall\nstartdelay=3000\n");
    assert!(sandbox.stdout(&["import", "j"]).contains("duration = \"3000.02 s\""));
    sandbox.stdout(&["import", "j", "-o", "out.toml"]);
    let results = sandbox.json(&["run", "out.toml", "--set", "paths=host"]);
    assert_close(number(&results, "runs.1.jobs.b.gib_s"), number(&results, "runs.0.jobs.a.gib_s"), 0.1);
}

#[test]
fn a_mooncake_trace_is_counted_and_replayed() {
    let found = import(&["requests.jsonl"]).1;
    assert_eq!((&found["requests"], &found["tokens"]), (&json!(2), &json!(1600)));
    assert!(scenario_of("requests.jsonl")["job"]["requests"]["kv_cache"]["trace"].is_string());
}

#[test]
fn a_quoted_cell_of_a_trace_may_hold_a_line_end() {
    let found = Sandbox::new().write("t", "op,size,file\nread,512,\"a\nb\"\nread,1024,c\n").json(&["import", "t"]);
    assert_eq!((number(&found, "read_bytes"), number(&found, "traces.0.data_files")), (1536.0, 2.0));
}
