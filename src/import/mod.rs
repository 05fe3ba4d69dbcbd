//! Turns the records of outside formats into machines and scenarios.

mod applications;
mod base;
mod files;
mod jobs;
mod machine;
mod page;
mod points;
mod scenario;
mod trace;

pub use files::Gathered;
pub use jobs::gdsio_path;

/// A shell script that saves all that describes the machine it runs on.
pub const COLLECTING_SCRIPT: &str = include_str!("collect.sh");

/// What an import gives.
#[derive(Default)]
pub struct Imported {
    /// TOML, or a points CSV.
    pub text: String,
    /// What was found, for `--json`.
    pub found: serde_json::Map<String, serde_json::Value>,
    pub warnings: Vec<String>,
}

impl Imported {
    /// Adds the fields of the JSON object `fields` to what was found.
    fn record(&mut self, fields: serde_json::Value) {
        if let serde_json::Value::Object(fields) = fields {
            self.found.extend(fields);
        }
    }
}
