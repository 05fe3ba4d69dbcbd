//! Inference requests that each move a prefix's KV cache for several GPUs, timed from arrival to the last I/O.

use crate::workload::cycle::{Cue, Phase, Report};
use std::collections::VecDeque;

use rand::RngExt;
use rand_distr::Zipf;

use super::bulk::shard_size;
use super::spec::KvCacheSpec;
use crate::input::Result;
use crate::path::Request;
use crate::units::{Bytes, Op, Rate, Time};
use crate::workload::backlog::Backlog;
use crate::workload::draw::Draw;
use crate::workload::generator::{Context, Generator, LoadProfile, RunInfo};
use crate::workload::limits::{check_in_flight, check_span};
use crate::workload::outcome::Outcome;
use crate::workload::requests::template;
use crate::workload::spec::JobSpec;

/// Each reload's latency is kept, in 16 bytes.
pub const MAX_REQUESTS: u32 = 1 << 24;
const DEFAULT_REQUESTS: u32 = 2000;
const DEFAULT_REQUESTS_PER_COPY: u32 = 100;

/// One GPU's share of one chunk.
pub fn io_size(spec: &KvCacheSpec) -> Bytes {
    shard_size(spec.token * u64::from(*spec.chunk), *spec.span)
}

struct Inference {
    arrived: Time,
    phase: Phase,
    op: Op,
    prefix: u32,
    chunks: u32,
    unfinished: u64,
}

/// The requests of one copy of the model, oldest first.
#[derive(Default)]
struct Queue {
    requests: VecDeque<Inference>,
    /// The number of the first.
    first: u32,
}

/// The next I/O of a GPU.
#[derive(Clone, Copy, Default)]
struct Next {
    request: u32,
    chunk: u32,
}

/// A tag counts the readers of all GPUs.
pub struct KvCache {
    spec: KvCacheSpec,
    template: Request,
    gaps: Draw,
    chunks: Draw,
    popularity: Zipf<f64>,
    queues: Vec<Queue>,
    next: Vec<Next>,
    /// The number of the request that each reader is working for.
    readers: Vec<Option<u32>>,
    backlog: Backlog,
    /// The requests of the steady phase so far, and how many are to be measured.
    arrived: u32,
    count: u32,
    is_stopped: bool,
    /// Each reload's time, with the phase that it arrived in; and how much each phase counts.
    reload_times: Vec<(Time, u32)>,
    weights: Vec<f64>,
    scale: f64,
    /// The job's start, and the end of its latest request.
    active: (Time, Time),
}

impl KvCache {
    pub fn new(job: &JobSpec, spec: &KvCacheSpec, run: &RunInfo) -> Result<Self> {
        check_span(&spec.span, run.gpus)?;
        check_in_flight(&job.origin, run, *spec.readers)?;
        let copies = run.gpus / *spec.span;
        let default_count = match run.duration {
            Some(_) => MAX_REQUESTS,
            None if run.scale() > 1.0 => DEFAULT_REQUESTS,
            None => DEFAULT_REQUESTS.max(DEFAULT_REQUESTS_PER_COPY * copies),
        };
        let rate = spec.requests.map_or(1.0, |requests| requests.0) * *job.speed / run.scale();
        let mean_chunks = f64::from(*spec.tokens) / f64::from(*spec.chunk);
        Ok(Self {
            spec: spec.clone(),
            template: template(job, run, io_size(spec)),
            gaps: Draw::new(job.arrivals, 1.0 / rate, *job.arrival_spread),
            chunks: Draw::new(spec.tokens_distribution, mean_chunks, *spec.tokens_spread),
            popularity: Zipf::new(f64::from(*spec.prefixes), *spec.popularity)
                .map_err(|cause| spec.popularity.origin.error(cause.to_string()))?,
            queues: (0..copies).map(|_| Queue::default()).collect(),
            next: vec![Next::default(); run.gpus as usize],
            readers: vec![None; (run.gpus * *spec.readers) as usize],
            backlog: Backlog::default(),
            arrived: 0,
            count: spec
                .count
                .as_ref()
                .map_or(default_count, |count| (f64::from(count.value) / run.scale()).ceil() as u32),
            is_stopped: false,
            weights: Vec::new(),
            scale: run.scale(),
            reload_times: Vec::new(),
            active: (Time::ZERO, Time::ZERO),
        })
    }

    fn arrive(&mut self, context: &mut Context) {
        let rng = &mut context.rng;
        let (op, prefix) = match rng.random_bool(self.spec.offload.0) {
            true => (Op::Write, *self.spec.prefixes + rng.random_range(0..1 << 30)),
            false => (Op::Read, rng.sample(self.popularity) as u32 - 1),
        };
        let chunks = self.chunks.sample(rng).round().max(1.0) as u32;
        let unfinished = u64::from(chunks) * u64::from(*self.spec.span);
        let copy = rng.random_range(0..self.queues.len() as u32);
        self.queues[copy as usize].requests.push_back(Inference {
            arrived: context.now,
            phase: context.phase,
            op,
            prefix,
            chunks,
            unfinished,
        });
        let readers = *self.spec.span * *self.spec.readers;
        for tag in copy * readers..(copy + 1) * readers {
            if self.readers[tag as usize].is_none() {
                self.issue(context, tag);
            }
        }
    }

