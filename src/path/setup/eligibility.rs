//! What rules GDS or RDMA out for a whole run, whatever the request.

use crate::path::method::IoMethod;
use crate::path::node::{BufferPlace, NodeRef};
use crate::path::storage::backend::Storage;
use crate::path::storage::protocol_spec::GdsSupport;
use crate::path::storage::spec::{FileSystem, Layout};
use crate::path::vocabulary::Detour;
use crate::topology::spec::FabricKind;
use crate::topology::{DeviceId, Host, Port, Topology};

/// The first CUDA versions with GDS, with P2PDMA, without Pascal and Volta, and with cuObject.
const CUDA_GDS: f64 = 11.4;
const CUDA_P2PDMA: f64 = 12.8;
const CUDA_TURING_ONLY: f64 = 13.0;
const CUDA_CUOBJECT: f64 = 13.1;

const LINUX_RAID_P2PDMA: f64 = 7.1;

/// Why cuFile cannot reach `gpu` from `storage`, if it cannot.
pub fn gds_obstacle(
    node: NodeRef,
    gpu: DeviceId,
    storage: &Storage,
    method: IoMethod,
    drives: usize,
) -> Option<Detour> {
    let (software, cufile, card) = (&node.machine.software, &node.machine.cufile, node.machine.gpu(gpu));
    let older_than = |version| software.cuda.is_some_and(|cuda| cuda < version);
    let support = match &storage.remote {
        Some(remote) if remote.protocol.gds != GdsSupport::None || !storage.spec.assume_gds => remote.protocol.gds,
        _ => GdsSupport::NvidiaFs,
    };
    let in_kernel = support == GdsSupport::NvidiaFs;
    let is_raid = storage.layout == Layout::Striped && drives > 1;
    let (p2pdma_fits, p2pdma_on) = match &storage.remote {
        Some(remote) => (remote.protocol.p2pdma, cufile.nvmeof_p2pdma),
        None if is_raid => (card.coherent.is_some() || software.linux >= Some(LINUX_RAID_P2PDMA), cufile.raid_p2pdma),
        None => (true, cufile.nvme_p2pdma),
    };
    // The settings apply to the storage that P2PDMA supports, and leave the rest to nvidia-fs.
    let p2pdma =
        method.forces_p2pdma || (cufile.use_pci_p2pdma && p2pdma_on && p2pdma_fits && !older_than(CUDA_P2PDMA));
    let broken = storage.remote.as_ref().and_then(|remote| remote.protocol.broken_cuda.first_chunk::<2>());
    let is_broken = broken.zip(software.cuda).is_some_and(|(&[from, until], cuda)| (from..until).contains(&cuda));
    let denies = |entry: &String| {
        entry.trim_end_matches('/').rsplit_once('/').is_some_and(|(_, last)| last == storage.name)
            || storage.linux_names().any(|name| name.eq_ignore_ascii_case(entry))
    };
    // gdscheck's list is of what nvidia-fs can do, and P2PDMA does without it.
    let lacks = |entry: &String| {
        entry == "all" || !p2pdma && storage.linux_names().any(|name| name.eq_ignore_ascii_case(entry))
    };
    let oldest_gpu = if software.cuda.is_some_and(|cuda| cuda >= CUDA_TURING_ONLY) { 7.5 } else { 6.0 };
    let has_support = match storage.spec.filesystem {
        FileSystem::Ext4 | FileSystem::Xfs => true,
        FileSystem::Tmpfs => storage.remote.is_some(),
        _ => !storage.is_block(),
    };
    let obstacles = [
        (method.forces_compat || cufile.force_compat_mode, Detour::Forced),
        (!card.gpudirect, Detour::NoGpudirect),
        (older_than(CUDA_GDS) || (p2pdma && older_than(CUDA_P2PDMA)), Detour::OldCuda),
        (support == GdsSupport::Cuobject && older_than(CUDA_CUOBJECT), Detour::OldCuda),
        (card.capability < oldest_gpu, Detour::OldGpu),
        (support == GdsSupport::None, Detour::Protocol),
        (is_broken, Detour::BrokenCuda),
        (cufile.denylist.iter().any(denies), Detour::Denied),
        (p2pdma && !p2pdma_fits, Detour::NoP2pdma),
        (in_kernel && !p2pdma && !software.nvidia_fs, Detour::NoDriver),
        (software.without_gds.iter().any(lacks), Detour::Unsupported),
        (!in_kernel && !software.peermem, Detour::NoPeermem),
        (!has_support, Detour::FileSystem),
        (
            support == GdsSupport::Userspace && cufile.rdma_dev_addr_list.as_ref().is_some_and(Vec::is_empty),
            Detour::NoAddresses,
        ),
    ];
    obstacles.into_iter().find_map(|(applies, reason)| applies.then_some(reason))
}

/// Why a NIC cannot reach the memory of `end` directly, if it cannot.
pub fn gpudirect_obstacle(end: &BufferPlace) -> Option<Detour> {
    match end.is_gpu() {
        true if !end.node.machine.gpu(end.memory).gpudirect => Some(Detour::NoGpudirect),
        true if !end.node.machine.software.peermem => Some(Detour::NoPeermem),
        _ => None,
    }
}

/// The device between `near` and the `far` ports that has no RDMA, if there is one.
pub fn without_rdma<'t>(
    topology: &Topology,
    near: &BufferPlace,
    far: impl Iterator<Item = (Host, &'t Port)> + Clone,
) -> Option<String> {
    let fabric = &topology.fabrics[near.nics.fabric];
    if fabric.spec.kind == FabricKind::Ethernet {
        return Some(format!("the fabric {}", fabric.name));
    }
    let own = near.nics.ports[..near.nics.preferred].iter().map(|&port| (near.node.host, port));
    if let Some((host, port)) =
        own.clone().find(|(_, port)| !port.rdma).or_else(|| far.clone().find(|(_, port)| !port.rdma))
    {
        return Some(topology.name_of(host, port.nic));
    }
    if fabric.spec.without_rdma.is_empty() {
        return None;
    }
    let leaf = |(host, port): (Host, &Port)| topology.cabling.attachment(port, host.index).leaf;
    let switch = own.map(leaf).find_map(|from| far.clone().find_map(|to| fabric.blocks_rdma(from, leaf(to))));
    switch.map(|switch| format!("the switch {}.{switch}", fabric.name))
}
