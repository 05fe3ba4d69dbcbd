//! The finished runs of a sweep or a plan, kept in a file as they come so that the same command can resume.
//!
//! The first line is the study's fingerprint, and each later one a run with its key.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::console;
use crate::input::{Error, Result};
use crate::sim::results::Results;

pub struct Journal<Key, Run> {
    path: PathBuf,
    /// `None` once a write has failed: the study is worth more than its journal.
    file: Mutex<Option<File>>,
    has_grown: AtomicBool,
    /// The runs that an earlier attempt finished.
    pub kept: BTreeMap<Key, Run>,
    /// An earlier attempt was for another scenario or other inputs, and its runs were dropped.
    was_stale: bool,
}

impl<Key: Ord + Serialize + DeserializeOwned, Run: Serialize + DeserializeOwned> Journal<Key, Run> {
    /// Opens the journal of a `command` in the working folder, or warns that it cannot. `study` says what kind it is.
    pub fn open(study: &str, command: &str, fingerprint: &str) -> Option<Self> {
        let opened = Self::try_open(study, command, fingerprint);
        match &opened {
            Err(cause) => console::warn(format!("this {study} cannot be resumed if it is stopped: {cause}")),
            Ok(journal) if journal.was_stale => console::note(format!(
                "the scenario or an input has changed since this {study} was stopped, so it starts again"
            )),
            Ok(_) => {}
        }
        opened.ok()
    }

    fn try_open(study: &str, command: &str, fingerprint: &str) -> io::Result<Self> {
        let path = PathBuf::from(format!(".gdssim-{study}-{}.partial", checksum(command.as_bytes())?));
        let mut file = File::options().read(true).append(true).create(true).open(&path)?;
        // A file system without locks is no reason to stop.
        if let Err(std::fs::TryLockError::WouldBlock) = file.try_lock() {
            return Err(io::Error::other("the same command is running already"));
        }
        let mut lines = BufReader::new(&file).split(b'\n');
        let header = lines.next().transpose()?;
        let resumes = header.as_deref() == Some(fingerprint.as_bytes());
        let mut kept = BTreeMap::new();
        for line in lines.take_while(|_| resumes) {
            // A line that a kill cut short is not valid JSON, and its run is repeated.
            kept.extend(serde_json::from_slice::<(Key, Run)>(&line?));
        }
        if !resumes {
            file.set_len(0)?;
            file.write_all(fingerprint.as_bytes())?;
        }
        file.write_all(b"\n")?;
        Ok(Self {
            path,
            file: Mutex::new(Some(file)),
            has_grown: AtomicBool::new(false),
            kept,
            was_stale: header.is_some() && !resumes,
        })
    }

    pub fn keep(&self, key: Key, run: &Run) {
        self.has_grown.store(true, Ordering::Relaxed);
        if let (Ok(line), Ok(mut file)) = (serde_json::to_string(&(key, run)), self.file.lock()) {
            file.take_if(|file| file.write_all((line + "\n").as_bytes()).is_err());
        }
    }

    pub fn is_empty(&self) -> bool {
        self.kept.is_empty() && !self.has_grown.load(Ordering::Relaxed)
    }

    /// Call it once the results are safe elsewhere.
    pub fn remove(self) {
        // What is left behind is only a valid journal.
        let _ = std::fs::remove_file(&self.path);
    }
}

fn checksum(content: impl Read) -> io::Result<String> {
    let mut reader = flate2::CrcReader::new(content);
    io::copy(&mut reader, &mut io::sink())?;
    Ok(format!("{:08x}", reader.crc().sum()))
}

/// Changes with the program's version, the scenario, and the content of any input.
pub fn fingerprint(header: &Results, inputs: &[PathBuf]) -> Result<String> {
    let Results { version, catalogue_version, scenario, .. } = header;
    let unreadable = |what: &dyn std::fmt::Display, cause| Error::new(format!("cannot read {what}: {cause}"));
    let mut sums = String::new();
    // Reading a pipe here would take its content away from the run.
    for file in inputs.iter().filter(|file| file.is_file()) {
        sums += &File::open(file).and_then(checksum).map_err(|cause| unreadable(&file.display(), cause))?;
    }
    let sum = |text: &str| checksum(text.as_bytes()).map_err(|cause| unreadable(&"the scenario", cause));
    Ok(sum(&format!("{version} {catalogue_version} {scenario}"))? + &sum(&sums)?)
}
