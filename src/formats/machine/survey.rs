//! What one tool shows of a machine.

use std::collections::BTreeMap;

use super::address::Address;
use crate::input::Item;
use crate::units::{Bytes, Rate};

/// The most PCI functions, or rows of a matrix, in one file.
pub const MAX_FUNCTIONS: usize = 8192;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    Switch,
    Gpu,
    Nvme,
    Nic,
    /// Listed with an address alone.
    #[default]
    Unknown,
}

/// A PCIe link, as far as it is known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Link {
    pub generation: Option<u8>,
    pub lanes: Option<u8>,
}

impl Link {
    /// From a speed such as `16GT/s` or `32.0 GT/s PCIe`, and a width such as `x16`.
    pub(super) fn read(speed: &str, width: &str) -> Self {
        let transfers = speed.split_once("GT").and_then(|(number, _)| number.trim().parse::<f64>().ok());
        let generation = [2.5, 5.0, 8.0, 16.0, 32.0, 64.0].iter().position(|rate| Some(*rate) == transfers);
        let lanes = crate::formats::text::leading_number(width.trim().trim_start_matches('x'));
        Self {
            generation: generation.map(|index| index as u8 + 1),
            lanes: lanes.filter(|lanes| matches!(lanes, 1 | 2 | 4 | 8 | 12 | 16 | 32)).map(|lanes| lanes as u8),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Device {
    pub kind: Kind,
    pub address: Option<Address>,
    /// Its switch, which comes earlier in the list.
    pub parent: Option<usize>,
    /// Equal for devices under one host bridge.
    pub host_bridge: Option<u32>,
    pub numa: Option<u32>,
    /// `vendor:device`, in lower-case hexadecimal.
    pub pci_id: Option<String>,
    pub model: Option<String>,
    /// What the system calls it: `mlx5_0`, `nvme1n1`.
    pub label: Option<String>,
    pub link: Link,
    /// The link had slowed down to save power when it was read.
    pub idle: bool,
    pub bar1: Option<Bytes>,
    pub capability: Option<f64>,
    pub capacity: Option<Bytes>,
    pub acs: Option<bool>,
    /// A switch whose devices are PXB to each other.
    pub nested: bool,
    /// That at which its ports run.
    pub rate: Option<Rate>,
    /// The most that its name promises.
    pub named_rate: Option<Rate>,
    pub ports: Option<u32>,
    /// Whether any of its ports is active.
    pub is_up: Option<bool>,
    /// The same for the functions of one network card.
    pub card: Option<String>,
    /// A virtual function, which has no port of its own.
    pub is_virtual: bool,
    pub rdma: Option<bool>,
}

impl Device {
    /// What a user knows it by.
    pub fn name(&self) -> Option<String> {
        self.label.clone().or(self.address.map(|address| address.to_string()))
    }
}

/// The rate of each of several ports that keeps their sum.
pub fn mean_rate(rates: &[Rate]) -> Option<Rate> {
    (!rates.is_empty()).then(|| Rate(rates.iter().map(|rate| rate.0).sum::<f64>() / rates.len() as f64))
}

#[derive(Clone, Debug, Default)]
pub struct Socket {
    pub model: Option<String>,
    pub cores: Option<u32>,
}

/// How well a tool shows the tree, from worst to best.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shape {
    /// Devices, but not what joins them.
    #[default]
    List,
    /// Switches, some of them invented, but no host bridges.
    Hints,
    Distances,
    Tree,
    /// A tree with its links.
    Whole,
}

/// Links between GPUs, which are places in the list of devices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GpuLink {
    pub gpu: usize,
    /// The other GPU, or `None` for an NVSwitch.
    pub peer: Option<usize>,
    pub links: u32,
}

/// A key of a machine's `platform` or `software` table.
#[derive(Clone, Debug)]
pub struct Fact {
    pub key: &'static str,
    pub value: serde_json::Value,
    /// Why it is only likely, if it is.
    pub doubt: Option<&'static str>,
}

impl Fact {
    pub(super) fn sure(key: &'static str, value: impl Into<serde_json::Value>) -> Self {
        Self { key, value: value.into(), doubt: None }
    }
}

/// What one tool shows of a machine.
#[derive(Clone, Debug, Default)]
pub struct Survey {
    pub shape: Shape,
    /// Kinds of device that the tool cannot show.
    pub blind_to: &'static [Kind],
    /// Empty unless the tool shows sockets.
    pub sockets: Vec<Socket>,
    /// Each NUMA node's socket, where that is known or follows from CPU affinities.
    pub socket_of_numa: BTreeMap<u32, usize>,
    /// The first bus of a second socket, if the numbering of the root buses suggests one.
    pub second_socket_bus: Option<u8>,
    /// The cores of a socket, going by CPU affinities.
    pub likely_cores: Option<u32>,
    /// The processors' code name, where a tool shows that but not their model.
    pub cpu_generation: Option<&'static str>,
    /// The CPUs are Grace, where each NUMA node with cores is a socket.
    pub grace: bool,
    pub devices: Vec<Device>,
    /// `None` if the tool cannot show them.
    pub gpu_links: Option<Vec<GpuLink>>,
    pub facts: Vec<Fact>,
    /// Switch ports with ACS redirect, from a tool that shows no tree.
    pub acs_ports: Vec<Address>,
    /// The numbers of the NVMe controllers that hold the operating system.
    pub boot_drives: Vec<u64>,
    /// Those of the array that holds the data.
    pub array_drives: Vec<u64>,
    /// Keys of a machine's `cufile` table.
    pub cufile: Option<Item>,
    pub warnings: Vec<String>,
}

impl Survey {
    /// Drops the devices that are not kept. They must be neither switches nor GPUs, to which others refer.
    pub fn keep_devices(&mut self, is_kept: &[bool]) {
        let places =
            is_kept.iter().scan(0, |next, is_kept| Some(std::mem::replace(next, *next + usize::from(*is_kept))));
        let (places, mut is_kept) = (Vec::from_iter(places), is_kept.iter());
        self.devices.retain(|_| is_kept.next() == Some(&true));
        self.devices.iter_mut().for_each(|device| device.parent = device.parent.map(|parent| places[parent]));
        for link in self.gpu_links.iter_mut().flatten() {
            (link.gpu, link.peer) = (places[link.gpu], link.peer.map(|peer| places[peer]));
        }
    }
}

/// The socket of each of some NUMA nodes, taking them for the nodes of at most two sockets.
pub fn halves(nodes: impl Iterator<Item = u32> + Clone) -> BTreeMap<u32, usize> {
    let half = (u64::from(nodes.clone().max().unwrap_or(0)) + 1).next_power_of_two().div_ceil(2);
    let both = nodes.clone().any(|node| u64::from(node) < half);
    nodes.map(|node| (node, usize::from(both && u64::from(node) >= half))).collect()
}
