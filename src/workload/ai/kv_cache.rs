//! Inference requests that each reload what is stored of their prefix, compute the rest, and store that.

use std::collections::VecDeque;

use super::bulk::shard_size;
use super::kv_requests::{Block, KvRequests};
use crate::input::Result;
use crate::path::{Level, Request, Tier};
use crate::units::{Bytes, Op, Rate, Time};
use crate::workload::backlog::Backlog;
use crate::workload::course::Course;
use crate::workload::generator::{Beats, Context, Cue, Generator, Limit, LoadProfile, Report, RunInfo};
use crate::workload::limits::{check_in_flight, check_span};
use crate::workload::outcome::{Outcome, percent};
use crate::workload::requests::template;
use crate::workload::spec::JobSpec;
use crate::workload::spec::ai::KvCacheSpec;
use crate::workload::work::Work;

/// Each request's times are kept, in 48 bytes.
pub const MAX_REQUESTS: u32 = 1 << 24;
const DEFAULT_REQUESTS: u32 = 2000;
const DEFAULT_REQUESTS_PER_COPY: u32 = 100;
/// After a change, its queues settle within this share of the requests that are measured.
const SETTLING: u32 = 20;

/// One GPU's share of one chunk.
pub fn io_size(spec: &KvCacheSpec) -> Bytes {
    shard_size(spec.token * u64::from(spec.chunk_tokens()), *spec.span)
}

/// The reads of a request, or its writes.
struct Transfer {
    arrived: Time,
    op: Op,
    blocks: Vec<Block>,
    unfinished: u64,
    /// What follows the reads: the prefill, and the writes.
    prefill: Time,
    missed: Vec<Block>,
}

#[derive(Default)]
struct ModelCopy {
    /// Oldest first, and the number of the first.
    transfers: VecDeque<Transfer>,
    first: u32,
    /// When its GPUs have done their prefills, and when they would have if nothing were stored.
    free_at: [Time; 2],
}

/// The next I/O of a GPU.
#[derive(Clone, Copy, Default)]
struct Next {
    transfer: u32,
    block: usize,
    chunk: u32,
}

/// A tag counts the readers of all GPUs.
pub struct KvCache {
    spec: KvCacheSpec,
    template: Request,
    requests: KvRequests,
    tiers: Vec<Tier>,
    tflops: f64,
    scale: f64,
    copies: Vec<ModelCopy>,
    next: Vec<Next>,
    /// The number of the transfer that each reader is working for.
    readers: Vec<Option<u32>>,
    backlog: Backlog,
    /// The requests so far, and how many are to be measured.
    arrived: u64,
    count: u32,
    beats: Beats,
    is_stopped: bool,
    work: Work,
    /// The job's start, and its latest arrival or reload.
    active: (Time, Time),
}

impl KvCache {
    pub fn new(job: &JobSpec, spec: &KvCacheSpec, run: &RunInfo) -> Result<Self> {
        check_span(&spec.span, run.gpus)?;
        check_in_flight(&job.origin, run, *spec.readers)?;
        let (copies, requests) = (run.gpus / *spec.span, KvRequests::new(job, spec, run)?);
        let usual =
            if run.scale() > 1.0 { DEFAULT_REQUESTS } else { DEFAULT_REQUESTS.max(DEFAULT_REQUESTS_PER_COPY * copies) };
        let default_count = if run.duration.is_some() { MAX_REQUESTS } else { usual };
        let stated = spec.count.as_ref().map(|count| (f64::from(count.value) / run.scale()).ceil() as u32);
        Ok(Self {
            spec: spec.clone(),
            template: template(job, run, io_size(spec)),
            count: stated.into_iter().chain(requests.count()).min().unwrap_or(default_count),
            beats: Beats { settling: (usual / SETTLING).into(), measuring: usual.into() },
            requests,
            tiers: run.tiers.clone(),
            tflops: run.tflops * *job.speed,
            scale: run.scale(),
            copies: (0..copies).map(|_| ModelCopy::default()).collect(),
            next: vec![Next::default(); run.gpus as usize],
            readers: vec![None; (run.gpus * *spec.readers) as usize],
            backlog: Backlog::default(),
            arrived: 0,
            is_stopped: false,
            work: Work::default(),
            active: (Time::ZERO, Time::ZERO),
        })
    }

