//! Times one job's I/Os, and spreads their bytes over the time that they took.

use super::demand::Demand;
use super::latency::Latencies;
use super::results::JobResult;
use super::statistics::interval;
use crate::path::{Request, Routed};
use crate::units::{Op, Rate, Time};

/// The batches that the measured window is cut into for the intervals of its rates.
const RATE_BATCHES: usize = 10;

/// The part of a run that rates cover, and the steps of its time series.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub from: Time,
    /// `Time::NEVER` until the end is known.
    pub to: Time,
    pub step: Time,
}

/// An I/O between its issue and its end.
#[derive(Clone, Copy)]
pub struct InFlightIo {
    pub job: u32,
    pub tag: u32,
    pub request: Request,
    /// When the application wanted it, and when it was first issued.
    pub arrived: Time,
    pub started: Time,
    pub routed: Routed,
    /// It is an early piece of an oversized request.
    pub partial: bool,
    /// The number of I/Os that it stands for in the breakdown; 0 if it is not traced.
    pub weight: u32,
}

#[derive(Clone, Copy, Default)]
struct Work {
    bytes: f64,
    ios: f64,
}

impl Work {
    fn add(&mut self, other: Work, share: f64) {
        self.bytes += other.bytes * share;
        self.ios += other.ios * share;
    }

    fn sum(all: impl IntoIterator<Item = Self>) -> Self {
        all.into_iter()
            .fold(Self::default(), |sum, work| Self { bytes: sum.bytes + work.bytes, ios: sum.ios + work.ios })
    }
}

/// A job's reads, or its writes.
#[derive(Default)]
pub struct Flow {
    /// What lies in the window, and in each step of the time series.
    measured: Work,
    steps: Vec<Work>,
    pub demand: Demand,
}

impl Flow {
    pub fn measured_bytes(&self) -> f64 {
        self.measured.bytes
    }

    fn work_in(&self, step: usize) -> Work {
        self.steps.get(step).copied().unwrap_or_default()
    }

    pub fn bytes_in(&self, step: usize) -> f64 {
        self.work_in(step).bytes
    }

    pub fn scale_down(&mut self, factor: f64) {
        self.measured.add(self.measured, 1.0 / factor - 1.0);
    }

    /// Divides a step's work by `factor`, and books the rest in the next step.
    pub fn defer(&mut self, step: usize, factor: f64) {
        let Some(&work) = self.steps.get(step).filter(|_| factor > 1.0) else { return };
        self.steps.resize(self.steps.len().max(step + 2), Work::default());
        self.steps[step].add(work, 1.0 / factor - 1.0);
        self.steps[step + 1].add(work, 1.0 - 1.0 / factor);
    }
}

pub struct Recorder {
    /// The bytes read from each tier, in the window.
    pub tier_bytes: [f64; 8],
    /// By `Op`.
    pub flows: [Flow; 2],
    /// Bytes that cores copied in the window.
    pub copied: f64,
    pub latencies: Latencies,
    pub last_end: Time,
    /// The most that its resources could carry for it.
    pub ceiling: Rate,
}

/// The share of `start..end` that lies in `from..to`.
#[inline]
pub fn overlap(start: Time, end: Time, from: Time, to: Time) -> f64 {
    if start >= from && end <= to {
        1.0
    } else {
        (end.min(to) - start.max(from)).0 as i64 as f64 / (end - start).0.max(1) as i64 as f64
    }
}

impl Recorder {
    pub fn new() -> Self {
        Self {
            tier_bytes: [0.0; 8],
            flows: Default::default(),
            copied: 0.0,
            latencies: Latencies::new(),
            last_end: Time::ZERO,
            ceiling: Rate::UNLIMITED,
        }
    }

    /// An I/O that straddles an edge counts by the share of its time inside.
    #[inline]
    pub fn spread(&mut self, io: &InFlightIo, now: Time, window: &Window) {
        let work = Work { bytes: io.request.size.as_f64(), ios: if io.partial { 0.0 } else { 1.0 } };
        let inside = overlap(io.started, now, window.from, window.to);
        let flow = &mut self.flows[io.request.op as usize];
        flow.measured.add(work, inside);
        if io.request.op == Op::Read {
            self.tier_bytes[usize::from(io.routed.level)] += work.bytes * inside;
        }
        self.copied += io.routed.copied.as_f64() * inside;
        let (first, last) = (io.started.0 / window.step.0, now.min(window.to).0 / window.step.0);
        if flow.steps.len() <= last as usize {
            flow.steps.resize(last as usize + 1, Work::default());
        }
        for step in first..last + 1 {
            let from = Time(step * window.step.0);
            flow.steps[step as usize].add(work, overlap(io.started, now, from, from + window.step));
        }
    }

    #[inline]
    pub fn time(&mut self, io: &InFlightIo, now: Time, window: &Window) {
        let in_run = now <= window.to;
        if !io.partial && now >= window.from && (in_run || self.latencies.is_empty()) {
            self.latencies.record(io.request.op, now - io.arrived);
        }
        self.last_end = if in_run { now } else { self.last_end };
    }

    /// The steps of the time series have doubled in length.
    pub fn coarsen(&mut self) {
        for flow in &mut self.flows {
            flow.steps = flow.steps.chunks(2).map(|pair| Work::sum(pair.iter().copied())).collect();
        }
    }

    /// The job's `counts` with its latencies, and with rates over `active`: the part of the window in which it ran.
    pub fn summary(&self, window: &Window, active: std::ops::Range<Time>, counts: JobResult) -> JobResult {
        let seconds = (active.end - active.start).as_secs().max(1e-12);
        let measured = Work::sum(self.flows.iter().map(|flow| flow.measured));
        let (gib_s, iops) = (Rate(measured.bytes / seconds).gib_s(), measured.ios / seconds);
        let (latency_us, mut intervals, latency_quantiles) = self.latencies.summary();
        let work_in = |step: u64| Work::sum(self.flows.iter().map(|flow| flow.work_in(step as usize)));
        let whole_steps: Vec<_> =
            (active.start.0.div_ceil(window.step.0)..active.end.0 / window.step.0).map(work_in).collect();
        let batch_rates = |of: fn(&Work) -> f64| -> Vec<f64> {
            let batches = whole_steps.chunks_exact((whole_steps.len() / RATE_BATCHES).max(1));
            batches
                .map(|batch| batch.iter().map(of).sum::<f64>() / (batch.len() as f64 * window.step.as_secs()))
                .collect()
        };
        if intervals.mean_us.is_some() {
            let room = (self.ceiling.gib_s() / gib_s).max(1.0);
            let within = |centre, batches: Vec<f64>| {
                interval(centre, &batches).map(|(low, high)| (low, high.min(centre * room)))
            };
            intervals.gib_s = within(gib_s, batch_rates(|work| Rate(work.bytes).gib_s()));
            intervals.iops = within(iops, batch_rates(|work| work.ios));
        }
        let [read_latency_us, write_latency_us] = self.latencies.by_op();
        JobResult {
            gib_s,
            iops,
            latency_us,
            read_latency_us,
            write_latency_us,
            intervals,
            latency_quantiles,
            gib_s_over_time: (0..window.to.0 / window.step.0)
                .map(|step| Rate(work_in(step).bytes / window.step.as_secs()).gib_s())
                .collect(),
            ..counts
        }
    }
}
