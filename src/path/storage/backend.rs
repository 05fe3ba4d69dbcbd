//! A storage table, checked against its topology: which drives or units hold the data.

use super::protection::Protection;
use super::protocol::{self, check_grain};
use super::protocol_spec::ProtocolSpec;
use super::spec::{FileSystem, Layout, StorageSpec};
use crate::input::{Item, Located, Named, Result};
use crate::topology::spec::{ApplianceSpec, SoftwareSpec};
use crate::topology::{DeviceId, Fabric, Host, Topology};
use crate::units::Bytes;

/// The chunk that mdadm uses unless told otherwise.
const MD_STRIPE: Bytes = Bytes::kib(512);

/// What reaches other nodes' memory: a target that polls, and copies nothing.
const MEMORY_OVER_RDMA: &str = "spdk-rdma";

/// What holds a part of the data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    Drive(DeviceId),
    /// The node's memory: tmpfs, or a RAM disk.
    Memory,
    /// One unit of a product that is known by its quoted figures.
    Appliance,
}

impl Backend {
    pub fn drive(self) -> Option<DeviceId> {
        if let Self::Drive(drive) = self { Some(drive) } else { None }
    }
}

/// One backend of one server.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    /// Its place in `Remote::servers`.
    pub server: u32,
    pub backend: Backend,
}

#[derive(Clone, Debug)]
pub struct Remote {
    pub servers: Vec<Host>,
    pub one_of_each_group: Vec<Host>,
    /// Neighbours are on different servers, so that a stripe spreads over them.
    pub targets: Vec<Target>,
    pub protocol_name: Located<String>,
    pub protocol: ProtocolSpec,
    /// The fabrics that every server is on.
    pub fabrics: Vec<usize>,
}

#[derive(Clone, Debug)]
pub struct Storage {
    pub name: String,
    pub spec: StorageSpec,
    pub layout: Layout,
    pub stripe: Bytes,
    pub protection: Protection,
    pub remote: Option<Remote>,
}

impl Storage {
    pub fn new(name: &str, spec: &StorageSpec, topology: &Topology, protocols: &Named<Item>) -> Result<Self> {
        let mut spec = spec.clone();
        if spec.memory {
            spec.filesystem = FileSystem::Tmpfs;
            spec.protocol = spec.protocol.or((!spec.servers.is_empty()).then(|| MEMORY_OVER_RDMA.to_owned().into()));
        }
        let spec = &spec;
        spec.stripe.iter().try_for_each(check_grain)?;
        if let Some(count) = spec.stripe_count.as_ref().filter(|count| count.value == 0) {
            return Err(count
                .origin
                .error("a file cannot be striped over no drives")
                .help("give 1 or more, or leave it out for all"));
        }
        let remote = match (spec.servers.is_empty(), &spec.protocol) {
            (false, _) => Some(Remote::new(spec, topology, protocols)?),
            (true, None) => None,
            (true, Some(protocol)) => {
                return Err(protocol
                    .origin
                    .error("a protocol needs `servers`")
                    .help("name a group of nodes or an appliance"));
            }
        };
        let has_servers = |remote: &Remote| remote.servers.iter().all(|&host| topology.group(host).appliance.is_none());
        if spec.server_cache_hit.0 > 0.0 && !remote.as_ref().is_some_and(has_servers) {
            return Err(spec
                .origin
                .error("`server_cache_hit` needs servers that are nodes")
                .help("an appliance has a `cache` size instead, and a job on local drives has `cache_hit`"));
        }
        let stripe = spec.stripe.as_ref().or(remote.as_ref().and_then(|remote| remote.protocol.stripe.as_ref()));
        let usual = match (stripe, &remote) {
            (Some(_), _) => Layout::Striped,
            (None, Some(_)) => Layout::Random,
            (None, None) => Layout::Nearest,
        };
        Ok(Self {
            name: name.to_owned(),
            spec: spec.clone(),
            layout: spec.layout.unwrap_or(usual),
            stripe: stripe.map_or(MD_STRIPE, |stripe| stripe.value),
            protection: spec.protection.as_ref().map_or(Ok(Protection::NONE), Protection::parse)?,
            remote,
        })
    }

