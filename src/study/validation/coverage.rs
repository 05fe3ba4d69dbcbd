//! How often the ranges hold. No system's own rows shape the spreads that it is scored with.

use serde::Serialize;

use super::{Basis, Row, Scored};
use crate::sim::doubt::Part;
use crate::study::calibrate::reach::range_scale;
use crate::study::quantile::{quantile, weighted_quantile};

/// With fewer systems in a run, the recorded scale is used.
const FEWEST_SYSTEMS: usize = 10;
/// Blind ranges are scaled to hold this share of all rows. Many of the rest are of faulty or poorly described machines.
const HELD_BLIND: f64 = 0.82;
/// A link clearly binds where it is full and nothing else is more than this busy.
const CLEAR: f64 = 0.5;

#[derive(Serialize)]
pub struct Coverage {
    /// The mean over systems of the share of rows inside, and the median of high over low.
    pub inside: f64,
    pub width: f64,
    pub width_on_links: Option<f64>,
    /// The interval score of the logarithms, and that of the best band that is alike for all rows. Less is better.
    pub score: f64,
    pub constant_score: f64,
}

#[derive(Serialize)]
pub struct Ranges {
    /// Fitted to all systems, for runs to use.
    pub scale: Option<f64>,
    pub blind: Option<Coverage>,
    pub calibrated: Option<Coverage>,
}

/// A row's measured rate and the two ends of its range, each as the logarithm of its ratio to the predicted rate.
#[derive(Clone, Copy)]
struct Landing {
    measured: f64,
    ends: (f64, f64),
    on_link: bool,
}

impl Landing {
    fn of(row: &Row, predicted: f64, (low, high): (f64, f64)) -> Option<Self> {
        let doubt = row.blind.doubt.as_ref()?;
        let others = doubt.loads[1..].iter().chain([&doubt.threads]);
        let on_link = doubt.loads[Part::Links as usize] >= 0.9 && others.into_iter().all(|load| *load <= CLEAR);
        Some(Self {
            measured: (row.gib_s? / predicted).ln(),
            ends: ((low / predicted).ln(), (high / predicted).ln()),
            on_link,
        })
    }

    fn score(self, (low, high): (f64, f64)) -> f64 {
        high - low + 20.0 * ((low - self.measured).max(0.0) + (self.measured - high).max(0.0))
    }
}

fn coverage(systems: &[Vec<Landing>]) -> Option<Coverage> {
    let systems: Vec<_> = systems.iter().filter(|rows| !rows.is_empty()).collect();
    let mean = |of: &dyn Fn(&Landing) -> f64| {
        systems.iter().map(|rows| rows.iter().map(of).sum::<f64>() / rows.len() as f64).sum::<f64>()
            / systems.len() as f64
    };
    let width = |takes: fn(&Landing) -> bool| {
        quantile(
            systems
                .iter()
                .flat_map(|rows| rows.iter())
                .filter(|row| takes(row))
                .map(|row| (row.ends.1 - row.ends.0).exp()),
            0.5,
        )
    };
    let errors: Vec<Vec<f64>> = systems.iter().map(|rows| rows.iter().map(|row| row.measured).collect()).collect();
    let band = (weighted_quantile(errors.iter(), 0.05)?, weighted_quantile(errors.iter(), 0.95)?);
    Some(Coverage {
        inside: mean(&|row| f64::from((row.ends.0..=row.ends.1).contains(&row.measured))),
        width: width(|_| true)?,
        width_on_links: width(|row| row.on_link),
        score: mean(&|row| row.score(row.ends)),
        constant_score: mean(&|row| row.score(band)),
    })
}

impl Ranges {
    pub fn of(systems: &[Scored]) -> Self {
        let needed = |system: &Scored| system.counted().filter_map(|row| row.blind.scale_to_hold(row.gib_s)).collect();
        let needed: Vec<Vec<f64>> = systems.iter().map(needed).collect();
        let has_enough = systems.len() >= FEWEST_SYSTEMS;
        let blind = |(index, system): (usize, &Scored)| {
            let others = needed.iter().enumerate().filter(|(other, _)| *other != index).map(|(_, needed)| needed);
            let scale = weighted_quantile(others, HELD_BLIND)
                .filter(|_| has_enough)
                .unwrap_or_else(crate::sim::trust::blind_range_scale);
            system.counted().filter_map(|row| Landing::of(row, row.blind.gib_s, row.blind.range(scale)?)).collect()
        };
        let calibrated = |system: &Scored| {
            let rows: Vec<_> = system.counted().filter(|row| !row.point.is_training()).collect();
            let needed: Vec<_> = rows.iter().map(|row| row.prediction.scale_to_hold(row.gib_s)).collect();
            let landing = |(index, row): (usize, &&Row)| {
                let others =
                    needed.iter().enumerate().filter(|(other, _)| *other != index).filter_map(|(_, scale)| *scale);
                Landing::of(row, row.prediction.gib_s, row.prediction.range(range_scale(others)?)?)
            };
            rows.iter().enumerate().filter_map(landing).collect()
        };
        Self {
            scale: weighted_quantile(needed.iter(), HELD_BLIND).filter(|_| has_enough),
            blind: coverage(&systems.iter().enumerate().map(blind).collect::<Vec<_>>()),
            calibrated: coverage(
                &systems.iter().filter(|it| it.basis == Basis::HeldOut).map(calibrated).collect::<Vec<_>>(),
            ),
        }
    }
}
