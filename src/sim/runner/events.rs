//! What the runner does at each event: generators issue I/Os, the router routes them, and the engine runs them.

use super::core::Runner;
use super::job::ActivePeriod;
use super::tag::Tag;
use crate::engine::Event;
use crate::input::Result;
use crate::path::Request;
use crate::sim::recorder::InFlightIo;
use crate::units::Time;
use crate::workload::{Action, Context, Cue, Generator, Report};

impl Runner<'_, '_> {
    /// Past the window, the load goes on so that the last I/Os meet what the others did; but not for ever.
    fn winding_down(&self) -> bool {
        self.is_closed && self.engine.now() > self.window.to + self.window.to
    }

    #[inline]
    pub(super) fn handle(&mut self, event: Event) -> Result<()> {
        self.model.scenario.cancel.check()?;
        let (Event::Finished { tag } | Event::Timer { tag }) = event;
        match Tag::unpack(tag) {
            Tag::InFlightIo(slot) => return self.complete(slot as usize),
            Tag::Retry(slot) => return self.submit(self.ios_in_flight[slot as usize], Some(slot)),
            Tag::Start(job) => {
                let (job, cycle) = (job as usize, self.jobs[job as usize].cycle);
                let cues = self.jobs[job].early_cues.take();
                cues.into_iter().flatten().try_for_each(|cue| self.cue(job, cue))?;
                return self.call(job, |generator, context| generator.start(context, cycle));
            }
            Tag::Generator { job, tag } => {
                return self.call(job as usize, |generator, context| generator.timer(context, tag));
            }
            Tag::Behind(job) => self.jobs[job as usize].behind.under_way -= 1,
            Tag::Load(index) if !self.winding_down() || self.loads.holds_token(index) => self.continue_load(index),
            Tag::Load(_) | Tag::Detached => {}
        }
        Ok(())
    }

    pub(super) fn continue_load(&mut self, index: u32) {
        let now = self.engine.now();
        let goes_on = !self.winding_down();
        let is_running = |job: usize| goes_on && self.jobs[job].pending > 0;
        let next = self.loads.next(index, &mut self.route, now >= self.window.from && !self.is_closed, is_running);
        self.engine.start(&mut self.route, next.map_or(Tag::Load(index), |_| Tag::Detached).pack(), false);
        if let Some(gap) = next {
            self.engine.set_timer(now + gap, Tag::Load(index).pack());
        }
    }

    pub fn cue(&mut self, index: usize, cue: Cue) -> Result<()> {
        let (job, running) = (&mut self.model.jobs[index], &mut self.jobs[index]);
        if let Some(early) = &mut running.early_cues {
            early.push(cue);
            return Ok(());
        }
        if let Cue::Pass(pass) = cue
            && let Some(pass) = job.course.passes().get(pass)
        {
            self.model.router.set_shares(index, &pass.shares);
        }
        running.ends_when_idle |= cue == Cue::Stop && job.course.is_steady();
        running.context.now = self.engine.now();
        job.generator.cue(&mut running.context, cue);
        self.act(index)
    }

    /// Hands a job's generator something that has come back, and does what it asks.
    #[inline]
    fn call(&mut self, job: usize, event: impl FnOnce(&mut dyn Generator, &mut Context) -> Result<()>) -> Result<()> {
        self.jobs[job].pending -= 1;
        if self.winding_down() {
            return Ok(());
        }
        self.jobs[job].context.now = self.engine.now();
        event(self.model.jobs[job].generator.as_mut(), &mut self.jobs[job].context)?;
        self.act(job)?;
        if self.jobs[job].pending == 0 {
            self.fall_idle(job);
        }
        Ok(())
    }

