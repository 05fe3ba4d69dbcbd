use std::path::PathBuf;
use std::process::Stdio;

use serde_json::{Value, json};

use super::drives_with;
use crate::support::{Sandbox, assert_close, number};

const SWEEP: &str = "[sweep]\n'topology.nvme.ssd.count' = [1, 2, 4]\n'job.load.threads' = [16, 32]\nseeds = 3";

fn journal(sandbox: &Sandbox) -> Option<PathBuf> {
    let mut files = std::fs::read_dir(sandbox.path("")).unwrap().map(|entry| entry.unwrap().path());
    files.find(|file| file.extension().is_some_and(|ending| ending == "partial"))
}

fn values(key: &str, given: &str) -> Value {
    let results = drives_with(&format!("[sweep]\n{key} = {given}")).json(&["run", "a.toml", "--set", "duration=1 ms"]);
    results["runs"].as_array().unwrap().iter().map(|run| run["settings"][key].clone()).collect()
}

#[test]
fn every_point_runs_in_order_with_its_settings_and_leaves_nothing_behind() {
    let sandbox = drives_with(SWEEP);
    let results = sandbox.json(&["run", "a.toml"]);
    let runs = results["runs"].as_array().unwrap();
    assert_eq!(runs.len(), 18);
    assert_eq!(runs[10]["settings"], json!({"topology.nvme.ssd.count": 2, "job.load.threads": 32, "seed": 2}));
    assert_eq!(runs[10]["seed"], 2);
    assert_close(number(&runs[10], "jobs.load.gib_s"), 1.863, 0.05);
    assert_eq!(journal(&sandbox), None);
}

#[test]
fn ranges_step_or_multiply_in_any_unit() {
    assert_eq!(values("job.load.threads", "{ from = 2, to = 4 }"), json!([2, 3, 4]));
    assert_eq!(values("job.load.read_share", "{ from = 0, to = 0.3, step = 0.1 }"), json!([0, 0.1, 0.2, 0.3]));
    assert_eq!(
        values("job.load.size", "{ from = '64K', to = '2 MiB', factor = 4 }"),
        json!(["64 KiB", "256 KiB", "1 MiB"])
    );
    assert_eq!(
        values("job.load.size", "{ from = '1 MiB', to = '1025 KiB', step = '1 KiB' }"),
        json!(["1 MiB", "1049600 B"])
    );
    assert_eq!(values("job.load.start", "{ from = 0, to = '2 us', step = '1 us' }"), json!(["0 s", "1 us", "2 us"]));
}

#[test]
fn set_pins_a_swept_key() {
    let results = drives_with(SWEEP).json(&["run", "a.toml", "--set", "topology.nvme.ssd.count=1"]);
    assert_eq!(results["runs"].as_array().unwrap().len(), 6);
    assert_close(number(&results["runs"][5], "jobs.load.gib_s"), 0.931, 0.05);
}

#[test]
fn any_number_of_threads_and_four_shards_give_the_same_bytes() {
    let sandbox = drives_with(SWEEP);
    let whole = sandbox.stdout(&["run", "a.toml", "--json", "--cores", "1", "--csv", "whole.csv"]);
    assert_eq!(sandbox.stdout(&["run", "a.toml", "--json", "--cores", "5"]), whole);
    for shard in ["1", "2", "3", "4"] {
        sandbox.write(shard, sandbox.stdout(&["run", "a.toml", "--shard", &format!("{shard}/4")]));
    }
    assert_eq!(sandbox.stdout(&["merge", "3", "1", "4", "2", "--json", "--csv", "merged.csv"]), whole);
    assert_eq!(sandbox.read("merged.csv"), sandbox.read("whole.csv"));
    assert_eq!(sandbox.stdout(&["merge", "1", "2", "3", "4"]), sandbox.stdout(&["run", "a.toml"]));
}

#[test]
fn merge_notices_missing_repeated_foreign_and_cut_shards() {
    let sandbox = drives_with("[job.replay]\ntrace = 't.csv'\n[sweep]\nseeds = 3");
    let shard =
        |file, flags: &[&str]| sandbox.write(file, sandbox.stdout(&[&["run", "a.toml", "--shard"], flags].concat()));
    sandbox.write("t.csv", "time_us,op,offset,size\n0,read,0,4096\n");
    shard("1", &["1/2"]);
    shard("of-3", &["2/3"]);
    shard("reseeded", &["2/2", "--set", "seed=9"]);
    sandbox.write("t.csv", "time_us,op,offset,size\n0,read,0,8192\n");
    shard("retraced", &["2/2"]);
    sandbox.write("cut", &sandbox.read("1")[..500]);
    assert!(sandbox.refusal(&["merge", "1"]).contains("1 of 2 shards missing: 2"));
    for (other, fault) in [
        ("1", "both shard 1"),
        ("of-3", "one of 3 shards"),
        ("reseeded", "different scenarios"),
        ("retraced", "different input files"),
        ("cut", "cut short"),
        ("a.toml", "not a shard"),
    ] {
        let message = sandbox.refusal(&["merge", "1", other]);
        assert!(message.contains(fault), "{message}");
    }
}

