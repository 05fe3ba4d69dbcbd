//! gdsio's job files.

use std::sync::Arc;

use indexmap::IndexSet;

use super::ini::{self, Section, Sections, Variables};
use super::text::binary_size;
use crate::input::settings::match_word;
use crate::input::{Error, Result, Source};
use crate::units::{Bytes, Time};

/// gdsio's `XferType` for each `-x` and `xfer_type`.
pub const XFER_TYPES: [&str; 8] =
    ["GPUD", "CPUONLY", "CPU_GPU", "CPU_ASYNC_GPU", "CPU_CACHED_GPU", "ASYNC", "GPU_BATCH", "GPU_BATCH_STREAM"];
/// The operation for each `-I`.
pub const OPERATIONS: [&str; 4] = ["read", "write", "randread", "randwrite"];
/// The size of a file that neither `-s` nor `size` gives.
pub const USUAL_FILE: Bytes = Bytes::gib(1);
const MAX_THREADS: u32 = 65_536;

/// One job section, with `[global]` and gdsio's defaults filled in.
#[derive(Clone, Debug, PartialEq)]
pub struct Job {
    pub name: String,
    /// An index into [`XFER_TYPES`].
    pub xfer_type: u32,
    /// One of [`OPERATIONS`].
    pub op: &'static str,
    pub gpu: u32,
    pub numa: Option<u32>,
    /// The batch size, for the batch types.
    pub threads: u32,
    pub sizes: Sizes,
    pub file_size: Option<Bytes>,
    pub offset: Bytes,
    pub runtime: Option<Time>,
    /// The directory, file or URL.
    pub target: Option<String>,
    /// The threads share one file.
    pub shared_file: bool,
    pub skip_register: bool,
    pub nvlinks: bool,
    pub unaligned: bool,
    pub alignment: Option<Bytes>,
    /// The file is opened without O_DIRECT.
    pub buffered: bool,
    /// The buffer is in host memory (`-m` 2 to 4).
    pub host_buffer: bool,
    pub verify: bool,
    pub read_percent: Option<u32>,
}

pub fn detect(text: &str) -> bool {
    let own = ["xfer_type", "gpu_dev_id", "num_threads", "enable_nvlinks"];
    text.lines().any(|line| ini::section_name(line).is_some())
        && text.lines().filter_map(ini::option).any(|(key, _)| own.contains(&key.as_str()))
}

pub fn read(source: &Arc<Source>, variables: Variables) -> Result<Sections<Job>> {
    let mut ini = ini::read(source, variables, |key| key)?;
    let (mut jobs, mut unmodelled) = (Vec::<Job>::new(), IndexSet::new());
    for mut section in ini.jobs {
        let written = job(&mut section)?;
        let job = written.clone().with_globals_of(jobs.first().unwrap_or(&written));
        if job != written {
            ini.warnings.push(format!(
                "{}: job `{}` changes options that gdsio has only once, such as rw or bs, so the first job's hold",
                source.name, job.name
            ));
        }
        jobs.push(job);
        unmodelled.extend(section.left().filter(|key| key != "name"));
    }
    Ok(Sections { jobs, unmodelled: unmodelled.into_iter().collect(), warnings: ini.warnings })
}

impl Job {
    /// A job has only its place, its threads and its file to itself.
    fn with_globals_of(self, first: &Self) -> Self {
        let Self { name, gpu, numa, threads, file_size, offset, target, shared_file, .. } = self;
        Self { name, gpu, numa, threads, file_size, offset, target, shared_file, ..first.clone() }
    }
}

fn job(section: &mut Section) -> Result<Job> {
    let file: Option<String> = section.value("filename")?;
    Ok(Job {
        name: section.name.clone(),
        xfer_type: section.count("xfer_type", 0, XFER_TYPES.len() as u32 - 1)?.unwrap_or(0),
        op: section.take("rw", |text| match_word(&OPERATIONS.map(|op| (op, op)), &text.into()))?.unwrap_or("read"),
        gpu: section.count("gpu_dev_id", 0, 1023)?.unwrap_or(0),
        numa: section.count("numa_node", 0, 1023)?,
        threads: section.count("num_threads", 1, MAX_THREADS)?.unwrap_or(1),
        sizes: section.take("bs", Sizes::read)?.unwrap_or_default(),
        file_size: section.size("size")?.filter(|size| size.0 > 0).or(Some(USUAL_FILE)),
        offset: section.size("start_offset")?.unwrap_or_default(),
        runtime: section.count("runtime", 0, 8_640_000)?.filter(|s| *s > 0).map(|s| Time::secs(s.into())),
        shared_file: file.is_some(),
        target: file.or(section.value("directory")?).or(section.value("rdma_url")?),
        skip_register: section.flag("skip_bufregister")?,
        nvlinks: section.flag("enable_nvlinks")?,
        unaligned: section.flag("unaligned_random")?,
        alignment: section.size("alignment_size")?.filter(|size| size.0 > 0),
        buffered: section.flag("fd_type")?,
        host_buffer: section.count("mem_type", 0, 4)? >= Some(2),
        verify: section.flag("do_verify")?,
        read_percent: section.count("rwmixread", 0, 100)?,
    })
}

/// The request sizes of one run. Each thread cycles through them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sizes {
    pub least: Bytes,
    /// The largest and the step, if there are several.
    pub range: Option<(Bytes, Bytes)>,
}

impl Default for Sizes {
    fn default() -> Self {
        Self { least: Bytes::mib(1), range: None }
    }
}

impl Sizes {
    /// Reads `1M` or `min:max:step`.
    pub fn read(text: &str) -> Result<Self> {
        match text.split(':').map(binary_size).collect::<Result<Vec<_>>>()?[..] {
            [least] if least.0 > 0 => Ok(Self { least, range: None }),
            [least, most, step] if least.0 > 0 && least <= most && step.0 > 0 => {
                Ok(Self { least, range: Some((most, step)) })
            }
            _ => {
                Err(Error::new(format!("`{text}` is not a request size"))
                    .help("give a size above zero, or min:max:step"))
            }
        }
    }

    /// The largest that the steps reach.
    pub fn most(self) -> Bytes {
        self.range.map_or(self.least, |(most, step)| self.least + step * ((most - self.least).0 / step.0))
    }

    pub fn mean(self) -> Bytes {
        Bytes(self.least.0.midpoint(self.most().0))
    }

    /// The standard deviation of a uniform distribution that rounds to these sizes, and what it is rounded to.
    pub fn spread(self) -> Option<(Bytes, Bytes)> {
        let grain = self.range.filter(|_| self.most() > self.least)?.1.min(self.least);
        Some((Bytes(((self.most() - self.least + grain).as_f64() / 12_f64.sqrt()) as u64), grain))
    }
}
