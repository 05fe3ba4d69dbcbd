//! Moving one shard for each of several GPUs, all at once.

use crate::path::Request;
use crate::units::{Bytes, Op, Time};
use crate::workload::generator::{Context, LoadProfile};
use crate::workload::requests::BLOCK;

#[derive(Clone, Copy)]
pub struct Shard {
    gpu: u32,
    file: u32,
    issued: Bytes,
    in_flight: u32,
}

impl Shard {
    pub fn new(gpu: u32, file: u32) -> Self {
        Self { gpu, file, issued: Bytes::ZERO, in_flight: 0 }
    }
}

/// The share of `whole` that each of `shards` holds, in whole blocks.
pub fn shard_size(whole: Bytes, shards: u32) -> Bytes {
    Bytes(whole.0.div_ceil(u64::from(shards)).next_multiple_of(BLOCK.0))
}

/// A tag counts the threads of all shards.
pub struct Bulk {
    template: Request,
    pub shard_size: Bytes,
    threads: u32,
    shards: Vec<Shard>,
    unfinished: usize,
}

impl Bulk {
    /// Requests are like `template`, and at most its size.
    pub fn new(template: Request, shards: Vec<Shard>, shard_size: Bytes, threads: u32) -> Self {
        Self { template, shard_size, threads, shards, unfinished: 0 }
    }

    pub fn bytes(&self) -> Bytes {
        self.shard_size * self.shards.len() as u64
    }

    pub fn profile(&self, op: Op) -> LoadProfile {
        let size = self.template.size.min(self.shard_size);
        LoadProfile::finite(Request { op, size, ..self.template }, self.threads, Time::ZERO)
    }

    pub fn start(&mut self, context: &mut Context, op: Op) {
        self.template.op = op;
        self.unfinished = self.shards.len();
        self.shards.iter_mut().for_each(|shard| shard.issued = Bytes::ZERO);
        for thread in 0..self.threads {
            (0..self.shards.len() as u32).for_each(|shard| self.issue(context, shard * self.threads + thread));
        }
    }

    /// Whether that was the last I/O of all.
    pub fn finished(&mut self, context: &mut Context, tag: u32) -> bool {
        let index = (tag / self.threads) as usize;
        self.shards[index].in_flight -= 1;
        self.issue(context, tag);
        self.unfinished -= usize::from(self.shards[index].in_flight == 0);
        self.unfinished == 0
    }

    fn issue(&mut self, context: &mut Context, tag: u32) {
        let shard = &mut self.shards[(tag / self.threads) as usize];
        let left = self.shard_size - shard.issued;
        let size = left.min(self.template.size);
        // A shard's last write carries the fsync, which is worth nothing until the other writes have ended.
        let durable = self.template.op == Op::Write && size == left;
        if left == Bytes::ZERO || (durable && shard.in_flight > 0) {
            return;
        }
        let request = Request {
            gpu: shard.gpu,
            thread: tag % self.threads,
            file: shard.file,
            offset: shard.issued,
            size,
            sequential: true,
            opens: shard.issued == Bytes::ZERO,
            durable,
            ..self.template
        };
        shard.issued += size;
        shard.in_flight += 1;
        context.issue(request, tag);
    }

    pub fn progress(&self) -> f64 {
        self.shards.iter().map(|shard| shard.issued.as_f64()).sum::<f64>() / self.bytes().as_f64()
    }
}
