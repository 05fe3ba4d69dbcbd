//! Predicted against measured.

use indexmap::IndexMap;

use super::FLATTERED;
use crate::formats::points::Point;
use crate::report::plot::chart::{Axis, Mark, Series, Sheet, Style, XyChart};
use crate::report::plot::{Colour, Figure};
use crate::report::words::share;
use crate::study::calibrate::Calibration;
use crate::study::calibrate::benchmark::Prediction;
use crate::study::calibrate::errors::{Errors, relative};
use crate::study::validation::{Basis, Row, Validation};

/// The band around the diagonal.
const BAND: f64 = 0.2;
/// Slower rows are tiny messages. They would squeeze the rest into a corner.
const SLOWEST_SHOWN: f64 = 0.02;

/// A row's path, and its measured and predicted GiB/s.
type Spot<'a> = (&'a str, f64, f64);

fn spot<'a>(point: &Point, prediction: &'a Prediction, predicted: Option<f64>) -> Option<Spot<'a>> {
    Some((prediction.path, point.gib_s?, predicted?))
}

fn scatter(title: &str, spots: Vec<Spot>) -> Option<XyChart> {
    let errors = Errors::of(spots.iter().map(|spot| relative(spot.2, spot.1)))?;
    let all_slow = spots.iter().all(|spot| spot.1 < SLOWEST_SHOWN);
    let mut paths: IndexMap<&str, Vec<(f64, f64)>> = IndexMap::new();
    for (path, measured, predicted) in spots.into_iter().filter(|spot| all_slow || spot.1 >= SLOWEST_SHOWN) {
        paths.entry(path).or_default().push((measured, predicted));
    }
    let series = paths
        .into_iter()
        .map(|(path, spots)| Series::new(path, Style::marks(Colour::of_path(path), Mark::Disc), spots));
    let heading = format!("{title} (GiB/s), median error {}", share(errors.median));
    let chart = XyChart::new(Axis::log("Measured (GiB/s)"), Axis::log(heading), series.collect());
    Some(XyChart { diagonal: Some(BAND), height: 390.0, ..chart })
}

fn sheet(subtitle: String, charts: [Option<XyChart>; 2], footnote: &str) -> Figure {
    let mut sheet = Sheet::new("Predicted against measured throughput", subtitle).row(charts.into_iter().flatten());
    sheet.footnote = format!(
        "The band is ±{:.0}%. Rows under {SLOWEST_SHOWN} GiB/s are scored but not drawn. {footnote}",
        BAND * 100.0
    );
    sheet.figure()
}

pub fn validation_plot(found: &Validation) -> Figure {
    let spots = |wanted: fn(Basis) -> bool, figure: fn(&Row) -> Option<f64>| {
        let rows = found.systems.iter().filter(|system| wanted(system.basis)).flat_map(|system| system.counted());
        rows.filter_map(|row| spot(&row.point, &row.prediction, figure(row))).collect()
    };
    let subtitle = match &found.systems[..] {
        [system] => format!("{}: {}", system.id, system.description),
        systems => format!("Every row of {} real systems", systems.len()),
    };
    let calibrated = scatter("Calibrated", spots(|basis| basis != Basis::Blind, |row| row.predicted_gib_s));
    sheet(subtitle, [calibrated, scatter("Blind", spots(|_| true, |row| row.blind_gib_s))], FLATTERED)
}

pub fn calibration_plot(calibration: &Calibration) -> Figure {
    let rows = || calibration.rows.iter();
    let after = rows().filter_map(|row| spot(&row.point, &row.held_out, Some(row.held_out.gib_s)));
    let before = rows().filter_map(|row| spot(&row.point, &row.uncalibrated, Some(row.uncalibrated.gib_s)));
    let charts = [scatter("Uncalibrated", before.collect()), scatter("Calibrated", after.collect())];
    sheet("Each calibrated row is predicted by a fit that did not see it".to_owned(), charts, "")
}
