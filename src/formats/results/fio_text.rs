//! fio's ordinary output, versions 2 and 3. It is put in the shape of fio's JSON, so that both give the same points.

use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::{Map, Value as Json, json};

use super::{Report, damaged, fio_json};
use crate::formats::command::Command;
use crate::formats::ini;
use crate::formats::text::{figure_after, number_after, word_after};
use crate::input::{Item, Line, Result, Source};

/// Options that the output does not repeat, and a command or a job file above it may show.
const UNPRINTED: [&str; 8] = ["direct", "buffered", "cuda_io", "gpu_dev_ids", "size", "rate", "rate_iops", "thinktime"];
const PERCENTILES: [(&str, &str); 3] =
    [("50.00th=[", "50.000000"), ("99.00th=[", "99.000000"), ("99.90th=[", "99.900000")];

/// The direction of a line such as `read: IOPS=571, BW=571MiB/s` or `write: io=8MB, bw=571KB/s, iops=1`.
fn direction(line: &str) -> Option<&'static str> {
    let (label, rest) = line.split_once(':')?;
    let op = ["read", "write", "trim"].into_iter().find(|op| label.trim() == *op)?;
    (rest.contains("IOPS=") || rest.contains("iops=")).then_some(op)
}

pub fn detect(text: &str) -> bool {
    // `--output-format=normal,json` prints both.
    !fio_json::detect(text) && text.lines().any(|line| direction(line).is_some())
}

/// One run of fio.
#[derive(Default)]
struct Run<'a> {
    unprinted: Map<String, Json>,
    /// Those of a job file's sections but `[global]`, the last of which is open if `in_section`.
    sections: IndexMap<String, Map<String, Json>>,
    in_section: bool,
    /// The options that each job announced.
    announced: IndexMap<&'a str, Map<String, Json>>,
    jobs: Vec<(Json, Line<'a>)>,
    direction: Option<&'static str>,
    /// Nanoseconds in the unit of the percentiles that follow.
    percentile_unit: Option<f64>,
}

pub fn read(source: &Arc<Source>) -> Result<Report> {
    let (mut report, mut run, lines) = (Report::default(), Run::default(), Vec::from_iter(source.lines()));
    for (index, line) in lines.iter().enumerate() {
        let (command, announced) = (Command::at(&lines[index..], "fio"), line.text.split_once(": (g="));
        let opens_file = ini::section_name(line.text).is_some();
        if (command.is_some() || announced.is_some() || opens_file) && !run.jobs.is_empty() {
            std::mem::take(&mut run).finish(source, &mut report)?;
        }
        if let Some(command) = command {
            run.unprinted.extend(command.options.into_iter().filter_map(|(key, value)| unprinted(key, &value)));
            // A command with no job file shows every option.
            if line.text.contains("-name") || line.text.trim_end().ends_with('\\') {
                run.unprinted.entry("direct").or_insert("0".into());
            }
        } else if let Some((name, options)) = announced {
            run.announced.insert(name.trim(), announcement(options));
        } else if let Some((key, value)) = ini::option(line.text).filter(|_| run.jobs.is_empty()) {
            let own = run.sections.last_mut().filter(|_| run.in_section);
            own.map_or(&mut run.unprinted, |(_, options)| options).extend(unprinted(key, value));
        } else if let Some(name) = ini::section_name(line.text) {
            run.in_section = !name.eq_ignore_ascii_case("global");
            run.sections.extend(run.in_section.then(|| (name.to_owned(), Map::new())));
        } else {
            run.note(line)?;
        }
    }
    run.finish(source, &mut report)?;
    Ok(report)
}

fn unprinted(key: String, value: &str) -> Option<(String, Json)> {
    UNPRINTED.contains(&key.as_str()).then(|| (key, if value.is_empty() { "1" } else { value }.into()))
}

/// The size is left to follow from the rates unless it is one exact figure.
fn announcement(text: &str) -> Map<String, Json> {
    let value = |label| Some(word_after(text, label)?.trim_end_matches(','));
    let sizes =
        value(if value("rw=").is_some_and(|rw| rw.ends_with("write")) { "(W)" } else { "(R)" }).or(value("bs="));
    let size = sizes.and_then(|sizes| sizes.split('/').next()?.split_once('-')).filter(|(least, most)| least == most);
    let options = [
        ("rw", value("rw=")),
        ("ioengine", value("ioengine=")),
        ("iodepth", value("iodepth=")),
        ("bs", size.map(|(size, _)| size)),
    ];
    options.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?.into()))).collect()
}

fn nanoseconds_in(text: &str) -> Option<f64> {
    [("(nsec)", 1.0), ("(usec)", 1e3), ("(msec)", 1e6)]
        .into_iter()
        .find(|(unit, _)| text.contains(unit))
        .map(|(_, nanos)| nanos)
}

