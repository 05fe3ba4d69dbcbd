//! `gdssim plot`.

use std::path::PathBuf;

use super::outputs::FileArgs;
use super::{Status, console};
use crate::input::{Disk, Error, Result, suggest};
use crate::report::measured::{Conditions, Measurement, Overlay};
use crate::report::saved;
use crate::sim::results::Results;
use crate::study::calibrate::read_measurements;

/// Draw saved results, with real measurements over them if you have some
#[derive(clap::Args)]
#[command(after_help = "Examples:
  gdssim run scenario.toml --json > results.json
  gdssim plot results.json --plot stages.svg --plot-kind breakdown
  gdssim plot results.json --measured gdsio.log --plot sizes.png
  gdssim plot results.json --html report.html")]
pub struct Args {
    /// What `gdssim run --json` printed
    results: PathBuf,
    #[command(flatten)]
    measured: MeasuredArgs,
    #[command(flatten)]
    files: FileArgs,
}

#[derive(clap::Args)]
pub struct MeasuredArgs {
    /// gdsio logs or points files to set beside the runs
    #[arg(long, value_name = "FILE", num_args = 1..)]
    pub measured: Vec<PathBuf>,
    /// The variant to take from a points file that has several
    #[arg(long, value_name = "NAME", requires = "measured")]
    variant: Option<String>,
}

impl MeasuredArgs {
    /// The measurements, for the runs of all of `saved` in order. Those `between` a sweep's points count as used, or not.
    pub fn overlay<'a>(
        &self,
        saved: impl IntoIterator<Item = &'a Results>,
        all: &Results,
        between: bool,
    ) -> Result<Overlay> {
        if self.measured.is_empty() {
            return Ok(Overlay::default());
        }
        let read = read_measurements(&Disk, &self.measured)?;
        read.warnings.iter().for_each(console::warn);
        let mut points = read.points;
        let variants: indexmap::IndexSet<String> = points.iter().map(|point| point.variant.clone()).collect();
        match &self.variant {
            Some(name) if variants.contains(name) => points.retain(|point| point.variant == *name),
            Some(name) => {
                return Err(Error::new(format!("no point has the variant `{name}`")).help(suggest(name, &variants)));
            }
            None if variants.len() > 1 => {
                let help = format!("choose with --variant: {}", Vec::from_iter(variants).join(", "));
                return Err(Error::new("the measurements are of several set-ups").help(help));
            }
            None => {}
        }
        let runs = saved.into_iter().flat_map(|results| results.runs.iter().map(move |run| (results, run)));
        let overlay = Overlay {
            simulated: runs.map(|(results, run)| Conditions::of_run(results, run)).collect::<Result<_>>()?,
            measurements: points.iter().filter_map(Measurement::of).collect(),
        };
        let (given, matched) = (points.len(), overlay.matched(&all.runs, between)?);
        if matched < given {
            console::note(format!("{} of {given} measurements match no run, and are left out", given - matched));
        }
        Ok(overlay)
    }
}

pub fn run(args: &Args) -> Result<Status> {
    if args.files.targets().next().is_none() {
        return Err(Error::new("no output is named").help("add --plot FILE.svg, --plot FILE.png or --html FILE"));
    }
    let inputs = [std::slice::from_ref(&args.results), &args.measured.measured].concat();
    args.files.check(&inputs)?;
    let results = saved::read(&Disk, &args.results)?;
    let overlay = args.measured.overlay([&results], &results, true)?;
    args.files.save(&results, &overlay, &inputs)?;
    Ok(Status::Done)
}
