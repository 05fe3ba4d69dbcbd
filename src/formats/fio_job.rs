//! fio's job files and command lines.

use std::sync::Arc;

use indexmap::IndexSet;

use super::command::{Command, Program, starts_with_option};
use super::ini::{self, Section, Sections, Variables};
use super::text::binary_size;
use crate::input::settings::match_word;
use crate::input::{Error, FromItem, Line, Origin, Result, Source};
use crate::units::{Bytes, Time, parse_number};

pub(super) const FIO: Program = Program {
    names: &["fio"],
    switches: "",
    is_called: |words| starts_with_option(words) || words.first().is_some_and(|file| file.ends_with(".fio")),
};
const MAX_THREADS: u32 = 65_536;
/// The engines for which `iodepth` means anything.
pub const QUEUED_ENGINES: [&str; 8] =
    ["libaio", "io_uring", "io_uring_cmd", "posixaio", "windowsaio", "spdk", "xnvme", "libblkio"];
pub const SYNCHRONOUS_ENGINES: [&str; 7] = ["sync", "psync", "vsync", "pvsync", "pvsync2", "mmap", "libcufile"];
const MAX_GPUS: usize = 64;
const PATTERNS: [(&str, &str); 7] = [
    ("read", "read"),
    ("write", "write"),
    ("randread", "randread"),
    ("randwrite", "randwrite"),
    ("rw", "rw"),
    ("readwrite", "rw"),
    ("randrw", "randrw"),
];
const OWN_OPTIONS: [&str; 10] =
    ["rw", "bs", "ioengine", "iodepth", "numjobs", "bssplit", "bsrange", "direct", "read_iolog", "filename"];
/// What fio fills in when it names a job's files.
const FILE_KEYWORDS: [&str; 4] = ["jobname", "jobnum", "filenum", "clientuid"];
/// Options that only name or report things.
const COSMETIC: [&str; 8] =
    ["output", "output-format", "eta", "name", "description", "thread", "group_reporting", "new_group"];

/// What fio itself fills in, with the values of a present-day server.
const KEYWORDS: [(&str, &str); 3] = [("ncpus", "64"), ("pagesize", "4096"), ("mb_memory", "524288")];

/// Request sizes, each with its share of the requests.
type Sizes = Vec<(Bytes, f64)>;

/// One section, with `[global]` and fio's defaults filled in.
#[derive(Clone, Debug)]
pub struct Job {
    pub name: String,
    pub origin: Origin,
    /// It starts when the jobs before it have ended.
    pub stonewall: bool,
    pub engine: String,
    /// With the libcufile engine: POSIX calls and a copy, in place of cuFile.
    pub posix: bool,
    pub direct: bool,
    pub gpus: Vec<u32>,
    /// `read`, `write`, `randread`, `randwrite`, `rw` or `randrw`.
    pub pattern: &'static str,
    pub read_percent: f64,
    /// Never empty.
    pub sizes: Sizes,
    pub alignment: Option<Bytes>,
    pub clones: u32,
    pub depth: u32,
    pub file_size: Option<Bytes>,
    /// What each clone moves before it ends, unless it is time-based.
    pub total: Option<Bytes>,
    pub offset: Bytes,
    pub runtime: Option<Time>,
    pub delay: Option<Time>,
    pub think: Option<Time>,
    /// Requests a second for each clone.
    pub rate: Option<f64>,
    pub poisson: bool,
    pub durable: bool,
    /// It spins for completions.
    pub polls: bool,
    pub iolog: Option<String>,
}

impl Job {
    pub fn largest_size(&self) -> Bytes {
        self.sizes.iter().map(|(size, _)| *size).max().unwrap_or_default()
    }
}

pub fn detect(text: &str) -> bool {
    is_job_file(text) || text.contains("fio") && !commands(&Source::inline("", text)).is_empty()
}

/// The commands that describe a job themselves, each with its line.
fn commands(source: &Arc<Source>) -> Vec<(Command, Line<'_>)> {
    let found = FIO.scan(source).into_iter().filter_map(|(line, command)| Some((command?, line)));
    found.filter(|(command, _)| command.has(&OWN_OPTIONS)).collect()
}

fn is_job_file(text: &str) -> bool {
    text.lines().any(|line| ini::section_name(line).is_some())
        && text
            .lines()
            .filter(|line| line.contains('='))
            .filter_map(ini::option)
            .any(|(key, _)| OWN_OPTIONS.contains(&canonical(&key)))
}

