//! The jobs of a scenario that is being written.

use super::page::Entry;
use crate::path::Path;
use crate::units::Time;

#[derive(Clone)]
pub struct Job {
    pub name: String,
    /// Empty for all.
    pub gpus: Vec<u32>,
    pub path: Path,
    /// Requests in flight on each GPU.
    pub in_flight: u64,
    pub entries: Vec<Entry>,
    /// How long to simulate it, unless it ends by itself.
    pub duration: Option<Time>,
}

impl Job {
    /// A job on all the GPUs that ends by itself.
    pub fn of_application(name: &str, path: Path, entries: Vec<Entry>) -> Self {
        Self { name: name.to_owned(), gpus: Vec::new(), path, in_flight: 0, entries, duration: None }
    }
}

/// A name, and jobs that run at once.
pub type Stage = (String, Vec<Job>);

#[derive(Default)]
pub struct JobFile {
    /// They run one after another.
    pub stages: Vec<Stage>,
    pub unmodelled: Vec<String>,
    pub warnings: Vec<String>,
}
