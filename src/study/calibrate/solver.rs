//! Robust least squares within bounds, with a weak prior at the starting values.
//!
//! Everything is a logarithm: a position is the logarithms of the parameters, and a residual is that of predicted over
//! measured. Twice too fast and twice too slow then count alike.

use std::cell::Cell;

use levenberg_marquardt::{LeastSquaresProblem, LevenbergMarquardt};
use nalgebra::storage::Owned;
use nalgebra::{DMatrix, DVector, Dyn};

/// Residuals beyond this count in proportion, not squared, so that an outlier cannot drag the fit.
const OUTLIER: f64 = 0.05;
/// Moving a parameter by a factor of e costs as much as a residual of this size on one row.
const PRIOR_WEIGHT: f64 = 0.055;
/// The step of the finite differences: wide enough to see past the corner where one limit takes over from another.
const STEP: f64 = 0.02;
/// A ceiling that does not bind has no slope, so each parameter is also tried at these multiples of its value,
const NEAR_FACTORS: [f64; 4] = [0.45, 0.7, 0.87, 1.8];
/// and, if it has not moved yet, at these shares of the way between its bounds.
const FAR_SHARES: [f64; 4] = [0.2, 0.4, 0.6, 0.8];
/// A jump to one of those values is kept only if it takes this share off the loss.
const WORTHWHILE: f64 = 0.01;
/// A parameter that has moved less than this cannot be standing in for another.
const SUSPECT: f64 = 0.1;
/// The most steps of one descent.
const MAX_STEPS: u32 = 7;

/// Where a parameter starts, and where it may go.
#[derive(Clone, Copy, Debug)]
pub struct Range {
    pub low: f64,
    pub start: f64,
    pub high: f64,
    /// How many times stronger than usual its prior is.
    pub prior_scale: f64,
}

impl Range {
    /// From plain values. The bounds widen to hold `start`.
    pub fn new(low: f64, start: f64, high: f64) -> Self {
        Self { low: low.min(start).ln(), start: start.ln(), high: high.max(start).ln(), prior_scale: 1.0 }
    }

    fn prior(self, position: f64) -> f64 {
        PRIOR_WEIGHT * self.prior_scale * (position - self.start)
    }

    fn clamp(self, position: f64) -> f64 {
        position.clamp(self.low, self.high)
    }
}

pub trait Model {
    /// Each row's residual at `position`.
    fn residuals(&self, position: &[f64]) -> Vec<f64>;

    /// The same, where `position` differs from the one that gave `before` in the parameter `moved` alone.
    fn residuals_after(&self, position: &[f64], _moved: usize, _before: &[f64]) -> Vec<f64> {
        self.residuals(position)
    }
}

/// The residual whose square is the soft-L1 loss of `residual`.
fn softened(residual: f64) -> f64 {
    residual.signum() * OUTLIER * (2.0 * ((residual / OUTLIER).hypot(1.0) - 1.0)).sqrt()
}

/// A fit in progress, which moves only the parameters in `free`.
pub struct Solver<'a, M> {
    model: &'a M,
    ranges: &'a [Range],
    free: Vec<usize>,
    pub position: Vec<f64>,
    residuals: Vec<f64>,
}

impl<'a, M: Model> Solver<'a, M> {
    pub fn new(model: &'a M, ranges: &'a [Range], free: Vec<usize>, position: Vec<f64>) -> Self {
        Self { model, ranges, free, residuals: model.residuals(&position), position }
    }

    /// Goes downhill, and then up to `rounds` times tries far-off values of each parameter, and goes downhill again.
    pub fn solve(mut self, rounds: usize) -> Self {
        self = self.descend();
        for _ in 0..rounds {
            if !self.coordinate_search() {
                break;
            }
            self = self.descend();
        }
        self
    }

    /// Tries to do without each parameter that has moved, in case it took the blame for another's effect.
    pub fn reconsider(mut self) -> Self {
        for suspect in self.free.clone() {
            let start = self.ranges[suspect].start;
            if (self.position[suspect] - start).abs() < SUSPECT {
                continue;
            }
            let mut position = self.position.clone();
            position[suspect] = start;
            let others = self.free.iter().copied().filter(|&other| other != suspect).collect();
            let without = Self::new(self.model, self.ranges, others, position).solve(1);
            if without.loss() < self.loss() * (1.0 - WORTHWHILE) {
                self = Self { free: self.free, ..without }.descend();
            }
        }
        self
    }

