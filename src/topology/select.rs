//! Finding devices and nodes by the names that a scenario uses.

use indexmap::IndexSet;

use super::cluster::Topology;
use super::device::{Device, DeviceId, Kind};
use super::group::Host;
use super::machine::Machine;
use super::members::number_in;
use crate::input::{Located, Result, suggest};

impl Machine {
    /// The devices that a group's or a member's name stands for. A lone `gpu` also answers to `gpu0`.
    pub fn find(&self, name: &str) -> Vec<DeviceId> {
        let named: Vec<_> = self.ids().filter(|&id| self[id].name == name || self[id].group == name).collect();
        if !named.is_empty() {
            return named;
        }
        self.ids().filter(|&id| self[id].name == self[id].group && number_in(&self[id].name, name) == Some(0)).collect()
    }

    /// The names of the groups, then of the members, of the devices that `wanted` picks.
    pub(super) fn names(&self, wanted: impl Fn(&Device) -> bool) -> IndexSet<&str> {
        let devices = || self.devices.iter().filter(|device| wanted(device));
        devices().map(|device| device.group.as_str()).chain(devices().map(|device| device.name.as_str())).collect()
    }

    pub(super) fn is_spare(&self, id: DeviceId) -> bool {
        matches!(&self[id].kind, Kind::Nvme(drive) if drive.spare)
    }

    /// The devices of one `kind` that `names` stand for, each once; with no names, all of that kind.
    pub fn select(&self, names: &[Located<String>], kind: &str) -> Result<Vec<DeviceId>> {
        let of_kind = |id: &DeviceId| self[*id].kind.word() == kind && !self.is_spare(*id);
        if names.is_empty() {
            return Ok(self.ids().filter(of_kind).collect());
        }
        let mut chosen = IndexSet::new();
        for name in names {
            let found: Vec<_> = self.find(name).into_iter().filter(of_kind).collect();
            if found.is_empty() && self.find(name).into_iter().any(|id| self.is_spare(id)) {
                return Err(name.origin.error(format!("`{}` is a spare drive", name.value)).help("remove its `spare`"));
            }
            if found.is_empty() {
                let help = suggest(name, self.names(|device| device.kind.word() == kind));
                return Err(name.origin.error(format!("there is no {kind} `{}`", name.value)).help(help));
            }
            chosen.extend(found);
        }
        Ok(chosen.into_iter().collect())
    }
}

impl Topology {
    /// The nodes or appliance units that a group's or a member's name stands for.
    pub fn find_hosts(&self, name: &str) -> Vec<Host> {
        let named = self.groups.iter().enumerate().filter(|(_, group)| !group.name.is_empty());
        named
            .flat_map(|(index, group)| {
                let members = match number_in(&group.name, name) {
                    _ if group.name == name => 0..group.count,
                    Some(number) if number < group.count => number..number + 1,
                    _ => 0..0,
                };
                members.map(move |member| Host { group: index as u32, index: member })
            })
            .collect()
    }

    pub fn select_hosts(&self, names: &[Located<String>]) -> Result<Vec<Host>> {
        let mut chosen = IndexSet::new();
        for name in names {
            let found = self.find_hosts(name);
            if found.is_empty() {
                let help = match self.is_cluster() {
                    true => suggest(name, self.groups.iter().map(|group| &group.name)),
                    false => "describe the machines in [topology.nodes.NAME] tables".to_owned(),
                };
                return Err(name.origin.error(format!("there are no nodes or appliances `{}`", name.value)).help(help));
            }
            chosen.extend(found);
        }
        Ok(chosen.into_iter().collect())
    }

    /// The devices that `client3.gpu0`, `client.gpu` or, on every node, `gpu0` stands for.
    pub fn find_devices(&self, name: &str) -> Vec<(Host, DeviceId)> {
        let splits = name.match_indices('.').map(|(dot, _)| (self.find_hosts(&name[..dot]), &name[dot + 1..]));
        let readings = splits.chain(std::iter::once_with(|| (self.hosts().collect(), name)));
        readings
            .map(|(hosts, device)| self.devices_on(&hosts, |machine| machine.find(device)))
            .find(|found| !found.is_empty())
            .unwrap_or_default()
    }

    fn devices_on(&self, hosts: &[Host], pick: impl Fn(&Machine) -> Vec<DeviceId>) -> Vec<(Host, DeviceId)> {
        let picked: Vec<_> = self.groups.iter().map(|group| pick(&group.machine)).collect();
        hosts.iter().flat_map(|&host| picked[host.group as usize].iter().map(move |&id| (host, id))).collect()
    }

    /// The GPUs that `names` stand for, nodes' names included; with no names, all of them.
    pub fn select_gpus(&self, names: &[Located<String>]) -> Result<Vec<(Host, DeviceId)>> {
        let gpus_of = |hosts: Vec<Host>| self.devices_on(&hosts, |machine| machine.gpus.clone());
        if names.is_empty() {
            return Ok(gpus_of(self.hosts().collect()));
        }
        let mut chosen = IndexSet::new();
        for name in names {
            let mut found = gpus_of(self.find_hosts(name));
            if found.is_empty() {
                found = self.find_devices(name);
                found.retain(|&(host, id)| self.machine(host).gpus.contains(&id));
            }
            if found.is_empty() {
                let help = suggest(name, self.device_names(|device| device.kind.word() == "gpu"));
                return Err(name.origin.error(format!("there is no GPU `{}`", name.value)).help(help));
            }
            chosen.extend(found);
        }
        Ok(chosen.into_iter().collect())
    }

    /// Names to suggest for the devices that `wanted` picks.
    pub fn device_names(&self, wanted: impl Fn(&Device) -> bool) -> Vec<String> {
        let of_groups = self.groups.iter().flat_map(|group| {
            let devices = group.machine.names(&wanted).into_iter().map(|name| group.qualify(name));
            std::iter::once(group.name.clone()).filter(|name| !name.is_empty()).chain(devices)
        });
        of_groups.collect()
    }
}
