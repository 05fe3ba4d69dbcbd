//! The `[job.NAME]` table.

use super::ai::Preset;
use super::ai::spec::{CheckpointSpec, KvCacheSpec, Mode, ModelLoadSpec, TrainingSpec};
use super::draw::Shape;
use crate::formats::trace::TraceOptions;
use crate::input::settings::{settings, words};
use crate::input::{Fraction, FromItem, Item, Located, Named, Names, Result};
use crate::path::{Buffer, Memory, Path};
use crate::units::{Bytes, Op, PerSecond, Time};

words! {
    pub enum Pattern {
        Read = "read",
        Write = "write",
        RandomRead = "randread",
        RandomWrite = "randwrite",
        Mixed = "rw",
        RandomMixed = "randrw",
        /// An RDMA send to a `peer`: a write that the receiver's CPU also handles.
        Send = "send",
    }
}

words! {
    pub enum Replay {
        /// At the recorded times.
        Timed = "timed",
        /// As fast as each thread's order allows.
        Fast = "fast",
    }
}

words! {
    pub enum Mapping {
        /// Its rank's or GPU's, where the trace names one. Otherwise threads or devices are dealt over the GPUs.
        Threads = "threads",
        /// Files are dealt over the GPUs.
        Files = "files",
        /// The GPUs take records in turn.
        Requests = "requests",
        /// Every GPU replays the whole trace, on files of its own.
        Copies = "copies",
    }
}

/// A file name, or a table of options.
#[derive(Clone, Debug)]
pub struct Trace(pub TraceOptions);

impl FromItem for Trace {
    fn from_item(item: &Item) -> Result<Self> {
        TraceOptions::read(item).map(Self)
    }

    fn schema() -> serde_json::Value {
        serde_json::json!({"title": "file, or table", "anyOf": [String::schema(), TraceOptions::schema()]})
    }
}

settings! {
    /// A workload on some GPUs.
    pub struct JobSpec {
        /// The GPUs: a group, a member, a node or a list. Unset, all.
        gpus: Names;
        /// The storage. Unset: the only one, or the nearest local drives.
        storage: Option<Located<String>>;
        /// In place of storage, the GPUs at the other end, paired with `gpus` in order; or `next-node`.
        peer: Names;
        /// The memory at the peer's end. Unset: as at this end.
        peer_memory: Option<Memory>;
        /// Pins the job to a path, whatever `paths` says.
        path: Option<Path>;
        /// The NICs to use, in place of those that the real stack would choose.
        nic: Names;
        /// The NICs to use at the peer's end.
        peer_nic: Names;
        /// The socket that holds the host buffers. Unset: each GPU's own.
        numa: Option<Located<u32>>;
        /// How the GPU buffers are allocated and registered.
        buffer: Buffer = "registered";
        /// What each thread registers, if more than one request.
        buffer_size: Option<Bytes>;
        /// Where in its buffer a request lands. GDS wants a multiple of 4 KiB.
        buffer_offset: Bytes;
        /// The application lets GPUs reach each other directly (gdsio `-p`).
        peer_access: bool = "true";
        /// The share of buffered reads that hit the page cache.
        cache_hit: Fraction;
        /// When the job starts.
        start: Time;
        /// What each request does.
        op: Located<Pattern> = "read";
        /// The share of reads in `rw` and `randrw`.
        read_share: Fraction = "0.5";
        /// The size of a request; the mean, if it has a distribution. Unset: 1 MiB.
        size: Option<Located<Bytes>>;
        /// How sizes vary. They are rounded to `alignment`, or else to 4 KiB.
        size_distribution: Shape = "fixed";
        /// The standard deviation of the sizes. Unset: half of `size`.
        size_spread: Option<Located<Bytes>>;
        /// Threads for each GPU. With a `peer`, queue pairs; on `gds-batch`, the batch size. With a `trace`, for each of its streams. Unset: 1; 256 with a `rate`; 64 in a timed replay.
        threads: Option<Located<u32>>;
        /// Requests that each thread keeps in flight.
        depth: Located<u32> = "1";
        /// On `gds-batch`, entries are resubmitted as they complete, and not batch by batch.
        refill: bool;
        /// The size of each thread's file.
        file_size: Located<Bytes> = "1 GiB";
        /// The first offset.
        offset: Bytes;
        /// Random offsets are multiples of this. Unset: of `size`.
        alignment: Option<Located<Bytes>>;
        /// The job ends once each thread has moved this much.
        total: Option<Located<Bytes>>;
        /// Each request opens a file first.
        open_each: bool;
        /// Each write ends only when it is durable.
        fsync: bool;
        /// The application fills each buffer before a write and checks it after a read (gdsio `-V`).
        verify: bool;
        /// Makes the job open-loop: requests a second for each GPU.
        rate: Option<PerSecond>;
        /// With `rate`: how the gaps between arrivals vary.
        arrivals: Shape = "poisson";
        /// The standard deviation of those gaps over their mean. Above 1, arrivals come in bursts.
        arrival_spread: Located<f64> = "0.5";
        /// GPU time spent on each request's data.
        compute: Option<Time>;
        /// With `compute`: requests read ahead of the one being computed on.
        prefetch: u32;
        /// A trace file to replay, or a table with its `file` and options.
        trace: Option<Trace>;
        /// How a trace is replayed.
        replay: Replay = "timed";
        /// Which GPU replays each record of a trace.
        map: Mapping = "threads";
        /// GPUs for single threads, ranks or devices of a trace, by their names in it. The job's GPUs count from 0.
        map_to: Named<Located<u32>>;
        /// Speeds up the job's own clock: its arrivals, its compute and the times of its trace.
        speed: Located<f64> = "1";
        /// Makes it a training job.
        training: Option<Preset<TrainingSpec>>;
        /// Makes it the saving and restoring of a checkpoint.
        checkpoint: Option<Preset<CheckpointSpec>>;
        /// Makes it the loading of a model at a cold start.
        model_load: Option<Preset<ModelLoadSpec>>;
        /// Makes it the offload and reload of a KV cache.
        kv_cache: Option<Preset<KvCacheSpec>>;
    }
}

