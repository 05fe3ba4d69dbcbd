//! The accuracy targets, and how the core systems do against them.

use serde::Serialize;

use super::pairs::Pairs;
use super::{Basis, Scored};
use crate::study::calibrate::errors::Errors;
use crate::study::quantile::quantile;

#[derive(Serialize)]
pub struct Target {
    pub measure: &'static str,
    pub target: f64,
    /// The target is a floor, not a ceiling.
    pub at_least: bool,
    pub found: f64,
    pub met: bool,
    /// The same measure for the spreadsheet formula, where it has an answer.
    pub spreadsheet: Option<f64>,
}

#[derive(Serialize)]
pub struct Summary {
    pub core_systems: usize,
    /// Those that the predictions at hand can answer.
    pub targets: Vec<Target>,
    pub pairs: Pairs,
    pub blind_pairs: Pairs,
}

impl Summary {
    pub fn of(systems: &[Scored]) -> Self {
        let core: Vec<&Scored> = systems.iter().filter(|system| system.core).collect();
        let calibrated: Vec<&Scored> = core.iter().copied().filter(|system| system.basis != Basis::Blind).collect();
        let pairs = Pairs::sum(calibrated.iter().map(|system| &system.pairs));
        let ceiling = |measure, target, found: Option<f64>, spreadsheet| {
            found.map(|found| Target { measure, target, at_least: false, found, met: found <= target, spreadsheet })
        };
        let fitted = |measure, target, figure: fn(Errors) -> f64, rank| {
            let over = |errors: fn(&Scored) -> Option<Errors>| {
                quantile(calibrated.iter().filter_map(|system| errors(system)).map(figure), rank)
            };
            ceiling(measure, target, over(|system| system.throughput), over(|system| system.spreadsheet))
        };
        let blind = quantile(core.iter().filter_map(|system| Some(system.blind?.median)), 0.5);
        let measure = "GDS or bounce: the faster one is named, where they differ by over 10%";
        let faster = pairs.share_right().map(|found| Target {
            measure,
            target: 0.9,
            at_least: true,
            found,
            met: found >= 0.9,
            spreadsheet: None,
        });
        let targets = [
            fitted("calibrated: median error, median over systems", 0.05, |errors| errors.median, 0.5),
            fitted("calibrated: median error of the worst system", 0.15, |errors| errors.median, 1.0),
            fitted("calibrated: 90th percentile, median over systems", 0.18, |errors| errors.p90, 0.5),
            ceiling("blind: median error, median over systems", 0.15, blind, None),
            faster,
        ];
        Self {
            core_systems: core.len(),
            targets: targets.into_iter().flatten().collect(),
            blind_pairs: Pairs::sum(core.iter().map(|system| &system.blind_pairs)),
            pairs,
        }
    }
}
