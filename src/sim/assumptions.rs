//! The values behind a run that its scenario did not give, each with the key that would set it.

use super::model::Model;
use super::results::{Assumption, Run};
use crate::input::settings::{Key, Settings};
use crate::input::{Item, join_key};
use crate::path::protocol;
use crate::path::spec::ProtocolSpec;
use crate::topology::spec::{
    ApplianceSpec, GpuSpec, NicSpec, NvmeSpec, PlatformSpec, SocketSpec, SoftwareSpec, SwitchSpec,
};
use crate::topology::{Group, Kind, catalogue, defaults_of};

/// Those of the devices that the run used, of their machines' software, and of its protocols.
pub fn of(model: &Model, run: &Run) -> Vec<Assumption> {
    let (scenario, mut found) = (model.scenario, Vec::new());
    let used = |device: &str| run.resources.iter().any(|resource| resource.device == device);
    for group in &scenario.topology.groups {
        if group.appliance.is_some() {
            if used(&group.name) {
                list(
                    &mut found,
                    &scenario.tree,
                    &["topology", "appliance", &group.name],
                    Some("appliance"),
                    ApplianceSpec::KEYS,
                );
            }
        } else {
            of_machine(&mut found, &scenario.tree, group, &used);
        }
    }
    for remote in model.jobs.iter().filter_map(|job| job.placement.storage?.remote.as_ref()) {
        let (name, own) = (remote.protocol_name.as_str(), &scenario.spec.protocol);
        let table = protocol::table(&remote.protocol_name, own).unwrap_or_default();
        for key in ["client_cost", "server_cost", "server_rate", "connection_rate", "latency", "call_latency"] {
            let default = ProtocolSpec::KEYS.iter().find(|known| known.name == key).and_then(|known| known.default);
            let value = table
                .get(key)
                .and_then(Item::as_text)
                .or(default)
                .filter(|_| own.get(name).is_none_or(|own| own.get(key).is_none()));
            let assumed = value.map(|value| Assumption {
                key: join_key(&["protocol", name, key]),
                value: value.to_owned(),
                basis: "assumed".to_owned(),
            });
            found.extend(assumed.filter(|assumed| !found.contains(assumed)));
        }
    }
    found
}

fn of_machine(found: &mut Vec<Assumption>, scenario: &Item, group: &Group, used: &dyn Fn(&str) -> bool) {
    let mut tables = Vec::new();
    for device in &group.machine.devices {
        let needed = used(&group.qualify(&device.name)) || device.parent.is_none();
        if !needed || tables.contains(&(device.kind.word(), &device.group)) {
            continue;
        }
        tables.push((device.kind.word(), &device.group));
        let keys = match device.kind {
            Kind::Socket(_) => SocketSpec::KEYS,
            Kind::Switch(_) => SwitchSpec::KEYS,
            Kind::Gpu(_) => GpuSpec::KEYS,
            Kind::Nvme(_) => NvmeSpec::KEYS,
            Kind::Nic(_) => NicSpec::KEYS,
        };
        list(found, scenario, &group.key(&[device.kind.word(), &device.group]), Some(device.kind.word()), keys);
    }
    list(found, scenario, &group.key(&["platform"]), None, PlatformSpec::KEYS);
    list(found, scenario, &group.key(&["software"]), None, SoftwareSpec::KEYS);
}

/// Adds what the table at `place` leaves unsaid. `kind` names the parts that it may take values from.
fn list(found: &mut Vec<Assumption>, scenario: &Item, place: &[&str], kind: Option<&str>, keys: &'static [Key]) {
    let table = scenario.at(place);
    let part = kind.zip(table).and_then(|(kind, table)| catalogue::part_of(kind, table).ok()?);
    let prefix = join_key(place);
    found.extend(defaults_of(keys, table, part).into_iter().map(|default| Assumption {
        key: format!("{prefix}.{}", default.key),
        value: default.value,
        basis: default.basis,
    }));
}
