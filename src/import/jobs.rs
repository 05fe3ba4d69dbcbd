//! fio's and gdsio's jobs, as gdssim's.

use std::sync::Arc;

use super::page::Entry;
use crate::formats::{Variables, fio_job, gdsio_job};
use crate::input::{Error, Result, Source};
use crate::path::Path;
use crate::units::{Bytes, Time, compact};

/// By the number of gdsio's `-x`.
const GDSIO_PATHS: [Path; 8] = [
    Path::Gds,
    Path::Host,
    Path::Bounce,
    Path::Bounce,
    Path::PageCache,
    Path::GdsStream,
    Path::GdsBatch,
    Path::GdsBatch,
];
/// How long a closed loop is simulated. It is steady long before that.
const STEADY: Time = Time::millis(500);
/// How many arrivals an open loop needs for its percentiles.
const ENOUGH_ARRIVALS: f64 = 2000.0;

#[derive(Clone)]
pub struct Job {
    pub name: String,
    /// Empty for all.
    pub gpus: Vec<u32>,
    pub path: Path,
    /// Requests in flight on each GPU.
    pub in_flight: u64,
    pub entries: Vec<Entry>,
    /// How long to simulate it, unless it ends by itself.
    pub duration: Option<Time>,
}

pub struct JobFile {
    /// Stages run one after another, and the jobs of a stage at once.
    pub stages: Vec<(String, Vec<Job>)>,
    pub unmodelled: Vec<String>,
    pub warnings: Vec<String>,
}

/// The path of gdsio's `-x`, on a file that is `buffered` or opened with O_DIRECT.
pub fn gdsio_path(xfer: usize, buffered: bool) -> Path {
    match GDSIO_PATHS[xfer] {
        Path::Bounce if buffered => Path::PageCache,
        Path::Host if buffered => Path::HostPageCache,
        path => path,
    }
}

/// Adds `job` to `jobs`, or its GPUs to a job that differs in nothing else.
fn join(jobs: &mut Vec<Job>, job: Job) {
    let is_twin = |other: &&mut Job| {
        other.entries == job.entries && other.path == job.path && !other.gpus.iter().any(|gpu| job.gpus.contains(gpu))
    };
    match jobs.iter_mut().find(is_twin) {
        Some(twin) => twin.gpus.extend(job.gpus),
        None => jobs.push(job),
    }
}

fn duration(runtime: Option<Time>, needed: Time, start: Time) -> Option<Time> {
    Some(start + runtime.map_or(needed, |runtime| runtime.min(needed)))
}

impl JobFile {
    pub fn of_gdsio(source: &Arc<Source>, variables: Variables) -> Result<Self> {
        let file = gdsio_job::read(source, variables)?;
        let mut unmodelled = file.unmodelled;
        let mut jobs = Vec::new();
        file.jobs.iter().for_each(|job| join(&mut jobs, of_gdsio(job, &mut unmodelled)));
        Ok(Self { stages: vec![(String::new(), jobs)], unmodelled, warnings: file.warnings })
    }

    pub fn of_fio(source: &Arc<Source>, variables: Variables) -> Result<Self> {
        let file = fio_job::read(source, variables)?;
        if file.jobs.is_empty() {
            return Err(source.at_line(1, Error::new("no job reads or writes").help("trims are not modelled")));
        }
        let mut unmodelled = file.unmodelled;
        let stages = file
            .jobs
            .chunk_by(|_, next| !next.stonewall)
            .map(|stage| (stage[0].name.clone(), stage.iter().flat_map(|job| of_fio(job, &mut unmodelled)).collect()));
        Ok(Self { stages: stages.collect(), unmodelled, warnings: file.warnings })
    }
}

fn of_gdsio(job: &gdsio_job::Job, unmodelled: &mut Vec<String>) -> Job {
    let (path, size, spread) = (gdsio_path(job.xfer_type as usize, job.buffered), job.sizes.most(), job.sizes.spread());
    unmodelled.extend(match job.xfer_type {
        3 => Some("xfer_type 3 (taken as 2)".to_owned()),
        7 => Some("xfer_type 7 (taken as 6)".to_owned()),
        _ => None,
    });
    unmodelled.extend((job.mem_type > 1).then(|| "mem_type (the buffers are on the GPU)".to_owned()));
    unmodelled
        .extend(job.target.as_ref().map(|_| "directory and filename (the jobs use the machine's drives)".to_owned()));
    let mixed = job.read_percent.filter(|percent| (1..100).contains(percent));
    let op = mixed.map_or(job.op, |_| if job.op.starts_with("rand") { "randrw" } else { "rw" });
    let each = job
        .file_size
        .map(|all| all - job.offset)
        .map(|all| if job.shared_file { Bytes(all.0 / u64::from(job.threads)).max(size) } else { all.max(size) });
    let entries = [
        Some(Entry::new("op", op)),
        mixed.map(|percent| Entry::new("read_share", format!("{percent}%"))),
        Some(Entry::size("size", job.sizes.mean())),
        spread.map(|_| Entry::new("size_distribution", "uniform")),
        spread.map(|(spread, _)| Entry::size("size_spread", spread)),
        Some(Entry::new("threads", job.threads).note(if path == Path::GdsBatch { "the batch size" } else { "" })),
        each.map(|each| Entry::size("file_size", each)),
        each.filter(|_| job.runtime.is_none()).map(|each| Entry::size("total", each)),
        (job.offset.0 > 0).then(|| Entry::size("offset", job.offset)),
        job.alignment
            .or(job.unaligned.then_some(Bytes(1)))
            .or(spread.map(|(_, grain)| grain))
            .map(|grain| Entry::size("alignment", grain)),
        job.skip_register.then(|| Entry::new("buffer", "unregistered")),
        (!job.nvlinks).then(|| Entry::new("peer_access", false)),
        job.numa.map(|node| {
            Entry::new("numa", node).note("a NUMA node; as a socket, it keeps the host buffers there").commented()
        }),
    ];
    Job {
        name: job.name.clone(),
        gpus: vec![job.gpu],
        path,
        in_flight: job.threads.into(),
        entries: entries.into_iter().flatten().collect(),
        duration: duration(job.runtime, STEADY, Time::ZERO),
    }
}