    /// How many of `count` targets one file is striped over.
    pub fn stripe_width(&self, count: usize) -> usize {
        let usual = || self.remote.as_ref()?.protocol.stripe_count.as_ref();
        self.spec.stripe_count.as_ref().or_else(usual).map_or(count, |width| count.min(width.value as usize))
    }

    /// What Linux calls its driver and its file system.
    pub fn linux_names(&self) -> impl Iterator<Item = &str> {
        let remote = self.remote.iter().flat_map(|remote| &remote.protocol.linux_names).map(String::as_str);
        remote
            .chain(self.is_block().then_some(self.spec.filesystem.word()))
            .chain(self.remote.is_none().then_some("nvme"))
    }

    pub fn holds_objects(&self) -> bool {
        self.remote.as_ref().is_some_and(|remote| remote.protocol.objects)
    }

    /// What a sequential buffered reader is read ahead for at a time, on a machine with this `software`.
    pub fn readahead(&self, software: &SoftwareSpec) -> Bytes {
        self.remote
            .as_ref()
            .and_then(|remote| remote.protocol.readahead.as_deref().copied())
            .unwrap_or(software.readahead)
    }

    #[inline]
    pub fn in_memory(&self) -> bool {
        self.spec.filesystem == FileSystem::Tmpfs
    }

    /// Whether the files are in the client's memory, and not on a server's RAM disk.
    #[inline]
    pub fn in_own_memory(&self) -> bool {
        self.in_memory() && self.remote.is_none()
    }

    /// Whether the client's own file system lies on a block device, local or remote.
    pub fn is_block(&self) -> bool {
        self.remote.as_ref().map_or(!self.in_memory(), |remote| remote.protocol.block)
    }

    /// Whether the data of the `failed` ones of `count` targets can be had from the others.
    pub fn fails_over(&self, count: usize, failed: impl Iterator<Item = usize>) -> bool {
        self.spec.failover.unwrap_or_else(|| match &self.remote {
            Some(remote) => {
                self.protection.survives(remote.servers.len(), count, failed.map(|index| remote.targets[index].server))
            }
            None => self.protection.survives(1, count, failed.map(|_| 0)),
        })
    }

    /// The caches of all its appliance units together.
    pub fn cache(&self, topology: &Topology) -> Bytes {
        let servers = self.remote.iter().flat_map(|remote| &remote.servers);
        let units = servers.filter_map(|&host| topology.group(host).appliance.as_ref());
        Bytes(units.fold(0, |sum: u64, unit| sum.saturating_add(unit.cache.0)))
    }

    /// What it may hold, over all nodes.
    pub fn capacity(&self, topology: &Topology) -> Bytes {
        let hosts = topology.hosts().filter(|&host| !topology.machine(host).gpus.is_empty());
        match self.remote {
            Some(_) => self.room(topology, Host { group: 0, index: 0 }),
            None => Bytes(hosts.map(|host| self.room(topology, host).as_f64()).sum::<f64>() as u64),
        }
    }

    /// What it may hold for the client `host`: on that node if it is local, and else in all.
    pub fn room(&self, topology: &Topology, host: Host) -> Bytes {
        self.spec.capacity.as_deref().copied().unwrap_or_else(|| self.devices_hold(topology, host))
    }

