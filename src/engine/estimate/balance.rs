//! Finds the queues at which routes and resources agree, by approximate mean-value analysis.
//!
//! A thread that arrives at a resource meets the queue of a system with one thread fewer. Schweitzer's rule takes that
//! thread from each queue in proportion to its length, and is 6% slow where a link begins to saturate. Here it is taken
//! from where one more thread would go (see [`Seconds::marginal`]).

use super::network::{CustomerClass, QueueingNetwork, Visit};
use super::seconds::Seconds;
use super::timing::Timer;
use crate::units::Time;

const MAX_ROUNDS: usize = 200;
/// The relative change of throughput in a round at which to stop: small enough for a fit to take differences.
const SETTLED: f64 = 1e-7;
/// The part of each round's correction that is applied. Nested pools swing if all of it is.
const DAMPING: f64 = 0.7;

/// One class, at the present queues.
#[derive(Clone, Copy, Default)]
struct Flow {
    /// Routes a second, in all and of each sample.
    per_second: f64,
    per_sample: f64,
    latency: f64,
    /// Turns a visit's marginal time into the part of one thread that is there.
    per_marginal: f64,
}

/// One station, at the present queues. Amounts are in tokens; a transfer counts as one.
#[derive(Clone, Copy, Default)]
struct Load {
    /// Being served or waiting.
    present: f64,
    in_use: f64,
    taken_per_second: f64,
    /// How many routes could be here at once.
    population: f64,
}

pub fn solve(network: &mut QueueingNetwork, classes: &[CustomerClass]) -> Vec<ClassEstimate> {
    let mut flows = vec![Flow::default(); classes.len()];
    let (mut loads, mut pool_limited_groups) =
        (vec![Load::default(); network.stations.len()], vec![0.0; network.pool_limited_groups]);
    let mut calm_rounds = 0;
    for round in 1..=MAX_ROUNDS {
        calm_rounds = if update_flows(network, classes, &mut flows) < SETTLED { calm_rounds + 1 } else { 0 };
        add_up_loads(network, classes, &flows, &mut loads, &mut pool_limited_groups);
        if calm_rounds == 2 || round == MAX_ROUNDS {
            break;
        }
        for visit in &mut network.visits {
            let delay = delay_met(
                visit,
                flows[visit.class],
                loads[visit.station],
                pool_limited_groups[visit.pool_limited_group],
            );
            visit.delay = visit.delay * (1.0 - DAMPING) + delay * DAMPING;
        }
    }
    let mut overloads = vec![1.0_f64; classes.len()];
    for visit in &network.visits {
        overloads[visit.class] = overloads[visit.class].max(loads[visit.station].in_use / visit.servers);
    }
    let within_capacity = |((flow, class), overload): ((Flow, &CustomerClass), f64)| ClassEstimate {
        per_second: flow.per_second / overload,
        latency: Time::from_secs((flow.latency + class.think.as_secs()) * overload) - class.think,
    };
    flows.into_iter().zip(classes).zip(overloads).map(within_capacity).collect()
}

/// Times every class, and returns the largest relative change of throughput.
fn update_flows(network: &mut QueueingNetwork, classes: &[CustomerClass], flows: &mut [Flow]) -> f64 {
    let mut timer = Timer::new(&mut network.visits);
    let mut change = 0.0_f64;
    for ((class, samples), flow) in classes.iter().zip(&network.classes).zip(flows) {
        if class.routes.is_empty() {
            continue;
        }
        let (route, batch) = timer.time_class(samples, class.batch);
        let cycle = batch + Seconds::fixed(class.think.as_secs().max(1e-12));
        let (batch, samples) = (f64::from(class.batch.max(1)), class.routes.len() as f64);
        let per_second = class.population * batch / cycle.mean;
        change = change.max((per_second - flow.per_second).abs() / per_second);
        let per_marginal = class.population.min(1.0) * batch / samples / cycle.marginal;
        *flow = Flow { per_second, per_sample: per_second / samples, latency: route.mean, per_marginal };
    }
    change
}

/// The token-seconds that a visit spends waiting and being served.
fn stay(visit: &Visit) -> Seconds {
    if visit.is_link { visit.busy } else { visit.busy + visit.delay * (visit.tokens - visit.tokens_behind) }
}

fn add_up_loads(
    network: &QueueingNetwork,
    classes: &[CustomerClass],
    flows: &[Flow],
    loads: &mut [Load],
    pool_limited_groups: &mut [f64],
) {
    loads.fill(Load::default());
    pool_limited_groups.fill(0.0);
    for visit in &network.visits {
        let (class, rate, load) = (&classes[visit.class], flows[visit.class].per_sample, &mut loads[visit.station]);
        let present = rate * stay(visit).mean;
        pool_limited_groups[visit.pool_limited_group] += present;
        load.present += present;
        load.in_use += rate * if visit.is_link { visit.demand } else { visit.busy.mean };
        load.taken_per_second += rate * visit.tokens;
        load.population += (class.population * f64::from(class.batch.max(1))).min(visit.group_limit);
    }
}

fn delay_met(visit: &Visit, flow: Flow, load: Load, pool_limited_group: f64) -> Seconds {
    // A thread that holds one of a pool's tokens meets at most the holders of the others.
    let own = (stay(visit).marginal * flow.per_marginal).max(pool_limited_group / visit.group_limit);
    let others = (load.present - own).max(0.0);
    if visit.is_link {
        return Seconds { mean: 1.0 + others, marginal: (1.0 + others) * (1.0 + others) };
    }
    if visit.has_lanes {
        // The piece that is being served is half done.
        let (ahead, busy) = (others / visit.servers, (load.in_use / visit.servers).min(1.0));
        let wait =
            if ahead > 0.0 { (ahead - busy.min(ahead) / 2.0) * load.in_use / load.taken_per_second } else { 0.0 };
        return Seconds { mean: wait, marginal: wait * (2.0 + ahead) };
    }
    let tokens = visit.tokens / visit.count;
    let servers = (visit.servers / tokens).max(1.0);
    let ahead = turns_to_wait(others / tokens, servers, load.population);
    let wait = if ahead > 0.0 { ahead / servers * load.in_use / load.taken_per_second } else { 0.0 };
    Seconds { mean: wait, marginal: wait * (2.0 + ahead) }
}

/// How many must leave a pool, on average, before a thread that meets `others` there is served.
fn turns_to_wait(others: f64, servers: f64, population: f64) -> f64 {
    let spare = servers - 1.0;
    let certain = (others - spare).max(0.0);
    // The number met varies, which rounds the corner at which the pool fills, but only if it can overfill.
    let overfill = ((population - servers) / servers.sqrt()).clamp(0.0, 1.0);
    let power = 2.0 * servers.sqrt();
    let (low, high) = (others.min(spare), others.max(spare));
    let corner = || high * ((1.0 + (low / high).powf(power)).powf(1.0 / power) - 1.0);
    let rounding = if overfill * low > 0.0 { overfill * corner() } else { 0.0 };
    // Tokens are held for nearly fixed times, so in a short queue the one being served is half done.
    (certain + rounding) * (1.0 - 0.5 * (-certain).exp())
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ClassEstimate {
    /// Routes finished each second, by all the threads.
    pub per_second: f64,
    /// The mean time of one route.
    pub latency: Time,
}
