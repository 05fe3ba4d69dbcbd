//! Takes a simulation from state to state, and runs it in one.

use super::core::Runner;
use super::tag::Tag;
use crate::input::{Error, Result};
use crate::units::Time;
use crate::workload::calendar::{Activity, Calendar, Done, State};
use crate::workload::{Cue, Report};

impl Runner<'_, '_> {
    /// Makes the state's faults hold, and starts, pauses and stops its jobs. It begins no transfer.
    pub fn enter(&mut self, state: &State) -> Result<()> {
        let now = self.now();
        if let Some(faults) = self.faults.as_mut().filter(|_| self.state.faults != state.faults) {
            let (all, router) = (&self.model.scenario.faults, &mut self.model.router);
            faults.change(all, (&self.state.faults, &state.faults), now, &mut self.engine, router);
            self.jobs.iter_mut().for_each(|job| job.loses_ios = false);
        }
        let before = std::mem::replace(&mut self.state, state.clone());
        for (job, (&was, &is)) in before.jobs.iter().zip(&state.jobs).enumerate() {
            if was == Activity::Idle && is != was && self.jobs[job].early_cues.is_some() {
                self.jobs[job].pending += 1;
                self.engine.set_timer(now, Tag::Start(job as u32).pack());
            }
            was.cues_to(is).try_for_each(|cue| self.cue(job, cue))?;
        }
        if !std::mem::replace(&mut self.has_begun, true) {
            (0..self.loads.count()).for_each(|index| self.continue_load(index));
        }
        Ok(())
    }

    /// Runs to `until`, or to the first reports before it, which it gives.
    pub fn run_until(&mut self, until: Time) -> Result<Vec<(usize, Report)>> {
        while self.heard.is_empty()
            && let Some(event) = self.engine.next(until.min(Time::LIMIT))
        {
            self.handle(event)?;
        }
        if self.heard.is_empty() && self.engine.is_idle() && self.in_flight() > 0 {
            return Err(self.stuck());
        }
        if self.heard.is_empty() && until > Time::LIMIT {
            return Err(Error::new("the jobs have not ended after the limit of 100 simulated days")
                .help("give a `duration`, or less work"));
        }
        Ok(std::mem::take(&mut self.heard))
    }

    /// Simulates the calendar's state until it may change, or to `until`, and tells the calendar what happened.
    pub fn follow(&mut self, calendar: &mut Calendar, until: Time) -> Result<Vec<(usize, Report)>> {
        if self.state != *calendar.state() || !self.has_begun {
            self.enter(calendar.state())?;
        }
        for (job, stage) in calendar.state().staged() {
            let (part, number) = calendar.transfer_left(job);
            if self.jobs[job].transfer.replace(number) != Some(number) {
                self.cue(job, Cue::Move { stage, part })?;
            }
        }
        let computed = |runner: &Self, job: usize| runner.model.jobs[job].generator.computed_s(runner.now());
        let (start, jobs) = (self.now(), 0..self.jobs.len());
        let before: Vec<f64> = jobs.clone().map(|job| computed(self, job)).collect();
        let heard = self.run_until(until.min(start + calendar.until_change()))?;
        let work: Vec<f64> = jobs.map(|job| computed(self, job) - before[job]).collect();
        let lost_ios: Vec<bool> = self.jobs.iter().map(|job| job.loses_ios).collect();
        calendar.follow(self.now() - start, &Done { work: &work, lost_ios: &lost_ios }, &heard);
        Ok(heard)
    }

    /// Goes on until the I/Os that are under way have ended, or to `until`, so that they can be booked.
    pub fn finish_ios(&mut self, until: Time) -> Result<()> {
        self.owed = Some((self.now(), self.in_flight()));
        while self.owed.is_some_and(|(_, ios)| ios > 0) {
            match self.engine.next(until) {
                Some(event) => self.handle(event)?,
                None if until == Time::NEVER => return Err(self.stuck()),
                None => break,
            }
        }
        self.heard.clear();
        Ok(())
    }

    /// Ends the window now, and books the I/Os that its end cut through.
    pub fn close(&mut self) -> Result<()> {
        (self.window.to, self.is_closed) = (self.now().max(Time(1)), true);
        self.finish_ios(Time::NEVER)
    }
}
