//! `gdssim plan`.

use std::path::PathBuf;

use super::sweep::CoreArgs;
use super::{Status, console, outputs};
use crate::input::Result;
use crate::report::planning;
use crate::report::plot::Format;
use crate::study::plan::DesignSearch;
use crate::study::plan::answer::Verdict;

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
    let format = args.plot.as_deref().map(Format::of).transpose()?;
    let search = DesignSearch::new(&args.scenario.open()?, args.cores.threads())?;
    outputs::check_targets([&args.plot, &args.html, &args.csv].into_iter().flatten(), &search.inputs)?;
    let answer = {
        let bar = console::Progress::new();
        search.answer(&|share| bar.set(share))?
    };
    if args.json { console::print_json(&answer) } else { console::print(&planning::text(&answer)) }?;
    if let (Some(file), Some(format)) = (&args.plot, format) {
        outputs::save(file, &planning::figure(&answer).encode(format), &search.inputs)?;
    }
    if let Some(file) = &args.html {
        outputs::save(file, planning::html(&answer).as_bytes(), &search.inputs)?;
    }
    if let Some(file) = &args.csv {
        outputs::save(file, &planning::csv(&answer), &search.inputs)?;
    }
    Ok(if answer.verdict == Verdict::Met { Status::Done } else { Status::Missed })
}
