//! `gdssim plan`.

use std::path::PathBuf;
use std::sync::Arc;

use super::journal::{Journal, fingerprint};
use super::sweep::CoreArgs;
use super::{Status, console, interrupts, outputs};
use crate::api::Report;
use crate::api::glue::render_report;
use crate::input::Result;
use crate::report::planning::best_so_far;
use crate::report::words::counted;
use crate::study::plan::{DesignSearch, Measured, TrialKey};

/// Find the cheapest design that meets the targets, or the most load that a design can take
#[derive(clap::Args)]
#[command(after_help = "Examples:
  gdssim plan plan-training-cluster --plot cost.svg
  gdssim plan plan-training-cluster --set plan.server_down=true
  gdssim plan plan-kv-cache --json

A plan that was stopped shows the best design so far, and resumes when the same command is run again.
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

type Simulations = Journal<TrialKey, Measured>;

pub fn run(args: &Args) -> Result<Status> {
    let picture = args.plot.as_deref().map(outputs::picture_extension).transpose()?;
    let scenario = args.scenario.open()?;
    let mut search = scenario.design_search(args.cores.threads())?;
    outputs::check_targets([&args.plot, &args.html, &args.csv].into_iter().flatten(), &search.inputs)?;
    let journal = resume(&mut search, &args.scenario.words().join("\n"))?;
    let answered = interrupts::cancelling(&scenario.document.cancel, || console::watched(&scenario).answer(&search));
    let status = match answered {
        Err(error) if error.is_cancelled() => {
            let resumes = if journal.is_some() { "; the same command resumes" } else { "" };
            console::note(format!("the plan was stopped{resumes}"));
            console::note(best_so_far(&search.best_so_far()));
            Ok(Status::Interrupted)
        }
        answered => answered.and_then(|report| deliver(args, picture, &report, &search.inputs)),
    };
    let is_delivered = matches!(status, Ok(Status::Done | Status::Missed));
    drop(search);
    if let Some(journal) = journal.and_then(Arc::into_inner).filter(|journal| is_delivered || journal.is_empty()) {
        journal.remove();
    }
    status
}

/// Gives the search the simulations of an earlier attempt, and has it keep its own.
fn resume(search: &mut DesignSearch, command: &str) -> Result<Option<Arc<Simulations>>> {
    let Some(journal) = Simulations::open("plan", command, &fingerprint(&search.header, &search.inputs)?) else {
        return Ok(None);
    };
    if !journal.kept.is_empty() {
        console::note(format!("resuming after {}", counted(journal.kept.len(), "simulation")));
    }
    let journal = Arc::new(journal);
    let keeper = Arc::clone(&journal);
    search.resume(journal.kept.clone(), move |key, measured| keeper.keep(key, measured));
    Ok(Some(journal))
}

fn deliver(args: &Args, picture: Option<&str>, report: &Report, inputs: &[PathBuf]) -> Result<Status> {
    console::print_report(report, args.json)?;
    for (file, extension) in [(&args.plot, picture), (&args.html, Some("html")), (&args.csv, Some("csv"))] {
        if let (Some(file), Some(extension)) = (file, extension) {
            outputs::save(file, &render_report(report, extension)?, inputs)?;
        }
    }
    Ok(if report.met { Status::Done } else { Status::Missed })
}
