//! The limits that every kind of workload keeps.

use super::draw::Shape;
use super::generator::RunInfo;
use crate::input::{Located, Origin, Result};
use crate::units::Bytes;

/// The most requests in flight on one GPU.
pub const MAX_IN_FLIGHT_PER_GPU: u32 = 1 << 16;

/// The most requests in flight in one job: 256 on each of 16,384 GPUs.
const MAX_IN_FLIGHT: u64 = 1 << 22;

pub fn check_count(key: &str, count: &Located<u32>, most: u32) -> Result<()> {
    if (1..=most).contains(&count.value) {
        return Ok(());
    }
    Err(count
        .origin
        .error(format!("`{key}` cannot be {}", count.value))
        .help(format!("give a number from 1 to {most}")))
}

pub fn check_some_bytes(key: &str, bytes: &Located<Bytes>) -> Result<()> {
    if bytes.value == Bytes::ZERO {
        return Err(bytes.origin.error(format!("`{key}` cannot be zero")).help("give a size such as \"1 MiB\""));
    }
    Ok(())
}

/// `spread` is a standard deviation over its mean.
pub fn check_spread(shape: Shape, spread: f64, origin: &Origin) -> Result<()> {
    let widest = shape.widest_spread();
    if spread > widest {
        let help = if widest < 1.0 { "narrow it, or use `lognormal` or `gamma`" } else { "narrow it" };
        return Err(origin.error(format!("a {shape} spread is at most {widest:.2} times the mean")).help(help));
    }
    Ok(())
}

pub fn check_in_flight(origin: &Origin, run: &RunInfo, per_gpu: u32) -> Result<()> {
    let all = u64::from(run.gpus) * u64::from(per_gpu);
    if all > MAX_IN_FLIGHT {
        let message = format!("the job keeps {all} requests in flight, and the limit is {MAX_IN_FLIGHT}");
        return Err(origin.error(message).help("lower `threads` or `depth`"));
    }
    Ok(())
}

/// Checks that the job's GPUs divide into groups of `span`.
pub fn check_span(span: &Located<u32>, gpus: u32) -> Result<()> {
    if !gpus.is_multiple_of(span.value) {
        let message = format!("the job's {gpus} GPUs do not divide into groups of {}", span.value);
        return Err(span.origin.error(message).help("change `span`, or the job's `gpus`"));
    }
    Ok(())
}
