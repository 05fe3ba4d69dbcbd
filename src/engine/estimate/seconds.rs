//! The times that the closed form adds up.

use std::ops::{Add, Mul, Sub};

/// A time, with a measure of how it grows with load.
#[derive(Clone, Copy, Debug, Default)]
pub struct Seconds {
    pub mean: f64,
    /// The derivative of throughput times `mean`, by throughput. One more thread spreads over the stages of a route in
    /// proportion to this, so it tells which queues are shorter without the thread that is arriving.
    pub marginal: f64,
}

impl Seconds {
    pub fn fixed(seconds: f64) -> Self {
        Self { mean: seconds, marginal: seconds }
    }

    pub fn max(self, other: Self) -> Self {
        let larger = |a: f64, b: f64| if a > b { a } else { b };
        Self { mean: larger(self.mean, other.mean), marginal: larger(self.marginal, other.marginal) }
    }
}

impl Add for Seconds {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self { mean: self.mean + other.mean, marginal: self.marginal + other.marginal }
    }
}

impl Sub for Seconds {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        self + other * -1.0
    }
}

impl Mul<f64> for Seconds {
    type Output = Self;
    fn mul(self, factor: f64) -> Self {
        Self { mean: self.mean * factor, marginal: self.marginal * factor }
    }
}
