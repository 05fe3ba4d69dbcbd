//! What is asked for and when: generators, trace replay and compute.

pub mod ai;
mod backlog;
mod batch;
mod check;
mod closed;
mod compute;
mod cycle;
mod draw;
mod factory;
mod generator;
mod goodput;
mod job;
mod lanes;
mod limits;
mod open;
pub mod outcome;
mod replay;
mod requests;
mod reuse;
pub mod spec;

pub use check::{check, check_together};
pub use cycle::{Cue, Cycle, Phase, Report};
pub use factory::{generator, input_files};
pub use generator::{Action, Context, Generator, LoadProfile, Pacing, RunInfo};
pub use goodput::Placed;
pub use job::{Job, Workload};

#[cfg(test)]
mod tests;
