//! A design's total cost, with the idle GPUs that its simulation shows.

use std::sync::Arc;

use super::answer::{Money, NextUnit};
use super::candidates::{DesignSearch, Measured};
use super::perturbation::{Perturbation, first_shared_servers, under};
use crate::input::Result;

impl DesignSearch {
    /// Over the years a server is seldom down, so money is counted without that.
    pub(super) fn on_a_usual_day(&self, candidate: usize) -> Result<Arc<Measured>> {
        self.simulate(candidate, Perturbation { is_whole: self.spec.server_down, ..Perturbation::AS_WRITTEN })
    }

    /// What a candidate costs at the least, with the GPUs that closed forms show it to leave idle.
    pub(super) fn least_total(&self, candidate: usize) -> Option<f64> {
        self.priced(candidate).ok().map(|priced| priced.cost + self.spec.cost_of_idle(priced.least_idle))
    }

    /// Its cost with the idle GPUs that one simulation shows.
    pub(super) fn total_cost(&self, candidate: usize) -> Result<f64> {
        let idle = self.spec.gpu_hour.as_ref().map(|_| self.on_a_usual_day(candidate)).transpose()?;
        Ok(self.priced(candidate)?.cost + self.spec.cost_of_idle(idle.map_or(0.0, |measured| measured.idle_gpus)))
    }

    pub(super) fn money(&self, candidate: usize) -> Result<Option<Money>> {
        if self.spec.gpu_hour.is_none() {
            return Ok(None);
        }
        let priced = self.priced(candidate)?;
        let (price, total) =
            (priced.bill.iter().map(|line| line.count as f64 * line.unit_price).sum(), self.total_cost(candidate)?);
        Ok(Some(Money {
            years: *self.spec.years,
            price,
            running: priced.cost - price,
            idle_gpus: total - priced.cost,
            total,
        }))
    }

    /// What one more server or unit of the first shared storage would cost and save.
    pub(super) fn next_unit(&self, candidate: usize) -> Result<Option<NextUnit>> {
        let document = self.whole_document(candidate)?;
        let scenario = document.check()?;
        let Some(group) = first_shared_servers(&scenario).filter(|_| self.spec.gpu_hour.is_some()) else {
            return Ok(None);
        };
        let trial = Perturbation { is_whole: true, one_more_unit: true, ..Perturbation::AS_WRITTEN };
        let (larger, idle) = (under(document, trial)?.check()?, self.simulate(candidate, trial)?.idle_gpus);
        Ok(Some(NextUnit {
            of: group.name.clone(),
            costs: self.spec.cost_of(&larger.topology) - self.priced(candidate)?.cost,
            saves: self.spec.cost_of_idle(self.on_a_usual_day(candidate)?.idle_gpus - idle).max(0.0),
        }))
    }
}
