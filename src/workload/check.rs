//! Refusing jobs that make no sense or pass a limit.

use super::ai::check as ai;
use super::draw::Shape;
use super::job::{Job, Workload};
use super::limits::{MAX_IN_FLIGHT_PER_GPU, check_count, check_some_bytes, check_spread};
use super::requests::size_spread;
use super::spec::{Mapping, SyntheticSpec};
use crate::input::{Located, Named, Origin, Result, suggest};
use crate::path::Request;
use crate::units::Time;

/// The most arrivals a second on one GPU.
const MAX_RATE: f64 = 1e8;

/// Checks one job by itself.
pub fn check(job: &Job) -> Result<()> {
    check_spread(job.arrivals, *job.arrival_spread, &job.arrival_spread.origin)?;
    check_speed(&job.speed)?;
    match &job.workload {
        Workload::Synthetic(load) => {
            check_counts(&job.origin, load.threads.as_ref(), &load.depth, load.prefetch)?;
            check_sizes(load).and_then(|()| check_combination(job, load))
        }
        Workload::Replay(replay) if !replay.map_to.is_empty() && replay.map != Mapping::Threads => {
            let fault = "`map_to` needs a `trace` that is mapped by `threads`";
            Err(job.origin.error(fault).help("remove `map_to` or `map`"))
        }
        Workload::Replay(replay) => check_counts(&job.origin, replay.threads.as_ref(), &replay.depth, 0),
        Workload::Training(spec) => ai::check_training(spec),
        Workload::Checkpoint(spec) => ai::check_checkpoint(job, spec),
        Workload::ModelLoad(spec) => ai::check_model_load(spec),
        Workload::KvCache(spec) => ai::check_kv_cache(spec),
    }
}

/// Checks what the jobs of a scenario say about each other.
pub fn check_together(jobs: &Named<Job>) -> Result<()> {
    let trainings =
        || jobs.iter().filter(|(_, job)| matches!(job.workload, Workload::Training(_))).map(|(name, _)| name);

    for name in jobs.values().filter_map(|job| job.checkpoint()?.stalls.as_ref()) {
        if !trainings().any(|training| *training == name.value) {
            let message = format!("there is no job `{}` with a `training` table", name.value);
            return Err(name.origin.error(message).help(suggest(name, trainings())));
        }
    }
    Ok(())
}

fn check_speed(speed: &Located<f64>) -> Result<()> {
    if !(1e-6..=1e6).contains(&speed.value) {
        return Err(speed.origin.error("this speed is out of range").help("give a factor from 0.000001 to 1000000"));
    }
    Ok(())
}

fn check_counts(job: &Origin, threads: Option<&Located<u32>>, depth: &Located<u32>, prefetch: u32) -> Result<()> {
    threads.iter().try_for_each(|threads| check_count("threads", threads, MAX_IN_FLIGHT_PER_GPU))?;
    check_count("depth", depth, MAX_IN_FLIGHT_PER_GPU)?;
    let buffers = threads.map_or(1, |threads| u64::from(**threads)) * (u64::from(**depth) + u64::from(prefetch));
    if buffers > u64::from(MAX_IN_FLIGHT_PER_GPU) {
        let message = format!("each GPU keeps {buffers} requests in flight, and the limit is {MAX_IN_FLIGHT_PER_GPU}");
        return Err(threads
            .map_or(job, |threads| &threads.origin)
            .error(message)
            .help("lower `threads`, `depth` or `prefetch`"));
    }
    Ok(())
}

fn check_sizes(spec: &SyntheticSpec) -> Result<()> {
    for (key, bytes) in [("size", &spec.size), ("alignment", &spec.alignment), ("total", &spec.total)] {
        bytes.iter().try_for_each(|bytes| check_some_bytes(key, bytes))?;
    }
    check_some_bytes("file_size", &spec.file_size)?;
    let size = spec.mean_size();
    let origin = spec.size.as_ref().map_or(&spec.file_size.origin, |size| &size.origin);
    if size > Request::MAX_SIZE {
        let message = format!("a request of {size} is beyond the limit of {}", Request::MAX_SIZE);
        return Err(origin.error(message).help("`size` is one request; `total` is what each thread moves"));
    }
    if size > *spec.file_size {
        let message = format!("a request of {size} does not fit in a file of {}", *spec.file_size);
        return Err(origin.error(message).help("raise `file_size`, or lower `size`"));
    }
    match &spec.size_spread {
        Some(spread) if spec.size_distribution == Shape::Fixed => {
            Err(spread.origin.error("fixed sizes have no spread").help("add size_distribution = \"lognormal\""))
        }
        Some(spread) => check_spread(spec.size_distribution, size_spread(spec), &spread.origin),
        None => Ok(()),
    }
}

fn check_combination(job: &Job, spec: &SyntheticSpec) -> Result<()> {
    let refuse = |fault: &str, fix: &str| Err(spec.origin.error(fault).help(fix));
    if spec.compute == Some(Time::ZERO) {
        return refuse("`compute` cannot be zero", "give a time such as \"2 ms\", or leave it out");
    }
    if spec.prefetch > 0 && spec.compute.is_none() {
        return refuse("`prefetch` needs `compute`", "add `compute`, or use `depth` to keep more requests in flight");
    }
    if spec.rate.is_some_and(|rate| rate.0 * *job.speed > MAX_RATE) {
        return refuse("this `rate` is over the limit of 100 M/s for each GPU", "check its unit");
    }
    if spec.rate_limit.is_some() && (spec.rate.is_some() || spec.compute.is_some()) {
        return refuse("a job with a `rate_limit` cannot have `rate` or `compute`", "remove one of them");
    }
    if spec.rate.is_some() && spec.compute.is_some() {
        return refuse("a job with a `rate` cannot have `compute`", "remove one of them");
    }
    if let (Some(_), Some(total)) = (spec.rate, &spec.total) {
        return Err(total.origin.error("a job with a `rate` has no `total`").help("set the scenario's `duration`"));
    }
    Ok(())
}
