//! A trace's records on their way to the GPUs. A lane is one stream on one GPU, and issues its records in order.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::generator::{Action, Context, RunInfo};
use super::requests::template;
use super::spec::{JobSpec, Mapping, ReplaySpec};
use crate::formats::trace::{Reader, Record};
use crate::input::{Located, Named};
use crate::path::Request;
use crate::units::{Bytes, Op, Time};

/// The records that may wait in all lanes, which is how far one stream can run ahead of another.
const WINDOW: usize = 1 << 16;
const WINDOW_PER_GPU: usize = 64;
/// Beyond this, streams share lanes.
const MAX_LANES: u32 = 1 << 18;
/// An emptied lane gives back the memory of a queue longer than this.
const KEPT_CAPACITY: usize = 64;

#[derive(Clone, Copy)]
struct Waiting {
    /// Unset, it counts from when it is issued.
    due: Option<Time>,
    op: Op,
    file: u32,
    offset: Bytes,
    size: Bytes,
}

#[derive(Default)]
struct Lane {
    gpu: u32,
    /// Its place among the lanes of its GPU.
    ordinal: u32,
    waiting: VecDeque<Waiting>,
    in_flight: u32,
    /// A piece of a record that is too large for one request is in flight, and the next must wait for it.
    splitting: bool,
    next_thread: u32,
    /// The file and offset at which its latest request ended.
    end: (u32, Bytes),
}

/// A tag is an index into `lanes`.
pub struct Lanes {
    template: Request,
    mapping: Mapping,
    named_gpus: Named<Located<u32>>,
    /// What `named_gpus` says of each stream that has come up.
    stream_gpus: Vec<Option<u32>>,
    /// Which entries of `named_gpus` have come up.
    names_seen: Vec<bool>,
    threads: u32,
    width: u32,
    lanes: Vec<Lane>,
    index: FxHashMap<(u32, u32), u32>,
    lanes_on_gpu: Vec<u32>,
    turn: u32,
    waiting: usize,
    /// How long after its time the latest record was issued.
    pub lateness: Time,
}

impl Lanes {
    pub fn new(job: &JobSpec, spec: &ReplaySpec, run: &RunInfo, threads: u32) -> Self {
        Self {
            template: template(job, run, Bytes::ZERO),
            mapping: spec.map,
            named_gpus: spec.map_to.clone(),
            stream_gpus: Vec::new(),
            names_seen: vec![false; spec.map_to.len()],
            threads,
            width: threads * *spec.depth,
            lanes: Vec::new(),
            index: FxHashMap::default(),
            lanes_on_gpu: vec![0; run.gpus as usize],
            turn: 0,
            waiting: 0,
            lateness: Time::ZERO,
        }
    }

    fn gpus(&self) -> u32 {
        self.lanes_on_gpu.len() as u32
    }

    /// The most I/Os that `records` could keep in flight on one GPU.
    pub fn most_in_flight(&mut self, records: &[Record], reader: &Reader) -> u32 {
        for record in records {
            let gpu = self.gpus_of(record, reader).start;
            self.lane(gpu, record.stream);
        }
        self.turn = 0;
        let lanes = self.lanes_on_gpu.iter().copied().max().unwrap_or(1);
        lanes.saturating_mul(self.width).min(super::limits::MAX_IN_FLIGHT_PER_GPU)
    }

    pub fn has_room(&self) -> bool {
        self.waiting < WINDOW.max(WINDOW_PER_GPU * self.lanes_on_gpu.len())
    }

    pub fn is_waiting(&self) -> bool {
        self.waiting > 0
    }

    fn gpus_of(&mut self, record: &Record, reader: &Reader) -> std::ops::Range<u32> {
        let number = match self.mapping {
            Mapping::Copies => return 0..self.gpus(),
            Mapping::Threads => self.named_gpu(record.stream, reader).or(record.gpu).unwrap_or(record.stream),
            Mapping::Files => record.file,
            Mapping::Requests => {
                let next = (self.turn + 1) % self.gpus();
                std::mem::replace(&mut self.turn, next)
            }
        };
        number % self.gpus()..number % self.gpus() + 1
    }

