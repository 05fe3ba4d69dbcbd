//! Builds an earlier release, whose time for one run is the unit in which plans are timed on any machine.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::process::{Result, output_of};

const RELEASE: &str = "1c50d2e";

pub fn build() -> Result<PathBuf> {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(RELEASE);
    let program = folder.join("target/release/gdssim");
    if program.exists() {
        return Ok(program);
    }
    std::fs::create_dir_all(&folder)?;
    let archive = folder.join("source.tar");
    let mut export = Command::new("git");
    export.args(["archive", RELEASE, "--output"]).arg(&archive).current_dir(env!("CARGO_MANIFEST_DIR"));
    output_of(&mut export).map_err(|error| format!("this row needs the repository's whole history\n{error}"))?;
    output_of(Command::new("tar").arg("-xf").arg(&archive).current_dir(&folder))?;
    let build = ["build", "--release", "--locked", "--target-dir", "target"];
    output_of(Command::new(env!("CARGO")).args(build).current_dir(&folder))?;
    Ok(program)
}
