//! fio's and gdsio's job files, as jobs: their loads, and how long and how fast each runs.

use super::jobs::{Job, JobFile};
use super::load::Load;
use super::page::Entry;
use super::site::Site;
use crate::formats::{Sections, fio_job, gdsio_job};
use crate::input::Result;
use crate::path::Path;
use crate::units::Time;

/// How long a closed loop is simulated. It is steady long before that.
const STEADY: Time = Time::millis(500);
/// How many arrivals an open loop needs for its percentiles.
const ENOUGH_ARRIVALS: f64 = 2000.0;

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

fn entries_of(load: &Load, site: &Site) -> Result<Vec<Entry>> {
    Ok(load.keys(&site.machine, true)?.into_iter().map(|(key, value)| Entry::new(key, value)).collect())
}

pub fn of_gdsio(read: Sections<gdsio_job::Job>, site: &Site) -> Result<JobFile> {
    let mut file = JobFile { unmodelled: read.unmodelled, warnings: read.warnings, ..JobFile::default() };
    let mut jobs = Vec::new();
    for job in &read.jobs {
        file.unmodelled.extend((job.xfer_type == 7).then(|| "xfer_type 7 (taken as 6)".to_owned()));
        let target = job.target.as_ref().map(|_| "directory and filename (the jobs use the machine's drives)");
        file.unmodelled.extend(target.map(str::to_owned));
        let mut load = Load::of_gdsio(job)?;
        if let Err(cause) = load.socket_on(&site.machine) {
            file.unmodelled.push(format!("numa_node ({})", cause.message()));
            load.numa_node = None;
        }
        let mut entries = entries_of(&load, site)?;
        entries.extend(load.file_size.filter(|_| job.runtime.is_none()).map(|each| Entry::size("total", each)));
        let job = Job {
            name: job.name.clone(),
            gpus: vec![job.gpu],
            path: load.path_on(&site.machine),
            in_flight: job.threads.into(),
            entries,
            duration: duration(job.runtime, STEADY, Time::ZERO),
        };
        join(&mut jobs, job);
    }
    file.stages.push((String::new(), jobs));
    Ok(file)
}

pub fn of_fio(read: Sections<fio_job::Job>, site: &Site) -> Result<JobFile> {
    let mut file = JobFile { unmodelled: read.unmodelled, warnings: read.warnings, ..JobFile::default() };
    for stage in read.jobs.chunk_by(|_, next| !next.stonewall) {
        let mut jobs = Vec::new();
        for section in stage {
            let own = clones_of(section, site)?;
            file.unmodelled.extend(approximations(section, own[0].path).map(str::to_owned));
            jobs.extend(own);
        }
        file.stages.push((stage[0].name.clone(), jobs));
    }
    Ok(file)
}

fn approximations(job: &fio_job::Job, path: Path) -> impl Iterator<Item = &'static str> {
    let all = [
        (path == Path::HostPageCache, "hits in the page cache (buffered reads are taken to miss)"),
        (job.sizes.len() > 1, "a list or range of sizes (taken as a distribution with its mean and spread)"),
        (job.think.is_some() && job.rate.is_some(), "thinktime with a rate"),
    ];
    all.into_iter().filter_map(|(applies, what)| applies.then_some(what))
}

/// fio deals a section's clones over its GPUs in turn, so some GPUs can get one more than others.
fn clones_of(section: &fio_job::Job, site: &Site) -> Result<Vec<Job>> {
    let needed = section.rate.map_or(STEADY, |rate| STEADY.max(Time::from_secs((ENOUGH_ARRIVALS / rate).min(3600.0))));
    let duration = duration(section.runtime, needed, section.delay.unwrap_or_default());
    let mut jobs = Vec::new();
    for (turn, gpu) in section.gpus.iter().enumerate().take(section.clones as usize) {
        let clones = (section.clones - turn as u32).div_ceil(section.gpus.len() as u32);
        let load = Load::of_fio(section, clones)?;
        let job = Job {
            name: section.name.clone(),
            gpus: vec![*gpu],
            path: load.path_on(&site.machine),
            in_flight: u64::from(clones) * u64::from(section.depth),
            entries: fio_entries(section, load, site)?,
            duration: duration.filter(|_| section.iolog.is_none()),
        };
        join(&mut jobs, job);
    }
    Ok(jobs)
}

fn fio_entries(job: &fio_job::Job, mut load: Load, site: &Site) -> Result<Vec<Entry>> {
    if let Some(iolog) = &job.iolog {
        let file = job.origin.resolve(iolog);
        return Ok(vec![
            Entry::new("trace", std::path::absolute(&file).unwrap_or(file).display().to_string()),
            Entry::new("threads", job.depth),
        ]);
    }
    let pace = match job.rate {
        Some(rate) => {
            // An open loop has a thread for each request in flight.
            let clones = load.threads;
            (load.threads, load.depth) = (clones.saturating_mul(job.depth), None);
            [
                Some(Entry::new("rate", format!("{}/s", rate * f64::from(clones)))),
                Some(Entry::new("arrivals", if job.poisson { "poisson" } else { "fixed" })),
            ]
        }
        None => [
            job.total.map(|total| Entry::size("total", total.max(job.largest_size()))),
            job.think.map(|think| Entry::time("compute", think).note("thinktime")),
        ],
    };
    let rest = [job.delay.map(|delay| Entry::time("start", delay)), job.durable.then(|| Entry::new("fsync", true))];
    Ok(entries_of(&load, site)?.into_iter().chain(pace.into_iter().chain(rest).flatten()).collect())
}