impl JobSpec {
    /// The path that the job takes, whatever the scenario's `paths` says.
    pub fn pinned_path(&self) -> Option<Path> {
        let drains_from_host = self.checkpoint.as_ref().is_some_and(|checkpoint| checkpoint.mode == Mode::Async);
        self.path.or(drains_from_host.then_some(Path::Host))
    }

    /// Whether its own keys describe its requests, and not a trace or a planner's table.
    pub fn is_synthetic(&self) -> bool {
        let tables =
            [self.training.is_some(), self.checkpoint.is_some(), self.model_load.is_some(), self.kv_cache.is_some()];
        self.trace.is_none() && !tables.contains(&true)
    }

    pub fn is_mixed(&self) -> bool {
        matches!(*self.op, Pattern::Mixed | Pattern::RandomMixed)
    }

    /// Whether all its requests are of one size and one direction, and come from storage.
    pub fn is_uniform(&self) -> bool {
        let varied =
            self.training.is_some() || self.checkpoint.is_some() || self.kv_cache.is_some() || self.trace.is_some();
        !varied && self.size_distribution == Shape::Fixed && !self.is_mixed()
    }

    /// A job in the same place that makes one `typical` request on each GPU, and so shows the route cheaply.
    pub fn in_miniature(&self, (op, size): (Op, Bytes)) -> Self {
        let located = |value| Located { value, origin: self.origin.clone() };
        let mut job = Self { path: self.pinned_path(), file_size: located(size.max(*self.file_size)), ..self.clone() };
        (job.training, job.checkpoint, job.model_load, job.kv_cache, job.trace) = (None, None, None, None, None);
        (job.size, job.total) = (Some(located(size)), Some(located(size)));
        (job.threads, job.rate, job.compute, job.start) = (None, None, None, Time::ZERO);
        if op == Op::Write && *job.op == Pattern::Read {
            job.op.value = Pattern::Write;
        }
        job
    }

    /// A time of the job's own clock, at its `speed`.
    pub(super) fn paced(&self, time: Time) -> Time {
        time * (1.0 / *self.speed)
    }

    pub(super) fn size_or(&self, default: Bytes) -> Bytes {
        self.size.as_ref().map_or(default, |size| size.value)
    }

    pub(super) fn threads_or(&self, default: u32) -> u32 {
        self.threads.as_ref().map_or(default, |threads| threads.value)
    }
}
