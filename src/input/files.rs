//! Where files come from. Everything that a scenario names is read through [`Files`].

use std::collections::HashMap;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A place to read files from: the disk, or whatever a program has in its place.
pub trait Files: Send + Sync {
    /// The content of the file at `path`, as it is stored.
    fn open(&self, path: &Path) -> io::Result<Box<dyn Read + Send>>;

    /// Its size in bytes, or `None` if there is no such file. A pipe has size 0.
    fn size(&self, path: &Path) -> Option<u64>;
}

/// Files held in memory, by name.
impl Files for HashMap<PathBuf, Vec<u8>> {
    fn open(&self, path: &Path) -> io::Result<Box<dyn Read + Send>> {
        Ok(Box::new(Cursor::new(self.get(path).ok_or(io::ErrorKind::NotFound)?.clone())))
    }

    fn size(&self, path: &Path) -> Option<u64> {
        self.get(path).map(|content| content.len() as u64)
    }
}

#[cfg(feature = "fs")]
/// The files of this computer.
pub struct Disk;

#[cfg(feature = "fs")]
impl Files for Disk {
    fn open(&self, path: &Path) -> io::Result<Box<dyn Read + Send>> {
        Ok(Box::new(std::fs::File::open(path)?))
    }

    fn size(&self, path: &Path) -> Option<u64> {
        path.metadata().ok().filter(|about| !about.is_dir()).map(|about| about.len())
    }
}

/// The disk or, in a build without one, no files at all.
pub fn default_files() -> Arc<dyn Files> {
    #[cfg(feature = "fs")]
    return Arc::new(Disk);
    #[cfg(not(feature = "fs"))]
    Arc::new(HashMap::new())
}

impl std::fmt::Debug for dyn Files {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Files")
    }
}
