//! Tests that run the real binary. They share one executable, so that it is linked once.

mod api;
mod explain;
mod import;
mod install;
mod mixes;
mod model;
mod planning;
mod reports;
mod support;
mod validation;
mod workloads;
