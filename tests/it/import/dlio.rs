//! DLIO's workloads.

use serde_json::{Value, json};

use super::text_of;
use crate::support::Sandbox;

const DATA: &str = "dataset: {format: npz, record_length_bytes: 1000000, num_files_train: 3200}";
const STEP: &str = "train: {computation_time: 0.25}";

/// The scenario that a workload becomes on eight GPUs, and what the import found. It must run.
fn translated(parts: &[&str]) -> (Value, Value) {
    let sandbox = Sandbox::new();
    let found = sandbox.write("w.yaml", parts.join("\n")).json(&["import", "w.yaml", "-o", "out.toml"]);
    sandbox.stdout(&["run", "out.toml", "--set", "duration=5 ms"]);
    (serde_json::to_value(toml::from_str::<toml::Value>(&sandbox.read("out.toml")).unwrap()).unwrap(), found)
}

fn training(parts: &[&str]) -> Value {
    translated(parts).0["job"]["train"]["training"].take()
}

#[test]
fn workloads_become_training_and_checkpoints() {
    let training = json!({
        "sample": "1 MiB", "samples_per_file": 4, "batch": 2, "step": "0.012345 s", "workers": 3, "prefetch": 2,
        "request": "256 KiB", "dataset": "400 MiB", "epochs": 1,
    });
    let jobs = |name| translated(&[&text_of(name)]).0["job"].take();
    assert_eq!(jobs("training.yaml"), json!({"train": {"library": "tf-data", "training": training}}));
    // Llama 3 8B has 8,030,261,248 weights, each with 2 bytes of its own and 12 of the optimiser's.
    let checkpoint = json!({"size": format!("{} B", 8_030_261_248_u64 * 14), "restore": false});
    assert_eq!(jobs("checkpoint.yaml"), json!({"save": {"library": "torch", "checkpoint": checkpoint}}));
}

#[test]
fn the_files_spread_less_than_the_stated_deviation() {
    // Two sides of 1,000 ± 200 give a variance of 2 × 1000² × 200² + 200⁴, whose root is 285,657.
    let data = "dataset: {format: npz, record_length_bytes: 1000000, record_length_bytes_stdev: 400000}";
    assert_eq!(training(&[data, STEP])["sample_spread"], "285657 B");
    assert_eq!(training(&[&data.replace("400000", "2000000"), STEP])["sample_distribution"], "gamma");
}

#[test]
fn each_loader_has_its_own_prefetch() {
    for (reader, wanted) in [
        ("data_loader: pytorch, read_threads: 4", 4),
        ("data_loader: pytorch, read_threads: 1", 2),
        ("data_loader: pytorch, read_threads: 4, prefetch_size: 9", 12),
        ("data_loader: pytorch, read_threads: 4, prefetch_size: 0", 8),
        ("data_loader: tensorflow, read_threads: 4", 6),
    ] {
        assert_eq!(training(&[DATA, STEP, &format!("data_reader: {{{reader}}}")])["prefetch"], wanted, "{reader}");
    }
}

#[test]
fn a_checkpoint_has_its_interval_and_its_writers() {
    let saves = "workflow: {checkpoint: True}\nreader: {batch_size: 2}";
    // An epoch is 3,200 samples in batches of 2 on 8 GPUs: 200 steps.
    for (checkpoint, parallelism, every, shards) in [
        ("steps_between_checkpoints: 40", "", "10 s", json!(1)),
        ("epochs_between_checkpoints: 1", "tensor: 2, pipeline: 2", "50 s", json!(4)),
        ("", "tensor: 2, zero_stage: 1", "50 s", Value::Null),
    ] {
        let rest =
            format!("checkpoint: {{{checkpoint}}}\nmodel: {{model_size: 8000000, parallelism: {{{parallelism}}}}}");
        let found = &translated(&[DATA, STEP, saves, &rest]).0["job"]["save"]["checkpoint"];
        let seconds = |text: &str| text.trim_end_matches(" s").parse::<f64>().unwrap();
        assert_eq!((seconds(found["every"].as_str().unwrap()), &found["shards"]), (seconds(every), &shards));
    }
}

#[test]
fn object_storage_chooses_the_library_and_is_named() {
    let (scenario, found) = translated(&[DATA, STEP, "storage: {storage_type: s3, storage_library: s3dlio}"]);
    assert_eq!(scenario["job"]["train"]["library"], "s3dlio");
    assert!(found["warnings"].to_string().contains("storage_type is s3"));
}

#[test]
fn every_key_that_is_not_used_is_listed() {
    let found =
        translated(&[DATA, STEP, "reader: {batch_size: 2, preprocess_time: 0.1, transfer_size: 9}\nlater: 1"]).1;
    assert_eq!(found["unmodelled"], json!(["reader.preprocess_time", "reader.transfer_size", "later"]));
}

#[test]
fn workloads_beyond_the_limits_or_without_a_step_still_run() {
    let huge = "dataset: {record_dims: [4, 128], record_element_type: float32, num_samples_per_file: 90000000}";
    let found = training(&[huge, "reader: {prefetch_size: 5000}"]);
    assert_eq!(
        (&found["sample"], &found["samples_per_file"], &found["prefetch"]),
        (&json!("2 KiB"), &json!(1 << 24), &json!(1024))
    );
}

#[test]
fn two_workloads_in_one_file_stay_apart() {
    let variants = &translated(&["model: {name: a}", DATA, STEP, "---", "model: {name: b}", DATA, STEP]).0["variant"];
    assert!(variants["a"].is_object() && variants["a"] == variants["b"]);
    let message = Sandbox::new().write("w", [DATA, STEP, DATA].join("\n")).refusal(&["import", "w"]);
    assert!(message.contains("w:3") && message.contains("given twice"), "{message}");
}