/// Starts a sweep, and kills it once it has kept some runs. It cannot end first: nobody reads its output.
fn kill_midway(sandbox: &Sandbox, command: &[&str]) {
    let mut child = sandbox.command(command).stdout(Stdio::piped()).spawn().unwrap();
    let kept =
        || journal(sandbox).and_then(|file| std::fs::read_to_string(file).ok()).map_or(0, |text| text.lines().count());
    while kept() < 4 && child.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    child.kill().unwrap();
    assert!(!child.wait().unwrap().success());
}

#[test]
fn a_killed_sweep_resumes_to_the_same_bytes_unless_its_scenario_changed() {
    let sandbox = drives_with(SWEEP);
    let command = ["run", "a.toml", "--json", "--set", "duration=1 s"];
    let whole = sandbox.stdout(&command);
    kill_midway(&sandbox, &command);
    // A kill can also tear the last line.
    let kept = std::fs::read(journal(&sandbox).unwrap()).unwrap();
    std::fs::write(journal(&sandbox).unwrap(), &kept[..kept.len() - 20]).unwrap();
    let resumed = sandbox.run(&command);
    assert!(resumed.stderr.contains("resuming"), "{}", resumed.stderr);
    assert!(resumed.stdout == whole && journal(&sandbox).is_none());

    kill_midway(&sandbox, &command);
    sandbox.write("a.toml", sandbox.read("a.toml").replace("1 GB/s", "0.5 GB/s"));
    let changed = sandbox.run(&command);
    assert!(changed.stderr.contains("starts again"), "{}", changed.stderr);
    assert_close(
        number(&serde_json::from_str::<Value>(&changed.stdout).unwrap()["runs"][0], "jobs.load.gib_s"),
        0.466,
        0.02,
    );
}

#[test]
fn a_bad_sweep_is_refused_before_any_work() {
    for (line, fault) in [
        ("'job.lod.size' = ['1 MiB']", "did you mean `load`"),
        ("'topology.nvme.sdd.count' = [1]", "names nothing"),
        ("'job.load.sise' = ['1 MiB']", "did you mean `size`"),
        ("'job.load.threads' = [1, 0]", "cannot be 0"),
        ("'job.load.threads' = []", "has no values"),
        ("'job.load.threads' = { from = 1, to = 9, factor = 1 }", "never reaches"),
        ("'job.load.threads' = { from = 1, to = 1000000000 }", "limit of 100000"),
        ("'job.load.threads' = { from = 1, to = 1000 }\nseeds = 1000", "1000000 points, and the limit is 100000"),
    ] {
        // A single run of this length would outlast the test.
        let message = drives_with(&format!("[sweep]\n{line}")).refusal(&["run", "a.toml", "--set", "duration=10 d"]);
        assert!(message.contains(fault) && message.contains("a.toml:"), "{message}");
    }
}

#[cfg(unix)]
#[test]
fn a_slurm_array_beyond_the_default_limit_gets_a_note() {
    let sandbox = Sandbox::new();
    sandbox.write("s.toml", format!("topology = 'workstation'\nsweep.seed = {:?}", Vec::from_iter(1..=1001)));
    let noted = |shards| sandbox.run(&["run", "s.toml", "--slurm", shards]).stderr.contains("MaxArraySize");
    assert_eq!([noted("1000"), noted("1001")], [false, true]);
}

#[test]
fn the_slurm_script_runs_each_shard_and_keeps_arguments_as_text() {
    let sandbox = drives_with(SWEEP);
    let command = ["run", "a.toml", "--set", "description=$(touch x) it's"];
    sandbox.write("job.sh", sandbox.stdout(&[&command[..], &["--slurm", "2"]].concat()));
    for task in ["1", "2"] {
        let mut shell = std::process::Command::new("sh");
        assert!(shell.arg(sandbox.path("job.sh")).env("SLURM_ARRAY_TASK_ID", task).status().unwrap().success());
    }
    assert_eq!(sandbox.json(&["merge", "shards-of-2/1.json", "shards-of-2/2.json"]), sandbox.json(&command));
    assert!(!sandbox.path("x").exists());
}