    fn descend(self) -> Self {
        if self.free.is_empty() {
            return self;
        }
        let method = LevenbergMarquardt::new().with_ftol(4e-3).with_xtol(2e-3).with_patience(3);
        let start = self.params();
        let mut solver = method.with_scale_diag(false).with_stepbound(1.0).minimize(Descent::from(self)).0;
        // The method leaves its last trial in place, which need not be its best.
        let best = solver.best.take().map_or(start, |(_, best)| best);
        solver.solver.place(&best);
        solver.solver
    }

    fn coordinate_search(&mut self) -> bool {
        let mut gained = false;
        for moved in self.free.clone() {
            let range = self.ranges[moved];
            let near = NEAR_FACTORS.map(|factor| range.clamp(self.position[moved] + factor.ln()));
            let is_idle = (self.position[moved] - range.start).abs() < STEP;
            let far = FAR_SHARES.iter().filter(|_| is_idle).map(|share| range.low + share * (range.high - range.low));
            let trials = near.into_iter().chain(far).map(|target| self.moved(moved, target));
            let best = trials.min_by(|a, b| self.loss_at(&a.0, &a.1).total_cmp(&self.loss_at(&b.0, &b.1)));
            if let Some(best) = best.filter(|best| self.loss_at(&best.0, &best.1) < self.loss() * (1.0 - WORTHWHILE)) {
                (self.position, self.residuals) = best;
                gained = true;
            }
        }
        gained
    }

    fn moved(&self, moved: usize, target: f64) -> (Vec<f64>, Vec<f64>) {
        let mut position = self.position.clone();
        position[moved] = target;
        let residuals = self.model.residuals_after(&position, moved, &self.residuals);
        (position, residuals)
    }

    fn loss_at(&self, position: &[f64], residuals: &[f64]) -> f64 {
        let priors = position.iter().zip(self.ranges).map(|(at, range)| range.prior(*at));
        residuals.iter().copied().map(softened).chain(priors).map(|residual| residual * residual).sum()
    }

    pub fn loss(&self) -> f64 {
        self.loss_at(&self.position, &self.residuals)
    }

    /// How much the loss grows if `parameter` goes back to its start.
    pub fn worth(&self, parameter: usize) -> f64 {
        let (position, residuals) = self.moved(parameter, self.ranges[parameter].start);
        self.loss_at(&position, &residuals) - self.loss()
    }

    /// The slope of each row's `residual` along each free parameter.
    fn slopes(&self, residual: fn(f64) -> f64) -> DMatrix<f64> {
        let mut slopes = DMatrix::zeros(self.residuals.len() + self.free.len(), self.free.len());
        for (column, &moved) in self.free.iter().enumerate() {
            let at = self.position[moved];
            // Downwards, because a ceiling that starts level with another limit has no slope upwards.
            let step = if at - STEP < self.ranges[moved].low { STEP } else { -STEP };
            let (_, residuals) = self.moved(moved, at + step);
            for (row, (after, before)) in residuals.iter().zip(&self.residuals).enumerate() {
                let rise = (residual(before + 1e-6) - residual(*before)) / 1e-6;
                slopes[(row, column)] = rise * (after - before) / step;
            }
            slopes[(self.residuals.len() + column, column)] = PRIOR_WEIGHT * self.ranges[moved].prior_scale;
        }
        slopes
    }

    /// For each free parameter, the factor by which it could be off while the others make up for it.
    pub fn uncertainties(&self) -> Vec<f64> {
        let slopes = self.slopes(|residual| residual);
        let noise = crate::study::quantile::quantile(self.residuals.iter().map(|residual| residual.abs()), 0.68)
            .unwrap_or(0.0)
            .max(OUTLIER);
        let covariance = slopes.tr_mul(&slopes).try_inverse();
        let variance = |column| covariance.as_ref().map_or(f64::INFINITY, |inverse| inverse[(column, column)]);
        (0..self.free.len()).map(|column| (noise * variance(column).sqrt()).exp()).collect()
    }

    /// The free parameters' distances from their starts.
    fn params(&self) -> DVector<f64> {
        DVector::from_iterator(self.free.len(), self.free.iter().map(|&at| self.position[at] - self.ranges[at].start))
    }

    fn place(&mut self, distances: &DVector<f64>) {
        for (&at, distance) in self.free.iter().zip(distances) {
            self.position[at] = self.ranges[at].clamp(self.ranges[at].start + distance);
        }
        self.residuals = self.model.residuals(&self.position);
    }
}

/// A solver as Levenberg-Marquardt sees it.
struct Descent<'a, M> {
    solver: Solver<'a, M>,
    best: Option<(f64, DVector<f64>)>,
    steps: Cell<u32>,
}

impl<'a, M: Model> From<Solver<'a, M>> for Descent<'a, M> {
    fn from(solver: Solver<'a, M>) -> Self {
        Self { best: Some((solver.loss(), solver.params())), steps: Cell::new(0), solver }
    }
}

