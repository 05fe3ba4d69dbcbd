//! The formula that a planner would put in a spreadsheet, as a yardstick for the simulator:
//! min(bandwidth, IOPS × size, threads × size ÷ (latency + size ÷ stream rate)).
//!
//! It knows nothing of paths or devices, so each series of rows gets four parameters of its own.

use indexmap::IndexMap;

use crate::formats::points::Point;
use crate::study::calibrate::solver::{Model, Range, Solver};
use crate::units::Bytes;

const PARAMETERS: usize = 4;

/// A row's bytes a request, requests in flight and bytes a second.
#[derive(Clone, Copy)]
struct Row {
    size: f64,
    threads: f64,
    rate: f64,
}

impl Row {
    fn of(point: &Point) -> Option<Self> {
        let size = point.size.unwrap_or(Bytes::mib(1)).as_f64();
        Some(Self { size, threads: point.threads.unwrap_or(1).into(), rate: point.gib_s? * Bytes::gib(1).as_f64() })
    }

    /// `position` holds the logarithms of the bandwidth, the IOPS, the latency and the stream rate.
    fn formula(self, position: &[f64]) -> f64 {
        let [bandwidth, iops, latency, stream] = [0, 1, 2, 3].map(|index| position[index].exp());
        bandwidth.min(iops * self.size).min(self.threads * self.size / (latency + self.size / stream))
    }
}

struct Series(Vec<Row>);

impl Model for Series {
    fn residuals(&self, position: &[f64]) -> Vec<f64> {
        self.0.iter().map(|row| (row.formula(position) / row.rate).ln()).collect()
    }
}

impl Series {
    /// Starts from what a planner would read off the rows: the best rates seen, and the shortest request.
    fn fit(&self) -> Vec<f64> {
        let most = |of: fn(&Row) -> f64| self.0.iter().map(of).fold(0.0, f64::max);
        let shortest = 1.0 / most(|row| row.rate / (row.threads * row.size));
        let starts = [
            most(|row| row.rate),
            2.0 * most(|row| row.rate / row.size),
            shortest / 2.0,
            2.0 * most(|row| row.rate / row.threads),
        ];
        let ranges = starts.map(|start| Range::new(start / 100.0, start, start * 100.0));
        Solver::new(self, &ranges, (0..PARAMETERS).collect(), starts.map(f64::ln).to_vec()).solve(3).position
    }
}

/// What a row has in common with its series and then, for a series that has no other rows, with ever wider sets.
fn kinship(point: &Point, width: usize) -> String {
    let gpus = point.gpus.unwrap_or(1).to_string();
    let traits = [&point.xfer, &point.op, &point.variant, &gpus, &point.flags];
    traits[..traits.len() - width].iter().map(|word| word.as_str()).collect::<Vec<_>>().join("\n")
}

/// Each row's GiB/s by the formula, fitted without the row's fold, and how many parameters a fit to all rows has.
pub fn held_out(rows: &[(&Point, usize)]) -> (Vec<Option<f64>>, usize) {
    let mut fits: IndexMap<(usize, String, usize), Option<Vec<f64>>> = IndexMap::new();
    let mut predict = |&(point, fold): &(&Point, usize)| {
        let row = Row::of(point)?;
        (0..=5).find_map(|width| {
            let kin = kinship(point, width);
            let fit = fits.entry((width, kin.clone(), fold)).or_insert_with(|| {
                let seen = rows.iter().filter(|(other, its)| *its != fold && kinship(other, width) == kin);
                Some(Series(seen.filter_map(|(other, _)| Row::of(other)).collect()))
                    .filter(|series| !series.0.is_empty())
                    .map(|series| series.fit())
            });
            Some(row.formula(fit.as_ref()?) / Bytes::gib(1).as_f64())
        })
    };
    let series: indexmap::IndexSet<String> =
        rows.iter().filter(|row| row.0.gib_s.is_some()).map(|row| kinship(row.0, 0)).collect();
    (rows.iter().map(&mut predict).collect(), PARAMETERS * series.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_that_follow_the_formula_are_predicted_without_being_seen() {
        let truth = [6e9, 5e5, 8e-5, 2e9].map(f64::ln);
        let grid = [4, 16, 64, 256, 1024].into_iter().flat_map(|kib| [1, 4, 16, 64, 256].map(|threads| (kib, threads)));
        let point = |(kib, threads): (u64, u32)| {
            let rate = Row { size: Bytes::kib(kib).as_f64(), threads: threads.into(), rate: 0.0 }.formula(&truth);
            let gib_s = Some(rate / Bytes::gib(1).as_f64());
            Point { size: Some(Bytes::kib(kib)), threads: Some(threads), gib_s, ..Point::default() }
        };
        let points: Vec<Point> = grid.map(point).collect();
        let rows: Vec<_> = points.iter().enumerate().map(|(index, point)| (point, index % 4)).collect();
        let (predicted, parameters) = held_out(&rows);
        assert_eq!(parameters, 4);
        let errors = predicted.iter().zip(&points).map(|(got, point)| got.unwrap() / point.gib_s.unwrap() - 1.0);
        assert!(crate::study::calibrate::errors::Errors::of(errors).unwrap().p90 < 0.03);
    }
}
