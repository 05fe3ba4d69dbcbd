//! Fitting the spread of the drives' latency to measured percentiles, which only a simulation can predict.

use serde_json::json;

use super::errors::{Errors, relative};
use super::system::MeasuredSystem;
use super::values::{ParameterKey, Values};
use crate::formats::points::Point;
use crate::input::Result;

const JITTERS: [f64; 9] = [0.02, 0.05, 0.1, 0.15, 0.22, 0.3, 0.45, 0.65, 1.0];

/// The rows that give a 99th percentile.
pub fn rows<'a>(points: &[&'a Point]) -> Vec<&'a Point> {
    points.iter().copied().filter(|point| point.p99_us.is_some() && point.latency_us.is_some()).collect()
}

/// The `jitter` of the drives in `place` with which p99 stands as far above the mean as it was measured to, and the
/// error of p99 that is left.
pub fn fit(
    subject: &MeasuredSystem,
    values: &Values,
    place: ParameterKey,
    rows: &[&Point],
) -> Result<Option<(Values, Errors)>> {
    let mut best: Option<(f64, Values, Errors)> = None;
    for jitter in JITTERS {
        let mut tried = values.clone();
        tried.0.push((place.clone(), json!(jitter)));
        let (mut loss, mut errors) = (0.0, Vec::new());
        for (point, prediction) in rows.iter().zip(subject.testbeds(&tried)?.simulate(rows)) {
            let prediction = prediction?;
            let (Some(mean), Some(p99)) = (point.latency_us, point.p99_us) else { continue };
            loss += (prediction.p99_us / prediction.latency_us / (p99 / mean)).ln().abs();
            errors.push(relative(prediction.p99_us, p99));
        }
        if let Some(errors) = Errors::of(errors).filter(|_| best.as_ref().is_none_or(|best| loss < best.0)) {
            best = Some((loss, tried, errors));
        }
    }
    Ok(best.map(|(_, values, errors)| (values, errors)))
}
