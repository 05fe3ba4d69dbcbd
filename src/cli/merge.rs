//! `gdssim merge`.

use std::path::PathBuf;

use super::Status;
use super::outputs::OutputArgs;
use crate::api::{Results, Scenario};
use crate::input::{Disk, Result};
use crate::scenario::Document;
use crate::study::sweep;

/// Join the shards of a sweep into the results of the whole
#[derive(clap::Args)]
#[command(after_help = "Examples:
  gdssim run sweep.toml --shard 1/2 > 1.json
  gdssim run sweep.toml --shard 2/2 > 2.json
  gdssim merge 1.json 2.json --csv sweep.csv")]
pub struct Args {
    /// What `gdssim run --shard K/N` printed, for every K
    #[arg(required = true, value_name = "SHARD")]
    shards: Vec<PathBuf>,
    #[command(flatten)]
    outputs: OutputArgs,
}

pub fn run(args: &Args) -> Result<Status> {
    args.outputs.check(&args.shards)?;
    let results = sweep::merge(&Disk, &args.shards)?;
    let scenario = Scenario::new(Document::from_json(&results.scenario)?);
    super::run::deliver(&scenario, &Results(results), &args.outputs, &args.shards)
}
