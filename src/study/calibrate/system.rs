//! What measurements were made on: a scenario, with its variants and the habits of the source.

use indexmap::IndexMap;
use rayon::prelude::*;

use super::benchmark::{BenchmarkRun, Conventions, Prediction, Testbed};
use super::folds;
use super::measurements::{Measurements, is_measured};
use super::script::script;
use super::values::{ParameterKey, Values};
use crate::formats::points::Point;
use crate::input::{Result, join_key, suggest};
use crate::scenario::Document;

/// The variant of rows that come from a log, and that change nothing.
const BASE: &str = "base";

#[derive(Clone)]
pub struct MeasuredSystem {
    pub document: Document,
    pub conventions: Conventions,
    /// Values that the logs state. They count as fitted.
    pub chosen: Values,
    /// Keys that have no slope, each with the values that a fit may try.
    pub choices: Vec<(ParameterKey, Vec<serde_json::Value>)>,
    /// Parameters that some variants fit apart from the others.
    pub apart: Vec<ParameterKey>,
}

/// A measured system with some values set: a testbed for each of its variants.
pub struct Testbeds<'a> {
    conventions: &'a Conventions,
    pub base: Testbed,
    pub variants: IndexMap<String, Testbed>,
}

impl MeasuredSystem {
    pub fn new(document: Document) -> Result<Self> {
        if let Some(earlier) = document.tree.get("calibration") {
            let fault = "a fit starts from the description, not from an earlier fit";
            return Err(earlier.origin.error(fault).help("leave `calibration` out"));
        }
        Ok(Self {
            document,
            conventions: Conventions::default(),
            chosen: Values::default(),
            choices: Vec::new(),
            apart: Vec::new(),
        })
    }

    /// The script for the standard gdsio runs that `measured` lacks, if it lacks any.
    pub fn script(&self, measured: &[Point]) -> Result<Option<String>> {
        Ok(script(&Testbed::new(&self.document)?.client()?.machine, measured))
    }

    /// Drops the rows that hold no figure, and takes nvidia-fs off the machine if a log says that it is not loaded.
    pub fn admit(&mut self, measured: &mut Measurements) -> Result<()> {
        let testbed = Testbed::new(&self.document)?;
        let client = testbed.client()?;
        if measured.without_driver && client.machine.software.nvidia_fs {
            let key = join_key(&client.key(&["software", "nvidia_fs"]));
            self.chosen.0.push((ParameterKey { key, variants: vec![] }, false.into()));
            measured
                .warnings
                .push("the log says that nvidia-fs is not loaded, so the calibration turns it off".to_owned());
        }
        let is_training = |point: &Point| point.is_training();
        if measured.points.iter().any(is_training) {
            measured
                .warnings
                .push("rows of training are left out: most of what they lose is not the storage's doing".to_owned());
        }
        measured.points.retain(|point| !is_training(point));
        let rows = measured.points.len();
        measured.points.retain(is_measured);
        let empty = rows - measured.points.len();
        measured
            .warnings
            .extend((empty > 0).then(|| format!("{empty} rows hold no measured figure, and are left out")));
        Ok(())
    }

    /// What a variant states wins over `values` that hold for all variants.
    pub fn testbeds(&self, values: &Values) -> Result<Testbeds<'_>> {
        let mut document = self.document.clone();
        values.apply(&mut document, None)?;
        let mut variants = IndexMap::new();
        for (name, mut changed) in document.variants()? {
            if let Some(name) = name {
                values.apply(&mut changed, Some(&name))?;
                variants.insert(name, Testbed::new(&changed)?);
            }
        }
        Ok(Testbeds { conventions: &self.conventions, base: Testbed::new(&document)?, variants })
    }

    /// Simulates each row with the values of the fit that left its fold out.
    pub fn held_out(&self, points: &[&Point], fits: &[Values]) -> Result<Vec<Prediction>> {
        let (fold_of, _) = folds::deal(points);
        let mut predictions = vec![Prediction::default(); points.len()];
        for (fold, values) in fits.iter().enumerate() {
            let rows: Vec<usize> = (0..points.len()).filter(|&row| fold_of[row] == fold).collect();
            let left_out: Vec<&Point> = rows.iter().map(|&row| points[row]).collect();
            for (row, prediction) in rows.into_iter().zip(self.testbeds(values)?.simulate(&left_out)) {
                predictions[row] = prediction?;
            }
        }
        Ok(predictions)
    }
}

impl Testbeds<'_> {
    /// A scenario without variants takes rows of any.
    pub fn of(&self, point: &Point) -> Result<&Testbed> {
        let is_base = self.variants.is_empty() || [BASE, ""].contains(&point.variant.as_str());
        self.variants.get(&point.variant).or(is_base.then_some(&self.base)).ok_or_else(|| {
            let fault = format!("the scenario has no variant `{}`", point.variant);
            point.origin.error(fault).help(suggest(&point.variant, self.variants.keys()))
        })
    }

    pub fn trial(&self, point: &Point) -> Result<BenchmarkRun> {
        self.of(point)?.trial(point, self.conventions)
    }

    /// Each row's simulation. Repeats of a run share one.
    pub fn simulate(&self, points: &[&Point]) -> Vec<Result<Prediction>> {
        let mut runs = IndexMap::new();
        let mut place = |point: &&Point| {
            let trial = self.trial(point)?;
            Ok(runs.insert_full(trial.identity(), trial).0)
        };
        let places: Vec<Result<usize>> = points.iter().map(&mut place).collect();
        let predictions: Vec<_> =
            runs.into_values().collect::<Vec<_>>().par_iter().map(BenchmarkRun::simulate).collect();
        let rows = places.into_iter().zip(points);
        rows.map(|(place, point)| predictions[place?].clone().map_err(|error| point.origin.place(error))).collect()
    }
}
