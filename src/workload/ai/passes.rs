//! A training job's epochs, gathered into passes in which its caches hit about as often.

use crate::path::Tier;
use crate::workload::course::Pass;
use crate::workload::hits;
use crate::workload::reuse::shares_of;
use crate::workload::spec::ai::TrainingSpec;

/// Hit ratios are worked out for so many epochs, and stay as they are after that.
const MOST_EPOCHS: u32 = 1000;

/// How far the share of the reads that miss a cache may change within one pass.
#[derive(Clone, Copy)]
pub struct Likeness {
    factor: f64,
    difference: f64,
}

impl Likeness {
    /// A pass is simulated at its mean. At worst, that misjudges its pace by a quarter of the factor's excess.
    pub const NEAR: Self = Self { factor: 1.2, difference: 0.005 };
    pub const SAME: Self = Self { factor: 1.0, difference: 1e-4 };

    fn holds(self, first: &Pass, next: &Pass) -> bool {
        let beyond = |pass: &Pass, tier: usize| (1.0 - pass.cached) * pass.shares[tier..].iter().sum::<f64>();
        (0..first.shares.len()).all(|tier| {
            let (a, b) = (beyond(first, tier), beyond(next, tier));
            a.max(b) <= a.min(b) * self.factor + self.difference
        })
    }
}

impl TrainingSpec {
    /// Their compute times are left at zero. With `goes_on`, a job that states no `epochs` never ends.
    pub fn passes(&self, tiers: &[Tier], nodes: u32, goes_on: bool, likeness: Likeness) -> Vec<Pass> {
        let all = self.epochs.as_deref().map_or(if goes_on { f64::INFINITY } else { 1.0 }, |&epochs| epochs.into());
        let fits = |room: f64| self.dataset.as_ref().map_or(0.0, |dataset| (room / dataset.as_f64()).min(1.0));
        let of_tier = |tier: &Tier| {
            let room = if tier.read_through { fits(tier.room.as_f64()) } else { 0.0 };
            hits::by_epoch(tier.eviction, room, if tier.is_shared { 1.0 } else { 1.0 / f64::from(nodes) })
        };
        let mut caches: Vec<_> = tiers.iter().take(tiers.len().saturating_sub(1)).map(of_tier).collect();
        let known = all.min(if caches.is_empty() { 2.0 } else { MOST_EPOCHS.into() }) as u32;
        // Each with its first epoch, which the later ones are held to.
        let mut passes: Vec<(Pass, Pass)> = Vec::new();
        for epoch in 0..known {
            let next = Pass {
                first_epoch: epoch,
                epochs: 1.0,
                compute_s: 0.0,
                shares: shares_of(caches.iter_mut().filter_map(Iterator::next)),
                cached: if epoch == 0 { 0.0 } else { fits(self.cache.as_f64()) },
            };
            let count = if epoch + 1 == known { all - f64::from(epoch) } else { 1.0 };
            // A horizon may end within the first epoch, which has no hits at all.
            let likeness = if epoch == 1 { Likeness::SAME } else { likeness };
            match passes.last_mut().filter(|(_, first)| likeness.holds(first, &next)) {
                Some((pass, _)) => pass.take_in(&next, count),
                None => passes.push((Pass { epochs: count, ..next.clone() }, next)),
            }
        }
        passes.into_iter().map(|(pass, _)| pass).collect()
    }
}

impl Pass {
    fn take_in(&mut self, next: &Self, epochs: f64) {
        self.epochs += epochs;
        let weight = if epochs.is_finite() { epochs / self.epochs } else { 1.0 };
        self.shares.iter_mut().zip(&next.shares).for_each(|(share, next)| *share += (next - *share) * weight);
        self.cached += (next.cached - self.cached) * weight;
    }
}