/// fio deals a section's clones over its GPUs in turn, so some GPUs can get one more than others.
fn of_fio(job: &fio_job::Job, unmodelled: &mut Vec<String>) -> Vec<Job> {
    let path = match (job.engine == "libcufile", job.posix, job.direct) {
        (true, false, _) => Path::Gds,
        (true, true, true) => Path::Bounce,
        (true, true, false) => Path::PageCache,
        (false, _, true) => Path::Host,
        (false, _, false) => Path::HostPageCache,
    };
    unmodelled.extend(
        (path == Path::HostPageCache).then(|| "hits in the page cache (buffered reads are taken to miss)".to_owned()),
    );
    unmodelled.extend(
        (job.sizes.len() > 1)
            .then(|| "a list or range of sizes (taken as a distribution with its mean and spread)".to_owned()),
    );
    unmodelled.extend((job.think.is_some() && job.rate.is_some()).then(|| "thinktime with a rate".to_owned()));
    let mut jobs = Vec::new();
    for (turn, gpu) in job.gpus.iter().enumerate().take(job.clones as usize) {
        let clones = (job.clones - turn as u32).div_ceil(job.gpus.len() as u32);
        let needed = job.rate.map_or(STEADY, |rate| STEADY.max(Time::from_secs((ENOUGH_ARRIVALS / rate).min(3600.0))));
        let duration = duration(job.runtime, needed, job.delay.unwrap_or_default()).filter(|_| job.iolog.is_none());
        let in_flight = u64::from(clones) * u64::from(job.depth);
        join(
            &mut jobs,
            Job {
                name: job.name.clone(),
                gpus: vec![*gpu],
                path,
                in_flight,
                entries: fio_entries(job, clones),
                duration,
            },
        );
    }
    jobs
}

fn fio_entries(job: &fio_job::Job, clones: u32) -> Vec<Entry> {
    if let Some(iolog) = &job.iolog {
        let file = job.origin.resolve(iolog);
        return vec![
            Entry::new("trace", std::path::absolute(&file).unwrap_or(file).display().to_string()),
            Entry::new("threads", job.depth),
        ];
    }
    let largest = job.sizes.iter().map(|(size, _)| *size).max().unwrap_or_default();
    let mut entries = vec![
        Some(Entry::new("op", job.pattern)),
        job.pattern.ends_with("rw").then(|| Entry::new("read_share", format!("{}%", compact(job.read_percent)))),
    ];
    entries.extend(size_entries(job).into_iter().map(Some));
    entries.extend(match job.rate {
        Some(rate) => [
            Some(Entry::new("threads", clones.saturating_mul(job.depth))),
            Some(Entry::new("rate", format!("{}/s", rate * f64::from(clones)))),
            Some(Entry::new("arrivals", if job.poisson { "poisson" } else { "fixed" })),
            None,
        ],
        None => [
            Some(Entry::new("threads", clones)),
            (job.depth > 1).then(|| Entry::new("depth", job.depth)),
            job.total.map(|total| Entry::size("total", total.max(largest))),
            job.think.map(|think| Entry::time("compute", think).note("thinktime")),
        ],
    });
    entries.extend([
        job.file_size.map(|size| Entry::size("file_size", size.max(largest))),
        (job.offset.0 > 0).then(|| Entry::size("offset", job.offset)),
        job.delay.map(|delay| Entry::time("start", delay)),
        job.durable.then(|| Entry::new("fsync", true)),
    ]);
    entries.into_iter().flatten().collect()
}

fn size_entries(job: &fio_job::Job) -> Vec<Entry> {
    let moment = |power| job.sizes.iter().map(|(size, share)| size.as_f64().powi(power) * share).sum::<f64>();
    let (mean, spread) = (moment(1).round(), (moment(2) - moment(1).powi(2)).max(0.0).sqrt().round());
    let mut entries = vec![Entry::size("size", Bytes(mean as u64))];
    let smallest = job.sizes.iter().map(|(size, _)| *size).min().filter(|_| job.sizes.len() > 1 && spread > 0.0);
    if smallest.is_some() {
        entries
            .extend([Entry::new("size_distribution", "lognormal"), Entry::size("size_spread", Bytes(spread as u64))]);
    }
    entries.extend(job.alignment.or(smallest).map(|grain| Entry::size("alignment", grain)));
    entries
}
