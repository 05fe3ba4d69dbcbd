//! Fitting what shapes the percentiles of latency, which only a simulation can predict.

use super::fit::{Problem, figures};
use super::system::MeasuredSystem;
use super::values::Values;
use crate::formats::points::Point;
use crate::input::Result;

/// A drive's key, the values to try, and the rows that it bears on.
type Knob = (&'static str, &'static [&'static str], fn(&Point) -> bool);

const KNOBS: [Knob; 4] = [
    ("drain_pause", &["1 ms", "2.5 ms", "8 ms", "25 ms"], |point| point.op.ends_with("write") || point.is_mixed()),
    ("program", &["150 us", "1.5 ms"], Point::is_mixed),
    ("jitter", &["0.03", "0.15", "0.25", "0.45", "0.65"], |_| true),
    ("die_share", &["0.6", "1"], |point| point.op == "randread"),
];
/// Each value is tried on at most this many rows.
const MOST_ROWS: usize = 16;
/// A value must take this share off the loss.
const WORTHWHILE: f64 = 0.03;
/// How many values this can add to a fit.
pub const MOST_VALUES: usize = KNOBS.len();

pub fn has_percentiles(point: &Point) -> bool {
    point.p99_us.is_some()
}

/// The sum of the logarithmic errors of the rows' percentiles and of their main figures.
fn loss(subject: &MeasuredSystem, values: &Values, rows: &[&Point]) -> Result<f64> {
    let mut sum = 0.0;
    for (point, prediction) in rows.iter().zip(subject.testbeds(values)?.simulate(rows)) {
        let prediction = prediction?;
        let tails = prediction
            .percentiles_us
            .into_iter()
            .zip(point.percentiles())
            .filter_map(|(own, measured)| Some((own, measured?)));
        let main = figures(point, &prediction).into_iter().flat_map(|pair| [pair; 3]);
        sum += tails.chain(main).map(|(own, measured)| (own / measured).ln().abs().min(2.0)).sum::<f64>();
    }
    Ok(sum)
}

/// Adds to `values` those of the drives with which the percentiles of `rows` come out best.
pub fn fit(subject: &MeasuredSystem, problem: &Problem, mut values: Values, rows: &[&Point]) -> Result<Values> {
    for (name, tried, bears_on) in KNOBS {
        let all: Vec<&Point> = rows.iter().copied().filter(|point| has_percentiles(point) && bears_on(point)).collect();
        let Some(key) = problem.drive_key(name).filter(|_| !all.is_empty()) else { continue };
        let sample: Vec<&Point> = all.iter().copied().step_by(all.len().div_ceil(MOST_ROWS)).collect();
        let (before, mut least) = (values.clone(), loss(subject, &values, &sample)? * (1.0 - WORTHWHILE));
        for &value in tried {
            let with = Values([&before.0[..], &[(key.clone(), value.into())]].concat());
            let loss = loss(subject, &with, &sample)?;
            if loss < least {
                (values, least) = (with, loss);
            }
        }
    }
    Ok(values)
}
