//! `gdssim explain`.

use std::path::PathBuf;

use super::Status;
use super::console::{self, Progress};
use super::run::ScenarioArgs;
use crate::input::{Disk, Result};
use crate::report::explain as words;
use crate::scenario::spec::FORMAT;
use crate::study::calibrate::read_measurements;
use crate::study::explain::{diagnose, explain};

/// Show each route hop by hop, why it was taken, and what would help
#[derive(clap::Args)]
#[command(after_help = "Examples:
  gdssim explain dgx-a100-gds-vs-bounce
  gdssim explain dgx-a100 --set topology.platform.acs=true --set paths=gds
  gdssim explain my-machine.toml --measured gdsio.log")]
pub struct Args {
    #[command(flatten)]
    scenario: ScenarioArgs,
    /// Diagnose a real machine from its gdsio logs or points files
    #[arg(long, value_name = "LOG", num_args = 1..)]
    measured: Vec<PathBuf>,
    /// Print JSON in place of the text
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<Status> {
    let document = args.scenario.open()?;
    if args.measured.is_empty() {
        if document.tree.get("sweep").is_some() {
            console::note("the sweep is left out; choose one of its points with --set");
        }
        let progress = Progress::new();
        let explained = explain(&document, &|share| progress.set(share))?;
        drop(progress);
        match args.json {
            true => console::print_json(&serde_json::json!({"format": FORMAT, "explanations": explained}))?,
            false => console::print(&words::explanations(&explained))?,
        }
    } else {
        let measurements = read_measurements(&Disk, &args.measured)?;
        measurements.warnings.iter().for_each(console::warn);
        if measurements.without_driver {
            console::warn("the log says that cuFile ran in compatibility mode, so these runs did not use GDS");
        }
        let diagnosis = diagnose(&document, &measurements)?;
        match args.json {
            true => console::print_json(&serde_json::json!({"format": FORMAT, "diagnosis": diagnosis}))?,
            false => console::print(&words::diagnosis(&diagnosis))?,
        }
    }
    Ok(Status::Done)
}
