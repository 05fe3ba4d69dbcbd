//! Results that were saved as JSON, and the scenario behind each of their runs.

use std::path::Path;

use crate::input::{Error, Files, Item, Lines, Origin, Result, Source};
use crate::scenario::Document;
use crate::sim::results::{Results, Run};

pub fn read(files: &dyn Files, file: &Path) -> Result<Results> {
    const HOW: &str = "save results with: gdssim run SCENARIO --json > results.json";
    let source = Source::inline(file.display().to_string(), Lines::open(files, file)?.into_long_text()?);
    let results: Results = serde_json::from_str(&source.text).map_err(|cause| {
        source.at_line(cause.line().max(1), Error::new(format!("these are not saved results: {cause}")).help(HOW))
    })?;
    let fault = match results.format {
        2.. => Error::new(format!("these results have format {}", results.format)).help("use a newer gdssim"),
        _ if results.runs.is_empty() => Error::new("this file holds no runs").help(HOW),
        _ if results.runs.iter().any(|run| run.jobs.is_empty()) => {
            Error::new("a run in this file has no jobs").help(HOW)
        }
        _ => return Ok(results),
    };
    Err(fault.in_file(&source.name))
}

/// The scenario with the run's variant and swept values applied.
pub fn document_of(results: &Results, run: &Run) -> Result<Document> {
    let lost = || Error::new("these results do not hold the scenario that made them").help("run the scenario again");
    if !results.scenario.is_object() {
        return Err(lost());
    }
    let variants = Document::from_json(&results.scenario)?.variants()?;
    let (_, mut document) = variants.into_iter().find(|(name, _)| *name == run.variant).ok_or_else(lost)?;
    for (key, value) in &run.settings {
        document.set_node(key, Item::from_json(value, &Origin::default()))?;
    }
    Ok(document)
}
