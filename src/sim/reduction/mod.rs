//! Simulating less than all of a large run: a few nodes of each group, and a part of each long transfer.
//!
//! The choice rests on the scenario alone, so the same input gives the same result on any machine.

mod sample;

use sample::Sample;

pub use sample::sample_of;

use super::results::{Run, RunMethod};
use super::{Options, SATURATED, stopping};
use crate::input::Result;
use crate::path::Path;
use crate::path::spec::Layout;
use crate::scenario::Scenario;
use crate::scenario::spec::Method;
use crate::topology::ResourceKind;
use crate::topology::spec::FabricRouting;
use crate::units::Time;
use crate::workload::ai::spec::Mode;
use crate::workload::outcome::{percent, seconds};
use crate::workload::{Job, Workload};

/// The stages of routes that one core simulates in a second, roughly.
const STAGES_A_SECOND: f64 = 6e6;
/// A full run that would take longer than this many seconds is reduced, and one that takes the second is announced.
const SLOW: f64 = 0.5;
const VERY_SLOW: f64 = 30.0;
/// A run is made in full for the sake of its queues if that takes no more seconds than this.
const BEARABLE: f64 = 10.0;

pub fn run(scenario: &Scenario, path: Path, options: &Options) -> Result<Run> {
    let is_auto = scenario.spec.method == Method::Auto;
    let sample = if is_auto { Sample::of(scenario) } else { Err("`method` is \"full\"") };
    let may_shorten = is_auto && may_shorten(scenario);
    if sample.is_err() && !may_shorten && options.warn.is_none() {
        return stopping::run(scenario, path, options);
    }
    let mut reduced = sample.as_ref().map_or(Ok(scenario.clone()), |sample| scenario.sampled(&sample.groups))?;
    let forecast = stopping::forecast(&reduced, path)?;
    let full_s = forecast.stages / STAGES_A_SECOND / sample.as_ref().map_or(1.0, |sample| sample.share);
    let in_full = |reason: &str| {
        if let Some(warn) = options.warn.filter(|_| full_s > VERY_SLOW) {
            warn(&format!("this run simulates every I/O, because {reason}; it will take about {}", seconds(full_s)));
        }
        stopping::run(scenario, path, options)
    };
    if full_s <= SLOW {
        return stopping::run(scenario, path, options);
    }
    reduced.shortens = may_shorten && forecast.stages / STAGES_A_SECOND > SLOW / 4.0;
    reduced.shortens &= stopping::forecast(&reduced, path)?.ios < forecast.ios;
    if let (Err(reason), false) = (&sample, reduced.shortens) {
        return in_full(reason);
    }
    let mut run = Run { method: RunMethod::Reduced, ..stopping::run(&reduced, path, options)? };
    let mut parts = Vec::new();
    if let Ok(sample) = &sample {
        if uplinks_differ(scenario, &run) {
            return in_full("its leaves' uplinks are busy, and not all alike at all times");
        }
        let drifting = drifting_queues(scenario, sample, &run);
        if drifting.is_some() && full_s <= BEARABLE {
            return stopping::run(scenario, path, options);
        }
        run.notes.extend(drifting.map(|job| {
            format!(
                "Job {job} keeps the servers full. Their queues drift apart differently in a \
                 sample, so its tail latency may be off by half, and a training job's pace by a tenth."
            )
        }));
        extrapolate(scenario, sample, &mut run);
        let nodes = |scenario: &Scenario| {
            scenario.topology.hosts().filter(|&it| !scenario.topology.machine(it).gpus.is_empty()).count()
        };
        parts.push(format!(
            "{} of {} GPU nodes, against their share of the storage and the fabric",
            nodes(&reduced),
            nodes(scenario)
        ));
    }
    parts.extend(reduced.shortens.then(|| "each shard or sample in fewer requests".to_owned()));
    run.notes.push(format!("Reduced: it simulated {}. method = \"full\" simulates all.", parts.join(", and ")));
    Ok(run)
}

/// Whether the long transfers have the storage to themselves, and keep one pace from start to end.
fn may_shorten(scenario: &Scenario) -> bool {
    let jobs = &scenario.spec.job;
    let mut others = jobs.iter().filter(|(_, job)| job.checkpoint().is_none());
    let stalls_all = |stalled: Option<&str>| {
        let checkpoints = || jobs.values().filter_map(|job| job.checkpoint());
        checkpoints().next().is_some()
            && checkpoints().all(|it| {
                it.stalls.as_ref().map(|name| name.as_str()) == stalled
                    && (it.mode == Mode::Blocking || stalled.is_none())
            })
    };
    let are_alone = match (others.next(), others.next()) {
        (None, _) => stalls_all(None),
        (Some((name, job)), None) => {
            stalls_all(Some(name))
                || (jobs.len() == 1 && matches!(job.workload, Workload::ModelLoad(_) | Workload::Training(_)))
        }
        _ => false,
    };
    let machines = scenario.topology.groups.iter().map(|group| &group.machine);
    let mut drives = machines.flat_map(|machine| machine.drives.iter().map(|&drive| machine.drive(drive)));
    are_alone
        && scenario.spec.duration.is_none()
        && scenario.storages.values().all(|storage| storage.spec.backed_by.is_none())
        && scenario.changes.iter().all(|change| change.at == Time::ZERO)
        && drives.all(|drive| drive.sustained_write.is_none() && drive.gc_every.is_none())
}

