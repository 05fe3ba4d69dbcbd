//! A run without a horizon. It is simulated as it is written, and measured in one window after a warm-up.

mod capacity;
mod cautions;
mod measure;
mod stopping;
mod summary;

pub use stopping::run;
