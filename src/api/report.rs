//! What the commands other than `run` give.

use std::fmt;
use std::sync::Arc;

use crate::study::calibrate::Calibration;
use crate::study::plan::answer::Answer;

/// The answer of a plan, an explanation, a calibration or an import. It prints as the command does.
#[derive(Clone)]
#[non_exhaustive]
pub struct Report {
    /// With the styles for a terminal.
    pub(crate) styled: String,
    pub(super) json: String,
    pub(crate) subject: Subject,
    /// What the command would save: a calibration, or an imported machine, scenario or table of points.
    pub file: Option<String>,
    /// False where the command would exit with 1.
    pub met: bool,
    /// What the command would print to standard error.
    pub warnings: Vec<String>,
}

/// What a report keeps, to draw it if that is asked for.
#[derive(Clone)]
pub(crate) enum Subject {
    Plan(Arc<Answer>),
    Calibration(Arc<Calibration>),
    Other,
}

impl Report {
    pub(super) fn new(text: &str, json: &impl serde::Serialize) -> Self {
        let json = serde_json::to_string_pretty(json).expect("reports are plain data");
        Self { styled: text.to_owned(), json, subject: Subject::Other, file: None, met: true, warnings: Vec::new() }
    }

    /// As the command prints it with `--json`.
    pub fn to_json(&self) -> String {
        self.json.clone()
    }
}

impl fmt::Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { file, met, warnings, .. } = self;
        let mut shown = f.debug_struct("Report");
        shown.field("text", &self.to_string()).field("file", file).field("met", met).field("warnings", warnings);
        shown.finish_non_exhaustive()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        anstream::adapter::strip_str(&self.styled).try_for_each(|piece| f.write_str(piece))
    }
}
