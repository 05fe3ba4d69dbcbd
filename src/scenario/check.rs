//! A scenario that has been read and checked.

use std::sync::Arc;

use super::events::{Change, changes, holding_at};
use super::libraries;
use super::resolve::check_format;
use super::spec::ScenarioSpec;
use super::tiers;
use super::{Document, Placement};
use crate::input::{Cancel, Files, FromItem, Item, Located, Named, Result};
use crate::path::spec::LibrarySpec;
use crate::path::{Path, Storage, protocol};
use crate::topology::{GroupSample, Topology};
use crate::units::{Bytes, PerSecond, Time};
use crate::workload;
use crate::workload::{Job, RunInfo};

/// The most jobs in a scenario.
const MAX_JOBS: usize = 1024;
pub const USUAL_HORIZON: Time = Time::secs(30 * 86_400);
/// The shortest run.
const MIN_DURATION: Time = Time::micros(1);

#[derive(Clone, Debug)]
pub struct Scenario {
    pub spec: ScenarioSpec,
    pub topology: Arc<Topology>,
    /// The storage tables or, where there are none, the nearest local drives.
    pub storages: Arc<Named<Storage>>,
    /// Those that it describes, or that its jobs name.
    pub libraries: Named<LibrarySpec>,
    /// What the events do, in order of time.
    pub changes: Vec<Change>,
    pub notes: Vec<String>,
    /// By job: what does not fit where it is put.
    pub overflows: Named<Vec<String>>,
    /// The scenario with its files folded in.
    pub tree: Arc<Item>,
    /// Where its traces are.
    pub files: Arc<dyn Files>,
    pub cancel: Cancel,
    /// A part of each long transfer stands for all of it.
    pub shortens: bool,
}

impl Document {
    pub fn check(&self) -> Result<Scenario> {
        self.check_on(None)
    }

    /// The same, with the hardware of a scenario that is known to have the `same`.
    pub fn check_on(&self, same: Option<&Scenario>) -> Result<Scenario> {
        let mut resolved = self.resolved()?;
        check_format(&resolved.tree)?;
        let mut spec = ScenarioSpec::from_item(&resolved.tree)?;
        libraries::add_ranks(&mut spec, &mut resolved.tree)?;
        let topology = same.map_or_else(|| resolved.topology().map(Arc::new), |same| Ok(Arc::clone(&same.topology)))?;
        check_times(&spec)?;
        for (key, empty) in [("paths", spec.paths.is_empty()), ("job", spec.job.is_empty())] {
            if let Some(item) = resolved.tree.get(key).filter(|_| empty) {
                return Err(item.origin.error(format!("`{key}` is empty")).help("give at least one, or leave it out"));
            }
        }
        if let Some((_, job)) = spec.job.get_index(MAX_JOBS) {
            return Err(job.origin.error(format!("a scenario may have at most {MAX_JOBS} jobs")));
        }
        spec.paths = spec.paths.iter().copied().collect::<indexmap::IndexSet<_>>().into_iter().collect();
        for (name, table) in &spec.protocol {
            protocol::find(&Located { value: name.clone(), origin: table.key_origin.clone() }, &spec.protocol)?;
        }
        if spec.storage.is_empty() {
            spec.storage.insert("local".to_owned(), Default::default());
        }
        let storage =
            |(name, storage): (&String, _)| Ok((name.clone(), Storage::new(name, storage, &topology, &spec.protocol)?));
        let storages = Arc::new(spec.storage.iter().map(storage).collect::<Result<_>>()?);
        let notes = [resolved.notes, stray_protocols(&spec)].concat();
        let changes = changes(&spec.event, &topology)?;
        workload::ai::read_model_shapes(&mut spec.job, &**self.files())?;
        let mut scenario = Scenario {
            libraries: libraries::resolve(&mut spec, &resolved.tree)?,
            spec,
            topology,
            storages,
            changes,
            notes,
            tree: Arc::new(resolved.tree),
            files: Arc::clone(self.files()),
            cancel: self.cancel.clone(),
            shortens: false,
            overflows: Named::new(),
        };
        for (name, job) in &scenario.spec.job {
            workload::check(job)?;
            tiers::check_room(&scenario.topology, &scenario.placement(name, job)?)?;
        }
        scenario.storages.values().try_for_each(|storage| tiers::chain(storage, &scenario.storages).map(drop))?;
        scenario.overflows = scenario.overflows()?;
        scenario.notes.extend([scenario.retired_keys(), scenario.storage_notes()?].concat());
        workload::check_together(&scenario.spec.job)?;
        Ok(scenario)
    }
}

