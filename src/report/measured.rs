//! Real measurements, matched to the runs that simulate the same thing.

use super::saved::document_of;
use super::words::counted;
use crate::formats::points::Point;
use crate::input::{Error, FromItem, Named, Result};
use crate::sim::results::{Results, Run};
use crate::study::calibrate::benchmark::Xfer;
use crate::units::Bytes;
use crate::workload::Job;

/// What a benchmark asks for.
#[derive(Clone, Debug, PartialEq)]
pub struct Conditions {
    path: String,
    op: String,
    size: Bytes,
    gpus: u64,
    /// Of all GPUs together, as gdsio prints them.
    threads: u64,
    depth: u32,
}

impl Conditions {
    /// None unless the run is one plain benchmark.
    pub fn of_run(results: &Results, run: &Run) -> Result<Option<Self>> {
        let document = document_of(results, run)?;
        let jobs = document.tree.get("job").map(Named::<Job>::from_item).transpose()?.unwrap_or_default();
        let (Some((_, spec)), Some((_, job)), 1) = (jobs.first(), run.jobs.first(), run.jobs.len()) else {
            return Ok(None);
        };
        Ok(spec.synthetic().filter(|load| load.rate.is_none() && load.compute.is_none()).map(|load| Self {
            path: job.path.clone(),
            op: load.op.word().to_owned(),
            size: load.mean_size(),
            gpus: job.gpus,
            threads: job.gpus * u64::from(load.thread_count()),
            depth: *load.depth,
        }))
    }
}

impl std::fmt::Display for Conditions {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (threads, gpus) = (counted(self.threads as usize, "thread"), counted(self.gpus as usize, "GPU"));
        let depth = if self.depth > 1 { format!(" at depth {}", self.depth) } else { String::new() };
        write!(f, "{} {} of {}, {threads}{depth} on {gpus}", self.path, self.op, self.size)
    }
}

#[derive(Clone, Debug)]
pub struct Measurement {
    conditions: Conditions,
    pub gib_s: f64,
    pub latency_us: Option<f64>,
}

impl Measurement {
    /// None for a row that lacks a throughput, or is not one kind of storage I/O by itself.
    pub fn of(point: &Point) -> Option<Self> {
        if point.is_mixed() {
            return None;
        }
        let conditions = Conditions {
            path: Xfer::named(&point.xfer).ok()?.path().word().to_owned(),
            op: point.op.clone(),
            size: point.size?,
            gpus: point.gpus.unwrap_or(1).max(1).into(),
            threads: point.threads?.into(),
            depth: point.depth.unwrap_or(1),
        };
        Some(Self { conditions, gib_s: point.gib_s?, latency_us: point.latency_us })
    }
}

#[derive(Default)]
pub struct Overlay {
    /// By run.
    pub simulated: Vec<Option<Conditions>>,
    pub measurements: Vec<Measurement>,
}

impl Overlay {
    fn like(&self, run: usize, adjust: impl Fn(&mut Conditions, &Conditions)) -> Vec<&Measurement> {
        let Some(Some(simulated)) = self.simulated.get(run) else { return Vec::new() };
        let matches = |measurement: &&Measurement| {
            let mut wanted = simulated.clone();
            adjust(&mut wanted, &measurement.conditions);
            wanted == measurement.conditions
        };
        self.measurements.iter().filter(matches).collect()
    }

    /// The measurements of just what a run simulates.
    pub fn of_run(&self, run: usize) -> Vec<&Measurement> {
        self.like(run, |_, _| {})
    }

    /// The measurements that differ from a run at most in the swept `key`, each with its value of that key.
    pub fn along(&self, run: usize, key: &str) -> Vec<(f64, &Measurement)> {
        let placed = |found: Vec<_>, x: fn(&Conditions) -> f64| {
            found.into_iter().map(|it: &Measurement| (x(&it.conditions), it)).collect()
        };
        match key.rsplit('.').next() {
            Some("size") => placed(self.like(run, |wanted, it| wanted.size = it.size), |it| it.size.as_f64()),
            Some("threads") => placed(self.like(run, |wanted, it| wanted.threads = it.threads), |it| {
                it.threads as f64 / it.gpus as f64
            }),
            _ => Vec::new(),
        }
    }

    /// How many measurements match a run or, if they may lie `between` runs, its sweep. Having none is an error.
    pub fn matched(&self, runs: &[Run], between: bool) -> Result<usize> {
        let near = runs.iter().enumerate().flat_map(|(index, run)| {
            let along = run
                .settings
                .keys()
                .filter(move |_| between)
                .flat_map(move |key| self.along(index, key))
                .map(|(_, it)| it);
            self.of_run(index).into_iter().chain(along)
        });
        let matched: std::collections::HashSet<_> = near.map(std::ptr::from_ref).collect();
        let help = match (self.measurements.first(), self.simulated.iter().flatten().next()) {
            _ if !matched.is_empty() => return Ok(matched.len()),
            (None, _) => "a measurement needs gdsio's transfer type, a size, threads and a throughput".to_owned(),
            (_, None) => {
                "only a scenario with one job of a fixed size and threads can be compared with gdsio".to_owned()
            }
            (Some(measured), Some(run)) => {
                format!("the first measurement is {}; the first run is {run}", measured.conditions)
            }
        };
        Err(Error::new("no measurement has the path, operation, size, threads, depth and GPUs of any run").help(help))
    }
}
