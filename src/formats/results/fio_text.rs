//! fio's ordinary output: which lines belong to one job, and which jobs to one run, in a paste that may lack any part.

use std::sync::Arc;

use indexmap::IndexMap;

use super::fio::{self, Job, Side};
use super::fio_lines::{self, Latencies, Rates};
use super::fio_plan::{Plan, Section};
use super::rows::{Rows, damaged};
use crate::formats::fio_job::FIO;
use crate::formats::ini;
use crate::formats::text::{figure_after, leading_number, number_after};
use crate::input::{Line, Result, Source};

/// fio prints all the headings of a run within so many seconds.
const PRINTING_SECONDS: u64 = 2;
/// Rounded rates add up to their total within this share.
const ROUNDING: f64 = 0.03;
/// The text prints three digits of the rate that the JSON has whole.
const TWINS: f64 = 0.005;

pub fn detect(text: &str) -> bool {
    text.lines().any(|line| Rates::on(line).is_some())
}

/// A job as the paste shows it.
struct Entry {
    job: Job,
    /// `None` if nothing tells which jobs ran beside it.
    group: Option<u64>,
    has_heading: bool,
    printed_at: Option<u64>,
    pid: Option<u64>,
}

#[derive(Default)]
struct Run<'a> {
    /// The jobs of the file's JSON. `--output-format=normal,json` prints each run both ways.
    in_json: &'a [Job],
    plan: Plan,
    /// Those of the plan, once the results have begun.
    sections: Vec<Section>,
    assumes_direct: bool,
    entries: Vec<Entry>,
    /// The totals of the groups, which end a run.
    totals: IndexMap<u64, Job>,
    /// The group whose totals are being read.
    total_of: Option<u64>,
    /// The direction of the last entry that is being read.
    open: Option<(usize, Latencies)>,
}

pub fn read(source: &Arc<Source>, in_json: &[Job], rows: &mut Rows) -> Result<()> {
    let mut run = Run { in_json, ..Run::default() };
    for (line, command) in rows.scan(&FIO, source) {
        let (text, section) = (line.text.trim(), ini::section_name(line.text));
        let announced = text.split_once(": (g=");
        let opens = command.is_some() || section.is_some() || announced.is_some() || text.starts_with("Starting ");
        if opens && run.has_results() || command.is_some() && run.plan.has_command {
            run.finish(rows);
        }
        if let Some(command) = command {
            run.plan.obey(&command);
        } else if let Some(name) = section {
            run.plan.open(name);
        } else if let Some((name, rest)) = announced {
            let group = leading_number(rest).unwrap_or(0);
            run.plan.announce(Section { name: name.to_owned(), group, options: fio_lines::announced(rest) });
        } else if let Some((name, value)) = ini::option(text).filter(|_| !run.has_results()) {
            // A lone word, or a shell's variable, is no option of fio's.
            let is_bare = ["stonewall", "new_group", "group_reporting", "hipri", "sqthread_poll", "direct"];
            if text.starts_with(&name) && (text.contains('=') || is_bare.contains(&name.as_str())) {
                run.plan.set(&name, value);
            }
        } else {
            run.note(&line, rows)?;
        }
    }
    run.finish(rows);
    Ok(())
}

