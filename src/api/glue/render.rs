//! Results, reports and scenarios as the files that the command writes.

use std::path::Path;

use crate::api::{Report, Results, Scenario, Subject};
use crate::input::{Error, Result};
use crate::report::measured::Overlay;
use crate::report::plot::{Format, Kind, Plotter};
use crate::report::{csv, page, planning, terminal};

fn unknown(extension: &str, known: &str) -> Error {
    Error::new(format!("this cannot be saved as `.{extension}`")).help(format!("end the file's name in {known}"))
}

fn picture_format(extension: &str) -> Result<Format> {
    Format::of(&Path::new("picture").with_extension(extension))
}

fn draw(results: &Results, kind: Kind, extension: &str) -> Result<Vec<u8>> {
    Ok(Plotter::new(&results.0, &Overlay::default()).draw(kind)?.encode(picture_format(extension)?))
}

/// The content of a file with this `extension`.
pub fn render_results(results: &Results, extension: &str) -> Result<Vec<u8>> {
    Ok(match extension {
        "txt" => anstream::adapter::strip_str(&terminal::report(&results.0)).to_string().into(),
        "json" => (results.to_json() + "\n").into(),
        "csv" => csv::tidy(&results.0.runs),
        "html" => page::html(&results.0, &Overlay::default(), &[])?.into(),
        "svg" | "png" => draw(results, Kind::fitting(&results.0), extension)?,
        _ => return Err(unknown(extension, ".txt, .json, .csv, .html, .svg or .png")),
    })
}

/// Each target of the scenario's `[expect]` that its `results` miss, in the command's words.
pub fn missed_expectations(scenario: &Scenario, results: &Results) -> Result<Vec<String>> {
    scenario.expectations(results).map(|(_, missed)| missed)
}

/// The picture that `--plot-kind` calls `kind`.
#[cfg(feature = "cli")]
pub fn plot(results: &Results, kind: &str, extension: &str) -> Result<Vec<u8>> {
    use clap::ValueEnum;
    let kind = Kind::from_str(kind, true).map_err(|_| {
        let known =
            Kind::value_variants().iter().filter_map(|kind| Some(kind.to_possible_value()?.get_name().to_owned()));
        Error::new(format!("there is no kind of plot `{kind}`")).help(crate::input::suggest(kind, known))
    })?;
    draw(results, kind, extension)
}

/// The content of a file with this `extension`.
pub fn render_report(report: &Report, extension: &str) -> Result<Vec<u8>> {
    let own_extension = |file: &str| if toml::from_str::<toml::Table>(file).is_ok() { "toml" } else { "csv" };
    Ok(match (extension, &report.subject, &report.file) {
        ("txt", ..) => report.to_string().into(),
        ("json", ..) => (report.to_json() + "\n").into(),
        ("csv", Subject::Plan(answer), _) => planning::csv(answer),
        ("html", Subject::Plan(answer), _) => planning::html(answer).into(),
        ("svg" | "png", Subject::Plan(answer), _) => planning::figure(answer).encode(picture_format(extension)?),
        (_, Subject::Plan(_), _) => return Err(unknown(extension, ".txt, .json, .csv, .html, .svg or .png")),
        #[cfg(feature = "fs")]
        ("svg" | "png", Subject::Calibration(calibration), _) => {
            crate::report::validation::calibration_plot(calibration).encode(picture_format(extension)?)
        }
        (_, _, Some(file)) if extension == own_extension(file) => file.clone().into(),
        (_, _, Some(file)) => return Err(unknown(extension, &format!(".{}, .txt or .json", own_extension(file)))),
        _ => return Err(unknown(extension, ".txt or .json")),
    })
}

fn not_toml(cause: impl std::fmt::Display) -> Error {
    Error::new(format!("this cannot be part of a scenario: {cause}"))
}

/// The scenario with its changes and its machine written out.
pub fn scenario_toml(scenario: &Scenario) -> Result<String> {
    toml::to_string(&scenario.document.to_json()).map_err(not_toml)
}

/// A JSON value as TOML: a `whole` file, or else what may follow `KEY=`.
pub fn toml_of_json(json: &str, whole: bool) -> Result<String> {
    let value: toml::Value = serde_json::from_str(json).map_err(not_toml)?;
    if whole { toml::to_string(&value).map_err(not_toml) } else { Ok(value.to_string()) }
}
