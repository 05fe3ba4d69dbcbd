//! The writing of one I/O's route, and the steps that every layer shares.
//!
//! Tokens are always taken in this order, so that no two I/Os can wait for each other: the submitter, cuFile's threads,
//! bounce buffers, dirty pages, a protocol's client threads, cores, copy engines, request slots, server threads, a server's cores.

use super::client::Client;
use super::node::NodeRef;
use super::router::{Job, Routed, State};
use super::{Request, RouteKind, StageKind};
use crate::engine::{LinkId, PoolId, Route};
use crate::input::Result;
use crate::topology::Topology;
use crate::topology::spec::SoftwareSpec;
use crate::units::{Bytes, Op, Time};

/// A range of a file.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    pub offset: Bytes,
    pub size: Bytes,
}

impl Extent {
    /// Consecutive pieces of at most `grain`, the first of which ends `phase` early.
    fn cut(self, grain: Bytes, phase: u64) -> impl ExactSizeIterator<Item = Extent> {
        let count = (self.size.0 + phase).div_ceil(grain.0).max(1);
        (0..count as usize).map(move |index| {
            let [start, end] =
                [index, index + 1].map(|edge| (edge as u64 * grain.0).saturating_sub(phase).min(self.size.0));
            Extent { offset: self.offset + Bytes(start), size: Bytes(end - start) }
        })
    }

    pub fn pieces(self, grain: Bytes) -> impl ExactSizeIterator<Item = Extent> {
        self.cut(grain, 0)
    }

    /// Pieces that end at the file's multiples of `grain`.
    pub fn aligned_pieces(self, grain: Bytes) -> impl ExactSizeIterator<Item = Extent> {
        self.cut(grain, self.offset.0 % grain.0)
    }

    /// The whole blocks of `grain` that it touches.
    pub fn widened(self, grain: Bytes) -> Self {
        let start = self.offset.0 - self.offset.0 % grain.0;
        Self { offset: Bytes(start), size: Bytes((self.offset.0 + self.size.0).next_multiple_of(grain.0) - start) }
    }
}

pub struct RouteBuilder<'a, 't> {
    pub topology: &'t Topology,
    pub job: &'a Job<'t>,
    job_index: usize,
    pub client: &'a Client<'t>,
    pub node: NodeRef<'t>,
    pub software: &'t SoftwareSpec,
    pub state: &'a mut State,
    pub request: &'a Request,
    pub now: Time,
    pub route: &'a mut Route,
    pub routed: Routed,
    /// cuFile is in compatibility mode for this request.
    pub falls_back: bool,
    /// The thread is spinning on a core of its node, so its work needs no other.
    holds_core: bool,
}

impl<'a, 't> RouteBuilder<'a, 't> {
    pub(super) fn new(
        topology: &'t Topology,
        job: &'a Job<'t>,
        job_index: usize,
        state: &'a mut State,
        request: &'a Request,
        now: Time,
        route: &'a mut Route,
    ) -> Self {
        let client = &job.clients[request.gpu as usize];
        let kind = if client.end.is_gpu() { RouteKind::HostBounce } else { RouteKind::Host };
        let routed = Routed { kind, detour: client.obstacle, copied: Bytes::ZERO, lost: false };
        let (node, software) = (client.end.node, &client.end.node.machine.software);
        Self {
            topology,
            job,
            job_index,
            client,
            node,
            software,
            state,
            request,
            now,
            route,
            routed,
            falls_back: false,
            holds_core: false,
        }
    }

    pub fn plan(mut self, background: &mut Route) -> Result<Routed> {
        let whole = Extent { offset: self.request.offset, size: self.request.size };
        let verified = self.job.profile.verify.then_some(self.request.op);
        if verified == Some(Op::Write) {
            self.verify();
        }
        match self.job.profile.path {
            _ if self.client.peer.is_some() => self.exchange(),
            _ if self.request.cached && self.request.op == Op::Read => self.read_cached(),
            path if path.is_buffered() => self.buffered(whole, background),
            path if path.uses_cufile() => self.cufile(whole, background)?,
            _ => self.unbuffered(whole),
        }
        if verified == Some(Op::Read) {
            self.verify();
        }
        if !self.state.down.is_empty() && self.route.hops.iter().any(|hop| self.is_down(hop.link)) {
            self.routed.lost = true;
            self.route.clear();
            background.clear();
            self.route.wait(StageKind::Timeout, self.job.timeout(), 0.0);
        }
        Ok(self.routed)
    }

    pub fn is_down(&self, link: LinkId) -> bool {
        self.state.down.get(link.0 as usize).is_some_and(|&failures| failures > 0)
    }

    /// Counts up from 0, separately for each `counter` of the job.
    pub fn turn(&mut self, counter: usize) -> usize {
        let turn = &mut self.state.turns[self.job_index][counter];
        *turn = turn.wrapping_add(1);
        turn.wrapping_sub(1) as usize
    }

    /// This seat's own pool in a job's row of them.
    pub fn own(&self, first: PoolId) -> PoolId {
        PoolId(first.0 + self.request.gpu)
    }

    pub fn spins_on(&self, node: NodeRef) -> bool {
        self.holds_core && node.host == self.node.host
    }

    /// Work for a core of `node`.
    pub fn work(&mut self, node: NodeRef, kind: StageKind, time: Time) {
        match self.spins_on(node) {
            true => self.route.wait(kind, time, 0.0),
            false => self.route.occupy(kind, node.cores(), time),
        }
    }

    /// Holds a token of `pool`, if there is such a pool, through the stages that `inside` writes.
    pub fn holding(&mut self, pool: impl Into<Option<PoolId>>, kind: StageKind, inside: impl FnOnce(&mut Self)) {
        let Some(pool) = pool.into() else { return inside(self) };
        self.route.take(kind, pool, 1);
        inside(self);
        self.route.give(pool, 1);
    }

    /// Keeps a core of `node` busy through the stages that `inside` writes.
    pub fn spinning(&mut self, node: NodeRef, kind: StageKind, inside: impl FnOnce(&mut Self)) {
        let (core, before) = ((!self.spins_on(node)).then(|| node.cores()), self.holds_core);
        self.holds_core |= node.host == self.node.host;
        self.holding(core, kind, inside);
        self.holds_core = before;
    }

    /// Writes the stages of each item, to run at most `window` at a time.
    pub fn fork_join<T>(
        &mut self,
        window: u32,
        items: impl ExactSizeIterator<Item = T>,
        mut each: impl FnMut(&mut Self, T),
    ) {
        if items.len() == 1 || window == 1 {
            return items.for_each(|item| each(self, item));
        }
        let fork = self.route.fork(window);
        for item in items {
            let branch = self.route.branch();
            each(self, item);
            self.route.end(branch);
        }
        self.route.end(fork);
    }

    /// Writes the stages of `main` and, if there is one, those of `side`, to run at the same time.
    pub fn in_parallel(&mut self, main: impl Fn(&mut Self), side: Option<impl Fn(&mut Self)>) {
        match side {
            Some(side) => {
                self.fork_join(u32::MAX, [&main as &dyn Fn(&mut Self), &side].into_iter(), |builder, each| {
                    each(builder)
                })
            }
            None => main(self),
        }
    }

    /// Writes stages that the application does not wait for.
    pub fn in_background(&mut self, background: &mut Route, inside: impl FnOnce(&mut Self)) {
        if self.state.sampled.is_some() {
            return inside(self);
        }
        let held = std::mem::take(&mut self.holds_core);
        std::mem::swap(self.route, background);
        inside(self);
        std::mem::swap(self.route, background);
        self.holds_core = held;
    }
}
