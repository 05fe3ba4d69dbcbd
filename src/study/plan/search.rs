//! The cheapest design: candidates are tried in order of cost, so the first that meets the targets is the answer.

use rustc_hash::FxHashMap;

use super::answer::{Answer, Candidate, Cheapest, Finding, Status};
use super::candidates::DesignSearch;
use super::judge::{Screening, Standard};
use super::perturbation::Perturbation;
use super::progress::Watcher;
use super::scan::Screened;
use crate::input::Result;

impl DesignSearch {
    pub(super) fn cheapest(&self, watcher: Watcher) -> Result<Answer> {
        let progress = watcher.progress;
        let by_cost = self.by_cost()?;
        let wanted = (self.spec.runners_up as usize).saturating_add(1);
        let first_half = Watcher { progress: &|share| progress(0.5 * share), ..watcher };
        let (sure, met) = self.scan(&by_cost, wanted, Standard::BeyondDoubt, first_half)?;
        let cost = |candidate: &usize| self.priced(*candidate).map_or(f64::INFINITY, |priced| priced.cost);
        // Where idle GPUs count, a design that is cheaper to buy need not be cheaper.
        let is_cheaper =
            |other: &usize| met.first().is_none_or(|best| self.spec.gpu_hour.is_none() && cost(other) < cost(best));
        let cheaper = &by_cost[..by_cost.partition_point(is_cheaper)];
        let third_quarter = Watcher { progress: &|share| progress(0.5 + 0.25 * share), ..watcher };
        let (written, undecided) = self.scan(cheaper, 1, Standard::AsWritten, third_quarter)?;
        let undecided = undecided.first().copied();
        let chosen = met.first().copied().or(undecided).map_or_else(|| self.closest(&written), Ok)?;

        let design = self.judge(chosen)?;
        let runners_up = met.iter().skip(1).map(|&candidate| self.judge(candidate)).collect::<Result<_>>()?;
        let cheaper_undecided =
            undecided.filter(|&other| other != chosen).map(|other| self.judge(other)).transpose()?;
        progress(0.8);
        let break_even = if met.is_empty() && undecided.is_none() { None } else { self.break_even(chosen)? };
        let candidates = self.account(&by_cost, [sure, written, vec![(chosen, Screening::Holds)]].concat());
        let cheapest = Cheapest {
            next_unit: self.next_unit(chosen)?,
            design,
            break_even,
            runners_up,
            cheaper_undecided,
            candidates,
        };
        Ok(self.conclude(cheapest.design.verdict, Finding::Cheapest(Box::new(cheapest))))
    }

    /// The valid candidates. Those of equal cost keep the order of the file.
    fn by_cost(&self) -> Result<Vec<usize>> {
        let cost = |index| self.least_total(index).map(|total| (index, total));
        let mut costs: Vec<(usize, f64)> = (0..self.candidates.len()).filter_map(cost).collect();
        if self.space.count() > 1 && costs.iter().all(|(_, cost)| *cost == 0.0) {
            let help = "add a `price` to the nodes, appliances, drives or NICs that you choose among";
            return Err(self.spec.origin.error("nothing has a price, so no design is the cheapest").help(help));
        }
        costs.sort_by(|a, b| a.1.total_cmp(&b.1));
        Ok(costs.into_iter().map(|(index, _)| index).collect())
    }

    /// The candidate that misses least: of those that were simulated or, if bounds ruled out all, by its bounds.
    fn closest(&self, screened: &Screened) -> Result<usize> {
        let mut best = (false, f64::MIN, 0);
        for &(candidate, found) in screened {
            let simulated = found != Screening::Pruned;
            let values = match simulated {
                true => self.simulate(candidate, Perturbation::AS_WRITTEN)?.values.clone(),
                false => self.priced(candidate)?.bounds.clone(),
            };
            let known = self.goals.iter().zip(values).filter(|(_, value)| simulated || value.is_some());
            let score: f64 = known.map(|(goal, value)| goal.score(value).clamp(1e-3, 1.0)).product();
            if (simulated, score) > (best.0, best.1) {
                best = (simulated, score, candidate);
            }
        }
        Ok(best.2)
    }

    /// What became of every candidate.
    fn account(&self, by_cost: &[usize], screened: Screened) -> Vec<Candidate> {
        let holding = screened.iter().filter(|(_, found)| *found == Screening::Holds);
        let held: Vec<usize> = holding.map(|(candidate, _)| *candidate).collect();
        let mut simulated: FxHashMap<usize, bool> = FxHashMap::default();
        for (candidate, found) in screened {
            *simulated.entry(candidate).or_default() |= found != Screening::Pruned;
        }
        let invalid = (0..self.candidates.len()).filter(|&index| self.candidates[index].priced.is_err());
        let entry = |index: usize| {
            let priced = self.candidates[index].priced.as_ref();
            let is_written =
                simulated.get(&index) == Some(&true) && (self.spec.gpu_hour.is_some() || held.contains(&index));
            let written = is_written.then(|| self.simulate(index, Perturbation::AS_WRITTEN).ok()).flatten();
            let bounds = priced.iter().flat_map(|priced| self.goals.iter().zip(&priced.bounds));
            Candidate {
                choice: self.candidates[index].choice.clone(),
                cost: priced.ok().map(|priced| priced.cost),
                goodput: written.as_ref().and_then(|measured| measured.goodput),
                total_cost: written.and_then(|_| self.total_cost(index).ok()),
                status: match simulated.get(&index) {
                    _ if priced.is_err() => Status::Invalid,
                    Some(true) => Status::Simulated,
                    Some(false) => Status::Pruned,
                    None => Status::NotNeeded,
                },
                reason: priced.err().map(|error| error.message().to_owned()),
                bounds: bounds.filter(|(goal, _)| !goal.implied).map(|(_, bound)| *bound).collect(),
            }
        };
        by_cost.iter().copied().chain(invalid).map(entry).collect()
    }
}
