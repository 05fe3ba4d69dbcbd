//! Splitting a sweep over machines, and putting its parts together again.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::range::MAX_POINTS;
use crate::input::{Error, Files, Lines, Result};
use crate::sim::results::Results;

/// Shard `number` of `of` takes every `of`th run. Numbers count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shard {
    pub number: usize,
    pub of: usize,
}

impl Shard {
    pub const WHOLE: Self = Self { number: 1, of: 1 };

    fn is_valid(self) -> bool {
        (1..=self.of).contains(&self.number) && self.of <= MAX_POINTS
    }

    /// Which of `runs` it takes.
    pub fn share(self, runs: usize) -> impl Iterator<Item = usize> {
        (self.number - 1..runs).step_by(self.of)
    }
}

impl std::str::FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let read = |(number, of): (&str, &str)| {
            Some(Self { number: number.trim().parse().ok()?, of: of.trim().parse().ok()? })
        };
        let shard = text.split_once('/').and_then(read).filter(|shard| shard.is_valid());
        shard.ok_or_else(|| format!("write K/N, such as 1/4, with K from 1 to N and N at most {MAX_POINTS}"))
    }
}

/// What one shard prints.
#[derive(Serialize, Deserialize)]
pub struct Part {
    pub shard: Shard,
    /// The runs of all shards.
    pub all_runs: usize,
    /// The same in all shards of one sweep.
    pub fingerprint: String,
    #[serde(flatten)]
    pub results: Results,
}

impl Part {
    fn read(files: &dyn Files, file: &Path) -> Result<Self> {
        let name = file.display();
        let text = Lines::open(files, file)?.into_long_text()?;
        let part: Self = serde_json::from_str(&text).map_err(|cause| match cause.is_eof() {
            true => Error::new(format!("{name} is cut short")).help("run that shard again"),
            false => Error::new(format!("{name} is not a shard: {cause}"))
                .help("save the output of `gdssim run --shard K/N`"),
        })?;
        let runs = part.results.runs.len();
        if !part.shard.is_valid() || part.shard.share(part.all_runs).take(runs + 1).count() != runs {
            return Err(Error::new(format!("{name} does not hold the runs of its shard")).help("run that shard again"));
        }
        Ok(part)
    }
}

/// The results that one run of the whole sweep gives.
pub fn merge(files: &dyn Files, shards: &[PathBuf]) -> Result<Results> {
    let mut parts: BTreeMap<usize, (&PathBuf, Part)> = BTreeMap::new();
    for file in shards {
        let part = Part::read(files, file)?;
        if let Some((other, first)) = parts.values().next()
            && let Some(fault) = mismatch(first, &part)
        {
            let message = format!("{} and {} {fault}", other.display(), file.display());
            return Err(Error::new(message).help("run every shard with the same program, files and flags"));
        }
        let number = part.shard.number;
        if let Some((other, _)) = parts.insert(number, (file, part)) {
            let message = format!("{} and {} are both shard {number}", other.display(), file.display());
            return Err(Error::new(message).help("name each shard once"));
        }
    }
    let of = parts.values().next().map_or(1, |(_, part)| part.shard.of);
    check_complete((1..=of).filter(|number| !parts.contains_key(number)).collect(), of)?;
    let mut whole = Results::default();
    let mut runs = BTreeMap::new();
    for (_, mut part) in parts.into_values() {
        runs.extend(part.shard.share(part.all_runs).zip(std::mem::take(&mut part.results.runs)));
        whole = part.results;
    }
    Ok(Results { runs: runs.into_values().collect(), ..whole })
}

fn mismatch(first: &Part, other: &Part) -> Option<String> {
    let (a, b) = (&first.results, &other.results);
    if first.shard.of != other.shard.of {
        Some(format!("are one of {} and one of {} shards", first.shard.of, other.shard.of))
    } else if (&a.version, &a.catalogue_version) != (&b.version, &b.catalogue_version) {
        Some("come from different versions of gdssim".to_owned())
    } else if a.scenario != b.scenario || first.all_runs != other.all_runs {
        Some("come from different scenarios".to_owned())
    } else {
        (first.fingerprint != other.fingerprint).then(|| "come from different input files".to_owned())
    }
}

fn check_complete(missing: Vec<usize>, of: usize) -> Result<()> {
    const MOST_LISTED: usize = 20;
    let Some(first) = missing.first() else { return Ok(()) };
    let listed: Vec<String> = missing.iter().take(MOST_LISTED).map(usize::to_string).collect();
    let more = if missing.len() > MOST_LISTED { ", ..." } else { "" };
    Err(Error::new(format!("{} of {of} shards missing: {}{more}", missing.len(), listed.join(", ")))
        .help(format!("run with --shard {first}/{of}, and name its output here too")))
}
