//! `gdssim calibrate`.

use std::path::{Path, PathBuf};

use super::outputs::{check_targets, picture_extension, save};
use super::{Status, console};
use crate::api::glue::render_report;
use crate::api::{Report, Scenario, Subject};
use crate::input::{Error, Result};
use crate::study::validation::System;

const EXAMPLES: &str = "\
Examples:
  gdssim calibrate machine.toml > measure.sh     The gdsio runs to make on the real machine
  gdssim calibrate machine.toml gdsio.log        Fit, and write machine.calibration.toml
  gdssim run machine.toml --set calibration=machine.calibration.toml
  gdssim calibrate validation/dgx2-2xmicron9200-raid0";

/// Fit a machine to measurements
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A built-in machine, a machine or scenario file, or a validation folder to refit
    machine: String,
    /// gdsio logs, points files or fio's JSON. With none, prints a script of the gdsio runs to make
    measurements: Vec<PathBuf>,
    /// Override a value of the scenario
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Where to write the calibration [default: MACHINE.calibration.toml]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// Save a picture of predicted against measured, as SVG or PNG
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<Status> {
    args.plot.as_deref().map(picture_extension).transpose()?;
    if Path::new(&args.machine).is_dir() {
        return refit(args);
    }
    let mut scenario = Scenario::load_uncalibrated(Path::new(&args.machine))?;
    args.set.iter().try_for_each(|assignment| scenario.assign(assignment))?;
    scenario.warnings().iter().for_each(console::warn);
    if args.measurements.is_empty() {
        let script = scenario.measuring_script()?;
        console::note("no measurements were given, so here is a script that makes them");
        return console::print(&script).map(|()| Status::Done);
    }
    let stem = Path::new(&args.machine).file_stem().unwrap_or_default().to_string_lossy();
    let output = args.output.clone().unwrap_or_else(|| format!("{stem}.calibration.toml").into());
    let inputs = [&scenario.document.inputs[..], &args.measurements].concat();
    check_targets([&output].into_iter().chain(&args.plot), &inputs)?;
    let report = console::watched(&scenario).calibrate(&args.measurements)?;
    save(&output, &render_report(&report, "toml")?, &inputs)?;
    show(args, &report, &inputs)
}

/// Fits a validation folder to its own rows, and stores the result in it.
fn refit(args: &Args) -> Result<Status> {
    if !args.measurements.is_empty() || !args.set.is_empty() || args.output.is_some() {
        return Err(Error::new("a validation folder is fitted to its own points, and keeps the result")
            .help("name its scenario.toml to use other measurements, --set or --output"));
    }
    let system = System::open(Path::new(&args.machine))?;
    let (points, inputs) = (system.points()?, system.inputs());
    check_targets(&args.plot, &inputs)?;
    let rows: Vec<_> = points.iter().filter(|point| system.counts(point)).collect();
    let report = console::watched(&Scenario::new(system.subject.document.clone())).fit(&system.subject, &rows, None)?;
    if let Subject::Calibration(calibration) = &report.subject {
        for (file, text) in system.files_of(calibration) {
            save(&file, text.as_bytes(), &inputs)?;
        }
    }
    show(args, &report, &inputs)
}

fn show(args: &Args, report: &Report, inputs: &[PathBuf]) -> Result<Status> {
    console::print_report(report, args.json)?;
    if let Some(file) = &args.plot {
        save(file, &render_report(report, picture_extension(file)?)?, inputs)?;
    }
    Ok(Status::Done)
}