/// A new protocol without a `base` that no storage uses is probably a built-in one, mistyped.
fn stray_protocols(spec: &ScenarioSpec) -> Vec<String> {
    let is_named = |name: &str| {
        let used = spec.storage.values().filter_map(|storage| Some(storage.protocol.as_ref()?.as_str()));
        let bases = spec.protocol.values().filter_map(|table| table.get("base")?.as_text());
        let built_in = protocol::built_in_names().into_iter().map(String::as_str);
        used.chain(bases).chain(built_in).any(|known| known.eq_ignore_ascii_case(name))
    };
    let stray = spec.protocol.iter().filter(|(name, table)| table.get("base").is_none() && !is_named(name));
    stray.map(|(name, _)| format!("The protocol `{name}` is not built in, and no storage names it.")).collect()
}

fn check_times(spec: &ScenarioSpec) -> Result<()> {
    if let Some(horizon) = spec.horizon.as_ref().filter(|horizon| horizon.value < Time::secs(1)) {
        return Err(horizon
            .origin
            .error("a horizon is at least 1 s")
            .help("give one such as \"30 d\", or leave it out"));
    }
    let Some(duration) = &spec.duration else { return Ok(()) };
    if duration.value < MIN_DURATION {
        return Err(duration
            .origin
            .error(format!("a run lasts at least {MIN_DURATION}"))
            .help("give a longer `duration`, or leave it out"));
    }
    if let Some(warm_up) = spec.warm_up.as_ref().filter(|warm_up| warm_up.value >= duration.value) {
        return Err(warm_up
            .origin
            .error("the warm-up leaves nothing of the run")
            .help("make it shorter than `duration`"));
    }
    match spec.job.iter().find(|(_, job)| job.start >= duration.value) {
        Some((name, job)) => Err(job
            .origin
            .error(format!("job `{name}` starts after the run has ended"))
            .help("make `start` less than `duration`")),
        None => Ok(()),
    }
}

impl Scenario {
    pub fn placement(&self, name: &str, job: &Job) -> Result<Placement<'_>> {
        Placement::new(&self.topology, &self.storages, name, job)
    }

    /// The stretch of operation that its figures describe, where that is more than the run itself.
    pub fn horizon(&self) -> Option<Time> {
        let recurs = self.spec.duration.is_none()
            && self.spec.job.values().any(|job| job.checkpoint().is_some_and(|it| it.save));
        self.spec.horizon.as_deref().copied().or(recurs.then_some(USUAL_HORIZON))
    }

    /// What a job's generator needs to know.
    pub fn run_info(&self, job: &Job, placement: &Placement, path: Path) -> RunInfo<'_> {
        let (library, path) =
            (job.library_name().map(|name| &self.libraries[name.as_str()]), job.pinned_path().unwrap_or(path));
        let objects = placement.storage.is_some_and(Storage::holds_objects);
        RunInfo {
            files: &*self.files,
            gpus: placement.gpus.len() as u32,
            whole_gpus: placement.whole_gpus,
            shortens: self.shortens,
            recurs: self.horizon().is_some(),
            library,
            tiers: self.tiers(placement),
            nodes: placement.nodes() as u32,
            tflops: self.topology.machine(placement.gpus[0].0).gpu(placement.gpus[0].1).tflops,
            path: library.map_or(path, |library| library.path_for(path, objects)),
            duration: self.spec.duration.as_deref().copied(),
        }
    }

    /// The same work on a sample of the hardware. Files still lie on as many servers, which the sample's stand for in turn.
    pub fn sampled(&self, samples: &[GroupSample]) -> Result<Self> {
        let (topology, mut storages) = (self.topology.sampled(samples)?, (*self.storages).clone());
        for host in storages.values_mut().flat_map(|storage| &mut storage.remote).flat_map(|it| &mut it.servers) {
            host.index %= samples[host.group as usize].count;
        }
        for storage in storages.values_mut() {
            let group = storage.remote.as_ref().map_or(0, |remote| remote.servers[0].group as usize);
            let share = f64::from(samples[group].count) * samples[group].capacity
                / f64::from(self.topology.groups[group].count);
            storage.spec.opens = storage.spec.opens.map(|rate| PerSecond(rate.0 * share));
        }
        let changes = changes(&self.spec.event, &topology)?;
        Ok(Self { topology: Arc::new(topology), storages: Arc::new(storages), changes, ..self.clone() })
    }

    /// The jobs that have started by `time`, and the events that then hold, all from the start.
    pub fn as_at(&self, time: Time) -> Result<Self> {
        let mut spec = self.spec.clone();
        let has_started = |name: &str| self.spec.job[name].start <= time;
        spec.job.retain(|name, job| {
            has_started(name) && job.checkpoint().and_then(|it| it.stalls.as_ref()).is_none_or(|it| has_started(it))
        });
        spec.job.values_mut().for_each(|job| job.spec.start = Time::ZERO);
        spec.event = holding_at(&self.spec.event, time);
        Ok(Self { changes: changes(&spec.event, &self.topology)?, spec, ..self.clone() })
    }

    /// The usable capacity of a storage, after its protection.
    pub fn capacity_of(&self, storage: &str) -> Bytes {
        self.storages.get(storage).map_or(Bytes::ZERO, |storage| storage.capacity(&self.topology))
    }
}
