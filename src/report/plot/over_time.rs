//! Throughput and utilisation as a run goes on.

use super::chart::{Axis, Series, Sheet, Strips, XyChart};
use super::{Member, Plotter, line_styles};
use crate::input::Result;
use crate::report::words::time_unit;
use crate::sim::results::Run;
use crate::units::Time;

/// The runs whose utilisation is shown.
const MOST_RUNS: usize = 4;
const MOST_RESOURCES: usize = 6;
/// Room for the names of resources.
const INDENT: f64 = 190.0;

pub fn sheet(subject: &Plotter) -> Result<Sheet> {
    let members = subject.members()?;
    let (micros, unit) = time_unit(subject.runs.iter().map(|run| run.simulated_s * 1e6).fold(0.0, f64::max));
    let step = |run: &Run| run.step_s * 1e6 / micros;
    let series = members.iter().zip(line_styles(members.iter().map(Member::path))).map(|(member, style)| {
        let times = (0..).map(|index| (f64::from(index) + 0.5) * step(member.run));
        Series::new(subject.label(member), style.without_marks(), times.zip(member.job.gib_s_over_time.iter().copied()))
    });
    let series: Vec<Series> = series.collect();
    let end = series.iter().flat_map(|series| &series.points).map(|point| point.x).fold(0.0, f64::max);
    let lines =
        XyChart::new(Axis::linear(format!("Simulated time ({unit})")), Axis::linear("Throughput (GiB/s)"), series);
    let events = subject.results.scenario["event"].as_object().into_iter().flatten();
    let at = |(name, event): (&String, &serde_json::Value)| {
        Some((event["at"].as_str()?.parse::<Time>().ok()?.as_micros() / micros, name.clone()))
    };
    let lines = XyChart { moments: events.filter_map(at).filter(|(at, _)| *at < end).collect(), ..lines };
    let mut sheet = Sheet::new("Throughput and utilisation over time", "").row([XyChart {
        height: 220.0,
        indent: INDENT,
        ..lines
    }]);
    for run in subject.runs.iter().take(MOST_RUNS) {
        let busiest = run.resources.iter().filter(|it| !it.over_time.is_empty()).take(MOST_RESOURCES);
        let rows = busiest.map(|it| (it.name.clone(), it.over_time.clone())).collect();
        let heading = format!("Busiest resources: {}", subject.run_label(run));
        sheet = sheet.row([Strips { heading, rows, step: step(run), end, indent: INDENT }]);
    }
    if subject.runs.len() > MOST_RUNS {
        sheet.footnote = format!("Resources are shown for the first {MOST_RUNS} runs.");
    }
    Ok(sheet)
}
