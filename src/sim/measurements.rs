//! What the runs of one study have measured, for a later run whose differences no simulation can feel.
//!
//! Such a run would repeat the earlier one event for event, so the reuse changes no byte of any result.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use hashlink::LruCache;
use serde_json::{Value, json};

use super::measured::Measured;
use super::model::Model;
use super::options::Options;
use crate::input::Result;
use crate::units::Time;
use crate::workload::calendar::{Calendar, Span};

/// So many of the latest are kept, so that memory does not grow with a sweep.
const MOST_KEPT: usize = 64;
/// The keys that no simulation reads, at the top of a scenario and in its hardware. A job's own path stands for `paths`.
const UNREAD: [&str; 7] = ["description", "ranges", "paths", "variant", "sweep", "plan", "expect"];
const MONEY: [&str; 3] = ["price", "port_price", "monthly"];

#[derive(Default)]
pub struct Measurements {
    windows: Shelf<Measured>,
    timelines: Shelf<(Measured, Calendar)>,
}

/// What `measure` gives for a window that ends at `to`.
pub(super) fn of_window(
    model: &mut Model,
    to: Time,
    options: &Options,
    measure: impl FnOnce(&mut Model) -> Result<Measured>,
) -> Result<Arc<Measured>> {
    match options.measurements {
        Some(all) => all.windows.get(identity(model, to, options), || measure(model)),
        None => measure(model).map(Arc::new),
    }
}

/// What `walk` gives for a timeline, before failures at random times are added.
pub(super) fn of_timeline(
    model: &Model,
    options: &Options,
    walk: impl FnOnce() -> Result<(Measured, Calendar)>,
) -> Result<Arc<(Measured, Calendar)>> {
    match options.measurements {
        Some(all) => all.timelines.get(identity(model, Time::NEVER, options), walk),
        None => walk().map(Arc::new),
    }
}

/// All that a simulation depends on. It holds every key that is not known to be harmless, so a new key is safe.
fn identity(model: &Model, to: Time, options: &Options) -> String {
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
    json!([tree, paths, model.seed, to.0, scenario.share(), scenario.shortens, options.brief, options.timeline])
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
    fn get(&self, identity: String, work: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        let slot = {
            let mut slots = self.0.lock().unwrap_or_else(PoisonError::into_inner);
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

    const TRAINING: &str = "
        paths = ['gds']
        topology.nodes.client = { count = 1, machine = 'dgx-a100' }
        topology.appliance.store = { count = 2, part = 'ddn-ai400x2' }
        storage.pool.servers = 'store'
        storage.local = { drives = 'ssd', backed_by = 'pool' }
        job.train.storage = 'local'
        job.train.library = 'dataloader-direct'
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
    fn a_window_is_reused_for_another_price_and_for_a_path_that_the_library_overrides() {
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
