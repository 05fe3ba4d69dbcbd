//! `gdssim plan`.

use std::path::PathBuf;

use super::sweep::CoreArgs;
use super::{Status, console, outputs};
use crate::api::glue::render_report;
use crate::input::Result;

/// Find the cheapest design that meets the targets, or the most load that a design can take
#[derive(clap::Args)]
#[command(after_help = "Examples:
  gdssim plan plan-training-cluster --plot cost.svg
  gdssim plan plan-training-cluster --set plan.server_down=true
  gdssim plan plan-kv-cache --json

The exit status is 1 if no design is sure to meet the targets.")]
pub struct Args {
    #[command(flatten)]
    scenario: super::run::ScenarioArgs,
    #[command(flatten)]
    cores: CoreArgs,
    /// Print the answer as JSON, with every candidate
    #[arg(long)]
    json: bool,
    /// Draw cost against performance, as FILE.svg or FILE.png
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// Save one self-contained page with the decision and its grounds
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Save a table with one row for each candidate
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<Status> {
    let picture = args.plot.as_deref().map(outputs::picture_extension).transpose()?;
    let scenario = args.scenario.open()?;
    let search = scenario.design_search(args.cores.threads())?;
    outputs::check_targets([&args.plot, &args.html, &args.csv].into_iter().flatten(), &search.inputs)?;
    let report = console::watched(&scenario).answer(&search)?;
    console::print_report(&report, args.json)?;
    for (file, extension) in [(&args.plot, picture), (&args.html, Some("html")), (&args.csv, Some("csv"))] {
        if let (Some(file), Some(extension)) = (file, extension) {
            outputs::save(file, &render_report(&report, extension)?, &search.inputs)?;
        }
    }
    Ok(if report.met { Status::Done } else { Status::Missed })
}
