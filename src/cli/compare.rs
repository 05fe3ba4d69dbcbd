//! `gdssim compare`.

use std::path::PathBuf;

use super::outputs::PlotArgs;
use super::plot::MeasuredArgs;
use super::{Status, console};
use crate::input::{Disk, Error, Result};
use crate::report::comparison::{Comparison, merged};
use crate::report::plot::Kind;
use crate::report::saved;

/// Compare saved results with the first of them, or with real measurements
#[derive(clap::Args)]
#[command(after_help = "Examples:
  gdssim compare before.json after.json --plot change.svg
  gdssim compare results.json --measured gdsio.log --plot errors.png")]
pub struct Args {
    /// What `gdssim run --json` printed
    #[arg(required = true)]
    results: Vec<PathBuf>,
    #[command(flatten)]
    measured: MeasuredArgs,
    /// Print the comparison as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    plot: PlotArgs,
}

impl Args {
    /// Each file's stem, or its whole path where stems repeat.
    fn names(&self) -> Result<Vec<String>> {
        let stems = self.results.iter().map(|file| file.file_stem().unwrap_or_default().to_string_lossy().into_owned());
        let paths = self.results.iter().map(|file| file.display().to_string());
        let choices: [indexmap::IndexSet<String>; 2] = [stems.collect(), paths.collect()];
        let distinct = choices.into_iter().find(|names| names.len() == self.results.len());
        distinct.map(Vec::from_iter).ok_or_else(|| Error::new("a file is named twice").help("name each once"))
    }
}

pub fn run(args: &Args) -> Result<Status> {
    let inputs = [&args.results[..], &args.measured.measured].concat();
    args.plot.check(&inputs)?;
    let files = args.names()?.into_iter().zip(&args.results).map(|(name, file)| Ok((name, saved::read(&Disk, file)?)));
    let files = files.collect::<Result<Vec<_>>>()?;
    let all = merged(&files);
    let overlay = args.measured.overlay(files.iter().map(|(_, results)| results), &all, false)?;
    let comparison = Comparison::new(&files, &all.runs, &overlay)?;
    match args.json {
        true => console::print_json(&comparison)?,
        false => console::print(&comparison.text(&all))?,
    }
    let usual = if overlay.measurements.is_empty() { Kind::fitting(&all) } else { Kind::Measured };
    args.plot.save(&all, &overlay, usual, &inputs)?;
    Ok(Status::Done)
}