impl Run<'_> {
    fn has_results(&self) -> bool {
        !self.entries.is_empty() || !self.totals.is_empty()
    }

    fn note(&mut self, line: &Line, rows: &mut Rows) -> Result<()> {
        let text = line.text.trim();
        let side = || fio_lines::side(text).ok_or_else(|| damaged(line));
        match Rates::on(text) {
            Some(Rates::Job(direction)) => self.add_rates(direction, side()?, line, rows),
            Some(Rates::Group(direction)) => self.add_total(direction, side()?, line, rows),
            Some(Rates::Trims) => {
                self.open = None;
                rows.warn(line.number, "left out the rate of trims, which are not modelled");
            }
            None if text.contains(": (groupid=") => self.add_heading(line, rows),
            None if text.starts_with("Run status group") => {
                let group = number_after(text, "group").unwrap_or(0);
                if self.totals.keys().next_back() >= Some(&group) {
                    self.finish(rows);
                }
                (self.total_of, self.open) = (Some(group), None);
            }
            None => self.add_details(text),
        }
        Ok(())
    }

    fn add_details(&mut self, text: &str) {
        let Some((Entry { job, .. }, (direction, latencies))) = self.entries.last_mut().zip(self.open.as_mut()) else {
            return;
        };
        job.sides[*direction].iter_mut().for_each(|side| latencies.note(text, side));
        let cpu = figure_after(text, "usr=").zip(figure_after(text, "sys="));
        job.cpu_pct = job.cpu_pct.or(cpu.map(|((user, _), (system, _))| user + system));
    }

    /// A job on `line`, of one of the plan's sections or of none.
    fn job(&self, section: Option<&Section>, line: &Line) -> Job {
        Job {
            name: section.map(|section| section.name.clone()).unwrap_or_default(),
            options: section.map_or(&self.plan.global, |section| &section.options).clone(),
            threads: 1,
            line: Some(line.number),
            origin: line.origin(),
            ..Job::default()
        }
    }

    fn begin_results(&mut self) {
        if !self.has_results() {
            self.assumes_direct |= self.plan.assume_direct();
            self.sections = self.plan.sections();
        }
    }

    fn members(&self, group: u64) -> impl Iterator<Item = &Section> {
        self.sections.iter().filter(move |section| section.group == group)
    }

    fn threads_of(&self, group: u64) -> u32 {
        self.members(group).map(Section::clones).sum()
    }

    fn add_heading(&mut self, line: &Line, rows: &mut Rows) {
        let (name, rest) = line.text.trim().split_once(": (groupid=").unwrap_or_default();
        let (group, printed_at) = (leading_number(rest), fio_lines::printed_at(rest));
        let threads = number_after(rest, "jobs=").map_or(1, |jobs| jobs.clamp(1, 1_000_000) as u32);
        let pid = number_after(rest, "pid=");
        // Another run would have been announced, as this one was.
        let is_again = |first: &Entry| pid.is_some() && (first.pid, first.job.name.as_str()) == (pid, name);
        if !self.totals.is_empty() && self.plan.is_announced() && self.entries.first().is_some_and(is_again) {
            rows.warn(self.entries[0].job.line, fio::INTERIM);
            (self.entries, self.totals, self.total_of) = Default::default();
        }
        let is_later = |last: &Entry| {
            let is_late = last.printed_at.zip(printed_at).is_some_and(|(a, b)| a.abs_diff(b) > PRINTING_SECONDS);
            // One heading stands for a whole group, or each clone has its own.
            is_late || last.group > group || last.group == group && last.job.threads.max(threads) > 1
        };
        if !self.totals.is_empty() || name != "All clients" && self.entries.last().is_some_and(is_later) {
            self.finish(rows);
        }
        self.begin_results();
        let named = || self.sections.iter().filter(|section| section.name == name);
        let section = named().find(|section| Some(section.group) == group).or(named().next());
        let section = section.or_else(|| self.members(group?).next());
        let has_failed = number_after(rest, "err=") > Some(0);
        let job = Job { name: name.to_owned(), threads, has_failed, ..self.job(section, line) };
        self.entries.push(Entry { job, group, has_heading: true, printed_at, pid });
        self.open = None;
    }

    fn add_rates(&mut self, direction: usize, side: Side, line: &Line, rows: &mut Rows) {
        // fio prints a job's reads before its writes, and both with the job's own time.
        let goes_on = |Entry { job, has_heading, .. }: &Entry| match job.sides.iter().rposition(Option::is_some) {
            None => true,
            Some(before) if before >= direction => false,
            Some(before) => {
                let same_time = job.sides[before].is_some_and(|before| before.runtime_ms == side.runtime_ms);
                let may_be_both = job.options.mixes().is_none() || *has_heading || job.threads > 1;
                same_time && may_be_both || job.options.mixes() == Some(true) || job.options.is_on("verify")
            }
        };
        if !self.totals.is_empty() {
            self.finish(rows);
        }
        if !self.entries.last().is_some_and(goes_on) {
            self.add_headless(line, rows);
        }
        self.entries.last_mut().expect("an entry has begun").job.sides[direction] = Some(side);
        self.open = Some((direction, Latencies::default()));
    }

    /// Begins an entry whose heading was cut off. It is the next that the plan expects, or else one of another run.
    fn add_headless(&mut self, line: &Line, rows: &mut Rows) {
        self.begin_results();
        let is_first = |place: usize| place == 0 || self.sections[place - 1].group != self.sections[place].group;
        let expected = self.sections.iter().enumerate().flat_map(|(place, section)| {
            let is_whole = section.options.is_on("group_reporting");
            let (entries, threads) =
                if is_whole { (is_first(place).into(), self.threads_of(section.group)) } else { (section.clones(), 1) };
            std::iter::repeat_n((section, threads), entries as usize)
        });
        let (job, group) = match expected.into_iter().nth(self.entries.len()) {
            Some((section, threads)) => (Job { threads, ..self.job(Some(section), line) }, Some(section.group)),
            None if self.sections.is_empty() => (self.job(None, line), None),
            None => {
                self.finish(rows);
                self.begin_results();
                (self.job(None, line), None)
            }
        };
        self.entries.push(Entry { job, group, has_heading: false, printed_at: None, pid: None });
    }

    fn add_total(&mut self, direction: usize, side: Side, line: &Line, rows: &mut Rows) {
        let is_another = |total: &Job| {
            let is_next_line = total.line.is_some_and(|first| line.number <= first + 2);
            total.sides[direction..].iter().any(Option::is_some) || !is_next_line
        };
        let group_of = |run: &Self| run.total_of.or_else(|| run.entries.last()?.group).unwrap_or(0);
        if self.totals.get(&group_of(self)).is_some_and(is_another) {
            self.finish(rows);
        }
        self.begin_results();
        let group = group_of(self);
        let job = Job { threads: self.threads_of(group).max(1), ..self.job(self.members(group).next(), line) };
        self.totals.entry(group).or_insert(job).sides[direction] = Some(side);
        self.open = None;
    }

    /// Turns what has been read into rows, and begins the next run.
    fn finish(&mut self, rows: &mut Rows) {
        let mut run = std::mem::replace(self, Self { in_json: self.in_json, ..Self::default() });
        let is_twin = |Entry { job, .. }: &Entry| {
            let has_rate = |twin: &Job| (rate_of(twin) - rate_of(job)).abs() <= TWINS * rate_of(job);
            run.in_json.iter().any(|twin| twin.name == job.name && has_rate(twin))
        };
        if !run.entries.is_empty() && run.entries.iter().all(is_twin) {
            return;
        }
        if fio::is_distributed(run.entries.iter().map(|entry| &entry.job), rows) {
            return;
        }
        run.place_by_total();
        let entries = std::mem::take(&mut run.entries);
        let names = Vec::from_iter(entries.iter().take(4096).map(|entry| entry.job.name.as_str()));
        for group in entries.chunk_by(|a, b| a.group.is_some() && a.group == b.group) {
            let total = group[0].group.and_then(|group| run.totals.shift_remove(&group));
            run.add_group(group, total, &names, rows);
        }
        for (group, job) in std::mem::take(&mut run.totals) {
            let entry = Entry { job, group: Some(group), has_heading: false, printed_at: None, pid: None };
            run.add_group(&[entry], None, &names, rows);
        }
    }

    /// The last entries without a group are of the first total's, if they add up to it.
    fn place_by_total(&mut self) {
        let Some((&group, total)) = self.totals.first() else { return };
        let mut sum = 0.0;
        let loose = self.entries.iter().rev().take_while(|entry| entry.group.is_none());
        let sums = loose.map(|entry| {
            sum += rate_of(&entry.job);
            sum
        });
        if let Some(last) = sums.into_iter().position(|sum| (sum / rate_of(total) - 1.0).abs() <= ROUNDING) {
            self.entries.iter_mut().rev().take(last + 1).for_each(|entry| entry.group = Some(group));
        }
    }

    /// `names` are those of all the run's entries.
    fn add_group(&self, entries: &[Entry], total: Option<Job>, names: &[&str], rows: &mut Rows) {
        let mut jobs = Vec::from_iter(entries.iter().map(|entry| entry.job.clone()));
        let members = entries[0].group.into_iter().flat_map(|group| self.members(group));
        let is_here = |section: &Section| jobs.iter().any(|job| job.name == section.name);
        let members = Vec::from_iter(members.filter(|it| is_here(it) || !names.contains(&it.name.as_str())));
        if members.iter().any(|section| !section.options.is_like(&jobs[0].options)) {
            return jobs[0].leave_out("it ran beside unlike jobs", rows);
        }
        let planned: u32 = members.iter().map(|section| section.clones()).sum();
        let (shown, rate) =
            jobs.iter().fold((0_u32, 0.0), |sum, job| (sum.0.saturating_add(job.threads), sum.1 + rate_of(job)));
        if shown < planned || total.as_ref().is_some_and(|total| rate < (1.0 - ROUNDING) * rate_of(total)) {
            // The total of the group still gives its rate, and the jobs that are shown its latency.
            let Some(total) = total.filter(|_| planned > 0 && self.plan.is_written) else {
                return jobs[0].leave_out("only some of its group's jobs are shown; paste them all", rows);
            };
            jobs.truncate(1);
            jobs[0].threads = planned.max(shown);
            for (side, total) in jobs[0].sides.iter_mut().zip(total.sides) {
                *side = total.map(|total| Side { rate: total.rate, iops: None, ..side.unwrap_or(total) });
            }
        }
        let line = jobs[0].line;
        let hides_clones = jobs[0].options.get("numjobs").is_some_and(|count| count.contains('$'));
        if jobs[0].options.get("rw").is_none() && !self.plan.is_written {
            rows.warn(line, "fio's first lines are missing; check `op`, `threads`, `depth` and `io_kib`");
        } else if !entries[0].has_heading && (!self.plan.is_written || hides_clones) {
            rows.warn(line, "nothing says how many jobs this rate is of; check `threads`");
        }
        if self.assumes_direct {
            rows.warn(
                line,
                "fio does not print whether it ran with direct=1, which is assumed; paste its command above it",
            );
        }
        fio::add_group(&jobs, rows);
    }
}

/// Bytes a second, in both directions.
fn rate_of(job: &Job) -> f64 {
    let [reads, writes, mixed] = job.sides.map(|side| side.map_or(0.0, |side| side.rate.0));
    mixed.max(reads + writes)
}