    fn named_gpu(&mut self, stream: u32, reader: &Reader) -> Option<u32> {
        for new in self.stream_gpus.len() as u32..=stream {
            let entry = self.named_gpus.get_full(reader.stream_name(new));
            entry.iter().for_each(|&(index, ..)| self.names_seen[index] = true);
            self.stream_gpus.push(entry.map(|(.., gpu)| gpu.value));
        }
        self.stream_gpus[stream as usize]
    }

    fn lane(&mut self, gpu: u32, stream: u32) -> u32 {
        let per_gpu = if self.mapping == Mapping::Threads { MAX_LANES } else { (MAX_LANES / self.gpus()).max(1) };
        *self.index.entry((gpu, stream % per_gpu)).or_insert_with(|| {
            self.lanes.push(Lane { gpu, ordinal: self.lanes_on_gpu[gpu as usize], ..Lane::default() });
            self.lanes_on_gpu[gpu as usize] += 1;
            self.lanes.len() as u32 - 1
        })
    }

    pub fn push(&mut self, context: &mut Context, record: &Record, due: Option<Time>, reader: &Reader) {
        let gpus = self.gpus_of(record, reader);
        for (copy, gpu) in gpus.clone().enumerate() {
            // Each copy of the trace has files of its own.
            let file = record.file.wrapping_mul(gpus.len() as u32).wrapping_add(copy as u32);
            let tag = self.lane(gpu, record.stream);
            let waiting = Waiting { due, op: record.op, file, offset: record.offset, size: record.size };
            self.lanes[tag as usize].waiting.push_back(waiting);
            self.waiting += 1;
            self.serve(context, tag);
        }
    }

    pub fn finished(&mut self, context: &mut Context, tag: u32) {
        let lane = &mut self.lanes[tag as usize];
        lane.in_flight -= 1;
        lane.splitting &= lane.in_flight > 0;
        self.serve(context, tag);
    }

    fn serve(&mut self, context: &mut Context, tag: u32) {
        let lane = &mut self.lanes[tag as usize];
        while lane.in_flight < self.width
            && !lane.splitting
            && let Some(next) = lane.waiting.pop_front()
        {
            let (size, arrived) = (next.size.min(Request::MAX_SIZE), next.due.unwrap_or(context.now));
            let request = Request {
                gpu: lane.gpu,
                thread: lane.ordinal.wrapping_mul(self.threads).wrapping_add(lane.next_thread),
                op: next.op,
                file: next.file,
                offset: next.offset,
                size,
                sequential: lane.end == (next.file, next.offset),
                durable: self.template.durable && next.op == Op::Write,
                ..self.template
            };
            lane.end = (next.file, next.offset + size);
            lane.next_thread = (lane.next_thread + 1) % self.threads;
            lane.in_flight += 1;
            lane.splitting = size < next.size;
            if lane.splitting {
                let rest = Waiting { due: Some(arrived), offset: lane.end.1, size: next.size - size, ..next };
                lane.waiting.push_front(rest);
            } else {
                self.waiting -= 1;
            }
            self.lateness = context.now - arrived;
            context.actions.push(Action::Issue { request, arrived, tag, partial: lane.splitting });
        }
        if lane.waiting.is_empty() {
            lane.waiting.shrink_to(KEPT_CAPACITY);
        }
    }

    pub fn warnings(&self) -> Vec<String> {
        let unseen = self.named_gpus.keys().zip(&self.names_seen).filter(|(_, seen)| !**seen);
        unseen
            .map(|(name, _)| format!("`map_to` names `{name}`, which is no thread, rank or device of the trace"))
            .collect()
    }
}
