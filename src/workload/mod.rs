//! What is asked for and when: generators, trace replay and compute.

pub mod ai;
mod backlog;
mod batch;
mod check;
mod closed;
mod compute;
mod draw;
mod generator;
mod lanes;
mod open;
pub mod outcome;
mod replay;
mod requests;
mod reuse;
pub mod spec;

use std::path::PathBuf;

pub use ai::check_together;
pub use check::check;
pub use generator::{Action, Context, Generator, LoadProfile, Message, RunInfo};
use spec::JobSpec;

use crate::input::Result;
use crate::path::Path;

/// The driver of a job that has passed [`check`].
pub fn generator(spec: &JobSpec, run: &RunInfo) -> Result<Box<dyn Generator>> {
    let generator: Box<dyn Generator> = if let Some(training) = &spec.training {
        Box::new(ai::Training::new(spec, training, run)?)
    } else if let Some(checkpoint) = &spec.checkpoint {
        Box::new(ai::Checkpoint::new(spec, checkpoint, run)?)
    } else if let Some(model) = &spec.model_load {
        Box::new(ai::ModelLoad::new(spec, model, run)?)
    } else if let Some(cache) = &spec.kv_cache {
        Box::new(ai::KvCache::new(spec, cache, run)?)
    } else if let Some(trace) = &spec.trace {
        Box::new(replay::TraceReplay::new(spec, &trace.0, run)?)
    } else if let Some(rate) = spec.rate {
        Box::new(open::OpenLoop::new(spec, run, rate)?)
    } else if run.path == Path::GdsBatch && !spec.refill {
        Box::new(batch::Batches::new(spec, run)?)
    } else {
        Box::new(closed::ClosedLoop::new(spec, run)?)
    };
    Ok(generator)
}

/// The files that a job reads while it runs.
pub fn input_files(spec: &JobSpec) -> Vec<PathBuf> {
    spec.trace.iter().filter_map(|trace| trace.0.path().ok()).collect()
}

#[cfg(test)]
mod tests;
