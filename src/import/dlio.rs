//! DLIO's workloads and Mooncake's requests, as jobs.

use std::sync::Arc;

use super::jobs::{Job, JobFile};
use super::page::Entry;
use crate::formats::dlio::{self, Workload};
use crate::input::{Error, Result, Source};
use crate::path::Path;
use crate::units::{Bytes, Time};

/// A job on all the GPUs that ends by itself.
fn job(name: &str, path: Path, entries: Vec<Entry>) -> Job {
    Job { name: name.to_owned(), gpus: Vec::new(), path, in_flight: 0, entries, duration: None }
}

impl JobFile {
    pub fn of_mooncake(file: &str) -> Self {
        let file = std::path::absolute(file).map_or(file.to_owned(), |path| path.display().to_string());
        let entries = vec![
            Entry::new("library", "lmcache").note("assumed"),
            Entry::new("kv_cache.trace", file),
            Entry::new("kv_cache.preset", "llama3-8b").note("assumed: a trace names no model"),
        ];
        let stages = vec![(String::new(), vec![job("requests", Path::Gds, entries)])];
        Self { stages, unmodelled: Vec::new(), warnings: Vec::new() }
    }

    pub fn of_dlio(source: &Arc<Source>) -> Result<Self> {
        let workload = dlio::read(source)?;
        let (mut jobs, mut warnings) = (Vec::new(), Vec::new());
        if workload.flag("workflow.train") != Some(false) {
            jobs.extend(training(&workload, &mut warnings)?.map(|entries| job("train", Path::Bounce, entries)));
        }
        if workload.flag("workflow.checkpoint").unwrap_or(jobs.is_empty()) {
            let stalls = jobs.first().map(|_| Entry::new("checkpoint.stalls", "train"));
            let entries = checkpoint(&workload, &mut warnings)?;
            jobs.extend(entries.map(|entries| job("save", Path::Bounce, entries.into_iter().chain(stalls).collect())));
        }
        if jobs.is_empty() {
            let help = "give dataset.record_length_bytes, or the model's size and workflow.checkpoint";
            return Err(source.at_line(1, Error::new("this DLIO workload neither trains nor checkpoints").help(help)));
        }
        let warnings = warnings.iter().map(|warning| format!("{}: {warning}", source.name)).collect();
        let unmodelled =
            Vec::from_iter(workload.flag("workflow.evaluation").filter(|on| *on).map(|_| "evaluation".to_owned()));
        Ok(Self { stages: vec![(String::new(), jobs)], unmodelled, warnings })
    }
}

fn size(key: &str, bytes: f64) -> Entry {
    Entry::size(key, Bytes(bytes.round() as u64))
}

fn library(workload: &Workload, warnings: &mut Vec<String>) -> &'static str {
    let is_records = workload.word(&["dataset.format"]).as_deref() == Some("tfrecord");
    let loader = workload.word(&["reader.data_loader", "data_reader.data_loader", "framework"]);
    match loader.as_deref() {
        Some("tensorflow") => "tf-data",
        None if is_records => "tf-data",
        Some("dali" | "native_dali") => "dali",
        None | Some("pytorch") if workload.flag("reader.odirect") == Some(true) => "dataloader-direct",
        None | Some("pytorch") => "dataloader",
        Some(other) => {
            warnings.push(format!("the loader `{other}` is taken for PyTorch's"));
            "dataloader"
        }
    }
}

