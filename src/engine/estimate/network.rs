//! Routes reduced to what their timing depends on, over densely numbered resources.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::seconds::Seconds;
use crate::engine::route::{Pieces, Placing};
use crate::engine::{Hop, LinkId, PoolId, Resources, Route, Step};
use crate::units::{Bytes, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Resource {
    Link(LinkId),
    Pool(PoolId),
}

/// One class's use of one station. Its sums are over all the samples of the class.
#[derive(Default)]
pub struct Visit {
    pub class: usize,
    pub station: usize,
    pub is_link: bool,
    pub servers: f64,
    /// Each of the servers has a queue of its own.
    pub has_lanes: bool,
    /// Visits to a station from under the same held pool form a crowd, which the pool limits to `group_limit`.
    pub pool_limited_group: usize,
    pub group_limit: f64,
    /// How often it is made, and the tokens taken in all. A link counts as one token.
    pub count: f64,
    pub tokens: f64,
    /// Those of them that nobody waits for.
    pub tokens_behind: f64,
    /// A link's weighted bytes, and the seconds that they take alone.
    pub bytes: f64,
    pub demand: f64,
    /// The queue that it meets: how many times longer it takes on a link, or how long it waits for a pool.
    pub delay: Seconds,
    /// At that queue, the time on a link, or the token-seconds held.
    pub busy: Seconds,
}

pub enum Phase {
    Wait(f64),
    /// Each visit with its seconds alone.
    Move {
        legs: Vec<(usize, f64)>,
        at_least: f64,
    },
    Take {
        visit: usize,
        tokens: f64,
    },
    Give {
        visit: usize,
        tokens: f64,
    },
    /// Token-seconds of work behind a buffer. It limits the rate, and holds up no route.
    Behind {
        visit: usize,
        work: f64,
    },
    Fork {
        branches: Branches,
        window: usize,
    },
}

/// The branches of a fork, or the samples of a class.
#[derive(Default)]
pub struct Branches {
    pub each: Vec<Vec<Phase>>,
    /// The visits made in them, and by how many of them.
    pub visits: Vec<(usize, f64)>,
    /// The variance of a branch's random waits, on average.
    pub variance: f64,
}

#[derive(Default)]
pub struct QueueingNetwork {
    /// The resources that some route uses.
    pub stations: Vec<Resource>,
    pub visits: Vec<Visit>,
    pub pool_limited_groups: usize,
    pub classes: Vec<Branches>,
}

impl QueueingNetwork {
    pub fn new(resources: &Resources, classes: &[CustomerClass]) -> Self {
        let (network, stations, pool_limited_groups, visits, held, made) = Default::default();
        let mut builder = Builder { resources, network, stations, pool_limited_groups, visits, held, made };
        for class in classes {
            let whole = class.routes.iter().map(|route| (route, 0..route.stages.len() as u32));
            let samples = builder.branches(whole, true);
            builder.network.classes.push(samples);
            builder.made.clear();
        }
        Self { pool_limited_groups: builder.pool_limited_groups.len(), ..builder.network }
    }
}

struct Builder<'a> {
    resources: &'a Resources,
    network: QueueingNetwork,
    stations: FxHashMap<Resource, usize>,
    /// By station and the station of the pool held, and then by crowd and class.
    pool_limited_groups: FxHashMap<(usize, Option<usize>), usize>,
    visits: FxHashMap<(usize, usize), usize>,
    /// The pools held at this point of a route, with the visit that took each and its tokens.
    held: Vec<(PoolId, usize, u32)>,
    /// The visits made so far, in order.
    made: Vec<usize>,
}

