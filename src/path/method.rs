//! How an application does its I/O. A path is a name for one way.

use crate::input::settings::words;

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
        /// Buffered I/O into host memory, and no further (`-x 1 -O 1`).
        HostPageCache = "host-page-cache",
        /// Buffered I/O into ordinary memory, then a copy that the driver stages.
        Pageable = "pageable",
        /// As `bounce`, in pieces, so that one is copied while the next is read.
        Pipelined = "pipelined",
        /// cuFile's batch calls from one thread (`-x 6`). `threads` is the batch size.
        GdsBatch = "gds-batch",
        /// cuFile's stream calls (`-x 5`).
        GdsStream = "gds-stream",
        /// Synchronous cuFile calls from a stream's host callback (`-x 5` before CUDA 12.2).
        GdsCallback = "gds-callback",
        /// cuFile over the kernel's P2PDMA instead of nvidia-fs.
        P2pdma = "p2pdma",
        /// As `bounce`, with TCP in place of RDMA.
        Tcp = "tcp",
    }
}

words! {
    /// The kind of memory that a job's GPU buffers are.
    pub enum Buffer {
        /// Registered once, and reused.
        Registered = "registered",
        Unregistered = "unregistered",
        /// Registered for each request, and released after it.
        PerRequest = "registered-each-time",
        Managed = "managed",
    }
}

words! {
    pub enum Memory {
        Gpu = "gpu",
        Host = "host",
    }
}

words! {
    /// How a thread hands O_DIRECT requests to the drive.
    pub enum IoEngine {
        /// read and write.
        Sync = "sync",
        Libaio = "libaio",
        IoUring = "io_uring",
        /// A driver in the application, which always polls.
        Spdk = "spdk",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    Cufile(Call),
    /// POSIX with O_DIRECT.
    Direct,
    /// POSIX through the page cache.
    Buffered,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Call {
    Sync,
    Batch,
    Stream,
    Callback,
}

/// What becomes of data that arrives in host memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Staging {
    /// It stays there.
    None,
    Pinned,
    /// It is copied piece by piece, while the next piece is read.
    Pipelined,
    /// The driver copies it through a pinned buffer of its own.
    Pageable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IoMethod {
    pub api: Api,
    pub staging: Staging,
    pub forces_compat: bool,
    pub forces_p2pdma: bool,
    pub forces_tcp: bool,
}

impl Path {
    pub fn method(self) -> IoMethod {
        let of =
            |api, staging| IoMethod { api, staging, forces_compat: false, forces_p2pdma: false, forces_tcp: false };
        let cufile = |call| of(Api::Cufile(call), Staging::Pinned);
        match self {
            Self::Gds => cufile(Call::Sync),
            Self::GdsBatch => cufile(Call::Batch),
            Self::GdsStream => cufile(Call::Stream),
            Self::GdsCallback => cufile(Call::Callback),
            Self::Compat => IoMethod { forces_compat: true, ..cufile(Call::Sync) },
            Self::P2pdma => IoMethod { forces_p2pdma: true, ..cufile(Call::Sync) },
            Self::Bounce => of(Api::Direct, Staging::Pinned),
            Self::Pipelined => of(Api::Direct, Staging::Pipelined),
            Self::Host => of(Api::Direct, Staging::None),
            Self::Tcp => IoMethod { forces_tcp: true, ..of(Api::Direct, Staging::Pinned) },
            Self::PageCache => of(Api::Buffered, Staging::Pinned),
            Self::HostPageCache => of(Api::Buffered, Staging::None),
            Self::Pageable => of(Api::Buffered, Staging::Pageable),
        }
    }
}

impl IoMethod {
    pub fn uses_cufile(self) -> bool {
        matches!(self.api, Api::Cufile(_))
    }

    pub fn calls(self, call: Call) -> bool {
        self.api == Api::Cufile(call)
    }

    /// Whether it asks for the data to bypass host memory.
    pub fn wants_direct(self) -> bool {
        self.uses_cufile() && !self.forces_compat
    }
}
