//! A few members of each group, with their share of what the whole group shares.

use super::cluster::Topology;
use super::fabric::Fabric;
use super::group::Group;
use super::inventory::{ResourceGroup, ResourceKind};
use super::spec::{FabricLayout, FabricRouting};
use crate::input::Result;
use crate::units::PerSecond;

/// A sample's nodes all fit on a leaf of so many ports.
const ONE_LEAF: u32 = 1 << 20;

#[derive(Clone, Copy, Debug)]
pub struct GroupSample {
    pub count: u32,
    /// Each has this share of a real member's capacity. Only an appliance can have less than all.
    pub capacity: f64,
}

impl ResourceGroup {
    /// If these are the uplinks or the downlinks of leaves: the number of their fabric.
    pub fn trunk_of(&self, fabrics: &[Fabric]) -> Option<usize> {
        let is_trunk = matches!(self.kind, ResourceKind::Uplink | ResourceKind::Downlink);
        fabrics.iter().position(|fabric| is_trunk && self.passes.contains(&fabric.name))
    }
}

impl Topology {
    /// How many of a group's members would fill a leaf of a fabric; none if it has no leaves.
    pub fn members_per_leaf(&self, group: &Group, fabric: usize) -> Option<f64> {
        let spec = &self.fabrics[fabric].spec;
        let ports = spec.leaf_ports.as_deref().copied()?;
        let widths = self.ports_on(group, fabric).map(|port| port.width.min(ports));
        let each = if spec.layout == FabricLayout::Rail { widths.max()? } else { widths.reduce(|a, b| a + b)? };
        Some(f64::from(ports) / f64::from(each))
    }

    /// Each member has as much of its leaf's uplinks as one on the real group's fullest leaf.
    pub fn sampled(&self, samples: &[GroupSample]) -> Result<Self> {
        let (mut groups, mut fabrics) = (self.groups.clone(), self.fabrics.clone());
        for (group, sample) in groups.iter_mut().zip(samples) {
            group.count = sample.count;
            let rates =
                group.appliance.iter_mut().flat_map(|it| [&mut it.read_iops, &mut it.write_iops, &mut it.opens]);
            rates.for_each(|rate| *rate = PerSecond(rate.0 * sample.capacity));
        }
        for fabric in &mut fabrics {
            fabric.spec.leaf_ports.iter_mut().for_each(|ports| ports.value = ONE_LEAF);
            fabric.spec.routing = FabricRouting::Adaptive;
        }
        let mut topology = Self::assemble(groups, fabrics)?;
        for class in topology.inventory.classes.iter().filter(|class| class.is_link) {
            let is_trunk = matches!(class.kind, ResourceKind::Uplink | ResourceKind::Downlink);
            let name = if is_trunk { &class.family } else { &class.owner };
            let Some((group, sample)) = self.groups.iter().zip(samples).find(|(group, _)| group.name == *name) else {
                continue;
            };
            let mut share = sample.capacity;
            if let Some(fabric) = class.trunk_of(&self.fabrics) {
                let fullest = self.members_per_leaf(group, fabric).unwrap_or(1.0).min(group.count.into());
                let ports = self.fabrics[fabric].spec.leaf_ports.as_deref().copied().unwrap_or(ONE_LEAF);
                share *= f64::from(sample.count) / fullest * f64::from(ports) / f64::from(ONE_LEAF);
            }
            for id in class.ids() {
                let link = &mut topology.inventory.resources.links[id as usize];
                *link = *link * share;
            }
        }
        Ok(topology)
    }
}
