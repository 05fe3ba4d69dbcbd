//! Reading measurements from whatever files a user has.

use std::path::PathBuf;

use super::script::NO_DRIVER;
use crate::formats::points::{self, Point};
use crate::formats::{fio_json, gdsio_log};
use crate::input::{Error, Files, Result, Source};

#[derive(Default)]
pub struct Measurements {
    pub points: Vec<Point>,
    pub warnings: Vec<String>,
    /// A log says that nvidia-fs was not loaded.
    pub without_driver: bool,
}

/// Reads gdsio logs, points files and fio's JSON, each known by its content.
pub fn read_measurements(files: &dyn Files, paths: &[PathBuf]) -> Result<Measurements> {
    let mut all = Measurements::default();
    for path in paths {
        let source = Source::read(files, path)?;
        let (points, warnings) = match &source.text {
            text if fio_json::detect(text) => fio_json::read(&source).map(|report| (report.points, report.warnings))?,
            text if points::detect(text) => (points::read(&source)?, Vec::new()),
            text if gdsio_log::detect(text) => gdsio_log::read(&source).map(|log| (log.points(), log.warnings))?,
            _ => {
                return Err(Error::new("this file holds no measurements that gdssim knows")
                    .in_file(&source.name)
                    .help("give gdsio's output, a points CSV, or the output of fio --output-format=json"));
            }
        };
        all.without_driver |= source.text.lines().any(|line| line.trim() == NO_DRIVER);
        all.points.extend(points);
        all.warnings.extend(warnings.into_iter().chain(source.garbled()));
    }
    Ok(all)
}

/// A row in a few words, such as "GPUD read, 4 x 1 MiB".
pub fn describe(point: &Point) -> String {
    let variant = Some(&point.variant).filter(|name| !["", "base", "default"].contains(&name.as_str()));
    if !point.workload.is_empty() {
        let ranks = point.gpus_per_client.or(point.gpus).or(point.threads).unwrap_or(1);
        let what = if point.accelerator.is_empty() && point.size.is_some() { &point.op } else { &point.accelerator };
        let tool = if point.workload == "model-load" { &point.tool } else { "" };
        let size =
            point.size.filter(|_| point.accelerator.is_empty()).map(|size| format!(", {size}")).unwrap_or_default();
        let text = format!("{} {what}{tool}", point.workload).trim_end().to_owned();
        let text = format!("{text}, {} x {ranks}{size}", point.clients.unwrap_or(1));
        return variant.map_or(text.clone(), |variant| format!("{variant}: {text}"));
    }
    let gpus = point.gpus.filter(|gpus| *gpus > 1).map(|gpus| format!("{gpus} GPUs"));
    let load = point.threads.zip(point.size).map(|(threads, size)| format!("{threads} x {size}"));
    let load = load.into_iter().chain(point.depth.filter(|depth| *depth > 1).map(|depth| format!("depth {depth}")));
    let load = load.chain(point.read_pct.filter(|_| point.is_mixed()).map(|percent| format!("{percent}% reads")));
    let telling = ["-p", "-b", "-U", "bidirectional", "latency"];
    let flags = point.flags.split_whitespace().filter(|word| telling.contains(word)).map(str::to_owned);
    let parts =
        [Some(format!("{} {}", point.xfer, point.op).trim().to_owned()), gpus].into_iter().flatten().chain(load);
    let text = parts.chain(flags).collect::<Vec<_>>().join(", ");
    variant.map_or(text.clone(), |variant| format!("{variant}: {text}"))
}

/// Whether a row has a figure to fit to.
pub fn is_measured(point: &Point) -> bool {
    point.gib_s.is_some() || point.latency_us.is_some()
}
