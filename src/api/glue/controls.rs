//! The values of a scenario that are worth a slider or a switch.

use indexmap::IndexSet;
use serde::Serialize;
use serde_json::{Value, json};

use crate::api::Scenario;
use crate::input::{FromItem, Item, Result, join_key};
use crate::path::Path;
use crate::scenario::Document;
use crate::topology::{DeviceId, Group, Kind, catalogue};
use crate::units::Bytes;

const SIZES: [&str; 13] = [
    "4 KiB", "8 KiB", "16 KiB", "32 KiB", "64 KiB", "128 KiB", "256 KiB", "512 KiB", "1 MiB", "2 MiB", "4 MiB",
    "8 MiB", "16 MiB",
];
const THREADS: [u64; 9] = [1, 2, 4, 8, 16, 32, 64, 128, 256];
const DEVICES: [u64; 11] = [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48];
const NODES: [u64; 12] = [1, 2, 3, 4, 6, 8, 16, 32, 64, 128, 256, 1024];

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
enum Widget {
    Slider,
    Switch,
    Menu,
    /// Any number of the options.
    Ticks,
}

/// One dotted key, its value, and the values to offer.
#[derive(Serialize)]
pub struct Control {
    section: String,
    label: String,
    key: String,
    widget: Widget,
    value: Value,
    options: Vec<Value>,
    /// Its value is not the same in all variants. They set it last, so a change would do nothing.
    varies: bool,
}

/// The controls of the first variant.
pub fn controls(scenario: &Scenario) -> Result<Vec<Control>> {
    let mut variants = scenario.document.variants()?.into_iter();
    let mut first = variants.next().map_or(Ok(Vec::new()), |(_, variant)| controls_of(&variant))?;
    for (_, variant) in variants {
        let others = controls_of(&variant)?;
        for control in &mut first {
            control.varies |= !others.iter().any(|other| other.key == control.key && other.value == control.value);
        }
    }
    Ok(first)
}

/// For a lone machine without drives, the `KEY=VALUE` changes that put one beside each GPU.
pub fn missing_drives(scenario: &Scenario) -> Result<Vec<String>> {
    let topology = scenario.document.topology()?;
    let machine = topology.groups.first().map(|group| &group.machine).filter(|_| !topology.is_cluster());
    let Some(machine) = machine.filter(|it| it.drives.is_empty() && !it.gpus.is_empty()) else { return Ok(Vec::new()) };
    let parents: Vec<_> = machine.gpus.iter().filter_map(|&gpu| Some(&machine[machine.parent(gpu)?].name)).collect();
    Ok(vec![format!("topology.nvme.ssd.count={}", parents.len()), format!("topology.nvme.ssd.on={}", json!(parents))])
}

fn controls_of(document: &Document) -> Result<Vec<Control>> {
    let resolved = document.resolved()?;
    let mut panel = Panel { tree: &resolved.tree, section: String::new(), controls: Vec::new() };
    panel.work();
    let topology = resolved.topology()?;
    for group in &topology.groups {
        panel.hardware(group);
    }
    for group in &topology.groups {
        panel.slots(group);
    }
    panel.paths();
    Ok(panel.controls)
}

struct Panel<'a> {
    tree: &'a Item,
    /// That of the controls that are added next.
    section: String,
    controls: Vec<Control>,
}

impl<'a> Panel<'a> {
    fn add(&mut self, label: &str, key: &[&str], widget: Widget, value: Value, options: Vec<Value>) {
        let (section, label, key) = (self.section.clone(), label.to_owned(), join_key(key));
        self.controls.push(Control { section, label, key, widget, value, options, varies: false });
    }

    fn count(&mut self, label: &str, key: &[&str], value: u64, usual: &[u64]) {
        let steps: std::collections::BTreeSet<u64> = usual.iter().copied().chain([value]).collect();
        self.add(label, key, Widget::Slider, value.into(), steps.into_iter().map(Value::from).collect());
    }

    fn menu(&mut self, label: &str, key: &[&str], value: Value, usual: impl Iterator<Item = Value>) {
        let mut options: Vec<_> = usual.collect();
        if !options.contains(&value) {
            options.insert(0, value.clone());
        }
        self.add(label, key, Widget::Menu, value, options);
    }

