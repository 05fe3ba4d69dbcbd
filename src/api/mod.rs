//! The public interface.

pub mod glue;
mod report;
mod results;
mod scenario;

pub use report::{Report, import};
pub use results::{Job, Results, Run};
pub use scenario::Scenario;