    /// Gives the time until the next request.
    fn arrive(&mut self, context: &mut Context) -> Result<Time> {
        let (request, gap) = self.requests.next(&mut context.rng)?;
        if !self.backlog.admit() {
            return Ok(gap);
        }
        let (blocks, missed): (Vec<Block>, Vec<Block>) = request.blocks.iter().partition(|block| block.level.is_some());
        for block in &request.blocks {
            self.work.asked += f64::from(block.chunks);
            block.level.into_iter().for_each(|level| self.work.serve(level.into(), block.chunks.into()));
        }
        let chunks: f64 = blocks.iter().map(|block| f64::from(block.chunks)).sum();
        let cached = (chunks * f64::from(self.spec.chunk_tokens())).min(request.tokens - 1.0);
        let [prefill, from_nothing] =
            [cached, 0.0].map(|cached| self.spec.prefill(cached, request.tokens - cached, self.tflops));
        let free_at = &mut self.copies[request.copy as usize].free_at[1];
        *free_at = context.now.max(*free_at) + from_nothing;
        self.work.recomputes.push(*free_at - context.now);
        self.active.1 = context.now;
        let reads = Transfer { arrived: context.now, op: Op::Read, blocks, unfinished: 0, prefill, missed };
        self.begin(context, request.copy, reads);
        Ok(gap)
    }

    fn begin(&mut self, context: &mut Context, copy: u32, mut transfer: Transfer) {
        transfer.unfinished =
            transfer.blocks.iter().map(|block| u64::from(block.chunks) * u64::from(*self.spec.span)).sum();
        if transfer.unfinished == 0 {
            return self.end(context, copy, transfer);
        }
        self.copies[copy as usize].transfers.push_back(transfer);
        let readers = *self.spec.span * *self.spec.readers;
        for tag in copy * readers..(copy + 1) * readers {
            if self.readers[tag as usize].is_none() {
                self.issue(context, tag);
            }
        }
    }

    /// After the reads, the prefill waits its turn. What it computes is stored layer by layer as it goes.
    fn end(&mut self, context: &mut Context, copy: u32, transfer: Transfer) {
        if transfer.op == Op::Write {
            return self.backlog.finish();
        }
        let free_at = &mut self.copies[copy as usize].free_at[0];
        *free_at = context.now.max(*free_at) + transfer.prefill;
        self.work.prefill_s += transfer.prefill.as_secs();
        self.work.first_tokens.push(*free_at - transfer.arrived);
        if !transfer.blocks.is_empty() {
            self.work.reloads.push(context.now - transfer.arrived);
            self.active.1 = context.now;
        }
        self.begin(context, copy, Transfer { op: Op::Write, blocks: transfer.missed, missed: Vec::new(), ..transfer });
    }

    fn issue(&mut self, context: &mut Context, tag: u32) {
        let (gpu, span) = (tag / *self.spec.readers, *self.spec.span);
        let (copy, next) = (&self.copies[(gpu / span) as usize], &mut self.next[gpu as usize]);
        let Some(transfer) = copy.transfers.get((next.transfer - copy.first) as usize) else { return };
        let block = transfer.blocks[next.block];
        let request = Request {
            gpu,
            thread: tag % *self.spec.readers,
            op: transfer.op,
            level: block.level.map_or(Level::Any, Level::At),
            // A popular prefix is always in the same place, which makes its drives hot.
            file: (block.id as u32).wrapping_mul(span).wrapping_add(gpu % span),
            offset: self.template.size * u64::from(next.chunk),
            sequential: next.chunk > 0,
            cached: transfer.op == Op::Read && block.in_memory,
            durable: self.template.durable && transfer.op == Op::Write,
            ..self.template
        };
        self.readers[tag as usize] = Some(next.transfer);
        *next = match (next.chunk + 1 == block.chunks, next.block + 1 == transfer.blocks.len()) {
            (false, _) => Next { chunk: next.chunk + 1, ..*next },
            (true, false) => Next { block: next.block + 1, chunk: 0, ..*next },
            (true, true) => Next { transfer: next.transfer + 1, block: 0, chunk: 0 },
        };
        context.issue(request, tag);
    }
}

impl Generator for KvCache {
    fn profile(&self) -> LoadProfile {
        let op = if self.spec.offload.0 > 0.5 { Op::Write } else { Op::Read };
        let level = if op == Op::Read { Level::At(0) } else { Level::Any };
        let (typical, gap) = (Request { op, level, ..self.template }, self.requests.mean_gap_s());
        let each = self.template.size.as_f64() * f64::from(*self.spec.span) * self.requests.mean_chunks();
        let profile = LoadProfile::finite(typical, *self.spec.readers, Time::from_secs(gap));
        let ios = f64::from(self.count) * self.requests.mean_chunks() / self.copies.len() as f64;
        LoadProfile {
            // With tiers, what each is asked for shows only in the run.
            offered: Some(Rate(each / gap)).filter(|_| !self.requests.tracks_contents()),
            most_per_second: ios / f64::from(self.count) / gap,
            ios: Some(ios),
            beats: Some(self.beats),
            read_share: Some(1.0 - self.spec.offload.0).filter(|share| share.fract() > 0.0),
            ..profile
        }
    }