    fn fall_idle(&mut self, job: usize) {
        self.heard.extend(self.jobs[job].ends_when_idle.then_some((job, Report::Ended)));
        if let ActivePeriod::Since(..) = self.jobs[job].active_period {
            let totals = self.snapshot();
            if let ActivePeriod::Since(start, before) = &self.jobs[job].active_period {
                self.jobs[job].active_period = ActivePeriod::Lasted(self.now() - *start, totals.since(before));
            }
        }
    }

    fn act(&mut self, job: usize) -> Result<()> {
        for next in 0..self.jobs[job].context.actions.len() {
            match self.jobs[job].context.actions[next] {
                Action::Issue { request, arrived, tag, partial } => self.issue(job, request, arrived, tag, partial)?,
                Action::Timer { at, tag } => {
                    self.jobs[job].pending += 1;
                    self.engine.set_timer(at, Tag::Generator { job: job as u32, tag }.pack());
                }
                Action::Report(report) => self.heard.push((job, report)),
            }
        }
        self.jobs[job].context.actions.clear();
        Ok(())
    }

    fn issue(&mut self, job: usize, request: Request, arrived: Time, tag: u32, partial: bool) -> Result<()> {
        let started = self.engine.now();
        if let ActivePeriod::Awaited = self.jobs[job].active_period {
            self.jobs[job].active_period = ActivePeriod::Since(started, self.snapshot());
        }
        let running = &mut self.jobs[job];
        running.pending += 1;
        running.busy.begin(started);
        let traced = !partial && started >= self.window.from && !self.is_closed;
        let weight = if traced { running.breakdown.next_weight() } else { 0 };
        self.submit(
            InFlightIo { job: job as u32, tag, request, arrived, started, routed: Default::default(), partial, weight },
            None,
        )
    }

    /// Routes an I/O and starts it, in a slot that it has already if this is a retry.
    #[inline(always)]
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
        let (running, routes) = (&mut self.jobs[job], [&self.route, &self.background]);
        running.loses_ios |= io.routed.lost;
        if !self.is_closed && !io.routed.lost {
            running.recorder.flows[io.request.op as usize].demand.offer(&self.model.families, io.request.size, routes);
        }
        running.touched.add(routes);
        self.stages += (self.route.stages.len() + self.background.stages.len()) as u64;
        self.engine.start(&mut self.route, Tag::InFlightIo(slot).pack(), io.weight > 0);
        if !self.background.stages.is_empty() {
            (running.behind.begun, running.behind.under_way) = (running.behind.begun + 1, running.behind.under_way + 1);
            self.engine.start(&mut self.background, Tag::Behind(io.job).pack(), false);
        }
        Ok(())
    }

    fn complete(&mut self, slot: usize) -> Result<()> {
        let (io, now) = (self.ios_in_flight[slot], self.engine.now());
        let (job, in_run) = (&mut self.jobs[io.job as usize], !self.is_closed);
        if self.faults.as_ref().is_some_and(|faults| faults.caught(slot)) {
            job.counts.retried += u64::from(in_run);
            self.engine.set_timer(now + self.model.router.timeout(io.job as usize), Tag::Retry(slot as u32).pack());
            return Ok(());
        }
        if io.routed.lost {
            job.counts.failed += u64::from(in_run);
        } else if in_run || io.started <= self.window.to {
            match &mut self.ledger {
                Some(ledger) => ledger.record(&io, now),
                None => job.recorder.spread(&io, now, &self.window),
            }
            job.recorder.time(&io, now, &self.window);
            if now <= self.window.to {
                job.counts.count(&io.request, &io.routed, io.partial);
            }
            if io.weight > 0 {
                job.breakdown.record(&io, self.engine.spans(), now, self.keeps_sampled_ios);
            }
        }
        if let Some((_, owed)) = self.owed.as_mut().filter(|(by, _)| io.started <= *by) {
            *owed = owed.saturating_sub(1);
        }
        job.busy.end(now);
        self.free_slots.push(slot as u32);
        self.call(io.job as usize, |generator, context| generator.finished(context, io.tag))
    }
}
