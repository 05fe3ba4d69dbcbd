//! fio's `--output-format=json`, as points.

use std::sync::Arc;

use super::Report;
use crate::formats::fio_job::{QUEUED_ENGINES, SYNCHRONOUS_ENGINES};
use crate::formats::points::Point;
use crate::formats::text::binary_size;
use crate::input::{Error, FromItem, Item, Result, Source, Value};
use crate::units::Bytes;

/// The rates of jobs add up only if none ran this many times as long as another.
const UNEQUAL: f64 = 1.2;

pub fn detect(text: &str) -> bool {
    text.contains("\"fio version\"")
}

/// A point for each direction of each group of jobs. Several reports may follow one another.
pub fn read(source: &Arc<Source>) -> Result<Report> {
    let mut report = Report::default();
    for span in documents(source) {
        let root = Item::parse_json(source, span)?;
        let Some(Value::List(jobs)) = root.get("jobs").or(root.get("client_stats")).map(|jobs| &jobs.value) else {
            return Err(root.origin.error("fio's report lists no jobs").help("run fio with --output-format=json"));
        };
        add(source, jobs, root.get("global options"), &mut report)?;
    }
    if report.points.is_empty() && report.warnings.is_empty() {
        return Err(source.at_line(1, Error::new("found no job of fio's").help("run fio with --output-format=json")));
    }
    Ok(report)
}

/// Adds the jobs of one run.
pub fn add(source: &Source, jobs: &[Item], global: Option<&Item>, report: &mut Report) -> Result<()> {
    let jobs: Vec<Job> = jobs.iter().map(|item| Job { item, global }).collect();
    if jobs.iter().any(|job| job.name() == "All clients") {
        report
            .warnings
            .push(format!("{}: left out a run on several clients; give one client's own output", source.name));
        return Ok(());
    }
    let group_of = |job: &Job| job.item.get("groupid").map(Item::to_json);
    for group in jobs.chunk_by(|a, b| group_of(a) == group_of(b)) {
        if let Some(why) = obstacle(group)? {
            report.warnings.push(format!("{}: left out job `{}`: {why}", source.name, group[0].name()));
            continue;
        }
        let (reads, writes) = (total(group, &["read", "iops"])?, total(group, &["write", "iops"])?);
        let read_pct =
            (reads > 0.0 && writes > 0.0).then(|| (100.0 * reads / (reads + writes)).round().clamp(1.0, 99.0));
        for (direction, _) in [("read", reads), ("write", writes)].into_iter().filter(|(_, iops)| *iops > 0.0) {
            report.points.push(Point { read_pct, ..point(group, direction)? });
        }
    }
    Ok(())
}

/// The spans of the JSON documents, between which fio may print notes.
fn documents(source: &Arc<Source>) -> Vec<std::ops::Range<usize>> {
    let (mut spans, mut start) = (Vec::new(), None);
    let (mut depth, mut quoted, mut escaped) = (0_usize, false, false);
    for (at, byte) in source.text.bytes().enumerate() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' if quoted => escaped = true,
            b'"' if depth > 0 => quoted = !quoted,
            b'{' if !quoted => (start, depth) = (start.or(Some(at)), depth + 1),
            b'}' if !quoted && depth > 0 => {
                depth -= 1;
                spans.extend(start.take_if(|_| depth == 0).map(|start| start..at + 1));
            }
            _ => {}
        }
    }
    spans.extend(start.map(|start| start..source.text.len()));
    spans
}

struct Job<'a> {
    item: &'a Item,
    global: Option<&'a Item>,
}

impl Job<'_> {
    fn name(&self) -> &str {
        self.item.get("jobname").and_then(Item::as_text).unwrap_or("")
    }

    fn option(&self, name: &str) -> Option<&str> {
        self.item.at(&["job options", name]).or_else(|| self.global?.get(name))?.as_text()
    }

    fn count(&self, name: &str) -> u32 {
        self.option(name).and_then(|count| count.parse().ok()).unwrap_or(1)
    }

    fn number(&self, keys: &[&str]) -> Result<Option<f64>> {
        let number = |item: &Item| match item.value {
            Value::Integer(whole) if whole >= 0 => Ok(whole as f64),
            _ => f64::from_item(item),
        };
        self.item.at(keys).map(number).transpose()
    }

    /// A latency in microseconds. fio 2 gives those, and fio 3 nanoseconds.
    fn micros(&self, direction: &str, kind: &str, keys: &[&str]) -> Result<Option<f64>> {
        let nanos = self.number(&[&[direction, &format!("{kind}_ns")], keys].concat())?;
        Ok(nanos.map(|nanos| nanos / 1e3).or(self.number(&[&[direction, kind], keys].concat())?).filter(|us| *us > 0.0))
    }

    fn percentile(&self, direction: &str, rank: &str) -> Result<Option<f64>> {
        Ok(self.micros(direction, "lat", &["percentile", rank])?.or(self.micros(
            direction,
            "clat",
            &["percentile", rank],
        )?))
    }

    fn xfer(&self) -> &'static str {
        match (self.option("ioengine"), self.option("cuda_io")) {
            (Some("libcufile"), Some("posix")) => "CPU_GPU",
            (Some("libcufile"), _) => "GPUD",
            _ => "CPUONLY",
        }
    }

    /// Requests that each of its threads keeps in flight.
    fn depth(&self) -> u32 {
        if self.option("ioengine").is_some_and(|engine| QUEUED_ENGINES.contains(&engine)) {
            self.count("iodepth")
        } else {
            1
        }
    }
}

