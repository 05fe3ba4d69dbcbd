//! Networks: which leaf each port is cabled to, and the links between leaves.
//!
//! A route between two nodes is composed from its ends, since a table of all pairs would not fit a large cluster.

use super::members::number_in;
use super::spec::{FabricKind, FabricLayout, FabricRouting, FabricSpec, NicSpec};
use super::{DeviceId, Group, Inventory, Machine, ResourceGroup, ResourceKind};
use crate::engine::LinkId;
use crate::input::{Located, Named, Origin, Result, suggest};
use crate::units::{Bytes, Rate, Time};

/// The most ports on a leaf switch.
const MAX_LEAF_PORTS: u32 = 4096;
/// A NIC that is this many times slower than another of its machine is a management port.
const MANAGEMENT_GAP: f64 = 8.0;

/// A NIC or an appliance's ports, as the fabric sees them.
#[derive(Clone, Debug)]
pub struct Port {
    /// The NIC. An appliance has none.
    pub nic: Option<DeviceId>,
    /// Its place in `Topology::fabrics`.
    pub fabric: usize,
    /// The line rate of one of its `width` ports.
    pub rate: Rate,
    pub width: u32,
    pub rdma: bool,
    pub latency: Time,
    /// On node N it is cabled to leaf `first_leaf + (N * stride + offset) / leaf_ports`.
    first_leaf: u32,
    stride: u32,
    offset: u32,
}

#[derive(Debug)]
pub struct Fabric {
    pub name: String,
    pub spec: FabricSpec,
    /// Each leaf's first link up to the spine, and its first link down. Empty where the fabric is one switch.
    pub leaves: Vec<(LinkId, LinkId)>,
    /// The ports that nodes and appliances take up.
    pub edge_ports: u64,
    /// The links that a leaf's uplink is modelled as: one if adaptive routing pools them.
    lanes: u32,
}

impl Fabric {
    /// Puts every NIC on its fabric, and every group on leaves of its own.
    pub(super) fn cable(
        specs: &Named<FabricSpec>,
        groups: &mut [Group],
        inventory: &mut Inventory,
    ) -> Result<Vec<Self>> {
        let mut fabrics = specs.iter().map(|(name, spec)| Self::new(name, spec)).collect::<Result<Vec<_>>>()?;
        if fabrics.is_empty() {
            fabrics.push(Self::new("fabric", &FabricSpec::default())?);
        }
        for group in groups {
            group.ports = ports_of(group, &fabrics)?;
            for (index, fabric) in fabrics.iter_mut().enumerate() {
                fabric.add_leaves(index, group, inventory)?;
            }
        }
        fabrics.iter().try_for_each(Self::check_switch_names)?;
        Ok(fabrics)
    }

    fn new(name: &str, spec: &FabricSpec) -> Result<Self> {
        if let Some(ports) = spec.leaf_ports.as_ref().filter(|ports| !(1..=MAX_LEAF_PORTS).contains(&ports.value)) {
            return Err(ports.origin.error(format!("a leaf has from 1 to {MAX_LEAF_PORTS} ports")));
        }
        if !(0.25..=1000.0).contains(&spec.oversubscription.value) {
            return Err(spec
                .oversubscription
                .origin
                .error("this oversubscription makes no sense")
                .help("give 1 for none, or 2 for 2:1"));
        }
        if spec.oversubscription.value != 1.0 && spec.leaf_ports.is_none() {
            return Err(spec
                .oversubscription
                .origin
                .error("one switch has no uplinks to oversubscribe")
                .help("add leaf_ports = 32"));
        }
        if !(256..=65_536).contains(&spec.mtu.0) {
            return Err(spec.mtu.origin.error("an MTU lies between 256 B and 64 KiB"));
        }
        let mut fabric =
            Self { name: name.to_owned(), spec: spec.clone(), leaves: Vec::new(), edge_ports: 0, lanes: 1 };
        if spec.routing == FabricRouting::Hashed {
            fabric.lanes = fabric.uplinks().max(1);
        }
        Ok(fabric)
    }

    /// The cables from each leaf to the spine.
    pub fn uplinks(&self) -> u32 {
        self.spec
            .leaf_ports
            .as_ref()
            .map_or(0, |ports| (f64::from(ports.value) / self.spec.oversubscription.value).ceil() as u32)
    }

