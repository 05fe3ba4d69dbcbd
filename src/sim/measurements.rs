//! What the runs of one study have measured, for a later run whose differences no simulation can feel.
//!
//! Such a run would repeat the earlier one event for event, so the reuse changes no byte of any result.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use hashlink::LruCache;
use serde_json::{Value, json};

use super::measured::Measured;
use super::model::Model;
use crate::input::Result;
use crate::units::Time;
use crate::workload::calendar::{Calendar, Span};

/// So many of the latest are kept, with so many totals of resources, so that memory does not grow with a sweep.
const MOST_KEPT: usize = 64;
const MOST_TOTALS: usize = 4_000_000;
/// The keys that no simulation reads, at the top of a scenario and in its hardware. A job's own path stands for `paths`.
const UNREAD: [&str; 7] = ["description", "ranges", "paths", "variant", "sweep", "plan", "expect"];
const MONEY: [&str; 3] = ["price", "port_price", "monthly"];

#[derive(Default)]
pub struct Measurements {
    windows: Shelf<Measured>,
    timelines: Shelf<(Measured, Calendar)>,
}

/// The measurements that one run may share, if any, and what it asks of them.
pub(super) struct Sharing<'a> {
    pub all: Option<&'a Measurements>,
    pub is_brief: bool,
    pub keeps_sampled_ios: bool,
}

impl Sharing<'_> {
    /// What `measure` gives for a window that ends at `to`.
    pub fn window(
        &self,
        model: &mut Model,
        to: Time,
        measure: impl FnOnce(&mut Model) -> Result<Measured>,
    ) -> Result<Arc<Measured>> {
        match self.all {
            Some(all) => all.windows.get(identity(model, to, self), room_for(model), || measure(model)),
            None => measure(model).map(Arc::new),
        }
    }

    /// What `walk` gives for a timeline, before failures at random times are added.
    pub fn timeline(
        &self,
        model: &Model,
        walk: impl FnOnce() -> Result<(Measured, Calendar)>,
    ) -> Result<Arc<(Measured, Calendar)>> {
        match self.all {
            Some(all) => all.timelines.get(identity(model, Time::NEVER, self), room_for(model), walk),
            None => walk().map(Arc::new),
        }
    }
}

/// How many measurements of this size may be kept. Each has every resource's totals, for the run and for each job.
fn room_for(model: &Model) -> usize {
    let resources = &model.router.inventory.resources;
    let totals = (resources.links.len() + resources.pools.len()) * (1 + model.jobs.len());
    (MOST_TOTALS / totals.max(1)).clamp(2, MOST_KEPT)
}

/// All that a simulation depends on. It holds every key that is not known to be harmless, so a new key is safe.
fn identity(model: &Model, to: Time, sharing: &Sharing) -> String {
    let (scenario, mut tree) = (model.scenario, model.scenario.tree.to_json());
    for (key, value) in tree.as_object_mut().into_iter().flatten() {
        match key.as_str() {
            "topology" => forget_money(value),
            "job" if scenario.span() != Span::Run => forget_failures(value),
            _ => {}
        }
    }
    tree.as_object_mut().into_iter().for_each(|top| top.retain(|key, _| !UNREAD.contains(&key.as_str())));
    let paths: Vec<_> = model.jobs.iter().map(|job| job.path.to_string()).collect();
    json!([
        tree,
        paths,
        model.seed,
        to.0,
        scenario.share(),
        scenario.shortens,
        sharing.is_brief,
        sharing.keeps_sampled_ios
    ])
    .to_string()
}

fn forget_money(hardware: &mut Value) {
    let Some(table) = hardware.as_object_mut() else { return };
    table.retain(|key, value| value.is_object() || !MONEY.contains(&key.as_str()));
    table.values_mut().for_each(forget_money);
}

