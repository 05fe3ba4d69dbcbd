//! cuFile's settings, under the last part of their `cufile.json` names and with cuFile's defaults.

use crate::input::settings::{settings, words};
use crate::input::{Located, Result};
use crate::units::Bytes;

words! {
    /// How dynamic routing brings data to a GPU that is far from the storage.
    pub enum RoutingPolicy {
        Nvlink = "GPU_MEM_NVLINKS",
        GpuMemory = "GPU_MEM",
        HostMemory = "SYS_MEM",
        Straight = "P2P",
    }
}

settings! {
    /// cuFile's settings. Sizes are in KiB, as in `cufile.json`.
    pub struct CufileSpec {
        /// A real `cufile.json`. Keys written beside it win.
        file: Option<String>;
        /// A request goes in chunks of this size, one after another. A multiple of 64, at most 16384. Unset: 16384, or 1024 from CUDA 13.2 on.
        max_direct_io_size_kb: Option<Located<u64>>;
        /// The GPU bounce pool.
        max_device_cache_size_kb: Located<u64> = "131072";
        /// One GPU bounce buffer.
        per_buffer_cache_size_kb: Located<u64> = "1024";
        /// The sizes of GPU bounce buffers, in place of those two keys, as `gpu_bounce_buffer_slab_config` gives them.
        gpu_bounce_buffer_slab_size_kb: Option<Located<Vec<u64>>>;
        /// How many there are of each size.
        gpu_bounce_buffer_slab_count: Vec<u32>;
        /// The cap on registered and bounce memory of one GPU.
        max_device_pinned_mem_size_kb: u64 = "33554432";
        /// The sizes of compatibility mode's host buffers.
        posix_pool_slab_size_kb: Located<Vec<u64>> = "[4, 1024, 16384]";
        /// How many there are of each size.
        posix_pool_slab_count: Located<Vec<u32>> = "[128, 64, 64]";
        /// Fall back to POSIX instead of failing.
        allow_compat_mode: bool = "true";
        /// Send all I/O by POSIX.
        force_compat_mode: bool;
        /// Spin instead of sleeping on small I/O.
        use_poll_mode: bool;
        /// The largest I/O that is polled.
        poll_mode_max_size_kb: u64 = "4";
        /// The most entries in a batch; at most 256.
        io_batchsize: Located<u32> = "128";
        /// Use the kernel's P2PDMA instead of nvidia-fs.
        use_pci_p2pdma: bool;
        /// `block.nvme.use_pci_p2pdma`, which single drives need as well.
        nvme_p2pdma: bool = "true";
        /// `block.nvmeof.use_pci_p2pdma`, which NVMe over Fabrics needs as well.
        nvmeof_p2pdma: bool;
        /// `block.raid.use_pci_p2pdma`, which RAID 0 needs as well.
        raid_p2pdma: bool;
        /// Drivers, file systems and mounts that get no GDS. A mount is known by the storage's name as its last part.
        denylist: Vec<String>;
        /// With false, writes to network storage go by POSIX.
        gds_rdma_write_support: bool = "true";
        /// The client's RDMA addresses. An empty list turns GDS off for WEKA and GPFS; unset, it counts as filled in.
        rdma_dev_addr_list: Option<Vec<String>>;
        /// Stage I/O on a GPU near the storage when the target GPU is far from it.
        rdma_dynamic_routing: bool;
        /// The first of these that applies wins.
        rdma_dynamic_routing_order: Vec<RoutingPolicy> = r#"["GPU_MEM_NVLINKS", "GPU_MEM", "SYS_MEM", "P2P"]"#;
        /// Split large requests over the thread pool.
        parallel_io: bool = "true";
        /// The pool's threads for each GPU.
        max_io_threads: u32 = "4";
        /// The grain at which the pool splits a request.
        min_io_threshold_size_kb: Located<u64> = "8192";
        /// The most pieces of one request.
        max_request_parallelism: u32 = "4";
        /// Send unaligned writes through the page cache.
        posix_unaligned_writes: bool;
        /// Lustre and BeeGFS I/O up to this size goes by POSIX.
        posix_gds_min_kb: u64;
        /// WEKA writes use GDS.
        rdma_write_support: bool;
        /// GPFS writes use GDS.
        gds_write_support: bool;
        /// GPFS batches use GDS.
        gds_async_support: bool = "true";
    }
}

impl CufileSpec {
    /// Which of compatibility mode's host buffers takes a chunk.
    pub fn host_slab(&self, chunk: Bytes) -> usize {
        let sizes = &self.posix_pool_slab_size_kb;
        sizes.iter().position(|&size| Bytes::kib(1) * size >= chunk).unwrap_or(sizes.len() - 1)
    }

    /// The size and number of each kind of GPU bounce buffer, the smallest first.
    pub fn gpu_buffers(&self) -> Vec<(Bytes, u64)> {
        let Some(sizes) = &self.gpu_bounce_buffer_slab_size_kb else {
            let size = self.per_buffer_cache_size_kb.value;
            return vec![(Bytes::kib(size), self.max_device_cache_size_kb.value / size)];
        };
        sizes
            .iter()
            .zip(&self.gpu_bounce_buffer_slab_count)
            .map(|(&size, &count)| (Bytes::kib(1) * size, count.into()))
            .collect()
    }

    /// Refuses what cuFile would refuse.
    pub fn check(&self) -> Result<()> {
        let (chunk, buffer) = (self.max_direct_io_size_kb.clone().unwrap_or(64.into()), &self.per_buffer_cache_size_kb);
        let gpu_slabs = self.gpu_bounce_buffer_slab_size_kb.as_ref();
        let (slabs, counts) = (&self.posix_pool_slab_size_kb, &self.posix_pool_slab_count);
        let rules = [
            (
                chunk.is_multiple_of(64) && (64..=16_384).contains(&chunk.value),
                &chunk.origin,
                "`max_direct_io_size_kb` is a multiple of 64, from 64 to 16384",
            ),
            (
                gpu_slabs.is_none_or(|sizes| {
                    sizes.is_sorted()
                        && sizes.first() >= Some(&4)
                        && sizes.len() == self.gpu_bounce_buffer_slab_count.len()
                }),
                gpu_slabs.map_or(&self.origin, |sizes| &sizes.origin),
                "the GPU bounce buffers' slabs are rising sizes of 4 or more, with a count for each",
            ),
            (
                buffer.is_multiple_of(4) && (4..=16_384).contains(&buffer.value),
                &buffer.origin,
                "`per_buffer_cache_size_kb` is a multiple of 4, from 4 to 16384",
            ),
            (
                (1..=256).contains(&self.io_batchsize.value),
                &self.io_batchsize.origin,
                "`io_batchsize` lies between 1 and the driver's limit of 256",
            ),
            (
                self.min_io_threshold_size_kb.value >= 4,
                &self.min_io_threshold_size_kb.origin,
                "`min_io_threshold_size_kb` is at least 4",
            ),
            (
                !slabs.is_empty() && slabs.is_sorted() && slabs[0] >= 4,
                &slabs.origin,
                "`posix_pool_slab_size_kb` lists rising sizes, of 4 or more",
            ),
            (
                counts.len() == slabs.len() && !counts.contains(&0),
                counts.origin.or(&slabs.origin),
                "`posix_pool_slab_count` gives a count of 1 or more for each slab size",
            ),
        ];
        rules.iter().find(|(holds, ..)| !holds).map_or(Ok(()), |(_, origin, rule)| Err(origin.error(*rule)))
    }
}
