//! Groups of machines and appliances. A lone machine is a cluster of one.

use std::sync::Arc;

use super::members::{checked_count, number_in, read_spec};
use super::spec::{ApplianceSpec, ClusterSpec};
use super::{DeviceId, Fabric, Inventory, Machine, Port, ResourceGroup, ResourceKind, Wiring};
use crate::engine::{LinkId, PoolId};
use crate::input::{FromItem, Item, Located, Origin, Result};

/// The most nodes in one group.
const MAX_NODES: u32 = 65_536;
/// The most groups of nodes and of appliances, each.
const MAX_GROUPS: usize = 256;
/// The most links in a cluster. One of 16,384 GPUs has about 200,000.
const MAX_LINKS: u64 = 3_000_000;

/// One node or appliance unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Host {
    pub group: u32,
    pub index: u32,
}

/// Like nodes, which share one description.
#[derive(Debug)]
pub struct Group {
    /// Empty for a lone machine.
    pub name: String,
    pub count: u32,
    /// Its members are called NAME0, NAME1 and so on.
    pub numbered: bool,
    /// For an appliance, a machine with no devices.
    pub machine: Arc<Machine>,
    pub appliance: Option<ApplianceSpec>,
    /// The price of one member, where it was given as a whole.
    pub price: Option<f64>,
    /// Each member's connections to the fabrics: one for each NIC.
    pub ports: Vec<Port>,
    pub origin: Origin,
    first_link: u32,
    first_pool: u32,
}

impl Group {
    fn new(name: &str, count: Option<&Located<u32>>, machine: Machine, origin: &Origin) -> Result<Self> {
        Ok(Self {
            name: name.to_owned(),
            count: checked_count(count, MAX_NODES)?,
            numbered: count.is_some(),
            machine: Arc::new(machine),
            appliance: None,
            price: None,
            ports: Vec::new(),
            origin: origin.clone(),
            first_link: 0,
            first_pool: 0,
        })
    }

    /// Refuses to add `links` more for this group past the limit.
    pub(super) fn check_room(&self, inventory: &Inventory, links: u64) -> Result<()> {
        if inventory.resources.links.len() as u64 + links > MAX_LINKS {
            return Err(self
                .origin
                .error(format!("the cluster has more than the limit of {MAX_LINKS} links"))
                .help("use fewer nodes"));
        }
        Ok(())
    }

    /// A device's name as results give it for the whole group.
    pub fn qualify(&self, device: &str) -> String {
        if self.name.is_empty() { device.to_owned() } else { format!("{}.{device}", self.name) }
    }

    /// The parts of the dotted key of `inner` within its machine.
    pub fn key<'a>(&'a self, inner: &[&'a str]) -> Vec<&'a str> {
        let machine: &[&str] =
            if self.name.is_empty() { &["topology"] } else { &["topology", "nodes", &self.name, "machine"] };
        [machine, inner].concat()
    }

    /// A class with one resource of `device` for each member.
    pub fn class(&self, kind: ResourceKind, device: Option<DeviceId>) -> ResourceGroup {
        let (name, family) = device.map_or(("", ""), |id| (&self.machine[id].name, &self.machine[id].group));
        ResourceGroup {
            owner: self.name.clone(),
            first_number: self.numbered.then_some(0),
            count: self.count,
            ..ResourceGroup::new(kind, name, family)
        }
    }
}

#[derive(Debug)]
pub struct Topology {
    pub groups: Vec<Group>,
    pub fabrics: Vec<Fabric>,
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
        let is_cluster = Self::describes_cluster(node);
        let spec = if is_cluster { ClusterSpec::from_item(node)? } else { ClusterSpec::default() };
        let mut groups = match is_cluster {
            true => read_groups(&spec)?,
            false => vec![Group::new("", None, Machine::from_item(node)?, &node.key_origin)?],
        };
        let mut inventory = Inventory::default();
        for group in &mut groups {
            group.check_room(&inventory, u64::from(group.count) * u64::from(group.machine.wiring.size().0))?;
            (group.first_link, group.first_pool) =
                (inventory.resources.links.len() as u32, inventory.resources.pools.len() as u32);
            inventory.add_copies(&group.machine.wiring.inventory, &group.name, group.numbered, group.count);
        }
        let fabrics = if is_cluster { Fabric::cable(&spec.fabric, &mut groups, &mut inventory)? } else { Vec::new() };
        Ok(Self { groups, fabrics, inventory })
    }

    pub fn is_cluster(&self) -> bool {
        !self.fabrics.is_empty()
    }

    pub fn hosts(&self) -> impl Iterator<Item = Host> {
        let groups = self.groups.iter().zip(0..);
        groups.flat_map(|(members, group)| (0..members.count).map(move |index| Host { group, index }))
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
        Some(&self.fabrics[port.fabric])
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
        groups.push(Group { price: nodes.price, ..group });
    }
    for (name, table) in &spec.appliance {
        let unit: ApplianceSpec = read_spec("appliance", table)?;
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
        let machine = Machine { wiring: Wiring::of_appliance(&unit), ..Machine::default() };
        let group = Group::new(name, unit.count.as_ref(), machine, &unit.origin)?;
        groups.push(Group { price: Some(unit.price), appliance: Some(unit), ..group });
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
