//! What is fixed about one GPU of one job for a whole run: its drives, its NICs, its buffers and its fallbacks.

use std::rc::Rc;

use super::Detour;
use super::bar1::Bar1Usage;
use super::node::BufferPlace;
use super::pools::{Mount, Pools};
use crate::engine::PoolId;
use crate::topology::{DeviceId, ResourceKind};

pub struct Client<'t> {
    pub end: BufferPlace<'t>,
    pub gpu: DeviceId,
    /// The local drives that it uses.
    pub drives: Rc<[DeviceId]>,
    pub peer: Option<BufferPlace<'t>>,
    /// Why no request can go direct.
    pub obstacle: Option<Detour>,
    /// The payload goes by TCP.
    pub tcp: bool,
    /// Threads below this number have registered buffers, and this stopped the rest.
    pub registered: (u32, Detour),
    pub mount: Mount,
    pub cufile: Option<CufilePools>,
}

/// cuFile's limits on one GPU.
pub struct CufilePools {
    pub threads: PoolId,
    /// One for each slab size.
    pub host_buffers: Vec<PoolId>,
    /// Missing if BAR1 has no room for a single one.
    pub gpu_buffers: Option<PoolId>,
    /// With dynamic routing, if the storage is under another root port: the GPU beside it, and its buffers.
    pub far: Option<Option<(DeviceId, PoolId)>>,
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
        let mut buffers_on = |gpu| {
            let (pool, count) =
                (pools.shared(node, Some(gpu), ResourceKind::GpuBuffers, "", 1), bar1.bounce_buffers(node, gpu));
            pools.inventory.resources.pools[pool.0 as usize] = count.max(1);
            (count > 0).then_some(pool)
        };
        let same_tree = |a, b| machine.root_port(a) == machine.root_port(b);
        // cuFile places a RAID volume where its first member is.
        let storage = client.drives.first().copied().or(client.end.nics.ports.first().and_then(|port| port.nic));
        let far =
            storage.filter(|&device| cufile.rdma_dynamic_routing && !same_tree(device, client.gpu)).map(|device| {
                let beside: Vec<_> =
                    machine.nearest(device, &machine.gpus).into_iter().filter(|&gpu| same_tree(gpu, device)).collect();
                let gpu = *beside.get(client.gpu.0 % beside.len().max(1))?;
                Some((gpu, buffers_on(gpu)?))
            });
        Self { threads, host_buffers, gpu_buffers: buffers_on(client.gpu), far }
    }
}
