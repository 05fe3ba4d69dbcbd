//! Where a KV cache's requests come from, which copy of the model takes each, and which tiers hold its prefix.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::Zipf;

use crate::formats::mooncake::{self, Prompt};
use crate::input::{Lines, Result};
use crate::path::{Contents, Tier};
use crate::units::Time;
use crate::workload::draw::Draw;
use crate::workload::generator::RunInfo;
use crate::workload::spec::JobSpec;
use crate::workload::spec::ai::{KvCacheSpec, Routing};

/// Tiers are filled before a run by at most so many requests, which cost no I/O.
const MOST_WARMING: f64 = 2e6;

/// A part of a prompt that is stored as one object.
#[derive(Clone, Copy)]
pub struct Block {
    pub id: u64,
    pub chunks: u32,
    /// The tier that has it. With none it is computed, and then written.
    pub level: Option<u8>,
    /// It is one of the prefixes that `in_memory` counts.
    pub in_memory: bool,
}

pub struct KvRequest {
    pub copy: u32,
    pub tokens: f64,
    pub blocks: Vec<Block>,
}

pub struct KvRequests {
    spec: KvCacheSpec,
    gaps: Draw,
    chunks: Draw,
    popularity: Zipf<f64>,
    /// A trace's requests that have yet to come, the next one last.
    trace: Option<Vec<Prompt>>,
    speed: f64,
    copies: u32,
    /// None where one storage holds every prefix.
    contents: Option<Contents>,
    copies_per_node: u32,
    /// Enough requests to fill the tiers.
    warming: u32,
}

impl KvRequests {
    pub fn new(job: &JobSpec, spec: &KvCacheSpec, run: &RunInfo) -> Result<Self> {
        let read = |name: &crate::input::Located<String>| {
            let lines = Lines::open(run.files, &name.origin.resolve(name)).map_err(|error| name.origin.place(error))?;
            Ok(mooncake::read(lines)?.into_iter().rev().collect::<Vec<_>>())
        };
        let trace = spec.trace.as_ref().map(read).transpose()?;
        let (rate, blocks) = match &trace {
            Some(all) => (
                all.len() as f64 / all[0].at.as_secs().max(1e-3),
                all.iter().map(|prompt| prompt.blocks.len() as f64).sum::<f64>() / all.len() as f64,
            ),
            None => {
                (spec.requests.map_or(1.0, |it| it.0) / run.scale(), f64::from(*spec.tokens) / f64::from(*spec.chunk))
            }
        };
        let copies = run.gpus / *spec.span;
        // A copy that spans nodes has the room of them all.
        let spanned = u64::from(run.nodes.div_ceil(run.whole_gpus / *spec.span));
        let tier = |it: &Tier| Tier {
            room: if it.is_shared { it.room } else { it.room * spanned },
            is_cache: it.is_cache || trace.is_some(),
            ..it.clone()
        };
        let tiers: Vec<Tier> = run.tiers.iter().map(tier).collect();
        let caches = || tiers.iter().filter(|tier| tier.is_cache);
        let room = caches()
            .map(|it| it.room.as_f64() * f64::from(if it.is_shared { 1 } else { run.nodes }))
            .fold(0.0, f64::max);
        let fitting = room / (spec.token.as_f64() * f64::from(*spec.tokens));
        Ok(Self {
            spec: spec.clone(),
            gaps: Draw::new(job.arrivals, 1.0 / (rate * *job.speed), *job.arrival_spread),
            chunks: Draw::new(spec.tokens_distribution, blocks, *spec.tokens_spread),
            popularity: Zipf::new(f64::from(*spec.prefixes), *spec.popularity)
                .map_err(|cause| spec.popularity.origin.error(cause.to_string()))?,
            speed: *job.speed,
            contents: caches().next().map(|_| Contents::new(&tiers)),
            copies_per_node: (run.whole_gpus / *spec.span / run.nodes).max(1),
            warming: if trace.is_some() { 0 } else { (20.0 * fitting).min(MOST_WARMING) as u32 },
            trace,
            copies,
        })
    }

    /// The requests of its trace, if it has one.
    pub fn count(&self) -> Option<u32> {
        self.trace.as_ref().map(|trace| trace.len() as u32)
    }

    pub fn mean_gap_s(&self) -> f64 {
        self.gaps.mean()
    }

    pub fn mean_chunks(&self) -> f64 {
        self.chunks.mean()
    }

    pub fn tracks_contents(&self) -> bool {
        self.contents.is_some()
    }

    pub fn warm_up(&mut self, rng: &mut Xoshiro256PlusPlus) -> Result<()> {
        (0..self.warming).try_for_each(|_| self.next(rng).map(drop))
    }

    /// The next request, and the time until the one after it.
    pub fn next(&mut self, rng: &mut Xoshiro256PlusPlus) -> Result<(KvRequest, Time)> {
        let stored = |id, chunks| Block { id, chunks, level: Some(0), in_memory: false };
        let (tokens, mut blocks, gap) = match self.trace.as_mut().and_then(Vec::pop) {
            Some(prompt) => {
                let next = self.trace.as_ref().and_then(|trace| trace.last()).map_or(prompt.at, |next| next.at);
                let blocks: Vec<_> = prompt.blocks.iter().map(|&id| stored(id, 1)).collect();
                (prompt.tokens.into(), blocks, (next - prompt.at) * (1.0 / self.speed))
            }
            None => {
                let is_new = rng.random_bool(self.spec.offload.0);
                let id = if is_new {
                    u64::from(*self.spec.prefixes) + (rng.random::<u64>() >> 2)
                } else {
                    rng.sample(self.popularity) as u64 - 1
                };
                // A tier must see a prefix at the same length each time.
                let own = &mut Xoshiro256PlusPlus::seed_from_u64(id);
                let chunks =
                    self.chunks.sample(if self.contents.is_some() { own } else { &mut *rng }).round().max(1.0) as u32;
                let block = Block {
                    level: (!is_new).then_some(0),
                    in_memory: id < self.spec.in_memory.into(),
                    ..stored(id, chunks)
                };
                (f64::from(chunks) * f64::from(*self.spec.chunk), vec![block], Time::from_secs(self.gaps.sample(rng)))
            }
        };
        let copy = match self.spec.routing {
            Routing::Random => rng.random_range(0..self.copies),
            // The first block of most prompts is the same.
            Routing::Prefix => {
                Xoshiro256PlusPlus::seed_from_u64(!blocks[blocks.len().min(2) - 1].id).random_range(0..self.copies)
            }
        };
        if let Some(contents) = &mut self.contents {
            let (node, mut is_whole) = (copy / self.copies_per_node, true);
            // A block is of use only if all before it are there.
            for block in &mut blocks {
                block.level = block
                    .level
                    .filter(|_| is_whole)
                    .and_then(|_| contents.find(node, block.id))
                    .map(|level| level as u8);
                is_whole = block.level.is_some();
            }
            for block in &blocks {
                let size = self.spec.token * u64::from(self.spec.chunk_tokens()) * block.chunks.into();
                contents.touch(node, block.id, size, block.level.map(usize::from))?;
            }
        }
        Ok((KvRequest { copy, tokens, blocks }, gap))
    }
}

impl KvCacheSpec {
    /// The tokens of one I/O.
    pub(super) fn chunk_tokens(&self) -> u32 {
        if self.trace.is_some() { *self.block } else { *self.chunk }
    }
}