pub(super) fn canonical(key: &str) -> &str {
    match key {
        "readwrite" => "rw",
        "blocksize" => "bs",
        "blocksize_range" => "bsrange",
        "ba" => "blockalign",
        "wait_for_previous" => "stonewall",
        "io_limit" => "io_size",
        "timeout" => "runtime",
        "fdatasync" => "fsync",
        other => other,
    }
}

pub fn read(source: &Arc<Source>, variables: Variables) -> Result<Sections<Job>> {
    let keyword =
        |name: &str| KEYWORDS.iter().find(|(keyword, _)| *keyword == name).map(|(_, value)| (*value).to_owned());
    let value =
        |name: &str| variables(name).or_else(|| keyword(name)).or(FILE_KEYWORDS.contains(&name).then(String::new));
    let mut ini = match commands(source) {
        commands if commands.is_empty() || is_job_file(&source.text) => ini::read(source, &value, canonical)?,
        commands => ini::of_commands(source, &commands, &value, canonical)?,
    };
    let used =
        KEYWORDS.iter().filter(|(name, _)| source.text.contains(&format!("${name}")) && variables(name).is_none());
    ini.warnings.extend(used.map(|(name, value)| {
        format!(
            "{}: fio fills in ${name} from its machine, and {value} stands in here; write your own number in its place",
            source.name
        )
    }));
    let mut file = Sections { jobs: Vec::new(), unmodelled: Vec::new(), warnings: ini.warnings };
    let mut unmodelled = IndexSet::new();
    for mut section in ini.jobs {
        if section.peek("rw").is_some_and(|pattern| pattern.contains("trim")) {
            file.warnings
                .push(format!("{}: left out job `{}`, since trims are not modelled", source.name, section.name));
            continue;
        }
        file.jobs.push(job(&mut section, &mut unmodelled)?);
        unmodelled.extend(section.left().filter(|key| !COSMETIC.contains(&key.as_str())));
    }
    if file.jobs.is_empty() {
        return Err(source.at_line(1, Error::new("no job reads or writes").help("trims are not modelled")));
    }
    file.unmodelled = unmodelled.into_iter().collect();
    Ok(file)
}

