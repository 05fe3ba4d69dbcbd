//! Groups of machines and appliances. A lone machine is a cluster of one.

use std::sync::Arc;

use super::cabling::Cabling;
use super::device::DeviceId;
use super::fabric::Fabric;
use super::group::{Group, Host, Port};
use super::inventory::{Inventory, ResourceGroup, ResourceKind};
use super::machine::Machine;
use super::members::{number_in, read_spec};
use super::spec::{ApplianceSpec, ClusterSpec, NvmeSpec};
use super::wiring::Wiring;
use crate::engine::{LinkId, PoolId};
use crate::input::{FromItem, Item, Result};

/// The most groups of nodes and of appliances, each.
const MAX_GROUPS: usize = 256;

#[derive(Debug)]
pub struct Topology {
    pub groups: Vec<Group>,
    pub fabrics: Vec<Fabric>,
    pub cabling: Cabling,
    /// The hardware's links and pools.
    pub inventory: Inventory,
}

impl Topology {
    /// Whether a table describes a cluster rather than one machine.
    pub fn describes_cluster(node: &Item) -> bool {
        ["nodes", "appliance", "fabric"].iter().any(|key| node.get(key).is_some())
    }

    /// Reads a machine or a cluster whose files and bases are already folded in.
    pub fn from_item(node: &Item) -> Result<Self> {
        if !Self::describes_cluster(node) {
            return Self::assemble(
                vec![Group::new("", None, Machine::from_item(node)?, &node.key_origin)?],
                Vec::new(),
            );
        }
        let mut spec = ClusterSpec::from_item(node)?;
        if spec.fabric.is_empty() {
            spec.fabric.insert("fabric".to_owned(), Item::default());
        }
        let groups = read_groups(&spec)?;
        Self::assemble(groups, spec.fabric.iter().map(|(name, table)| Fabric::new(name, table)).collect::<Result<_>>()?)
    }

    /// Makes every link and pool from the figures of `groups` and `fabrics`.
    pub(super) fn assemble(mut groups: Vec<Group>, mut fabrics: Vec<Fabric>) -> Result<Self> {
        let mut inventory = Inventory::default();
        for group in &mut groups {
            let machine = Arc::make_mut(&mut group.machine);
            match &group.appliance {
                Some(unit) => machine.wiring = Wiring::of_appliance(unit),
                None => machine.wire(),
            }
            group.check_room(&inventory, u64::from(group.count) * u64::from(group.machine.wiring.size().0))?;
            (group.first_link, group.first_pool) =
                (inventory.resources.links.len() as u32, inventory.resources.pools.len() as u32);
            inventory.add_copies(&group.machine.wiring.inventory, &group.name, group.numbered, group.count);
        }
        let cabling = Cabling::new(&mut fabrics, &mut groups, &mut inventory)?;
        Ok(Self { groups, fabrics, cabling, inventory })
    }

    pub fn is_cluster(&self) -> bool {
        !self.fabrics.is_empty()
    }

    /// The drives of one node of each group.
    pub fn drives(&self) -> impl Iterator<Item = &NvmeSpec> {
        let machines = self.groups.iter().map(|group| &group.machine);
        machines.flat_map(|machine| machine.drives.iter().map(|&drive| machine.drive(drive)))
    }

    pub fn hosts(&self) -> impl Iterator<Item = Host> {
        let groups = self.groups.iter().zip(0..);
        groups.flat_map(|(members, group)| (0..members.count).map(move |index| Host { group, index }))
    }

    /// A node's number among those that have GPUs.
    pub fn client_number(&self, host: Host) -> u32 {
        let earlier = self.groups[..host.group as usize].iter().filter(|group| !group.machine.gpus.is_empty());
        earlier.map(|group| group.count).sum::<u32>() + host.index
    }

    pub fn group(&self, host: Host) -> &Group {
        &self.groups[host.group as usize]
    }

    pub fn machine(&self, host: Host) -> &Machine {
        &self.group(host).machine
    }

    /// The ids from which a host's links and pools count.
    pub fn bases(&self, host: Host) -> (LinkId, PoolId) {
        let group = self.group(host);
        let (links, pools) = group.machine.wiring.size();
        (LinkId(group.first_link + host.index * links), PoolId(group.first_pool + host.index * pools))
    }