    fn course(&self) -> Course {
        if self.spec.goes_on() { Course::Serving } else { Course::Once }
    }

    fn start(&mut self, context: &mut Context, _cycle: Time) -> Result<()> {
        self.active.0 = context.now;
        self.requests.warm_up(&mut context.rng)?;
        self.timer(context, 0)
    }

    fn finished(&mut self, context: &mut Context, tag: u32) -> Result<()> {
        let index = tag / *self.spec.readers / *self.spec.span;
        let copy = &mut self.copies[index as usize];
        let number = self.readers[tag as usize].take().expect("a reader with an I/O has a transfer");
        let transfer = &mut copy.transfers[(number - copy.first) as usize];
        transfer.unfinished -= 1;
        let ended = (transfer.unfinished == 0).then(|| Transfer {
            blocks: std::mem::take(&mut transfer.blocks),
            missed: std::mem::take(&mut transfer.missed),
            ..*transfer
        });
        while copy.transfers.pop_front_if(|oldest| oldest.unfinished == 0).is_some() {
            copy.first += 1;
        }
        self.issue(context, tag);
        ended.into_iter().for_each(|ended| self.end(context, index, ended));
        Ok(())
    }

    fn timer(&mut self, context: &mut Context, _tag: u32) -> Result<()> {
        if self.is_stopped {
            return Ok(());
        }
        let gap = self.arrive(context)?;
        self.arrived += 1;
        if self.arrived == u64::from(self.count) {
            if !self.spec.goes_on() {
                return Ok(());
            }
            context.report(Report::Measured);
        }
        context.wake_at(context.now + gap, 0);
        Ok(())
    }

    fn cue(&mut self, _context: &mut Context, cue: Cue) {
        self.is_stopped |= cue == Cue::Stop;
    }

    fn beats(&self) -> Option<u64> {
        Some(self.arrived)
    }

    fn arrivals_and_backlog(&self) -> (u64, u64) {
        self.backlog.arrived_and_unfinished()
    }

    fn take_work(&mut self, _now: Time) -> Work {
        std::mem::take(&mut self.work)
    }

    fn at_best(&self, limit: Limit) -> Outcome {
        let limit = limit(Level::Any);
        // The limit says nothing of what comes from memory.
        let overloaded =
            self.spec.in_memory == 0 && self.profile().offered.is_some_and(|offered| offered * self.scale > limit);
        Outcome { backlog_growing: Some(overloaded), ..Outcome::default() }
    }

    fn outcome(&mut self, context: &Context) -> Outcome {
        let (mut work, backlog) = (self.take_work(context.now), self.backlog.outcome());
        let figures = self.figures(&mut work, (self.active.1 - self.active.0).max(Time(1)).as_secs(), 0.0);
        let warnings = [backlog.warnings, figures.warnings.clone()].concat();
        Outcome { backlog_growing: backlog.backlog_growing, warnings, ..figures }
    }

    fn figures(&self, work: &mut Work, active_s: f64, _computed_s: f64) -> Outcome {
        let mut outcome = Outcome { backlog_growing: Some(false), ..Outcome::default() };
        if self.requests.tracks_contents() && work.asked > 0.0 {
            outcome.set_hit_ratios(&self.tiers, work.hit_ratios());
        }
        if self.spec.has_shape() && work.first_tokens.simulated() > 0 {
            outcome.ttft_us = work.first_tokens.percentiles();
            outcome.recompute_us = work.recomputes.percentiles();
            let busy = work.prefill_s / active_s / self.copies.len() as f64;
            outcome.warnings.extend((busy > 1.0).then(|| {
                format!(
                    "prefills need {} of the GPUs' time, so the time to the first token grows with the run",
                    percent(busy)
                )
            }));
        }
        let reloads = work.reloads.simulated();
        let Some((mean, [p50, p99, p999])) = work.reloads.figures([0.5, 0.99, 0.999]) else {
            outcome.warnings.push("no reload ended, so there is no reload latency".to_owned());
            return outcome;
        };
        outcome.warnings.extend(
            (reloads < 1000).then(|| format!("p99.9 needs 1000 reloads, and is only the slowest of {reloads}")),
        );
        Outcome {
            reloads_per_s: Some(work.reloads.count() * self.scale / active_s),
            reload_mean_us: Some(mean),
            reload_p50_us: Some(p50),
            reload_p99_us: Some(p99),
            reload_p999_us: Some(p999),
            ..outcome
        }
    }
}
