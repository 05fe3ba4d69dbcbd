//! A closed loop: each buffer is reused as soon as its I/O, and any compute on it, is done.

use rand::RngExt;

use super::compute::Compute;
use super::generator::{Context, Generator, LoadProfile, Pacing, RunInfo};
use super::limits::check_in_flight;
use super::outcome::Outcome;
use super::requests::Requests;
use super::spec::{JobSpec, SyntheticSpec};
use super::work::Work;
use crate::input::Result;
use crate::units::Time;

/// A tag is a GPU in its high bits and a thread in its low bits.
pub struct ClosedLoop {
    requests: Requests,
    compute: Option<Compute>,
    gpus: u32,
    threads: u32,
    thread_bits: u32,
    buffers_per_thread: u32,
    /// Buffers that still have work.
    active: u32,
    /// The least time between the requests of a GPU, and when each may next issue one.
    limit: Option<(Time, Vec<Time>)>,
}

impl ClosedLoop {
    pub fn new(job: &JobSpec, spec: &SyntheticSpec, run: &RunInfo) -> Result<Self> {
        let threads = spec.thread_count();
        let buffers_per_thread = *spec.depth + spec.prefetch;
        check_in_flight(&job.origin, run, threads * buffers_per_thread)?;
        Ok(Self {
            requests: Requests::new(job, spec, run),
            compute: spec.compute.map(|each| Compute::new(job.paced(each), run)),
            gpus: run.gpus,
            threads,
            thread_bits: threads.next_power_of_two().ilog2(),
            buffers_per_thread,
            limit: spec.rate_limit.map(|rate| (job.paced(rate.period()), vec![Time::ZERO; run.gpus as usize])),
            active: run.gpus * threads * buffers_per_thread,
        })
    }

    #[inline]
    fn issue(&mut self, context: &mut Context, tag: u32) {
        let (gpu, thread) = (tag >> self.thread_bits, tag & ((1 << self.thread_bits) - 1));
        match self.requests.next(gpu, thread, &mut context.rng) {
            Some(request) => context.issue(request, tag),
            None => self.active -= 1,
        }
    }
}

/// Sets a timer for each of `count` workers, spread over `cycle` with jitter, so that they do not move in a convoy.
pub fn stagger(context: &mut Context, cycle: Time, count: u32, tag_of: impl Fn(u32) -> u32) {
    for worker in 0..count {
        let jitter = if worker == 0 { 0.0 } else { context.rng.random::<f64>() };
        context.wake_at(context.now + cycle * ((f64::from(worker) + jitter) / f64::from(count)), tag_of(worker));
    }
}

impl Generator for ClosedLoop {
    fn profile(&self) -> LoadProfile {
        let period = self
            .compute
            .as_ref()
            .map(|compute| compute.each)
            .or(self.limit.as_ref().map(|limit| limit.0))
            .unwrap_or_default();
        self.requests.profile(Pacing::Closed, self.threads * self.buffers_per_thread, period)
    }

    fn start(&mut self, context: &mut Context, cycle: Time) -> Result<()> {
        if let Some(compute) = &mut self.compute {
            compute.start(context.now);
        }
        self.requests.spread_out(0..self.gpus, &mut context.rng);
        let tag_of = |worker| ((worker % self.gpus) << self.thread_bits) | (worker / self.gpus % self.threads);
        let cycle =
            cycle.max(self.limit.as_ref().map_or(Time::ZERO, |limit| limit.0 * f64::from(self.active / self.gpus)));
        stagger(context, cycle, self.active, tag_of);
        Ok(())
    }

    fn finished(&mut self, context: &mut Context, tag: u32) -> Result<()> {
        match &mut self.compute {
            Some(compute) => context.wake_at(compute.queue(context, tag >> self.thread_bits, 1), tag),
            None => match &mut self.limit {
                Some((gap, next)) => {
                    let next = &mut next[(tag >> self.thread_bits) as usize];
                    *next = context.now.max(*next + *gap);
                    context.wake_at(*next, tag);
                }
                None => self.issue(context, tag),
            },
        }
        Ok(())
    }

    fn timer(&mut self, context: &mut Context, tag: u32) -> Result<()> {
        self.issue(context, tag);
        Ok(())
    }

    fn computed_s(&self, now: Time) -> f64 {
        self.compute.as_ref().map_or(0.0, |compute| compute.computed_s(now))
    }

    fn figures(&self, _work: &mut Work, free_s: f64, computed_s: f64) -> Outcome {
        self.compute.as_ref().map(|_| Compute::figures(free_s, computed_s)).unwrap_or_default()
    }

    fn outcome(&mut self, context: &Context) -> Outcome {
        self.compute.as_ref().map(|compute| compute.outcome(context.now, self.active == 0)).unwrap_or_default()
    }
}
