//! Routes a request to one storage. A job with tiers has a way to each of them, and those of its drains.

use super::builder::{RouteBuilder, Routed};
use super::job::Job;
use super::method::Api;
use super::request::{Extent, Request};
use super::state::State;
use super::vocabulary::StageKind;
use crate::engine::Route;
use crate::input::Result;
use crate::topology::Topology;
use crate::units::{Op, Time};

pub struct Ways<'t> {
    pub topology: &'t Topology,
    /// The scenario's jobs, and then the ways to their further tiers as jobs of their own.
    pub jobs: Vec<Job<'t>>,
    pub state: State,
}

impl Ways<'_> {
    pub fn node_of(&self, job: usize, request: &Request) -> u32 {
        self.topology.client_number(self.jobs[job].clients[request.gpu as usize].end.node.host)
    }

    pub fn uses_cufile(&self, job: usize) -> bool {
        self.jobs[job].profile.method.uses_cufile()
    }

    /// A draw from 0 to 1 that is the same for `number` throughout a run.
    pub fn chance(&self, number: u64) -> f64 {
        self.state.hash(number) as f64 / u64::MAX as f64
    }

    /// Writes the stages, whatever has failed.
    #[inline]
    pub fn route_plainly(
        &mut self,
        job: usize,
        request: &Request,
        now: Time,
        route: &mut Route,
        background: &mut Route,
    ) -> Result<Routed> {
        let job = &self.jobs[job];
        let is_scattered = job.profile.library.is_some_and(|it| it.pool.as_deref().is_some_and(|&threads| threads > 1));
        let scattered = is_scattered.then_some(Request { sequential: false, ..*request });
        RouteBuilder::new(self.topology, job, &mut self.state, scattered.as_ref().unwrap_or(request), now, route)
            .build(background)
    }
}

impl RouteBuilder<'_, '_> {
    fn build(mut self, background: &mut Route) -> Result<Routed> {
        let whole = Extent { offset: self.request.offset, size: self.request.size };
        self.handle_data(Op::Write);
        self.through_library(whole, |builder, extent| {
            match builder.method.api {
                _ if builder.client.peer.is_some() => builder.exchange(),
                _ if builder.storage().spec.memory && builder.storage().remote.is_none() => builder.in_pinned_memory(),
                _ if builder.request.cached && builder.request.op == Op::Read => builder.in_pinned_memory(),
                Api::Buffered => builder.buffered(extent, background),
                Api::Cufile(_) => builder.cufile(extent, background)?,
                Api::Direct => builder.unbuffered(extent),
            }
            Ok(())
        })?;
        self.handle_data(Op::Read);
        Ok(self.routed)
    }

    /// The application's own work on a request's data, if it is of `op`.
    fn handle_data(&mut self, op: Op) {
        if let Some((each, rate)) = self.job.profile.handling[op as usize].filter(|_| self.request.op == op) {
            self.work(self.node, StageKind::Verify, each + rate.time_for(self.request.size));
        }
    }
}
