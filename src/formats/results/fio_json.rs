//! fio's `--output-format=json`.

use std::sync::Arc;

use super::fio::{self, DIRECTIONS, Job, Options, Side};
use super::rows::Rows;
use crate::formats::text::json_documents;
use crate::input::{FromItem, Item, Result, Source, Value};
use crate::units::Rate;

const RANKS: [&str; 3] = ["50.000000", "99.000000", "99.900000"];
/// The time since a run began is given in whole seconds.
const ELAPSED_ROUNDING_MS: f64 = 1100.0;

pub fn detect(text: &str) -> bool {
    text.contains("\"fio version\"")
}

/// Gives all its jobs, also those that make no row. Reports may follow one another, with other text between them.
pub fn read(source: &Arc<Source>, rows: &mut Rows) -> Result<Vec<Job>> {
    let mut all = Vec::new();
    for root in last_reports(source, rows)? {
        let Some(Value::List(items)) = root.get("jobs").or(root.get("client_stats")).map(|jobs| &jobs.value) else {
            return Err(root.origin.error("fio's report lists no jobs").help("run fio with --output-format=json"));
        };
        let global = options(root.get("global options"));
        let group_of = |item: &Item| item.get("groupid").map(Item::to_json);
        let group = |items: &[Item]| items.iter().map(|item| job(item, &global, items.len() == 1, rows)).collect();
        let groups: Vec<Vec<Job>> =
            items.chunk_by(|a, b| group_of(a) == group_of(b)).map(group).collect::<Result<_>>()?;
        if !fio::is_distributed(groups.iter().flatten(), rows) {
            groups.iter().for_each(|group| fio::add_group(group, rows));
        }
        all.extend(groups.into_iter().flatten());
    }
    Ok(all)
}

/// The last report of each run.
fn last_reports(source: &Arc<Source>, rows: &mut Rows) -> Result<Vec<Item>> {
    let (mut reports, mut unfinished) = (Vec::new(), None::<Progress>);
    for span in json_documents(&source.text).into_iter().filter(|span| detect(&source.text[span.clone()])) {
        let report = Item::parse_json(source, span)?;
        let progress = Progress::of(&report);
        let goes_on = unfinished.zip(progress).is_some_and(|(before, now)| now.follows(before));
        if goes_on {
            rows.warn(None, fio::INTERIM);
            reports.pop();
        }
        // The time that is left is rounded down, so the last interim report can show none.
        unfinished = progress.filter(|now| goes_on || now.has_time_left);
        reports.push(report);
    }
    Ok(reports)
}

/// How far a run had come when it printed a report.
#[derive(Clone, Copy)]
struct Progress {
    began_ms: f64,
    printed_ms: f64,
    has_time_left: bool,
}

impl Progress {
    fn of(report: &Item) -> Option<Self> {
        let Value::List(jobs) = &report.get("jobs")?.value else { return None };
        let figure = |item, key| number(item, &[key]).ok().flatten();
        let (printed_ms, job) = (figure(report, "timestamp_ms")?, jobs.first()?);
        let began_ms = printed_ms - 1e3 * figure(job, "elapsed")?;
        Some(Self { began_ms, printed_ms, has_time_left: figure(job, "eta")? > 0.0 })
    }

    fn follows(self, before: Self) -> bool {
        self.printed_ms > before.printed_ms && (self.began_ms - before.began_ms).abs() <= ELAPSED_ROUNDING_MS
    }
}

fn options(table: Option<&Item>) -> Options {
    let mut options = Options::default();
    for (name, value) in table.into_iter().flat_map(Item::entries).flatten() {
        options.set(name, value.as_text().unwrap_or(""));
    }
    options
}

fn number(item: &Item, keys: &[&str]) -> Result<Option<f64>> {
    let number = |item: &Item| match item.value {
        Value::Integer(whole) if whole >= 0 => Ok(whole as f64),
        _ => f64::from_item(item),
    };
    item.at(keys).map(number).transpose()
}

/// An entry that `is_alone` in its group can stand for many threads.
fn job(item: &Item, global: &Options, is_alone: bool, rows: &mut Rows) -> Result<Job> {
    let options = global.under(&options(item.get("job options")));
    let name = item.get("jobname").and_then(Item::as_text).unwrap_or("").to_owned();
    let mut sides = [None; 3];
    for (found, direction) in sides.iter_mut().zip(DIRECTIONS) {
        *found = item.get(direction).map(side).transpose()?;
    }
    // `job_runtime` is summed over the threads, so it also counts those of a group's further sections. A pass that
    // verifies adds to it too.
    let longest = sides.iter().flatten().filter_map(|side| side.runtime_ms).reduce(f64::max);
    let timed = number(item, &["job_runtime"])?.zip(longest).map_or(1, |(all, each)| (all / each).round() as u32);
    let clones = options.count("numjobs").unwrap_or(1);
    let has_more = is_alone && timed > clones && !options.is_on("verify");
    if has_more {
        rows.warn(None, format!("the group of `{name}` shows the options of only one job, which are taken for all"));
    }
    Ok(Job {
        threads: if has_more {
            timed
        } else if is_alone {
            clones
        } else {
            1
        },
        has_failed: number(item, &["error"])? > Some(0.0),
        cpu_pct: number(item, &["usr_cpu"])?.zip(number(item, &["sys_cpu"])?).map(|(user, system)| user + system),
        origin: item.origin.clone(),
        line: None,
        name,
        options,
        sides,
    })
}

fn side(item: &Item) -> Result<Side> {
    // fio 2 gives microseconds, and fio 3 nanoseconds.
    let micros = |kind: &str, keys: &[&str]| -> Result<Option<f64>> {
        let nanos = number(item, &[&[format!("{kind}_ns").as_str()], keys].concat())?;
        Ok(nanos.map(|nanos| nanos / 1e3).or(number(item, &[&[kind], keys].concat())?).filter(|us| *us > 0.0))
    };
    let mut percentiles_us = [None; 3];
    for (found, rank) in percentiles_us.iter_mut().zip(RANKS) {
        *found = micros("lat", &["percentile", rank])?.or(micros("clat", &["percentile", rank])?);
    }
    Ok(Side {
        rate: Rate(number(item, &["bw"])?.unwrap_or(0.0) * 1024.0),
        iops: number(item, &["iops"])?,
        runtime_ms: number(item, &["runtime"])?.filter(|runtime| *runtime > 0.0),
        latency_us: micros("lat", &["mean"])?,
        percentiles_us,
    })
}
