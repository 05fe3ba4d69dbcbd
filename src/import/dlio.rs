//! DLIO's workloads, as jobs. Where a key is absent, DLIO's own default stands.

use super::jobs::{Job, JobFile};
use super::page::Entry;
use super::site::Site;
use crate::formats::dlio::Workload;
use crate::input::Result;
use crate::path::Path;
use crate::units::{Bytes, Time};

/// The limits of a training job. Beyond the first, a file is never read to its end in a run anyway.
const MOST_SAMPLES_PER_FILE: u32 = 1 << 24;
const MOST_PREFETCH: u32 = 1024;
/// The widest spread of normally distributed sizes, as a share of their mean.
const WIDEST_NORMAL: f64 = 0.6;
/// Assumed: a step must take some time, and this is too short to hide any read.
const NO_COMPUTE: Time = Time::millis(1);
/// The buffer of TensorFlow's reader of records.
const RECORD_BUFFER: Bytes = Bytes::kib(256);
/// Assumed, as for MLPerf Storage's runs on object storage.
const OBJECT_REQUEST: Bytes = Bytes::mib(16);

pub fn jobs(workloads: &[Workload], site: &Site) -> Result<JobFile> {
    let mut file = JobFile::default();
    for workload in workloads {
        let mut translation = Translation { workload, site, warnings: Vec::new() };
        let jobs = translation.jobs()?;
        file.warnings.extend(translation.warnings.iter().map(|warning| format!("{}: {warning}", workload.file())));
        let name = if workloads.len() > 1 { workload.word(&["model.name", "model"]) } else { None };
        file.stages.push((name.unwrap_or_default(), jobs));
        file.unmodelled.extend(workload.unused_keys());
    }
    Ok(file)
}

fn size(key: &str, bytes: f64) -> Entry {
    Entry::size(key, Bytes(bytes.round() as u64))
}

struct Translation<'a> {
    workload: &'a Workload,
    site: &'a Site,
    warnings: Vec<String>,
}

struct Training {
    entries: Vec<Entry>,
    step: Time,
    steps_in_epoch: Option<f64>,
}

