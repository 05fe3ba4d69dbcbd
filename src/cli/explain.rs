//! `gdssim explain`.

use std::path::PathBuf;

use super::run::ScenarioArgs;
use super::{Status, console};
use crate::input::Result;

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
    let scenario = console::watched(&args.scenario.open()?);
    let report = if args.measured.is_empty() { scenario.explain() } else { scenario.diagnose(&args.measured) }?;
    drop(scenario);
    console::print_report(&report, args.json)?;
    Ok(Status::Done)
}
