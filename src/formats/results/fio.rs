//! fio's reports, as points. Its text and its JSON both come here as jobs.

use std::rc::Rc;

use indexmap::IndexMap;

use super::rows::{Rows, contradicts, flags, gib_s, op, read_percent, size_from};
use crate::formats::fio_job::{QUEUED_ENGINES, SYNCHRONOUS_ENGINES, canonical, fio_size, for_direction};
use crate::formats::points::Point;
use crate::input::Origin;
use crate::units::{Bytes, Rate};

/// The rates of jobs add up only if none ran this many times as long as another.
const UNEQUAL: f64 = 1.2;
pub const DIRECTIONS: [&str; 3] = ["read", "write", "mixed"];
pub const MIXED: usize = 2;
/// The options that a row holds, and those that do not change how fast the data moves.
const KNOWN_OPTIONS: &str = "rw bs ioengine iodepth numjobs direct cuda_io gpu_dev_ids size rwmixread rwmixwrite hipri \
    sqthread_poll name description filename directory filename_format filesize io_size loops runtime time_based \
    ramp_time startdelay stonewall new_group group_reporting unified_rw_reporting thread section exitall \
    exitall_on_error output output-format eta eta-newline eta-interval status-interval unit_base kb_base \
    significant_figures percentile_list lat_percentiles clat_percentiles gtod_reduce disable_lat disable_clat \
    disable_slat disable_bw write_bw_log write_lat_log write_iops_log log_avg_msec per_job_logs randrepeat randseed \
    norandommap random_generator invalidate fallocate create_on_open create_serialize allow_file_create overwrite \
    unlink readonly offset offset_increment refill_buffers scramble_buffers";

/// Options that 0 does not switch off.
const SET_BY_ZERO: &str = "percentage_random cpus_allowed numa_cpu_nodes iodepth_batch iodepth_batch_submit \
    iodepth_batch_complete iodepth_batch_complete_min";
pub const INTERIM: &str = "left out the interim reports of --status-interval, since the last one covers the whole run";

/// A job's options, under their main names. Its clones share them.
#[derive(Clone, Default)]
pub struct Options(Rc<IndexMap<String, String>>);

impl Options {
    /// More than any job sets, so that a damaged file cannot make each job huge.
    const MOST: usize = 128;

    pub fn set(&mut self, name: &str, value: &str) {
        if self.0.len() >= Self::MOST {
            return;
        }
        let (name, value) = (name.to_lowercase(), if value.is_empty() { "1" } else { value });
        match name.as_str() {
            "buffered" => Rc::make_mut(&mut self.0).insert("direct".to_owned(), u8::from(value == "0").to_string()),
            name => Rc::make_mut(&mut self.0).insert(canonical(name).to_owned(), value.to_owned()),
        };
    }

    /// These, with `others` laid over them.
    pub fn under(&self, others: &Self) -> Self {
        Self(Rc::new(self.0.iter().chain(others.0.iter()).map(|(name, value)| (name.clone(), value.clone())).collect()))
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| value != "0")
    }

    pub fn count(&self, name: &str) -> Option<u32> {
        crate::formats::ini::arithmetic(self.get(name)?).filter(|count| (1..=1_000_000).contains(count))
    }

    /// Whether it both reads and writes, if that is known.
    pub fn mixes(&self) -> Option<bool> {
        self.pattern().map(|pattern| pattern.ends_with("rw") || pattern == "readwrite")
    }

    fn pattern(&self) -> Option<&str> {
        self.get("rw").filter(|pattern| !pattern.contains('$'))?.split(':').next()
    }

    /// The one size of its requests in a direction, if it states one.
    fn size(&self, direction: &str) -> Option<Bytes> {
        let is_plain = !["bsrange", "bssplit", "kb_base"].iter().any(|name| self.is_on(name));
        fio_size(for_direction(self.get("bs").filter(|_| is_plain)?, direction)).ok().filter(|size| size.0 > 0)
    }

    /// An option that is not given has fio's default.
    pub fn is_like(&self, other: &Self) -> bool {
        let defaults = [("rw", "read"), ("ioengine", "psync"), ("iodepth", "1"), ("direct", "0"), ("rwmixread", "50")];
        let unset = ["bsrange", "bssplit", "cuda_io", "rate", "rate_iops"].map(|name| (name, ""));
        let sizes =
            |options: &Self| ["read", "write"].map(|direction| options.size(direction).unwrap_or(Bytes::kib(4)));
        let is_same =
            |(name, usual): &(&str, &str)| self.get(name).unwrap_or(usual) == other.get(name).unwrap_or(usual);
        sizes(self) == sizes(other) && defaults.iter().chain(&unset).all(is_same)
    }

    fn xfer(&self) -> &'static str {
        match (self.get("ioengine"), self.get("cuda_io")) {
            (Some("libcufile"), Some("posix")) if self.is_on("direct") => "CPU_GPU",
            (Some("libcufile"), Some("posix")) => "CPU_CACHED_GPU",
            (Some("libcufile"), _) => "GPUD",
            _ => "CPUONLY",
        }
    }

    fn unmodelled(&self) -> impl Iterator<Item = String> {
        let is_among = |list: &str, name: &str| list.split_whitespace().any(|listed| listed == name);
        let counts =
            move |name: &&String| !is_among(KNOWN_OPTIONS, name) && self.is_on(name) || is_among(SET_BY_ZERO, name);
        let gaps = self.get("rw").filter(|pattern| pattern.contains(':')).map(|pattern| format!("rw={pattern}"));
        self.0.keys().filter(counts).cloned().chain(gaps)
    }
}

