//! How a job's reading spreads over its files, and so how much of it a cache in its storage can answer.

use std::ops::Range;

use super::ai::spec::{KvCacheSpec, TrainingSpec};
use super::generator::RunInfo;
use super::job::Workload;
use crate::path::Tier;
use crate::path::spec::{Eviction, Purpose};
use crate::units::Bytes;

impl TrainingSpec {
    /// Counted from 0. Tiers have long been full by the last of these.
    fn later_epochs(&self) -> Range<u32> {
        1..(*self.epochs).clamp(2, 1000)
    }

    /// In each epoch after the first, the share of its reads that go to the last of several tiers.
    pub(super) fn misses_by_epoch(&self, run: &RunInfo) -> Vec<f64> {
        let workload = Workload::Training(self.clone());
        let misses = |epoch: u32| workload.tier_shares_in(run, epoch..epoch + 1)?.pop();
        self.later_epochs().filter(|_| run.tiers.len() > 1).filter_map(misses).collect()
    }
}

impl Workload {
    /// What its library would be for. Plain threads and traces are their own software.
    pub fn purpose(&self) -> Option<Purpose> {
        match self {
            Self::Training(_) => Some(Purpose::Training),
            Self::Checkpoint(_) => Some(Purpose::Checkpoint),
            Self::ModelLoad(_) => Some(Purpose::ModelLoad),
            Self::KvCache(_) => Some(Purpose::KvCache),
            Self::Synthetic(_) | Self::Replay(_) => None,
        }
    }

    /// Each tier's share of its reads once the tiers are full, for a job that goes through more data than a run can.
    pub fn tier_shares(&self, run: &RunInfo) -> Option<Vec<f64>> {
        self.tier_shares_in(run, if let Self::Training(training) = self { training.later_epochs() } else { 1..2 })
    }

    fn tier_shares_in(&self, run: &RunInfo, epochs: Range<u32>) -> Option<Vec<f64>> {
        let nodes = f64::from(run.nodes);
        let holds = |tier: &Tier| match self {
            _ if !tier.read_through => Some(0.0),
            Self::Training(training) => {
                let fits = training.dataset.as_ref().map_or(0.0, |all| (tier.room.as_f64() / all.as_f64()).min(1.0));
                // Every epoch deals the samples anew, so a node has seen only some of those that it is given.
                let epochs = epochs.clone().map(|epoch| fits.min(1.0 - (1.0 - 1.0 / nodes).powi(epoch as i32)));
                Some(match tier.eviction {
                    _ if !tier.is_shared && nodes > 1.0 => epochs.clone().sum::<f64>() / epochs.count() as f64,
                    _ if fits == 1.0 => 1.0,
                    Eviction::None => fits,
                    // A sample is used once in each epoch, and must last from its place in one to that in the next.
                    _ => fits + (1.0 - fits) * (1.0 - fits).ln(),
                })
            }
            Self::Synthetic(load) if load.total.is_none() => {
                let files = f64::from(run.whole_gpus) * f64::from(load.thread_count())
                    / if tier.is_shared { 1.0 } else { nodes };
                let fits = (tier.room.as_f64() / (files * load.file_size.as_f64())).min(1.0);
                // A scan that does not fit has pushed out each block before it comes round again.
                Some(if load.is_random() || tier.eviction == Eviction::None { fits } else { fits.floor() })
            }
            _ => None,
        };
        let (mut shares, mut nearer) = (Vec::new(), 0.0_f64);
        for (level, tier) in run.tiers.iter().enumerate() {
            let within =
                if level + 1 == run.tiers.len() { holds(tier).map(|_| 1.0)? } else { holds(tier)?.max(nearer) };
            shares.push(within - std::mem::replace(&mut nearer, within));
        }
        Some(shares)
    }

    /// The files that a job of so many `gpus` works on from start to end, and whether they are as many for each GPU.
    pub fn fixed_files(&self, gpus: u32) -> Option<(u32, bool)> {
        match self {
            Self::Checkpoint(checkpoint) => Some((checkpoint.shards.as_deref().copied().unwrap_or(gpus), true)),
            Self::ModelLoad(model) => Some((*model.span, false)),
            Self::Synthetic(load) => Some((gpus * if load.one_file { 1 } else { load.thread_count() }, true)),
            _ => None,
        }
    }

    /// The share of its reads that go to its most popular file, where some are far more popular than others.
    pub fn hottest_file_share(&self) -> f64 {
        let Self::KvCache(spec) = self else { return 0.0 };
        popular_share(spec, spec.token * u64::from(*spec.tokens)) / f64::from(*spec.span)
    }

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
