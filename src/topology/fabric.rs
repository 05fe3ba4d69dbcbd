//! One network: its switches, their latency, and its packets.

use super::members::{number_in, read_spec};
use super::spec::{FabricRouting, FabricSpec};
use crate::input::{Item, Located, Result, suggest};
use crate::units::{Bytes, Time};

/// The most ports on a leaf switch.
const MAX_LEAF_PORTS: u32 = 4096;

#[derive(Clone, Debug)]
pub struct Fabric {
    pub name: String,
    pub spec: FabricSpec,
    /// Its leaf switches. It has none where it is one switch.
    pub leaves: u32,
    /// The ports that nodes and appliances take up.
    pub edge_ports: u64,
    /// The cables between all its leaves and the spine.
    pub trunks: u64,
}

pub(super) fn check_oversubscription(ratio: &Located<f64>, fabric: &FabricSpec) -> Result<()> {
    if !(0.25..=1000.0).contains(&ratio.value) {
        return Err(ratio.origin.error("this oversubscription makes no sense").help("give 1 for none, or 2 for 2:1"));
    }
    if ratio.value != 1.0 && fabric.leaf_ports.is_none() {
        return Err(ratio
            .origin
            .error("one switch has no uplinks to oversubscribe")
            .help("add leaf_ports = 32 to the fabric"));
    }
    Ok(())
}

impl Fabric {
    pub(super) fn new(name: &str, table: &Item) -> Result<Self> {
        let spec: FabricSpec = read_spec("fabric", table)?;
        if let Some(ports) = spec.leaf_ports.as_ref().filter(|ports| !(1..=MAX_LEAF_PORTS).contains(&ports.value)) {
            return Err(ports.origin.error(format!("a leaf has from 1 to {MAX_LEAF_PORTS} ports")));
        }
        check_oversubscription(&spec.oversubscription, &spec)?;
        if !(256..=65_536).contains(&spec.mtu.0) {
            return Err(spec.mtu.origin.error("an MTU lies between 256 B and 64 KiB"));
        }
        Ok(Self { name: name.to_owned(), spec, leaves: 0, edge_ports: 0, trunks: 0 })
    }

    /// The links that a leaf's uplink is modelled as: one if adaptive routing pools them.
    pub(super) fn lanes(&self) -> u32 {
        if self.spec.routing == FabricRouting::Hashed { self.uplinks().max(1) } else { 1 }
    }

    /// The cables from each leaf to the spine.
    pub fn uplinks(&self) -> u32 {
        self.spec
            .leaf_ports
            .as_ref()
            .map_or(0, |ports| (f64::from(ports.value) / self.spec.oversubscription.value).ceil() as u32)
    }

    /// The time in the switches, one way.
    #[inline]
    pub fn latency(&self, from_leaf: u32, to_leaf: u32) -> Time {
        Time(self.spec.latency.0.saturating_mul(if from_leaf == to_leaf { 1 } else { 3 }))
    }

    /// Bytes on the wire for each byte of a message.
    #[inline]
    pub fn wire_weight(&self, message: Bytes) -> f32 {
        let overhead = self.spec.packet_overhead.0;
        1.0 + message.0.div_ceil(self.spec.mtu.0).saturating_mul(overhead) as f32 / message.0.max(1) as f32
    }

    /// The leaves that `leaf3`, or `switch` on a fabric of one, stands for.
    pub fn leaf_named(&self, name: &str) -> Option<u32> {
        match self.leaves {
            0 => (name == "switch").then_some(0),
            leaves => number_in("leaf", name).filter(|&leaf| leaf < leaves),
        }
    }

    pub(super) fn check_switch_names(&self) -> Result<()> {
        let known = |name: &str| self.leaf_named(name).is_some() || (name == "spine" && self.leaves > 0);
        let Some(name) = self.spec.without_rdma.iter().find(|name| !known(name)) else { return Ok(()) };
        let help = match self.leaves {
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