/// What a job did in one direction.
#[derive(Clone, Copy)]
pub struct Side {
    pub rate: Rate,
    pub iops: Option<f64>,
    pub runtime_ms: Option<f64>,
    pub latency_us: Option<f64>,
    /// The 50th, the 99th and the 99.9th.
    pub percentiles_us: [Option<f64>; 3],
}

/// One entry of a report: one clone or, with `group_reporting`, a whole group.
#[derive(Clone, Default)]
pub struct Job {
    pub name: String,
    pub options: Options,
    pub threads: u32,
    pub has_failed: bool,
    /// For each of [`DIRECTIONS`].
    pub sides: [Option<Side>; 3],
    /// Of one thread.
    pub cpu_pct: Option<f64>,
    pub line: Option<usize>,
    pub origin: Origin,
}

impl Job {
    pub fn leave_out(&self, why: &str, rows: &mut Rows) {
        rows.warn(self.line, format!("left out job `{}`: {why}", self.name));
    }

    /// Whether it moved data in a direction that its options do not ask for, other than to verify it.
    fn strays(&self) -> bool {
        let has_moved = |side: Option<Side>| side.is_some_and(|side| side.rate.0 > 0.0);
        !self.options.is_on("verify") && (0..MIXED).any(|side| has_moved(self.sides[side]) && self.side(side).is_none())
    }

    /// What it read, or what it wrote. A job that does only one of them has that as its unified figure too.
    fn side(&self, direction: usize) -> Option<Side> {
        let only = self.options.pattern().filter(|_| self.options.mixes() == Some(false));
        let is_own = only.map(|pattern| pattern.ends_with(DIRECTIONS[direction]));
        // The reads of a job that only writes verify its data afterwards.
        let side = self.sides[direction].filter(|_| is_own != Some(false));
        side.or(self.sides[MIXED].filter(|_| is_own == Some(true))).filter(|side| side.rate.0 > 0.0)
    }
}

/// Whether a run is that of fio's client on several servers, which is left out.
pub fn is_distributed<'a>(mut jobs: impl Iterator<Item = &'a Job>, rows: &mut Rows) -> bool {
    let total = jobs.find(|job| job.name == "All clients");
    total
        .inspect(|job| rows.warn(job.line, "left out a run on several clients; give one client's own output"))
        .is_some()
}

/// Adds a point for each direction of jobs that ran side by side.
pub fn add_group(group: &[Job], rows: &mut Rows) {
    let (job, sides) = (&group[0], [0, 1].map(|side| Vec::from_iter(group.iter().filter_map(|job| job.side(side)))));
    if let Some(why) = obstacle(group, &sides) {
        return job.leave_out(why, rows);
    }
    rows.name_unmodelled(job.line, group.iter().flat_map(|job| job.options.unmodelled()));
    rows.name_variables(job.line, "rw iodepth direct cuda_io gpu_dev_ids", |name| job.options.get(name));
    let [reads, writes] = [0, 1].map(|side| {
        let by_size = || Some(rate(&sides[side]).0 / job.options.size(DIRECTIONS[side])?.as_f64());
        iops(&sides[side]).or_else(by_size).unwrap_or(rate(&sides[side]).0)
    });
    for (direction, sides) in DIRECTIONS.iter().zip(&sides).filter(|(_, sides)| !sides.is_empty()) {
        rows.points.push(Point { read_pct: read_percent(reads, writes), ..point(group, direction, sides) });
    }
}

fn rate(sides: &[Side]) -> Rate {
    Rate(sides.iter().map(|side| side.rate.0).sum())
}

fn iops(sides: &[Side]) -> Option<f64> {
    sides.iter().map(|side| side.iops).sum()
}

