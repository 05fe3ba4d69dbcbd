//! Adds up the time of routes, given the queue that each visit meets.

use super::network::{Branches, Phase, Visit};
use super::seconds::Seconds;

/// How far the largest of `count` normal values lies above their mean, in standard deviations. Within 4% up to 64.
fn expected_maximum(count: f64) -> f64 {
    0.78 * count.ln().powf(0.8)
}

pub struct Timer<'a> {
    visits: &'a mut [Visit],
    /// The busy time of visits as each open fork began.
    before: Vec<Seconds>,
}

impl<'a> Timer<'a> {
    pub fn new(visits: &'a mut [Visit]) -> Self {
        visits.iter_mut().for_each(|visit| visit.busy = Seconds::default());
        Self { visits, before: Vec::new() }
    }

    /// The mean time of one route of a class, and of a batch of them.
    pub fn time_class(&mut self, samples: &Branches, batch: u32) -> (Seconds, Seconds) {
        let count = samples.each.len().max(1) as f64;
        let start = Seconds::default();
        if batch <= 1 {
            let mean = samples.each.iter().fold(start, |sum, nodes| sum + self.run(nodes, start)) * (1.0 / count);
            return (mean, mean);
        }
        let batch = f64::from(batch);
        let expected_max_excess = Seconds::fixed(samples.variance.sqrt() * expected_maximum(batch));
        let Together { mean, longest, queued } = self.together(samples, start, batch / count, expected_max_excess);
        // The routes of a batch queue behind each other, so the mean one ends halfway between the first and the last.
        ((mean + mean.max(queued)) * 0.5, (longest + expected_max_excess).max(queued))
    }

    /// When `nodes` end, if they begin `at`.
    fn run(&mut self, nodes: &[Phase], mut at: Seconds) -> Seconds {
        for node in nodes {
            match *node {
                Phase::Wait(seconds) => at = at + Seconds::fixed(seconds),
                Phase::Move { ref legs, at_least } => {
                    let mut slowest = Seconds::fixed(at_least);
                    for &(visit, seconds) in legs {
                        let visit = &mut self.visits[visit];
                        visit.busy = visit.busy + visit.delay * seconds;
                        slowest = slowest.max(visit.delay * seconds);
                    }
                    at = at + slowest;
                }
                Phase::Take { visit, tokens } => {
                    let visit = &mut self.visits[visit];
                    at = at + visit.delay;
                    visit.busy = visit.busy - at * tokens;
                }
                Phase::Give { visit, tokens } => self.visits[visit].busy = self.visits[visit].busy + at * tokens,
                Phase::Behind { visit, work } => {
                    self.visits[visit].busy = self.visits[visit].busy + Seconds::fixed(work)
                }
                Phase::Fork { ref branches, window } => at = at + self.fork(branches, window, at),
            }
        }
        at
    }

    fn fork(&mut self, branches: &Branches, window: usize, at: Seconds) -> Seconds {
        let count = branches.each.len();
        if count == 0 {
            return Seconds::default();
        }
        let expected_max_excess = Seconds::fixed(branches.variance.sqrt() * expected_maximum(count.min(window) as f64));
        let Together { mean, longest, queued } = self.together(branches, at, 1.0, expected_max_excess);
        let waves = count.div_ceil(window) as f64;
        (longest.max(mean * waves) + expected_max_excess * waves.sqrt()).max(queued)
    }

    /// Times branches that begin together, `copies` of each. The first to reach a resource is early by `expected_max_excess`.
    fn together(&mut self, branches: &Branches, at: Seconds, copies: f64, expected_max_excess: Seconds) -> Together {
        let base = self.before.len();
        self.before.extend(branches.visits.iter().map(|&(visit, _)| self.visits[visit].busy));
        let (mut sum, mut longest, mut queued) = <(Seconds, Seconds, Seconds)>::default();
        for nodes in &branches.each {
            let time = self.run(nodes, at) - at;
            (sum, longest) = (sum + time, longest.max(time));
        }
        let mean = sum * (1.0 / branches.each.len().max(1) as f64);
        for (&(visit, users), &before) in branches.visits.iter().zip(&self.before[base..]) {
            let visit = &self.visits[visit];
            let busy = visit.busy - before;
            let own = busy * (visit.count / visit.tokens / users);
            queued = queued
                .max(busy * (copies / visit.servers) + (mean - own - expected_max_excess).max(Seconds::default()));
        }
        self.before.truncate(base);
        Together { mean, longest, queued }
    }
}

struct Together {
    mean: Seconds,
    longest: Seconds,
    /// The time for the busiest resource to serve all the branches, with the rest of one branch around it.
    queued: Seconds,
}