impl Builder<'_> {
    fn branches<'r>(&mut self, parts: impl Iterator<Item = (&'r Route, Range<u32>)>, whole_routes: bool) -> Branches {
        let mut branches = Branches::default();
        let mut seen = Vec::new();
        for (route, stages) in parts {
            let first = self.made.len();
            let mut nodes = self.sequence(route, stages, &mut branches.variance);
            if whole_routes {
                nodes
                    .extend(self.held.drain(..).map(|(_, visit, tokens)| Phase::Give { visit, tokens: tokens.into() }));
            }
            seen.extend(self.made[first..].iter().map(|&visit| (visit, branches.each.len())));
            branches.each.push(nodes);
        }
        seen.sort_unstable();
        seen.dedup();
        branches.visits = seen.chunk_by(|a, b| a.0 == b.0).map(|run| (run[0].0, run.len() as f64)).collect();
        branches.variance /= branches.each.len().max(1) as f64;
        branches
    }

    fn sequence(&mut self, route: &Route, mut stages: Range<u32>, variance: &mut f64) -> Vec<Phase> {
        let mut nodes = Vec::with_capacity(2 * stages.len().min(16));
        while let Some(index) = stages.next() {
            match route.stages[index as usize].step {
                Step::Wait { time, spread } => {
                    *variance += (time.as_secs() * f64::from(spread)).powi(2);
                    nodes.push(Phase::Wait(time.as_secs()));
                }
                Step::Use { pool, time, .. } => {
                    let visit = self.visit(Resource::Pool(pool), 1);
                    let tokens = 1.0;
                    nodes.extend([
                        Phase::Take { visit, tokens },
                        Phase::Wait(time.as_secs()),
                        Phase::Give { visit, tokens },
                    ]);
                }
                Step::Spread { pool, pieces } => self.spread(pool, pieces, &mut nodes),
                Step::Take { pool, tokens } => {
                    let visit = self.visit(Resource::Pool(pool), tokens);
                    self.held.push((pool, visit, tokens));
                    nodes.push(Phase::Take { visit, tokens: tokens.into() });
                }
                Step::Give { pool, tokens } => self.give(pool, tokens, &mut nodes),
                Step::Move { bytes, ref hops, at_least } => {
                    nodes.push(Phase::Move {
                        legs: self.legs(bytes, route.hops_of(hops)),
                        at_least: at_least.as_secs(),
                    });
                }
                Step::Fork { len, window } => {
                    stages.start += len;
                    let parts = route.branches_in(index + 1..stages.start).map(|branch| (route, branch));
                    nodes.push(Phase::Fork { branches: self.branches(parts, false), window: window as usize });
                }
                Step::Branch { .. } => {}
            }
        }
        nodes
    }

    fn spread(&mut self, pool: PoolId, pieces: Pieces, nodes: &mut Vec<Phase>) {
        let (lanes, count) = (self.resources.pools[pool.0 as usize].max(1), f64::from(pieces.count));
        let used = lanes.min(pieces.count.into());
        let (visit, tokens, each) = (self.visit(Resource::Pool(pool), used), f64::from(used), count / f64::from(used));
        self.network.visits[visit].has_lanes = true;
        let time = pieces.time.as_secs();
        if pieces.lead > Time::ZERO {
            self.network.visits[visit].tokens_behind += tokens;
            return nodes.push(Phase::Behind { visit, work: time * count });
        }
        // The fullest lane gets more than its share of scattered pieces.
        let mean = (count - 1.0) / f64::from(lanes);
        let excess = if pieces.placing == Placing::Scattered {
            (2.0 * mean * tokens.ln()).sqrt().min(count * mean / 2.0)
        } else {
            0.0
        };
        nodes.extend([
            Phase::Take { visit, tokens },
            Phase::Wait(time * each),
            Phase::Give { visit, tokens },
            Phase::Wait(time * excess),
        ]);
    }

    fn give(&mut self, pool: PoolId, mut tokens: u32, nodes: &mut Vec<Phase>) {
        for (_, visit, held) in self.held.iter_mut().rev().filter(|held| held.0 == pool) {
            let given = tokens.min(*held);
            (tokens, *held) = (tokens - given, *held - given);
            nodes.push(Phase::Give { visit: *visit, tokens: given.into() });
        }
        self.held.retain(|held| held.2 > 0);
    }

    fn legs(&mut self, bytes: Bytes, hops: &[Hop]) -> Vec<(usize, f64)> {
        let mut legs: Vec<(usize, f64)> = Vec::with_capacity(hops.len());
        for hop in hops {
            let visit = self.visit(Resource::Link(hop.link), 1);
            let work = bytes.as_f64() * f64::from(hop.weight);
            // A stopped link is taken to be very slow, which keeps the arithmetic finite.
            let seconds = work / self.resources.links[hop.link.0 as usize].0.max(1e-6);
            self.network.visits[visit].bytes += work;
            self.network.visits[visit].demand += seconds;
            match legs.iter_mut().find(|leg| leg.0 == visit) {
                Some(leg) => leg.1 += seconds,
                None => legs.push((visit, seconds)),
            }
        }
        legs
    }

    fn visit(&mut self, resource: Resource, tokens: u32) -> usize {
        let QueueingNetwork { stations, visits, classes, .. } = &mut self.network;
        let (is_link, servers) = match resource {
            Resource::Link(_) => (true, 1.0),
            Resource::Pool(pool) => (false, f64::from(self.resources.pools[pool.0 as usize].max(1))),
        };
        let station = *self.stations.entry(resource).or_insert(stations.len());
        if station == stations.len() {
            stations.push(resource);
        }
        let limits = self.held.iter().map(|&(_, visit, held)| (visits[visit].servers / f64::from(held), visit));
        let tightest = limits.min_by(|a, b| a.0.total_cmp(&b.0));
        let next_crowd = self.pool_limited_groups.len();
        let guard = tightest.map(|(_, visit)| visits[visit].station);
        let pool_limited_group = *self.pool_limited_groups.entry((station, guard)).or_insert(next_crowd);
        let (class, group_limit) = (classes.len(), tightest.map_or(f64::INFINITY, |(limit, _)| limit.max(1.0)));
        let visit = *self.visits.entry((pool_limited_group, class)).or_insert(visits.len());
        if visit == visits.len() {
            let delay = Seconds::fixed(if is_link { 1.0 } else { 0.0 });
            visits.push(Visit {
                class,
                station,
                is_link,
                servers,
                pool_limited_group,
                group_limit,
                delay,
                ..Visit::default()
            });
        }
        visits[visit].count += 1.0;
        visits[visit].tokens += f64::from(tokens.max(1));
        self.made.push(visit);
        visit
    }
}

/// Threads that each run one of `routes`, think, and start again.
#[derive(Clone, Copy, Debug)]
pub struct CustomerClass<'a> {
    /// Equally likely samples. All the load falls on the resources that they name, so they should cover them evenly.
    pub routes: &'a [Route],
    pub population: f64,
    pub think: Time,
    /// How many routes a thread starts at once and waits for together. Usually 1.
    pub batch: u32,
}
