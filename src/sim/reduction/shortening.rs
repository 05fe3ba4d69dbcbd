//! When a part of each long transfer may stand for all of it.

use crate::scenario::Scenario;
use crate::units::Time;
use crate::workload::Job;
use crate::workload::calendar::Span;

pub fn may_shorten(scenario: &Scenario) -> bool {
    let (jobs, topology) = (&scenario.spec.job, &scenario.topology);
    // The pace of a drive with a write buffer changes as that fills, and a backlog grows for as long as a transfer lasts.
    if scenario.spec.duration.is_some()
        || topology.drives().any(|drive| drive.sustained_write.is_some() || drive.gc_every.is_some())
        || jobs.values().any(Job::has_arrivals)
    {
        return false;
    }
    let has_steady_faults = scenario.faults.iter().all(|fault| fault.during == (Time::ZERO..Time::NEVER));
    let all_move_shards = jobs.values().all(|job| job.whole_size().is_some());
    scenario.span() != Span::Run || (all_move_shards && has_steady_faults)
}
