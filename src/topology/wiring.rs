//! The links and pools of one node, numbered from zero.

use super::inventory::{Inventory, ResourceGroup, ResourceKind};
use super::spec::ApplianceSpec;
use super::{Device, DeviceId, Kind, Machine};
use crate::engine::{LinkId, PoolId};
use crate::units::Rate;

/// Finds a node's resources by device and kind. The ids count from the node's first link and first pool.
#[derive(Debug, Default)]
pub struct Wiring {
    pub(super) inventory: Inventory,
    /// By device, and then the node's own.
    ids: Vec<Vec<(ResourceKind, u32)>>,
    /// The direct links of an NVLink mesh, by source and sink.
    pub(super) mesh: Vec<(DeviceId, DeviceId, LinkId)>,
}

impl Wiring {
    pub(super) fn of(machine: &Machine) -> Self {
        let mut wiring = Self::default();
        for id in machine.ids() {
            wiring.ids.push(Vec::new());
            wiring.wire_slot(machine, &machine[id]);
            wiring.wire_device(machine, id);
        }
        wiring.ids.push(Vec::new());
        wiring.pool_of(ResourceKind::Cores, None, machine.cores());
        wiring
    }

    /// One unit of an appliance, whose resources are all the node's own.
    pub(super) fn of_appliance(spec: &ApplianceSpec) -> Self {
        let mut wiring = Self { ids: vec![Vec::new()], ..Self::default() };
        wiring.link_of(ResourceKind::Bandwidth, None, spec.read, &[""]);
        wiring.ports_of(None, spec.rate * f64::from(spec.ports));
        wiring.pool_of(ResourceKind::Commands, None, 1);
        wiring.pool_of(ResourceKind::Opens, None, 1);
        wiring
    }

    fn class(kind: ResourceKind, device: Option<&Device>) -> ResourceGroup {
        device.map_or_else(
            || ResourceGroup::new(kind, "", ""),
            |device| ResourceGroup::new(kind, &device.name, &device.group),
        )
    }

    fn link_of(&mut self, kind: ResourceKind, device: Option<&Device>, capacity: Rate, passes: &[&str]) -> LinkId {
        let passes = passes.iter().map(|&name| name.to_owned()).collect();
        let link = self.inventory.add_links(ResourceGroup { passes, ..Self::class(kind, device) }, capacity);
        self.ids.last_mut().expect("a device is being wired").push((kind, link.0));
        link
    }

    fn pool_of(&mut self, kind: ResourceKind, device: Option<&Device>, tokens: u32) {
        let pool = self.inventory.add_pools(Self::class(kind, device), tokens);
        self.ids.last_mut().expect("a device is being wired").push((kind, pool.0));
    }

    fn ports_of(&mut self, device: Option<&Device>, rate: Rate) {
        for kind in [ResourceKind::PortOut, ResourceKind::PortIn] {
            self.link_of(kind, device, rate, &[device.map_or("", |device| &device.name)]);
        }
    }

    /// The link to the parent and, in a root port, the root complex's ceilings.
    fn wire_slot(&mut self, machine: &Machine, device: &Device) {
        let (Some(parent), Some(link)) = (device.parent, device.kind.link()) else { return };
        let rate = device.coherent().unwrap_or_else(|| link.useful_rate(machine.platform.payload));
        let parent = &machine[parent];
        self.link_of(ResourceKind::LinkUp, Some(device), rate, &[&device.name, &parent.name]);
        self.link_of(ResourceKind::LinkDown, Some(device), rate, &[&parent.name, &device.name]);
        if let Kind::Socket(socket) = &parent.kind {
            self.link_of(ResourceKind::PeerWrites, Some(device), socket.p2p_write, &[]);
            self.link_of(ResourceKind::PeerReads, Some(device), socket.p2p_read, &[]);
        }
    }

    fn wire_device(&mut self, machine: &Machine, id: DeviceId) {
        let (device, name) = (Some(&machine[id]), machine[id].name.as_str());
        match &machine[id].kind {
            Kind::Socket(socket) => {
                self.link_of(ResourceKind::Memory, device, socket.memory, &[name]);
                self.link_of(ResourceKind::SocketLink, device, socket.link, &[name]);
                self.link_of(ResourceKind::CrossWrites, device, socket.cross_p2p_write, &[]);
                self.link_of(ResourceKind::CrossReads, device, socket.cross_p2p_read, &[]);
            }
            Kind::Switch(_) => {}
            Kind::Gpu(_) => {
                for engine in [ResourceKind::CopyIn, ResourceKind::CopyOut, ResourceKind::CopyPeer] {
                    self.pool_of(engine, device, 1);
                }
                self.wire_nvlinks(machine, id);
            }
            Kind::Nvme(drive) => {
                self.link_of(ResourceKind::Flash, device, drive.read, &[name]);
                self.pool_of(ResourceKind::Commands, device, 1);
            }
            Kind::Nic(nic) => {
                self.ports_of(device, nic.rate * f64::from(nic.ports));
                self.pool_of(ResourceKind::Messages, device, 1);
            }
        }
    }

    fn wire_nvlinks(&mut self, machine: &Machine, id: DeviceId) {
        let (device, name) = (Some(&machine[id]), machine[id].name.as_str());
        for nvlink in machine.nvlinks.iter().filter(|nvlink| nvlink.gpus.contains(&id)) {
            let rate = machine.gpu(id).nvlink_rate * f64::from(nvlink.links);
            if !nvlink.mesh {
                self.link_of(ResourceKind::NvlinkOut, device, rate, &[name]);
                self.link_of(ResourceKind::NvlinkIn, device, rate, &[name]);
                continue;
            }
            for &other in nvlink.gpus.iter().filter(|&&other| other != id) {
                let link = self.link_of(ResourceKind::NvlinkOut, device, rate, &[name, &machine[other].name]);
                let class = self.inventory.classes.last_mut().expect("just added");
                class.device = format!("{name} to {}", machine[other].name);
                self.mesh.push((id, other, link));
            }
        }
    }

    fn id(&self, device: Option<DeviceId>, kind: ResourceKind) -> u32 {
        let ids = &self.ids[device.map_or(self.ids.len() - 1, |device| device.0)];
        ids.iter().find(|(known, _)| *known == kind).expect("the device has such a resource").1
    }

    /// A link of a device or, with `None`, of the node itself.
    pub fn link(&self, device: impl Into<Option<DeviceId>>, kind: ResourceKind) -> LinkId {
        LinkId(self.id(device.into(), kind))
    }

    pub fn pool(&self, device: impl Into<Option<DeviceId>>, kind: ResourceKind) -> PoolId {
        PoolId(self.id(device.into(), kind))
    }

    /// The links of one device or, with `None`, all of the node's.
    pub fn links_of(&self, device: Option<&Device>) -> impl Iterator<Item = LinkId> {
        let owned =
            move |class: &&ResourceGroup| class.is_link && device.is_none_or(|device| device.name == class.device);
        self.inventory.classes.iter().filter(owned).map(|class| LinkId(class.first))
    }

    /// How many links and how many pools a node has.
    pub(super) fn size(&self) -> (u32, u32) {
        (self.inventory.resources.links.len() as u32, self.inventory.resources.pools.len() as u32)
    }
}

impl Device {
    /// The rate of its coherent link to the CPU, if it has one in place of PCIe.
    pub fn coherent(&self) -> Option<Rate> {
        match &self.kind {
            Kind::Gpu(gpu) => gpu.coherent,
            _ => None,
        }
    }
}