fn job(section: &mut Section, unmodelled: &mut IndexSet<String>) -> Result<Job> {
    section.keep_later(["rwmixread", "rwmixwrite"]);
    section.keep_later(["direct", "buffered"]);
    let modifier = section
        .peek("rw")
        .and_then(|text| text.split_once(':'))
        .map(|(_, after)| format!("the `:{after}` of rw (no gaps are left between requests)"));
    unmodelled.extend(modifier);
    let pattern = section
        .take("rw", |text| match_word(&PATTERNS, &text.split(':').next().unwrap_or(text).into()))?
        .unwrap_or("read");
    let write_percent = section.count("rwmixwrite", 0, 100)?;
    let read_percent = section.count("rwmixread", 0, 100)?.or(write_percent.map(|percent| 100 - percent)).unwrap_or(50);
    let sizes = sizes(section, pattern, unmodelled)?;
    let mean_size: f64 = sizes.iter().map(|(size, share)| size.as_f64() * share).sum();
    let mut absolute = |key: &str| {
        let size = section.take(key, |text| {
            if text.ends_with('%') || text.contains('-') && !text.starts_with('-') {
                Ok(None)
            } else {
                fio_size(text).map(Some)
            }
        });
        unmodelled.extend(matches!(size, Ok(Some(None))).then(|| format!("{key} as a share or a range")));
        size.map(|size| size.flatten().filter(|size| size.0 > 0))
    };
    let (size, each_file, io_size, offset) =
        (absolute("size")?, absolute("filesize")?, absolute("io_size")?, absolute("offset")?);
    let loops = section.count("loops", 1, u32::MAX)?.unwrap_or(1);
    let engine = section.value::<String>("ioengine")?.unwrap_or("psync".to_owned()).to_lowercase();
    let depth = section.count("iodepth", 1, MAX_THREADS)?.unwrap_or(1);
    let queues = !SYNCHRONOUS_ENGINES.contains(&engine.as_str());
    unmodelled.extend((depth > 1 && !queues).then(|| format!("iodepth with ioengine={engine}")));
    unmodelled.extend(
        (queues && !QUEUED_ENGINES.contains(&engine.as_str())).then(|| format!("ioengine={engine} (taken as libaio)")),
    );
    let is_mapped = engine == "mmap";
    unmodelled.extend(is_mapped.then(|| "ioengine=mmap (taken as calls through the page cache)".to_owned()));
    let every_write = section.count("fsync", 0, u32::MAX)?;
    unmodelled.extend(every_write.filter(|every| *every > 1).map(|every| format!("fsync after every {every} writes")));
    let paced = rates(section, pattern, mean_size, unmodelled)?;
    let buffered = section.value::<String>("buffered")?;
    Ok(Job {
        name: section.name.clone(),
        origin: section.origin.clone(),
        stonewall: section.flag("stonewall")?,
        posix: section
            .take("cuda_io", |text| match_word(&[("cufile", false), ("posix", true)], &text.into()))?
            .unwrap_or(false),
        direct: (section.flag("direct")? || buffered.is_some_and(|buffered| buffered == "0")) && !is_mapped,
        gpus: section.take("gpu_dev_ids", gpu_ids)?.unwrap_or(vec![0]),
        alignment: section
            .take("blockalign", |text| {
                Some(for_direction(text, pattern)).filter(|part| !part.is_empty()).map_or(Ok(Bytes::ZERO), fio_size)
            })?
            .filter(|size| size.0 > 0),
        clones: section.count("numjobs", 1, MAX_THREADS)?.unwrap_or(1),
        depth: if queues { depth } else { 1 },
        file_size: size.or(each_file),
        total: if section.flag("time_based")? {
            None
        } else {
            io_size.or(size).or(each_file).map(|size| size * loops.into())
        },
        offset: offset.unwrap_or_default(),
        runtime: section.take("runtime", |text| time(text, "s"))?.flatten(),
        delay: section.take("startdelay", start_delay)?.flatten(),
        think: section.take("thinktime", |text| time(text, "us"))?.flatten(),
        rate: paced.map(|[reads, writes]| reads + writes),
        poisson: section
            .value::<String>("rate_process")?
            .is_some_and(|process| process.eq_ignore_ascii_case("poisson")),
        durable: section.value::<String>("sync")?.is_some_and(|sync| sync != "0" && sync != "none")
            || every_write == Some(1),
        polls: section.flag("hipri")? | section.flag("sqthread_poll")?,
        iolog: section.value("read_iolog")?,
        engine,
        pattern,
        read_percent: paced.map_or(read_percent.into(), |[reads, writes]| 100.0 * reads / (reads + writes)),
        sizes,
    })
}

/// fio's `MiB` is a million bytes, and its `MB` is 1,048,576.
pub(super) fn fio_size(text: &str) -> Result<Bytes> {
    match text.trim().to_ascii_lowercase().strip_suffix("ib") {
        Some(number) => {
            let power = "kmgtp".chars().position(|prefix| number.ends_with(prefix)).map_or(0, |index| index as i32 + 1);
            Ok(Bytes((binary_size(text)?.as_f64() * (1000.0_f64 / 1024.0).powi(power)).round() as u64))
        }
        None => binary_size(text),
    }
}

/// Reads and writes a second, each of which fio caps on its own.
fn rates(
    section: &mut Section,
    pattern: &str,
    size: f64,
    unmodelled: &mut IndexSet<String>,
) -> Result<Option<[f64; 2]>> {
    let both = |text: &str| -> Result<Vec<f64>> {
        let one = |op| Some(for_direction(text, op)).filter(|part| !part.is_empty()).map_or(Ok(Bytes::ZERO), fio_size);
        ["read", "write"].into_iter().map(|op| one(op).map(Bytes::as_f64)).collect()
    };
    let (requests, bytes) = (section.take("rate_iops", both)?, section.take("rate", both)?);
    let cap = |op: usize| {
        let caps = requests.iter().map(|caps| caps[op]).chain(bytes.iter().map(|caps| caps[op] / size));
        caps.filter(|cap| *cap > 0.0).reduce(f64::min)
    };
    Ok(match (cap(0), cap(1)) {
        (reads, _) if pattern.ends_with("read") => reads.map(|reads| [reads, 0.0]),
        (_, writes) if pattern.ends_with("write") => writes.map(|writes| [0.0, writes]),
        (reads, writes) => {
            unmodelled
                .extend((reads.is_some() != writes.is_some()).then(|| "a rate for one direction of a mix".to_owned()));
            reads.zip(writes).map(<[f64; 2]>::from)
        }
    })
}