/// Failures are added by formula. But whether there are any decides which tier a restore reads.
fn forget_failures(jobs: &mut Value) {
    let jobs = jobs.as_object_mut().into_iter().flat_map(|jobs| jobs.values_mut());
    for checkpoint in jobs.filter_map(|job| job.get_mut("checkpoint")?.as_object_mut()) {
        checkpoint.retain(|key, _| key != "restart" && key != "keep");
        checkpoint.get_mut("failure_every").into_iter().for_each(|period| *period = Value::Null);
    }
}

/// `None` where the simulation failed.
type Slot<T> = Arc<OnceLock<Option<Arc<T>>>>;

struct Shelf<T>(Mutex<LruCache<String, Slot<T>>>);

impl<T> Default for Shelf<T> {
    fn default() -> Self {
        Self(Mutex::new(LruCache::new(MOST_KEPT)))
    }
}

impl<T> Shelf<T> {
    /// A thread that asks while another is at it waits for that one. An error names its own lines, so none is shared.
    fn get(&self, identity: String, room: usize, work: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        let slot = {
            let mut slots = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            slots.set_capacity(room);
            let slot = slots.get(&identity).cloned().unwrap_or_default();
            slots.insert(identity, Arc::clone(&slot));
            slot
        };
        let own = std::cell::LazyCell::new(|| work().map(Arc::new));
        slot.get_or_init(|| own.as_ref().ok().cloned()).clone().map_or_else(|| (*own).clone(), Ok)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::input::Source;
    use crate::scenario::Document;
    use crate::sim::Options;

    const TRAINING: &str = "
        paths = ['gds']
        topology.nodes.client = { count = 1, machine = 'dgx-a100' }
        topology.appliance.store = { count = 2, part = 'ddn-ai400x2' }
        storage.pool.servers = 'store'
        storage.local = { drives = 'ssd', backed_by = 'pool' }
        job.train.storage = 'local'
        job.train.path = 'host'
        job.train.training = { sample = '1 MB', batch = 2, step = '50 ms', steps = 8, dataset = '100 GB' }
        ";
    const CHECKPOINT: &str = "job.save.storage = 'local'
        job.save.path = 'host'
        job.save.checkpoint = { size = '200 MB', stalls = 'train', failure_every = '8 h' }";

    /// Holds a run with each change to one that reuses nothing, and says which of them took a simulation.
    fn simulated(scenario: &str, changes: &[&str]) -> Vec<bool> {
        let (document, all) = (Document::parse(&Source::inline("reuse", scenario)).unwrap(), Measurements::default());
        let kept = || all.windows.0.lock().unwrap().len() + all.timelines.0.lock().unwrap().len();
        let simulates = |change: &&str| {
            let (scenario, before) = (document.with(&[change.to_string()]).unwrap().check().unwrap(), kept());
            let [shared, alone] = [Some(&all), None].map(|measurements| {
                let options = Options { measurements, ..Options::default() };
                serde_json::to_string(&crate::sim::run(&scenario, scenario.spec.paths[0], &options).unwrap()).unwrap()
            });
            assert!(shared == alone, "{change}");
            kept() > before
        };
        changes.iter().map(simulates).collect()
    }

    #[test]
    fn a_window_is_reused_for_another_price_and_for_a_path_that_the_job_overrides() {
        let changes = [
            "topology.appliance.store.price=1",
            "topology.appliance.store.price=2",
            "paths=['bounce']",
            "topology.appliance.store.count=3",
            "seed=2",
        ];
        assert_eq!(simulated(TRAINING, &changes), [true, false, false, true, true]);
    }

    #[test]
    fn a_timeline_is_reused_for_other_failures_but_not_for_another_interval() {
        let changes = [
            "job.save.checkpoint.failure_every=4 h",
            "job.save.checkpoint.failure_every=1 min",
            "job.save.checkpoint.restart=1 h",
            "job.save.checkpoint.keep=1000000",
            "topology.appliance.store.monthly=5",
            "job.save.checkpoint.node_loss=0",
            "job.save.checkpoint.every=1 min",
        ];
        let simulated = simulated(&format!("{TRAINING}{CHECKPOINT}"), &changes);
        assert_eq!(simulated, [true, false, false, false, false, true, true]);
    }
}
