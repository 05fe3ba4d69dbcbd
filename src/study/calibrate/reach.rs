//! What a calibration keeps of its own uncertainty: how wide its ranges must be, and which runs it has seen.

use indexmap::IndexMap;
use serde::Serialize;

use super::benchmark::Prediction;
use crate::input::join_key;
use crate::study::quantile::quantile;

/// A few rows cannot show that a range may be narrower than this.
const LEAST_SCALE: f64 = 0.15;
/// Measurements are not exact, and some are of faulty machines, so ranges are scaled to hold under nine in ten of them.
const HELD: f64 = 0.83;

#[derive(Serialize)]
pub struct Reach {
    pub range_scale: f64,
    /// By kind of route: the smallest and the largest request.
    pub measured_kib: IndexMap<String, [f64; 2]>,
}

/// The scale that holds enough of the rows, given the one that each needs.
pub fn range_scale(needed: impl IntoIterator<Item = f64>) -> Option<f64> {
    Some(quantile(needed, HELD)?.max(LEAST_SCALE))
}

impl Reach {
    /// Of rows that were predicted by fits that did not see them, each with its measured rate.
    pub fn of<'a>(rows: impl Iterator<Item = (&'a Prediction, Option<f64>)> + Clone) -> Option<Self> {
        let mut measured_kib = IndexMap::new();
        for (prediction, _) in rows.clone() {
            let kib = (prediction.mean_bytes / 1024.0).ceil();
            let sizes: &mut [f64; 2] = measured_kib.entry(prediction.kind.clone()).or_insert([kib; 2]);
            *sizes = [sizes[0].min(kib), sizes[1].max(kib)];
        }
        Some(Self {
            range_scale: range_scale(rows.filter_map(|(prediction, measured)| prediction.scale_to_hold(measured)))?,
            measured_kib,
        })
    }

    /// The lines of a calibration's `[fit]` table.
    pub fn toml(&self) -> String {
        let line = |(kind, sizes): (&String, &[f64; 2])| {
            format!("{} = [{}, {}]\n", join_key(&["measured_kib", kind]), sizes[0], sizes[1])
        };
        format!("range_scale = {:.2}\n{}", self.range_scale, self.measured_kib.iter().map(line).collect::<String>())
    }
}
