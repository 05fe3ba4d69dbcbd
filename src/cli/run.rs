//! `gdssim run`.

use std::path::PathBuf;

use super::outputs::OutputArgs;
use super::sweep::SweepArgs;
use super::{Status, console};
use crate::api::{Results, Scenario};
use crate::input::{Error, Lines, Result, default_files};
use crate::report::planning;
use crate::study::sweep::Part;

/// Simulate a scenario, and compare its paths
#[derive(clap::Args)]
#[command(after_help = "Examples:
  gdssim run dgx-a100
  gdssim run dgx-a100 --set job.load.size=64KiB --plot paths.svg
  gdssim run sweep-size-and-threads --csv sweep.csv

A sweep that was stopped resumes when the same command is run again.
The exit status is 1 if a target in the scenario's [expect] is missed.")]
pub struct Args {
    #[command(flatten)]
    scenario: ScenarioArgs,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    sweep: SweepArgs,
}

#[derive(clap::Args)]
pub struct ScenarioArgs {
    /// A scenario, a machine or saved results: a file, a built-in name, or - for standard input
    file: PathBuf,
    /// Change a value by its dotted key, such as job.load.size=4KiB; the last part will do where it is clear
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Take only this variant; give it again for another
    #[arg(long, value_name = "NAME")]
    variant: Vec<String>,
}

impl ScenarioArgs {
    pub fn open(&self) -> Result<Scenario> {
        let mut scenario = match self.file.as_os_str() == "-" {
            true => Scenario::read(default_files(), &Lines::new("standard input", std::io::stdin())?.into_source()?)?,
            false => Scenario::load(&self.file)?,
        };
        scenario.document.keep_variants(&self.variant)?;
        self.set.iter().try_for_each(|assignment| scenario.assign(assignment))?;
        scenario.warnings().iter().for_each(console::warn);
        Ok(scenario)
    }

    /// The same arguments, to be given again.
    pub fn words(&self) -> Vec<String> {
        let settings = self.set.iter().map(|assignment| format!("--set={assignment}"));
        std::iter::once(self.file.to_string_lossy().into_owned())
            .chain(settings)
            .chain(self.variant.iter().map(|name| format!("--variant={name}")))
            .collect()
    }
}

pub fn run(args: &Args) -> Result<Status> {
    let scenario = args.scenario.open()?;
    let sweep = scenario.sweep(args.sweep.cores.threads())?;
    if let Some(shards) = args.sweep.slurm {
        return print_slurm_script(&args.scenario, shards.get().min(sweep.run_count()));
    }
    args.output.check(&sweep.inputs)?;
    if args.output.wants_timeline() && sweep.has_axes() {
        return Err(Error::new("a sweep has no timeline").help("pin each swept key with --set"));
    }
    let command = args.scenario.words().join("\n");
    args.sweep.simulate(&scenario, &sweep, &command, args.output.wants_timeline(), |results| match args.sweep.shard {
        Some(shard) => {
            let fingerprint = super::journal::fingerprint(&sweep.empty, &sweep.inputs)?;
            let part = Part { shard, all_runs: sweep.run_count(), fingerprint, results: results.0 };
            console::print_json(&part).map(|()| Status::Done)
        }
        None => deliver(&scenario, &results, &args.output, &sweep.inputs),
    })
}

/// Shows and saves the results, and holds them to the scenario's expectations.
pub fn deliver(scenario: &Scenario, results: &Results, output: &OutputArgs, inputs: &[PathBuf]) -> Result<Status> {
    output.emit(&results.0, inputs)?;
    let (checked, misses) = scenario.expectations(results)?;
    for miss in &misses {
        console::warn(format!("expectation missed by {miss}"));
    }
    if misses.is_empty() && checked > 0 {
        console::note("every expectation is met");
    }
    Ok(if misses.is_empty() { Status::Done } else { Status::Missed })
}

fn print_slurm_script(scenario: &ScenarioArgs, shards: usize) -> Result<Status> {
    let lost = |cause| Error::new(format!("cannot find the program or the working folder: {cause}"));
    let (program, folder) = (super::program().map_err(lost)?, std::env::current_dir().map_err(lost)?);
    let command = [vec![program.to_string_lossy().into_owned(), "run".to_owned()], scenario.words()].concat();
    planning::slurm_note(shards).iter().for_each(console::note);
    console::print(&planning::slurm_script(&folder, &command, shards)?)?;
    Ok(Status::Done)
}
