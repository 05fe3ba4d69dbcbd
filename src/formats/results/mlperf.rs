//! The `summary.json` of MLPerf Storage and DLIO. Its `MB` are MiB and its `GB` are GiB.

use std::sync::Arc;

use super::rows::{MIB, Rows, gib_s};
use crate::formats::points::Point;
use crate::formats::text::json_documents;
use crate::input::{Item, Result, Source, Value};
use crate::units::{Bytes, Rate};

const TRAINING_RATE: &str = "train_io_mean_MB_per_second";
/// An accelerator, and the samples that it takes in a second when it is busy.
type Pace = (&'static str, f64);
/// A summary names neither its workload nor its accelerator, so the bytes in a sample and the pace tell them.
const WORKLOADS: [(&str, f64, &[Pace]); 3] = [
    ("unet3d", 146_600_628.0, &[("h100", 7.0 / 0.323), ("a100", 7.0 / 0.636), ("b200", 7.0 / 0.162)]),
    ("resnet50", 114_660.0, &[("h100", 400.0 / 0.224), ("a100", 400.0 / 0.435)]),
    ("cosmoflow", 2_828_486.0, &[("h100", 1.0 / 0.0035), ("a100", 1.0 / 0.00551)]),
];

pub fn detect(text: &str) -> bool {
    text.contains("\"metric\"") && (text.contains(TRAINING_RATE) || text.contains("_checkpoint_io_mean_GB_per_second"))
}

pub fn read(source: &Arc<Source>, rows: &mut Rows) -> Result<()> {
    // Python writes NaN for a mean of nothing, which is not JSON.
    let source = Source::inline(&source.name, source.text.replace("NaN", "0.0"));
    for span in json_documents(&source.text).into_iter().filter(|span| detect(&source.text[span.clone()])) {
        add(&Item::parse_json(&source, span)?, rows);
    }
    Ok(())
}

fn add(root: &Item, rows: &mut Rows) {
    let number = |keys: &[&str]| {
        match &root.at(keys)?.value {
            Value::Integer(whole) => Some(*whole as f64),
            Value::Float(number) => Some(*number),
            Value::Text(text) => text.parse().ok(),
            _ => None,
        }
        .filter(|number| (1e-9..1e12).contains(number))
    };
    let metric = |name: &str| number(&["metric", name]);
    let (accelerators, hosts) = (number(&["num_accelerators"]), number(&["num_hosts"]));
    let run = Point {
        variant: "base".to_owned(),
        tool: "mlperf-storage".to_owned(),
        clients: hosts.map(|hosts| hosts.ceil() as u32),
        gpus_per_client: accelerators.map(|all| (all / hosts.unwrap_or(1.0)).ceil() as u32),
        origin: root.get("metric").unwrap_or(root).key_origin.clone(),
        ..Point::default()
    };
    let may_cache = root.get("potential_caching").map(Item::to_json);
    if may_cache.as_ref().and_then(|hosts| hosts.as_array()).is_some_and(|hosts| hosts.contains(&1.into())) {
        rows.warn(None, "its data fit in the hosts' memory, so some can have come from the page cache");
    }
    if metric("eval_io_mean_MB_per_second").is_some() {
        rows.warn(None, "left out its evaluation, which is not modelled");
    }
    if let Some(mib_s) = metric(TRAINING_RATE) {
        let (samples, busy) = (metric("train_throughput_mean_samples_per_second"), metric("train_au_mean_percentage"));
        let is_near =
            |seen: Option<f64>, known: f64, share| seen.is_some_and(|seen| (seen / known - 1.0).abs() < share);
        let known =
            WORKLOADS.iter().find(|(_, sample, _)| is_near(samples.map(|each| mib_s * MIB / each), *sample, 0.02));
        let pace = samples.zip(busy).zip(accelerators).map(|((samples, busy), all)| samples / all / (busy / 100.0));
        let accelerator = known.and_then(|(.., paces)| paces.iter().find(|(_, known)| is_near(pace, *known, 0.15)));
        if accelerator.is_none() {
            rows.warn(None, "its figures fit no workload that gdssim knows; fill in `workload` and `accelerator`");
        }
        rows.warn(None, "a summary does not show read_threads; put it in `threads`, or 4 is assumed");
        rows.points.push(Point {
            workload: known.map_or("training", |(name, ..)| name).to_owned(),
            accelerator: accelerator.map_or("", |(name, _)| name).to_owned(),
            op: "read".to_owned(),
            gib_s: gib_s(Rate(mib_s * MIB)),
            au_pct: busy.map(|busy| busy.min(100.0)),
            ..run.clone()
        });
    }
    for (phase, op) in [("save", "write"), ("load", "read")] {
        let Some(rate) = metric(&format!("{phase}_checkpoint_io_mean_GB_per_second")) else { continue };
        let seconds = metric(&format!("{phase}_checkpoint_duration_mean_seconds"));
        let size = metric("checkpoint_size_GB").or(seconds.map(|seconds| seconds * rate));
        rows.points.push(Point {
            workload: format!("dlio-checkpoint-{phase}"),
            op: op.to_owned(),
            dataset: size.map(|gib| Bytes((gib * Bytes::gib(1).as_f64()) as u64)),
            gib_s: Some(rate),
            seconds,
            ..run.clone()
        });
    }
}
