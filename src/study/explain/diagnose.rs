//! Ranks the faults that would make a model reproduce a real machine's measurements.

use std::collections::hash_map::{Entry, HashMap};

use serde::Serialize;

use super::faults::{Fault, Form, candidates};
use crate::formats::points::Point;
use crate::input::{Error, Result};
use crate::scenario::{Document, Scenario};
use crate::study::calibrate::benchmark::{BenchmarkRun, Conventions, Prediction, Testbed};
use crate::study::calibrate::describe;
use crate::study::sweep::{all_cores, in_parallel};

/// The most runs that are simulated for each fault.
const MOST_RUNS: usize = 24;
/// A mismatch up to this is what a healthy machine shows against an uncalibrated model.
const HEALTHY: f64 = 0.12;
/// A cause must leave no more mismatch than this, and no more than this share of what there was.
const EXPLAINED: f64 = 0.25;
const LEFT_OVER: f64 = 0.6;
/// What each value that was read off the measurements counts against a cause, since it helps any cause to fit.
const PER_FREEDOM: f64 = 0.015;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Finding {
    AsPredicted,
    Explained,
    Unexplained,
}

#[derive(Serialize)]
pub struct Diagnosis {
    pub finding: Finding,
    /// The root mean square of the relative differences in throughput, for the machine as it is described.
    pub mismatch: f64,
    /// The causes that reduce it, the likeliest first.
    pub causes: Vec<Cause>,
    pub runs: Vec<Compared>,
}

#[derive(Serialize)]
pub struct Cause {
    pub id: &'static str,
    pub cause: String,
    /// What is left of the mismatch with this fault in the model.
    pub mismatch: f64,
    /// Whether that is little enough to call it an explanation.
    pub explains: bool,
    pub confirm: &'static str,
    /// The `--set` values that put the fault into the model.
    pub set: Vec<String>,
    pub predicted_gib_s: Vec<f64>,
    #[serde(skip)]
    score: f64,
}

#[derive(Serialize)]
pub struct Compared {
    pub run: String,
    pub measured_gib_s: f64,
    pub predicted_gib_s: f64,
}

pub fn diagnose(document: &Document, points: &[Point]) -> Result<Diagnosis> {
    let measured: Vec<_> = points.iter().filter(|point| point.gib_s.is_some_and(|gib_s| gib_s > 0.0)).collect();
    if measured.is_empty() {
        return Err(
            Error::new("the measurements hold no throughput").help("give gdsio's output, with its `IoType:` lines")
        );
    }
    let count = measured.len().min(MOST_RUNS);
    let points: Vec<_> = (0..count).map(|index| measured[index * measured.len() / count]).collect();
    let document = &document.variants()?[0].1;
    let predicted = predict(document, &[], &points, BenchmarkRun::simulate_of)?;
    let before = mismatch(&points, &predicted);
    let faults = if before > HEALTHY { faults_of(document, &points)? } else { Vec::new() };
    let likely = screen(document, &faults, &points, &predicted)?;
    let tried = in_parallel(likely.len(), all_cores(), |index| {
        let (fault, form) = likely[index];
        let predicted = predict(document, &form.assignments, &points, BenchmarkRun::simulate_of);
        Ok(predicted.ok().map(|predicted| cause(fault, form, &points, predicted, before)))
    })?;
    let mut causes: Vec<_> =
        tried.into_iter().flatten().filter(|cause| cause.mismatch < before - PER_FREEDOM).collect();
    causes.sort_by(|a, b| a.score.total_cmp(&b.score));
    let finding = match causes.iter().any(|cause| cause.explains) {
        _ if before <= HEALTHY => Finding::AsPredicted,
        true => Finding::Explained,
        false => Finding::Unexplained,
    };
    let compare = |(point, predicted_gib_s): (&&Point, f64)| Compared {
        run: describe(point),
        measured_gib_s: point.gib_s.unwrap_or_default(),
        predicted_gib_s,
    };
    Ok(Diagnosis { finding, mismatch: before, causes, runs: points.iter().zip(predicted).map(compare).collect() })
}