/// Whether the sample's uplinks matter, and cannot stand for those of hashed routes, bursts or a half-empty leaf.
fn uplinks_differ(scenario: &Scenario, run: &Run) -> bool {
    /// Hashed routes, and the bursts of reloads, begin to collide at this load.
    const COLLIDING: f64 = 0.4;
    const FEW_EMPTY: f64 = 1.03;
    let has_bursts = scenario.spec.job.values().any(|job| matches!(job.workload, Workload::KvCache(_)));
    let topology = &scenario.topology;
    topology.fabrics.iter().enumerate().any(|(index, fabric)| {
        let is_trunk = |kind: &str| [ResourceKind::Uplink, ResourceKind::Downlink].iter().any(|it| it.word() == kind);
        let trunks =
            run.resources.iter().filter(|it| it.device == format!("{}.leaf", fabric.name) && is_trunk(&it.kind));
        let busiest = trunks.map(|it| it.peak).fold(0.0, f64::max);
        let mut leaves =
            topology.groups.iter().filter_map(|it| Some(f64::from(it.count) / topology.members_per_leaf(it, index)?));
        (busiest >= COLLIDING && (has_bursts || fabric.spec.routing == FabricRouting::Hashed))
            || (busiest >= SATURATED && leaves.any(|leaves| leaves > 1.0 && leaves.ceil() / leaves > FEW_EMPTY))
    })
}

/// A job that fills servers, and goes from one to another. How far their queues drift apart depends on how many servers and
/// requests there are. That sets a closed loop's tail, and holds up a barrier where the sample's servers are slowed.
fn drifting_queues<'a>(scenario: &'a Scenario, sample: &Sample, run: &Run) -> Option<&'a str> {
    let drifts = |(name, job): &(&String, &Job)| {
        let storage = scenario.placement(name, job).ok().and_then(|placement| placement.storage);
        let Some((storage, remote)) = storage.and_then(|it| Some((it, it.remote.as_ref()?))) else { return false };
        let keeps_to_one = storage.layout == Layout::Striped && storage.stripe_width(remote.targets.len()) == 1;
        if remote.servers.len() == 1 || keeps_to_one {
            return false;
        }
        let (servers, limit) = (sample.groups[remote.servers[0].group as usize], &run.jobs[*name].bottleneck);
        let is_affected = match job.workload {
            Workload::Training(_) => servers.count > 1 && servers.capacity < 0.5,
            _ => job.synthetic().is_some_and(|load| load.rate.is_none()),
        };
        let owner = scenario.topology.find_hosts(limit.device.split('.').next().unwrap_or_default());
        let is_trunk = matches!(limit.kind, Some(ResourceKind::Uplink | ResourceKind::Downlink));
        is_affected && limit.saturated && !is_trunk && owner.first().is_some_and(|host| remote.servers.contains(host))
    };
    scenario.spec.job.iter().find(drifts).map(|(name, _)| name.as_str())
}

/// Makes the totals those of the whole cluster. Each job's rates are so already.
fn extrapolate(scenario: &Scenario, sample: &Sample, run: &mut Run) {
    let totals = [&mut run.host_memory_gib_s, &mut run.cpu_cores, &mut run.server_cpu_cores, &mut run.cpu_copied_gib_s];
    totals.into_iter().for_each(|total| *total /= sample.share);
    run.price = scenario.topology.price();
    for resource in &mut run.resources {
        let real = scenario.topology.inventory.classes.iter().find(|class| class.name(None) == resource.name);
        resource.count = real.map_or((f64::from(resource.count) / sample.share).round() as u32, |class| class.count);
        resource.gib_s = resource.gib_s.map(|rate| rate / sample.share);
    }
    let storage_load = run
        .resources
        .iter()
        .filter(|it| it.kind == ResourceKind::Bandwidth.word() || it.kind == ResourceKind::Flash.word());
    let storage_load = storage_load.map(|it| it.utilisation).fold(0.0, f64::max);
    for ((name, job), result) in scenario.spec.job.iter().zip(run.jobs.values_mut()) {
        let Some(storage) = scenario.placement(name, job).ok().and_then(|placement| placement.storage) else {
            continue;
        };
        result.usable_bytes = Some(storage.capacity(&scenario.topology).0);
        // A sample has too few servers to show the ones that hold the most popular files.
        let targets = storage.remote.as_ref().map_or(0, |remote| remote.targets.len());
        let excess = job.workload.hottest_file_share() * targets as f64 / storage.stripe_width(targets).max(1) as f64;
        match storage_load * (1.0 + excess) {
            _ if excess < 0.5 => {}
            load @ 0.5.. => {
                result.outcome.backlog_growing = result.outcome.backlog_growing.max(Some(load >= 1.0));
                result.outcome.warnings.push(format!(
                    "the servers of the most popular prefix are asked for {} of what they can do, so the real tail is longer than this; raise `stripe_count`",
                    percent(load)
                ));
            }
            _ => {}
        }
    }
}