/// Where a key is absent, DLIO's own default stands.
fn training(workload: &Workload, warnings: &mut Vec<String>) -> Result<Option<Vec<Entry>>> {
    let Some(sample) = workload.number(&["dataset.record_length_bytes", "dataset.record_length"])? else {
        return Ok(None);
    };
    let count = |key: &str| Ok::<_, Error>(workload.number(&[key])?.map(|count| count.ceil() as u32));
    let (per_file, workers) =
        (count("dataset.num_samples_per_file")?.unwrap_or(1), count("reader.read_threads")?.unwrap_or(1));
    let step = workload.number(&["train.computation_time", "train.computation_time.mean"])?;
    warnings.extend(step.is_none().then(|| "there is no train.computation_time, so set `training.step`".to_owned()));
    let spread = workload.number(&["dataset.record_length_bytes_stdev", "dataset.record_length_stdev"])?;
    let library = library(workload, warnings);
    // Each of PyTorch's workers loads whole batches ahead.
    let prefetch =
        if library.starts_with("dataloader") { workers } else { count("reader.prefetch_size")?.unwrap_or(2) };
    let entries = [
        Some(Entry::new("library", library)),
        Some(size("training.sample", sample)),
        spread.map(|spread| size("training.sample_spread", spread)),
        Some(Entry::new("training.samples_per_file", per_file)),
        Some(Entry::new("training.batch", count("reader.batch_size")?.unwrap_or(1))),
        step.map(|step| Entry::time("training.step", Time::from_secs(step))),
        Some(Entry::new("training.workers", workers)),
        Some(Entry::new("training.prefetch", prefetch)),
        workload.number(&["reader.transfer_size"])?.map(|request| size("training.request", request)),
        count("dataset.num_files_train")?
            .map(|files| size("training.dataset", f64::from(files) * f64::from(per_file) * sample)),
        Some(Entry::new("training.epochs", count("train.epochs")?.unwrap_or(1))),
    ];
    Ok(Some(entries.into_iter().flatten().collect()))
}

fn checkpoint(workload: &Workload, warnings: &mut Vec<String>) -> Result<Option<Vec<Entry>>> {
    let of_model = |key: &str| workload.number(&[&format!("model.{key}"), &format!("checkpoint.{key}")]);
    let listed = of_model("model_size_bytes")?.or(of_model("model_size")?).unwrap_or(0.0)
        + of_model("optimization_groups")?.unwrap_or(0.0)
        + of_model("num_layers")?.unwrap_or(1.0) * of_model("layer_parameters")?.unwrap_or(0.0);
    let bytes = match transformer_bytes(workload)? {
        Some(bytes) => bytes,
        None if listed > 0.0 => {
            warnings.push("the sizes that it lists are taken for one whole checkpoint, in bytes".to_owned());
            listed
        }
        None => {
            warnings.push("it gives no size of a checkpoint, so that is left out".to_owned());
            return Ok(None);
        }
    };
    let is_skipped = |key: &str| workload.word(&[key]).as_deref() == Some("0");
    let entries = [
        Some(Entry::new("library", "torch")),
        Some(size("checkpoint.size", bytes).note("shared among all the GPUs")),
        is_skipped("checkpoint.num_checkpoints_write").then(|| Entry::new("checkpoint.save", false)),
        is_skipped("checkpoint.num_checkpoints_read").then(|| Entry::new("checkpoint.restore", false)),
    ];
    Ok(Some(entries.into_iter().flatten().collect()))
}

/// The weights of a model like Llama, and the three copies that its optimiser keeps.
fn transformer_bytes(workload: &Workload) -> Result<Option<f64>> {
    let shape = |key: &str| workload.number(&[&format!("model.transformer.{key}")]);
    let Some((hidden, layers)) = shape("hidden_size")?.zip(workload.number(&["model.num_layers"])?) else {
        return Ok(None);
    };
    let key_share = shape("num_kv_heads")?.unwrap_or(8.0) / shape("num_attention_heads")?.unwrap_or(32.0);
    let layer = hidden * (2.0 + hidden * (2.0 + 2.0 * key_share) + 3.0 * shape("ffn_hidden_size")?.unwrap_or(8192.0));
    let weights = layers * layer + hidden * (2.0 * shape("vocab_size")?.unwrap_or(32_000.0) + 1.0);
    let width = |key: &str, usual: f64| match workload.word(&[key]).as_deref() {
        Some("fp64") => 8.0,
        Some("fp32") => 4.0,
        Some("fp16" | "bf16") => 2.0,
        Some("int8" | "uint8") => 1.0,
        _ => usual,
    };
    Ok(Some(weights * (width("model.model_datatype", 2.0) + 3.0 * width("model.optimizer_datatype", 4.0))))
}