/// KiB and requests a second. fio 2 writes KB for KiB.
fn rates(text: &str) -> Option<(f64, f64)> {
    let power = |unit: &str| ["", "k", "m", "g", "t"].iter().position(|prefix| unit.eq_ignore_ascii_case(prefix));
    let (rate, unit) = figure_after(text, "BW=").or(figure_after(text, "bw="))?;
    let prefix = unit.strip_suffix("B/s")?;
    let base: f64 = if prefix.ends_with('i') || text.contains("bw=") { 1024.0 } else { 1000.0 };
    let (iops, scale) = figure_after(text, "IOPS=").or(figure_after(text, "iops="))?;
    let bytes = rate * base.powi(power(prefix.trim_end_matches('i'))? as i32);
    Some((bytes / 1024.0, iops * 1000_f64.powi(power(scale)? as i32)))
}

impl<'a> Run<'a> {
    fn start_job(&mut self, name: &str, line: &Line<'a>) {
        let mut options = self.announced.get(name).cloned().unwrap_or_default();
        options.extend(self.sections.get(name).cloned().unwrap_or_default());
        options.extend(number_after(line.text, "jobs=").map(|jobs| ("numjobs".to_owned(), jobs.to_string().into())));
        // A line that is quoted alone is a group of its own.
        let group = number_after(line.text, "groupid=").map_or(-(line.number as i64), |group| group as i64);
        let error = number_after(line.text, "err=").unwrap_or(0);
        self.jobs.push((json!({"jobname": name, "groupid": group, "error": error, "job options": options}), *line));
        self.direction = None;
    }

    fn note(&mut self, line: &Line<'a>) -> Result<()> {
        let text = line.text.trim();
        if let Some((name, _)) = text.split_once(": (groupid=") {
            self.start_job(name, line);
        } else if let Some(op) = direction(text) {
            if self.jobs.last().is_none_or(|(job, _)| job.get(op).is_some()) {
                self.start_job(self.announced.last().map_or("", |(name, _)| name), line);
            }
            let (rate, iops) = rates(text).ok_or_else(|| damaged(line))?;
            let runtime = text.rsplit_once('/').and_then(|(_, end)| end.strip_suffix("msec)")?.parse::<u64>().ok());
            self.jobs.last_mut().expect("a job has started").0[op] =
                json!({"bw": rate, "iops": iops.max(0.5), "runtime": runtime.unwrap_or(0)});
            (self.direction, self.percentile_unit) = (Some(op), None);
        }
        let Some(((job, _), op)) = self.jobs.last_mut().zip(self.direction) else { return Ok(()) };
        let figure =
            |label| figure_after(text, label).map(|(figure, scale)| figure * if scale == "k" { 1e3 } else { 1.0 });
        if text.contains("percentiles") {
            self.percentile_unit = nanoseconds_in(text).filter(|_| text.starts_with("clat") || text.starts_with("lat"));
        } else if let Some(unit) = self.percentile_unit.filter(|_| text.starts_with('|')) {
            for (rank, value) in PERCENTILES.iter().filter_map(|(label, rank)| Some((rank, figure(label)?))) {
                job[op]["clat_ns"]["percentile"][rank] = (value * unit).into();
            }
        } else if let Some((mean, unit)) = figure("avg=").zip(nanoseconds_in(text)).filter(|_| text.starts_with("lat"))
        {
            job[op]["lat_ns"]["mean"] = (mean * unit).into();
        } else if let Some((user, system)) = figure("usr=").zip(figure("sys=")) {
            (job["usr_cpu"], job["sys_cpu"]) = (user.into(), system.into());
        }
        Ok(())
    }

    fn finish(mut self, source: &Source, report: &mut Report) -> Result<()> {
        let Some((_, first)) = self.jobs.first() else { return Ok(()) };
        if self.announced.is_empty() {
            report.warnings.push(first.remark("fio's first lines are missing; check `op`, `threads` and `depth`"));
        }
        let says = |options: &Map<String, Json>| options.contains_key("direct") || options.contains_key("buffered");
        if !says(&self.unprinted) && !self.sections.values().any(says) {
            let doubt = "fio does not print whether it ran with direct=1, which is assumed; paste its command above it";
            report.warnings.push(format!("{}: {doubt}", source.name));
            self.unprinted.insert("direct".to_owned(), "1".into());
        }
        let jobs: Vec<Item> = self.jobs.iter().map(|(job, line)| Item::from_json(job, &line.origin())).collect();
        let global = Item::from_json(&self.unprinted.into(), &first.origin());
        fio_json::add(source, &jobs, Some(&global), report)
    }
}
