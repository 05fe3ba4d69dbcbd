//! What the commands other than `run` give.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use crate::formats::trace::TraceOptions;
use crate::import::Gathered;
use crate::input::{Cancel, Error, Files, Lines};
use crate::study::plan::answer::Answer;

/// The answer of a plan, an explanation, a calibration or an import. It prints as the command does.
#[derive(Clone)]
#[non_exhaustive]
pub struct Report {
    pub(super) text: String,
    pub(super) json: String,
    /// Kept so that it can be drawn if that is asked for.
    pub(super) plan: Option<Arc<Answer>>,
    /// What the command would save: a calibration, or an imported machine, scenario or table of points.
    pub file: Option<String>,
    /// False where the command would exit with 1.
    pub met: bool,
    /// What the command would print to standard error.
    pub warnings: Vec<String>,
}

impl Report {
    pub(super) fn new(text: &str, json: &impl serde::Serialize) -> Self {
        let json = serde_json::to_string_pretty(json).expect("reports are plain data");
        Self {
            text: anstream::adapter::strip_str(text).to_string(),
            json,
            plan: None,
            file: None,
            met: true,
            warnings: Vec::new(),
        }
    }

    /// As the command prints it with `--json`.
    pub fn to_json(&self) -> String {
        self.json.clone()
    }
}

impl fmt::Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { text, file, met, warnings, .. } = self;
        let mut shown = f.debug_struct("Report");
        shown.field("text", text).field("file", file).field("met", met).field("warnings", warnings);
        shown.finish_non_exhaustive()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// Turns other tools' files into a machine, a scenario or a table of points, as `gdssim import` does.
pub fn import(files: &dyn Files, names: &[impl AsRef<Path>], cancel: &Cancel) -> Result<Report, Error> {
    let mut gathered = Gathered::default();
    for name in names {
        gathered.add(Lines::open(files, name.as_ref())?, &TraceOptions::default(), &|_| cancel.check())?;
    }
    let imported = gathered.finish(None)?;
    let report = Report::new(&imported.text, &imported.found);
    Ok(Report { file: Some(imported.text), warnings: imported.warnings, ..report })
}