impl<M: Model> LeastSquaresProblem<f64, Dyn, Dyn> for Descent<'_, M> {
    type ResidualStorage = Owned<f64, Dyn>;
    type JacobianStorage = Owned<f64, Dyn, Dyn>;
    type ParameterStorage = Owned<f64, Dyn>;

    fn set_params(&mut self, distances: &DVector<f64>) {
        self.solver.place(distances);
        let loss = self.solver.loss();
        if self.best.as_ref().is_none_or(|(best, _)| loss < *best) {
            self.best = Some((loss, self.solver.params()));
        }
    }

    fn params(&self) -> DVector<f64> {
        self.solver.params()
    }

    fn residuals(&self) -> Option<DVector<f64>> {
        let Solver { free, ranges, position, .. } = &self.solver;
        let priors = free.iter().map(|&at| ranges[at].prior(position[at]));
        Some(DVector::from_vec(self.solver.residuals.iter().copied().map(softened).chain(priors).collect()))
    }

    fn jacobian(&self) -> Option<DMatrix<f64>> {
        // Without slopes the method stops.
        (self.steps.replace(self.steps.get() + 1) < MAX_STEPS).then(|| self.solver.slopes(softened))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// min(ceiling, threads / latency), against measurements by thread count.
    struct Roofline(Vec<(f64, f64)>);

    impl Model for Roofline {
        fn residuals(&self, position: &[f64]) -> Vec<f64> {
            self.0.iter().map(|(threads, rate)| position[0].min(threads.ln() - position[1]) - rate.ln()).collect()
        }
    }

    fn measured(threads: &[f64]) -> Roofline {
        Roofline(threads.iter().map(|&threads| (threads, (threads / 2.0).min(10.0))).collect())
    }

    fn solved<'a>(model: &'a Roofline, ranges: &'a [Range]) -> Solver<'a, Roofline> {
        Solver::new(model, ranges, vec![0, 1], ranges.iter().map(|range| range.start).collect()).solve(3)
    }

    #[test]
    fn a_ceiling_that_does_not_bind_at_the_start_is_found_despite_an_outlier() {
        let mut model = measured(&[1.0, 2.0, 4.0, 8.0, 16.0, 24.0, 32.0, 48.0, 64.0]);
        model.0[2].1 /= 20.0;
        let ranges = [Range::new(1.0, 45.0, 100.0), Range::new(0.1, 1.5, 10.0)];
        let position = solved(&model, &ranges).position;
        assert!((position[0].exp() / 10.0 - 1.0).abs() < 0.03, "{position:?}");
        assert!((position[1].exp() / 2.0 - 1.0).abs() < 0.03, "{position:?}");
    }

    #[test]
    fn a_parameter_that_no_row_reaches_keeps_its_start_and_is_uncertain() {
        let model = measured(&[1.0, 2.0, 4.0, 8.0]);
        let ranges = [Range::new(1.0, 45.0, 100.0), Range::new(0.1, 1.5, 10.0)];
        let solver = solved(&model, &ranges);
        assert!((solver.position[0].exp() - 45.0).abs() < 0.5);
        let uncertainties = solver.uncertainties();
        assert!(uncertainties[0] > 2.0 && uncertainties[1] < 1.05, "{uncertainties:?}");
    }

    /// A link that carries reads and writes, and a drive that takes the writes.
    struct LinkAndDrive;

    impl Model for LinkAndDrive {
        fn residuals(&self, position: &[f64]) -> Vec<f64> {
            vec![position[0].min(9_f64.ln()) - 9_f64.ln(), position[0].min(position[1]) - 7_f64.ln()]
        }
    }

    #[test]
    fn a_ceiling_that_took_the_blame_for_another_is_put_back() {
        let ranges = [Range::new(1.0, 10.0, 100.0), Range::new(7.0, 12.0, 100.0)];
        let blamed = Solver::new(&LinkAndDrive, &ranges, vec![0, 1], vec![8_f64.ln(), 12_f64.ln()]).descend();
        assert!(blamed.position[0].exp() < 8.5);
        let position = blamed.reconsider().position;
        assert!(position[0].exp() > 9.0 && position[1].exp() < 7.5, "{position:?}");
    }

    #[test]
    fn a_parameter_stops_at_its_bound() {
        let model = measured(&[1.0, 2.0, 4.0]);
        let ranges = [Range::new(1.0, 45.0, 100.0), Range::new(0.1, 1.0, 1.5)];
        assert!((solved(&model, &ranges).position[1].exp() - 1.5).abs() < 1e-9);
    }
}
