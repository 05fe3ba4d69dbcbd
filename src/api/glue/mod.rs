//! What `python/` and `web/` need beyond the public interface. It may change in any release.

mod built_in;
mod controls;
mod render;

pub use built_in::{BuiltIn, built_ins, lesson_page};
pub use controls::{Control, controls, missing_drives};
#[cfg(feature = "cli")]
pub use render::plot;
pub use render::{missed_expectations, render_report, render_results, scenario_toml, toml_of_json};

#[cfg(feature = "fs")]
pub use crate::input::Disk;
