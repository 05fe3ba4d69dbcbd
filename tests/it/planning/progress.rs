//! What a plan says as it goes, and after it is stopped.

use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Stdio};

use serde_json::Value;

use super::drives_with;

/// Every design meets the target, and all are wanted as runners-up.
const PLAN: &str = "[plan]\nseeds = 1\nmodel_error = 0\nrunners_up = 20\ntarget.throughput = '0.5 GB/s'\n\
                    choose.'topology.nvme.ssd.count' = { from = 1, to = 12 }";

#[test]
fn each_simulated_candidate_is_named_once_on_a_piped_standard_error() {
    let output = drives_with(PLAN).run(&["plan", "a.toml", "--json", "--set", "plan.target.throughput=2.5 GB/s"]);
    let answer: Value = serde_json::from_str(&output.stdout).unwrap();
    for candidate in answer["candidates"].as_array().unwrap() {
        let name = format!("ssd.count {},", candidate["settings"]["topology.nvme.ssd.count"]);
        let lines = output.stderr.lines().filter(|line| line.contains(&name)).count();
        assert_eq!(lines, usize::from(candidate["status"] == "simulated"), "{name}\n{}", output.stderr);
    }
    // The bounds rule out one drive and two.
    assert_eq!(output.stderr.matches("meets the targets").count(), 10);
}

#[cfg(unix)]
#[test]
fn an_interrupted_plan_shows_the_best_so_far_and_resumes_to_the_same_bytes() {
    let sandbox = drives_with(PLAN);
    let command = ["plan", "a.toml", "--json", "--cores=1", "--set", "duration=1 s"];
    let whole = sandbox.stdout(&command);
    let mut child = sandbox.command(&command).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let (mut stderr, mut said) = (BufReader::new(child.stderr.take().unwrap()), String::new());
    // The first candidate is under a fiftieth of the work.
    stderr.read_line(&mut said).unwrap();
    assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success());
    stderr.read_to_string(&mut said).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130), "{said}");
    assert!(said.contains("the same command resumes") && said.contains("the best so far: ssd.count 1,"), "{said}");

    let resumed = sandbox.run(&command);
    assert!(resumed.stderr.contains("resuming after"), "{}", resumed.stderr);
    assert!(resumed.stdout == whole);
    assert_eq!(std::fs::read_dir(sandbox.path("")).unwrap().count(), 1, "the journal is gone");
}
