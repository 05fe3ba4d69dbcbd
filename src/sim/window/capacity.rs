//! Books a window's bytes so that no rate passes what the resources did.
//!
//! An I/O's bytes are first booked evenly over its lifetime. While queues grow, that books too many too early.

use super::measure::WindowRun;
use crate::sim::demand::{Demand, Supplies, Table};
use crate::sim::recorder::Flow;
use crate::units::Rate;

impl WindowRun<'_, '_> {
    fn flows(&self) -> impl Iterator<Item = &Flow> {
        self.runner.jobs.iter().flat_map(|job| &job.recorder.flows)
    }

    fn flows_mut(&mut self) -> impl Iterator<Item = &mut Flow> {
        self.runner.jobs.iter_mut().flat_map(|job| &mut job.recorder.flows)
    }

    fn demands(&self) -> Vec<&Demand> {
        self.flows().map(|flow| &flow.demand).collect()
    }

    pub(super) fn supplies(&self) -> Supplies {
        Supplies::of(&self.runner.model.families, &self.usage())
    }

    pub(super) fn hold_to_capacity(&mut self) {
        let supplies = self.supplies();
        let booked: Vec<f64> = self.flows().map(Flow::measured_bytes).collect();
        let excesses = supplies.overbooked(&self.demands(), &booked);
        self.flows_mut().zip(excesses).for_each(|(flow, excess)| flow.scale_down(excess));
        // What a step of the time series has too much moves on to the next.
        let (table, window) = (Table::of(&self.demands(), |demand| demand.always().collect()), self.runner.window);
        for step in 0..(window.to.0 / window.step.0) as usize {
            let booked: Vec<f64> = self.flows().map(|flow| flow.bytes_in(step)).collect();
            let excesses = table.loads(&booked, |family| supplies.per_second(family) * window.step.as_secs());
            self.flows_mut().zip(excesses).for_each(|(flow, excess)| flow.defer(step, excess.max(1.0)));
        }
        for job in &mut self.runner.jobs {
            let (flows, bytes) = (&job.recorder.flows, job.recorder.flows.each_ref().map(Flow::measured_bytes));
            let own = Table::of(&flows.each_ref().map(|flow| &flow.demand), |demand| demand.always().collect());
            let seconds = own.loads(&bytes, |family| supplies.per_second(family));
            job.recorder.ceiling = Rate((bytes[0] + bytes[1]) / seconds[0].max(seconds[1]));
        }
    }

    /// By job: how many times what can be served it asks for, if that is more. A short run cannot show a queue that
    /// grows slowly, but the work that is asked for can.
    pub(super) fn overloads(&self) -> Vec<Option<f64>> {
        let (model, usage) = (&self.runner.model, self.usage());
        let offered: Vec<f64> = model.jobs.iter().flat_map(|job| job.profile.offered().map(|rate| rate.0)).collect();
        let loads = self.supplies().asked_of(&self.demands(), &offered);
        // How long a token is held depends on the queues, so only a job that is alone can be scaled up by it.
        let served = self.flows().map(Flow::measured_bytes).sum::<f64>() / usage.seconds;
        let is_alone = model.jobs.len() == 1 && served > 0.0 && model.scenario.faults.is_empty();
        let of_job = |(loads, offered): (&[f64], &[f64])| {
            let offered = offered[0] + offered[1];
            let load = loads[0].max(loads[1]).max(if is_alone { usage.busiest_pool() * offered / served } else { 0.0 });
            (offered > 0.0 && load > 1.0).then_some(load)
        };
        loads.chunks(2).zip(offered.chunks(2)).map(of_job).collect()
    }
}
