//! What a job of gdsio or fio asks of the storage, and the keys of the gdssim job that asks the same.
//!
//! `import`, `gdssim gdsio` and calibration all translate through here, so that they give one answer for one job.

use serde_json::Value as Json;

use crate::formats::gdsio_job::USUAL_FILE;
use crate::formats::{fio_job, gdsio_job};
use crate::input::{Error, FromItem, Result};
use crate::path::{IoEngine, Path};
use crate::topology::Machine;
use crate::units::Bytes;
use crate::workload::spec::Pattern;

/// The storage that stands in for a benchmark's directory: all the local drives in RAID 0.
pub const ALL_DRIVES: &str = "all-drives";
pub const ALL_DRIVES_LAYOUT: &str = "striped";

/// By the number of gdsio's `-x`.
pub const GDSIO_PATHS: [Path; 8] = [
    Path::Gds,
    Path::Host,
    Path::Bounce,
    Path::Bounce,
    Path::PageCache,
    Path::GdsStream,
    Path::GdsBatch,
    Path::GdsBatch,
];
/// The `-x` whose host buffer is managed memory.
const MANAGED: u32 = 3;
/// The first CUDA version with cuFile's stream calls. Before it, gdsio made synchronous calls from a host callback.
const CUDA_STREAMS: f64 = 12.2;

/// The threads of one GPU. What is `None` or `false` leaves the scenario's own value.
#[derive(Clone, PartialEq)]
pub struct Load {
    path: Path,
    pattern: Pattern,
    /// Makes it a mix of reads and writes.
    pub read_percent: Option<f64>,
    size: Bytes,
    /// The distribution of the sizes, and its standard deviation.
    spread: Option<(&'static str, Bytes)>,
    pub threads: u32,
    pub depth: Option<u32>,
    /// Of each thread.
    pub file_size: Option<Bytes>,
    offset: Bytes,
    alignment: Option<Bytes>,
    pub numa_node: Option<u32>,
    buffer: Option<&'static str>,
    peer_access: Option<bool>,
    verifies: bool,
    pub engine: Option<IoEngine>,
    pub polls: bool,
    pub uses_default_stream: bool,
}

impl Load {
    pub fn new(path: Path, pattern: Pattern, size: Bytes, threads: u32) -> Self {
        Self {
            path,
            pattern,
            size,
            threads,
            read_percent: None,
            spread: None,
            depth: None,
            file_size: None,
            offset: Bytes::ZERO,
            alignment: None,
            numa_node: None,
            buffer: None,
            peer_access: None,
            verifies: false,
            engine: None,
            polls: false,
            uses_default_stream: false,
        }
    }

    pub fn of_gdsio(job: &gdsio_job::Job) -> Result<Self> {
        let path = match GDSIO_PATHS[job.xfer_type as usize] {
            Path::Gds if job.host_buffer => Path::Host,
            Path::Bounce if job.buffered => Path::PageCache,
            Path::Host if job.buffered => Path::HostPageCache,
            path => path,
        };
        // Unaligned offsets are drawn at random.
        let pattern = match Pattern::from_item(&job.op.into())? {
            Pattern::Read if job.unaligned => Pattern::RandomRead,
            Pattern::Write if job.unaligned => Pattern::RandomWrite,
            pattern => pattern,
        };
        let sharers = if job.shared_file && job.file_size.is_some() { job.threads } else { 1 };
        let share = Bytes((job.file_size.unwrap_or(USUAL_FILE) - job.offset).0 / u64::from(sharers));
        let spread = job.sizes.spread();
        Ok(Self {
            read_percent: job.read_percent.map(f64::from),
            spread: spread.map(|(spread, _)| ("uniform", spread)),
            file_size: Some(share.max(job.sizes.most())),
            offset: job.offset,
            alignment: job.alignment.or(job.unaligned.then_some(Bytes(1))).or(spread.map(|(_, grain)| grain)),
            numa_node: job.numa,
            buffer: if job.xfer_type == MANAGED {
                Some("managed")
            } else {
                job.skip_register.then_some("unregistered")
            },
            peer_access: Some(job.nvlinks),
            verifies: job.verify,
            ..Self::new(path, pattern, job.sizes.mean(), job.threads)
        })
    }

