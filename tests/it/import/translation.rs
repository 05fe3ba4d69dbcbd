//! A benchmark's job gives one answer, whichever way it reaches the simulator.

use serde_json::Value;

use crate::support::{Sandbox, assert_close, number};

const MACHINE: &str = "socket.cpu = { count = 2, numa_nodes = 2 }\ngpu.gpu = { count = 2, on = 'cpu' }\n\
    nvme.ssd = { count = 4, part = 'pm983', on = 'cpu' }\nsoftware.cuda = 12.0";

/// The throughput of a job file by way of `import` and `run`.
fn imported_rate(sandbox: &Sandbox, job_file: &str) -> f64 {
    sandbox.write("m.toml", MACHINE).write("job", job_file);
    sandbox.stdout(&["import", "job", "--topology", "m.toml", "-o", "out.toml"]);
    let results = sandbox.json(&["run", "out.toml"]);
    results["runs"][0]["jobs"].as_object().unwrap().values().map(|job| number(job, "gib_s")).sum()
}

#[test]
fn a_gdsio_job_file_gives_the_same_through_gdsio_and_through_import() {
    for (global, own) in [
        ("xfer_type=6\nbs=1M", ""),
        ("xfer_type=6\nbs=64K\nrw=randread\nrwmixread=70", ""),
        ("xfer_type=3\nbs=256K", ""),
        ("xfer_type=5\nbs=16K\nrw=randread", ""),
        ("xfer_type=0\nbs=16K\nunaligned_random=1", ""),
        ("xfer_type=0\nbs=64K\nmem_type=2", "numa_node=3"),
        ("xfer_type=2\nbs=64K", "[b]\ngpu_dev_id=1\nnum_threads=2\nbs=4K"),
    ] {
        let sandbox = Sandbox::new();
        let job_file = format!("[global]\nruntime=10\nsize=8G\n{global}\n[a]\nnum_threads=8\ndirectory=/raid\n{own}\n");
        let imported = imported_rate(&sandbox, &job_file);
        let log = sandbox.stdout(&["gdsio", "--topology", "m.toml", "job"]);
        let printed = number(&sandbox.write("log", log).json(&["import", "log"]), "results.0.gib_s");
        assert!((imported / printed - 1.0).abs() < 0.03, "{imported} against {printed} for {global} {own}");
    }
}

#[test]
fn a_fio_job_gives_the_same_through_import_and_as_the_row_of_its_result() {
    for (options, row) in [
        ("ioengine=io_uring\nhipri\niodepth=32\nbs=4k", "CPUONLY,4,32,ioengine=io_uring hipri"),
        ("ioengine=libaio\niodepth=32\nbs=4k", "CPUONLY,4,32,ioengine=libaio"),
        ("ioengine=libcufile\nbs=64k", "GPUD,64,,"),
    ] {
        let sandbox = Sandbox::new();
        let imported = imported_rate(&sandbox, &format!("[a]\ndirect=1\nrw=randread\nnumjobs=2\n{options}\n"));
        let rows = format!("tool,op,gpus,threads,xfer,io_kib,depth,flags\nfio,randread,1,2,{row}\n");
        sandbox.write("lab/scenario.toml", "topology = '../m.toml'").write("lab/points.csv", rows);
        let found: Value = sandbox.json(&["validate", "lab", "--blind", "--points", "lab/points.csv"]);
        assert_close(imported, number(&found, "systems.0.points.0.predicted_gib_s"), 0.03);
    }
}

#[test]
fn a_numa_node_that_the_machine_lacks_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write("m.toml", MACHINE).write("job", "[a]\nxfer_type=2\nnuma_node=7\n");
    let found = sandbox.json(&["import", "job", "--topology", "m.toml"]);
    assert_eq!(found["unmodelled"][0], "numa_node (the job names NUMA node 7, but the machine has 4)");
}
