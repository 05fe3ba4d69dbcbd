//! What is joined to what between nodes: ports, leaves and spines, and NVSwitches that span nodes.
//!
//! A vertex stands for the same port on every node of a group, or for a row of leaves, so the graph does not grow with
//! the cluster. A route is the ways up from its two ends, for the members that the nodes' numbers pick.

use petgraph::Direction;
use petgraph::graph::{DiGraph, Edge, NodeIndex};

use super::fabric::{Fabric, check_oversubscription};
use super::group::{Group, Host, Port};
use super::inventory::{Inventory, ResourceGroup, ResourceKind};
use super::spec::FabricLayout;
use crate::engine::LinkId;
use crate::input::{Located, Origin, Result};
use crate::units::{Rate, Time};

#[derive(Clone, Copy, Debug)]
enum Vertex {
    /// A port, or the NVSwitch, of each node of a group.
    Nodes,
    /// So many leaves of a fabric, numbered from `first`.
    Leaves { fabric: usize, first: u32, count: u32 },
    /// A fabric's spine, or its only switch.
    Core { fabric: usize },
    /// The switches that join a group's NVLink domains.
    NvlinkDomains,
}

/// Each leads away from the nodes.
#[derive(Clone, Copy, Debug)]
enum Cable {
    /// Node N reaches switch `(N * stride + offset) / per_switch` of the row.
    Access { stride: u32, offset: u32, per_switch: u32 },
    /// The first leaf's first link up to the spine and down from it. Each leaf has `lanes` of both.
    Trunk { up: LinkId, down: LinkId, lanes: u32 },
}

/// The first vertices are the groups' NVSwitches, in the order of the groups.
#[derive(Debug, Default)]
pub struct Cabling(DiGraph<Vertex, Cable>);

/// Where one port of one node meets its fabric.
#[derive(Clone, Copy)]
pub struct Attachment {
    pub fabric: usize,
    /// On one switch, all are on leaf 0.
    pub leaf: u32,
    /// The leaf's first link up and first link down, and how many it has of each.
    trunk: Option<(LinkId, LinkId, u32)>,
}

impl Attachment {
    /// The links up to the spine and down again. `flow` stands for the pair of ports, which a hash spreads.
    #[inline]
    pub fn crossing(self, to: Self, flow: impl Fn() -> u64) -> Option<[LinkId; 2]> {
        let ((up, _, lanes), (_, down, _)) = self.trunk.zip(to.trunk).filter(|_| self.leaf != to.leaf)?;
        let lane = if lanes == 1 { 0 } else { (flow() % u64::from(lanes)) as u32 };
        Some([LinkId(up.0 + lane), LinkId(down.0 + lane)])
    }
}

impl Cabling {
    /// Puts every NIC on its fabric, and every group on leaves of its own.
    pub(super) fn new(fabrics: &mut [Fabric], groups: &mut [Group], inventory: &mut Inventory) -> Result<Self> {
        let mut cabling = Self::default();
        groups.iter().for_each(|_| _ = cabling.0.add_node(Vertex::Nodes));
        let cores: Vec<_> = (0..fabrics.len()).map(|fabric| cabling.0.add_node(Vertex::Core { fabric })).collect();
        fabrics.iter_mut().for_each(|fabric| (fabric.leaves, fabric.edge_ports, fabric.trunks) = (0, 0, 0));
        for (index, group) in groups.iter_mut().enumerate().filter(|_| !cores.is_empty()) {
            let ports = cabling.add_ports(group, fabrics)?;
            for (number, fabric) in fabrics.iter_mut().enumerate() {
                let own: Vec<_> = ports.iter().filter(|(_, on)| *on == number).map(|(port, _)| port).collect();
                cabling.add_leaves(fabric, (number, cores[number]), group, &own, inventory)?;
            }
            group.ports = ports.into_iter().map(|(port, _)| port).collect();
            if let Some(nodes) = &group.nvlink_domain {
                let domains = cabling.0.add_node(Vertex::NvlinkDomains);
                let cable = Cable::Access { stride: 1, offset: 0, per_switch: nodes.value };
                cabling.0.add_edge(NodeIndex::new(index), domains, cable);
            }
        }
        fabrics.iter().try_for_each(Fabric::check_switch_names).map(|()| cabling)
    }

