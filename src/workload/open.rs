//! An open loop: requests arrive by the clock, and wait in order for a free thread.

use std::collections::VecDeque;

use rand::RngExt;

use super::backlog::Backlog;
use super::draw::{Draw, Shape};
use super::generator::{Context, Generator, Limit, LoadProfile, Pacing, RunInfo};
use super::limits::check_in_flight;
use super::outcome::Outcome;
use super::requests::Requests;
use super::spec::{JobSpec, SyntheticSpec};
use super::work::Work;
use crate::input::Result;
use crate::path::Level;
use crate::units::{PerSecond, Rate, Time};

#[derive(Clone, Default)]
struct Gpu {
    /// When each waiting request arrived.
    waiting: VecDeque<Time>,
    in_flight: u32,
    next_thread: u32,
}

/// A tag is a GPU.
pub struct OpenLoop {
    requests: Requests,
    gaps: Draw,
    threads: u32,
    most_in_flight: u32,
    gpus: Vec<Gpu>,
    backlog: Backlog,
    uniform: bool,
    /// The sum of the ends of its I/Os less that of their starts, in seconds, and how many have ended.
    served: (f64, u64),
}

impl OpenLoop {
    pub fn new(job: &JobSpec, spec: &SyntheticSpec, run: &RunInfo, rate: PerSecond) -> Result<Self> {
        let threads = spec.thread_count();
        let most_in_flight = threads * *spec.depth;
        check_in_flight(&job.origin, run, most_in_flight)?;
        Ok(Self {
            requests: Requests::new(job, spec, run),
            gaps: Draw::new(job.arrivals, 1.0 / (rate.0 * *job.speed), *job.arrival_spread),
            threads,
            most_in_flight,
            gpus: vec![Gpu::default(); run.gpus as usize],
            backlog: Backlog::default(),
            served: (0.0, 0),
            uniform: spec.size_distribution == Shape::Fixed && !spec.is_mixed(),
        })
    }

    fn serve(&mut self, context: &mut Context, tag: u32) {
        let gpu = &mut self.gpus[tag as usize];
        if gpu.in_flight < self.most_in_flight
            && let Some(arrived) = gpu.waiting.pop_front()
            && let Some(request) = self.requests.next(tag, gpu.next_thread, &mut context.rng)
        {
            gpu.next_thread = (gpu.next_thread + 1) % self.threads;
            gpu.in_flight += 1;
            self.served.0 -= context.now.as_secs();
            context.issue_since(arrived, request, tag);
        }
    }
}

impl Generator for OpenLoop {
    fn profile(&self) -> LoadProfile {
        let profile = self.requests.profile(Pacing::Open, self.most_in_flight, Time::from_secs(self.gaps.mean()));
        let offered = Rate(profile.typical.size.as_f64() * self.gpus.len() as f64 / self.gaps.mean());
        LoadProfile { offered: Some(offered), ..profile }
    }

    fn start(&mut self, context: &mut Context, _cycle: Time) -> Result<()> {
        self.requests.spread_out(0..self.gpus.len() as u32, &mut context.rng);
        for gpu in 0..self.gpus.len() as u32 {
            let phase = Time::from_secs(self.gaps.mean() * context.rng.random::<f64>());
            context.wake_at(context.now + phase, gpu);
        }
        Ok(())
    }

    fn finished(&mut self, context: &mut Context, tag: u32) -> Result<()> {
        self.gpus[tag as usize].in_flight -= 1;
        self.served = (self.served.0 + context.now.as_secs(), self.served.1 + 1);
        self.backlog.finish();
        self.serve(context, tag);
        Ok(())
    }

    fn timer(&mut self, context: &mut Context, tag: u32) -> Result<()> {
        if self.backlog.admit() {
            self.gpus[tag as usize].waiting.push_back(context.now);
            self.serve(context, tag);
        }
        let gap = Time::from_secs(self.gaps.sample(&mut context.rng));
        context.wake_at(context.now + gap, tag);
        Ok(())
    }

    fn arrivals_and_backlog(&self) -> (u64, u64) {
        self.backlog.arrived_and_unfinished()
    }

    fn figures(&self, _work: &mut Work, _free_s: f64, _computed_s: f64) -> Outcome {
        Outcome { backlog_growing: Some(false), ..Outcome::default() }
    }

    fn at_best(&self, limit: Limit) -> Outcome {
        let limit = limit(Level::Any);
        Outcome { backlog_growing: Some(self.uniform && self.profile().offered > Some(limit)), ..Outcome::default() }
    }

    fn outcome(&mut self, context: &Context) -> Outcome {
        let in_flight: f64 = self.gpus.iter().map(|gpu| f64::from(gpu.in_flight)).sum();
        let service_s = (self.served.0 + in_flight * context.now.as_secs()) / (self.served.1 as f64 + in_flight / 2.0);
        // By Little's law, this is the share of its threads that the job needs.
        let (load, mut outcome) =
            (service_s / self.gaps.mean() / f64::from(self.most_in_flight), self.backlog.outcome());
        if load > 1.0 {
            outcome.flag_overload(load);
        }
        outcome
    }
}
