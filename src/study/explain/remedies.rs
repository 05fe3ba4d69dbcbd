//! Simulates the changes that might help a job, and ranks them.

use serde::Serialize;

use super::ExplainedJob;
use super::changes::{Change, propose};
use crate::input::Result;

/// A smaller gain than this is lost in the noise of a run.
const WORTHWHILE: f64 = 0.03;

#[derive(Serialize)]
pub struct Remedy {
    pub change: String,
    /// The `--set` values that make it.
    pub set: Vec<String>,
    /// The job's metric with the change made, and the share by which that is better.
    pub value: f64,
    pub gain: f64,
}

/// The changes that help, the best first, and the titles of those that do not.
pub(super) fn rank(subject: &ExplainedJob) -> Result<(Vec<Remedy>, Vec<String>)> {
    let changes: Vec<_> = propose(subject)?.into_iter().filter(|change| !change.assignments.is_empty()).collect();
    let values = subject.simulate(&changes.iter().map(|change| change.assignments.as_slice()).collect::<Vec<_>>())?;
    let tried = changes.iter().zip(values).filter_map(|(change, value)| Some(remedy(subject, &[change], value?)));
    let (mut remedies, idle): (Vec<_>, Vec<_>) = tried.partition(|remedy| remedy.gain >= WORTHWHILE);
    let repairs: Vec<_> = changes.iter().filter(|change| change.is_repair).collect();
    let joint = together(subject, &repairs)?;
    let is_joint = |remedy: &Remedy| joint.iter().any(|joint| remedy.set.iter().all(|set| joint.set.contains(set)));
    let no_gain = idle.into_iter().filter(|remedy| !is_joint(remedy)).map(|remedy| remedy.change).collect();
    remedies.extend(joint);
    remedies.sort_by(|a, b| b.gain.total_cmp(&a.gain));
    Ok((remedies, no_gain))
}

fn assignments(changes: &[&Change]) -> Vec<String> {
    changes.iter().flat_map(|change| change.assignments.clone()).collect()
}

fn remedy(subject: &ExplainedJob, changes: &[&Change], value: f64) -> Remedy {
    let titles: Vec<_> = changes.iter().map(|change| change.title.as_str()).collect();
    Remedy { change: titles.join(", and "), set: assignments(changes), value, gain: subject.gain(value) }
}

/// One fault can hide another: a NIC moved beside its GPU gains nothing while ACS still redirects its traffic. So
/// make all repairs, and then leave out each that is not missed.
fn together(subject: &ExplainedJob, repairs: &[&Change]) -> Result<Option<Remedy>> {
    if repairs.len() < 2 {
        return Ok(None);
    }
    let mut kept = repairs.to_vec();
    let Some(mut best) = subject.simulate(&[&assignments(&kept)])?[0] else { return Ok(None) };
    for repair in repairs {
        let without: Vec<_> = kept.iter().copied().filter(|other| other.title != repair.title).collect();
        if let Some(value) = subject.simulate(&[&assignments(&without)])?[0]
            .filter(|&value| subject.metric.gain(value, best) < WORTHWHILE)
        {
            (kept, best) = (without, value);
        }
    }
    Ok((kept.len() > 1).then(|| remedy(subject, &kept, best)))
}
