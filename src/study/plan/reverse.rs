//! The reverse question: how much load each design can take. More load is taken never to make a target easier.

use std::sync::atomic::{AtomicUsize, Ordering};

use indexmap::IndexMap;

use super::answer::{Answer, Finding, Reach, Step, Verdict};
use super::candidates::DesignSearch;
use super::judge::{Screening, Standard};
use crate::input::{Item, Origin, Result};
use crate::study::sweep::{in_parallel, number_of};

impl DesignSearch {
    pub(super) fn most_load(&self, progress: &(dyn Fn(f64) + Sync)) -> Result<Answer> {
        // The raised key is the last axis, so a design's points are consecutive.
        let (key, axis) = self.space.axes.0.last().expect("`most` has added an axis");
        let mut ladders: IndexMap<_, Vec<usize>> = IndexMap::new();
        for (index, candidate) in self.candidates.iter().enumerate().filter(|(_, it)| it.priced.is_ok()) {
            ladders.entry((candidate.point / axis.values.len(), candidate.path)).or_default().push(index);
        }
        let done = AtomicUsize::new(0);
        let designs = in_parallel(ladders.len(), self.threads, |index| {
            let reach = self.reach(&ladders[index], key);
            progress((done.fetch_add(1, Ordering::Relaxed) + 1) as f64 / ladders.len() as f64);
            reach
        })?;
        let verdict = |reach: &Reach| if reach.met.is_some() { Verdict::Met } else { reach.design.verdict };
        let best = designs.iter().map(verdict).min().unwrap_or(Verdict::Missed);
        Ok(self.conclude(best, Finding::Most { key: key.clone(), designs }))
    }

    /// `ladder` holds one design's candidates, by rising load.
    fn reach(&self, ladder: &[usize], key: &str) -> Result<Reach> {
        let written = self.holding_start(ladder, Standard::AsWritten)?;
        let met = self.holding_start(written, Standard::BeyondDoubt)?;
        let step = |&candidate: &usize| {
            let value = self.candidates[candidate].choice.settings[key].clone();
            self.priced(candidate).map(|priced| Step {
                number: number_of(&Item::from_json(&value, &Origin::default())),
                value,
                gpus: priced.gpus,
            })
        };
        let design = self.judge(*written.last().unwrap_or(&ladder[0]))?;
        let mut choice = design.choice.clone();
        choice.settings.shift_remove(key);
        Ok(Reach {
            choice,
            met: met.last().map(step).transpose()?,
            simulated: written.last().map(step).transpose()?,
            beyond_range: written.len() == ladder.len(),
            design,
        })
    }

    /// The rungs at the start of `ladder` that hold, by bisection.
    fn holding_start<'a>(&self, ladder: &'a [usize], standard: Standard) -> Result<&'a [usize]> {
        let (mut low, mut high) = (0, ladder.len());
        while low < high {
            let middle = low.midpoint(high);
            (low, high) = if self.screen(ladder[middle], standard)? == Screening::Holds {
                (middle + 1, high)
            } else {
                (low, middle)
            };
        }
        Ok(&ladder[..low])
    }
}