/// Each clone starts at a random time within a range. Here they all start at its middle.
fn start_delay(text: &str) -> Result<Option<Time>> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let sum = time(first, "s")?.unwrap_or_default() + time(last, "s")?.unwrap_or_default();
    Ok(Some(sum * 0.5).filter(|time| time.0 > 0))
}

/// The part of `reads,writes` that applies: that of the writes only if the job does nothing else. An empty one is unset.
pub(super) fn for_direction<'a>(text: &'a str, pattern: &str) -> &'a str {
    let mut parts = text.split(',').map(str::trim);
    let read = parts.next().unwrap_or("");
    if pattern.ends_with("write") { parts.next().unwrap_or(read) } else { read }
}

fn gpu_ids(text: &str) -> Result<Vec<u32>> {
    if text.split(':').nth(MAX_GPUS).is_some() {
        return Err(Error::new(format!("the list has more GPUs than the limit of {MAX_GPUS}")));
    }
    text.split(':').map(|id| u32::from_item(&id.into())).collect()
}

fn time(text: &str, unit: &str) -> Result<Option<Time>> {
    let spelled = match text.strip_suffix('m') {
        Some(minutes) => format!("{minutes} min"),
        None if text.ends_with(|c: char| c.is_ascii_digit()) => format!("{text} {unit}"),
        None => text.to_owned(),
    };
    Time::from_item(&spelled.as_str().into()).map(|time| Some(time).filter(|time| time.0 > 0))
}

fn sizes(section: &mut Section, pattern: &str, unmodelled: &mut IndexSet<String>) -> Result<Sizes> {
    let mut take = |key: &str, parse: fn(&str) -> Result<Sizes>| {
        section
            .take(key, |text| {
                unmodelled
                    .extend((text.contains(',') && pattern.ends_with("rw")).then(|| format!("the {key} of writes")));
                Some(for_direction(text, pattern)).filter(|part| !part.is_empty()).map(parse).transpose()
            })
            .map(Option::flatten)
    };
    let (split, range, one) =
        (take("bssplit", split)?, take("bsrange", range)?, take("bs", |text| Ok(vec![(request_size(text)?, 1.0)]))?);
    Ok(split.or(range).or(one).unwrap_or(vec![(Bytes::kib(4), 1.0)]))
}

fn request_size(text: &str) -> Result<Bytes> {
    Some(fio_size(text)?)
        .filter(|size| size.0 > 0)
        .ok_or_else(|| Error::new("a request cannot be empty").help("give a size above zero"))
}

/// `4k/60:8k/:16k/`: those without a percentage share what is left.
fn split(text: &str) -> Result<Sizes> {
    let entry = |entry: &str| {
        let (size, percent) = entry.split_once('/').unwrap_or((entry, ""));
        Ok((
            request_size(size)?,
            Some(percent).filter(|percent| !percent.is_empty()).map(parse_number).transpose().map_err(Error::new)?,
        ))
    };
    let entries: Vec<(Bytes, Option<f64>)> = text.split(':').map(entry).collect::<Result<_>>()?;
    let given: f64 = entries.iter().filter_map(|(_, percent)| *percent).sum();
    let open = entries.iter().filter(|(_, percent)| percent.is_none()).count() as f64;
    let all = if open > 0.0 { 100.0 } else { given };
    if given > 100.0 || all == 0.0 || entries.iter().any(|(_, percent)| percent.is_some_and(|percent| percent < 0.0)) {
        return Err(Error::new(format!("the percentages add up to {given}")).help("make them add up to 100"));
    }
    Ok(entries.iter().map(|(size, percent)| (*size, percent.unwrap_or((100.0 - given) / open) / all)).collect())
}

/// `4k-16k`: each multiple of the smallest is as likely. A long range is sampled evenly.
fn range(text: &str) -> Result<Sizes> {
    const MOST_SAMPLES: u64 = 256;
    let (least, most) = text.split_once(['-', ':']).unwrap_or((text, text));
    let (least, most) = (request_size(least)?, request_size(most)?);
    let (least, steps) = (least.min(most), least.max(most).0 / least.min(most).0);
    let samples = steps.min(MOST_SAMPLES);
    let step = |sample: u64| 1 + ((steps - 1) as f64 * sample as f64 / (samples - 1).max(1) as f64) as u64;
    Ok((0..samples).map(|sample| (least * step(sample), 1.0 / samples as f64)).collect())
}
