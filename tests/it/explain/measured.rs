//! Diagnosing a machine from its measurements.

use serde_json::Value;

use crate::support::{Sandbox, repository_file};

/// A GPU with four drives beside it, on the first of two sockets.
const HEALTHY: &str = r#"
socket.cpu = { count = 2, p2p_write = "20 GB/s", p2p_read = "9 GB/s", cross_p2p_write = "12 GB/s", cross_p2p_read = "5 GB/s" }
switch.sw = { on = "cpu0", link = "gen4 x16" }
gpu.gpu = { on = "sw", part = "a100-40gb" }
nvme.ssd = { count = 4, on = "sw", part = "pm9a3" }
"#;

/// The log that gdsio would print on `machine`.
fn log_of(sandbox: &Sandbox, machine: &str) -> String {
    sandbox.write("real.toml", machine);
    let runs = [("4K", "64", "2"), ("1M", "1", "0"), ("1M", "32", "0"), ("1M", "32", "1")]
        .into_iter()
        .flat_map(|run| ["0", "2"].map(|xfer| (run, xfer)));
    let line = |((size, threads, op), xfer)| {
        sandbox.stdout(&[
            "gdsio",
            "--topology",
            "real.toml",
            "-D",
            "/mnt",
            "-d",
            "0",
            "-w",
            threads,
            "-s",
            "1G",
            "-i",
            size,
            "-x",
            xfer,
            "-I",
            op,
            "-T",
            "5",
        ])
    };
    runs.map(line).collect()
}

fn diagnosis(sandbox: &Sandbox, log: &str) -> Value {
    sandbox.write("m.toml", HEALTHY).write("gdsio.log", log).json(&["explain", "m.toml", "--measured", "gdsio.log"])["diagnosis"].take()
}

fn first_two(diagnosis: &Value) -> Vec<&str> {
    diagnosis["causes"].as_array().unwrap().iter().take(2).map(|cause| cause["id"].as_str().unwrap()).collect()
}

#[test]
fn each_planted_fault_is_among_the_first_two_causes() {
    let sandbox = Sandbox::new();
    for (id, machine) in [
        ("compat", format!("{HEALTHY}software.nvidia_fs = false")),
        ("acs", format!("{HEALTHY}platform.acs = true")),
        ("one-core", format!("{HEALTHY}software.cores = 1")),
        ("slow-link", HEALTHY.replace("part = \"a100-40gb\"", "part = \"a100-40gb\", link = \"gen2 x16\"")),
        ("wrong-socket", HEALTHY.replace("count = 4, on = \"sw\"", "count = 4, on = \"cpu1\"")),
        ("slow-drives", HEALTHY.replace("part = \"pm9a3\"", "part = \"pm9a3\", read = \"2 GB/s\"")),
        ("slow-drives", HEALTHY.replace("part = \"pm9a3\"", "part = \"pm9a3\", read = \"3 GB/s\", write = \"1 GB/s\"")),
    ] {
        let diagnosis = diagnosis(&sandbox, &log_of(&sandbox, &machine));
        assert!(
            diagnosis["finding"] == "explained" && first_two(&diagnosis).contains(&id),
            "{id}: {:?}",
            first_two(&diagnosis)
        );
    }
}

#[test]
fn a_healthy_machine_is_as_predicted_and_an_impossible_one_is_too_good() {
    let sandbox = Sandbox::new();
    assert_eq!(diagnosis(&sandbox, &log_of(&sandbox, HEALTHY))["finding"], "as-predicted");
    let faster = HEALTHY
        .replace("count = 4", "count = 16")
        .replace("gen4", "gen6")
        .replace("a100-40gb\"", "b200\", link = \"gen6 x16\"");
    assert_eq!(first_two(&diagnosis(&sandbox, &log_of(&sandbox, &faster)))[0], "too-good");
}

#[test]
fn the_reported_vast_fault_is_put_down_to_the_root_complex() {
    let file = |name: &str| repository_file(&format!("validation/net-nfs-rdma-vast-sys-2gpu/{name}"));
    let found =
        Sandbox::new().json(&["explain", &file("scenario.toml"), "--measured", &file("points.csv")])["diagnosis"]
            .take();
    assert!(first_two(&found).contains(&"p2p-ceiling"), "{found:#}");
}

fn diagnosis_of_rows(rows: &str) -> Value {
    let sandbox = Sandbox::new();
    sandbox.write("m.toml", HEALTHY).write("p.csv", format!("tool,op,xfer,gpus,threads,io_kib,gib_s\n{rows}"));
    sandbox.json(&["explain", "m.toml", "--measured", "p.csv"])["diagnosis"].take()
}

#[test]
fn one_slow_run_cannot_tell_and_gets_a_next_test() {
    let found = diagnosis_of_rows("gdsio,write,GPUD,1,1,4,0.005\n");
    assert_eq!(found["finding"], "cannot-tell-yet");
    assert!(found["next_tests"][0].as_str().unwrap().starts_with("gdsio "), "{found:#}");
}

#[test]
fn a_clean_bill_names_what_the_runs_could_not_show() {
    let sandbox = Sandbox::new();
    let args = "gdsio --topology m.toml -D /mnt -d 0 -w 32 -s 1G -i 1M -x 1 -I 0 -T 5";
    let log = sandbox.write("m.toml", HEALTHY).stdout(&args.split(' ').collect::<Vec<_>>());
    let found = diagnosis(&sandbox, &log);
    assert!(found["finding"] == "as-predicted" && found["mismatch"].as_f64().unwrap() < 0.05, "{found:#}");
    assert!(found["unseen"].to_string().contains("ACS"), "{found:#}");
}
