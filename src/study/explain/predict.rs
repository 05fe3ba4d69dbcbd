//! What a machine with some faults would give for measured rows.

use crate::formats::points::Point;
use crate::input::Result;
use crate::scenario::{Document, Scenario};
use crate::study::calibrate::benchmark::{BenchmarkRun, Conventions, Prediction, Testbed};
use crate::study::memo::Memo;

type Method = fn(&BenchmarkRun, &Scenario) -> Result<Prediction>;

/// Each row's prediction by `method`. Rows that come to the same scenario are worked out once.
pub fn predict(
    document: &Document,
    assignments: &[String],
    points: &[&Point],
    method: Method,
) -> Result<Vec<Prediction>> {
    let (bench, known) = (Testbed::new(&document.with(assignments)?)?, Memo::default());
    let of_point = |point: &&Point| {
        let trial = bench.trial(point, &Conventions::default())?;
        known.get(trial.identity(), || method(&trial, &trial.check_on(&bench)?))
    };
    points.iter().map(of_point).collect()
}

pub fn logarithms(predictions: &[Prediction]) -> Vec<f64> {
    predictions.iter().map(|prediction| prediction.gib_s.max(1e-9).ln()).collect()
}
