//! Many runs: sweeps, planning, calibration, validation and diagnosis.

pub mod calibrate;
pub mod explain;
pub mod plan;
pub mod sweep;
#[cfg(feature = "fs")]
pub mod validation;