fn mean(figures: impl ExactSizeIterator<Item = Option<f64>>) -> Option<f64> {
    let count = figures.len() as f64;
    figures.sum::<Option<f64>>().map(|sum| sum / count)
}

/// Why jobs that ran side by side make no point, if they make none.
fn obstacle(group: &[Job], sides: &[Vec<Side>; 2]) -> Option<&'static str> {
    let options = &group[0].options;
    let is_unknown = |engine| !QUEUED_ENGINES.contains(&engine) && !SYNCHRONOUS_ENGINES.contains(&engine);
    let lasted = |job: &Job| job.sides.iter().flatten().filter_map(|side| side.runtime_ms).reduce(f64::max);
    let [shortest, longest] = [f64::min, f64::max].map(|pick| group.iter().filter_map(lasted).reduce(pick));
    // A group's report shows the options of only one job.
    let is_belied = |(direction, sides): (&&str, &Vec<Side>)| {
        options.size(direction).zip(iops(sides)).is_some_and(|(size, iops)| contradicts(size, rate(sides), iops))
    };
    let (is_empty, is_unified) =
        (sides.iter().all(Vec::is_empty), group[0].sides[MIXED].is_some_and(|it| it.rate.0 > 0.0));
    let is_half = options.mixes() == Some(true) && sides.iter().any(Vec::is_empty) && group[0].line.is_some();
    let is_one_way = ["rwmixread", "rwmixwrite"].iter().any(|name| matches!(options.get(name), Some("0" | "100")));
    let obstacles = [
        (group.iter().any(|job| job.has_failed), "it ended with an error"),
        (is_empty && is_unified, "unified_rw_reporting adds its reads and writes together; run it without"),
        (group.iter().any(Job::strays), "it did more than its `rw` says, as in a group of unlike jobs"),
        (is_empty, "it moved no data"),
        (!group.iter().all(|job| job.options.is_like(options)), "it ran beside unlike jobs"),
        (
            DIRECTIONS.iter().zip(sides).any(is_belied),
            "its rates do not fit its block size, as in a group of unlike jobs",
        ),
        (is_half && !is_one_way, "it reads and writes, but only one of them is shown"),
        (longest > shortest.map(|shortest| UNEQUAL * shortest), "its jobs ran for different times"),
        (options.get("ioengine").is_some_and(is_unknown), "its ioengine is not known"),
        (options.get("ioengine") == Some("mmap"), "with ioengine=mmap it measures the page cache"),
        (options.xfer() == "CPUONLY" && !options.is_on("direct"), "without direct=1 it measures the page cache"),
        (["rate", "rate_iops", "thinktime"].iter().any(|name| options.is_on(name)), "it was held to a rate"),
        (options.is_on("read_iolog"), "it replayed a trace"),
    ];
    obstacles.into_iter().find_map(|(applies, why)| applies.then_some(why))
}

fn point(group: &[Job], direction: &str, sides: &[Side]) -> Point {
    let Job { name, options, origin, .. } = &group[0];
    let threads = group.iter().map(|job| job.threads).fold(0, u32::saturating_add).max(1);
    let engine = options.get("ioengine").filter(|engine| QUEUED_ENGINES.contains(engine));
    let polls = ["hipri", "sqthread_poll"].into_iter().find(|name| options.is_on(name));
    let percentile = |rank: usize| mean(sides.iter().map(|side| side.percentiles_us[rank]));
    Point {
        variant: "base".to_owned(),
        tool: "fio".to_owned(),
        op: op(direction, options.pattern().is_some_and(|pattern| pattern.starts_with("rand"))),
        xfer: options.xfer().to_owned(),
        gpus: Some(options.get("gpu_dev_ids").map_or(1, |ids| ids.split(':').count() as u32).min(threads)),
        threads: Some(threads),
        depth: engine.and(options.count("iodepth")).filter(|depth| *depth > 1),
        size: options.size(direction).or_else(|| size_from(rate(sides).0, iops(sides)?)),
        file_size: options.get("size").and_then(|size| fio_size(size).ok()).filter(|size| size.0 > 0),
        flags: flags([engine.map(|engine| format!("ioengine={engine}")), polls.map(str::to_owned)]),
        gib_s: gib_s(rate(sides)),
        latency_us: mean(sides.iter().map(|side| side.latency_us)),
        cpu_pct: mean(group.iter().map(|job| job.cpu_pct)).map(|each| each * f64::from(threads)),
        p50_us: percentile(0),
        p99_us: percentile(1),
        p999_us: percentile(2),
        note: name.clone(),
        origin: origin.clone(),
        ..Point::default()
    }
}
