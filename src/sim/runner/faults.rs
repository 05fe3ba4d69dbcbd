//! Makes a scenario's faults hold, and finds the I/Os that a failure catches in flight.

use rustc_hash::FxHashMap;

use crate::engine::{Engine, LinkId, Route};
use crate::path::Router;
use crate::scenario::{Effect, Fault};
use crate::units::Time;

#[derive(Default)]
pub struct Faults {
    /// The links of each I/O's route, and when it set out, by the I/O's slot.
    routes: Vec<(Vec<LinkId>, Time)>,
    /// When each link last failed.
    failed_at: FxHashMap<LinkId, Time>,
}

impl Faults {
    /// Goes from the faults that held `before` to those that hold `after`, by their numbers among `all`.
    pub fn change(
        &mut self,
        all: &[Fault],
        (before, after): (&[usize], &[usize]),
        now: Time,
        engine: &mut Engine,
        router: &mut Router,
    ) {
        let mut factors: indexmap::IndexMap<LinkId, f64> = Default::default();
        for (numbers, holds) in [(before, false), (after, true)] {
            for (number, fault) in numbers.iter().map(|&number| (number, &all[number])) {
                match fault.effect {
                    Effect::Scale(factor) => {
                        let factor = if holds { factor } else { 1.0 };
                        fault.links.iter().for_each(|&link| *factors.entry(link).or_insert(1.0) *= factor);
                    }
                    Effect::Fail => router.set_failed(&fault.links, holds),
                }
                if fault.effect == Effect::Fail && !before.contains(&number) {
                    self.failed_at.extend(fault.links.iter().map(|&link| (link, now)));
                }
            }
        }
        for (link, factor) in factors {
            engine.set_capacity(link, router.inventory.resources.links[link.0 as usize] * factor);
        }
    }

    pub fn watch(&mut self, slot: usize, route: &Route, now: Time) {
        if self.routes.len() <= slot {
            self.routes.resize_with(slot + 1, Default::default);
        }
        let (links, since) = &mut self.routes[slot];
        links.clear();
        links.extend(route.hops.iter().map(|hop| hop.link));
        *since = now;
    }

    /// Whether a link of the I/O in `slot` failed while it was under way.
    pub fn caught(&self, slot: usize) -> bool {
        let (links, since) = &self.routes[slot];
        !self.failed_at.is_empty() && links.iter().any(|link| self.failed_at.get(link).is_some_and(|at| at > since))
    }
}
