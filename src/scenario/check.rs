//! A scenario that has been read and checked.

use std::sync::Arc;

use super::events::{Fault, faults};
use super::libraries;
use super::resolve::check_format;
use super::spec::{Method, ScenarioSpec};
use super::tiers;
use super::{Document, Placement};
use crate::input::{Cancel, Files, FromItem, Item, Located, Named, Result};
use crate::path::spec::LibrarySpec;
use crate::path::{Path, Storage, protocol};
use crate::topology::{GroupSample, Topology};
use crate::units::{Bytes, PerSecond, Time};
use crate::workload;
use crate::workload::calendar::Span;
use crate::workload::{Job, RunInfo, USUAL_HORIZON};

/// The most jobs in a scenario.
const MAX_JOBS: usize = 1024;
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
    /// What the events do.
    pub faults: Vec<Fault>,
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
    /// If it is a sample: the scenario that it stands for, and its share of that.
    pub sample_of: Option<(Arc<Scenario>, f64)>,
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
        let faults = faults(&spec.event, &topology)?;
        workload::ai::read_model_shapes(&mut spec.job, &**self.files())?;
        let mut scenario = Scenario {
            libraries: libraries::resolve(&mut spec, &resolved.tree)?,
            spec,
            topology,
            storages,
            faults,
            notes,
            tree: Arc::new(resolved.tree),
            files: Arc::clone(self.files()),
            cancel: self.cancel.clone(),
            shortens: false,
            sample_of: None,
            overflows: Named::new(),
        };
        for (name, job) in &scenario.spec.job {
            workload::check(job)?;
            if scenario.horizon().is_some_and(|horizon| job.start >= horizon) {
                let fault = format!("job `{name}` starts after the horizon has ended");
                return Err(job.origin.error(fault).help("make `start` less than `horizon`"));
            }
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
    match spec.job.iter().find(|(_, job)| job.start >= duration.value && spec.horizon.is_none()) {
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

    /// The stretch of time that its figures describe.
    pub fn span(&self) -> Span {
        let warms_up = |job: &Job| {
            job.warms_up(|| {
                self.placement("", job).map_or((Vec::new(), 1), |it| (self.tiers(job, &it), it.nodes() as u32))
            })
        };
        match self.horizon() {
            Some(horizon) => Span::Horizon(horizon),
            // Only a timeline can let a part of a transfer stand for all of it.
            None if self.shortens || self.spec.job.values().any(warms_up) => Span::AllWork,
            None => Span::Run,
        }
    }

    /// The scenario that it is a sample of, or else itself.
    pub fn whole(&self) -> &Self {
        self.sample_of.as_ref().map_or(self, |(whole, _)| whole)
    }

    /// Its share of that.
    pub fn share(&self) -> f64 {
        self.sample_of.as_ref().map_or(1.0, |(_, share)| *share)
    }

    /// What a job's generator needs to know.
    pub fn run_info(&self, job: &Job, placement: &Placement, path: Path) -> RunInfo<'_> {
        let (library, path) =
            (job.library_name().map(|name| &self.libraries[name.as_str()]), job.pinned_path().unwrap_or(path));
        let objects = placement.nearest().is_some_and(Storage::holds_objects);
        RunInfo {
            files: &*self.files,
            gpus: placement.gpus.len() as u32,
            whole_gpus: placement.whole_gpus,
            shortens: self.shortens,
            has_horizon: self.horizon().is_some(),
            is_exact: self.spec.method == Method::Exact && self.span() != Span::Run,
            library,
            tiers: self.tiers(job, placement),
            nodes: placement.nodes() as u32,
            tflops: self.topology.machine(placement.gpus[0].0).gpu(placement.gpus[0].1).tflops,
            path: library.map_or(path, |library| library.path_for(path, objects)),
            duration: self.spec.duration.as_deref().copied(),
        }
    }

    /// The same work on a sample of the hardware. Files still lie on as many servers, which the sample's stand for in turn.
    pub fn sampled(&self, samples: &[GroupSample], share: f64) -> Result<Self> {
        let (topology, mut storages) = (self.topology.sampled(samples)?, (*self.storages).clone());
        for host in storages.values_mut().flat_map(|storage| &mut storage.remote).flat_map(|it| &mut it.servers) {
            host.index %= samples[host.group as usize].count;
        }
        for storage in storages.values_mut() {
            let group = storage.remote.as_ref().map_or(0, |remote| remote.servers[0].group as usize);
            let kept = f64::from(samples[group].count) * samples[group].capacity
                / f64::from(self.topology.groups[group].count);
            storage.spec.opens = storage.spec.opens.map(|rate| PerSecond(rate.0 * kept));
        }
        let faults = faults(&self.spec.event, &topology)?;
        let sample_of = Some((Arc::new(self.clone()), share));
        Ok(Self { topology: Arc::new(topology), storages: Arc::new(storages), faults, sample_of, ..self.clone() })
    }

    /// The usable capacity of a storage, after its protection.
    pub fn capacity_of(&self, storage: &str) -> Bytes {
        self.storages.get(storage).map_or(Bytes::ZERO, |storage| storage.capacity(&self.topology))
    }
}