    /// The fabric that the network ports of `class` are cabled to.
    pub fn fabric_of(&self, class: &ResourceGroup) -> Option<&Fabric> {
        let group = self.groups.iter().find(|group| group.name == class.owner)?;
        let port =
            group.ports.iter().find(|port| port.nic.is_none_or(|nic| group.machine[nic].name == class.device))?;
        Some(self.fabric(port))
    }

    pub fn ports_on<'a>(&'a self, group: &'a Group, fabric: usize) -> impl Iterator<Item = &'a Port> + Clone {
        group.ports.iter().filter(move |port| self.cabling.fabric(port) == fabric)
    }

    pub fn fabric(&self, port: &Port) -> &Fabric {
        &self.fabrics[self.cabling.fabric(port)]
    }

    /// The NVLinks out of one GPU and into another on a different node, if the two share an NVLink domain.
    pub fn nvlink_between(&self, from: (Host, DeviceId), to: (Host, DeviceId)) -> Option<[LinkId; 2]> {
        let link = |(host, gpu): (Host, DeviceId), direction: usize| {
            let machine = self.machine(host);
            let wire = machine.graph.nvswitch_wires(gpu)?[direction];
            Some(LinkId(self.bases(host).0.0 + machine.wiring.link_of_edge(&wire).0))
        };
        Some([link(from, 0)?, link(to, 1)?]).filter(|_| self.cabling.share_nvlink(from.0, to.0))
    }

    /// The name of one device of one host or, with `None`, of the host.
    pub fn name_of(&self, host: Host, device: Option<DeviceId>) -> String {
        self.group(host).class(ResourceKind::Cores, device).device_name(Some(host.index))
    }
}

fn read_groups(spec: &ClusterSpec) -> Result<Vec<Group>> {
    let mut groups = Vec::new();
    if spec.nodes.len().max(spec.appliance.len()) > MAX_GROUPS {
        let fault = format!("a cluster may have at most {MAX_GROUPS} groups of nodes, and as many of appliances");
        return Err(spec.origin.error(fault).help("give like nodes one table with a `count`"));
    }
    for (name, nodes) in &spec.nodes {
        let Some(machine) = &nodes.machine else {
            return Err(nodes
                .origin
                .error(format!("the nodes `{name}` have no `machine`"))
                .help("add machine = \"dgx-h100\", a file, or inline tables"));
        };
        let group = Group::new(name, nodes.count.as_ref(), Machine::from_item(machine)?, &nodes.origin)?;
        let group = Group {
            monthly: nodes.monthly,
            oversubscription: nodes.oversubscription.clone(),
            price: nodes.price,
            nvlink_domain: nodes.nvlink_domain.clone(),
            ..group
        };
        group.check_nvlink_domain()?;
        groups.push(group);
    }
    for (name, table) in &spec.appliance {
        let mut unit: ApplianceSpec = read_spec("appliance", table)?;
        unit.usable.get_or_insert(["part", "capacity"].iter().any(|key| table.get(key).is_some()));
        if spec.nodes.contains_key(name) {
            return Err(unit
                .origin
                .error(format!("`{name}` names both nodes and an appliance"))
                .help("rename one of them"));
        }
        if unit.ports == 0 {
            return Err(unit
                .origin
                .error(format!("the appliance `{name}` has no ports"))
                .help("give `ports` 1 or more"));
        }
        let group = Group::new(name, unit.count.as_ref(), Machine::default(), &unit.origin)?;
        groups.push(Group {
            monthly: unit.monthly,
            oversubscription: unit.oversubscription.clone(),
            price: Some(unit.price),
            appliance: Some(unit),
            ..group
        });
    }
    groups.retain(|group| group.count > 0);
    check_names(spec, &groups)?;
    Ok(groups)
}

/// A table named after one node would add a group, where it seems to change that node.
fn check_names(spec: &ClusterSpec, groups: &[Group]) -> Result<()> {
    let nodes = spec.nodes.iter().map(|(name, nodes)| (name, &nodes.origin));
    for (name, origin) in nodes.chain(spec.appliance.iter().map(|(name, table)| (name, &table.key_origin))) {
        let holds = |group: &&Group| number_in(&group.name, name).is_some_and(|number| number < group.count);
        if let Some(group) = groups.iter().find(holds) {
            return Err(origin
                .error(format!("`{name}` is one of the group `{}`, whose members are all alike", group.name))
                .help("give it a group of its own under another name, or slow it with an [event]"));
        }
    }
    Ok(())
}