    /// A group's ports, each with the fabric that it is to be cabled to.
    fn add_ports(&mut self, group: &Group, fabrics: &[Fabric]) -> Result<Vec<(Port, usize)>> {
        let fabric_of = |named: &Option<Located<String>>, device: String, origin: &Origin| match named {
            Some(name) => Fabric::find(fabrics, name),
            None if fabrics.len() == 1 => Ok(0),
            None => {
                let names: Vec<_> = fabrics.iter().map(|fabric| fabric.name.as_str()).collect();
                let help = format!("set its `fabric` to one of: {}", names.join(", "));
                Err(origin.error(format!("`{device}` is on no fabric")).help(help))
            }
        };
        if let Some(unit) = &group.appliance {
            let vertex = self.0.add_node(Vertex::Nodes);
            let port =
                Port { nic: None, rate: unit.rate, width: unit.ports, rdma: unit.rdma, latency: Time::ZERO, vertex };
            return Ok(vec![(port, fabric_of(&unit.fabric, group.name.clone(), &unit.origin)?)]);
        }
        let of_nic = |id| {
            let (nic, vertex) = (group.machine.nic(id), self.0.add_node(Vertex::Nodes));
            let port =
                Port { nic: Some(id), rate: nic.rate, width: nic.ports, rdma: nic.rdma, latency: nic.latency, vertex };
            Ok((port, fabric_of(&nic.fabric, group.qualify(&group.machine[id].group), &nic.origin)?))
        };
        group.machine.data_nics().into_iter().map(of_nic).collect()
    }

    fn add_leaves(
        &mut self,
        fabric: &mut Fabric,
        (number, core): (usize, NodeIndex),
        group: &Group,
        ports: &[&Port],
        inventory: &mut Inventory,
    ) -> Result<()> {
        let per_node = ports.iter().fold(0_u32, |sum, port| sum.saturating_add(port.width));
        fabric.edge_ports += u64::from(per_node) * u64::from(group.count);
        let ratio =
            group.oversubscription.as_ref().filter(|_| per_node > 0).unwrap_or(&fabric.spec.oversubscription).clone();
        check_oversubscription(&ratio, &fabric.spec)?;
        let Some(per_switch) = fabric.spec.leaf_ports.as_deref().copied().filter(|_| per_node > 0) else {
            let cable = Cable::Access { stride: 0, offset: 0, per_switch: 1 };
            ports.iter().for_each(|port| _ = self.0.add_edge(port.vertex, core, cable));
            return Ok(());
        };
        // A card's ports count as one pipe here, so a card never takes more than one leaf.
        let rail_size = if fabric.spec.layout == FabricLayout::Rail { 1 } else { ports.len() };
        let (first, lanes, mut rows) = (fabric.leaves, fabric.lanes(), Vec::new());
        for rail in ports.chunks(rail_size) {
            let stride: u32 = rail.iter().map(|port| port.width.min(per_switch)).sum();
            let count = (u64::from(group.count) * u64::from(stride)).div_ceil(per_switch.into()) as u32;
            let row = self.0.add_node(Vertex::Leaves { fabric: number, first: fabric.leaves, count });
            let mut offset = 0;
            for port in rail {
                self.0.add_edge(port.vertex, row, Cable::Access { stride, offset, per_switch });
                offset += port.width.min(per_switch);
            }
            rows.push((row, (fabric.leaves - first) * lanes));
            fabric.leaves += count;
        }
        group.check_room(inventory, 2 * u64::from(fabric.leaves - first) * u64::from(lanes))?;
        let mean_rate =
            Rate(ports.iter().map(|port| port.rate.0 * f64::from(port.width)).sum::<f64>() / f64::from(per_node));
        fabric.trunks += u64::from(fabric.leaves - first) * (f64::from(per_switch) / ratio.value).ceil() as u64;
        let lane_rate = mean_rate * (f64::from(per_switch) / ratio.value / f64::from(lanes));
        let [up, down] = [ResourceKind::Uplink, ResourceKind::Downlink].map(|kind| {
            let class = ResourceGroup {
                owner: format!("{}.leaf", fabric.name),
                first_number: Some(first),
                per_number: lanes,
                passes: vec![fabric.name.clone()],
                count: (fabric.leaves - first) * lanes,
                ..ResourceGroup::new(kind, "", &group.name)
            };
            inventory.add_links(class, lane_rate)
        });
        for (row, skipped) in rows {
            self.0.add_edge(
                row,
                core,
                Cable::Trunk { up: LinkId(up.0 + skipped), down: LinkId(down.0 + skipped), lanes },
            );
        }
        Ok(())
    }