fn total(group: &[Job], keys: &[&str]) -> Result<f64> {
    group.iter().map(|job| Ok(job.number(keys)?.unwrap_or(0.0))).sum()
}

/// Why jobs that ran side by side make no point, if they make none.
fn obstacle(group: &[Job]) -> Result<Option<&'static str>> {
    let job = &group[0];
    let is_unlike = |other: &Job| {
        ["bs", "rw", "ioengine", "cuda_io", "iodepth", "direct"].iter().any(|key| other.option(key) != job.option(key))
    };
    let is_unknown = |engine| !QUEUED_ENGINES.contains(&engine) && !SYNCHRONOUS_ENGINES.contains(&engine);
    let is_direct = job.option("direct") == Some("1") || job.option("buffered") == Some("0");
    let lasted = |job: &Job| {
        let [read, write] = ["read", "write"].map(|direction| job.number(&[direction, "runtime"]));
        Ok(read?.unwrap_or(0.0).max(write?.unwrap_or(0.0)))
    };
    let lasted: Vec<f64> = group.iter().map(lasted).collect::<Result<_>>()?;
    let obstacles = [
        (total(group, &["error"])? > 0.0, "it ended with an error"),
        (total(group, &["read", "iops"])? + total(group, &["write", "iops"])? <= 0.0, "it moved no data"),
        (group.iter().any(is_unlike), "it ran beside unlike jobs"),
        (lasted.iter().any(|a| lasted.iter().any(|b| *a > UNEQUAL * b)), "its jobs ran for different times"),
        (job.option("ioengine").is_some_and(is_unknown), "its ioengine is not known"),
        (job.xfer() == "CPUONLY" && !is_direct, "without direct=1 it measures the page cache"),
        (["rate", "rate_iops", "thinktime"].iter().any(|key| job.option(key).is_some()), "it was held to a rate"),
    ];
    Ok(obstacles.into_iter().find_map(|(applies, why)| applies.then_some(why)))
}

fn point(group: &[Job], direction: &str) -> Result<Point> {
    let job = &group[0];
    let (rate, iops) = (total(group, &[direction, "bw"])? * 1024.0, total(group, &[direction, "iops"])?);
    let asked = job.option("bs").or(job.option("blocksize")).and_then(|size| binary_size(size).ok());
    // With group_reporting, one entry stands for all its clones.
    let threads = if group.len() == 1 { job.count("numjobs") } else { group.len() as u32 };
    let gpus = job.option("gpu_dev_ids").map_or(1, |ids| ids.split(':').count() as u32).min(threads).max(1);
    let random = job.option("rw").or(job.option("readwrite")).is_some_and(|pattern| pattern.starts_with("rand"));
    let mean = |each: &dyn Fn(&Job) -> Result<Option<f64>>| -> Result<Option<f64>> {
        Ok(group.iter().map(each).sum::<Result<Option<f64>>>()?.map(|sum| sum / group.len() as f64))
    };
    let engine = job.option("ioengine").filter(|engine| QUEUED_ENGINES.contains(engine));
    Ok(Point {
        variant: "base".to_owned(),
        tool: "fio".to_owned(),
        op: format!("{}{direction}", if random { "rand" } else { "" }),
        xfer: job.xfer().to_owned(),
        gpus: Some(gpus),
        threads: Some(threads.max(1)),
        depth: Some(job.depth()).filter(|depth| *depth > 1),
        size: asked.or(Some(Bytes((rate / iops / 512.0).round() as u64) * 512)).filter(|size| size.0 > 0),
        file_size: job.option("size").and_then(|size| binary_size(size).ok()).filter(|size| size.0 > 0),
        flags: engine.map(|engine| format!("ioengine={engine}")).unwrap_or_default(),
        gib_s: Some(rate / Bytes::gib(1).as_f64()).filter(|rate| *rate > 0.0),
        latency_us: mean(&|job| job.micros(direction, "lat", &["mean"]))?,
        cpu_pct: mean(&|job| {
            Ok(job.number(&["usr_cpu"])?.zip(job.number(&["sys_cpu"])?).map(|(user, system)| user + system))
        })?
        .map(|each| each * f64::from(threads)),
        p50_us: mean(&|job| job.percentile(direction, "50.000000"))?,
        p99_us: mean(&|job| job.percentile(direction, "99.000000"))?,
        note: job.name().to_owned(),
        p999_us: mean(&|job| job.percentile(direction, "99.900000"))?,
        origin: job.item.origin.clone(),
        ..Point::default()
    })
}
