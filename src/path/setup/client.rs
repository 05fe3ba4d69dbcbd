//! A client is one GPU of one job. This is what is fixed about it for a whole run: its drives, its NICs, its buffers and its fallbacks.

use std::rc::Rc;

use super::bar1::Bar1Usage;
use super::mount::Mount;
use crate::engine::{LinkId, PoolId};
use crate::path::node::BufferPlace;
use crate::path::pools::Pools;
use crate::path::round_robin::RoundRobin;
use crate::path::storage::backend::Storage;
use crate::path::vocabulary::Detour;
use crate::topology::{DeviceId, ResourceKind};
use crate::units::Bytes;

pub struct Client<'t> {
    pub end: BufferPlace<'t>,
    pub gpu: DeviceId,
    /// The local drives that it uses.
    pub drives: Rc<[DeviceId]>,
    /// How it shares out equally near drives: in turn or, from this thread number on, a drive for each thread.
    pub drive_turns: RoundRobin,
    pub first_thread: Option<u32>,
    pub peer: Option<BufferPlace<'t>>,
    /// By `Op`: the way to a peer on another node of its NVLink domain.
    pub nvlinks: Option<[[LinkId; 2]; 2]>,
    /// Why no request can go direct.
    pub obstacle: Option<Detour>,
    /// The payload goes by TCP.
    pub tcp: bool,
    /// Threads below this number have registered buffers, and this stopped the rest.
    pub registered: (u32, Detour),
    pub mount: Mount,
    pub cufile: Option<CufilePools>,
}

impl Client<'_> {
    /// How many drives or units its data can be on.
    pub fn targets(&self, storage: Option<&Storage>) -> usize {
        storage.and_then(|storage| storage.remote.as_ref()).map_or(self.drives.len(), |remote| remote.targets.len())
    }
}

/// cuFile's limits on one GPU.
pub struct CufilePools {
    pub threads: PoolId,
    /// One for each slab size.
    pub host_buffers: Vec<PoolId>,
    /// Empty if BAR1 has no room for a single one.
    pub gpu_buffers: Slabs,
    pub storage_place: StoragePlace,
}

/// A pool for each size of GPU bounce buffer, the smallest first.
pub type Slabs = Vec<(Bytes, PoolId)>;

/// Where dynamic routing finds the storage.
pub enum StoragePlace {
    /// Under the GPU's own root port, or dynamic routing is off.
    Near,
    /// Under a root port that has no GPU to stage on.
    Far,
    /// Beside this GPU, which has these bounce buffers.
    Beside(DeviceId, Slabs),
}

impl CufilePools {
    /// Call it once every job has registered its buffers, since bounce buffers get what is left.
    pub fn new(client: &Client, pools: &mut Pools, bar1: &Bar1Usage) -> Self {
        let (node, machine) = (client.end.node, client.end.node.machine);
        let cufile = &machine.cufile;
        let slabs = cufile.posix_pool_slab_size_kb.iter().zip(cufile.posix_pool_slab_count.iter());
        let host_buffers = slabs
            .map(|(size, &count)| {
                pools.shared(node, Some(client.gpu), ResourceKind::HostBuffers, &format!("{size}K"), count)
            })
            .collect();
        let threads = pools.shared(node, Some(client.gpu), ResourceKind::IoThreads, "", cufile.max_io_threads.max(1));
        let mut buffers_on = |gpu| -> Slabs {
            let slabs = bar1.bounce_buffers(node, gpu);
            let which = |size: Bytes| if slabs.len() > 1 { format!("{}K", size.0 / 1024) } else { String::new() };
            let pool = |&(size, count): &(Bytes, u32)| {
                (size, pools.shared(node, Some(gpu), ResourceKind::GpuBuffers, &which(size), count))
            };
            slabs.iter().map(pool).collect()
        };
        let same_tree = |a, b| machine.root_port(a) == machine.root_port(b);
        // cuFile places a RAID volume where its first member is.
        let storage = client.drives.first().copied().or(client.end.nics.ports.first().and_then(|port| port.nic));
        let far =
            storage.filter(|&device| cufile.rdma_dynamic_routing && !same_tree(device, client.gpu)).map(|device| {
                let beside: Vec<_> =
                    machine.nearest(device, &machine.gpus).into_iter().filter(|&gpu| same_tree(gpu, device)).collect();
                let gpu = *beside.get(client.gpu.0 % beside.len().max(1))?;
                Some(buffers_on(gpu)).filter(|slabs| !slabs.is_empty()).map(|slabs| StoragePlace::Beside(gpu, slabs))
            });
        let storage_place = far.map_or(StoragePlace::Near, |beside| beside.unwrap_or(StoragePlace::Far));
        Self { threads, host_buffers, gpu_buffers: buffers_on(client.gpu), storage_place }
    }
}
