//! What the runner does at each event: generators issue I/Os, the router routes them, and the engine runs them.

use super::Busy;
use super::tag::Tag;
use super::{ActivePeriod, Runner, RunningJob};
use crate::engine::{Event, Route, Step};
use crate::input::Result;
use crate::path::Request;
use crate::sim::recorder::InFlightIo;
use crate::sim::usage::Snapshot;
use crate::units::Time;
use crate::workload::{Action, Context, Cue, Generator, Phase, Report};

/// Progress is told after so many I/Os.
const PROGRESS_EVERY: u64 = 4096;

impl Runner<'_, '_> {
    /// Past the window, the load goes on so that the last I/Os meet what the others did; but not for ever.
    fn winding_down(&self) -> bool {
        self.owed.is_some() && self.engine.now() > self.window.to + self.window.to
    }

    pub(super) fn handle(&mut self, event: Event) -> Result<()> {
        self.model.scenario.cancel.check()?;
        let (Event::Finished { tag } | Event::Timer { tag }) = event;
        match Tag::unpack(tag) {
            Tag::InFlightIo(slot) => return self.complete(slot as usize),
            Tag::Retry(slot) => return self.submit(self.ios_in_flight[slot as usize], Some(slot)),
            Tag::Start(job) => {
                let cycle = self.jobs[job as usize].cycle;
                return self.call(job as usize, |generator, context| generator.start(context, cycle));
            }
            Tag::Generator { job, tag } => {
                return self.call(job as usize, |generator, context| generator.timer(context, tag));
            }
            Tag::Change(index) => {
                let change = &self.model.scenario.changes[index as usize];
                self.faults.get_or_insert_default().apply(change, &mut self.engine, &mut self.model.router);
            }
            Tag::Measured => {
                for job in 0..self.jobs.len() {
                    if self.model.jobs[job].profile.endless {
                        self.report(job, Report::Measured)?;
                    }
                }
            }
            Tag::Load(index) if !self.winding_down() || self.loads.holds_token(index) => self.continue_load(index),
            Tag::Load(_) | Tag::Detached => {}
        }
        Ok(())
    }

    pub(super) fn continue_load(&mut self, index: u32) {
        let now = self.engine.now();
        let goes_on = !self.winding_down();
        let is_running = |job: usize| goes_on && self.jobs[job].pending > 0 && now >= self.model.jobs[job].spec.start;
        let next = self.loads.next(index, &mut self.route, now >= self.window.from && self.owed.is_none(), is_running);
        self.engine.start(&mut self.route, next.map_or(Tag::Load(index), |_| Tag::Detached).pack(), false);
        if let Some(gap) = next {
            self.engine.set_timer(now + gap, Tag::Load(index).pack());
        }
    }

    /// Something of a job's will come back.
    pub(super) fn expect(&mut self, job: usize) {
        self.jobs[job].pending += 1;
        if let Some(unfinished) = self.unfinished.as_mut().filter(|_| !self.model.jobs[job].profile.endless) {
            *unfinished += 1;
        }
    }

    /// Hands a job's generator something that has come back, and does what it asks.
    fn call(&mut self, job: usize, event: impl FnOnce(&mut dyn Generator, &mut Context) -> Result<()>) -> Result<()> {
        self.jobs[job].pending -= 1;
        if let Some(unfinished) = self.unfinished.as_mut().filter(|_| !self.model.jobs[job].profile.endless) {
            *unfinished -= 1;
        }
        if self.winding_down() {
            return Ok(());
        }
        self.jobs[job].context.now = self.engine.now();
        event(self.model.jobs[job].generator.as_mut(), &mut self.jobs[job].context)?;
        self.act(job)?;
        if self.jobs[job].pending == 0 && self.cycle.runs_once(job) {
            self.report(job, Report::Measured)?;
        }
        if let (0, ActivePeriod::Since(start, before)) = (self.jobs[job].pending, &self.jobs[job].active_period) {
            let totals = Snapshot::take(&mut self.engine, &self.model.router.inventory).since(before);
            self.jobs[job].active_period = ActivePeriod::Lasted(self.engine.now() - *start, totals);
        }
        Ok(())
    }

    fn report(&mut self, job: usize, report: Report) -> Result<()> {
        let cues = self.cycle.hear(self.engine.now(), job, report);
        self.give(cues)
    }

    /// Tells every job the cycle's phase, and some of them their cues.
    pub(super) fn give(&mut self, cues: Vec<(usize, Cue)>) -> Result<()> {
        let (now, phase) = (self.engine.now(), self.cycle.phase);
        if self.jobs[0].context.phase != phase {
            let was_steady = self.jobs[0].context.phase == Phase::Steady;
            for (job, active) in self.model.jobs.iter().zip(&mut self.jobs) {
                active.context.phase = phase;
                if let (true, ActivePeriod::Since(start, before)) = (was_steady && job.goes_on(), &active.active_period)
                {
                    let totals = Snapshot::take(&mut self.engine, &self.model.router.inventory).since(before);
                    active.active_period = ActivePeriod::Lasted(now - *start, totals);
                }
            }
            if phase == Phase::Steady {
                self.time_steady_phase();
            }
        }
        for (job, cue) in cues {
            self.jobs[job].context.now = now;
            self.model.jobs[job].generator.cue(&mut self.jobs[job].context, cue);
            self.act(job)?;
        }
        Ok(())
    }