    /// The same by its devices alone, after protection.
    pub fn devices_hold(&self, topology: &Topology, host: Host) -> Bytes {
        let holds = |host, backend| {
            let (machine, unit) = (topology.machine(host), topology.group(host).appliance.as_ref());
            let raw = match (backend, unit) {
                (Backend::Drive(drive), _) => machine.drive(drive).capacity.as_f64(),
                (_, Some(unit)) => unit.capacity.as_f64(),
                _ => machine.sockets.iter().map(|&socket| machine.socket(socket).dram.as_f64()).sum(),
            };
            raw / self.amplification_on(unit)
        };
        let all: f64 = match &self.remote {
            Some(remote) => remote.targets.iter().map(|it| holds(remote.servers[it.server as usize], it.backend)).sum(),
            None if self.in_memory() => holds(host, Backend::Memory),
            None => {
                let drives = topology.machine(host).select(&self.spec.drives, "nvme").unwrap_or_default();
                drives.into_iter().map(|drive| holds(host, Backend::Drive(drive))).sum()
            }
        };
        Bytes(all as u64)
    }

    /// The bytes that are stored for each byte written, unless the `unit`'s figures allow for that already.
    pub fn amplification_on(&self, unit: Option<&ApplianceSpec>) -> f64 {
        if unit.is_some_and(|unit| unit.usable == Some(true)) { 1.0 } else { self.protection.amplification() }
    }

    /// Whether what is written to it outlasts the node that wrote it.
    pub fn outlasts_a_node(&self, topology: &Topology) -> bool {
        let is_apart =
            |remote: &Remote| remote.one_of_each_group.iter().all(|&host| topology.machine(host).gpus.is_empty());
        self.remote.as_ref().is_some_and(|remote| is_apart(remote) || self.protection.amplification() > 1.0)
    }
}

impl Remote {
    fn new(spec: &StorageSpec, topology: &Topology, protocols: &Named<Item>) -> Result<Self> {
        let servers = topology.select_hosts(&spec.servers)?;
        let named_at = &spec.servers[0].origin;
        let mut fabrics: Vec<usize> = match &spec.fabric {
            Some(name) => vec![Fabric::find(&topology.fabrics, name)?],
            None => (0..topology.fabrics.len()).collect(),
        };
        let mut drives = vec![Vec::new(); topology.groups.len()];
        for (index, group) in topology
            .groups
            .iter()
            .enumerate()
            .filter(|(index, _)| servers.iter().any(|host| host.group as usize == *index))
        {
            fabrics.retain(|&fabric| group.ports.iter().any(|port| topology.cabling.fabric(port) == fabric));
            if fabrics.is_empty() {
                return Err(named_at
                    .error(format!(
                        "the servers `{}` cannot be reached: they have no NIC on the storage's fabric",
                        group.name
                    ))
                    .help("give their machine a `nic` table, on the clients' fabric"));
            }
            drives[index] = match (&group.appliance, spec.filesystem) {
                (Some(_), _) => vec![Backend::Appliance],
                (None, FileSystem::Tmpfs) => vec![Backend::Memory],
                (None, _) => group.machine.select(&spec.drives, "nvme")?.into_iter().map(Backend::Drive).collect(),
            };
            if drives[index].is_empty() {
                return Err(named_at
                    .error(format!("the servers `{}` have no drives", group.name))
                    .help("give their machine an `nvme` table, or set filesystem = \"tmpfs\" for a RAM disk"));
            }
        }
        let mut targets = Vec::new();
        for bay in 0..drives.iter().map(Vec::len).max().unwrap_or(0) {
            let of_server =
                |(host, server): (&Host, u32)| Some(Target { server, backend: *drives[host.group as usize].get(bay)? });
            targets.extend(servers.iter().zip(0..).filter_map(of_server));
        }
        let served = topology.group(servers[0]).appliance.as_ref().and_then(|unit| unit.protocol.as_ref());
        let Some(name) = spec.protocol.as_ref().or(served) else {
            let known: Vec<_> = protocol::built_in_names().into_iter().map(String::as_str).collect();
            return Err(spec
                .origin
                .error("remote storage needs a `protocol`")
                .help(format!("use one of: {}", known.join(", "))));
        };
        let one_of_each_group = servers.chunk_by(|a, b| a.group == b.group).map(|like| like[0]).collect();
        Ok(Self {
            servers,
            one_of_each_group,
            targets,
            protocol: protocol::find(name, protocols)?,
            protocol_name: name.clone(),
            fabrics,
        })
    }
}
