//! The public interface. The command, Python and the browser all go through it, so they give the same answers.

mod calibration;
pub mod glue;
mod import;
mod listener;
mod report;
mod results;
mod scenario;

pub(crate) use import::Import;
pub use import::import;
pub(crate) use listener::Listener;
pub use report::Report;
pub(crate) use report::Subject;
pub use results::{Job, Results, Run};
pub use scenario::Scenario;
