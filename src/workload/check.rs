//! Refusing jobs that make no sense or pass a limit.

use super::RunInfo;
use super::draw::Shape;
use super::requests::{DEFAULT_SIZE, size_spread};
use super::spec::{JobSpec, Mapping, Pattern};
use crate::input::{Located, Origin, Result};
use crate::path::Request;
use crate::units::{Bytes, Time};

/// The most requests in flight on one GPU.
pub(super) const MAX_IN_FLIGHT_PER_GPU: u32 = 1 << 16;
/// The most requests in flight in one job: 256 on each of 16,384 GPUs.
const MAX_IN_FLIGHT: u64 = 1 << 22;
/// The most arrivals a second on one GPU.
const MAX_RATE: f64 = 1e8;

/// Checks one job by itself.
pub fn check(spec: &JobSpec) -> Result<()> {
    check_one_kind(spec)?;
    check_counts(spec)?;
    check_sizes(spec)?;
    check_spread(spec.arrivals, *spec.arrival_spread, &spec.arrival_spread.origin)?;
    check_speed(&spec.speed)?;
    check_combination(spec)?;
    super::ai::check(spec)
}

/// A trace or a planner's table says all that the job does, so a key that would be ignored is refused.
fn check_one_kind(spec: &JobSpec) -> Result<()> {
    let kinds = [
        ("training", spec.training.is_some()),
        ("checkpoint", spec.checkpoint.is_some()),
        ("model_load", spec.model_load.is_some()),
        ("kv_cache", spec.kv_cache.is_some()),
        ("trace", spec.trace.is_some()),
    ];
    let synthetic = [
        ("op", *spec.op != Pattern::Read),
        ("size", spec.size.is_some()),
        ("total", spec.total.is_some()),
        ("rate", spec.rate.is_some()),
        ("compute", spec.compute.is_some()),
        ("threads", spec.threads.is_some() && spec.trace.is_none()),
        ("depth", *spec.depth != 1 && spec.trace.is_none()),
    ];
    let mut given = kinds.iter().chain(&synthetic).filter(|(_, given)| *given).map(|(key, _)| *key);
    match (given.next(), given.next()) {
        (Some(kind), Some(other)) if kinds.contains(&(kind, true)) => Err(spec
            .origin
            .error(format!("a job with `{kind}` cannot have `{other}`"))
            .help(format!("`{kind}` describes all of its I/O; remove `{other}`, or give it a job of its own"))),
        _ => Ok(()),
    }
}

fn check_speed(speed: &Located<f64>) -> Result<()> {
    if !(1e-6..=1e6).contains(&speed.value) {
        return Err(speed.origin.error("this speed is out of range").help("give a factor from 0.000001 to 1000000"));
    }
    Ok(())
}

pub(super) fn check_count(key: &str, count: &Located<u32>, most: u32) -> Result<()> {
    if (1..=most).contains(&count.value) {
        return Ok(());
    }
    Err(count
        .origin
        .error(format!("`{key}` cannot be {}", count.value))
        .help(format!("give a number from 1 to {most}")))
}

pub(super) fn check_some_bytes(key: &str, bytes: &Located<Bytes>) -> Result<()> {
    if bytes.value == Bytes::ZERO {
        return Err(bytes.origin.error(format!("`{key}` cannot be zero")).help("give a size such as \"1 MiB\""));
    }
    Ok(())
}

/// `spread` is a standard deviation over its mean.
pub(super) fn check_spread(shape: Shape, spread: f64, origin: &Origin) -> Result<()> {
    let widest = shape.widest_spread();
    if spread > widest {
        let help = if widest < 1.0 { "narrow it, or use `lognormal` or `gamma`" } else { "narrow it" };
        return Err(origin.error(format!("a {shape} spread is at most {widest:.2} times the mean")).help(help));
    }
    Ok(())
}

pub(super) fn check_in_flight(spec: &JobSpec, run: &RunInfo, per_gpu: u32) -> Result<()> {
    let all = u64::from(run.gpus) * u64::from(per_gpu);
    if all > MAX_IN_FLIGHT {
        let message = format!("the job keeps {all} requests in flight, and the limit is {MAX_IN_FLIGHT}");
        return Err(threads_origin(spec).error(message).help("lower `threads` or `depth`"));
    }
    Ok(())
}

fn threads_origin(spec: &JobSpec) -> &Origin {
    spec.threads.as_ref().map_or(&spec.origin, |threads| &threads.origin)
}

fn check_counts(spec: &JobSpec) -> Result<()> {
    spec.threads.iter().try_for_each(|threads| check_count("threads", threads, MAX_IN_FLIGHT_PER_GPU))?;
    check_count("depth", &spec.depth, MAX_IN_FLIGHT_PER_GPU)?;
    let buffers = u64::from(spec.threads_or(1)) * (u64::from(*spec.depth) + u64::from(spec.prefetch));
    if buffers > u64::from(MAX_IN_FLIGHT_PER_GPU) {
        let message = format!("each GPU keeps {buffers} requests in flight, and the limit is {MAX_IN_FLIGHT_PER_GPU}");
        return Err(threads_origin(spec).error(message).help("lower `threads`, `depth` or `prefetch`"));
    }
    Ok(())
}

fn check_sizes(spec: &JobSpec) -> Result<()> {
    for (key, bytes) in [("size", &spec.size), ("alignment", &spec.alignment), ("total", &spec.total)] {
        bytes.iter().try_for_each(|bytes| check_some_bytes(key, bytes))?;
    }
    check_some_bytes("file_size", &spec.file_size)?;
    let size = spec.size_or(DEFAULT_SIZE);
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

fn check_combination(spec: &JobSpec) -> Result<()> {
    let refuse = |fault: &str, fix: &str| Err(spec.origin.error(fault).help(fix));
    if spec.compute == Some(Time::ZERO) {
        return refuse("`compute` cannot be zero", "give a time such as \"2 ms\", or leave it out");
    }
    if spec.prefetch > 0 && spec.compute.is_none() {
        return refuse("`prefetch` needs `compute`", "add `compute`, or use `depth` to keep more requests in flight");
    }
    if !spec.map_to.is_empty() && (spec.trace.is_none() || spec.map != Mapping::Threads) {
        return refuse("`map_to` needs a `trace` that is mapped by `threads`", "remove `map_to` or `map`");
    }
    if spec.rate.is_some_and(|rate| rate.0 * *spec.speed > MAX_RATE) {
        return refuse("this `rate` is over the limit of 100 M/s for each GPU", "check its unit");
    }
    if spec.rate.is_some() && spec.compute.is_some() {
        return refuse("a job with a `rate` cannot have `compute`", "remove one of them");
    }
    if let (Some(_), Some(total)) = (spec.rate, &spec.total) {
        return Err(total.origin.error("a job with a `rate` has no `total`").help("set the scenario's `duration`"));
    }
    Ok(())
}
