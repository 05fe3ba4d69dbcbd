//! What an application asks for, what it gets, and why.

use crate::engine::Label;
use crate::input::settings::words;
use crate::units::{Bytes, Op};

words! {
    /// What the application asks for. What it gets is a route.
    pub enum Path {
        /// Synchronous cuFile calls (gdsio `-x 0`). Between GPUs: peer-to-peer copies or GPUDirect RDMA.
        Gds = "gds",
        /// O_DIRECT into pinned host memory, then a copy (`-x 2`).
        Bounce = "bounce",
        /// cuFile, forced into compatibility mode.
        Compat = "compat",
        /// Buffered I/O into pinned memory, then a copy (`-x 4`).
        PageCache = "page-cache",
        /// O_DIRECT into host memory, and no further (`-x 1`).
        Host = "host",
        /// Buffered I/O into ordinary memory, then a copy that the driver stages.
        Pageable = "pageable",
        /// As `bounce`, in pieces, so that one is copied while the next is read.
        Pipelined = "pipelined",
        /// cuFile's batch calls from one thread (`-x 6`). `threads` is the batch size.
        GdsBatch = "gds-batch",
        /// cuFile's stream calls (`-x 5`).
        GdsStream = "gds-stream",
        /// cuFile over the kernel's P2PDMA instead of nvidia-fs.
        P2pdma = "p2pdma",
        /// As `bounce`, with TCP in place of RDMA.
        Tcp = "tcp",
    }
}

/// One read or write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Request {
    /// Which of the job's GPUs it is for, counted from 0.
    pub gpu: u32,
    /// Which of that GPU's threads issues it.
    pub thread: u32,
    pub op: Op,
    /// Files start on different drives of a layout.
    pub file: u32,
    pub offset: Bytes,
    pub size: Bytes,
    /// It continues where the thread's last request ended, so read-ahead can help.
    pub sequential: bool,
    /// The file is opened first.
    pub opens: bool,
    /// A write that ends only when it is durable.
    pub durable: bool,
    /// The first entry of a batch, which pays for the call.
    pub leads_batch: bool,
    /// The data is in the node's page cache.
    pub cached: bool,
}

impl Request {
    /// The largest request. Linux itself moves at most 2 GiB in one call.
    pub const MAX_SIZE: Bytes = Bytes::gib(4);

    /// A request of thread 0 at the start of file 0.
    pub fn new(gpu: u32, op: Op, size: Bytes) -> Self {
        Self {
            gpu,
            thread: 0,
            op,
            file: 0,
            offset: Bytes::ZERO,
            size,
            sequential: false,
            opens: false,
            durable: false,
            leads_batch: false,
            cached: false,
        }
    }
}

impl Path {
    /// By the number of gdsio's `-x`.
    pub const OF_GDSIO: [Self; 8] = {
        use Path::{Bounce, Gds, GdsBatch, GdsStream, Host, PageCache};
        [Gds, Host, Bounce, Bounce, PageCache, GdsStream, GdsBatch, GdsBatch]
    };

    /// Whether it goes through the page cache.
    pub fn is_buffered(self) -> bool {
        matches!(self, Self::PageCache | Self::Pageable)
    }

    /// Whether the application calls cuFile.
    pub fn uses_cufile(self) -> bool {
        matches!(self, Self::Gds | Self::Compat | Self::GdsBatch | Self::GdsStream | Self::P2pdma)
    }
}

words! {
    /// The way that an I/O's data really goes.
    #[derive(Default)]
    pub enum RouteKind {
        /// Straight into or out of the application's GPU buffer.
        #[default]
        Direct = "direct",
        /// Through one of cuFile's buffers on the same GPU.
        GpuBounce = "gpu-bounce",
        /// Through a buffer on another GPU, nearer the storage.
        GpuStaged = "gpu-staged",
        /// Through host memory.
        HostBounce = "host-bounce",
        /// To or from host memory, and no further.
        Host = "host",
        /// Through the page cache, and to or from the storage.
        Buffered = "buffered",
        /// Out of host memory, without the storage.
        CacheHit = "cache-hit",
        Nvlink = "nvlink",
    }
}

words! {
    /// Why an I/O did not go the way that was asked for.
    pub enum Detour {
        Forced = "compatibility mode is forced",
        NoDriver = "nvidia-fs is not loaded",
        NoPeermem = "nvidia-peermem is not loaded",
        NoGpudirect = "the GPU does not offer GPUDirect",
        OldGpu = "the GPU is too old for this CUDA version",
        OldCuda = "the CUDA version is too old",
        FileSystem = "the file system has no GDS support",
        NoP2pdma = "P2PDMA does not support this storage",
        Protocol = "the protocol has no GDS path",
        NoRdma = "RDMA is not available end to end",
        NoAddresses = "rdma_dev_addr_list is empty",
        WritesOff = "GDS writes are off for this storage",
        SmallIo = "the request is too small for RDMA or GDS",
        NoAsync = "batch and stream calls have no GDS path here",
        OffsetUnaligned = "offset not 4 KiB aligned",
        SizeUnaligned = "size not 4 KiB aligned",
        BufferUnaligned = "buffer not 4 KiB aligned",
        Unregistered = "buffer not registered",
        Managed = "buffer is managed memory",
        Bar1Full = "BAR1 is full, so the buffer could not be registered",
        PinnedCap = "max_device_pinned_mem_size_kb is reached, so the buffer could not be registered",
        NoBounceBuffer = "no room in BAR1 for a bounce buffer",
        DynamicRouting = "dynamic routing avoids the root complex",
        NoPeerAccess = "the GPUs have no peer access",
    }
}

words! {
    /// Why a stage is in a route.
    pub enum StageKind {
        Software = "system call and driver",
        Open = "open",
        Register = "buffer registration",
        Batch = "batch submission",
        Stream = "stream call",
        ThreadPool = "cuFile thread",
        BounceBuffer = "bounce buffer",
        PageCache = "page cache",
        DriveCommand = "drive command",
        DriveLatency = "drive latency",
        DriveDma = "drive transfer",
        Flush = "flush",
        Wake = "interrupt",
        CpuCopy = "CPU copy",
        CopyCall = "cudaMemcpy call",
        HostCopy = "host-GPU copy",
        OnGpuCopy = "copy on the GPU",
        PeerCopy = "GPU-GPU copy",
        Slot = "request slot",
        NetworkLatency = "network latency",
        NicDma = "network transfer",
        Tcp = "TCP stack",
        Server = "server",
        Verify = "fill or check",
        Timeout = "timeout",
    }
}

impl From<StageKind> for Label {
    fn from(kind: StageKind) -> Self {
        Self(kind as u8)
    }
}

impl From<Label> for StageKind {
    fn from(label: Label) -> Self {
        Self::WORDS[usize::from(label.0)].1
    }
}

impl StageKind {
    /// Who moves the data in a transfer with this purpose.
    pub fn mover(self) -> &'static str {
        match self {
            Self::DriveDma => "the drive's DMA engine",
            Self::NicDma => "the NICs' DMA engines",
            Self::HostCopy | Self::PeerCopy => "a GPU's copy engine",
            _ => "a CPU core",
        }
    }
}