    fn issue(&mut self, context: &mut Context, tag: u32) {
        let (gpu, span) = (tag / *self.spec.readers, *self.spec.span);
        let (queue, next) = (&self.queues[(gpu / span) as usize], &mut self.next[gpu as usize]);
        let Some(inference) = queue.requests.get((next.request - queue.first) as usize) else { return };

        let request = Request {
            gpu,
            thread: tag % *self.spec.readers,
            op: inference.op,
            // A popular prefix is always in the same place, which makes its drives hot.
            file: inference.prefix.wrapping_mul(span).wrapping_add(gpu % span),
            offset: self.template.size * u64::from(next.chunk),
            sequential: next.chunk > 0,
            cached: inference.op == Op::Read && inference.prefix < self.spec.in_memory,
            durable: self.template.durable && inference.op == Op::Write,
            ..self.template
        };
        self.readers[tag as usize] = Some(next.request);
        next.chunk += 1;
        if next.chunk == inference.chunks {
            *next = Next { request: next.request + 1, chunk: 0 };
        }
        context.issue(request, tag);
    }
}

impl Generator for KvCache {
    fn profile(&self) -> LoadProfile {
        let op = if self.spec.offload.0 > 0.5 { Op::Write } else { Op::Read };
        let (typical, gap) = (Request { op, ..self.template }, self.gaps.mean());
        let each = self.template.size.as_f64() * f64::from(*self.spec.span) * self.chunks.mean();
        LoadProfile {
            offered: Some(Rate(each / gap)),
            ios: Some(f64::from(self.count) * self.chunks.mean() / self.queues.len() as f64),
            read_share: Some(1.0 - self.spec.offload.0).filter(|share| share.fract() > 0.0),
            ..LoadProfile::finite(typical, *self.spec.readers, Time::from_secs(gap))
        }
    }

    fn start(&mut self, context: &mut Context, _cycle: Time) -> Result<()> {
        self.active.0 = context.now;
        self.timer(context, 0)
    }

    fn finished(&mut self, context: &mut Context, tag: u32) -> Result<()> {
        let queue = &mut self.queues[(tag / *self.spec.readers / *self.spec.span) as usize];
        let number = self.readers[tag as usize].take().expect("a reader with an I/O has a request");
        let inference = &mut queue.requests[(number - queue.first) as usize];
        inference.unfinished -= 1;
        if inference.unfinished == 0 {
            self.backlog.finish();
        }
        if inference.unfinished == 0 && inference.op == Op::Read {
            self.reload_times.push((context.now - inference.arrived, inference.phase.index() as u32));
            self.active.1 = context.now;
        }
        while queue.requests.pop_front_if(|oldest| oldest.unfinished == 0).is_some() {
            queue.first += 1;
        }
        self.issue(context, tag);
        Ok(())
    }

    fn timer(&mut self, context: &mut Context, _tag: u32) -> Result<()> {
        if self.is_stopped {
            return Ok(());
        }
        if self.backlog.admit() {
            self.arrive(context);
        }
        let is_counted = self.spec.count.is_some();
        self.arrived += u32::from(is_counted || context.phase == Phase::Steady);
        if self.arrived == self.count {
            if is_counted {
                return Ok(());
            }
            context.report(Report::Measured);
        }
        let gap = Time::from_secs(self.gaps.sample(&mut context.rng));
        context.wake_at(context.now + gap, 0);
        Ok(())
    }

    fn cue(&mut self, _context: &mut Context, cue: Cue) {
        self.is_stopped |= cue == Cue::Stop;
    }

    fn weigh(&mut self, weights: &[f64]) {
        self.weights = weights.iter().copied().filter(|_| self.spec.count.is_none()).collect();
    }

    fn at_best(&self, limit: Rate) -> Outcome {
        // The limit says nothing of what comes from memory.
        let overloaded =
            self.spec.in_memory == 0 && self.profile().offered.is_some_and(|offered| offered * self.scale > limit);
        Outcome { backlog_growing: Some(overloaded), ..Outcome::default() }
    }

    fn outcome(&mut self, _context: &Context) -> Outcome {
        let mut outcome = self.backlog.outcome();
        let times = &mut self.reload_times;
        if times.is_empty() {
            outcome.warnings.push("no reload ended, so there is no reload latency".to_owned());
            return outcome;
        }
        if times.len() < 1000 {
            outcome.warnings.push(format!("p99.9 needs 1000 reloads, and is only the slowest of {}", times.len()));
        }
        times.sort_unstable();
        let weight = |phase: u32| self.weights.get(phase as usize).copied().unwrap_or(1.0);
        let all: f64 = times.iter().map(|(_, phase)| weight(*phase)).sum();
        let quantile = |share: f64| {
            let mut sum = 0.0;
            let reached = times.iter().find(|(_, phase)| {
                sum += weight(*phase);
                sum >= share * all
            });
            reached.map(|(time, _)| time.as_micros())
        };
        let active_s = (self.active.1 - self.active.0).max(Time(1)).as_secs();
        Outcome {
            reloads_per_s: Some(times.len() as f64 * self.scale / active_s),
            reload_mean_us: Some(
                times.iter().map(|(time, phase)| time.as_micros() * weight(*phase)).sum::<f64>() / all,
            ),
            reload_p50_us: quantile(0.5),
            reload_p99_us: quantile(0.99),
            reload_p999_us: quantile(0.999),
            ..outcome
        }
    }
}
