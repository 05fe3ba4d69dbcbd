//! `gdssim calibrate`.

use std::path::{Path, PathBuf};

use super::outputs::{check_targets, save};
use super::{Status, console};
use crate::formats::points::Point;
use crate::input::{Disk, Error, Result, Source};
use crate::report::calibration::calibration_report;
use crate::report::plot::Format;
use crate::report::validation::calibration_plot;
use crate::scenario::Document;
use crate::study::calibrate::{self, Calibration, MeasuredSystem, read_measurements};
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
    args.plot.as_deref().map(Format::of).transpose()?;
    if Path::new(&args.machine).is_dir() {
        return refit(args);
    }
    let mut document = open_uncalibrated(&args.machine)?;
    for setting in &args.set {
        document.set(setting)?;
    }
    document.warnings.iter().for_each(console::warn);
    let mut subject = MeasuredSystem::new(document)?;
    if args.measurements.is_empty() {
        console::note("no measurements were given, so here is a script that makes them");
        console::print(&subject.script(&[])?.unwrap_or_default())?;
        return Ok(Status::Done);
    }
    let stem = Path::new(&args.machine).file_stem().unwrap_or_default().to_string_lossy();
    let output = args.output.clone().unwrap_or_else(|| format!("{stem}.calibration.toml").into());
    let inputs = [&subject.document.inputs[..], &args.measurements].concat();
    check_targets([&output].into_iter().chain(&args.plot), &inputs)?;

    let mut measurements = read_measurements(&Disk, &args.measurements)?;
    subject.admit(&mut measurements)?;
    measurements.warnings.iter().for_each(console::warn);
    let rows: Vec<&Point> = measurements.points.iter().collect();
    let calibration = fit(&subject, &rows)?;
    save(&output, calibration.toml().as_bytes(), &inputs)?;
    show(args, &calibration, subject.script(&measurements.points)?, &inputs)
}

/// Opens a scenario without the calibration that it names, which may be the very file to be written.
fn open_uncalibrated(name: &str) -> Result<Document> {
    if !Path::new(name).is_file() {
        return Document::open(name);
    }
    let source = Source::read_verbatim(&Disk, Path::new(name))?;
    let names_calibration = |line: &str| line.split_once('=').is_some_and(|(key, _)| key.trim() == "calibration");
    let lines: Vec<&str> = source.text.lines().map(|line| if names_calibration(line) { "" } else { line }).collect();
    Document::parse(&Source { name: source.name.clone(), text: lines.join("\n"), path: source.path.clone() }.into())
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
    let calibration = fit(&system.subject, &points.iter().filter(|point| system.counts(point)).collect::<Vec<_>>())?;
    for (file, text) in system.files_of(&calibration) {
        save(&file, text.as_bytes(), &inputs)?;
    }
    show(args, &calibration, None, &inputs)
}

fn fit(subject: &MeasuredSystem, rows: &[&Point]) -> Result<Calibration> {
    let progress = console::Progress::new();
    calibrate::calibrate(subject, rows, &|share| progress.set(share))
}

fn show(args: &Args, calibration: &Calibration, script: Option<String>, inputs: &[PathBuf]) -> Result<Status> {
    calibration.warnings.iter().for_each(console::warn);
    match args.json {
        true => console::print_json(calibration)?,
        false => console::print(&calibration_report(calibration, script.as_deref()))?,
    }
    if let Some(file) = &args.plot {
        save(file, &calibration_plot(calibration).encode(Format::of(file)?), inputs)?;
    }
    Ok(Status::Done)
}
