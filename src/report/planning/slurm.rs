//! A Slurm job array that runs a sweep, one shard for each task.

use std::path::Path;

use crate::input::{Error, Result};

/// Slurm's default `MaxArraySize`. The last index of an array is one below it.
const USUAL_ARRAY_SIZE: usize = 1001;

/// A note, if Slurm would refuse an array of so many shards unless its limit was raised.
pub fn slurm_note(shards: usize) -> Option<String> {
    (shards >= USUAL_ARRAY_SIZE).then(|| {
        format!(
            "an array of {shards} tasks needs a MaxArraySize above {shards}, and Slurm's default is {USUAL_ARRAY_SIZE}; \
             check it with `scontrol show config`, or use --slurm {}",
            USUAL_ARRAY_SIZE - 1
        )
    })
}

/// `command` is the program and its arguments, to be run in `folder`.
pub fn slurm_script(folder: &Path, command: &[String], shards: usize) -> Result<String> {
    let unquotable = |cause| Error::new(format!("cannot put this command in a script: {cause}"));
    let folder = shlex::try_quote(&folder.to_string_lossy()).map_err(unquotable)?.into_owned();
    let command = shlex::try_join(command.iter().map(String::as_str)).map_err(unquotable)?;
    Ok(format!(
        r#"#!/bin/sh
#SBATCH --job-name=gdssim
#SBATCH --array=1-{shards}
#SBATCH --cpus-per-task=1
#SBATCH --output=gdssim-%A-%a.log
#
# Submit this with sbatch. Every node must see the program and this folder. Once all tasks have ended:
#   gdssim merge shards-of-{shards}/*.json --csv sweep.csv
# A task that was stopped resumes when it is submitted again: sbatch --array=K
set -eu
cd {folder}
mkdir -p shards-of-{shards}
shard="shards-of-{shards}/$SLURM_ARRAY_TASK_ID"
{command} \
    --shard "$SLURM_ARRAY_TASK_ID/{shards}" --cores "${{SLURM_CPUS_PER_TASK:-1}}" > "$shard.tmp"
mv "$shard.tmp" "$shard.json"
"#
    ))
}
