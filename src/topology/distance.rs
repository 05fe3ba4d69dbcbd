//! How far apart two devices are, in nvidia-smi's terms.

use super::device::{DeviceId, Kind};
use super::graph::Wire;
use super::machine::Machine;
use crate::input::settings::words;

words! {
    /// From nearest to farthest.
    pub enum Distance {
        Same = "X",
        /// At most one PCIe bridge.
        Pix = "PIX",
        /// Several bridges, but no host bridge.
        Pxb = "PXB",
        /// Through a host bridge.
        Phb = "PHB",
        /// Between the host bridges of one NUMA node.
        Node = "NODE",
        /// Between NUMA nodes.
        Sys = "SYS",
    }
}

impl Machine {
    /// The lowest device that both hang from, if they are on one socket.
    pub(super) fn meeting_point(&self, a: DeviceId, b: DeviceId) -> Option<DeviceId> {
        self.ancestry(a).find(|&above| self.ancestry(b).any(|other| other == above))
    }

    pub fn distance(&self, a: DeviceId, b: DeviceId) -> Distance {
        if a == b {
            return Distance::Same;
        }
        let Some(meeting) = self.meeting_point(a, b) else { return Distance::Sys };
        if let Kind::Switch(switch) = &self[meeting].kind {
            let siblings = self.parent(a) == self.parent(b);
            return if siblings && !switch.nested { Distance::Pix } else { Distance::Pxb };
        }
        let [(bridge_a, numa_a), (bridge_b, numa_b)] = [a, b].map(|id| self[self.root_port(id)].kind.locality());
        if numa_a.unwrap_or(0) != numa_b.unwrap_or(0) {
            Distance::Sys
        } else if bridge_a.is_some() && bridge_a == bridge_b {
            Distance::Phb
        } else {
            Distance::Node
        }
    }

    /// Orders devices by nearness as nvidia-fs does: by the kind of path, and within a tree by its hops.
    pub fn nearness(&self, a: DeviceId, b: DeviceId) -> (Distance, usize) {
        let distance = self.distance(a, b);
        let below = |id, meeting| self.ancestry(id).take_while(|&above| above != meeting).count();
        let meeting = self.meeting_point(a, b).filter(|_| distance <= Distance::Pxb);
        (distance, meeting.map_or(0, |meeting| below(a, meeting) + below(b, meeting)))
    }

    /// Those of `candidates` that are equally nearest to `device`, in their order.
    pub fn nearest(&self, device: DeviceId, candidates: &[DeviceId]) -> Vec<DeviceId> {
        let best = candidates.iter().map(|&other| self.nearness(device, other)).min();
        candidates.iter().copied().filter(|&other| Some(self.nearness(device, other)) == best).collect()
    }

    /// The number of NVLinks that a copy between two GPUs can use.
    pub fn nvlinks_between(&self, a: DeviceId, b: DeviceId) -> u32 {
        match self.graph.nvlink_path(a, b).first().map(|edge| edge.wire) {
            Some(Wire::Nvlink { links, .. }) => links,
            _ => 0,
        }
    }
}