impl Translation<'_> {
    fn jobs(&mut self) -> Result<Vec<Job>> {
        let workload = self.workload;
        let is_object_store = self.is_object_store();
        let trains = workload.flag("workflow.train");
        let training = if trains == Some(false) { None } else { self.training(is_object_store)? };
        if trains == Some(true) && training.is_none() {
            self.warn("it gives no size of a sample, so its training is left out");
        }
        let saves = workload.flag("workflow.checkpoint").unwrap_or(training.is_none());
        let checkpoint = if saves { self.checkpoint(training.as_ref())? } else { None };
        let named = [("train", training.map(|training| training.entries)), ("save", checkpoint)];
        let job = |(name, entries): (&str, Option<_>)| Some(Job::of_application(name, Path::Bounce, entries?));
        Some(Vec::from_iter(named.into_iter().filter_map(job))).filter(|jobs| !jobs.is_empty()).ok_or_else(|| {
            let help = "give dataset.record_length_bytes, or the model's size and workflow.checkpoint";
            workload.error("this DLIO workload neither trains nor checkpoints").help(help)
        })
    }

    fn warn(&mut self, warning: impl Into<String>) {
        self.warnings.push(warning.into());
    }

    fn count(&self, key: &str) -> Result<Option<u32>> {
        Ok(self.workload.number(&[key])?.map(|count| count.ceil() as u32))
    }

    fn is_zero(&self, key: &str) -> bool {
        self.workload.word(&[key]).as_deref() == Some("0")
    }

    fn is_object_store(&mut self) -> bool {
        let Some(kind) = self.workload.word(&["storage.storage_type"]).filter(|kind| kind != "local_fs") else {
            return false;
        };
        let is_object_store = ["s3", "aistore"].contains(&kind.as_str());
        let what = if is_object_store { "object storage" } else { "other storage" };
        self.warn(format!(
            "storage_type is {kind}, but the jobs use the machine's drives; to put them on {what}, add a [storage] \
             table and its servers, as the scenario cloud-cache does"
        ));
        is_object_store
    }

    fn library(&mut self, is_object_store: bool) -> &'static str {
        let workload = self.workload;
        let (framework, format) = (workload.word(&["framework"]), workload.word(&["dataset.format"]));
        match workload.word(&["reader.data_loader"]).or(framework).as_deref() {
            Some("tensorflow") => return "tf-data",
            None if format.as_deref() == Some("tfrecord") => return "tf-data",
            Some("dali" | "native_dali") => return "dali",
            Some("pytorch") => {}
            None => self.warn("it names no framework or data_loader, so PyTorch's loader is assumed"),
            Some(other) => self.warn(format!("the loader `{other}` is taken for PyTorch's")),
        }
        if !is_object_store {
            return if workload.flag("reader.odirect") == Some(true) { "dataloader-direct" } else { "dataloader" };
        }
        let client = workload.word(&["storage.storage_library", "storage.storage_options.storage_library"]);
        if client.as_deref() != Some("s3dlio") {
            self.warn("its client of the object storage is taken for s3dlio");
        }
        "s3dlio"
    }

    fn sample(&self) -> Result<Option<f64>> {
        let elements = self.workload.numbers(&["dataset.record_dims"])?;
        if elements.is_empty() {
            return self.workload.number(&["dataset.record_length_bytes", "dataset.record_length"]);
        }
        Ok(Some(elements.iter().product::<f64>() * self.width("dataset.record_element_type", 1.0)))
    }

    /// The bytes of a number whose type, such as `fp16` or `uint8`, ends in its bits.
    fn width(&self, key: &str, usual: f64) -> f64 {
        let bits = |name: String| name.trim_start_matches(char::is_alphabetic).parse::<u8>().ok();
        self.workload.word(&[key]).and_then(bits).map_or(usual, |bits| f64::from(bits) / 8.0)
    }

    /// DLIO draws the two sides of a square sample apart, each with the spread that would give the stated one if both
    /// were equal. The variance of their product is `stated² / 2 + stated⁴ / (16 sample²)`.
    fn spread(&self, sample: f64) -> Result<Option<f64>> {
        let stated = self.workload.number(&["dataset.record_length_bytes_stdev", "dataset.record_length_stdev"])?;
        Ok(stated.map(|stated| stated * (0.5 + (stated / sample / 4.0).powi(2)).sqrt()))
    }

    /// The batches that are loaded ahead.
    fn prefetch(&self, library: &str, workers: u32, per_file: u32, batch: u32) -> Result<u32> {
        let asked = self.count("reader.prefetch_size")?.unwrap_or(2);
        Ok(match library {
            // Each reader also holds a file ready, which counts where a file is no more than a batch.
            "tf-data" if per_file <= batch => asked.saturating_add(workers.saturating_mul(per_file) / batch),
            "tf-data" | "dali" => asked,
            // PyTorch's workers share them out. Each has at least one, and two where the size is 0.
            _ => workers.saturating_mul(if self.is_zero("reader.prefetch_size") { 2 } else { asked.div_ceil(workers) }),
        })
    }

    fn request(&self, library: &str) -> Result<Option<Entry>> {
        let is_records = self.workload.word(&["dataset.format"]).map_or(library == "tf-data", |it| it == "tfrecord");
        let key = "training.request";
        Ok(match library {
            "tf-data" if is_records => Some(match self.workload.number(&["reader.transfer_size"])? {
                Some(buffer) => size(key, buffer),
                None => Entry::size(key, RECORD_BUFFER).note("TensorFlow's own buffer"),
            }),
            "s3dlio" => Some(Entry::size(key, OBJECT_REQUEST).note("assumed")),
            _ => None,
        })
    }

    fn at_most(&mut self, key: &str, count: u32, most: u32) -> Entry {
        if count > most {
            self.warn(format!("`{key}` would be {count}, and is lowered to its limit of {most}"));
        }
        Entry::new(key, count.min(most))
    }

    fn training(&mut self, is_object_store: bool) -> Result<Option<Training>> {
        let Some(sample) = self.sample()? else { return Ok(None) };
        let per_file = self.count("dataset.num_samples_per_file")?.unwrap_or(1);
        let (workers, batch) =
            (self.count("reader.read_threads")?.unwrap_or(1), self.count("reader.batch_size")?.unwrap_or(1));
        if self.is_zero("reader.read_threads") {
            self.warn(
                "with read_threads 0 the training process reads for itself, but one worker stands in for it here",
            );
        }
        let step = self.workload.number(&["train.computation_time", "train.computation_time.mean"])?;
        if step.is_none() {
            self.warn(format!("there is no train.computation_time, so a step is assumed to take {NO_COMPUTE}"));
        }
        let step = step.map_or(NO_COMPUTE, Time::from_secs);
        let (spread, library) = (self.spread(sample)?, self.library(is_object_store));
        let is_wide = spread.is_some_and(|spread| spread > WIDEST_NORMAL * sample);
        let prefetch = self.prefetch(library, workers, per_file, batch)?;
        let samples = self.count("dataset.num_files_train")?.map(|files| f64::from(files) * f64::from(per_file));
        let entries = [
            Some(Entry::new("library", library)),
            Some(size("training.sample", sample)),
            spread.map(|spread| size("training.sample_spread", spread).note("that of the files that DLIO generates")),
            is_wide.then(|| Entry::new("training.sample_distribution", "gamma").note("assumed for so wide a spread")),
            Some(self.at_most("training.samples_per_file", per_file, MOST_SAMPLES_PER_FILE)),
            Some(Entry::new("training.batch", batch)),
            Some(Entry::time("training.step", step)),
            Some(Entry::new("training.workers", workers)),
            Some(self.at_most("training.prefetch", prefetch, MOST_PREFETCH)),
            self.request(library)?,
            samples.map(|samples| size("training.dataset", samples * sample)),
            Some(Entry::new("training.epochs", self.count("train.epochs")?.unwrap_or(1))),
        ];
        let steps_in_epoch =
            samples.map(|samples| (samples / f64::from(batch) / f64::from(self.site.all_gpus)).floor().max(1.0));
        Ok(Some(Training { entries: entries.into_iter().flatten().collect(), step, steps_in_epoch }))
    }

    fn checkpoint(&mut self, training: Option<&Training>) -> Result<Option<Vec<Entry>>> {
        // DLIO counts its checkpoints only where it does not train.
        let skips = |key| training.is_none() && self.is_zero(key);
        let (skips_save, skips_restore) =
            (skips("checkpoint.num_checkpoints_write"), skips("checkpoint.num_checkpoints_read"));
        let Some(bytes) = self.checkpoint_bytes()?.filter(|_| !(skips_save && skips_restore)) else { return Ok(None) };
        let entries = [
            Some(Entry::new("library", "torch")),
            Some(size("checkpoint.size", bytes)),
            self.shards()?.map(|shards| Entry::new("checkpoint.shards", shards).note("without ZeRO, one copy writes")),
            self.interval(training)?.map(|every| Entry::time("checkpoint.every", every)),
            skips_save.then(|| Entry::new("checkpoint.save", false)),
            skips_restore.then(|| Entry::new("checkpoint.restore", false)),
            training.map(|_| Entry::new("checkpoint.stalls", "train")),
        ];
        Ok(Some(entries.into_iter().flatten().collect()))
    }

    /// A figure of the model, which older versions have under `checkpoint`.
    fn of_model(&self, key: &str) -> Result<Option<f64>> {
        self.workload.number(&[&format!("model.{key}"), &format!("checkpoint.{key}")])
    }

    /// How many GPUs write, unless all do.
    fn shards(&mut self) -> Result<Option<u32>> {
        let degree = |kind: &str| {
            let keys = [format!("model.parallelism.{kind}"), format!("checkpoint.{kind}_parallelism")];
            Ok::<_, crate::input::Error>(self.workload.number(&[&keys[0], &keys[1]])?.unwrap_or(1.0))
        };
        let (copy, gpus) = ((degree("tensor")? * degree("pipeline")?).ceil() as u32, self.site.all_gpus);
        if copy > gpus {
            self.warn(format!("one copy of the model spans {copy} GPUs, but the machine's {gpus} write all of it"));
        }
        let all_write = self.of_model("parallelism.zero_stage")?.is_some()
            || self.workload.word(&["checkpoint.type"]).as_deref() == Some("all_ranks");
        Ok(Some(copy).filter(|copy| !all_write && *copy < gpus))
    }

    fn interval(&mut self, training: Option<&Training>) -> Result<Option<Time>> {
        let number = |key| self.workload.number(&[key]);
        let Some(training) = training else {
            return Ok(number("checkpoint.time_between_checkpoints")?.map(Time::from_secs));
        };
        let steps = match number("checkpoint.steps_between_checkpoints")? {
            Some(steps) => Some(steps),
            None => {
                let epochs = number("checkpoint.epochs_between_checkpoints")?.unwrap_or(1.0);
                training.steps_in_epoch.map(|steps| steps * epochs)
            }
        };
        if steps.is_none() {
            self.warn("it saves between epochs, whose length needs dataset.num_files_train; set `checkpoint.every`");
        }
        Ok(steps.map(|steps| training.step * steps))
    }

    fn checkpoint_bytes(&mut self) -> Result<Option<f64>> {
        if let Some(bytes) = self.transformer_bytes()? {
            return Ok(Some(bytes));
        }
        let listed = self.of_model("model_size_bytes")?.or(self.of_model("model_size")?).unwrap_or(0.0)
            + self.of_model("optimization_groups")?.unwrap_or(0.0)
            + self.of_model("num_layers")?.unwrap_or(1.0) * self.of_model("layer_parameters")?.unwrap_or(0.0);
        self.warn(match listed > 0.0 {
            true => "the sizes that it lists are taken for one whole checkpoint, in bytes",
            false => "it gives no size of a checkpoint, so that is left out",
        });
        Ok(Some(listed).filter(|listed| *listed > 0.0))
    }

    /// The weights of a model like Llama, and the three copies that its optimiser keeps.
    fn transformer_bytes(&self) -> Result<Option<f64>> {
        let shape = |key: &str| self.workload.number(&[&format!("model.transformer.{key}")]);
        let Some((hidden, layers)) = shape("hidden_size")?.zip(self.workload.number(&["model.num_layers"])?) else {
            return Ok(None);
        };
        let key_share = shape("num_kv_heads")?.unwrap_or(8.0) / shape("num_attention_heads")?.unwrap_or(32.0);
        let feed_forward = shape("ffn_hidden_size")?.unwrap_or(8192.0);
        let layer = hidden * (2.0 + hidden * (2.0 + 2.0 * key_share) + 3.0 * feed_forward);
        let weights = layers * layer + hidden * (2.0 * shape("vocab_size")?.unwrap_or(32_000.0) + 1.0);
        Ok(Some(
            weights * (self.width("model.model_datatype", 2.0) + 3.0 * self.width("model.optimizer_datatype", 4.0)),
        ))
    }
}
