//! The cheapest design: candidates are tried in order of cost, so the first that meets the targets is the answer.

use std::sync::{Mutex, PoisonError};

use rustc_hash::FxHashMap;

use super::answer::{Answer, Candidate, Cheapest, Finding, Status};
use super::candidates::DesignSearch;
use super::judge::{Screen, Screening};
use super::perturbation::Perturbation;
use crate::input::Result;
use crate::study::sweep::in_parallel;

/// Candidates and what screening found, in the order of trial.
type Screened = Vec<(usize, Screening)>;

fn holding(screened: &Screened) -> Vec<usize> {
    screened.iter().filter(|(_, found)| *found == Screening::Holds).map(|(candidate, _)| *candidate).collect()
}

impl DesignSearch {
    pub(super) fn cheapest(&self, progress: &(dyn Fn(f64) + Sync)) -> Result<Answer> {
        let by_cost = self.by_cost()?;
        let wanted = (self.spec.runners_up as usize).saturating_add(1);
        let (sure, met) = match self.spec.gpu_hour {
            Some(_) => self.scan_totals(&by_cost, wanted, &|share| progress(0.5 * share))?,
            None => self
                .scan(&by_cost, wanted, Self::screen, &|share| progress(0.5 * share))
                .map(|sure| (sure.clone(), holding(&sure)))?,
        };
        let cost = |candidate: &usize| self.priced(*candidate).map_or(f64::INFINITY, |priced| priced.cost);
        // Where idle GPUs count, a design that is cheaper to buy need not be cheaper.
        let is_cheaper =
            |other: &usize| met.first().is_none_or(|best| self.spec.gpu_hour.is_none() && cost(other) < cost(best));
        let cheaper = &by_cost[..by_cost.partition_point(is_cheaper)];
        let written = self.scan(cheaper, 1, Self::screen_as_written, &|share| progress(0.5 + 0.25 * share))?;
        let undecided = holding(&written).first().copied();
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

    /// What a candidate costs at the least, with the GPUs that closed forms show it to leave idle.
    fn least_total(&self, candidate: usize) -> Option<f64> {
        self.priced(candidate).ok().map(|priced| priced.cost + self.spec.cost_of_idle(priced.least_idle))
    }

    /// Simulates candidates until none of the rest could have a lower total. Gives the `wanted` best that meet the targets too.
    fn scan_totals(&self, by_cost: &[usize], wanted: usize, progress: &dyn Fn(f64)) -> Result<(Screened, Vec<usize>)> {
        /// So many are simulated at once. It is fixed, so that the answer does not depend on the number of cores.
        const AT_ONCE: usize = 4;
        let (mut screened, mut best): (Screened, Vec<(f64, usize)>) = Default::default();
        for (done, batch) in by_cost.chunks(AT_ONCE).enumerate() {
            progress((done * AT_ONCE) as f64 / by_cost.len() as f64);
            let to_beat = best.first().map_or(f64::INFINITY, |best| best.0);
            let is_open = |&candidate: &usize| self.least_total(candidate).is_some_and(|least| least < to_beat);
            let open: Vec<usize> = batch.iter().copied().filter(is_open).collect();
            let simulated = in_parallel(open.len(), self.threads, |index| {
                if !self.could_hold(open[index], 1.0)? {
                    return Ok((Screening::Pruned, f64::INFINITY));
                }
                let total = self.total_cost(open[index])?;
                let is_among_best = best.get(wanted - 1).is_none_or(|last| total < last.0);
                Ok((
                    if is_among_best && self.screen(open[index])? == Screening::Holds {
                        Screening::Holds
                    } else {
                        Screening::Fails
                    },
                    total,
                ))
            })?;
            for (&candidate, (found, total)) in open.iter().zip(simulated) {
                screened.push((candidate, found));
                best.extend((found == Screening::Holds).then_some((total, candidate)));
            }
            best.sort_by(|a, b| a.0.total_cmp(&b.0));
        }
        Ok((screened, best.into_iter().take(wanted).map(|(_, candidate)| candidate).collect()))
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

    /// Screens candidates in order until `wanted` points hold. What other threads found beyond that is dropped, so the
    /// answer does not depend on their number.
    fn scan(
        &self,
        candidates: &[usize],
        wanted: usize,
        screen: Screen,
        progress: &(dyn Fn(f64) + Sync),
    ) -> Result<Screened> {
        let points: Vec<_> =
            candidates.chunk_by(|&a, &b| self.candidates[a].point == self.candidates[b].point).collect();
        let held = Mutex::new(Vec::new());
        let held = || held.lock().unwrap_or_else(PoisonError::into_inner);
        let mut found = in_parallel(points.len(), self.threads, |index| {
            if held().iter().filter(|&&earlier| earlier < index).count() >= wanted {
                return Ok(Vec::new());
            }
            let screened = self.first_path(points[index], screen)?;
            held().extend(holding(&screened).first().map(|_| index));
            let share_held = held().len() as f64 / wanted as f64;
            progress(share_held.max(index as f64 / points.len() as f64).min(1.0));
            Ok(screened)
        })?;
        held().sort_unstable();
        found.truncate(held().get(wanted - 1).map_or(usize::MAX, |last| last + 1));
        Ok(found.concat())
    }

    /// Screens the paths of one point until one holds. The rest would be the same purchase.
    fn first_path(&self, paths: &[usize], screen: Screen) -> Result<Screened> {
        let mut screened = Vec::new();
        for &candidate in paths {
            screened.push((candidate, screen(self, candidate)?));
            if !holding(&screened).is_empty() {
                break;
            }
        }
        Ok(screened)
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
        let held = holding(&screened);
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