    pub(super) fn time_steady_phase(&mut self) {
        if self.cycle.has_checkpoints() && self.model.jobs.iter().any(|job| job.profile.endless) {
            self.engine.set_timer(self.engine.now() + self.forecast.steady_for, Tag::Measured.pack());
        }
    }

    fn act(&mut self, job: usize) -> Result<()> {
        let mut actions = std::mem::take(&mut self.jobs[job].context.actions);
        for action in actions.drain(..) {
            match action {
                Action::Issue { request, arrived, tag, partial } => self.issue(job, request, arrived, tag, partial)?,
                Action::Timer { at, tag } => {
                    self.expect(job);
                    self.engine.set_timer(at, Tag::Generator { job: job as u32, tag }.pack());
                }
                Action::Report(report) => self.report(job, report)?,
            }
        }
        self.jobs[job].context.actions = actions;
        Ok(())
    }

    fn issue(&mut self, job: usize, request: Request, arrived: Time, tag: u32, partial: bool) -> Result<()> {
        self.expect(job);
        let started = self.engine.now();
        if let ActivePeriod::Awaited = self.jobs[job].active_period {
            self.jobs[job].active_period =
                ActivePeriod::Since(started, Snapshot::take(&mut self.engine, &self.model.router.inventory));
        }
        let busy = &mut self.jobs[job].busy;
        *busy = Busy { ios: busy.ios + 1, since: if busy.ios == 0 { started } else { busy.since }, ..*busy };
        let traced = !partial && started >= self.window.from && self.owed.is_none();
        let weight = if traced { self.jobs[job].breakdown.next_weight() } else { 0 };
        self.submit(
            InFlightIo { job: job as u32, tag, request, arrived, started, routed: Default::default(), partial, weight },
            None,
        )
    }

    /// Routes an I/O and starts it, in a slot that it has already if this is a retry.
    fn submit(&mut self, mut io: InFlightIo, slot: Option<u32>) -> Result<()> {
        let (job, now) = (io.job as usize, self.engine.now());
        io.routed = self.model.router.route(job, &io.request, now, &mut self.route, &mut self.background)?;
        let slot = slot.or_else(|| self.free_slots.pop()).unwrap_or(self.ios_in_flight.len() as u32);
        match self.ios_in_flight.get_mut(slot as usize) {
            Some(place) => *place = io,
            None => self.ios_in_flight.push(io),
        }
        if let Some(faults) = &mut self.faults {
            faults.watch(slot as usize, &self.route, now);
        }
        if self.owed.is_none() && !io.routed.lost {
            self.jobs[job].recorder.flows[io.request.op as usize].demand.offer(
                &self.families,
                io.request.size,
                [&self.route, &self.background],
            );
        }
        if self.jobs.len() > 1 {
            [&self.route, &self.background].into_iter().for_each(|route| self.jobs[job].touch(route));
        }
        self.stages += (self.route.stages.len() + self.background.stages.len()) as u64;
        self.engine.start(&mut self.route, Tag::InFlightIo(slot).pack(), io.weight > 0);
        if !self.background.stages.is_empty() {
            self.engine.start(&mut self.background, Tag::Detached.pack(), false);
        }
        Ok(())
    }

    fn complete(&mut self, slot: usize) -> Result<()> {
        let (io, now) = (self.ios_in_flight[slot], self.engine.now());
        let (job, in_run) = (&mut self.jobs[io.job as usize], self.owed.is_none());
        if self.faults.as_ref().is_some_and(|faults| faults.caught(slot)) {
            job.recorder.retried += u64::from(in_run);
            self.engine.set_timer(now + self.model.router.timeout(io.job as usize), Tag::Retry(slot as u32).pack());
            return Ok(());
        }
        if io.routed.lost {
            job.recorder.failed += u64::from(in_run);
        } else if in_run || io.started <= self.window.to {
            job.recorder.record(&io, now, &self.window);
            if let Some(phases) = job.phases.as_mut().filter(|_| !io.partial) {
                phases.record(job.context.phase, &io, now);
            }
            if io.weight > 0 {
                job.breakdown.record(&io, self.engine.spans(), now, self.options.timeline);
            }
        }
        if let Some(owed) = self.owed.as_mut().filter(|_| io.started <= self.window.to) {
            *owed = owed.saturating_sub(1);
        }
        job.busy.ios -= 1;
        if job.busy.ios == 0 {
            job.busy.total += now - job.busy.since;
        }
        self.ended += 1;
        if let Some(progress) = self.options.progress.filter(|_| self.ended.is_multiple_of(PROGRESS_EVERY)) {
            let of_ios = if self.forecast.ios > 0.0 { self.ended as f64 / self.forecast.ios } else { 0.0 };
            let of_time = now.as_secs() / self.window.to.as_secs();
            progress(of_ios.max(of_time).max(self.model.jobs[io.job as usize].generator.progress()).min(0.99));
        }
        self.free_slots.push(slot as u32);
        self.call(io.job as usize, |generator, context| generator.finished(context, io.tag))
    }
}

impl RunningJob {
    pub fn has_used(&self, is_link: bool, id: u32) -> bool {
        self.touched[usize::from(is_link)].get(id as usize).is_none_or(|&used| used)
    }

    fn touch(&mut self, route: &Route) {
        route.hops.iter().for_each(|hop| self.touched[1][hop.link.0 as usize] = true);
        for stage in &route.stages {
            if let Step::Use { pool, .. } | Step::Take { pool, .. } | Step::Spread { pool, .. } = stage.step {
                self.touched[0][pool.0 as usize] = true;
            }
        }
    }
}
