//! Draws a cluster with its storage, its jobs and its faults.

use serde_json::Value;

use super::dice::Dice;
use super::jobs::{self, Job};
use crate::support::Sandbox;

#[derive(Clone, Copy, Debug)]
pub enum Size {
    /// Up to eight GPUs for up to an hour, which an exact run can afford.
    Small,
    /// Enough nodes for a sample.
    Large,
}

/// What the jobs are drawn to fit.
#[derive(Clone)]
pub struct Cluster {
    pub size: Size,
    /// Of the group `a`. A group `b`, if there is one, has as many.
    pub nodes: u32,
    pub has_two_groups: bool,
    pub gpus_per_node: u32,
    pub units: u32,
    /// What all units together read and write, in bytes a second.
    pub read: f64,
    pub write: f64,
    pub horizon_s: Option<f64>,
}

#[derive(Clone)]
pub struct Mix {
    pub seed: u64,
    pub cluster: Cluster,
    /// The tables of the paths, the topology and the pool.
    pub hardware: String,
    pub jobs: Vec<Job>,
    pub events: Vec<String>,
}

impl Cluster {
    fn draw(dice: &mut Dice, size: Size) -> Self {
        let has_two_groups = dice.chance(0.25);
        let (nodes, gpus_per_node, units, supply) = match size {
            Size::Small => (dice.pick(&[1, 2]), dice.pick(&[2, 4]), dice.pick(&[1, 2]), dice.between(0.08e9, 0.3e9)),
            Size::Large => {
                let nodes = dice.pick(&[16, 24, 32, 32]);
                (nodes, 8, nodes / dice.pick(&[2, 2, 4]), dice.between(0.3e9, 1.5e9))
            }
        };
        let horizon_s = match size {
            Size::Small => Some(dice.between(900.0, 3600.0).round()),
            Size::Large => dice.chance(0.6).then(|| dice.between(3600.0, 30.0 * 86_400.0).round()),
        };
        let read = supply * f64::from(nodes * gpus_per_node);
        Self {
            size,
            nodes,
            has_two_groups,
            gpus_per_node,
            units,
            read,
            write: read * dice.between(0.4, 1.0),
            horizon_s,
        }
    }

    fn toml(&self, dice: &mut Dice) -> String {
        let Self { nodes, gpus_per_node, units, .. } = self;
        let machine = format!(
            "{{ gpu.gpu.count = {gpus_per_node}, nic.nic.count = 2, nvme.ssd = {{ count = 2, read = '{:.0} B/s', write = '{:.0} B/s' }} }}",
            self.read / f64::from(*nodes) * dice.between(1.0, 3.0),
            self.write / f64::from(*nodes) * dice.between(1.0, 3.0),
        );
        let groups = if self.has_two_groups { &["a", "b"][..] } else { &["a"] };
        let fabric = dice.maybe(0.15, |dice| {
            let (ratio, routing) = (dice.pick(&[2, 4, 8]), dice.pick(&["adaptive", "hashed"]));
            format!("topology.fabric.f = {{ leaf_ports = 16, oversubscription = {ratio}, routing = '{routing}' }}\n")
        });
        let group = |name| format!("topology.nodes.{name} = {{ count = {nodes}, machine = {machine} }}\n");
        format!(
            "paths = ['{}']\n{fabric}{}{}protocol.lustre = {{ request = '16 MiB', stripe = '16 MiB' }}\nstorage.pool.servers = 'store'\n",
            dice.pick(&["gds", "host", "bounce"]),
            groups.iter().map(group).collect::<String>(),
            self.appliance("store", 1.0, *units),
        )
    }

    /// A group of units that is `times` as fast as the pool.
    pub fn appliance(&self, name: &str, times: f64, units: u32) -> String {
        let [read, write] = [self.read, self.write].map(|rate| rate * times / f64::from(units));
        format!(
            "topology.appliance.{name} = {{ count = {units}, protocol = 'lustre', ports = 8, capacity = '100 PB', \
             read = '{read:.0} B/s', write = '{write:.0} B/s' }}\n"
        )
    }

    /// The stretch in which late starts and faults fall.
    pub fn stretch_s(&self) -> f64 {
        self.horizon_s.unwrap_or(10.0)
    }
}

/// With a `factor` of zero, it fails.
pub fn slow_pool(factor: f64, from_s: f64, for_s: f64) -> String {
    let effect = if factor > 0.0 { format!("factor = {factor:.3}") } else { "state = 'failed'".to_owned() };
    format!("{{ device = 'store', {effect}, at = '{from_s:.2} s', until = '{:.2} s' }}", from_s + for_s)
}

impl Mix {
    pub fn draw(seed: u64, size: Size) -> Self {
        let dice = &mut Dice::new(seed);
        let cluster = Cluster::draw(dice, size);
        let (hardware, stretch_s) = (cluster.toml(dice), cluster.stretch_s());
        let jobs = jobs::draw(dice, &cluster);
        let count = if cluster.horizon_s.is_some() { dice.pick(&[0, 0, 1, 1, 2]) } else { 0 };
        let event = |nth| {
            let (from_s, for_s) = (dice.between(0.02, 0.2) + 0.5 * f64::from(nth), dice.between(0.02, 0.3));
            let factor = if dice.chance(0.15) { 0.0 } else { dice.between(0.1, 0.8) };
            slow_pool(factor, from_s * stretch_s, for_s * stretch_s)
        };
        Self { events: (0..count).map(event).collect(), seed, cluster, hardware, jobs }
    }

    pub fn toml(&self) -> String {
        let horizon = self.cluster.horizon_s.map(|seconds| format!("horizon = '{seconds} s'\n"));
        let events = self.events.iter().enumerate().map(|(nth, event)| format!("event.e{nth} = {event}\n"));
        [self.hardware.clone()]
            .into_iter()
            .chain(horizon)
            .chain(self.jobs.iter().map(Job::toml))
            .chain(events)
            .collect()
    }

    /// Its one run, with `--set` for each of `settings`.
    pub fn run(&self, settings: &[&str]) -> Value {
        let sandbox = Sandbox::new();
        sandbox.write("mix.toml", self.toml()).write("trace.csv", jobs::trace());
        let settings = settings.iter().flat_map(|setting| ["--set", setting]);
        let output = sandbox.run(&["run", "mix.toml", "--json"].into_iter().chain(settings).collect::<Vec<_>>());
        assert_eq!(output.status, 0, "mix {} failed:\n{}\n{}", self.seed, output.stderr, self.toml());
        serde_json::from_str::<Value>(&output.stdout).unwrap()["runs"][0].take()
    }
}
