//! Intervals from batch means.

use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

/// The fewest batches that give an interval.
const MIN_BATCHES: usize = 5;

fn half_width(batches: &[f64]) -> Option<f64> {
    let count = Some(batches.len()).filter(|count| *count >= MIN_BATCHES)? as f64;
    // Two runs differ by the square root of two times the error of one.
    Some(StudentsT::new(0.0, 1.0, count - 1.0).ok()?.inverse_cdf(0.975) * batches.std_dev() * (2.0 / count).sqrt())
}

/// Where a run with another seed would put `centre` 19 times in 20, from its estimates in consecutive batches.
pub fn interval(centre: f64, batches: &[f64]) -> Option<(f64, f64)> {
    // Neighbours are alike if the batches are short beside the run's own cycles. Longer ones then show more.
    let pairs: Vec<f64> = batches.chunks_exact(2).map(Statistics::mean).collect();
    let half = half_width(batches)?.max(half_width(&pairs).unwrap_or(0.0));
    Some(((centre - half).max(0.0), centre + half))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_interval_is_students_for_the_difference_of_two_runs() {
        // The deviation of 1..=5 is sqrt(2.5), and t(4, 0.975) = 2.776: 2.776 x sqrt(2 x 2.5 / 5) = 2.776.
        let (low, high) = super::interval(3.0, &[1.0, 2.0, 3.0, 4.0, 5.0]).unwrap();
        assert!((low - 0.224).abs() < 1e-3 && (high - 5.776).abs() < 1e-3);
        assert_eq!(super::interval(3.0, &[1.0, 5.0]), None);
    }
}
