//! The flags that spread a sweep over cores and machines, and resume it.

use std::num::NonZeroUsize;

use super::console;
use super::journal::{Journal, fingerprint};
use crate::api::{Results, Scenario};
use crate::input::Result;
use crate::sim::results::Run;
use crate::study::sweep::{Options, Shard, Sweep, all_cores};

#[derive(clap::Args)]
pub struct CoreArgs {
    /// Simulations to run at once [default: one for each core]
    #[arg(long, short = 'j', value_name = "N")]
    cores: Option<NonZeroUsize>,
}

impl CoreArgs {
    pub fn threads(&self) -> usize {
        self.cores.map_or_else(all_cores, usize::from)
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Sweeps")]
pub struct SweepArgs {
    #[command(flatten)]
    pub cores: CoreArgs,
    /// Run the Kth of N shares of the sweep, and print it as JSON for `gdssim merge`
    #[arg(long, value_name = "K/N", conflicts_with_all = ["details", "csv", "plot", "html", "timeline"])]
    pub shard: Option<Shard>,
    /// Print a Slurm job-array script that runs the sweep as N shards
    #[arg(long, value_name = "N", conflicts_with_all = ["shard", "cores", "json", "details", "csv", "plot", "html", "timeline"])]
    pub slurm: Option<NonZeroUsize>,
}

impl SweepArgs {
    /// Runs the sweep and hands its results to `deliver`. Until that succeeds, finished runs are kept under the name
    /// of `command`. A run without axes keeps nothing.
    pub fn simulate<T>(
        &self,
        scenario: &Scenario,
        sweep: &Sweep,
        command: &str,
        timeline: bool,
        deliver: impl FnOnce(Results) -> Result<T>,
    ) -> Result<T> {
        let shard = self.shard.unwrap_or(Shard::WHOLE);
        let journal = if sweep.has_axes() { open_journal(sweep, command, shard)? } else { None };
        let options = Options {
            threads: self.cores.threads(),
            shard,
            timeline,
            kept: &|index| journal.as_ref()?.kept.get(&index),
            keep: &|index, run| journal.iter().for_each(|journal| journal.keep(index, run)),
            ..Options::default()
        };
        let results = console::watched(scenario).simulate(sweep, options);
        let delivered = results.and_then(deliver);
        if let Some(journal) = journal.filter(|journal| delivered.is_ok() || journal.is_empty()) {
            journal.remove();
        }
        delivered
    }
}

fn open_journal(sweep: &Sweep, command: &str, shard: Shard) -> Result<Option<Journal<usize, Run>>> {
    let command = format!("{command} {}/{}", shard.number, shard.of);
    let journal = Journal::open("sweep", &command, &fingerprint(&sweep.empty, &sweep.inputs)?);
    if let Some(journal) = journal.as_ref().filter(|journal| !journal.kept.is_empty()) {
        let all = shard.share(sweep.run_count()).count();
        console::note(format!("resuming: {} of {all} runs are done already", journal.kept.len()));
    }
    Ok(journal)
}
