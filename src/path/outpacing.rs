//! Links on which no transfer ever waits, because it also crosses a slower one that is shared in the same way.

use super::node::NodeRef;
use crate::engine::LinkId;
use crate::topology::spec::Iommu;
use crate::topology::{DeviceId, Dma, Machine, ResourceKind, Topology};
use crate::units::Rate;

/// `capacities` are by link.
pub fn links<'a>(topology: &'a Topology, capacities: &'a [Rate]) -> impl Iterator<Item = LinkId> + 'a {
    let of_groups: Vec<_> = topology.groups.iter().map(|group| pairs(&group.machine)).collect();
    #[cfg(test)]
    let of_groups = if super::twin::may_count_only() { of_groups } else { vec![Vec::new(); of_groups.len()] };
    topology.hosts().flat_map(move |host| {
        let node = NodeRef::new(topology, host);
        let platform = &node.machine.platform;
        let heaviest = if platform.iommu == Iommu::On { 1.0 + platform.iommu_overhead } else { 1.0 };
        let outpacing = of_groups[host.group as usize].iter().filter_map(|pair| {
            let [link, limit] = pair.map(|link| node.own(link));
            (capacities[link.0 as usize] > capacities[limit.0 as usize] * heaviest).then_some(link)
        });
        outpacing.collect::<Vec<_>>()
    })
}

/// PCIe links, each with the flash or the network port that all its transfers cross too.
fn pairs(machine: &Machine) -> Vec<[LinkId; 2]> {
    use ResourceKind::{Flash, LinkDown, LinkUp, PortIn, PortOut};
    let pair = |device: DeviceId, kinds: [ResourceKind; 2]| kinds.map(|kind| machine.wiring.link(device, kind));
    let from_drives = machine.drives.iter().map(|&drive| pair(drive, [LinkUp, Flash]));
    let from_nics = machine.nics.iter().map(|&nic| pair(nic, [LinkUp, PortIn]));
    let to_nics =
        machine.nics.iter().filter(|&&nic| has_one_way_in(machine, nic)).map(|&nic| pair(nic, [LinkDown, PortOut]));
    from_drives.chain(from_nics).chain(to_nics).collect()
}

/// A link is shared by port first and a network port by transfer, so the two agree only if all comes in by one port.
fn has_one_way_in(machine: &Machine, nic: DeviceId) -> bool {
    let link = machine.wiring.link(nic, ResourceKind::LinkDown);
    let port_from = |socket: &DeviceId| {
        machine.leg(*socket, nic, Dma::Pull).hops.iter().find(|hop| hop.link == link).map(|hop| hop.port)
    };
    machine.gpus.is_empty() && machine.sockets.windows(2).all(|two| port_from(&two[0]) == port_from(&two[1]))
}