    fn tables(&self, key: &[&str]) -> impl Iterator<Item = (&'a String, &'a Item)> + use<'a> {
        self.tree.at(key).and_then(|tables| tables.entries().ok()).into_iter().flatten()
    }

    fn work(&mut self) {
        for (name, job) in self.tables(&["job"]) {
            self.section = format!("Job {name}");
            let has = |keys: &[&str]| keys.iter().any(|key| job.get(key).is_some());
            // These workloads choose their own requests.
            if has(&["trace", "training", "checkpoint", "model_load", "kv_cache"]) {
                continue;
            }
            self.size(name, job.get("size").unwrap_or(&"1 MiB".into()));
            let unset = if has(&["rate"]) { 256 } else { 1 };
            let threads = job.get("threads").and_then(|it| u64::from_item(it).ok()).unwrap_or(unset);
            self.count("Threads for each GPU", &["job", name, "threads"], threads, &THREADS);
        }
        for (name, storage) in self.tables(&["storage"]) {
            let Some(protocol) = storage.get("protocol") else { continue };
            self.section = format!("Storage {name}");
            let known = catalogue::parts("protocol").into_iter().map(|(name, _)| json!(name));
            self.menu("Protocol", &["storage", name, "protocol"], protocol.to_json(), known);
        }
    }

    fn size(&mut self, job: &str, size: &Item) {
        let sizes = SIZES.map(Item::from);
        let by_bytes = sizes.iter().chain([size]).filter_map(|it| Some((Bytes::from_item(it).ok()?.0, it.to_json())));
        let steps: std::collections::BTreeMap<_, _> = by_bytes.collect();
        if Bytes::from_item(size).is_ok() {
            self.add(
                "Request size",
                &["job", job, "size"],
                Widget::Slider,
                size.to_json(),
                steps.into_values().collect(),
            );
        }
    }

    fn paths(&mut self) {
        self.section = "Paths to compare".to_owned();
        let chosen = match self.tree.get("paths").map(Item::to_json) {
            None => json!(["gds", "bounce"]),
            Some(list @ Value::Array(_)) => list,
            Some(only) => json!([only]),
        };
        self.add("Paths", &["paths"], Widget::Ticks, chosen, Path::WORDS.iter().map(|(word, _)| json!(word)).collect());
    }

    fn hardware(&mut self, group: &Group) {
        self.section = if group.name.is_empty() { "Machine".to_owned() } else { format!("Nodes {}", group.name) };
        if group.appliance.is_some() {
            self.section = format!("Appliance {}", group.name);
            return self.count("Units", &["topology", "appliance", &group.name, "count"], group.count.into(), &NODES);
        }
        if !group.name.is_empty() {
            self.count("Nodes", &["topology", "nodes", &group.name, "count"], group.count.into(), &NODES);
        }
        let machine = &group.machine;
        for (kind, plural, ids) in
            [("gpu", "GPUs", &machine.gpus), ("nvme", "Drives", &machine.drives), ("nic", "NICs", &machine.nics)]
        {
            let families: IndexSet<&str> = ids.iter().map(|&id| machine[id].group.as_str()).collect();
            for &family in &families {
                let label = if families.len() > 1 { format!("{plural} ({family})") } else { plural.to_owned() };
                let key = group.key(&[kind, family, "count"]);
                let count = self.tree.at(&key).and_then(|it| u64::from_item(it).ok()).unwrap_or(1);
                self.count(&label, &key, count, &DEVICES);
            }
        }
        if !machine.gpus.is_empty() {
            let mut switch = |label, key: [&str; 2], on: bool| {
                self.add(label, &group.key(&key), Widget::Switch, on.into(), Vec::new());
            };
            switch("ACS redirect", ["platform", "acs"], machine.platform.acs);
            switch("nvidia-fs loaded", ["software", "nvidia_fs"], machine.software.nvidia_fs);
        }
    }

    /// Where each family of drives or NICs is plugged in, and then each of its members.
    fn slots(&mut self, group: &Group) {
        let machine = &group.machine;
        self.section = format!("Move a drive or NIC{}{}", if group.name.is_empty() { "" } else { " in " }, group.name);
        let is_parent = |id: &DeviceId| matches!(machine[*id].kind, Kind::Socket(_) | Kind::Switch(_));
        let parents = || machine.ids().filter(is_parent).map(|id| &machine[id]);
        if parents().count() < 2 {
            return;
        }
        let mut families = IndexSet::new();
        for &id in machine.drives.iter().chain(&machine.nics) {
            let (device, Some(parent)) = (&machine[id], machine.parent(id)) else { continue };
            let kind = device.kind.word();
            let key = group.key(&[kind, &device.group, "on"]);
            if let Some(on) =
                self.tree.at(&key).filter(|_| device.name != device.group && families.insert(&device.group))
            {
                let names: IndexSet<_> = parents().map(|it| &it.group).chain(parents().map(|it| &it.name)).collect();
                self.menu(&format!("every {}", device.group), &key, on.to_json(), names.iter().map(|it| json!(it)));
            }
            let (key, on) = (group.key(&[kind, &device.name, "on"]), json!(machine[parent].name));
            self.menu(&device.name, &key, on, parents().map(|it| json!(it.name)));
        }
    }
}
