//! Relative errors, and their summary.

use serde::{Deserialize, Serialize};

use crate::study::quantile::quantile;

/// The error of `predicted` as a share of `measured`; positive where the prediction is the larger.
pub fn relative(predicted: f64, measured: f64) -> f64 {
    predicted / measured - 1.0
}

/// The sizes of some relative errors, whatever their signs.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Errors {
    pub rows: usize,
    pub median: f64,
    pub p90: f64,
    pub worst: f64,
}

impl Errors {
    pub fn of(errors: impl IntoIterator<Item = f64>) -> Option<Self> {
        let sizes: Vec<f64> = errors.into_iter().map(f64::abs).collect();
        let at = |share| quantile(sizes.iter().copied(), share);
        Some(Self { rows: sizes.len(), median: at(0.5)?, p90: at(0.9)?, worst: at(1.0)? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_are_summarised_by_size() {
        let errors = Errors::of([0.1, -0.4, 0.2, -0.3, 0.0]).unwrap();
        assert_eq!((errors.rows, errors.median, errors.worst), (5, 0.2, 0.4));
        assert!((errors.p90 - 0.36).abs() < 1e-12);
        assert_eq!(Errors::of([]), None);
    }
}