    /// The load of the `clones` of a job that run on one GPU.
    pub fn of_fio(job: &fio_job::Job, clones: u32) -> Result<Self> {
        let uses_gpu = job.engine == "libcufile";
        let path = match (uses_gpu, job.posix, job.direct) {
            (true, false, _) => Path::Gds,
            (true, true, true) => Path::Bounce,
            (true, true, false) => Path::PageCache,
            (false, _, true) => Path::Host,
            (false, _, false) => Path::HostPageCache,
        };
        let moment = |power| job.sizes.iter().map(|(size, share)| size.as_f64().powi(power) * share).sum::<f64>();
        let (mean, spread) = (moment(1).round(), (moment(2) - moment(1).powi(2)).max(0.0).sqrt().round());
        let varies = job.sizes.len() > 1 && spread > 0.0;
        let smallest = job.sizes.iter().map(|(size, _)| *size).min();
        Ok(Self {
            read_percent: job.pattern.ends_with("rw").then_some(job.read_percent),
            spread: varies.then_some(("lognormal", Bytes(spread as u64))),
            depth: Some(job.depth).filter(|depth| *depth > 1),
            file_size: job.file_size.map(|size| size.max(job.largest_size())),
            offset: job.offset,
            alignment: job.alignment.or(smallest.filter(|_| varies)),
            // fio never lets one GPU reach another.
            peer_access: uses_gpu.then_some(false),
            engine: IoEngine::WORDS.iter().find(|(word, _)| *word == job.engine).map(|(_, engine)| *engine),
            polls: job.polls,
            ..Self::new(path, Pattern::from_item(&job.pattern.into())?, Bytes(mean as u64), clones)
        })
    }

    pub fn path_on(&self, machine: &Machine) -> Path {
        match self.path {
            Path::GdsStream if machine.software.cuda.is_some_and(|cuda| cuda < CUDA_STREAMS) => Path::GdsCallback,
            path => path,
        }
    }

    /// The socket that holds its NUMA node, if it names one.
    pub fn socket_on(&self, machine: &Machine) -> Result<Option<usize>> {
        let Some(node) = self.numa_node else { return Ok(None) };
        let mut nodes = 0_u32;
        let holds = |&socket: &_| {
            nodes = nodes.saturating_add(machine.socket(socket).numa_nodes);
            node < nodes
        };
        machine.sockets.iter().position(holds).map(Some).ok_or_else(|| {
            Error::new(format!("the job names NUMA node {node}, but the machine has {nodes}"))
                .help("where a socket has several, set its `numa_nodes`")
        })
    }

    /// The keys of its job on `machine`, whose storage `is_local` or is behind a network.
    pub fn keys(&self, machine: &Machine, is_local: bool) -> Result<Vec<(&'static str, Json)>> {
        let pattern = match self.pattern {
            pattern if self.read_percent.is_none() => pattern,
            Pattern::RandomRead | Pattern::RandomWrite | Pattern::RandomMixed => Pattern::RandomMixed,
            _ => Pattern::Mixed,
        };
        let keys = [
            ("op", pattern.word().into()),
            ("read_share", self.read_percent.map(|percent| percent / 100.0).into()),
            ("size", self.size.exact().into()),
            ("size_distribution", self.spread.map(|(shape, _)| shape).into()),
            ("size_spread", self.spread.map(|(_, spread)| spread.exact()).into()),
            ("threads", self.threads.into()),
            ("depth", self.depth.into()),
            ("file_size", self.file_size.map(Bytes::exact).into()),
            // Large files on an md array start on the same drive, and the entries of a batch cannot drift apart.
            ("one_file", (self.path == Path::GdsBatch && is_local).then_some(true).into()),
            ("offset", (self.offset.0 > 0).then(|| self.offset.exact()).into()),
            ("alignment", self.alignment.map(Bytes::exact).into()),
            ("numa", self.socket_on(machine)?.into()),
            ("buffer", self.buffer.into()),
            ("peer_access", self.peer_access.into()),
            ("verify", self.verifies.then_some(true).into()),
            ("engine", self.engine.map(IoEngine::word).into()),
            ("polling", self.polls.then_some(true).into()),
            ("default_stream", self.uses_default_stream.then_some(true).into()),
        ];
        Ok(keys.into_iter().filter(|(_, value): &(_, Json)| !value.is_null()).collect())
    }
}
