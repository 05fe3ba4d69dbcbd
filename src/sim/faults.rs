//! Applies a scenario's events, and finds the I/Os that a failure catches in flight.

use rustc_hash::FxHashMap;

use crate::engine::{Engine, LinkId, Route};
use crate::path::Router;
use crate::scenario::{Change, Effect};
use crate::units::Time;

#[derive(Default)]
pub struct Faults {
    /// The links of each I/O's route, and when it set out, by the I/O's slot.
    routes: Vec<(Vec<LinkId>, Time)>,
    /// When each link last failed.
    failed_at: FxHashMap<LinkId, Time>,
    /// What is left of each slowed link's bandwidth.
    factors: FxHashMap<LinkId, f64>,
}

impl Faults {
    pub fn apply(&mut self, change: &Change, engine: &mut Engine, router: &mut Router) {
        match change.effect {
            Effect::Fail => self.failed_at.extend(change.links.iter().map(|&link| (link, change.at))),
            Effect::Recover => {}
            Effect::Scale(factor) => {
                for &link in &change.links {
                    let left = self.factors.entry(link).or_insert(1.0);
                    *left *= factor;
                    engine.set_capacity(link, router.inventory.resources.links[link.0 as usize] * *left);
                }
                return;
            }
        }
        router.set_failed(&change.links, change.effect == Effect::Fail);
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