fn faults_of(document: &Document, points: &[&Point]) -> Result<Vec<Fault>> {
    let trial = Testbed::new(document)?.trial(points[0], &Conventions::default())?.document.check()?;
    let (name, job) = trial.spec.job.last().expect("a trial has a job");
    let placement = trial.placement(name, job)?;
    let (host, gpu) = placement.gpus[0];
    let client = trial.topology.group(host);
    let storage = match placement.storage {
        Some(storage) if storage.remote.is_none() => client.machine.select(&storage.spec.drives, "nvme")?,
        _ => client.machine.select(&job.nic, "nic")?,
    };
    Ok(candidates(client, &storage, gpu, points))
}

/// The best form of each fault that helps at all, by the closed form, scaled to the simulation of the healthy machine.
fn screen<'f>(
    document: &Document,
    faults: &'f [Fault],
    points: &[&Point],
    simulated: &[f64],
) -> Result<Vec<(&'f Fault, &'f Form)>> {
    let (healthy, before) = (predict(document, &[], points, BenchmarkRun::estimate_of)?, mismatch(points, simulated));
    let left_by = |form: &Form| {
        let faulty = predict(document, &form.assignments, points, BenchmarkRun::estimate_of).ok()?;
        let scaled: Vec<_> = faulty
            .iter()
            .zip(&healthy)
            .zip(simulated)
            .map(|((faulty, healthy), simulated)| simulated * faulty / healthy)
            .collect();
        Some(mismatch(points, &scaled)).filter(|left| *left < before - PER_FREEDOM / 2.0)
    };
    let best_form = |fault: &'f Fault| {
        let scored = fault.forms.iter().filter_map(|form| Some((form, left_by(form)? + PER_FREEDOM * form.freedom)));
        scored.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(form, _)| (fault, form))
    };
    Ok(in_parallel(faults.len(), all_cores(), |index| Ok(best_form(&faults[index])))?.into_iter().flatten().collect())
}

/// The throughput of each run by `method`. Runs that come to the same scenario are worked out once.
fn predict(
    document: &Document,
    assignments: &[String],
    points: &[&Point],
    method: fn(&BenchmarkRun, &Scenario) -> Result<Prediction>,
) -> Result<Vec<f64>> {
    let (bench, mut known) = (Testbed::new(&document.with(assignments)?)?, HashMap::new());
    let of_point = |point: &&Point| {
        let trial = bench.trial(point, &Conventions::default())?;
        match known.entry(trial.identity()) {
            Entry::Occupied(same) => Ok(*same.get()),
            Entry::Vacant(new) => Ok(*new.insert(method(&trial, &trial.document.check()?)?.gib_s)),
        }
    };
    points.iter().map(of_point).collect()
}

/// Differences are taken as logarithms, so that half and double count alike.
fn mismatch(points: &[&Point], predicted: &[f64]) -> f64 {
    let squares = points
        .iter()
        .zip(predicted)
        .map(|(point, predicted)| (predicted.max(1e-9) / point.gib_s.unwrap_or(*predicted)).ln().powi(2));
    (squares.sum::<f64>() / points.len() as f64).sqrt().exp_m1()
}

fn cause(fault: &Fault, form: &Form, points: &[&Point], predicted_gib_s: Vec<f64>, before: f64) -> Cause {
    let mismatch = mismatch(points, &predicted_gib_s);
    Cause {
        id: fault.id,
        cause: if form.detail.is_empty() {
            fault.title.to_owned()
        } else {
            format!("{} ({})", fault.title, form.detail)
        },
        mismatch,
        explains: mismatch <= EXPLAINED.min(before * LEFT_OVER),
        confirm: fault.confirm,
        set: form.assignments.clone(),
        predicted_gib_s,
        score: mismatch + PER_FREEDOM * form.freedom,
    }
}
