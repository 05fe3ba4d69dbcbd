//! Predicted against measured.

use indexmap::IndexMap;

use super::chart::{Axis, Mark, Series, Sheet, Style, XyChart};
use super::{Colour, Plotter};
use crate::input::{Error, Result};
use crate::report::measured::Measurement;
use crate::sim::results::JobResult;

/// The relative error that the shaded band spans.
const BAND: f64 = 0.15;

pub fn sheet(subject: &Plotter) -> Result<Sheet> {
    let series = |pair: fn(&Measurement, &JobResult) -> Option<(f64, f64)>| {
        let mut by_path: IndexMap<&str, Vec<(f64, f64)>> = IndexMap::new();
        for member in subject.all_members() {
            let points = subject.overlay.of_run(member.index).into_iter().filter_map(|it| pair(it, member.job));
            by_path.entry(&member.run.path).or_default().extend(points);
        }
        by_path.retain(|_, points| !points.is_empty());
        let series = |(path, points)| Series::new(path, Style::marks(Colour::of_path(path), Mark::Disc), points);
        by_path.into_iter().map(series).collect::<Vec<_>>()
    };
    let throughput = series(|measured, job| Some((measured.gib_s, job.gib_s)));
    if throughput.is_empty() {
        return Err(Error::new("there is no measurement to plot the predictions against")
            .help("give gdsio logs of the same paths, sizes and threads: gdssim plot RESULTS --measured LOG"));
    }
    let latency = series(|measured, job| Some((measured.latency_us?, job.latency_us.mean)));
    let charts = [
        XyChart::new(Axis::log("Measured (GiB/s)"), Axis::log("Predicted throughput (GiB/s)"), throughput),
        XyChart::new(Axis::latency("Measured"), Axis::latency("Predicted mean latency"), latency),
    ];
    let charts = charts.into_iter().filter(|chart| !chart.series.is_empty());
    let subtitle = format!("A point on the line is exact, and one in the band is within {:.0}%.", BAND * 100.0);
    Ok(Sheet::new("Predicted against measured", subtitle).row(charts.map(|chart| XyChart {
        diagonal: Some(BAND),
        height: 360.0,
        ..chart
    })))
}