    fn add_leaves(&mut self, index: usize, group: &mut Group, inventory: &mut Inventory) -> Result<()> {
        let mut ports: Vec<_> = group.ports.iter_mut().filter(|port| port.fabric == index).collect();
        let per_node = ports.iter().fold(0_u32, |sum, port| sum.saturating_add(port.width));
        self.edge_ports += u64::from(per_node) * u64::from(group.count);
        let Some(leaf_ports) = self.spec.leaf_ports.as_ref().map(|ports| ports.value).filter(|_| per_node > 0) else {
            return Ok(());
        };
        let mean_rate =
            Rate(ports.iter().map(|port| port.rate.0 * f64::from(port.width)).sum::<f64>() / f64::from(per_node));
        // A card's ports count as one pipe here, so a card never takes more than one leaf.
        let rail_size = if self.spec.layout == FabricLayout::Rail { 1 } else { ports.len() };
        let first = self.leaves.len() as u32;
        let mut next = first;
        for rail in ports.chunks_mut(rail_size) {
            let stride: u32 = rail.iter().map(|port| port.width.min(leaf_ports)).sum();
            let mut offset = 0;
            for port in rail {
                (port.first_leaf, port.stride, port.offset) = (next, stride, offset);
                offset += port.width.min(leaf_ports);
            }
            next += (u64::from(group.count) * u64::from(stride)).div_ceil(leaf_ports.into()) as u32;
        }
        group.check_room(inventory, 2 * u64::from(next - first) * u64::from(self.lanes))?;
        let lane_rate = mean_rate * (f64::from(leaf_ports) / self.spec.oversubscription.value / f64::from(self.lanes));
        let [up, down] = [ResourceKind::Uplink, ResourceKind::Downlink].map(|kind| {
            let class = ResourceGroup {
                owner: format!("{}.leaf", self.name),
                first_number: Some(first),
                per_number: self.lanes,
                passes: vec![self.name.clone()],
                count: (next - first) * self.lanes,
                ..ResourceGroup::new(kind, "", &group.name)
            };
            inventory.add_links(class, lane_rate)
        });
        let offsets = (0..next - first).map(|leaf| leaf * self.lanes);
        self.leaves.extend(offsets.map(|offset| (LinkId(up.0 + offset), LinkId(down.0 + offset))));
        Ok(())
    }

    /// The leaf of a port on the node numbered `node`. On one switch, all are on leaf 0.
    pub fn leaf(&self, port: &Port, node: u32) -> u32 {
        let slot = u64::from(node) * u64::from(port.stride) + u64::from(port.offset);
        self.spec.leaf_ports.as_ref().map_or(0, |ports| port.first_leaf + (slot / u64::from(ports.value)) as u32)
    }

    /// The links up to the spine and down again. `flow` stands for the pair of ports, which a hash spreads.
    pub fn crossing(&self, from_leaf: u32, to_leaf: u32, flow: impl Fn() -> u64) -> Option<[LinkId; 2]> {
        let lane = if self.lanes == 1 { 0 } else { (flow() % u64::from(self.lanes)) as u32 };
        (from_leaf != to_leaf).then(|| {
            [self.leaves[from_leaf as usize].0, self.leaves[to_leaf as usize].1].map(|first| LinkId(first.0 + lane))
        })
    }

    /// Every link between a leaf and the spine.
    pub fn spine_links(&self, leaf: u32) -> impl Iterator<Item = LinkId> {
        let firsts = self.leaves.get(leaf as usize).into_iter().flat_map(|&(up, down)| [up, down]);
        firsts.flat_map(|first| (first.0..first.0 + self.lanes).map(LinkId))
    }

    /// The time in the switches, one way.
    pub fn latency(&self, from_leaf: u32, to_leaf: u32) -> Time {
        let usual = Time::nanos(if self.spec.kind == FabricKind::Infiniband { 150 } else { 600 });
        Time(self.spec.latency.unwrap_or(usual).0.saturating_mul(if from_leaf == to_leaf { 1 } else { 3 }))
    }

