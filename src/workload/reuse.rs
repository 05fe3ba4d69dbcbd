//! How much of a job's reading a cache in its storage can answer.

use super::ai::spec::KvCacheSpec;
use super::job::Workload;
use crate::units::Bytes;

impl Workload {
    /// The share of its reads that hit a `cache`, where each of its `gpus` has `threads`.
    pub fn cache_hits(&self, cache: Bytes, gpus: u32, threads: u32) -> f64 {
        let share_of = |bytes: f64| (cache.as_f64() / bytes).min(1.0);
        match self {
            Self::Training(training) => training.dataset.as_ref().map_or(0.0, |dataset| share_of(dataset.as_f64())),
            // The cache is cold, so one of the copies has to be read.
            Self::ModelLoad(model) => share_of(model.size.as_f64()) * (1.0 - f64::from(*model.span) / f64::from(gpus)),
            Self::KvCache(kv_cache) => popular_share(kv_cache, cache),
            Self::Checkpoint(_) | Self::Replay(_) => 0.0,
            Self::Synthetic(load) => share_of(load.file_size.as_f64() * f64::from(threads) * f64::from(gpus)),
        }
    }
}

/// The cache holds the most popular of the prefixes that host memory does not.
fn popular_share(spec: &KvCacheSpec, cache: Bytes) -> f64 {
    let (first, last) = (f64::from(spec.in_memory), f64::from(*spec.prefixes));
    if first >= last {
        return 0.0;
    }
    let held = cache.as_f64() / (spec.token.as_f64() * f64::from(*spec.tokens));
    // The integral that stands for the sum of Zipf's weights up to a rank.
    let weight_to = |rank: f64| match 1.0 - *spec.popularity {
        power if power.abs() < 1e-6 => (rank + 0.5).ln(),
        power => (rank + 0.5).powf(power) / power,
    };
    (weight_to((first + held).min(last)) - weight_to(first)) / (weight_to(last) - weight_to(first))
}
