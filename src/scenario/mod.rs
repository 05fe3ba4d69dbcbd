//! Reads a scenario, folds in the files that it names, and checks it.

mod check;
mod document;
mod events;
mod lints;
mod placement;
mod resolve;
pub mod spec;

pub use check::Scenario;
pub use document::{Document, built_in, built_in_names};
pub use events::{Change, Effect};
pub use placement::Placement;