    /// Bytes on the wire for each byte of a message.
    pub fn wire_weight(&self, message: Bytes) -> f32 {
        // Headers and CRCs; on Ethernet also the preamble and the gap. EFA's are assumed to be RoCE's.
        let overhead = if self.spec.kind == FabricKind::Infiniband { 26 } else { 82 };
        1.0 + (message.0.div_ceil(self.spec.mtu.0) * overhead) as f32 / message.0.max(1) as f32
    }

    /// The leaves that `leaf3`, or `switch` on a fabric of one, stands for.
    pub fn leaf_named(&self, name: &str) -> Option<u32> {
        match self.leaves.len() {
            0 => (name == "switch").then_some(0),
            leaves => number_in("leaf", name).filter(|&leaf| (leaf as usize) < leaves),
        }
    }

    fn check_switch_names(&self) -> Result<()> {
        let known = |name: &str| self.leaf_named(name).is_some() || (name == "spine" && !self.leaves.is_empty());
        let Some(name) = self.spec.without_rdma.iter().find(|name| !known(name)) else { return Ok(()) };
        let help = match self.leaves.len() {
            0 => "its one switch is called `switch`".to_owned(),
            leaves => format!("its switches are leaf0 to leaf{}, and spine", leaves - 1),
        };
        Err(name.origin.error(format!("the fabric `{}` has no switch `{}`", self.name, name.value)).help(help))
    }

    /// A switch between two leaves that does not pass RDMA.
    pub fn blocks_rdma(&self, from_leaf: u32, to_leaf: u32) -> Option<&str> {
        let on_the_way = |name: &&Located<String>| match self.leaf_named(name) {
            Some(leaf) => leaf == from_leaf || leaf == to_leaf,
            None => from_leaf != to_leaf,
        };
        self.spec.without_rdma.iter().find(on_the_way).map(|name| name.as_str())
    }

    /// The place in `fabrics` of the one that `name` names.
    pub fn find(fabrics: &[Self], name: &Located<String>) -> Result<usize> {
        fabrics.iter().position(|fabric| fabric.name == name.value).ok_or_else(|| {
            let help = suggest(name, fabrics.iter().map(|fabric| &fabric.name));
            name.origin.error(format!("there is no fabric `{}`", name.value)).help(help)
        })
    }
}

impl Machine {
    /// Its NICs without the management ports, which nobody cables to a storage fabric unless `fabric` says so.
    pub fn data_nics(&self) -> Vec<DeviceId> {
        let outclasses = |other: &NicSpec, nic: &NicSpec| {
            other.rate.0 >= MANAGEMENT_GAP * nic.rate.0 || (other.rdma && !nic.rdma && other.rate.0 > nic.rate.0)
        };
        let carries_data = |&id: &DeviceId| {
            self.nic(id).fabric.is_some() || !self.nics.iter().any(|&other| outclasses(self.nic(other), self.nic(id)))
        };
        self.nics.iter().copied().filter(carries_data).collect()
    }
}

fn ports_of(group: &Group, fabrics: &[Fabric]) -> Result<Vec<Port>> {
    let fabric_of = |named: &Option<Located<String>>, device: String, origin: &Origin| match named {
        Some(name) => Fabric::find(fabrics, name),
        None if fabrics.len() == 1 => Ok(0),
        None => {
            let names: Vec<_> = fabrics.iter().map(|fabric| fabric.name.as_str()).collect();
            Err(origin
                .error(format!("`{device}` is on no fabric"))
                .help(format!("set its `fabric` to one of: {}", names.join(", "))))
        }
    };
    let port = |nic, fabric, rate, width, rdma, latency| Port {
        nic,
        fabric,
        rate,
        width,
        rdma,
        latency,
        first_leaf: 0,
        stride: 0,
        offset: 0,
    };
    if let Some(unit) = &group.appliance {
        let fabric = fabric_of(&unit.fabric, group.name.clone(), &unit.origin)?;
        return Ok(vec![port(None, fabric, unit.rate, unit.ports, unit.rdma, Time::ZERO)]);
    }
    let of_nic = |&id: &DeviceId| {
        let nic = group.machine.nic(id);
        let fabric = fabric_of(&nic.fabric, group.qualify(&group.machine[id].group), &nic.origin)?;
        Ok(port(Some(id), fabric, nic.rate, nic.ports, nic.rdma, nic.latency))
    };
    group.machine.data_nics().iter().map(of_nic).collect()
}
