//! cuFile's batch calls: one thread for each GPU submits a batch, and waits for all of it.

use super::closed::stagger;
use super::compute::Compute;
use super::generator::{Context, Generator, LoadProfile, Pacing, RunInfo};
use super::limits::check_in_flight;
use super::outcome::Outcome;
use super::requests::Requests;
use super::spec::{JobSpec, SyntheticSpec};
use super::work::Work;
use crate::input::Result;
use crate::path::Request;
use crate::units::Time;

#[derive(Clone, Copy, Default)]
struct Batch {
    entries: u32,
    unfinished: u32,
}

/// A tag is an index into `batches`, which are dealt over the GPUs in turn.
pub struct Batches {
    requests: Requests,
    compute: Option<Compute>,
    gpus: u32,
    batch_size: u32,
    batches: Vec<Batch>,
}

impl Batches {
    pub fn new(job: &JobSpec, spec: &SyntheticSpec, run: &RunInfo) -> Result<Self> {
        let batch_size = spec.thread_count();
        let per_gpu = *spec.depth + spec.prefetch;
        check_in_flight(&job.origin, run, batch_size * per_gpu)?;
        Ok(Self {
            requests: Requests::new(job, spec, run),
            compute: spec.compute.map(|each| Compute::new(job.paced(each), run)),
            gpus: run.gpus,
            batch_size,
            batches: vec![Batch { entries: batch_size, unfinished: 0 }; (run.gpus * per_gpu) as usize],
        })
    }

    fn submit(&mut self, context: &mut Context, tag: u32) {
        // Entries that wait for each other never drift apart, so one draw of their places would stand for all.
        let gpu = tag % self.gpus;
        self.requests.spread_out(gpu..gpu + 1, &mut context.rng);
        let mut entries = 0;
        for entry in 0..self.batch_size {
            if let Some(request) = self.requests.next(gpu, entry, &mut context.rng) {
                context.issue(Request { leads_batch: entries == 0, ..request }, tag);
                entries += 1;
            }
        }
        self.batches[tag as usize] = Batch { entries, unfinished: entries };
    }
}

impl Generator for Batches {
    fn profile(&self) -> LoadProfile {
        let each = self.compute.as_ref().map_or(Time::ZERO, |compute| compute.each);
        self.requests.profile(
            Pacing::Batches,
            self.batches.len() as u32 / self.gpus * self.batch_size,
            each * f64::from(self.batch_size),
        )
    }

    fn start(&mut self, context: &mut Context, cycle: Time) -> Result<()> {
        if let Some(compute) = &mut self.compute {
            compute.start(context.now);
        }

        stagger(context, cycle, self.batches.len() as u32, |batch| batch);
        Ok(())
    }

    fn finished(&mut self, context: &mut Context, tag: u32) -> Result<()> {
        let batch = &mut self.batches[tag as usize];
        batch.unfinished -= 1;
        match &mut self.compute {
            _ if batch.unfinished > 0 => {}
            Some(compute) => context.wake_at(compute.queue(context, tag % self.gpus, batch.entries), tag),
            None => self.submit(context, tag),
        }
        Ok(())
    }

    fn timer(&mut self, context: &mut Context, tag: u32) -> Result<()> {
        self.submit(context, tag);
        Ok(())
    }

    fn computed_s(&self, now: Time) -> f64 {
        self.compute.as_ref().map_or(0.0, |compute| compute.computed_s(now))
    }

    fn figures(&self, _work: &mut Work, free_s: f64, computed_s: f64) -> Outcome {
        self.compute.as_ref().map(|_| Compute::figures(free_s, computed_s)).unwrap_or_default()
    }

    fn outcome(&mut self, context: &Context) -> Outcome {
        let ended = self.batches.iter().all(|batch| batch.entries == 0);
        self.compute.as_ref().map(|compute| compute.outcome(context.now, ended)).unwrap_or_default()
    }
}
