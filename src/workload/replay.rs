//! Replaying a trace, streamed through a bounded window.

use super::generator::{Context, Generator, LoadProfile, RunInfo};
use super::lanes::Lanes;
use super::outcome::{Outcome, seconds};
use super::requests::template;
use super::spec::{JobSpec, Replay, ReplaySpec};
use crate::formats::trace::{self, Reader, Record};
use crate::input::Result;
use crate::path::Request;
use crate::units::{Bytes, Op, Time};

/// The records that are read before the run, to learn what the trace is like.
const PREVIEW: usize = 4096;
/// I/Os in flight for each stream of a timed replay. Many traces come from asynchronous programs or whole devices.
const TIMED_THREADS: u32 = 64;
/// A timed replay that ends later than this share of the trace's length did not keep up.
const LATE_SHARE: f64 = 0.1;

pub struct TraceReplay {
    reader: Reader,
    preview: std::vec::IntoIter<Record>,
    /// The next record, which is not due yet or has found the window full.
    held: Option<Record>,
    lanes: Lanes,
    profile: LoadProfile,
    timed: bool,
    stretch: f64,
    started: Time,
    /// When the latest record was due.
    due: Time,
    timer_set: bool,
    /// When its first I/O ended, and its latest.
    ends: Option<(Time, Time)>,
    warnings: Vec<String>,
}

impl TraceReplay {
    pub fn new(job: &JobSpec, spec: &ReplaySpec, run: &RunInfo) -> Result<Self> {
        let options = &spec.trace.as_ref().expect("a replay has a trace").0;
        if let Some(gpu) = spec.map_to.values().find(|gpu| gpu.value >= run.gpus) {
            let help = format!("the job's GPUs count from 0 to {}", run.gpus - 1);
            return Err(gpu.origin.error(format!("there is no GPU {}", gpu.value)).help(help));
        }
        let mut reader = trace::open(run.files, options)?;
        let preview = reader.by_ref().take(PREVIEW).collect::<Result<Vec<_>>>()?;
        let Some(last) = preview.last() else {
            let help = reader.warnings().pop().unwrap_or_else(|| "check the file, and any `include`".to_owned());
            return Err(options.origin.error("the trace holds no reads or writes").help(help));
        };
        let timed = spec.replay == Replay::Timed && last.time > Time::ZERO;
        let mut warnings = Vec::new();
        if spec.replay == Replay::Timed && !timed && preview.len() > 1 {
            warnings.push("the trace has no times, so it is replayed as fast as each thread's order allows".to_owned());
        }
        let mut lanes = Lanes::new(
            job,
            spec,
            run,
            spec.threads.as_deref().copied().unwrap_or(if timed { TIMED_THREADS } else { 1 }),
        );
        let reads = preview.iter().filter(|record| record.op == Op::Read).count();
        let mut sorted: Vec<_> = preview.iter().map(|record| record.size.clamp(Bytes(1), Request::MAX_SIZE)).collect();
        sorted.sort_unstable();
        let op = if 2 * reads >= preview.len() { Op::Read } else { Op::Write };
        let period = if timed { job.paced(last.time) * (1.0 / preview.len() as f64) } else { Time::ZERO };
        let (typical, in_flight) =
            (template(job, run, sorted[sorted.len() / 2]), lanes.most_in_flight(&preview, &reader));
        let profile = LoadProfile {
            threads: (in_flight / *spec.depth).max(1),
            largest: sorted[sorted.len() - 1],
            ..LoadProfile::finite(Request { op, ..typical }, in_flight, period)
        };
        Ok(Self {
            reader,
            preview: preview.into_iter(),
            held: None,
            lanes,
            profile,
            timed,
            stretch: 1.0 / *job.speed,
            started: Time::ZERO,
            due: Time::ZERO,
            timer_set: false,
            ends: None,
            warnings,
        })
    }

    fn next_record(&mut self) -> Result<Option<Record>> {
        match self.held.take().or_else(|| self.preview.next()) {
            Some(record) => Ok(Some(record)),
            None => self.reader.next().transpose(),
        }
    }

    /// Hands the lanes every record that is due, as far as the window has room.
    fn feed(&mut self, context: &mut Context) -> Result<()> {
        while !self.timer_set
            && self.lanes.has_room()
            && let Some(record) = self.next_record()?
        {
            let due = self.timed.then(|| self.started + record.time * self.stretch);
            self.due = due.unwrap_or_default();
            if self.due > context.now {
                (self.held, self.timer_set) = (Some(record), true);
                context.wake_at(self.due, 0);
            } else {
                self.lanes.push(context, &record, due, &self.reader);
            }
        }
        Ok(())
    }
}

impl Generator for TraceReplay {
    fn profile(&self) -> LoadProfile {
        self.profile.clone()
    }

    fn start(&mut self, context: &mut Context, _cycle: Time) -> Result<()> {
        self.started = context.now;
        self.feed(context)
    }

    fn finished(&mut self, context: &mut Context, tag: u32) -> Result<()> {
        self.ends = Some((self.ends.map_or(context.now, |(first, _)| first), context.now));
        self.lanes.finished(context, tag);
        self.feed(context)
    }

    fn timer(&mut self, context: &mut Context, _tag: u32) -> Result<()> {
        self.timer_set = false;
        self.feed(context)
    }

    fn progress(&self) -> f64 {
        self.reader.progress()
    }

    fn outcome(&mut self, _context: &Context) -> Outcome {
        let mut warnings = [self.warnings.clone(), self.reader.warnings(), self.lanes.warnings()].concat();
        // Records that were issued on time may queue further on. One I/O's own latency is no lateness.
        let draining = self.ends.map_or(Time::ZERO, |(first, last)| last - self.due - (first - self.started) * 2.0);
        let lateness = self.lanes.lateness.max(draining);
        let behind = self.timed && lateness > (self.due - self.started) * LATE_SHARE;
        if behind {
            warnings.push(format!(
                "the replay fell {} behind the recorded times, and the latencies include that wait",
                seconds(lateness.as_secs())
            ));
        }
        if self.lanes.is_waiting() || self.next_record().is_ok_and(|record| record.is_some()) {
            warnings.extend(Outcome::cut_short("the trace did").warnings);
        }
        Outcome { backlog_growing: self.timed.then_some(behind), warnings, ..Outcome::default() }
    }
}
