//! Simulates the paths that data takes between storage and GPU memory.
//!
//! The library does what the command does: load a [`Scenario`], change it by dotted key, and run, plan, explain or
//! calibrate it. Without its default features it needs no terminal, no C compiler and no disk: see [`Files`].
//!
//! ```
//! let mut scenario = gdssim::Scenario::load("dgx-a100")?;
//! scenario.set("paths", "gds")?.set("topology.nvme.ssd.read", "5 GB/s")?;
//!
//! let results = scenario.run()?;
//! let run = results.runs().next().unwrap();
//! // Four drives of 5 GB/s are 18.6 GiB/s.
//! assert!((run.job("load").unwrap().gib_s - 18.6).abs() < 0.2);
//! assert!(run.bottleneck().starts_with("ssd"));
//! # Ok::<(), gdssim::Error>(())
//! ```

#![warn(missing_docs)]
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports, reason = "some reports serve the command alone"))]

mod api;
#[cfg(feature = "cli")]
mod cli;
mod engine;
mod formats;
#[cfg(any(test, fuzzing))]
#[doc(hidden)]
pub mod fuzzing;
mod import;
mod input;
mod path;
mod report;
mod scenario;
mod sim;
mod study;
mod topology;
mod units;
mod workload;

#[doc(hidden)]
pub use api::glue;
pub use api::{Job, Report, Results, Run, Scenario, import};
pub use input::{Cancel, Error, Files};

/// The `gdssim` command itself, for the binary and the Python package alone.
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::{main, main_of_script};
