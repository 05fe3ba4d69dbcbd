//! Many runs: sweeps, planning, calibration, validation and diagnosis.

pub mod calibrate;
pub mod explain;
mod memo;
pub mod plan;
pub mod quantile;
pub mod sweep;
#[cfg(feature = "fs")]
pub mod validation;
