//! When a part of each long transfer, or of each large sample, may stand for all of it.

use crate::scenario::{Scenario, Shortening};
use crate::units::Time;
use crate::workload::Job;
use crate::workload::ai::spec::Mode;
use crate::workload::calendar::Span;

/// A prefetch queue of shortened samples hides less than the real one. That is nothing among so many steps.
const UNDISTURBED_STEPS: f64 = 200.0;

pub fn may_shorten(scenario: &Scenario) -> Shortening {
    let (jobs, topology) = (&scenario.spec.job, &scenario.topology);
    let machines = topology.groups.iter().map(|group| &group.machine);
    let mut drives = machines.flat_map(|machine| machine.drives.iter().map(|&drive| machine.drive(drive)));
    // The pace of a drive with a write buffer changes as that fills, and a backlog grows for as long as a transfer lasts.
    if scenario.spec.duration.is_some()
        || drives.any(|drive| drive.sustained_write.is_some() || drive.gc_every.is_some())
        || jobs.values().any(Job::has_arrivals)
    {
        return Shortening::default();
    }
    let has_steady_faults = scenario.faults.iter().all(|fault| fault.during == (Time::ZERO..Time::NEVER));
    let all_move_shards = jobs.values().all(|job| job.whole_size().is_some());
    let mut others = jobs.iter().filter(|(_, job)| job.checkpoint().is_none());
    let samples = match (others.next().and_then(|(name, job)| Some((name, job.step()?))), others.next()) {
        (Some((name, step)), None) => {
            let is_rare = |time: Time| time >= step * UNDISTURBED_STEPS;
            let only_pauses = |job: &Job| {
                job.checkpoint().is_none_or(|it| {
                    let has_drains = scenario.placement("", job).is_ok_and(|it| it.chain.len() > 1);
                    it.stalls.as_deref() == Some(name) && it.mode == Mode::Blocking && is_rare(*it.every) && !has_drains
                })
            };
            has_steady_faults && jobs.values().all(only_pauses) && scenario.horizon().is_none_or(is_rare)
        }
        _ => false,
    };
    Shortening { transfers: scenario.span() != Span::Run || (all_move_shards && has_steady_faults), samples }
}
