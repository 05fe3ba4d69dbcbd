//! What an import gives.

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
    pub(super) fn record(&mut self, fields: serde_json::Value) {
        if let serde_json::Value::Object(fields) = fields {
            self.found.extend(fields);
        }
    }
}
