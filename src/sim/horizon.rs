//! A horizon is a sequence of epochs, each with a fixed set of jobs and faults. Each distinct epoch is simulated once.

use indexmap::IndexMap;

use super::results::{JobResult, Run};
use super::{Options, reduction};
use crate::input::{Error, Result};
use crate::path::Path;
use crate::scenario::Scenario;
use crate::units::Time;
use crate::workload::outcome::{Outcome, seconds};

/// If every start and event comes before this, they are meant for the run itself, and are simulated as written.
const WITHIN_THE_RUN: Time = Time::secs(60);
const MOST_EPOCHS: usize = 64;

/// Simulates one path of a scenario.
pub fn run(scenario: &Scenario, path: Path, options: &Options) -> Result<Run> {
    let mut run = over_horizon(scenario, path, options)?;
    if !options.brief {
        run.add_ranges(scenario);
    }
    Ok(run)
}

fn over_horizon(scenario: &Scenario, path: Path, options: &Options) -> Result<Run> {
    let starts = scenario.spec.job.values().map(|job| job.start);
    let mut edges: Vec<Time> = starts.chain(scenario.changes.iter().map(|change| change.at)).collect();
    // Goodput repeats the run's phases over the horizon, and must not repeat an event with them.
    let has_goodput = scenario.spec.job.values().any(|job| job.checkpoint().is_some_and(|it| it.stalls.is_some()));
    let has_epochs = edges.iter().any(|&edge| edge > WITHIN_THE_RUN)
        || (has_goodput && scenario.spec.duration.is_none() && scenario.changes.iter().any(|it| it.at > Time::ZERO));
    let Some(horizon) = scenario.horizon().filter(|_| has_epochs) else {
        return reduction::run(scenario, path, options);
    };
    if let Some((name, job)) = scenario.spec.job.iter().find(|(_, job)| job.start >= horizon) {
        let fault = format!("job `{name}` starts after the horizon has ended");
        return Err(job.origin.error(fault).help("make `start` less than `horizon`"));
    }
    edges.retain(|&edge| edge < horizon);
    edges.push(horizon);
    edges.sort_unstable();
    edges.dedup();
    let mut epochs: IndexMap<String, (Scenario, f64)> = IndexMap::new();
    for edge in edges.windows(2) {
        let epoch = scenario.as_at(edge[0])?;
        let faults = epoch.spec.event.iter().map(|(name, event)| (name, event.device.len()));
        let identity = format!("{} {:?}", epoch.spec.job.len(), faults.collect::<Vec<_>>());
        epochs.entry(identity).or_insert((epoch, 0.0)).1 += (edge[1] - edge[0]).as_secs();
    }
    epochs.retain(|_, (epoch, _)| !epoch.spec.job.is_empty());
    if epochs.len() > MOST_EPOCHS {
        let fault = format!(
            "the horizon has {} distinct sets of jobs and faults, and the limit is {MOST_EPOCHS}",
            epochs.len()
        );
        return Err(Error::new(fault).help("give fewer events, or a shorter `horizon`"));
    }
    epochs.sort_by(|_, a, _, b| b.1.total_cmp(&a.1));
    let mut runs = Vec::new();
    for (done, (epoch, lasts_s)) in epochs.values().enumerate() {
        let progress =
            |share: f64| options.progress.iter().for_each(|tell| tell((done as f64 + share) / epochs.len() as f64));
        runs.push((*lasts_s, reduction::run(epoch, path, &Options { progress: Some(&progress), ..*options })?));
    }
    let mut whole = runs[0].1.clone();
    whole.jobs = scenario.spec.job.keys().map(|name| (name.clone(), over_epochs(name, &runs))).collect();
    whole.horizon_s = Some(horizon.as_secs());
    whole.notes.extend((runs.len() > 1).then(|| {
        format!(
            "The jobs' figures are means over {} sets of jobs and faults in {}. Bottlenecks and plots show the longest.",
            runs.len(),
            seconds(horizon.as_secs())
        )
    }));
    Ok(whole)
}

/// `runs` holds each epoch's length and run, the longest first.
fn over_epochs(name: &str, runs: &[(f64, Run)]) -> JobResult {
    let own = || runs.iter().filter_map(|(lasts_s, run)| Some((*lasts_s, run.jobs.get(name)?)));
    let active_s: f64 = own().map(|(lasts_s, _)| lasts_s).sum();
    let parts: Vec<(f64, &JobResult)> = own().map(|(lasts_s, job)| (lasts_s / active_s, job)).collect();
    let mut job = parts.iter().find(|(_, job)| job.failed == 0).unwrap_or(&parts[0]).1.clone();
    if parts.len() == 1 {
        return job;
    }
    job.mix(&parts);
    (job.ios, job.failed) = parts.iter().fold((0, 0), |sum, (_, part)| (sum.0 + part.ios, sum.1 + part.failed));
    job.unsteady = parts.iter().any(|(_, part)| part.unsteady);
    // While its I/Os fail, a job gets nothing done.
    let share = |of: fn(&Outcome) -> Option<f64>| -> f64 {
        parts.iter().map(|(weight, part)| weight * of(&part.outcome).unwrap_or(0.0)).sum()
    };
    let known = |of: fn(&Outcome) -> Option<f64>| {
        parts.iter().filter_map(move |(weight, part)| Some((*weight, of(&part.outcome)?)))
    };
    let mean = |of| Some(share(of) / known(of).map(|(weight, _)| weight).reduce(|a, b| a + b)?);
    let worst = |of| known(of).map(|(_, figure)| figure).reduce(f64::max);
    let outcome = &mut job.outcome;
    if let Some(utilisation) = outcome.gpu_utilisation {
        outcome.slow_down(share(|it| it.gpu_utilisation) / utilisation);
    }
    let goodput = share(|it| it.goodput.or(it.gpu_utilisation));
    outcome.goodput = worst(|it| it.goodput).map(|_| goodput);
    outcome.lost_s = worst(|it| it.lost_s).map(|_| (1.0 - goodput) * active_s);
    (outcome.checkpoint_s, outcome.checkpoint_lost_s) = (mean(|it| it.checkpoint_s), mean(|it| it.checkpoint_lost_s));
    (outcome.restore_s, outcome.reload_mean_us) = (mean(|it| it.restore_s), mean(|it| it.reload_mean_us));
    (outcome.reload_p99_us, outcome.reload_p999_us) = (worst(|it| it.reload_p99_us), worst(|it| it.reload_p999_us));
    outcome.load_s = mean(|it| it.load_s);
    if let Some(first_token) = &mut outcome.ttft_us {
        first_token.mean = mean(|it| Some(it.ttft_us.as_ref()?.mean)).unwrap_or(first_token.mean);
        first_token.p50 = mean(|it| Some(it.ttft_us.as_ref()?.p50)).unwrap_or(first_token.p50);
        first_token.p99 = worst(|it| Some(it.ttft_us.as_ref()?.p99)).unwrap_or(first_token.p99);
    }
    outcome.best_every_s = mean(|it| it.best_every_s);
    outcome.backlog_growing = parts.iter().filter_map(|(_, part)| part.outcome.backlog_growing).max();
    let warnings: indexmap::IndexSet<_> = parts.iter().flat_map(|(_, part)| &part.outcome.warnings).cloned().collect();
    outcome.warnings = warnings.into_iter().collect();
    job
}
