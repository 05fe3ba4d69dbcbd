//! Holds a run's rates to what its resources did, and finds open loops that ask for more than those can do.
//!
//! An I/O's bytes are booked evenly over its lifetime. While queues grow, that books too many too early.

use super::demand::{Demand, Families};
use super::recorder::Flow;
use super::runner::Runner;
use super::usage::{SATURATED, Usage};
use crate::units::Rate;

/// What the I/Os that straddle the window's edges can account for, on a resource that is not full.
const EDGES: f64 = 1.02;

/// One family's work in the measured window, in a link's bytes or a pool's token-seconds.
#[derive(Clone, Copy, Default)]
struct Supply {
    served: f64,
    /// The utilisation of its busiest member.
    peak: f64,
    /// What those of its members that were used can do in a second.
    per_second: f64,
}

fn supplies(families: &Families, usage: &Usage) -> Vec<Supply> {
    let mut supplies = vec![Supply::default(); families.count];
    for (class, &family) in usage.inventory.classes.iter().zip(&families.of_class) {
        let supply = &mut supplies[family as usize];
        supply.served += usage.load(class) * usage.seconds;
        for (id, share) in class.ids().map(|id| (id, usage.utilisation(class.is_link, id))).filter(|it| it.1 > 0.0) {
            supply.peak = supply.peak.max(share);
            supply.per_second += usage.inventory.capacity(class.is_link, id);
        }
    }
    supplies
}

/// For each flow, by how much the work of all flows' `bytes` exceeds `limit`, in the worst family that it uses.
fn excess(works: &[Vec<(usize, f64)>], bytes: &[f64], families: usize, limit: impl Fn(usize) -> f64) -> Vec<f64> {
    let mut asked = vec![0.0; families];
    for (works, bytes) in works.iter().zip(bytes) {
        works.iter().for_each(|&(family, work)| asked[family] += work * bytes);
    }
    let share =
        |&(family, work): &(usize, f64)| (work > 0.0 && limit(family) > 0.0).then(|| asked[family] / limit(family));
    works.iter().map(|works| works.iter().filter_map(share).fold(0.0, f64::max)).collect()
}

impl Runner<'_, '_> {
    fn flows(&self) -> impl Iterator<Item = &Flow> {
        self.jobs.iter().flat_map(|job| &job.recorder.flows)
    }

    fn flows_mut(&mut self) -> impl Iterator<Item = &mut Flow> {
        self.jobs.iter_mut().flat_map(|job| &mut job.recorder.flows)
    }

    fn works(&self, of: impl Fn(&Demand) -> Vec<(usize, f64)>) -> Vec<Vec<(usize, f64)>> {
        self.flows().map(|flow| of(&flow.demand)).collect()
    }

    pub(super) fn hold_to_capacity(&mut self) {
        let seconds = (self.window.to - self.window.from).as_secs().max(1e-12);
        let usage = Usage { inventory: &self.model.router.inventory, totals: &self.totals, seconds };
        let (supplies, busiest_pool) = (supplies(&self.families, &usage), usage.busiest_pool());
        let booked: Vec<f64> = self.flows().map(Flow::measured_bytes).collect();
        let served = |family: usize| supplies[family].served * EDGES.min(1.0 / supplies[family].peak);
        // A sampled mean can be wrong, so it is trusted only where the resource is a limit anyway.
        let is_full = |&(family, _): &(usize, f64)| supplies[family].peak >= SATURATED;
        let works = self.works(|demand| {
            demand.mean_at_least(false).filter(is_full).chain(demand.always().filter(|it| !is_full(it))).collect()
        });
        for (flow, excess) in self.flows_mut().zip(excess(&works, &booked, supplies.len(), served)) {
            flow.scale_down(excess.max(1.0));
        }
        self.hold_series(&supplies);
        self.find_overloads(&supplies, busiest_pool);
    }

    /// What a step of the time series has too much moves on to the next.
    fn hold_series(&mut self, supplies: &[Supply]) {
        let (works, step_s) = (self.works(|demand| demand.always().collect()), self.window.step.as_secs());
        for step in 0..(self.window.to.0 / self.window.step.0) as usize {
            let booked: Vec<f64> = self.flows().map(|flow| flow.bytes_in(step)).collect();
            let excesses = excess(&works, &booked, supplies.len(), |family| supplies[family].per_second * step_s);
            self.flows_mut().zip(excesses).for_each(|(flow, excess)| flow.defer(step, excess.max(1.0)));
        }
        for (job, works) in self.jobs.iter_mut().zip(works.chunks(2)) {
            let bytes = job.recorder.flows.each_ref().map(Flow::measured_bytes);
            let seconds = excess(works, &bytes, supplies.len(), |family| supplies[family].per_second);
            job.recorder.ceiling = Rate((bytes[0] + bytes[1]) / seconds[0].max(seconds[1]));
        }
    }

    /// A short run cannot show a queue that grows slowly, but the work that is asked for can.
    fn find_overloads(&mut self, supplies: &[Supply], busiest_pool: f64) {
        let offered: Vec<f64> =
            self.model.jobs.iter().flat_map(|job| job.profile.offered().map(|rate| rate.0)).collect();
        let works = self.works(|demand| demand.mean_at_least(true).collect());
        let loads = excess(&works, &offered, supplies.len(), |family| supplies[family].per_second);
        // How long a token is held depends on the queues, so only a job that is alone can be scaled up by it.
        let served =
            self.flows().map(Flow::measured_bytes).sum::<f64>() / (self.window.to - self.window.from).as_secs();
        let is_alone = self.jobs.len() == 1 && served > 0.0 && self.model.scenario.changes.is_empty();
        for ((job, loads), offered) in self.jobs.iter_mut().zip(loads.chunks(2)).zip(offered.chunks(2)) {
            let offered = offered[0] + offered[1];
            let load = loads[0].max(loads[1]).max(if is_alone { busiest_pool * offered / served } else { 0.0 });
            if offered > 0.0 && load > 1.0 {
                job.outcome.flag_overload(load);
            }
        }
    }
}
