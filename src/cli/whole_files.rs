//! Writing files whole or not at all, and never over an input.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::interrupts;
use crate::input::{Error, Result};

/// Refuses a target that is one of `inputs`, or whose folder is missing. Call it before long work.
pub fn check_target(target: &Path, inputs: &[PathBuf]) -> Result<()> {
    let name = target.display();
    if let Ok(real) = target.canonicalize()
        && inputs.iter().any(|input| input.canonicalize().is_ok_and(|input| input == real))
    {
        return Err(Error::new(format!("{name} is an input, and would be overwritten")).help("choose another name"));
    }
    if target.is_dir() || !folder_of(target).is_dir() {
        return Err(Error::new(format!("cannot write {name}")).help("name a file in a folder that exists"));
    }
    Ok(())
}

/// Writes `content` beside `target` and then renames it, so that a failure leaves the old file as it was.
pub fn write_whole(target: &Path, content: &[u8], inputs: &[PathBuf]) -> Result<()> {
    check_target(target, inputs)?;
    let written = match target.metadata() {
        // A device or a pipe cannot be replaced by a rename.
        Ok(existing) if !existing.is_file() => std::fs::write(target, content),
        _ => replace(&target.canonicalize().unwrap_or_else(|_| target.to_owned()), content),
    };
    written.map_err(|cause| Error::new(format!("cannot write {}: {cause}", target.display())))
}

fn replace(target: &Path, content: &[u8]) -> std::io::Result<()> {
    let _uninterrupted = interrupts::defer();
    // Opened the ordinary way, so that the file gets the user's usual permissions.
    let create = |path: &Path| std::fs::File::create_new(path);
    let mut file = tempfile::Builder::new().prefix(".gdssim-").make_in(folder_of(target), create)?;
    file.write_all(content)?;
    file.as_file().sync_all()?;
    file.persist(target).map(drop).map_err(|failure| failure.error)
}

fn folder_of(target: &Path) -> &Path {
    target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
