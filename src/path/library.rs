//! The `[library.NAME]` table: how an application's software reads and writes, and what that costs.

use super::method::{Api, Path, Staging};
use crate::input::settings::{settings, words};
use crate::input::{Fraction, Item, Located, Named, Result};
use crate::topology::catalogue;
use crate::units::{Bytes, Rate, Time};

words! {
    pub enum Access {
        /// As the job's path says.
        Any = "any",
        /// read and write, through the page cache.
        Buffered = "buffered",
        /// Reads are page faults in a mapping of the file.
        Mmap = "mmap",
        /// O_DIRECT.
        Direct = "direct",
    }
}

words! {
    /// The kinds of job that a library is made for.
    pub enum Purpose {
        Training = "training",
        Checkpoint = "checkpoint",
        ModelLoad = "model_load",
        KvCache = "kv_cache",
    }
}

settings! {
    /// An application's I/O software. The built-in ones are written the same way.
    pub struct LibrarySpec checked by brief_delays {
        /// A built-in library to start from.
        base: Option<Located<String>>;
        /// One line about it.
        description: Option<String>;
        /// Where its structure comes from.
        source: Option<String>;
        /// The kinds of job among whose remedies `explain` tries it.
        serves: Vec<Purpose>;
        /// It can call cuFile, and so take the GDS paths.
        cufile: bool;
        /// How it reaches files on the other paths. An object store is always read by GET.
        access: Access = "any";
        /// Its host buffers are ordinary memory, which the driver copies once more.
        pageable: bool;
        /// Requests in flight for each GPU, where a checkpoint, a model load or a KV cache does not say.
        threads: Option<Located<u32>>;
        /// The size of a request, where a checkpoint or a model load does not say.
        request: Option<Located<Bytes>>;
        /// A pool of so many threads does all the I/O of one GPU's process.
        pool: Option<Located<u32>>;
        /// The pool cuts each request into tasks of this size. With several threads they reach the storage out of order.
        task: Option<Located<Bytes>>;
        /// What one core gets through of the data that is read, besides the copies: checksums, parsing, new pages.
        read_rate: Option<Rate> => fit("200 MB/s", "200 GB/s");
        /// The same for data that is written.
        write_rate: Option<Rate> => fit("200 MB/s", "200 GB/s");
        /// What one core moves from a GPU into new host memory before a write.
        unload_rate: Option<Rate> => within("200 MB/s", "50 GB/s");
        /// What the one thread of a process hands from host memory to its GPU, whatever number of threads have read it.
        serial_rate: Option<Rate> => fit("500 MB/s", "100 GB/s");
        /// CPU time for each request.
        request_cost: Time => within("1 us", "5 ms");
        /// CPU time for each file.
        file_cost: Time => within("1 us", "50 ms");
        /// In a model load, each GPU reads all the weights and keeps its share.
        reads_whole: bool;
        /// In training, one worker loads a whole batch, and each keeps one batch ahead.
        whole_batches: bool;
        /// In training, the time that each step takes to receive its batch.
        hand_over: Time => within("100 us", "5 ms");
        /// How late a rank comes to the barrier on average. The last of N comes ln N times as late.
        lateness: Time => within("10 us", "2 ms");
        /// The same as a share of the step, on top of that.
        lateness_share: Fraction => within("0.001", "0.03");
    }
}

impl LibrarySpec {
    pub fn find(name: &Located<String>, own: &Named<Item>) -> Result<Self> {
        let spec: Self = catalogue::read_layers(&catalogue::named_layers("library", name, own)?)?;
        if let Some(count) = spec.threads.iter().chain(&spec.pool).find(|count| !(1..=4096).contains(&count.value)) {
            return Err(count.origin.error("this count lies between 1 and 4096"));
        }
        spec.request.iter().chain(&spec.task).try_for_each(super::storage::protocol::check_grain).map(|()| spec)
    }

    /// The path that it takes when it is asked for `path`, on files or on `objects`.
    pub fn path_for(&self, path: Path, objects: bool) -> Path {
        let method = path.method();
        let is_buffered = match self.access {
            _ if method.uses_cufile() || method.forces_tcp => return path,
            _ if objects => false,
            Access::Any => method.api == Api::Buffered,
            Access::Buffered | Access::Mmap => true,
            Access::Direct => false,
        };
        match (method.staging, is_buffered) {
            (Staging::None, true) => Path::HostPageCache,
            (Staging::None, false) => Path::Host,
            (Staging::Pipelined, false) => Path::Pipelined,
            (_, false) => Path::Bounce,
            (staging, true) if self.pageable || staging == Staging::Pageable => Path::Pageable,
            (_, true) => Path::PageCache,
        }
    }
}
