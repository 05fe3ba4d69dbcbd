//! Quantiles of a few values.

/// The value that `share` of `values` stay within, interpolated between neighbours.
pub fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> Option<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    let rank = values.len().checked_sub(1)? as f64 * share;
    let (below, above) = (values[rank.floor() as usize], values[rank.ceil() as usize]);
    Some(below + (above - below) * rank.fract())
}

/// The value within which `share` lies, where each group counts alike however many values it has.
#[cfg(feature = "fs")]
pub fn weighted_quantile<'a>(groups: impl Iterator<Item = &'a Vec<f64>>, share: f64) -> Option<f64> {
    let mut all: Vec<(f64, f64)> =
        groups.flat_map(|own| own.iter().map(|value| (*value, 1.0 / own.len() as f64))).collect();
    all.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut left = share * all.iter().map(|(_, weight)| weight).sum::<f64>();
    let reached = all.iter().find(|(_, weight)| {
        left -= weight;
        left <= 1e-9
    });
    reached.map(|(value, _)| *value)
}
