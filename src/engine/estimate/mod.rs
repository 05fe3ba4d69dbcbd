//! The closed form of routes: what they ask of each resource, and roughly how fast they run together.
//!
//! `network` reduces routes to sums over the resources that they visit, `timing` adds up a route at given queue lengths,
//! and `balance` finds the queue lengths. The cost follows the routes given, however many resources there are.

mod balance;
mod network;
mod seconds;
mod timing;

pub use balance::ClassEstimate;
pub use network::CustomerClass;

use self::network::{QueueingNetwork, Resource};
use super::{LinkId, PoolId, Resources, Route};
use crate::units::Time;

/// What one run of a route asks of one resource.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Demand {
    /// Weighted bytes.
    Link(LinkId, f64),
    /// Token-seconds, with nothing else running.
    Pool(PoolId, f64),
}

/// Approximate mean-value analysis of classes that run together. No resource is given more than its capacity.
/// Links are taken to be fair among transfers, not ports, which misjudges a light class beside a heavy one.
pub fn estimate(resources: &Resources, classes: &[CustomerClass]) -> Vec<ClassEstimate> {
    balance::solve(&mut QueueingNetwork::new(resources, classes), classes)
}

/// How long a route takes with nothing else running.
pub fn unloaded_latency(resources: &Resources, route: &Route) -> Time {
    Time::from_secs(alone(resources, route).1)
}

/// Calls `visit` once for each resource that a route uses.
pub fn demands(resources: &Resources, route: &Route, mut visit: impl FnMut(Demand)) {
    let (network, _) = alone(resources, route);
    let mut totals = vec![(0.0, 0.0); network.stations.len()];
    for stop in &network.visits {
        totals[stop.station].0 += stop.bytes;
        totals[stop.station].1 += stop.busy.mean;
    }
    for (station, (bytes, token_seconds)) in network.stations.iter().zip(totals) {
        visit(match *station {
            Resource::Link(link) => Demand::Link(link, bytes),
            Resource::Pool(pool) => Demand::Pool(pool, token_seconds),
        });
    }
}

fn alone(resources: &Resources, route: &Route) -> (QueueingNetwork, f64) {
    let class = CustomerClass { routes: std::slice::from_ref(route), population: 1.0, think: Time::ZERO, batch: 1 };
    let mut network = QueueingNetwork::new(resources, &[class]);
    let seconds = timing::Timer::new(&mut network.visits).time_class(&network.classes[0], 1).0.mean;
    (network, seconds)
}