    #[inline]
    fn cable_from(&self, vertex: NodeIndex) -> Option<&Edge<Cable>> {
        Some(&self.0.raw_edges()[self.0.first_edge(vertex, Direction::Outgoing)?.index()])
    }

    /// The row of switches that `from` is cabled to, and which of them node number `node` reaches.
    #[inline]
    fn switch_above(&self, from: NodeIndex, node: u32) -> Option<(NodeIndex, u32)> {
        let cable = self.cable_from(from)?;
        let Cable::Access { stride, offset, per_switch } = cable.weight else { return None };
        Some((cable.target(), (node * stride + offset) / per_switch))
    }

    #[inline]
    fn trunk(&self, row: NodeIndex, leaf: u32) -> Option<(LinkId, LinkId, u32)> {
        let Cable::Trunk { up, down, lanes } = self.cable_from(row)?.weight else { return None };
        Some((LinkId(up.0 + leaf * lanes), LinkId(down.0 + leaf * lanes), lanes))
    }

    /// Where a port of the node numbered `node` is attached.
    #[inline(always)]
    pub fn attachment(&self, port: &Port, node: u32) -> Attachment {
        let (row, leaf) = self.switch_above(port.vertex, node).expect("every port is cabled");
        match self.0[row] {
            Vertex::Leaves { fabric, first, .. } => {
                Attachment { fabric, leaf: first + leaf, trunk: self.trunk(row, leaf) }
            }
            Vertex::Core { fabric } => Attachment { fabric, leaf: 0, trunk: None },
            _ => unreachable!("a port is cabled to a fabric"),
        }
    }

    /// The place in `Topology::fabrics` of the one that a port is on.
    pub fn fabric(&self, port: &Port) -> usize {
        self.attachment(port, 0).fabric
    }

    /// Every link between a fabric's spine and the leaves that `wanted` picks.
    pub fn spine_links(&self, of_fabric: usize, wanted: impl Fn(u32) -> bool) -> Vec<LinkId> {
        let mut links = Vec::new();
        for row in self.0.node_indices() {
            let Vertex::Leaves { fabric, first, count } = self.0[row] else { continue };
            let leaves = (0..count).filter(|leaf| fabric == of_fabric && wanted(first + leaf));
            for (up, down, lanes) in leaves.filter_map(|leaf| self.trunk(row, leaf)) {
                links.extend([up, down].into_iter().flat_map(|link| (link.0..link.0 + lanes).map(LinkId)));
            }
        }
        links
    }

    /// Whether the NVSwitches of two nodes are joined.
    pub fn share_nvlink(&self, a: Host, b: Host) -> bool {
        let [first, second] = [a, b].map(|host| self.switch_above(NodeIndex::new(host.group as usize), host.index));
        first.is_some() && first == second
    }
}
